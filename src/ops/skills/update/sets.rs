//! Keeps the sets that follow another catalog up to date with its members.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::location_of;
use super::report::UpdateCheck;
use crate::catalog::{SetName, SourceName};
use crate::curate::add::{Add, OnConflict};
use crate::curate::follow::Follow;
use crate::home::{Home, HomeState};
use crate::intake::fetch::fetch_source;
use crate::intake::options::AddOptions;
use crate::intake::take::{Intake, take_in};
use crate::util::error::Result;

/// Reads the members of each followed set from its catalog, and takes the new ones in.
pub(crate) fn check_followed_sets(
    home: &Home,
    current: &HomeState<'_>,
    check: &mut UpdateCheck,
) -> Result<()> {
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for (name, set) in current.catalog.sets()? {
        if let Some(source) = set.follows {
            by_source.entry(source).or_default().push(name);
        }
    }
    check.add_each(
        home,
        &Vec::from_iter(by_source),
        |(source, _)| location_of(home, current, source),
        |(source, sets), check| check_sets_of(home, current, source, sets, check),
    )
}

/// Checks the `sets` that follow `source`, unless that is pinned.
fn check_sets_of(
    home: &Home,
    current: &HomeState<'_>,
    source: &SourceName,
    sets: &[SetName],
    check: &mut UpdateCheck,
) -> Result<()> {
    let record = current.catalog.source(source)?;
    if record.is_none_or(|record| record.pin.is_some()) {
        return Ok(());
    }
    if let Err(error) = follow_sets(home, current, source, sets, check) {
        if error.is_disk_fault() {
            return Err(error);
        }
        check.notices.could_not_check(format!(
            "could not check the sets of `{source}`, which stay as they are: {error}; {}",
            error.hint()
        ));
    }
    Ok(())
}

/// Adds to `check` the edit that updates `sets` from the catalog `source`.
fn follow_sets(
    home: &Home,
    current: &HomeState<'_>,
    source: &SourceName,
    sets: &[SetName],
    check: &mut UpdateCheck,
) -> Result<()> {
    let fetched = fetch_source(home, source.as_str())?;
    let sets = fetched.members(sets)?;
    let known = current.catalog.map_all_skills(|skill| {
        skill
            .latest_origins()
            .get(source)
            .map(|origin| origin.path.to_string())
    })?;
    let known: BTreeSet<_> = known.into_iter().flatten().collect();
    let new: Vec<_> = sets
        .values()
        .flatten()
        .map(ToString::to_string)
        .filter(|id| !known.contains(id))
        .collect();
    let options = AddOptions {
        skills: new,
        on_conflict: Some(OnConflict::Skip),
        ..AddOptions::default()
    };
    let Intake {
        skills,
        findings,
        notices,
        ..
    } = if options.skills.is_empty() {
        Intake::default()
    } else {
        take_in(home, current, &fetched, &options, &[])?
    };
    check.findings.extend(findings);
    check.notices.append(notices);
    check.follows.push(Follow {
        add: Add {
            skills,
            ..fetched.addition(options)
        },
        sets,
        targets: Vec::new(),
    });
    Ok(())
}
