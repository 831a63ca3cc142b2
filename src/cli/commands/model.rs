//! Implements `skillstow model`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::maintain::models::plan_fetch_models;
use crate::util::error::Result;

/// Get models that help search with meaning, and run on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow model fetch
  skillstow model fetch --embedder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")]
pub(in crate::cli) struct ModelArgs {
    #[command(subcommand)]
    command: ModelCommand,
}

#[derive(clap::Subcommand)]
enum ModelCommand {
    /// Download models from Hugging Face, and use them [default: those in the settings, or the
    /// usual ones]
    Fetch {
        /// A BERT sentence encoder: OWNER/MODEL, or a folder
        #[arg(long, value_name = "MODEL")]
        embedder: Option<String>,
        /// A BERT cross-encoder: OWNER/MODEL, or a folder
        #[arg(long, value_name = "MODEL")]
        reranker: Option<String>,
    },
}

impl ModelArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ModelCommand::Fetch { embedder, reranker } = self.command;
        let home = context.home_to_write()?;
        let plan = plan_fetch_models(&home, embedder, reranker)?;
        context.carry_out(&home, plan)
    }
}
