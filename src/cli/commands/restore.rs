//! Implements `skillstow restore`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::project::nearest::project_has_pins;
use crate::ops::skills::restore::{RestoreOptions, plan_restore};
use crate::skill::SkillId;
use crate::util::error::Result;

/// Bring back the skills and curation of an earlier revision
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow restore HEAD~1 --sync
  skillstow restore 3f9a pdf --sync")]
pub(in crate::cli) struct RestoreArgs {
    /// A snapshot's id or a unique prefix of it, or HEAD~N
    #[arg(value_name = "REV")]
    revision: String,
    /// Only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    #[command(flatten)]
    then: ThenSync,
}

impl RestoreArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let options = RestoreOptions {
            skills: self.skills,
            sync: self.then.options(),
        };
        let plan = plan_restore(&home, &self.revision, options)?;
        let exit = context.carry_out(&home, plan)?;
        if project_has_pins(&home) {
            let upgrade = context.ui.suggest(&["lock", "--upgrade"]);
            context.ui.hint(format_args!(
                "this project's pins stay as they are; `{upgrade}` moves them to the catalog's"
            ));
        }
        Ok(exit)
    }
}
