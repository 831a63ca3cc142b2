//! Implements `skillstow overlay`.

use std::io;
use std::io::{IsTerminal as _, Write as _};

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, Line, RED, YELLOW};
use crate::cli::ui::Ui;
use crate::cli::view::joined;
use crate::cli::{json, view};
use crate::ops::inspect::diff::diff_plan;
use crate::ops::overlay::derived::{DerivedSkill, derived_skills};
use crate::ops::overlay::export::export_overlay;
use crate::ops::overlay::fork::{plan_overlay_drop, plan_overlay_fork};
use crate::ops::scope::Scope;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// List local changes to skills, drop them, turn them into forks, or export them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow overlay export pdf > pdf.patch
  skillstow overlay drop pdf --sync
  skillstow overlay fork pdf team-pdf")]
pub(in crate::cli) struct OverlayArgs {
    #[command(subcommand)]
    command: Option<OverlayCommand>,
}

#[derive(clap::Subcommand)]
enum OverlayCommand {
    /// List the overlays and forks
    #[command(after_help = "Examples:\n  skillstow overlay list --project")]
    List {
        #[command(flatten)]
        scope: ScopeArg,
    },
    /// Print an overlay or a fork's changes as a patch, for `git apply`
    ///
    /// Its paths are from the skill's folder. In a repository, git needs that folder as
    /// `--directory`, and otherwise skips every file without a word.
    Export {
        /// The skill's id
        skill: SkillId,
        #[command(flatten)]
        scope: ScopeArg,
    },
    /// Go back to what upstream had
    #[command(alias = "remove")]
    Drop {
        /// The skill's id
        skill: SkillId,
        #[command(flatten)]
        scope: ScopeArg,
        #[command(flatten)]
        then: ThenSync,
    },
    /// Keep the changes, and stop following upstream
    Fork {
        /// The skill's id
        skill: SkillId,
        /// Move them to a new skill, and leave upstream's version under the old id
        new: Option<SkillId>,
        #[command(flatten)]
        then: ThenSync,
    },
}

#[derive(clap::Args, Default)]
struct ScopeArg {
    /// In the nearest project's lock, and not the catalog
    #[arg(long)]
    project: bool,
}

impl ScopeArg {
    fn get(&self) -> Scope {
        Scope::from_project_flag(self.project)
    }
}

impl OverlayArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let command = self.command.unwrap_or(OverlayCommand::List {
            scope: ScopeArg::default(),
        });
        let home = match command {
            OverlayCommand::List { .. } | OverlayCommand::Export { .. } => context.home()?,
            _ => context.home_to_change()?,
        };
        let plan = match command {
            OverlayCommand::List { scope } => {
                return list(ui, &derived_skills(&home, scope.get())?);
            }
            OverlayCommand::Export { skill, scope } => {
                return export(ui, &export_overlay(&home, scope.get(), &skill)?);
            }
            OverlayCommand::Drop { skill, scope, then } => {
                plan_overlay_drop(&home, scope.get(), skill, then.options(context))?
            }
            OverlayCommand::Fork { skill, new, then } => {
                plan_overlay_fork(&home, skill, new, then.options(context))?
            }
        };
        let mut diffs = diff_plan(&plan)?;
        diffs.retain(|diff| diff.before.is_some());
        if !ui.quiet {
            view::diff::show(ui, &diffs);
        }
        context.carry_out_with(&home, plan, json::Diffs { diffs: &diffs })
    }
}

fn list(ui: &Ui, skills: &[DerivedSkill]) -> Result<Exit> {
    ui.print_json(&json::DerivedSkills { skills })?;
    for skill in skills {
        let derived = &skill.derived_from;
        let line = Line::new()
            .styled(BOLD, &skill.id)
            .text(format_args!("  {}", derived.kind))
            .styled(
                DIM,
                format_args!(" of {} {:.12}", derived.skill, derived.base),
            );
        ui.out(match (skill.upstream, &skill.conflicts[..]) {
            (None, _) => line,
            (Some(_), []) => line.styled(YELLOW, "  an update waits"),
            (Some(_), conflicts) => {
                line.styled(RED, format_args!("  conflicts in {}", joined(conflicts)))
            }
        });
    }
    if skills.is_empty() {
        ui.out("No skill is customized or forked");
    }
    Ok(Exit::Done)
}

/// Prints `patch`. A file or a pipe gets the exact bytes, and a terminal gets them escaped.
fn export(ui: &Ui, patch: &[u8]) -> Result<Exit> {
    if ui.json {
        let text = str::from_utf8(patch)
            .map_err(|_| Error::invalid("this patch is not UTF-8", "leave out `--json`"))?;
        ui.print_json(&json::Patch { patch: text })?;
    } else if io::stdout().is_terminal() {
        for line in String::from_utf8_lossy(patch).lines() {
            ui.out(line);
        }
    } else if let Err(error) = io::stdout().write_all(patch)
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        return Err(error.into());
    }
    ui.hint(
        "in the upstream skill's folder, run `git apply --directory=\"$(git rev-parse \
         --show-prefix)\" FILE`; outside a repository, leave out `--directory`",
    );
    Ok(Exit::Done)
}
