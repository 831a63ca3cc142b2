//! Between a source's shared record and its location on this machine, and edits of that record.

use std::collections::BTreeSet;

use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Catalog, Repository, Set, Settings, SourceName, SourceRecord};
use crate::git::without_credentials;
use crate::net::WebUrl;
use crate::skill::SkillRole;
use crate::source::Location;
use crate::trust::Fingerprint;
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::name::unique_slug;

/// A path on this machine is private, so a record says only what kind of thing is there.
fn describe(location: &Location) -> SourceRecord {
    let of_kind = |kind: &str, url: Option<String>, reference: Option<String>| SourceRecord {
        kind: kind.into(),
        url: url.filter(|_| location.local_path().is_none()),
        reference,
        has_query: location.query().is_some(),
        ..SourceRecord::default()
    };
    match location {
        Location::Folder(_) => of_kind("folder", None, None),
        Location::File(_) => of_kind("file", None, None),
        Location::Git { url, reference } => {
            of_kind("git", Some(url.to_string()), reference.as_ref().map(ToString::to_string))
        }
        Location::Web(url) => of_kind("web", Some(url.to_string()), None),
        Location::ClawHub(skill) => of_kind("clawhub", Some(skill.name()), skill.version.clone()),
        Location::Plugin { marketplace, name } => {
            SourceRecord { plugin: Some(name.clone()), ..describe(marketplace) }
        }
        Location::InstalledPlugins => of_kind("claude-plugins", None, None),
        Location::Builtin => of_kind("builtin", None, None),
        Location::Catalog(address) => of_kind("catalog", Some(without_credentials(address)), None),
    }
}

pub(crate) fn path_hint(name: &SourceName) -> String {
    format!("`skillstow settings set sources.{name} PATH` says where it is")
}

pub(crate) fn locate(
    name: &SourceName,
    record: &SourceRecord,
    settings: &Settings,
    environment: &Environment,
) -> Result<Location> {
    let path = || {
        environment.real_path(settings.sources.get(name).ok_or_else(|| {
            Error::new(
                ErrorKind::SourceUnavailable,
                format!("the source `{name}` has no path on this machine"),
                path_hint(name),
            )
        })?)
    };
    let location = match (record.kind.as_str(), &record.url) {
        ("folder", _) => Location::Folder(path()?),
        ("file", _) => Location::File(path()?),
        ("git", Some(url)) => Location::Git {
            url: url.parse()?,
            reference: record.reference.as_deref().map(str::parse).transpose()?,
        },
        ("web", Some(url)) => {
            let (mut web, query) = (url.parse::<WebUrl>()?, settings.queries.get(name));
            if record.has_query && query.is_none() {
                let message = format!(
                    "the address of the source `{name}` has a query, which is private to the machine that added it"
                );
                return Err(Error::new(
                    ErrorKind::SourceUnavailable,
                    message,
                    "give the whole address to `skillstow source add`",
                ));
            }
            web.url.set_query(query.map(String::as_str));
            Location::Web(web)
        }
        ("clawhub", Some(skill)) => Location::ClawHub(
            skill.parse::<crate::source::HubSkill>()?.at(record.reference.clone()),
        ),
        ("builtin", _) => Location::Builtin,
        ("claude-plugins", _) => Location::InstalledPlugins,
        ("catalog", Some(url)) if !url.starts_with(['/', '.', '~']) => {
            Location::Catalog(url.clone())
        }
        ("catalog", _) => Location::Catalog(path()?.to_string()),
        (kind, _) => {
            let message = format!("the source `{name}` is of the unknown kind `{kind}`");
            return Err(Error::new(ErrorKind::UnknownVersion, message, "upgrade skillstow"));
        }
    };
    Ok(location.with_plugin(record.plugin.clone()))
}

/// The catalog's record of a source, under whatever spelling, or else a new one.
pub(crate) fn source_at(
    catalog: &Catalog<'_>,
    settings: &Settings,
    environment: &Environment,
    location: &Location,
) -> Result<(SourceName, SourceRecord)> {
    let identity = location.identity();
    let is_this = |(name, record): &(SourceName, SourceRecord)| {
        locate(name, record, settings, environment).is_ok_and(|known| known.identity() == identity)
    };
    if let Some(known) = catalog.sources()?.into_iter().find(is_this) {
        return Ok(known);
    }
    let name = unique_slug(location.label(), &identity).parse()?;
    let record = catalog.source(&name)?.unwrap_or_else(|| describe(location));
    Ok((name, record))
}

impl Session<'_> {
    pub(super) fn source_at(&self, location: &Location) -> Result<(SourceName, SourceRecord)> {
        source_at(&self.draft.base, &self.settings, self.environment, location)
    }

    pub(super) fn remember_path(&mut self, name: &SourceName, location: &Location) {
        self.settings.queries.extend(location.query().map(|query| (name.clone(), query.into())));
        if let Some(path) = location.local_path() {
            self.settings.sources.entry(name.clone()).or_insert_with(|| path.into());
        }
    }
}

/// The globs to include and to exclude, as they were typed.
pub(crate) type Patterns = [BTreeSet<String>; 2];

impl SourceRecord {
    /// Replaces each kind of pattern that is given. An empty pattern clears its kind.
    pub(crate) fn narrow(&mut self, patterns: &Patterns) {
        for (kept, typed) in [&mut self.include, &mut self.exclude].into_iter().zip(patterns) {
            if !typed.is_empty() {
                *kept = typed.iter().filter(|pattern| !pattern.is_empty()).cloned().collect();
            }
        }
    }
}

pub(crate) enum SourceEdit {
    Add {
        location: Location,
        patterns: Patterns,
        signers: BTreeSet<Fingerprint>,
    },
    /// Its skills stay, and are no longer followed there.
    Remove(SourceName),
    Pin(SourceName, Option<String>),
    Role(SourceName, Option<SkillRole>),
}

impl Edit for SourceEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        match self {
            Self::Add { location, patterns, signers } => {
                let (name, mut record) = session.source_at(location)?;
                record.narrow(patterns);
                record.signers.extend(signers.iter().cloned());
                session.remember_path(&name, location);
                session.draft.edit(CatalogDir::Sources.path(&name), |stored| *stored = record)?;
                Ok(format!("Add the source {name}"))
            }
            Self::Remove(name) => {
                for mut skill in session.draft.base.skills()? {
                    if skill.latest_origins().contains_key(name) {
                        let kept = skill.accepted.or(skill.pending).and_then(|tree| {
                            Some(Repository {
                                tree: skill.original_of(tree),
                                license: skill.repository_license(tree)?.into(),
                            })
                        });
                        let record = &mut skill.record;
                        record.repository = kept;
                        _ = (
                            record.origins.remove(name),
                            record.offers.remove(name),
                            record.news.remove(name),
                        );
                        session.draft.put_skill(&skill)?;
                    }
                }
                for (follower, _) in session
                    .draft
                    .base
                    .sets()?
                    .iter()
                    .filter(|(_, set)| set.follows.as_ref() == Some(name))
                {
                    session.draft.edit(CatalogDir::Sets.path(follower), |set: &mut Set| {
                        set.follows = None
                    })?;
                }
                session.draft.set(CatalogDir::Sources.path(name), None);
                Ok(format!("Remove the source {name}"))
            }
            Self::Role(name, role) => {
                session
                    .draft
                    .edit(CatalogDir::Sources.path(name), |record: &mut SourceRecord| {
                        record.skill_role = *role
                    })?;
                Ok(format!("Set the role of the skills from {name}"))
            }
            Self::Pin(name, revision) => {
                session
                    .draft
                    .edit(CatalogDir::Sources.path(name), |record: &mut SourceRecord| {
                        record.pin.clone_from(revision)
                    })?;
                Ok(revision.as_ref().map_or_else(
                    || format!("Unpin the source {name}"),
                    |at| format!("Pin the source {name} at {at}"),
                ))
            }
        }
    }
}
