//! Implements `skillstow mcp`.

use super::filter_flags::AudienceArgs;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
#[cfg(feature = "mcp")]
use crate::mcp::serve;
#[cfg(feature = "mcp")]
use crate::serve::offers::list_offers;
#[cfg(not(feature = "mcp"))]
use crate::util::error::Error;
use crate::util::error::Result;

/// Let an agent search and read skills, as an MCP server on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow mcp
  skillstow mcp --agent codex --role reviewer")]
pub(in crate::cli) struct McpArgs {
    /// The agent's id, so that it gets only skills that suit it
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    audience: AudienceArgs,
}

impl McpArgs {
    #[cfg(feature = "mcp")]
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let open = context.opener()?;
        let audience = self.audience.into_audience(self.agent);
        // Try the flags once, so that a mistyped one is an error now and not an empty answer later.
        list_offers(&open()?, &audience, None, 0)?;
        serve(Box::new(open), audience)?;
        Ok(Exit::Done)
    }

    #[cfg(not(feature = "mcp"))]
    pub(super) fn run(self, _: &Context<'_>) -> Result<Exit> {
        let message = "this skillstow was built without the feature `mcp`";
        Err(Error::invalid(
            message,
            "install it with its default features",
        ))
    }
}
