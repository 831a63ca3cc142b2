use crate::catalog::RemoteName;
use crate::cli::line::{BOLD, Line};
use crate::cli::{Context, Exit, json};
use crate::ops::share::remote::{open_remotes, plan_remote};
use crate::util::error::Result;

/// Name the places to push to and pull from
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow remote add origin git@example.com:team/pool.git\n  skillstow remote add backup /mnt/disk/skills"
)]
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
        let (name, url) = match self.command {
            Some(RemoteCommand::Add { name, url }) => (name, Some(url)),
            Some(RemoteCommand::Remove { name }) => (name, None),
            Some(RemoteCommand::List) | None => {
                let remotes = open_remotes(&context.home()?)?;
                context.ui.print_json(&json::Remotes { remotes: &remotes })?;
                if remotes.is_empty() {
                    let add = context.ui.suggest(&["remote", "add", "NAME", "URL"]);
                    context.ui.hint(format_args!("there is no remote yet; run `{add}`"));
                }
                remotes.iter().for_each(|remote| {
                    context.ui.out(
                        Line::new()
                            .styled(BOLD, &remote.name)
                            .text(format_args!("  {}", remote.url)),
                    )
                });
                return Ok(Exit::Done);
            }
        };
        let home = context.home()?;
        context.carry_out(&home, plan_remote(&home, name, url.as_deref())?)
    }
}
