//! Implements `skillstow doctor`.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{DIM, Line};
use crate::cli::ui::{FEW, Ui, tilde, tilde_if_path, with_tildes};
use crate::cli::{json, view};
use crate::ops::inspect::doctor::diagnose;
use crate::ops::inspect::doctor::diagnosis::{Diagnosis, Problem};
use crate::ops::inspect::status::report::TargetStatus;
use crate::plan::make::plan_sync;
use crate::plan::request::SyncOptions;
use crate::util::error::Result;
use crate::util::notice::{Remedy, pluralize};

/// Take stock of the store, targets, sources and agents, and say what to mend
///
/// It exits 1 on errors and warnings, and contacts no source.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow doctor
  skillstow doctor --fix")]
pub(in crate::cli) struct DoctorArgs {
    /// Finish interrupted work, and plan restoring copies and clearing their bytecode. Edits stay
    #[arg(long, alias = "repair")]
    fix: bool,
}

impl DoctorArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = if self.fix {
            context.home_to_change()?
        } else {
            context.home()?
        };
        let mut fix = None;
        if self.fix {
            let options = SyncOptions {
                clears_litter: true,
                ..SyncOptions::default()
            };
            let plan = plan_sync(&home, options)?;
            fix = Some(context.decide(plan)?);
        }

        let diagnosis = diagnose(&home)?;
        show_summary(ui, &diagnosis);
        ui.out("");
        show_problems(ui, &diagnosis.problems);

        let findings = diagnosis
            .problems
            .iter()
            .map(|problem| symptom(ui, problem))
            .collect();
        let report = json::Diagnosed {
            diagnosis: &diagnosis,
            findings,
        };
        let Some(fix) = fix else {
            ui.print_json(&report)?;
            return Ok(Exit::done_if(diagnosis.is_healthy()));
        };
        let is_fixed = context.report(&fix, report)? == Exit::Done;
        Ok(Exit::done_if(
            is_fixed && (diagnosis.is_healthy() || context.global.dry_run),
        ))
    }
}

/// Converts `problem` to its JSON form.
fn symptom<'a>(ui: &Ui, problem: &'a Problem) -> json::Symptom<'a> {
    let Problem { severity, need } = problem;
    json::Symptom {
        code: need.code.as_str(),
        severity: *severity,
        message: &need.message,
        command: (need.remedy != Remedy::Manual).then(|| ui.command(&need.remedy)),
    }
}

fn row(ui: &Ui, label: &str, text: impl Display) {
    ui.out(
        Line::new()
            .styled(DIM, format_args!("{label:8} "))
            .text(text),
    );
}

fn joined_or_none(items: impl IntoIterator<Item = impl Display>) -> String {
    let text = view::joined(items);
    if text.is_empty() { "none".into() } else { text }
}

fn show_summary(ui: &Ui, diagnosis: &Diagnosis) {
    row(ui, "home", tilde(&diagnosis.home));
    let objects = pluralize(diagnosis.store.objects, "object");
    let packs = pluralize(diagnosis.store.packs, "pack");
    let snapshots = pluralize(diagnosis.store.snapshots, "snapshot");
    row(
        ui,
        "store",
        format_args!("{objects} in {packs}, {snapshots}"),
    );
    let skills = diagnosis
        .skills
        .iter()
        .map(|(lifecycle, count)| format!("{count} {lifecycle}"));
    row(ui, "skills", joined_or_none(skills));
    if let Some(profile) = &diagnosis.profile {
        row(ui, "profile", profile);
    }
    if let Some(status) = &diagnosis.status {
        if let Some(project) = &status.project {
            row(ui, "project", tilde(&project.path));
        }
        for target in &status.targets {
            row(ui, "target", describe_target(target));
        }
    }
    for source in &diagnosis.sources {
        let location = tilde_if_path(&source.short_name);
        row(
            ui,
            "source",
            format_args!("{location}: {}", pluralize(source.skills.len(), "skill")),
        );
    }
    row(ui, "agents", joined_or_none(&diagnosis.agents));
}

fn describe_target(target: &TargetStatus) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for copy in &target.skills {
        *counts.entry(copy.state).or_default() += 1;
    }
    let states = joined_or_none(
        counts
            .iter()
            .map(|(state, count)| format!("{count} {}", view::state_in_words(*state))),
    );
    match &target.path {
        Some(path) => format!("{}: {states}", tilde(path)),
        None => format!("{}: {states}", joined_or_none(&target.names)),
    }
}

fn show_problems(ui: &Ui, problems: &[Problem]) {
    for group in problems.chunk_by(|a, b| a.need.code == b.need.code) {
        let (shown, hidden) = group.split_at(ui.at_most(group.len(), FEW));
        for Problem { severity, need } in shown {
            let line = view::severity(*severity)
                .styled(DIM, format_args!("[{}] ", need.code))
                .text(with_tildes(&ui.for_this_home(&need.message)));
            ui.out(line);
            if need.remedy != Remedy::Manual {
                ui.out_styled(DIM, format_args!("    fix: {}", ui.command(&need.remedy)));
            }
        }
        if !hidden.is_empty() {
            ui.out(format!(
                "… and {} more; `--verbose` lists them all",
                hidden.len()
            ));
        }
    }
    if problems.is_empty() {
        ui.out("No problem was found");
    }
}
