//! The rules by which sets and targets choose skills.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Capability, Catalog, Category, Curation, SourceName};
use crate::util::error::{Error, Result};
use crate::util::name::{parsed_from_string, suggest};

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
                Test::Source(name) => *name = catalog.full_source_name(name)?,
                Test::Capability(capability) => catalog.check_capability(capability)?,
                Test::All | Test::Category(_) => {}
            }
            terms.insert(term);
        }
        Ok(Self(terms.into()))
    }
}

impl Catalog<'_> {
    /// Finds the one source that is named `typed`, with or without the hash that ends its name.
    fn full_source_name(&self, typed: &SourceName) -> Result<SourceName> {
        let names: Vec<_> = self.sources()?.into_iter().map(|(name, _)| name).collect();
        let is_meant = |name: &&SourceName| {
            *name == typed
                || name
                    .as_str()
                    .rsplit_once('-')
                    .is_some_and(|(label, _)| label == typed.as_str())
        };
        match names.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [name] => Ok(name.clone()),
            _ => Err(Error::not_found(
                format!("`{typed}` is not the name of one source"),
                suggest(
                    typed.as_str(),
                    names.iter().map(SourceName::as_str),
                    "see `skillstow source list`",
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

parsed_from_string!(Predicate);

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
            }?;
        }
        Ok(())
    }
}
