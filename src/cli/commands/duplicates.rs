//! Implements `skillstow duplicates`.

use super::flags::ThenSync;
use super::model_flags::ModelFlags;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, Line, YELLOW};
use crate::cli::ui::Ui;
use crate::corpus::duplicates::{DuplicatePair, PairState};
use crate::corpus::judge::Estimate;
use crate::corpus::plan_duplicates::{DuplicateOptions, plan_duplicates};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// How many pairs are listed without `--verbose`.
const LISTED: usize = 30;

/// Find near-duplicates, and propose which of each pair should stay
///
/// Pairs come from wording, names and, with `search.embedder`, embeddings. A model, if one is
/// named,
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
    model: ModelFlags,
}

impl DuplicatesArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home_to_write()?;
        let options = self.model.options(None)?;
        let may_send = |estimate: &Estimate| context.may_send(estimate);
        let wanted = DuplicateOptions {
            skills: self.skills,
            supersede: self.supersede,
            sync: self.then.options(context),
        };
        let found = plan_duplicates(&home, wanted, &options, &may_send)?;

        show(ui, &found.pairs);
        if !self.supersede
            && found
                .pairs
                .iter()
                .any(|pair| pair.state == PairState::Duplicate)
        {
            ui.hint("`--supersede` previews excluding each loser");
        }
        let report = json::Paired {
            estimate: found.estimate.as_ref(),
            pairs: &found.pairs,
        };
        context.carry_out_with(&home, found.plan, report)
    }
}

fn show(ui: &Ui, pairs: &[DuplicatePair]) {
    let (shown, hidden) = pairs.split_at(ui.at_most(pairs.len(), LISTED));
    for pair in shown {
        let [first, second] = &pair.skills;
        let line = Line::new()
            .styled(YELLOW, format_args!("{:9}  ", pair.state))
            .styled(BOLD, first)
            .text(if pair.winner.is_some() {
                " over "
            } else {
                " and "
            })
            .styled(BOLD, second);
        ui.out(line);
        let [better, worse] = pair.quality;
        let reason = &pair.reason;
        ui.out_styled(
            DIM,
            format_args!("           {reason}; quality {better:.2} and {worse:.2}"),
        );
    }
    if !hidden.is_empty() {
        let rest = pluralize(hidden.len(), "further pair");
        ui.out(format!("… and {rest}; `--verbose` lists them all"));
    } else if pairs.is_empty() {
        ui.out("No near-duplicate was found");
    }
}
