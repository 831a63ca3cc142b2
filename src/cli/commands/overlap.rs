//! Implements `skillstow overlap`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, Line, YELLOW};
use crate::cli::view::joined;
use crate::ops::curation::overlaps::find_overlaps;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Find skills that may do the same job, with the evidence
///
/// It changes nothing. `exclude --duplicate-of` and `record edit --supersedes` record a decision.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow overlap --limit 100
  skillstow overlap pdf")]
pub(in crate::cli) struct OverlapArgs {
    /// Only pairs with one of these
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// How many pairs to show
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
    limit: usize,
}

impl OverlapArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home()?;
        let found = find_overlaps(&home, &self.skills, self.limit)?;
        ui.print_json(&found)?;
        for pair in &found.pairs {
            let [one, other] = &pair.skills;
            let line = Line::new()
                .styled(YELLOW, format_args!("{:.2}  ", pair.score))
                .styled(BOLD, one)
                .text("  ")
                .styled(BOLD, other);
            ui.out(line);
            ui.out_styled(DIM, format_args!("      {}", pair.evidence.join("; ")));
        }
        if found.total == 0 {
            ui.out("No overlap was found");
        } else if found.total > found.pairs.len() {
            let rest = pluralize(found.total - found.pairs.len(), "further pair");
            ui.hint(format_args!("{rest} less alike; `--limit` shows more"));
        }
        if !found.unreadable.is_empty() {
            ui.warn(format_args!(
                "{} could not be read; see `{}`",
                joined(&found.unreadable),
                ui.suggest(&["fsck"])
            ));
        }
        Ok(Exit::done_if(found.unreadable.is_empty()))
    }
}
