//! Where agents keep their hooks and MCP servers, and what our entry there looks like.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Agent;
use super::config_edits::{edit_hooks, edit_json_servers, edit_toml_servers};
use super::hook::{BEFORE_AGENT, PROMPT_SUBMITTED, SESSION_START};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

/// How long an agent lets our hook run.
const HOOK_SECONDS: u32 = 30;

/// How an agent gets skills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ConnectMode {
    /// The agent searches when it sees a need.
    #[default]
    Mcp,
    /// A hook searches for every prompt.
    Hook,
    /// A hook brings the copies of editable skills up to date when a session starts. It serves
    /// nothing, and so goes with either of the other modes.
    Sync,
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

const CONNECTORS: [Connector; 11] = [
    Connector {
        agent: "claude-code",
        user_file: "~/.claude.json",
        project_file: ".mcp.json",
        shape: Shape::Servers { is_typed: true },
    },
    Connector {
        agent: "claude-code",
        user_file: "~/.claude/settings.json",
        project_file: ".claude/settings.json",
        shape: Shape::Hook {
            event: PROMPT_SUBMITTED,
            units_per_second: 1,
        },
    },
    Connector {
        agent: "codex",
        user_file: "~/.codex/config.toml",
        project_file: ".codex/config.toml",
        shape: Shape::CodexServers,
    },
    Connector {
        agent: "codex",
        user_file: "~/.codex/hooks.json",
        project_file: ".codex/hooks.json",
        shape: Shape::Hook {
            event: PROMPT_SUBMITTED,
            units_per_second: 1,
        },
    },
    Connector {
        agent: "cursor",
        user_file: "~/.cursor/mcp.json",
        project_file: ".cursor/mcp.json",
        shape: Shape::Servers { is_typed: true },
    },
    Connector {
        agent: "gemini-cli",
        user_file: "~/.gemini/settings.json",
        project_file: ".gemini/settings.json",
        shape: Shape::Servers { is_typed: false },
    },
    Connector {
        agent: "gemini-cli",
        user_file: "~/.gemini/settings.json",
        project_file: ".gemini/settings.json",
        shape: Shape::Hook {
            event: BEFORE_AGENT,
            units_per_second: 1000,
        },
    },
    Connector {
        agent: "opencode",
        user_file: "~/.config/opencode/opencode.json",
        project_file: "opencode.json",
        shape: Shape::OpenCodeServers,
    },
    Connector {
        agent: "claude-code",
        user_file: "~/.claude/settings.json",
        project_file: ".claude/settings.json",
        shape: Shape::Hook {
            event: SESSION_START,
            units_per_second: 1,
        },
    },
    Connector {
        agent: "codex",
        user_file: "~/.codex/hooks.json",
        project_file: ".codex/hooks.json",
        shape: Shape::Hook {
            event: SESSION_START,
            units_per_second: 1,
        },
    },
    Connector {
        agent: "gemini-cli",
        user_file: "~/.gemini/settings.json",
        project_file: ".gemini/settings.json",
        shape: Shape::Hook {
            event: SESSION_START,
            units_per_second: 1000,
        },
    },
];

impl Connector {
    /// Returns all connectors of `agent`, and fails unless one of them is for `mode`.
    pub(crate) fn all_of(agent: &Agent, mode: ConnectMode) -> Result<Vec<&'static Self>> {
        let supported_agents: Vec<_> = CONNECTORS
            .iter()
            .filter(|connector| connector.mode() == mode)
            .map(|connector| connector.agent)
            .collect();
        if !supported_agents.contains(&agent.id) {
            let what = if mode == ConnectMode::Mcp {
                "an MCP server"
            } else {
                "a hook"
            };
            let otherwise = if mode == ConnectMode::Sync {
                "`skillstow sync --watch` works for any agent"
            } else {
                "any agent with MCP can be set to run `skillstow mcp`"
            };
            return Err(Error::invalid(
                format!("skillstow cannot give {} {what}", agent.name),
                format!(
                    "that works for {}; {otherwise}",
                    supported_agents.join(", ")
                ),
            ));
        }
        Ok(CONNECTORS
            .iter()
            .filter(|connector| connector.agent == agent.id)
            .collect())
    }

    pub(crate) fn mode(&self) -> ConnectMode {
        match self.shape {
            Shape::Hook {
                event: SESSION_START,
                ..
            } => ConnectMode::Sync,
            Shape::Hook { .. } => ConnectMode::Hook,
            _ => ConnectMode::Mcp,
        }
    }

    /// Returns what a person must do before `agent` uses a new entry.
    pub(crate) fn activation(agent: &Agent, mode: ConnectMode) -> &'static str {
        match (agent.id, mode) {
            ("codex", ConnectMode::Hook | ConnectMode::Sync) => {
                "restart the agent, and approve the hook with `/hooks`"
            }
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
