//! Paths on this machine, with links resolved so that they can be compared.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result, if_found};

/// An absolute UTF-8 path that had no link in it when it was resolved. It need not exist.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct RealPath(Arc<Path>);

impl RealPath {
    /// Resolves the part of an absolute path that exists, and appends the rest.
    pub(crate) fn resolve(path: &Path) -> Result<Self> {
        let mut real = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            if real.is_symlink() {
                // A dangling link may point into an unmounted disk, so never create its target.
                real = if_found(fs_err::canonicalize(&real))?.ok_or_else(|| {
                    Error::invalid(
                        format!(
                            "`{}` is a link to something that does not exist",
                            real.display()
                        ),
                        "create the folder that it points to, or remove the link",
                    )
                })?;
            }
        }
        if real.to_str().is_none() {
            return Err(Error::invalid(
                format!("the path `{}` is not UTF-8", real.display()),
                "rename the folder, or use another one",
            ));
        }
        Ok(Self(real.into()))
    }

    /// Whether the two are the same, or one contains the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    /// Returns the paths among `others` that overlap this one, without scanning the whole set.
    pub(crate) fn overlapping<'a>(&self, others: &'a BTreeSet<Self>) -> Vec<&'a Self> {
        let mut found = Vec::new();
        for ancestor in self.ancestors().skip(1) {
            if let Some(other) = others.get(&Self(ancestor.into())) {
                found.push(other);
            }
        }
        // Paths are ordered by their components, so those beneath this one follow it directly.
        found.extend(
            others
                .range(self..)
                .take_while(|other| other.starts_with(self)),
        );
        found
    }

    /// Returns the last component, which is empty for the root.
    pub(crate) fn last_name(&self) -> &str {
        self.file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }
}

impl Deref for RealPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for RealPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for RealPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
