//! Downloads one skill from the ClawHub registry.

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::archive::{self, cannot_read};
use super::hub_skill::{HubSkill, clawhub_site, is_generated};
use super::spool::{Entries, Spool};
use super::web::{MAX_JSON, download, read_json, resolve_link};
use super::{Fetcher, Location, Source};
use crate::folder::intake::Limits;
use crate::net::{Client, WebUrl, shown, unavailable};
use crate::object::TreePath;
use crate::skill::Finding;
use crate::skill::rules::RuleId;
use crate::util::error::{Cause, Result};
use crate::util::progress::Task;

/// What the route `download` answers, in place of an archive, for a skill that is kept on GitHub.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Handoff {
    /// The URL of an archive of the whole repository.
    archive_url: String,
    /// The skill's folder in that repository.
    #[serde(default)]
    path: String,
}

impl Fetcher<'_> {
    pub(super) fn open_clawhub(&self, skill: &HubSkill, limits: &Limits) -> Result<Source> {
        let _task = Task::begin(&**self.progress, &format!("Fetching {skill}"), None);
        let site = clawhub_site(self.environment);
        let owner = ("ownerHandle", skill.owner.as_deref());

        let url = api_url(site, &format!("skills/{}", skill.slug), &[owner])?;
        let client = self.client(&url)?;
        let details: Value = match download(&client, &url, MAX_JSON) {
            Err(error) if error.cause() == Cause::Request(Some(409)) => {
                let hint = format!("name its owner: `clawhub:OWNER/{}`", skill.slug);
                return Err(error.with_hint(hint));
            }
            result => read_json(&mut result?)?,
        };
        if details["moderation"]["isMalwareBlocked"] == true {
            return Err(unavailable(&url, "ClawHub has blocked it as malware")
                .with_hint("do not use this skill"));
        }

        let version = skill
            .version
            .as_deref()
            .or(details["latestVersion"]["version"].as_str());
        let url = api_url(
            site,
            "download",
            &[("slug", Some(&skill.slug)), ("version", version), owner],
        )?;
        let mut spool = Spool::new(limits)?;
        let (entries, folder) = download_skill(&client, &url, &mut spool)?;
        spool
            .mount(&TreePath::default(), entries)
            .map_err(|error| cannot_read(skill, error))?;

        let mut source = spool.into_source(Location::ClawHub(skill.clone()));
        source.commit = version.map(String::from);
        source.roots = Some(vec![folder]);
        if details["moderation"]["isSuspicious"] == true {
            let message = "ClawHub has flagged this skill as suspicious";
            source.findings.push(Finding::warning(
                RuleId::Flagged,
                &TreePath::default(),
                message,
            ));
        }
        Ok(source)
    }
}

/// Returns the URL of `route`, with those parameters of `query` that have a value.
fn api_url(site: &str, route: &str, query: &[(&str, Option<&str>)]) -> Result<Url> {
    let mut url = format!("{}/api/v1/{route}", site.trim_end_matches('/'))
        .parse::<WebUrl>()?
        .url;
    for (key, value) in query {
        if let Some(value) = value {
            url.query_pairs_mut().append_pair(key, value);
        }
    }
    Ok(url)
}

/// Unpacks the archive at `url`, and returns its entries and the skill's folder among them. Of a
/// repository all is kept, since its licence is outside the skill.
fn download_skill(client: &Client, url: &Url, spool: &mut Spool) -> Result<(Entries, TreePath)> {
    let limit = spool.limits.download_size;
    let mut reply = download(client, url, limit)?;
    let mut folder = String::new();
    if let Ok(handoff) = read_json::<Handoff>(&mut reply) {
        reply = download(client, &resolve_link(url, &handoff.archive_url)?, limit)?;
        folder = handoff.path;
    }
    let mut entries = archive::read(reply.file, spool, "")
        .map_err(|error| cannot_read(shown(&reply.url), error))?;
    // The registry's own files would give the skill another tree than in its repository.
    entries.retain(|(path, _)| !is_generated(path));
    archive::strip_wrapper(&mut entries);
    Ok((entries, TreePath::parse(folder)?))
}
