//! Carrying out an evaluation's runs, and scoring each.

use std::fmt::Write as _;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::check::Check;
use super::record::{Arm, CheckResult, Evaluation, Evaluations, Run, RunState};
use super::runner::{Engine, Runner, Stop, Task, cancelled, chat_within, exit_of};
use super::sandbox::{Network, Sandbox};
use super::suite::{Case, Goal, Suite};
use super::workspace::Workspace;
use crate::corpus::rubric::object;
use crate::net::{Chat, Endpoint};
use crate::object::{TreeId, TreePath};
use crate::platform::process::{Bounds, Cancellation, Survivors, supervise};
use crate::skill::{SkillId, Summary, secrets};
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::parallel::map_bounded;
use crate::util::progress;
use crate::util::progress::Progress;
use crate::util::text::start_of;

const MAX_OUTPUT: usize = 8 << 20;

/// Characters of an answer, and of all files together, that a grader is shown.
const MAX_GRADED: usize = 20_000;

/// Everything that the runs of one evaluation share.
pub(crate) struct Trial<'a> {
    pub(crate) store: &'a Store,
    pub(crate) id: SkillId,
    /// As an agent would get them.
    pub(crate) treatment: TreeId,
    pub(crate) control: Option<TreeId>,
    pub(crate) suite: Suite,
    pub(crate) engine: Engine,
    pub(crate) sandbox: Sandbox,
    pub(crate) grader: Option<(Endpoint, String)>,
    pub(crate) repeats: usize,
    pub(crate) timeout: Duration,
    pub(crate) jobs: usize,
}

impl Trial<'_> {
    /// The arms take turns at going first, so that drift in a service hits both alike. Nothing can
    /// trigger without a skill, so such a control has no trigger runs.
    pub(crate) fn schedule(&self) -> Vec<(&Case, usize, Arm)> {
        let rounds = (1..=self.repeats).flat_map(|repeat| {
            self.suite
                .cases
                .iter()
                .zip(repeat..)
                .map(move |(case, turn)| (case, repeat, turn))
        });
        let runs = rounds.flat_map(|(case, repeat, turn)| {
            let arms = if turn % 2 == 1 {
                [Arm::Treatment, Arm::Control]
            } else {
                [Arm::Control, Arm::Treatment]
            };
            arms.map(|arm| (case, repeat, arm))
        });
        runs.filter(|(case, _, arm)| !case.is_trigger() || self.tree(*arm).is_some())
            .collect()
    }

    fn tree(&self, arm: Arm) -> Option<TreeId> {
        if arm == Arm::Treatment {
            Some(self.treatment)
        } else {
            self.control
        }
    }

    /// Every run is on disk as cancelled until it has ended otherwise, so that a killed process
    /// leaves none without an end.
    pub(crate) fn carry_out(
        &self,
        mut evaluation: Evaluation,
        cancellation: &Cancellation,
        progress: &dyn Progress,
    ) -> Result<Evaluation> {
        let (schedule, shelf) = (self.schedule(), Evaluations(self.store.layout()));
        let unbegun = |(case, repeat, arm): &(&Case, _, _)| {
            Run::new(&case.name, case.is_trigger(), *repeat, *arm).stopped(cancelled())
        };
        evaluation.runs = schedule.iter().map(unbegun).collect();
        shelf.save(&evaluation)?;
        let (evaluation, task) = (
            Mutex::new(evaluation),
            progress::Task::begin(progress, "Running", Some(schedule.len())),
        );
        let bounds = Bounds {
            time: self.timeout,
            output: MAX_OUTPUT,
            cancellation,
            survivors: Survivors::Killed,
        };
        let saved = map_bounded(
            &Vec::from_iter(schedule.into_iter().enumerate()),
            self.jobs,
            |(at, (case, repeat, arm))| {
                if cancellation.is_requested() {
                    return Ok(());
                }
                let (mut run, mut trace) = (
                    Run::new(&case.name, case.is_trigger(), *repeat, *arm),
                    format!("--- prompt\n{}\n", case.prompt),
                );
                let mut run = match self.attempt(case, &mut run, bounds, &mut trace) {
                    Ok(checks) => run.scored(checks),
                    Err(stop) => run.stopped(stop),
                };
                let mut evaluation = evaluation.lock();
                run.trace = Some(shelf.save_trace(&evaluation.id, at + 1, &trace)?);
                evaluation.runs[*at] = run;
                task.advance();
                shelf.save(&evaluation)
            },
        );
        saved
            .into_iter()
            .collect::<Result<()>>()
            .map(|()| evaluation.into_inner())
    }

    fn attempt(
        &self,
        case: &Case,
        run: &mut Run,
        bounds: Bounds<'_>,
        trace: &mut String,
    ) -> Result<Vec<CheckResult>, Stop> {
        // Before the runner, which may cost money.
        if matches!(&case.goal, Goal::Pass(checks) if checks.iter().any(|check| check.statement().is_some()))
        {
            self.grader()?;
        }
        let tree = self.tree(run.arm);
        let workspace = Workspace::create(
            self.store,
            &case.files,
            tree.map(|tree| (&self.id, tree)),
            self.engine.runner.places(),
        )?;
        let skill = tree.map(|tree| Summary::of(self.store, tree)).transpose()?;
        let (task, began) = (
            Task {
                case,
                id: &self.id,
                skill,
                workspace: &workspace,
                sandbox: &self.sandbox,
                bounds,
            },
            Instant::now(),
        );
        let work = self.engine.run(&task, trace);
        run.milliseconds = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let work = work?;
        (run.usage, run.model, run.used_skill) = (work.usage, work.model, work.used_skill);
        match &case.goal {
            Goal::Pass(checks) => self.check(checks, &task, &work.answer, trace),
            Goal::Trigger(should) => {
                let used = work.used_skill.ok_or_else(|| {
                    Stop(
                        RunState::Errored,
                        "the runner did not write `yes` or `no` to `$SKILLSTOW_USED_FILE`".into(),
                    )
                })?;
                let check = if *should {
                    "the skill is used"
                } else {
                    "the skill is not used"
                };
                Ok(vec![CheckResult {
                    check: check.into(),
                    passed: used == *should,
                }])
            }
        }
    }

    /// Commands come last, since they may change the files that the others read.
    fn check(
        &self,
        checks: &[Check],
        task: &Task<'_>,
        answer: &str,
        trace: &mut String,
    ) -> Result<Vec<CheckResult>, Stop> {
        if self.engine.runner == Runner::Endpoint && checks.iter().any(|check| check.file.is_some())
        {
            return Err(Stop(
                RunState::Errored,
                "an endpoint writes no files, so this case needs another runner".into(),
            ));
        }
        let mut grades = self.grade(checks, task, answer)?.into_iter();
        let by_text = checks.iter().map(|check| match &check.file {
            _ if check.statement().is_some() => grades.next(),
            Some(file) => check.holds_of(task.workspace.read(file).as_deref()),
            None => check.holds_of(Some(answer)),
        });
        let decide = |(decided, check): (Option<bool>, &Check)| {
            let passed = match check.command() {
                Some(line) => {
                    let mut command = self.sandbox.command("sh", task.workspace, Network::None);
                    let finished =
                        supervise(command.args(["-c", line]), answer.as_bytes(), task.bounds)
                            .map_err(Error::from)?;
                    let said = [&finished.stdout, &finished.stderr]
                        .map(|bytes| String::from_utf8_lossy(bytes))
                        .concat();
                    let _ = writeln!(trace, "--- check `{line}`\n{}", start_of(&said, MAX_GRADED));
                    let status = exit_of(&finished, task.bounds).map_err(|Stop(state, why)| {
                        Stop(state, format!("the check `{line}`: {why}"))
                    })?;
                    if matches!(status.code(), Some(126 | 127))
                        && !line.trim_start().starts_with("./")
                    {
                        return Err(Stop(
                            RunState::Errored,
                            format!("the check `{line}` names a program that cannot be run here"),
                        ));
                    }
                    status.success()
                }
                None => decided == Some(true),
            };
            Ok(CheckResult {
                check: check.to_string(),
                passed,
            })
        };
        Vec::from_iter(by_text)
            .into_iter()
            .zip(checks)
            .map(decide)
            .collect()
    }

    fn grader(&self) -> Result<&(Endpoint, String), Stop> {
        let why = "its statements need a model to grade them; name one with `--grader`";
        self.grader
            .as_ref()
            .ok_or_else(|| Stop(RunState::Errored, why.into()))
    }

    /// The grader is not told which arm it sees.
    fn grade(&self, checks: &[Check], task: &Task<'_>, answer: &str) -> Result<Vec<bool>, Stop> {
        const MAX_FILES: usize = 20;
        #[derive(Deserialize)]
        struct Grades {
            holds: Vec<bool>,
        }
        let statements: Vec<_> = checks.iter().filter_map(Check::statement).collect();
        let count = statements.len();
        if count == 0 {
            return Ok(Vec::new());
        }
        let (endpoint, model) = self.grader()?;
        let mut paths = task.workspace.files(MAX_FILES);
        paths.retain(|path| !path.to_string_lossy().starts_with(".skillstow"));
        let file = |path: &std::path::PathBuf| {
            // The runner may have written its own keys into the workspace.
            let is_private = |text: &str| {
                TreePath::parse(&*path.to_string_lossy())
                    .is_ok_and(|path| secrets::holds_credentials(&path, text.as_bytes()))
            };
            let text = task
                .workspace
                .read(path)
                .filter(|text| !text.contains('\0') && !is_private(text));
            let text = text.map(|text| secrets::redact(&text).into_owned());
            json!({"path": path.to_string_lossy(), "text": text.as_deref().map(|text| start_of(text, MAX_GRADED / paths.len()))})
        };
        let question = json!({
            "task": task.case.prompt,
            "expected": task.case.expected,
            "answer": start_of(&secrets::redact(answer), MAX_GRADED),
            "files": Vec::from_iter(paths.iter().map(file)),
            "statements": statements,
        });
        let holds = json!({"type": "array", "items": {"type": "boolean"}, "minItems": count, "maxItems": count});
        let chat = Chat {
            instructions: include_str!("prompts/grade.txt").into(),
            question: question.to_string(),
            shape: Some(object(json!({"holds": holds}))),
            max_tokens: 2000,
        };
        let graded =
            chat_within(endpoint, model, chat, task.bounds).and_then(|(chat, answer)| match answer
                .sole(
                &chat,
            )? {
                Grades { holds } if holds.len() == count => Ok(holds),
                _ => Err(Stop(
                    RunState::Errored,
                    "it did not decide each statement once".into(),
                )),
            });
        graded.map_err(|Stop(state, why)| Stop(state, format!("the grader: {why}")))
    }
}
