//! The labels of skills: categories, which are maintained, and capabilities, which are free words.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Catalog;
use super::layout::CatalogDir;
use crate::util::error::{Error, Result};
use crate::util::name::{is_slug, slug_type, suggest};

slug_type! {
    /// Something that a skill does, or that a target offers to its skills.
    pub(crate) Capability, "capability"
}

/// `area`, or `area/family`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub(crate) struct Category(Box<str>);

impl Category {
    /// The name as text.
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The first level.
    pub(crate) fn area(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(area, _)| area)
    }

    /// The second level, if it has one.
    pub(crate) fn family(&self) -> Option<&str> {
        self.0.split_once('/').map(|(_, family)| family)
    }

    /// Whether `other` is this category, or a family of it.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        self == other || self.as_str() == other.area()
    }
}

impl TryFrom<String> for Category {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if text.splitn(2, '/').all(is_slug) {
            return Ok(Self(text.into()));
        }
        Err(Error::invalid(
            format!("`{text}` is not a valid category"),
            "write `area` or `area/family`, in lowercase letters, digits and hyphens",
        ))
    }
}

impl FromStr for Category {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// An area with its families, or one family.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CategoryRecord {
    /// What belongs in the category. It is written even if empty, since an empty record has no
    /// file.
    pub(crate) description: String,
    /// Words that suggest the category.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) keywords: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) families: BTreeMap<String, Self>,
}

impl Catalog<'_> {
    /// Every area and every family.
    pub(crate) fn categories(&self) -> Result<BTreeMap<Category, CategoryRecord>> {
        let mut all = BTreeMap::new();
        for (area, mut record) in
            self.documents::<Category, CategoryRecord>(CatalogDir::Categories)?
        {
            for (family, record) in std::mem::take(&mut record.families) {
                all.insert(format!("{area}/{family}").parse()?, record);
            }
            all.insert(area, record);
        }
        Ok(all)
    }

    /// Fails on the first of `typed` that the catalog does not have.
    pub(crate) fn check_categories<'c>(
        &self,
        typed: impl IntoIterator<Item = &'c Category>,
    ) -> Result<()> {
        let known = self.categories()?;
        let Some(unknown) = typed
            .into_iter()
            .find(|category| !known.contains_key(category))
        else {
            return Ok(());
        };
        let advice = format!("run `skillstow category add {unknown}`");
        let hint = match known
            .keys()
            .find(|category| category.family() == Some(unknown.as_str()))
        {
            Some(whole) => format!("did you mean `{whole}`? If not, {advice}"),
            None => suggest(
                unknown.as_str(),
                known.keys().map(Category::as_str),
                &advice,
            ),
        };
        Err(Error::not_found(
            format!("the catalog has no category `{unknown}`"),
            hint,
        ))
    }

    /// Fails unless some skill has the capability. Capabilities have no records of their own.
    pub(crate) fn check_capability(&self, typed: &Capability) -> Result<()> {
        let skills = self.all_candidates()?;
        let mut known = BTreeSet::new();
        for skill in &skills {
            known.extend(&skill.labels.curation.capabilities);
        }
        if known.contains(typed) {
            return Ok(());
        }
        let advice =
            format!("give it to one with `skillstow record edit SKILL --capability {typed}`");
        Err(Error::not_found(
            format!("no skill has the capability `{typed}`"),
            suggest(
                typed.as_str(),
                known.iter().map(|known| known.as_str()),
                &advice,
            ),
        ))
    }
}
