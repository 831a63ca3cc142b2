//! Bringing in upstream beneath the skills.

use std::collections::BTreeSet;

use super::incoming::Incoming;
use super::notes::Paused;
use super::plan::{DryRun, Job, RecipePlan, Run};
use super::rollback::some_paths;
use super::{RecipeContext, RecipeOptions, description, recipe_context};
use crate::home::Home;
use crate::object::TreePath;
use crate::project::PAUSED;
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::session::{Interpreter, RecipeSkill};
use crate::recipe::upstream::{Description, Marker};
use crate::recipe::worktree::{File, Worktree};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

struct Upgrade {
    checkout: Checkout,
    tip: Tip,
    /// The new upstream's.
    description: Description,
    /// What it stamps.
    marker: Marker,
    stack: Vec<RecipeSkill>,
    leaving: Vec<RecipeSkill>,
    /// Unset if an earlier command has brought it in, and this one finishes.
    incoming: Option<Incoming>,
    /// The files whose content must not get into a commit.
    uncommitted: BTreeSet<TreePath>,
    keep_going: bool,
    is_needless: bool,
}

/// Plans an upgrade: upstream's changes, its pending migrations, the skills again, the tests, and the marker.
pub(crate) fn plan_upgrade(home: &Home, options: RecipeOptions) -> Result<RecipePlan<'_>> {
    let context = recipe_context(home, options)?;
    if let Some(need) = context.notes()?.paused.and(context.unfinished()?) {
        return Err(Error::refused(need, "finish or abort that first"));
    }
    let (checkout, tree) = (context.whole_repository()?, Worktree::open(&context.root)?);
    if let Some(name) = ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"]
        .into_iter()
        .find(|name| checkout.commit(name).is_some())
    {
        return Err(Error::invalid(
            format!("git is in the middle of something (`{name}`)"),
            "finish or abort that with git",
        ));
    }
    let (tip, earlier) = (context.upstream_or_head(&checkout)?, Marker::load(&tree)?);
    require_nothing_staged(&checkout, &tip.commit)?;
    let description =
        Description::read(description::file_for(&context, &checkout, &tip)?.as_ref())?;
    let stack = context.locked_stack(|_| false)?;
    let incoming = Incoming::new(&context, &checkout, (&tip, &description), &stack)?;
    let (marker, lock) =
        (Marker::new(&description, Some(tip.clone()), earlier.clone()), context.project()?.lock);
    let is_pinned = |skill: &RecipeSkill| {
        lock.recipes.get(&skill.id).is_some_and(|old| {
            (old.tree, &old.branches) == (skill.entry.tree, &skill.entry.branches)
        })
    };
    let upgrade = Upgrade {
        is_needless: incoming.base == tip.commit
            && earlier.as_ref() == Some(&marker)
            && stack.iter().all(is_pinned),
        uncommitted: checkout.changed("HEAD", None)?,
        leaving: context.leaving(&stack, &[])?,
        incoming: Some(incoming),
        keep_going: context.options.keep_going,
        checkout,
        tip,
        description,
        marker,
        stack,
    };
    context.plan(upgrade)
}

/// Plans finishing an upgrade that waits. Its broken skills are tried again, as the catalog now has them.
pub(crate) fn plan_upgrade_continue(home: &Home, options: RecipeOptions) -> Result<RecipePlan<'_>> {
    let context = recipe_context(home, options)?;
    let paused =
        context.notes()?.paused.and_then(|paused| Some((paused.marker.upstream.clone()?, paused)));
    let (tip, Paused { marker, uncommitted, .. }) = paused.ok_or_else(|| {
        Error::not_found(
            "no upgrade waits in this project",
            "start one with `skillstow recipe upgrade`",
        )
    })?;
    let (checkout, records) = (context.whole_repository()?, context.session(None)?.records);
    let stack = context
        .locked_stack(|id| records.skills.get(id).is_some_and(|record| record.broken.is_some()))?;
    require_nothing_staged(&checkout, &tip.commit)?;
    // Upstream's changes to it have been brought in already.
    let description = Description::of(&Worktree::open(&context.root)?)?;
    let leaving = context.leaving(&stack, &[])?;
    let keep_going = context.options.keep_going;
    context.plan(Upgrade {
        checkout,
        tip,
        description,
        marker,
        stack,
        leaving,
        incoming: None,
        uncommitted,
        keep_going,
        is_needless: false,
    })
}

/// Fails, as `git pull` does, if taking in `commit` would overwrite a change in git's index.
pub(crate) fn require_nothing_staged(checkout: &Checkout, commit: &str) -> Result<()> {
    let head = checkout.head()?;
    let Some(base) = checkout.common_commit(&head, commit) else { return Ok(()) };
    let incoming = checkout.changed(&base, Some(commit))?;
    let staged = checkout.staged_in_the_way([&head, commit], &incoming)?;
    if staged.is_empty() {
        return Ok(());
    }
    let message = format!(
        "upstream has changed {}, where git's index has staged changes that would be lost; commit those first",
        some_paths(&staged)
    );
    Err(Error::refused(Need::manual(Code::Staged, message), "commit those changes"))
}

impl Upgrade {
    /// Returns whether it is complete, as opposed to waiting for a person.
    fn work(&self, context: &RecipeContext<'_>, session: &mut Interpreter<'_>) -> Result<bool> {
        self.leaving.iter().try_for_each(|skill| session.remove(skill))?;
        self.stack.iter().rev().try_for_each(|skill| session.lift(&skill.id))?;
        if let Some(incoming) = &self.incoming {
            incoming.bring_in(context, session)?;
        }
        // To continue is to accept the skills that are still broken.
        let keep_going = self.keep_going || self.incoming.is_none();
        session.replay(&self.stack, keep_going)?;
        let has_passed = session.test_stack(
            &self.stack,
            self.description.tests(&self.tip.commit),
            keep_going,
        )?;
        if self.incoming.is_some()
            && (!has_passed || self.stack.iter().any(|skill| session.is_broken(&skill.id)))
        {
            let message = "the upgrade waits: mend or remove what is broken and finish it, or take it back with `--abort`";
            session.transcript.notices.needs.push(Need::run(
                Code::Unfinished,
                message,
                &["recipe", "upgrade", "--continue"],
            ));
            return session
                .tree
                .write(&TreePath::parse(PAUSED)?, Some(File::plain([])))
                .map(|()| false);
        } else if !has_passed && !self.keep_going {
            return Err(Error::refused(
                Need::rerun(
                    Code::TestsFailed,
                    "upstream's own tests fail, so the upgrade still waits",
                    &["--keep-going"],
                ),
                "mend that",
            ));
        }
        session.tree.write(&TreePath::parse(PAUSED)?, None)?;
        self.marker.save(&mut session.tree).map(|()| true)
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
        format!("Upgrade to {release}upstream's commit {:.12}", self.tip.commit)
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        self.leaving.iter().chain(&self.stack).collect()
    }

    fn rehearse(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        if self.is_needless {
            return Ok(DryRun::default());
        }
        let mut rehearsal =
            DryRun::of(context.session(None)?, |session| self.work(context, session).map(drop))?;
        if let Some(incoming) = &self.incoming {
            rehearsal.data.clone_from(&incoming.data);
        }
        // Even with no file to change, there is git's `HEAD` to move.
        Ok(DryRun { digest: rehearsal.digest.or(Some(blake3::hash(b""))), ..rehearsal })
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let context = run.context;
        run.in_place(|session, transaction| {
            if self.work(context, session)? {
                session.settle()?;
                let edited = session.records.skills.values().flat_map(|record| record.files.keys());
                let private = edited.filter(|path| session.records.is_private(path));
                transaction.take_in(
                    &self.checkout,
                    &self.tip,
                    &private.chain(&self.uncommitted).cloned().collect(),
                )
            } else {
                transaction.pause(self.marker.clone(), self.uncommitted.clone());
                Ok(())
            }
        })
    }
}
