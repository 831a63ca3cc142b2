use super::narrowing::FilterArgs;
use crate::catalog::Lifecycle;
use crate::cli::line::{BOLD, DIM, GREEN, Line, YELLOW, shorten};
use crate::cli::{Context, Exit, json};
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::list::list_where;
use crate::ops::project::commands::project_has_pins;
use crate::util::error::Result;

/// List the catalog's skills
///
/// A skill must pass every filter, and any one value of a filter that is repeated.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow list --category code --lifecycle accepted
  skillstow list --set review --state drifted --json")]
pub(in crate::cli) struct ListArgs {
    #[command(flatten)]
    filter: FilterArgs,
}

impl ListArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let filter = self.filter.into_filter();
        let (ui, home) = (context.ui, context.home()?);
        let skills = list_where(&home, &filter)?;
        if !ui.json {
            let id_width = skills.iter().map(|skill| skill.id.as_str().len()).max().unwrap_or(0);
            let room = if ui.verbose {
                usize::MAX
            } else {
                ui.width().min(160).saturating_sub(id_width + 14)
            };
            for skill in &skills {
                let style = match skill.lifecycle {
                    Lifecycle::Candidate => YELLOW,
                    Lifecycle::Excluded => DIM,
                    _ => GREEN,
                };
                let update = if skill.pending.is_some() && skill.lifecycle != Lifecycle::Candidate {
                    "(update waits) "
                } else {
                    ""
                };
                let line = Line::new()
                    .styled(BOLD, format_args!("{:id_width$}  ", skill.id))
                    .styled(style, format_args!("{:10}  ", skill.lifecycle));
                ui.out(
                    line.styled(YELLOW, update)
                        .text(shorten(&skill.description, room.saturating_sub(update.len()))),
                );
            }
        }
        ui.print_json(&json::Skills { skills: &skills })?;
        if skills.is_empty() && filter != SkillFilter::default() {
            ui.hint("no skill passes those filters");
        } else if skills.is_empty() && project_has_pins(&home) {
            ui.hint(format_args!(
                "the catalog is empty, and this project needs none; `{}` lists what it pins",
                ui.suggest(&["status", "--verbose"])
            ));
        } else if skills.is_empty() {
            ui.hint(format_args!("the catalog is empty; run `{}`", ui.suggest(&["add", "SOURCE"])));
        }
        let damaged: Vec<_> =
            skills.iter().filter_map(|skill| Some((&skill.id, skill.problem.as_ref()?))).collect();
        if let Some((id, problem)) = damaged.first() {
            ui.warn(format_args!(
                "`{id}` cannot be read: {problem}; `{}` names all that is affected",
                ui.suggest(&["fsck"])
            ));
        }
        Ok(Exit::done_if(damaged.is_empty()))
    }
}
