//! What kind of session a skill is for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Error, Result};

/// Whether a skill makes other skills, does the work itself, or serves both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", try_from = "String")]
pub(crate) enum SkillRole {
    Meta,
    Operating,
    Shared,
}

impl SkillRole {
    /// Unset if what `metadata` says is invalid. Plain `role` has other uses, so there a word that
    /// is not ours says nothing.
    pub(super) fn declared(metadata: &Value) -> Option<Self> {
        let read = |value: &Value| value.as_str()?.parse().ok();
        match ["skill-role", "disco-role"].iter().find_map(|key| metadata.get(key)) {
            Some(stated) => read(stated),
            None => read(&metadata["role"]).or(Some(Self::Operating)),
        }
    }

    /// Whether a target for this role takes a skill that has `other`, if that is valid.
    pub(crate) fn takes(self, other: Option<Self>) -> bool {
        other.is_some_and(|other| other == self || other == Self::Shared)
    }
}

impl FromStr for SkillRole {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "meta" => Ok(Self::Meta),
            "operating" => Ok(Self::Operating),
            "shared" => Ok(Self::Shared),
            _ => Err(Error::invalid(
                format!("`{text}` is not `meta`, `operating` or `shared`"),
                "choose one of those",
            )),
        }
    }
}

impl TryFrom<String> for SkillRole {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for SkillRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Meta => "meta",
            Self::Operating => "operating",
            Self::Shared => "shared",
        })
    }
}
