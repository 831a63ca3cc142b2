//! The subcommands of `skillstow recipe`, and their flags.

use std::path::PathBuf;
use std::time::Duration;

use super::flags::seconds;
use crate::skill::SkillId;

#[derive(clap::Subcommand)]
pub(super) enum RecipeCommand {
    /// Run skills' steps in this project, and pin them in its lock
    Apply(ApplyFlags),
    /// Undo exactly what applying did, and leave all later edits
    #[command(after_help = "Examples:\n  skillstow recipe remove add-chat")]
    Remove {
        /// Skills that have been applied
        #[arg(required = true)]
        skills: Vec<SkillId>,
        /// Leave what has been changed since, and remove the rest
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        steps: Steps,
    },
    /// Show each integration point as present or broken, and the hot spots
    #[command(after_help = "Examples:\n  skillstow recipe status --check")]
    Status {
        /// Exit 1 unless every skill is applied and whole
        #[arg(long)]
        check: bool,
    },
    /// Run the skills' tests and upstream's, and name the skill behind each failure
    #[command(after_help = "Examples:\n  skillstow recipe test add-chat --allow-commands")]
    Test {
        /// Only theirs
        skills: Vec<SkillId>,
        #[command(flatten)]
        steps: Steps,
    },
    /// Turn the working tree's changes into the first draft of a skill
    #[command(after_help = "Examples:\n  skillstow recipe capture my-changes --in ./skills")]
    Capture {
        /// Its id, and the name of its folder
        name: SkillId,
        /// The folder to make it in
        #[arg(long = "in", value_name = "DIR", default_value = ".")]
        parent: PathBuf,
        /// Take the changes since this git revision [default: HEAD]
        #[arg(long, value_name = "REV")]
        since: Option<String>,
    },
    /// Bring in upstream, migrate, apply the skills again, test and stamp; or restore everything
    Upgrade(UpgradeFlags),
    /// Replay all skills on clean upstream, in a new folder
    #[command(after_help = "Examples:\n  skillstow recipe rebuild ../app-fresh --keep-going")]
    Rebuild {
        /// The new folder [default: beside the project, with `-rebuilt` after its name]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
        #[command(flatten)]
        replay: Replay,
    },
    /// Exit 1, with the command that repairs it, unless the marker matches the code
    #[command(after_help = "Examples:\n  skillstow recipe check")]
    Check,
    /// Vouch that the code is up to date, so that `check` passes
    #[command(after_help = "Examples:\n  skillstow recipe stamp")]
    Stamp,
    /// Save the project's code and declared data in the store
    #[command(after_help = "Examples:\n  skillstow recipe snapshot --restore")]
    Snapshot {
        /// Go back to that snapshot instead [default: the latest]
        // Clap's type for a flag whose value may be left out.
        #[arg(long, value_name = "ID")]
        restore: Option<Option<String>>,
    },
    /// On a scratch copy of upstream: lint, apply, test, apply again, break each point, remove
    Verify(VerifyFlags),
}

#[derive(clap::Args)]
pub(super) struct ApplyFlags {
    /// Accepted skills [default: those that the lock pins]
    pub(super) skills: Vec<SkillId>,
    /// Write a skill's files again, even if they have been edited
    #[arg(long)]
    pub(super) force: bool,
    /// Count the edits that are there already as the skills' own, so that `remove` takes them out
    #[arg(long, conflicts_with = "force")]
    pub(super) take_over: bool,
    /// Have this agent follow the skill in the terminal, and record what it changes
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["force", "take_over", "update_skills"])]
    pub(super) by: Option<String>,
    #[command(flatten)]
    pub(super) versions: Versions,
    #[command(flatten)]
    pub(super) steps: Steps,
}

#[derive(clap::Args)]
pub(super) struct UpgradeFlags {
    /// Finish an upgrade that waits, trying its broken skills again
    #[arg(long = "continue", conflicts_with = "upstream")]
    pub(super) finish: bool,
    /// Take back an upgrade that waits, or any recipe command that was interrupted
    #[arg(long, conflicts_with_all = ["finish", "upstream", "keep_going", "update_skills"])]
    pub(super) abort: bool,
    /// With --abort, leave the files that may have been changed since the interruption
    #[arg(long, requires = "abort", conflicts_with = "force")]
    pub(super) keep_changes: bool,
    /// With --abort, revert those files too, keeping them for `undo`
    #[arg(long, requires = "abort")]
    pub(super) force: bool,
    /// Which migrations the data has had, where that is not known. The others are run
    #[arg(long, value_name = "all|none|ID,ID", conflicts_with_all = ["finish", "abort"])]
    pub(super) migrated: Option<String>,
    /// Go on although declared data is beyond a link, where the snapshot does not reach
    #[arg(long)]
    pub(super) allow_unsaved_data: bool,
    #[command(flatten)]
    pub(super) replay: Replay,
}

#[derive(clap::Args)]
pub(super) struct VerifyFlags {
    /// The skills' ids
    #[arg(required_unless_present_any = ["all", "forks"])]
    pub(super) skills: Vec<SkillId>,
    /// Every skill of the catalog that has steps
    #[arg(long, conflicts_with = "skills")]
    pub(super) all: bool,
    /// Instead, replay and test all skills of each of these forks, given as checkouts or lock files
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["skills", "all", "attach"])]
    pub(super) forks: Vec<PathBuf>,
    /// Keep the results in the skills' records
    #[arg(long)]
    pub(super) attach: bool,
    #[command(flatten)]
    pub(super) upstream: Upstream,
    #[command(flatten)]
    pub(super) steps: Steps,
}

#[derive(clap::Args)]
pub(super) struct Steps {
    /// Let the skills and upstream run their commands. It is remembered for this very code
    #[arg(long)]
    pub(super) allow_commands: bool,
    /// Answer a skill's question. May repeat. For a secret, prefer SKILLSTOW_VALUE_SKILL__NAME
    #[arg(long = "value", value_name = "[SKILL.]NAME=VALUE")]
    pub(super) values: Vec<String>,
    /// Leave undone the steps that lack a value
    #[arg(long)]
    pub(super) defer: bool,
    /// For each command [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub(super) struct Versions {
    /// Move the lock's pins to the catalog's trees, and to registry branches as they are now
    #[arg(long)]
    pub(super) update_skills: bool,
}

#[derive(clap::Args)]
pub(super) struct Upstream {
    /// A remote or an address, with #BRANCH if need be, or a revision [default: the last one used,
    /// `upstream`, `origin`, HEAD]
    #[arg(long, value_name = "REMOTE|REV")]
    pub(super) upstream: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct Replay {
    /// Mark a skill that breaks, and go on
    #[arg(long)]
    pub(super) keep_going: bool,
    #[command(flatten)]
    pub(super) upstream: Upstream,
    #[command(flatten)]
    pub(super) versions: Versions,
    #[command(flatten)]
    pub(super) steps: Steps,
}
