//! Implements `skillstow settings`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::ops::curation::settings::{local_settings, plan_setting};
use crate::util::error::Result;

/// Show or change what is private to this machine, such as when to push and back up
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow settings
  skillstow settings set git-sync always
  skillstow settings set backup /mnt/disk/skills")]
pub(in crate::cli) struct SettingsArgs {
    #[command(subcommand)]
    command: Option<SettingsCommand>,
}

#[derive(clap::Subcommand)]
enum SettingsCommand {
    /// Give a key a value
    Set {
        /// backup, backup-keep, endpoint, git-sync, install-plugins, judge, require-signed,
        /// search.KEY or sources.NAME
        key: String,
        /// Its new value
        value: String,
    },
    /// Go back to a key's default
    #[command(after_help = "Examples:\n  skillstow settings unset backup")]
    Unset {
        /// As `settings` lists it
        key: String,
    },
}

impl SettingsArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (key, value) = match self.command {
            Some(SettingsCommand::Set { key, value }) => (key, Some(value)),
            Some(SettingsCommand::Unset { key }) => (key, None),
            None => {
                let home = context.home()?;
                let settings = local_settings(&home)?;
                for (key, value) in &settings {
                    context.ui.out(format!("{key} = {value}"));
                }
                context.ui.print_json(&json::Settings {
                    settings: &settings,
                })?;
                return Ok(Exit::Done);
            }
        };
        let home = context.home_to_write()?;
        let plan = plan_setting(&home, key, value)?;
        context.carry_out(&home, plan)
    }
}
