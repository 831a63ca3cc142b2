//! Unpacks zip and tar archives, and a lone `SKILL.md`. They are told apart by their bytes, not
//! their names.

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
use crate::skill::{Frontmatter, MANIFEST};
use crate::util::encoding::Text;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

/// The most bytes of headers before one tar entry. The tar crate holds an entry's long name and
/// attributes in memory, however large they claim to be.
const MAX_HEADERS: u64 = 1 << 20;
const MAX_PATH: usize = 4096;

impl Source {
    /// Opens an archive or a lone `SKILL.md` on this machine.
    pub(super) fn of_file(path: &RealPath, limits: &Limits) -> Result<Self> {
        // If the file is missing or is in a target, `of_folder` has the right error.
        if !path.is_file() {
            return Self::of_folder(&RealPath::resolve(path)?);
        }
        if path.ancestors().any(has_receipt) {
            return Self::of_folder(&RealPath::resolve(path.parent().unwrap_or(path))?);
        }
        Self::unpack(
            Location::File(path.clone().into()),
            fs_err::File::open(&**path)?.into(),
            limits,
        )
    }

    /// Unpacks `file`, which came from `location`.
    pub(super) fn unpack(location: Location, file: File, limits: &Limits) -> Result<Self> {
        let with_location = |error| cannot_read(&location, error);
        let mut spool = Spool::new(limits)?;
        let mut entries = read(file, &mut spool, &location.to_string()).map_err(with_location)?;
        let wrapper = strip_wrapper(&mut entries);
        spool
            .mount(&TreePath::default(), entries)
            .map_err(with_location)?;

        let mut source = spool.into_source(location);
        if let Some(name) = wrapper {
            source.label = name.to_string();
        }
        Ok(source)
    }
}

/// Says that `error` occurred while reading `what`. A fault of the local disk stays as it is.
pub(super) fn cannot_read(what: impl std::fmt::Display, error: Error) -> Error {
    if error.is_disk_fault() {
        return error;
    }
    let hint = if error.kind() == ErrorKind::Io {
        "it is damaged or cut short; get it again"
    } else {
        error.hint()
    };
    Error::new(
        ErrorKind::SourceUnavailable,
        format!("cannot read `{what}`: {error}"),
        hint,
    )
}

/// Unpacks `file` into `spool`, in whatever format it has. `name` is the file's name or URL.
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
            spool.count_entry(size)?;
            vec![(TreePath::parse(MANIFEST)?, spool.write(&mut file, size)?)]
        }
    };
    // macOS adds these to the archives that it makes.
    entries.retain(|(path, _)| {
        !path
            .names()
            .any(|name| name.as_bytes() == b"__MACOSX" || name.as_bytes().starts_with(b"._"))
    });
    Ok(entries)
}

/// Fails if a file that begins with `start` is a web page.
pub(super) fn refuse_html(start: &[u8]) -> Result<()> {
    let text = Text::decode(start)
        .text
        .trim_start()
        .chars()
        .take(20)
        .collect::<String>()
        .to_lowercase();
    if ["<!doctype", "<html", "<?xml", "<head", "<body"]
        .iter()
        .any(|tag| text.starts_with(tag))
    {
        return Err(Error::invalid(
            "it is a web page",
            "it may be an error or a sign-in page; use the address of the file itself",
        ));
    }
    Ok(())
}

/// Fails unless a file that is called `name` and begins with `start` looks like a `SKILL.md`.
fn check_is_manifest(start: &[u8], name: &str) -> Result<()> {
    refuse_html(start)?;
    let is_named = name
        .split('#')
        .next()
        .is_some_and(|name| name.to_lowercase().ends_with("skill.md"));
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

/// If one folder holds all `entries`, removes it from their paths and returns its name. That name
/// often changes with each version.
pub(super) fn strip_wrapper(entries: &mut Entries) -> Option<Name> {
    let (first, _) = entries.first()?;
    let wrapper = first.names().next()?;
    for (path, _) in entries.iter() {
        if path.names().next().as_ref() != Some(&wrapper) || path.names().count() < 2 {
            return None;
        }
    }
    for (path, _) in entries {
        *path = path.without_first();
    }
    Some(wrapper)
}

/// Parses a path from someone else's list of files. Fails if it is absolute or leads upwards.
pub(super) fn entry_path(name: &[u8]) -> Result<TreePath> {
    let is_absolute = matches!(name, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
    if !is_absolute
        && name.len() <= MAX_PATH
        && let Ok(path) = TreePath::parse(name)
    {
        return Ok(path);
    }
    let name = String::from_utf8_lossy(name);
    Err(Error::invalid(
        format!("its entry `{name:.200}` leads out of it"),
        "no honest source has such a path, so nothing was taken",
    ))
}

fn read_zip(file: File, spool: &mut Spool) -> Result<Entries> {
    let mut zip = zip::ZipArchive::new(BufReader::new(file)).map_err(io::Error::other)?;
    for index in 0..zip.len() {
        spool.count_entry(zip.by_index_raw(index).map_err(io::Error::other)?.size())?;
    }
    let mut entries = Entries::new();
    for index in 0..zip.len() {
        let mut file = zip.by_index(index).map_err(|error| {
            Error::invalid(
                error.to_string(),
                "pack it again without a password, with the usual `deflate` method",
            )
            .with_source(error)
        })?;
        // Some Windows programs write their own separator.
        let name = file.name().map_err(io::Error::other)?.replace('\\', "/");
        let path = entry_path(name.as_bytes())?;
        let size = file.size();
        let mode = file.unix_mode().unwrap_or(0);
        if file.is_symlink() {
            let mut text = Vec::new();
            file.by_ref().take(MAX_PATH as u64).read_to_end(&mut text)?;
            entries.push((path, Entry::Other(Item::Link(text.into()))));
        } else if !name.ends_with('/') && !path.is_root() {
            entries.push((path, spool.write(&mut file, size)?.with_mode(mode)));
        }
    }
    Ok(entries)
}

fn read_tar(reader: impl Read, spool: &mut Spool) -> Result<Entries> {
    let allowance = Cell::new(MAX_HEADERS);
    let mut archive = tar::Archive::new(LimitedReader {
        reader,
        allowance: &allowance,
    });
    let mut entries = Entries::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let size = entry.size();
        spool.count_entry(size)?;
        allowance.set(size.saturating_add(MAX_HEADERS));
        let path = entry_path(&entry.path_bytes())?;
        let link = entry.link_name_bytes().unwrap_or_default().to_vec();
        let found = match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            _ if path.is_root() => continue,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mode = entry.header().mode().unwrap_or(0);
                spool.write(&mut entry, size)?.with_mode(mode)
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

/// A reader that fails once it has read more than its `allowance`, which is renewed for each entry.
struct LimitedReader<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("it has a header of an impossible size"))?);
        Ok(count)
    }
}
