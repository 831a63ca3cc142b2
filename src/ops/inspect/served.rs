//! Works out which skills reach a role or a target through sets, rules and requirements.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::layout::CatalogDir;
use crate::catalog::{Lifecycle, ProfileName, Resolver, Skill, Subject, TargetName};
use crate::home::HomeState;
use crate::skill::SkillId;
use crate::util::error::Result;

/// The skills that sets, rules and requirements send somewhere. A skill's own record has only its
/// direct routes, so lists need this for its lifecycle and targets.
pub(crate) struct Served {
    profile: ProfileName,
    /// The members of every role and target, each with its targets in `profile`.
    skills: BTreeMap<SkillId, Vec<TargetName>>,
}

impl Served {
    /// Resolves every role and target, for all skills or for `only` some.
    pub(crate) fn of(current: &HomeState<'_>, only: Option<&BTreeSet<SkillId>>) -> Result<Self> {
        let catalog = &current.catalog;
        let mut skills = BTreeMap::<_, Vec<_>>::new();
        let has_links = catalog.node(&CatalogDir::Relations.folder())?.is_some();
        let mut requests = catalog.requests(&Default::default())?;
        requests.retain(|subject, request| {
            !matches!(subject, Subject::Set { .. }) && (has_links || request.chooses())
        });
        let resolver = Resolver::new(catalog, requests.values(), only)?;
        for (subject, request) in &requests {
            for (id, _) in resolver.resolve(request).members() {
                let targets = skills.entry(id.clone()).or_default();
                if let Subject::Target { profile, name } = subject
                    && *profile == current.settings.profile
                {
                    targets.push(name.clone());
                }
            }
        }
        Ok(Self {
            profile: current.settings.profile.clone(),
            skills,
        })
    }

    pub(crate) fn lifecycle(&self, skill: &Skill) -> Lifecycle {
        match skill.lifecycle() {
            Lifecycle::Accepted if self.skills.contains_key(&skill.id) => Lifecycle::Routed,
            lifecycle => lifecycle,
        }
    }

    /// Returns the skill's targets in the current profile, direct or not.
    pub(crate) fn targets(&self, skill: &Skill) -> BTreeSet<TargetName> {
        let direct = skill.record.routes.get(&self.profile).into_iter().flatten();
        direct
            .chain(self.skills.get(&skill.id).into_iter().flatten())
            .cloned()
            .collect()
    }
}
