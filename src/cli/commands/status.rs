//! Implements `skillstow status`.

use std::collections::BTreeMap;

use clap::builder::styling::Style;

use super::flags::split_targets;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED, YELLOW};
use crate::cli::ui::{FEW, Ui, tilde};
use crate::cli::view::{some_of, state_in_words, target_heading};
use crate::deploy::State;
use crate::ops::inspect::status::report::{CopyStatus, Status, TargetStatus};
use crate::ops::inspect::status::{StatusOptions, read_status};
use crate::plan::project::outputs::OutputState;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Show which copies are edited, outdated or missing
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  skillstow status
  skillstow status pdf --to claude-code
  skillstow status --check --verify")]
pub(in crate::cli) struct StatusArgs {
    /// Only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// Only this target: an agent's id, or a path with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    to: Vec<String>,
    /// Exit 1 if `sync --force` would change a copy, or something could not be checked
    #[arg(long)]
    check: bool,
    /// Hash every byte, and trust no cache
    #[arg(long)]
    verify: bool,
}

impl StatusArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let options = StatusOptions {
            skills: self.skills,
            targets: split_targets(self.to),
            verify: self.verify,
        };
        let ui = context.ui;
        let home = context.home()?;
        let status = read_status(&home, &options)?;
        let passes_quietly = ui.quiet && self.check && status.is_clean();
        if ui.json {
            ui.print_json(&status)?;
        } else if !passes_quietly {
            for target in &status.targets {
                show_target(ui, target);
            }
            show_project(ui, &status);
            show_pool_and_remotes(ui, &status);
            show_next_steps(ui, &status);
            hint_at_copies(ui, &status);
        }
        Ok(Exit::done_if(!self.check || status.is_clean()))
    }
}

/// Prints a heading that counts the target's copies by state, and then the copies that need a look.
fn show_target(ui: &Ui, target: &TargetStatus) {
    let mut by_state = BTreeMap::<_, Vec<_>>::new();
    for copy in &target.skills {
        by_state
            .entry((copy.state, copy.is_settled()))
            .or_default()
            .push(copy);
    }
    let mut heading = target_heading(ui, target.path.as_ref(), target.names.iter()).text(":");
    for (index, ((state, is_settled), copies)) in by_state.iter().enumerate() {
        let label = match (state, is_settled) {
            (State::Foreign, false) => "not managed and in the way".into(),
            _ => state_in_words(*state),
        };
        heading = heading.text(if index == 0 { " " } else { ", " }).styled(
            colour(*state, *is_settled),
            format_args!("{} {label}", copies.len()),
        );
    }
    ui.out(if by_state.is_empty() {
        heading.text(" no skills")
    } else {
        heading
    });
    if let Some(problem) = &target.problem {
        ui.out_styled(RED, format_args!("  {}", ui.for_this_home(problem)));
        return;
    }

    for ((state, is_settled), mut copies) in by_state {
        copies.retain(|copy| {
            !is_settled || ui.verbose || !copy.litter.is_empty() || !copy.reasons.is_empty()
        });
        // Edits are a person's own work, so none is summarised away.
        let shown = if state == State::Drifted {
            copies.len()
        } else {
            ui.at_most(copies.len(), FEW)
        };
        for copy in &copies[..shown] {
            show_copy(ui, copy);
        }
        if shown < copies.len() {
            ui.out_styled(DIM, format_args!("  … and {} more", copies.len() - shown));
        }
    }
}

fn show_copy(ui: &Ui, copy: &CopyStatus) {
    let line = Line::new()
        .styled(
            colour(copy.state, copy.is_settled()),
            format_args!("  {:11} ", state_in_words(copy.state)),
        )
        .styled(BOLD, &copy.id);
    ui.out(if copy.lingers {
        line.styled(DIM, " (still there)")
    } else if copy.wanted || copy.is_settled() {
        line
    } else {
        line.styled(DIM, " (no longer wanted)")
    });
    if !copy.reasons.is_empty() {
        ui.out_styled(DIM, format_args!("    {}", copy.reasons.join("; ")));
    }
    for file in &copy.files {
        ui.out(format!("    {:9} {}", file.change, file.path));
    }
    for path in &copy.litter {
        ui.out_styled(DIM, format_args!("    litter    {path}"));
    }
    if ui.verbose {
        for path in &copy.local {
            ui.out_styled(DIM, format_args!("    local     {path}"));
        }
    }
    if let Some(problem) = &copy.problem {
        ui.out_styled(RED, format_args!("    {problem}"));
    }
}

fn colour(state: State, is_settled: bool) -> Style {
    match state {
        State::Healthy => GREEN,
        _ if is_settled => DIM,
        State::Drifted | State::Foreign | State::Unavailable => RED,
        _ => YELLOW,
    }
}

/// Prints what is wrong with the project, and with the files that are generated for it.
fn show_project(ui: &Ui, status: &Status) {
    let Some(project) = &status.project else {
        return;
    };
    for problem in &project.problems {
        ui.out_styled(RED, problem);
    }
    let faulty: Vec<_> = project
        .outputs
        .iter()
        .filter(|output| output.state != OutputState::Ok)
        .collect();
    for output in &faulty[..ui.at_most(faulty.len(), FEW)] {
        let problem = output
            .problem
            .as_ref()
            .map(|problem| format!(": {problem}"))
            .unwrap_or_default();
        let line = Line::new().styled(RED, format_args!("{:8}", output.state));
        ui.out(line.text(format_args!("{}{problem}", output.path)));
    }
    if faulty
        .iter()
        .any(|output| output.state != OutputState::Foreign)
    {
        ui.out(format!(
            "`{}` renews what goes with the project's stubs",
            ui.suggest(&["sync"])
        ));
    }
}

fn show_pool_and_remotes(ui: &Ui, status: &Status) {
    if let Some(pool) = &status.pool {
        let state = if let Some(problem) = &pool.problem {
            problem.clone()
        } else if pool.edits.is_empty() {
            "no hand edits".into()
        } else {
            let edits = some_of(&pool.edits, ui.at_most(pool.edits.len(), FEW));
            format!("edited by hand, for `commit`: {edits}")
        };
        let line = Line::new()
            .styled(BOLD, tilde(&pool.path))
            .styled(DIM, " (pool)")
            .text(format_args!(": {state}"))
            .text(if pool.behind {
                "; behind the catalog until `commit`"
            } else {
                ""
            });
        ui.out(line);
    }
    for remote in status.remotes.iter().filter(|remote| remote.unpushed > 0) {
        ui.out(format!(
            "{} not pushed to {}",
            pluralize(remote.unpushed, "snapshot"),
            remote.name
        ));
    }
}

/// Says how to begin if there is no target, and what waits or is unfinished.
fn show_next_steps(ui: &Ui, status: &Status) {
    if status.targets.is_empty() && status.snapshot.is_some() {
        ui.out("No copies are deployed");
        ui.hint(format_args!(
            "`{}` shows the catalog, and `{}` serves it to an agent with no copies",
            ui.suggest(&["list"]),
            ui.suggest(&["connect", "AGENT"])
        ));
    } else if status.targets.is_empty() {
        ui.out("No skills yet");
        ui.hint(format_args!(
            "`{}` takes over the skills that your agents have, and `{}` looks for new ones",
            ui.suggest(&["adopt"]),
            ui.suggest(&["find", "WORDS"])
        ));
    }

    let conflicted: Vec<_> = status.conflicted.iter().collect();
    let pending: Vec<_> = status
        .pending
        .iter()
        .filter(|id| !conflicted.contains(id))
        .collect();
    show_waiting(
        ui,
        &Vec::from_iter(&status.edited),
        "changed in your folders",
    );
    for folder in &status.missing_folders {
        ui.warn(folder);
    }
    show_waiting(ui, &pending, "waiting for `accept` or `reject`");
    show_waiting(
        ui,
        &conflicted,
        "in conflict with upstream, waiting for `resolve` or `reject`",
    );

    for library in &status.changed_libraries {
        if let Some(problem) = &library.problem {
            ui.out(format!("The library {} is gone: {problem}", library.id));
            continue;
        }
        ui.out(format!(
            "The library {} has changed in its folder; `{}` takes that",
            library.id,
            ui.suggest(&library.command())
        ));
    }
    for recipe in &status.unfinished_recipes {
        ui.warn(&recipe.message);
    }
    if status.unfinished {
        ui.warn(
            "an operation is under way or was interrupted; the next command that writes finishes \
             it",
        );
    }
}

fn show_waiting(ui: &Ui, ids: &[&SkillId], what: &str) {
    if !ids.is_empty() {
        ui.out(format!(
            "{} {what}: {}",
            pluralize(ids.len(), "skill"),
            some_of(ids, 3)
        ));
    }
}

/// Names the commands that deal with outdated, edited and foreign copies, if there are any.
fn hint_at_copies(ui: &Ui, status: &Status) {
    let copies = || status.targets.iter().flat_map(|target| &target.skills);
    let unsettled = || copies().filter(|copy| !copy.is_settled());
    let needs_sync =
        |copy: &CopyStatus| copy.lingers || matches!(copy.state, State::Outdated | State::Missing);
    if unsettled().any(needs_sync) || !status.edited.is_empty() {
        ui.hint(format_args!(
            "run `{}` to bring them up to date",
            ui.suggest(&["sync"])
        ));
    }

    let diff = ui.suggest(&["diff"]);
    let force = ui.suggest(&["sync", "--force"]);
    let hint_at_edits = |capture: String| {
        ui.hint(format_args!(
            "`{diff}` shows the edits; keep them with `{capture}`, discard them with `{force}`, \
             or leave them"
        ));
    };
    if copies().any(|copy| copy.state == State::Drifted && !copy.pinned) {
        hint_at_edits(ui.suggest(&["capture", "--all"]));
    }
    if copies().any(|copy| copy.state == State::Drifted && copy.pinned) {
        hint_at_edits(ui.suggest(&["capture", "--all", "--project"]));
    }

    if unsettled().any(|copy| copy.state == State::Foreign && !copy.lingers) {
        ui.hint(format_args!(
            "`{force}` replaces the folders that are in the way, and `undo` brings \
             them back"
        ));
    }
}
