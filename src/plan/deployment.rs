//! The part of a plan that is about copies.

use std::collections::{BTreeMap, BTreeSet};

use super::Plan;
use super::destination::{Destination, Destinations, choose_destinations, find_destinations};
use crate::catalog::{Difference, Skill};
use crate::deploy;
use crate::deploy::survey::{Caching, DesiredState, TargetScan};
use crate::deploy::{DirPlan, Files, Intent, Receipt, SkipReason, Skipped};
use crate::exchange::pool::SNAPSHOTS;
use crate::home::known_dirs::profile_folders;
use crate::home::lookup::nearest_project;
use crate::object::Node;
use crate::project::{LOCK, MARKER, PAUSED};
use crate::skill::SkillId;
use crate::store::OperationId;
use crate::util::error::{ErrorKind, Result};
use crate::util::notice::Need;
use crate::util::path::RealPath;
use crate::util::progress::Task;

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
}

#[derive(Default)]
pub(crate) enum Deployment {
    #[default]
    None,
    Sync(SyncOptions),
    /// Like `Sync`, for the skills that the edit is about.
    SyncFocus(SyncOptions),
    Revert {
        operation: OperationId,
        message: String,
        intents: Vec<Intent>,
        force: bool,
    },
    /// Drop the receipts at these targets, or at all.
    Eject(Vec<String>),
    /// Like `SyncFocus`, where these links of other tools may be replaced, by target.
    Adopt(BTreeMap<RealPath, BTreeMap<SkillId, Node>>),
    /// Files of a person's own, which the command is there to edit, by folder.
    Write(BTreeMap<RealPath, Vec<Difference>>),
    /// The same for files of other programs, which takes consent, with what to call the operation.
    Configure(String, BTreeMap<RealPath, Vec<Difference>>),
}

impl Plan<'_> {
    pub(crate) fn deploy(
        &mut self,
        deployment: &Deployment,
        focus: BTreeSet<SkillId>,
    ) -> Result<()> {
        let is_project_command = self.is_project_command();
        self.note_captured(&focus)?;
        match deployment {
            Deployment::None if !self.captured.is_empty() => self.record_captured(),
            Deployment::None if is_project_command => self.record_copies_of_old_pins(focus),
            Deployment::None => Ok(()),
            Deployment::Sync(options) => {
                if !is_project_command {
                    self.open_project(options.locked)?;
                }
                let only =
                    (!options.skills.is_empty()).then(|| options.skills.iter().cloned().collect());
                self.sync(options, only, !options.locked && !is_project_command)
            }
            Deployment::SyncFocus(_) if focus.is_empty() => Ok(()),
            Deployment::SyncFocus(options) => self.sync(options, Some(focus), !is_project_command),
            Deployment::Revert { operation, intents, force, .. } => {
                self.revert(*operation, intents, *force)
            }
            Deployment::Eject(targets) => self.eject(targets),
            Deployment::Adopt(_) => self.sync(&SyncOptions::default(), Some(focus), true),
            Deployment::Write(folders) => self.write("Write a skill's files", folders),
            Deployment::Configure(message, folders) => self.write(message, folders),
        }
    }

    fn write(
        &mut self,
        message: &str,
        folders: &BTreeMap<RealPath, Vec<Difference>>,
    ) -> Result<()> {
        self.message = message.into();
        for (root, writes) in folders {
            let mut files =
                Files::open(&self.home.store, root, Caching { trust: false, refresh: false })?;
            for Difference { path, before, after } in writes {
                if !files.put(path.clone(), *before, *after)? {
                    let message =
                        format!("`{root}/{path}` has changed meanwhile, so nothing was written");
                    self.notices.stop(Need::rerun("stale-plan", message, &[]));
                }
            }
            self.sites.push(files.into_plan());
        }
        Ok(())
    }

    pub(crate) fn destinations(
        &mut self,
        only: Option<&BTreeSet<SkillId>>,
        with_profile: bool,
    ) -> Result<Destinations> {
        let project = self.project.as_ref().map(|[before, after]| (after, &before.lock));
        let found = find_destinations(self.home, &self.after, with_profile, project, only)?;
        self.folders
            .extend(found.places.iter().map(|place| (place.root.clone(), place.names.clone())));
        Ok(found)
    }

    fn sync(
        &mut self,
        options: &SyncOptions,
        only: Option<BTreeSet<SkillId>>,
        with_profile: bool,
    ) -> Result<()> {
        self.obtain_what_is_rendered()?;
        let found = self.destinations(only.as_ref(), with_profile)?;
        // They go with all of the project's stubs.
        let project = self.project.as_ref().filter(|_| options.targets.is_empty());
        self.stubs = project.and_then(|[_, project]| found.stubs(project));
        let Destinations { places, unplaced, notices } = found;
        self.notices.append(notices);
        if self.notices.stops {
            return Ok(());
        }
        let task = Task::begin(self.home.progress(), "Checking copies", None);
        let mut mentioned = BTreeSet::new();
        for Destination { root, names, goal, presented, .. } in choose_destinations(
            self.home,
            places,
            &options.targets,
            &self.after,
            self.project.as_ref().map(|[_, project]| project),
        )? {
            let adopted = match &self.request.deployment {
                Deployment::Adopt(links) => links.get(&root).cloned().unwrap_or_default(),
                _ => BTreeMap::new(),
            };
            let captured = self
                .captured
                .iter()
                .filter(|((there, _), _)| *there == root)
                .map(|((_, id), [_, seen])| (id.clone(), *seen));
            let planned = goal
                .and_then(|mut goal| {
                    goal.formerly.extend(captured);
                    TargetScan::of(
                        &self.home.store,
                        DesiredState { adopted, ..goal },
                        self.home.caching(),
                        &task,
                    )
                })
                .and_then(|survey| {
                    mentioned.extend(
                        options
                            .skills
                            .iter()
                            .filter(|id| survey.skills.iter().any(|skill| skill.id == **id)),
                    );
                    let claimable = survey.skills.iter().filter(|skill| skill.may_be_an_edit());
                    self.claimable.extend(claimable.map(|skill| (root.clone(), skill.id.clone())));
                    survey.into_plan_forcing(|id| options.force && !self.spared.contains(id))
                });
            let site = planned.unwrap_or_else(|error| DirPlan::failed(&root, error));
            if let Some(presented) = presented {
                mentioned.extend(options.skills.iter().filter(|id| presented.has(id)));
                self.add_presented(&site, &presented)?;
            }
            self.sites.push(site);
            self.impact.retain(|name, _| !names.contains(name));
        }
        drop(task);
        if only.is_none() && options.targets.is_empty() && with_profile {
            self.impact.clear();
        }
        for id in options.skills.iter().filter(|id| !mentioned.contains(id)) {
            self.after.catalog.known_skill(id)?;
            self.notices.warn(
                "not-routed",
                format!("`{id}` is not wanted there; see `skillstow why {id}`"),
            );
        }
        for target in unplaced.into_iter().filter(|_| options.targets.is_empty()) {
            self.notices.needs.push(Need::manual(
                "unavailable",
                format!("{}; {}", target.error, target.error.hint()),
            ));
        }
        self.obtain_what_is_deployed()?;
        self.vet_arrivals()?;
        self.advise(only.is_none())
    }

    /// Once its pin has moved, only a receipt can tell a committed copy from an edited one.
    fn record_copies_of_old_pins(&mut self, skills: BTreeSet<SkillId>) -> Result<()> {
        let Some([before, after]) = &self.project else { return Ok(()) };
        let moved = skills
            .into_iter()
            .filter(|id| before.lock.pins.get(id) != after.lock.pins.get(id))
            .collect();
        let task = Task::begin(self.home.progress(), "Checking copies", None);
        for place in find_destinations(
            self.home,
            &self.after,
            false,
            Some((before, &before.lock)),
            Some(&moved),
        )?
        .places
        {
            let planned = place.goal.and_then(|mut goal| {
                goal.is_committed = false;
                TargetScan::of(&self.home.store, goal, self.home.caching(), &task)?.into_plan(false)
            });
            self.sites.extend(planned.map(DirPlan::receipts_only));
        }
        Ok(())
    }

    fn revert(&mut self, operation: OperationId, intents: &[Intent], force: bool) -> Result<()> {
        self.folders = profile_folders(self.home, &self.before)?.0;
        self.folders.extend(
            profile_folders(self.home, &self.after)?
                .0
                .into_iter()
                .filter(|(_, names)| !names.is_empty()),
        );
        // To make it again would leave half a project at a path that nobody uses.
        let locked =
            intents.iter().filter(|intent| intent.touches(LOCK)).map(|intent| &*intent.root);
        let gone =
            locked.chain(intents.iter().flat_map(Intent::projects)).find(|root| !root.exists());
        if let Some(project) = gone {
            let message =
                format!("the project at `{}` is gone; move it back first", project.display());
            self.notices.needs.push(Need::run(
                "unavailable",
                message,
                &["undo", &operation.to_string()],
            ));
        }
        for intent in
            intents.iter().filter(|intent| gone.is_none_or(|gone| !intent.root.starts_with(gone)))
        {
            // A pool follows the catalog, as after any edit, and gets only its hand edits back.
            let hand_edits = intent.touches(SNAPSHOTS).then(|| intent.forced_part());
            let intent = hand_edits.as_ref().unwrap_or(intent);
            let planned =
                deploy::revert(&self.home.store, intent, force, &self.after.catalog.trust);
            let site = planned.unwrap_or_else(|error| DirPlan::failed(&intent.root, error));
            if let Some(need) = partly_undone_upgrade(operation, intent, &site) {
                self.notices.stop(need);
                continue;
            }
            self.sites.push(site);
            self.impact.retain(|name, _| {
                !self.folders.get(&intent.root).is_some_and(|names| names.contains(name))
            });
        }
        Ok(())
    }

    fn eject(&mut self, targets: &[String]) -> Result<()> {
        self.message = "Eject".into();
        self.project = nearest_project(self.home)?.map(|project| [project.clone(), project]);
        let places = self.destinations(None, true)?.places;
        let task = Task::begin(self.home.progress(), "Checking copies", None);
        for Destination { root, goal, .. } in choose_destinations(
            self.home,
            places,
            targets,
            &self.after,
            self.project.as_ref().map(|[_, project]| project),
        )? {
            if Receipt::load(&root)
                .is_ok_and(|(receipt, _)| receipt.skills.values().any(|entry| entry.real.is_some()))
            {
                let message = format!(
                    "`{root}` has stubs, which do not work without this home; set its mode to `copy`, with `target set` or in `skillstow.toml`, and sync"
                );
                self.notices.stop(Need::manual("stubs", message));
            }
            let planned = goal.and_then(|goal| {
                TargetScan::of(&self.home.store, goal, self.home.caching(), &task)?.into_ejection()
            });
            self.sites.push(planned.unwrap_or_else(|error| DirPlan::failed(&root, error)));
        }
        Ok(())
    }

    pub(crate) fn need_for(&self, skipped: &Skipped) -> Need {
        let Skipped { root, path, obstacle } = skipped;
        let place = root.join(path).components().as_path().display().to_string();
        let is_target = self.sites.iter().any(|site| site.root == *root && site.is_target());
        let (code, how) = match (obstacle, &self.request.deployment) {
            (SkipReason::Drifted, Deployment::Revert { .. }) => {
                ("drifted", "has been edited or replaced since")
            }
            (SkipReason::Drifted, _) => ("drifted", "has been edited"),
            (SkipReason::Foreign, _) => ("foreign", "was put there by someone else"),
            (SkipReason::Leftover(folder), _) => {
                let message = format!(
                    "not all that was replaced in `{place}` could be deleted; it is in the store, so delete `{}`",
                    folder.display()
                );
                return Need::manual("leftover", message);
            }
            (SkipReason::Revoked, _) => {
                return Need::manual(
                    "revoked",
                    format!("`{place}` was not put back, since that content has been revoked"),
                );
            }
            (SkipReason::Failed(error), _) => {
                let message = format!("`{place}` was left as it is: {error}; {}", error.hint());
                let is_in_the_store = error.kind() == ErrorKind::Damaged && !path.is_root();
                return if is_in_the_store {
                    Need::run("damaged", message, &["fsck", "--repair"])
                } else {
                    Need::manual(error.kind().code(), message)
                };
            }
        };
        let message = format!("`{place}` {how}, and was left as it is");
        match (&self.request.deployment, path.to_string().parse()) {
            (Deployment::Revert { operation, .. }, _) => {
                Need::run(code, message, &["undo", &operation.to_string(), "--force"])
            }
            (_, Ok(id)) if is_target => {
                self.suggest_remedy(Need::manual(code, message), skipped, &id)
            }
            _ => Need::manual(code, message),
        }
    }

    /// An agent runs a remedy unread, so none discards what may be an edit.
    fn suggest_remedy(
        &self,
        Need { code, message, .. }: Need,
        skipped: &Skipped,
        id: &SkillId,
    ) -> Need {
        let is_pinned =
            self.project.iter().any(|[_, project]| project.is_pinned_at(&skipped.root, id));
        let (root, is_drifted) =
            (skipped.root.to_string(), matches!(skipped.obstacle, SkipReason::Drifted));
        if !is_drifted && !is_pinned {
            let is_claimable = self.claimable.contains(&(skipped.root.clone(), id.clone()));
            // An entry that nobody owns is an orphan's: the copy may be newer than all we have.
            let is_orphan = is_claimable
                && Receipt::load(&skipped.root)
                    .is_ok_and(|(receipt, _)| receipt.skills.contains_key(id));
            if is_orphan {
                let message = format!(
                    "`{root}/{id}` was deployed from history that this home does not have, as after a restore from a backup, and was left as it is; `skillstow capture {id}` keeps how it differs, as an edit, and `skillstow sync {id} --force` discards that"
                );
                return Need::run(code, message, &["capture", id.as_str(), "--from", &root]);
            }
            let message = if is_claimable {
                format!("{message}; `skillstow capture {id}` keeps how it differs, as an edit")
            } else {
                message
            };
            return Need::run(code, message, &["sync", id.as_str(), "--to", &root, "--force"]);
        }
        let is_generated = |(receipt, _): (Receipt, _)| {
            receipt.skills.get(id).is_some_and(|entry| entry.is_generated())
        };
        if Receipt::load(&skipped.root).is_ok_and(is_generated) {
            let message = format!(
                "{message}; it is generated, so make those edits with `skillstow edit SKILL`, and then discard them here with `--force`"
            );
            return Need::run(code, message, &["diff"]);
        }
        let is_accepted =
            |skill: Option<Skill>| skill.is_some_and(|skill| skill.accepted.is_some());
        if !is_pinned && !self.after.catalog.skill(id).is_ok_and(is_accepted) {
            let message = format!(
                "{message}; move the folder to keep the edits, discard them with `skillstow sync {id} --force`, or leave them"
            );
            return Need::run(code, message, &["diff", id.as_str()]);
        }
        let (flag, unsure) = (
            if is_pinned { " --project" } else { "" },
            if is_drifted { "" } else { "if it is an edit of the pin, " },
        );
        let message = format!(
            "{message}; {unsure}keep the edits with `skillstow capture {id}{flag}`, discard them with `skillstow sync {id} --force`, or leave them"
        );
        let mut command = vec!["capture", id.as_str(), "--from", &root];
        command.extend(is_pinned.then_some("--project"));
        Need::run(code, message, &command)
    }
}

/// An upgrade is undone whole or not at all. Otherwise its marker would go back and its migrated
/// data would not, and the next upgrade would migrate that data again.
fn partly_undone_upgrade(operation: OperationId, intent: &Intent, site: &DirPlan) -> Option<Need> {
    if site.skipped.is_empty() || !(intent.touches(MARKER) || intent.touches(PAUSED)) {
        return None;
    }
    let paths: Vec<_> = site.skipped.iter().map(|skipped| format!("`{}`", skipped.path)).collect();
    let message = format!(
        "nothing was undone: an upgrade goes back whole or not at all, and in `{}` these have changed since or cannot be read: {}. With `--force`, `undo {operation}` reverts them too, and later changes to them are then only in the store",
        intent.root,
        paths.join(", ")
    );
    Some(Need::manual("drifted", message))
}
