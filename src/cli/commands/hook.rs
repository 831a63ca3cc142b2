use std::io::{IsTerminal as _, Read as _};
use std::sync::mpsc::channel;
use std::time::Duration;

use serde_json::{Value, json};

use super::narrowing::AudienceArgs;
use crate::cli::{Context, Exit};
use crate::facade::{Error, ErrorKind, Result, Turn, TurnOptions};

/// Agents give up on a hook after 30 seconds, and tell the user so.
const DEADLINE: Duration = Duration::from_secs(28);
const MAX_INPUT: u64 = 32 << 20;

/// Answer an agent's prompt with the skills that fit it, at most two
///
/// It reads the agent's JSON on standard input, and exits 0 whatever happens. `connect --mode hook` sets it up.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow hook --prompt \"merge these two PDF files\"
  skillstow hook --role reviewer <event.json")]
pub(in crate::cli) struct HookArgs {
    /// Print what this prompt would be given, to --agent or else to any, without counting it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The agent's id [default: inferred from its JSON]
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    audience: AudienceArgs,
}

/// The agent that sent `event`, unless it takes no context from a hook. Cursor runs Claude Code's hooks.
fn sender(event: &Value) -> Option<&'static str> {
    match event["hook_event_name"].as_str() {
        _ if !event["cursor_version"].is_null() => None,
        Some("BeforeAgent") => Some("gemini-cli"),
        Some("UserPromptSubmit") | None if !event["turn_id"].is_null() => Some("codex"),
        Some("UserPromptSubmit") | None => Some("claude-code"),
        Some(_) => None,
    }
}

/// The bytes past which an agent would put the text into a file, and show only its start.
fn room(agent: &str) -> Option<usize> {
    match agent {
        "claude-code" | "claude" => Some(10_000),
        // 2,500 tokens, which it takes to be of 4 bytes.
        "codex" => Some(9_600),
        _ => None,
    }
}

impl HookArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Exit {
        let (ui, is_trial) = (context.ui, self.prompt.is_some());
        let event =
            self.prompt.as_ref().map_or_else(read_event, |prompt| Ok(json!({"prompt": prompt})));
        let agent = self
            .agent
            .clone()
            .or_else(|| sender(event.as_ref().ok()?).filter(|_| !is_trial).map(String::from));
        let is_gemini = agent.as_deref().is_some_and(|agent| agent.starts_with("gemini"));
        let turn =
            event.and_then(|event| self.serve(context, &event, agent)).unwrap_or_else(|error| {
                ui.warn(format_args!("no skill was served: {error}; {}", error.hint()));
                Turn::default()
            });
        turn.warnings.iter().for_each(|warning| ui.warn(&warning.message));
        let name = if is_gemini { "BeforeAgent" } else { "UserPromptSubmit" };
        let printed = match &*turn.text {
            _ if is_trial => {
                turn.text.lines().for_each(|line| ui.out(line));
                turn.text.is_empty().then(|| ui.hint("no skill is served for that"));
                ui.print_json(&turn).map(drop)
            }
            "" => ui.print_document(&json!({})),
            text => ui.print_document(
                &json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}),
            ),
        };
        if let Err(error) = printed.and_then(|()| ui.finish()) {
            ui.warn(error);
        }
        Exit::Done
    }

    fn serve(self, context: &Context<'_>, event: &Value, agent: Option<String>) -> Result<Turn> {
        let (Some(prompt), Some(_)) = (event["prompt"].as_str().map(String::from), sender(event))
        else {
            return Ok(Turn::default());
        };
        let mut options = TurnOptions::default();
        options.room = agent.as_deref().and_then(room).unwrap_or(options.room);
        (options.workspace, options.is_counted) =
            (event["cwd"].as_str().map(Into::into), self.prompt.is_none());
        options.audience = self.audience.into_audience(agent);
        let (home, (sender, outcome)) = (context.home()?, channel());
        // On a thread of its own, neither a hang nor a panic can change how this process ends.
        std::thread::Builder::new()
            .spawn(move || sender.send(home.turn(&prompt, &options)).ok())?;
        outcome.recv_timeout(DEADLINE).unwrap_or_else(|_| {
            Err(Error::new(
                ErrorKind::Busy,
                "the search did not finish",
                "try it with `skillstow search`",
            ))
        })
    }
}

fn read_event() -> Result<Value> {
    let invalid = |cause: &str| {
        Error::new(
            ErrorKind::InvalidInput,
            format!("standard input is {cause}"),
            "try a prompt with `--prompt TEXT`",
        )
    };
    if std::io::stdin().is_terminal() {
        return Err(invalid("a terminal, and not an agent"));
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_INPUT).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes));
    // JavaScript writes half a surrogate pair where it has cut an emoji, which is no text to us.
    serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&text.replace("\\ud", " ")))
        .map_err(|_| invalid("not an agent's JSON"))
}
