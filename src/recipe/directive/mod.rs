//! The steps of a recipe, each of which is one `nc:` block of a skill.

mod parse;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub(super) use self::parse::names_given_by;
pub(crate) use self::parse::parse;
use super::dependency::Dependencies;
use super::document::Format;
use super::hunk::Hunk;
use super::pattern::Pattern;
use crate::git::GitRef;
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::util::text::one_line;

/// The environment file that a step uses unless it names another.
pub(super) const ENV_FILE: &str = ".env";

/// One `nc:` block of a skill.
pub(crate) struct Step {
    /// The number of the block's opening line in `SKILL.md`.
    pub(crate) line: usize,
    pub(super) when: Option<Guard>,
    pub(super) action: Action,
    /// The block's attributes that mean nothing to any kind of step.
    pub(super) unknown: Vec<String>,
}

/// A `when:NAME=VALUE` attribute. The step is done only if that value is known and equal.
pub(super) struct Guard {
    pub(super) name: String,
    pub(super) value: String,
}

/// One line of an `nc:copy` block, which names a file or a folder.
pub(crate) struct CopiedPath {
    pub(crate) from: TreePath,
    pub(crate) to: TreePath,
}

/// One value that a command's output gives.
pub(super) struct Capture {
    pub(super) name: String,
    /// The value's path in the output, read as JSON. Without one, the value is all of the output.
    pub(super) path: Option<String>,
}

/// What a step does.
pub(crate) enum Action {
    /// Copies files from the skill, or from a git branch.
    Copy {
        branch: Option<Branch>,
        files: Vec<CopiedPath>,
    },
    /// Adds lines at the end of a file, or before the line that closes the region `marker`.
    Append {
        to: TreePath,
        marker: Option<String>,
        lines: Vec<String>,
    },
    Patch {
        to: TreePath,
        hunks: Vec<Hunk>,
        text: PatchText,
    },
    Delete(Vec<TreePath>),
    /// Sets keys of an environment file, each from a template.
    Env {
        to: TreePath,
        pairs: Vec<(String, String)>,
    },
    Merge(Merge),
    Depend(Dependencies),
    Run(Run),
    Prompt(Prompt),
    /// Tells a person to do something.
    Operator(String),
    /// Lists the skills of a recipe in order, each with the skills that it needs.
    Recipe(Vec<(SkillId, Vec<SkillId>)>),
    /// A kind of block that only an agent can carry out, from the prose around it.
    Unknown(String),
}

/// What `{{name}}` means in the lines of a patch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PatchText {
    /// `{{name}}` is the file's own text.
    Literal,
    /// `{{name}}` stands for a value.
    Template,
}

/// The git branch that an `nc:copy` block takes its files from.
#[derive(Clone)]
pub(crate) struct Branch {
    pub(crate) name: GitRef,
    /// The commit at which the skill itself pins the branch.
    pub(crate) commit: Option<GitRef>,
}

/// An `nc:json-merge` or `nc:toml-merge` block.
pub(crate) struct Merge {
    pub(super) into: TreePath,
    pub(super) format: Format,
    /// The keys that lead to the place in the document.
    pub(super) at: Vec<String>,
    /// If set, `value` is an element for the list at that place, and this field identifies it.
    pub(super) key: Option<String>,
    pub(super) value: Value,
}

/// An `nc:run` block.
pub(crate) struct Run {
    pub(crate) purpose: Purpose,
    pub(crate) commands: Vec<String>,
    /// The values that the output of the last command gives.
    pub(super) captures: Vec<Capture>,
    pub(super) validate: Option<Pattern>,
    /// The command that takes these back when the skill is removed.
    pub(super) undo: Option<String>,
}

/// What a command is for, which decides when it is run.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Purpose {
    /// It may change the project's files.
    #[serde(alias = "refresh")]
    Change,
    Check,
    Build,
    Test,
    Fetch,
    External,
    Restart,
    Wire,
    /// It needs a person at the terminal.
    Step,
    Remove,
    Migration,
}

/// An `nc:prompt` block, which asks for a value.
pub(crate) struct Prompt {
    pub(crate) name: String,
    pub(crate) is_secret: bool,
    pub(super) question: String,
    pub(super) validate: Option<Pattern>,
    pub(super) normalize: fn(&str) -> String,
    /// The key in `.env` that may hold the value already.
    pub(super) reuse: Option<String>,
}

impl Purpose {
    /// Whether such a command acts beyond the project, so that a replay must not repeat it.
    pub(super) fn reaches_outside(self) -> bool {
        matches!(
            self,
            Self::Fetch | Self::External | Self::Restart | Self::Wire | Self::Step
        )
    }

    pub(super) fn is_test(self) -> bool {
        matches!(self, Self::Build | Self::Test)
    }
}

impl Step {
    /// Returns the files that the step may write.
    pub(super) fn paths(&self) -> Vec<TreePath> {
        match &self.action {
            Action::Copy { files, .. } => files.iter().map(|file| file.to.clone()).collect(),
            Action::Append { to, .. } | Action::Patch { to, .. } | Action::Env { to, .. } => {
                vec![to.clone()]
            }
            Action::Merge(merge) => vec![merge.into.clone()],
            Action::Delete(paths) => paths.clone(),
            _ => Vec::new(),
        }
    }

    /// Says what the step does in a few words, with no value filled in.
    pub(super) fn describe(&self) -> String {
        let some = |names: Vec<String>| one_line(&names.join(", "), 100);
        let paths = some(self.paths().iter().map(ToString::to_string).collect());
        match &self.action {
            Action::Copy {
                branch: Some(branch),
                ..
            } => {
                format!("copy {paths} from the branch {}", branch.name)
            }
            Action::Copy { .. } => format!("copy {paths}"),
            Action::Append {
                marker: Some(marker),
                ..
            } => {
                format!("insert into {paths} at {marker}")
            }
            Action::Append { .. } => format!("append to {paths}"),
            Action::Patch { .. } => format!("patch {paths}"),
            Action::Delete(_) => format!("delete {paths}"),
            Action::Env { pairs, .. } => format!(
                "set {} in {paths}",
                some(pairs.iter().map(|(key, _)| key.clone()).collect())
            ),
            Action::Merge(_) => format!("merge into {paths}"),
            Action::Depend(dependencies) => format!("depend on {}", some(dependencies.specs())),
            Action::Run(run) => format!("run {}", some(run.commands.clone())),
            Action::Prompt(prompt) => format!("ask for {}", prompt.name),
            Action::Operator(text) => text.clone(),
            Action::Recipe(_) => "apply its skills".into(),
            Action::Unknown(kind) => format!("follow the prose around `nc:{kind}`"),
        }
    }
}

impl Run {
    /// Returns the values that stand for having done an interactive step by hand. One at `line` that
    /// captures nothing has a name of its own.
    pub(super) fn names_of_results(&self, line: usize) -> Vec<String> {
        if self.captures.is_empty() {
            return vec![format!("step_{line}")];
        }
        self.captured_names().collect()
    }

    pub(super) fn captured_names(&self) -> impl Iterator<Item = String> {
        self.captures.iter().map(|capture| capture.name.clone())
    }
}

impl CopiedPath {
    /// Returns where `source`, which is at or beneath `from`, is copied to.
    pub(super) fn destination(&self, source: &TreePath) -> TreePath {
        let within = source.names().skip(self.from.names().count());
        within.fold(self.to.clone(), |path, name| path.join(&name))
    }
}
