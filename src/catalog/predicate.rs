//! The rules by which sets and targets choose skills.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Capability, Catalog, Category, Curation, SourceName};
use crate::git::without_credentials;
use crate::util::error::{Error, Result};
use crate::util::name::{suggest, without_digest};

/// Terms joined by `+`, all of which must hold: `category:code+!capability:shell`.
///
/// A term is `all`, `category:NAME`, `capability:NAME` or `source:NAME`, and `!` negates it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Predicate(Arc<BTreeSet<Term>>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    is_negated: bool,
    test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Test {
    All,
    Category(Category),
    Capability(Capability),
    Source(SourceName),
    /// A source as it was typed, such as `owner/repo`. [`Predicate::checked`] replaces it with its name.
    SourceAt(String),
}

impl Predicate {
    pub(crate) fn matches(&self, curation: &Curation, sources: &[SourceName]) -> bool {
        self.0.iter().all(|term| {
            let holds = match &term.test {
                Test::All => true,
                Test::Category(category) => {
                    curation.categories.iter().any(|own| category.contains(own))
                }
                Test::Capability(capability) => curation.capabilities.contains(capability),
                Test::Source(source) => sources.contains(source),
                Test::SourceAt(_) => false,
            };
            holds != term.is_negated
        })
    }

    pub(crate) fn categories(&self) -> impl Iterator<Item = &Category> {
        self.0.iter().filter_map(|term| {
            if let Test::Category(category) = &term.test {
                Some(category)
            } else {
                None
            }
        })
    }

    /// Refuses a name that `catalog` does not know, and expands the short names of sources.
    pub(crate) fn checked(&self, catalog: &Catalog<'_>) -> Result<Self> {
        catalog.check_categories(self.categories())?;
        let mut terms = BTreeSet::new();
        for mut term in self.0.iter().cloned() {
            match &mut term.test {
                Test::Source(name) => *name = catalog.full_source_name(name.as_str())?,
                Test::SourceAt(typed) => term.test = Test::Source(catalog.full_source_name(typed)?),
                Test::Capability(capability) => catalog.check_capability(capability)?,
                Test::All | Test::Category(_) => {}
            }
            terms.insert(term);
        }
        Ok(Self(terms.into()))
    }
}

impl Catalog<'_> {
    /// Finds the one source that `typed` means: by its name, with or without the hash that ends it,
    /// or as a person would type it.
    fn full_source_name(&self, typed: &str) -> Result<SourceName> {
        let sources = self.sources()?;
        let mut meant = Vec::new();
        for (name, record) in &sources {
            if name.as_str() == typed
                || without_digest(name.as_str()) == typed
                || record.short_name(name).eq_ignore_ascii_case(typed)
            {
                meant.push(name);
            }
        }
        match meant[..] {
            [name] => Ok(name.clone()),
            _ => Err(Error::not_found(
                format!("`{typed}` is not the name of one source"),
                suggest(
                    typed,
                    sources.iter().map(|(name, _)| name.as_str()),
                    "see `skillstow source list --verbose`",
                ),
            )),
        }
    }
}

impl From<Category> for Predicate {
    fn from(category: Category) -> Self {
        Self(
            BTreeSet::from([Term {
                is_negated: false,
                test: Test::Category(category),
            }])
            .into(),
        )
    }
}

impl From<Capability> for Predicate {
    fn from(capability: Capability) -> Self {
        Self(
            BTreeSet::from([Term {
                is_negated: false,
                test: Test::Capability(capability),
            }])
            .into(),
        )
    }
}

impl FromStr for Predicate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |why: &str| {
            Error::invalid(
                format!("`{text}` is not a valid rule: {why}"),
                "join terms with `+`, as in `category:code+!capability:shell`",
            )
        };
        let mut terms = BTreeSet::new();
        for word in text.split('+').map(str::trim) {
            let bare = word.strip_prefix('!').unwrap_or(word);
            let test = match bare.split_once(':') {
                None if word == "all" => Test::All,
                Some(("category", name)) => Test::Category(name.trim().parse()?),
                Some(("capability", name)) => Test::Capability(name.trim().parse()?),
                Some(("source", typed)) if typed.contains(['/', ':']) => {
                    Test::SourceAt(without_credentials(typed.trim()))
                }
                Some(("source", name)) => Test::Source(name.trim().parse()?),
                _ => {
                    return Err(invalid(
                        "a term is `all`, `category:NAME`, `capability:NAME` or `source:NAME`",
                    ));
                }
            };
            let is_negated = bare != word;
            if terms.contains(&Term {
                is_negated: !is_negated,
                test: test.clone(),
            }) {
                return Err(invalid("it contradicts itself"));
            }
            terms.insert(Term { is_negated, test });
        }
        Ok(Self(terms.into()))
    }
}

impl TryFrom<String> for Predicate {
    type Error = Error;

    /// Reads a stored rule, which names its sources as the catalog does.
    fn try_from(text: String) -> Result<Self> {
        let predicate: Self = text.parse()?;
        for term in predicate.0.iter() {
            if let Test::SourceAt(typed) = &term.test {
                return Err(Error::invalid(
                    format!("`{typed}` is not a valid source name"),
                    "in a file, give the name that `skillstow source list --verbose` shows",
                ));
            }
        }
        Ok(predicate)
    }
}

impl From<Predicate> for String {
    fn from(predicate: Predicate) -> Self {
        predicate.to_string()
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, term) in self.0.iter().enumerate() {
            if index > 0 {
                f.write_str("+")?;
            }
            if term.is_negated {
                f.write_str("!")?;
            }
            match &term.test {
                Test::All => write!(f, "all"),
                Test::Category(name) => write!(f, "category:{name}"),
                Test::Capability(name) => write!(f, "capability:{name}"),
                Test::Source(name) => write!(f, "source:{name}"),
                Test::SourceAt(typed) => write!(f, "source:{typed}"),
            }?;
        }
        Ok(())
    }
}
