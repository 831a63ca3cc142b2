//! All skill ids in order. The catalog has them in order of hash, in hundreds of trees, so a cache
//! keeps them, and follows the catalog by its differences.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Difference};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::checksum::{NO_KEY, verify_checksum, with_checksum};
use crate::util::error::Result;

const CACHE: &str = "ids-v1";

/// From this many changes on, the next reader would notice the wait, and the writer does not.
pub(crate) const BULK: usize = 2000;

pub(crate) fn of(catalog: &Catalog<'_>) -> Result<Vec<SkillId>> {
    let caught_up = match load(catalog) {
        Some((root, ids)) if root == catalog.root() => return Ok(ids),
        // `gc` may have taken that revision.
        Some((root, ids)) => catch_up(ids, &Catalog::unchecked(catalog.store, root), catalog).ok(),
        None => None,
    };
    let ids = caught_up.map_or_else(|| catalog.skill_ids().map(Vec::from_iter), Ok)?;
    if !ids.is_empty() {
        save(catalog, &ids);
    }
    Ok(ids)
}

/// Fills the cache after a bulk change, so that the terminal interface opens at once.
pub(crate) fn renew_after(changes: usize, catalog: &Catalog<'_>) {
    if changes >= BULK
        && let Ok(ids) = catalog.skill_ids()
    {
        save(catalog, &Vec::from_iter(ids));
    }
}

fn catch_up(mut ids: Vec<SkillId>, then: &Catalog<'_>, now: &Catalog<'_>) -> Result<Vec<SkillId>> {
    let differences = then.differences(now)?;
    let touched: BTreeSet<_> = differences.iter().filter_map(Difference::skill).collect();
    ids.retain(|id| !touched.contains(id));
    for id in touched {
        ids.extend(now.has_skill(&id)?.then_some(id));
    }
    // The stable sort merges the two runs in one pass.
    ids.sort();
    Ok(ids)
}

fn load(catalog: &Catalog<'_>) -> Option<(TreeId, Vec<SkillId>)> {
    let bytes = fs_err::read(catalog.store.layout().cache(CACHE)).ok()?;
    let mut lines = str::from_utf8(verify_checksum(NO_KEY, &bytes)?).ok()?.lines();
    Some((lines.next()?.parse().ok()?, lines.map(str::parse).collect::<Result<_>>().ok()?))
}

fn save(catalog: &Catalog<'_>, ids: &[SkillId]) {
    let (layout, mut text) = (catalog.store.layout(), format!("{}\n", catalog.root()));
    text.extend(ids.iter().flat_map(|id| [id.as_str(), "\n"]));
    let bytes = with_checksum(NO_KEY, text.as_bytes());
    let _ = layout.create_cache().map(|()| fs_err::write(layout.cache(CACHE), bytes));
}
