//! Carries over what tome has besides the links in agents' folders: its other targets, the skills that
//! are only in its library, and what it has excluded or disabled.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::folders::{id_of, skills_in};
use super::unmanaged::SearchedFolders;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{NamedTarget, SourceRecord, TargetName};
use crate::curate::Session;
use crate::curate::adopt::Adoptee;
use crate::home::{Home, HomeState};
use crate::skill::SkillId;
use crate::source::importers::{Importers, TomeSetup};
use crate::util::error::Result;
use crate::util::path::RealPath;

/// Tome's setup, with its folders as the targets that they would be.
pub(super) struct Tome {
    pub(super) setup: TomeSetup,
    /// In the order of the setup's targets.
    pub(super) targets: Vec<Arc<NamedTarget>>,
}

impl Tome {
    /// Returns `None` if tome is not set up here. A folder that is not on this machine is passed over.
    pub(super) fn find(home: &Home, current: &HomeState<'_>) -> Option<Self> {
        let mut setup = Importers::new(&home.environment).tome_setup()?;
        let mut targets = Vec::new();
        setup.targets.retain(|target| {
            let named = NamedTarget::parse(&target.path, &current.settings, &home.environment).ok();
            let named = named.filter(|named| named.path.is_dir());
            targets.extend(named.clone().map(Arc::new));
            named.is_some()
        });
        Some(Self { setup, targets })
    }

    /// Gives each target the name under which its folder is searched, which may be an agent's id.
    pub(super) fn with_names_of(mut self, folders: &SearchedFolders) -> Self {
        for target in &mut self.targets {
            if let Some(searched) = folders.get(&target.path) {
                *target = Arc::clone(searched);
            }
        }
        self
    }

    /// Returns the folders of the library's skills that the catalog lacks, and that are not among `found`.
    pub(super) fn only_in_library(
        &self,
        current: &HomeState<'_>,
        found: &BTreeSet<SkillId>,
    ) -> Result<Vec<(SkillId, RealPath)>> {
        let mut skills = Vec::new();
        for path in skills_in(&self.setup.library)? {
            if let Some(id) = id_of(&path)
                && !found.contains(&id)
                && !self.setup.excluded.contains(&id)
                && !current.catalog.has_skill(&id)?
            {
                skills.push((id, RealPath::resolve(&path)?));
            }
        }
        Ok(skills)
    }

    /// Routes each of tome's skills to the targets where this machine has switched it off, so that other
    /// machines get it, and `enable` brings it here. Returns what must then be disabled.
    pub(super) fn route_disabled(
        &self,
        current: &HomeState<'_>,
        adoptees: &mut [Adoptee],
    ) -> Result<CarriedOver> {
        let profile = current.catalog.profile(&current.settings.profile)?;
        let mut carried = CarriedOver {
            excluded: self.setup.excluded.clone(),
            ..CarriedOver::default()
        };
        for (tomes, target) in self.setup.targets.iter().zip(&self.targets) {
            // A target that is in use stays on, and only tome's skills are disabled there.
            let is_in_use = profile.targets.contains_key(&target.name)
                || adoptees.iter().any(|adoptee| is_in(adoptee, target));
            if tomes.is_disabled && !is_in_use {
                carried.disabled_targets.insert(target.name.clone());
            }
        }
        for adoptee in adoptees {
            if self.setup.library.join(adoptee.id.as_str()).exists() {
                self.route(adoptee, &mut carried);
            }
        }
        Ok(carried)
    }

    fn route(&self, adoptee: &mut Adoptee, carried: &mut CarriedOver) {
        let id = adoptee.id.clone();
        carried.skills.insert(id.clone());
        let is_off_everywhere = self.setup.disabled.contains(&id) && adoptee.targets.is_empty();
        if is_off_everywhere {
            carried.disabled.insert(id.clone());
        }
        for (tomes, target) in self.setup.targets.iter().zip(&self.targets) {
            // A link that tome has not removed yet is what the agent reads, so it stays, as a copy.
            if is_in(adoptee, target) {
                continue;
            }
            let is_all_off = carried.disabled_targets.contains(&target.name);
            let is_off_here = tomes.is_disabled && !is_all_off
                || tomes.filters_out(&id)
                || self.setup.disabled.contains(&id) && !is_off_everywhere;
            if is_off_here {
                adoptee.disabled_at.push(target.name.clone());
            }
            if is_off_here || is_off_everywhere || is_all_off {
                adoptee.targets.push(Arc::clone(target));
            }
        }
    }
}

fn is_in(adoptee: &Adoptee, target: &NamedTarget) -> bool {
    adoptee
        .targets
        .iter()
        .any(|known| known.path == target.path)
}

/// The choices of tome's that belong to no single skill's record.
#[derive(Default)]
pub(super) struct CarriedOver {
    /// The adopted skills that are in tome's library.
    skills: BTreeSet<SkillId>,
    disabled: BTreeSet<SkillId>,
    disabled_targets: BTreeSet<TargetName>,
    excluded: BTreeSet<SkillId>,
}

impl CarriedOver {
    /// Records the choices, after the skills have been adopted.
    pub(super) fn record(&self, session: &mut Session<'_>) -> Result<()> {
        let mut sources = BTreeSet::new();
        for id in &self.skills {
            let Some(skill) = session.draft.skill(id)? else {
                continue;
            };
            if self.disabled.contains(id) {
                session.settings.disabled.skills.insert(id.clone());
            }
            sources.extend(skill.latest_origins().into_keys().cloned());
        }
        // Without a skill, those targets have not been added.
        if !self.skills.is_empty() {
            let targets = self.disabled_targets.iter().cloned();
            session.settings.disabled.targets.extend(targets);
        }
        for source in sources {
            let path = CatalogDir::Sources.path(source);
            session.draft.edit(path, |record: &mut SourceRecord| {
                record
                    .exclude
                    .extend(self.excluded.iter().map(ToString::to_string));
            })?;
        }
        Ok(())
    }
}
