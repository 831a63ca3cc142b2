//! Pairs of skills that may do the same job. It is advice, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::minhash::digest;
use super::wording::{Wording, like_pairs, neighbours};
use crate::catalog::{Catalog, Curation, Skill, SourceName};
use crate::object::{Node, TreeId};
use crate::skill::{SkillId, Summary};
use crate::store::Store;
use crate::util::error::Result;

/// Two skills that have something in common.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Overlap {
    pub(crate) skills: [SkillId; 2],
    /// From 0 to 1: three parts text, one part description, and one part labels if both have any.
    pub(crate) score: f64,
    /// The estimated share of three-word runs that their `SKILL.md` files have in common.
    pub(crate) text: f64,
    /// The same for the two-word runs of their descriptions.
    pub(crate) description: f64,
    /// In words.
    pub(crate) evidence: Vec<String>,
}

/// The likeliest pairs of a catalog.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Overlaps {
    /// Best first.
    pub(crate) pairs: Vec<Overlap>,
    /// How many were found, before any limit.
    pub(crate) total: usize,
    /// Skills whose files could not be read.
    pub(crate) unreadable: Vec<SkillId>,
}

struct Print {
    id: SkillId,
    tree: TreeId,
    wording: Wording,
    curation: Curation,
    /// Each source, with a key for the skill's place in it.
    origins: Box<[(SourceName, u64)]>,
}

/// The best `limit` pairs of accepted and waiting skills, or of those with one of `only`.
pub(crate) fn overlaps(catalog: &Catalog<'_>, only: &[SkillId], limit: usize) -> Result<Overlaps> {
    let (mut prints, mut unreadable) = (Vec::new(), Vec::new());
    let labelled: Vec<Box<Print>> =
        catalog.map_skills(catalog.skill_ids()?, Print::of)?.into_iter().flatten().collect();
    for read in catalog.store.map_in_stored_order(
        labelled,
        |print| Some(Node::Folder(print.tree)),
        |print| print.sketch(catalog.store),
    ) {
        match read {
            Ok(print) => prints.push(print),
            Err(id) => unreadable.push(id),
        }
    }
    let index = |id: &SkillId| prints.binary_search_by(|print| print.id.cmp(id)).ok();
    let mut links = BTreeMap::<_, Vec<_>>::new();
    for (id, relations) in catalog.all_relations()? {
        for (kind, other) in relations
            .links()
            .filter(|(kind, _)| ["overlaps", "supersedes", "derives-from"].contains(kind))
        {
            if let Some((a, b)) = index(&id).zip(index(other)).filter(|(a, b)| a != b) {
                links
                    .entry((a.min(b), a.max(b)))
                    .or_default()
                    .push(format!("`{id}` {kind} `{other}`"));
            }
        }
    }
    let chosen: BTreeSet<_> = only.iter().filter_map(index).collect();
    let mut pairs =
        if only.is_empty() { candidates(&prints) } else { candidates_with(&prints, &chosen) };
    pairs.extend(
        links.keys().filter(|(a, b)| only.is_empty() || chosen.contains(a) || chosen.contains(b)),
    );
    pairs.par_sort_unstable();
    pairs.dedup();

    let mut scored: Vec<_> =
        pairs.into_par_iter().map(|(a, b)| (prints[a].score(&prints[b]), (a, b))).collect();
    scored.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let describe = |(_, pair @ (a, b)): &(f32, (usize, usize))| {
        prints[*a].beside(&prints[*b], links.remove(pair).unwrap_or_default())
    };
    Ok(Overlaps {
        pairs: scored.iter().take(limit).map(describe).collect(),
        total: scored.len(),
        unreadable,
    })
}

/// Pairs that share a band of a sketch and prove alike, or that share a key.
fn candidates(prints: &[Box<Print>]) -> Vec<(usize, usize)> {
    let mut pairs = neighbours(
        prints
            .iter()
            .enumerate()
            .flat_map(|(at, print)| print.keys().map(move |key| (key, at)))
            .collect(),
    );
    pairs.extend(like_pairs(&Vec::from_iter(prints.iter().map(|print| &print.wording))));
    pairs
}

/// A few skills can be held against all the others.
fn candidates_with(prints: &[Box<Print>], chosen: &BTreeSet<usize>) -> Vec<(usize, usize)> {
    let pairs_of = |&a: &usize| {
        let keys: BTreeSet<_> = prints[a].keys().collect();
        let is_pair = move |b: &usize| {
            *b != a
                && (prints[a].wording.is_like(&prints[*b].wording)
                    || prints[*b].keys().any(|key| keys.contains(&key)))
        };
        (0..prints.len()).filter(is_pair).map(move |b| (a.min(b), a.max(b)))
    };
    chosen.iter().flat_map(pairs_of).collect()
}

fn key_of(kind: &str, value: impl Display) -> u64 {
    digest(format!("{kind} {value}").bytes().map(u64::from))
}

impl Print {
    /// Its sketches are empty so far.
    fn of(skill: Skill) -> Option<Box<Self>> {
        let origins = skill
            .latest_origins()
            .into_iter()
            .map(|(source, origin)| (source.clone(), key_of(source.as_str(), &origin.path)));
        Some(Box::new(Self {
            origins: origins.collect(),
            tree: skill.accepted.or(skill.pending)?,
            wording: Wording::default(),
            id: skill.id,
            curation: skill.record.curation,
        }))
    }

    fn sketch(mut self: Box<Self>, store: &Store) -> Result<Box<Self>, SkillId> {
        let Ok(summary) = Summary::of(store, self.tree) else { return Err(self.id) };
        self.wording = Wording::of(&summary);
        Ok(self)
    }

    /// What makes a pair whatever the text. An area alone is too wide for that.
    fn keys(&self) -> impl Iterator<Item = u64> {
        let Curation { categories, capabilities, suites, .. } = &self.curation;
        let families = categories
            .iter()
            .filter(|category| category.family().is_some())
            .map(|name| key_of("category", name));
        let labels = families
            .chain(capabilities.iter().map(|name| key_of("capability", name)))
            .chain(suites.iter().map(|name| key_of("suite", name)));
        labels
            .chain(self.origins.iter().map(|(_, place)| *place))
            .chain([key_of("tree", self.tree)])
    }

    fn score(&self, other: &Self) -> f32 {
        if self.tree == other.tree {
            return 1.0;
        }
        let (a, b) = (&self.curation, &other.curation);
        let sizes = [a, b].map(|side| side.categories.len() + side.capabilities.len());
        let [text, description] = self.wording.likeness(&other.wording);
        let by_words = 3.0 * text + description;
        if sizes.contains(&0) {
            return by_words / 4.0;
        }
        let shared = a.categories.intersection(&b.categories).count()
            + a.capabilities.intersection(&b.capabilities).count();
        (by_words + shared as f32 / (sizes[0] + sizes[1] - shared) as f32) / 5.0
    }

    fn beside(&self, other: &Self, mut evidence: Vec<String>) -> Overlap {
        fn shared<T: Ord + Display>(what: &str, a: &BTreeSet<T>, b: &BTreeSet<T>) -> Vec<String> {
            a.intersection(b).map(|name| format!("both {what} `{name}`")).collect()
        }
        let rounded = |share: f32| (f64::from(share) * 100.0).round() / 100.0;
        let [text, description] = self.wording.likeness(&other.wording).map(rounded);
        evidence.extend((self.tree == other.tree).then(|| "the very same content".into()));
        for (what, share) in [("text", text), ("descriptions", description)]
            .into_iter()
            .filter(|(_, share)| *share >= 0.1)
        {
            evidence.push(format!("{what} {:.0}% alike", share * 100.0));
        }
        let (a, b) = (&self.curation, &other.curation);
        evidence.extend(shared("in the category", &a.categories, &b.categories));
        evidence.extend(shared("with the capability", &a.capabilities, &b.capabilities));
        evidence.extend(shared("in the suite", &a.suites, &b.suites));
        evidence.extend(shared("made for", &a.supports, &b.supports));
        for (source, place) in &self.origins {
            let theirs = other.origins.iter().find(|(theirs, _)| theirs == source);
            evidence.extend(theirs.map(|(_, theirs)| {
                format!(
                    "both from {}`{source}`",
                    if theirs == place { "one folder of " } else { "" }
                )
            }));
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
