//! The candidates of a turn, from the catalog, from other folders and from registries.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use super::{Serving, TO_ASK_REGISTRY, TO_DOWNLOAD, TO_INDEX};
use crate::catalog::layout::CatalogDir;
use crate::folder::intake::Limits;
use crate::home::copies::verified_copy;
use crate::home::{Home, HomeState, Options};
use crate::intake::fetch::fetch_source;
use crate::intake::take::check_policy;
use crate::object::{TreeId, TreePath};
use crate::search::fusion::fingerprint;
use crate::search::registry::{Listed, Registry};
use crate::search::updater::IndexUpdater;
use crate::search::{Index, Indexed, TimedTask, assistant};
use crate::serve::audience::{AccessFilter, Audience};
use crate::serve::ranking::{Ranked, Ranker, Wanted};
use crate::skill::rules::RuleId;
use crate::skill::{SkillId, Summary};
use crate::source::{DiscoveryRank, Found, Source};
use crate::store::Files;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Notices;
use crate::util::path::RealPath;

pub(crate) const CATALOG: &str = "catalog";

/// A skill with less than this share of the best one's score would only distract from that.
const RUNNER_UP: f32 = 0.5;

pub(crate) struct Candidate {
    pub(crate) id: SkillId,
    pub(crate) from: &'static str,
    /// Whether it is served if no model is asked.
    pub(crate) fits: bool,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    Stored(Box<Package>),
    Listed { source: String },
}

/// What comes of fetching a registry's skill.
pub(crate) enum Download {
    Passed(Box<Package>, PathBuf),
    Refused,
    /// It is not allowed, or has failed.
    NotMade,
}

/// A skill that has passed every check.
pub(crate) struct Package {
    pub(crate) tree: TreeId,
    pub(crate) summary: Summary,
    pub(crate) files: Files,
    fingerprint: blake3::Hash,
}

impl Candidate {
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.id == other.id
            || matches!((&self.content, &other.content), (Content::Stored(a), Content::Stored(b)) if a.fingerprint == b.fingerprint)
    }

    /// A registry's text has passed no check, so not even the gate's model sees it.
    pub(crate) fn for_gate(&self) -> serde_json::Value {
        match &self.content {
            Content::Stored(package) => assistant::candidate(
                self.id.as_str(),
                &package.summary.description,
                &package.summary.body,
            ),
            Content::Listed { .. } => assistant::candidate(self.id.as_str(), "", ""),
        }
    }
}

fn candidates(from: &'static str, ranked: Vec<Ranked<Package>>) -> Vec<Candidate> {
    let best = ranked.iter().find(|hit| hit.scored.fits).map_or(0.0, |hit| hit.scored.score);
    let candidate = |hit: Ranked<Package>| Candidate {
        id: hit.entry.id,
        from,
        fits: hit.scored.fits && hit.scored.score >= best.min(best * RUNNER_UP),
        content: Content::Stored(hit.admitted.into()),
    };
    ranked.into_iter().map(candidate).collect()
}

fn read_folder(folder: &RealPath, limits: &Limits) -> Result<(Source, Vec<(Found, Indexed)>)> {
    let source = Source::of_any_folder(folder)?;
    let read = |found: Found| {
        let Summary { description, body, .. } =
            Summary::of_manifest(&source.manifest_text(&found.path)?.1);
        let text =
            Indexed { id: found.id.clone(), description, categories: Default::default(), body };
        Some((found, text))
    };
    let skills = source.discover(&TreePath::default(), limits)?.skills.into_iter();
    let skills =
        skills.filter(|found| found.standing == DiscoveryRank::Primary).filter_map(read).collect();
    Ok((source, skills))
}

/// Unless the skill says the same as one of `earlier`.
fn load_package(
    home: &Home,
    admitted: Option<(TreeId, Summary)>,
    earlier: &[Ranked<Package>],
) -> Result<Option<Package>> {
    let Some((tree, summary)) = admitted else { return Ok(None) };
    let fingerprint = fingerprint(&summary.description, &summary.body);
    let is_new = earlier.iter().all(|hit| hit.admitted.fingerprint != fingerprint);
    is_new
        .then(|| Ok(Package { tree, summary, files: home.store.files(tree)?, fingerprint }))
        .transpose()
}

/// A skill from outside the catalog, if `add` would take it without any doubt.
fn vetted_package(
    home: &Home,
    current: &HomeState<'_>,
    source: &Source,
    found: &Found,
    audience: &Audience,
) -> Result<Option<(TreeId, Summary)>> {
    let (catalog, policy) = (&current.catalog, current.catalog.policy()?);
    let Some(mut taken) =
        source.take(std::slice::from_ref(&found.path), &policy.limits, &home.store, &())?.pop()
    else {
        return Ok(None);
    };
    let Ok(tree) = check_policy(home, current, &policy, &found.id, &mut taken)? else {
        return Ok(None);
    };
    let is_clear = taken.findings.iter().all(|finding| finding.rule != RuleId::Flagged)
        && catalog.refusal(tree)?.is_none()
        && catalog.exclusions(&found.id, tree, &[])?.is_empty();
    // Under whatever id the catalog has this content, it decides.
    let held = [catalog.entries_in(CatalogDir::Skills)?, catalog.entries_in(CatalogDir::Pending)?]
        .concat();
    let summary = Summary::of(&home.store, tree)?;
    let is_new = held.iter().all(|(_, node)| node.as_folder() != Some(tree));
    Ok((is_clear && is_new && audience.can_use(&summary, &home.environment))
        .then_some((tree, summary)))
}

impl Serving<'_> {
    pub(crate) fn search_catalog(
        &mut self,
        ranker: &Ranker<'_>,
        wanted: Wanted,
    ) -> Result<Vec<Candidate>> {
        let Self { home, current, options, .. } = *self;
        let deadline = Some(Instant::now() + current.settings.search.allowed(TO_INDEX));
        let (ranked, notices) = IndexUpdater { catalog: &current.catalog, progress: &(), deadline }.read(|mut index, is_whole| {
            let (mut door, mut notices) = (AccessFilter::new(home, current, &options.audience)?, Notices::default());
            if !is_whole {
                notices.warn(Code::Indexing, "not every skill is indexed yet; later turns go on with that, and `skillstow search` finishes it");
            }
            door.mask(&index)?.into_iter().for_each(|mask| index.narrow(mask));
            let ranked = ranker.best(&index, wanted, |entry, earlier| {
                let package = door.admit_files(&entry.id).and_then(|admitted| load_package(home, admitted, earlier));
Ok(notices.or_without(&format!("`{}`", entry.id), package).flatten())
            })?;
            Ok((ranked, notices))
        })?;
        self.notices.append(notices);
        Ok(candidates(CATALOG, ranked))
    }

    /// They are read afresh on each turn, so they suit dozens of skills and not thousands.
    pub(crate) fn search_folders(&mut self, ranker: &Ranker<'_>, wanted: Wanted) -> Vec<Candidate> {
        let Self { home, current, options, .. } = *self;
        let start = |folder: &PathBuf| {
            let (path, environment, policy) =
                (folder.clone(), home.environment.clone(), current.catalog.policy());
            let read = move || read_folder(&environment.real_path(&path)?, &policy?.limits);
            (
                format!("`{}`", folder.display()),
                TimedTask::start(current.settings.search.allowed(TO_INDEX), read),
            )
        };
        let (mut sources, mut by_id, mut texts) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (name, reading) in current.settings.search.folders.iter().map(start).collect::<Vec<_>>()
        {
            let Some((source, skills)) = self.notices.or_without(&name, reading.wait()) else {
                continue;
            };
            for (found, text) in skills {
                // The first folder that has an id keeps it.
                by_id.entry(found.id.clone()).or_insert_with(|| {
                    texts.push(text);
                    (sources.len(), found)
                });
            }
            sources.push(source);
        }
        let ranked = Index::in_memory(texts).and_then(|index| {
            ranker.best(&index, wanted, |entry, earlier| {
                let Some((source, found)) = by_id.get(&entry.id) else { return Ok(None) };
                load_package(
                    home,
                    vetted_package(home, current, &sources[*source], found, &options.audience)?,
                    earlier,
                )
            })
        });
        candidates(
            "folder",
            self.notices.or_without("the other folders", ranked).unwrap_or_default(),
        )
    }

    /// They answer while this machine is searched.
    pub(crate) fn ask_registries(&self, query: &str) -> Vec<(Registry, TimedTask<Vec<Listed>>)> {
        let search = &self.current.settings.search;
        let (registries, allowed) = (
            [
                search.skillhub.clone().map(Registry::SkillHub),
                search.clawhub.then_some(Registry::ClawHub),
            ],
            search.allowed(TO_ASK_REGISTRY),
        );
        let ask = |registry: Registry| {
            let (asked, query, environment) =
                (registry.clone(), query.to_owned(), self.home.environment.clone());
            (
                registry,
                TimedTask::start(allowed, move || asked.search(&query, &environment, allowed)),
            )
        };
        registries.into_iter().flatten().filter(|_| !self.home.options.offline).map(ask).collect()
    }

    pub(crate) fn listed(
        &mut self,
        registry: &Registry,
        answer: TimedTask<Vec<Listed>>,
    ) -> Vec<Candidate> {
        let (from, listed) = (
            registry.name(),
            self.notices.or_without(registry.name(), answer.wait()).unwrap_or_default(),
        );
        listed
            .into_iter()
            .map(|Listed { id, source }| Candidate {
                id,
                from,
                fits: true,
                content: Content::Listed { source },
            })
            .collect()
    }

    /// It passes the same checks as a folder's.
    pub(crate) fn download(&mut self, id: &SkillId, source: &str) -> Download {
        let search = &self.current.settings.search;
        if !search.serve_unreviewed {
            return Download::NotMade;
        }
        // A home of its own, since the work may be left behind.
        let options = Options { dry_run: self.home.options.dry_run, ..Options::default() };
        let home =
            Home::open(self.home.store.layout().root(), self.home.environment.clone(), options);
        let (name, source, audience) =
            (id.clone(), source.to_owned(), self.options.audience.clone());
        let work = TimedTask::start(search.allowed(TO_DOWNLOAD), move || {
            let home = home?;
            let (current, fetched) = (home.current()?, fetch_source(&home, &source)?);
            let root = fetched.skills().iter().min_by_key(|found| found.path.names().count());
            let admitted = root.map_or(Ok(None), |found| {
                vetted_package(&home, &current, &fetched.source, found, &audience)
            })?;
            let Some(package) = load_package(&home, admitted, &[])? else {
                return Ok(Download::Refused);
            };
            let folder = verified_copy(&home, &name, package.tree, &mut Notices::default())?;
            Ok(Download::Passed(package.into(), folder))
        });
        self.notices
            .or_without(&format!("the files of `{id}`"), work.wait())
            .unwrap_or(Download::NotMade)
    }
}
