//! The edit that makes a set follow a set of another catalog, so that it has the same members.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use super::add::Add;
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{NamedTarget, Profile, Set, SetName, SourceName};
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

#[derive(Clone)]
pub(crate) struct Follow {
    /// The edit that takes the members in. It routes none of them.
    pub(crate) add: Add,
    /// The sets to follow, each with the ids that its members have in the other catalog.
    pub(crate) sets: BTreeMap<SetName, BTreeSet<SkillId>>,
    /// The targets that are assigned the sets.
    pub(crate) targets: Vec<NamedTarget>,
}

impl Edit for Follow {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        self.add.apply(session)?;
        let (source, _) = session.source_at(&self.add.location)?;
        let known = session.draft.base.sets()?;
        let state_of_new_sets = session.draft.base.policy()?.sets.new;
        for (name, members) in &self.sets {
            if known
                .get(name)
                .is_some_and(|set| set.follows.as_ref() != Some(&source))
            {
                return Err(Error::invalid(
                    format!("the catalog has a set `{name}` of its own"),
                    format!(
                        "run `skillstow set remove {name}` first, or take the skills with `--skill`"
                    ),
                ));
            }
            let skills = local_ids(session, &source, members)?;
            session
                .draft
                .edit(CatalogDir::Sets.path(name), |set: &mut Set| {
                    set.skills = skills;
                    set.state.get_or_insert(state_of_new_sets);
                    set.follows = Some(source.clone());
                })?;
        }

        session.remember_targets(&self.targets)?;
        let path = CatalogDir::Profiles.path(&session.settings.profile);
        session.draft.edit(path, |profile: &mut Profile| {
            for target in &self.targets {
                if let Some(record) = profile.targets.get_mut(&target.name) {
                    record.assignment.sets.extend(self.sets.keys().cloned());
                }
            }
        })?;
        Ok(format!(
            "Follow {} of {source}",
            self.sets.keys().join(", ")
        ))
    }
}

/// Returns the ids that skills of the catalog `source` have here. Those that were not taken are
/// left out.
fn local_ids(
    session: &mut Session<'_>,
    source: &SourceName,
    their_ids: &BTreeSet<SkillId>,
) -> Result<BTreeSet<SkillId>> {
    let choices = session.draft.source(source)?.choices;
    let mut ids = BTreeSet::new();
    for theirs in their_ids {
        let choice = choices.get(&TreePath::parse(theirs.as_str())?);
        let id = choice
            .and_then(|choice| choice.id.as_ref())
            .unwrap_or(theirs);
        // A skill of that id from anywhere else is another skill.
        if let Some(skill) = session.draft.skill(id)?
            && skill.latest_origins().contains_key(source)
        {
            ids.insert(skill.id);
        }
    }
    Ok(ids)
}
