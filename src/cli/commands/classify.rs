//! Implements `skillstow classify`.

use std::collections::BTreeMap;

use super::filter_flags::{FilterArgs, filters_or};
use super::flags::{OrRemove, ThenSync};
use crate::catalog::Category;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::{FEW, Ui};
use crate::cli::view::some_of;
use crate::curate::record::RecordEdit;
use crate::curate::suggest::{Suggestion, Suggestions};
use crate::ops::curation::categories::{
    plan_classify_as_suggested, plan_classify_by_routing, suggest_categories,
};
use crate::ops::curation::records::plan_record_edit;
use crate::ops::inspect::choose::choose_skills;
use crate::ops::scope::Scope;
use crate::util::error::Result;
use crate::util::notice::Remedy;

/// Put skills into categories, or ask where they may belong
#[derive(clap::Args)]
#[command(mut_arg("in_category", |filter| filter.long("in-category")), after_help = "Examples:
  skillstow classify pdf docx --category work/writing
  skillstow classify 'azure-*' --unclassified --category ops/cloud
  skillstow classify --suggest --apply
  skillstow classify --from-routing")]
pub(in crate::cli) struct ClassifyArgs {
    /// The skills, or globs over their ids. With --suggest, the default is all that have no category
    #[arg(value_name = "SKILL", required_unless_present_any = filters_or(&["suggest", "from_routing"]))]
    skills: Vec<String>,
    /// The category to put them in. May repeat
    #[arg(long, value_name = "NAME", required_unless_present_any = ["suggest", "from_routing"])]
    category: Vec<Category>,
    /// Propose categories with reasons, and change nothing
    #[arg(long, conflicts_with_all = ["category", "remove"])]
    suggest: bool,
    /// With --suggest, put each skill into the best category that is proposed for it
    #[arg(long, requires = "suggest")]
    apply: bool,
    /// Create and assign the categories in the routing metadata of these skills, or of all
    #[arg(long, conflicts_with_all = ["category", "remove", "suggest"])]
    from_routing: bool,
    #[command(flatten)]
    or_remove: OrRemove,
    #[command(flatten)]
    then: ThenSync,
    #[command(flatten)]
    filter: FilterArgs,
}

impl ClassifyArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let only_looks = self.suggest && !self.apply;
        let home = if only_looks {
            context.home()?
        } else {
            context.home_to_change()?
        };
        let skills = choose_skills(
            &home,
            Scope::Catalog,
            &self.skills,
            self.filter.into_filter(),
        )?
        .skills;
        if only_looks {
            return suggest(context.ui, &suggest_categories(&home, &skills)?);
        }
        if self.apply {
            let found = suggest_categories(&home, &skills)?;
            context.ui.warnings(&found.warnings);
            show_by_category(context.ui, &found.suggestions);
            let plan =
                plan_classify_as_suggested(&home, &found.suggestions, self.then.options(context))?;
            return context.carry_out(&home, plan);
        }
        let plan = if self.from_routing {
            plan_classify_by_routing(&home, skills, self.then.options(context))?
        } else {
            let mut edit = RecordEdit {
                direction: self.or_remove.direction(),
                ..RecordEdit::default()
            };
            edit.curation.categories.extend(self.category);
            plan_record_edit(&home, skills, edit, self.then.options(context))?
        };
        context.carry_out(&home, plan)
    }
}

/// Prints the skills that `--apply` puts into each category.
fn show_by_category(ui: &Ui, suggestions: &[Suggestion]) {
    let mut by_category = BTreeMap::<_, Vec<_>>::new();
    for of_skill in suggestions.chunk_by(|a, b| a.skill == b.skill) {
        for (rank, suggestion) in of_skill.iter().enumerate() {
            if rank == 0 || suggestion.from_routing {
                by_category
                    .entry(&suggestion.category)
                    .or_default()
                    .push(&suggestion.skill);
            }
        }
    }
    for (category, skills) in by_category {
        let names = some_of(&skills, ui.at_most(skills.len(), FEW));
        ui.out(
            Line::new()
                .styled(BOLD, category)
                .text(format_args!("  {names}")),
        );
    }
}

/// Prints the categories that skills may belong in, and how to take the suggestions.
fn suggest(ui: &Ui, found: &Suggestions) -> Result<Exit> {
    ui.print_json(found)?;
    ui.warnings(&found.warnings);
    for suggestion in &found.suggestions {
        let line = Line::new()
            .styled(BOLD, &suggestion.skill)
            .text(format_args!("  {}", suggestion.category))
            .styled(DIM, format_args!(" ({})", suggestion.reasons.join("; ")));
        ui.out(line);
    }
    if found.suggestions.is_empty() {
        ui.out("Nothing to suggest");
    } else {
        let apply = ui.command(&Remedy::Rerun(vec!["--apply".into()]));
        ui.hint(format_args!(
            "nothing was changed; `{apply}` takes the best one for each skill"
        ));
    }
    Ok(Exit::Done)
}
