//! Implements `skillstow capture`.

use super::flags::{Prefer, SkillsOrAll, ThenSync};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::overlay::capture::{CaptureOptions, plan_capture};
use crate::ops::scope::Scope;
use crate::util::error::Result;

/// Keep the edits that were made to an agent's copy
///
/// They become an overlay on the skill's upstream, which `update` carries forward, or the next
/// version of a skill that has no upstream. Those of an editable skill go into its folder.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow capture --all --sync
  skillstow capture pdf --from codex
  skillstow capture pdf --project")]
pub(in crate::cli) struct CaptureArgs {
    #[command(flatten)]
    skills: SkillsOrAll,
    /// Only the copies at this target: an agent's id, a name, or a path with a `/`
    #[arg(long, value_name = "TARGET")]
    from: Option<String>,
    /// Only the nearest project's copies, and move its pins to them
    #[arg(long)]
    project: bool,
    /// Who wins where the edits (ours) conflict with a version accepted since (theirs)
    #[arg(long, value_name = "SIDE")]
    prefer: Option<Prefer>,
    #[command(flatten)]
    then: ThenSync,
}

impl CaptureArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let options = CaptureOptions {
            from: self.from,
            scope: Scope::from_project_flag(self.project),
            prefer: self.prefer.map(Into::into),
            sync: self.then.options(context),
        };
        let capture = plan_capture(&home, &self.skills.selection(), options)?;
        Ok(context.take_edits(&home, capture)?.exit)
    }
}
