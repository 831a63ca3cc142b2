use crate::cli::line::{BOLD, Line, shorten};
use crate::cli::ui::Ui;
use crate::cli::view::{evidence, fields, joined};
use crate::cli::{Context, Exit};
use crate::ops::inspect::list::{SkillDetails, show_skill};
use crate::skill::SkillId;
use crate::util::error::Result;

/// Files past this many are counted, not listed.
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
        let (ui, details) = (context.ui, show_skill(&context.home()?, &self.skill)?);
        ui.print_json(&details)?;
        let info = &details.info;
        let field = |label: &str, value: String| fields(ui, label, [value]);
        ui.out(Line::new().styled(BOLD, &info.id));
        ui.out(shorten(&info.description, usize::MAX));
        ui.out("");
        field("lifecycle", info.lifecycle.to_string());
        for (label, tree) in
            [("tree", info.tree), ("pending", info.pending), ("rejected", details.rejected)]
        {
            tree.into_iter().for_each(|tree| field(label, tree.to_string()));
        }
        details.reason.iter().for_each(|reason| field("reason", reason.clone()));
        if let Some(license) = &details.license {
            let from = license.from.map(|from| format!(", from its {}", from)).unwrap_or_default();
            field("license", format!("{} ({}{from})", license.spdx, license.class.name()));
        }
        details
            .exclusions
            .iter()
            .for_each(|exclusion| field("excluded", exclusion.message.clone()));
        details.waived.iter().for_each(|rule| field("waived", rule.clone()));
        details.held.then(|| field("held", "updates pass it over".into()));
        show_curation(ui, &details);
        evidence::of_skill(ui, &details);
        let findings = &details.findings[..ui.at_most(details.findings.len(), LISTED_FILES)];
        findings
            .iter()
            .for_each(|finding| field("finding", format!("{finding} [{}]", finding.rule)));
        for origin in &info.origins {
            let place = origin.location.as_deref().unwrap_or(origin.source.as_str());
            let commit = origin
                .commit
                .as_ref()
                .map(|commit| format!(" at {commit:.12}"))
                .unwrap_or_default();
            field("origin", format!("{} in {place}{commit}", origin.path));
        }
        info.targets.iter().for_each(|target| field("target", target.to_string()));
        let shown = ui.at_most(details.files.len(), LISTED_FILES);
        for file in &details.files[..shown] {
            field(
                "file",
                format!(
                    "{} ({} bytes{})",
                    file.path,
                    file.size,
                    if file.executable { ", executable" } else { "" }
                ),
            );
        }
        if shown < details.files.len() {
            field(
                "",
                format!("… and {} more; `--verbose` lists them all", details.files.len() - shown),
            );
        }
        info.problem.iter().for_each(|problem| ui.warn(problem));
        Ok(Exit::done_if(info.problem.is_none()))
    }
}

fn show_curation(ui: &Ui, details: &SkillDetails) {
    let curation = &details.info.curation;
    fields(
        ui,
        "derived",
        details
            .info
            .derived_from
            .iter()
            .map(|derived| format!("{} of {} {}", derived.kind, derived.skill, derived.base)),
    );
    fields(ui, "category", &curation.categories);
    fields(ui, "capability", &curation.capabilities);
    fields(ui, "needs", &curation.needs);
    fields(ui, "supports", &curation.supports);
    fields(ui, "not for", &curation.incompatible);
    fields(ui, "link", details.relations.links().map(|(kind, other)| format!("{kind} {other}")));
    fields(
        ui,
        "link",
        details.linked_from.iter().map(|(kind, others)| format!("{}: {kind} it", joined(others))),
    );
    fields(ui, "evidence", &curation.evidence);
    fields(ui, "suite", &curation.suites);
    fields(ui, "notes", curation.notes.iter().flat_map(|notes| notes.lines()));
    fields(ui, "credit", &curation.attribution);
}
