use crate::cli::line::{BOLD, DIM, GREEN, Line};
use crate::cli::ui::tilde;
use crate::cli::view::some_of;
use crate::cli::{Context, Exit, json};
use crate::ops::inspect::agents::list_agents;
use crate::util::error::Result;

/// List the agents that --to knows, and their folders
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow agent list --detected")]
pub(in crate::cli) struct AgentArgs {
    #[command(subcommand)]
    command: Option<AgentCommand>,
}

#[derive(clap::Subcommand)]
enum AgentCommand {
    /// List the agents
    List {
        /// Only those found on this machine
        #[arg(long)]
        detected: bool,
    },
}

impl AgentArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let detected = matches!(self.command, Some(AgentCommand::List { detected: true }));
        let mut agents = list_agents(&context.home()?);
        agents.retain(|agent| agent.detected || !detected);
        context.ui.print_json(&json::Agents { agents: &agents })?;
        for agent in agents {
            let folder = agent
                .user_folder
                .as_deref()
                .map_or_else(|| format!("./{} (projects only)", agent.project_folder), tilde);
            let mut line = Line::new().styled(BOLD, format_args!("{:16} ", agent.id)).text(folder);
            if agent.detected {
                line = line.styled(GREEN, " detected");
            }
            if !agent.shares_with.is_empty() {
                let others: Vec<_> = agent.shares_with.iter().map(ToString::to_string).collect();
                line = line.styled(DIM, format_args!(" (shared with {})", some_of(&others, 2)));
            }
            context.ui.out(line);
        }
        Ok(Exit::Done)
    }
}
