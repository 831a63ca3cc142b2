use crate::cli::line::{BOLD, DIM, Line, YELLOW};
use crate::cli::view::joined;
use crate::cli::{Context, Exit};
use crate::ops::curation::labels::find_overlaps;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Find skills that may do the same job, with the evidence
///
/// It changes nothing. `exclude --duplicate-of` and `record edit --supersedes` record a decision.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow overlap --limit 100\n  skillstow overlap pdf")]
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
        let (ui, found) = (context.ui, find_overlaps(&context.home()?, &self.skills, self.limit)?);
        ui.print_json(&found)?;
        for pair in &found.pairs {
            let [one, other] = &pair.skills;
            ui.out(
                Line::new()
                    .styled(YELLOW, format_args!("{:.2}  ", pair.score))
                    .styled(BOLD, one)
                    .text("  ")
                    .styled(BOLD, other),
            );
            ui.out(Line::new().styled(DIM, format_args!("      {}", pair.evidence.join("; "))));
        }
        match found.total - found.pairs.len() {
            0 if found.total == 0 => ui.out("No overlap was found"),
            0 => {}
            rest => ui.hint(format_args!(
                "{} less alike; `--limit` shows more",
                pluralize(rest, "further pair")
            )),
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
