//! Implements `skillstow served`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, Line};
use crate::serve::offers::served_counts;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Count how often each skill has been served to agents on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow served
  skillstow served --never")]
pub(in crate::cli) struct ServedArgs {
    /// List the accepted skills that have never been served
    #[arg(long)]
    never: bool,
}

impl ServedArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home()?;
        let all = served_counts(&home)?;
        let (unserved, served): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|skill| skill.count == 0);
        let shown = if self.never { &unserved } else { &served };
        ui.print_json(&json::ServedCounts { skills: shown })?;
        for skill in shown {
            ui.out(match skill.last {
                Some(last) => Line::new()
                    .text(format_args!("{:>6}  ", skill.count))
                    .styled(DIM, last.strftime("%F  "))
                    .styled(BOLD, &skill.id),
                None => Line::new().text(&skill.id),
            });
        }
        if !self.never && shown.is_empty() {
            ui.hint(format_args!(
                "nothing has been served yet; only agents that `{}` has set up count here",
                ui.suggest(&["connect", "AGENT"])
            ));
        } else if !self.never && !unserved.is_empty() {
            ui.hint(format_args!(
                "`--never` lists the {} never served",
                pluralize(unserved.len(), "skill")
            ));
        }
        Ok(Exit::Done)
    }
}
