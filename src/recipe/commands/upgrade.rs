//! Plans `recipe upgrade`, which takes the skills off, brings in upstream's changes, and puts the
//! skills back on.

use std::collections::BTreeSet;

use super::context::{RecipeContext, RecipeOptions, recipe_context};
use super::description;
use super::dry_run::DryRun;
use super::incoming::Incoming;
use super::job::{Job, Run};
use super::notes::Paused;
use super::plan::RecipePlan;
use super::transaction::require_nothing_staged;
use crate::home::Home;
use crate::object::TreePath;
use crate::project::PAUSED;
use crate::recipe::description::Description;
use crate::recipe::file::File;
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::interpreter::Interpreter;
use crate::recipe::marker::Marker;
use crate::recipe::replay::OnFailure;
use crate::recipe::skill::RecipeSkill;
use crate::recipe::worktree::Worktree;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

/// The job that upgrades the project to `tip`, or finishes an upgrade that waits.
struct Upgrade {
    checkout: Checkout,
    tip: Tip,
    /// The description that holds for `tip`.
    description: Description,
    /// The marker to write at the end.
    marker: Marker,
    stack: Vec<RecipeSkill>,
    leaving: Vec<RecipeSkill>,
    /// What comes from upstream. It is `None` if an earlier command has brought that in, and this
    /// one only finishes.
    incoming: Option<Incoming>,
    /// The files whose content must not get into a commit.
    uncommitted: BTreeSet<TreePath>,
    on_failure: OnFailure,
    is_up_to_date: bool,
}

/// Plans an upgrade: upstream's changes, its pending migrations, the skills again, the tests, and
/// the marker.
pub(crate) fn plan_upgrade(home: &Home, options: RecipeOptions) -> Result<RecipePlan<'_>> {
    let context = recipe_context(home, options)?;
    let notes = context.notes()?;
    if notes.paused.is_some()
        && let Some(need) = notes.unfinished()
    {
        return Err(Error::refused(need, "finish or abort that first"));
    }
    let checkout = context.whole_repository()?;
    let tree = Worktree::open(&context.root)?;
    for name in ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"] {
        if checkout.commit(name).is_some() {
            return Err(Error::invalid(
                format!("git is in the middle of something (`{name}`)"),
                "finish or abort that with git",
            ));
        }
    }

    let tip = context.upstream_or_head(&checkout)?;
    let earlier = Marker::load(&tree)?;
    require_nothing_staged(&checkout, &tip.commit)?;
    let description =
        Description::read(description::file_for(&context, &checkout, &tip)?.as_ref())?;
    let stack = context.locked_stack(|_| false)?;
    let incoming = Incoming::new(&context, &checkout, &tip, &description, &stack)?;
    let marker = Marker::new(&description, Some(tip.clone()), earlier.clone());

    let lock = context.project()?.lock;
    let is_pinned = |skill: &RecipeSkill| {
        lock.recipes
            .get(&skill.id)
            .is_some_and(|entry| skill.is_version_of(entry))
    };
    let upgrade = Upgrade {
        is_up_to_date: incoming.base == tip.commit
            && earlier.as_ref() == Some(&marker)
            && stack.iter().all(is_pinned),
        uncommitted: checkout.changed("HEAD", None)?,
        leaving: context.leaving(&stack, &[])?,
        incoming: Some(incoming),
        on_failure: context.on_failure(),
        checkout,
        tip,
        description,
        marker,
        stack,
    };
    context.plan(upgrade)
}

/// Plans finishing an upgrade that waits. Its broken skills are tried again, as the catalog now has
/// them.
pub(crate) fn plan_upgrade_continue(home: &Home, options: RecipeOptions) -> Result<RecipePlan<'_>> {
    let context = recipe_context(home, options)?;
    let nothing_waits = || {
        Error::not_found(
            "no upgrade waits in this project",
            "start one with `skillstow recipe upgrade`",
        )
    };
    let Paused {
        marker,
        uncommitted,
        ..
    } = context.notes()?.paused.ok_or_else(nothing_waits)?;
    let tip = marker.upstream.clone().ok_or_else(nothing_waits)?;
    let checkout = context.whole_repository()?;
    let records = context.interpreter(None)?.records;
    let stack = context.locked_stack(|id| {
        records
            .skills
            .get(id)
            .is_some_and(|record| record.broken.is_some())
    })?;
    require_nothing_staged(&checkout, &tip.commit)?;
    // Upstream's changes to the description have been brought in already.
    let description = Description::of(&Worktree::open(&context.root)?)?;
    let leaving = context.leaving(&stack, &[])?;
    let on_failure = context.on_failure();
    context.plan(Upgrade {
        checkout,
        tip,
        description,
        marker,
        stack,
        leaving,
        incoming: None,
        uncommitted,
        on_failure,
        is_up_to_date: false,
    })
}

impl Upgrade {
    /// Does the upgrade's work on the files. Returns whether it is complete, as opposed to waiting
    /// for a person.
    fn work(&self, context: &RecipeContext<'_>, interpreter: &mut Interpreter<'_>) -> Result<bool> {
        for skill in &self.leaving {
            interpreter.remove(skill)?;
        }
        let mut lock_files = BTreeSet::new();
        for skill in self.stack.iter().rev() {
            let edited = interpreter.records.files_of(&skill.id).keys();
            lock_files.extend(interpreter.lock_files_beside(edited));
            interpreter.unapply(&skill.id)?;
        }
        if let Some(incoming) = &self.incoming {
            incoming.bring_in(context, interpreter, lock_files)?;
        }

        // To continue is to accept the skills that are still broken.
        let is_continuing = self.incoming.is_none();
        let on_failure = if is_continuing {
            OnFailure::KeepGoing
        } else {
            self.on_failure
        };
        interpreter.replay(&self.stack, on_failure)?;
        let tests = self.description.tests(&self.tip.commit);
        let upstream_passed = interpreter.test_stack(&self.stack, tests, on_failure)?;
        let has_broken_skill = self
            .stack
            .iter()
            .any(|skill| interpreter.is_broken(&skill.id));

        let paused_file = TreePath::parse(PAUSED)?;
        if !is_continuing && (!upstream_passed || has_broken_skill) {
            let message = "the upgrade waits: mend or remove what is broken and finish it, or \
                           take it back with `--abort`";
            let need = Need::run(
                Code::Unfinished,
                message,
                &["recipe", "upgrade", "--continue"],
            );
            interpreter.transcript.notices.needs.push(need);
            interpreter
                .tree
                .write(&paused_file, Some(File::plain([])))?;
            return Ok(false);
        }
        if !upstream_passed && self.on_failure == OnFailure::Stop {
            let message = "upstream's own tests fail, so the upgrade still waits";
            let need = Need::rerun(Code::TestsFailed, message, &["--keep-going"]);
            return Err(Error::refused(need, "mend that"));
        }
        interpreter.tree.write(&paused_file, None)?;
        self.marker.save(&mut interpreter.tree)?;
        Ok(true)
    }

    /// Runs upstream's last commands. They come after `HEAD` has moved, since they may record it.
    fn stamp(&self, interpreter: &mut Interpreter<'_>) -> Result<()> {
        for call in self.description.stamps(&self.tip.commit) {
            interpreter.execute(&call)?;
        }
        Ok(())
    }
}

impl Job for Upgrade {
    fn message(&self) -> String {
        let release = self
            .description
            .version
            .as_ref()
            .map(|version| format!("{version}, "))
            .unwrap_or_default();
        format!(
            "Upgrade to {release}upstream's commit {:.12}",
            self.tip.commit
        )
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        self.leaving.iter().chain(&self.stack).collect()
    }

    fn dry_run(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        if self.is_up_to_date {
            return Ok(DryRun::default());
        }
        let mut dry_run = DryRun::of(context.interpreter(None)?, |interpreter| {
            self.work(context, interpreter)?;
            self.stamp(interpreter)
        })?;
        if let Some(incoming) = &self.incoming {
            dry_run.data.clone_from(&incoming.data);
        }
        // Even with no file to change, there is git's `HEAD` to move.
        Ok(DryRun {
            digest: dry_run.digest.or(Some(blake3::hash(b""))),
            ..dry_run
        })
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let context = run.context;
        run.in_place(|interpreter, transaction| {
            if self.work(context, interpreter)? {
                interpreter.save()?;
                let edited = interpreter
                    .records
                    .skills
                    .values()
                    .flat_map(|record| record.files.keys());
                let private = edited.filter(|path| interpreter.records.is_private(path));
                transaction.take_in(
                    &self.checkout,
                    &self.tip,
                    &private.chain(&self.uncommitted).cloned().collect(),
                )?;
                self.stamp(interpreter)
            } else {
                transaction.pause(self.marker.clone(), self.uncommitted.clone());
                Ok(())
            }
        })
    }
}
