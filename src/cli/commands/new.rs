use serde_json::Value;
use skillstow::{Result, SkillId};

use crate::cli::Exit;
use crate::cli::context::Context;

/// Start a skill that passes `lint --strict`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow new release-notes --description 'Writes release notes. Use when tagging a version.'")]
pub(in crate::cli) struct NewArgs {
    /// Its id, and the name of its folder
    name: SkillId,
    /// What it does, and when an agent should use it
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The folder to make it in
    #[arg(long = "in", value_name = "DIR", default_value = ".")]
    parent: std::path::PathBuf,
}

impl NewArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_write()?;
        context.carry_out(
            &home,
            home.plan_new(&self.name, &self.parent, self.description.as_deref())?,
            Value::Null,
        )
    }
}
