//! Chooses which of a source's skills an addition takes.

use itertools::Itertools as _;

use super::fetch::FetchedSource;
use super::options::{AddOptions, SourcePatterns};
use crate::source::{DiscoveryRank, Found};
use crate::util::error::{Error, Result};
use crate::util::notice::pluralize;

/// The skills that an addition takes, and those that it would take if they were not internal or
/// fixtures.
pub(super) struct Chosen {
    /// In order of id, with the best of each id first.
    pub(super) skills: Vec<Found>,
    passed_over: Vec<Found>,
}

impl Chosen {
    /// Chooses the skills that are named, or else those that the patterns match.
    pub(super) fn from(fetched: &FetchedSource, options: &AddOptions) -> Result<Self> {
        let mut named = Vec::new();
        for typed in options.skills.iter().chain(&fetched.named_skill) {
            named.push(fetched.discovery.select(&fetched.source, typed)?);
        }
        let chosen = if named.is_empty() {
            Self::by_patterns(fetched, options)?
        } else {
            let order = |found: &Found| {
                let is_best = found.rank == DiscoveryRank::Primary;
                (found.id.clone(), !is_best, found.path.clone())
            };
            named.sort_by_key(order);
            named.dedup_by(|a, b| a.path == b.path);
            Self {
                skills: named,
                passed_over: Vec::new(),
            }
        };
        let count = chosen.skills.len();
        if options.as_id.is_some() && count > 1 {
            return Err(Error::invalid(
                format!("`--as` names one skill, and {count} are chosen"),
                "choose one with `--skill`",
            ));
        }
        Ok(chosen)
    }

    fn by_patterns(fetched: &FetchedSource, options: &AddOptions) -> Result<Self> {
        let mut record = fetched.record.clone();
        record.narrow(&options.patterns.clone().into());
        let matches = SourcePatterns::of(&record).matcher()?;
        let mut chosen = Self {
            skills: Vec::new(),
            passed_over: Vec::new(),
        };
        for found in fetched.skills().iter().filter(|found| matches(found)) {
            let mut found = found.clone();
            match found.rank {
                DiscoveryRank::Nested(_) => {}
                _ if options.with_every_copy => {
                    found.variants.clear();
                    chosen.skills.push(found);
                }
                DiscoveryRank::Primary | DiscoveryRank::Namesake(_) => chosen.skills.push(found),
                DiscoveryRank::Duplicate(_) if fetched.source.has_namesakes && !options.project => {
                    chosen.skills.push(found);
                }
                DiscoveryRank::Duplicate(_) | DiscoveryRank::Variant(_) => {}
                DiscoveryRank::Internal | DiscoveryRank::Fixture => chosen.passed_over.push(found),
            }
        }

        if !chosen.skills.is_empty() {
            return Ok(chosen);
        }
        Err(match chosen.passed_over.first() {
            Some(first) => Error::not_found(
                "the source has only internal skills and test fixtures to offer",
                format!("name the one that you want, as in `--skill {}`", first.path),
            ),
            None => Error::not_found(
                "the patterns leave none of the source's skills",
                "`--list` shows its ids and paths",
            ),
        })
    }

    /// Says in one sentence what was passed over, if anything was.
    pub(super) fn describe_passed_over(&self) -> Option<String> {
        const NAMED: usize = 3;

        let mut kinds = Vec::new();
        for (rank, noun) in [
            (DiscoveryRank::Internal, "internal skill"),
            (DiscoveryRank::Fixture, "test fixture"),
        ] {
            let ids: Vec<_> = self
                .passed_over
                .iter()
                .filter(|found| found.rank == rank)
                .map(|found| &found.id)
                .collect();
            if !ids.is_empty() {
                let some = ids.iter().take(NAMED).join(", ");
                let more = if ids.len() > NAMED { ", …" } else { "" };
                kinds.push(format!("{} ({some}{more})", pluralize(ids.len(), noun)));
            }
        }
        if kinds.is_empty() {
            return None;
        }
        let kinds = kinds.join(" and ");
        Some(format!("passed over {kinds}; `--skill NAME` takes one"))
    }
}
