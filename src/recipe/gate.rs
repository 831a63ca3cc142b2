//! The registry's gate: what a skill must do on a scratch copy of upstream.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::directive::Step;
use super::run::Call;
use super::session::{ApplyMode, Interpreter, RecipeSkill, RecipeTest};
use super::snapshot::WorktreeSnapshot;
use crate::object::TreePath;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

/// One thing that was asked of a skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct GateCheck {
    /// `lint`, `apply`, `test`, `idempotent`, `guards` or `remove`.
    pub(crate) name: &'static str,
    pub(crate) failure: Option<String>,
}

impl GateCheck {
    /// An interruption says nothing about the skill.
    pub(crate) fn of(name: &'static str, result: Result<()>) -> Result<Self> {
        match result {
            Err(error) if error.need().is_some_and(|need| need.code == Code::Interrupted) => {
                Err(error)
            }
            result => Ok(Self { name, failure: result.err().map(|error| error.to_string()) }),
        }
    }
}

fn unless_empty(what: &str, faults: impl IntoIterator<Item = String>) -> Result<()> {
    let faults = Vec::from_iter(faults).join("; ");
    if faults.is_empty() {
        Ok(())
    } else {
        Err(Error::invalid(one_line(&format!("{what}{faults}"), 1500), ""))
    }
}

fn failures(tests: &[RecipeTest]) -> impl Iterator<Item = String> {
    tests.iter().filter_map(|test| test.failure.clone())
}

impl Interpreter<'_> {
    /// Takes `skill` through all but lint, on top of those that it needs or lists. A rehearsal only lists the commands.
    pub(crate) fn gate(
        &mut self,
        beneath: &[RecipeSkill],
        skill: &RecipeSkill,
        upstream: &[Call],
    ) -> Result<Vec<GateCheck>> {
        let mut clean = WorktreeSnapshot::default();
        let applied = self.replay(beneath, false).and_then(|()| {
            self.named.extend(skill.steps.iter().flat_map(Step::paths));
            clean = self.look()?;
            self.apply(skill, ApplyMode::Replay)?;
            let lacking =
                self.transcript.lacking.keys().map(|name| format!("`--value {name}=VALUE`"));
            unless_empty("it needs ", lacking)
        });
        let mut checks = vec![GateCheck::of("apply", applied)?];
        if checks.iter().any(|check| check.failure.is_some()) {
            return Ok(checks);
        }
        let (stack, once) = (Vec::from_iter(beneath.iter().chain([skill])), self.look()?);
        let tests = self.test(&stack, upstream.into())?;
        checks.push(GateCheck::of("test", unless_empty("", failures(&tests)))?);

        let tested = self.look()?;
        let again = self
            .apply(skill, ApplyMode::Replay)
            .and_then(|()| self.is_like(&tested, &BTreeSet::new(), "applying it again changes "));
        checks.push(GateCheck::of("idempotent", again)?);

        // Where a test fails as it is, its failing shows nothing.
        let before_guards = self.look()?;
        if failures(&tests).next().is_none() {
            let mut unguarded = Vec::new();
            for point in self.points(&skill.id)?.iter().filter(|point| point.reaches_in) {
                if failures(
                    &self
                        .without(&skill.id, point, |session| session.test(&[skill], Vec::new()))?,
                )
                .next()
                .is_none()
                {
                    unguarded.push(format!("{} in `{}`", point.what, point.path));
                }
            }
            checks
                .push(GateCheck::of("guards", unless_empty("no test fails without ", unguarded))?);
        }

        let by_tests =
            once.differences(&tested).into_iter().chain(before_guards.differences(&self.look()?));
        let litter =
            by_tests.filter(|(_, [before, _])| before.is_none()).map(|(path, _)| path).collect();
        let removed = self
            .remove(skill)
            .and_then(|()| self.is_like(&clean, &litter, "removing it leaves a change to "));
        checks.push(GateCheck::of("remove", removed)?);
        Ok(checks)
    }

    fn look(&mut self) -> Result<WorktreeSnapshot> {
        self.flush()?;
        self.live
            .as_ref()
            .map_or(Ok(WorktreeSnapshot::default()), |live| live.surveyor.survey(&self.named))
    }

    fn is_like(
        &mut self,
        earlier: &WorktreeSnapshot,
        but_for: &BTreeSet<TreePath>,
        what: &str,
    ) -> Result<()> {
        let changed = earlier
            .differences(&self.look()?)
            .into_iter()
            .filter(|(path, _)| !but_for.contains(path));
        unless_empty(what, changed.map(|(path, _)| format!("`{path}`")))
    }
}
