//! Implements `skillstow list`.

use super::filter_flags::FilterArgs;
use crate::catalog::Lifecycle;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, GREEN, Line, YELLOW, shorten};
use crate::cli::ui::Ui;
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::list::{SkillInfo, list_where};
use crate::ops::project::nearest::project_has_pins;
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
        let ui = context.ui;
        let filter = self.filter.into_filter();
        let home = context.home()?;
        let skills = list_where(&home, &filter)?;
        if ui.json {
            ui.print_json(&json::Skills { skills: &skills })?;
        } else {
            show(ui, &skills);
        }

        if skills.is_empty() && filter != SkillFilter::default() {
            ui.hint("no skill passes those filters");
        } else if skills.is_empty() && project_has_pins(&home) {
            ui.hint(format_args!(
                "the catalog is empty, and this project needs none; `{}` lists what it pins",
                ui.suggest(&["status", "--verbose"])
            ));
        } else if skills.is_empty() {
            ui.hint(format_args!(
                "the catalog is empty; run `{}`",
                ui.suggest(&["add", "SOURCE"])
            ));
        }
        for skill in &skills {
            if let Some(problem) = &skill.problem {
                ui.warn(format_args!(
                    "`{}` cannot be read: {problem}; `{}` names all that is affected",
                    skill.id,
                    ui.suggest(&["fsck"])
                ));
                return Ok(Exit::Attention);
            }
        }
        Ok(Exit::Done)
    }
}

fn show(ui: &Ui, skills: &[SkillInfo]) {
    let id_width = skills
        .iter()
        .map(|skill| skill.id.as_str().len())
        .max()
        .unwrap_or(0);
    let room = if ui.verbose {
        usize::MAX
    } else {
        ui.width().min(160).saturating_sub(id_width + 14)
    };
    for skill in skills {
        let style = match skill.lifecycle {
            Lifecycle::Candidate => YELLOW,
            Lifecycle::Excluded => DIM,
            _ => GREEN,
        };
        let has_update = skill.pending.is_some() && skill.lifecycle != Lifecycle::Candidate;
        let update = if has_update { "(update waits) " } else { "" };
        let line = Line::new()
            .styled(BOLD, format_args!("{:id_width$}  ", skill.id))
            .styled(style, format_args!("{:10}  ", skill.lifecycle))
            .styled(YELLOW, update)
            .text(shorten(
                &skill.description,
                room.saturating_sub(update.len()),
            ));
        ui.out(line);
    }
}
