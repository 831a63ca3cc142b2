//! A folder on this machine as a source.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rayon::prelude::*;

use super::listing::Entries;
use super::local::LocalRules;
use super::{Contents, IgnoreFiles, Item, Listing, STATE_FOLDER, SourceFile, is_excluded};
use crate::object::{Name, TreePath};
use crate::platform::files::is_executable;
use crate::platform::files::open_file;
use crate::platform::posix::*;
use crate::platform::stat::FileStat;
use crate::store::Files;
use crate::store::durable::open_folder;
use crate::util::error::{IoContext as _, Result};
use crate::util::path::RealPath;

/// Reads through one handle, so nothing outside is reached even if links change meanwhile.
pub(crate) struct DiskFolder {
    root: Dir,
    path: RealPath,
    reads_copies: bool,
    ignore_files: IgnoreFiles,
    /// If the folder is itself a copy, the files that were deployed there.
    deployed: Files,
}

impl DiskFolder {
    pub(crate) fn open(path: &RealPath) -> Result<Self> {
        Ok(Self {
            root: open_folder(path).with_path("open", path)?,
            path: path.clone(),
            reads_copies: false,
            ignore_files: IgnoreFiles::default(),
            deployed: Files::new(),
        })
    }

    pub(crate) fn with_copies(self) -> Self {
        Self { reads_copies: true, ..self }
    }

    /// Reads the folder as a copy that was deployed with `files`, none of which is local.
    pub(crate) fn deployed_with(self, files: Files) -> Self {
        Self { reads_copies: true, deployed: files, ..self }
    }

    pub(crate) fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut level = vec![TreePath::default()];
        while !level.is_empty() {
            let listed: Vec<_> = level.par_iter().map(|folder| self.list_one(folder)).collect();
            for (folder, entries) in std::mem::take(&mut level).into_iter().zip(listed) {
                let instead = match entries {
                    Ok(entries) if self.reads_copies || !self.is_target(&folder, &entries) => {
                        let children = entries
                            .iter()
                            .filter(|(name, item)| **item == Item::Folder && !is_excluded(name));
                        level.extend(children.map(|(name, _)| folder.join(name)));
                        listing.folders.insert(folder, entries);
                        continue;
                    }
                    Ok(_) => Item::Target,
                    Err(error) if folder.is_root() => {
                        return Err(error).with_path("read", &self.path);
                    }
                    Err(error) => Item::Unreadable(error.to_string().into()),
                };
                if let Some((parent, name)) = folder.split_last()
                    && let Some(item) =
                        listing.folders.get_mut(&parent).and_then(|entries| entries.get_mut(&name))
                {
                    *item = instead;
                }
            }
        }
        Ok(listing)
    }

    fn list_one(&self, folder: &TreePath) -> io::Result<Entries> {
        let mut entries = BTreeMap::new();
        for entry in self.root.read_dir(folder)? {
            let entry = entry?;
            let name = Name::new(entry.file_name().as_bytes()).map_err(io::Error::other)?;
            let mut kind = entry.file_type()?;
            if kind == cap_std::fs::FileType::unknown() {
                kind = entry.metadata()?.file_type();
            }
            let item = match kind {
                _ if kind.is_file() => Item::File,
                _ if kind.is_dir() => Item::Folder,
                _ if kind.is_symlink() => {
                    self.link(folder, &self.root.read_link_contents(folder.join(&name))?)
                }
                _ => Item::Special,
            };
            entries.insert(name, item);
        }
        Ok(entries.into())
    }

    /// Makes an absolute link relative if it stays within the source.
    fn link(&self, folder: &TreePath, text: &Path) -> Item {
        let relative =
            text.is_absolute().then(|| RealPath::resolve(text).ok()).flatten().and_then(|real| {
                let up: PathBuf = folder.names().map(|_| "..").collect();
                Some(up.join(real.strip_prefix(&self.path).ok()?))
            });
        Item::Link(relative.as_deref().unwrap_or(text).as_os_str().as_bytes().into())
    }

    fn is_target(&self, folder: &TreePath, entries: &Entries) -> bool {
        entries.iter().any(|(name, _)| name.as_bytes() == STATE_FOLDER.as_bytes())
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

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>> {
        let file = open_file(&self.root, file.as_ref())?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is no longer a regular file"));
        }
        Ok(SourceFile {
            reader: Box::new(file),
            size: metadata.len(),
            executable: is_executable(metadata.mode()),
            mode: Some(metadata.mode()),
        })
    }
}

/// Whether skillstow deploys to `folder`, from any home.
pub(crate) fn has_receipt(folder: &Path) -> bool {
    folder.join(STATE_FOLDER).join("receipt.json").exists()
}
