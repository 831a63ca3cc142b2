//! Moving a project's pins, in memory.

use std::collections::{BTreeMap, BTreeSet};

use super::edit::{LockOptions, PinEdit, Pinnable};
use super::obtain::reachable_origin;
use super::overlays::{Carried, carry_pin, has_own_changes};
use super::sets::{Reach, overriding};
use crate::catalog::Catalog;
use crate::curate::add::OnConflict;
use crate::curate::triage::Selection;
use crate::home::lookup::{nearest_project, project_root};
use crate::object::{SnapshotId, TreePath};
use crate::plan::Plan;
use crate::plan::project::edit::PinOptions;
use crate::project::{Pin, PinOrigin, Placement, Project, Rendering, Sides};
use crate::render;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;
use crate::util::notice::{Need, some_skills};
use crate::util::path::RealPath;

impl Project {
    pub(crate) fn selected(&self, skills: &Selection) -> Result<BTreeSet<SkillId>> {
        let known: BTreeSet<_> = self
            .lock
            .pins
            .keys()
            .chain(self.routes().into_iter().map(|(skill, _)| skill))
            .cloned()
            .collect();
        let Selection::Named(ids) = skills else { return Ok(known) };
        match ids.iter().find(|id| !known.contains(id)) {
            Some(id) => Err(Error::not_found(
                format!("the project has no skill `{id}`"),
                suggest(id.as_str(), known.iter().map(SkillId::as_str), "see `skillstow status`"),
            )),
            None => Ok(ids.iter().cloned().collect()),
        }
    }

    fn unpin(&mut self, skill: &SkillId, folder: &TreePath) {
        if self
            .lock
            .pins
            .get_mut(skill)
            .is_some_and(|pin| pin.targets.remove(folder).is_some() && pin.targets.is_empty())
        {
            self.lock.pins.remove(skill);
        }
    }
}

impl Pin {
    fn rendering(&self) -> Rendering {
        self.targets.values().next().map_or(Rendering::Copy, |placement| placement.rendering)
    }

    /// Whether `new` is a version of the same skill, at whatever commit or ref.
    fn is_from(&self, new: &Pinnable) -> bool {
        match (&self.origin, &new.origin) {
            (PinOrigin::Git { url, path, .. }, PinOrigin::Git { url: other, path: there, .. }) => {
                url.identity() == other.identity() && path == there
            }
            (PinOrigin::Project(path), PinOrigin::Project(there)) => path == there,
            _ => self.tree == new.tree,
        }
    }
}

impl Plan<'_> {
    /// Returns the skills that the edit is about.
    pub(crate) fn edit_pins(
        &mut self,
        root: &RealPath,
        edit: &PinEdit,
    ) -> Result<BTreeSet<SkillId>> {
        let sides = if let PinEdit::Resolve(options) = edit {
            Sides::Unite(options.prefer)
        } else {
            Sides::Refuse
        };
        let before = Project::load(root, sides)?;
        let mut project = before.clone();
        let mut focus = BTreeSet::new();
        match edit {
            PinEdit::Add { incoming, targets, options } => {
                for new in incoming {
                    focus.extend(self.add_pin(&mut project, new, targets, options)?);
                }
            }
            PinEdit::Move(incoming) => {
                for new in incoming.iter().filter(|new| before.lock.pins.contains_key(&new.id)) {
                    self.pin(&mut project, new, None, [])?;
                    focus.insert(new.id.clone());
                }
            }
            PinEdit::Remove { skills, from } => {
                focus = before.selected(skills)?;
                let from = from
                    .iter()
                    .map(|typed| before.name_target(typed, &self.home.environment))
                    .collect::<Result<Vec<_>>>()?;
                if let Some((key, _)) =
                    from.iter().find(|(_, folder)| !before.folders().contains(folder))
                {
                    return Err(Error::not_found(
                        format!("`{key}` is not a target of the project"),
                        "`skillstow status` lists the targets",
                    ));
                }
                for folder in before.folders().into_iter().filter(|folder| {
                    from.is_empty() || from.iter().any(|(_, from)| from == *folder)
                }) {
                    for skill in &focus {
                        project.file.remove(folder, skill);
                        if !project
                            .lock
                            .assignments
                            .get(folder)
                            .is_some_and(|locked| locked.skills.contains(skill))
                        {
                            project.unpin(skill, folder);
                        } else if *skills != Selection::All
                            && !before.file.routes().any(|route| route == (skill, folder))
                        {
                            return Err(overriding(format!(
                                "a set brings `{skill}` to `{folder}`"
                            )));
                        }
                    }
                }
            }
            PinEdit::Resolve(options) => {
                focus = before.selected(&Selection::All)?;
                if let Some(skills) = &options.upgrade {
                    self.upgrade(&mut project, skills, options.force)?;
                }
            }
            PinEdit::Assign { targets, change } => {
                for (key, folder) in targets {
                    let mut assignment =
                        project.file.assignments.get(folder).cloned().unwrap_or_default();
                    change.change(&mut assignment, &self.after.catalog)?;
                    project.file.assign(key, folder, assignment);
                }
                focus = before.selected(&Selection::All)?;
            }
        }
        self.resolve_sets(
            &mut project,
            if matches!(edit, PinEdit::Resolve(_)) { Reach::Refresh } else { Reach::Move },
        )?;
        if matches!(edit, PinEdit::Resolve(_) | PinEdit::Assign { .. }) && !self.notices.stops {
            self.pin_what_is_listed(&mut project)?;
            project
                .clone()
                .unlisted()
                .into_iter()
                .for_each(|(skill, folder)| project.unpin(skill, folder));
        }
        self.close_graphs(&mut project, &mut focus, matches!(edit, PinEdit::Remove { .. }))?;
        self.label_pins(&mut project, &focus)?;
        project.check_folders()?;
        self.check_pins(&before, &project, matches!(edit, PinEdit::Resolve(_)))?;
        if let PinEdit::Assign { change, .. } = edit {
            self.message = change.message("the project");
        } else if self.before.catalog.root() == self.after.catalog.root() {
            self.message = format!("Change the project's pins of {}", some_skills(&focus));
        }
        self.writes_git_rules = matches!(
            edit,
            PinEdit::Add { options: PinOptions { git_rules: true, .. }, .. }
                | PinEdit::Resolve(LockOptions { git_rules: true, .. })
        );
        self.project = Some([before, project]);
        Ok(focus)
    }

    /// Takes the nearest project into a sync, which may add pins and never moves or drops one.
    pub(crate) fn open_project(&mut self, is_locked: bool) -> Result<()> {
        let found = if is_locked {
            Some(Project::load(&project_root(self.home)?, Sides::Refuse)?)
        } else {
            nearest_project(self.home)?
        };
        let Some(before) = found else { return Ok(()) };
        let mut project = before.clone();
        if !is_locked && project.staleness().is_some() {
            self.resolve_sets(&mut project, Reach::Add)?;
            self.pin_what_is_listed(&mut project)?;
            let added = project
                .lock
                .pins
                .keys()
                .filter(|id| !before.lock.pins.contains_key(id))
                .cloned()
                .collect();
            self.label_pins(&mut project, &added)?;
        }
        match project.staleness() {
            Some(why) if is_locked => self.notices.stop(Need::run("lock-outdated", why, &["lock"])),
            Some(why) if project.unpinned().is_empty() && !self.notices.stops => {
                self.notices.warn("lock-outdated", format!("{why}; `skillstow lock` drops it"))
            }
            _ => {}
        }
        self.project = Some([before, project]);
        Ok(())
    }

    fn add_pin(
        &mut self,
        project: &mut Project,
        new: &Pinnable,
        targets: &BTreeMap<String, TreePath>,
        options: &PinOptions,
    ) -> Result<Option<SkillId>> {
        if let Some(need) = self.after.catalog.refused(&new.id, new.tree, &["--reconsider"])? {
            self.notices.needs.push(need);
            return Ok(None);
        }
        let pins = &project.lock.pins;
        let fits =
            |id: &SkillId| pins.get(id).is_none_or(|pin| pin.tree == new.tree || pin.is_from(new));
        if let Some(pin) = pins.get(options.as_id.as_ref().unwrap_or(&new.id)).filter(|pin| {
            pin.base.is_some()
                && pin.without_overlay().is_from(new)
                && options.on_conflict.is_none()
        }) {
            // Adding it again must not drop the project's changes.
            let (id, pin) = (options.as_id.as_ref().unwrap_or(&new.id).clone(), pin.clone());
            self.notices.warn("customized", format!("`{id}` keeps its pin, which has local changes; `skillstow update {id} --project` carries them forward"));
            targets.iter().for_each(|(key, folder)| project.file.add(key, folder, &id));
            self.pin(project, &Pinnable::of(id.clone(), pin), None, targets.values())?;
            return Ok(Some(id));
        }
        let earlier = || {
            pins.iter()
                .find(|(_, pin)| pin.is_from(new))
                .map(|(id, _)| id)
                .filter(|_| !pins.get(&new.id).is_some_and(|pin| pin.is_from(new)))
        };
        let chosen = options.as_id.as_ref().or_else(earlier).unwrap_or(&new.id);
        let id = match options.on_conflict {
            _ if fits(chosen) => chosen.clone(),
            Some(OnConflict::Replace) => chosen.clone(),
            Some(OnConflict::Rename) => (2..=pins.len() + 2)
                .map(|number| chosen.numbered(number))
                .find(fits)
                .unwrap_or_else(|| chosen.clone()),
            Some(OnConflict::Skip) => return Ok(None),
            None => {
                let message = format!(
                    "the project pins `{chosen}` from another origin; take this one with `--as NEW-ID`, or choose `--on-conflict skip|rename|replace`"
                );
                self.notices.stop(Need::rerun("conflict", message, &["--on-conflict", "rename"]));
                return Ok(None);
            }
        };
        let renamed = Pinnable { id: id.clone(), ..new.clone() };
        let carried = match carry_pin(
            self.home,
            &self.after,
            project,
            &renamed,
            None,
            &mut self.notices,
        )? {
            Carried::To(carried) => carried,
            Carried::Conflict(_)
                if !pins.get(&id).is_some_and(|pin| pin.without_overlay().is_from(new)) =>
            {
                let message = format!(
                    "`resolve` follows the origin that `{id}` has now; to change that, run `skillstow overlay drop {id} --project` first"
                );
                self.notices.warn("customized", message);
                return Ok(None);
            }
            Carried::Conflict(_) | Carried::Unknown => return Ok(None),
        };
        targets.iter().for_each(|(key, folder)| project.file.add(key, folder, &id));
        if matches!(&new.origin, PinOrigin::Git { url, .. } if url.is_local())
            && !self.warnings().iter().any(|warning| warning.code == "local-origin")
        {
            self.notices.warn("local-origin", "the lock will name a `file://` URL, which other machines may not reach; a folder would be vendored");
        }
        let rendering = if id == new.id { Rendering::Copy } else { Rendering::Alias };
        self.pin(project, &carried, Some(rendering), targets.values())?;
        Ok(Some(id))
    }

    /// Pins `new` for the folders that the skill has, and for `more`.
    fn pin<'p>(
        &self,
        project: &'p mut Project,
        new: &Pinnable,
        rendering: Option<Rendering>,
        more: impl IntoIterator<Item = &'p TreePath>,
    ) -> Result<&'p mut Pin> {
        let fresh = Pin {
            tree: new.tree,
            origin: new.origin.clone(),
            base: new.base.clone(),
            repository_license: new.repository_license.clone(),
            snapshot: None,
            targets: BTreeMap::new(),
            categories: BTreeSet::new(),
            requires: BTreeSet::new(),
            skill_role: None,
        };
        let pin = project.lock.pins.entry(new.id.clone()).or_insert_with(|| fresh.clone());
        let rendering = rendering.unwrap_or(pin.rendering());
        let tree = if rendering == Rendering::Alias {
            render::alias(&self.home.store, new.tree, &new.id)?
        } else {
            new.tree
        };
        let targets = pin
            .targets
            .keys()
            .cloned()
            .chain(more.into_iter().cloned())
            .map(|folder| (folder, Placement { rendering, tree }))
            .collect();
        // The same tree at a later commit is no reason to touch the entry.
        let is_as_good = pin.tree == new.tree
            && pin.base.as_ref().map(|(base, _)| base) == new.base.as_ref().map(|(base, _)| base)
            && (pin.origin.without_commit() == new.origin.without_commit()
                || new.origin == PinOrigin::Vendored);
        let kept_license = pin.repository_license.clone().filter(|_| is_as_good);
        *pin = Pin {
            targets,
            repository_license: kept_license.or_else(|| new.repository_license.clone()),
            categories: pin.categories.clone(),
            requires: pin.requires.clone(),
            skill_role: pin.skill_role,
            ..if is_as_good { pin.clone() } else { fresh }
        };
        Ok(pin)
    }

    fn pin_what_is_listed(&mut self, project: &mut Project) -> Result<()> {
        let unpinned: Vec<_> = project
            .unpinned()
            .into_iter()
            .map(|(skill, folder)| (skill.clone(), folder.clone()))
            .collect();
        for (id, folder) in unpinned {
            if let Some(pin) = project.lock.pins.get_mut(&id) {
                let placement = pin
                    .targets
                    .values()
                    .next()
                    .copied()
                    .unwrap_or(Placement { rendering: Rendering::Copy, tree: pin.tree });
                pin.targets.insert(folder, placement);
            } else if !self.pin_from_catalog(project, &id, Some(folder), None)? {
                let message = format!(
                    "the project lists `{id}`, which neither the lock pins nor the catalog has accepted"
                );
                self.notices.needs.push(Need::run(
                    "unpinned",
                    message,
                    &["add", "SOURCE", "--skill", id.as_str(), "--project"],
                ));
            }
        }
        Ok(())
    }

    fn upgrade(&mut self, project: &mut Project, skills: &Selection, force: bool) -> Result<()> {
        for id in project
            .selected(skills)?
            .into_iter()
            .filter(|id| project.lock.pins.contains_key(id))
            .collect::<Vec<_>>()
        {
            if has_own_changes(self.home, &self.after, project, &id)? {
                if *skills == Selection::All {
                    let message = format!(
                        "`{id}` stays, since the catalog lacks this project's changes to it; `skillstow lock --upgrade {id} --force` drops them"
                    );
                    self.notices.warn("customized", message);
                    continue;
                }
                let advice = if project.lock.pins.get(&id).is_some_and(|pin| pin.base.is_some()) {
                    format!("`skillstow update {id} --project` would carry them forward")
                } else {
                    format!(
                        "to keep them, first bring them into the catalog with `skillstow edit {id}`"
                    )
                };
                if !force {
                    // Never make `--force` the command to run: agents run those without reading them.
                    let message = format!(
                        "`{id}` stays, since the catalog lacks this project's changes to it; {advice}, or drop them with `--force`"
                    );
                    self.notices.needs.push(Need::manual("customized", message));
                    continue;
                }
                let message = format!(
                    "this drops the project's changes to `{id}`, which the catalog lacks; {advice}"
                );
                self.notices.warn("overlay-dropped", message);
            }
            if !self.pin_from_catalog(project, &id, None, None)? && *skills != Selection::All {
                self.notices.needs.push(Need::run(
                    "unpinned",
                    format!("the catalog has no accepted `{id}` to upgrade to"),
                    &["update", id.as_str(), "--project"],
                ));
            }
        }
        Ok(())
    }

    /// Returns whether the catalog, or its revision `at`, has the skill accepted.
    pub(crate) fn pin_from_catalog(
        &self,
        project: &mut Project,
        id: &SkillId,
        folder: Option<TreePath>,
        at: Option<SnapshotId>,
    ) -> Result<bool> {
        let home = self.home;
        let catalog =
            if at.is_some() { &Catalog::at(&home.store, at)? } else { &self.after.catalog };
        let Some(skill) = catalog.skill(id)? else { return Ok(false) };
        let Some(tree) = catalog.deployable(&skill)? else { return Ok(false) };
        let original = skill.overlay().map_or(tree, |[base, _]| base);
        if folder.is_none()
            && project
                .lock
                .pins
                .get(id)
                .is_some_and(|pin| (pin.tree, pin.without_overlay().tree) == (tree, original))
        {
            return Ok(true);
        }
        let origin =
            reachable_origin(home, catalog, &self.after.settings, project, &skill, original)?;
        let rendering = if skill.record.alias { Rendering::Alias } else { Rendering::Copy };
        let snapshot =
            at.or(self.before.head.filter(|_| self.before.catalog.root() == catalog.root()));
        let repository_license = skill.repository_license(original).map(String::from);
        let base =
            Pinnable { id: id.clone(), tree: original, origin, base: None, repository_license };
        self.pin(project, &Pinnable::with_overlay(base, tree), Some(rendering), &folder)?
            .snapshot = snapshot;
        Ok(true)
    }
}
