//! What a command asks the planner for.

use std::collections::{BTreeMap, BTreeSet};

use super::project::edit::PinEdit;
use super::push::Push;
use crate::catalog::Difference;
use crate::curate::Edit;
use crate::deploy::{Intent, ScannedSkill, State};
use crate::exchange::remote::Address;
use crate::home::collection::Collection;
use crate::home::erasure::Purge;
use crate::object::{Node, SnapshotId, TreeId};
use crate::skill::SkillId;
use crate::store::OperationId;
use crate::util::notice::Notices;
use crate::util::path::RealPath;

/// What a command asks for. The planner turns it into a [`Plan`](crate::Plan), and does so again if
/// the home changes before that is applied.
///
/// A command fills in the parts that it needs. They are planned in the order in which they stand
/// here.
#[derive(Default)]
pub(crate) struct Request {
    /// The change to the catalog and the local settings.
    pub(crate) edit: Option<Box<dyn Edit>>,
    /// The project at this root, and the change to its pins.
    pub(crate) pins: Option<(RealPath, PinEdit)>,
    /// The edited copies that `edit` or `pins` takes in.
    pub(crate) capture: CaptureRequest,
    /// What happens in the targets.
    pub(crate) deployment: Deployment,
    /// Files of the user's to write besides, by folder.
    pub(crate) writes: BTreeMap<RealPath, Vec<Difference>>,
    /// Whether `edit` only decides what is deployed, and the catalog stays as it is.
    pub(crate) keeps_catalog: bool,
    /// The pool folder, if the command is about one.
    pub(crate) pool: Option<PoolRequest>,
    pub(crate) maintenance: Option<Maintenance>,
    /// Trees to store although no snapshot refers to them.
    pub(crate) stored: Vec<TreeId>,
    /// A remote and the tips that it was seen to have. They are remembered once the plan is
    /// applied.
    pub(crate) fetched: Option<(Address, Vec<SnapshotId>)>,
    /// The needs and warnings from the work before planning, such as fetching.
    pub(crate) notices: Notices,
}

impl Request {
    /// A request for one edit of the catalog, followed by a sync if there are options for one.
    pub(crate) fn of(edit: impl Edit + 'static, sync: Option<SyncOptions>) -> Self {
        Self {
            edit: Some(Box::new(edit)),
            deployment: sync.map_or(Deployment::None, Deployment::Sync),
            ..Self::default()
        }
    }

    /// Whether the command changes a project's pins.
    pub(crate) fn is_for_project(&self) -> bool {
        self.pins.is_some()
    }

    /// Whether the copies are synced although no flag has said so.
    pub(super) fn has_implied_sync(&self) -> bool {
        matches!(&self.deployment, Deployment::Sync(options) if options.is_implied)
    }

    /// Whether the command leaves the copies in the targets for a later `sync`.
    pub(super) fn leaves_copies(&self) -> bool {
        matches!(self.deployment, Deployment::None)
    }
}

/// Which copies to bring in line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Only these skills. All, if empty.
    pub skills: Vec<SkillId>,
    /// Only these targets: agent ids, or paths if they have a `/`. All, if empty.
    pub targets: Vec<String>,
    /// Replace edited and foreign copies too, keeping them for `undo`.
    pub force: bool,
    /// Only the nearest project, and only if its lock is up to date. The lock is not written.
    pub locked: bool,
    /// Also remove litter such as `__pycache__` from copies that otherwise stay as they are.
    pub(crate) clears_litter: bool,
    pub(crate) unattended: Option<Unattended>,
    /// The sync was not asked for, and only goes with another command. It then looks at no project
    /// that the command is not about, and says nothing of copies that the command does not concern.
    pub(crate) is_implied: bool,
}

/// The bounds of a sync whose plan nobody sees. It never looks at a project.
#[derive(Clone, Debug)]
pub(crate) struct Unattended {
    /// The skills whose copies may change.
    pub(crate) skills: BTreeSet<SkillId>,
    /// Whether a missing copy of any other skill is put back too.
    pub(crate) restores_missing: bool,
}

impl Unattended {
    pub(super) fn may_change(&self, copy: &ScannedSkill) -> bool {
        self.skills.contains(&copy.id) || (self.restores_missing && copy.state() == State::Missing)
    }
}

/// What a command does on disk outside the home.
#[derive(Default)]
pub(crate) enum Deployment {
    /// The copies stay as they are.
    #[default]
    None,
    /// The copies are brought in line with the catalog and the lock.
    Sync(SyncOptions),
    /// Like `Sync`, but only for the skills that the edit is about.
    SyncFocus(SyncOptions),
    /// Like `SyncFocus`, and these links of other tools may be replaced, by target and skill.
    Adopt(BTreeMap<RealPath, BTreeMap<SkillId, Node>>),
    /// What an earlier operation has written is taken back.
    Revert(RevertRequest),
    /// The receipts of these targets are dropped, or all receipts if the list is empty.
    Eject(Vec<String>),
    /// A person's own files are written, by folder. The command exists to do that, so it needs no
    /// consent.
    Write(BTreeMap<RealPath, Vec<Difference>>),
    /// Other programs' files are written, by folder, in an operation with this message.
    Configure(String, BTreeMap<RealPath, Vec<Difference>>),
}

/// The operation that `undo` takes back.
pub(crate) struct RevertRequest {
    pub(crate) operation: OperationId,
    /// The message of that operation.
    pub(crate) message: String,
    /// What it has written, by folder.
    pub(crate) intents: Vec<Intent>,
    /// Revert files that have been edited since, too.
    pub(crate) force: bool,
}

/// Work on the store or a remote. It is planned and confirmed like any other, but cannot be undone.
pub(crate) enum Maintenance {
    Push(Push),
    Collect(Collection),
    /// The erasure that follows the edit which marks trees as purged.
    Purge(Box<dyn Purge>),
}

/// The pool folder that a command is about.
pub(crate) struct PoolRequest {
    pub(crate) root: RealPath,
    /// The catalog that the folder's files were read as, if the edit commits them.
    pub(crate) committed: Option<TreeId>,
}

/// The edits to deployed copies that a command takes in.
#[derive(Default)]
pub(crate) struct CaptureRequest {
    /// The skills whose edits the command is meant to take in, whether or not it can.
    pub(crate) skills: BTreeSet<SkillId>,
    /// The copies whose content it takes in, so that they no longer count as edited.
    pub(crate) copies: Vec<CapturedCopy>,
}

/// An edited copy whose content has been read into the store.
#[derive(Clone)]
pub(crate) struct CapturedCopy {
    /// The target that holds it.
    pub(crate) root: RealPath,
    pub(crate) id: SkillId,
    /// The name of its folder. A rendered target may have it under another name than its id.
    pub(crate) folder: SkillId,
    /// The content of the copy, without what rendering has added.
    pub(crate) canonical: TreeId,
    /// Exactly what is on disk.
    pub(crate) seen: TreeId,
}
