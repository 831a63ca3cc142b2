//! What rendering needs to know of a skill besides its files: from the catalog, or from a lock.

use std::collections::{BTreeMap, BTreeSet};

use super::{Member, RenderRequest};
use crate::catalog::{Category, Skill, SourceName};
use crate::git::GitUrl;
use crate::object::TreePath;
use crate::project::{Pin, PinOrigin};
use crate::render::links::RepoLocation;
use crate::skill::{SkillId, SkillRole};
use crate::source::Location;
use crate::util::error::Result;
use crate::util::name::{MAX_LENGTH, slugify};

const NO_SOURCE: &str = "local";

#[derive(Default)]
pub(crate) struct Labels {
    pub(crate) categories: BTreeSet<Category>,
    /// A slug that is the same on every machine.
    pub(crate) source: String,
    /// What its source gives it.
    pub(crate) skill_role: Option<SkillRole>,
    pub(crate) origin: Option<(Location, RepoLocation)>,
}

fn at_commit(url: &GitUrl, commit: &str, path: &TreePath) -> Option<(Location, RepoLocation)> {
    let location = Location::Git {
        url: url.clone(),
        reference: Some(commit.parse().ok()?),
    };
    Some((
        location,
        RepoLocation {
            repository: url.identity().into(),
            commit: commit.into(),
            path: path.clone(),
        },
    ))
}

/// Many repositories are just called `skills`, so their owner is named too.
fn slug_of(origin: Option<&(Location, RepoLocation)>) -> Option<String> {
    let mut names: Vec<_> = origin?.1.repository.rsplit(['/', ':']).take(2).collect();
    names.reverse();
    Some(slugify(&names.join("-"), MAX_LENGTH)).filter(|slug| !slug.is_empty())
}

impl Labels {
    fn of_pin(pin: &Pin) -> Self {
        let origin = match pin.without_overlay().origin {
            PinOrigin::Git {
                url, commit, path, ..
            } => at_commit(&url, &commit.to_string(), &path),
            PinOrigin::Project(_) | PinOrigin::Vendored => None,
        };
        let source = slug_of(origin.as_ref()).unwrap_or_else(|| NO_SOURCE.into());
        Self {
            categories: pin.categories.clone(),
            source,
            skill_role: pin.skill_role,
            origin,
        }
    }

    fn of_skill(
        skill: Skill,
        repositories: &BTreeMap<SourceName, GitUrl>,
        roles: &BTreeMap<SourceName, SkillRole>,
    ) -> Self {
        let origins = &skill.record.origins;
        let origin = origins.iter().find_map(|(name, origin)| {
            at_commit(
                repositories.get(name)?,
                origin.commit.as_ref()?,
                &origin.path,
            )
        });
        // A source's name ends in a hash.
        let label = || {
            Some(
                origins
                    .keys()
                    .next()?
                    .as_str()
                    .rsplit_once('-')?
                    .0
                    .to_owned(),
            )
        };
        let source = slug_of(origin.as_ref())
            .or_else(label)
            .unwrap_or_else(|| NO_SOURCE.into());
        let skill_role = skill
            .latest_origins()
            .keys()
            .find_map(|source| roles.get(source).copied());
        Self {
            categories: skill.record.curation.categories,
            source,
            skill_role,
            origin,
        }
    }
}

impl RenderRequest<'_> {
    pub(crate) fn labels(&self, members: &[Member]) -> Result<BTreeMap<SkillId, Labels>> {
        if let Some(project) = self.project {
            return Ok(project
                .lock
                .pins
                .iter()
                .map(|(id, pin)| (id.clone(), Labels::of_pin(pin)))
                .collect());
        }
        let catalog = &self.current.catalog;
        let sources = catalog
            .sources()?
            .into_iter()
            .filter(|(_, source)| source.kind == "git" && source.plugin.is_none());
        let repositories = sources
            .filter_map(|(name, source)| Some((name, source.url?.parse().ok()?)))
            .collect();
        let roles = catalog.role_overrides()?;
        let ids = members.iter().map(|member| member.id.clone()).collect();
        let mut labels = BTreeMap::from_iter(catalog.map_skills(ids, |skill| {
            (
                skill.id.clone(),
                Labels::of_skill(skill, &repositories, &roles),
            )
        })?);
        // A frozen assignment may have skills that the catalog no longer does.
        members.iter().for_each(|member| {
            _ = labels.entry(member.id.clone()).or_insert_with(|| Labels {
                source: NO_SOURCE.into(),
                ..Labels::default()
            })
        });
        Ok(labels)
    }

    /// Each skill that is required, with one that requires it.
    pub(crate) fn requirements(&self) -> Result<Vec<(SkillId, SkillId)>> {
        let needs: Vec<_> = match self.project {
            Some(project) => project
                .lock
                .pins
                .iter()
                .map(|(id, pin)| (id.clone(), pin.requires.clone()))
                .collect(),
            None => self
                .current
                .catalog
                .all_relations()?
                .into_iter()
                .map(|(id, links)| (id, links.requires))
                .collect(),
        };
        let pairs = needs
            .into_iter()
            .flat_map(|(id, all)| all.into_iter().map(move |needed| (needed, id.clone())));
        Ok(pairs.collect())
    }

    /// A lock has none, and a project's pages must not depend on whose catalog is at hand.
    pub(crate) fn scopes(&self) -> Result<BTreeMap<Category, String>> {
        let categories = if self.project.is_some() {
            BTreeMap::new()
        } else {
            self.current.catalog.categories()?
        };
        Ok(categories
            .into_iter()
            .map(|(category, record)| (category, record.description))
            .collect())
    }
}
