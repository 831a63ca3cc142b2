use std::collections::BTreeMap;

use crate::cli::line::{DIM, Line};
use crate::cli::ui::{FEW, Ui, tilde};
use crate::cli::{Context, Exit, json, view};
use crate::ops::inspect::doctor::{Diagnosis, Problem, diagnose};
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
    /// Finish interrupted work, and plan restoring missing and outdated copies. Edits stay
    #[arg(long, alias = "repair")]
    fix: bool,
}

impl DoctorArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (ui, home) =
            (context.ui, if self.fix { context.home_to_change()? } else { context.home()? });
        let fixed = self
            .fix
            .then(|| context.decide(plan_sync(&home, SyncOptions::default())?))
            .transpose()?;
        let diagnosis = diagnose(&home)?;
        show(ui, &diagnosis);
        let symptoms = diagnosis.problems.iter().map(|Problem { severity, need }| json::Symptom {
            code: need.code.as_str(),
            severity: *severity,
            message: &need.message,
            command: (need.remedy != Remedy::Manual).then(|| ui.command(&need.remedy)),
        });
        let report = json::Diagnosed { diagnosis: &diagnosis, findings: symptoms.collect() };
        let is_fixed = match fixed {
            Some(fate) => context.report(&fate, report)? == Exit::Done,
            None => ui.print_json(&report).map(|_| true)?,
        };
        Ok(Exit::done_if(
            is_fixed && (diagnosis.is_healthy() || (self.fix && context.global.dry_run)),
        ))
    }
}

fn show(ui: &Ui, diagnosis: &Diagnosis) {
    let row = |label: &str, text: String| {
        ui.out(Line::new().styled(DIM, format_args!("{label:8} ")).text(text))
    };
    let or_none =
        |parts: Vec<String>| if parts.is_empty() { "none".into() } else { parts.join(", ") };
    let Diagnosis { store, status, .. } = diagnosis;
    row("home", tilde(&diagnosis.home));
    row(
        "store",
        format!(
            "{} in {}, {}",
            pluralize(store.objects, "object"),
            pluralize(store.packs, "pack"),
            pluralize(store.snapshots, "snapshot")
        ),
    );
    row(
        "skills",
        or_none(
            diagnosis
                .skills
                .iter()
                .map(|(lifecycle, count)| format!("{count} {}", lifecycle))
                .collect(),
        ),
    );
    diagnosis.profile.iter().for_each(|profile| row("profile", profile.to_string()));
    status
        .iter()
        .flat_map(|status| &status.project)
        .for_each(|project| row("project", tilde(&project.path)));
    for target in status.iter().flat_map(|status| &status.targets) {
        let mut counts = BTreeMap::<_, usize>::new();
        target.skills.iter().for_each(|copy| *counts.entry(copy.state).or_default() += 1);
        let place = target
            .path
            .as_deref()
            .map_or_else(|| or_none(target.names.iter().map(ToString::to_string).collect()), tilde);
        row(
            "target",
            format!(
                "{place}: {}",
                or_none(counts.iter().map(|(state, count)| format!("{count} {}", state)).collect())
            ),
        );
    }
    for source in &diagnosis.sources {
        row(
            "source",
            format!(
                "{}: {}",
                source.location.as_deref().unwrap_or(source.name.as_str()),
                pluralize(source.skills.len(), "skill")
            ),
        );
    }
    row("agents", or_none(diagnosis.agents.iter().map(ToString::to_string).collect()));

    ui.out("");
    for problems in diagnosis.problems.chunk_by(|a, b| a.need.code == b.need.code) {
        let shown = ui.at_most(problems.len(), FEW);
        for Problem { severity, need, .. } in &problems[..shown] {
            ui.out(
                view::severity(*severity)
                    .styled(DIM, format_args!("[{}] ", need.code))
                    .text(ui.for_this_home(&need.message)),
            );
            if need.remedy != Remedy::Manual {
                ui.out(
                    Line::new().styled(DIM, format_args!("    fix: {}", ui.command(&need.remedy))),
                );
            }
        }
        if shown < problems.len() {
            ui.out(format!("… and {} more; `--verbose` lists them all", problems.len() - shown));
        }
    }
    if diagnosis.problems.is_empty() {
        ui.out("No problem was found");
    }
}
