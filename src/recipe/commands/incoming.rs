//! What an upgrade takes from upstream: its files, its setup and its pending migrations.

use std::collections::{BTreeMap, BTreeSet};

use super::{RecipeContext, migration_log, migrations};
use crate::object::TreePath;
use crate::recipe::directive::{Action, Purpose};
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::run::Call;
use crate::recipe::session::{Interpreter, RecipeSkill};
use crate::recipe::upstream::{Description, Marker, Migration};
use crate::recipe::worktree::{File, Worktree};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices, pluralize};

/// From so many pending migrations or commits on, starting afresh is likely less work.
const MANY_MIGRATIONS: usize = 5;

const MANY_COMMITS: usize = 100;

/// The files that differ between two commits, in each.
type Sides = [BTreeMap<TreePath, File>; 2];

pub(crate) struct Incoming {
    /// The last of upstream's commits that `HEAD` has.
    pub(crate) base: String,
    /// From the marker's commit to that one. `undo` takes these back, and leaves `HEAD` where it is.
    unstamped: Sides,
    files: Sides,
    setup: Vec<Call>,
    migrations: Vec<(Migration, Call)>,
    pub(crate) data: BTreeSet<TreePath>,
    advice: Notices,
}

impl Incoming {
    pub(crate) fn new(
        context: &RecipeContext<'_>,
        checkout: &Checkout,
        (tip, description): (&Tip, &Description),
        stack: &[RecipeSkill],
    ) -> Result<Self> {
        let base = checkout.common_commit(&checkout.head()?, &tip.commit).ok_or_else(|| {
            let message = format!("the project shares no history with upstream's commit {:.12}", tip.commit);
            Error::invalid(message, "name the right one with `--upstream`, or start afresh with `skillstow recipe rebuild`")
        })?;
        let sides = |from: &str, to: &str| {
            let changed = checkout.changed(from, Some(to))?;
            Ok::<_, Error>([checkout.files_at(from, &changed)?, checkout.files_at(to, &changed)?])
        };
        let tree = Worktree::open(&context.root)?;
        let marker = Marker::load(&tree)?;
        let stamped = marker
            .as_ref()
            .and_then(|marker| checkout.common_commit(&marker.upstream.as_ref()?.commit, &base));
        // This upgrade may be what mends a faulty description.
        let current = Description::of(&tree).unwrap_or_default();
        let mut in_code = current.ids();
        if marker.is_none() {
            in_code.extend(Description::at(checkout, &base)?.ids());
        }
        let pending = migrations::pending(context, description, marker.as_ref(), &in_code)?;
        let mut incoming = Self {
            unstamped: stamped
                .filter(|stamped| *stamped != base)
                .map(|stamped| sides(&stamped, &base))
                .transpose()?
                .unwrap_or_default(),
            files: sides(&base, &tip.commit)?,
            setup: description.setup(&tip.commit),
            migrations: pending
                .into_iter()
                .map(|migration| {
                    (
                        migration.clone(),
                        Call::of_upstream(&tip.commit, &migration.run, Purpose::Migration),
                    )
                })
                .collect(),
            // The old data may be what a migration moves.
            data: &description.data()? | &current.data()?,
            base,
            advice: Notices::default(),
        };
        incoming.advise(checkout.distance(&incoming.base, &tip.commit), description, stack);
        incoming.check_data(context).map(|()| incoming)
    }

    fn advise(&mut self, distance: usize, description: &Description, stack: &[RecipeSkill]) {
        if distance > 0 {
            let message = "git's `HEAD` moves to upstream's commit, or to a merge with it; `git reset ORIG_HEAD` takes that back, and `undo` does not";
            self.advice.warn(Code::MovesHead, message);
        }
        if self.migrations.len() >= description.rebuild_after.unwrap_or(MANY_MIGRATIONS).max(1)
            || distance >= MANY_COMMITS
        {
            let behind = format!(
                "{} and {}",
                pluralize(distance, "commit"),
                pluralize(self.migrations.len(), "migration")
            );
            self.advice.warn(Code::FarBehind, format!("the project is {behind} behind; `skillstow recipe rebuild DIR` may well be less work"));
        }
        for skill in stack {
            let copies = skill.steps.iter().flat_map(|step| {
                if let Action::Copy { files, .. } = &step.action { &files[..] } else { &[] }
            });
            for path in copies.flat_map(|[_, to]| {
                self.files[1].keys().filter(move |path| {
                    to == *path || (to.contains(path) && skill.entry.replaced.contains(path))
                })
            }) {
                self.advice.warn(
                    Code::Overwritten,
                    format!(
                        "upstream has changed `{path}`, which `{}` overwrites with its own",
                        skill.id
                    ),
                );
            }
        }
    }

    fn check_data(&self, context: &RecipeContext<'_>) -> Result<()> {
        let Some(link) = migration_log::linked_data(context, &self.data)
            .filter(|_| !self.migrations.is_empty() && !context.options.allow_unsaved_data)
        else {
            return Ok(());
        };
        let message = format!(
            "the data at `{link}` is beyond a link, so a failed migration could not be taken back; back it up first"
        );
        Err(Error::refused(
            Need::rerun(Code::UnsavedData, message, &["--allow-unsaved-data"]),
            "back it up",
        ))
    }

    pub(crate) fn bring_in(
        &self,
        context: &RecipeContext<'_>,
        session: &mut Interpreter<'_>,
    ) -> Result<()> {
        session.transcript.notices.append(self.advice.clone());
        session.named.extend(self.data.iter().cloned());
        // What conflicts here has been settled by whoever pulled it.
        session.bring_in(&self.unstamped)?;
        let conflicts = session.bring_in(&self.files)?;
        if !conflicts.is_empty() {
            let names = Vec::from_iter(conflicts.iter().map(|path| format!("`{path}`"))).join(", ");
            let message = format!(
                "upstream has changed {names} where the project has changes that belong to no skill; take those back, or make them a skill with `skillstow recipe capture NAME`"
            );
            return Err(Error::refused(
                Need::manual(Code::Conflict, message),
                "take those changes back",
            ));
        }
        for call in &self.setup {
            session
                .execute(call)
                .map_err(|error| failed(Code::SetupFailed, "upstream's setup", error))?;
        }
        for (migration, call) in &self.migrations {
            let id = &migration.id;
            migration_log::run(context, session, migration, call).map_err(|error| {
                failed(Code::MigrationFailed, &format!("the migration `{id}`"), error)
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
