//! Implements `skillstow edit`.

use std::path::PathBuf;

use super::flags::{Prefer, ThenSync};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::overlay::checkout::open_for_edit;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Change a skill in your editor, and keep that as `capture` does
///
/// The editor starts in a scratch checkout, all of whose files count. If the edits are not taken
/// in, the checkout stays, and the same command opens it again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow edit pdf --sync
  EDITOR='code --wait' skillstow edit pdf .")]
pub(in crate::cli) struct EditArgs {
    /// The skill's id
    skill: SkillId,
    /// What to open in it
    #[arg(value_name = "FILE", default_value = "SKILL.md")]
    files: Vec<PathBuf>,
    /// Who wins where the edits (ours) conflict with a version accepted since (theirs)
    #[arg(long, value_name = "SIDE")]
    prefer: Option<Prefer>,
    #[command(flatten)]
    then: ThenSync,
}

impl EditArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_write()?;
        let checkout = open_for_edit(&home, &self.skill, self.prefer.map(Into::into))?;
        context.edit(&home, checkout, &self.files, self.then.options(context))
    }
}
