//! Three-way merging of a skill's trees, file by file. Whatever would drop a change is a conflict.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use itertools::Itertools as _;
use schemars::JsonSchema;
use serde::Serialize;

use super::renames::renames;
use super::text::merge_text;
use crate::folder::collision_key;
use crate::folder::compare::MAX_TEXT;
use crate::object::{Name, Node, TreeId, TreePath};
use crate::render::Variants;
use crate::skill::{VariantFile, holds_variants};
use crate::store::{Files, Store};
use crate::util::error::Result;
use crate::util::merge3::{Merge3, Side};

/// The endings for the names of our and their version of a file that cannot hold markers.
pub(crate) const SUFFIXES: &[&str] = &[OUR_SUFFIX, THEIR_SUFFIX];
const OUR_SUFFIX: &str = "~ours";
const THEIR_SUFFIX: &str = "~theirs";

/// A file that both sides have changed in ways that do not fit together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub(crate) struct Conflict {
    pub(crate) path: TreePath,
    pub(crate) kind: ConflictKind,
}

/// What the two sides have done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ConflictKind {
    Lines,
    Binary,
    DeletedHere,
    DeletedUpstream,
    /// To two different names.
    Renamed,
    /// Different things have one name, such as a file and a folder.
    Clash,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            ConflictKind::Lines => "the same lines changed on both sides",
            ConflictKind::Binary => "not text, and changed on both sides",
            ConflictKind::DeletedHere => "deleted here, and changed upstream",
            ConflictKind::DeletedUpstream => "changed here, and deleted upstream",
            ConflictKind::Renamed => "renamed differently on the two sides",
            ConflictKind::Clash => "another file or folder on each side",
        };
        write!(f, "`{}` ({what})", self.path)
    }
}

pub(crate) struct Merged {
    /// The merged tree. If there are conflicts and no side was preferred, it has markers and must
    /// never be deployed.
    pub(crate) tree: TreeId,
    pub(crate) conflicts: Vec<Conflict>,
}

impl Merged {
    /// Lists the first few conflicts in words.
    pub(crate) fn describe(&self) -> String {
        const SHOWN: usize = 3;
        let first = self.conflicts.iter().take(SHOWN).join(", ");
        match self.conflicts.len().saturating_sub(SHOWN) {
            0 => first,
            more => format!("{first}, and {more} more"),
        }
    }

    /// Returns the merged tree, or `None` if there were conflicts.
    pub(crate) fn clean(&self) -> Option<TreeId> {
        self.conflicts.is_empty().then_some(self.tree)
    }
}

/// Merges two versions of a skill, following renames. `prefer` wins each conflict. Without it, the
/// tree gets conflict markers, or both versions of a file under [marked names](SUFFIXES).
pub(crate) fn merge_trees(
    store: &Store,
    trees: Merge3<TreeId>,
    prefer: Option<Side>,
) -> Result<Merged> {
    if trees.resolve_trivially().is_none() {
        for tree in trees.iter() {
            if holds_variants(&store.tree(*tree)?) {
                return merge_variants(store, trees, prefer);
            }
        }
    }
    merge_files(store, trees, prefer)
}

/// Merges each variant as a whole skill, so that no edit of the generic skill is hidden behind a
/// file that a variant has newly got.
fn merge_variants(store: &Store, trees: Merge3<TreeId>, prefer: Option<Side>) -> Result<Merged> {
    let sides = trees.try_map(|tree| Variants::of(store, tree))?;
    let generic = merge_files(store, sides.as_ref().map(|side| side.generic), prefer)?;
    let generic_files = store.files(generic.tree)?;
    let mut conflicts = generic.conflicts;
    let mut merged = Variants {
        generic: generic.tree,
        others: BTreeMap::new(),
    };
    let names: BTreeSet<_> = sides.iter().flat_map(|side| side.others.keys()).collect();
    for name in names {
        let own = merge_files(store, sides.as_ref().map(|side| side.tree(name)), prefer)?;
        let own_files = store.files(own.tree)?;
        for Conflict { path, kind } in own.conflicts {
            let is_known = conflicts.iter().any(|known| known.path == path)
                && own_files.get(&path) == generic_files.get(&path);
            if !is_known {
                let file = VariantFile {
                    variant: name.clone(),
                    path,
                    is_absent: false,
                };
                let path = file.stored_path();
                conflicts.push(Conflict { path, kind });
            }
        }
        merged.others.insert(name.clone(), own.tree);
    }
    Ok(Merged {
        tree: merged.join(store)?,
        conflicts,
    })
}

fn merge_files(store: &Store, trees: Merge3<TreeId>, prefer: Option<Side>) -> Result<Merged> {
    if let Some(&tree) = trees.resolve_trivially() {
        return Ok(Merged {
            tree,
            conflicts: Vec::new(),
        });
    }
    let files = trees.try_map(|tree| store.files(tree))?;
    let our_renames = renames(store, &files.base, &files.ours)?;
    let their_renames = renames(store, &files.base, &files.theirs)?;
    let mut merger = Merger {
        store,
        prefer,
        entries: Vec::new(),
        conflicts: BTreeSet::new(),
    };

    // Each file of the base takes its counterparts out of these, which leaves the added files.
    let mut ours: BTreeMap<_, _> = files
        .ours
        .iter()
        .map(|(path, node)| (path, *node))
        .collect();
    let mut theirs: BTreeMap<_, _> = files
        .theirs
        .iter()
        .map(|(path, node)| (path, *node))
        .collect();
    for (path, node) in &files.base {
        merger.merge_file(Merge3 {
            base: Some((path, *node)),
            ours: ours.remove_entry(our_renames.get(path).copied().unwrap_or(path)),
            theirs: theirs.remove_entry(their_renames.get(path).copied().unwrap_or(path)),
        })?;
    }
    for (path, node) in ours {
        merger.merge_file(Merge3::new(
            None,
            Some((path, node)),
            theirs.remove_entry(path),
        ))?;
    }
    for added in theirs {
        merger.merge_file(Merge3::new(None, None, Some(added)))?;
    }

    let merged = merger.resolve_clashes(&files)?;
    Ok(Merged {
        tree: store.draft_files(merged),
        conflicts: merger.conflicts.into_iter().collect(),
    })
}

/// One side's path and node for a file, or `None` if that side lacks the file.
type Version<'f> = Option<(&'f TreePath, Node)>;

/// Collects the files and conflicts of one merge.
struct Merger<'s> {
    store: &'s Store,
    prefer: Option<Side>,
    entries: Vec<Entry>,
    conflicts: BTreeSet<Conflict>,
}

/// A file of the merged tree, before names that clash are told apart.
struct Entry {
    path: TreePath,
    node: Node,
    /// The side that has the file at this path, which is ours if both do.
    side: Side,
}

struct MergedFile {
    node: Node,
    is_clean: bool,
}

impl Merger<'_> {
    fn merge_file(&mut self, versions: Merge3<Version<'_>>) -> Result<()> {
        let Merge3 { base, ours, theirs } = versions;
        let side_of = |path: &TreePath| {
            if ours.is_some_and(|(own, _)| own == path) {
                Side::Ours
            } else {
                Side::Theirs
            }
        };
        if let Some(&version) = versions.resolve_trivially() {
            if let Some((path, node)) = version {
                self.entries.push(Entry {
                    path: path.clone(),
                    node,
                    side: side_of(path),
                });
            }
            return Ok(());
        }
        let ((our_path, our_node), (their_path, their_node)) = match (ours, theirs) {
            (Some(ours), Some(theirs)) => (ours, theirs),
            (Some((path, _)), None) => {
                return self.keep_apart(path, ConflictKind::DeletedUpstream, ours, theirs);
            }
            (None, Some((path, _))) => {
                return self.keep_apart(path, ConflictKind::DeletedHere, ours, theirs);
            }
            (None, None) => return Ok(()),
        };

        let paths = Merge3::new(base.map(|(path, _)| path), Some(our_path), Some(their_path));
        let path = paths.resolve_trivially().copied().flatten();
        let content = self.merge_content(versions.map(|version| version.map(|(_, node)| node)))?;
        match (path, content) {
            (Some(path), Some(MergedFile { node, is_clean })) => {
                if !is_clean {
                    self.conflicts.insert(Conflict {
                        path: path.clone(),
                        kind: ConflictKind::Lines,
                    });
                }
                self.entries.push(Entry {
                    path: path.clone(),
                    node,
                    side: side_of(path),
                });
                Ok(())
            }
            (None, Some(MergedFile { node, .. })) => self.keep_apart(
                our_path,
                ConflictKind::Renamed,
                Some((our_path, node)),
                Some((their_path, node)),
            ),
            (Some(path), None) => self.keep_apart(
                path,
                ConflictKind::Binary,
                Some((path, our_node)),
                Some((path, their_node)),
            ),
            (None, None) => self.keep_apart(our_path, ConflictKind::Binary, ours, theirs),
        }
    }

    /// Merges a file's bytes and mode. Returns `None` if both sides have changed it, and it is
    /// binary or too large.
    fn merge_content(&self, nodes: Merge3<Option<Node>>) -> Result<Option<MergedFile>> {
        // Of two added files, an execute bit on either is kept.
        let modes = nodes.map(|node| node.is_some_and(Node::is_executable));
        let is_executable = *modes.resolve_preferring(Side::Ours);
        let files = nodes.map(|node| node.and_then(Node::as_file));
        if let Some(&Some((blob, size))) = files.resolve_trivially() {
            return Ok(Some(MergedFile {
                node: Node::file(blob, size, is_executable),
                is_clean: true,
            }));
        }
        if files
            .iter()
            .any(|file| file.is_some_and(|(_, size)| size > MAX_TEXT))
        {
            return Ok(None);
        }

        let texts = files.try_map(|file| match file {
            Some((blob, _)) => self.store.blob(blob),
            None => Ok(Vec::new()),
        })?;
        if texts.iter().any(|text| text.contains(&0)) {
            return Ok(None);
        }
        let merged = merge_text(texts.as_ref().map(Vec::as_slice), self.prefer);
        let blob = self.store.draft_blob(&merged.bytes);
        let node = Node::file(blob, merged.bytes.len() as u64, is_executable);
        Ok(Some(MergedFile {
            node,
            is_clean: merged.is_clean,
        }))
    }

    /// Records a conflict, and keeps the preferred version, or else both under marked names.
    fn keep_apart(
        &mut self,
        path: &TreePath,
        kind: ConflictKind,
        ours: Version<'_>,
        theirs: Version<'_>,
    ) -> Result<()> {
        self.conflicts.insert(Conflict {
            path: path.clone(),
            kind,
        });
        for (side, version) in [(Side::Ours, ours), (Side::Theirs, theirs)] {
            let Some((path, node)) = version else {
                continue;
            };
            let path = match self.prefer {
                None => marked(path, path.names().count(), side)?,
                Some(winner) if winner == side => path.clone(),
                Some(_) => continue,
            };
            self.entries.push(Entry { path, node, side });
        }
        Ok(())
    }

    /// Returns the merged files. Names that the two sides use for different things, on any file
    /// system, become conflicts.
    fn resolve_clashes(&mut self, sides: &Merge3<Files>) -> Result<Files> {
        let mut uses = BTreeMap::<String, Vec<Prefix>>::new();
        for prefix in self.entries.iter().flat_map(|entry| prefixes(&entry.path)) {
            let known = uses.entry(prefix.collision_key()).or_default();
            // Many files may share a folder, but no two may share a name.
            if prefix.is_file || !known.contains(&prefix) {
                known.push(prefix);
            }
        }

        let mut files = Files::new();
        for Entry { path, node, side } in std::mem::take(&mut self.entries) {
            let clash = prefixes(&path)
                .into_iter()
                .find(|prefix| uses[&prefix.collision_key()].len() > 1);
            let Some(clash) = clash else {
                files.insert(path, node);
                continue;
            };
            let depth = clash.path.names().count();
            self.conflicts.insert(Conflict {
                path: clash.path,
                kind: ConflictKind::Clash,
            });
            match self.prefer {
                None => {
                    files.insert(marked(&path, depth, side)?, node);
                }
                Some(winner) if winner == side => {
                    files.insert(path, node);
                }
                Some(winner) => {
                    if let Some(node) = sides.side(winner).get(&path) {
                        files.entry(path).or_insert(*node);
                    }
                }
            }
        }
        Ok(files)
    }
}

/// A file's path, or the path of a folder on the way to it.
#[derive(PartialEq)]
struct Prefix {
    path: TreePath,
    is_file: bool,
}

impl Prefix {
    fn collision_key(&self) -> String {
        collision_key(&self.path.to_string())
    }
}

fn prefixes(file: &TreePath) -> Vec<Prefix> {
    let mut prefixes = Vec::new();
    let mut path = TreePath::default();
    for name in file.names() {
        path = path.join(&name);
        prefixes.push(Prefix {
            path: path.clone(),
            is_file: path == *file,
        });
    }
    prefixes
}

/// Returns `path` with the suffix of `side` on its name at `depth`, counted from 1.
fn marked(path: &TreePath, depth: usize, side: Side) -> Result<TreePath> {
    let suffix = match side {
        Side::Ours => OUR_SUFFIX,
        Side::Theirs => THEIR_SUFFIX,
    };
    let mut marked = TreePath::default();
    for (index, mut name) in path.names().enumerate() {
        if index + 1 == depth {
            name = Name::new([name.as_bytes(), suffix.as_bytes()].concat())?;
        }
        marked = marked.join(&name);
    }
    Ok(marked)
}
