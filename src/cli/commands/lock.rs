//! Implements `skillstow lock`.

use super::flags::Prefer;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::curate::selection::Selection;
use crate::ops::project::lock::{check_lock, plan_lock};
use crate::plan::project::edit::LockOptions;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Make the project's lock match its skillstow.toml
///
/// Pins what the file lists from the catalog, drops what it no longer lists, and resolves git's
/// conflict markers in both files.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow lock --check
  skillstow lock --upgrade pdf")]
pub(in crate::cli) struct LockArgs {
    /// Only check: exit 1 if the lock is out of date
    #[arg(long, conflicts_with_all = ["upgrade", "prefer", "git_rules"])]
    check: bool,
    /// Move these pins, or all, to the catalog's accepted trees
    #[arg(long, value_name = "SKILL", num_args = 0..)]
    upgrade: Option<Vec<SkillId>>,
    /// Move a named pin even if that drops changes which the catalog lacks
    #[arg(long, requires = "upgrade")]
    force: bool,
    /// Whose pin stays where both sides of a git merge moved it
    #[arg(long, value_name = "SIDE")]
    prefer: Option<Prefer>,
    /// Write the matching rules into .gitignore and .gitattributes
    #[arg(long)]
    git_rules: bool,
}

impl LockArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        if self.check {
            let home = context.home_read_only()?;
            let Some(need) = check_lock(&home)? else {
                context.ui.print_json(&json::Checked {
                    ok: true,
                    needs: Vec::new(),
                })?;
                return Ok(Exit::Done);
            };
            return context.refuse(need, json::Alone {});
        }
        let home = context.home_to_change()?;
        let options = LockOptions {
            upgrade: self.upgrade.map(Selection::all_unless_named),
            force: self.force,
            prefer: self.prefer.map(Into::into),
            git_rules: self.git_rules,
            ..LockOptions::default()
        };
        let plan = plan_lock(&home, options)?;
        context.carry_out(&home, plan)
    }
}
