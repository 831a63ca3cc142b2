//! A path beneath the user's home folder, which means the same thing on each of their machines.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::object::TreePath;
use crate::platform::names::path_to_bytes;
use crate::util::environment::Environment;
use crate::util::path::RealPath;

/// What follows `~/` in a path. It is the only kind of local path that a shared catalog holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct HomePath(TreePath);

impl HomePath {
    /// Returns `None` if the absolute `path` is not beneath the user's home folder.
    pub(crate) fn of(path: &Path, environment: &Environment) -> Option<Self> {
        let home = environment.user_home()?;
        let rest = match path.strip_prefix(&home) {
            Ok(rest) => rest,
            Err(_) => path.strip_prefix(RealPath::resolve(&home).ok()?).ok()?,
        };
        let rest = TreePath::parse(path_to_bytes(rest)).ok()?;
        (!rest.is_root() && home.parent().is_some()).then_some(Self(rest))
    }

    /// Returns the absolute path on this machine.
    pub(crate) fn locate(&self, environment: &Environment) -> Option<PathBuf> {
        // On Windows these would name a drive, or hide a `..`.
        if self.0.is_root() || self.0.to_string().contains([':', '\\']) {
            return None;
        }
        Some(environment.user_home()?.join(&self.0))
    }

    /// Whether skills may be deployed here on the word of the catalog alone.
    ///
    /// Programs run what they find in some hidden folders, such as `~/.config/autostart`. So a folder
    /// among those must have a name that says what it is for.
    pub(crate) fn is_safe_as_target(&self) -> bool {
        let path = self.0.to_string().to_lowercase();
        let is_hidden = path
            .split('/')
            .any(|name| name.starts_with('.') || name == "appdata" || name == "library");
        !is_hidden || path.ends_with("skills") || path.ends_with("/skill")
    }
}

impl fmt::Display for HomePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "~/{}", self.0)
    }
}
