//! What each kind of `nc:` block asks for. A skill is read whole before any of it is done.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::dependency::Dependencies;
use super::document::Format;
use super::fence::{Fence, fences};
use super::lines::Hunk;
use super::pattern::Pattern;
use super::shell;
use super::values::{is_name, references};
use super::worktree::project_path;
use crate::git::GitRef;
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

pub(crate) const ENV_FILE: &str = ".env";
const ATTRIBUTES: &str = "at capture choices commit cwd effect flags from-branch into key manager normalize remove reuse to validate when";

pub(crate) struct Step {
    pub(crate) line: usize,
    /// It is done only if that value is known, and equals that text.
    pub(super) when: Option<(String, String)>,
    pub(crate) action: Action,
    /// The attributes that no step has.
    pub(super) unknown: Vec<String>,
}

pub(crate) enum Action {
    /// From the skill, or from a branch. Each is a source and a destination.
    Copy {
        branch: Option<Branch>,
        files: Vec<[TreePath; 2]>,
    },
    Append {
        to: TreePath,
        marker: Option<String>,
        lines: Vec<String>,
    },
    Patch {
        to: TreePath,
        hunks: Vec<Hunk>,
        /// Whether `{{name}}` in its lines is a value, and not the file's own text.
        takes_values: bool,
    },
    Delete(Vec<TreePath>),
    Env {
        to: TreePath,
        pairs: Vec<(String, String)>,
    },
    Merge(Merge),
    Depend(Dependencies),
    Run(Run),
    Prompt(Prompt),
    Operator(String),
    /// The skills of a recipe in order, each with those that it needs.
    Recipe(Vec<(SkillId, Vec<SkillId>)>),
    /// Of a kind that only an agent can do, from the prose.
    Unknown(String),
}

#[derive(Clone)]
pub(crate) struct Branch {
    pub(crate) name: GitRef,
    /// Where the skill itself pins it.
    pub(crate) commit: Option<GitRef>,
}

pub(crate) struct Merge {
    pub(super) into: TreePath,
    pub(super) format: Format,
    pub(super) at: Vec<String>,
    /// With one, `value` is an element for the list there, and is known by that field.
    pub(super) key: Option<String>,
    pub(super) value: Value,
}

pub(crate) struct Run {
    pub(crate) purpose: Purpose,
    pub(crate) commands: Vec<String>,
    /// Each name, with its path in the output as JSON. Without one, it is all of the output.
    pub(super) captures: Vec<(String, Option<String>)>,
    pub(super) validate: Option<Pattern>,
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

pub(crate) struct Prompt {
    pub(crate) name: String,
    pub(crate) is_secret: bool,
    pub(super) question: String,
    pub(super) validate: Option<Pattern>,
    pub(super) normalize: fn(&str) -> String,
    /// The key of the environment file that may have it already.
    pub(super) reuse: Option<String>,
}

impl Purpose {
    /// Whether it acts beyond the project, so that a replay does not repeat it.
    pub(super) fn reaches_outside(self) -> bool {
        matches!(self, Self::Fetch | Self::External | Self::Restart | Self::Wire | Self::Step)
    }

    pub(crate) fn is_test(self) -> bool {
        matches!(self, Self::Build | Self::Test)
    }
}

/// The steps of a `SKILL.md`, in order.
pub(crate) fn parse(id: &SkillId, manifest: &str) -> Result<Vec<Step>> {
    let (mut steps, mut defined) = (Vec::new(), BTreeSet::new());
    for fence in fences(manifest) {
        let step = Step::read(&fence, &defined).map_err(|error| {
            Error::new(
                error.kind(),
                format!("`{id}`, line {} (`nc:{}`): {error}", fence.line, fence.kind),
                error.hint(),
            )
        })?;
        match &step.action {
            Action::Prompt(prompt) => _ = defined.insert(prompt.name.clone()),
            Action::Run(run) => defined.extend(run.captures.iter().map(|(name, _)| name.clone())),
            _ => {}
        }
        steps.push(step);
    }
    Ok(steps)
}

pub(super) fn faulty(message: impl Into<String>) -> Error {
    Error::invalid(message, "correct the skill; `skillstow recipe --help` lists the directives")
}

impl Step {
    fn read(fence: &Fence<'_>, defined: &BTreeSet<String>) -> Result<Self> {
        if !fence.is_closed {
            return Err(faulty("its block is never closed"));
        }
        let when = fence
            .get("when")
            .map(|guard| {
                guard.split_once('=').ok_or_else(|| faulty("write a guard as `when:NAME=VALUE`"))
            })
            .transpose()?;
        let (action, text) = (Action::read(fence)?, fence.text());
        let takes_values =
            !matches!(action, Action::Patch { takes_values: false, .. } | Action::Unknown(_));
        let used = references(if takes_values { &text } else { "" }).map(|(_, name)| name);
        if let Some(name) =
            used.chain(when.map(|(name, _)| name)).find(|name| !defined.contains(*name))
        {
            return Err(faulty(format!("no earlier prompt or capture gives `{name}`")));
        }
        Ok(Self {
            line: fence.line,
            when: when.map(|(name, value)| (name.into(), value.into())),
            action,
            unknown: fence
                .attributes
                .keys()
                .filter(|name| !ATTRIBUTES.split(' ').any(|known| known == **name))
                .map(|name| one_line(name, 40))
                .collect(),
        })
    }

    /// The files that it may write.
    pub(super) fn paths(&self) -> Vec<TreePath> {
        match &self.action {
            Action::Copy { files, .. } => files.iter().map(|[_, to]| to.clone()).collect(),
            Action::Append { to, .. } | Action::Patch { to, .. } | Action::Env { to, .. } => {
                vec![to.clone()]
            }
            Action::Merge(merge) => vec![merge.into.clone()],
            Action::Delete(paths) => paths.clone(),
            _ => Vec::new(),
        }
    }

    /// In a few words, with no value filled in.
    pub(super) fn describe(&self) -> String {
        let some = |names: Vec<String>| one_line(&names.join(", "), 100);
        let paths = some(self.paths().iter().map(ToString::to_string).collect());
        match &self.action {
            Action::Copy { branch: Some(branch), .. } => {
                format!("copy {paths} from the branch {}", branch.name)
            }
            Action::Copy { .. } => format!("copy {paths}"),
            Action::Append { marker: Some(marker), .. } => {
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

impl Action {
    fn read(fence: &Fence<'_>) -> Result<Self> {
        let path = |key: &str| {
            project_path(fence.get(key).ok_or_else(|| faulty(format!("it needs `{key}:FILE`")))?)
        };
        let action = match fence.kind {
            "copy" => {
                let file = |entry: &str| {
                    let (from, to) = entry.split_once("->").unwrap_or((entry, entry));
                    Ok([project_path(from.trim())?, project_path(to.trim())?])
                };
                let branch = |name: &str| {
                    Ok::<_, Error>(Branch {
                        name: name.parse()?,
                        commit: fence.get("commit").map(str::parse).transpose()?,
                    })
                };
                Self::Copy {
                    branch: fence.get("from-branch").map(branch).transpose()?,
                    files: fence.entries().map(file).collect::<Result<_>>()?,
                }
            }
            "append" => {
                let lines = if fence.words.contains(&"verbatim") {
                    fence.body.clone()
                } else {
                    fence.entries().collect()
                };
                Self::Append {
                    to: path("to")?,
                    marker: fence.get("at").map(String::from),
                    lines: lines.into_iter().map(String::from).collect(),
                }
            }
            "patch" => Self::Patch {
                to: path("to")?,
                hunks: Hunk::read_all(&fence.body).map_err(faulty)?,
                takes_values: fence.words.contains(&"values"),
            },
            "delete" => Self::Delete(fence.entries().map(project_path).collect::<Result<_>>()?),
            "env-set" => {
                let pair = |entry: &str| {
                    let pair = entry.split_once('=').filter(|(key, _)| is_name(key.trim()));
                    pair.map(|(key, value)| (key.trim().into(), value.trim().into()))
                        .ok_or_else(|| faulty("write each line as `KEY=value`"))
                };
                Self::Env {
                    to: project_path(fence.get("to").unwrap_or(ENV_FILE))?,
                    pairs: fence.entries().map(pair).collect::<Result<_>>()?,
                }
            }
            "json-merge" => Self::Merge(Merge::read(fence, path("into")?, Format::Json)?),
            "toml-merge" => Self::Merge(Merge::read(fence, path("into")?, Format::Toml)?),
            "dep" => Self::Depend(Dependencies::read(fence)?),
            "run" => Self::Run(Run::read(fence)?),
            "prompt" => Self::Prompt(Prompt::read(fence)?),
            "operator" => Self::Operator(fence.text()),
            "recipe" => Self::Recipe(fence.entries().map(member).collect::<Result<_>>()?),
            kind => return Ok(Self::Unknown(one_line(kind, 40))),
        };
        fence.entries().next().map(|_| action).ok_or_else(|| faulty("its block is empty"))
    }
}

/// `SKILL`, or `SKILL needs:OTHER,OTHER`.
fn member(entry: &str) -> Result<(SkillId, Vec<SkillId>)> {
    let (id, needs) = entry.split_once("needs:").unwrap_or((entry, ""));
    let needs = needs.split(|c: char| c == ',' || c.is_whitespace()).filter(|id| !id.is_empty());
    Ok((id.trim().parse()?, needs.map(str::parse).collect::<Result<_>>()?))
}

impl Merge {
    fn read(fence: &Fence<'_>, into: TreePath, format: Format) -> Result<Self> {
        let value = format
            .read(&fence.body.join("\n"))
            .map_err(|cause| faulty(format!("its body is not valid: {cause}")))?;
        let key = fence.get("key");
        if !value.is_object() || key.is_some_and(|key| value.get(key).is_none()) {
            return Err(faulty(
                "its body must be one object, with the field that any `key:` names",
            ));
        }
        let at = fence
            .get("at")
            .into_iter()
            .flat_map(|keys| keys.split('.'))
            .filter(|key| !key.is_empty());
        Ok(Self {
            into,
            format,
            at: at.map(String::from).collect(),
            key: key.map(String::from),
            value,
        })
    }
}

impl Run {
    fn read(fence: &Fence<'_>) -> Result<Self> {
        let effect = fence.get("effect").unwrap_or("change");
        let purpose = serde_json::from_value(effect.into())
            .map_err(|_| faulty(format!("there is no effect `{effect}`")))?;
        let capture = |spec: &str| match spec
            .split_once('=')
            .map_or((spec, None), |(name, path)| (name, Some(path)))
        {
            (name, path) if is_name(name) => Ok((name.into(), path.map(String::from))),
            _ => Err(faulty(format!("`{spec}` names no value to capture"))),
        };
        Ok(Self {
            purpose,
            commands: shell::commands(&fence.body),
            captures: fence
                .get("capture")
                .into_iter()
                .flat_map(|specs| specs.split(','))
                .map(capture)
                .collect::<Result<_>>()?,
            validate: pattern(fence)?,
            undo: fence.get("remove").map(String::from),
        })
    }
}

impl Prompt {
    fn read(fence: &Fence<'_>) -> Result<Self> {
        let name = fence.words.iter().find(|word| **word != "secret").filter(|name| is_name(name));
        Ok(Self {
            name: (*name.ok_or_else(|| faulty("it needs the name of a value"))?).into(),
            is_secret: fence.words.contains(&"secret"),
            question: fence.text(),
            validate: pattern(fence)?,
            normalize: match fence.get("normalize") {
                None => |text| text.into(),
                Some("trim") => |text| text.trim().into(),
                Some("rstrip-slash") => |text| text.trim_end_matches('/').into(),
                Some("lower") => str::to_lowercase,
                Some(other) => {
                    return Err(faulty(format!(
                        "`{other}` is not `trim`, `rstrip-slash` or `lower`"
                    )));
                }
            },
            reuse: fence.get("reuse").map(String::from),
        })
    }
}

fn pattern(fence: &Fence<'_>) -> Result<Option<Pattern>> {
    let flags = fence.get("flags").unwrap_or_default();
    fence.get("validate").map(|written| Pattern::new(written, flags)).transpose()
}
