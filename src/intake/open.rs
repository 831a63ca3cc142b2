//! Opens a source, as it was typed or as the catalog records it.

use std::collections::BTreeSet;

use super::options::FetchOptions;
use super::upstream_catalog::open_catalog;
use crate::catalog::{SourceName, SourceRecord};
use crate::curate::source::{locate, source_at};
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

/// Opens a source at its pin, and settles what its spelling leaves open. The name of a known one will do.
pub(crate) fn open_typed(
    home: &Home,
    current: &HomeState<'_>,
    typed: &str,
    options: &FetchOptions,
) -> Result<(ParsedSource, Source, SourceRecord)> {
    let is_path = home.environment.absolute(typed.as_ref()).is_some_and(|path| path.exists());
    let mut spelling = match named_source(home, current, typed)
        .ok()
        .filter(|_| !is_path && !typed.contains(['/', ':']))
    {
        Some((name, record)) => {
            ParsedSource::whole(locate(&name, &record, &current.settings, &home.environment)?)
        }
        None => ParsedSource::parse(typed, &home.environment)?,
    };
    if let Location::Folder(path) = &spelling.location {
        refuse_overlap(("source", path), ("home", home.store.layout().root()))?;
    }
    let (limits, mut first_failure) = (current.catalog.policy()?.limits, None);
    loop {
        let location = spelling.location.clone().with_plugin(options.plugin.clone());
        let (name, record) =
            source_at(&current.catalog, &current.settings, &home.environment, &location)?;
        let pinned = record.pin.as_ref().map(|pin| location.at(pin)).transpose()?;
        if pinned == Some(None) {
            let message = format!("`{location}` is pinned without a revision, so it is not read");
            return Err(Error::refused(
                Need::run(Code::Held, message, &["source", "unpin", name.as_str()]),
                "unpin it, or pin it at a revision",
            ));
        }
        let pinned = pinned.flatten();
        let signers = record.signers.iter().chain(&options.trust).cloned().collect();
        let failure =
            match open_source(home, pinned.as_ref().unwrap_or(&location), &signers, &limits) {
                Ok(mut source) => {
                    source.location = location;
                    return Ok((spelling, source, record));
                }
                Err(failure) => failure,
            };
        let Some(alternative) = spelling.alternative(&failure) else {
            // Where git found nothing and the web did, the web has more to tell.
            let says_more = matches!(location, Location::Web(_))
                && !matches!(failure.cause(), Cause::Request(_));
            return Err(first_failure.filter(|_| !says_more).unwrap_or(failure));
        };
        (spelling, first_failure) = (alternative, first_failure.or(Some(failure)));
    }
}

/// By its name, that without its digits, or its address.
pub(crate) fn named_source(
    home: &Home,
    current: &HomeState<'_>,
    typed: &str,
) -> Result<(SourceName, SourceRecord)> {
    let (all, spelled) =
        (current.catalog.sources()?, ParsedSource::parse(typed, &home.environment).ok());
    let is_meant = |(name, record): &&(SourceName, SourceRecord)| {
        let place = locate(name, record, &current.settings, &home.environment)
            .ok()
            .map(|place| place.identity());
        name.as_str() == typed
            || name.as_str().rsplit_once('-').is_some_and(|(label, _)| label == typed)
            || spelled.as_ref().is_some_and(|spelled| Some(spelled.location.identity()) == place)
    };
    match all.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [one] => Ok(one.clone()),
        [] => {
            let hint = suggest(
                typed,
                all.iter().map(|(name, _)| name.as_str()),
                "see `skillstow source list`",
            );
            Err(Error::not_found(
                format!("the catalog has no source `{}`", without_credentials(typed)),
                hint,
            ))
        }
        _ => Err(Error::invalid(
            format!("several sources are called `{typed}`"),
            "give the whole name, from `skillstow source list`",
        )),
    }
}
