//! Pairs a command with the values and the folder that it needs to run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::directive::Purpose;
use super::skill::RecipeSkill;
use super::terminal::Output;
use super::transcript::RecipeCommand;

/// A command that is ready to run.
#[derive(Clone)]
pub(crate) struct Call {
    /// The command as plans show it, and as the user consents to it.
    pub(super) listed: RecipeCommand,
    /// The values that the command refers to, by name.
    pub(super) values: BTreeMap<String, String>,
    /// The folder of the skill's files. It is `None` for a command of upstream's.
    pub(super) folder: Option<PathBuf>,
    /// What becomes of its output, if it gets the terminal.
    pub(super) in_terminal: Option<Output>,
    /// Whether it installs or builds something from the project's files, and so has to run again
    /// when those are restored.
    pub(super) is_build: bool,
}

impl Call {
    /// Creates a call of one of `skill`'s commands, with no values yet.
    pub(super) fn of(skill: &RecipeSkill, command: &str, purpose: Purpose) -> Self {
        // Consent covers the branches too, since the command may run files copied from them.
        let subject = serde_json::json!([skill.entry.tree, skill.entry.branches]).to_string();
        let listed = RecipeCommand {
            skill: Some(skill.id.clone()),
            purpose,
            command: command.into(),
            subject,
        };
        Self {
            listed,
            values: BTreeMap::new(),
            folder: Some(skill.folder.clone()),
            in_terminal: (purpose == Purpose::Step).then_some(Output::ShownAndKept),
            is_build: purpose == Purpose::Build,
        }
    }

    /// Creates a call of a command from upstream's description. `subject` names the code that the
    /// command comes with.
    pub(super) fn of_upstream(subject: &str, command: &str, purpose: Purpose) -> Self {
        let listed = RecipeCommand {
            skill: None,
            purpose,
            command: command.into(),
            subject: format!("{subject} {command}"),
        };
        Self {
            listed,
            values: BTreeMap::new(),
            folder: None,
            in_terminal: None,
            is_build: false,
        }
    }

    /// Marks the call as one that installs or builds something.
    pub(super) fn into_build(mut self) -> Self {
        self.is_build = true;
        self
    }

    pub(super) fn with_purpose(mut self, purpose: Purpose) -> Self {
        self.listed.purpose = purpose;
        self
    }
}
