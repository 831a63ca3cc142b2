//! What would be done in one folder, as plain data.

use std::collections::BTreeSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::receipt::{Entry, Owners};
use super::survey::{CopyKind, Wanted};
use super::view::{OnDisk, View};
use crate::folder::Content;
use crate::folder::local::LocalFile;
use crate::object::{BlobId, Node, TreeId, TreePath};
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// The steps for one folder.
pub(crate) struct DirPlan {
    pub(crate) root: RealPath,
    pub(super) owners: Owners,
    /// The receipt that was planned against.
    pub(super) receipt_digest: blake3::Hash,
    pub(super) steps: Vec<PlannedStep>,
    pub(crate) skipped: Vec<Skipped>,
}

pub(super) struct PlannedStep {
    pub(super) path: TreePath,
    pub(super) action: CopyAction,
    pub(super) swap: Option<PlannedSwap>,
    pub(super) entry: Option<EntryPlan>,
}

pub(super) struct PlannedSwap {
    /// What must still be there, without litter and local files.
    pub(super) seen: Option<Node>,
    /// The local files that are there.
    pub(super) local: Vec<LocalFile>,
    pub(super) put: Option<Content>,
    /// It displaces something edited or foreign.
    pub(super) forced: bool,
}

pub(super) enum EntryPlan {
    /// To be stamped with the snapshot and time of the operation.
    Fresh(Wanted),
    Exactly(Option<Box<Entry>>),
}

/// What happens to a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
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
    Drifted,
    Foreign,
    Revoked,
    Failed(Error),
    /// The work is done, and not all that it displaced could be deleted from this folder.
    Leftover(PathBuf),
}

#[derive(Clone, Debug)]
pub(crate) struct Skipped {
    pub(crate) root: RealPath,
    /// The root itself if the whole folder is left.
    pub(crate) path: TreePath,
    pub(crate) obstacle: SkipReason,
}

impl PlannedStep {
    fn arriving(&self) -> Option<TreeId> {
        match (&self.swap, &self.entry) {
            (Some(_), Some(EntryPlan::Fresh(wanted))) if wanted.form != CopyKind::Router => {
                Some(wanted.canonical)
            }
            _ => None,
        }
    }
}

impl PlannedSwap {
    /// `overrides` is what stands in the way unless the swap is forced.
    pub(super) fn new(
        seen: Option<&OnDisk>,
        put: Option<Content>,
        overrides: Option<SkipReason>,
        force: bool,
    ) -> Result<Self, SkipReason> {
        if let Some(special) = seen.and_then(|seen| seen.special.as_ref()) {
            return Err(SkipReason::Failed(Error::invalid(
                format!(
                    "`{special}` in it is a mount point, socket, pipe or device, which cannot be kept for `undo`"
                ),
                "unmount or remove that, then run the command again",
            )));
        }
        match overrides {
            Some(obstacle) if !force => Err(obstacle),
            _ => Ok(Self {
                seen: seen.map(|seen| seen.content),
                local: seen.map(|seen| seen.local.clone()).unwrap_or_default(),
                put,
                forced: overrides.is_some(),
            }),
        }
    }

    pub(super) fn local_paths(&self) -> Vec<TreePath> {
        self.local.iter().map(|file| file.path.clone()).collect()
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

    pub(super) fn skip(&mut self, path: TreePath, obstacle: SkipReason) {
        self.skipped.push(Skipped { root: self.root.clone(), path, obstacle });
    }

    /// The skills that it would write, each with its canonical tree.
    pub(crate) fn arrivals(&self) -> impl Iterator<Item = (&TreePath, TreeId)> {
        self.steps.iter().filter_map(|step| Some((&step.path, step.arriving()?)))
    }

    /// Leaves whatever is there in place of these trees.
    pub(crate) fn withhold(&mut self, trees: &BTreeSet<TreeId>) {
        self.steps.retain(|step| step.arriving().is_none_or(|tree| !trees.contains(&tree)));
    }

    /// Leaves whatever is at `path`, and says whether a skill would have arrived there.
    pub(crate) fn hold_back(&mut self, path: &TreePath) -> bool {
        self.steps.extract_if(.., |step| step.path == *path && step.arriving().is_some()).count()
            > 0
    }

    /// Keeps only the steps that touch no copy.
    pub(crate) fn receipts_only(mut self) -> Self {
        self.steps.retain(|step| step.action == CopyAction::Record);
        self.skipped.clear();
        self
    }

    /// Adds the steps of another plan for this folder, in place of any for the same paths.
    pub(crate) fn overrule(&mut self, other: Self) {
        self.steps.retain(|step| other.steps.iter().all(|theirs| theirs.path != step.path));
        self.steps.extend(other.steps);
        self.skipped.extend(other.skipped);
    }

    /// Adds a file under a name that nothing has yet, such as one made from its hash.
    pub(crate) fn add_new(&mut self, path: TreePath, node: Node) {
        let swap =
            PlannedSwap { seen: None, local: Vec::new(), put: Some(node.into()), forced: false };
        self.steps.push(PlannedStep { path, action: swap.action(), swap: Some(swap), entry: None });
    }

    /// Whether it is about skills with a receipt, and not a project's or a pool's files.
    pub(crate) fn is_target(&self) -> bool {
        !self.owners.is_empty()
    }

    /// All that it would put in place.
    pub(crate) fn incoming(&self) -> impl Iterator<Item = Node> {
        self.steps.iter().filter_map(|step| Some(step.swap.as_ref()?.put.as_ref()?.exact))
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
                before: swap.and_then(|swap| swap.seen).map(ContentId::from),
                after: swap.and_then(|swap| swap.put.as_ref()).map(|put| put.significant().into()),
                forced: swap.is_some_and(|swap| swap.forced),
                local: swap.map(PlannedSwap::local_paths).unwrap_or_default(),
            }
        })
    }
}
