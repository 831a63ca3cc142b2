//! How the applied skills stand: by their edits, and by their tests.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::plan::{DryRun, Job, RecipePlan, Run};
use super::{RecipeContext, RecipeOptions, recipe_context};
use crate::home::Home;
use crate::object::{TreeId, TreePath};
use crate::recipe::remove::{IntegrationPoint, PointState};
use crate::recipe::run::Call;
use crate::recipe::session::{Interpreter, RecipeSkill};
use crate::recipe::snapshot::Snapshotter;
use crate::recipe::upstream::{Description, Marker};
use crate::recipe::worktree::Worktree;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// The skills that have changed a project.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct RecipeStatus {
    pub(crate) root: RealPath,
    /// In the order in which they are applied.
    pub(crate) skills: Vec<AppliedSkill>,
    /// The busiest first.
    pub(crate) hot_spots: Vec<HotSpot>,
    /// What has been begun and not ended.
    pub(crate) unfinished: Option<String>,
}

/// One skill of the lock, or of this checkout.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct AppliedSkill {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) state: AppliedState,
    /// Why an upgrade has marked it.
    pub(crate) problem: Option<String>,
    /// The catalog has accepted another tree.
    pub(crate) outdated: bool,
    pub(crate) points: Vec<IntegrationPoint>,
}

/// How a skill stands in a project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum AppliedState {
    Applied,
    /// One of its integration points is, or an upgrade has marked it.
    Broken,
    /// The lock lists it, and none of it is here.
    Missing,
    /// It was applied here, and the lock no longer lists it.
    Unpinned,
}

/// A file that several skills reach into.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct HotSpot {
    pub(crate) path: TreePath,
    pub(crate) skills: BTreeSet<SkillId>,
}

impl RecipeStatus {
    /// Whether all is applied, and nothing waits.
    pub(crate) fn is_sound(&self) -> bool {
        self.unfinished.is_none()
            && self.skills.iter().all(|skill| skill.state == AppliedState::Applied)
    }
}

struct Test {
    stack: Vec<RecipeSkill>,
    upstream: Vec<Call>,
}

/// It runs nothing.
pub(crate) fn recipe_status(home: &Home) -> Result<RecipeStatus> {
    let context = recipe_context(home, RecipeOptions::default())?;
    let (session, catalog) = (context.session(None)?, &context.current.catalog);
    let (lock, records) = (&session.project.lock, &session.records.skills);
    let unpinned = records
        .iter()
        .filter(|(id, _)| !lock.recipes.contains_key(id))
        .map(|(id, record)| (id, record.tree));
    let (mut skills, mut reached) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for (id, tree) in
        lock.recipes_in_order().into_iter().map(|(id, entry)| (id, entry.tree)).chain(unpinned)
    {
        let (points, problem) =
            (session.points(id)?, records.get(id).and_then(|record| record.broken.clone()));
        points.iter().filter(|point| point.reaches_in).for_each(|point| {
            _ = reached.entry(point.path.clone()).or_default().insert(id.clone())
        });
        let state = match records.get(id) {
            None => AppliedState::Missing,
            _ if !lock.recipes.contains_key(id) => AppliedState::Unpinned,
            _ if problem.is_some()
                || points.iter().any(|point| point.state == PointState::Broken) =>
            {
                AppliedState::Broken
            }
            _ => AppliedState::Applied,
        };
        let outdated = catalog
            .skill(id)?
            .and_then(|skill| skill.accepted)
            .is_some_and(|accepted| accepted != tree);
        skills.push(AppliedSkill { id: id.clone(), tree, state, problem, outdated, points });
    }
    let mut hot_spots: Vec<_> = reached
        .into_iter()
        .filter(|(_, skills)| skills.len() > 1)
        .map(|(path, skills)| HotSpot { path, skills })
        .collect();
    hot_spots.sort_by_key(|spot| std::cmp::Reverse(spot.skills.len()));
    Ok(RecipeStatus {
        root: context.root.clone(),
        skills,
        hot_spots,
        unfinished: context.unfinished()?.map(|need| need.message),
    })
}

/// Plans running the tests of these applied skills, or of all and then upstream's.
pub(crate) fn plan_recipe_test<'a>(
    home: &'a Home,
    skills: &[SkillId],
    options: RecipeOptions,
) -> Result<RecipePlan<'a>> {
    let context = recipe_context(home, options)?;
    let (lock, tree) = (context.project()?.lock, Worktree::open(&context.root)?);
    if let Some(id) = skills.iter().find(|id| !lock.recipes.contains_key(id)) {
        return Err(Error::not_found(
            format!("`{id}` is not applied to this project"),
            "`skillstow recipe status` lists those that are",
        ));
    }
    let chosen = lock
        .recipes_in_order()
        .into_iter()
        .filter(|(id, _)| skills.is_empty() || skills.contains(id));
    let stack = chosen
        .map(|(id, entry)| context.ingredient(id, entry.clone()))
        .collect::<Result<Vec<_>>>()?;
    stack.iter().try_for_each(|skill| context.vet(skill))?;
    let commit = Marker::load(&tree)?
        .and_then(|marker| marker.upstream)
        .map(|tip| tip.commit)
        .unwrap_or_default();
    let upstream =
        if skills.is_empty() { Description::of(&tree)?.tests(&commit) } else { Vec::new() };
    context.plan(Test { stack, upstream })
}

impl Test {
    fn work(&self, session: &mut Interpreter<'_>) -> Result<()> {
        let tests = session.test(&Vec::from_iter(&self.stack), self.upstream.clone())?;
        session.transcript.notices.needs.extend(tests.iter().filter_map(|test| test.need()));
        session.transcript.tests = tests;
        Ok(())
    }
}

impl Job for Test {
    fn message(&self) -> String {
        "Test the project".into()
    }

    fn only_looks(&self) -> bool {
        true
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        self.stack.iter().collect()
    }

    fn rehearse(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        let mut session = context.session_in(&context.root, None)?;
        self.work(&mut session)
            .map(|()| DryRun { transcript: session.transcript, ..DryRun::default() })
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let RecipeContext { home, root, .. } = run.context;
        let surveyor = Snapshotter::new(&home.store, root)?;
        let mut session = run.context.session_in(root, Some(run.live(&surveyor)))?;
        self.work(&mut session).map(|()| run.outcome.take(session.transcript))
    }
}
