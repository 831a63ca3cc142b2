//! Recording whatever is at a path exactly as it is, to compare it or to rescue it.

use std::io;
use std::path::Path;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use super::names::{composed, is_litter};
use super::{Stamp, Stamps};
use crate::base::error::{IoContext as _, Result};
use crate::object::{Name, Node, Tree, TreePath};
use crate::store::durable::Place;
use crate::store::{Files, Sink};
use crate::system::files::{is_executable, is_mount_point, open_file};
use crate::system::posix::*;
use crate::system::stamp::FileType;

pub(super) const MAX_DEPTH: usize = 200;

/// A file, link or folder, with all that is needed to bring it back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) exact: Node,
    /// The same without litter and empty folders, if that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    significant: Option<Node>,
    /// The permissions of each file and folder in walking order, unless all are the usual ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) modes: Vec<u32>,
}

impl Content {
    /// With the permissions of the file that it replaces, which may be private.
    pub(crate) fn replacing(exact: Node, mode: Option<u32>) -> Self {
        let fits = |mode: &u32| {
            exact.as_file().is_some()
                && exact.is_executable() == is_executable(*mode)
                && ![0o644, 0o755].contains(mode)
        };
        Self {
            modes: mode.map(|mode| mode & 0o777).filter(fits).into_iter().collect(),
            ..exact.into()
        }
    }

    /// What decides whether a copy has drifted.
    pub(crate) fn significant(&self) -> Node {
        self.significant.unwrap_or(self.exact)
    }
}

impl From<Node> for Content {
    fn from(exact: Node) -> Self {
        Self { exact, significant: None, modes: Vec::new() }
    }
}

pub(crate) struct Scan {
    pub(crate) content: Content,
    /// The files and links that count.
    pub(crate) files: Files,
    pub(crate) litter: Vec<TreePath>,
    /// Sockets, pipes and devices, which no tree can hold, and mounts, whose files are not ours to delete.
    pub(crate) special: Vec<TreePath>,
    /// Each taken before the content was read.
    pub(crate) stamps: Stamps,
}

/// Reads what is at `place`, if anything, into `sink`. `shown` is its path, for errors.
pub(crate) fn scan(place: Place<'_>, shown: &Path, sink: &mut dyn Sink) -> Result<Option<Scan>> {
    if !place.is_taken().at("read", shown)? {
        return Ok(None);
    }
    let mut walk = Walk {
        sink,
        shown,
        modes: Vec::new(),
        has_unusual_mode: false,
        files: Files::new(),
        litter: Vec::new(),
        special: Vec::new(),
        stamps: Vec::new(),
    };
    let nodes = walk.entry(place.folder, place.name, &TreePath::default(), Zone::Skill, 0)?;
    let empty = Node::Folder(Tree::default().id());
    let (exact, significant) =
        nodes.map_or((empty, empty), |nodes| (nodes.exact, nodes.significant.unwrap_or(empty)));
    let content = Content {
        exact,
        significant: (significant != exact).then_some(significant),
        modes: if walk.has_unusual_mode { walk.modes } else { Vec::new() },
    };
    Ok(Some(Scan {
        content,
        files: walk.files,
        litter: walk.litter,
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
        path: &TreePath,
        zone: Zone,
        depth: usize,
    ) -> Result<Option<Nodes>> {
        let stamp = self.io(Stamp::at(parent, name), path)?;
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
            let Some(nodes) = self.entry(folder, name.as_ref(), &child, child_zone, depth + 1)?
            else {
                continue;
            };
            exact.entries.insert(name.clone(), nodes.exact);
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

    fn note_mode(&mut self, stamp: Stamp, usual: u32) {
        self.modes.push(stamp.mode & 0o7777);
        self.has_unusual_mode |= stamp.mode & 0o7777 != usual;
    }

    fn io<T>(&self, result: io::Result<T>, path: &TreePath) -> Result<T> {
        result.or_else(|error| Err(error).at("read", self.shown.join(path).components().as_path()))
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
