//! Implements `skillstow gaps`.

use std::fmt::Display;

use super::flags::split_targets;
use crate::catalog::{RoleName, SetName};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::Ui;
use crate::cli::view::some_of;
use crate::ops::curation::gaps::{Gap, GapOptions, find_gaps};
use crate::util::error::Result;

/// Show the categories and capabilities that sets, roles or targets lack
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow gaps --set review
  skillstow gaps --to codex")]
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
        let options = GapOptions {
            sets: self.set,
            roles: self.role,
            targets: split_targets(self.to),
        };
        let home = context.home()?;
        let all = find_gaps(&home, &options)?;
        ui.print_json(&json::GapList { gaps: &all })?;
        for gaps in &all {
            let is_complete = gaps.categories.is_empty() && gaps.capabilities.is_empty();
            let verb = if is_complete {
                " lacks nothing"
            } else {
                " lacks"
            };
            ui.out(Line::new().styled(BOLD, &gaps.subject).text(verb));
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
        let names = &gap.available;
        let remedy = if names.is_empty() {
            "no accepted skill has it".into()
        } else {
            some_of(names, ui.at_most(names.len(), 3))
        };
        let line = Line::new()
            .text(format_args!("  {kind:10} {}", gap.name))
            .styled(DIM, format_args!(" ({remedy})"));
        ui.out(line);
    }
}
