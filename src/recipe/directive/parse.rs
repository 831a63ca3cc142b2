//! Parses the `nc:` blocks of a skill into steps. The whole skill is parsed before any step is done.

use std::collections::BTreeSet;

use crate::object::TreePath;
use crate::recipe::dependency::Dependencies;
use crate::recipe::document::Format;
use crate::recipe::error::invalid_skill;
use crate::recipe::fence::{Fence, fences};
use crate::recipe::hunk::Hunk;
use crate::recipe::paths::project_path;
use crate::recipe::pattern::Pattern;
use crate::recipe::shell;
use crate::recipe::values::{is_name, references};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

use super::{
    Action, Branch, Capture, CopiedPath, ENV_FILE, Guard, Merge, PatchText, Prompt, Run, Step,
};

/// The attributes that some kind of block takes.
const ATTRIBUTES: [&str; 17] = [
    "at",
    "capture",
    "choices",
    "commit",
    "cwd",
    "effect",
    "flags",
    "from-branch",
    "into",
    "key",
    "manager",
    "normalize",
    "remove",
    "reuse",
    "to",
    "validate",
    "when",
];

/// Parses the text of a `SKILL.md` into its steps, in order.
pub(crate) fn parse(id: &SkillId, manifest: &str) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    let mut defined = BTreeSet::new();
    for fence in fences(manifest) {
        let step = Step::read(&fence, &defined).map_err(|error| {
            Error::new(
                error.kind(),
                format!("`{id}`, line {} (`nc:{}`): {error}", fence.line, fence.kind),
                error.hint(),
            )
            .with_source(error)
        })?;
        defined.extend(names_given_by(&fence));
        steps.push(step);
    }
    Ok(steps)
}

/// Returns the names of the values that a block gives to later ones, even if it is faulty otherwise.
pub(in crate::recipe) fn names_given_by(fence: &Fence<'_>) -> Vec<String> {
    match fence.kind {
        "prompt" => fence
            .words
            .iter()
            .filter(|word| **word != "secret")
            .take(1)
            .map(|word| (*word).into())
            .collect(),
        "run" => {
            let specs = fence
                .get("capture")
                .into_iter()
                .flat_map(|specs| specs.split(','));
            specs
                .filter_map(|spec| Some(Capture::parse(spec).ok()?.name))
                .collect()
        }
        _ => Vec::new(),
    }
}

impl Step {
    /// Parses one block. `defined` has the names of the values that earlier steps give.
    pub(in crate::recipe) fn read(fence: &Fence<'_>, defined: &BTreeSet<String>) -> Result<Self> {
        if !fence.is_closed {
            return Err(invalid_skill("its block is never closed"));
        }
        let when = fence.get("when").map(Guard::parse).transpose()?;
        let action = Action::read(fence)?;

        let text = fence.text();
        let mut used = Vec::new();
        if !matches!(
            action,
            Action::Patch {
                text: PatchText::Literal,
                ..
            } | Action::Unknown(_)
        ) {
            used.extend(references(&text).map(|(_, name)| name));
        }
        if let Some(guard) = &when {
            used.push(&guard.name);
        }
        if let Some(name) = used.into_iter().find(|name| !defined.contains(*name)) {
            return Err(invalid_skill(format!(
                "no earlier prompt or capture gives `{name}`"
            )));
        }

        let unknown = fence
            .attributes
            .keys()
            .filter(|name| !ATTRIBUTES.contains(name));
        let unknown = unknown.map(|name| one_line(name, 40)).collect();
        Ok(Self {
            line: fence.line,
            when,
            action,
            unknown,
        })
    }
}

impl Action {
    fn read(fence: &Fence<'_>) -> Result<Self> {
        let path = |key: &str| match fence.get(key) {
            Some(typed) => project_path(typed),
            None => Err(invalid_skill(format!("it needs `{key}:FILE`"))),
        };
        let action = match fence.kind {
            "copy" => Self::Copy {
                branch: Branch::read(fence)?,
                files: fence
                    .entries()
                    .map(CopiedPath::parse)
                    .collect::<Result<_>>()?,
            },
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
                hunks: Hunk::read_all(&fence.body).map_err(invalid_skill)?,
                text: if fence.words.contains(&"values") {
                    PatchText::Template
                } else {
                    PatchText::Literal
                },
            },
            "delete" => Self::Delete(fence.entries().map(project_path).collect::<Result<_>>()?),
            "env-set" => Self::Env {
                to: project_path(fence.get("to").unwrap_or(ENV_FILE))?,
                pairs: fence
                    .entries()
                    .map(key_and_template)
                    .collect::<Result<_>>()?,
            },
            "json-merge" => Self::Merge(Merge::read(fence, path("into")?, Format::Json)?),
            "toml-merge" => Self::Merge(Merge::read(fence, path("into")?, Format::Toml)?),
            "dep" => Self::Depend(Dependencies::read(fence)?),
            "run" => Self::Run(Run::read(fence)?),
            "prompt" => Self::Prompt(Prompt::read(fence)?),
            "operator" => Self::Operator(fence.text()),
            "recipe" => Self::Recipe(fence.entries().map(member).collect::<Result<_>>()?),
            kind => return Ok(Self::Unknown(one_line(kind, 40))),
        };
        if fence.entries().next().is_none() {
            return Err(invalid_skill("its block is empty"));
        }
        Ok(action)
    }
}

/// Parses a line of a recipe: `SKILL`, or `SKILL needs:OTHER,OTHER`.
fn member(entry: &str) -> Result<(SkillId, Vec<SkillId>)> {
    let (id, needs) = entry.split_once("needs:").unwrap_or((entry, ""));
    let needs = needs
        .split(|c: char| c == ',' || c.is_whitespace())
        .filter(|id| !id.is_empty());
    Ok((
        id.trim().parse()?,
        needs.map(str::parse).collect::<Result<_>>()?,
    ))
}

impl Merge {
    fn read(fence: &Fence<'_>, into: TreePath, format: Format) -> Result<Self> {
        let value = format
            .read(&fence.body.join("\n"))
            .map_err(|cause| invalid_skill(format!("its body is not valid: {cause}")))?;
        let key = fence.get("key");
        if !value.is_object() || key.is_some_and(|key| value.get(key).is_none()) {
            return Err(invalid_skill(
                "its body must be one object, with the field that any `key:` names",
            ));
        }
        let at = fence
            .get("at")
            .unwrap_or_default()
            .split('.')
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
            .map_err(|_| invalid_skill(format!("there is no effect `{effect}`")))?;
        let captures = match fence.get("capture") {
            Some(specs) => specs
                .split(',')
                .map(Capture::parse)
                .collect::<Result<_>>()?,
            None => Vec::new(),
        };
        Ok(Self {
            purpose,
            commands: shell::commands(&fence.body),
            captures,
            validate: pattern(fence)?,
            undo: fence.get("remove").map(String::from),
        })
    }
}

impl Prompt {
    fn read(fence: &Fence<'_>) -> Result<Self> {
        let name = match fence.words.iter().find(|word| **word != "secret") {
            Some(name) if is_name(name) => name.to_string(),
            _ => return Err(invalid_skill("it needs the name of a value")),
        };
        Ok(Self {
            name,
            is_secret: fence.words.contains(&"secret"),
            question: fence.text(),
            validate: pattern(fence)?,
            normalize: match fence.get("normalize") {
                None => |text| text.into(),
                Some("trim") => |text| text.trim().into(),
                Some("rstrip-slash") => |text| text.trim_end_matches('/').into(),
                Some("lower") => str::to_lowercase,
                Some(other) => {
                    return Err(invalid_skill(format!(
                        "`{other}` is not `trim`, `rstrip-slash` or `lower`"
                    )));
                }
            },
            reuse: match fence.get("reuse") {
                Some(key) if !is_name(key) => {
                    return Err(invalid_skill(format!("`{key}` is not the name of a key")));
                }
                key => key.map(String::from),
            },
        })
    }
}

/// Compiles the block's `validate:` attribute, if it has one.
fn pattern(fence: &Fence<'_>) -> Result<Option<Pattern>> {
    let flags = fence.get("flags").unwrap_or_default();
    fence
        .get("validate")
        .map(|written| Pattern::new(written, flags))
        .transpose()
}

/// Parses a line of an `nc:env-set` block.
fn key_and_template(entry: &str) -> Result<(String, String)> {
    match entry.split_once('=') {
        Some((key, template)) if is_name(key.trim()) => {
            Ok((key.trim().into(), template.trim().into()))
        }
        _ => Err(invalid_skill("write each line as `KEY=value`")),
    }
}

impl Guard {
    fn parse(text: &str) -> Result<Self> {
        let Some((name, value)) = text.split_once('=') else {
            return Err(invalid_skill("write a guard as `when:NAME=VALUE`"));
        };
        Ok(Self {
            name: name.into(),
            value: value.into(),
        })
    }
}

impl CopiedPath {
    /// Parses `PATH`, or `FROM -> TO`.
    fn parse(entry: &str) -> Result<Self> {
        let (from, to) = entry.split_once("->").unwrap_or((entry, entry));
        Ok(Self {
            from: project_path(from.trim())?,
            to: project_path(to.trim())?,
        })
    }
}

impl Branch {
    fn read(fence: &Fence<'_>) -> Result<Option<Self>> {
        let Some(name) = fence.get("from-branch") else {
            return Ok(None);
        };
        Ok(Some(Self {
            name: name.parse()?,
            commit: fence.get("commit").map(str::parse).transpose()?,
        }))
    }
}

impl Capture {
    /// Parses `NAME`, or `NAME=PATH`.
    fn parse(spec: &str) -> Result<Self> {
        let (name, path) = match spec.split_once('=') {
            Some((name, path)) => (name, Some(path.to_owned())),
            None => (spec, None),
        };
        if !is_name(name) {
            return Err(invalid_skill(format!("`{spec}` names no value to capture")));
        }
        Ok(Self {
            name: name.into(),
            path,
        })
    }
}
