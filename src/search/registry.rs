//! Searching the public catalogs. They see the query, and nothing that they answer is trusted.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::overlap::OverlapFilter;
use super::words::start_of;
use crate::net::{Client, WebUrl, shown, unavailable};
use crate::skill::{SkillId, secrets};
use crate::source::{HubSkill, clawhub_site};
use crate::util::environment::Environment;
use crate::util::error::Result;

/// How many hits a registry is asked for. Most fail the checks of scores and of shared words.
const REQUESTED_HITS: &str = "8";
/// How many hits of one registry are kept.
const MAX_HITS: usize = 2;
/// The most bytes of a source that an agent is shown.
const MAX_SOURCE_LENGTH: usize = 136;
const MIN_SAFETY: f64 = 0.7;
const MIN_QUALITY: f64 = 0.45;

#[derive(Clone)]
pub(crate) enum Registry {
    /// The SkillHub at this URL.
    SkillHub(String),
    ClawHub,
}

/// A skill that a registry has.
pub(crate) struct Listed {
    pub(crate) id: SkillId,
    /// The source to give to `skillstow add`.
    pub(crate) source: String,
}

impl Registry {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::SkillHub(_) => "skillhub",
            Self::ClawHub => "clawhub",
        }
    }

    /// Returns the registry's weight in rank fusion, where the catalog has the weight 1.
    pub(crate) fn weight(&self) -> f32 {
        match self {
            Self::SkillHub(_) => 0.85,
            Self::ClawHub => 0.75,
        }
    }

    /// Returns the best hits that the registry itself calls safe, and that share words with
    /// `query`.
    pub(crate) fn search(
        &self,
        query: &str,
        environment: &Environment,
        within: Duration,
    ) -> Result<Vec<Listed>> {
        let query = start_of(&secrets::redact(query), 400);
        match self {
            Self::SkillHub(base) => {
                let client =
                    Client::for_service(environment, Some("SKILLHUB_API_KEY"), Some(within))?;
                let base = base.trim().parse::<WebUrl>()?.url;
                SkillHub { client, base }.search(&query)
            }
            Self::ClawHub => {
                let site = clawhub_site(environment).parse::<WebUrl>()?.url;
                let client = Client::for_service(environment, None, Some(within))?;
                search_clawhub(&client, &site, &query)
            }
        }
    }
}

/// Returns `base` with more path `segments` and query `parameters`.
pub(super) fn url_under(base: &Url, segments: &[&str], parameters: &[(&str, &str)]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    for (key, value) in parameters {
        url.query_pairs_mut().append_pair(key, value);
    }
    url
}

pub(super) fn items<'a>(list: &'a Value, url: &Url) -> Result<&'a Vec<Value>> {
    list.as_array()
        .ok_or_else(|| unavailable(url, "its answer has no list of skills"))
}

/// A client for the API of one SkillHub.
struct SkillHub {
    client: Client,
    base: Url,
}

impl SkillHub {
    fn search(&self, query: &str) -> Result<Vec<Listed>> {
        let overlap = OverlapFilter::new(query);
        let url = self.url(&["search"], &[("q", query), ("limit", REQUESTED_HITS)]);
        let answer = self.get(&url)?;
        let mut hits = Vec::new();
        for item in items(&answer["items"], &url)? {
            if let Some(key) = item["id"].as_str()
                && is_plain_key(key)
                && let Some(name) = item["name"].as_str()
                && let Some(id) = SkillId::from_names(None, name)
                && has_good_scores(item)
                && overlap.passes(item, &["name", "description", "tags"])
                && self.is_safe(item, key)
            {
                let download = self.url(&[key, "download"], &[]);
                hits.push(Listed {
                    id,
                    source: format!("{}?source=cli", shown(&download)),
                });
                if hits.len() == MAX_HITS {
                    break;
                }
            }
        }
        Ok(hits)
    }

    /// Checks the skill's own page if the list lacks its safety score.
    fn is_safe(&self, item: &Value, key: &str) -> bool {
        if !item["score_safety"].is_null() {
            return true;
        }
        self.get(&self.url(&[key], &[]))
            .is_ok_and(|page| has_good_scores(&page))
    }

    fn url(&self, segments: &[&str], parameters: &[(&str, &str)]) -> Url {
        let segments = [&["openapi", "v1", "skills"], segments].concat();
        url_under(&self.base, &segments, parameters)
    }

    /// Fetches `url`, and unwraps the result from the envelope that every answer comes in.
    fn get(&self, url: &Url) -> Result<Value> {
        let mut envelope: Value = self.client.json(url, None)?;
        if envelope["status"] != 0 {
            let error = envelope["error"].to_string();
            return Err(unavailable(url, format_args!("it answered {error:.100}")));
        }
        Ok(envelope["result"].take())
    }
}

/// Whether a SkillHub id is safe to put into a URL that an agent is shown.
fn is_plain_key(key: &str) -> bool {
    (1..=64).contains(&key.len())
        && key
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// Whether SkillHub's scores reach their minimums. A score that is not given passes, and one that
/// is no number does not.
fn has_good_scores(item: &Value) -> bool {
    let reaches = |score: &Value, minimum| {
        score.is_null() || score.as_f64().is_some_and(|score| score >= minimum)
    };
    reaches(&item["score_safety"], MIN_SAFETY) && reaches(&item["quality_score"], MIN_QUALITY)
}

fn search_clawhub(client: &Client, site: &Url, query: &str) -> Result<Vec<Listed>> {
    let overlap = OverlapFilter::new(query);
    Ok(ask_clawhub(client, site, query, REQUESTED_HITS)?
        .iter()
        .filter(|item| overlap.passes(item, &["slug", "displayName", "summary"]))
        .filter_map(clawhub_listing)
        .take(MAX_HITS)
        .collect())
}

/// Returns ClawHub's hits for `query`, best first, without those that it marks as dangerous.
pub(super) fn ask_clawhub(
    client: &Client,
    site: &Url,
    query: &str,
    limit: &str,
) -> Result<Vec<Value>> {
    let parameters = [
        ("q", query),
        ("limit", limit),
        ("nonSuspiciousOnly", "true"),
    ];
    let url = url_under(site, &["api", "v1", "search"], &parameters);
    let answer: Value = client.json(&url, None)?;
    let mut hits = items(&answer["results"], &url)?.clone();
    hits.retain(|item| !is_flagged(item));
    Ok(hits)
}

/// Whether ClawHub marks a skill as dangerous, in any of the fields that it has used for that.
fn is_flagged(item: &Value) -> bool {
    let moderation = &item["moderation"];
    let verdicts = format!("{}{}", item["trust"], moderation["verdict"]).to_lowercase();
    let has_bad_verdict = ["\"suspicious\"", "\"malicious\"", "\"blocked\""]
        .iter()
        .any(|word| verdicts.contains(word));
    let has_flag = ["isSuspicious", "isMalwareBlocked"]
        .iter()
        .any(|key| item[key] == true || moderation[key] == true);
    // ClawHub does not scan what it only lists, and passes on what other scanners have said.
    let mut scanners = item["trust"]["upstreamScanners"]
        .as_object()
        .into_iter()
        .flatten();
    let is_doubted = scanners.any(|(_, scanner)| {
        let status = scanner["status"]
            .as_str()
            .unwrap_or_default()
            .to_lowercase();
        status.starts_with("warn") || status.starts_with("fail")
    });
    has_bad_verdict || has_flag || is_doubted
}

/// Converts a hit of ClawHub. Returns `None` if its name is missing or malformed, or if it is kept
/// in a place that `add` has no name for.
pub(super) fn clawhub_listing(item: &Value) -> Option<Listed> {
    let slug = item["slug"].as_str()?;
    let source = match item["source"].as_str() {
        None | Some("clawhub") => {
            let name = match item["ownerHandle"].as_str() {
                Some(owner) => format!("{owner}/{slug}"),
                None => slug.into(),
            };
            name.parse::<HubSkill>().ok()?.to_string()
        }
        // Its `ownerHandle` is a name on GitHub, which may be someone else's on ClawHub.
        Some("skills-sh") => github_source(item["install"]["reference"].as_str()?)?,
        Some(_) => return None,
    };
    if source.len() > MAX_SOURCE_LENGTH {
        return None;
    }
    Some(Listed {
        id: SkillId::from_names(None, slug)?,
        source,
    })
}

/// Turns `skills-sh:OWNER/REPO/SKILL` into a source for `add`.
fn github_source(reference: &str) -> Option<String> {
    let names: Vec<_> = reference.strip_prefix("skills-sh:")?.split('/').collect();
    match names[..] {
        [owner, repository, skill] if names.iter().all(|name| is_plain_name(name)) => {
            Some(format!("github:{owner}/{repository}@{skill}"))
        }
        _ => None,
    }
}

/// Whether `name` can be one part of a repository's address, and nothing else.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
