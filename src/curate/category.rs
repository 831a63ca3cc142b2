//! Maintaining the taxonomy.

use std::collections::BTreeSet;

use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Category, CategoryRecord, Predicate};
use crate::util::error::{Error, Result};

pub(crate) enum CategoryEdit {
    /// Also changes one that exists.
    Add { name: Category, description: Option<String>, keywords: BTreeSet<String> },
    /// Adds those of the starter taxonomy that are missing.
    LoadStarter,
    /// Its skills lose it. An area takes its families along.
    Remove(Category),
}

impl Edit for CategoryEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        match self {
            Self::Add { name, description, keywords } => {
                change(session, name, |record| {
                    description.iter().for_each(|text| record.description.clone_from(text));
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
                let known = session.draft.base.categories()?;
                for row in include_str!("categories.tsv")
                    .lines()
                    .map(|line| line.split('\t').collect::<Vec<_>>())
                {
                    let [name, description, keywords] = row[..] else { continue };
                    let name = name.parse()?;
                    if !known.contains_key(&name) {
                        change(session, &name, |record| {
                            record.description = description.into();
                            record.keywords = keywords
                                .split(',')
                                .filter(|word| *word != "-")
                                .map(String::from)
                                .collect();
                        })?;
                    }
                }
                Ok("Add the starter categories".into())
            }
            Self::Remove(name) => {
                remove(session, name).map(|()| format!("Remove the category {name}"))
            }
        }
    }
}

pub(super) fn change(
    session: &mut Session<'_>,
    name: &Category,
    change: impl FnOnce(&mut CategoryRecord),
) -> Result<()> {
    session.draft.edit(CatalogDir::Categories.path(name.area()), |area: &mut CategoryRecord| {
        match name.family() {
            Some(family) => change(area.families.entry(family.into()).or_default()),
            None => change(area),
        }
    })
}

fn remove(session: &mut Session<'_>, name: &Category) -> Result<()> {
    let catalog = session.draft.base.clone();
    catalog.check_categories([name])?;
    for (subject, demand) in catalog.requests(&session.settings)? {
        if demand.current_rules().flat_map(Predicate::categories).any(|used| name.contains(used)) {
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
        Some(family) => session
            .draft
            .edit(path, |area: &mut CategoryRecord| _ = area.families.remove(family))?,
        None => session.draft.set(path, None),
    }
    Ok(())
}
