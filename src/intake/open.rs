//! Opens a source, either as the user typed it or as the catalog records it.

use std::collections::BTreeSet;

use super::options::FetchOptions;
use super::upstream_catalog::open_catalog;
use crate::catalog::{SourceName, SourceRecord};
use crate::curate::source_location::{locate, source_at};
use crate::folder::intake::Limits;
use crate::git::without_credentials;
use crate::home::overlap_check::refuse_overlap;
use crate::home::{Home, HomeState};
use crate::source::{Location, ParsedSource, Source};
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::error::{Cause, Error, Result};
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

/// Finds a source of the catalog by its name, by its name without the final digits, or by its
/// address.
pub(crate) fn named_source(
    home: &Home,
    current: &HomeState<'_>,
    typed: &str,
) -> Result<(SourceName, SourceRecord)> {
    let sources = current.catalog.sources()?;
    let parsed = ParsedSource::parse(typed, &home.environment).ok();
    let mut matches = Vec::new();
    for (name, record) in &sources {
        let has_name = name.as_str() == typed
            || name
                .as_str()
                .rsplit_once('-')
                .is_some_and(|(label, _)| label == typed);
        let has_address = parsed.as_ref().is_some_and(|parsed| {
            locate(name, record, &current.settings, &home.environment)
                .is_ok_and(|location| location.identity() == parsed.location.identity())
        });
        if has_name || has_address {
            matches.push((name, record));
        }
    }
    match matches[..] {
        [(name, record)] => Ok((name.clone(), record.clone())),
        [] => {
            let names = sources.iter().map(|(name, _)| name.as_str());
            Err(Error::not_found(
                format!("the catalog has no source `{}`", without_credentials(typed)),
                suggest(typed, names, "see `skillstow source list`"),
            ))
        }
        _ => Err(Error::invalid(
            format!("several sources are called `{typed}`"),
            "give the whole name, from `skillstow source list`",
        )),
    }
}

/// A source that was opened from what the user typed.
pub(super) struct OpenedSource {
    /// The reading of the typed text that worked.
    pub(super) parsed: ParsedSource,
    pub(super) source: Source,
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
    let mut parsed = if may_be_source_name(home, typed)
        && let Ok((name, record)) = named_source(home, current, typed)
    {
        ParsedSource::whole(locate(
            &name,
            &record,
            &current.settings,
            &home.environment,
        )?)
    } else {
        ParsedSource::parse(typed, &home.environment)?
    };
    if let Location::Folder(path) = &parsed.location {
        refuse_overlap(("source", path), ("home", home.store.layout().root()))?;
    }

    let limits = current.catalog.policy()?.limits;
    let mut first_failure = None;
    loop {
        let location = parsed.location.clone().with_plugin(options.plugin.clone());
        let (name, record) = source_at(
            &current.catalog,
            &current.settings,
            &home.environment,
            &location,
        )?;
        let pinned = pinned_location(&location, &name, &record)?;
        let signers = record
            .signers
            .iter()
            .chain(&options.trust)
            .cloned()
            .collect();
        let failure = match open_source(home, &pinned, &signers, &limits) {
            Ok(mut source) => {
                source.location = location;
                return Ok(OpenedSource {
                    parsed,
                    source,
                    record,
                });
            }
            Err(failure) => failure,
        };
        let Some(alternative) = parsed.alternative(&failure) else {
            // If git found nothing but a web server answered, the server's error says more.
            let server_answered = matches!(location, Location::Web(_))
                && !matches!(failure.cause(), Cause::Request(_));
            return Err(if server_answered {
                failure
            } else {
                first_failure.unwrap_or(failure)
            });
        };
        parsed = alternative;
        first_failure.get_or_insert(failure);
    }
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
