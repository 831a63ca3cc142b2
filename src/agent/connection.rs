//! Where agents keep their hooks and MCP servers, and what our entry there looks like.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Agent;
use super::config_edits::{KEY_VARIABLE, edit_hooks, edit_json_servers, edit_toml_servers};
use super::hook::{BEFORE_AGENT, PROMPT_SUBMITTED, SESSION_START};
use super::read_access::ReadAccess;
use super::settings_files::{hermes_file, openclaw_file};
use super::yaml_edits::{edit_deepseek_patch, edit_hermes_servers};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};
use crate::util::jsonc::{JsonFile, JsonPath};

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
    /// The agent may read the files that stubs, routers and served skills point to. The modes that
    /// serve skills include this.
    Files,
}

/// The file in which one agent is connected in one mode.
pub(crate) struct Connector {
    agent: &'static str,
    user_file: &'static str,
    /// This is `None` if the agent has no settings for a project.
    project_file: Option<&'static str>,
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
    /// An entry in `mcpServers`, with its transport named in a `type` key.
    Servers,
    GeminiServers,
    CopilotServers,
    CodexServers,
    OpenCodeServers,
    OpenClawServers,
    RavenServers,
    HermesServers,
    DeepSeekPatch,
    Reading(ReadAccess),
}

const CONNECTORS: [Connector; 20] = [
    Connector {
        agent: "claude-code",
        user_file: "~/.claude.json",
        project_file: Some(".mcp.json"),
        shape: Shape::Servers,
    },
    Connector {
        agent: "claude-code",
        user_file: "~/.claude/settings.json",
        project_file: Some(".claude/settings.json"),
        shape: Shape::Hook {
            event: PROMPT_SUBMITTED,
            units_per_second: 1,
        },
    },
    Connector {
        agent: "codex",
        user_file: "~/.codex/config.toml",
        project_file: Some(".codex/config.toml"),
        shape: Shape::CodexServers,
    },
    Connector {
        agent: "codex",
        user_file: "~/.codex/hooks.json",
        project_file: Some(".codex/hooks.json"),
        shape: Shape::Hook {
            event: PROMPT_SUBMITTED,
            units_per_second: 1,
        },
    },
    Connector {
        agent: "cursor",
        user_file: "~/.cursor/mcp.json",
        project_file: Some(".cursor/mcp.json"),
        shape: Shape::Servers,
    },
    Connector {
        agent: "gemini-cli",
        user_file: "~/.gemini/settings.json",
        project_file: Some(".gemini/settings.json"),
        shape: Shape::GeminiServers,
    },
    Connector {
        agent: "gemini-cli",
        user_file: "~/.gemini/settings.json",
        project_file: Some(".gemini/settings.json"),
        shape: Shape::Hook {
            event: BEFORE_AGENT,
            units_per_second: 1000,
        },
    },
    Connector {
        agent: "opencode",
        user_file: "~/.config/opencode/opencode.json",
        project_file: Some("opencode.json"),
        shape: Shape::OpenCodeServers,
    },
    Connector {
        agent: "claude-code",
        user_file: "~/.claude/settings.json",
        project_file: Some(".claude/settings.json"),
        shape: Shape::Hook {
            event: SESSION_START,
            units_per_second: 1,
        },
    },
    Connector {
        agent: "codex",
        user_file: "~/.codex/hooks.json",
        project_file: Some(".codex/hooks.json"),
        shape: Shape::Hook {
            event: SESSION_START,
            units_per_second: 1,
        },
    },
    Connector {
        agent: "gemini-cli",
        user_file: "~/.gemini/settings.json",
        project_file: Some(".gemini/settings.json"),
        shape: Shape::Hook {
            event: SESSION_START,
            units_per_second: 1000,
        },
    },
    Connector {
        agent: "github-copilot",
        user_file: "~/.copilot/mcp-config.json",
        project_file: Some(".github/mcp.json"),
        shape: Shape::CopilotServers,
    },
    Connector {
        agent: "claude-code",
        user_file: "~/.claude/settings.json",
        project_file: Some(".claude/settings.json"),
        shape: Shape::Reading(ReadAccess::ClaudeCode),
    },
    Connector {
        agent: "gemini-cli",
        user_file: "~/.gemini/settings.json",
        project_file: Some(".gemini/settings.json"),
        shape: Shape::Reading(ReadAccess::Gemini),
    },
    Connector {
        agent: "opencode",
        user_file: "~/.config/opencode/opencode.json",
        project_file: Some("opencode.json"),
        shape: Shape::Reading(ReadAccess::OpenCode),
    },
    Connector {
        agent: "openclaw",
        user_file: "~/.openclaw/openclaw.json",
        project_file: None,
        shape: Shape::OpenClawServers,
    },
    Connector {
        agent: "hermes-agent",
        user_file: "~/.hermes/config.yaml",
        project_file: None,
        shape: Shape::HermesServers,
    },
    Connector {
        agent: "raven",
        user_file: "~/.raven/config.json",
        project_file: None,
        shape: Shape::RavenServers,
    },
    Connector {
        agent: "workbuddy",
        user_file: "~/.workbuddy/mcp.json",
        project_file: None,
        shape: Shape::Servers,
    },
    Connector {
        agent: "deepseek-harness",
        user_file: "~/.dsh/cordis.patch.yml",
        project_file: None,
        shape: Shape::DeepSeekPatch,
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
            let (what, otherwise) = match mode {
                ConnectMode::Mcp => ("an MCP server", "any other must be edited by hand"),
                ConnectMode::Hook => (
                    "a hook",
                    "any agent with MCP can be set to run `skillstow mcp`",
                ),
                ConnectMode::Sync => ("a hook", "`skillstow sync --watch` works for any agent"),
                ConnectMode::Files => ("permission to read files", "most others need none"),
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

    /// Whether `agent` is known to give a server the variable `XDG_DATA_HOME`.
    pub(crate) fn passes_data_folder(agent: &Agent) -> bool {
        matches!(
            agent.id,
            "claude-code" | "codex" | "gemini-cli" | "opencode"
        )
    }

    pub(crate) fn mode(&self) -> ConnectMode {
        match self.shape {
            Shape::Hook {
                event: SESSION_START,
                ..
            } => ConnectMode::Sync,
            Shape::Hook { .. } => ConnectMode::Hook,
            Shape::Reading(_) => ConnectMode::Files,
            _ => ConnectMode::Mcp,
        }
    }

    /// Returns what a person must do before `agent` uses a new entry.
    pub(crate) fn activation(agent: &Agent, mode: ConnectMode, is_for_project: bool) -> String {
        let mut steps = vec!["restart the agent"];
        // Gemini CLI reads none of these in a folder that is not trusted, wherever they are set.
        if mode != ConnectMode::Files
            && (agent.id == "gemini-cli" || is_for_project && agent.id != "opencode")
        {
            steps.push("trust the folder when it asks");
        }
        match (agent.id, mode) {
            ("codex", ConnectMode::Hook | ConnectMode::Sync) => steps.push("approve the hook with `/hooks`"),
            ("claude-code", ConnectMode::Mcp) => steps.push("allow the tools when it asks, or with `--allowedTools=mcp__skillstow`"),
            ("gemini-cli", ConnectMode::Mcp) => steps.push("allow the tools when it asks, or with `--allowed-tools=mcp_skillstow_skill_search,mcp_skillstow_skill_read`"),
            ("github-copilot", ConnectMode::Mcp) => steps.push("allow the tools when it asks, or with `--allow-tool=skillstow`"),
            ("workbuddy", ConnectMode::Mcp) => steps.push("trust the server in its list of connectors"),
            _ => {}
        }
        steps.join(", and ")
    }

    /// Returns whether `agent` could be given permission to read `folders`, and has not got it.
    pub(crate) fn lacks_access(
        agent: &Agent,
        folders: &[PathBuf],
        environment: &Environment,
    ) -> bool {
        let is_its = |connector: &&Self| {
            connector.agent == agent.id && connector.mode() == ConnectMode::Files
        };
        let Some(connector) = CONNECTORS.iter().find(is_its) else {
            return false;
        };
        let Ok(path) = connector.file(None, environment) else {
            return false;
        };
        let text = fs_err::read_to_string(&path).unwrap_or_default();
        !connector
            .edit(&path, &text, Some(&[]), folders)
            .is_ok_and(|edited| edited == text)
    }

    /// Returns the path of the agent's file in `project`, or else of the one for the user.
    pub(crate) fn file(
        &self,
        project: Option<&Path>,
        environment: &Environment,
    ) -> Result<PathBuf> {
        let path = if let Some(project) = project {
            let Some(file) = self.project_file else {
                return Err(Error::invalid(
                    format!(
                        "{} has no settings for a project",
                        Agent::find(self.agent)?.name
                    ),
                    "leave out `--project`",
                ));
            };
            project.join(file)
        } else if self.user_file == "~/.claude.json"
            && let Some(folder) = environment.path_variable("CLAUDE_CONFIG_DIR")
        {
            folder.join(".claude.json")
        } else {
            Agent::find(self.agent)?
                .expand(self.user_file, environment)
                .ok_or_else(|| Error::invalid("the user's home folder is unknown", "set `HOME`"))?
        };
        if project.is_none() {
            match self.shape {
                Shape::OpenClawServers => return Ok(openclaw_file(path, environment)),
                Shape::HermesServers => return Ok(hermes_file(path, environment)),
                _ => {}
            }
        }
        let commented = path.with_extension("jsonc");
        if self.agent == "opencode" && !path.exists() && commented.exists() {
            return Ok(commented);
        }
        Ok(path)
    }

    /// Edits the `text` of the file at `path` to have an entry that runs `command`, or with `None`
    /// to have no entry of ours. An entry for reading names `folders` instead.
    pub(crate) fn edit(
        &self,
        path: &Path,
        text: &str,
        command: Option<&[String]>,
        folders: &[PathBuf],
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
                edit_json_servers(JsonFile::parse(path, text)?, &["mcp"], entry)
            }
            Shape::OpenClawServers => edit_json_servers(
                JsonFile::parse_json5(path, text)?,
                &["mcp", "servers"],
                command.and_then(server_entry),
            ),
            Shape::RavenServers => {
                let file = JsonFile::parse(path, text)?;
                // Raven takes either spelling, and would drop the user's servers if it found both.
                let key = match file.get(&JsonPath::of(&["tools", "mcp_servers"])) {
                    Some(_) => "mcp_servers",
                    None => "mcpServers",
                };
                edit_json_servers(file, &["tools", key], command.and_then(server_entry))
            }
            Shape::HermesServers => edit_hermes_servers(path, text, command),
            Shape::DeepSeekPatch => edit_deepseek_patch(path, text, command),
            Shape::Servers | Shape::GeminiServers | Shape::CopilotServers => {
                let file = JsonFile::parse(path, text)?;
                let Some(mut entry) = command.and_then(server_entry) else {
                    return edit_json_servers(file, &["mcpServers"], None);
                };
                if matches!(self.shape, Shape::GeminiServers) {
                    // Gemini CLI keeps what looks like a key from a server, unless the entry names it.
                    entry.push((
                        "env",
                        json!({ KEY_VARIABLE: format!("${{{KEY_VARIABLE}:-}}") }),
                    ));
                } else {
                    entry.insert(0, ("type", json!("stdio")));
                }
                if matches!(self.shape, Shape::CopilotServers) {
                    entry.push(("tools", json!(["*"])));
                }
                edit_json_servers(file, &["mcpServers"], Some(entry))
            }
            Shape::Reading(access) if command.is_some() => access.grant(path, text, folders),
            Shape::Reading(access) => access.revoke(path, text, folders),
        }
    }
}

/// Returns the keys with which most agents start a server.
fn server_entry(command: &[String]) -> Option<Vec<(&'static str, Value)>> {
    let (program, arguments) = command.split_first()?;
    Some(vec![
        ("command", json!(program)),
        ("args", json!(arguments)),
    ])
}

/// Returns an entry that runs `command`, in the form that most agents take.
pub(crate) fn entry_to_paste(command: &[String]) -> Value {
    let server: Value = server_entry(command).into_iter().flatten().collect();
    json!({ "mcpServers": { "skillstow": server } })
}
