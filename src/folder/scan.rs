//! Records whatever is at a path exactly as it is, to compare it or to rescue it.

use std::io;
use std::path::Path;

use cap_std::fs::Dir;

use super::content::{Content, FileStats};
use super::execute_bits::ExecuteBits;
use super::ignore::IgnoreFiles;
use super::local::{LocalFile, LocalRules, Role};
use super::names::{composed, is_litter};
use crate::object::{Name, Node, Tree, TreeId, TreePath};
use crate::platform::files::{is_mount_point, open_file, read_symlink};
use crate::platform::{FileKind, FileMode, FileStat};
use crate::store::durable::Place;
use crate::store::{Files, Hashing, Sink, Store};
use crate::util::error::{IoContext as _, Result};

/// The deepest nesting of folders that is read from disk or written to it.
pub(super) const MAX_DEPTH: usize = 200;

/// What a scan has found at one path.
pub(crate) struct Scan {
    pub(crate) content: Content,
    /// The files and links that count when drift is judged.
    pub(crate) files: Files,
    /// The entries such as `__pycache__`, which are in the content and are not drift.
    pub(crate) litter: Vec<TreePath>,
    /// The local files and folders, which were not read.
    pub(crate) local: Vec<LocalFile>,
    /// Sockets, pipes and devices, which no tree can hold, and mounts, whose files are not ours to
    /// delete.
    pub(crate) special: Vec<TreePath>,
    /// The stat of everything but litter and local files, each taken before the content was read.
    pub(crate) stats: FileStats,
}

/// Which files a scan passes over as local.
#[derive(Clone, Copy)]
pub(crate) enum Local<'a> {
    /// The files that these rules find.
    Find(&'a LocalRules<'a>),
    /// The files that an earlier scan has found. A folder that holds nothing else is skipped too.
    Listed(&'a [LocalFile]),
}

/// Reads all that is at `place`, if anything, into `sink`. `shown` is its path, for errors.
pub(crate) fn scan(
    place: Place<'_>,
    shown: &Path,
    bits: &ExecuteBits,
    sink: &mut dyn Sink,
) -> Result<Option<Scan>> {
    scan_except(place, shown, Local::Listed(&[]), bits, sink)
}

/// Reads the copy at `place`, whose real path is `path`, without its local files. It was deployed
/// as the tree `deployed`, if that is known.
pub(crate) fn scan_copy(
    store: &Store,
    place: Place<'_>,
    path: &Path,
    deployed: Option<TreeId>,
    sink: &mut dyn Sink,
) -> Result<Option<Scan>> {
    let bits = ExecuteBits::expected_at(store, deployed.map(Node::Folder), path)?;
    let deployed = deployed
        .and_then(|tree| store.files(tree).ok())
        .unwrap_or_default();
    let ignore_files = IgnoreFiles::default();
    scan_except(
        place,
        path,
        Local::Find(&LocalRules::for_copy(&ignore_files, path, &deployed)),
        &bits,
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
    if found.as_ref().is_none_or(|found| found.local.is_empty()) {
        return Ok(found);
    }
    let bits = ExecuteBits::recorded_for(path)?;
    if let Some(whole) = scan(place, path, &bits, &mut Hashing)?
        && whole
            .content
            .significant()
            .as_folder()
            .is_some_and(is_sought)
    {
        return scan(place, path, &bits, sink);
    }
    Ok(found)
}

/// Like [`scan`], and passes over the `local` files.
pub(crate) fn scan_except(
    place: Place<'_>,
    shown: &Path,
    local: Local<'_>,
    bits: &ExecuteBits,
    sink: &mut dyn Sink,
) -> Result<Option<Scan>> {
    if !place.is_taken().with_path("read", shown)? {
        return Ok(None);
    }
    let mut walk = Walk {
        sink,
        shown,
        skipped: local,
        bits,
        local: Vec::new(),
        modes: Vec::new(),
        has_unusual_mode: false,
        files: Files::new(),
        litter: Vec::new(),
        special: Vec::new(),
        stats: Vec::new(),
    };
    let root = TreePath::default();
    let stat = walk.with_path(FileStat::at(place.folder, place.name), &root)?;
    let nodes = walk.entry(place.folder, place.name, stat, &root, Zone::Skill, 0)?;
    let empty = Node::Folder(Tree::default().id());
    let nodes = nodes.unwrap_or(Nodes {
        exact: empty,
        significant: None,
    });
    let modes = if walk.has_unusual_mode {
        walk.modes
    } else {
        Vec::new()
    };
    let content = Content::new(nodes.exact, nodes.significant.unwrap_or(empty), modes);
    Ok(Some(Scan {
        content,
        files: walk.files,
        litter: walk.litter,
        local: walk.local,
        special: walk.special,
        stats: walk.stats,
    }))
}

/// Whether an entry belongs to the skill, or is litter or lies in a folder of litter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Zone {
    Skill,
    Litter,
}

/// The two readings of one entry, as [`Content`] describes them.
struct Nodes {
    exact: Node,
    /// `None` for a folder in which nothing counts.
    significant: Option<Node>,
}

struct Walk<'a> {
    sink: &'a mut dyn Sink,
    shown: &'a Path,
    skipped: Local<'a>,
    bits: &'a ExecuteBits,
    local: Vec<LocalFile>,
    modes: Vec<u32>,
    has_unusual_mode: bool,
    files: Files,
    litter: Vec<TreePath>,
    special: Vec<TreePath>,
    stats: FileStats,
}

impl Walk<'_> {
    /// Reads one entry. Returns `None` for a special file or a mount, which no tree can hold.
    fn entry(
        &mut self,
        parent: &Dir,
        name: &Path,
        stat: FileStat,
        path: &TreePath,
        zone: Zone,
        depth: usize,
    ) -> Result<Option<Nodes>> {
        if zone == Zone::Skill {
            self.stats.push((path.clone(), stat));
        }
        let exact = match stat.kind {
            FileKind::Folder => {
                let folder = self.with_path(parent.open_dir(name), path)?;
                if depth > 0 && self.with_path(is_mount_point(parent, &folder), path)? {
                    self.special.push(path.clone());
                    return Ok(None);
                }
                self.note_mode(stat.mode, 0o755);
                return self.folder(&folder, path, zone, depth).map(Some);
            }
            FileKind::File => {
                let mode = self.bits.mode_of(path, stat.mode);
                let executable = mode.is_executable();
                self.note_mode(mode, if executable { 0o755 } else { 0o644 });
                let mut file = self.with_path(open_file(parent, name), path)?;
                let blob = self.sink.put_file(&mut file, stat.size)?;
                Node::file(self.with_path(blob, path)?, stat.size, executable)
            }
            FileKind::Symlink => {
                let text = self.with_path(read_symlink(parent, name), path)?;
                Node::Link(self.sink.put_blob(&text)?)
            }
            FileKind::Special => {
                self.special.push(path.clone());
                return Ok(None);
            }
        };
        if zone == Zone::Skill {
            self.files.insert(path.clone(), exact);
        }
        Ok(Some(Nodes {
            exact,
            significant: Some(exact),
        }))
    }

    fn folder(&mut self, folder: &Dir, path: &TreePath, zone: Zone, depth: usize) -> Result<Nodes> {
        let mut exact = Tree::default();
        let mut significant = Tree::default();
        let names = self.with_path(sorted_names(folder, depth), path)?;
        for name in &names {
            let child = path.join(name);
            let litter = zone == Zone::Skill && is_litter(name);
            let child_zone = if litter { Zone::Litter } else { zone };
            let stat = self.with_path(FileStat::at(folder, name), &child)?;
            if child_zone == Zone::Skill
                && let Some(local) = self.find_local(&child, stat)
            {
                if let Some(node) = local.stands_for {
                    significant.entries.insert(stored_name(name, &names), node);
                    self.files.insert(child, node);
                }
                self.local.push(local);
                continue;
            }
            let Some(nodes) =
                self.entry(folder, name.as_ref(), stat, &child, child_zone, depth + 1)?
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
        let significant = if significant.entries.is_empty() {
            None
        } else if significant == exact {
            Some(Node::Folder(id))
        } else {
            Some(Node::Folder(significant.id()))
        };
        Ok(Nodes {
            exact: Node::Folder(id),
            significant,
        })
    }

    fn find_local(&self, path: &TreePath, stat: FileStat) -> Option<LocalFile> {
        let rules = match self.skipped {
            Local::Listed(listed) => return listed.iter().find(|file| file.path == *path).cloned(),
            Local::Find(rules) => rules,
        };
        let stands_for = match rules.role(path, stat.kind) {
            Role::Skill => return None,
            Role::Local(_) => None,
            Role::FilledIn(node) => Some(node),
        };
        Some(LocalFile {
            path: path.clone(),
            stands_for,
        })
    }

    /// Whether `node` is a folder that is empty only because listed local files were skipped.
    fn is_only_for_local_files(&self, path: &TreePath, node: Node) -> bool {
        let Local::Listed(listed) = self.skipped else {
            return false;
        };
        listed.iter().any(|file| path.contains(&file.path))
            && node == Node::Folder(Tree::default().id())
    }

    fn note_mode(&mut self, mode: FileMode, usual: u32) {
        self.modes.push(mode.bits());
        self.has_unusual_mode |= mode.bits() != usual;
    }

    /// Names the scanned file `path` in an error.
    fn with_path<T>(&self, result: io::Result<T>, path: &TreePath) -> Result<T> {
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
        .map(|entry| Name::from_os_str(&entry?.file_name()).map_err(io::Error::other));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

/// Returns the name under which an entry counts when drift is judged.
///
/// Some file systems hand composed names back decomposed, which is no edit, so the name is composed
/// again. A folder that has both forms has been edited, and there the name stays as it is.
fn stored_name(name: &Name, siblings: &[Name]) -> Name {
    if let Some(text) = name.to_str()
        && !text.is_ascii()
        && let Ok(recomposed) = Name::new(&*composed(text))
        && siblings.binary_search(&recomposed).is_err()
    {
        return recomposed;
    }
    name.clone()
}
