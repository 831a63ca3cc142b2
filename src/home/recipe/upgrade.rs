//! Bringing in upstream beneath the skills.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::{Job, Rehearsal, Run};
use super::{Context, RecipeOptions, RecipePlan};
use crate::base::error::{Error, Result};
use crate::base::notice::{Need, Notices, counted};
use crate::home::Home;
use crate::object::TreePath;
use crate::recipe::directive::Purpose;
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::run::Call;
use crate::recipe::session::{Ingredient, Session};
use crate::recipe::upstream::{Description, Marker};
use crate::recipe::worktree::{File, Worktree};

/// From so many pending migrations or commits on, starting afresh is likely less work.
const MANY_MIGRATIONS: usize = 5;
const MANY_COMMITS: usize = 100;

struct Upgrade {
    checkout: Checkout,
    tip: Tip,
    /// The new upstream's.
    description: Description,
    /// What it stamps.
    marker: Marker,
    stack: Vec<Ingredient>,
    leaving: Vec<Ingredient>,
    /// Unset if an earlier command has brought it in, and this one finishes.
    incoming: Option<Incoming>,
    keep_going: bool,
    is_needless: bool,
}

struct Incoming {
    /// The files that upstream has changed, before and after.
    files: [BTreeMap<TreePath, File>; 2],
    migrations: Vec<(String, Call)>,
    data: BTreeSet<TreePath>,
    advice: Notices,
}

impl Home {
    /// Plans an upgrade: upstream's changes, its pending migrations, the skills again, the tests, and the marker.
    pub fn plan_upgrade(&self, options: RecipeOptions) -> Result<RecipePlan<'_>> {
        let context = self.recipe_context(options)?;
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
        let (head, tip) = (checkout.head()?, context.upstream_or_head(&checkout)?);
        let base = checkout.common_commit(&head, &tip.commit).ok_or_else(|| {
            Error::invalid(format!("the project shares no history with upstream's commit {:.12}", tip.commit), "name the right one with `--upstream`, or start afresh with `skillstow recipe rebuild`")
        })?;
        let (description, earlier) =
            (Description::at(&checkout, &tip.commit)?, Marker::load(&tree)?);
        // Without a marker, the checkout is taken to have been installed at the code that it has.
        let done = earlier.as_ref().map_or_else(
            || Description::at(&checkout, &base).map(|old| old.ids()),
            |marker| Ok(marker.migrations.clone()),
        )?;
        let pending =
            description.migrations.iter().filter(|migration| !done.contains(&migration.id));
        let migrations: Vec<_> = pending
            .map(|migration| {
                (
                    migration.id.clone(),
                    Call::of_upstream(&tip.commit, &migration.run, Purpose::Migration),
                )
            })
            .collect();

        let (mut advice, distance) = (Notices::default(), checkout.distance(&base, &tip.commit));
        if migrations.len() >= description.rebuild_after.unwrap_or(MANY_MIGRATIONS).max(1)
            || distance >= MANY_COMMITS
        {
            let behind = format!(
                "{} and {}",
                counted(distance, "commit"),
                counted(migrations.len(), "migration")
            );
            advice.warn("far-behind", format!("the project is {behind} behind; `skillstow recipe rebuild DIR` may well be less work"));
        }
        if earlier.is_none() && !done.is_empty() {
            advice.warn(
                "no-marker",
                format!(
                    "there is no marker, so the {} that the code already has count as done",
                    counted(done.len(), "migration")
                ),
            );
        }
        let changed = checkout.changed(&base, Some(&tip.commit))?;
        let files =
            [checkout.files_at(&base, &changed)?, checkout.files_at(&tip.commit, &changed)?];
        // The old data may be what a migration moves.
        let data = &description.data()?
            | &Description::of(&tree).and_then(|old| old.data()).unwrap_or_default();
        let (stack, marker) = (
            context.locked_stack(|_| false)?,
            Marker::new(&description, Some(tip.clone()), earlier.clone()),
        );
        let (leaving, lock) = (context.leaving(&stack, &[])?, context.project()?.lock);
        let is_pinned = |skill: &Ingredient| {
            lock.recipes.get(&skill.id).is_some_and(|old| {
                (old.tree, &old.branches) == (skill.entry.tree, &skill.entry.branches)
            })
        };
        let is_needless =
            base == tip.commit && earlier.as_ref() == Some(&marker) && stack.iter().all(is_pinned);
        let (incoming, keep_going) =
            (Some(Incoming { files, migrations, data, advice }), context.options.keep_going);
        context.plan(Upgrade {
            checkout,
            tip,
            description,
            marker,
            stack,
            leaving,
            incoming,
            keep_going,
            is_needless,
        })
    }

    /// Plans finishing an upgrade that waits. Its broken skills are tried again, as the catalog now has them.
    pub fn plan_upgrade_continue(&self, options: RecipeOptions) -> Result<RecipePlan<'_>> {
        let context = self.recipe_context(options)?;
        let paused = context
            .notes()?
            .paused
            .and_then(|paused| Some((paused.marker.upstream.clone()?, paused.marker)));
        let (tip, marker) = paused.ok_or_else(|| {
            Error::not_found(
                "no upgrade waits in this project",
                "start one with `skillstow recipe upgrade`",
            )
        })?;
        let (checkout, records) = (context.whole_repository()?, context.session(None)?.records);
        let stack = context.locked_stack(|id| {
            records.skills.get(id).is_some_and(|record| record.broken.is_some())
        })?;
        let (description, leaving) =
            (Description::at(&checkout, &tip.commit)?, context.leaving(&stack, &[])?);
        let keep_going = context.options.keep_going;
        context.plan(Upgrade {
            checkout,
            tip,
            description,
            marker,
            stack,
            leaving,
            incoming: None,
            keep_going,
            is_needless: false,
        })
    }
}

impl Upgrade {
    /// Returns whether it is complete, as opposed to waiting for a person.
    fn work(&self, session: &mut Session<'_>) -> Result<bool> {
        self.leaving.iter().try_for_each(|skill| session.remove(skill))?;
        self.stack.iter().rev().try_for_each(|skill| session.lift(&skill.id))?;
        if let Some(incoming) = &self.incoming {
            self.bring_in(session, incoming)?;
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
                "unfinished",
                message,
                &["recipe", "upgrade", "--continue"],
            ));
            return Ok(false);
        } else if !has_passed && !self.keep_going {
            return Err(Error::refused(
                Need::rerun(
                    "tests-failed",
                    "upstream's own tests fail, so the upgrade still waits",
                    &["--keep-going"],
                ),
                "mend that",
            ));
        }
        self.marker.save(&mut session.tree).map(|()| true)
    }

    fn bring_in(&self, session: &mut Session<'_>, incoming: &Incoming) -> Result<()> {
        let Incoming { files, migrations, data, advice } = incoming;
        session.transcript.notices.append(advice.clone());
        session.named.extend(data.iter().cloned());
        let conflicts = session.bring_in(files)?;
        if !conflicts.is_empty() {
            let names = Vec::from_iter(conflicts.iter().map(|path| format!("`{path}`"))).join(", ");
            let message = format!(
                "upstream has changed {names} where the project has changes that belong to no skill; take those back, or make them a skill with `skillstow recipe capture NAME`"
            );
            return Err(Error::refused(
                Need::manual("conflict", message),
                "take those changes back",
            ));
        }
        let failed = |code, what: String| {
            move |error: Error| match error.need() {
                Some(_) => error,
                None => {
                    Error::refused(Need::manual(code, format!("{what}: {error}")), error.hint())
                }
            }
        };
        for call in self.description.setup(&self.tip.commit) {
            session.execute(&call).map_err(failed("setup-failed", "upstream's setup".into()))?;
        }
        for (id, call) in migrations {
            session
                .execute(call)
                .map_err(failed("migration-failed", format!("the migration `{id}`")))?;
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
        format!("Upgrade to {release}upstream's commit {:.12}", self.tip.commit)
    }

    fn rehearse(&self, context: &Context<'_>) -> Result<Rehearsal> {
        if self.is_needless {
            return Ok(Rehearsal::default());
        }
        let rehearsal =
            Rehearsal::of(context.session(None)?, |session| self.work(session).map(drop))?;
        // Even with no file to change, there is git's `HEAD` to move.
        Ok(Rehearsal { digest: rehearsal.digest.or(Some(blake3::hash(b""))), ..rehearsal })
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        run.in_place(|session, transaction| {
            if self.work(session)? {
                session.settle()?;
                transaction.take_in(&self.checkout, &self.tip)
            } else {
                transaction.pause(self.marker.clone());
                Ok(())
            }
        })
    }
}
