//! Carries out an evaluation's runs, and saves each as it ends.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::grader::Grader;
use super::record::{Arm, CheckResult, Evaluation, Evaluations, Run};
use super::runner::{Backend, Runner, Task};
use super::sandbox::Sandbox;
use super::scoring::{score_checks, score_trigger};
use super::stop::Stop;
use super::suite::{Case, Goal, Suite};
use super::workspace::Workspace;
use crate::object::TreeId;
use crate::platform::process::{Bounds, Cancellation, Survivors};
use crate::skill::{SkillId, Summary};
use crate::store::Store;
use crate::util::environment::Environment;
use crate::util::error::Result;
use crate::util::parallel::map_bounded;
use crate::util::progress;
use crate::util::progress::Progress;

/// The most bytes that a program may print on each stream.
const MAX_OUTPUT: usize = 8 << 20;

/// Everything that the runs of one evaluation share.
pub(super) struct Trial<'a> {
    pub(super) store: &'a Store,
    pub(super) environment: &'a Environment,
    pub(super) id: SkillId,
    /// The skill under test, as an agent would get it.
    pub(super) treatment: TreeId,
    /// The skill that it is compared with, or `None` for no skill.
    pub(super) control: Option<TreeId>,
    pub(super) suite: Suite,
    pub(super) runner: Runner,
    pub(super) backend: Box<dyn Backend>,
    pub(super) sandbox: Sandbox,
    pub(super) grader: Option<Grader>,
    pub(super) repeats: usize,
    pub(super) timeout: Duration,
    pub(super) jobs: usize,
}

/// A run that is still to be made.
pub(super) struct ScheduledRun<'a> {
    case: &'a Case,
    repeat: usize,
    arm: Arm,
}

impl ScheduledRun<'_> {
    fn new_record(&self) -> Run {
        Run::new(
            &self.case.name,
            self.case.is_trigger(),
            self.repeat,
            self.arm,
        )
    }
}

impl Trial<'_> {
    /// Lists the runs in order. The arms take turns at going first, so that drift in a service hits
    /// both alike.
    pub(super) fn schedule(&self) -> Vec<ScheduledRun<'_>> {
        let mut runs = Vec::new();
        for repeat in 1..=self.repeats {
            for (index, case) in self.suite.cases.iter().enumerate() {
                let mut arms = [Arm::Treatment, Arm::Control];
                if (repeat + index) % 2 == 0 {
                    arms.reverse();
                }
                for arm in arms {
                    // Nothing can trigger in a control that has no skill.
                    if !case.is_trigger() || self.tree(arm).is_some() {
                        runs.push(ScheduledRun { case, repeat, arm });
                    }
                }
            }
        }
        runs
    }

    fn tree(&self, arm: Arm) -> Option<TreeId> {
        match arm {
            Arm::Treatment => Some(self.treatment),
            Arm::Control => self.control,
        }
    }

    /// Makes every run, and returns `evaluation` with them. Each is saved as cancelled before it
    /// begins, so that a killed process leaves no run without an end.
    pub(super) fn carry_out(
        &self,
        mut evaluation: Evaluation,
        cancellation: &Cancellation,
        progress: &dyn Progress,
    ) -> Result<Evaluation> {
        let schedule = self.schedule();
        tracing::debug!(runs = schedule.len(), "starting an evaluation");
        let saved = Evaluations(self.store.layout());
        for scheduled in &schedule {
            let Stop { state, detail } = Stop::cancelled();
            evaluation
                .runs
                .push(scheduled.new_record().stopped(state, detail));
        }
        saved.save(&evaluation)?;

        let evaluation = Mutex::new(evaluation);
        let task = progress::Task::begin(progress, "Running", Some(schedule.len()));
        let bounds = Bounds {
            time: self.timeout,
            output: MAX_OUTPUT,
            cancellation,
            survivors: Survivors::Killed,
        };
        let numbered: Vec<_> = schedule.iter().enumerate().collect();
        let results = map_bounded(&numbered, self.jobs, |&(index, scheduled)| {
            if cancellation.is_requested() {
                return Ok(());
            }
            let mut run = scheduled.new_record();
            let mut trace = format!("--- prompt\n{}\n", scheduled.case.prompt);
            run = match self.attempt(scheduled.case, &mut run, bounds, &mut trace) {
                Ok(checks) => run.scored(checks),
                Err(Stop { state, detail }) => run.stopped(state, detail),
            };
            let mut evaluation = evaluation.lock();
            run.trace = Some(saved.save_trace(&evaluation.id, index + 1, &trace)?);
            evaluation.runs[index] = run;
            task.advance();
            saved.save(&evaluation)
        });
        for result in results {
            result?;
        }
        Ok(evaluation.into_inner())
    }

    /// Has one case answered and checked. What that took is noted in `run`.
    fn attempt(
        &self,
        case: &Case,
        run: &mut Run,
        bounds: Bounds<'_>,
        trace: &mut String,
    ) -> Result<Vec<CheckResult>, Stop> {
        // This is checked before the runner starts, since that may cost money.
        if case.needs_a_grader() && self.grader.is_none() {
            let detail = "its statements need a model to grade them; name one with `--grader`";
            return Err(Stop::error(detail));
        }
        let tree = self.tree(run.arm);
        let skill = tree.map(|tree| (&self.id, tree));
        let workspace =
            Workspace::create(self.store, &case.files, skill, self.runner.skill_folders())?;
        let task = Task {
            case,
            id: &self.id,
            skill: tree.map(|tree| Summary::of(self.store, tree)).transpose()?,
            workspace: &workspace,
            sandbox: &self.sandbox,
            environment: self.environment,
            bounds,
        };

        let began = Instant::now();
        let response = self.backend.run(&task, trace);
        run.milliseconds = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let response = response?;
        run.usage = response.usage;
        run.model.clone_from(&response.model);
        run.used_skill = response.used_skill;

        match &case.goal {
            Goal::Trigger(should_use) => Ok(vec![score_trigger(*should_use, &response)?]),
            Goal::Pass(checks) => {
                if self.runner == Runner::Endpoint
                    && checks.iter().any(|check| check.file.is_some())
                {
                    let detail = "an endpoint writes no files, so this case needs another runner";
                    return Err(Stop::error(detail));
                }
                score_checks(checks, self.grader.as_ref(), &task, &response.answer, trace)
            }
        }
    }
}
