//! Implements `skillstow show`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, shorten};
use crate::cli::ui::Ui;
use crate::cli::view::{evidence, field, fields, joined};
use crate::ops::inspect::show::{SkillDetails, show_skill};
use crate::skill::SkillId;
use crate::util::error::Result;

/// How many files, and how many findings, are listed without `--verbose`.
const LISTED_FILES: usize = 40;

/// Show a skill's record and files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow show pdf")]
pub(in crate::cli) struct ShowArgs {
    /// The skill's id
    skill: SkillId,
}

impl ShowArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home()?;
        let details = show_skill(&home, &self.skill)?;
        ui.print_json(&details)?;
        let info = &details.info;
        ui.out_styled(BOLD, &info.id);
        ui.out(shorten(&info.description, usize::MAX));
        ui.out("");
        show_decisions(ui, &details);
        show_curation(ui, &details);
        evidence::of_skill(ui, &details);
        for finding in &details.findings[..ui.at_most(details.findings.len(), LISTED_FILES)] {
            field(ui, "finding", format_args!("{finding} [{}]", finding.rule));
        }
        for origin in &info.origins {
            let location = origin.location.as_deref().unwrap_or(origin.source.as_str());
            let commit = match &origin.commit {
                Some(commit) => format!(" at {commit:.12}"),
                None => String::new(),
            };
            field(
                ui,
                "origin",
                format_args!("{} in {location}{commit}", origin.path),
            );
        }
        fields(ui, "target", &info.targets);
        show_files(ui, &details);
        if let Some(problem) = &info.problem {
            ui.warn(problem);
        }
        Ok(Exit::done_if(info.problem.is_none()))
    }
}

/// Prints the skill's versions, and what has been decided about them.
fn show_decisions(ui: &Ui, details: &SkillDetails) {
    field(ui, "lifecycle", details.info.lifecycle);
    fields(ui, "tree", details.info.tree);
    fields(ui, "pending", details.info.pending);
    fields(ui, "rejected", details.rejected);
    fields(ui, "reason", &details.reason);
    if let Some(license) = &details.license {
        let from = license
            .from
            .map(|from| format!(", from its {from}"))
            .unwrap_or_default();
        field(
            ui,
            "license",
            format_args!("{} ({}{from})", license.spdx, license.class.name()),
        );
    }
    for exclusion in &details.exclusions {
        field(ui, "excluded", &exclusion.message);
    }
    if !details.variants.is_empty() {
        field(ui, "variants", joined(&details.variants));
    }
    fields(ui, "waived", &details.waived);
    if details.held {
        field(ui, "held", "updates pass it over");
    }
}

fn show_files(ui: &Ui, details: &SkillDetails) {
    let (shown, hidden) = details
        .files
        .split_at(ui.at_most(details.files.len(), LISTED_FILES));
    for file in shown {
        let mode = if file.executable { ", executable" } else { "" };
        field(
            ui,
            "file",
            format_args!("{} ({} bytes{mode})", file.path, file.size),
        );
    }
    if !hidden.is_empty() {
        field(
            ui,
            "",
            format_args!("… and {} more; `--verbose` lists them all", hidden.len()),
        );
    }
}

fn show_curation(ui: &Ui, details: &SkillDetails) {
    let curation = &details.info.curation;
    if let Some(derived) = &details.info.derived_from {
        field(
            ui,
            "derived",
            format_args!("{} of {} {}", derived.kind, derived.skill, derived.base),
        );
    }
    fields(ui, "category", &curation.categories);
    fields(ui, "capability", &curation.capabilities);
    fields(ui, "needs", &curation.needs);
    fields(ui, "supports", &curation.supports);
    fields(ui, "not for", &curation.incompatible);
    for (kind, other) in details.relations.links() {
        field(ui, "link", format_args!("{kind} {other}"));
    }
    for (kind, others) in &details.linked_from {
        field(ui, "link", format_args!("{}: {kind} it", joined(others)));
    }
    fields(ui, "evidence", &curation.evidence);
    fields(ui, "suite", &curation.suites);
    if let Some(notes) = &curation.notes {
        fields(ui, "notes", notes.lines());
    }
    fields(ui, "credit", &curation.attribution);
}
