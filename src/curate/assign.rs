//! Changing which sets a target or a role gets.

use std::collections::BTreeSet;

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
    /// To remove none is to remove all.
    pub(crate) sets: BTreeSet<SetName>,
    pub(crate) at: Amendment<SnapshotId>,
    pub(crate) writer: Amendment<Fingerprint>,
}

impl Reassignment {
    pub(crate) fn change(&self, assignment: &mut Assignment, head: &Catalog<'_>) -> Result<()> {
        self.at.apply(&mut assignment.at);
        self.writer.apply(&mut assignment.writer);
        if self.direction == Direction::Add {
            let revision = if assignment.at.is_some() {
                &Catalog::at(head.store, assignment.at)?
            } else {
                head
            };
            // An old revision is no way round what has been decided since.
            let current = head.sets()?;
            let is_deprecated = |name: &&SetName| {
                current.get(name).is_some_and(|set| set.state == Some(SetState::Deprecated))
            };
            self.sets
                .difference(&assignment.sets)
                .filter(is_deprecated)
                .try_for_each(|name| head.approved_set(name).map(drop))?;
            assignment.sets.extend(self.sets.iter().cloned());
            let in_revision = |error: Error| match assignment.at {
                Some(at) => Error::new(
                    error.kind(),
                    format!("in revision {at:.12}, {error}"),
                    "choose another with `--at`, or head with `--follow`",
                ),
                None => error,
            };
            return assignment
                .sets
                .iter()
                .try_for_each(|name| revision.approved_set(name).map(drop).map_err(in_revision));
        }
        if let Some(name) = self.sets.difference(&assignment.sets).next() {
            let hint = suggest(
                name.as_str(),
                assignment.sets.iter().map(SetName::as_str),
                "see `skillstow assignment list`",
            );
            return Err(Error::not_found(format!("the set `{name}` is not assigned there"), hint));
        }
        assignment.sets.retain(|name| !self.sets.is_empty() && !self.sets.contains(name));
        assignment.at.take_if(|_| assignment.sets.is_empty());
        Ok(())
    }

    pub(crate) fn message(&self, whom: &str) -> String {
        let sets = self.sets.iter().map(SetName::as_str).collect::<Vec<_>>().join(", ");
        match self.direction {
            _ if sets.is_empty() => format!("Change the assignment of {whom}"),
            Direction::Add => format!("Assign {sets} to {whom}"),
            Direction::Remove => format!("Unassign {sets} from {whom}"),
        }
    }
}

pub(crate) struct Assign {
    pub(crate) change: Reassignment,
    pub(crate) targets: Vec<String>,
    pub(crate) roles: Vec<RoleName>,
    /// Of the targets, if not this machine's.
    pub(crate) profile: Option<ProfileName>,
}

impl Edit for Assign {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (catalog, is_adding) =
            (session.draft.base.clone(), self.change.direction == Direction::Add);
        if let Amendment::Set(writer) = &self.change.writer {
            session.check_writer(writer)?;
        }
        for name in BTreeSet::from_iter(&self.roles) {
            if let Some(unknown) = catalog.known_role(name).err().filter(|_| is_adding) {
                let near =
                    unknown.hint().split_once('?').map(|(question, _)| format!("; {question}?"));
                near.into_iter().for_each(|near| {
                    session
                        .notices
                        .warn(Code::NewRole, format!("this starts the role `{name}`{near}"))
                });
            }
            let mut assignment = if is_adding {
                catalog.roles()?.remove(name).unwrap_or_default()
            } else {
                catalog.known_role(name)?
            };
            self.change.change(&mut assignment, &catalog)?;
            session.draft.edit(CatalogDir::Roles.path(name), |stored| *stored = assignment)?;
        }
        let mut names = BTreeSet::new();
        session.edit_profile(self.profile.as_ref(), |session, profile| {
            for typed in &self.targets {
                names.extend(if is_adding {
                    session.find_or_add(profile, typed)?
                } else {
                    profile.find(typed, &session.settings, session.environment)?
                });
            }
            let mut targets = profile.targets.iter_mut().filter(|(name, _)| names.contains(*name));
            targets.try_for_each(|(_, target)| self.change.change(&mut target.assignment, &catalog))
        })?;
        let whom: Vec<_> = names
            .iter()
            .map(TargetName::as_str)
            .chain(self.roles.iter().map(RoleName::as_str))
            .collect();
        Ok(self.change.message(&whom.join(", ")))
    }
}

impl Session<'_> {
    /// A mistyped key would lock everyone out.
    fn check_writer(&self, writer: &Fingerprint) -> Result<()> {
        if self.draft.trust.signers.contains_key(writer)
            || self.current_signer()?.is_some_and(|own| own.fingerprint == *writer)
        {
            return Ok(());
        }
        Err(Error::not_found(
            format!("{writer} is not a signer of this catalog"),
            "see `skillstow signer list`, or run `skillstow signer add KEY`",
        ))
    }
}
