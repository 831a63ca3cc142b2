//! Writes stored content out as new files. One read of the store can fill several places.

use std::fs::File;
use std::io::{self, Write};

use cap_std::fs::Dir;

use super::content::{Content, FileStats};
use super::scan::MAX_DEPTH;
use crate::object::{BlobId, Name, Node, TreeId, TreePath};
use crate::platform::files::{self, make_writable};
use crate::platform::names::why_refused;
use crate::platform::{FileMode, FileStat};
use crate::skill::{MANIFEST, is_manifest};
use crate::store::Store;
use crate::store::durable::{Place, retry_if_busy, sync_entry};
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::failpoint::failpoint;

/// The suffix on the name of a `SKILL.md` that agents must not find yet.
const DISGUISE_SUFFIX: &str = ".skillstow-staged";

/// Which name the `SKILL.md` files of a copy have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Manifests {
    Named,
    /// They have a suffix, because the copy is staged where agents look. [`rename_manifests`] takes
    /// it off.
    Disguised,
}

/// Creates `content` at each of `places`, and returns the stats of each copy. Nothing is synced.
pub(crate) fn check_out(
    store: &Store,
    content: &Content,
    places: &[Place<'_>],
    manifests: Manifests,
) -> Result<Vec<FileStats>> {
    let mut writer = Writer {
        store,
        content,
        manifests,
        modes: content.modes.iter(),
        stats: vec![Vec::new(); places.len()],
    };
    writer.node(content.exact, places, &TreePath::default(), 0)?;
    // A folder was recorded after its entries, and the root must come first.
    for stats in &mut writer.stats {
        stats.reverse();
    }
    Ok(writer.stats)
}

/// Disguises or reveals every manifest beneath `folder`.
pub(crate) fn rename_manifests(folder: &Dir, to: Manifests) -> io::Result<()> {
    let (old_suffix, new_suffix) = match to {
        Manifests::Named => (DISGUISE_SUFFIX, ""),
        Manifests::Disguised => ("", DISGUISE_SUFFIX),
    };
    for entry in folder.entries()?.collect::<io::Result<Vec<_>>>()? {
        let name = entry.file_name();
        if let Some(plain) = name.to_str().and_then(|name| name.strip_suffix(old_suffix))
            && plain.eq_ignore_ascii_case(MANIFEST)
        {
            failpoint("reveal")?;
            // A rescued folder has its own mode already, which may forbid writing.
            let original_mode = make_writable(folder, ".".as_ref());
            let new_name = format!("{plain}{new_suffix}");
            let renamed = retry_if_busy(|| folder.rename(&name, folder, &new_name));
            let restored = match original_mode {
                Some(mode) => files::set_mode(folder, ".", mode),
                None => Ok(()),
            };
            renamed?;
            restored?;
            sync_entry("reveal-sync", folder, ".")?;
        } else if entry.file_type()?.is_dir() {
            rename_manifests(&entry.open_dir()?, to)?;
        }
    }
    Ok(())
}

/// Walks the content once, and writes each node to every copy.
struct Writer<'a> {
    store: &'a Store,
    content: &'a Content,
    manifests: Manifests,
    /// The recorded modes that are still to be used, in the order of the walk.
    modes: std::slice::Iter<'a, u32>,
    /// The stats of what has been written, for each copy.
    stats: Vec<FileStats>,
}

impl Writer<'_> {
    fn node(
        &mut self,
        node: Node,
        places: &[Place<'_>],
        path: &TreePath,
        depth: usize,
    ) -> Result<()> {
        // This is no I/O error, so that it costs only this skill and not its whole target.
        if let Some((_, name)) = path.split_last()
            && let Some(why) = why_refused(name.as_bytes())
        {
            return Err(Error::invalid(
                format!("its file `{path}` cannot be created: {why}"),
                "ask the skill's author to rename that file, or `skillstow disable` the skill here",
            ));
        }
        match node {
            Node::File { blob, .. } => self.file(blob, 0o666, places, path),
            Node::Executable { blob, .. } => self.file(blob, 0o777, places, path),
            Node::Folder(tree) => self.folder(tree, places, path, depth),
            Node::Link(blob) => {
                let text = self.store.blob(blob)?;
                let stats = map_copies(
                    places,
                    path,
                    |&Place {
                         folder: parent,
                         name,
                     }| {
                        files::create_symlink(parent, name, &text)?;
                        FileStat::at(parent, name)
                    },
                )?;
                self.record(path, stats);
                Ok(())
            }
        }
    }

    /// Writes a file. Unless its mode was recorded, it gets `default_mode`, less the umask and
    /// less whatever keeps it private.
    fn file(
        &mut self,
        blob: BlobId,
        default_mode: u32,
        places: &[Place<'_>],
        path: &TreePath,
    ) -> Result<()> {
        let mask = self.content.mask_for(&undisguised(path));
        let recorded_mode = self.modes.next().map(|mode| mode & mask);
        let default_mode = default_mode & mask & self.store.private.mask(blob)?;
        // A rescued secret is private from its first byte.
        let initial_mode = FileMode::from_bits(recorded_mode.unwrap_or(default_mode) & 0o777);
        let mut copies = map_copies(places, path, |place| {
            Ok(files::create_new_file(place.folder, place.name, initial_mode)?.into_std())
        })?;

        let mut fan_out = FanOut {
            files: &mut copies,
            failure: None,
        };
        let copied = self.store.copy_blob(blob, &mut fan_out);
        if let Some(error) = fan_out.failure {
            return Err(error).with_path("stage", path);
        }
        copied?;

        let stats = map_copies(&copies, path, |file| {
            if let Some(mode) = recorded_mode {
                files::set_file_mode(file, FileMode::from_bits(mode))?;
            }
            FileStat::of(file)
        })?;
        self.record(path, stats);
        Ok(())
    }

    fn folder(
        &mut self,
        id: TreeId,
        places: &[Place<'_>],
        path: &TreePath,
        depth: usize,
    ) -> Result<()> {
        if depth >= MAX_DEPTH {
            return Err(Error::damaged(
                format_args!("tree {id:.12}"),
                "it is nested too deeply",
            ));
        }
        let tree = self.store.tree(id)?;
        let mask = self.content.mask_for(path);
        let recorded_mode = self.modes.next().map(|mode| mode & mask);
        // A private folder is private before anything is in it, and writable until it is full.
        let initial_mode = FileMode::from_bits((recorded_mode.unwrap_or(mask) & 0o777) | 0o700);
        let folders = map_copies(
            places,
            path,
            |&Place {
                 folder: parent,
                 name,
             }| {
                files::create_folder(parent, name, initial_mode)?;
                parent.open_dir(name)
            },
        )?;
        for (child, node) in &tree.entries {
            let child = match self.manifests {
                Manifests::Disguised if is_manifest(child) => {
                    &Name::new(format!("{child}{DISGUISE_SUFFIX}"))?
                }
                _ => child,
            };
            let places: Vec<_> = folders
                .iter()
                .map(|folder| Place {
                    folder,
                    name: child.as_ref(),
                })
                .collect();
            self.node(*node, &places, &path.join(child), depth + 1)?;
        }
        let stats = map_copies(&folders, path, |folder| {
            if let Some(mode) = recorded_mode {
                files::set_mode(folder, ".", FileMode::from_bits(mode))?;
            }
            FileStat::of(folder)
        })?;
        self.record(path, stats);
        Ok(())
    }

    fn record(&mut self, path: &TreePath, stats: Vec<FileStat>) {
        for (all, stat) in self.stats.iter_mut().zip(stats) {
            all.push((path.clone(), stat));
        }
    }
}

/// The path that a staged file will have once it is in place.
fn undisguised(path: &TreePath) -> TreePath {
    let plain = path.as_bytes().strip_suffix(DISGUISE_SUFFIX.as_bytes());
    plain
        .and_then(TreePath::of_git)
        .unwrap_or_else(|| path.clone())
}

/// Runs `action` on the entry at `path` in each copy, and stops at the first error.
fn map_copies<P, T>(
    places: &[P],
    path: &TreePath,
    action: impl Fn(&P) -> io::Result<T>,
) -> Result<Vec<T>> {
    places
        .iter()
        .map(action)
        .collect::<io::Result<_>>()
        .with_path("stage", path)
}

/// Writes the same bytes to several files. It keeps its own error, so that a full disk can be told
/// from a fault in the store.
struct FanOut<'a> {
    files: &'a mut [File],
    failure: Option<io::Error>,
}

impl FanOut<'_> {
    fn write_to_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        failpoint("stage-write")?;
        for file in &mut *self.files {
            file.write_all(bytes)?;
        }
        Ok(())
    }
}

impl Write for FanOut<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Err(error) = self.write_to_all(bytes) {
            let kind = error.kind();
            self.failure = Some(error);
            return Err(kind.into());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
