//! Implements `skillstow agent`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, GREEN, Line};
use crate::cli::ui::tilde;
use crate::cli::view::some_of;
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
        let only_detected = matches!(self.command, Some(AgentCommand::List { detected: true }));
        let home = context.home()?;
        let mut agents = list_agents(&home);
        if only_detected {
            agents.retain(|agent| agent.detected);
        }
        context.ui.print_json(&json::Agents { agents: &agents })?;
        for agent in agents {
            let folder = match &agent.user_folder {
                Some(folder) => tilde(folder),
                None => format!("./{} (projects only)", agent.project_folder),
            };
            let mut line = Line::new()
                .styled(BOLD, format_args!("{:16} ", agent.id))
                .text(folder);
            if agent.detected {
                line = line.styled(GREEN, " detected");
            }
            if !agent.shares_with.is_empty() {
                let others = some_of(&agent.shares_with, 2);
                line = line.styled(DIM, format_args!(" (shared with {others})"));
            }
            context.ui.out(line);
        }
        Ok(Exit::Done)
    }
}
