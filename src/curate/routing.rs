//! Taking the categories that skills' routing metadata names.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::category::change;
use super::triage::Selection;
use super::{Edit, Session};
use crate::authoring::ROUTING;
use crate::authoring::routing::{Route, Routing};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::some_skills;

/// It only adds: categories that exist, and those that a skill has, stay as they are.
pub(crate) struct ClassifyByRouting(pub(crate) Selection);

impl Edit for ClassifyByRouting {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = session.draft.base.clone();
        let (skills, mut classified) = (self.0.skills(&catalog)?, Vec::new());
        let mut known: BTreeSet<_> = catalog.categories()?.into_keys().collect();
        let routings = skills.par_iter().map(|skill| Routing::of(catalog.store, skill));
        let routings = routings.collect::<Result<Vec<_>>>()?;
        for (mut skill, routing) in skills.into_iter().zip(routings) {
            let routes = match routing {
                Routing::Routes(routes) if !routes.is_empty() => routes,
                Routing::Malformed(warning) => {
                    session.notices.warnings.push(warning);
                    continue;
                }
                _ if self.0 == Selection::All => continue,
                _ => {
                    let message = format!("`{}` names no category in a `{ROUTING}`", skill.id);
                    session.notices.warn(Code::RoutingMetadata, message);
                    continue;
                }
            };
            let mut is_changed = false;
            for Route { category, area, family } in routes {
                for (name, title) in [(category.area().parse()?, area), (category.clone(), family)]
                {
                    if !known.contains(&name) {
                        change(session, &name, |record| record.description = title)?;
                        known.insert(name);
                    }
                }
                is_changed |= skill.record.curation.categories.insert(category);
            }
            if is_changed {
                session.draft.put_skill(&skill)?;
                classified.push(skill.id);
            }
        }
        Ok(format!("Classify {} by routing metadata", some_skills(classified)))
    }
}
