//! Sets whose skills are those of a set in another catalog.

use std::collections::{BTreeMap, BTreeSet};

use super::add::Add;
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{NamedTarget, Profile, Set, SetName};
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

#[derive(Clone)]
pub(crate) struct Follow {
    /// It takes the members in, and routes none.
    pub(crate) add: Add,
    /// Each with its members' ids in that catalog.
    pub(crate) sets: BTreeMap<SetName, BTreeSet<SkillId>>,
    /// These are assigned the sets.
    pub(crate) targets: Vec<NamedTarget>,
}

impl Edit for Follow {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        self.add.apply(session)?;
        let (source, _) = session.source_at(&self.add.location)?;
        let (known, state) = (session.draft.base.sets()?, session.draft.base.policy()?.sets.new);
        let choices = session.draft.source(&source)?.choices;
        for (name, members) in &self.sets {
            if known.get(name).is_some_and(|set| set.follows.as_ref() != Some(&source)) {
                return Err(Error::invalid(
                    format!("the catalog has a set `{name}` of its own"),
                    format!(
                        "run `skillstow set remove {name}` first, or take the skills with `--skill`"
                    ),
                ));
            }
            let mut skills = BTreeSet::new();
            for theirs in members {
                let id = choices
                    .get(&TreePath::parse(theirs.as_str())?)
                    .and_then(|choice| choice.id.as_ref())
                    .unwrap_or(theirs);
                // A skill of that id from anywhere else is another skill.
                skills.extend(
                    session
                        .draft
                        .skill(id)?
                        .filter(|skill| skill.latest_origins().contains_key(&source))
                        .map(|skill| skill.id),
                );
            }
            session.draft.edit(CatalogDir::Sets.path(name), |set: &mut Set| {
                (set.skills, set.state, set.follows) =
                    (skills, set.state.or(Some(state)), Some(source.clone()));
            })?;
        }
        session.remember_targets(&self.targets)?;
        session.draft.edit(
            CatalogDir::Profiles.path(&session.settings.profile),
            |profile: &mut Profile| {
                for (_, record) in profile
                    .targets
                    .iter_mut()
                    .filter(|(name, _)| self.targets.iter().any(|target| target.name == **name))
                {
                    record.assignment.sets.extend(self.sets.keys().cloned());
                }
            },
        )?;
        Ok(format!(
            "Follow {} of {source}",
            self.sets.keys().map(SetName::as_str).collect::<Vec<_>>().join(", ")
        ))
    }
}
