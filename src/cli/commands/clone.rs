//! Implements `skillstow clone`.

use super::incoming::{MergeArgs, Profile};
use crate::catalog::ProfileName;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::plan::merge::fetch_url;
use crate::util::error::Result;

/// Set this machine up with the skills of another
///
/// On the other machine, run `skillstow remote add origin URL` and `skillstow push` first. The URL may be an
/// empty git repository or a shared folder. From then on, `push` and `pull` keep the two in step.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow clone git@example.com:me/skills.git
  skillstow clone s3://bucket/skills --trust SHA256:… --profile laptop")]
pub(in crate::cli) struct CloneArgs {
    /// A git repository, a folder, an http(s):// URL, or s3://bucket/prefix
    url: String,
    /// The profile for this machine
    #[arg(long, value_name = "NAME")]
    profile: Option<ProfileName>,
    #[command(flatten)]
    merge: MergeArgs,
}

impl CloneArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let incoming = fetch_url(&home, &self.url)?;
        let profile = self.profile.map_or(Profile::Offer, Profile::Named);
        self.merge.run(context, &home, &incoming, profile)
    }
}
