//! Lists all skill ids in order. The catalog has them in order of hash, in hundreds of trees, so a
//! cache keeps the list, and follows the catalog by its differences.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Difference};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::store::Cache;
use crate::util::error::Result;

const CACHE: &str = "ids-v1";

/// The number of changes from which the writer renews the cache. The next reader would notice the
/// time that catching up takes, and a writer of so much does not.
pub(crate) const BULK: usize = 2000;

/// Returns the ids of all skills in `catalog`, in order.
pub(crate) fn of(catalog: &Catalog<'_>) -> Result<Vec<SkillId>> {
    let root = catalog.root();
    let caught_up = match cache(catalog).load() {
        Some(cached) if cached.root == root => return Ok(cached.ids),
        // Catching up fails if `gc` has removed the cached revision.
        Some(cached) => {
            let then = Catalog::unchecked(catalog.store, cached.root);
            catch_up(cached.ids, &then, catalog).ok()
        }
        None => None,
    };
    let ids = match caught_up {
        Some(ids) => ids,
        None => Vec::from_iter(catalog.skill_ids()?),
    };
    let fresh = CachedIds { root, ids };
    if !fresh.ids.is_empty() {
        cache(catalog).save(&fresh);
    }
    Ok(fresh.ids)
}

/// Fills the cache after a bulk change, so that the terminal interface opens at once.
pub(crate) fn renew_after(changes: usize, catalog: &Catalog<'_>) {
    if changes >= BULK
        && let Ok(ids) = catalog.skill_ids()
    {
        cache(catalog).save(&CachedIds {
            root: catalog.root(),
            ids: Vec::from_iter(ids),
        });
    }
}

/// Turns the sorted `ids` of the catalog `then` into those of `now`.
fn catch_up(mut ids: Vec<SkillId>, then: &Catalog<'_>, now: &Catalog<'_>) -> Result<Vec<SkillId>> {
    let differences = then.differences(now)?;
    let touched: BTreeSet<_> = differences.iter().filter_map(Difference::skill).collect();
    ids.retain(|id| !touched.contains(id));
    for id in touched {
        if now.has_skill(&id)? {
            ids.push(id);
        }
    }
    // The stable sort merges the two runs in one pass.
    ids.sort();
    Ok(ids)
}

/// The skill ids of the catalog whose tree is `root`.
#[derive(Serialize, Deserialize)]
struct CachedIds {
    root: TreeId,
    ids: Vec<SkillId>,
}

fn cache<'a>(catalog: &'a Catalog<'_>) -> Cache<'a, CachedIds> {
    Cache::in_home(catalog.store.layout(), CACHE)
}
