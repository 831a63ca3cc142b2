//! A plan for one folder says what would be done there, as plain data.

use std::collections::BTreeSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::desired::Wanted;
use super::receipt::{CopyKind, Entry, Owners};
use super::view::{OnDisk, View};
use crate::folder::local::LocalFile;
use crate::folder::{Content, ExecuteBits};
use crate::object::{BlobId, Node, TreeId, TreePath};
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// The steps for one folder: a target, or a project's or a pool's own files. Nothing is written
/// until [`Deployer::apply`](super::Deployer::apply) is given the plan.
pub(crate) struct DirPlan {
    pub(crate) root: RealPath,
    pub(super) owners: Owners,
    /// The digest of the receipt that was planned against. If that changes, the plan is stale.
    pub(super) receipt_digest: blake3::Hash,
    pub(super) steps: Vec<PlannedStep>,
    pub(crate) skipped: Vec<Skipped>,
}

/// The change at one path.
pub(super) struct PlannedStep {
    pub(super) path: TreePath,
    pub(super) action: CopyAction,
    /// The change to the files, or `None` if only the receipt changes.
    pub(super) swap: Option<PlannedSwap>,
    /// The change to the receipt, or `None` for a plain file, which has no entry.
    pub(super) entry: Option<EntryPlan>,
}

/// The replacement of what is at a path.
pub(super) struct PlannedSwap {
    /// What must still be there. It is boxed, since a large plan mostly fills empty places.
    pub(super) seen: Option<Box<Seen>>,
    /// What takes its place, or `None` to remove it.
    pub(super) put: Option<Content>,
    /// Whether something edited or foreign is displaced.
    pub(super) forced: bool,
}

/// What the plan has found at a path.
pub(super) struct Seen {
    /// What is there, without litter and local files.
    pub(super) content: Node,
    pub(super) local: Vec<LocalFile>,
    /// The execute bits that `content` was read with.
    pub(super) bits: ExecuteBits,
}

/// What a step makes of a skill's entry in the receipt.
pub(super) enum EntryPlan {
    /// A new entry, which gets the snapshot and time of the operation.
    Fresh(Wanted),
    /// Exactly this entry, or none.
    Exactly(Option<Box<Entry>>),
}

/// What a plan does where something edited or foreign is in its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnConflict {
    Skip,
    /// Replace or remove it, and keep it for `undo`.
    Displace,
}

impl OnConflict {
    /// Converts the `--force` flag.
    pub(crate) fn from_force(force: bool) -> Self {
        if force { Self::Displace } else { Self::Skip }
    }
}

/// What happens to a copy.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum CopyAction {
    /// Nothing is there yet.
    Install,
    /// What is there makes way, and is kept for `undo`.
    Replace,
    /// It is deleted, and kept for `undo`.
    Remove,
    /// The files are already right, and only the receipt gains them.
    Record,
    /// Only the receipt loses them.
    Forget,
}

/// One planned change to a target.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CopyChange {
    /// What happens at the path.
    pub action: CopyAction,
    /// The folder that holds it.
    pub target: RealPath,
    /// Within the target. For a skill it is the id.
    pub path: TreePath,
    /// The id of what is there now.
    pub before: Option<ContentId>,
    /// The id of what will be there.
    pub after: Option<ContentId>,
    /// Whether edited or foreign files are displaced. They are kept for `undo`.
    pub forced: bool,
    /// The local files in the copy. They stay in place if `after` is set, and are otherwise kept for `undo`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub local: Vec<TreePath>,
}

/// The id of a folder or of a file. In JSON it is only the digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ContentId {
    /// A folder.
    Tree(TreeId),
    /// A single file.
    Blob(BlobId),
}

impl From<Node> for ContentId {
    fn from(node: Node) -> Self {
        match node {
            Node::Folder(tree) => Self::Tree(tree),
            Node::File { blob, .. } | Node::Executable { blob, .. } | Node::Link(blob) => {
                Self::Blob(blob)
            }
        }
    }
}

/// Why a path is left as it is.
#[derive(Clone, Debug)]
pub(crate) enum SkipReason {
    /// The copy has been edited.
    Drifted,
    /// Someone else put it there.
    Foreign,
    /// The step would bring back a tree that has been revoked.
    Revoked,
    Failed(Error),
    /// The work is done, and not all that it displaced could be deleted from this folder.
    Leftover(PathBuf),
}

/// A path that was left as it is, although the plan wanted it changed.
#[derive(Clone, Debug)]
pub(crate) struct Skipped {
    pub(crate) root: RealPath,
    /// The path within `root`. It is empty if the whole folder was skipped.
    pub(crate) path: TreePath,
    pub(crate) reason: SkipReason,
}

impl PlannedStep {
    /// Returns the canonical tree of the skill that this step would write, if it writes one.
    fn arriving(&self) -> Option<TreeId> {
        match (&self.swap, &self.entry) {
            (Some(_), Some(EntryPlan::Fresh(wanted))) if wanted.kind != CopyKind::Router => {
                Some(wanted.canonical)
            }
            _ => None,
        }
    }
}

impl PlannedSwap {
    /// Plans putting `put` in place of `on_disk`. `conflict` says why that would need force, if it
    /// would. Special files are never displaced, because they could not be brought back.
    pub(super) fn new(
        on_disk: Option<&OnDisk>,
        put: Option<Content>,
        conflict: Option<SkipReason>,
        on_conflict: OnConflict,
    ) -> Result<Self, SkipReason> {
        if let Some(special) = on_disk.and_then(|found| found.special.as_ref()) {
            return Err(SkipReason::Failed(Error::invalid(
                format!(
                    "`{special}` in it is a mount point, socket, pipe or device, \
                     which cannot be kept for `undo`"
                ),
                "unmount or remove that, then run the command again",
            )));
        }
        match conflict {
            Some(reason) if on_conflict == OnConflict::Skip => Err(reason),
            _ => Ok(Self {
                seen: on_disk.map(|found| {
                    Box::new(Seen {
                        content: found.content,
                        local: found.local.clone(),
                        bits: found.bits.clone(),
                    })
                }),
                put,
                forced: conflict.is_some(),
            }),
        }
    }

    pub(super) fn local_paths(&self) -> Vec<TreePath> {
        let local = self.seen.iter().flat_map(|seen| &seen.local);
        local.map(|file| file.path.clone()).collect()
    }

    pub(super) fn action(&self) -> CopyAction {
        match (&self.seen, &self.put) {
            (None, _) => CopyAction::Install,
            (Some(_), Some(_)) => CopyAction::Replace,
            (Some(_), None) => CopyAction::Remove,
        }
    }
}

impl DirPlan {
    /// An empty plan for the folder that `view` has read.
    pub(super) fn of_target(view: &View, owners: Owners) -> Self {
        Self {
            root: view.root.clone(),
            owners,
            receipt_digest: view.receipt_digest,
            steps: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// A plan to do nothing in a folder that cannot be read.
    pub(crate) fn failed(root: &RealPath, error: Error) -> Self {
        let mut plan = Self {
            root: root.clone(),
            owners: Owners::new(),
            receipt_digest: blake3::hash(b""),
            steps: Vec::new(),
            skipped: Vec::new(),
        };
        plan.skip(TreePath::default(), SkipReason::Failed(error));
        plan
    }

    pub(super) fn skip(&mut self, path: TreePath, reason: SkipReason) {
        self.skipped.push(Skipped {
            root: self.root.clone(),
            path,
            reason,
        });
    }

    /// Yields the skills that the plan would write, each with its canonical tree.
    pub(crate) fn arrivals(&self) -> impl Iterator<Item = (&TreePath, TreeId)> {
        self.steps
            .iter()
            .filter_map(|step| Some((&step.path, step.arriving()?)))
    }

    /// Yields the canonical trees of the arriving skills that the folder does not have yet.
    pub(crate) fn first_arrivals(&self) -> impl Iterator<Item = TreeId> {
        let installs = self
            .steps
            .iter()
            .filter(|step| step.action == CopyAction::Install);
        installs.filter_map(|step| step.arriving())
    }

    /// Drops the steps that would write any of `trees`.
    pub(crate) fn withhold(&mut self, trees: &BTreeSet<TreeId>) {
        self.steps
            .retain(|step| step.arriving().is_none_or(|tree| !trees.contains(&tree)));
    }

    /// Drops the step that would write a skill at `path`, and returns whether there was one.
    pub(crate) fn hold_back(&mut self, path: &TreePath) -> bool {
        let count_before = self.steps.len();
        self.steps
            .retain(|step| step.path != *path || step.arriving().is_none());
        self.steps.len() < count_before
    }

    /// Keeps only the steps that touch no copy.
    pub(crate) fn receipts_only(mut self) -> Self {
        self.steps.retain(|step| step.action == CopyAction::Record);
        self.skipped.clear();
        self
    }

    /// Adds the steps of another plan for this folder, in place of any for the same paths.
    pub(crate) fn overrule(&mut self, other: Self) {
        self.steps
            .retain(|step| other.steps.iter().all(|theirs| theirs.path != step.path));
        self.steps.extend(other.steps);
        self.skipped.extend(other.skipped);
    }

    /// Adds a file under a name that nothing has yet, such as one made from its hash.
    pub(crate) fn add_new(&mut self, path: TreePath, node: Node) {
        let swap = PlannedSwap {
            seen: None,
            put: Some(node.into()),
            forced: false,
        };
        self.steps.push(PlannedStep {
            path,
            action: swap.action(),
            swap: Some(swap),
            entry: None,
        });
    }

    /// Whether the plan is for skills with a receipt, and not for a project's or a pool's files.
    pub(crate) fn is_target(&self) -> bool {
        !self.owners.is_empty()
    }

    /// Yields all that the plan would put in place.
    pub(crate) fn incoming(&self) -> impl Iterator<Item = Node> {
        self.steps
            .iter()
            .filter_map(|step| Some(step.swap.as_ref()?.put.as_ref()?.exact))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub(crate) fn changes(&self) -> impl ExactSizeIterator<Item = CopyChange> {
        self.steps.iter().map(move |step| {
            let swap = step.swap.as_ref();
            CopyChange {
                action: step.action,
                target: self.root.clone(),
                path: step.path.clone(),
                before: swap
                    .and_then(|swap| swap.seen.as_ref())
                    .map(|seen| seen.content.into()),
                after: swap
                    .and_then(|swap| swap.put.as_ref())
                    .map(|put| put.significant().into()),
                forced: swap.is_some_and(|swap| swap.forced),
                local: swap.map(PlannedSwap::local_paths).unwrap_or_default(),
            }
        })
    }
}
