//! The kinds of runner that can answer a suite's prompts, and what they all take and give.

use std::path::PathBuf;

use super::record::Usage;
use super::sandbox::Sandbox;
use super::stop::Stop;
use super::suite::Case;
use super::workspace::Workspace;
use crate::platform::process::Bounds;
use crate::skill::{SkillId, Summary};
use crate::util::environment::Environment;
use crate::util::error::Result;

/// What answers the prompts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Runner {
    /// A line for `sh -c`, with the prompt on standard input and the answer on standard output.
    Command(String),
    ClaudeCode,
    Codex,
    /// One request to a model, with the skill's text as its instructions. It has no tools.
    Endpoint,
}

impl Runner {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Command(_) => "command",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Endpoint => "endpoint",
        }
    }

    /// Returns the folders of a workspace in which this runner finds skills.
    pub(super) fn skill_folders(&self) -> &'static [&'static str] {
        match self {
            Self::Command(_) => &[".agents/skills", ".claude/skills"],
            Self::ClaudeCode => &[".claude/skills"],
            Self::Codex => &[".agents/skills"],
            Self::Endpoint => &[],
        }
    }
}

/// One case to answer, with or without the skill.
pub(super) struct Task<'a> {
    pub(super) case: &'a Case,
    pub(super) id: &'a SkillId,
    /// `None` in a control without a skill.
    pub(super) skill: Option<Summary>,
    pub(super) workspace: &'a Workspace,
    pub(super) sandbox: &'a Sandbox,
    pub(super) environment: &'a Environment,
    pub(super) bounds: Bounds<'a>,
}

/// What a runner has made of a task.
#[derive(Default)]
pub(super) struct Response {
    pub(super) answer: String,
    /// `None` if the runner does not tell.
    pub(super) used_skill: Option<bool>,
    /// The model that the runner says it ran on.
    pub(super) model: Option<String>,
    pub(super) usage: Usage,
}

/// A [`Runner`] that has been found and set up.
pub(super) trait Backend: Sync {
    /// Answers one task. All that the runner prints is appended to `trace`.
    fn run(&self, task: &Task<'_>, trace: &mut String) -> Result<Response, Stop>;

    /// Returns a digest of all that makes two runners the same, apart from the model.
    fn digest(&self) -> String;

    /// Returns the files that a sandbox must let it read.
    fn needed_files(&self) -> &[PathBuf];
}
