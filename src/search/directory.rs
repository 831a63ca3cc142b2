//! Asks the directories of skills for `find`. Nothing that they answer is trusted.

use std::cmp::Reverse;
use std::time::Duration;

use serde_json::{Value, json};

use super::overlap::OverlapFilter;
use super::registry::{ask_clawhub, clawhub_listing, is_plain_name, items, url_under};
use super::words::start_of;
use crate::net::{Client, WebUrl};
use crate::skill::{SkillId, secrets};
use crate::source::clawhub_site;
use crate::source::plugin::offers::offers_of;
use crate::util::environment::Environment;
use crate::util::error::Result;

const SKILLS_SH: &str = "https://skills.sh";
const MAX_QUERY_LENGTH: usize = 200;
/// A person is waiting, so each directory gets one attempt of this length.
const PATIENCE: Duration = Duration::from_secs(8);

/// A place that lists other people's skills.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Directory {
    SkillsSh,
    ClawHub,
    /// A marketplace of this name that Claude Code has a copy of. It is searched on this machine.
    Marketplace(String),
}

/// One hit of a directory.
#[derive(Clone, Debug)]
pub(crate) struct Listing {
    /// The id that the skill would probably get.
    pub(crate) id: SkillId,
    /// What `add` takes as the source.
    pub(crate) source: String,
    /// What `add` takes as `--skill`, unless the source says it all.
    pub(crate) skill: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) installs: Option<u64>,
}

impl Directory {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::SkillsSh => "skills.sh",
            Self::ClawHub => "ClawHub",
            Self::Marketplace(name) => name,
        }
    }

    /// Returns at most `limit` hits, best first.
    pub(crate) fn search(
        &self,
        query: &str,
        limit: usize,
        environment: &Environment,
    ) -> Result<Vec<Listing>> {
        let query = start_of(&secrets::redact(query), MAX_QUERY_LENGTH);
        let mut hits = match self {
            Self::SkillsSh => search_skills_sh(&query, limit, environment)?,
            Self::ClawHub => search_clawhub(&query, limit, environment)?,
            Self::Marketplace(name) => search_marketplace(name, &query, environment)?,
        };
        hits.truncate(limit);
        Ok(hits)
    }
}

fn client(environment: &Environment) -> Result<Client> {
    let patience = environment
        .seconds("SKILLSTOW_HTTP_TIMEOUT")?
        .unwrap_or(PATIENCE);
    Client::for_service(environment, None, Some(patience))
}

/// Asks as the npm package `skills` does, which also names the variable.
fn search_skills_sh(query: &str, limit: usize, environment: &Environment) -> Result<Vec<Listing>> {
    let site = environment
        .variable("SKILLS_API_URL")
        .and_then(|site| site.to_str());
    let site = site.unwrap_or(SKILLS_SH).parse::<WebUrl>()?.url;
    let url = url_under(
        &site,
        &["api", "search"],
        &[("q", query), ("limit", &limit.to_string())],
    );
    let answer: Value = client(environment)?.json(&url, None)?;
    let mut hits: Vec<_> = items(&answer["skills"], &url)?
        .iter()
        .filter_map(skills_sh_listing)
        .collect();
    hits.sort_by_key(|hit| Reverse(hit.installs));
    Ok(hits)
}

/// Returns `None` unless the hit is in a repository on GitHub or on a site, so that a directory cannot
/// point at anything on this machine.
fn skills_sh_listing(item: &Value) -> Option<Listing> {
    let name = item["name"].as_str()?.trim();
    let place = item["source"].as_str()?;
    let source = match place.split_once('/') {
        Some((owner, repository)) if is_plain_name(owner) && is_plain_name(repository) => {
            format!("github:{place}")
        }
        None if is_domain(place) => format!("https://{place}"),
        _ => return None,
    };
    if name.starts_with('-') || name.contains(char::is_control) {
        return None;
    }
    Some(Listing {
        id: SkillId::from_names(None, name)?,
        source,
        skill: Some(name.into()),
        description: None,
        installs: item["installs"].as_u64(),
    })
}

fn is_domain(text: &str) -> bool {
    let ending = text.rsplit_once('.').map(|(_, ending)| ending);
    is_plain_name(text) && ending.is_some_and(|ending| ending.starts_with(char::is_alphabetic))
}

fn search_clawhub(query: &str, limit: usize, environment: &Environment) -> Result<Vec<Listing>> {
    let site = clawhub_site(environment).parse::<WebUrl>()?.url;
    let mut hits = Vec::new();
    for item in ask_clawhub(&client(environment)?, &site, query, &limit.to_string())? {
        let Some(listed) = clawhub_listing(&item) else {
            continue;
        };
        // A skill that ClawHub only lists is spelled as skills.sh's own hit is, so that the two are one.
        let (source, skill) = match listed.source.split_once('@') {
            Some((repository, skill)) if repository.starts_with("github:") => {
                (repository.into(), Some(skill.into()))
            }
            _ => (listed.source, None),
        };
        hits.push(Listing {
            id: listed.id,
            source,
            skill,
            description: item["summary"].as_str().map(String::from),
            installs: item["downloads"].as_u64(),
        });
    }
    Ok(hits)
}

fn search_marketplace(name: &str, query: &str, environment: &Environment) -> Result<Vec<Listing>> {
    let words = OverlapFilter::new(query);
    let mut hits = Vec::new();
    for offer in offers_of(name, environment)? {
        let label = offer
            .skill
            .as_ref()
            .map_or(offer.plugin.as_str(), SkillId::as_str);
        let fields = json!({"name": label, "description": offer.description});
        if is_plain_name(&offer.plugin)
            && words.passes(&fields, &["name", "description"])
            && let Some(id) = SkillId::from_names(None, label)
        {
            let score = 2 * words.count_in(label) + words.count_in(&offer.description);
            let listing = Listing {
                id,
                source: format!("{}@{name}", offer.plugin),
                skill: offer.skill.map(|id| id.to_string()),
                description: Some(offer.description),
                installs: None,
            };
            hits.push((score, listing));
        }
    }
    hits.sort_by_key(|(score, _)| Reverse(*score));
    Ok(hits.into_iter().map(|(_, listing)| listing).collect())
}
