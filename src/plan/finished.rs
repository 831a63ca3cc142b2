//! The finished plan, as commands and other programs see it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::change::Change;
use super::consent::Confirmable;
use super::parts::{CatalogUpdate, DiskUpdate, Forecast, ProjectUpdate, skill_at};
use super::request::{Deployment, Request};
use crate::catalog::{ProfileName, TargetName};
use crate::curate::effects::Effect;
use crate::curate::impact::Impact;
use crate::deploy::SkipReason;
use crate::home::{Home, HomeState};
use crate::project::{Copies, FILE, LOCK, PinOrigin, Project, VENDOR, git_rules, has_block};
use crate::skill::{Abilities, SkillId};
use crate::store::OperationId;
use crate::trust::Fingerprint;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices, Warning};
use crate::util::path::RealPath;

/// Everything that one command would change. Nothing happens until [`Plan::apply`].
///
/// A plan is made without a lock and never changes. Show its [`changes`](Self::changes),
/// [`needs`](Self::needs) and [`warnings`](Self::warnings) to whoever decides. Applying it takes
/// the home's lock, and plans the command again if anything has changed in between.
pub struct Plan<'a> {
    pub(super) home: &'a Home,
    pub(super) request: Arc<Request>,
    pub(super) catalog: CatalogUpdate<'a>,
    pub(super) project: Option<ProjectUpdate>,
    pub(super) disk: DiskUpdate,
    pub(super) forecast: Forecast,
    pub(super) listing: Listing,
    pub(super) notices: Notices,
}

/// A plan as a flat list, and the id that names that list.
pub(super) struct Listing {
    pub(super) changes: Vec<Change>,
    pub(super) id: String,
}

impl<'a> Plan<'a> {
    /// 64 hex digits, equal for two plans only if they make the same changes to the same head.
    pub fn id(&self) -> &str {
        &self.listing.id
    }

    /// The catalog's changes first, then those of each folder.
    pub fn changes(&self) -> &[Change] {
        &self.listing.changes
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

    /// Returns this plan with one more warning.
    pub(crate) fn with_warning(mut self, warning: Warning) -> Self {
        self.notices.warnings.push(warning);
        self
    }

    pub(crate) fn home(&self) -> &'a Home {
        self.home
    }

    /// Returns the home as it is now.
    pub(crate) fn before(&self) -> &HomeState<'a> {
        &self.catalog.before
    }

    /// Returns the catalog and settings as they will be.
    pub(crate) fn after(&self) -> &HomeState<'a> {
        &self.catalog.after
    }

    /// Returns the project as it is now, if the command changes its pins.
    pub(crate) fn edited_project(&self) -> Option<&Project> {
        match &self.project {
            Some(project) if self.request.is_for_project() => Some(&project.before),
            _ => None,
        }
    }

    /// Returns the signers whom a person must trust before incoming history counts.
    pub(crate) fn unknown_signers(&self) -> &BTreeSet<Fingerprint> {
        &self.catalog.unknown_signers
    }

    /// Returns the profiles that the catalog will have.
    pub(crate) fn profiles(&self) -> Result<Vec<ProfileName>> {
        self.catalog.after.catalog.profile_names()
    }

    /// Returns how the members of sets, roles, targets and known projects change.
    pub(crate) fn membership(&self) -> &[Effect] {
        &self.forecast.membership
    }

    /// Returns the targets that the plan puts out of date and does not bring in line.
    pub(crate) fn impact(&self) -> &BTreeMap<TargetName, Impact> {
        &self.forecast.impact
    }

    /// Returns what the skills can do that the plan gives to a target for the first time.
    pub(crate) fn abilities(&self) -> &Abilities {
        &self.forecast.abilities
    }

    /// Whether the plan moves a project's pins and leaves the copies for a later `sync`.
    pub(crate) fn leaves_project_behind(&self) -> bool {
        self.forecast.leaves_project_behind
    }

    /// Whether the plan syncs the copies although no flag has said so.
    pub(crate) fn has_implied_sync(&self) -> bool {
        self.request.has_implied_sync()
    }

    /// Returns the operation that the plan undoes, with that operation's message.
    pub(crate) fn undone(&self) -> Option<(OperationId, &str)> {
        match &self.request.deployment {
            Deployment::Revert(revert) => Some((revert.operation, &revert.message)),
            _ => None,
        }
    }

    /// Returns the skills whose edited copies the plan leaves as they are.
    pub(crate) fn drifted(&self) -> Vec<SkillId> {
        let mut skills = BTreeSet::new();
        for dir in self.disk.dirs.iter().filter(|dir| dir.is_target()) {
            for skipped in &dir.skipped {
                if matches!(skipped.reason, SkipReason::Drifted) {
                    skills.extend(skill_at(&skipped.path));
                }
            }
        }
        skills.into_iter().collect()
    }

    /// Returns the names of the targets at `folder`.
    pub(crate) fn targets_at(&self, folder: &RealPath) -> impl Iterator<Item = &TargetName> {
        self.disk.targets_at(folder)
    }

    /// Whether the plan puts edits into the project's vendor folder, without which a clone could not
    /// follow the lock.
    pub(crate) fn vendors_edits(&self) -> bool {
        let Some(ProjectUpdate { before, after, .. }) = &self.project else {
            return false;
        };
        after.lock.pins.iter().any(|(id, pin)| {
            let earlier = before.lock.pins.get(id).map(|earlier| earlier.tree);
            pin.base.is_some() && pin.origin == PinOrigin::Vendored && earlier != Some(pin.tree)
        })
    }

    /// Returns the project's files and folders that belong under version control after this plan.
    pub(crate) fn to_commit(&self) -> Vec<String> {
        let Some(ProjectUpdate { after: project, .. }) = &self.project else {
            return Vec::new();
        };
        let mut paths = vec![FILE.to_owned(), LOCK.to_owned()];
        if project
            .lock
            .pins
            .values()
            .any(|pin| pin.origin == PinOrigin::Vendored)
        {
            paths.push(VENDOR.into());
        }
        let missing = self.missing_git_rules();
        for (name, ..) in git_rules(project).unwrap_or_default() {
            if !missing.contains(&name) {
                paths.push(name.into());
            }
        }
        for folder in project.folders() {
            // Without the links, a clone would deploy to other folders than the rules name.
            let mut of_folder = project.links_in(folder);
            if project.file.copies == Copies::Committed && !project.has_stubs_at(folder) {
                of_folder.push(project.path_for_git(folder));
            }
            for path in of_folder.iter().map(ToString::to_string) {
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        paths
    }

    /// Returns the project's git files that will still lack the rules which match it.
    pub(crate) fn missing_git_rules(&self) -> Vec<&'static str> {
        let mut missing = Vec::new();
        if let Some(project) = &self.project
            && !project.writes_git_rules
        {
            for (name, original, _) in git_rules(&project.after).unwrap_or_default() {
                if !has_block(&original.text) {
                    missing.push(name);
                }
            }
        }
        missing
    }
}

impl Confirmable for Plan<'_> {
    fn id(&self) -> &str {
        self.id()
    }

    fn needs(&self) -> &[Need] {
        self.needs()
    }

    fn warnings(&self) -> &[Warning] {
        self.warnings()
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped()
    }

    /// A plan needs no consent if it changes only what the command itself has spelled out: local
    /// settings, or the files of a skill that is being written.
    fn needs_consent(&self) -> bool {
        !matches!(self.request.deployment, Deployment::Write(_))
            && self
                .changes()
                .iter()
                .any(|change| !matches!(change, Change::Setting(_)))
    }

    fn has_unapproved_commands(&self) -> bool {
        false
    }
}
