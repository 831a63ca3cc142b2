//! Implements `skillstow list`.

use std::time::Duration;

use clap::builder::styling::Style;

use super::filter_flags::{FilterArgs, with_aliases};
use super::flags::parse_age;
use crate::catalog::Lifecycle;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, GREEN, Line, YELLOW};
use crate::cli::ui::{Ui, tilde, tilde_if_path};
use crate::cli::view::table::{Column, Table};
use crate::cli::view::usage::{show_usage, warn_of_unknown_use};
use crate::cli::view::{joined, some_of};
use crate::ops::inspect::choose::with_words;
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::installed::{InstalledSkills, list_installed};
use crate::ops::inspect::list::SkillInfo;
use crate::ops::inspect::usage::Usage;
use crate::ops::scope::Scope;
use crate::util::error::Result;

/// Show what is installed where
///
/// In a project, its skills come first. A skill must pass every filter, and any one value of a filter
/// that is repeated.
#[derive(clap::Args)]
#[command(
    mut_arg("compatible", with_aliases),
    after_help = "Examples:
  skillstow list --for codex
  skillstow list 'pdf-*' --source anthropics/skills
  skillstow list --unclassified --ids
  skillstow list --unused 30d
  skillstow list --set review --state edited --json"
)]
pub(in crate::cli) struct ListArgs {
    /// Only these skills, or those whose ids match these globs
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Only the nearest project's skills
    #[arg(long)]
    project: bool,
    /// Print only the ids, one on each line
    #[arg(long)]
    ids: bool,
    /// Show how often and when each skill was used on this machine
    #[arg(long)]
    usage: bool,
    /// Only installed skills that have had no use for this long, such as `30d`
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    unused: Option<Duration>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl ListArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home()?;
        let filter = with_words(&home, self.filter.into_filter(), &self.skills)?;
        let mut installed = list_installed(&home, Scope::from_project_flag(self.project), &filter)?;
        let shows_usage = self.usage || self.unused.is_some();
        if shows_usage {
            let usage = Usage::read(&home)?;
            installed.add_usage(&usage);
            if let Some(age) = self.unused {
                warn_of_unknown_use(ui, &installed);
                for (agent, start) in usage.known_for_less_than(age) {
                    ui.warn(format_args!(
                        "use in {agent} is known only since {}",
                        start.strftime("%F")
                    ));
                }
                installed.keep_unused(age);
            }
        }
        let pins = installed
            .project
            .as_ref()
            .map_or(&[][..], |project| &project.skills);
        if ui.json {
            ui.print_json(&installed)?;
        } else if self.ids {
            for skill in if self.project {
                pins
            } else {
                &installed.skills
            } {
                ui.out(skill.id.as_str());
            }
        } else if shows_usage {
            show_usage(ui, &installed);
        } else {
            show(ui, &installed);
        }

        if installed.skills.is_empty() && pins.is_empty() {
            if filter == SkillFilter::default() && self.unused.is_none() {
                ui.hint(format_args!(
                    "there are no skills yet; `{}` takes in those that your agents have, and `{}` looks for new ones",
                    ui.suggest(&["adopt"]),
                    ui.suggest(&["find", "WORDS"])
                ));
            } else if filter == SkillFilter::default() {
                ui.hint("no skill is known to have gone unused for that long");
            } else {
                ui.hint("no skill passes those filters");
            }
        }
        for skill in &installed.skills {
            if let Some(problem) = &skill.problem {
                ui.warn(format_args!(
                    "`{}` cannot be read: {problem}; `{}` names all that is affected",
                    skill.id,
                    ui.suggest(&["fsck"])
                ));
                return Ok(Exit::Attention);
            }
        }
        Ok(Exit::Done)
    }
}

const COLUMNS: [Column; 6] = [
    Column::new("SKILL", BOLD),
    Column::new("AGENTS", GREEN),
    Column::new("SOURCE", Style::new()),
    Column::new("VERSION", DIM),
    Column::new("NOTES", YELLOW),
    Column::prose("DESCRIPTION"),
];

fn show(ui: &Ui, installed: &InstalledSkills) {
    let mut own = Vec::from_iter(&installed.skills);
    if let Some(project) = &installed.project
        && !project.skills.is_empty()
    {
        ui.out(
            Line::new()
                .text("In the project ")
                .styled(BOLD, tilde(&project.path)),
        );
        Table::new(
            ui,
            &COLUMNS,
            project.skills.iter().map(|skill| row(ui, skill)),
        )
        .print(ui);
        // Pinning a skill puts it into the catalog too, which is not worth a second row.
        own.retain(|skill| {
            !skill.agents.is_empty() || project.skills.iter().all(|pin| pin.id != skill.id)
        });
        if !own.is_empty() {
            ui.out("");
            ui.out("Your own, in every project");
        }
    }
    Table::new(ui, &COLUMNS, own.into_iter().map(|skill| row(ui, skill))).print(ui);
}

fn row(ui: &Ui, skill: &SkillInfo) -> [String; 6] {
    let agents: Vec<_> = skill
        .agents
        .iter()
        .map(|label| tilde_if_path(label))
        .collect();
    [
        skill.id.to_string(),
        some_of(&agents, ui.at_most(agents.len(), 3)),
        skill
            .source
            .as_deref()
            .map(tilde_if_path)
            .unwrap_or_default(),
        skill.version.clone().unwrap_or_default(),
        joined(notes(skill)),
        skill.description.clone(),
    ]
}

/// Lists what is out of the ordinary about a skill.
pub(super) fn notes(skill: &SkillInfo) -> Vec<&'static str> {
    let all = [
        (
            "waiting for review",
            skill.lifecycle == Lifecycle::Candidate,
        ),
        ("rejected", skill.lifecycle == Lifecycle::Excluded),
        ("deprecated", skill.lifecycle == Lifecycle::Deprecated),
        ("fork", skill.lifecycle == Lifecycle::Forked),
        ("editable", skill.editable),
        ("your git clone, for you to pull", skill.cloned),
        ("edited", skill.edited),
        ("held", skill.held),
        ("update waiting", skill.update_waits),
    ];
    all.into_iter()
        .filter(|(_, applies)| *applies)
        .map(|(note, _)| note)
        .collect()
}
