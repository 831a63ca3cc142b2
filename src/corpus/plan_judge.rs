//! Having a model judge skills, and planning to keep what it said.

use std::num::NonZeroUsize;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::judge::{Approval, Estimate, Judge, Outcome, new_among};
use super::rubric::SkillRubric;
use crate::catalog::judgment::Judgment;
use crate::catalog::{Settings, Skill};
use crate::curate::evidence::NewVerdicts;
use crate::curate::selection::Selection;
use crate::home::{Home, HomeState};
use crate::net::Endpoint;
use crate::object::TreeId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Request;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices, pluralize};

const JOBS: usize = 8;

const TIMEOUT: Duration = Duration::from_secs(120);

/// Which model is asked, and how.
#[derive(Clone, Debug, Default)]
pub(crate) struct JudgeOptions {
    /// In place of the setting `judge`.
    pub(crate) model: Option<String>,
    /// In place of the setting `endpoint`.
    pub(crate) endpoint: Option<String>,
    /// Further instructions. They make it another rubric.
    pub(crate) guidance: Option<String>,
    /// How many characters of a skill are shown. It makes another rubric too.
    pub(crate) max_characters: Option<NonZeroUsize>,
    /// Requests at once.
    pub(crate) jobs: Option<NonZeroUsize>,
    /// For each attempt at a request.
    pub(crate) timeout: Option<Duration>,
}

/// The plan that records new verdicts, and all verdicts of that model and rubric.
pub(crate) struct Judging<'a> {
    pub(crate) plan: Plan<'a>,
    /// Of the skills that had no verdict.
    pub(crate) estimate: Estimate,
    pub(crate) skills: Vec<JudgedSkill>,
}

/// One tree of a skill, and what was said of it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct JudgedSkill {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) verdict: Option<Judgment>,
    /// The catalog has it already.
    pub(crate) cached: bool,
    /// Why policy keeps it from being accepted and exported.
    pub(crate) blocked: Option<String>,
    /// Why asking brought no verdict.
    pub(crate) problem: Option<String>,
}

pub(crate) fn patient_endpoint(
    home: &Home,
    settings: &Settings,
    typed: Option<&str>,
    time: Duration,
) -> Result<Endpoint> {
    let address = typed.or(settings.endpoint.as_deref()).ok_or_else(|| {
        Error::invalid(
            "no endpoint is set",
            "name one with `--endpoint URL`, or run `skillstow settings set endpoint URL`",
        )
    })?;
    Endpoint::with_retries(address, &home.environment, home.options.offline, time)
}

/// Unset if no model is named.
pub(crate) fn open_judge<'a>(
    home: &'a Home,
    current: &'a HomeState<'a>,
    options: &JudgeOptions,
    approval: Approval<'a>,
) -> Result<Option<Judge<'a>>> {
    let model = options.model.as_ref().or(current.settings.judge.as_ref());
    let Some(model) = model
        .map(|name| name.trim())
        .filter(|name| !name.is_empty())
    else {
        return options
            .endpoint
            .as_ref()
            .map_or(Ok(None), |_| Err(no_model()));
    };
    let endpoint = patient_endpoint(
        home,
        &current.settings,
        options.endpoint.as_deref(),
        options.timeout.unwrap_or(TIMEOUT),
    )?;
    Ok(Some(Judge {
        catalog: &current.catalog,
        estimate: Estimate {
            endpoint: endpoint.to_string(),
            model: model.into(),
            ..Estimate::default()
        },
        endpoint,
        jobs: options.jobs.map_or(JOBS, NonZeroUsize::get),
        progress: home.progress(),
        approval,
        was_refused: false,
    }))
}

pub(crate) fn skill_rubric<'a>(
    home: &'a Home,
    current: &HomeState<'_>,
    options: &JudgeOptions,
) -> Result<SkillRubric<'a>> {
    let categories = current.catalog.categories()?.into_keys().collect();
    Ok(SkillRubric::new(
        &home.store,
        options.guidance.as_deref(),
        options.max_characters.map(NonZeroUsize::get),
        categories,
    ))
}

/// Asks about each accepted and waiting tree of `skills` that has no verdict of that model and
/// rubric. The answers are kept on this machine even if the plan is not applied.
pub(crate) fn plan_judge<'a>(
    home: &'a Home,
    skills: &Selection,
    options: &JudgeOptions,
    approval: Approval<'_>,
) -> Result<Judging<'a>> {
    let current = home.current()?;
    let (catalog, policy) = (&current.catalog, current.catalog.policy()?);
    let mut panel = open_judge(home, &current, options, approval)?.ok_or_else(no_model)?;
    let chosen = skills.skills(catalog)?;
    let trees = |skill: &Skill| [skill.accepted, skill.pending].into_iter().flatten();
    let outcomes = panel.settle(
        &skill_rubric(home, &current, options)?,
        chosen.iter().flat_map(trees).collect(),
    )?;

    let (mut notices, mut judged) = (panel.notices(), Vec::new());
    for (skill, tree) in chosen
        .iter()
        .flat_map(|skill| trees(skill).map(move |tree| (skill, tree)))
    {
        let (id, Some(outcome)) = (skill.id.clone(), outcomes.get(&tree)) else {
            continue;
        };
        let mut all = catalog.judgments(tree)?;
        all.extend(outcome.verdict().cloned());
        let blocked = catalog
            .condemned_by(&policy, tree, &all)?
            .map(|exclusion| exclusion.message);
        notices.needs.extend(
            blocked
                .iter()
                .filter(|_| skill.accepted == Some(tree))
                .map(|why| still_accepted(skill, why)),
        );
        judged.push(JudgedSkill {
            id,
            tree,
            verdict: outcome.verdict().cloned(),
            cached: matches!(outcome, Outcome::Stored(_)),
            blocked,
            problem: if let Outcome::Failed(error) = outcome {
                Some(error.with_next_step())
            } else {
                None
            },
        });
    }
    let failures: Vec<_> = judged
        .iter()
        .filter_map(|skill| Some((&skill.id, skill.problem.as_ref()?)))
        .collect();
    notices.no_verdicts(&failures);
    let edit = NewVerdicts {
        skills: new_among(&outcomes),
        ..NewVerdicts::default()
    };
    let plan = make_plan(
        home,
        Request {
            notices,
            ..Request::of(edit, None)
        },
    )?;
    Ok(Judging {
        plan,
        estimate: panel.estimate,
        skills: judged,
    })
}

fn no_model() -> Error {
    Error::invalid(
        "no model is named",
        "name one with `--model NAME`, or run `skillstow settings set judge NAME`",
    )
}

/// A verdict withdraws nothing.
pub(crate) fn still_accepted(skill: &Skill, why: &str) -> Need {
    let id = skill.id.as_str();
    let message = format!(
        "`{id}` stays accepted, although {why}; withdraw it, or `skillstow waive {:.12} verdict`",
        skill
            .accepted
            .map(|tree| tree.to_string())
            .unwrap_or_default()
    );
    Need::run(Code::Verdict, message, &["reject", id, "--sync"])
}

impl Judge<'_> {
    /// A plan that lacks the answers that it was meant to have does nothing.
    pub(crate) fn notices(&self) -> Notices {
        let mut notices = Notices::default();
        let message = format!(
            "it takes {} to {}",
            pluralize(self.estimate.requests, "request"),
            self.estimate.model
        );
        if self.was_refused {
            notices.stop(Need::rerun(
                Code::Consent,
                format!("nothing was changed: {message}"),
                &["--yes"],
            ));
        }
        notices
    }
}

impl Notices {
    pub(crate) fn no_verdicts(&mut self, failures: &[(&SkillId, &String)]) {
        if let [(id, why), others @ ..] = failures {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {}", pluralize(others.len(), "other skill"))
            };
            self.could_not_check(format!("`{id}`{others} got no verdict: {why}"));
        }
    }
}
