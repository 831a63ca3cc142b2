//! Names a package in an npm registry.

use std::fmt;
use std::str::FromStr;

use js_semver::Range;

use crate::util::error::{Error, Result};

/// The most bytes that npm allows in a package's name.
const MAX_NAME: usize = 214;

/// An npm package, written `[@SCOPE/]NAME[@WANTED]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NpmPackage {
    name: String,
    /// A version, a range of versions or a dist-tag. `None` stands for the latest version.
    wanted: Option<String>,
}

impl NpmPackage {
    /// Returns `[@SCOPE/]NAME`.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Returns the version, range or dist-tag, if one is named.
    pub(crate) fn wanted(&self) -> Option<&str> {
        self.wanted.as_deref()
    }

    /// Whether a range is wanted, and `version` is within it.
    pub(crate) fn admits(&self, version: &str) -> bool {
        let range = self
            .wanted()
            .and_then(|wanted| wanted.parse::<Range>().ok());
        range
            .zip(version.parse().ok())
            .is_some_and(|(range, version)| range.satisfies(&version))
    }

    /// Returns `@SCOPE`, if the package has a scope.
    pub(super) fn scope(&self) -> Option<&str> {
        let (scope, _) = self.name.split_once('/')?;
        Some(scope)
    }

    pub(crate) fn name_without_scope(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Returns the same package at another version, range or dist-tag.
    pub(crate) fn at(&self, wanted: Option<&str>) -> Result<Self> {
        let wanted = wanted.map(str::trim).filter(|text| !text.is_empty());
        if let Some(text) = wanted
            && !is_word(text)
            && text.parse::<Range>().is_err()
        {
            // The text is not shown, since it may be a URL with a password.
            return Err(Error::invalid(
                format!("what follows `{}@` is no version, range or tag", self.name),
                "write one such as `1.2.0`, `^1.2` or `next`, and choose skills with `--skill`",
            ));
        }
        Ok(Self {
            name: self.name.clone(),
            wanted: wanted.map(String::from),
        })
    }
}

impl FromStr for NpmPackage {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, wanted) = match text.match_indices('@').find(|(index, _)| *index > 0) {
            Some((index, _)) => (&text[..index], Some(&text[index + 1..])),
            None => (text, None),
        };
        let is_valid = match name.strip_prefix('@') {
            Some(scoped) => scoped
                .split_once('/')
                .is_some_and(|(scope, name)| is_word(scope) && is_word(name)),
            None => is_word(name),
        };
        if !is_valid || name.len() > MAX_NAME {
            return Err(Error::invalid(
                "what follows `npm:` is not a package's name",
                "write `npm:NAME` or `npm:@SCOPE/NAME`, or either with `@VERSION`",
            ));
        }
        let package = Self {
            name: name.into(),
            wanted: None,
        };
        package.at(wanted)
    }
}

/// Whether `text` can be one segment of a URL's path as it is.
fn is_word(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('.')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.~".contains(c))
}

impl fmt::Display for NpmPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "npm:{}", self.name)?;
        if let Some(wanted) = &self.wanted {
            write!(f, "@{wanted}")?;
        }
        Ok(())
    }
}
