//! One inventory of everything, and what is wrong with it.

pub(crate) mod agents;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::list::Served;
use super::status::{Status, StatusOptions, read_status};
use crate::agent::Agent;
use crate::catalog::exclusion::DUPLICATE;
use crate::catalog::{Lifecycle, ProfileName};
use crate::deploy::State;
use crate::home::scans::lint_report;
use crate::home::{Home, HomeState};
use crate::ops::authoring::lint::unmet_requirements;
use crate::ops::maintain::fsck::{Integrity, check_store};
use crate::ops::overlay::checkout::list_checkouts;
use crate::ops::skills::plugins::missing_plugins;
use crate::ops::skills::review::list_waiting;
use crate::ops::skills::sources::{SourceInfo, list_sources};
use crate::skill::Severity;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, pluralize, some_skills};
use crate::util::path::RealPath;
use agents::{check_agent_folders, check_what_is_seen};

/// The state of a home, and of all that it reaches on this machine.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Diagnosis {
    pub(crate) home: RealPath,
    pub(crate) store: Integrity,
    /// Unset if the settings cannot be read.
    pub(crate) profile: Option<ProfileName>,
    /// How many skills are in each lifecycle.
    pub(crate) skills: BTreeMap<Lifecycle, usize>,
    /// Unset if it could not be worked out, which a problem explains.
    pub(crate) status: Option<Status>,
    pub(crate) sources: Vec<SourceInfo>,
    /// The ids of those that are installed.
    pub(crate) agents: Vec<&'static str>,
    #[serde(skip)]
    pub(crate) problems: Vec<Problem>,
}

/// One thing that is wrong, or worth doing.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub(crate) severity: Severity,
    pub(crate) need: Need,
}

impl Diagnosis {
    /// Whether nothing but notes was found.
    pub(crate) fn is_healthy(&self) -> bool {
        self.problems.iter().all(|problem| problem.severity == Severity::Note)
    }

    fn add(&mut self, severity: Severity, need: Need) {
        self.problems.push(Problem { severity, need });
    }

    /// A check that could not run is a problem too, and stops no other.
    fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        let need = result
            .as_ref()
            .err()
            .map(|error| Need::manual(error.kind().into(), error.with_next_step()));
        need.filter(|need| self.problems.iter().all(|known| known.need != *need))
            .into_iter()
            .for_each(|need| self.add(Severity::Error, need));
        result.ok()
    }

    fn read_status(&mut self, status: &Status) {
        for recipe in &status.unfinished_recipes {
            self.add(Severity::Error, recipe.need.clone());
        }
        if status.unfinished {
            self.add(
                Severity::Error,
                Need::run(
                    Code::Unfinished,
                    "an operation is under way, or was interrupted",
                    &["sync"],
                ),
            );
        }
        for problem in status.project.iter().flat_map(|project| &project.problems) {
            self.add(Severity::Error, Need::run(Code::Project, problem, &["lock"]));
        }
        for target in &status.targets {
            target.problem.iter().for_each(|problem| {
                self.add(Severity::Error, Need::manual(Code::Unavailable, problem))
            });
            let Some(path) =
                target.path.as_ref().filter(|_| target.problem.is_none()).map(ToString::to_string)
            else {
                continue;
            };
            let mut capture = vec!["capture", "--all", "--from", &path];
            let is_pinned =
                target.skills.iter().any(|copy| copy.pinned && copy.state == State::Drifted);
            capture.extend(is_pinned.then_some("--project"));
            for (state, code, how, command) in [
                (State::Missing, Code::Missing, "missing from", &["sync", "--to", &path][..]),
                (State::Outdated, Code::Outdated, "out of date in", &["sync", "--to", &path]),
                (State::Drifted, Code::Drifted, "edited in", &capture),
                (
                    State::Foreign,
                    Code::Foreign,
                    "kept out by someone else's folder in",
                    &["sync", "--to", &path, "--force"],
                ),
                (
                    State::DisabledByProfile,
                    Code::Outdated,
                    "excluded, and still in",
                    &["sync", "--to", &path],
                ),
                (
                    State::DisabledLocally,
                    Code::Outdated,
                    "disabled, and still in",
                    &["sync", "--to", &path],
                ),
                (
                    State::BlockedByCapability,
                    Code::Outdated,
                    "blocked, and still in",
                    &["sync", "--to", &path],
                ),
                (State::Unavailable, Code::Unavailable, "unreadable in", &["status"]),
            ] {
                let ids: Vec<_> = target
                    .skills
                    .iter()
                    .filter(|copy| copy.state == state && !copy.is_settled())
                    .map(|copy| &copy.id)
                    .collect();
                if !ids.is_empty() {
                    self.add(
                        Severity::Error,
                        Need::run(code, format!("{how} `{path}`: {}", some_skills(ids)), command),
                    );
                }
            }
        }
        if let Some(pool) = status
            .pool
            .as_ref()
            .filter(|pool| pool.behind || pool.problem.is_some() || !pool.edits.is_empty())
        {
            self.add(
                Severity::Warning,
                Need::run(
                    Code::PoolEdited,
                    format!("the pool folder `{}` differs from the catalog", pool.path),
                    &["commit"],
                ),
            );
        }
        for remote in status.remotes.iter().filter(|remote| remote.unpushed > 0) {
            let message =
                format!("{} not pushed to {}", pluralize(remote.unpushed, "snapshot"), remote.name);
            self.add(
                Severity::Note,
                Need::run(Code::Unpushed, message, &["push", remote.name.as_str()]),
            );
        }
    }
}

/// Verifies the store and every copy, and looks at each agent's folders. No source is contacted.
pub(crate) fn diagnose(home: &Home) -> Result<Diagnosis> {
    let agents: Vec<_> =
        Agent::all().iter().filter(|agent| agent.is_detected(&home.environment)).collect();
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
        found.add(Severity::Error, Need::run(Code::Damaged, damage.message, &["fsck", "--repair"]));
    }
    let Some(current) = found.attempt(home.current()) else { return Ok(found) };
    found.profile = Some(current.settings.profile.clone());
    found.status = found
        .attempt(read_status(home, &StatusOptions { verify: true, ..StatusOptions::default() }));
    found.status.clone().iter().for_each(|status| found.read_status(status));
    let results = [
        check_catalog(home, &current, &mut found),
        check_source_records(home, &mut found),
        check_checkouts(home, &mut found),
        check_agent_folders(home, &current, &mut found),
        agents.iter().try_for_each(|agent| check_what_is_seen(home, agent, &current, &mut found)),
    ];
    results.into_iter().for_each(|result| _ = found.attempt(result));
    found.problems.sort_by_key(|problem| problem.severity);
    Ok(found)
}

fn check_catalog(home: &Home, current: &HomeState<'_>, found: &mut Diagnosis) -> Result<()> {
    let served = Served::of(current, None)?;
    for skill in current.catalog.skills()? {
        *found.skills.entry(served.lifecycle(&skill)).or_default() += 1;
        let Some(tree) = skill.accepted.filter(|_| !served.targets(&skill).is_empty()) else {
            continue;
        };
        // Damage has been reported with the store's.
        let Ok(report) = lint_report(home, tree, &skill.id) else { continue };
        for exclusion in current.catalog.exclusions(&skill.id, tree, &report.findings)? {
            let severity =
                if exclusion.rule == DUPLICATE { Severity::Note } else { Severity::Warning };
            found.add(severity, exclusion.need(&skill.id, tree, "is routed, and excluded"));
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
        found.add(Severity::Note, Need::run(Code::Waiting, message, &["review"]));
    }
    Ok(())
}

fn check_checkouts(home: &Home, found: &mut Diagnosis) -> Result<()> {
    for folder in list_checkouts(home, "")? {
        let message = format!(
            "`{}` has edits that were not taken in; finish them with `edit` or `resolve`, or delete it",
            folder.display()
        );
        found.add(Severity::Note, Need::manual(Code::Checkout, message));
    }
    Ok(())
}

fn check_source_records(home: &Home, found: &mut Diagnosis) -> Result<()> {
    found.sources = list_sources(home)?;
    for source in found.sources.clone().iter().filter(|source| !source.skills.is_empty()) {
        if let Some(problem) = &source.problem {
            let message = format!("{} cannot be updated: {problem}", some_skills(&source.skills));
            // One that has never been here is someone else's, and theirs to remove.
            let need = if source.location.is_some() {
                let message = format!("{message}. If it is gone for good, forget it");
                Need::run(
                    Code::SourceUnavailable,
                    message,
                    &["source", "remove", source.name.as_str()],
                )
            } else {
                Need::manual(Code::SourceUnavailable, message)
            };
            found.add(Severity::Warning, need);
        }
    }
    for plugin in missing_plugins(home)? {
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
