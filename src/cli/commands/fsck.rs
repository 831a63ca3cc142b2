//! Implements `skillstow fsck`.

use std::io::Read;
use std::path::PathBuf;

use super::bundle::open;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{GREEN, Line, RED};
use crate::ops::maintain::fsck::check_store;
use crate::ops::maintain::repair::repair_store;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Verify every object and signature in the store
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow fsck
  skillstow fsck --repair --bundle backup.tar")]
pub(in crate::cli) struct FsckArgs {
    /// Refill damaged objects from intact copies, their origins and the remotes
    #[arg(long, alias = "fix")]
    repair: bool,
    /// And from this bundle, or - for standard input
    #[arg(long, value_name = "FILE", requires = "repair")]
    bundle: Option<PathBuf>,
}

impl FsckArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home()?;
        let mut bundle = self.bundle.as_deref().map(open).transpose()?;
        let repairs = self.repair && !context.global.dry_run;
        let report = if repairs {
            repair_store(&home, bundle.as_mut().map(|input| input as &mut dyn Read))?
        } else {
            check_store(&home)?
        };
        for failure in &report.passed_over {
            ui.warn(failure);
        }
        if report.repaired > 0 {
            ui.out(format!(
                "Repaired {}",
                pluralize(report.repaired, "problem")
            ));
        }
        ui.print_json(&report)?;
        for problem in &report.problems {
            let line = Line::new()
                .styled(RED.bold(), problem.code)
                .text(format_args!(": {}", problem.message));
            ui.out(line);
        }

        let checked = format!(
            "{} in {}, {}",
            pluralize(report.objects, "object"),
            pluralize(report.packs, "pack"),
            pluralize(report.snapshots, "snapshot")
        );
        if !report.problems.is_empty() {
            ui.out(format!(
                "Found {}; {checked} are intact",
                pluralize(report.problems.len(), "problem")
            ));
            if repairs {
                ui.hint(
        "no copy, origin or remote has the rest; try `--bundle FILE`, or move the home away and \
         add the skills again, which keeps unedited copies",
    );
            } else {
                ui.hint(format_args!("run `{}`", ui.suggest(&["fsck", "--repair"])));
            }
        } else if !ui.quiet {
            ui.out(Line::new().styled(GREEN.bold(), "Verified ").text(checked));
        }
        Ok(Exit::done_if(report.problems.is_empty()))
    }
}
