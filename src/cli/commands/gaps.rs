use std::fmt::Display;

use crate::catalog::{RoleName, SetName};
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::Ui;
use crate::cli::view::some_of;
use crate::cli::{Context, Exit, json};
use crate::ops::curation::gaps::{Gap, GapOptions, find_gaps};
use crate::util::error::Result;

/// Show the categories and capabilities that sets, roles or targets lack
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow gaps --set review\n  skillstow gaps --to codex")]
pub(in crate::cli) struct GapsArgs {
    /// Only this set. May repeat
    #[arg(long, value_name = "NAME")]
    set: Vec<SetName>,
    /// Only this role. May repeat
    #[arg(long, value_name = "NAME")]
    role: Vec<RoleName>,
    /// Only this target: an agent's id, a name, or a path with a `/`. May repeat
    #[arg(long, alias = "target", value_name = "TARGET")]
    to: Vec<String>,
}

impl GapsArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let options = GapOptions { sets: self.set, roles: self.role, targets: self.to };
        let all = find_gaps(&context.home()?, &options)?;
        ui.print_json(&json::GapList { gaps: &all })?;
        for gaps in &all {
            let is_whole = gaps.categories.is_empty() && gaps.capabilities.is_empty();
            ui.out(Line::new().styled(BOLD, &gaps.subject).text(if is_whole {
                " lacks nothing"
            } else {
                " lacks"
            }));
            show(ui, "category", &gaps.categories);
            show(ui, "capability", &gaps.capabilities);
        }
        if all.is_empty() {
            ui.out("There is no set, role or target yet");
        }
        Ok(Exit::Done)
    }
}

fn show(ui: &Ui, kind: &str, gaps: &[Gap<impl Display>]) {
    for gap in gaps {
        let names: Vec<_> = gap.available.iter().map(ToString::to_string).collect();
        let remedy = if names.is_empty() {
            "no accepted skill has it".into()
        } else {
            some_of(&names, ui.at_most(names.len(), 3))
        };
        ui.out(
            Line::new()
                .text(format_args!("  {kind:10} {}", gap.name))
                .styled(DIM, format_args!(" ({remedy})")),
        );
    }
}
