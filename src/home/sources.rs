//! The catalog's sources: opening one as it was typed, and listing, adding, pinning and removing them.

use std::collections::BTreeSet;

use globset::{Glob, GlobSetBuilder};
use schemars::JsonSchema;
use serde::Serialize;

use super::places::refuse_overlap;
use super::plan::Request;
use super::{FetchedSource, Home, HomeState, Plan};
use crate::catalog::{SourceName, SourceRecord};
use crate::curate::source::path_hint;
use crate::curate::source::{SourceEdit, locate, source_at};
use crate::folder::intake::Limits;
use crate::skill::SkillId;
use crate::source::{Found, Location, ParsedSource, Source};
use crate::trust::Fingerprint;
use crate::util::error::{Cause, Error, Result};
use crate::util::name::suggest;
use crate::util::notice::Need;

/// What some kinds of source need besides their address.
#[derive(Clone, Debug, Default)]
pub(crate) struct FetchOptions {
    /// The one plugin to take from a marketplace.
    pub(crate) plugin: Option<String>,
    /// Who may sign the catalog there. They gain no say over this one.
    pub(crate) trust: Vec<Fingerprint>,
}

/// Globs over ids and paths, for which skills of a source count as all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SourcePatterns {
    /// Every skill, if empty.
    pub include: BTreeSet<String>,
    /// These win.
    pub exclude: BTreeSet<String>,
}

/// A source that the catalog follows.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SourceInfo {
    pub(crate) name: SourceName,
    pub(crate) kind: String,
    /// Unset if this machine does not know where it is.
    pub(crate) location: Option<String>,
    pub(crate) pin: Option<String>,
    #[serde(flatten)]
    pub(crate) patterns: SourcePatterns,
    pub(crate) skills: Vec<SkillId>,
    /// Why it could not be read here, as far as that can be told without contacting it.
    pub(crate) problem: Option<String>,
}

impl SourcePatterns {
    pub(super) fn of(record: &SourceRecord) -> Self {
        Self { include: record.include.clone(), exclude: record.exclude.clone() }
    }

    pub(super) fn matcher(&self) -> Result<impl Fn(&Found) -> bool + use<>> {
        let compile = |patterns: &BTreeSet<String>| {
            let mut builder = GlobSetBuilder::new();
            let added = patterns.iter().try_for_each(|pattern| {
                Glob::new(pattern.trim()).map(|glob| _ = builder.add(glob))
            });
            added.and_then(|()| builder.build()).map_err(|error| {
                Error::invalid(
                    error.to_string(),
                    "write a pattern such as `pdf-*` or `skills/team/**`",
                )
            })
        };
        let (include, exclude) = (compile(&self.include)?, compile(&self.exclude)?);
        Ok(move |found: &Found| {
            let [is_in, is_out] = [&include, &exclude]
                .map(|set| set.is_match(found.id.as_str()) || set.is_match(&found.path));
            (is_in || include.is_empty()) && !is_out
        })
    }
}

impl Home {
    pub(super) fn open_source(
        &self,
        location: &Location,
        signers: &BTreeSet<Fingerprint>,
        limits: &Limits,
    ) -> Result<Source> {
        match location {
            Location::Catalog(address) => self.open_catalog(address, signers, limits),
            _ => Source::open(location, &self.fetcher(), limits),
        }
    }

    /// Opens a source at its pin, and settles what its spelling leaves open. The name of a known one will do.
    pub(super) fn open_typed(
        &self,
        current: &HomeState<'_>,
        typed: &str,
        options: &FetchOptions,
    ) -> Result<(ParsedSource, Source, SourceRecord)> {
        let is_path = self.environment.absolute(typed.as_ref()).is_some_and(|path| path.exists());
        let mut spelling = match self
            .named_source(current, typed)
            .ok()
            .filter(|_| !is_path && !typed.contains(['/', ':']))
        {
            Some((name, record)) => {
                ParsedSource::whole(locate(&name, &record, &current.settings, &self.environment)?)
            }
            None => ParsedSource::parse(typed, &self.environment)?,
        };
        if let Location::Folder(path) = &spelling.location {
            refuse_overlap(("source", path), ("home", self.store.layout().root()))?;
        }
        let (limits, mut first_failure) = (current.catalog.policy()?.limits, None);
        loop {
            let location = spelling.location.clone().with_plugin(options.plugin.clone());
            let (name, record) =
                source_at(&current.catalog, &current.settings, &self.environment, &location)?;
            let pinned = record.pin.as_ref().map(|pin| location.at(pin)).transpose()?;
            if pinned == Some(None) {
                let message =
                    format!("`{location}` is pinned without a revision, so it is not read");
                return Err(Error::refused(
                    Need::run("held", message, &["source", "unpin", name.as_str()]),
                    "unpin it, or pin it at a revision",
                ));
            }
            let pinned = pinned.flatten();
            let signers = record.signers.iter().chain(&options.trust).cloned().collect();
            let failure =
                match self.open_source(pinned.as_ref().unwrap_or(&location), &signers, &limits) {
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
    pub(super) fn named_source(
        &self,
        current: &HomeState<'_>,
        typed: &str,
    ) -> Result<(SourceName, SourceRecord)> {
        let (all, spelled) =
            (current.catalog.sources()?, ParsedSource::parse(typed, &self.environment).ok());
        let is_meant = |(name, record): &&(SourceName, SourceRecord)| {
            let place = locate(name, record, &current.settings, &self.environment)
                .ok()
                .map(|place| place.identity());
            name.as_str() == typed
                || name.as_str().rsplit_once('-').is_some_and(|(label, _)| label == typed)
                || spelled
                    .as_ref()
                    .is_some_and(|spelled| Some(spelled.location.identity()) == place)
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
                    format!(
                        "the catalog has no source `{}`",
                        crate::source::without_credentials(typed)
                    ),
                    hint,
                ))
            }
            _ => Err(Error::invalid(
                format!("several sources are called `{typed}`"),
                "give the whole name, from `skillstow source list`",
            )),
        }
    }

    /// The catalog's sources, in order of name. None is contacted.
    pub(crate) fn sources(&self) -> Result<Vec<SourceInfo>> {
        let current = self.current()?;
        let skills = current.catalog.skills()?;
        let info = |(name, record): (SourceName, SourceRecord)| {
            let location = locate(&name, &record, &current.settings, &self.environment);
            let missing =
                location.as_ref().ok().and_then(Location::local_path).filter(|path| !path.exists());
            SourceInfo {
                problem: (location.as_ref().err().map(|error| error.with_next_step())).or_else(
                    || {
                        missing.map(|path| {
                            format!("`{}` is not there; {}", path.display(), path_hint(&name))
                        })
                    },
                ),
                location: location.ok().map(|location| location.to_string()),
                skills: skills
                    .iter()
                    .filter(|skill| skill.latest_origins().contains_key(&name))
                    .map(|skill| skill.id.clone())
                    .collect(),
                patterns: SourcePatterns::of(&record),
                name,
                kind: record.kind,
                pin: record.pin,
            }
        };
        Ok(current.catalog.sources()?.into_iter().map(info).collect())
    }

    /// Plans recording a source with its patterns, without taking any skill.
    pub(crate) fn plan_source_add(
        &self,
        fetched: &FetchedSource,
        patterns: SourcePatterns,
    ) -> Result<Plan<'_>> {
        drop(patterns.matcher()?);
        let Source { location, signers, .. } = &fetched.source;
        self.check_places(&self.current()?, Some(location), [].iter())?;

        self.plan(Request::of(
            SourceEdit::Add {
                location: location.clone(),
                patterns: [patterns.include, patterns.exclude],
                signers: signers.clone(),
            },
            None,
        ))
    }

    /// Plans forgetting a source. Its skills stay.
    pub(crate) fn plan_source_remove(&self, source: &str) -> Result<Plan<'_>> {
        self.plan(Request::of(
            SourceEdit::Remove(self.named_source(&self.current()?, source)?.0),
            None,
        ))
    }

    /// Plans giving all of a source's skills one role, or without one letting each declare its own.
    pub(crate) fn plan_source_role(
        &self,
        source: &str,
        role: Option<crate::skill::SkillRole>,
        sync: Option<super::SyncOptions>,
    ) -> Result<Plan<'_>> {
        self.plan(Request::of(
            SourceEdit::Role(self.named_source(&self.current()?, source)?.0, role),
            sync,
        ))
    }

    /// Plans keeping a source at `revision`, or without one where it was last seen.
    pub(crate) fn plan_source_pin(&self, source: &str, revision: Option<&str>) -> Result<Plan<'_>> {
        let current = self.current()?;
        let (name, record) = self.named_source(&current, source)?;
        let location = locate(&name, &record, &current.settings, &self.environment)?;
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
                self.open_source(&at, &record.signers, &current.catalog.policy()?.limits)?.commit
            }
            None => self.last_seen(&current, &name)?,
        };
        let pin = pin.unwrap_or_else(|| Location::UNMOVED.into());
        self.plan(Request::of(SourceEdit::Pin(name, Some(pin)), None))
    }

    /// Plans letting a source move again.
    pub(crate) fn plan_source_unpin(&self, source: &str) -> Result<Plan<'_>> {
        self.plan(Request::of(
            SourceEdit::Pin(self.named_source(&self.current()?, source)?.0, None),
            None,
        ))
    }

    /// The one revision that all of a source's accepted skills are known from, if there is one.
    fn last_seen(&self, current: &HomeState<'_>, name: &SourceName) -> Result<Option<String>> {
        let skills = current.catalog.skills()?;
        let origins = skills
            .iter()
            .filter_map(|skill| skill.record.origins.get(name).or(skill.record.offers.get(name)));
        let mut commits: BTreeSet<_> = origins.map(|origin| origin.commit.clone()).collect();
        Ok(commits.pop_first().flatten().filter(|_| commits.is_empty()))
    }
}
