//! Fetches a source and finds the skills in it.

use std::collections::{BTreeMap, BTreeSet};

use super::open::open_typed;
use super::options::{AddOptions, FetchOptions, SourcePatterns};
use crate::catalog::{SetName, SourceRecord};
use crate::curate::add::Add;
use crate::home::Home;
use crate::skill::{Finding, SkillId};
use crate::source::{Discovery, DiscoveryRank, Found, Location, Source};
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

/// A source whose skills are known, and not yet read.
pub struct FetchedSource {
    pub(crate) source: Source,
    pub(crate) discovery: Discovery,
    pub(crate) named_skill: Option<String>,
    /// The catalog's record of it.
    pub(crate) record: SourceRecord,
}

impl FetchedSource {
    /// Where it is, without credentials.
    pub fn location(&self) -> String {
        self.source.location.to_string()
    }

    /// The commit, digest, version or snapshot, if the source has one.
    pub fn commit(&self) -> Option<&str> {
        self.source.commit.as_deref()
    }

    /// Every folder with a `SKILL.md`, by id, the best copy of each id first.
    pub(crate) fn skills(&self) -> &[Found] {
        &self.discovery.skills
    }

    /// What was not searched, and why.
    pub fn findings(&self) -> &[Finding] {
        &self.discovery.findings
    }

    /// An edit that takes no skill yet, and accepts and routes none.
    pub(crate) fn addition(&self, options: AddOptions) -> Add {
        Add {
            signers: self.source.signers.clone(),
            location: self.source.location.clone(),
            commit: self.source.commit.clone(),
            patterns: [options.patterns.include, options.patterns.exclude],
            skills: Vec::new(),
            as_id: options.as_id,
            on_conflict: options.on_conflict,
            updates: false,
            numbers_namesakes: self.source.has_namesakes,
            reconsider: options.reconsider,
            accept: false,
            targets: Vec::new(),
        }
    }

    /// The best copy of each id.
    pub(crate) fn offered(&self) -> impl Iterator<Item = &Found> {
        self.skills().iter().filter(|found| found.standing == DiscoveryRank::Primary)
    }

    /// Whether the skills are chosen already. Those inside this program are few enough to take whole.
    pub(crate) fn is_narrowed_by(&self, options: &AddOptions) -> bool {
        self.source.location == Location::Builtin
            || self.named_skill.is_some()
            || options.patterns != SourcePatterns::default()
            || !(options.skills.is_empty() && options.sets.is_empty())
    }
}

/// Opens or fetches a source, and finds its skills.
pub(crate) fn fetch_source(home: &Home, typed: &str) -> Result<FetchedSource> {
    fetch_source_with(home, typed, &FetchOptions::default())
}

/// Like `fetch_source`, for a catalog or one plugin of a marketplace.
pub(crate) fn fetch_source_with(
    home: &Home,
    typed: &str,
    options: &FetchOptions,
) -> Result<FetchedSource> {
    let current = home.current()?;
    let limits = current.catalog.policy()?.limits;
    let (spelling, source, record) = open_typed(home, &current, typed, options)?;
    let discovery = source.discover(&spelling.scope, &limits)?;
    if discovery.skills.is_empty() {
        let passed_over =
            discovery.findings.first().map(|finding| format!(" ({finding})")).unwrap_or_default();
        return Err(Error::not_found(
            format!("`{}` holds no skill{passed_over}", source.location),
            "a skill is a folder with a `SKILL.md`",
        ));
    }
    Ok(FetchedSource { source, discovery, named_skill: spelling.skill, record })
}

impl FetchedSource {
    /// The approved sets of a catalog, with their members. Other sources have none.
    pub(crate) fn sets(&self) -> &BTreeMap<String, BTreeSet<SkillId>> {
        &self.source.sets
    }

    pub(crate) fn members(&self, sets: &[SetName]) -> Result<BTreeMap<SetName, BTreeSet<SkillId>>> {
        let members = |name: &SetName| {
            let members = self.sets().get(name.as_str()).ok_or_else(|| {
                let hint = suggest(
                    name.as_str(),
                    self.sets().keys().map(String::as_str),
                    "`add SOURCE --list` shows the sets of a catalog",
                );
                Error::not_found(
                    format!("`{}` has no approved set `{name}`", self.location()),
                    hint,
                )
            })?;
            Ok((name.clone(), members.clone()))
        };
        sets.iter().map(members).collect()
    }
}
