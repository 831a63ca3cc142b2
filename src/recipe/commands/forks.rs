//! Plans `recipe verify --forks`, which tells a maintainer whose forks a commit would break.

use std::path::{Path, PathBuf};

use super::clean_upstream::CleanUpstream;
use super::context::{RecipeContext, RecipeOptions, context_at, recipe_context};
use super::dry_run::DryRun;
use super::job::{Job, Run};
use super::outcome::VerifiedSkill;
use super::plan::RecipePlan;
use crate::home::Home;
use crate::platform::conventions::PathText as _;
use crate::project::LOCK;
use crate::recipe::gate::GateCheck;
use crate::recipe::git::scratch;
use crate::recipe::interpreter::Interpreter;
use crate::recipe::replay::OnFailure;
use crate::recipe::skill::RecipeSkill;
use crate::recipe::snapshot::Snapshotter;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, pluralize};
use crate::util::path::RealPath;

/// The job that replays each fork's skills on a scratch copy of upstream.
struct VerifyForks {
    upstream: CleanUpstream,
    forks: Vec<Fork>,
}

struct Fork {
    name: String,
    /// Its skills in the order of its lock, or why they cannot be had.
    stack: Result<Vec<RecipeSkill>>,
}

/// Each of `paths` is a fork's checkout, or a copy of its lock.
pub(crate) fn plan_verify_forks<'a>(
    home: &'a Home,
    paths: &[PathBuf],
    options: RecipeOptions,
) -> Result<RecipePlan<'a>> {
    // A fork's secrets are not the maintainer's to give.
    let options = RecipeOptions {
        asker: None,
        ..options
    };
    let context = recipe_context(home, options)?;
    let forks = paths
        .iter()
        .map(|path| Fork {
            name: path.with_slashes(),
            stack: stack_of(&context, path),
        })
        .collect();
    let upstream = CleanUpstream::of(&context)?;
    context.plan(VerifyForks { upstream, forks })
}

/// Loads a fork's skills. What the fork itself does not have is looked for in the maintainer's `own`
/// project, with its history and its branches.
fn stack_of(own: &RecipeContext<'_>, path: &Path) -> Result<Vec<RecipeSkill>> {
    let mut root = own.home.environment.real_path(path)?;
    if !root.exists() {
        return Err(Error::not_found(
            "there is no such file or folder",
            "check the path",
        ));
    }
    let scratch = scratch()?;
    if !root.is_dir() {
        fs_err::copy(&*root, scratch.path().join(LOCK))?;
        root = RealPath::resolve(scratch.path())?;
    }
    let fork = context_at(own.home, root, own.options.clone())?;
    let lock = fork.project()?.lock;
    let mut stack = Vec::new();
    for (id, entry) in lock.recipes_in_order() {
        let load = |context: &RecipeContext<'_>| {
            context.with_branches(context.load_skill(id, entry.clone())?)
        };
        let skill = load(&fork).or_else(|_| load(own))?;
        own.check_policy(&skill)?;
        stack.push(skill);
    }
    if stack.is_empty() {
        return Err(Error::not_found(
            "it has no lock that lists a recipe",
            "check the path",
        ));
    }
    Ok(stack)
}

impl VerifyForks {
    /// Applies and tests `stack`, and marks each skill that breaks.
    fn work(&self, interpreter: &mut Interpreter<'_>, stack: &[RecipeSkill]) -> Result<()> {
        self.upstream.set_up(interpreter)?;
        interpreter.replay(stack, OnFailure::KeepGoing)?;
        let tests = self.upstream.description.tests(&self.upstream.tip.commit);
        interpreter
            .test_stack(stack, tests, OnFailure::KeepGoing)
            .map(drop)
    }
}

impl Job for VerifyForks {
    fn message(&self) -> String {
        format!(
            "Verify {} on upstream's commit {:.12}",
            pluralize(self.forks.len(), "fork"),
            self.upstream.tip.commit
        )
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        self.forks
            .iter()
            .flat_map(|fork| fork.stack.iter().flatten())
            .collect()
    }

    fn dry_run(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        let (_scratch, root) = self.upstream.scratch_copy()?;
        let mut dry_run = DryRun::default();
        for stack in self.forks.iter().flat_map(|fork| &fork.stack) {
            let mut interpreter = context.interpreter_in(&root, None)?;
            self.work(&mut interpreter, stack)?;
            for command in interpreter.transcript.commands {
                if !dry_run.transcript.commands.contains(&command) {
                    dry_run.transcript.commands.push(command);
                }
            }
        }
        Ok(dry_run)
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        for Fork { name, stack } in &self.forks {
            let stack = match stack {
                Ok(stack) => stack,
                Err(error) => {
                    let message =
                        format!("`{name}` could not be checked: {}", error.with_next_step());
                    run.outcome
                        .needs
                        .push(Need::manual(Code::CouldNotCheck, message));
                    continue;
                }
            };
            let (_scratch, root) = self.upstream.scratch_copy()?;
            let snapshotter = Snapshotter::new(&run.context.home.store, &root)?.without_cache();
            let mut interpreter = run
                .context
                .interpreter_in(&root, Some(run.live(&snapshotter)))?;
            self.work(&mut interpreter, stack)?;

            for skill in stack {
                let failure = interpreter
                    .records
                    .skills
                    .get(&skill.id)
                    .and_then(|record| record.broken.clone());
                run.outcome.verified.push(VerifiedSkill {
                    skill: skill.id.clone(),
                    tree: skill.entry.tree,
                    upstream: self.upstream.tip.commit.clone(),
                    fork: Some(name.clone()),
                    passed: failure.is_none(),
                    checks: vec![GateCheck {
                        name: "replay",
                        failure,
                    }],
                });
            }
            for need in interpreter.transcript.notices.needs {
                let message = format!("in `{name}`: {}", need.message);
                run.outcome
                    .needs
                    .push(Need::manual(Code::Unverified, message));
            }
            run.outcome.commands.extend(interpreter.transcript.commands);
        }
        Ok(())
    }
}
