//! Implements `skillstow why`.

use std::iter;

use crate::catalog::Subject;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED};
use crate::cli::ui::Ui;
use crate::cli::view;
use crate::ops::inspect::why::{Reasoning, explain_skill};
use crate::skill::SkillId;
use crate::util::error::Result;

/// Explain why a skill is, or is not, at each target
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow why pdf")]
pub(in crate::cli) struct WhyArgs {
    /// The skill's id
    skill: SkillId,
}

impl WhyArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home()?;
        let why = explain_skill(&home, &self.skill)?;
        ui.print_json(&why)?;
        let lifecycle = why.skill.as_ref().map_or_else(
            || "not in the catalog".into(),
            |skill| skill.lifecycle.to_string(),
        );
        ui.out(
            Line::new()
                .styled(BOLD, &why.id)
                .text(format_args!(" is {lifecycle}")),
        );
        for reasoning in why.targets.iter().chain(&why.others) {
            show(ui, reasoning);
        }
        if why.targets.is_empty() {
            ui.hint(format_args!(
                "there is no target yet; run `{}`",
                ui.suggest(&["target", "add", "AGENT"])
            ));
        }
        Ok(Exit::Done)
    }
}

/// Prints whether one target, set or role has the skill, and why.
fn show(ui: &Ui, reasoning: &Reasoning) {
    let heading = match (&reasoning.subject, &reasoning.path) {
        (Subject::Target { name, .. }, Some(path)) => {
            view::target_heading(ui, Some(path), iter::once(name))
        }
        (_, Some(path)) => view::target_heading(ui, Some(path), iter::empty()),
        (subject, None) => Line::new().styled(BOLD, subject),
    };
    let (style, answer) = if reasoning.member {
        (GREEN, "yes")
    } else {
        (RED, "no")
    };
    let state = reasoning
        .state
        .map(|state| format!(" ({state})"))
        .unwrap_or_default();
    ui.out(heading.text(": ").styled(style, answer).styled(DIM, state));
    for reason in &reasoning.reasons {
        ui.out(format!("  {reason}"));
    }
}
