//! The trait of catalog edits, and the state that an edit works on.

use std::collections::{BTreeMap, BTreeSet};

use super::sign::{Lineage, existing_signer};
use super::source_location::source_at;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Draft, NamedTarget, Profile, ProfileName, Settings, Skill, SourceName, SourceRecord, TargetName,
};
use crate::object::{ObjectId, TreeId};
use crate::skill::SkillId;
use crate::source::Location;
use crate::trust::{Fingerprint, Signer};
use crate::util::environment::Environment;
use crate::util::error::Result;
use crate::util::notice::Notices;

/// One command's change to the catalog. If another process changes the catalog first, the same edit
/// is applied again to the newer head.
pub(crate) trait Edit: Send + Sync {
    /// Makes the change, and returns the snapshot's message. That message is shared with other
    /// machines, so it must hold no local path.
    fn apply(&self, session: &mut Session<'_>) -> Result<String>;

    /// Whether the edit brings trees or records that have not been through intake on this machine.
    /// If so, they are validated afterwards.
    fn is_foreign(&self) -> bool {
        false
    }
}

impl<F: Fn(&mut Session<'_>) -> Result<String> + Send + Sync> Edit for F {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        self(session)
    }
}

/// The catalog and the settings while an [`Edit`] changes them, and what the edit has to report.
pub(crate) struct Session<'a> {
    pub(crate) draft: Draft<'a>,
    pub(crate) lineage: Lineage,
    pub(crate) settings: Settings,
    pub(crate) environment: &'a Environment,
    pub(crate) notices: Notices,
    /// The skills that the command is about, changed or not.
    pub(crate) focus: BTreeSet<SkillId>,
    /// Trees and files of incoming history that the store will do without.
    pub(crate) absent: BTreeSet<ObjectId>,
    /// Keys that have signed incoming history and are not trusted yet.
    pub(crate) unknown_signers: BTreeSet<Fingerprint>,
}

impl Session<'_> {
    /// Makes the changes so far the base of the draft, so that a further edit reads them.
    pub(crate) fn settle(&mut self) -> Result<()> {
        let unchanged = Draft::new(self.draft.base.clone());
        let draft = std::mem::replace(&mut self.draft, unchanged);
        self.draft = Draft::new(draft.finish()?);
        Ok(())
    }

    /// Returns who signs on this machine, or `None` if there is no key yet.
    pub(super) fn current_signer(&self) -> Result<Option<Signer>> {
        existing_signer(
            self.draft.base.store,
            &self.draft.trust,
            &self.settings,
            self.environment,
        )
    }

    pub(super) fn is_current_signer(&self, key: &Fingerprint) -> Result<bool> {
        Ok(self
            .current_signer()?
            .is_some_and(|own| own.fingerprint == *key))
    }

    /// Returns false, and reports why, if a model's verdict keeps `tree` out.
    pub(super) fn may_accept(&mut self, id: &SkillId, tree: TreeId) -> Result<bool> {
        let Some(exclusion) = self.draft.base.condemned(tree)? else {
            return Ok(true);
        };
        self.notices
            .needs
            .push(exclusion.need(id, tree, "was not accepted"));
        Ok(false)
    }

    /// Returns the catalog's name and record for the source at `location`, or new ones.
    pub(super) fn source_at(&self, location: &Location) -> Result<(SourceName, SourceRecord)> {
        source_at(&self.draft.base, &self.settings, self.environment, location)
    }

    /// Keeps the private parts of a source's location, its path or its query, in the settings.
    pub(super) fn remember_path(&mut self, name: &SourceName, location: &Location) {
        if let Some(query) = location.query() {
            self.settings.queries.insert(name.clone(), query.into());
        }
        if let Some(path) = location.typed_path()
            && (path.has_link() || !self.settings.sources.contains_key(name))
        {
            self.settings.set_source_path(name, Some(&path));
        }
    }

    /// Routes `skill` to `targets` in this machine's profile.
    pub(super) fn route<'t>(
        &self,
        skill: &mut Skill,
        targets: impl IntoIterator<Item = &'t NamedTarget>,
    ) {
        for target in targets {
            let routes = skill
                .record
                .routes
                .entry(self.settings.profile.clone())
                .or_default();
            routes.insert(target.name.clone());
        }
    }

    /// Adds to this machine's profile those of `targets` that it lacks.
    pub(super) fn remember_targets<'t>(
        &mut self,
        targets: impl IntoIterator<Item = &'t NamedTarget>,
    ) -> Result<()> {
        let targets: Vec<_> = targets.into_iter().collect();
        if targets.is_empty() {
            return Ok(());
        }
        for target in &targets {
            self.remember_slot(target);
        }
        let path = CatalogDir::Profiles.path(&self.settings.profile);
        self.draft.edit(path, |profile: &mut Profile| {
            for target in targets {
                let record = profile
                    .targets
                    .entry(target.name.clone())
                    .or_insert_with(|| target.record.clone());
                if record.slot.is_some() && record.under_home.is_none() {
                    record.under_home.clone_from(&target.record.under_home);
                }
            }
        })
    }

    /// Keeps the folder of a target that is a path in the settings, since a profile holds no
    /// absolute path.
    fn remember_slot(&mut self, target: &NamedTarget) {
        let Some(slot) = &target.record.slot else {
            return;
        };
        let slots = &mut self.settings.slots;
        if let Some(path) = &target.through_link {
            slots.insert(slot.clone(), path.clone());
        } else if !slots.contains_key(slot) {
            slots.insert(slot.clone(), target.path.to_path_buf());
        }
    }

    /// Changes the profile `name`, or else this machine's.
    pub(super) fn edit_profile(
        &mut self,
        name: Option<&ProfileName>,
        change: impl FnOnce(&mut Self, &mut Profile) -> Result<()>,
    ) -> Result<()> {
        let name = name.unwrap_or(&self.settings.profile).clone();
        let mut profile = if name == self.settings.profile {
            self.draft.base.chosen_profile(&name)?
        } else {
            self.draft.base.known_profile(&name)?
        };
        change(self, &mut profile)?;
        // An empty record is deleted. Other machines may use this profile, so it has to outlive its
        // last target.
        if profile.targets.is_empty() && name != ProfileName::default() {
            profile.description.get_or_insert_default();
        }
        self.draft
            .edit(CatalogDir::Profiles.path(&name), |stored| *stored = profile)
    }

    /// Returns the targets that `typed` names in `profile`. If there is none, one is added.
    pub(super) fn find_or_add_target(
        &mut self,
        profile: &mut Profile,
        typed: &str,
    ) -> Result<BTreeSet<TargetName>> {
        if let Ok(names) = profile.find(typed, &self.settings, self.environment) {
            return Ok(names);
        }
        let target = NamedTarget::parse(typed, &self.settings, self.environment)?;
        self.remember_slot(&target);
        profile.targets.insert(target.name.clone(), target.record);
        Ok([target.name].into())
    }

    /// Changes the routes of every skill.
    pub(super) fn edit_routes(
        &mut self,
        change: impl Fn(&mut BTreeMap<ProfileName, BTreeSet<TargetName>>),
    ) -> Result<()> {
        for mut skill in self.draft.base.skills()? {
            let before = skill.record.routes.clone();
            change(&mut skill.record.routes);
            skill.record.routes.retain(|_, targets| !targets.is_empty());
            if skill.record.routes != before {
                self.draft.put_skill(&skill)?;
            }
        }
        Ok(())
    }
}

/// Appends the user's reason to a message, so that `log` tells why something was done.
pub(super) fn with_reason(message: String, reason: Option<&str>) -> String {
    match reason {
        Some(reason) if !reason.is_empty() => format!("{message}: {reason}"),
        _ => message,
    }
}
