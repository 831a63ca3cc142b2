//! Taking skills through the registry's gate, and keeping the result as evidence.

use schemars::JsonSchema;
use serde::Serialize;

use super::plan::{DryRun, Job, RecipePlan, Run};
use super::rebuild::CleanUpstream;
use super::{RecipeContext, RecipeOptions, recipe_context};
use crate::catalog::Verification;
use crate::curate::evidence::Verified;
use crate::curate::triage::Selection;
use crate::home::Home;
use crate::home::scans::lint_report;
use crate::object::TreeId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Request;
use crate::project::{Applied, PinOrigin};
use crate::recipe::gate::GateCheck;
use crate::recipe::session::{Interpreter, RecipeSkill};
use crate::recipe::snapshot::Snapshotter;
use crate::skill::{Severity, SkillId};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, some_skills};

/// How one tree fared on one commit of upstream's. It says nothing of any other.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct VerifiedSkill {
    pub(crate) skill: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) upstream: String,
    pub(crate) passed: bool,
    /// In order. Those that a failure has made pointless are missing.
    pub(crate) checks: Vec<GateCheck>,
}

struct Verify {
    upstream: CleanUpstream,
    subjects: Vec<Subject>,
}

struct Subject {
    id: SkillId,
    tree: TreeId,
    lint: GateCheck,
    /// What it needs, and then itself. Empty if that could not be read.
    stack: Vec<RecipeSkill>,
}

/// Plans verifying skills, or all that have steps. Of each it takes the version that waits, or else the accepted one.
pub(crate) fn plan_verify<'a>(
    home: &'a Home,
    skills: &Selection,
    options: RecipeOptions,
) -> Result<RecipePlan<'a>> {
    let context = recipe_context(home, options)?;
    let mut subjects = Vec::new();
    for skill in skills.skills(&context.current.catalog)? {
        match skill
            .pending
            .or(skill.accepted)
            .filter(|tree| context.has_steps(&skill.id, Some(*tree)))
        {
            Some(tree) => subjects.push(context.subject(skill.id, tree)?),
            None if *skills == Selection::All => {}
            None => {
                return Err(Error::invalid(
                    format!("`{}` declares no step, so there is nothing to verify", skill.id),
                    "`skillstow lint` checks such a skill",
                ));
            }
        }
    }
    if subjects.is_empty() {
        return Err(Error::not_found(
            "no skill of the catalog declares a step",
            "`skillstow recipe --help` tells how one does",
        ));
    }
    let upstream = CleanUpstream::of(&context)?;
    context.plan(Verify { upstream, subjects })
}

/// Plans putting these results into their skills' records, where each is stale once its skill changes.
pub(crate) fn plan_attach_verifications<'a>(
    home: &'a Home,
    verified: &[VerifiedSkill],
) -> Result<Plan<'a>> {
    let summary = |result: &VerifiedSkill| {
        let failed = result
            .checks
            .iter()
            .filter(|check| check.failure.is_some())
            .map(|check| check.name.into())
            .collect();
        (
            result.skill.clone(),
            Verification { tree: result.tree, upstream: result.upstream.clone(), failed },
        )
    };
    make_plan(home, Request::of(Verified(verified.iter().map(summary).collect()), None))
}

impl RecipeContext<'_> {
    fn subject(&self, id: SkillId, tree: TreeId) -> Result<Subject> {
        let entry = |other: &SkillId| {
            if *other == id {
                Ok(Applied::new(tree, PinOrigin::Vendored))
            } else {
                self.entry(other, true)
            }
        };
        let mut stack = Vec::new();
        let read = self.stack(std::slice::from_ref(&id), entry).and_then(|found| {
            stack = found;
            let report = lint_report(self.home, tree, &id)?;
            let error = report.findings.iter().find(|finding| finding.severity == Severity::Error);
            error.map_or(Ok(()), |finding| Err(Error::invalid(finding.to_string(), "")))
        });
        Ok(Subject { lint: GateCheck::of("lint", read)?, id, tree, stack })
    }
}

impl Verify {
    fn checks(&self, session: &mut Interpreter<'_>, subject: &Subject) -> Result<Vec<GateCheck>> {
        let Some((skill, beneath)) = subject.stack.split_last() else { return Ok(Vec::new()) };
        let CleanUpstream { tip, description, .. } = &self.upstream;
        self.upstream.set_up(session)?;
        session.gate(beneath, skill, &description.tests(&tip.commit))
    }
}

impl Job for Verify {
    fn message(&self) -> String {
        format!(
            "Verify {} on upstream's commit {:.12}",
            some_skills(self.subjects.iter().map(|subject| &subject.id)),
            self.upstream.tip.commit
        )
    }

    fn only_looks(&self) -> bool {
        true
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        self.subjects.iter().flat_map(|subject| &subject.stack).collect()
    }

    fn rehearse(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        let ((_scratch, root), mut rehearsal) = (self.upstream.scratch_copy()?, DryRun::default());
        for subject in &self.subjects {
            let mut session = context.session_in(&root, None)?;
            self.checks(&mut session, subject)?;
            let all = &mut rehearsal.transcript.commands;
            session.transcript.commands.retain(|command| !all.contains(command));
            all.append(&mut session.transcript.commands);
        }
        Ok(rehearsal)
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        for subject in &self.subjects {
            let (_scratch, root) = self.upstream.scratch_copy()?;
            let surveyor = Snapshotter::new(&run.context.home.store, &root)?.without_cache();
            let mut session = run.context.session_in(&root, Some(run.live(&surveyor)))?;
            let checks: Vec<_> = [subject.lint.clone()]
                .into_iter()
                .chain(self.checks(&mut session, subject)?)
                .collect();
            let failed = checks
                .iter()
                .filter_map(|check| Some(format!("{}: {}", check.name, check.failure.as_ref()?)));
            let failed = Vec::from_iter(failed).join("; ");
            run.outcome.needs.extend((!failed.is_empty()).then(|| {
                Need::manual(Code::Unverified, format!("`{}` fails {failed}", subject.id))
            }));
            run.outcome.commands.extend(session.transcript.commands);
            let (skill, upstream) = (subject.id.clone(), self.upstream.tip.commit.clone());
            run.outcome.verified.push(VerifiedSkill {
                skill,
                tree: subject.tree,
                upstream,
                passed: failed.is_empty(),
                checks,
            });
        }
        Ok(())
    }
}
