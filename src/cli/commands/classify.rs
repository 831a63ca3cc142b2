//! Implements `skillstow classify`.

use super::flags::{OrRemove, ThenSync};
use crate::catalog::Category;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, Line};
use crate::curate::record::RecordEdit;
use crate::curate::selection::Selection;
use crate::ops::curation::categories::{plan_classify_by_routing, suggest_categories};
use crate::ops::curation::records::plan_record_edit;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Put skills into categories, or ask where they may belong
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow classify pdf docx --category work/writing
  skillstow classify --suggest
  skillstow classify --from-routing")]
pub(in crate::cli) struct ClassifyArgs {
    /// The skills' ids. With --suggest, the default is all that have no category
    #[arg(value_name = "SKILL", required_unless_present_any = ["suggest", "from_routing"])]
    skills: Vec<SkillId>,
    /// The category to put them in. May repeat
    #[arg(long, value_name = "NAME", required_unless_present_any = ["suggest", "from_routing"])]
    category: Vec<Category>,
    /// Propose categories with reasons, and change nothing
    #[arg(long, conflicts_with_all = ["category", "remove", "sync"])]
    suggest: bool,
    /// Create and assign the categories in the routing metadata of these skills, or of all
    #[arg(long, conflicts_with_all = ["category", "remove", "suggest"])]
    from_routing: bool,
    #[command(flatten)]
    or_remove: OrRemove,
    #[command(flatten)]
    then: ThenSync,
}

impl ClassifyArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let skills = Selection::all_unless_named(self.skills);
        if self.suggest {
            return suggest(context, &skills);
        }
        let home = context.home_to_change()?;
        let plan = if self.from_routing {
            plan_classify_by_routing(&home, skills, self.then.options())?
        } else {
            let mut edit = RecordEdit {
                direction: self.or_remove.direction(),
                ..RecordEdit::default()
            };
            edit.curation.categories.extend(self.category);
            plan_record_edit(&home, skills, edit, self.then.options())?
        };
        context.carry_out(&home, plan)
    }
}

/// Prints the categories that `skills` may belong in, and how to take a suggestion.
fn suggest(context: &Context<'_>, skills: &Selection) -> Result<Exit> {
    let ui = context.ui;
    let home = context.home()?;
    let found = suggest_categories(&home, skills)?;
    ui.print_json(&found)?;
    ui.warnings(&found.warnings);
    for suggestion in &found.suggestions {
        let line = Line::new()
            .styled(BOLD, &suggestion.skill)
            .text(format_args!("  {}", suggestion.category))
            .styled(DIM, format_args!(" ({})", suggestion.reasons.join("; ")));
        ui.out(line);
    }
    match found.suggestions.first() {
        Some(first) if first.from_routing => ui.hint(format_args!(
            "nothing was changed; take those from routing metadata with `{}`",
            ui.suggest(&["classify", "--from-routing"])
        )),
        Some(first) => {
            let words = [
                "classify",
                first.skill.as_str(),
                "--category",
                first.category.as_str(),
            ];
            ui.hint(format_args!(
                "nothing was changed; take one with `{}`",
                ui.suggest(&words)
            ));
        }
        None => ui.out("Nothing to suggest"),
    }
    Ok(Exit::Done)
}
