//! Names a skill in the ClawHub registry.

use std::fmt;
use std::str::FromStr;

use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

pub(super) const DEFAULT_SITE: &str = "https://clawhub.ai";

/// Returns the address of the registry, which a variable can override.
pub(crate) fn clawhub_site(environment: &Environment) -> &str {
    environment
        .variable("CLAWHUB_REGISTRY")
        .and_then(|site| site.to_str())
        .unwrap_or(DEFAULT_SITE)
}

/// A skill on ClawHub, written `[OWNER/]SLUG[@VERSION]`. Slugs are not unique across owners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HubSkill {
    pub(super) owner: Option<String>,
    pub(super) slug: String,
    pub(crate) version: Option<String>,
}

impl HubSkill {
    /// Returns `[OWNER/]SLUG`.
    pub(crate) fn name(&self) -> String {
        match &self.owner {
            Some(owner) => format!("{owner}/{}", self.slug),
            None => self.slug.clone(),
        }
    }

    /// Returns the same skill at `version`, where `None` is the latest.
    pub(crate) fn at(self, version: Option<String>) -> Self {
        Self { version, ..self }
    }
}

impl FromStr for HubSkill {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('@').trim_end_matches('/');
        let invalid = || {
            Error::invalid(
                format!("`{text}` names no skill of ClawHub"),
                "write `clawhub:OWNER/SLUG`, or that with `@VERSION`",
            )
        };
        let (name, version) = match text.split_once('@') {
            Some((name, version)) => (name, Some(version)),
            None => (text, None),
        };
        let (owner, slug) = match name.split('/').collect::<Vec<_>>()[..] {
            [slug] => (None, slug),
            [owner, slug] | [owner, "skills", slug] => (Some(owner), slug),
            _ => return Err(invalid()),
        };
        if !(owner.is_none_or(is_word) && is_word(slug) && version.is_none_or(is_word)) {
            return Err(invalid());
        }
        Ok(Self {
            owner: owner.map(String::from),
            slug: slug.into(),
            version: version.map(String::from),
        })
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

impl fmt::Display for HubSkill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "clawhub:{}", self.name())?;
        if let Some(version) = &self.version {
            write!(f, "@{version}")?;
        }
        Ok(())
    }
}
