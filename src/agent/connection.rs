//! Where agents keep their hooks and MCP servers, and how our one entry is put among those.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstNode;
use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, Item};

use super::Agent;
use super::hook::{BEFORE_AGENT, PROMPT_SUBMITTED};
use crate::util::encoding::{split_bom, with_line_ends_of, without_bom};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};
use crate::util::jsonc::{self, JsonFile, malformed};
use crate::util::toml;

const NAME: &str = "skillstow";
const HOOK_SECONDS: u32 = 30;

/// How an agent gets skills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ConnectMode {
    /// The agent searches when it sees a need.
    #[default]
    Mcp,
    /// A hook searches for every prompt.
    Hook,
}

/// The file in which one agent is connected in one mode.
pub(crate) struct Connector {
    agent: &'static str,
    user_file: &'static str,
    project_file: &'static str,
    shape: Shape,
}

/// The form of our entry in an agent's file.
#[derive(Clone, Copy)]
enum Shape {
    /// A hook for `event`, whose timeout is in seconds or milliseconds.
    Hook {
        event: &'static str,
        units_per_second: u32,
    },
    /// An entry in `mcpServers`. Some agents want its transport named in a `type` key.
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
    Connector {
        agent,
        user_file,
        project_file,
        shape,
    }
}

const CONNECTORS: [Connector; 8] = [
    connector(
        "claude-code",
        "~/.claude.json",
        ".mcp.json",
        Shape::Servers { is_typed: true },
    ),
    connector(
        "claude-code",
        "~/.claude/settings.json",
        ".claude/settings.json",
        Shape::Hook {
            event: PROMPT_SUBMITTED,
            units_per_second: 1,
        },
    ),
    connector(
        "codex",
        "~/.codex/config.toml",
        ".codex/config.toml",
        Shape::CodexServers,
    ),
    connector(
        "codex",
        "~/.codex/hooks.json",
        ".codex/hooks.json",
        Shape::Hook {
            event: PROMPT_SUBMITTED,
            units_per_second: 1,
        },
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
        Shape::Hook {
            event: BEFORE_AGENT,
            units_per_second: 1000,
        },
    ),
    connector(
        "opencode",
        "~/.config/opencode/opencode.json",
        "opencode.json",
        Shape::OpenCodeServers,
    ),
];

impl Connector {
    /// Returns all connectors of `agent`, and fails unless one of them is for `mode`.
    pub(crate) fn all_of(agent: &Agent, mode: ConnectMode) -> Result<Vec<&'static Self>> {
        let able: Vec<_> = CONNECTORS
            .iter()
            .filter(|connector| connector.mode() == mode)
            .map(|connector| connector.agent)
            .collect();
        if !able.contains(&agent.id) {
            let what = if mode == ConnectMode::Hook {
                "a hook"
            } else {
                "an MCP server"
            };
            return Err(Error::invalid(
                format!("skillstow cannot give {} {what}", agent.name),
                format!(
                    "that works for {}; any agent with MCP can be set to run `skillstow mcp`",
                    able.join(", ")
                ),
            ));
        }
        Ok(CONNECTORS
            .iter()
            .filter(|connector| connector.agent == agent.id)
            .collect())
    }

    pub(crate) fn mode(&self) -> ConnectMode {
        if matches!(self.shape, Shape::Hook { .. }) {
            ConnectMode::Hook
        } else {
            ConnectMode::Mcp
        }
    }

    /// What a person must do before `agent` uses a new entry.
    pub(crate) fn activation(agent: &Agent, mode: ConnectMode) -> &'static str {
        match (agent.id, mode) {
            ("codex", ConnectMode::Hook) => "restart the agent, and approve the hook with `/hooks`",
            _ => "restart the agent",
        }
    }

    /// Returns the path of the agent's file in `project`, or else of the one for the user.
    pub(crate) fn file(
        &self,
        project: Option<&Path>,
        environment: &Environment,
    ) -> Result<PathBuf> {
        let path = if let Some(project) = project {
            project.join(self.project_file)
        } else if self.user_file == "~/.claude.json"
            && let Some(folder) = environment.path_variable("CLAUDE_CONFIG_DIR")
        {
            folder.join(".claude.json")
        } else {
            Agent::find(self.agent)?
                .expand(self.user_file, environment)
                .ok_or_else(|| Error::invalid("the user's home folder is unknown", "set `HOME`"))?
        };
        let commented = path.with_extension("jsonc");
        if matches!(self.shape, Shape::OpenCodeServers) && !path.exists() && commented.exists() {
            return Ok(commented);
        }
        Ok(path)
    }

    /// Edits the `text` of the file at `path` to have an entry that runs `command`, or with `None`
    /// to have no entry of ours.
    pub(crate) fn edit(
        &self,
        path: &Path,
        text: &str,
        command: Option<&[String]>,
    ) -> Result<String> {
        match self.shape {
            Shape::Hook {
                event,
                units_per_second,
            } => edit_hooks(path, text, event, HOOK_SECONDS * units_per_second, command),
            Shape::CodexServers => edit_toml_servers(path, text, command),
            Shape::OpenCodeServers => {
                let entry = command
                    .map(|command| vec![("type", json!("local")), ("command", json!(command))]);
                edit_json_servers(path, text, "mcp", entry)
            }
            Shape::Servers { is_typed } => {
                let Some([program, arguments @ ..]) = command else {
                    return edit_json_servers(path, text, "mcpServers", None);
                };
                let mut entry = vec![("command", json!(program)), ("args", json!(arguments))];
                if is_typed {
                    entry.insert(0, ("type", json!("stdio")));
                }
                edit_json_servers(path, text, "mcpServers", Some(entry))
            }
        }
    }
}

/// Whether a hook is a plain call of ours. One that a person has wrapped in more is theirs.
fn is_ours(hook: &CstNode) -> bool {
    let Some(hook) = hook.to_serde_value() else {
        return false;
    };
    let command = hook["command"].as_str().unwrap_or_default();
    let words = shlex::split(command).unwrap_or_default();
    let is_as_we_write_it =
        shlex::try_join(words.iter().map(String::as_str)).is_ok_and(|line| line == command);
    let is_plain =
        is_as_we_write_it || !command.contains(['|', '&', ';', '<', '>', '`', '$', '\n']);
    // A downloaded program may have its version in its name.
    let is_us = |program: &str| {
        program
            .rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with(NAME))
    };
    is_plain && matches!(&words[..], [program, verb, ..] if is_us(program) && verb == "hook")
}

/// Sets the keys of our server in the object `table`, or with `None` removes the server.
fn edit_json_servers(
    path: &Path,
    text: &str,
    table: &str,
    entry: Option<Vec<(&str, Value)>>,
) -> Result<String> {
    let file = JsonFile::parse(path, text)?;
    if let Some(entry) = entry {
        // The server's other keys, such as `env`, are the user's.
        let server = file.object(&[table, NAME])?;
        for (key, value) in entry {
            jsonc::set(&server, key, &value);
        }
    } else if let Some(property) = file.get(&[table, NAME]).and_then(|server| server.parent()) {
        property.remove();
        file.prune(&[table]);
    } else {
        return Ok(text.into());
    }
    Ok(file.into_text())
}

/// Leaves exactly one hook of ours for `event`, which runs `command`, or with `None` leaves none.
fn edit_hooks(
    path: &Path,
    text: &str,
    event: &str,
    timeout: u32,
    command: Option<&[String]>,
) -> Result<String> {
    let file = JsonFile::parse(path, text)?;
    let groups = match file
        .get(&["hooks", event])
        .and_then(|groups| groups.as_array())
    {
        Some(groups) => groups.elements(),
        None => Vec::new(),
    };
    // The command line, until a hook has it.
    let mut line = match command {
        Some(words) => Some(
            shlex::try_join(words.iter().map(String::as_str))
                .map_err(|error| malformed(path, error))?,
        ),
        None => None,
    };

    let mut is_touched = line.is_some();
    for group in groups {
        let Some(hooks) = group
            .as_object()
            .and_then(|group| group.array_value("hooks"))
        else {
            continue;
        };
        for hook in hooks.elements().into_iter().filter(is_ours) {
            is_touched = true;
            if let Some(line) = line.take()
                && let Some(hook) = hook.as_object()
            {
                jsonc::set(&hook, "command", &line.into());
            } else if hooks.elements().len() == 1 {
                group.clone().remove();
            } else {
                hook.remove();
            }
        }
    }
    if let Some(line) = line {
        let hook = json!({"type": "command", "command": line, "timeout": timeout});
        file.list(&["hooks"], event)?
            .append(jsonc::input(&json!({"hooks": [hook]})));
    }
    file.prune(&["hooks", event]);
    Ok(if is_touched {
        file.into_text()
    } else {
        text.into()
    })
}

/// Sets our server in Codex's TOML, or with `None` removes it.
fn edit_toml_servers(path: &Path, text: &str, command: Option<&[String]>) -> Result<String> {
    const TABLE: &str = "mcp_servers";

    let mut document = toml::parse(text).map_err(|error| malformed(path, error))?;
    let unchanged = document.to_string();
    let not_a_table = |key| malformed(path, format_args!("its `{key}` is not a table"));
    let servers = toml::table_at(&mut document, &[TABLE]).ok_or_else(|| not_a_table(TABLE))?;
    if let Some([program, arguments @ ..]) = command {
        if !servers.contains_key(NAME) {
            servers.insert(NAME, toml_edit::table());
        }
        let server = servers
            .get_mut(NAME)
            .and_then(Item::as_table_like_mut)
            .ok_or_else(|| not_a_table(NAME))?;
        toml::set(server, "command", program.into());
        toml::set(server, "args", Array::from_iter(arguments).into());
    } else if let Some(Item::Table(server)) = servers.remove(NAME) {
        keep_comments_above(&server, &mut document);
    }

    let edited = document.to_string();
    if edited == unchanged {
        return Ok(text.into());
    }
    if edited.is_empty() {
        return Ok(edited);
    }
    // Parsing has dropped the byte-order mark and the carriage returns.
    let (bom, _) = split_bom(text);
    Ok(format!(
        "{bom}{}",
        with_line_ends_of(text, without_bom(&edited))
    ))
}

/// Moves the comments above a removed table to the end of the document, since they may be about
/// anything.
fn keep_comments_above(removed: &toml_edit::Table, document: &mut DocumentMut) {
    let above = removed
        .decor()
        .prefix()
        .and_then(|prefix| prefix.as_str())
        .unwrap_or_default();
    if above.contains('#') {
        let trailing = document.trailing().as_str().unwrap_or_default();
        document.set_trailing(format!("{}\n{trailing}", above.trim_end()));
    }
}
