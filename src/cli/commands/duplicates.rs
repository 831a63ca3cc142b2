use super::ThenSync;
use super::asking::Asking;
use crate::cli::line::{BOLD, DIM, Line, YELLOW};
use crate::cli::{Context, Exit, json};
use crate::corpus::duplicates::PairState;
use crate::corpus::plan_duplicates::plan_duplicates;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

const LISTED: usize = 30;

/// Find near-duplicates, and propose which of each pair should stay
///
/// Pairs come from wording, names and, with `search.embedder`, embeddings. A model, if one is named,
/// decides those that are not plainly the same.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow duplicates
  skillstow duplicates --model qwen3
  skillstow duplicates pdf --supersede --sync")]
pub(in crate::cli) struct DuplicatesArgs {
    /// Only pairs with one of these
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// Exclude the loser of each pair of duplicates, after a preview
    #[arg(long)]
    supersede: bool,
    #[command(flatten)]
    then: ThenSync,
    #[command(flatten)]
    asking: Asking,
}

impl DuplicatesArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (ui, home, options) =
            (context.ui, context.home_to_write()?, self.asking.options(None)?);
        let asking = (&options, &(|estimate: &_| context.may_send(estimate)) as _);
        let found =
            plan_duplicates(&home, &self.skills, asking, self.supersede, self.then.options())?;
        let shown = ui.at_most(found.pairs.len(), LISTED);
        for pair in &found.pairs[..shown] {
            let ([first, second], [better, worse]) = (&pair.skills, pair.quality);
            let line =
                Line::new().styled(YELLOW, format_args!("{:9}  ", pair.state)).styled(BOLD, first);
            ui.out(
                line.text(if pair.winner.is_some() { " over " } else { " and " })
                    .styled(BOLD, second),
            );
            ui.out(Line::new().styled(
                DIM,
                format_args!("           {}; quality {better:.2} and {worse:.2}", pair.reason),
            ));
        }
        if shown < found.pairs.len() {
            ui.out(format!(
                "… and {}; `--verbose` lists them all",
                pluralize(found.pairs.len() - shown, "further pair")
            ));
        } else if found.pairs.is_empty() {
            ui.out("No near-duplicate was found");
        }
        if !self.supersede && found.pairs.iter().any(|pair| pair.state == PairState::Duplicate) {
            ui.hint("`--supersede` previews excluding each loser");
        }
        context.carry_out_with(
            &home,
            found.plan,
            json::Paired { estimate: found.estimate.as_ref(), pairs: &found.pairs },
        )
    }
}
