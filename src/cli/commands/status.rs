use std::collections::BTreeMap;

use crate::cli::line::{BOLD, DIM, GREEN, Line, RED, YELLOW};
use crate::cli::ui::{FEW, Ui, tilde};
use crate::cli::view::{some_of, target_heading};
use crate::cli::{Context, Exit};
use crate::deploy::State;
use crate::ops::inspect::status::{CopyStatus, Status, StatusOptions, TargetStatus, read_status};
use crate::plan::project::outputs::OutputState;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Show every target and skill with its state
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow status\n  skillstow status pdf --to claude-code\n  skillstow status --check --verify"
)]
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
        let options = StatusOptions { skills: self.skills, targets: self.to, verify: self.verify };
        let (ui, status) = (context.ui, read_status(&context.home()?, &options)?);
        let passes_quietly = ui.quiet && self.check && status.is_clean();
        if !ui.print_json(&status)? && !passes_quietly {
            status.targets.iter().for_each(|target| show_target(ui, target));
            show_surroundings(ui, &status);
            show_next_steps(ui, &status);
        }
        Ok(Exit::done_if(!self.check || status.is_clean()))
    }
}

fn show_target(ui: &Ui, target: &TargetStatus) {
    let mut by_state = BTreeMap::<_, Vec<_>>::new();
    target
        .skills
        .iter()
        .for_each(|copy| by_state.entry((copy.state, copy.is_settled())).or_default().push(copy));
    let mut heading = target_heading(ui, target.path.as_ref(), target.names.iter()).text(":");
    for (index, ((state, is_settled), copies)) in by_state.iter().enumerate() {
        let label = match (state, is_settled) {
            (State::Foreign, true) => "foreign and left alone".into(),
            (State::Foreign, false) => "foreign and in the way".into(),
            _ => state.to_string(),
        };
        heading = heading
            .text(if index == 0 { " " } else { ", " })
            .styled(colour(*state, *is_settled), format_args!("{} {label}", copies.len()));
    }
    ui.out(if by_state.is_empty() { heading.text(" no skills") } else { heading });
    if let Some(problem) = &target.problem {
        return ui.out(Line::new().styled(RED, format_args!("  {}", ui.for_this_home(problem))));
    }
    for ((state, is_settled), mut copies) in by_state {
        copies.retain(|copy| {
            !is_settled || ui.verbose || !copy.litter.is_empty() || !copy.reasons.is_empty()
        });
        // Edits are a person's own work, so none is summarised away.
        let shown =
            if state == State::Drifted { copies.len() } else { ui.at_most(copies.len(), FEW) };
        copies[..shown].iter().for_each(|copy| show_copy(ui, copy));
        if shown < copies.len() {
            ui.out(Line::new().styled(DIM, format_args!("  … and {} more", copies.len() - shown)));
        }
    }
}

fn show_copy(ui: &Ui, copy: &CopyStatus) {
    let line = Line::new()
        .styled(colour(copy.state, copy.is_settled()), format_args!("  {:11} ", copy.state))
        .styled(BOLD, &copy.id);
    ui.out(if copy.lingers {
        line.styled(DIM, " (still there)")
    } else if copy.wanted || copy.is_settled() {
        line
    } else {
        line.styled(DIM, " (no longer wanted)")
    });
    if !copy.reasons.is_empty() {
        ui.out(Line::new().styled(DIM, format_args!("    {}", copy.reasons.join("; "))));
    }
    for file in &copy.files {
        ui.out(format!("    {:9} {}", file.change, file.path));
    }
    for path in &copy.litter {
        ui.out(Line::new().styled(DIM, format_args!("    litter    {path}")));
    }
    if ui.verbose {
        for path in &copy.local {
            ui.out(Line::new().styled(DIM, format_args!("    local     {path}")));
        }
    }
    if let Some(problem) = &copy.problem {
        ui.out(Line::new().styled(RED, format_args!("    {problem}")));
    }
}

fn colour(state: State, is_settled: bool) -> clap::builder::styling::Style {
    match state {
        State::Healthy => GREEN,
        _ if is_settled => DIM,
        State::Drifted | State::Foreign | State::Unavailable => RED,
        _ => YELLOW,
    }
}

fn show_surroundings(ui: &Ui, status: &Status) {
    for problem in status.project.iter().flat_map(|project| &project.problems) {
        ui.out(Line::new().styled(RED, problem));
    }
    let outputs = status.project.iter().flat_map(|project| &project.outputs);
    let faulty: Vec<_> = outputs.filter(|output| output.state != OutputState::Ok).collect();
    for output in &faulty[..ui.at_most(faulty.len(), FEW)] {
        let problem =
            output.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
        ui.out(
            Line::new()
                .styled(RED, format_args!("{:8}", output.state))
                .text(format_args!("{}{problem}", output.path)),
        );
    }
    if faulty.iter().any(|output| output.state != OutputState::Foreign) {
        ui.out(format!("`{}` renews what goes with the project's stubs", ui.suggest(&["sync"])));
    }
    if let Some(pool) = &status.pool {
        let edits: Vec<_> = pool.edits.iter().map(ToString::to_string).collect();
        let edited = (!edits.is_empty()).then(|| {
            format!(
                "edited by hand, for `commit`: {}",
                some_of(&edits, ui.at_most(edits.len(), FEW))
            )
        });
        let state = pool.problem.clone().or(edited).unwrap_or_else(|| "no hand edits".into());
        ui.out(
            Line::new()
                .styled(BOLD, tilde(&pool.path))
                .styled(DIM, " (pool)")
                .text(format_args!(": {state}"))
                .text(if pool.behind { "; behind the catalog until `commit`" } else { "" }),
        );
    }
    for remote in status.remotes.iter().filter(|remote| remote.unpushed > 0) {
        ui.out(format!("{} not pushed to {}", pluralize(remote.unpushed, "snapshot"), remote.name));
    }
}

fn show_next_steps(ui: &Ui, status: &Status) {
    if status.targets.is_empty() && status.snapshot.is_some() {
        ui.out("No copies are deployed");
        ui.hint(format_args!(
            "`{}` shows the catalog, and `{}` serves it to an agent with no copies",
            ui.suggest(&["list"]),
            ui.suggest(&["connect", "AGENT"])
        ));
    } else if status.targets.is_empty() {
        ui.out("No targets yet");
        ui.hint(format_args!(
            "`{}` takes in the skills that your agents have, and `{}` new ones",
            ui.suggest(&["adopt"]),
            ui.suggest(&["add", "SOURCE", "--to", "AGENT"])
        ));
    }
    let clean = status.pending.iter().filter(|id| !status.conflicted.contains(id));
    for (ids, what) in [
        (clean.collect::<Vec<_>>(), "waiting for `accept` or `reject`"),
        (
            status.conflicted.iter().collect(),
            "in conflict with upstream, waiting for `resolve` or `reject`",
        ),
    ] {
        let names: Vec<_> = ids.iter().map(ToString::to_string).collect();
        if !names.is_empty() {
            ui.out(format!("{} {what}: {}", pluralize(names.len(), "skill"), some_of(&names, 3)));
        }
    }
    for recipe in &status.unfinished_recipes {
        ui.warn(&recipe.message);
    }
    if status.unfinished {
        ui.warn("an operation is under way or was interrupted; the next command that writes finishes it");
    }
    let has = |states: &[State]| {
        status.targets.iter().flat_map(|target| &target.skills).any(|copy| {
            !copy.is_settled()
                && states.contains(if copy.lingers { &State::Outdated } else { &copy.state })
        })
    };
    if has(&[State::Outdated, State::Missing]) {
        ui.hint(format_args!("run `{}` to bring the targets in line", ui.suggest(&["sync"])));
    }
    let (diff, force) = (ui.suggest(&["diff"]), ui.suggest(&["sync", "--force"]));
    for (pinned, capture) in
        [(false, &["capture", "--all"][..]), (true, &["capture", "--all", "--project"])]
    {
        let mut copies = status.targets.iter().flat_map(|target| &target.skills);
        if !copies.any(|copy| copy.state == State::Drifted && copy.pinned == pinned) {
            continue;
        }
        let capture = ui.suggest(capture);
        ui.hint(format_args!("`{diff}` shows the edits; keep them with `{capture}`, discard them with `{force}`, or leave them"));
    }
    if has(&[State::Foreign]) {
        ui.hint(format_args!(
            "`{force}` replaces foreign folders that are in the way, and `undo` brings them back"
        ));
    }
}
