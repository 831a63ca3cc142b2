//! Implements `skillstow find`.

use clap::builder::styling::Style;

use super::add::{SkillChoice, add_from, give};
use super::flags::split_targets;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, GREEN};
use crate::cli::prompt;
use crate::cli::ui::{Ui, tilde_if_path};
use crate::cli::view::table::{Column, Table};
use crate::home::Home;
use crate::intake::fetch::fetch_source_with;
use crate::intake::options::AddOptions;
use crate::ops::skills::add::fetch_options;
use crate::ops::skills::find::{FoundSkill, find_skills, text_in_source};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::Remedy;

/// How much of a skill is shown before the plan.
const PREVIEW_LINES: usize = 20;

/// Search the public directories for a skill, and install it
///
/// It searches your own skills, skills.sh, ClawHub and the marketplaces that Claude Code knows. The query
/// is sent to skills.sh and ClawHub, unless --offline is given. In a terminal you pick a skill, read it,
/// and install it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow find merge pdf files
  skillstow find react --to claude-code,codex
  skillstow find postgres --json")]
pub(in crate::cli) struct FindArgs {
    /// What the skill is to do, or its name
    #[arg(required = true, value_name = "QUERY")]
    words: Vec<String>,
    /// Install for these agents, as in claude-code,codex, or in a folder with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    to: Vec<String>,
    /// Pin the skill in the nearest project, or a new one here
    #[arg(long)]
    project: bool,
    /// Only list, also in a terminal
    #[arg(long)]
    list: bool,
    /// List at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u8).range(1..=100))]
    limit: u8,
}

const COLUMNS: [Column; 5] = [
    Column::new("SKILL", BOLD),
    Column::new("SOURCE", Style::new()),
    Column::new("INSTALLS", DIM),
    Column::new("", GREEN),
    Column::prose("DESCRIPTION"),
];

impl FindArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let found = find_skills(&context.home()?, &self.words.join(" "), self.limit.into())?;
        ui.print_json(&found)?;
        let mut is_complete = true;
        for directory in &found.directories {
            if let Some(problem) = &directory.problem {
                ui.warn(format_args!("{} did not answer: {problem}", directory.name));
                is_complete = false;
            }
        }
        if found.skills.is_empty() {
            if context.global.offline {
                ui.out("No skill was found on this machine; --offline leaves out the public directories");
            } else {
                ui.out("No skill was found");
            }
            return Ok(Exit::done_if(is_complete));
        }

        let options = AddOptions {
            targets: split_targets(self.to),
            project: self.project,
            ..AddOptions::default()
        };
        let table = Table::new(ui, &COLUMNS, found.skills.iter().map(row));
        if self.list || !context.may_ask() {
            table.print(ui);
            hint_at_installing(ui, &found.skills, &options);
            return Ok(Exit::Done);
        }
        match prompt::choose("Skill to read and install", &table.lines())? {
            Some(index) => install(
                context,
                &context.home_to_change()?,
                &found.skills[index],
                options,
            ),
            None => Ok(Exit::Done),
        }
    }
}

fn row(skill: &FoundSkill) -> [String; 5] {
    [
        skill.id.to_string(),
        skill
            .source
            .as_deref()
            .map(tilde_if_path)
            .unwrap_or_default(),
        skill.installs.map(installs).unwrap_or_default(),
        if skill.here { "you have it" } else { "" }.into(),
        skill.description.clone().unwrap_or_default(),
    ]
}

fn installs(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}K", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

fn hint_at_installing(ui: &Ui, skills: &[FoundSkill], options: &AddOptions) {
    let is_taken = |id: &SkillId| skills.iter().any(|other| other.here && other.id == *id);
    if let Some(skill) = skills.iter().find(|skill| !is_taken(&skill.id)) {
        let command = ui.command(&Remedy::Run(add_command(skill, options)));
        ui.hint(format_args!("`{command}` takes {}", skill.id));
    }
}

/// Returns the arguments with which `add` installs `skill`.
fn add_command(skill: &FoundSkill, options: &AddOptions) -> Vec<String> {
    let mut words = vec!["add".to_owned()];
    words.extend_from_slice(&skill.arguments);
    for target in &options.targets {
        words.extend(["--to".into(), target.clone()]);
    }
    if options.project {
        words.push("--project".into());
    }
    words
}

/// Fetches `skill`, shows how it begins, and goes on as `add` does.
fn install(
    context: &Context<'_>,
    home: &Home,
    skill: &FoundSkill,
    mut options: AddOptions,
) -> Result<Exit> {
    let ui = context.ui;
    let Some(listed) = &skill.listed else {
        options.project |= skill.is_only_pinned;
        return give(context, home, &skill.id, options);
    };
    ui.go_on_as(add_command(skill, &options));
    options.skills.extend(listed.skill.clone());
    let source = fetch_source_with(home, &listed.source, &fetch_options(home, &options)?)?;
    if let Some(text) = text_in_source(&source, listed.skill.as_deref())? {
        let lines: Vec<_> = text.lines().collect();
        let (shown, hidden) = lines.split_at(ui.at_most(lines.len(), PREVIEW_LINES));
        for line in shown {
            ui.out(format!("│ {line}").trim_end());
        }
        if !hidden.is_empty() {
            ui.out_styled(
                DIM,
                format_args!(
                    "│ … and {} more lines; `--verbose` shows them all",
                    hidden.len()
                ),
            );
        }
        ui.flush_for_prompt();
    }
    add_from(context, home, source, options, SkillChoice::Chosen)
}
