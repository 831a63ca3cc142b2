//! Names a skill in the ClawHub registry.

use std::fmt;
use std::str::FromStr;

use crate::object::TreePath;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

const DEFAULT_SITE: &str = "https://clawhub.ai";

/// Where ClawHub's command line notes what it has installed, now and under its earlier name.
pub(super) const ORIGIN_FILES: [&str; 2] = [".clawhub/origin.json", ".clawdhub/origin.json"];

/// Whether `path` is one of [`ORIGIN_FILES`].
pub(super) fn is_clawhub_record(path: &TreePath) -> bool {
    ORIGIN_FILES
        .iter()
        .any(|file| file.as_bytes() == path.as_bytes())
}

/// Whether the registry itself puts the file at `path` into a skill's archive. It writes the card
/// some time after a version is published, and may write it again.
pub(super) fn is_generated(path: &TreePath) -> bool {
    path.as_bytes() == b"_meta.json" || path.as_bytes().eq_ignore_ascii_case(b"skill-card.md")
}

/// Returns the address of the registry, which a variable can override.
pub(crate) fn clawhub_site(environment: &Environment) -> &str {
    environment
        .variable("CLAWHUB_REGISTRY")
        .and_then(|site| site.to_str())
        .unwrap_or(DEFAULT_SITE)
}

/// Whether `address` is the registry in use, or any address that ClawHub has had.
pub(super) fn is_clawhub(address: &str, environment: &Environment) -> bool {
    let address = address.trim_end_matches('/');
    let host = address.strip_prefix("https://").unwrap_or_default();
    let domain = host
        .trim_start_matches("auth.")
        .trim_start_matches("registry.");
    address == clawhub_site(environment).trim_end_matches('/')
        || matches!(domain, "clawhub.ai" | "clawhub.com" | "clawdhub.com")
}

/// A skill on ClawHub, written `[OWNER/]SLUG[@VERSION]`. Slugs are not unique across owners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HubSkill {
    pub(super) owner: Option<String>,
    pub(super) slug: String,
    pub(crate) version: Option<String>,
}

impl HubSkill {
    /// Returns the skill that a page of ClawHub shows, or `None` if `address` is no such page.
    pub(super) fn of_page(address: &str) -> Result<Option<Self>> {
        let address = address.replacen("://www.", "://", 1);
        let Some(rest) = address.strip_prefix(&format!("{DEFAULT_SITE}/")) else {
            return Ok(None);
        };
        let path = rest.split(['?', '#']).next().unwrap_or_default();
        // A skill's page has further pages beneath it, such as its security audit.
        let name = match path.split('/').collect::<Vec<_>>()[..] {
            [owner, "skills", slug, ..] if !slug.is_empty() => format!("{owner}/{slug}"),
            _ => path.into(),
        };
        name.parse().map(Some)
    }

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
