//! Shows how often and when skills were used.

use clap::builder::styling::Style;
use itertools::Itertools as _;

use super::table::{Column, Table};
use crate::cli::line::{BOLD, DIM, GREEN};
use crate::cli::ui::{Ui, tilde_if_path};
use crate::ops::inspect::installed::InstalledSkills;
use crate::ops::inspect::list::SkillInfo;

const COLUMNS: [Column; 5] = [
    Column::new("SKILL", BOLD),
    Column::new("AGENT", GREEN),
    Column::new("USES", Style::new()),
    Column::new("LAST", Style::new()),
    Column::new("VERSION", DIM),
];

pub(in crate::cli) fn show_usage(ui: &Ui, installed: &InstalledSkills) {
    let skills = installed.all().unique_by(|skill| &skill.id);
    Table::new(ui, &COLUMNS, skills.flat_map(rows)).print(ui);
}

fn rows(skill: &SkillInfo) -> Vec<[String; 5]> {
    let id = skill.id.to_string();
    let usage = skill.usage.clone().unwrap_or_default();
    let mut rows = Vec::new();
    for used in usage.uses {
        let version = match used.tree {
            Some(tree) if skill.tree == Some(tree) => "current".into(),
            Some(tree) => tree.to_string().chars().take(12).collect(),
            None => "unknown".into(),
        };
        let day = used.last.strftime("%F").to_string();
        rows.push([
            id.clone(),
            used.agent.unwrap_or_default(),
            used.count.to_string(),
            day,
            version,
        ]);
    }
    for target in &usage.unknown {
        rows.push([
            id.clone(),
            tilde_if_path(target),
            "unknown".into(),
            String::new(),
            String::new(),
        ]);
    }
    if rows.is_empty() {
        let agents = skill.agents.join(", ");
        rows.push([id, agents, "0".into(), "never".into(), String::new()]);
    }
    rows
}

pub(in crate::cli) fn warn_of_unknown_use(ui: &Ui, installed: &InstalledSkills) {
    let usages = installed.all().filter_map(|skill| skill.usage.as_ref());
    let targets = usages
        .flat_map(|usage| &usage.unknown)
        .sorted()
        .dedup()
        .map(|target| tilde_if_path(target))
        .join(", ");
    if !targets.is_empty() {
        ui.warn(format_args!(
            "the skills of {targets} are left out, since no transcripts say how they are used there"
        ));
    }
}
