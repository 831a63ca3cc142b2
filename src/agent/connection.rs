//! Where agents keep their hooks and MCP servers, and our one entry among those.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut};

use super::Agent;
use super::hook::{BEFORE_AGENT, PROMPT_SUBMITTED};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};
use crate::util::jsonc::{self, JsonFile, malformed};

const NAME: &str = "skillstow";
const HOOK_SECONDS: u32 = 30;

/// How an agent gets skills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ConnectMode {
    /// It searches when it sees a need.
    #[default]
    Mcp,
    /// Every prompt is searched for.
    Hook,
}

/// One agent's place for one mode.
pub(crate) struct Connector {
    agent: &'static str,
    user_file: &'static str,
    project_file: &'static str,
    shape: Shape,
}

#[derive(Clone, Copy)]
enum Shape {
    /// An event's name, and how many of its units of time make a second.
    Hook(&'static str, u32),
    Servers {
        is_typed: bool,
    },
    CodexServers,
    OpenCodeServers,
}

const fn connector(
    agent: &'static str,
    user_file: &'static str,
    project_file: &'static str,
    shape: Shape,
) -> Connector {
    Connector { agent, user_file, project_file, shape }
}

const CONNECTORS: [Connector; 8] = [
    connector("claude-code", "~/.claude.json", ".mcp.json", Shape::Servers { is_typed: true }),
    connector(
        "claude-code",
        "~/.claude/settings.json",
        ".claude/settings.json",
        Shape::Hook(PROMPT_SUBMITTED, 1),
    ),
    connector("codex", "~/.codex/config.toml", ".codex/config.toml", Shape::CodexServers),
    connector(
        "codex",
        "~/.codex/hooks.json",
        ".codex/hooks.json",
        Shape::Hook(PROMPT_SUBMITTED, 1),
    ),
    connector(
        "cursor",
        "~/.cursor/mcp.json",
        ".cursor/mcp.json",
        Shape::Servers { is_typed: true },
    ),
    connector(
        "gemini-cli",
        "~/.gemini/settings.json",
        ".gemini/settings.json",
        Shape::Servers { is_typed: false },
    ),
    connector(
        "gemini-cli",
        "~/.gemini/settings.json",
        ".gemini/settings.json",
        Shape::Hook(BEFORE_AGENT, 1000),
    ),
    connector(
        "opencode",
        "~/.config/opencode/opencode.json",
        "opencode.json",
        Shape::OpenCodeServers,
    ),
];

impl Connector {
    /// All those of `agent`, which must have one for `mode`.
    pub(crate) fn all_of(agent: &Agent, mode: ConnectMode) -> Result<Vec<&'static Self>> {
        let able: Vec<_> = CONNECTORS
            .iter()
            .filter(|connector| connector.mode() == mode)
            .map(|connector| connector.agent)
            .collect();
        if !able.contains(&agent.id) {
            let what = if mode == ConnectMode::Hook { "a hook" } else { "an MCP server" };
            return Err(Error::invalid(
                format!("skillstow cannot give {} {what}", agent.name),
                format!(
                    "that works for {}; any agent with MCP can be set to run `skillstow mcp`",
                    able.join(", ")
                ),
            ));
        }
        Ok(CONNECTORS.iter().filter(|connector| connector.agent == agent.id).collect())
    }

    pub(crate) fn mode(&self) -> ConnectMode {
        if matches!(self.shape, Shape::Hook(..)) { ConnectMode::Hook } else { ConnectMode::Mcp }
    }

    /// What a person must do before `agent` uses a new entry.
    pub(crate) fn activation(agent: &Agent, mode: ConnectMode) -> &'static str {
        match (agent.id, mode) {
            ("codex", ConnectMode::Hook) => "restart the agent, and approve the hook with `/hooks`",
            _ => "restart the agent",
        }
    }

    pub(crate) fn file(
        &self,
        project: Option<&Path>,
        environment: &Environment,
    ) -> Result<PathBuf> {
        let moved = environment
            .path_variable("CLAUDE_CONFIG_DIR")
            .filter(|_| self.user_file == "~/.claude.json");
        let path = match (project, moved) {
            (Some(project), _) => project.join(self.project_file),
            (None, Some(folder)) => folder.join(".claude.json"),
            (None, None) => Agent::find(self.agent)?
                .expand(self.user_file, environment)
                .ok_or_else(|| Error::invalid("the user's home folder is unknown", "set `HOME`"))?,
        };
        let commented = path.with_extension("jsonc");
        Ok(
            if matches!(self.shape, Shape::OpenCodeServers) && !path.exists() && commented.exists()
            {
                commented
            } else {
                path
            },
        )
    }

    /// The `text` of the file at `path`, with an entry that runs `command`, or with none of ours.
    pub(crate) fn edit(
        &self,
        path: &Path,
        text: &str,
        command: Option<&[String]>,
    ) -> Result<String> {
        let (table, entry) = match (self.shape, command.and_then(<[_]>::split_first)) {
            (Shape::CodexServers, command) => return edit_toml(path, text, command),
            (Shape::Hook(event, per_second), _) => {
                return edit_hooks(path, text, (event, HOOK_SECONDS * per_second), command);
            }
            (Shape::OpenCodeServers, _) => (
                "mcp",
                command.map(|command| vec![("type", json!("local")), ("command", json!(command))]),
            ),
            (Shape::Servers { is_typed }, command) => {
                let keys = |(program, arguments)| {
                    [
                        ("type", json!("stdio")),
                        ("command", json!(program)),
                        ("args", json!(arguments)),
                    ][usize::from(!is_typed)..]
                        .to_vec()
                };
                ("mcpServers", command.map(keys))
            }
        };
        let file = JsonFile::parse(path, text)?;
        match (entry, file.get(&[table, NAME]).and_then(|ours| ours.parent())) {
            // Its other keys, such as `env`, are the user's.
            (Some(keys), _) => {
                let ours = file.object(&[table, NAME])?;
                keys.iter().for_each(|(key, value)| jsonc::set(&ours, key, value));
            }
            (None, Some(property)) => {
                property.remove();
                file.prune(&[table]);
            }
            (None, None) => return Ok(text.into()),
        }
        Ok(file.into_text())
    }
}

/// Whether a hook is a plain call of ours. One that a person has wrapped in more is theirs.
fn is_ours(hook: &Value) -> bool {
    let command = hook["command"].as_str().unwrap_or_default();
    let words = shlex::split(command).unwrap_or_default();
    let is_as_we_write_it =
        shlex::try_join(words.iter().map(String::as_str)).is_ok_and(|line| line == command);
    let is_plain =
        is_as_we_write_it || !command.contains(['|', '&', ';', '<', '>', '`', '$', '\n']);
    // A downloaded program may have its version in its name.
    let is_us =
        |program: &str| program.rsplit('/').next().is_some_and(|name| name.starts_with(NAME));
    is_plain && matches!(&words[..], [program, verb, ..] if is_us(program) && verb == "hook")
}

fn edit_hooks(
    path: &Path,
    text: &str,
    (event, timeout): (&str, u32),
    command: Option<&[String]>,
) -> Result<String> {
    let file = JsonFile::parse(path, text)?;
    let groups = file
        .get(&["hooks", event])
        .and_then(|groups| groups.as_array())
        .map(|groups| groups.elements())
        .unwrap_or_default();
    let mut line = command
        .map(|words| shlex::try_join(words.iter().map(String::as_str)))
        .transpose()
        .map_err(|error| malformed(path, error))?;
    let mut is_touched = line.is_some();
    for group in groups {
        let Some(hooks) = group.as_object().and_then(|group| group.array_value("hooks")) else {
            continue;
        };
        for ours in hooks
            .elements()
            .into_iter()
            .filter(|hook| hook.to_serde_value().is_some_and(|hook| is_ours(&hook)))
        {
            is_touched = true;
            match line.take().zip(ours.as_object()) {
                Some((line, ours)) => jsonc::set(&ours, "command", &line.into()),
                None if hooks.elements().len() == 1 => group.clone().remove(),
                None => ours.remove(),
            }
        }
    }
    if let Some(line) = line {
        let hook = json!({"type": "command", "command": line, "timeout": timeout});
        file.list(&["hooks"], event)?.append(jsonc::input(&json!({"hooks": [hook]})));
    }
    file.prune(&["hooks", event]);
    Ok(if is_touched { file.into_text() } else { text.into() })
}

fn edit_toml(path: &Path, text: &str, command: Option<(&String, &[String])>) -> Result<String> {
    const TABLE: &str = "mcp_servers";
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        malformed(
            path,
            format_args!(
                "line {}: {}",
                1 + before.filter(|byte| *byte == b'\n').count(),
                error.message()
            ),
        )
    })?;
    let unchanged = document.to_string();
    let mut implicit = toml_edit::Table::new();
    implicit.set_implicit(true);
    let no_table = |key| malformed(path, format_args!("its `{key}` is not a table"));
    let servers = document
        .entry(TABLE)
        .or_insert(implicit.into())
        .as_table_like_mut()
        .ok_or_else(|| no_table(TABLE))?;
    match command {
        Some((program, arguments)) => {
            if !servers.contains_key(NAME) {
                servers.insert(NAME, toml_edit::table());
            }
            let ours = servers
                .get_mut(NAME)
                .and_then(|ours| ours.as_table_like_mut())
                .ok_or_else(|| no_table(NAME))?;
            for (key, mut value) in [
                ("command", toml_edit::Value::from(program)),
                ("args", Array::from_iter(arguments).into()),
            ] {
                match ours.get_mut(key).and_then(|old| old.as_value_mut()) {
                    Some(old) => {
                        value.decor_mut().clone_from(old.decor());
                        *old = value;
                    }
                    None => _ = ours.insert(key, toml_edit::value(value)),
                }
            }
        }
        None => {
            // The comments above our table may be about anything.
            let above = servers
                .remove(NAME)
                .and_then(|ours| Some(ours.as_table()?.decor().prefix()?.as_str()?.to_owned()));
            if let Some(comments) = above.filter(|above| above.contains('#')) {
                document.set_trailing(format!(
                    "{}\n{}",
                    comments.trim_end(),
                    document.trailing().as_str().unwrap_or_default()
                ));
            }
        }
    }
    // Parsing drops a byte-order mark and carriage returns.
    Ok(match document.to_string() {
        edited if edited == unchanged => text.into(),
        edited => {
            let mark =
                if text.starts_with('\u{feff}') && !edited.is_empty() { "\u{feff}" } else { "" };
            let lines = if text.contains("\r\n") {
                edited.replace("\r\n", "\n").replace('\n', "\r\n")
            } else {
                edited
            };
            format!("{mark}{}", lines.trim_start_matches('\u{feff}'))
        }
    })
}
