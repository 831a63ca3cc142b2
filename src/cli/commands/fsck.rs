use skillstow::{Result, counted};

use crate::cli::line::{GREEN, Line, RED};
use crate::cli::{Context, Exit};

/// Verify every object and signature in the store
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow fsck")]
pub(in crate::cli) struct FsckArgs {}

impl FsckArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (ui, report) = (context.ui, context.home()?.fsck()?);
        ui.print_json(&report)?;
        for problem in &report.problems {
            ui.out(
                Line::new()
                    .styled(RED.bold(), problem.code)
                    .text(format_args!(": {}", problem.message)),
            );
        }
        let checked = format!(
            "{} in {}, {}",
            counted(report.objects, "object"),
            counted(report.packs, "pack"),
            counted(report.snapshots, "snapshot")
        );
        if !report.problems.is_empty() {
            ui.out(format!(
                "Found {}; {checked} are intact",
                counted(report.problems.len(), "problem")
            ));
            ui.hint("adding a damaged skill again, from any folder or source that has the same files, repairs it");
        } else if !ui.quiet {
            ui.out(Line::new().styled(GREEN.bold(), "Verified ").text(checked));
        }
        Ok(Exit::done_if(report.problems.is_empty()))
    }
}
