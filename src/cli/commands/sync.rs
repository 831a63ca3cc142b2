use crate::cli::{Context, Exit, json, prompt, view};
use crate::curate::triage::Selection;
use crate::deploy::State;
use crate::home::Home;
use crate::ops::inspect::status::{StatusOptions, read_status};
use crate::ops::overlay::capture::{CaptureOptions, plan_capture};
use crate::plan::make::plan_sync;
use crate::plan::request::SyncOptions;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Make the targets match the catalog, and the project's match its lock
///
/// Restores missing copies, replaces outdated ones and prunes unwanted ones. Edited and foreign
/// copies are left as they are, and make the exit status 1.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow sync\n  skillstow sync --locked --yes\n  skillstow sync pdf --to claude-code --force"
)]
pub(in crate::cli) struct SyncArgs {
    /// Only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// Only this target: an agent's id, or a path with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    to: Vec<String>,
    /// Replace edited and foreign copies, keeping them for `undo`
    #[arg(long)]
    force: bool,
    /// Only the nearest project, failing if its lock is out of date. It never writes the lock
    #[arg(long)]
    locked: bool,
}

impl SyncArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let mut options = SyncOptions {
            skills: self.skills,
            targets: self.to,
            force: self.force,
            locked: self.locked,
            ..SyncOptions::default()
        };
        let fate = context.decide(plan_sync(&home, options.clone())?)?;
        let exit = context.conclude(&home, &fate, json::Alone {})?;
        let edited = fate.plan().drifted();
        if edited.is_empty() || !context.may_ask() || context.global.dry_run || fate.was_declined()
        {
            return Ok(exit);
        }
        options.skills = edited;
        offer_ways_out(context, &home, options).map(|other| other.unwrap_or(exit))
    }
}

fn offer_ways_out(
    context: &Context<'_>,
    home: &Home,
    mut sync: SyncOptions,
) -> Result<Option<Exit>> {
    let choices = ["Leave them", "Capture them", "Discard them"].map(String::from);
    match prompt::choose(
        &format!("What of the edits to {}?", view::joined(&sync.skills)),
        &choices,
    )? {
        Some(1) => capture(context, home, &sync).map(Some),
        Some(2) => {
            sync.force = true;
            context.carry_out(home, plan_sync(home, sync)?).map(Some)
        }
        _ => Ok(None),
    }
}

/// The edits of a project's copies go into its pins, and all others into the catalog.
fn capture(context: &Context<'_>, home: &Home, sync: &SyncOptions) -> Result<Exit> {
    let (status, mut exit) = (read_status(home, &StatusOptions::default())?, Exit::Done);
    for project in [true, false].into_iter().filter(|project| *project || !sync.locked) {
        let mut skills = sync.skills.clone();
        skills.retain(|id| {
            let mut copies = status.targets.iter().flat_map(|target| &target.skills);
            copies.any(|copy| {
                copy.id == id.as_str() && copy.state == State::Drifted && copy.pinned == project
            })
        });
        if skills.is_empty() {
            continue;
        }
        let options = CaptureOptions {
            project,
            sync: Some(SyncOptions::default()),
            ..CaptureOptions::default()
        };
        let capture = plan_capture(home, &Selection::Named(skills), options)?;
        if context.take_edits(home, capture)?.0 != Exit::Done {
            exit = Exit::Attention;
        }
    }
    Ok(exit)
}
