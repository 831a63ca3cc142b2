//! Implements `skillstow` without a command, which says what it finds and what to do next.

use super::status::StatusArgs;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::view::joined;
use crate::ops::inspect::overview::overview;
use crate::ops::project::nearest::project_has_pins;
use crate::util::error::Result;
use crate::util::notice::pluralize;

pub(in crate::cli) fn run(context: &Context<'_>) -> Result<Exit> {
    let ui = context.ui;
    let home = context.home()?;
    let found = overview(&home)?;
    if found.agents.is_empty() {
        ui.out("No agent was found on this machine");
    } else {
        ui.out(format!(
            "Agents here: {}",
            joined(found.agents.iter().map(|agent| agent.name))
        ));
    }
    if found.managed > 0 || project_has_pins(&home) {
        StatusArgs::default().run(context)?;
    }

    if found.unmanaged > 0 {
        ui.out(format!(
            "Their folders have {} that skillstow does not manage yet",
            pluralize(found.unmanaged, "skill")
        ));
        ui.hint(format_args!(
            "`{}` takes over what is there, and moves nothing",
            ui.suggest(&["adopt"])
        ));
    } else if found.managed > 0 {
        ui.hint(format_args!(
            "`{}` shows your skills, and `{}` looks for new versions",
            ui.suggest(&["list"]),
            ui.suggest(&["update"])
        ));
    } else {
        ui.hint(format_args!(
            "`{}` looks for a skill to install; put your own words in place of pdf",
            ui.suggest(&["find", "pdf"])
        ));
    }
    ui.hint("`skillstow --help` lists the commands");
    Ok(Exit::Done)
}
