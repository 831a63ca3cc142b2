//! Implements `skillstow publish`.

use std::path::PathBuf;

use crate::catalog::SetName;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::publish::plan::{Choice, Publication, PublishOptions, plan_publish};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::some_skills;

/// Write your skills into a folder that others can use without skillstow
///
/// The folder is a marketplace for Claude Code and Codex, a source for `npx skills`, and a static site
/// with a zip of each skill. Put it into a git repository, or serve it. Nothing is uploaded.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow publish ./site --name acme
  skillstow publish ./site --set review")]
pub(in crate::cli) struct PublishArgs {
    /// The folder. What was published there before is brought up to date
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only the members of this set. The folder remembers it
    #[arg(long, value_name = "NAME")]
    set: Option<SetName>,
    /// Every accepted skill, although the folder has had only a set
    #[arg(long, conflicts_with = "set")]
    all: bool,
    /// What the marketplace is called, and the plugin that has all its skills
    #[arg(long, value_name = "NAME")]
    name: Option<SkillId>,
    /// Replace edited and foreign files, keeping them for `undo`
    #[arg(long)]
    force: bool,
}

impl PublishArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let choice = match self.set {
            Some(name) => Choice::Set(name),
            None if self.all => Choice::All,
            None => Choice::AsBefore,
        };
        let options = PublishOptions {
            choice,
            name: self.name,
            force: self.force,
        };
        let Publication { plan, skills } = plan_publish(&home, &self.folder, options)?;
        if !context.ui.quiet {
            context
                .ui
                .out(format!("Publishing {}", some_skills(&skills)));
        }
        context.carry_out_with(&home, plan, json::Published { skills: &skills })
    }
}
