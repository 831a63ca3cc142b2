//! Working out everything that a command would change, without changing anything.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::destination::{Destinations, Folders};
use super::{Current, Home};
use crate::base::error::{Error, Result};
use crate::base::notice::{Need, Notices, Warning};
use crate::base::path::RealPath;
use crate::base::progress::Task;
use crate::catalog::resolve::NamedTarget;
use crate::catalog::{Settings, TargetName};
use crate::curate::{self, CatalogChanges, Edit, RecordChange, SkillChange, SkillSummary};
use crate::deploy::survey::{Caching, Survey};
use crate::deploy::{self, CopyChange, Intent, Obstacle, SitePlan, Skipped};
use crate::object::SnapshotId;
use crate::skill::SkillId;
use crate::store::OperationId;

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
}

/// What a command asks for. It can be planned again, against a newer home.
#[derive(Default)]
pub(super) struct Request {
    pub(super) edit: Option<Box<dyn Edit>>,
    pub(super) deployment: Deployment,
    /// From the work before planning, such as fetching.
    pub(super) notices: Notices,
}

#[derive(Default)]
pub(super) enum Deployment {
    #[default]
    None,
    Sync(SyncOptions),
    /// Like `Sync`, for the skills that the edit is about.
    SyncFocus(SyncOptions),
    Revert {
        operation: OperationId,
        intents: Vec<Intent>,
        force: bool,
    },
}

/// One item of a plan.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Change {
    Skill(SkillChange),
    Record(RecordChange),
    Setting(SettingChange),
    Copy(CopyChange),
}

/// A key of the local settings that gets a value.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SettingChange {
    pub key: String,
    pub value: String,
}

/// What a later `sync` will do at a target because of this plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Impact {
    pub install: usize,
    pub replace: usize,
    pub remove: usize,
}

/// Everything that one command would change. Nothing happens until [`Plan::apply`].
pub struct Plan<'a> {
    pub(super) home: &'a Home,
    pub(super) request: Arc<Request>,
    pub(super) before: Current<'a>,
    /// Its head is still the old one.
    pub(super) after: Current<'a>,
    pub(super) message: String,
    pub(super) sites: Vec<SitePlan>,
    pub(super) folders: Folders,
    pub(super) notices: Notices,
    changes: Vec<Change>,
    impact: BTreeMap<TargetName, Impact>,
    id: String,
}

impl Plan<'_> {
    /// 64 hex digits, equal for two plans only if they make the same changes to the same head.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The catalog's changes first, then those of each target.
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

    /// The targets that the plan puts out of date and does not bring in line.
    pub fn impact(&self) -> &BTreeMap<TargetName, Impact> {
        &self.impact
    }

    /// The names of the targets at `folder`.
    pub fn targets_at(&self, folder: &RealPath) -> impl Iterator<Item = &TargetName> {
        self.folders.get(folder).into_iter().flatten()
    }
}

impl Home {
    /// Plans making the targets match the catalog.
    pub fn plan_sync(&self, options: SyncOptions) -> Result<Plan<'_>> {
        self.plan(Request { deployment: Deployment::Sync(options), ..Request::default() })
    }

    pub(super) fn plan(&self, request: impl Into<Arc<Request>>) -> Result<Plan<'_>> {
        let request = request.into();
        let before = self.current()?;
        let mut plan = Plan {
            home: self,
            request: Arc::clone(&request),
            after: before.clone(),
            before,
            message: "Sync".into(),
            sites: Vec::new(),
            folders: Folders::new(),
            notices: request.notices.clone(),
            changes: Vec::new(),
            impact: BTreeMap::new(),
            id: String::new(),
        };
        let (edited, focus) =
            request.edit.as_deref().map(|edit| plan.edit(edit)).transpose()?.unwrap_or_default();
        plan.impact = impact(&edited.skills);
        match &request.deployment {
            _ if plan.notices.stops => {}
            Deployment::None => {}
            Deployment::Sync(options) => plan.sync(
                options,
                (!options.skills.is_empty()).then(|| options.skills.iter().cloned().collect()),
            )?,
            Deployment::SyncFocus(_) if focus.is_empty() => {}
            Deployment::SyncFocus(options) => plan.sync(options, Some(focus))?,
            Deployment::Revert { intents, force, .. } => plan.revert(intents, *force)?,
        }
        plan.list_changes(edited)?;
        Ok(plan)
    }
}

impl Plan<'_> {
    fn edit(&mut self, edit: &dyn Edit) -> Result<(CatalogChanges, BTreeSet<SkillId>)> {
        let preview = curate::preview(
            &self.before.catalog,
            &self.before.settings,
            &self.home.environment,
            edit,
        )?;
        (self.after.catalog, self.after.settings, self.message) =
            (preview.after, preview.settings, preview.message);
        self.notices.needs.extend(preview.notices.needs);
        self.notices.warnings.extend(preview.notices.warnings);
        self.notices.stops |= preview.notices.stops;
        Ok((preview.changes, preview.focus))
    }

    fn sync(&mut self, options: &SyncOptions, only: Option<BTreeSet<SkillId>>) -> Result<()> {
        let (home, after) = (self.home, &self.after);
        let Destinations { folders, unplaced } = home.destinations(after)?;
        let chosen = options
            .targets
            .iter()
            .map(|typed| choose(home, after, &folders, typed))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let skills = only.as_ref().map_or_else(
            || after.catalog.skills(),
            |only| after.catalog.skills_among(only.iter().cloned()),
        )?;

        let task = Task::begin(home.progress(), "Checking copies", None);
        let caching = Caching { trust: true, refresh: !home.options.dry_run };
        let mut mentioned = BTreeSet::new();
        for (root, names) in
            folders.iter().filter(|(root, _)| options.targets.is_empty() || chosen.contains(root))
        {
            let planned = home.check_target(after, root, folders.keys()).and_then(|()| {
                let mut goal = home.goal(after, root, names, &skills)?;
                goal.only.clone_from(&only);
                let survey = Survey::of(goal, caching, &task)?;
                mentioned.extend(
                    options
                        .skills
                        .iter()
                        .filter(|id| survey.skills.iter().any(|skill| skill.id == **id)),
                );
                survey.into_plan(options.force)
            });
            self.sites.push(planned.unwrap_or_else(|error| SitePlan::failed(root, error)));
            self.impact.retain(|name, _| !names.contains(name));
        }
        if only.is_none() && options.targets.is_empty() {
            self.impact.clear();
        }
        for id in options.skills.iter().filter(|id| !mentioned.contains(id)) {
            after.catalog.known_skill(id)?;
            self.notices.warn(
                "not-routed",
                format!(
                    "`{id}` has no accepted version that is routed there; see `skillstow show {id}`"
                ),
            );
        }
        for (name, error) in unplaced.into_iter().filter(|_| options.targets.is_empty()) {
            if skills
                .iter()
                .any(|skill| skill.is_routed(&after.settings.profile, &[name.clone()].into()))
            {
                self.notices.needs.push(Need::run(
                    "unavailable",
                    format!("{error}; {}", error.hint()),
                    &["status"],
                ));
            }
        }
        self.folders = folders;
        self.advise()
    }

    fn revert(&mut self, intents: &[Intent], force: bool) -> Result<()> {
        self.folders = self.home.destinations(&self.before)?.folders;
        self.folders.extend(
            self.home
                .destinations(&self.after)?
                .folders
                .into_iter()
                .filter(|(_, names)| !names.is_empty()),
        );
        for intent in intents {
            self.sites.push(
                deploy::revert(intent, force)
                    .unwrap_or_else(|error| SitePlan::failed(&intent.root, error)),
            );
            self.impact.retain(|name, _| {
                !self.folders.get(&intent.root).is_some_and(|names| names.contains(name))
            });
        }
        Ok(())
    }

    fn list_changes(&mut self, edited: CatalogChanges) -> Result<()> {
        self.changes.extend(edited.skills.into_iter().map(Change::Skill));
        self.changes.extend(edited.records.into_iter().map(Change::Record));
        self.changes.extend(
            setting_changes(&self.before.settings, &self.after.settings).map(Change::Setting),
        );
        self.changes.extend(self.sites.iter().flat_map(SitePlan::changes).map(Change::Copy));
        let needs: Vec<_> = self
            .sites
            .iter()
            .flat_map(|site| &site.skipped)
            .map(|skipped| self.need_for(skipped))
            .collect();
        self.notices.needs.extend(needs);
        self.id = digest(self.before.head, &self.after, &self.changes)?;
        Ok(())
    }

    pub(super) fn need_for(&self, skipped: &Skipped) -> Need {
        let Skipped { root, path, obstacle } = skipped;
        let place = root.join(path).components().as_path().display().to_string();
        let (code, message) = match obstacle {
            Obstacle::Drifted => {
                ("drifted", format!("`{place}` has been edited, and was left as it is"))
            }
            Obstacle::Foreign => (
                "foreign",
                format!("`{place}` was put there by someone else, and was left as it is"),
            ),
            Obstacle::Failed(error) => return failure(&place, error),
        };
        match self.request.deployment {
            Deployment::Revert { operation, .. } => {
                Need::run(code, message, &["undo", &operation.to_string(), "--force"])
            }
            _ => Need::run(
                code,
                message,
                &["sync", &path.to_string(), "--to", &root.to_string(), "--force"],
            ),
        }
    }
}

fn failure(place: &str, error: &Error) -> Need {
    let is_store_damage = error.hint().contains("fsck");
    let message = format!("`{place}` was left as it is: {error}; {}", error.hint());
    Need::run(error.kind().code(), message, &[if is_store_damage { "fsck" } else { "sync" }])
}

/// The folders that a user means by a target's name or path.
fn choose(
    home: &Home,
    current: &Current<'_>,
    folders: &Folders,
    typed: &str,
) -> Result<Vec<RealPath>> {
    let named = NamedTarget::parse(typed, &current.settings, &home.environment)?;
    let is_meant = |(root, names): &(&RealPath, &BTreeSet<TargetName>)| {
        **root == named.path || names.contains(&named.name)
    };
    let chosen: Vec<_> = folders.iter().filter(is_meant).map(|(root, _)| root.clone()).collect();
    if chosen.is_empty() {
        return Err(Error::not_found(
            format!("`{typed}` is not a target of this profile"),
            "`skillstow add SOURCE --to TARGET` makes it one",
        ));
    }
    Ok(chosen)
}

fn impact(changes: &[SkillChange]) -> BTreeMap<TargetName, Impact> {
    let mut impact = BTreeMap::<_, Impact>::new();
    for change in changes {
        let sides = [&change.before, &change.after];
        for target in
            sides.into_iter().flatten().flat_map(|side| &side.targets).collect::<BTreeSet<_>>()
        {
            let tree = |side: &Option<SkillSummary>| {
                side.as_ref().filter(|side| side.targets.contains(target))?.accepted
            };
            match sides.map(tree) {
                [before, after] if before == after => {}
                [None, _] => impact.entry(target.clone()).or_default().install += 1,
                [_, None] => impact.entry(target.clone()).or_default().remove += 1,
                _ => impact.entry(target.clone()).or_default().replace += 1,
            }
        }
    }
    impact
}

fn setting_changes(before: &Settings, after: &Settings) -> impl Iterator<Item = SettingChange> {
    let before = before.entries();
    let changed = after.entries().into_iter().filter(move |entry| !before.contains(entry));
    changed.map(|(key, value)| SettingChange { key, value })
}

fn digest(head: Option<SnapshotId>, after: &Current<'_>, changes: &[Change]) -> Result<String> {
    let mut hasher = std::io::BufWriter::new(blake3::Hasher::new_derive_key("skillstow plan v1"));
    serde_json::to_writer(&mut hasher, &(head, after.catalog.root(), changes))
        .map_err(std::io::Error::from)?;
    Ok(hasher.into_inner().map_err(std::io::Error::from)?.finalize().to_string())
}
