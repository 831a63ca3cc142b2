//! The stored skills that mean nearly the same, by a model's vectors.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::meaning::{BATCH, Embedder};
use super::vectors::{Direction, Vectors};
use crate::object::TreeId;
use crate::skill::{Summary, secrets};
use crate::store::Store;
use crate::util::error::Result;
use crate::util::progress::{Progress, Task};
use crate::util::text::start_of;

const NEAREST: usize = 5;
const NEAR: f32 = 0.9;

/// The cosines of each tree with its few nearest, by their places in `trees`. Every vector is held
/// against every other.
pub(crate) fn near_pairs(
    embedder: &Embedder,
    store: &Store,
    trees: &[TreeId],
    progress: &dyn Progress,
) -> Result<BTreeMap<(usize, usize), f32>> {
    let vectors = vectors(embedder, store, trees, progress)?;
    let all: Vec<_> = trees.iter().map(|tree| vectors.get(&key(*tree))).collect();
    let nearest = |(a, own): (usize, &Option<&Direction>)| {
        let others = all.iter().enumerate().filter(|(b, _)| *b != a);
        let cosines =
            others.filter_map(|(b, other)| Some(((a.min(b), a.max(b)), (*own)?.cosine((*other)?))));
        let mut near: Vec<_> = cosines.filter(|(_, cosine)| *cosine >= NEAR).collect();
        near.sort_by(|a, b| b.1.total_cmp(&a.1));
        near.truncate(NEAREST);
        near
    };
    Ok(all.par_iter().enumerate().flat_map_iter(nearest).collect())
}

fn key(tree: TreeId) -> u64 {
    u64::from_str_radix(&format!("{tree:.16}"), 16).unwrap_or_default()
}

fn vectors(
    embedder: &Embedder,
    store: &Store,
    trees: &[TreeId],
    progress: &dyn Progress,
) -> Result<HashMap<u64, Direction>> {
    // Search embeds other text, under other keys.
    let model = blake3::keyed_hash(embedder.identity().as_bytes(), b"whole skills");
    let cache = |dimensions| Vectors::of(store.layout(), model, dimensions);
    let mut dimensions = Vectors::dimensions(store.layout(), model);
    let mut known = dimensions
        .map(|count| cache(count).map(Direction::clone))
        .transpose()?
        .unwrap_or_default();
    let missing: Vec<_> = trees
        .iter()
        .filter(|tree| !known.contains_key(&key(**tree)))
        .collect();
    let task = Task::begin(progress, "Embedding skills", Some(missing.len()));
    for batch in missing.chunks(BATCH) {
        let texts = batch.iter().map(|tree| {
            let Summary {
                name,
                description,
                body,
                ..
            } = Summary::of(store, **tree)?;
            let description = secrets::redact(&description);
            let body = secrets::redact(&body);
            Ok([
                &name.unwrap_or_default(),
                start_of(&description, 500),
                start_of(&body, 8000),
            ]
            .join(" | "))
        });
        let embedded = embedder.embed(&texts.collect::<Result<Vec<_>>>()?, dimensions)?;
        dimensions = embedded.first().map(Direction::dimensions);
        let keys = || batch.iter().map(|tree| key(**tree));
        // Without a cache it is only slower.
        let _ = dimensions.map(|count| cache(count).add(keys().zip(&embedded)));
        known.extend(keys().zip(embedded).inspect(|_| task.advance()));
    }
    Ok(known)
}
