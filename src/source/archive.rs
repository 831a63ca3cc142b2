//! Zip and tar archives, and a lone `SKILL.md`. They are told apart by their bytes, not their names.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek as _};

use tar::EntryType;

use super::spool::{Entries, Entry, Spool};
use super::{Location, Source};
use crate::folder::Item;
use crate::folder::disk::has_receipt;
use crate::folder::intake::Limits;
use crate::object::{Name, TreePath};
use crate::platform::files::is_executable;
use crate::skill::{Frontmatter, MANIFEST};
use crate::util::encoding::Text;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

/// The tar crate holds an entry's long name and attributes in memory, however large they claim to be.
const MAX_HEADERS: u64 = 1 << 20;
const MAX_PATH: usize = 4096;

impl Source {
    pub(super) fn of_file(path: &RealPath, limits: &Limits) -> Result<Self> {
        if !path.is_file() || path.ancestors().any(has_receipt) {
            // That says what is wrong with the place.
            return Self::of_folder(&RealPath::resolve(
                path.parent().filter(|_| path.is_file()).unwrap_or(path),
            )?);
        }
        Self::unpack(Location::File(path.clone()), fs_err::File::open(&**path)?.into(), limits)
    }

    pub(super) fn unpack(location: Location, file: File, limits: &Limits) -> Result<Self> {
        let mut spool = Spool::new(limits)?;
        let unpacked = read(file, &mut spool, &location.to_string()).and_then(|mut entries| {
            let wrapper = strip_wrapper(&mut entries);
            spool.mount(&TreePath::default(), entries).map(|()| wrapper)
        });
        let wrapper = unpacked.map_err(|error| about(&location, error))?;
        let mut source = spool.into_source(location);
        source.label = wrapper.map_or(source.label, |name| name.to_string());
        Ok(source)
    }
}

pub(super) fn about(what: impl std::fmt::Display, error: Error) -> Error {
    if error.is_disk_fault() {
        return error;
    }
    let hint = if error.kind() == ErrorKind::Io {
        "it is damaged or cut short; get it again"
    } else {
        error.hint()
    };
    Error::new(ErrorKind::SourceUnavailable, format!("cannot read `{what}`: {error}"), hint)
}

/// Unpacks whatever `file` is. `name` is what it was called.
pub(super) fn read(mut file: File, spool: &mut Spool, name: &str) -> Result<Entries> {
    let mut start = Vec::new();
    file.by_ref().take(64 << 10).read_to_end(&mut start)?;
    let size = file.seek(io::SeekFrom::End(0))?;
    file.rewind()?;
    let mut entries = match &start[..] {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => read_zip(file, spool)?,
        [0x1f, 0x8b, ..] => read_tar(flate2::read::MultiGzDecoder::new(file), spool)?,
        [0x28, 0xb5, 0x2f, 0xfd, ..] => read_tar(zstd::Decoder::new(file)?, spool)?,
        _ if start.get(257..262) == Some(b"ustar") => read_tar(BufReader::new(file), spool)?,
        _ => {
            check_is_manifest(&start, name)?;
            spool.admit(size)?;
            vec![(TreePath::parse(MANIFEST)?, spool.write(&mut file, size, false)?)]
        }
    };
    // What macOS adds to the archives that it makes.
    entries.retain(|(path, _)| {
        !path
            .names()
            .any(|name| name.as_bytes() == b"__MACOSX" || name.as_bytes().starts_with(b"._"))
    });
    Ok(entries)
}

pub(super) fn refuse_html(start: &[u8]) -> Result<()> {
    let text =
        Text::decode(start).text.trim_start().chars().take(20).collect::<String>().to_lowercase();
    if ["<!doctype", "<html", "<?xml", "<head", "<body"].iter().any(|tag| text.starts_with(tag)) {
        return Err(Error::invalid(
            "it is a web page",
            "it may be an error or a sign-in page; use the address of the file itself",
        ));
    }
    Ok(())
}

fn check_is_manifest(start: &[u8], name: &str) -> Result<()> {
    refuse_html(start)?;
    let is_named =
        name.split('#').next().is_some_and(|name| name.to_lowercase().ends_with("skill.md"));
    let text = Text::decode(start);
    // Without frontmatter, JSON or markup is a server's error and no skill.
    let is_prose = !text.text.is_empty() && !text.text.trim_start().starts_with(['{', '<']);
    if (is_named && is_prose) || Frontmatter::parse(&text).description.is_some() {
        return Ok(());
    }
    Err(Error::invalid(
        "it is neither an archive nor a `SKILL.md`",
        "the archives that are read are zip, and tar that is plain, gzip or zstd",
    ))
}

/// Takes off the one folder that holds everything, whose name often changes with each version.
pub(super) fn strip_wrapper(entries: &mut Entries) -> Option<Name> {
    let wrapper = entries.first()?.0.names().next()?;
    let is_inside = |(path, _): &(TreePath, Entry)| {
        path.names().next().as_ref() == Some(&wrapper) && path.names().count() > 1
    };
    entries
        .iter()
        .all(is_inside)
        .then(|| entries.iter_mut().for_each(|(path, _)| *path = path.without_first()))?;
    Some(wrapper)
}

/// A path from someone else's list of files.
pub(super) fn entry_path(name: &[u8]) -> Result<TreePath> {
    let is_absolute = matches!(name, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
    let path = TreePath::parse(name).ok().filter(|_| !is_absolute && name.len() <= MAX_PATH);
    path.ok_or_else(|| {
        let name = String::from_utf8_lossy(name);
        Error::invalid(
            format!("its entry `{name:.200}` leads out of it"),
            "no honest source has such a path, so nothing was taken",
        )
    })
}

fn read_zip(file: File, spool: &mut Spool) -> Result<Entries> {
    let mut zip = zip::ZipArchive::new(BufReader::new(file)).map_err(io::Error::other)?;
    for index in 0..zip.len() {
        spool.admit(zip.by_index_raw(index).map_err(io::Error::other)?.size())?;
    }
    let mut entries = Entries::new();
    for index in 0..zip.len() {
        let mut file = zip.by_index(index).map_err(|error| {
            Error::invalid(
                error.to_string(),
                "pack it again without a password, with the usual `deflate` method",
            )
        })?;
        // Some Windows programs write their own separator.
        let name = file.name().map_err(io::Error::other)?.replace('\\', "/");
        let (path, size, mode) =
            (entry_path(name.as_bytes())?, file.size(), file.unix_mode().unwrap_or(0));
        if file.is_symlink() {
            let mut text = Vec::new();
            file.by_ref().take(MAX_PATH as u64).read_to_end(&mut text)?;
            entries.push((path, Entry::Other(Item::Link(text.into()))));
        } else if !name.ends_with('/') && !path.is_root() {
            entries.push((path, spool.write(&mut file, size, is_executable(mode))?));
        }
    }
    Ok(entries)
}

fn read_tar(reader: impl Read, spool: &mut Spool) -> Result<Entries> {
    let allowance = Cell::new(MAX_HEADERS);
    let mut archive = tar::Archive::new(Metered { reader, allowance: &allowance });
    let mut entries = Entries::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (kind, size) = (entry.header().entry_type(), entry.size());
        spool.admit(size)?;
        allowance.set(size.saturating_add(MAX_HEADERS));
        let (path, link) = (
            entry_path(&entry.path_bytes())?,
            entry.link_name_bytes().unwrap_or_default().to_vec(),
        );
        let found = match kind {
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            _ if path.is_root() => continue,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let executable = is_executable(entry.header().mode().unwrap_or(0));
                spool.write(&mut entry, size, executable)?
            }
            EntryType::Symlink => Entry::Other(Item::Link(link.into())),
            EntryType::Link => {
                let other = entry_path(&link)?;
                let earlier = entries
                    .iter()
                    .rfind(|(path, _)| *path == other)
                    .map(|(_, entry)| entry.clone());
                earlier.ok_or_else(|| {
                    Error::invalid(
                        format!("`{path}` in it is a hard link to nothing"),
                        "pack it again",
                    )
                })?
            }
            _ => Entry::Other(Item::Special),
        };
        entries.push((path, found));
    }
    // The checksum of a compressed archive is at its very end.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(entries)
}

struct Metered<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("it has a header of an impossible size"))?);
        Ok(count)
    }
}
