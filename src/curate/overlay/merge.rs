//! Three-way merging of a skill's trees, file by file. Whatever would drop a change is a conflict.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::renames::renames;
use super::text::merge_text;
use crate::folder::collision_key;
use crate::folder::compare::MAX_TEXT;
use crate::object::{Name, Node, TreeId, TreePath};
use crate::store::{Files, Store};
use crate::util::error::Result;
use crate::util::merge::Side;

/// End the names of the two versions of a file that cannot hold markers.
pub(crate) const SUFFIXES: [&str; 2] = ["~ours", "~theirs"];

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
    /// With conflicts and no side preferred, it has markers and must never be deployed.
    pub(crate) tree: TreeId,
    pub(crate) conflicts: Vec<Conflict>,
}

impl Merged {
    pub(crate) fn told(&self) -> String {
        const FEW: usize = 3;
        let rest =
            self.conflicts.len().checked_sub(FEW + 1).map(|more| format!("and {} more", more + 1));
        self.conflicts
            .iter()
            .take(FEW)
            .map(ToString::to_string)
            .chain(rest)
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(crate) fn clean(&self) -> Option<TreeId> {
        self.conflicts.is_empty().then_some(self.tree)
    }
}

pub(crate) fn merge_trees(
    store: &Store,
    trees @ [base, ours, theirs]: [TreeId; 3],
    prefer: Option<Side>,
) -> Result<Merged> {
    if let Some(tree) = pick([base, ours, theirs]) {
        return Ok(Merged { tree, conflicts: Vec::new() });
    }
    let [base, ours, theirs] = trees.map(|tree| store.files(tree));
    let (base, sides) = (base?, [ours?, theirs?]);
    let moves = [renames(store, &base, &sides[0])?, renames(store, &base, &sides[1])?];
    let mut merger = Merger { store, prefer, entries: Vec::new(), conflicts: BTreeSet::new() };
    let mut left = sides
        .each_ref()
        .map(|side| side.iter().map(|(path, node)| (path, *node)).collect::<BTreeMap<_, _>>());
    for (path, node) in &base {
        let [ours, theirs] = [0, 1]
            .map(|side| left[side].remove_entry(moves[side].get(path).copied().unwrap_or(path)));
        merger.file([Some((path, *node)), ours, theirs])?;
    }
    let [ours, mut theirs] = left;
    for added in ours {
        merger.file([None, Some(added), theirs.remove_entry(added.0)])?;
    }
    theirs.into_iter().try_for_each(|added| merger.file([None, None, Some(added)]))?;
    let files = merger.separate(&sides)?;
    Ok(Merged { tree: store.draft_files(files), conflicts: merger.conflicts.into_iter().collect() })
}

/// The value that takes both sides' changes, if there is one.
fn pick<T: PartialEq>([base, ours, theirs]: [T; 3]) -> Option<T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

/// One file, where a side has it.
type Version<'f> = Option<(&'f TreePath, Node)>;

struct Merger<'s> {
    store: &'s Store,
    prefer: Option<Side>,
    /// Each with the side that has it at that path, which is ours if both do.
    entries: Vec<(TreePath, Node, Side)>,
    conflicts: BTreeSet<Conflict>,
}

impl Merger<'_> {
    fn file(&mut self, versions @ [base, ours, theirs]: [Version<'_>; 3]) -> Result<()> {
        let side_of = |path: &TreePath| {
            if ours.is_some_and(|(own, _)| own == path) { Side::Ours } else { Side::Theirs }
        };
        if let Some(version) = pick(versions) {
            self.entries.extend(version.map(|(path, node)| (path.clone(), node, side_of(path))));
            return Ok(());
        }
        let ((our_path, our_node), (their_path, their_node)) = match (ours, theirs) {
            (Some(ours), Some(theirs)) => (ours, theirs),
            (Some((path, _)), None) => {
                return self.keep_apart(path, ConflictKind::DeletedUpstream, [ours, theirs]);
            }
            (None, Some((path, _))) => {
                return self.keep_apart(path, ConflictKind::DeletedHere, [ours, theirs]);
            }
            (None, None) => return Ok(()),
        };
        let path = pick([base.map(|(path, _)| path), Some(our_path), Some(their_path)]).flatten();
        let nodes = [base.map(|(_, node)| node), Some(our_node), Some(their_node)];
        let Some((node, is_clean)) = self.content(nodes)? else {
            let at = |node| Some((path.unwrap_or(our_path), node));
            return self.keep_apart(
                path.unwrap_or(our_path),
                ConflictKind::Binary,
                if path.is_some() { [at(our_node), at(their_node)] } else { [ours, theirs] },
            );
        };
        let Some(path) = path else {
            return self.keep_apart(
                our_path,
                ConflictKind::Renamed,
                [Some((our_path, node)), Some((their_path, node))],
            );
        };
        self.conflicts.extend(
            (!is_clean).then(|| Conflict { path: path.clone(), kind: ConflictKind::Lines }),
        );
        self.entries.push((path.clone(), node, side_of(path)));
        Ok(())
    }

    /// Nothing, if both have changed what is not text.
    fn content(&self, nodes: [Option<Node>; 3]) -> Result<Option<(Node, bool)>> {
        // Of two added files, an execute bit on either is kept.
        let executable =
            pick(nodes.map(|node| node.is_some_and(Node::is_executable))).unwrap_or(true);
        let files = nodes.map(|node| node.and_then(Node::as_file));
        if let Some((blob, size)) = pick(files).flatten() {
            return Ok(Some((Node::file(blob, size, executable), true)));
        }
        if files.iter().flatten().any(|(_, size)| *size > MAX_TEXT) {
            return Ok(None);
        }
        let [base, ours, theirs] =
            files.map(|file| file.map_or(Ok(Vec::new()), |(blob, _)| self.store.blob(blob)));
        let texts = [base?, ours?, theirs?];
        if texts.iter().any(|text| text.contains(&0)) {
            return Ok(None);
        }
        let (merged, is_clean) = merge_text(texts.each_ref().map(Vec::as_slice), self.prefer);
        Ok(Some((
            Node::file(self.store.draft_blob(&merged), merged.len() as u64, executable),
            is_clean,
        )))
    }

    /// Takes the preferred version, or else both under marked names.
    fn keep_apart(
        &mut self,
        path: &TreePath,
        kind: ConflictKind,
        versions: [Version<'_>; 2],
    ) -> Result<()> {
        self.conflicts.insert(Conflict { path: path.clone(), kind });
        for (side, version) in [Side::Ours, Side::Theirs].into_iter().zip(versions) {
            let Some((path, node)) = version else { continue };
            match self.prefer {
                None => self.entries.push((marked(path, path.names().count(), side)?, node, side)),
                Some(winner) if winner == side => self.entries.push((path.clone(), node, side)),
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Settles names that the two sides use for different things, on any file system.
    fn separate(&mut self, sides: &[Files; 2]) -> Result<Files> {
        // Each way to a file, as file systems compare it, with its spelling and whether it ends there.
        let ways = |path: &TreePath| -> Vec<(String, (TreePath, bool))> {
            let prefixes = path.names().scan(TreePath::default(), |at, name| {
                Some(at.join(&name)).inspect(|next| at.clone_from(next))
            });
            prefixes
                .map(|prefix| {
                    (collision_key(&prefix.to_string()), (prefix.clone(), prefix == *path))
                })
                .collect()
        };
        let mut uses = BTreeMap::<_, Vec<_>>::new();
        for (key, way) in self.entries.iter().flat_map(|(path, ..)| ways(path)) {
            let known = uses.entry(key).or_default();
            // Many files may share a folder, and none a name.
            known.extend((way.1 || !known.contains(&way)).then_some(way));
        }
        let mut files = Files::new();
        for (path, node, side) in std::mem::take(&mut self.entries) {
            let Some((depth, (_, (prefix, _)))) =
                ways(&path).into_iter().enumerate().find(|(_, (key, _))| uses[key].len() > 1)
            else {
                files.insert(path, node);
                continue;
            };
            self.conflicts.insert(Conflict { path: prefix, kind: ConflictKind::Clash });
            match self.prefer {
                None => _ = files.insert(marked(&path, depth + 1, side)?, node),
                Some(winner) if winner == side => _ = files.insert(path, node),
                Some(winner) => files.extend(
                    sides[index(winner)]
                        .get(&path)
                        .filter(|_| !files.contains_key(&path))
                        .map(|node| (path, *node)),
                ),
            }
        }
        Ok(files)
    }
}

/// Ours comes first in every pair.
fn index(side: Side) -> usize {
    usize::from(side == Side::Theirs)
}

/// `path`, with a side's suffix on its name at `depth`.
fn marked(path: &TreePath, depth: usize, side: Side) -> Result<TreePath> {
    path.names().enumerate().try_fold(TreePath::default(), |marked, (at, name)| {
        let suffix = if at + 1 == depth { SUFFIXES[index(side)] } else { "" };
        Ok(marked.join(&Name::new([name.as_bytes(), suffix.as_bytes()].concat())?))
    })
}
