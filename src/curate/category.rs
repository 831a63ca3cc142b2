//! The edits of `category`. A category is an area, or a family within an area, and each area has one
//! record that holds its families too.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Category, CategoryRecord, Predicate};
use crate::util::error::{Error, Result};

pub(crate) enum CategoryEdit {
    /// Adds a category, or changes one that exists.
    Add {
        name: Category,
        description: Option<String>,
        keywords: BTreeSet<String>,
    },
    /// Adds the built-in categories that the catalog lacks.
    LoadStarter,
    /// Removes a category from the catalog and its skills. An area takes its families along.
    Remove(Category),
}

impl Edit for CategoryEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        match self {
            Self::Add {
                name,
                description,
                keywords,
            } => {
                edit_category(session, name, |record| {
                    if let Some(description) = description {
                        record.description.clone_from(description);
                    }
                    if !keywords.is_empty() {
                        record.keywords = keywords
                            .iter()
                            .map(|word| word.trim().to_lowercase())
                            .filter(|word| !word.is_empty())
                            .collect();
                    }
                })?;
                Ok(format!("Add the category {name}"))
            }
            Self::LoadStarter => {
                add_starter_categories(session)?;
                Ok("Add the starter categories".into())
            }
            Self::Remove(name) => {
                remove_category(session, name)?;
                Ok(format!("Remove the category {name}"))
            }
        }
    }
}

/// Changes the record of a category, which is created if there is none.
pub(super) fn edit_category(
    session: &mut Session<'_>,
    name: &Category,
    change: impl FnOnce(&mut CategoryRecord),
) -> Result<()> {
    session.draft.edit(
        CatalogDir::Categories.path(name.area()),
        |area: &mut CategoryRecord| match name.family() {
            Some(family) => change(area.families.entry(family.into()).or_default()),
            None => change(area),
        },
    )
}

fn add_starter_categories(session: &mut Session<'_>) -> Result<()> {
    let known = session.draft.base.categories()?;
    for line in include_str!("categories.tsv").lines() {
        let Some((name, description, keywords)) = line.split('\t').collect_tuple() else {
            continue;
        };
        let name = name.parse()?;
        if known.contains_key(&name) {
            continue;
        }
        edit_category(session, &name, |record| {
            record.description = description.into();
            // The table has a dash where there are no keywords.
            record.keywords = keywords
                .split(',')
                .filter(|word| *word != "-")
                .map(String::from)
                .collect();
        })?;
    }
    Ok(())
}

fn remove_category(session: &mut Session<'_>, name: &Category) -> Result<()> {
    let catalog = session.draft.base.clone();
    catalog.check_categories([name])?;
    for (subject, request) in catalog.requests(&session.settings)? {
        if request
            .current_rules()
            .flat_map(Predicate::categories)
            .any(|used| name.contains(used))
        {
            return Err(Error::invalid(
                format!("a rule of the {subject} uses the category `{name}`"),
                "remove that rule first",
            ));
        }
    }
    for mut skill in catalog.skills()? {
        let categories = &mut skill.record.curation.categories;
        if categories.iter().any(|own| name.contains(own)) {
            categories.retain(|own| !name.contains(own));
            session.draft.put_skill(&skill)?;
        }
    }
    let path = CatalogDir::Categories.path(name.area());
    match name.family() {
        Some(family) => session.draft.edit(path, |area: &mut CategoryRecord| {
            area.families.remove(family);
        })?,
        None => session.draft.set(path, None),
    }
    Ok(())
}
