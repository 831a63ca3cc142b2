//! A skill's role says what kind of session it is for. A target can take only the skills of one
//! role.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::util::name::parsed_from_variant_names;

/// Whether a skill makes other skills, does the work itself, or serves both.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[schemars(!try_from)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum SkillRole {
    Meta,
    Operating,
    Shared,
}

parsed_from_variant_names!(SkillRole);

impl SkillRole {
    /// Reads the role from a skill's `metadata`. Returns `None` if the declared role is invalid.
    /// The plain key `role` has other uses, so an unknown word there is ignored.
    pub(super) fn declared(metadata: &Value) -> Option<Self> {
        let read = |value: &Value| value.as_str()?.parse().ok();
        match ["skill-role", "disco-role"]
            .iter()
            .find_map(|key| metadata.get(key))
        {
            Some(stated) => read(stated),
            None => read(&metadata["role"]).or(Some(Self::Operating)),
        }
    }

    /// Whether a target for this role takes a skill whose role is `other`. No target takes a skill
    /// with an invalid role, which is `None`.
    pub(crate) fn takes(self, other: Option<Self>) -> bool {
        other.is_some_and(|other| other == self || other == Self::Shared)
    }
}
