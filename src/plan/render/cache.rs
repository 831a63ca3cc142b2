//! Caches rendered targets, in memory and on disk. Rendering reads every skill, so its result is
//! kept under a hash of all its inputs.

use std::sync::Arc;

use super::modes::render;
use super::request::{Member, RenderRequest};
use crate::catalog::Mode;
use crate::home::Home;
use crate::home::rendered::RenderedTarget;
use crate::store::{Cache, Store};
use crate::util::error::Result;
use crate::util::path::RealPath;

/// Renders `members` for the target at `root`, unless the result is cached.
pub(super) fn cached_rendering(
    home: &Home,
    request: &RenderRequest<'_>,
    root: &RealPath,
    members: Vec<Member>,
) -> Result<Arc<RenderedTarget>> {
    let layout = home.store.layout();
    let key = hash_inputs(home, request, &members)?;
    let target = blake3::hash(format!("{root} {}", request.owner).as_bytes());
    let name = format!("rendered-v1-{:.16}", target.to_hex());
    let cache = Cache::<RenderedTarget>::in_home(layout, &name).keyed_by(key.as_bytes());

    let in_memory = home.renderings.lock().get(&key).cloned();
    let rendered = if let Some(rendered) = in_memory {
        rendered
    } else if let Some(rendered) = cache.load()
        && has_all_trees(&home.store, &rendered)
    {
        Arc::new(rendered)
    } else {
        Arc::new(render(home, request, members)?)
    };
    if rendered.is_whole() {
        home.renderings.lock().insert(key, Arc::clone(&rendered));
        if !layout.is_read_only() && !cache.is_saved() && layout.id()?.is_some() {
            cache.save(&rendered);
        }
    }
    Ok(rendered)
}

fn hash_inputs(
    home: &Home,
    request: &RenderRequest<'_>,
    members: &[Member],
) -> Result<blake3::Hash> {
    let mut presentation = request.presentation.clone();
    // Only a router depends on who reads it, so other targets share their renderings.
    if presentation.mode != Mode::Router {
        presentation.agents.clear();
    }
    let settings = (
        env!("CARGO_PKG_VERSION"),
        home.store.layout().root(),
        &presentation,
        request.hides_router(),
        request.project.map(|project| &project.lock.pins),
    );
    let content = (request.current.catalog.root(), members);
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{settings:?}").as_bytes());
    hasher.update(&postcard::to_stdvec(&content).map_err(std::io::Error::other)?);
    Ok(hasher.finalize())
}

/// Returns whether the trees of a cached rendering are stored, which they are only if some plan has
/// been applied with them.
fn has_all_trees(store: &Store, rendered: &RenderedTarget) -> bool {
    let deployed = rendered.items.iter().map(|item| item.deployed);
    let copies = rendered.copies.iter().map(|copy| copy.tree);
    deployed.chain(copies).all(|tree| store.lists_tree(tree))
}
