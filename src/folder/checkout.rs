//! Writing stored content out as new files, in several places for one read of the store.

use std::ffi::OsStr;
use std::io::{self, Write};

use cap_std::fs::{Dir, DirBuilder, File, OpenOptions, Permissions};

use super::scan::MAX_DEPTH;
use super::{Content, FileStat, Stamps};
use crate::object::{BlobId, Name, Node, TreeId, TreePath};
use crate::platform::files::make_writable;
use crate::platform::posix::*;
use crate::skill::is_manifest;
use crate::store::Store;
use crate::store::durable::{Place, sync_entry};
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::failpoint::failpoint;

/// Ends the name of a `SKILL.md` that agents must not find yet.
const DISGUISE: &str = ".skillstow-staged";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Manifests {
    Named,
    /// For a place that agents scan. [`rename_manifests`] undoes it.
    Disguised,
}

/// Creates `content` at each of `places`, and returns the stamps of each copy. Nothing is synced.
pub(crate) fn check_out(
    store: &Store,
    content: &Content,
    places: &[Place<'_>],
    manifests: Manifests,
) -> Result<Vec<Stamps>> {
    let mut writer = Writer {
        store,
        content,
        manifests,
        modes: content.modes.iter(),
        stamps: vec![Vec::new(); places.len()],
    };
    writer.node(content.exact, places, &TreePath::default(), 0)?;
    // Folders were stamped last, once they were full.
    writer.stamps.iter_mut().for_each(|stamps| stamps.reverse());
    Ok(writer.stamps)
}

/// Disguises or reveals every manifest beneath `folder`.
pub(crate) fn rename_manifests(folder: &Dir, to: Manifests) -> io::Result<()> {
    let (had, gets) = if to == Manifests::Named { (DISGUISE, "") } else { ("", DISGUISE) };
    for entry in folder.entries()?.collect::<io::Result<Vec<_>>>()? {
        let name = entry.file_name();
        if let Some(plain) = name.to_str().and_then(|name| name.strip_suffix(had))
            && plain.eq_ignore_ascii_case(crate::skill::MANIFEST)
        {
            failpoint("reveal")?;
            // A rescued folder has its modes already.
            let had = make_writable(folder, ".".as_ref());
            let renamed = folder.rename(&name, folder, format!("{plain}{gets}"));
            renamed.and(had.map_or(Ok(()), |had| folder.set_permissions(".", had)))?;
            sync_entry("reveal-sync", folder, ".")?;
        } else if entry.file_type()?.is_dir() {
            rename_manifests(&entry.open_dir()?, to)?;
        }
    }
    Ok(())
}

struct Writer<'a> {
    store: &'a Store,
    content: &'a Content,
    manifests: Manifests,
    modes: std::slice::Iter<'a, u32>,
    stamps: Vec<Stamps>,
}

impl Writer<'_> {
    fn node(
        &mut self,
        node: Node,
        places: &[Place<'_>],
        path: &TreePath,
        depth: usize,
    ) -> Result<()> {
        match node {
            Node::File { blob, .. } => self.file(blob, 0o666, places, path),
            Node::Executable { blob, .. } => self.file(blob, 0o777, places, path),
            Node::Folder(tree) => self.folder(tree, places, path, depth),
            Node::Link(blob) => {
                let text = self.store.blob(blob)?;
                let stamps = each(places, path, |&Place { folder: parent, name }| {
                    parent.symlink_contents(OsStr::from_bytes(&text), name)?;
                    FileStat::at(parent, name)
                })?;
                self.record(path, stamps);
                Ok(())
            }
        }
    }

    fn file(
        &mut self,
        blob: BlobId,
        widest: u32,
        places: &[Place<'_>],
        path: &TreePath,
    ) -> Result<()> {
        let mask = self.content.mask_for(&undisguised(path));
        let mode = self.modes.next().map(|mode| mode & mask);
        let widest = widest & mask & self.store.private.mask(blob)?;
        let mut options = OpenOptions::new();
        // A rescued secret is private from its first byte.
        options.write(true).create_new(true).mode(mode.unwrap_or(widest) & 0o777);
        let mut files =
            each(places, path, |&Place { folder: parent, name }| parent.open_with(name, &options))?;
        let mut fan = FanOut { files: &mut files, failure: None };
        let copied = self.store.copy_blob(blob, &mut fan);
        fan.failure.map_or(Ok(()), Err).with_path("stage", path)?;
        copied?;
        let stamps = each(&files, path, |file| {
            mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode)))?;
            FileStat::of(file)
        })?;
        self.record(path, stamps);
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
            return Err(Error::damaged(format_args!("tree {id:.12}"), "it is nested too deeply"));
        }
        let tree = self.store.tree(id)?;
        let mask = self.content.mask_for(path);
        let mode = self.modes.next().map(|mode| mode & mask);
        let mut builder = DirBuilder::new();
        // A private folder is so before anything is in it.
        builder.mode((mode.unwrap_or(mask) & 0o777) | 0o700);
        let folders = each(places, path, |&Place { folder: parent, name }| {
            parent.create_dir_with(name, &builder).and_then(|()| parent.open_dir(name))
        })?;
        for (child, node) in &tree.entries {
            let child = match self.manifests {
                Manifests::Disguised if is_manifest(child) => {
                    &Name::new(format!("{child}{DISGUISE}"))?
                }
                _ => child,
            };
            let places: Vec<_> =
                folders.iter().map(|folder| Place { folder, name: child.as_ref() }).collect();
            self.node(*node, &places, &path.join(child), depth + 1)?;
        }
        let stamps = each(&folders, path, |folder| {
            mode.map_or(Ok(()), |mode| folder.set_permissions(".", Permissions::from_mode(mode)))?;
            FileStat::of(folder)
        })?;
        self.record(path, stamps);
        Ok(())
    }

    fn record(&mut self, path: &TreePath, stamps: Vec<FileStat>) {
        for (all, stamp) in self.stamps.iter_mut().zip(stamps) {
            all.push((path.clone(), stamp));
        }
    }
}

/// The path that a staged file will have once it is in place.
fn undisguised(path: &TreePath) -> TreePath {
    let plain = path.as_bytes().strip_suffix(DISGUISE.as_bytes());
    plain.and_then(TreePath::of_git).unwrap_or_else(|| path.clone())
}

fn each<P, T>(
    places: &[P],
    path: &TreePath,
    action: impl Fn(&P) -> io::Result<T>,
) -> Result<Vec<T>> {
    places.iter().map(action).collect::<io::Result<_>>().with_path("stage", path)
}

/// Keeps its own error, to tell a full disk from a fault in the store.
struct FanOut<'a> {
    files: &'a mut [File],
    failure: Option<io::Error>,
}

impl Write for FanOut<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = failpoint("stage-write")
            .and_then(|()| self.files.iter_mut().try_for_each(|file| file.write_all(bytes)));
        written.map(|()| bytes.len()).map_err(|error| self.failure.insert(error).kind().into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
