//! Opens a source, either as the user typed it or as the catalog records it.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::attempts::{Attempts, Failure};
use super::options::FetchOptions;
use super::upstream_catalog::open_catalog;
use crate::catalog::{SourceName, SourceRecord};
use crate::curate::source_location::{locate, source_at};
use crate::folder::intake::Limits;
use crate::git::without_credentials;
use crate::home::overlap_check::refuse_overlap;
use crate::home::rules::Rules;
use crate::home::{Home, HomeState};
use crate::object::TreePath;
use crate::source::{
    Discovery, Fetcher, Location, ParsedSource, Readings, Source, latest_release_page,
};
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;
use crate::util::notice::Need;

/// Opens the source at `location`. If it is another catalog, one of `signers` must have signed it.
pub(crate) fn open_source(
    home: &Home,
    location: &Location,
    signers: &BTreeSet<Fingerprint>,
    limits: &Limits,
) -> Result<Source> {
    match location {
        Location::Catalog(address) => open_catalog(home, address, signers, limits),
        _ => Source::open(location, &home.fetcher(), limits),
    }
}

/// Like [`open_source`], at the newest version that `rules` allow. Fails with a need if they allow none.
pub(crate) fn open_allowed(
    home: &Home,
    rules: &Rules,
    location: &Location,
    signers: &BTreeSet<Fingerprint>,
    limits: &Limits,
) -> Result<Source> {
    let check_source = |location: &Location| refuse(rules.objection_to_source(location)?);
    check_source(location)?;
    let source = match location {
        Location::Catalog(address) => open_catalog(home, address, signers, limits)?,
        _ => {
            let fetcher = Fetcher {
                cutoff: rules.cutoff(),
                check_plugin_source: Some(&check_source),
                ..home.fetcher()
            };
            Source::open(location, &fetcher, limits)?
        }
    };
    let holder = source.plugin_holder.as_ref().unwrap_or(location);
    refuse(rules.objection_to_age(home, holder, source.commit.as_deref(), limits)?)?;
    Ok(source)
}

fn refuse(need: Option<Need>) -> Result<()> {
    match need {
        Some(need) => Err(Error::refused(need, "nothing was taken from there")),
        None => Ok(()),
    }
}

/// Finds a source of the catalog by its name, by its name without the final digits, or by its
/// address.
pub(crate) fn named_source(
    home: &Home,
    current: &HomeState<'_>,
    typed: &str,
) -> Result<(SourceName, SourceRecord)> {
    let sources = current.catalog.sources()?;
    let mut matches = Vec::new();
    for (name, record) in &sources {
        let label = name.as_str().rsplit_once('-').map(|(label, _)| label);
        if name.as_str() == typed || label == Some(typed) {
            matches.push((name, record));
        }
    }
    if let Ok(readings) = Readings::parse(typed, &home.environment) {
        // A skill or an anchor chooses no source, so a reading with a ref in its place goes first.
        let mut readings: Vec<_> = readings.iter().collect();
        readings.retain(|reading| reading.ignored_anchor.is_none());
        readings.sort_by_key(|reading| reading.skill.is_some());
        for reading in readings {
            let identity = reading.location.identity();
            let mut found = Vec::from_iter(&sources);
            found.retain(|(name, record)| {
                locate(name, record, &current.settings, &home.environment)
                    .is_ok_and(|location| location.identity() == identity)
            });
            for (name, record) in &found {
                if matches.iter().all(|(other, _)| *other != name) {
                    matches.push((name, record));
                }
            }
            if !found.is_empty() {
                break;
            }
        }
    }
    if matches.is_empty() {
        for (name, record) in &sources {
            let location = locate(name, record, &current.settings, &home.environment);
            if record.short_name(name) == typed
                || location.is_ok_and(|location| location.is_called(typed))
            {
                matches.push((name, record));
            }
        }
    }
    match matches[..] {
        [(name, record)] => Ok((name.clone(), record.clone())),
        [] => {
            let names: Vec<_> = sources
                .iter()
                .map(|(name, record)| record.short_name(name))
                .collect();
            let names = names.iter().map(String::as_str);
            Err(Error::not_found(
                format!("the catalog has no source `{}`", without_credentials(typed)),
                suggest(typed, names, "see `skillstow source list`"),
            ))
        }
        _ => Err(Error::invalid(
            format!(
                "several sources are called `{}`",
                without_credentials(typed)
            ),
            format!(
                "give one of their whole names: {}",
                matches.iter().map(|(name, _)| name).join(", ")
            ),
        )),
    }
}

/// A source that was opened from what the user typed.
pub(super) struct OpenedSource {
    /// The reading of the typed text that worked.
    pub(super) parsed: ParsedSource,
    pub(super) source: Source,
    /// The skills in the part of the source that was named.
    pub(super) discovery: Discovery,
    /// The catalog's record of the source.
    pub(super) record: SourceRecord,
}

/// Opens the source that `typed` names, at its pin if it has one. `typed` may be an address or the
/// name of a known source. An ambiguous address is tried under each of its readings.
pub(super) fn open_typed(
    home: &Home,
    current: &HomeState<'_>,
    typed: &str,
    options: &FetchOptions,
) -> Result<OpenedSource> {
    open_readings(home, current, readings_of(home, current, typed)?, options)
}

/// Opens the first of `readings` that works.
pub(super) fn open_readings(
    home: &Home,
    current: &HomeState<'_>,
    mut readings: Readings,
    options: &FetchOptions,
) -> Result<OpenedSource> {
    if options.as_library {
        readings = readings.likeliest.location.into_library()?.into();
    }
    if let Location::Folder(path) | Location::Library(path) = &readings.likeliest.location {
        refuse_overlap(("source", path), ("home", home.store.layout().root()))?;
    }

    let policy = current.catalog.policy()?;
    let rules = options
        .rules
        .clone()
        .unwrap_or_else(|| Rules::of(&policy, None));
    let limits = policy.limits;
    let mut attempts = Attempts::new(readings, home.options.offline);
    loop {
        let mut parsed = attempts.current().clone();
        if let Err(error) = settle_ref(home, &rules, &mut parsed, options) {
            attempts.move_on(Failure::NotOpened(error))?;
            continue;
        }
        let location = parsed.location.clone().with_plugin(options.plugin.clone());
        let (name, record) = source_at(
            &current.catalog,
            &current.settings,
            &home.environment,
            &location,
        )?;
        let mut pinned = location.clone();
        if !options.ignores_pin {
            pinned = pinned_location(&location, &name, &record)?;
        }
        let signers = record
            .signers
            .iter()
            .chain(&options.trust)
            .cloned()
            .collect();
        let failure = match open_allowed(home, &rules, &pinned, &signers, &limits) {
            Ok(mut source) => {
                if parsed.prefers_branch
                    && source.versions.tag.is_some()
                    && let Some(branch) = parsed.as_branch()
                {
                    attempts.try_branch_first(branch);
                    continue;
                }
                source.location = location;
                match discover_named(&source, &parsed, &limits) {
                    Ok(discovery) => {
                        return Ok(OpenedSource {
                            parsed,
                            source,
                            discovery,
                            record,
                        });
                    }
                    Err(error) => Failure::LacksWhatIsNamed(error),
                }
            }
            Err(error) => Failure::NotOpened(error),
        };
        attempts.move_on(failure)?;
    }
}

/// Gives `parsed` the ref that will be recorded: a whole commit id, or a range within the series of tags
/// of the one skill that is asked for.
fn settle_ref(
    home: &Home,
    rules: &Rules,
    parsed: &mut ParsedSource,
    options: &FetchOptions,
) -> Result<()> {
    refuse(rules.objection_to_source(&parsed.location)?)?;
    home.fetcher().expand_short_id(&mut parsed.location)?;
    let folder = parsed.scope.split_last().map(|(_, name)| name.to_string());
    let skill = parsed
        .skill
        .as_ref()
        .or(options.only_skill.as_ref())
        .or(folder.as_ref());
    if let Some(skill) = skill {
        let releases = home.fetcher().releases_for(&parsed.location)?;
        parsed.location.narrow_to_series(&releases, skill);
    }
    Ok(())
}

fn readings_of(home: &Home, current: &HomeState<'_>, typed: &str) -> Result<Readings> {
    if may_be_source_name(home, typed)
        && let Ok((name, record)) = named_source(home, current, typed)
    {
        return Ok(locate(&name, &record, &current.settings, &home.environment)?.into());
    }
    if let Some(page) = latest_release_page(typed, &home.environment) {
        let release = home.fetcher().latest_release(&page.url)?;
        return Readings::of_repository(release.as_str(), &home.environment);
    }
    Readings::parse(typed, &home.environment)
}

/// Finds the skills that `parsed` means. Fails if `source` lacks the path or the skill that it names.
fn discover_named(source: &Source, parsed: &ParsedSource, limits: &Limits) -> Result<Discovery> {
    let discovery = discover_at(source, &parsed.scope, limits)?;
    if let Some(skill) = &parsed.skill {
        discovery.select(source, skill)?;
    }
    Ok(discovery)
}

/// Finds the skills at `path`. A file or folder inside a skill stands for that skill, and any other
/// file for its folder.
fn discover_at(source: &Source, path: &TreePath, limits: &Limits) -> Result<Discovery> {
    let Some((parent, _)) = path.split_last() else {
        return source.discover(path, limits);
    };
    let skill_around = skill_at_or_above(source, &parent);
    if source.is_folder(path) == Some(false) {
        let discovery = source.discover(&skill_around.unwrap_or(parent), limits)?;
        if discovery.skills.is_empty() {
            return Err(Error::not_found(
                format!("`{path}` of `{}` is in no skill", source.location),
                "leave out the path, and use `--list`",
            ));
        }
        return Ok(discovery);
    }
    let discovery = source.discover(path, limits)?;
    match skill_around {
        Some(skill) if discovery.skills.is_empty() => source.discover(&skill, limits),
        _ => Ok(discovery),
    }
}

fn skill_at_or_above(source: &Source, folder: &TreePath) -> Option<TreePath> {
    let mut folder = folder.clone();
    while source.has_skill(&folder) != Ok(true) {
        (folder, _) = folder.split_last()?;
    }
    Some(folder)
}

/// Returns whether `typed` is neither an address nor an existing path.
pub(crate) fn may_be_source_name(home: &Home, typed: &str) -> bool {
    let is_path = home
        .environment
        .absolute(typed.as_ref())
        .is_some_and(|path| path.exists());
    !is_path && !typed.contains(['/', ':'])
}

/// Returns `location` at the revision that the source is pinned to, or as it is if there is no pin.
fn pinned_location(
    location: &Location,
    name: &SourceName,
    record: &SourceRecord,
) -> Result<Location> {
    let Some(pin) = &record.pin else {
        return Ok(location.clone());
    };
    location.at(pin)?.ok_or_else(|| {
        let message = format!("`{location}` is pinned without a revision, so it is not read");
        let need = Need::run(Code::Held, message, &["source", "unpin", name.as_str()]);
        Error::refused(need, "unpin it, or pin it at a revision")
    })
}
