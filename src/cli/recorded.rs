//! Running commands for the terminal interface, which so has no rule and no wording of its own.

use std::ffi::OsString;
use std::sync::Arc;

use clap::{ColorChoice, Parser as _};

use super::context::Context;
use super::help::usage_error;
use super::ui::{Recording, Ui};
use super::{Cli, Exit, GlobalArgs};
use crate::tui::{Backend, Transcript};
use crate::util::error::Result;
use crate::util::progress::Progress;

fn recording_ui(global: &GlobalArgs, arguments: &[OsString], progress: &Arc<dyn Progress>) -> Ui {
    let mut ui = Ui::new(global, arguments);
    ui.interactive = false;
    ui.recording = Some(Recording {
        text: Default::default(),
        plan: Default::default(),
        progress: Arc::clone(progress),
    });
    ui
}

pub(super) fn backend(context: &Context<'_>, progress: Arc<dyn Progress>) -> Result<Backend> {
    let GlobalArgs { home, offline, dry_run, color, .. } = context.global;
    let open =
        Context { ui: &recording_ui(context.global, &[], &progress), global: context.global }
            .opener(*dry_run)?;
    // So that a home which cannot be used is an ordinary error.
    open()?;
    let inherited = GlobalArgs {
        home: home.clone(),
        offline: *offline,
        dry_run: *dry_run,
        ..GlobalArgs::default()
    };
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    Ok(Backend {
        open: Box::new(open),
        run: Box::new(move |words| run(words, &inherited, &progress)),
        has_colour: *color == ColorChoice::Always || (*color == ColorChoice::Auto && !is_plain),
    })
}

fn run(words: &[String], inherited: &GlobalArgs, progress: &Arc<dyn Progress>) -> Transcript {
    // A hint that names this command should not tell how it was previewed.
    let typed = words
        .iter()
        .filter(|word| !matches!(word.as_str(), "--dry-run" | "--verbose"))
        .map(OsString::from);
    let shown: Vec<_> = ["skillstow".into()].into_iter().chain(typed).collect();
    let (command, global) = match Cli::try_parse_from(
        ["skillstow"].into_iter().chain(words.iter().map(String::as_str)),
    ) {
        Ok(Cli { command, global }) => {
            let dry_run = global.dry_run || inherited.dry_run;
            (
                Ok(command),
                GlobalArgs {
                    home: inherited.home.clone(),
                    offline: inherited.offline,
                    dry_run,
                    ..global
                },
            )
        }
        Err(error) => (Err(usage_error(&error)), GlobalArgs::default()),
    };
    let ui = recording_ui(&global, &shown, progress);
    let outcome = command.and_then(|command| Context { ui: &ui, global: &global }.run(command));
    if let Err(error) = &outcome {
        ui.error(error.kind().code(), &error.to_string(), error.hint());
    }
    ui.flush();
    let (text, plan) = ui
        .recording
        .map(|recording| (recording.text.into_inner(), recording.plan.into_inner()))
        .unwrap_or_default();
    Transcript { text, plan: plan.filter(|_| outcome.is_ok()), is_done: outcome == Ok(Exit::Done) }
}
