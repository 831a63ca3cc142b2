//! Finds pairs of skills that may do the same job. This is advice, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use itertools::{Itertools as _, chain};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::minhash::stable_hash;
use super::naming::{Naming, name_keys};
use super::wording::{Wording, pairs_sharing_a_key, similar_pairs};
use crate::catalog::{Catalog, Curation, Skill, SourceName};
use crate::object::{Node, TreeId};
use crate::skill::{SkillId, Summary};
use crate::store::Store;
use crate::util::error::Result;

/// Two skills that have something in common.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Overlap {
    pub(crate) skills: [SkillId; 2],
    /// From 0 to 1: three parts text, one part description, and one part labels if both have any. If
    /// their names say the same, it is halfway from there to 1.
    pub(crate) score: f64,
    /// The estimated share of three-word runs that their `SKILL.md` files have in common.
    pub(crate) text: f64,
    /// The same for the two-word runs of their descriptions.
    pub(crate) description: f64,
    /// What they have in common, in words.
    pub(crate) evidence: Vec<String>,
}

/// The likeliest pairs of a catalog.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Overlaps {
    /// The pairs, best first.
    pub(crate) pairs: Vec<Overlap>,
    /// How many were found, before any limit.
    pub(crate) total: usize,
    /// Skills whose files could not be read.
    pub(crate) unreadable: Vec<SkillId>,
}

/// All that is compared of one skill. It is large, so lists hold it in a `Box`.
struct Features {
    id: SkillId,
    tree: TreeId,
    wording: Wording,
    naming: Naming,
    curation: Curation,
    /// Each source, with a hash of the skill's place in it.
    origins: Box<[(SourceName, u64)]>,
}

/// The indexes of two skills, the lower one first.
type Pair = (usize, usize);

/// Returns the best `limit` pairs of accepted and waiting skills. If `only` names skills, each pair
/// has one of them.
pub(crate) fn overlaps(catalog: &Catalog<'_>, only: &[SkillId], limit: usize) -> Result<Overlaps> {
    let records = catalog.map_all_skills(Features::from_record)?;
    let results = catalog.store.map_in_stored_order(
        records
            .into_iter()
            .flatten()
            .collect::<Vec<Box<Features>>>(),
        |skill| Some(Node::Folder(skill.tree)),
        |skill| skill.with_wording(catalog.store),
    );
    let (skills, unreadable): (Vec<_>, Vec<_>) = results.into_iter().partition_result();

    let mut links = declared_links(catalog, &skills)?;
    let mut pairs;
    if only.is_empty() {
        pairs = candidates(&skills);
        pairs.extend(links.keys());
    } else {
        let chosen: BTreeSet<_> = only.iter().filter_map(|id| index_of(&skills, id)).collect();
        pairs = candidates_with(&skills, &chosen);
        pairs.extend(
            links
                .keys()
                .filter(|(a, b)| chosen.contains(a) || chosen.contains(b)),
        );
    }
    pairs.par_sort_unstable();
    pairs.dedup();

    let mut scored: Vec<_> = pairs
        .into_par_iter()
        .map(|(a, b)| (skills[a].score(&skills[b]), (a, b)))
        .collect();
    scored.par_sort_unstable_by(|(score, pair), (other_score, other_pair)| {
        other_score.total_cmp(score).then(pair.cmp(other_pair))
    });
    let mut best = Vec::new();
    for &(_, (a, b)) in scored.iter().take(limit) {
        best.push(skills[a].describe_pair(
            catalog,
            &skills[b],
            links.remove(&(a, b)).unwrap_or_default(),
        ));
    }
    Ok(Overlaps {
        pairs: best,
        total: scored.len(),
        unreadable,
    })
}

fn index_of(skills: &[Box<Features>], id: &SkillId) -> Option<usize> {
    skills.binary_search_by(|skill| skill.id.cmp(id)).ok()
}

/// Returns the pairs that a curator has linked as overlapping, each with its links in words.
fn declared_links(
    catalog: &Catalog<'_>,
    skills: &[Box<Features>],
) -> Result<BTreeMap<Pair, Vec<String>>> {
    let mut links = BTreeMap::<Pair, Vec<String>>::new();
    for (id, relations) in catalog.all_relations()? {
        for (kind, other) in relations.links() {
            if matches!(kind, "overlaps" | "supersedes" | "derives-from")
                && let Some(a) = index_of(skills, &id)
                && let Some(b) = index_of(skills, other)
                && a != b
            {
                let sentences = links.entry((a.min(b), a.max(b))).or_default();
                sentences.push(format!("`{id}` {kind} `{other}`"));
            }
        }
    }
    Ok(links)
}

/// Returns the pairs that share a key or have similar wording.
fn candidates(skills: &[Box<Features>]) -> Vec<Pair> {
    let mut keyed = Vec::new();
    for (index, skill) in skills.iter().enumerate() {
        keyed.extend(skill.keys().map(|key| (key, index)));
    }
    let mut pairs = pairs_sharing_a_key(keyed);
    let namings: Vec<_> = skills.iter().map(|skill| skill.naming).collect();
    pairs.extend(pairs_sharing_a_key(name_keys(&namings)));
    let wordings: Vec<_> = skills.iter().map(|skill| &skill.wording).collect();
    pairs.extend(similar_pairs(&wordings));
    pairs
}

/// Like [`candidates`], for a few chosen skills, which can be compared with every other one.
fn candidates_with(skills: &[Box<Features>], chosen: &BTreeSet<usize>) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for &a in chosen {
        let keys: BTreeSet<_> = skills[a].keys().collect();
        for (b, other) in skills.iter().enumerate() {
            let is_candidate = skills[a].wording.is_similar_to(&other.wording)
                || skills[a].naming.relation(other.naming).is_some()
                || other.keys().any(|key| keys.contains(&key));
            if a != b && is_candidate {
                pairs.push((a.min(b), a.max(b)));
            }
        }
    }
    pairs
}

fn key_of(kind: &str, value: impl Display) -> u64 {
    stable_hash(format!("{kind} {value}").bytes().map(u64::from))
}

impl Features {
    /// Takes what the catalog's record says, and leaves the wording empty. Returns `None` for a
    /// skill that has no content.
    fn from_record(skill: Skill) -> Option<Box<Self>> {
        let origins = skill
            .latest_origins()
            .into_iter()
            .map(|(source, origin)| (source.clone(), key_of(source.as_str(), &origin.path)));
        Some(Box::new(Self {
            origins: origins.collect(),
            tree: skill.accepted.or(skill.pending)?,
            wording: Wording::default(),
            naming: Naming::of(&skill.id),
            id: skill.id,
            curation: skill.record.curation,
        }))
    }

    /// Reads the skill's text. If that fails, the error is the skill's id.
    fn with_wording(mut self: Box<Self>, store: &Store) -> Result<Box<Self>, SkillId> {
        let Ok(summary) = Summary::of(store, self.tree) else {
            return Err(self.id);
        };
        self.wording = Wording::of(&summary);
        Ok(self)
    }

    /// Lists the keys that make two skills a pair whatever their text. A category counts only if it
    /// is a family, since an area is too wide.
    fn keys(&self) -> impl Iterator<Item = u64> {
        let Curation {
            categories,
            capabilities,
            suites,
            ..
        } = &self.curation;
        let families = categories
            .iter()
            .filter(|category| category.family().is_some());
        chain!(
            families.map(|name| key_of("category", name)),
            capabilities.iter().map(|name| key_of("capability", name)),
            suites.iter().map(|name| key_of("suite", name)),
            self.origins.iter().map(|(_, place)| *place),
            [key_of("tree", self.tree)],
        )
    }

    /// Computes [`Overlap::score`].
    fn score(&self, other: &Self) -> f32 {
        if self.tree == other.tree {
            return 1.0;
        }
        let similarity = self.wording.similarity(&other.wording);
        let by_wording = 3.0 * similarity.text + similarity.description;
        let score = match label_similarity(&self.curation, &other.curation) {
            Some(by_labels) => (by_wording + by_labels) / 5.0,
            None => by_wording / 4.0,
        };
        match self.naming.relation(other.naming) {
            Some(_) => score.midpoint(1.0),
            None => score,
        }
    }

    /// Puts into words what two skills have in common, after the `evidence` that is known already.
    fn describe_pair(
        &self,
        catalog: &Catalog<'_>,
        other: &Self,
        mut evidence: Vec<String>,
    ) -> Overlap {
        if self.tree == other.tree {
            evidence.push("the very same content".into());
        }
        evidence.extend(self.naming.relation(other.naming).map(String::from));
        let similarity = self.wording.similarity(&other.wording);
        let text = rounded(similarity.text);
        let description = rounded(similarity.description);
        for (what, share) in [("text", text), ("descriptions", description)] {
            if share >= 0.1 {
                evidence.push(format!("{what} {:.0}% alike", share * 100.0));
            }
        }

        let ours = &self.curation;
        let theirs = &other.curation;
        evidence.extend(both(
            "in the category",
            &ours.categories,
            &theirs.categories,
        ));
        evidence.extend(both(
            "with the capability",
            &ours.capabilities,
            &theirs.capabilities,
        ));
        evidence.extend(both("in the suite", &ours.suites, &theirs.suites));
        evidence.extend(both("made for", &ours.supports, &theirs.supports));
        for origin in &self.origins {
            let (source, _) = origin;
            let label = catalog.source_label(source);
            if other.origins.contains(origin) {
                evidence.push(format!("both from one folder of `{label}`"));
            } else if other.origins.iter().any(|(theirs, _)| theirs == source) {
                evidence.push(format!("both from `{label}`"));
            }
        }
        Overlap {
            skills: [self.id.clone(), other.id.clone()],
            score: rounded(self.score(other)),
            text,
            description,
            evidence,
        }
    }
}

/// Returns the Jaccard index of two skills' categories and capabilities, or `None` if either skill
/// has no such label.
fn label_similarity(a: &Curation, b: &Curation) -> Option<f32> {
    let in_a = a.categories.len() + a.capabilities.len();
    let in_b = b.categories.len() + b.capabilities.len();
    if in_a == 0 || in_b == 0 {
        return None;
    }
    let in_both = a.categories.intersection(&b.categories).count()
        + a.capabilities.intersection(&b.capabilities).count();
    Some(in_both as f32 / (in_a + in_b - in_both) as f32)
}

/// Says "both WHAT `name`" for each name that is in both sets.
fn both<T: Ord + Display>(what: &str, a: &BTreeSet<T>, b: &BTreeSet<T>) -> Vec<String> {
    a.intersection(b)
        .map(|name| format!("both {what} `{name}`"))
        .collect()
}

/// Rounds to two decimal places.
fn rounded(share: f32) -> f64 {
    (f64::from(share) * 100.0).round() / 100.0
}
