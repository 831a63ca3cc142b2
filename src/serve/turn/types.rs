//! What a turn is asked for, and what it gives.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::serve::audience::Audience;
use crate::skill::SkillId;
use crate::util::notice::Warning;

/// How a turn is served.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TurnOptions {
    /// Whose turn it is.
    pub audience: Audience,
    /// The most bytes that the agent takes.
    pub room: usize,
    /// Where the agent works, if not in the current folder.
    pub workspace: Option<PathBuf>,
    /// Whether the turn joins the count of what was served.
    pub is_counted: bool,
    /// Whether the agent turns `<` and `>` into entities, which would spoil a skill's commands.
    pub(crate) escapes_markup: bool,
    /// Whether the agent has not asked for skills, and so gets none that it lists itself.
    pub(crate) is_unasked: bool,
    /// The agent's id for its session, in which each body is served only once.
    pub(crate) session: Option<String>,
}

impl Default for TurnOptions {
    fn default() -> Self {
        Self {
            audience: Audience::default(),
            room: 36_000,
            workspace: None,
            is_counted: true,
            escapes_markup: false,
            is_unasked: false,
            session: None,
        }
    }
}

/// What an agent is given for one prompt.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Turn {
    /// The Markdown for the agent. It is empty if no skill fits.
    pub text: String,
    /// The skills that the text serves, best first.
    pub skills: Vec<ServedSkill>,
    /// The stages that failed, and that the turn went on without.
    pub warnings: Vec<Warning>,
}

/// A skill in a turn.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ServedSkill {
    /// The skill.
    pub id: SkillId,
    /// `catalog`, `folder`, `skillhub` or `clawhub`.
    pub(crate) from: &'static str,
    /// The skill's verified copy. A registry's skill that is only named has none.
    pub path: Option<PathBuf>,
    /// Whether the skill's body is in the text, and not only its description.
    pub whole: bool,
}

impl ServedSkill {
    /// Where it came from: `catalog`, `folder`, or a registry such as `skillhub`.
    pub fn origin(&self) -> &str {
        self.from
    }
}
