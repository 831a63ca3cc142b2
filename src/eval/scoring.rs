//! Decides which of a case's checks hold after a run.

use super::check::Check;
use super::grader::Grader;
use super::record::CheckResult;
use super::runner::{Response, Task};
use super::sandbox::Network;
use super::stop::{Stop, exit_status};
use crate::platform::process::supervise;
use crate::util::error::{Error, Result};
use crate::util::text::start_of;

/// How many characters of a check's output go into the trace.
const MAX_TRACED: usize = 20_000;

/// Scores a case that asks whether the skill is used.
pub(super) fn score_trigger(should_use: bool, response: &Response) -> Result<CheckResult, Stop> {
    let used = response.used_skill.ok_or_else(|| {
        Stop::error("the runner did not write `yes` or `no` to `$SKILLSTOW_USED_FILE`")
    })?;
    let check = if should_use {
        "the skill is used"
    } else {
        "the skill is not used"
    };
    Ok(CheckResult {
        check: check.into(),
        passed: used == should_use,
    })
}

/// Scores a case with checks. `grader` must be given if any of them is a statement.
pub(super) fn score_checks(
    checks: &[Check],
    grader: Option<&Grader>,
    task: &Task<'_>,
    answer: &str,
    trace: &mut String,
) -> Result<Vec<CheckResult>, Stop> {
    let statements: Vec<_> = checks.iter().filter_map(Check::statement).collect();
    let mut grades = Vec::new();
    if let Some(grader) = grader
        && !statements.is_empty()
    {
        grades = grader
            .grade(&statements, task, answer)
            .map_err(|stop| stop.within("the grader"))?;
    }
    let mut grades = grades.into_iter();

    let mut results = Vec::new();
    for check in checks {
        let holds = if check.statement().is_some() {
            grades.next()
        } else if let Some(file) = &check.file {
            check.holds_of(task.workspace.read(file).as_deref())
        } else {
            check.holds_of(Some(answer))
        };
        results.push(CheckResult {
            check: check.to_string(),
            passed: holds == Some(true),
        });
    }
    // Commands come last, since they may change the files that the other checks read.
    for (check, result) in checks.iter().zip(&mut results) {
        if let Some(line) = check.command() {
            result.passed = run_check(line, task, answer, trace)?;
        }
    }
    Ok(results)
}

/// Runs a check's command with the answer on its standard input, and returns whether it succeeds.
fn run_check(line: &str, task: &Task<'_>, answer: &str, trace: &mut String) -> Result<bool, Stop> {
    let shell = task.environment.find_shell("sh")?;
    let mut command = task.sandbox.command(&shell, task.workspace, Network::None);
    command.args(["-c", line]);
    let finished = supervise(&mut command, answer.as_bytes(), task.bounds).map_err(Error::from)?;
    let output =
        String::from_utf8_lossy(&finished.stdout) + String::from_utf8_lossy(&finished.stderr);
    trace.push_str(&format!(
        "--- check `{line}`\n{}\n",
        start_of(&output, MAX_TRACED)
    ));

    let status = exit_status(&finished, task.bounds)
        .map_err(|stop| stop.within(&format!("the check `{line}`")))?;
    // A missing `./FILE` is one that the run should have made. Any other missing program says nothing
    // about the run.
    let could_not_start = matches!(status.code(), Some(126 | 127));
    if could_not_start && !line.trim_start().starts_with("./") {
        let detail = format!("the check `{line}` names a program that cannot be run here");
        return Err(Stop::error(detail));
    }
    Ok(status.success())
}
