//! Finds and checks skills that are not in the catalog: in other folders, and in registries.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::candidate::{Candidate, CandidateContent, CheckedSkill};
use super::context::{SECONDS_TO_ASK_REGISTRY, SECONDS_TO_DOWNLOAD, SECONDS_TO_INDEX, TurnContext};
use crate::catalog::layout::CatalogDir;
use crate::folder::intake::Limits;
use crate::home::copies::verified_copy;
use crate::home::{Home, HomeState, Options};
use crate::intake::fetch::fetch_source;
use crate::intake::take::{PolicyCheck, check_policy};
use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::search::registry::{Listed, Registry};
use crate::search::{Index, Indexed, TimedTask};
use crate::serve::audience::Audience;
use crate::serve::ranking::{Ranked, Ranker, Wanted, optional_stage};
use crate::skill::rules::RuleId;
use crate::skill::{SkillId, Summary};
use crate::source::{Found, Source};
use crate::util::error::Result;
use crate::util::notice::Notices;
use crate::util::path::RealPath;

/// The skills of one folder, as they are before any check.
struct FolderSkills {
    source: Source,
    skills: Vec<(Found, Indexed)>,
}

/// Searches the folders that the settings name. They are read afresh on each turn, so they suit
/// dozens of skills and not thousands.
pub(super) fn search_folders(
    turn: &mut TurnContext<'_>,
    ranker: &Ranker<'_>,
    wanted: Wanted,
) -> Vec<Candidate> {
    let TurnContext {
        home,
        current,
        options,
        ..
    } = *turn;
    let mut readings = Vec::new();
    for folder in &current.settings.search.folders {
        let path = folder.clone();
        let environment = home.environment.clone();
        let policy = current.catalog.policy();
        let read = move || read_folder(&environment.real_path(&path)?, &policy?.limits);
        readings.push((
            folder,
            TimedTask::start(turn.time_for(SECONDS_TO_INDEX), read),
        ));
    }

    let mut sources = Vec::new();
    let mut texts = Vec::new();
    // Each skill has the index of its source. The first folder that has an id keeps it.
    let mut by_id = BTreeMap::new();
    for (folder, reading) in readings {
        let stage = format!("`{}`", folder.with_slashes());
        let Some(read) = optional_stage(&mut turn.notices, &stage, reading.wait()) else {
            continue;
        };
        for (found, text) in read.skills {
            if !by_id.contains_key(&text.id) {
                by_id.insert(text.id.clone(), (sources.len(), found));
                texts.push(text);
            }
        }
        sources.push(read.source);
    }

    let hits = Index::in_memory(texts).and_then(|index| {
        ranker.best(&index, wanted, |entry, earlier| {
            let Some((source, found)) = by_id.get(&entry.id) else {
                return Ok(None);
            };
            check_outsider(
                home,
                current,
                &sources[*source],
                found,
                &options.audience,
                earlier,
            )
        })
    });
    let hits = optional_stage(&mut turn.notices, "the other folders", hits).unwrap_or_default();
    Candidate::of_hits("folder", hits)
}

fn read_folder(folder: &RealPath, limits: &Limits) -> Result<FolderSkills> {
    let source = Source::of_any_folder(folder)?;
    let mut skills = Vec::new();
    for found in source.discover(&TreePath::default(), limits)?.skills {
        if found.rank.is_distinct()
            && let Some((_, manifest)) = source.manifest_text(&found.path)
        {
            let Summary {
                description, body, ..
            } = Summary::of_manifest(&manifest);
            let text = Indexed {
                id: found.id.clone(),
                description,
                categories: Default::default(),
                body,
            };
            skills.push((found, text));
        }
    }
    Ok(FolderSkills { source, skills })
}

/// Reads a skill from outside the catalog. Returns `None` unless `add` would take it without any
/// doubt, `audience` can use it, and it says something else than those `earlier`.
fn check_outsider(
    home: &Home,
    current: &HomeState<'_>,
    source: &Source,
    found: &Found,
    audience: &Audience,
    earlier: &[Ranked<CheckedSkill>],
) -> Result<Option<CheckedSkill>> {
    let catalog = &current.catalog;
    let policy = catalog.policy()?;
    let paths = std::slice::from_ref(&found.path);
    let Some(mut read) = source.take(paths, &policy.limits, &home.store, &())?.pop() else {
        return Ok(None);
    };
    let PolicyCheck::Allowed(tree) = check_policy(home, current, &policy, &found.id, &mut read)?
    else {
        return Ok(None);
    };
    let is_clear = read
        .findings
        .iter()
        .all(|finding| finding.rule != RuleId::Flagged)
        && catalog.refusal(tree)?.is_none()
        && catalog.exclusions(&found.id, tree, &[])?.is_empty();
    // If the catalog has this content, under whatever id, its decision counts.
    let held = [
        catalog.entries_in(CatalogDir::Skills)?,
        catalog.entries_in(CatalogDir::Pending)?,
    ]
    .concat();
    let is_in_catalog = held.iter().any(|(_, node)| node.as_folder() == Some(tree));
    let summary = Summary::of(&home.store, tree)?;
    if !is_clear
        || is_in_catalog
        || summary.is_hidden()
        || !audience.can_use(&summary, &home.environment)
    {
        return Ok(None);
    }
    CheckedSkill::load(&home.store, tree, summary, earlier)
}

/// A search of one registry that is under way.
pub(super) struct RegistrySearch {
    pub(super) registry: Registry,
    answer: TimedTask<Vec<Listed>>,
}

/// Starts a search in each registry that the settings name.
pub(super) fn ask_registries(turn: &TurnContext<'_>, query: &str) -> Vec<RegistrySearch> {
    if turn.home.options.offline {
        return Vec::new();
    }
    let settings = &turn.current.settings.search;
    let mut registries = Vec::new();
    if let Some(address) = &settings.skillhub {
        registries.push(Registry::SkillHub(address.clone()));
    }
    if settings.clawhub {
        registries.push(Registry::ClawHub);
    }

    let allowed = turn.time_for(SECONDS_TO_ASK_REGISTRY);
    let mut searches = Vec::new();
    for registry in registries {
        let asked = registry.clone();
        let query = query.to_owned();
        let environment = turn.home.environment.clone();
        let answer = TimedTask::start(allowed, move || asked.search(&query, &environment, allowed));
        searches.push(RegistrySearch { registry, answer });
    }
    searches
}

impl RegistrySearch {
    /// Waits for the answer. A registry that fails has no candidates.
    pub(super) fn into_candidates(self, notices: &mut Notices) -> Vec<Candidate> {
        let from = self.registry.name();
        let mut candidates = Vec::new();
        for Listed { id, source } in
            optional_stage(notices, from, self.answer.wait()).unwrap_or_default()
        {
            candidates.push(Candidate {
                id,
                from,
                fits: true,
                content: CandidateContent::Listed { source },
            });
        }
        candidates
    }
}

/// What comes of fetching a registry's skill.
pub(super) enum Download {
    /// The skill has passed the same checks as a folder's, and its copy is in this folder.
    Passed(Box<CheckedSkill>, PathBuf),
    /// The skill has failed a check.
    Refused,
    /// The settings allow no download, or it has failed.
    NotMade,
}

pub(super) fn download_skill(turn: &mut TurnContext<'_>, id: &SkillId, source: &str) -> Download {
    if !turn.current.settings.search.serve_unreviewed {
        return Download::NotMade;
    }
    // The download opens the home for itself, since the turn may end before it does.
    let options = Options {
        dry_run: turn.home.options.dry_run,
        ..Options::default()
    };
    let own_home = turn
        .home
        .open_another(turn.home.store.layout().root(), options);
    let stage = format!("the files of `{id}`");
    let id = id.clone();
    let source = source.to_owned();
    let audience = turn.options.audience.clone();
    let work = TimedTask::start(turn.time_for(SECONDS_TO_DOWNLOAD), move || {
        fetch_and_check(&own_home?, &id, &source, &audience)
    });
    optional_stage(&mut turn.notices, &stage, work.wait()).unwrap_or(Download::NotMade)
}

fn fetch_and_check(
    home: &Home,
    id: &SkillId,
    source: &str,
    audience: &Audience,
) -> Result<Download> {
    let current = home.current()?;
    let fetched = fetch_source(home, source)?;
    let found = match &fetched.named_skill {
        Some(name) => Some(fetched.discovery.select(&fetched.source, name)?),
        None => {
            let skills = fetched.skills().iter();
            skills
                .min_by_key(|found| found.path.names().count())
                .cloned()
        }
    };
    let Some(found) = found else {
        return Ok(Download::Refused);
    };
    let Some(skill) = check_outsider(home, &current, &fetched.source, &found, audience, &[])?
    else {
        return Ok(Download::Refused);
    };
    let folder = verified_copy(home, id, skill.tree, &mut Notices::default())?;
    Ok(Download::Passed(skill.into(), folder))
}
