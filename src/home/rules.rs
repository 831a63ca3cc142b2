//! The rules on where skills may come from: `allowed-sources`, `minimum-age` and `licenses`.
//!
//! The catalog's policy and a project may each have them. A skill has to pass both, so a project can
//! only tighten.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Home;
use crate::catalog::Policy;
use crate::folder::intake::Limits;
use crate::project::{FILE, Project};
use crate::skill::{License, SkillId};
use crate::source::allowed::{LOCAL, is_allowed};
use crate::source::{Dated, Location, MinimumAge};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;
use crate::util::path::RealPath;

/// All the rules that hold for one command. By default there are none.
#[derive(Clone, Default)]
pub(crate) struct Rules {
    allowed_sources: Vec<Rule<BTreeSet<String>>>,
    minimum_age: Option<Rule<MinimumAge>>,
    /// The project's licences. Those of the catalog can be waived, and so are checked by the catalog.
    licenses: Option<BTreeSet<String>>,
    /// The project's root. What is beneath it is reviewed with the project, and is no outside source.
    root: Option<RealPath>,
}

#[derive(Clone)]
struct Rule<T> {
    value: T,
    /// Who has made the rule, for a message.
    owner: String,
}

impl Rules {
    pub(crate) fn of(policy: &Policy, project: Option<&Project>) -> Self {
        let mut rules = Self::default();
        rules.tighten(
            policy.allowed_sources.as_ref(),
            policy.minimum_age.as_ref(),
            "the catalog's policy",
        );
        if let Some(project) = project {
            let own = &project.file.rules;
            rules.tighten(
                own.allowed_sources.as_ref(),
                own.minimum_age.as_ref(),
                &format!("`{FILE}`"),
            );
            rules.licenses.clone_from(&own.licenses);
            rules.root = Some(project.root.clone());
        }
        rules
    }

    fn tighten(
        &mut self,
        sources: Option<&BTreeSet<String>>,
        age: Option<&MinimumAge>,
        owner: &str,
    ) {
        if let Some(patterns) = sources {
            self.allowed_sources.push(Rule {
                value: patterns.clone(),
                owner: owner.into(),
            });
        }
        if let Some(age) = age
            && !age.is_zero()
            && self.cutoff().is_none_or(|cutoff| age.cutoff() < cutoff)
        {
            self.minimum_age = Some(Rule {
                value: age.clone(),
                owner: owner.into(),
            });
        }
    }

    /// Returns the latest date that a version may have.
    pub(crate) fn cutoff(&self) -> Option<Timestamp> {
        Some(self.minimum_age.as_ref()?.value.cutoff())
    }

    pub(crate) fn limits_licenses(&self) -> bool {
        self.licenses.is_some()
    }

    /// Returns why nothing may be taken from `location`, or `None` if anything may.
    pub(crate) fn objection_to_source(&self, location: &Location) -> Result<Option<Need>> {
        let in_project = location.local_path().zip(self.root.as_ref());
        match location.name_for_rules() {
            Some(_) if in_project.is_some_and(|(path, root)| path.starts_with(root)) => Ok(None),
            Some(name) => self.objection_to_name(&name, &format!("`{}`", location.short_name())),
            None => Ok(None),
        }
    }

    /// Like [`Self::objection_to_source`], for a skill that a project carries, and so has no known source.
    pub(crate) fn objection_to_vendoring(&self, id: &SkillId) -> Result<Option<Need>> {
        self.objection_to_name(LOCAL, &format!("`{id}`, which is vendored,"))
    }

    fn objection_to_name(&self, name: &str, subject: &str) -> Result<Option<Need>> {
        for Rule { value, owner } in &self.allowed_sources {
            if !is_allowed(value, name)? {
                let message = format!(
                    "{subject} is not among the `allowed-sources` of {owner}; \
                     ask whoever keeps that list to add `{name}`"
                );
                return Ok(Some(Need::manual(Code::SourceNotAllowed, message)));
            }
        }
        Ok(None)
    }

    /// Returns why `revision` of `location` may not be taken yet, or `None` if it may. What is on this
    /// machine is the user's own, and need not wait.
    pub(crate) fn objection_to_age(
        &self,
        home: &Home,
        location: &Location,
        revision: Option<&str>,
        limits: &Limits,
    ) -> Result<Option<Need>> {
        let Some(Rule { value: age, owner }) = &self.minimum_age else {
            return Ok(None);
        };
        if location.name_for_rules().is_none_or(|name| name == LOCAL) {
            return Ok(None);
        }
        let dated = match revision {
            Some(revision) => home.fetcher().date_of(location, revision, limits)?,
            None => None,
        };
        let source = location.short_name();
        let rule = format!("the `minimum-age` of {age} in {owner}");
        let message = match dated {
            Some(Dated { date, .. }) if date <= age.cutoff() => return Ok(None),
            Some(Dated { date, clock }) => format!(
                "`{source}` is at a version from {} UTC, {clock}; that is younger than {rule}, so wait, or take an older one",
                date.strftime("%F %R")
            ),
            None => format!(
                "`{source}` does not date its versions, so it cannot meet {rule}; take the skill from git or npm"
            ),
        };
        Ok(Some(Need::manual(Code::TooNew, message)))
    }

    /// Returns why the project may not have the skill `id`, which has `license`, or `None` if it may.
    pub(crate) fn objection_to_license(&self, id: &SkillId, license: &License) -> Option<Need> {
        if license.is_among(self.licenses.as_ref()?) {
            return None;
        }
        let message = format!(
            "`{id}` has the licence {} ({}), which is not among the `licenses` of `{FILE}`; \
             do without it, or ask whoever keeps that list",
            license.spdx,
            license.class.name()
        );
        Some(Need::manual(Code::License, message))
    }
}
