//! Implements `doctor`, which checks the store, the catalog, the targets and the agents' folders,
//! and reports all that is wrong in one list.

pub(crate) mod agents;
mod deployed;
pub(crate) mod diagnosis;
mod links;
pub(crate) mod targets;

use std::collections::BTreeMap;

use agents::{check_agent_folders, check_duplicate_names};
use deployed::{check_deployed, check_unmanaged};
use diagnosis::Diagnosis;
use links::check_links;
use targets::check_status;

use super::served::Served;
use super::status::{StatusOptions, read_status};
use crate::agent::Agent;
use crate::catalog::exclusion::DUPLICATE;
use crate::home::scans::lint_report;
use crate::home::{Home, HomeState};
use crate::ops::authoring::lint::unmet_requirements;
use crate::ops::maintain::fsck::check_store;
use crate::ops::overlay::checkout::list_checkouts;
use crate::ops::skills::plugins::wanted_plugins;
use crate::ops::skills::review::list_waiting;
use crate::ops::skills::sources::list_sources;
use crate::platform::conventions::PathText as _;
use crate::skill::Severity;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};

/// Verifies the store and every copy, and looks at each agent's folders. No source is contacted.
pub(crate) fn diagnose(home: &Home) -> Result<Diagnosis> {
    let agents: Vec<_> = Agent::all()
        .iter()
        .filter(|agent| agent.is_detected(&home.environment))
        .collect();
    let mut found = Diagnosis {
        home: home.store.layout().root().clone(),
        store: check_store(home)?,
        profile: None,
        skills: BTreeMap::new(),
        status: None,
        sources: Vec::new(),
        agents: agents.iter().map(|agent| agent.id).collect(),
        problems: Vec::new(),
    };
    for damage in found.store.problems.clone() {
        found.add(
            Severity::Error,
            Need::run(Code::Damaged, damage.message, &["fsck", "--repair"]),
        );
    }
    let Some(current) = found.attempt(home.current()) else {
        return Ok(found);
    };
    found.profile = Some(current.settings.profile.clone());
    let options = StatusOptions {
        verify: true,
        ..StatusOptions::default()
    };
    if let Some(status) = found.attempt(read_status(home, &options)) {
        check_status(&status, &mut found);
        // A library that is gone is reported with the other sources.
        for library in status
            .changed_libraries
            .iter()
            .filter(|library| library.problem.is_none())
        {
            let message = format!("the library `{}` has changed in its folder", library.id);
            found.add(
                Severity::Warning,
                Need::run(Code::Outdated, message, &library.command()),
            );
        }
        found.status = Some(status);
    }
    let results = [
        check_catalog(home, &current, &mut found),
        check_deployed(home, &current, &mut found),
        check_unmanaged(home, &current, &mut found),
        check_links(home, &mut found),
        check_source_records(home, &mut found),
        check_checkouts(home, &mut found),
        check_agent_folders(home, &current, &mut found),
        check_duplicate_names(home, &agents, &current, &mut found),
    ];
    for result in results {
        found.attempt(result);
    }
    found.problems.sort_by_key(|problem| problem.severity);
    Ok(found)
}

/// Counts the skills, and reports those that are routed but excluded, lack a requirement, or wait.
fn check_catalog(home: &Home, current: &HomeState<'_>, found: &mut Diagnosis) -> Result<()> {
    let served = Served::of(current, None)?;
    for skill in current.catalog.skills()? {
        *found.skills.entry(served.lifecycle(&skill)).or_default() += 1;
        let Some(tree) = skill.accepted else { continue };
        if served.targets(&skill).is_empty() {
            continue;
        }
        // The check of the store has already reported any damage.
        let Ok(report) = lint_report(home, tree, &skill.id) else {
            continue;
        };
        for exclusion in current
            .catalog
            .exclusions(&skill.id, tree, &report.findings)?
        {
            let severity = if exclusion.rule == DUPLICATE {
                Severity::Note
            } else {
                Severity::Warning
            };
            found.add(
                severity,
                exclusion.need(&skill.id, tree, "is routed, and excluded"),
            );
        }
        for what in unmet_requirements(home, &report.requirements) {
            found.add(
                Severity::Note,
                Need::manual(Code::UnmetRequirement, format!("`{}`: {what}", skill.id)),
            );
        }
    }
    let waiting = list_waiting(home)?;
    if !waiting.is_empty() {
        let message = format!(
            "waiting for a decision: {}",
            some_skills(waiting.iter().map(|skill| &skill.id))
        );
        found.add(
            Severity::Note,
            Need::run(Code::Waiting, message, &["review"]),
        );
    }
    Ok(())
}

fn check_checkouts(home: &Home, found: &mut Diagnosis) -> Result<()> {
    for folder in list_checkouts(home, "")? {
        let message = format!(
            "`{}` has edits that were not taken in; finish them with `edit` or `resolve`, or \
             delete it",
            folder.with_slashes()
        );
        found.add(Severity::Note, Need::manual(Code::Checkout, message));
    }
    Ok(())
}

fn check_source_records(home: &Home, found: &mut Diagnosis) -> Result<()> {
    found.sources = list_sources(home)?;
    for source in found
        .sources
        .clone()
        .iter()
        .filter(|source| !source.skills.is_empty())
    {
        if let Some(problem) = &source.problem {
            let message = format!(
                "{} cannot be updated: {problem}",
                some_skills(&source.skills)
            );
            // A source that this machine has never located is another machine's, and no fault.
            if source.location.is_some() {
                let message = format!("{message}. If it is gone for good, forget it");
                let command = ["source", "remove", source.name.as_str()];
                let need = Need::run(Code::SourceUnavailable, message, &command);
                found.add(Severity::Warning, need);
            } else {
                found.add(
                    Severity::Note,
                    Need::manual(Code::SourceUnavailable, message),
                );
            }
        }
    }
    for plugin in wanted_plugins(home, Vec::new())?.ids {
        found.add(
            Severity::Note,
            Need::run(
                Code::PluginMissing,
                format!("the plugin `{plugin}` is followed, and not installed here"),
                &["source", "install"],
            ),
        );
    }
    Ok(())
}
