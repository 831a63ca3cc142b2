//! Searching the public catalogs. They see the query, and nothing that they answer is trusted.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::words::{Analyzer, Query, start_of};
use crate::net::{Client, WebUrl, shown, unavailable};
use crate::skill::{SkillId, secrets};
use crate::source::{HubSkill, clawhub_site};
use crate::util::environment::Environment;
use crate::util::error::Result;

/// Several are asked for, since the floors and the guard drop most.
const ASKED: &str = "8";
const KEPT: usize = 2;
const MIN_SAFETY: f64 = 0.7;
const MIN_QUALITY: f64 = 0.45;
/// Words that half of all skills have in their descriptions.
const GENERIC: &str = "analysis code create data deploy deployment extract file generate generator \
    help make need optimization optimize process review skill task tool use want";
/// What people type, and what descriptions say.
const ALIASES: [(&str, &str); 5] = [
    ("k8s", "kubernetes"),
    ("pr", "pull request"),
    ("ppt", "powerpoint"),
    ("pptx", "powerpoint"),
    ("postgres", "postgresql"),
];

#[derive(Clone)]
pub(crate) enum Registry {
    /// At this address.
    SkillHub(String),
    ClawHub,
}

/// A skill that a registry has.
pub(crate) struct Listed {
    pub(crate) id: SkillId,
    /// What `add` takes.
    pub(crate) source: String,
}

impl Registry {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::SkillHub(_) => "skillhub",
            Self::ClawHub => "clawhub",
        }
    }

    /// In fusion, where the catalog has 1.
    pub(crate) fn weight(&self) -> f32 {
        match self {
            Self::SkillHub(_) => 0.85,
            Self::ClawHub => 0.75,
        }
    }

    /// The best hits that are safe by the registry's own word, and that share words with `query`.
    pub(crate) fn search(
        &self,
        query: &str,
        environment: &Environment,
        within: Duration,
    ) -> Result<Vec<Listed>> {
        let query = start_of(&secrets::redact(query), 400);
        let guard = Guard::new(&query);
        match self {
            Self::SkillHub(base) => {
                let client =
                    Client::for_service(environment, Some("SKILLHUB_API_KEY"), Some(within))?;
                search_skillhub(&client, &base.trim().parse::<WebUrl>()?.url, &query, &guard)
            }
            Self::ClawHub => {
                let site = clawhub_site(environment).parse::<WebUrl>()?.url;
                let asked = [
                    ("q", &*query),
                    ("limit", ASKED),
                    ("nonSuspiciousOnly", "true"),
                ];
                let url = address(&site, &["api", "v1", "search"], &asked);
                let answer: Value =
                    Client::for_service(environment, None, Some(within))?.json(&url, None)?;
                Ok(items(&answer["results"], &url)?
                    .iter()
                    .filter_map(|item| of_clawhub(item, &guard))
                    .take(KEPT)
                    .collect())
            }
        }
    }
}

fn address(base: &Url, route: &[&str], query: &[(&str, &str)]) -> Url {
    let mut url = base.clone();
    let _ = url
        .path_segments_mut()
        .map(|mut path| _ = path.pop_if_empty().extend(route));
    query
        .iter()
        .for_each(|(key, value)| _ = url.query_pairs_mut().append_pair(key, value));
    url
}

fn items<'a>(list: &'a Value, url: &Url) -> Result<&'a Vec<Value>> {
    list.as_array()
        .ok_or_else(|| unavailable(url, "its answer has no list of skills"))
}

fn search_skillhub(client: &Client, base: &Url, query: &str, guard: &Guard) -> Result<Vec<Listed>> {
    let route = |rest: &[&str], query: &[(&str, &str)]| {
        address(base, &[&["openapi", "v1", "skills"], rest].concat(), query)
    };
    let get = |url: &Url| match client.json::<Value>(url, None)? {
        mut envelope if envelope["status"] == 0 => Ok(envelope["result"].take()),
        envelope => Err(unavailable(
            url,
            format_args!("it answered {:.100}", envelope["error"].to_string()),
        )),
    };
    // A score that is not given passes, and one that is no number does not.
    let reaches = |score: &Value, floor| {
        score.is_null() || score.as_f64().is_some_and(|score| score >= floor)
    };
    let is_fit = |item: &Value| {
        reaches(&item["score_safety"], MIN_SAFETY) && reaches(&item["quality_score"], MIN_QUALITY)
    };
    let (url, mut kept) = (
        route(&["search"], &[("q", query), ("limit", ASKED)]),
        Vec::new(),
    );
    for item in items(&get(&url)?["items"], &url)? {
        let is_plain = |key: &&str| {
            !key.is_empty()
                && key.len() <= 64
                && key
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let (key, name) = (item["id"].as_str().filter(is_plain), item["name"].as_str());
        let (Some(key), Some(id)) = (key, name.and_then(|name| SkillId::from_names(None, name)))
        else {
            continue;
        };
        // Lists may lack the safety score, which the skill's own page has.
        let is_safe = || {
            !item["score_safety"].is_null()
                || get(&route(&[key], &[])).is_ok_and(|page| is_fit(&page))
        };
        if kept.len() < KEPT
            && is_fit(item)
            && guard.passes([&item["name"], &item["description"], &item["tags"]])
            && is_safe()
        {
            kept.push(Listed {
                id,
                source: format!("{}?source=cli", shown(&route(&[key, "download"], &[]))),
            });
        }
    }
    Ok(kept)
}

fn of_clawhub(item: &Value, guard: &Guard) -> Option<Listed> {
    let standing = [&item["trust"], &item["moderation"]["verdict"]]
        .map(|value| value.to_string().to_lowercase())
        .concat();
    let is_marked = ["\"suspicious\"", "\"malicious\"", "\"blocked\""]
        .iter()
        .any(|word| standing.contains(word))
        || ["isSuspicious", "isMalwareBlocked"]
            .iter()
            .any(|key| item[key] == true || item["moderation"][key] == true);
    let slug = item["slug"].as_str().filter(|_| {
        !is_marked && guard.passes([&item["slug"], &item["displayName"], &item["summary"]])
    })?;
    let name = item["ownerHandle"]
        .as_str()
        .map_or_else(|| slug.into(), |owner| format!("{owner}/{slug}"));
    let skill = name
        .parse::<HubSkill>()
        .ok()
        .filter(|_| name.len() <= 128)?;
    Some(Listed {
        id: SkillId::from_names(None, slug)?,
        source: skill.to_string(),
    })
}

/// Registries answer every query with their nearest skills, however far those are.
struct Guard {
    /// Each word of the query, as the terms of which any stands for it.
    words: Vec<Vec<String>>,
    generic: HashSet<String>,
}

fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    Analyzer::new().each_term(text, |_, term| terms.push(term.into()));
    terms
}

impl Guard {
    fn new(query: &str) -> Self {
        let spellings = |(word, term): (String, String)| {
            let alias = ALIASES.iter().find(|(short, _)| *short == word);
            alias
                .into_iter()
                .flat_map(|(_, long)| terms(long))
                .chain([term])
                .collect()
        };
        let words = Query::new(query)
            .words
            .into_iter()
            .filter(|(word, _)| word.len() > 1);
        Self {
            words: words.map(spellings).collect(),
            generic: terms(GENERIC).into_iter().collect(),
        }
    }

    fn passes(&self, texts: [&Value; 3]) -> bool {
        let texts = texts.into_iter().flat_map(|text| {
            text.as_array()
                .map_or(std::slice::from_ref(text), Vec::as_slice)
        });
        let found: HashSet<_> = texts.filter_map(Value::as_str).flat_map(terms).collect();
        let matches: Vec<_> = self
            .words
            .iter()
            .filter(|word| word.iter().any(|term| found.contains(term)))
            .collect();
        let is_telling = |word: &Vec<String>| !word.iter().all(|term| self.generic.contains(term));
        // Any two words of a long prompt are in some description.
        matches.len() > usize::from(self.words.len() >= 4).max(self.words.len() / 6)
            && (matches.into_iter().any(is_telling) || !self.words.iter().any(is_telling))
    }
}
