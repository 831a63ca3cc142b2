use crate::cli::context::Context;
use crate::cli::line::{BOLD, DIM, Line, YELLOW};
use crate::cli::{Exit, json, prompt, view};
use crate::curate::triage::Selection;
use crate::home::Home;
use crate::ops::authoring::lint::lint_findings;
use crate::ops::inspect::diff::diff_skills;
use crate::ops::skills::edits::{
    AcceptOptions, RejectOptions, plan_accept, plan_investigate, plan_reject,
};
use crate::ops::skills::review::{Waiting, WaitingKind, list_waiting};
use crate::plan::Plan;
use crate::util::error::Result;

/// List what waits for a decision, and in a terminal step through it with diffs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow review
  skillstow review --list")]
pub(in crate::cli) struct ReviewArgs {
    /// Only list
    #[arg(long)]
    list: bool,
}

impl ReviewArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let steps = context.may_ask() && !self.list && !context.global.dry_run;
        let (ui, home) =
            (context.ui, if steps { context.home_to_change()? } else { context.home()? });
        let waiting = list_waiting(&home)?;
        ui.print_json(&json::WaitingSkills { waiting: &waiting })?;
        waiting.iter().for_each(|skill| ui.out(describe(skill)));
        let is_conflict = |skill: &Waiting| skill.kind == WaitingKind::Conflict;
        if waiting.iter().any(is_conflict) {
            ui.hint("`diff SKILL --upstream` shows both sides of a conflict; `resolve` or `reject` decides");
        }
        if waiting.is_empty() {
            ui.out("Nothing waits");
        } else if !steps && !waiting.iter().all(is_conflict) {
            ui.hint("`diff SKILL` shows one; `accept`, `accept --library-only`, `reject` and `investigate` decide");
        }
        for skill in waiting.iter().filter(|_| steps) {
            ui.out("");
            ui.out(describe(skill));
            let diffs = diff_skills(&home, &Selection::Named(vec![skill.id.clone()]))?;
            view::diff::show(ui, &diffs);
            view::findings(ui, &lint_findings(&home, &skill.id, skill.tree)?);
            ui.flush_for_prompt();
            let Some(choice) =
                prompt::choose(&format!("What of {}?", skill.id), &CHOICES.map(String::from))?
            else {
                break;
            };
            if let Some(plan) = plan(&home, skill, choice)? {
                context.carry_out(&home, plan)?;
            }
        }
        Ok(Exit::Done)
    }
}

const CHOICES: [&str; 5] =
    ["Skip", "Accept", "Accept for the library only", "Reject", "Investigate"];

fn plan<'a>(home: &'a Home, skill: &Waiting, choice: usize) -> Result<Option<Plan<'a>>> {
    let (skills, mut options) =
        (Selection::Named(vec![skill.id.clone()]), AcceptOptions::default());
    options.library_only = choice == 2;
    match choice {
        1 | 2 => plan_accept(home, skills, options).map(Some),
        3 => plan_reject(home, skills, RejectOptions { reason: prompt::text("Why?")?, sync: None })
            .map(Some),
        4 => plan_investigate(home, skills, prompt::text("What is to be found out?")?).map(Some),
        _ => Ok(None),
    }
}

fn describe(skill: &Waiting) -> Line {
    let note = skill
        .investigating
        .as_ref()
        .map(|note| format!("being investigated: {note}").trim_end_matches(": ").to_owned());
    let details = skill.detail.iter().chain(&note).cloned().collect::<Vec<_>>().join("; ");
    let line =
        Line::new().styled(YELLOW, format_args!("{:18} ", skill.kind)).styled(BOLD, &skill.id);
    if details.is_empty() { line } else { line.styled(DIM, format_args!(" ({details})")) }
}
