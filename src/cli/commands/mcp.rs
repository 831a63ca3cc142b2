use super::narrowing::AudienceArgs;
use crate::cli::{Context, Exit};
#[cfg(feature = "mcp")]
use crate::mcp::serve;
#[cfg(feature = "mcp")]
use crate::serve::offers::list_offers;
use crate::util::error::Result;
#[cfg(not(feature = "mcp"))]
use crate::util::error::{Error, ErrorKind};

/// Let an agent search and read skills, as an MCP server on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow mcp\n  skillstow mcp --agent codex --role reviewer")]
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
        let (open, audience) =
            (context.opener(context.global.dry_run)?, self.audience.into_audience(self.agent));
        // So that a mistyped flag is an error now, and not an empty answer later.
        list_offers(&open()?, &audience, None, 0)?;
        serve(Box::new(open), audience).map(|()| Exit::Done)
    }

    #[cfg(not(feature = "mcp"))]
    pub(super) fn run(self, _: &Context<'_>) -> Result<Exit> {
        let message = "this skillstow was built without the feature `mcp`";
        Err(Error::new(ErrorKind::InvalidInput, message, "install it with its default features"))
    }
}
