//! Implements `skillstow assign` and `skillstow unassign`.

use super::flags::{ThenSync, split_targets};
use crate::catalog::{ProfileName, RoleName, SetName};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::curate::amend::{Amendment, Direction};
use crate::ops::curation::assignments::{AssignOptions, plan_assign};
use crate::ops::share::trust::own_key;
use crate::util::error::Result;

/// Give sets to targets, agent roles or the project
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow assign review testing --to claude-code --sync
  skillstow assign review --role reviewer --at HEAD --writer me
  skillstow assign review --project --to codex --sync")]
pub(in crate::cli) struct AssignArgs {
    /// The sets' names
    #[arg(
        value_name = "SET",
        required_unless_present_any = ["at", "follow", "writer", "any_writer"]
    )]
    sets: Vec<SetName>,
    /// An agent's id, a target's name, or a path with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    to: Vec<String>,
    #[command(flatten)]
    assignees: Assignees,
    /// Freeze the assignment at this revision
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Let it follow head again
    #[arg(long, conflicts_with = "at")]
    follow: bool,
    /// Let only this signer change it, or `me`
    #[arg(long, value_name = "FINGERPRINT")]
    writer: Option<String>,
    /// Let any signer change it again
    #[arg(long, conflicts_with = "writer")]
    any_writer: bool,
}

/// Take sets from targets, agent roles or the project
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow unassign testing --from claude-code --sync
  skillstow unassign --all --role reviewer")]
pub(in crate::cli) struct UnassignArgs {
    /// The sets' names
    #[arg(value_name = "SET", required_unless_present = "all")]
    sets: Vec<SetName>,
    /// Every set that is assigned there
    #[arg(long, conflicts_with = "sets")]
    all: bool,
    /// An agent's id, a target's name, or a path with a `/`. May repeat
    #[arg(long, visible_alias = "to", value_name = "TARGET")]
    from: Vec<String>,
    #[command(flatten)]
    assignees: Assignees,
}

#[derive(clap::Args)]
struct Assignees {
    /// A job that agents do, which other programs and targets can refer to. May repeat
    #[arg(long, value_name = "NAME")]
    role: Vec<RoleName>,
    /// The targets are the nearest project's, and by default all of them
    #[arg(long)]
    project: bool,
    /// The targets are this profile's
    #[arg(long, value_name = "NAME")]
    profile: Option<ProfileName>,
    #[command(flatten)]
    then: ThenSync,
}

impl Assignees {
    fn options(
        self,
        context: &Context<'_>,
        sets: Vec<SetName>,
        targets: Vec<String>,
    ) -> AssignOptions {
        AssignOptions {
            sets: sets.into_iter().collect(),
            targets,
            sync: self.then.options(context),
            roles: self.role,
            project: self.project,
            profile: self.profile,
            ..AssignOptions::default()
        }
    }
}

impl AssignArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let mut options = self
            .assignees
            .options(context, self.sets, split_targets(self.to));
        options.at = match self.at {
            Some(revision) => Amendment::Set(revision),
            None if self.follow => Amendment::Clear,
            None => Amendment::Keep,
        };
        options.writer = match self.writer.as_deref() {
            Some("me") => Amendment::Set(own_key(&home)?.fingerprint),
            Some(fingerprint) => Amendment::Set(fingerprint.parse()?),
            None if self.any_writer => Amendment::Clear,
            None => Amendment::Keep,
        };
        let plan = plan_assign(&home, options)?;
        context.carry_out(&home, plan)
    }
}

impl UnassignArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let mut options = self
            .assignees
            .options(context, self.sets, split_targets(self.from));
        options.direction = Direction::Remove;
        let plan = plan_assign(&home, options)?;
        context.carry_out(&home, plan)
    }
}
