//! The edit of `assign` and `unassign`: changes which sets a target or a role gets.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::amend::{Amendment, Direction};
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Assignment, Catalog, ProfileName, RoleName, SetName, SetState, TargetName};
use crate::object::SnapshotId;
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

/// A change to one assignment.
#[derive(Clone, Default)]
pub(crate) struct Reassignment {
    pub(crate) direction: Direction,
    /// The sets to add or remove. A removal that names no set removes all.
    pub(crate) sets: BTreeSet<SetName>,
    /// The revision at which the assignment is frozen.
    pub(crate) at: Amendment<SnapshotId>,
    /// The only key that may change the assignment.
    pub(crate) writer: Amendment<Fingerprint>,
}

impl Reassignment {
    pub(crate) fn change(&self, assignment: &mut Assignment, head: &Catalog<'_>) -> Result<()> {
        self.at.apply(&mut assignment.at);
        self.writer.apply(&mut assignment.writer);
        match self.direction {
            Direction::Add => self.add_sets(assignment, head),
            Direction::Remove => self.remove_sets(assignment),
        }
    }

    fn add_sets(&self, assignment: &mut Assignment, head: &Catalog<'_>) -> Result<()> {
        let revision = match assignment.at {
            Some(at) => &Catalog::at(head.store, Some(at))?,
            None => head,
        };
        // A set that is deprecated today cannot be newly assigned by way of an old revision.
        let current = head.sets()?;
        for name in self.sets.difference(&assignment.sets) {
            if current
                .get(name)
                .is_some_and(|set| set.state == Some(SetState::Deprecated))
            {
                head.approved_set(name)?;
            }
        }

        assignment.sets.extend(self.sets.iter().cloned());
        for name in &assignment.sets {
            revision
                .approved_set(name)
                .map_err(|error| match assignment.at {
                    Some(at) => Error::new(
                        error.kind(),
                        format!("in revision {at:.12}, {error}"),
                        "choose another with `--at`, or head with `--follow`",
                    )
                    .with_source(error),
                    None => error,
                })?;
        }
        Ok(())
    }

    fn remove_sets(&self, assignment: &mut Assignment) -> Result<()> {
        if let Some(name) = self.sets.difference(&assignment.sets).next() {
            let assigned = assignment.sets.iter().map(SetName::as_str);
            return Err(Error::not_found(
                format!("the set `{name}` is not assigned there"),
                suggest(name.as_str(), assigned, "see `skillstow assignment list`"),
            ));
        }
        if self.sets.is_empty() {
            assignment.sets.clear();
        } else {
            assignment.sets.retain(|name| !self.sets.contains(name));
        }
        if assignment.sets.is_empty() {
            assignment.at = None;
        }
        Ok(())
    }

    /// Returns the snapshot's message for this change to the assignment of `whom`.
    pub(crate) fn message(&self, whom: &str) -> String {
        if self.sets.is_empty() {
            return format!("Change the assignment of {whom}");
        }
        let sets = self.sets.iter().join(", ");
        match self.direction {
            Direction::Add => format!("Assign {sets} to {whom}"),
            Direction::Remove => format!("Unassign {sets} from {whom}"),
        }
    }
}

/// Makes one change to the assignments of several targets and roles.
pub(crate) struct Assign {
    pub(crate) change: Reassignment,
    /// The targets, as they were typed.
    pub(crate) targets: Vec<String>,
    pub(crate) roles: Vec<RoleName>,
    /// The profile of the targets, if it is not this machine's.
    pub(crate) profile: Option<ProfileName>,
}

impl Edit for Assign {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        if let Amendment::Set(writer) = &self.change.writer {
            check_writer(session, writer)?;
        }
        for name in BTreeSet::from_iter(&self.roles) {
            self.change_role(session, name)?;
        }
        let targets = self.change_targets(session)?;

        let targets = targets.iter().map(TargetName::as_str);
        let roles = self.roles.iter().map(RoleName::as_str);
        Ok(self.change.message(&targets.chain(roles).join(", ")))
    }
}

impl Assign {
    /// Changes a role's assignment. Adding sets to an unknown role creates it.
    fn change_role(&self, session: &mut Session<'_>, name: &RoleName) -> Result<()> {
        let catalog = &session.draft.base;
        let mut assignment = match catalog.known_role(name) {
            Ok(assignment) => assignment,
            Err(error) if self.change.direction == Direction::Remove => return Err(error),
            Err(unknown) => {
                // If the name is close to another role's, the hint begins "did you mean …?".
                if let Some((question, _)) = unknown.hint().split_once('?') {
                    let message = format!("this starts the role `{name}`; {question}?");
                    session.notices.warn(Code::NewRole, message);
                }
                catalog.roles()?.remove(name).unwrap_or_default()
            }
        };
        self.change.change(&mut assignment, catalog)?;
        session
            .draft
            .edit(CatalogDir::Roles.path(name), |stored| *stored = assignment)
    }

    /// Changes the targets' assignments, and returns their names.
    fn change_targets(&self, session: &mut Session<'_>) -> Result<BTreeSet<TargetName>> {
        let mut names = BTreeSet::new();
        session.edit_profile(self.profile.as_ref(), |session, profile| {
            for typed in &self.targets {
                names.extend(match self.change.direction {
                    Direction::Add => session.find_or_add_target(profile, typed)?,
                    Direction::Remove => {
                        profile.find(typed, &session.settings, session.environment)?
                    }
                });
            }
            for (name, target) in &mut profile.targets {
                if names.contains(name) {
                    self.change
                        .change(&mut target.assignment, &session.draft.base)?;
                }
            }
            Ok(())
        })?;
        Ok(names)
    }
}

/// Refuses a writer that is no signer, because a mistyped key would lock everyone out.
fn check_writer(session: &Session<'_>, writer: &Fingerprint) -> Result<()> {
    if session.draft.trust.signers.contains_key(writer) || session.is_current_signer(writer)? {
        return Ok(());
    }
    Err(Error::not_found(
        format!("{writer} is not a signer of this catalog"),
        "see `skillstow signer list`, or run `skillstow signer add KEY`",
    ))
}
