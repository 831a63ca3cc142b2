//! Collects what a run did, or what a dry run would do, for the report.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::directive::Purpose;
use super::inputs::ValueKey;
use super::values::Secrets;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::notice::{Need, Notices};

/// What becomes of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum StepState {
    Apply,
    /// It is there already.
    Skip,
    /// It depends on what a command does, so the plan cannot show it.
    Later,
    /// It is left to a person or an agent.
    NotDone,
}

/// One block of one skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct RecipeStep {
    pub(crate) skill: SkillId,
    /// The block's line in the skill's `SKILL.md`.
    pub(crate) line: usize,
    pub(crate) state: StepState,
    pub(crate) what: String,
}

/// A command as it is written, with no value filled in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct RecipeCommand {
    /// The skill that it belongs to, or null if it is the upstream project's own.
    pub(crate) skill: Option<SkillId>,
    pub(crate) purpose: Purpose,
    pub(crate) command: String,
    /// Identifies the code that the command comes with. Consent is tied to it.
    #[serde(skip)]
    pub(super) subject: String,
}

/// How one test fared.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct RecipeTest {
    /// The skill that it belongs to, or null if it is the upstream project's own.
    pub(crate) skill: Option<SkillId>,
    pub(crate) command: String,
    /// Why the test failed, with the end of its output.
    pub(crate) failure: Option<String>,
}

/// All that an interpreter has to report: its steps, commands, tests and warnings.
#[derive(Clone, Default)]
pub(crate) struct Transcript {
    pub(crate) steps: Vec<RecipeStep>,
    /// The commands that were run, or that would be after a dry run.
    pub(crate) commands: Vec<RecipeCommand>,
    pub(crate) tests: Vec<RecipeTest>,
    pub(crate) notices: Notices,
    /// The values to hide in every message.
    pub(super) secrets: Secrets,
    /// The values that nobody gave, each with its question.
    pub(super) missing_values: BTreeMap<ValueKey, String>,
    /// The values that are not secret.
    pub(crate) public: BTreeSet<ValueKey>,
}

impl RecipeTest {
    /// Returns the failure as a need, or `None` if the test passed.
    pub(crate) fn need(&self) -> Option<Need> {
        let failure = self.failure.as_ref()?;
        let message = match &self.skill {
            Some(id) => format!("`{id}`: {failure}"),
            None => format!("upstream's own test: {failure}"),
        };
        Some(Need::manual(Code::TestFailed, message))
    }
}
