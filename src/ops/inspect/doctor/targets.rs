//! Turns what `status` has found into problems, each with the command that mends it.

use super::diagnosis::Diagnosis;
use crate::deploy::State;
use crate::ops::inspect::status::report::{CopyStatus, Status};
use crate::skill::Severity;
use crate::util::code::Code;
use crate::util::notice::{Need, pluralize, some_skills};

pub(super) fn check_status(status: &Status, found: &mut Diagnosis) {
    for recipe in &status.unfinished_recipes {
        found.add(Severity::Error, recipe.need.clone());
    }
    if status.unfinished {
        let message = "an operation is under way, or was interrupted";
        found.add(
            Severity::Error,
            Need::run(Code::Unfinished, message, &["sync"]),
        );
    }
    if let Some(project) = &status.project {
        for problem in &project.problems {
            found.add(
                Severity::Error,
                Need::run(Code::Project, problem, &["lock"]),
            );
        }
    }
    for target in &status.targets {
        if let Some(problem) = &target.problem {
            found.add(Severity::Error, Need::manual(Code::Unavailable, problem));
        } else if let Some(path) = &target.path {
            check_copies(&path.to_string(), &target.skills, found);
        }
    }
    if let Some(pool) = &status.pool
        && (pool.behind || pool.problem.is_some() || !pool.edits.is_empty())
    {
        let message = format!("the pool folder `{}` differs from the catalog", pool.path);
        found.add(
            Severity::Warning,
            Need::run(Code::PoolEdited, message, &["commit"]),
        );
    }
    for remote in status.remotes.iter().filter(|remote| remote.unpushed > 0) {
        let message = format!(
            "{} not pushed to {}",
            pluralize(remote.unpushed, "snapshot"),
            remote.name
        );
        found.add(
            Severity::Note,
            Need::run(Code::Unpushed, message, &["push", remote.name.as_str()]),
        );
    }
}

/// Adds one problem for each unhealthy state among the copies in the target `path`.
fn check_copies(path: &str, copies: &[CopyStatus], found: &mut Diagnosis) {
    let sync = ["sync", "--to", path];
    let force = ["sync", "--to", path, "--force"];
    let mut capture = vec!["capture", "--all", "--from", path];
    if copies
        .iter()
        .any(|copy| copy.pinned && copy.state == State::Drifted)
    {
        capture.push("--project");
    }

    let mut report = |state: State, code: Code, how: &str, command: &[&str]| {
        let unsettled = copies
            .iter()
            .filter(|copy| copy.state == state && !copy.is_settled());
        let ids: Vec<_> = unsettled.map(|copy| &copy.id).collect();
        if !ids.is_empty() {
            let message = format!("{how} `{path}`: {}", some_skills(ids));
            found.add(Severity::Error, Need::run(code, message, command));
        }
    };
    report(State::Missing, Code::Missing, "missing from", &sync);
    report(State::Outdated, Code::Outdated, "out of date in", &sync);
    report(State::Drifted, Code::Drifted, "edited in", &capture);
    report(
        State::Foreign,
        Code::Foreign,
        "kept out by someone else's folder in",
        &force,
    );
    report(
        State::DisabledByProfile,
        Code::Outdated,
        "excluded, and still in",
        &sync,
    );
    report(
        State::DisabledLocally,
        Code::Outdated,
        "disabled, and still in",
        &sync,
    );
    report(
        State::BlockedByCapability,
        Code::Outdated,
        "blocked, and still in",
        &sync,
    );
    report(
        State::Unavailable,
        Code::Unavailable,
        "unreadable in",
        &["status"],
    );
}
