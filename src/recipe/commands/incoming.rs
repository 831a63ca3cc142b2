//! Works out what an upgrade takes from upstream, and brings it in: files, setup and pending
//! migrations.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::context::RecipeContext;
use super::{migration_log, migrations};
use crate::object::TreePath;
use crate::recipe::call::Call;
use crate::recipe::dependency::installer_of;
use crate::recipe::description::{Description, Migration};
use crate::recipe::directive::{Action, CopiedPath, Purpose};
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::interpreter::Interpreter;
use crate::recipe::marker::Marker;
use crate::recipe::skill::RecipeSkill;
use crate::recipe::upstream::CommitDiff;
use crate::recipe::worktree::Worktree;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices, pluralize};

/// From this many pending migrations on, a rebuild is likely less work than an upgrade.
const MANY_MIGRATIONS: usize = 5;

/// The same holds from this many new commits on.
const MANY_COMMITS: usize = 100;

/// All that an upgrade to one commit brings into the project.
pub(super) struct Incoming {
    commit: String,
    /// The last of upstream's commits that `HEAD` has.
    pub(super) base: String,
    /// The changes from the marker's commit to `base`. The files may lack them, since `undo` takes
    /// an upgrade's files back and leaves `HEAD` where it is.
    unstamped: CommitDiff,
    /// The changes from `base` to the new commit.
    files: CommitDiff,
    setup: Vec<Call>,
    /// Whether the new code is set up and built with the same commands as the old.
    builds_as_before: bool,
    migrations: Vec<(Migration, Call)>,
    /// The paths that the old or the new description declares as data.
    pub(super) data: BTreeSet<TreePath>,
    /// The warnings to show with the plan.
    advice: Notices,
}

/// Returns the files that differ between two commits.
fn commit_diff(checkout: &Checkout, from: &str, to: &str) -> Result<CommitDiff> {
    let changed = checkout.changed(from, Some(to))?;
    Diff::new(from, to).try_map(|commit| checkout.files_at(commit, &changed))
}

impl Incoming {
    /// Compares the project with `tip`, which has `description`. `stack` has the skills that will
    /// be replayed on it.
    pub(super) fn new(
        context: &RecipeContext<'_>,
        checkout: &Checkout,
        tip: &Tip,
        description: &Description,
        stack: &[RecipeSkill],
    ) -> Result<Self> {
        let Some(base) = checkout.common_commit(&checkout.head()?, &tip.commit) else {
            return Err(Error::invalid(
                format!(
                    "the project shares no history with upstream's commit {:.12}",
                    tip.commit
                ),
                "name the right one with `--upstream`, or start afresh with `skillstow recipe \
                 rebuild`",
            ));
        };
        let tree = Worktree::open(&context.root)?;
        let marker = Marker::load(&tree)?;
        // This upgrade may be what mends a faulty description.
        let current = Description::of(&tree).unwrap_or_default();

        let mut in_code = current.ids();
        if marker.is_none() {
            in_code.extend(Description::at(checkout, &base)?.ids());
        }
        let mut migrations = Vec::new();
        for migration in migrations::pending(context, description, marker.as_ref(), &in_code)? {
            let call = Call::of_upstream(&tip.commit, &migration.run, Purpose::Migration);
            migrations.push((migration.clone(), call));
        }

        let mut unstamped = CommitDiff::default();
        if let Some(Marker {
            upstream: Some(stamped),
            ..
        }) = &marker
            && let Some(stamped) = checkout.common_commit(&stamped.commit, &base)
            && stamped != base
        {
            unstamped = commit_diff(checkout, &stamped, &base)?;
        }
        let files = commit_diff(checkout, &base, &tip.commit)?;
        let mut data = description.data()?;
        // The old data may be what a migration moves.
        data.extend(current.data()?);

        let distance = checkout.distance(&base, &tip.commit);
        let setup = description.setup(&tip.commit);
        let mut incoming = Self {
            commit: tip.commit.clone(),
            base,
            unstamped,
            files,
            setup,
            builds_as_before: description.builds_like(&current),
            migrations,
            data,
            advice: Notices::default(),
        };
        incoming.advise(distance, description);
        incoming.warn_of_overwritten_files(stack);
        incoming.check_data(context)?;
        Ok(incoming)
    }

    /// Warns that `HEAD` moves by `distance` commits, and suggests a rebuild if the project is far
    /// behind.
    fn advise(&mut self, distance: usize, description: &Description) {
        if distance > 0 {
            let message = "git's `HEAD` moves to upstream's commit, or to a merge with it; `git \
                           reset ORIG_HEAD` takes that back, and `undo` does not";
            self.advice.warn(Code::MovesHead, message);
        }
        let many_migrations = description.rebuild_after.unwrap_or(MANY_MIGRATIONS).max(1);
        if self.migrations.len() >= many_migrations || distance >= MANY_COMMITS {
            let message = format!(
                "the project is {} and {} behind; `skillstow recipe rebuild DIR` may well be less \
                 work",
                pluralize(distance, "commit"),
                pluralize(self.migrations.len(), "migration")
            );
            self.advice.warn(Code::FarBehind, message);
        }
    }

    /// Warns of each file that upstream has changed and that a skill replaces with a copy of its
    /// own.
    fn warn_of_overwritten_files(&mut self, stack: &[RecipeSkill]) {
        for skill in stack {
            for step in &skill.steps {
                let Action::Copy { files, .. } = &step.action else {
                    continue;
                };
                for CopiedPath { to, .. } in files {
                    let is_overwritten = |path: &&TreePath| {
                        to == *path || (to.contains(path) && skill.entry.replaced.contains(*path))
                    };
                    for path in self.files.after.keys().filter(is_overwritten) {
                        let message = format!(
                            "upstream has changed `{path}`, which `{}` overwrites with its own",
                            skill.id
                        );
                        self.advice.warn(Code::Overwritten, message);
                    }
                }
            }
        }
    }

    /// Fails if a migration is pending and no snapshot can hold the data, unless the user allows
    /// that.
    fn check_data(&self, context: &RecipeContext<'_>) -> Result<()> {
        if self.migrations.is_empty() || context.options.allow_unsaved_data {
            return Ok(());
        }
        let Some(link) = migration_log::linked_data(context, &self.data) else {
            return Ok(());
        };
        let message = format!(
            "the data at `{link}` is beyond a link, so a failed migration could not be taken \
             back; back it up first"
        );
        Err(Error::refused(
            Need::rerun(Code::UnsavedData, message, &["--allow-unsaved-data"]),
            "back it up",
        ))
    }

    /// Merges upstream's files into the project, and runs its setup and pending migrations.
    ///
    /// `lock_files` may still list the dependencies of the skills that have been taken off.
    pub(super) fn bring_in(
        &self,
        context: &RecipeContext<'_>,
        interpreter: &mut Interpreter<'_>,
        mut lock_files: BTreeSet<TreePath>,
    ) -> Result<()> {
        interpreter.transcript.notices.append(self.advice.clone());
        interpreter.can_build_again &= self.builds_as_before;
        interpreter.named.extend(self.data.iter().cloned());
        // What conflicts here has been settled by whoever pulled it.
        interpreter.bring_in(&self.unstamped)?;
        let mut conflicts = interpreter.bring_in(&self.files)?;
        // Only a setup can refuse such a lock file, since the skills put their dependencies back.
        if self.setup.is_empty() {
            lock_files.clear();
        }
        // The package manager adds the project's own dependencies to upstream's lock file again.
        for path in conflicts.extract_if(.., |path| installer_of(path).is_some()) {
            interpreter
                .tree
                .write(&path, self.files.after.get(&path).cloned())?;
            lock_files.insert(path);
        }
        let installers: Vec<_> = lock_files
            .iter()
            .filter_map(installer_of)
            .map(|command| Call::of_upstream(&self.commit, &command, Purpose::Change))
            .map(Call::into_build)
            .collect();
        if !conflicts.is_empty() {
            let names = conflicts.iter().map(|path| format!("`{path}`")).join(", ");
            let message = format!(
                "upstream has changed {names} where the project has changes that belong to no \
                 skill; take those back, or make them a skill with `skillstow recipe capture \
                 NAME`"
            );
            return Err(Error::refused(
                Need::manual(Code::Conflict, message),
                "take those changes back",
            ));
        }
        for call in installers.iter().chain(&self.setup) {
            interpreter
                .execute(call)
                .map_err(|error| failed(Code::SetupFailed, "setting up upstream's code", error))?;
        }
        for (migration, call) in &self.migrations {
            let id = &migration.id;
            migration_log::run(context, interpreter, migration, call).map_err(|error| {
                failed(
                    Code::MigrationFailed,
                    &format!("the migration `{id}`"),
                    error,
                )
            })?;
        }
        Ok(())
    }
}

/// Says which of upstream's commands an error came from, unless it is an interruption.
fn failed(code: Code, what: &str, error: Error) -> Error {
    match error.need() {
        Some(_) => error,
        None => Error::refused(Need::manual(code, format!("{what}: {error}")), error.hint()),
    }
}
