//! The evaluations that this machine has made, and the suites and summaries that the catalog shares.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::page;
use super::page::EvaluationReport;
use super::record::{Evaluation, Evaluations};
use super::suite::Suite;
use crate::catalog::{EvaluationId, EvaluationSummary, Skill, SuiteName, Verification};
use crate::curate::evidence::{Attach, PutSuite};
use crate::home::skill_names::with_id_for_name;
use crate::home::{Home, HomeState};
use crate::object::{TreeId, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Request;
use crate::platform::conventions::PathText as _;
use crate::skill::SkillId;
use crate::source::Source;
use crate::store::durable;
use crate::util::error::{Error, Result};
use crate::util::notice::{Notices, Warning};
use crate::util::path::RealPath;

/// A suite of the catalog.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SuiteInfo {
    pub(crate) name: SuiteName,
    pub(crate) tree: TreeId,
    pub(crate) cases: usize,
    /// Why it cannot be run.
    pub(crate) problem: Option<String>,
}

/// A summary in a skill's record.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct AttachedEvaluation {
    pub(crate) id: EvaluationId,
    #[serde(flatten)]
    pub(crate) summary: EvaluationSummary,
    /// Whether the skill no longer has the tree that was evaluated.
    pub(crate) stale: bool,
}

/// The last result of `recipe verify` in a skill's record.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct AttachedVerification {
    #[serde(flatten)]
    pub(crate) summary: Verification,
    /// Whether the skill has changed since.
    pub(crate) stale: bool,
}

impl AttachedVerification {
    pub(crate) fn of(skill: &Skill) -> Option<Self> {
        let summary = skill.record.verification.clone()?;
        Some(Self {
            stale: skill.pending.or(skill.accepted) != Some(summary.tree),
            summary,
        })
    }
}

impl AttachedEvaluation {
    pub(crate) fn all_of(skill: &Skill) -> Vec<Self> {
        let attached = skill.record.evaluations.clone().into_iter();
        attached
            .map(|(id, summary)| Self {
                id,
                stale: !skill.is_at(summary.tree),
                summary,
            })
            .collect()
    }
}

pub(crate) fn report_of(
    current: &HomeState<'_>,
    evaluation: Evaluation,
) -> Result<EvaluationReport> {
    let stale = current
        .catalog
        .skill(&evaluation.skill)?
        .is_none_or(|skill| !skill.is_at(evaluation.tree));
    Ok(EvaluationReport {
        contrast: evaluation.contrast(),
        evaluation,
        stale,
    })
}

/// Loads the evaluation whose id begins with `typed`.
pub(crate) fn load_evaluation(home: &Home, typed: &str) -> Result<EvaluationReport> {
    report_of(
        &home.current()?,
        Evaluations(home.store.layout()).find(typed)?,
    )
}

/// Lists the evaluations, newest first. If `named` has skills or ids, only theirs are listed. An
/// evaluation that cannot be read gives a warning.
pub(crate) fn list_evaluations(
    home: &Home,
    named: &[String],
) -> Result<(Vec<EvaluationReport>, Vec<Warning>)> {
    let current = home.current()?;
    let saved = Evaluations(home.store.layout());
    let mut all = Vec::new();
    let mut notices = Notices::default();
    for id in saved.ids()? {
        match saved.load(&id) {
            Ok(evaluation) => all.push(evaluation),
            Err(error) => notices.warn(error.kind().into(), error.with_next_step()),
        }
    }
    let named = named
        .iter()
        .map(|typed| with_id_for_name(home, typed))
        .collect::<Result<Vec<_>>>()?;
    let is_meant = |evaluation: &Evaluation, typed: &String| {
        evaluation.skill.as_str() == typed
            || (typed.len() >= 4 && evaluation.id.as_str().starts_with(typed))
    };
    if let Some(typed) = named
        .iter()
        .find(|typed| !all.iter().any(|evaluation| is_meant(evaluation, typed)))
    {
        return Err(Error::not_found(
            format!("this machine has no evaluation of `{typed}`, or with that id"),
            "`skillstow eval run` makes one",
        ));
    }
    all.retain(|evaluation| {
        named.is_empty() || named.iter().any(|typed| is_meant(evaluation, typed))
    });
    all.sort_by_key(|evaluation| std::cmp::Reverse(evaluation.time));
    let reports = all
        .into_iter()
        .map(|evaluation| report_of(&current, evaluation));
    Ok((reports.collect::<Result<_>>()?, notices.warnings))
}

/// Writes `reports` as a page that needs no other file: at `path`, or else in the home. It has no
/// trace and no cost. A dry run only says where.
pub(crate) fn write_evaluation_page(
    home: &Home,
    reports: &[EvaluationReport],
    path: Option<&Path>,
) -> Result<PathBuf> {
    let layout = home.store.layout();
    let path = path.map_or_else(
        || RealPath::resolve(&layout.evaluations().join("report.html")),
        |path| home.environment.real_path(path),
    )?;
    if path.exists() && !page::is_ours(&fs_err::read(&*path)?) {
        return Err(Error::invalid(
            format!("`{path}` is there, and is no earlier report"),
            "name another file, or move that one away",
        ));
    }
    if !home.options.dry_run {
        if let Some(folder) = path.parent() {
            fs_err::create_dir_all(folder)?;
        }
        durable::write_shared(&path, |out| {
            Ok(out.write_all(page::render(reports).as_bytes())?)
        })?;
    }
    Ok(path.to_path_buf())
}

/// Plans putting the summary of an evaluation into its skill's record.
pub(crate) fn plan_attach_evaluation<'a>(home: &'a Home, typed: &str) -> Result<Plan<'a>> {
    let evaluation = Evaluations(home.store.layout()).find(typed)?;
    let summary = Some(evaluation.summary());
    make_plan(
        home,
        Request::of(
            Attach {
                skill: evaluation.skill,
                id: evaluation.id,
                summary,
            },
            None,
        ),
    )
}

/// Plans taking an evaluation's summary out of a skill's record.
pub(crate) fn plan_detach_evaluation(
    home: &Home,
    skill: SkillId,
    id: EvaluationId,
) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(
            Attach {
                skill,
                id,
                summary: None,
            },
            None,
        ),
    )
}

/// Lists the catalog's suites, in order of name.
pub(crate) fn list_suites(home: &Home) -> Result<Vec<SuiteInfo>> {
    let info = |(name, tree)| {
        let cases = Suite::of_tree(&home.store, tree).map(|suite| suite.cases.len());
        SuiteInfo {
            name,
            tree,
            problem: cases.as_ref().err().map(ToString::to_string),
            cases: cases.unwrap_or(0),
        }
    };
    Ok(home
        .current()?
        .catalog
        .suites()?
        .into_iter()
        .map(info)
        .collect())
}

/// Plans making the folder or file at `path` the suite `name`, or without a path, removing that
/// suite.
pub(crate) fn plan_suite<'a>(
    home: &'a Home,
    name: SuiteName,
    path: Option<&Path>,
) -> Result<Plan<'a>> {
    let tree = path
        .map(|path| read_suite(home, &home.current()?, path))
        .transpose()?;
    if let Some(tree) = tree {
        // A suite that cannot be run is refused now.
        Suite::of_tree(&home.store, tree)?;
    }
    make_plan(home, Request::of(PutSuite { name, tree }, None))
}

/// Reads a suite from a folder or a single file into the store.
pub(super) fn read_suite(home: &Home, current: &HomeState<'_>, typed: &Path) -> Result<TreeId> {
    let path = home.environment.real_path(typed)?;
    let limits = current.catalog.policy()?.limits;
    if path.is_dir() {
        let tree = Source::of_any_folder(&path)?.take_whole(&limits, &home.store)?;
        tree.map_err(|refusal| {
            Error::invalid(
                format!("the suite `{path}` cannot be read: {refusal}"),
                refusal.fix,
            )
        })
    } else if path.is_file() {
        let name = if path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
        {
            "suite.toml"
        } else {
            "evals.json"
        };
        Ok(home.store.draft_files([(
            TreePath::parse(name)?,
            home.store.draft_file(&fs_err::read(&*path)?),
        )]))
    } else {
        Err(Error::not_found(
            format!(
                "`{}` is neither a suite of the catalog nor a path",
                typed.with_slashes()
            ),
            "see `skillstow eval suite list`",
        ))
    }
}
