//! Implements `skillstow resolve`.

use std::path::Path;

use super::flags::{Prefer, ThenSync};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::{json, view};
use crate::curate::overlay::merge::ConflictKind;
use crate::ops::inspect::diff::diff_plan;
use crate::ops::overlay::checkout::open_for_resolving;
use crate::ops::overlay::conflicts::{plan_resolve_for, unmerged_skill};
use crate::ops::scope::Scope;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::merge3::Side;

/// Settle a conflict between a skill's local changes and upstream's, and accept the result
///
/// Without a side, the merge opens in your editor. A file that cannot hold markers is there as
/// NAME~ours and NAME~theirs: rename the one to keep, and delete the other.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow resolve pdf --sync
  skillstow resolve pdf --ours")]
pub(in crate::cli) struct ResolveArgs {
    /// The skill's id
    skill: SkillId,
    /// Where they conflict, keep the local changes
    #[arg(long, group = "side")]
    ours: bool,
    /// Where they conflict, take upstream's
    #[arg(long, group = "side")]
    theirs: bool,
    /// The same choice, as other commands spell it
    #[arg(long, group = "side", hide = true)]
    prefer: Option<Prefer>,
    /// The conflict is in the nearest project's pin
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    then: ThenSync,
}

impl ResolveArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let side = if self.ours {
            Some(Side::Ours)
        } else if self.theirs {
            Some(Side::Theirs)
        } else {
            self.prefer.map(Side::from)
        };
        let ui = context.ui;
        let home = if side.is_some() {
            context.home_to_change()?
        } else {
            context.home_to_write()?
        };
        let unmerged = unmerged_skill(&home, Scope::from_project_flag(self.project), &self.skill)?;
        if !ui.quiet {
            for conflict in unmerged.conflicts() {
                ui.out(format!("Conflict in {conflict}"));
            }
        }

        if let Some(side) = side {
            let plan = plan_resolve_for(&home, &unmerged, side, self.then.options(context))?;
            let diffs = diff_plan(&plan)?;
            if !ui.quiet {
                view::diff::show(ui, &diffs);
            }
            let report = json::Captured {
                diffs: &diffs,
                findings: &[],
            };
            return context.carry_out_with(&home, plan, report);
        }
        if context.lacks_editor() {
            return Err(Error::invalid(
                "there is no editor to resolve it in, and no terminal",
                "choose a side with `--ours` or `--theirs`, or set `EDITOR`",
            ));
        }

        // Open the files that have conflict markers, or else the whole folder.
        let mut files = Vec::new();
        for conflict in unmerged.conflicts() {
            if conflict.kind == ConflictKind::Lines {
                files.push(Path::to_owned(conflict.path.as_ref()));
            }
        }
        if files.is_empty() {
            files.push(".".into());
        }
        let checkout = open_for_resolving(&home, unmerged)?;
        context.edit(&home, checkout, &files, self.then.options(context))
    }
}
