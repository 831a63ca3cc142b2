//! Creating, changing and removing sets.

use super::amend::Direction;
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Set, SetName};
use crate::util::error::{Error, Result};

pub(crate) enum SetEdit {
    Create(SetName, Set),
    Change(SetName, Set, Direction),
    Remove(SetName),
}

impl Edit for SetEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = session.draft.base.clone();
        let (verb, name, mut set, named, way) = match self {
            Self::Create(name, _) if catalog.sets()?.contains_key(name) => {
                return Err(Error::invalid(
                    format!("the set `{name}` exists already"),
                    format!("change it with `skillstow set edit {name}`"),
                ));
            }
            Self::Create(name, named) => (
                "Create",
                name,
                Set { state: Some(catalog.policy()?.sets.new), ..Set::default() },
                named,
                Direction::Add,
            ),
            Self::Change(name, named, way) => ("Edit", name, catalog.known_set(name)?, named, *way),
            Self::Remove(name) => {
                catalog.known_set(name)?;
                session.draft.set(CatalogDir::Sets.path(name), None);
                return Ok(format!("Remove the set {name}"));
            }
        };
        way.text(&mut set.purpose, &named.purpose);
        set.state = named.state.or(set.state);
        way.checked(&mut set.skills, &named.skills, |id| Ok(catalog.known_skill(id)?.id))?;
        way.checked(&mut set.exclude, &named.exclude, |id| Ok(catalog.known_skill(id)?.id))?;
        way.checked(&mut set.rules, &named.rules, |rule| rule.checked(&catalog))?;
        way.agents(&mut set.agents, &named.agents)?;
        way.list(&mut set.needs, &named.needs);
        if let Some(source) = set.follows.as_ref().filter(|_| !named.skills.is_empty()) {
            return Err(Error::invalid(
                format!("the skills of `{name}` are those that `{source}` has in it"),
                "leave some out with `--exclude`, or assign a set of your own beside it",
            ));
        }
        session.draft.edit(CatalogDir::Sets.path(name), |stored| *stored = set)?;
        Ok(format!("{verb} the set {name}"))
    }
}
