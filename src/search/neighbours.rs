//! The stored skills that mean nearly the same, by a model's vectors.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::meaning::{BATCH, Embedder};
use super::vectors::{UnitVector, VectorCache};
use crate::object::TreeId;
use crate::skill::{Summary, secrets};
use crate::store::Store;
use crate::util::error::Result;
use crate::util::progress::{Progress, Task};
use crate::util::text::start_of;

/// The most neighbours that are kept for one skill.
const MAX_NEIGHBOURS: usize = 5;
/// The least cosine at which two skills are neighbours.
const MIN_COSINE: f32 = 0.9;

/// Returns the cosine between each tree and its nearest neighbours, keyed by their two indices in
/// `trees`, the lower first. Every vector is compared with every other.
pub(crate) fn near_pairs(
    embedder: &Embedder,
    store: &Store,
    trees: &[TreeId],
    progress: &dyn Progress,
) -> Result<BTreeMap<(usize, usize), f32>> {
    let by_key = vectors(embedder, store, trees, progress)?;
    let vectors: Vec<_> = trees.iter().map(|tree| by_key.get(&key(*tree))).collect();
    Ok((0..vectors.len())
        .into_par_iter()
        .flat_map_iter(|index| nearest_to(index, &vectors))
        .collect())
}

/// Returns the pairs that the vector at `index` forms with its nearest neighbours.
fn nearest_to(index: usize, vectors: &[Option<&UnitVector>]) -> Vec<((usize, usize), f32)> {
    let Some(own) = vectors[index] else {
        return Vec::new();
    };
    let mut near = Vec::new();
    for (other_index, other) in vectors.iter().enumerate() {
        if other_index != index
            && let Some(other) = other
        {
            let cosine = own.cosine(other);
            if cosine >= MIN_COSINE {
                near.push(((index.min(other_index), index.max(other_index)), cosine));
            }
        }
    }
    near.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    near.truncate(MAX_NEIGHBOURS);
    near
}

/// Returns a tree's key in the cache of vectors: the first 64 bits of its id.
fn key(tree: TreeId) -> u64 {
    u64::from_str_radix(&format!("{tree:.16}"), 16).unwrap_or_default()
}

/// Loads the cached vectors, and embeds those of `trees` that have none yet.
fn vectors(
    embedder: &Embedder,
    store: &Store,
    trees: &[TreeId],
    progress: &dyn Progress,
) -> Result<HashMap<u64, UnitVector>> {
    // Search embeds other text, under other keys, so it has another cache file.
    let model = blake3::keyed_hash(embedder.identity().as_bytes(), b"whole skills");
    let cache = |dimensions| VectorCache::of(store.layout(), model, dimensions);
    let mut dimensions = VectorCache::dimensions(store.layout(), model);
    let mut known = match dimensions {
        Some(dimensions) => cache(dimensions).map(UnitVector::clone)?,
        None => HashMap::new(),
    };

    let missing: Vec<_> = trees
        .iter()
        .copied()
        .filter(|tree| !known.contains_key(&key(*tree)))
        .collect();
    let task = Task::begin(progress, "Embedding skills", Some(missing.len()));
    for batch in missing.chunks(BATCH) {
        let mut texts = Vec::new();
        let mut keys = Vec::new();
        for tree in batch {
            texts.push(text_to_embed(store, *tree)?);
            keys.push(key(*tree));
        }
        let embedded = embedder.embed(&texts, dimensions)?;
        dimensions = embedded.first().map(UnitVector::dimensions);
        if let Some(dimensions) = dimensions {
            // A cache that cannot be written only makes the next run slower.
            let _ = cache(dimensions).add(&keys, &embedded);
        }
        for (key, vector) in keys.into_iter().zip(embedded) {
            known.insert(key, vector);
            task.advance();
        }
    }
    Ok(known)
}

fn text_to_embed(store: &Store, tree: TreeId) -> Result<String> {
    let summary = Summary::of(store, tree)?;
    let name = summary.name.unwrap_or_default();
    let description = secrets::redact(&summary.description);
    let body = secrets::redact(&summary.body);
    Ok([&name, start_of(&description, 500), start_of(&body, 8000)].join(" | "))
}
