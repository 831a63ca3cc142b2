//! One skill of the ClawHub registry.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::archive::{self, about};
use super::spool::{Entries, Spool};
use super::web::{MAX_JSON, follow, read_json, require};
use super::{Fetcher, Location, Source};
use crate::folder::intake::Limits;
use crate::net::{Client, WebUrl, unavailable};
use crate::object::TreePath;
use crate::skill::Finding;
use crate::skill::rules::FLAGGED;
use crate::util::environment::Environment;
use crate::util::error::{Cause, Error, Result};
use crate::util::progress::Task;

pub(super) const SITE: &str = "https://clawhub.ai";

pub(crate) fn clawhub_site(environment: &Environment) -> &str {
    environment.variable("CLAWHUB_REGISTRY").and_then(|site| site.to_str()).unwrap_or(SITE)
}

/// `[OWNER/]SLUG[@VERSION]`. Slugs are not unique across owners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HubSkill {
    owner: Option<String>,
    pub(super) slug: String,
    pub(crate) version: Option<String>,
}

/// What `/download` answers for a skill that is kept on GitHub.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Handoff {
    archive_url: String,
    #[serde(default)]
    path: String,
}

impl HubSkill {
    pub(crate) fn name(&self) -> String {
        self.owner.iter().chain([&self.slug]).cloned().collect::<Vec<_>>().join("/")
    }

    pub(crate) fn at(self, version: Option<String>) -> Self {
        Self { version, ..self }
    }
}

impl FromStr for HubSkill {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('@').trim_end_matches('/');
        let (name, version) =
            text.split_once('@').map_or((text, None), |(name, version)| (name, Some(version)));
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
        };
        let parts: Vec<_> = name.split('/').collect();
        let (owner, slug) = match parts[..] {
            [slug] => (None, slug),
            [owner, slug] | [owner, "skills", slug] => (Some(owner), slug),
            _ => (None, ""),
        };
        if !owner.into_iter().chain([slug]).chain(version).all(is_word) {
            return Err(Error::invalid(
                format!("`{text}` names no skill of ClawHub"),
                "write `clawhub:OWNER/SLUG`, or that with `@VERSION`",
            ));
        }
        Ok(Self {
            owner: owner.map(String::from),
            slug: slug.into(),
            version: version.map(String::from),
        })
    }
}

impl fmt::Display for HubSkill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "clawhub:{}", self.name())?;
        self.version.iter().try_for_each(|version| write!(f, "@{version}"))
    }
}

impl Fetcher<'_> {
    pub(super) fn open_clawhub(&self, skill: &HubSkill, limits: &Limits) -> Result<Source> {
        let _task = Task::begin(&**self.progress, &format!("Fetching {skill}"), None);
        let site = clawhub_site(self.environment);
        let address = |route: &str, query: &[(&str, Option<&str>)]| -> Result<Url> {
            let mut url =
                format!("{}/api/v1/{route}", site.trim_end_matches('/')).parse::<WebUrl>()?.url;
            for (key, value) in query.iter().chain(&[("ownerHandle", skill.owner.as_deref())]) {
                value.inspect(|value| _ = url.query_pairs_mut().append_pair(key, value));
            }
            Ok(url)
        };
        let url = address(&format!("skills/{}", skill.slug), &[])?;
        let client = self.client(&url)?;
        let details: Value =
            read_json(&mut require(&client, &url, MAX_JSON).map_err(|error| match error {
                _ if error.cause() == Cause::Request(Some(409)) => {
                    error.with_hint(format!("name its owner: `clawhub:OWNER/{}`", skill.slug))
                }
                _ => error,
            })?)?;
        if details["moderation"]["isMalwareBlocked"] == true {
            return Err(unavailable(&url, "ClawHub has blocked it as malware")
                .with_hint("do not use this skill"));
        }

        let version = skill.version.as_deref().or(details["latestVersion"]["version"].as_str());
        let url = address("download", &[("slug", Some(&skill.slug)), ("version", version)])?;
        let mut spool = Spool::new(limits)?;
        let (entries, folder) = download(&client, &url, &mut spool)?;
        spool.mount(&TreePath::default(), entries).map_err(|error| about(skill, error))?;
        let is_flagged = details["moderation"]["isSuspicious"] == true;
        let flagged = is_flagged.then(|| {
            Finding::warning(
                FLAGGED,
                &TreePath::default(),
                "ClawHub has flagged this skill as suspicious",
            )
        });
        Ok(Source {
            commit: version.map(String::from),
            roots: Some(vec![folder]),
            findings: flagged.into_iter().collect(),
            ..spool.into_source(Location::ClawHub(skill.clone()))
        })
    }
}

/// Also returns the skill's folder, since a whole repository comes with its licence.
fn download(client: &Client, url: &Url, spool: &mut Spool) -> Result<(Entries, TreePath)> {
    let mut reply = require(client, url, spool.limits.download_size)?;
    let handoff = read_json::<Handoff>(&mut reply).ok();
    if let Some(handoff) = &handoff {
        reply = require(client, &follow(url, &handoff.archive_url)?, spool.limits.download_size)?;
    }
    let mut entries = archive::read(reply.file, spool, "")
        .map_err(|error| about(crate::net::shown(&reply.url), error))?;
    // The registry adds it, and it would give the skill another id than it has in its repository.
    entries.retain(|(path, _)| path.as_bytes() != b"_meta.json");
    archive::strip_wrapper(&mut entries);
    Ok((entries, TreePath::parse(handoff.map(|handoff| handoff.path).unwrap_or_default())?))
}
