//! The rules of the assignment registry that need history: who may write, and what may be frozen at.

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

type Registry = BTreeMap<Subject, (Assignment, Option<RoleName>)>;

/// The assignments that `after` changes although `signer` is not their writer, with that writer.
///
/// Anyone may sign what merging `parents` gives by itself. A revoked writer guards nothing, so that
/// a lost key locks nobody out.
pub(super) fn trespasses(
    parents: &[SnapshotId],
    after: &Catalog<'_>,
    signer: impl FnOnce() -> Result<Option<Fingerprint>>,
) -> Result<BTreeSet<(Subject, Fingerprint)>> {
    let expected = automatic(after.store, parents)?;
    // A test disarms this, to make the history that it must then refuse.
    if !expected.iter().any(has_writer) || failpoint("check-writers").is_err() {
        return Ok(BTreeSet::new());
    }
    let (signer, actual) = (signer()?, after.registry().unwrap_or_default());
    let guards = expected
        .iter()
        .flatten()
        .filter_map(|(subject, (assignment, _))| Some((subject, assignment.writer.as_ref()?)));
    let broken = guards.filter(|(subject, writer)| {
        signer.as_ref() != Some(writer)
            && !after.trust.revoked_keys.contains_key(writer)
            && expected.iter().any(|registry| registry.get(subject) != actual.get(subject))
    });
    Ok(broken.map(|(subject, writer)| (subject.clone(), writer.clone())).collect())
}

/// The registry that `parents` merge into, once for each way to decide conflicts.
fn automatic(store: &Store, parents: &[SnapshotId]) -> Result<Vec<Registry>> {
    let registry = |catalog: Catalog<'_>| catalog.registry().unwrap_or_default();
    if let Ok(each) = parents
        .iter()
        .map(|parent| Catalog::at(store, Some(*parent)).map(registry))
        .collect::<Result<Vec<_>>>()
        && (each.len() < 2 || !each.iter().any(has_writer))
    {
        return Ok(each);
    }
    let history = History::load(store, parents.iter().copied())?;
    [Side::Ours, Side::Theirs]
        .into_iter()
        .map(|side| Ok(registry(merge_revisions(store, &history, parents, side)?.catalog)))
        .collect()
}

fn has_writer(registry: &Registry) -> bool {
    registry.values().any(|(assignment, _)| assignment.writer.is_some())
}

pub(crate) fn not_the_writer(subject: &Subject, writer: &Fingerprint) -> Need {
    Need::manual(
        Code::NotWriter,
        format!(
            "only {writer} may change the assignment of the {subject}; ask them, or revoke that key if it is lost"
        ),
    )
}

/// Only history has been admitted, so an assignment may be frozen at nothing else.
pub(super) fn strange_revisions(
    parents: &[SnapshotId],
    before: &Catalog<'_>,
    after: &Catalog<'_>,
) -> Result<Vec<String>> {
    let [old, new] = [before, after].map(|side| side.frozen_revisions().unwrap_or_default());
    if parents.is_empty() || new.is_subset(&old) {
        return Ok(Vec::new());
    }
    let history = History::load(after.store, parents.iter().copied())?;
    let strange = new.difference(&old).filter(|at| !history.contains(**at));
    Ok(strange
        .map(|at| {
            format!("an assignment is frozen at {at:.12}, which is no revision of this history")
        })
        .collect())
}
