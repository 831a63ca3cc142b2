//! Plans `recipe test`, which runs the tests of the applied skills and of upstream.

use super::context::{RecipeContext, RecipeOptions, recipe_context};
use super::dry_run::DryRun;
use super::job::{Job, Run};
use super::plan::RecipePlan;
use crate::home::Home;
use crate::recipe::call::Call;
use crate::recipe::description::Description;
use crate::recipe::error::not_applied;
use crate::recipe::interpreter::Interpreter;
use crate::recipe::marker::Marker;
use crate::recipe::skill::RecipeSkill;
use crate::recipe::snapshot::Snapshotter;
use crate::recipe::worktree::Worktree;
use crate::skill::SkillId;
use crate::util::error::Result;

struct Test {
    stack: Vec<RecipeSkill>,
    upstream: Vec<Call>,
}

impl Test {
    fn work(&self, interpreter: &mut Interpreter<'_>) -> Result<()> {
        let tests = interpreter.test(&Vec::from_iter(&self.stack), self.upstream.clone())?;
        interpreter
            .transcript
            .notices
            .needs
            .extend(tests.iter().filter_map(|test| test.need()));
        interpreter.transcript.tests = tests;
        Ok(())
    }
}

impl Job for Test {
    fn message(&self) -> String {
        "Test the project".into()
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        self.stack.iter().collect()
    }

    fn dry_run(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        let mut interpreter = context.interpreter_in(&context.root, None)?;
        self.work(&mut interpreter)?;
        Ok(DryRun {
            transcript: interpreter.transcript,
            ..DryRun::default()
        })
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let RecipeContext { home, root, .. } = run.context;
        let snapshotter = Snapshotter::new(&home.store, root)?;
        let mut interpreter = run
            .context
            .interpreter_in(root, Some(run.live(&snapshotter)))?;
        self.work(&mut interpreter)?;
        run.outcome.take(interpreter.transcript);
        Ok(())
    }
}

/// Plans running the tests of these applied skills. If none is named, it runs those of all, and
/// then upstream's.
pub(crate) fn plan_recipe_test<'a>(
    home: &'a Home,
    skills: &[SkillId],
    options: RecipeOptions,
) -> Result<RecipePlan<'a>> {
    let context = recipe_context(home, options)?;
    let lock = context.project()?.lock;
    let tree = Worktree::open(&context.root)?;
    if let Some(id) = skills.iter().find(|id| !lock.recipes.contains_key(id)) {
        return Err(not_applied(id));
    }

    let mut stack = Vec::new();
    for (id, entry) in lock.recipes_in_order() {
        if skills.is_empty() || skills.contains(id) {
            stack.push(context.load_skill(id, entry.clone())?);
        }
    }
    for skill in &stack {
        context.check_policy(skill)?;
    }

    let stamped = Marker::load(&tree)?.and_then(|marker| marker.upstream);
    let commit = stamped.map(|tip| tip.commit).unwrap_or_default();
    let upstream = if skills.is_empty() {
        Description::of(&tree)?.tests(&commit)
    } else {
        Vec::new()
    };
    context.plan(Test { stack, upstream })
}
