use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::Ui;
use crate::cli::view::some_of;
use crate::cli::{Context, Exit, json};
use crate::ops::authoring::stale::{EvidenceCheck, Freshness, check_evidence};
use crate::util::error::Result;
use crate::util::notice::pluralize;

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
        let (ui, checks) =
            (context.ui, check_evidence(&context.home()?, &self.skills, self.repo.as_deref())?);
        ui.print_json(&json::EvidenceChecks { skills: &checks })?;
        let is_current = |check: &EvidenceCheck| check.state == Freshness::Current;
        checks
            .iter()
            .filter(|check| !ui.quiet || !is_current(check))
            .for_each(|check| show(ui, check));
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
    let line = Line::new().styled(BOLD, &check.id).text(format_args!("  {}", check.state));
    ui.out(match (&check.problem, &check.recorded, &check.upstream) {
        (Some(problem), ..) => line.text(format_args!(": {problem}")),
        (_, Some(recorded), Some(upstream)) if check.state == Freshness::Stale => {
            line.styled(DIM, format_args!(" (written from {recorded:.12}, now at {upstream})"))
        }
        _ => line,
    });
    let (shown, rest) =
        check.changed.split_at(ui.at_most(check.changed.len(), 20).min(check.changed.len()));
    shown.iter().for_each(|file| ui.out(format!("  {:8} {}", file.change, file.path)));
    if !rest.is_empty() {
        ui.out(format!("  and {}, which `--verbose` lists", pluralize(rest.len(), "more file")));
    }
    if check.problem.is_none() && !check.unmatched.is_empty() {
        let paths: Vec<_> = check.unmatched.iter().map(ToString::to_string).collect();
        let paths = some_of(&paths, ui.at_most(paths.len(), 3));
        ui.out(Line::new().styled(DIM, format_args!("  not in the recorded commit: {paths}")));
    }
}
