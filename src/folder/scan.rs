//! Recording whatever is at a path exactly as it is, to compare it or to rescue it.

use std::io;
use std::path::Path;

use cap_std::fs::Dir;

pub(crate) use super::Content;
use super::local::{LocalFile, LocalRules, Role};
use super::names::{composed, is_litter};
use super::{FileStat, IgnoreFiles, Stamps};
use crate::object::{Name, Node, Tree, TreeId, TreePath};
use crate::platform::files::{is_executable, is_mount_point, open_file};
use crate::platform::posix::*;
use crate::platform::stat::FileType;
use crate::store::durable::Place;
use crate::store::{Files, Hashing, Sink, Store};
use crate::util::error::{IoContext as _, Result};

pub(super) const MAX_DEPTH: usize = 200;

pub(crate) struct Scan {
    pub(crate) content: Content,
    /// The files and links that count.
    pub(crate) files: Files,
    pub(crate) litter: Vec<TreePath>,
    /// The local files and folders, which were not read.
    pub(crate) local: Vec<LocalFile>,
    /// Sockets, pipes and devices, which no tree can hold, and mounts, whose files are not ours to delete.
    pub(crate) special: Vec<TreePath>,
    /// Each taken before the content was read.
    pub(crate) stamps: Stamps,
}

/// Which files a scan passes over as local.
#[derive(Clone, Copy)]
pub(crate) enum Local<'a> {
    /// Those that the rules find.
    Find(&'a LocalRules<'a>),
    /// Those that an earlier scan has found. A folder that holds nothing else is passed over too.
    Listed(&'a [LocalFile]),
}

/// Reads all that is at `place`, if anything, into `sink`. `shown` is its path, for errors.
pub(crate) fn scan(place: Place<'_>, shown: &Path, sink: &mut dyn Sink) -> Result<Option<Scan>> {
    scan_except(place, shown, Local::Listed(&[]), sink)
}

/// Reads the copy at `place`, whose real path is `path`, without its local files. It was deployed as
/// the tree `deployed`, if that is known.
pub(crate) fn scan_copy(
    store: &Store,
    place: Place<'_>,
    path: &Path,
    deployed: Option<TreeId>,
    sink: &mut dyn Sink,
) -> Result<Option<Scan>> {
    let deployed = deployed.and_then(|tree| store.files(tree).ok()).unwrap_or_default();
    let ignore_files = IgnoreFiles::default();
    scan_except(
        place,
        path,
        Local::Find(&LocalRules::for_copy(&ignore_files, path, &deployed)),
        sink,
    )
}

/// Reads the copy at `place` to get back a tree that the store lacks. Its local files are left out,
/// unless the copy with them is a tree that `is_sought`: a commit may hold any file.
pub(crate) fn recover_copy(
    store: &Store,
    place: Place<'_>,
    path: &Path,
    is_sought: impl Fn(TreeId) -> bool,
    sink: &mut dyn Sink,
) -> Result<Option<Scan>> {
    let found = scan_copy(store, place, path, None, sink)?;
    if found.as_ref().is_some_and(|found| !found.local.is_empty())
        && let Some(whole) = scan(place, path, &mut Hashing)?
        && whole.content.significant().as_folder().is_some_and(is_sought)
    {
        return scan(place, path, sink);
    }
    Ok(found)
}

/// Like [`scan`], and passes over the `local` files.
pub(crate) fn scan_except(
    place: Place<'_>,
    shown: &Path,
    local: Local<'_>,
    sink: &mut dyn Sink,
) -> Result<Option<Scan>> {
    if !place.is_taken().with_path("read", shown)? {
        return Ok(None);
    }
    let mut walk = Walk {
        sink,
        shown,
        passed_over: local,
        local: Vec::new(),
        modes: Vec::new(),
        has_unusual_mode: false,
        files: Files::new(),
        litter: Vec::new(),
        special: Vec::new(),
        stamps: Vec::new(),
    };
    let root = TreePath::default();
    let stamp = walk.io(FileStat::at(place.folder, place.name), &root)?;
    let nodes = walk.entry(place.folder, place.name, stamp, &root, Zone::Skill, 0)?;
    let empty = Node::Folder(Tree::default().id());
    let (exact, significant) =
        nodes.map_or((empty, empty), |nodes| (nodes.exact, nodes.significant.unwrap_or(empty)));
    let modes = if walk.has_unusual_mode { walk.modes } else { Vec::new() };
    let content = Content::new(exact, significant, modes);
    Ok(Some(Scan {
        content,
        files: walk.files,
        litter: walk.litter,
        local: walk.local,
        special: walk.special,
        stamps: walk.stamps,
    }))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Zone {
    Skill,
    Litter,
}

struct Nodes {
    exact: Node,
    significant: Option<Node>,
}

struct Walk<'a> {
    sink: &'a mut dyn Sink,
    shown: &'a Path,
    passed_over: Local<'a>,
    local: Vec<LocalFile>,
    modes: Vec<u32>,
    has_unusual_mode: bool,
    files: Files,
    litter: Vec<TreePath>,
    special: Vec<TreePath>,
    stamps: Stamps,
}

impl Walk<'_> {
    fn entry(
        &mut self,
        parent: &Dir,
        name: &Path,
        stamp: FileStat,
        path: &TreePath,
        zone: Zone,
        depth: usize,
    ) -> Result<Option<Nodes>> {
        if zone == Zone::Skill {
            self.stamps.push((path.clone(), stamp));
        }
        let exact = match stamp.kind() {
            FileType::Directory => {
                let folder = self.io(parent.open_dir(name), path)?;
                if depth > 0 && self.io(is_mount_point(parent, &folder), path)? {
                    self.special.push(path.clone());
                    return Ok(None);
                }
                self.note_mode(stamp, 0o755);
                return self.folder(&folder, path, zone, depth).map(Some);
            }
            FileType::RegularFile => {
                let executable = is_executable(stamp.mode);
                self.note_mode(stamp, if executable { 0o755 } else { 0o644 });
                let mut file = self.io(open_file(parent, name), path)?;
                let blob = self.sink.put_file(&mut file, stamp.size)?;
                Node::file(self.io(blob, path)?, stamp.size, executable)
            }
            FileType::Symlink => {
                let text = self.io(parent.read_link_contents(name), path)?;
                Node::Link(self.sink.put_blob(text.as_os_str().as_bytes())?)
            }
            _ => {
                self.special.push(path.clone());
                return Ok(None);
            }
        };
        if zone == Zone::Skill {
            self.files.insert(path.clone(), exact);
        }
        Ok(Some(Nodes { exact, significant: Some(exact) }))
    }

    fn folder(&mut self, folder: &Dir, path: &TreePath, zone: Zone, depth: usize) -> Result<Nodes> {
        let (mut exact, mut significant) = (Tree::default(), Tree::default());
        let names = self.io(sorted_names(folder, depth), path)?;
        for name in &names {
            let child = path.join(name);
            let litter = zone == Zone::Skill && is_litter(name);
            let child_zone = if litter { Zone::Litter } else { zone };
            let stamp = self.io(FileStat::at(folder, name), &child)?;
            if child_zone == Zone::Skill
                && let Some(local) = self.as_local(&child, stamp)
            {
                if let Some(node) = local.stands_for {
                    significant.entries.insert(stored_name(name, &names), node);
                    self.files.insert(child, node);
                }
                self.local.push(local);
                continue;
            }
            let Some(nodes) =
                self.entry(folder, name.as_ref(), stamp, &child, child_zone, depth + 1)?
            else {
                continue;
            };
            if self.is_only_for_local_files(&child, nodes.exact) {
                self.modes.pop();
            } else {
                exact.entries.insert(name.clone(), nodes.exact);
            }
            if litter {
                self.litter.push(child);
            } else if let Some(node) = nodes.significant {
                significant.entries.insert(stored_name(name, &names), node);
            }
        }
        let id = self.sink.put_tree(&exact)?;
        let significant = (!significant.entries.is_empty())
            .then(|| Node::Folder(if significant == exact { id } else { significant.id() }));
        Ok(Nodes { exact: Node::Folder(id), significant })
    }

    fn as_local(&self, path: &TreePath, stamp: FileStat) -> Option<LocalFile> {
        let rules = match self.passed_over {
            Local::Listed(listed) => return listed.iter().find(|file| file.path == *path).cloned(),
            Local::Find(rules) => rules,
        };
        let stands_for = match rules.role(path, stamp.kind() == FileType::Directory) {
            Role::Skill => return None,
            Role::Local(_) => None,
            Role::FilledIn(node) => Some(node),
        };
        Some(LocalFile { path: path.clone(), stands_for })
    }

    fn is_only_for_local_files(&self, path: &TreePath, node: Node) -> bool {
        let Local::Listed(listed) = self.passed_over else { return false };
        listed.iter().any(|file| path.contains(&file.path))
            && node == Node::Folder(Tree::default().id())
    }

    fn note_mode(&mut self, stamp: FileStat, usual: u32) {
        self.modes.push(stamp.mode & 0o7777);
        self.has_unusual_mode |= stamp.mode & 0o7777 != usual;
    }

    fn io<T>(&self, result: io::Result<T>, path: &TreePath) -> Result<T> {
        result.or_else(|error| {
            Err(error).with_path("read", self.shown.join(path).components().as_path())
        })
    }
}

fn sorted_names(folder: &Dir, depth: usize) -> io::Result<Vec<Name>> {
    if depth >= MAX_DEPTH {
        return Err(io::Error::other("it is nested too deeply"));
    }
    let names = folder
        .entries()?
        .map(|entry| Name::new(entry?.file_name().as_bytes()).map_err(io::Error::other));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

/// Some file systems hand composed names back decomposed, which is no edit. Both forms together are.
fn stored_name(name: &Name, siblings: &[Name]) -> Name {
    let recomposed = name
        .to_str()
        .filter(|text| !text.is_ascii())
        .and_then(|text| Name::new(&*composed(text)).ok());
    recomposed
        .filter(|other| siblings.binary_search(other).is_err())
        .unwrap_or_else(|| name.clone())
}
