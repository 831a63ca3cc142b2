//! The candidates of a turn, from the catalog, from other folders and from registries.

use std::path::PathBuf;
use std::time::Instant;

use super::{Serving, TO_ASK_REGISTRY, TO_DOWNLOAD, TO_INDEX};
use crate::base::error::Result;
use crate::base::notice::Notices;
use crate::home::audience::Door;
use crate::home::ranking::{Ranked, Ranker, Wanted};
use crate::home::{Audience, Current, Home, Options};
use crate::object::{TreeId, TreePath};
use crate::search::fusion::fingerprint;
use crate::search::registry::{Listed, Registry};
use crate::search::upkeep::Upkeep;
use crate::search::{Index, Indexed, Stage, assistant};
use crate::skill::rules::FLAGGED;
use crate::skill::{SkillId, Summary};
use crate::source::{Found, Source, Standing};
use crate::store::Files;

pub(super) const CATALOG: &str = "catalog";
/// A skill with less than this share of the best one's score would only distract from that.
const RUNNER_UP: f32 = 0.5;

pub(super) struct Candidate {
    pub(super) id: SkillId,
    pub(super) from: &'static str,
    /// Whether it is served if no model is asked.
    pub(super) fits: bool,
    pub(super) content: Content,
}

pub(super) enum Content {
    Stored(Box<Package>),
    Listed { source: String },
}

/// A skill that has passed every check.
pub(super) struct Package {
    /// Canonical, and as it is handed over.
    pub(super) trees: [TreeId; 2],
    pub(super) summary: Summary,
    pub(super) files: Files,
    fingerprint: blake3::Hash,
}

impl Candidate {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.id == other.id
            || matches!((&self.content, &other.content), (Content::Stored(a), Content::Stored(b)) if a.fingerprint == b.fingerprint)
    }

    /// A registry's text has passed no check, so not even the gate's model sees it.
    pub(super) fn for_gate(&self) -> serde_json::Value {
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

impl Home {
    /// Unless the skill is of no use to `audience`, or says the same as one of `earlier`.
    fn package(
        &self,
        trees: [TreeId; 2],
        audience: &Audience,
        earlier: &[Ranked<Package>],
    ) -> Result<Option<Package>> {
        let summary = Summary::of(&self.store, trees[1])?;
        let fingerprint = fingerprint(&summary.description, &summary.body);
        let has = |tool: &String| {
            audience.tools.is_empty()
                || audience.tools.iter().any(|own| own.eq_ignore_ascii_case(tool))
        };
        let is_usable = !summary.is_hidden()
            && summary.tools().iter().all(has)
            && summary
                .requirements()
                .programs
                .iter()
                .all(|name| self.environment.find_program(name).is_some());
        if !is_usable || earlier.iter().any(|hit| hit.admitted.fingerprint == fingerprint) {
            return Ok(None);
        }
        Ok(Some(Package { trees, summary, files: self.store.files(trees[1])?, fingerprint }))
    }

    /// The tree of a skill from outside the catalog, if `add` would take it without any doubt.
    fn vetted(
        &self,
        current: &Current<'_>,
        source: &Source,
        found: &Found,
    ) -> Result<Option<[TreeId; 2]>> {
        let (catalog, policy) = (&current.catalog, current.catalog.policy()?);
        let Some(mut taken) =
            source.take(std::slice::from_ref(&found.path), &policy.limits, &self.store, &())?.pop()
        else {
            return Ok(None);
        };
        let Ok(tree) = self.judge(current, &policy, &found.id, &mut taken)? else {
            return Ok(None);
        };
        let is_clear = taken.findings.iter().all(|finding| finding.rule != FLAGGED)
            && catalog.refusal(tree)?.is_none()
            && catalog.exclusions(&found.id, tree, &[])?.is_empty();
        Ok(is_clear.then_some([tree; 2]))
    }
}

impl Serving<'_> {
    pub(super) fn search_catalog(
        &mut self,
        ranker: &Ranker<'_>,
        wanted: Wanted,
    ) -> Result<Vec<Candidate>> {
        let Self { home, current, options, .. } = *self;
        let deadline = Some(Instant::now() + current.settings.search.allowed(TO_INDEX));
        let (ranked, notices) = Upkeep { catalog: &current.catalog, progress: &(), deadline }.read(|mut index, is_whole| {
            let (mut door, mut notices) = (Door::new(home, current, &options.audience)?, Notices::default());
            if !is_whole {
                notices.warn("indexing", "not every skill is indexed yet; later turns go on with that, and `skillstow search` finishes it");
            }
            door.mask(&index)?.into_iter().for_each(|mask| index.narrow(mask));
            let ranked = ranker.best(&index, wanted, |entry, earlier| {
                let package = door.admit_files(&entry.id).and_then(|trees| trees.map_or(Ok(None), |trees| home.package(trees, &options.audience, earlier)));
                Ok(notices.or_without(&format!("`{}`", entry.id), package).flatten())
            })?;
            Ok((ranked, notices))
        })?;
        self.notices.append(notices);
        Ok(candidates(CATALOG, ranked))
    }

    /// They are read afresh on each turn, so they suit dozens of skills and not thousands.
    pub(super) fn search_folders(&mut self, ranker: &Ranker<'_>, wanted: Wanted) -> Vec<Candidate> {
        let Self { home, current, options, .. } = *self;
        let open = |folder: &PathBuf| {
            let source = Source::of_any_folder(&home.environment.real_path(folder)?)?;
            Ok((
                source.discover(&TreePath::default(), &current.catalog.policy()?.limits)?.skills,
                source,
            ))
        };
        let folders = current.settings.search.folders.iter();
        let opened: Vec<_> = folders
            .filter_map(|folder| {
                self.notices.or_without(&format!("`{}`", folder.display()), open(folder))
            })
            .collect();
        // The first folder that has an id keeps it.
        let all = opened
            .iter()
            .rev()
            .flat_map(|(skills, source)| skills.iter().map(move |found| (found, source)));
        let by_id: std::collections::BTreeMap<_, _> = all
            .filter(|(found, _)| found.standing == Standing::Primary)
            .map(|(found, source)| (&found.id, (found, source)))
            .collect();
        let texts = by_id.values().filter_map(|(found, source)| {
            let Summary { description, body, .. } =
                Summary::of_manifest(&source.manifest_text(&found.path)?.1);
            Some(Indexed {
                id: found.id.clone(),
                description,
                categories: Default::default(),
                body,
            })
        });
        let ranked = Index::in_memory(texts).and_then(|index| {
            ranker.best(&index, wanted, |entry, earlier| {
                let trees = by_id
                    .get(&entry.id)
                    .map_or(Ok(None), |(found, source)| home.vetted(current, source, found))?;
                trees.map_or(Ok(None), |trees| home.package(trees, &options.audience, earlier))
            })
        });
        candidates(
            "folder",
            self.notices.or_without("the other folders", ranked).unwrap_or_default(),
        )
    }

    /// They answer while this machine is searched.
    pub(super) fn ask_registries(&self, query: &str) -> Vec<(Registry, Stage<Vec<Listed>>)> {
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
            (registry, Stage::start(allowed, move || asked.search(&query, &environment, allowed)))
        };
        registries.into_iter().flatten().filter(|_| !self.home.options.offline).map(ask).collect()
    }

    pub(super) fn listed(
        &mut self,
        registry: &Registry,
        answer: Stage<Vec<Listed>>,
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

    /// Unset if the skill is only to be named. The inner value is unset if it fails a check.
    pub(super) fn download(
        &mut self,
        id: &SkillId,
        source: &str,
    ) -> Option<Option<(Package, PathBuf)>> {
        let search =
            Some(&self.current.settings.search).filter(|search| search.serve_unreviewed)?;
        // A home of its own, since the work may be left behind.
        let options = Options { dry_run: self.home.options.dry_run, ..Options::default() };
        let home =
            Home::open(self.home.store.layout().root(), self.home.environment.clone(), options);
        let (name, source, audience) =
            (id.clone(), source.to_owned(), self.options.audience.clone());
        let work = Stage::start(search.allowed(TO_DOWNLOAD), move || {
            let home = home?;
            let (current, fetched) = (home.current()?, home.fetch(&source)?);
            let root = fetched.skills().iter().min_by_key(|found| found.path.names().count());
            let Some(trees) =
                root.map_or(Ok(None), |found| home.vetted(&current, &fetched.source, found))?
            else {
                return Ok(None);
            };
            let package = home.package(trees, &audience, &[])?;
            package
                .map(|package| {
                    Ok((package, home.verified_copy(&name, trees, &mut Notices::default())?))
                })
                .transpose()
        });
        self.notices.or_without(&format!("the files of `{id}`"), work.wait())
    }
}
