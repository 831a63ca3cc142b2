//! Asks each tool's files in turn about an installed skill.

use super::context::{Importers, Installed, Origin};
use super::installer::Installer;
use super::{apm, clawhub, gh_skill, git_clone, skills, skillshare, tome};
use crate::object::TreePath;
use crate::source::Location;
use crate::source::recorded::RecordedHash;

/// A skill's origin, according to the tool that installed it.
#[derive(Clone)]
pub(crate) struct Recovered {
    pub(crate) tool: Installer,
    pub(crate) location: Location,
    /// The skill's folder in the source.
    pub(crate) path: TreePath,
    /// The version that the tool says it installed.
    pub(crate) hash: Option<RecordedHash>,
}

type Recover = fn(&mut Importers<'_>, &Installed<'_>) -> Option<Origin>;

/// Tools that know a skill by its bytes or its real path come before those that know only its name.
const TOOLS: [(Installer, Recover); 7] = [
    (Installer::GhSkill, gh_skill::recover),
    (Installer::Tome, tome::recover),
    (Installer::Skillshare, skillshare::recover),
    (Installer::Git, git_clone::recover),
    (Installer::ClawHub, clawhub::recover),
    (Installer::Skills, skills::recover),
    (Installer::Apm, apm::recover),
];

impl Importers<'_> {
    /// Returns the origin of `skill`, if any tool has a record of it.
    pub(crate) fn recover(&mut self, skill: &Installed<'_>) -> Option<Recovered> {
        for (tool, recover) in TOOLS {
            if let Some(Origin {
                location,
                path,
                hash,
            }) = recover(self, skill)
            {
                return Some(Recovered {
                    tool,
                    location,
                    path,
                    hash,
                });
            }
        }
        None
    }
}
