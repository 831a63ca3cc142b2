//! Lists, adds, pins and removes the catalog's sources.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::SourceName;
use crate::curate::source::SourceEdit;
use crate::curate::source_location::{locate, path_hint};
use crate::home::overlap_check::check_places;
use crate::home::{Home, HomeState};
use crate::intake::fetch::FetchedSource;
use crate::intake::open::{named_source, open_source};
use crate::intake::options::SourcePatterns;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::platform::conventions::PathText as _;
use crate::skill::{SkillId, SkillRole};
use crate::source::{Location, Source};
use crate::util::error::{Error, Result};

/// A source that the catalog follows.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SourceInfo {
    pub(crate) name: SourceName,
    /// The source as a person would type it, such as `owner/repo`.
    pub(crate) short_name: String,
    pub(crate) kind: String,
    /// Where the source is, if this machine knows.
    pub(crate) location: Option<String>,
    pub(crate) pin: Option<String>,
    #[serde(flatten)]
    pub(crate) patterns: SourcePatterns,
    pub(crate) skills: Vec<SkillId>,
    /// Why it could not be read here, as far as that can be told without contacting it.
    pub(crate) problem: Option<String>,
}

/// Lists the catalog's sources in order of name, without contacting any.
pub(crate) fn list_sources(home: &Home) -> Result<Vec<SourceInfo>> {
    let current = home.current()?;
    let skills = current.catalog.skills()?;
    let mut sources = Vec::new();
    for (name, record) in current.catalog.sources()? {
        let location = locate(&name, &record, &current.settings, &home.environment);
        let problem = match &location {
            Ok(location) => {
                let missing = location.local_path().filter(|path| !path.exists());
                missing.map(|path| {
                    format!(
                        "`{}` is not there; {}",
                        path.with_slashes(),
                        path_hint(&name)
                    )
                })
            }
            Err(error) => Some(error.with_next_step()),
        };
        let followers = skills
            .iter()
            .filter(|skill| skill.latest_origins().contains_key(&name));
        sources.push(SourceInfo {
            problem,
            short_name: match &location {
                Ok(location) => location.short_name(),
                Err(_) => record.short_name(&name),
            },
            location: location.ok().map(|location| location.to_string()),
            skills: followers.map(|skill| skill.id.clone()).collect(),
            patterns: SourcePatterns::of(&record),
            name,
            kind: record.kind,
            pin: record.pin,
        });
    }
    Ok(sources)
}

/// Plans recording a source with its patterns, without taking any skill.
pub(crate) fn plan_source_add<'a>(
    home: &'a Home,
    fetched: &FetchedSource,
    patterns: SourcePatterns,
) -> Result<Plan<'a>> {
    // Refuse a pattern that does not compile.
    drop(patterns.matcher()?);
    let Source {
        location, signers, ..
    } = &fetched.source;
    check_places(home, &home.current()?, Some(location), [].iter())?;

    let edit = SourceEdit::Add {
        location: location.clone(),
        patterns: patterns.into(),
        signers: signers.clone(),
    };
    make_plan(home, Request::of(edit, None))
}

/// Plans forgetting a source. Its skills stay.
pub(crate) fn plan_source_remove<'a>(home: &'a Home, source: &str) -> Result<Plan<'a>> {
    let (name, _) = named_source(home, &home.current()?, source)?;
    make_plan(home, Request::of(SourceEdit::Remove(name), None))
}

/// Plans giving all of a source's skills one role. With `None`, each skill declares its own.
pub(crate) fn plan_source_role<'a>(
    home: &'a Home,
    source: &str,
    role: Option<SkillRole>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let (name, _) = named_source(home, &home.current()?, source)?;
    make_plan(home, Request::of(SourceEdit::Role(name, role), sync))
}

/// Plans keeping a source at `revision`. With `None`, it is kept where it was last seen.
pub(crate) fn plan_source_pin<'a>(
    home: &'a Home,
    source: &str,
    revision: Option<&str>,
) -> Result<Plan<'a>> {
    let current = home.current()?;
    let (name, record) = named_source(home, &current, source)?;
    let location = locate(&name, &record, &current.settings, &home.environment)?;
    let pin = match revision {
        Some(revision) => {
            let at = location.at(revision)?.ok_or_else(|| {
                Error::invalid(
                    format!(
                        "a source of the kind `{}` has no revisions to choose from",
                        record.kind
                    ),
                    "pin it without one, which stops its updates",
                )
            })?;
            // A tag can move, and its commit cannot.
            open_source(
                home,
                &at,
                &record.signers,
                &current.catalog.policy()?.limits,
            )?
            .commit
        }
        None => last_seen_commit(&current, &name)?,
    };
    let pin = pin.unwrap_or_else(|| Location::UNMOVED.into());
    make_plan(home, Request::of(SourceEdit::Pin(name, Some(pin)), None))
}

/// Plans letting a source move again.
pub(crate) fn plan_source_unpin<'a>(home: &'a Home, source: &str) -> Result<Plan<'a>> {
    let (name, _) = named_source(home, &home.current()?, source)?;
    make_plan(home, Request::of(SourceEdit::Pin(name, None), None))
}

/// Returns the revision at which all of a source's skills were last seen, if they agree on one.
fn last_seen_commit(current: &HomeState<'_>, name: &SourceName) -> Result<Option<String>> {
    let skills = current.catalog.skills()?;
    let origins = skills.iter().filter_map(|skill| {
        skill
            .record
            .origins
            .get(name)
            .or(skill.record.offers.get(name))
    });
    let mut commits: BTreeSet<_> = origins.map(|origin| origin.commit.clone()).collect();
    Ok(if commits.len() == 1 {
        commits.pop_first().flatten()
    } else {
        None
    })
}
