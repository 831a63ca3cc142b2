//! The rules for assignments that need history to check: only an assignment's writer may change it,
//! and it may be frozen only at a revision of this history.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::merge::merge_revisions;
use crate::catalog::{Assignment, Catalog, RoleName, Subject};
use crate::object::SnapshotId;
use crate::store::{History, Store};
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::failpoint::failpoint;
use crate::util::merge3::Side;
use crate::util::notice::Need;

/// The assignment of every role and target, with the role that a target also has.
type Registry = BTreeMap<Subject, (Assignment, Option<RoleName>)>;

/// Returns the assignments that `after` changes although `signer` is not their writer, each with
/// that writer.
///
/// Anyone may sign what merging `parents` gives by itself. A revoked writer guards nothing, so that
/// a lost key locks nobody out.
pub(super) fn unauthorized_changes(
    parents: &[SnapshotId],
    after: &Catalog<'_>,
    signer: impl FnOnce() -> Result<Option<Fingerprint>>,
) -> Result<BTreeSet<(Subject, Fingerprint)>> {
    let merged = merged_registries(after.store, parents)?;
    // A test switches this check off, to make a history that must then be refused.
    if !merged.iter().any(has_writer) || failpoint("check-writers").is_err() {
        return Ok(BTreeSet::new());
    }
    let signer = signer()?;
    let actual = after.registry().unwrap_or_default();

    let mut unauthorized = BTreeSet::new();
    for (subject, (assignment, _)) in merged.iter().flatten() {
        let Some(writer) = &assignment.writer else {
            continue;
        };
        let may_change =
            signer.as_ref() == Some(writer) || after.trust.revoked_keys.contains_key(writer);
        let is_changed = merged
            .iter()
            .any(|registry| registry.get(subject) != actual.get(subject));
        if is_changed && !may_change {
            unauthorized.insert((subject.clone(), writer.clone()));
        }
    }
    Ok(unauthorized)
}

/// Returns the registry that `parents` merge into, once for each side that could win conflicts.
fn merged_registries(store: &Store, parents: &[SnapshotId]) -> Result<Vec<Registry>> {
    let registry_of = |catalog: Catalog<'_>| catalog.registry().unwrap_or_default();
    let of_parents: Result<Vec<_>> = parents
        .iter()
        .map(|parent| Catalog::at(store, Some(*parent)).map(registry_of))
        .collect();
    // A merge is slow, and is needed only if there are several parents and some writer.
    if let Ok(of_parents) = of_parents
        && (of_parents.len() < 2 || !of_parents.iter().any(has_writer))
    {
        return Ok(of_parents);
    }
    let history = History::load(store, parents.iter().copied())?;
    let mut merged = Vec::new();
    for winner in [Side::Ours, Side::Theirs] {
        merged.push(registry_of(
            merge_revisions(store, &history, parents, winner)?.catalog,
        ));
    }
    Ok(merged)
}

fn has_writer(registry: &Registry) -> bool {
    registry
        .values()
        .any(|(assignment, _)| assignment.writer.is_some())
}

pub(crate) fn not_the_writer(subject: &Subject, writer: &Fingerprint) -> Need {
    let message = format!(
        "only {writer} may change the assignment of the {subject}; \
         ask them, or revoke that key if it is lost"
    );
    Need::manual(Code::NotWriter, message)
}

/// Returns a message for each assignment that is newly frozen at a revision outside this history.
/// The signatures of such a revision have never been checked.
pub(super) fn frozen_outside_history(
    parents: &[SnapshotId],
    before: &Catalog<'_>,
    after: &Catalog<'_>,
) -> Result<Vec<String>> {
    let old = before.frozen_revisions().unwrap_or_default();
    let new = after.frozen_revisions().unwrap_or_default();
    if parents.is_empty() || new.is_subset(&old) {
        return Ok(Vec::new());
    }
    let history = History::load(after.store, parents.iter().copied())?;
    let mut faults = Vec::new();
    for at in new.difference(&old) {
        if !history.contains(*at) {
            faults.push(format!(
                "an assignment is frozen at {at:.12}, which is no revision of this history"
            ));
        }
    }
    Ok(faults)
}
