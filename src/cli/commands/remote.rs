//! Implements `skillstow remote`.

use crate::catalog::RemoteName;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, Line};
use crate::cli::ui::Ui;
use crate::home::Home;
use crate::ops::share::remote::{open_remotes, plan_remote};
use crate::util::error::Result;

/// Name the places to push to and pull from
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow remote add origin git@example.com:team/pool.git
  skillstow remote add backup /mnt/disk/skills")]
pub(in crate::cli) struct RemoteArgs {
    #[command(subcommand)]
    command: Option<RemoteCommand>,
}

#[derive(clap::Subcommand)]
enum RemoteCommand {
    /// List the remotes
    #[command(after_help = "Examples:\n  skillstow remote list --json")]
    List,
    /// Name a remote
    Add {
        /// What to call it, such as `origin`
        name: RemoteName,
        /// A git repository, a folder, an http(s):// URL, or s3://bucket/prefix
        url: String,
    },
    /// Forget a remote
    #[command(after_help = "Examples:\n  skillstow remote remove backup")]
    Remove {
        /// As `remote list` has it
        name: RemoteName,
    },
}

impl RemoteArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home()?;
        let plan = match self.command.unwrap_or(RemoteCommand::List) {
            RemoteCommand::List => return list(context.ui, &home),
            RemoteCommand::Add { name, url } => plan_remote(&home, name, Some(&url))?,
            RemoteCommand::Remove { name } => plan_remote(&home, name, None)?,
        };
        context.carry_out(&home, plan)
    }
}

fn list(ui: &Ui, home: &Home) -> Result<Exit> {
    let remotes = open_remotes(home)?;
    ui.print_json(&json::Remotes { remotes: &remotes })?;
    if remotes.is_empty() {
        let add = ui.suggest(&["remote", "add", "NAME", "URL"]);
        ui.hint(format_args!("there is no remote yet; run `{add}`"));
    }
    for remote in &remotes {
        ui.out(
            Line::new()
                .styled(BOLD, &remote.name)
                .text(format_args!("  {}", remote.url)),
        );
    }
    Ok(Exit::Done)
}
