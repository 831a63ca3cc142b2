//! Finds the deployed copies that have been edited, for `capture` to take in.

use std::collections::{BTreeMap, BTreeSet};

use crate::curate::selection::Selection;
use crate::deploy::{Receipt, ScannedSkill, State, TargetScan};
use crate::home::{Home, HomeState};
use crate::object::{TreeId, TreePath};
use crate::ops::scope::Scope;
use crate::plan::destination::{
    Destination, DestinationScope, choose_destinations, find_destinations,
};
use crate::project::Project;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// A copy of a skill that differs from what was deployed.
pub(super) struct EditedCopy {
    /// The target that holds the copy.
    pub(super) root: RealPath,
    /// The name of the copy's folder, which rendering may make differ from the skill's id.
    pub(super) folder: SkillId,
    /// The canonical tree that the copy was made from.
    pub(super) from: TreeId,
    /// The tree that was deployed, which is `from` unless it was rendered.
    pub(super) deployed: TreeId,
    pub(super) is_pinned: bool,
    /// Whether someone else put the copy there, so that it lacks any overlay.
    pub(super) is_foreign: bool,
    /// Exactly what is there, except for litter and local files.
    pub(super) seen: Option<TreeId>,
    pub(super) local: Vec<TreePath>,
}

/// Says where to look for edited copies.
pub(super) struct CopySearch<'a> {
    pub(super) scope: Scope,
    pub(super) project: Option<&'a Project>,
    pub(super) skills: &'a Selection,
    /// The one target to look in, as it was typed. `None` means all.
    pub(super) from: Option<String>,
}

impl CopySearch<'_> {
    /// Returns the edited copies of each selected skill that has any.
    pub(super) fn edited_copies(
        &self,
        home: &Home,
        current: &HomeState<'_>,
        notices: &mut Notices,
    ) -> Result<BTreeMap<SkillId, Vec<EditedCopy>>> {
        let named: Option<BTreeSet<_>> = match self.skills {
            Selection::Named(ids) => Some(ids.iter().cloned().collect()),
            Selection::All => None,
        };
        let scope = DestinationScope {
            with_profile: self.scope == Scope::Catalog,
            project: self.project,
            former_lock: None,
            only: named.as_ref(),
        };
        let destinations = find_destinations(home, current, scope)?.places;
        let task = Task::begin(home.progress(), "Checking copies", None);

        let mut edited = BTreeMap::<_, Vec<_>>::new();
        let mut deployed = BTreeSet::new();
        for destination in choose_destinations(
            home,
            destinations,
            self.from.as_slice(),
            current,
            self.project,
        )? {
            let Destination {
                root,
                desired,
                rendered,
                ..
            } = destination;
            let scanned = desired.and_then(|desired| {
                let scan = TargetScan::of(&home.store, desired, home.caching(), &task)?;
                let (receipt, _) = Receipt::load(&root)?;
                Ok((scan, receipt))
            });
            let (scan, receipt) = match scanned {
                Ok(scanned) => scanned,
                Err(error) => {
                    notices.could_not_check(format!(
                        "`{root}` was passed over: {error}; {}",
                        error.hint()
                    ));
                    continue;
                }
            };
            for copy in &scan.skills {
                let id = rendered
                    .as_ref()
                    .map_or(&copy.id, |rendered| rendered.skill_in(&copy.id));
                if !self.skills.includes(id) {
                    continue;
                }
                deployed.insert(id.clone());
                if let Some(edit) = self.examine(&root, &receipt, id, copy, notices) {
                    edited.entry(id.clone()).or_default().push(edit);
                }
            }
        }

        for id in named.unwrap_or_default() {
            if !deployed.contains(&id) {
                current.catalog.known_skill(&id)?;
            }
            if !edited.contains_key(&id) {
                notices.warn(
                    Code::NotEdited,
                    format!("no copy of `{id}` has edits to capture"),
                );
            }
        }
        Ok(edited)
    }

    /// Describes `copy`, of the skill `id` in the target `root`, if it has edits to capture.
    fn examine(
        &self,
        root: &RealPath,
        receipt: &Receipt,
        id: &SkillId,
        copy: &ScannedSkill,
        notices: &mut Notices,
    ) -> Option<EditedCopy> {
        let folder = &copy.id;
        let entry = receipt.skills.get(folder);
        if entry.is_some_and(|entry| entry.is_generated()) {
            if copy.state() == State::Drifted {
                let message = format!(
                    "`{root}/{folder}` is generated, so its edits belong to no skill; make them \
                     with `skillstow edit SKILL`, and then run `skillstow sync --force`"
                );
                notices.needs.push(Need::manual(Code::Generated, message));
            }
            return None;
        }
        if let Some(error) = copy.problem() {
            notices.could_not_check(format!("`{root}/{folder}` was passed over: {error}"));
        }

        // Without a receipt, as in a fresh clone, an edit cannot be told from someone else's
        // folder. Such a copy counts as edited only if the user names the skill.
        let is_named = *self.skills != Selection::All;
        let pinned = self.pinned_trees(root, id);
        let is_unrecorded_pin = pinned.is_some()
            && entry.is_none()
            && copy.state() == State::Foreign
            && copy.tree().is_some();
        let is_claimed_pin = is_unrecorded_pin && is_named && self.scope == Scope::Project;
        if is_unrecorded_pin && !is_claimed_pin {
            let message = format!(
                "`{root}/{folder}` differs from its pin, and no receipt lists it; if that is an \
                 edit, run `skillstow capture {folder} --project`"
            );
            notices.warn(Code::Foreign, message);
        }
        let is_foreign =
            is_named && pinned.is_none() && copy.wanted.is_some() && copy.may_be_an_edit();
        if copy.state() != State::Drifted && !is_claimed_pin && !is_foreign {
            return None;
        }

        let (from, deployed) = if let Some(entry) = entry
            && copy.expected() == Some(entry.deployed)
        {
            (entry.canonical, entry.deployed)
        } else if let Some(trees) = pinned {
            trees
        } else if is_foreign && let Some(wanted) = &copy.wanted {
            (wanted.canonical, wanted.deployed)
        } else {
            return None;
        };
        Some(EditedCopy {
            root: root.clone(),
            folder: folder.clone(),
            from,
            deployed,
            is_pinned: pinned.is_some(),
            is_foreign,
            seen: copy.tree(),
            local: copy.local_files(),
        })
    }

    /// Returns the canonical and the deployed tree that the project pins for `id` in the target
    /// `root`.
    fn pinned_trees(&self, root: &RealPath, id: &SkillId) -> Option<(TreeId, TreeId)> {
        let project = self.project?;
        let pin = project.lock.pins.get(id)?;
        let mut targets = pin.targets.iter();
        let (_, in_target) = targets.find(|(folder, _)| project.leads_to(folder, root))?;
        Some((pin.tree, in_target.tree))
    }
}
