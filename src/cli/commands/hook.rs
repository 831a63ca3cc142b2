//! Implements `skillstow hook`.

use std::io::{IsTerminal as _, Read as _};
use std::sync::mpsc::channel;
use std::time::Duration;

use serde_json::json;

use super::filter_flags::AudienceArgs;
use crate::agent::hook::{HookEvent, answer_session_start};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::ui::Ui;
use crate::ops::editable::session_start::sync_for_session;
use crate::serve::turn::run::serve_turn;
use crate::serve::turn::types::{Turn, TurnOptions};
use crate::util::error::{Error, ErrorKind, Result};

/// Agents give up on a hook after 30 seconds, and tell the user so.
const DEADLINE: Duration = Duration::from_secs(28);

/// How many bytes of standard input are read.
const MAX_INPUT: u64 = 32 << 20;

/// Answer an agent's prompt with the skills that fit it, at most two
///
/// It reads the agent's JSON on standard input, and exits 0 whatever happens. `connect --mode hook`
/// sets it up.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow hook --prompt \"merge these two PDF files\"
  skillstow hook --role reviewer <event.json")]
pub(in crate::cli) struct HookArgs {
    /// Print what this prompt would be given, to --agent or else to any, without counting it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// At the start of a session, update the copies of editable skills and put back missing ones
    #[arg(long, conflicts_with = "prompt")]
    sync: bool,
    /// The agent's id [default: inferred from its JSON]
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    audience: AudienceArgs,
}

impl HookArgs {
    /// Answers the agent. Every failure is only a warning, since an agent would take a failing exit
    /// status for a reason to stop.
    pub(super) fn run(self, context: &Context<'_>) -> Exit {
        let ui = context.ui;
        if self.sync {
            start_session(context, self.agent.as_deref());
            return Exit::Done;
        }
        let is_trial = self.prompt.is_some();
        let event = match &self.prompt {
            Some(prompt) => Ok(HookEvent::trial(prompt, self.agent.clone())),
            None => read_event(self.agent.clone()),
        };
        let served = match &event {
            Ok(event) => self.serve(context, event),
            Err(error) => Err(error.clone()),
        };
        let turn = served.unwrap_or_else(|error| {
            ui.warn(format_args!(
                "no skill was served: {error}; {}",
                error.hint()
            ));
            Turn::default()
        });
        ui.warnings(&turn.warnings);

        let printed = match event {
            _ if is_trial => show_trial(ui, &turn),
            Ok(event) => ui.print_document(&event.answer(&turn.text)),
            Err(_) => ui.print_document(&json!({})),
        };
        if let Err(error) = printed.and_then(|()| ui.finish()) {
            ui.warn(error);
        }
        Exit::Done
    }

    /// Finds the skills for the event's prompt, and gives up at the deadline.
    fn serve(self, context: &Context<'_>, event: &HookEvent) -> Result<Turn> {
        let Some(prompt) = event.prompt().map(String::from) else {
            return Ok(Turn::default());
        };
        let options = TurnOptions {
            audience: self.audience.into_audience(event.agent.clone()),
            room: event.room().unwrap_or(TurnOptions::default().room),
            workspace: event.workspace().map(Into::into),
            is_counted: self.prompt.is_none(),
            escapes_markup: event.escapes_markup(),
            is_unasked: true,
            session: event.session().map(String::from),
        };
        let home = context.home()?;
        let (sender, outcome) = channel();
        // On a thread of its own, neither a hang nor a panic can change how this process ends.
        std::thread::Builder::new()
            .spawn(move || sender.send(serve_turn(&home, &prompt, &options)).ok())?;
        outcome.recv_timeout(DEADLINE).unwrap_or_else(|_| {
            Err(Error::new(
                ErrorKind::Busy,
                "the search did not finish",
                "try it with `skillstow search`",
            ))
        })
    }
}

/// Syncs, and answers the agent. A failure becomes a message for the user.
fn start_session(context: &Context<'_>, agent: Option<&str>) {
    let answer = context
        .home_to_write()
        .and_then(|home| sync_for_session(&home, agent))
        .unwrap_or_else(|error| {
            let message = format!("skillstow: {error}; {}", error.hint());
            answer_session_start(None, &[], Some(message))
        });
    let ui = context.ui;
    if let Err(error) = ui.print_document(&answer).and_then(|()| ui.finish()) {
        ui.warn(error);
    }
}

/// Prints, for a person, what `--prompt` would be given.
fn show_trial(ui: &Ui, turn: &Turn) -> Result<()> {
    for line in turn.text.lines() {
        ui.out(line);
    }
    if turn.text.is_empty() {
        ui.hint("no skill is served for that; `search` shows what comes nearest");
    }
    ui.print_json(turn)
}

/// Reads the agent's JSON from standard input.
fn read_event(agent: Option<String>) -> Result<HookEvent> {
    let invalid = |cause: &str| {
        Error::invalid(
            format!("standard input is {cause}"),
            "try a prompt with `--prompt TEXT`",
        )
    };
    if std::io::stdin().is_terminal() {
        return Err(invalid("a terminal, and not an agent"));
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_INPUT).read_to_end(&mut bytes)?;
    HookEvent::read(&bytes, agent).ok_or_else(|| invalid("not an agent's JSON"))
}
