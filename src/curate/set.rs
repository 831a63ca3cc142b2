//! The edits of `set`: creating, changing and removing sets.

use super::amend::Direction;
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Set, SetName};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

pub(crate) enum SetEdit {
    Create {
        name: SetName,
        contents: Set,
    },
    /// Adds the entries of `named` to a set, or removes them.
    Change {
        name: SetName,
        named: Set,
        direction: Direction,
    },
    Remove(SetName),
}

impl Edit for SetEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = &session.draft.base;
        match self {
            Self::Create { name, contents } => {
                if catalog.sets()?.contains_key(name) {
                    return Err(Error::invalid(
                        format!("the set `{name}` exists already"),
                        format!("change it with `skillstow set edit {name}`"),
                    ));
                }
                let empty = Set {
                    state: Some(catalog.policy()?.sets.new),
                    ..Set::default()
                };
                amend_set(session, name, empty, contents, Direction::Add)?;
                Ok(format!("Create the set {name}"))
            }
            Self::Change {
                name,
                named,
                direction,
            } => {
                let set = catalog.known_set(name)?;
                amend_set(session, name, set, named, *direction)?;
                Ok(format!("Edit the set {name}"))
            }
            Self::Remove(name) => {
                catalog.known_set(name)?;
                session.draft.set(CatalogDir::Sets.path(name), None);
                Ok(format!("Remove the set {name}"))
            }
        }
    }
}

/// Amends `set` by the entries of `named`, and stores it as `name`.
fn amend_set(
    session: &mut Session<'_>,
    name: &SetName,
    mut set: Set,
    named: &Set,
    direction: Direction,
) -> Result<()> {
    let catalog = &session.draft.base;
    let known_id = |id: &SkillId| Ok(catalog.known_skill(id)?.id);
    direction.amend_text(&mut set.purpose, &named.purpose);
    set.state = named.state.or(set.state);
    direction.amend_checked(&mut set.skills, &named.skills, known_id)?;
    direction.amend_checked(&mut set.exclude, &named.exclude, known_id)?;
    direction.amend_checked(&mut set.rules, &named.rules, |rule| rule.checked(catalog))?;
    direction.amend_agents(&mut set.agents, &named.agents)?;
    direction.amend_list(&mut set.needs, &named.needs);
    if let Some(source) = &set.follows
        && !named.skills.is_empty()
    {
        return Err(Error::invalid(
            format!("the skills of `{name}` are those that `{source}` has in it"),
            "leave some out with `--exclude`, or assign a set of your own beside it",
        ));
    }
    session
        .draft
        .edit(CatalogDir::Sets.path(name), |stored| *stored = set)
}
