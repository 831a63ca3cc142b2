//! Implements `skillstow profile`.

use super::flags::ThenSync;
use super::target::show;
use crate::catalog::ProfileName;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::Ui;
use crate::home::Home;
use crate::ops::curation::profiles::{
    list_profiles, plan_profile_create, plan_profile_remove, plan_profile_use, show_profile,
};
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Keep named lists of targets, and choose this machine's
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow profile create laptop --from default
  skillstow profile use laptop --sync")]
pub(in crate::cli) struct ProfileArgs {
    #[command(subcommand)]
    command: Option<ProfileCommand>,
}

#[derive(clap::Subcommand)]
enum ProfileCommand {
    /// List the profiles
    #[command(after_help = "Examples:\n  skillstow profile list --json")]
    List,
    /// Show a profile's targets
    #[command(after_help = "Examples:\n  skillstow profile show laptop")]
    Show {
        /// The profile's name [default: this machine's]
        name: Option<ProfileName>,
    },
    /// Create a profile
    #[command(alias = "add")]
    Create {
        /// The profile's name
        name: ProfileName,
        /// What kind of machine it is for
        #[arg(
            long,
            value_name = "TEXT",
            default_value = "",
            hide_default_value = true
        )]
        description: String,
        /// Start with the targets and routes of this one
        #[arg(long, value_name = "PROFILE")]
        from: Option<ProfileName>,
    },
    /// Use a profile on this machine
    Use {
        /// The profile's name
        name: ProfileName,
        #[command(flatten)]
        then: ThenSync,
    },
    /// Remove a profile, with its routes
    #[command(after_help = "Examples:\n  skillstow profile remove laptop")]
    Remove {
        /// The profile's name
        name: ProfileName,
    },
}

impl ProfileArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let command = self.command.unwrap_or(ProfileCommand::List);
        let home = match command {
            ProfileCommand::List | ProfileCommand::Show { .. } => context.home()?,
            ProfileCommand::Use { .. } => context.home_to_write()?,
            _ => context.home_to_change()?,
        };
        let plan = match command {
            ProfileCommand::List => return list(ui, &home),
            ProfileCommand::Show { name } => {
                let profile = show_profile(&home, name)?;
                let heading = Line::new().styled(BOLD, &profile.name);
                ui.out(heading.styled(DIM, format_args!("  {}", profile.description)));
                return show(ui, &profile);
            }
            ProfileCommand::Create {
                name,
                description,
                from,
            } => plan_profile_create(&home, name, description, from)?,
            ProfileCommand::Use { name, then } => {
                plan_profile_use(&home, name, then.options(context))?
            }
            ProfileCommand::Remove { name } => plan_profile_remove(&home, name)?,
        };
        context.carry_out(&home, plan)
    }
}

fn list(ui: &Ui, home: &Home) -> Result<Exit> {
    let profiles = list_profiles(home)?;
    ui.print_json(&json::Profiles {
        profiles: &profiles,
    })?;
    for profile in profiles {
        let line = Line::new()
            .text(if profile.current { "* " } else { "  " })
            .styled(BOLD, &profile.name)
            .text(format_args!(
                "  {}  ",
                pluralize(profile.targets.len(), "target")
            ))
            .styled(DIM, &profile.description);
        ui.out(line);
    }
    Ok(Exit::Done)
}
