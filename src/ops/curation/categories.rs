//! Lists and edits the taxonomy, and puts skills into its categories.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Category;
use crate::curate::category::CategoryEdit;
use crate::curate::record::{EditRecords, RecordEdit};
use crate::curate::routing::ClassifyByRouting;
use crate::curate::selection::Selection;
use crate::curate::suggest::{Suggestion, Suggestions, suggestions};
use crate::curate::{Edit as _, Session};
use crate::home::Home;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// An area or a family of the taxonomy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct CategoryInfo {
    pub(crate) name: Category,
    pub(crate) description: String,
    pub(crate) keywords: BTreeSet<String>,
    /// How many skills are in it. An area counts those of its families too.
    pub(crate) skills: usize,
}

/// Lists the taxonomy, each area before its families.
pub(crate) fn list_categories(home: &Home) -> Result<Vec<CategoryInfo>> {
    let catalog = home.current()?.catalog;
    let labels = catalog.map_all_skills(|skill| skill.record.curation.categories)?;
    let infos = catalog
        .categories()?
        .into_iter()
        .map(|(name, record)| CategoryInfo {
            skills: labels
                .iter()
                .filter(|own| own.iter().any(|own| name.contains(own)))
                .count(),
            name,
            description: record.description,
            keywords: record.keywords,
        });
    let mut infos: Vec<_> = infos.collect();
    infos.sort_by(|a, b| a.name.area().cmp(b.name.area()));
    Ok(infos)
}

/// Plans adding a category, or giving one another description or other keywords.
pub(crate) fn plan_category_add(
    home: &Home,
    name: Category,
    description: Option<String>,
    keywords: BTreeSet<String>,
) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(
            CategoryEdit::Add {
                name,
                description,
                keywords,
            },
            None,
        ),
    )
}

/// Plans adding a small general taxonomy. Categories that exist stay as they are.
pub(crate) fn plan_starter_categories(home: &Home) -> Result<Plan<'_>> {
    make_plan(home, Request::of(CategoryEdit::LoadStarter, None))
}

/// Plans removing a category that no rule uses, from its skills too.
pub(crate) fn plan_category_remove(home: &Home, name: Category) -> Result<Plan<'_>> {
    make_plan(home, Request::of(CategoryEdit::Remove(name), None))
}

/// Proposes categories for the skills named, or else for all that have none.
pub(crate) fn suggest_categories(home: &Home, skills: &Selection) -> Result<Suggestions> {
    suggestions(&home.current()?.catalog, skills)
}

/// Plans putting skills into the categories that their routing metadata names, and adding those
/// that are missing.
pub(crate) fn plan_classify_by_routing(
    home: &Home,
    skills: Selection,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(ClassifyByRouting(skills), sync))
}

/// Plans putting each skill into the best of its `suggestions`, or into all that its routing metadata
/// names.
pub(crate) fn plan_classify_as_suggested<'a>(
    home: &'a Home,
    suggestions: &[Suggestion],
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let mut by_routing = Vec::new();
    let mut by_category = BTreeMap::<Category, Vec<SkillId>>::new();
    let mut count = 0;
    for best in suggestions.iter().dedup_by(|a, b| a.skill == b.skill) {
        count += 1;
        if best.from_routing {
            by_routing.push(best.skill.clone());
        } else {
            by_category
                .entry(best.category.clone())
                .or_default()
                .push(best.skill.clone());
        }
    }
    let edit = move |session: &mut Session<'_>| {
        ClassifyByRouting(Selection::Named(by_routing.clone())).apply(session)?;
        for (category, skills) in &by_category {
            let mut edit = RecordEdit::default();
            edit.curation.categories.insert(category.clone());
            let skills = Selection::Named(skills.clone());
            EditRecords { skills, edit }.apply(session)?;
        }
        Ok(format!(
            "Classify {} as suggested",
            pluralize(count, "skill")
        ))
    };
    make_plan(home, Request::of(edit, sync))
}
