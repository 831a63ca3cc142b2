//! How a target is filled with the skills that it gets.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::skill::{SkillId, SkillRole};
use crate::util::error::{Error, Result};
use crate::util::name::parsed_from_variant_names;

/// What an agent finds in a target.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[schemars(!try_from)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Mode {
    /// Each skill as it is.
    #[default]
    Copy,
    /// One generated skill, which leads to the others. Those are hidden from its listing.
    Router,
    /// Each skill's frontmatter, and the path of a copy in the home.
    Stub,
}

parsed_from_variant_names!(Mode);

/// How skills are rendered into one folder, which several targets may share.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Presentation {
    pub(crate) mode: Mode,
    /// The skills that stay listed beside a router.
    pub(crate) visible: BTreeSet<SkillId>,
    /// The skills of libraries that get no stub.
    pub(crate) omit: BTreeSet<SkillId>,
    /// If set, the folder gets only skills of this role, and shared ones.
    pub(crate) skill_role: Option<SkillRole>,
    /// Whether links that leave a skill become URLs at its commit.
    pub(crate) pin_links: bool,
    /// The agents that are known to read the folder.
    pub(crate) agents: BTreeSet<String>,
}

impl Presentation {
    /// Whether skills go there exactly as they are, each by itself.
    pub(crate) fn is_plain(&self) -> bool {
        self.mode == Mode::Copy && self.skill_role.is_none() && !self.pin_links
    }

    /// Adds the choices of another target at the same folder. A target that keeps the default goes
    /// along with the other, and two different choices are an error.
    pub(crate) fn unite(&mut self, other: Self) -> Result<()> {
        let modes_differ =
            self.mode != Mode::Copy && other.mode != Mode::Copy && self.mode != other.mode;
        let roles_differ = self.skill_role.is_some()
            && other.skill_role.is_some()
            && self.skill_role != other.skill_role;
        if modes_differ || roles_differ {
            return Err(Error::invalid(
                "two targets share a folder, and have different modes or skill roles",
                "give them the same, or separate folders",
            ));
        }
        if other.mode != Mode::Copy {
            self.mode = other.mode;
        }
        self.skill_role = self.skill_role.or(other.skill_role);
        self.pin_links |= other.pin_links;
        self.visible.extend(other.visible);
        self.omit.extend(other.omit);
        self.agents.extend(other.agents);
        Ok(())
    }
}

/// Which skills of one library are to have stubs. Those in neither set stay as they are.
#[derive(Clone, Default)]
pub(crate) struct StubChoice {
    pub(crate) chosen: BTreeSet<SkillId>,
    pub(crate) omitted: BTreeSet<SkillId>,
}

impl StubChoice {
    /// Returns a target's `omit` list after this choice.
    pub(crate) fn applied_to(&self, omit: &BTreeSet<SkillId>) -> BTreeSet<SkillId> {
        &(omit - &self.chosen) | &self.omitted
    }
}
