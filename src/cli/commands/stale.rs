//! Implements `skillstow stale`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::Ui;
use crate::cli::view::some_of;
use crate::ops::authoring::stale::{EvidenceCheck, Freshness, check_evidence};
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// How many changed files are listed for a skill without `--verbose`.
const LISTED_FILES: usize = 20;

/// Report skills whose evidence has changed upstream, and exit 1 unless all are current
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow stale
  skillstow stale ./skills/httpx --repo ../httpx")]
pub(in crate::cli) struct StaleArgs {
    /// An id of the catalog, or a folder [default: the catalog's skills that have provenance]
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Compare with this checkout or git remote, and not with the one that each skill names
    #[arg(long, value_name = "REPO")]
    repo: Option<String>,
}

impl StaleArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home()?;
        let checks = check_evidence(&home, &self.skills, self.repo.as_deref())?;
        ui.print_json(&json::EvidenceChecks { skills: &checks })?;
        let is_current = |check: &EvidenceCheck| check.state == Freshness::Current;
        for check in checks
            .iter()
            .filter(|check| !ui.quiet || !is_current(check))
        {
            show(ui, check);
        }
        if checks.is_empty() {
            ui.out("No skill of the catalog has provenance");
        }
        if checks.iter().any(|check| check.state == Freshness::Stale) {
            ui.hint("revise each stale skill, then record the newer commit in its provenance");
        }
        Ok(Exit::done_if(checks.iter().all(is_current)))
    }
}

fn show(ui: &Ui, check: &EvidenceCheck) {
    let line = Line::new()
        .styled(BOLD, &check.id)
        .text(format_args!("  {}", check.state));
    ui.out(match (&check.problem, &check.recorded, &check.upstream) {
        (Some(problem), ..) => line.text(format_args!(": {problem}")),
        (_, Some(recorded), Some(upstream)) if check.state == Freshness::Stale => line.styled(
            DIM,
            format_args!(" (written from {recorded:.12}, now at {upstream})"),
        ),
        _ => line,
    });
    let (shown, rest) = check
        .changed
        .split_at(ui.at_most(check.changed.len(), LISTED_FILES));
    for file in shown {
        ui.out(format!("  {:8} {}", file.change, file.path));
    }
    if !rest.is_empty() {
        ui.out(format!(
            "  and {}, which `--verbose` lists",
            pluralize(rest.len(), "more file")
        ));
    }
    if check.problem.is_none() && !check.unmatched.is_empty() {
        let paths = some_of(&check.unmatched, ui.at_most(check.unmatched.len(), 3));
        ui.out_styled(DIM, format_args!("  not in the recorded commit: {paths}"));
    }
}
