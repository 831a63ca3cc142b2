//! The ways in which a skill may have been installed before it was adopted.

use strum::{EnumString, IntoStaticStr};

/// What has put a skill into an agent's folder. The catalog stores these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Installer {
    #[strum(serialize = "gh skill")]
    GhSkill,
    Tome,
    Skillshare,
    /// The npm package `skills`.
    Skills,
    Apm,
    /// ClawHub's command line.
    ClawHub,
    /// The skill's folder is a clone of its repository.
    Git,
    /// No tool: the skill is a link to a folder, which is then its origin.
    #[strum(serialize = "a link")]
    Link,
}

impl Installer {
    /// Returns the name that is stored and shown.
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    /// Parses a stored name. Returns `None` for a tool that only a later release knows.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        name.parse().ok()
    }
}
