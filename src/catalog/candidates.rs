//! What rules, routes and filters need to know of each skill.
//!
//! Parsing every record of a large catalog takes seconds. So a cache keeps these facts, and follows
//! the catalog by its differences.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Catalog, Curation, Difference, ProfileName, Skill, SourceName, TargetName};
use crate::object::TreeId;
use crate::skill::{Adjustments, SkillId};
use crate::store::Cache;
use crate::util::error::{Error, Result};

const CACHE: &str = "candidates-v1";
/// The cache is written once this many records had to be read.
const MANY_RECORDS: usize = 2000;

/// The part of a skill that resolution needs. Rare fields are boxed, so that a large catalog fits
/// in memory.
#[derive(PartialEq)]
pub(crate) struct Candidate {
    pub(crate) id: SkillId,
    pub(super) accepted: Option<TreeId>,
    /// The base of the skill's overlay, if it has one.
    pub(super) base: Option<Box<TreeId>>,
    pub(super) adjustments: Option<Arc<Adjustments>>,
    pub(crate) labels: Arc<Labels>,
    pub(super) damage: Option<Box<Error>>,
}

/// What a skill is chosen by. Skills whose labels are equal share them.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Labels {
    pub(crate) curation: Curation,
    pub(crate) sources: Vec<SourceName>,
    pub(super) routes: Vec<(ProfileName, TargetName)>,
}

/// The candidates of the catalog whose tree is `root`.
#[derive(Serialize, Deserialize)]
struct Cached {
    root: TreeId,
    /// Each distinct value of [`Labels`], as JSON. The cache's own encoding cannot leave fields out.
    labels: Vec<String>,
    skills: Vec<CachedSkill>,
    /// The skills that have a rare field, and are read anew each time.
    unusual: BTreeSet<SkillId>,
}

#[derive(Serialize, Deserialize)]
struct CachedSkill {
    id: SkillId,
    accepted: Option<TreeId>,
    /// An index into [`Cached::labels`].
    labels: usize,
}

/// The candidates that a cache still has right, and the skills that must be read.
struct Known {
    candidates: Vec<Candidate>,
    missing: BTreeSet<SkillId>,
}

impl Catalog<'_> {
    /// Reads the candidates among `ids`, in order of id.
    pub(crate) fn candidates_among(&self, ids: BTreeSet<SkillId>) -> Result<Vec<Candidate>> {
        let known_labels = Mutex::default();
        self.map_skills(ids, |skill| Candidate::of(skill, &known_labels))
    }

    /// Returns a candidate for every skill, in order of id.
    pub(crate) fn all_candidates(&self) -> Result<Vec<Candidate>> {
        let cache = Cache::<Cached>::in_home(self.store.layout(), CACHE);
        let mut all = Vec::new();
        let mut fresh = match cache.load().and_then(|cached| self.catch_up(cached)) {
            Some(Known {
                candidates,
                missing,
            }) => {
                all = candidates;
                self.candidates_among(missing)?
            }
            None => {
                let known_labels = Mutex::default();
                self.map_all_skills(|skill| Candidate::of(skill, &known_labels))?
            }
        };
        let newly_read = fresh.iter().filter(|skill| skill.is_usual()).count();
        all.append(&mut fresh);
        // The stable sort merges the two runs in one pass.
        all.sort_by(|a, b| a.id.cmp(&b.id));

        // A revision that is only planned could not be compared with later.
        if newly_read >= MANY_RECORDS
            && self.store.has_published(self.root())
            && let Some(cached) = Cached::of(self.root(), &all)
        {
            cache.save(&cached);
        }
        Ok(all)
    }

    /// Returns `None` if the cache is of no use, as when `gc` has removed its revision.
    fn catch_up(&self, cached: Cached) -> Option<Known> {
        let then = Catalog::unchecked(self.store, cached.root);
        let differences = then.differences(self).ok()?;
        let mut missing = cached.unusual;
        missing.extend(differences.iter().filter_map(Difference::skill));

        let mut labels: Vec<Arc<Labels>> = Vec::new();
        for json in &cached.labels {
            labels.push(serde_json::from_str(json).ok()?);
        }
        let mut candidates = Vec::with_capacity(cached.skills.len() + missing.len());
        for skill in cached.skills {
            if !missing.contains(&skill.id) {
                candidates.push(Candidate {
                    labels: Arc::clone(labels.get(skill.labels)?),
                    id: skill.id,
                    accepted: skill.accepted,
                    base: None,
                    adjustments: None,
                    damage: None,
                });
            }
        }
        Some(Known {
            candidates,
            missing,
        })
    }
}

impl Cached {
    fn of(root: TreeId, candidates: &[Candidate]) -> Option<Self> {
        let mut cached = Self {
            root,
            labels: Vec::new(),
            skills: Vec::new(),
            unusual: BTreeSet::new(),
        };
        let mut index_of = HashMap::new();
        for skill in candidates {
            if !skill.is_usual() {
                cached.unusual.insert(skill.id.clone());
                continue;
            }
            let index = *index_of.entry(&skill.labels).or_insert(cached.labels.len());
            if index == cached.labels.len() {
                cached
                    .labels
                    .push(serde_json::to_string(&skill.labels).ok()?);
            }
            cached.skills.push(CachedSkill {
                id: skill.id.clone(),
                accepted: skill.accepted,
                labels: index,
            });
        }
        Some(cached)
    }
}

impl Candidate {
    fn of(mut skill: Skill, known_labels: &Mutex<HashSet<Arc<Labels>>>) -> Self {
        let labels = Arc::new(Labels {
            curation: std::mem::take(&mut skill.record.curation),
            sources: skill.latest_origins().into_keys().cloned().collect(),
            routes: skill
                .routes()
                .map(|(profile, target)| (profile.clone(), target.clone()))
                .collect(),
        });
        Self {
            labels: shared(labels, &mut known_labels.lock()),
            accepted: skill.accepted,
            base: skill.overlay().map(|overlay| Box::new(overlay.before)),
            adjustments: skill.adjustments().map(Arc::new),
            damage: skill.damage.map(Box::new),
            id: skill.id,
        }
    }

    fn is_usual(&self) -> bool {
        self.base.is_none() && self.adjustments.is_none() && self.damage.is_none()
    }
}

/// Returns the one of `known` that equals `labels`, which become that one if there is none.
fn shared(labels: Arc<Labels>, known: &mut HashSet<Arc<Labels>>) -> Arc<Labels> {
    if let Some(equal) = known.get(&labels) {
        return Arc::clone(equal);
    }
    known.insert(Arc::clone(&labels));
    labels
}
