//! Lists and reads a folder on this machine as a source of skills.

use std::collections::BTreeMap;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

use bstr::ByteSlice as _;
use cap_std::fs::Dir;
use rayon::prelude::*;

use super::compare::MAX_TEXT;
use super::execute_bits::ExecuteBits;
use super::ignore::IgnoreFiles;
use super::listing::{Contents, Entries, Item, Listing, SourceFile};
use super::local::LocalRules;
use super::names::{STATE_FOLDER, is_excluded};
use super::work_trees::WorkTrees;
use crate::object::{Name, TreePath};
use crate::platform::files::{open_file, read_symlink};
use crate::platform::names::path_to_bytes;
use crate::platform::{FileKind, FileStat};
use crate::store::Files;
use crate::store::durable::open_folder;
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::path::RealPath;

/// A source folder. It is read through one handle, so nothing outside it is reached even if links
/// change meanwhile.
pub(crate) struct DiskFolder {
    root: Dir,
    path: RealPath,
    /// Whether folders that skillstow deploys to are listed like any other.
    reads_copies: bool,
    ignore_files: IgnoreFiles,
    /// If the folder is itself a copy, the files that were deployed there.
    deployed: Files,
    /// If the folder is itself a copy, the execute bits of those files.
    deployed_bits: Option<ExecuteBits>,
    work_trees: WorkTrees,
}

impl DiskFolder {
    pub(crate) fn open(path: &RealPath) -> Result<Self> {
        Ok(Self {
            root: open_folder(path).with_path("open", path)?,
            path: path.clone(),
            reads_copies: false,
            ignore_files: IgnoreFiles::default(),
            deployed: Files::new(),
            deployed_bits: None,
            work_trees: WorkTrees::in_and_around(path.to_path_buf()),
        })
    }

    /// Also reads the folders that skillstow deploys to, which are otherwise never input.
    pub(crate) fn with_copies(self) -> Self {
        Self {
            reads_copies: true,
            ..self
        }
    }

    /// Reads the folder as a copy that was deployed with `files`, none of which is local.
    pub(crate) fn deployed_with(self, files: Files) -> Self {
        Self {
            reads_copies: true,
            deployed_bits: Some(ExecuteBits::of_files(&files)),
            deployed: files,
            ..self
        }
    }

    /// Lists the whole folder, one level at a time and each level in parallel.
    pub(crate) fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut level = vec![TreePath::default()];
        while !level.is_empty() {
            let listed: Vec<_> = level
                .par_iter()
                .map(|folder| self.list_one(folder))
                .collect();
            let mut next_level = Vec::new();
            for (folder, entries) in level.into_iter().zip(listed) {
                match entries {
                    Ok(entries) if !self.reads_copies && self.is_target(&folder, &entries) => {
                        listing.replace_item(&folder, Item::Target);
                    }
                    Ok(entries) => {
                        for (name, item) in entries.iter() {
                            if *item == Item::Folder && !is_excluded(name) {
                                next_level.push(folder.join(name));
                            }
                        }
                        listing.folders.insert(folder, entries);
                    }
                    Err(error) if folder.is_root() => {
                        return Err(error).with_path("read", &self.path);
                    }
                    Err(error) => {
                        listing.replace_item(&folder, Item::Unreadable(error.to_string().into()));
                    }
                }
            }
            level = next_level;
        }
        Ok(listing)
    }

    fn list_one(&self, folder: &TreePath) -> io::Result<Entries> {
        let mut entries = BTreeMap::new();
        for entry in self.root.read_dir(folder)? {
            let entry = entry?;
            let name = Name::from_os_str(&entry.file_name()).map_err(io::Error::other)?;
            let mut kind = entry.file_type()?;
            if kind == cap_std::fs::FileType::unknown() {
                kind = entry.metadata()?.file_type();
            }
            let item = if kind.is_file() {
                Item::File
            } else if kind.is_dir() {
                Item::Folder
            } else if kind.is_symlink() {
                self.link(
                    folder,
                    read_symlink(&self.root, folder.join(&name).as_ref())?,
                )
            } else {
                Item::Special
            };
            entries.insert(name, item);
        }
        Ok(entries.into())
    }

    /// Returns the item for a link in `folder`. An absolute link that stays within the source is
    /// made relative.
    fn link(&self, folder: &TreePath, text: Vec<u8>) -> Item {
        let Some(target) = text.to_path().ok().filter(|target| target.is_absolute()) else {
            return Item::Link(text.into());
        };
        if let Ok(real) = RealPath::resolve(target)
            && let Ok(from_root) = real.strip_prefix(&self.path)
        {
            let to_root: PathBuf = folder.names().map(|_| "..").collect();
            return Item::Link(path_to_bytes(&to_root.join(from_root)).into());
        }
        // The slash marks the link as absolute, also where it begins with a drive.
        let text = text.strip_prefix(b"/").unwrap_or(&text);
        Item::Link([b"/", text].concat().into())
    }

    fn is_target(&self, folder: &TreePath, entries: &Entries) -> bool {
        entries
            .iter()
            .any(|(name, _)| name.as_bytes() == STATE_FOLDER.as_bytes())
            && has_receipt(&self.path.join(folder))
    }
}

impl Contents for DiskFolder {
    fn local_rules(&self, skill: &TreePath) -> Option<LocalRules<'_>> {
        Some(if skill.is_root() {
            LocalRules::for_copy(&self.ignore_files, &self.path, &self.deployed)
        } else {
            LocalRules::new(&self.ignore_files, &self.path, skill)
        })
    }

    fn size(&self, file: &TreePath) -> io::Result<u64> {
        Ok(FileStat::at(&self.root, file)?.size)
    }

    fn open(&self, path: &TreePath) -> io::Result<SourceFile<'_>> {
        let mut file = open_file(&self.root, path.as_ref())?;
        let stat = FileStat::of(&file)?;
        if stat.kind != FileKind::File {
            return Err(io::Error::other("it is no longer a regular file"));
        }
        let unknown = |error: Error| io::Error::other(error.with_next_step());
        let mode = match &self.deployed_bits {
            Some(bits) => bits.mode_of(path, stat.mode),
            None => self.work_trees.mode_of(path, stat.mode).map_err(unknown)?,
        };

        let mut size = stat.size;
        // A copy has the bytes that an agent reads, whatever git would commit.
        let is_converted = if self.reads_copies || size > MAX_TEXT {
            Ok(false)
        } else {
            self.work_trees.is_converted(path)
        };
        let reader: Box<dyn io::Read> = if is_converted != Ok(false) {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            // If git cannot answer, that matters only for text with CRLF.
            if bytes.contains_str("\r\n") && !bytes.contains(&0) && is_converted.map_err(unknown)? {
                bytes = bytes.replace("\r\n", "\n");
            }
            size = bytes.len() as u64;
            Box::new(io::Cursor::new(bytes))
        } else {
            Box::new(file)
        };
        Ok(SourceFile {
            reader,
            size,
            executable: mode.is_executable(),
            mode: Some(mode.bits()),
        })
    }
}

/// Whether skillstow deploys to `folder`, from any home.
pub(crate) fn has_receipt(folder: &Path) -> bool {
    folder.join(STATE_FOLDER).join("receipt.json").exists()
}
