//! From the skills that a folder gets to what is put there, where that is not plain copies.
//!
//! Rendering reads every skill, so its outcome is cached under a hash of all that decides it.

pub(crate) mod labels;
pub(crate) mod modes;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::catalog::{Mode, Presentation};
use crate::deploy::{CopyKind, DesiredState, Owner, Wanted};
use crate::home::rendered::{Item, RenderedTarget};
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::project::{Copies, Project};
use crate::skill::SkillId;
use crate::store::Cache;
use crate::util::error::Result;

/// One folder to fill, for one owner.
pub(crate) struct RenderRequest<'a> {
    pub(crate) current: &'a HomeState<'a>,
    pub(crate) presentation: &'a Presentation,
    /// Its lock then says all that the catalog otherwise would.
    pub(crate) project: Option<&'a Project>,
    pub(crate) owner: Owner,
}

/// A skill that the folder gets.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Member {
    id: SkillId,
    canonical: TreeId,
    /// What a plain copy would be.
    tree: TreeId,
}

impl RenderRequest<'_> {
    /// Committed files must be the same on every machine.
    fn hides_router(&self) -> bool {
        self.current.settings.disabled.router
            && self
                .project
                .is_none_or(|project| project.file.copies != Copies::Committed)
    }
}

/// Replaces the owner's plain copies in `goal`, which must have all of them. It then narrows the
/// goal to the folders that its `only` concerns.
pub(crate) fn render_target(
    home: &Home,
    request: &RenderRequest<'_>,
    desired: &mut DesiredState,
) -> Result<Arc<RenderedTarget>> {
    let (owned, others) = std::mem::take(&mut desired.wanted)
        .into_iter()
        .partition::<BTreeMap<_, _>, _>(|(_, wanted)| wanted.owner == request.owner);
    let members: Vec<_> = owned
        .into_iter()
        .map(|(id, wanted)| Member {
            id,
            canonical: wanted.canonical,
            tree: wanted.deployed,
        })
        .collect();
    if let Some(error) = desired
        .unknown
        .values()
        .next()
        .filter(|_| request.presentation.mode == Mode::Router)
    {
        // Its pages would lose that skill, and so might its folder.
        return Err(error.clone());
    }
    let rendered = cached_rendering(home, request, desired, members)?;
    let wanted = |item: &Item| Wanted {
        canonical: item.canonical,
        deployed: item.deployed,
        owner: request.owner.clone(),
        kind: item.kind,
    };
    desired.wanted = rendered
        .items
        .iter()
        .map(|item| (item.folder.clone(), wanted(item)))
        .collect();
    for (id, error) in &rendered.failures {
        // Wanted, so that it is reported; unknown, so that whatever is there stays.
        let tree = TreeId::of(b"");
        desired.wanted.insert(
            id.clone(),
            Wanted {
                canonical: tree,
                deployed: tree,
                owner: request.owner.clone(),
                kind: CopyKind::Copy,
            },
        );
        desired.unknown.insert(id.clone(), error.clone());
    }
    desired.wanted.extend(others);
    // Without receipts, nothing would tell a router that is no longer wanted from a stranger.
    desired.is_committed = false;
    // A router links to every skill, so none may lag behind it.
    desired.only = desired
        .only
        .take()
        .filter(|_| request.presentation.mode != Mode::Router)
        .map(|only| {
            let concerned = rendered.items.iter().filter(|item| {
                item.skill
                    .as_ref()
                    .is_some_and(|skill| only.contains(skill))
            });
            concerned
                .map(|item| item.folder.clone())
                .chain(only.iter().cloned())
                .collect()
        });
    Ok(rendered)
}

fn cached_rendering(
    home: &Home,
    request: &RenderRequest<'_>,
    desired: &DesiredState,
    members: Vec<Member>,
) -> Result<Arc<RenderedTarget>> {
    let (layout, catalog) = (home.store.layout(), &request.current.catalog);
    let mut presentation = request.presentation.clone();
    // Only a router depends on who reads it, so other targets share their renderings.
    presentation
        .agents
        .retain(|_| presentation.mode == Mode::Router);
    let pins = request.project.map(|project| &project.lock.pins);
    let inputs = (
        env!("CARGO_PKG_VERSION"),
        layout.root(),
        &presentation,
        request.hides_router(),
        pins,
    );
    let mut hasher = blake3::Hasher::new();
    hasher
        .update(format!("{inputs:?}").as_bytes())
        .update(&encode(&(catalog.root(), &members))?);
    let key = hasher.finalize();
    let name = format!(
        "rendered-v1-{:.16}",
        blake3::hash(format!("{} {}", desired.root, request.owner).as_bytes()).to_hex()
    );
    let cache = Cache::<RenderedTarget>::in_home(layout, &name).keyed_by(key.as_bytes());
    let known = home.renderings.lock().get(&key).cloned();
    let rendered = known.or_else(|| {
        // Its trees were stored only if some plan was applied with them.
        let is_usable = |rendered: &RenderedTarget| {
            rendered
                .items
                .iter()
                .map(|item| item.deployed)
                .chain(rendered.copies.iter().map(|(_, tree)| *tree))
                .all(|tree| home.store.lists_tree(tree))
        };
        cache.load().filter(is_usable).map(Arc::new)
    });
    let rendered =
        rendered.map_or_else(|| modes::render(home, request, members).map(Arc::new), Ok)?;
    if rendered.is_whole() {
        home.renderings.lock().insert(key, Arc::clone(&rendered));
        if !layout.is_read_only() && !cache.is_saved() && layout.id()?.is_some() {
            cache.save(&rendered);
        }
    }
    Ok(rendered)
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(value).map_err(std::io::Error::other)?)
}
