//! The edit that puts skills into the categories that their routing metadata names.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::category::edit_category;
use super::selection::Selection;
use super::{Edit, Session};
use crate::authoring::ROUTING;
use crate::authoring::routing::{Route, Routing};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::some_skills;

/// Adds categories to the catalog and to these skills. Nothing is changed or taken away.
pub(crate) struct ClassifyByRouting(pub(crate) Selection);

impl Edit for ClassifyByRouting {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let Self(selection) = self;
        let catalog = session.draft.base.clone();
        let skills = selection.skills(&catalog)?;
        let mut known: BTreeSet<_> = catalog.categories()?.into_keys().collect();
        let routings = skills
            .par_iter()
            .map(|skill| Routing::of(catalog.store, skill));
        let routings = routings.collect::<Result<Vec<_>>>()?;

        let mut classified = Vec::new();
        for (mut skill, routing) in skills.into_iter().zip(routings) {
            let routes = match routing {
                Routing::Routes(routes) => routes,
                Routing::Absent => Vec::new(),
                Routing::Malformed(warning) => {
                    session.notices.warnings.push(warning);
                    continue;
                }
            };
            if routes.is_empty() && *selection != Selection::All {
                let message = format!("`{}` names no category in a `{ROUTING}`", skill.id);
                session.notices.warn(Code::RoutingMetadata, message);
            }
            let mut is_changed = false;
            for Route {
                category,
                area,
                family,
            } in routes
            {
                let area_category = category.area().parse()?;
                for (name, title) in [(area_category, area), (category.clone(), family)] {
                    if !known.contains(&name) {
                        edit_category(session, &name, |record| record.description = title)?;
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
        Ok(format!(
            "Classify {} by routing metadata",
            some_skills(classified)
        ))
    }
}
