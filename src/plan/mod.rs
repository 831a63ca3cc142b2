//! Working out everything that a command would change, without changing anything.

pub(crate) mod advice;
pub(crate) mod apply;
pub(crate) mod captured;
pub(crate) mod change;
pub(crate) mod consent;
pub(crate) mod deployment;
pub(crate) mod destination;
pub(crate) mod gate;
pub(crate) mod identity;
pub(crate) mod impact;
pub(crate) mod listing_budget;
pub(crate) mod merge;
pub(crate) mod new_folder;
pub(crate) mod pool;
pub(crate) mod project;
pub(crate) mod push;
pub(crate) mod render;
pub(crate) mod rendered;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::catalog::{ProfileName, TargetName};
use crate::curate;
use crate::curate::effects::{Effect, Impact};
use crate::curate::sign::Lineage;
use crate::curate::{CatalogChanges, Edit};
use crate::deploy::{DirPlan, SkipReason};
use crate::exchange::remote::Address;
use crate::home::collection::Collection;
use crate::home::copies::HomeCopy;
use crate::home::erasure::Purge;
use crate::home::known_dirs::Folders;
use crate::home::{Home, HomeState};
use crate::object::{ObjectId, SnapshotId, TreeId};
use crate::platform::memory;
use crate::project::Project;
use crate::skill::SkillId;
use crate::store::{OperationId, OperationLog};
use crate::trust::Fingerprint;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices, Warning};
use crate::util::path::RealPath;
use captured::Captured;
use change::{Change, PinChange};
use consent::Proposal;
use deployment::{Deployment, SyncOptions};
use pool::PoolRequest;
use project::edit::PinEdit;
use project::outputs::Stubs;
use project::sets::project_targets;
use push::Push;

/// What a command asks for. It can be planned again, against a newer home.
#[derive(Default)]
pub(crate) struct Request {
    pub(crate) edit: Option<Box<dyn Edit>>,
    pub(crate) pins: Option<(RealPath, PinEdit)>,
    pub(crate) pool: Option<PoolRequest>,
    pub(crate) deployment: Deployment,
    pub(crate) chore: Option<Chore>,
    /// The skills whose edits it is meant to take in.
    pub(crate) to_capture: BTreeSet<SkillId>,
    /// Edited copies whose content the edit takes in, so that they count as ours again.
    pub(crate) captured: Vec<Captured>,
    /// Trees to keep that no snapshot of the edit brings.
    pub(crate) stored: Vec<TreeId>,
    /// What a remote was seen to have.
    pub(crate) fetched: Option<(Address, Vec<SnapshotId>)>,
    /// From the work before planning, such as fetching.
    pub(crate) notices: Notices,
}

/// Work that is planned and confirmed like any other, and is no operation.
pub(crate) enum Chore {
    Push(Push),
    Collect(Collection),
    /// It follows the edit that marks the trees as purged.
    Purge(Box<dyn Purge>),
}

impl Request {
    pub(crate) fn of(edit: impl Edit + 'static, sync: Option<SyncOptions>) -> Self {
        Self {
            edit: Some(Box::new(edit)),
            deployment: sync.map_or(Deployment::None, Deployment::Sync),
            ..Self::default()
        }
    }
}

/// Everything that one command would change. Nothing happens until [`Plan::apply`].
pub struct Plan<'a> {
    pub(crate) home: &'a Home,
    request: Arc<Request>,
    pub(crate) before: HomeState<'a>,
    /// Its head is the old one until the plan is sealed.
    pub(crate) after: HomeState<'a>,
    lineage: Lineage,
    pub(crate) message: String,
    /// The project before and after, if the command has looked at one.
    pub(crate) project: Option<[Project; 2]>,
    pub(crate) writes_git_rules: bool,
    pub(crate) sites: Vec<DirPlan>,
    /// Which of `sites` is the pool folder.
    pool_site: Option<usize>,
    folders: Folders,
    /// The canonical and exact trees of the copies that have been captured.
    captured: BTreeMap<(RealPath, SkillId), [TreeId; 2]>,
    /// The skills whose edits could not be captured, and which no force therefore discards.
    spared: BTreeSet<SkillId>,
    /// The foreign folders that `capture` could take in.
    claimable: BTreeSet<(RealPath, SkillId)>,
    /// The copies in the home that stubs will point at, and that are missing or edited.
    home_copies: BTreeSet<HomeCopy>,
    /// The folders with a router, whose listings have no budget to mind.
    routed: BTreeSet<RealPath>,
    /// The project's, if the plan brings them in line.
    pub(crate) stubs: Option<Stubs>,
    absent: BTreeSet<ObjectId>,
    unknown_signers: BTreeSet<Fingerprint>,
    pub(crate) notices: Notices,
    pub(crate) changes: Vec<Change>,
    membership: Vec<Effect>,
    impact: BTreeMap<TargetName, Impact>,
    id: String,
}

impl Plan<'_> {
    /// 64 hex digits, equal for two plans only if they make the same changes to the same head.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The catalog's changes first, then those of each folder.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// What the plan leaves undone.
    pub fn needs(&self) -> &[Need] {
        &self.notices.needs
    }

    /// What is worth knowing before consent.
    pub fn warnings(&self) -> &[Warning] {
        &self.notices.warnings
    }

    /// Whether a need keeps the whole command from changing anything.
    pub fn is_stopped(&self) -> bool {
        self.notices.stops
    }

    /// Whether something could not be checked, so that the plan may be incomplete.
    pub(crate) fn is_uncertain(&self) -> bool {
        self.notices.is_uncertain
    }

    /// It needs no consent if it changes only what the command itself has spelled out: local
    /// settings, or the files of a skill that is being written.
    pub(crate) fn proposal(&self) -> Proposal<'_> {
        let needs_consent = !matches!(self.request.deployment, Deployment::Write(_))
            && self.changes.iter().any(|change| !matches!(change, Change::Setting(_)));
        Proposal {
            id: self.id(),
            is_stopped: self.is_stopped(),
            needs_consent,
            has_commands: false,
        }
    }

    /// The signers whom a person must trust before incoming history counts.
    pub(crate) fn unknown_signers(&self) -> &BTreeSet<Fingerprint> {
        &self.unknown_signers
    }

    /// The profiles that the catalog will have.
    pub(crate) fn profiles(&self) -> Result<Vec<ProfileName>> {
        self.after.catalog.profile_names()
    }

    /// How the members of sets, roles, targets and known projects change.
    pub(crate) fn membership(&self) -> &[Effect] {
        &self.membership
    }

    /// The targets that the plan puts out of date and does not bring in line.
    pub(crate) fn impact(&self) -> &BTreeMap<TargetName, Impact> {
        &self.impact
    }

    /// Whether it moves a project's pins and leaves the copies for a later `sync`.
    pub(crate) fn leaves_project_behind(&self) -> bool {
        // A captured copy is already what its new pin says.
        let is_behind = |pin: &PinChange| {
            let captured = self.captured.keys().filter(|(_, id)| *id == pin.skill).count();
            captured == 0 || captured < pin.targets.len()
        };
        self.leaves_copies()
            && self
                .changes
                .iter()
                .any(|change| matches!(change, Change::Pin(pin) if is_behind(pin)))
    }

    /// The operation that it undoes, with that one's message.
    pub(crate) fn undone(&self) -> Option<(OperationId, &str)> {
        match &self.request.deployment {
            Deployment::Revert { operation, message, .. } => Some((*operation, message)),
            _ => None,
        }
    }

    /// The skills whose edited copies it leaves as they are.
    pub(crate) fn drifted(&self) -> Vec<SkillId> {
        let skipped =
            self.sites.iter().filter(|site| site.is_target()).flat_map(|site| &site.skipped);
        let edited = skipped.filter(|skipped| matches!(skipped.obstacle, SkipReason::Drifted));
        edited
            .filter_map(|skipped| skipped.path.to_string().parse().ok())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// The names of the targets at `folder`.
    pub(crate) fn targets_at(&self, folder: &RealPath) -> impl Iterator<Item = &TargetName> {
        self.folders.get(folder).into_iter().flatten()
    }

    fn edit(&mut self, edit: &dyn Edit) -> Result<(CatalogChanges, BTreeSet<SkillId>)> {
        let HomeState { head, catalog, settings } = &self.before;
        let preview = curate::preview(
            *head,
            catalog,
            settings,
            &self.home.environment,
            edit,
            &project_targets(self.home)?,
        )?;
        (self.membership, self.impact) = (preview.effects.membership, preview.effects.impact);
        (self.after.catalog, self.after.settings, self.message) =
            (preview.after, preview.settings, preview.message);
        (self.lineage, self.absent, self.unknown_signers) =
            (preview.lineage, preview.absent, preview.unknown_signers);
        self.notices.append(preview.notices);
        Ok((preview.changes, preview.focus))
    }

    pub(crate) fn is_project_command(&self) -> bool {
        self.request.pins.is_some()
    }

    pub(crate) fn leaves_copies(&self) -> bool {
        matches!(self.request.deployment, Deployment::None)
    }

    fn moves_head(&self) -> Result<bool> {
        Ok(self.lineage.existing(&self.after.catalog)? != Some(self.before.head))
    }
}

/// Plans making the targets match the catalog, and the nearest project's match its lock.
pub(crate) fn plan_sync(home: &Home, options: SyncOptions) -> Result<Plan<'_>> {
    make_plan(home, Request { deployment: Deployment::Sync(options), ..Request::default() })
}

pub(crate) fn make_plan(home: &Home, request: impl Into<Arc<Request>>) -> Result<Plan<'_>> {
    let request = request.into();
    home.without_lock(|| plan_once(home, &request), |plan| plan.needs().is_empty())
}

fn plan_once<'a>(home: &'a Home, request: &Arc<Request>) -> Result<Plan<'a>> {
    let before = home.current()?;
    let mut plan = Plan {
        home,
        request: Arc::clone(request),
        lineage: Lineage { parents: before.head.into_iter().collect(), rotates_key: false },
        after: before.clone(),
        before,
        message: "Sync".into(),
        project: None,
        writes_git_rules: false,
        sites: Vec::new(),
        pool_site: None,
        folders: Folders::new(),
        captured: BTreeMap::new(),
        spared: BTreeSet::new(),
        claimable: BTreeSet::new(),
        home_copies: BTreeSet::new(),
        routed: BTreeSet::new(),
        stubs: None,
        absent: BTreeSet::new(),
        unknown_signers: BTreeSet::new(),
        notices: request.notices.clone(),
        changes: Vec::new(),
        membership: Vec::new(),
        impact: BTreeMap::new(),
        id: String::new(),
    };
    if home.options.dry_run && OperationLog::new(home.store.layout()).has_unfinished() {
        let message = "an operation is unfinished; the real run finishes it first, and may then plan otherwise";
        match request.deployment {
            Deployment::Revert { .. } => {
                plan.notices.stop(Need::run("unfinished", message, &["sync", "--yes"]))
            }
            _ => plan.notices.warn("unfinished", message),
        }
    }
    let (edited, mut focus) = request
        .edit
        .as_deref()
        .filter(|_| !plan.notices.stops)
        .map(|edit| plan.edit(edit))
        .transpose()?
        .unwrap_or_default();

    if let Some((root, edit)) = request.pins.as_ref().filter(|_| !plan.notices.stops) {
        focus = plan.edit_pins(root, edit)?;
    }
    if !plan.notices.stops {
        let skills = focus.len();
        memory::release_after(skills);
        plan.deploy(&request.deployment, focus)?;
        memory::release_after(skills);
        plan.foresee()?;
        plan.foresee_renderings()?;
        plan.write_project()?;
        plan.keep_pool_in_step(request.pool.as_ref())?;
    }
    if !plan.notices.stops && plan.lineage.existing(&plan.after.catalog)?.is_none() {
        plan.notices.warnings.extend(identity::changed_identity(home, &plan.before)?);
    }
    plan.list_changes(edited).map(|()| plan)
}
