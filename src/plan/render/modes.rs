//! Rendering a folder's members in each mode. Roles are applied first, so that a skill which is left
//! out takes no name from another.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::labels::Labels;
use super::{Member, RenderRequest};
use crate::agent::{Agent, Hiding};
use crate::catalog::graph::reach;
use crate::catalog::{Mode, Policy};
use crate::deploy::CopyKind;
use crate::home::Home;
use crate::home::copies::copy_path;
use crate::home::rendered::{Item, RenderedTarget};
use crate::home::scans::passes_scan;
use crate::object::{Node, TreeId, TreePath};
use crate::plan::project::obtain::read_from_project;
use crate::render;
use crate::render::router::Routed;
use crate::render::stub::Listed;
use crate::render::{folder_of_manifest, hide, links, router, stub};
use crate::skill::{ROUTER, SkillId, Summary, manifest_of};
use crate::source::{Fetcher, Location, Source};
use crate::util::error::{Error, Result};

/// A member that has been read.
struct Read {
    member: Member,
    /// Its folder, which is its id unless a role has freed its own name.
    folder: SkillId,
    name: Option<String>,
    description: String,
    /// It goes to the deployer as it is, which refuses it and says why.
    is_blocked: bool,
}

struct Renderer<'a> {
    home: &'a Home,
    request: &'a RenderRequest<'a>,
    policy: Policy,
    labels: BTreeMap<SkillId, Labels>,
    commits: Mutex<HashMap<String, Result<Arc<Source>>>>,
}

pub(crate) fn render(
    home: &Home,
    request: &RenderRequest<'_>,
    members: Vec<Member>,
) -> Result<RenderedTarget> {
    let (policy, labels) = (request.current.catalog.policy()?, request.labels(&members)?);
    let (renderer, mut rendered) = (
        Renderer {
            home,
            request,
            policy,
            labels,
            commits: Mutex::default(),
        },
        RenderedTarget::default(),
    );
    let outcomes = home.store.map_in_stored_order(
        members,
        |member| Some(Node::Folder(member.canonical)),
        |member| (member.id.clone(), renderer.read(member)),
    );
    let (mut skills, mut filtered) = (Vec::new(), Vec::new());
    for (id, outcome) in outcomes {
        match outcome {
            Ok(Some(read)) => skills.push(read),
            Ok(None) => filtered.push(id),
            Err(error) => _ = rendered.failures.insert(id, error),
        }
    }
    let stranded = renderer.requiring(&filtered)?;
    for skill in skills.extract_if(.., |skill| stranded.contains(&skill.member.id)) {
        rendered.warnings.push(format!(
            "`{}` is left out with a skill that it requires, whose role this target does not take",
            skill.member.id
        ));
    }
    renderer.free_names(&mut skills)?;
    let (blocked, skills): (Vec<_>, Vec<_>) =
        skills.into_iter().partition(|skill| skill.is_blocked);
    rendered.items.extend(
        blocked
            .iter()
            .map(|skill| skill.item(skill.member.tree, CopyKind::Copy)),
    );
    match request.presentation.mode {
        Mode::Copy => rendered.items.extend(
            skills
                .iter()
                .map(|skill| skill.item(skill.member.tree, CopyKind::Copy)),
        ),
        Mode::Router => {
            let lacking = blocked
                .iter()
                .map(|skill| &skill.member.id)
                .chain(rendered.failures.keys());
            let held_back = renderer.requiring(&Vec::from_iter(lacking.cloned()))?;
            renderer.route(&skills, &held_back, &mut rendered)?;
        }
        Mode::Stub => renderer.stub(&skills, &mut rendered)?,
    }
    Ok(rendered)
}

impl Read {
    fn item(&self, deployed: TreeId, kind: CopyKind) -> Item {
        Item {
            folder: self.folder.clone(),
            skill: Some(self.member.id.clone()),
            canonical: self.member.canonical,
            deployed,
            kind,
        }
    }
}

impl Renderer<'_> {
    /// The `lacking` skills, and all that require one.
    fn requiring(&self, lacking: &[SkillId]) -> Result<BTreeSet<SkillId>> {
        let pairs = if lacking.is_empty() {
            Vec::new()
        } else {
            self.request.requirements()?
        };
        Ok(reach(
            lacking,
            pairs.iter().map(|(needed, id)| (needed, id)),
        ))
    }

    /// Unless its role keeps it out. For a profile, resolution has seen to that.
    fn read(&self, mut member: Member) -> Result<Option<Read>> {
        let (
            store,
            RenderRequest {
                presentation,
                project,
                current,
                ..
            },
        ) = (&self.home.store, self.request);
        let (id, labels) = (&member.id, self.labels.get(&member.id));
        if let Some((project, pin)) =
            project.and_then(|project| Some((project, project.lock.pins.get(id)?)))
        {
            if !store.lists_tree(pin.tree) {
                read_from_project(self.home, project, id, pin)?;
            }
            if !store.lists_tree(pin.tree) {
                return Err(Error::not_found(
                    "it is rendered from a tree that this store lacks",
                    "run `skillstow sync`",
                ));
            }
            member.tree = if member.tree == pin.tree {
                pin.tree
            } else {
                render::alias(store, pin.tree, id)?
            };
        }
        let summary = Summary::of(store, member.canonical)?;
        let role = || {
            labels
                .and_then(|labels| labels.skill_role)
                .or(summary.role())
        };
        if project.is_some()
            && presentation
                .skill_role
                .is_some_and(|wanted| !wanted.takes(role()))
        {
            return Ok(None);
        }
        let is_blocked = !passes_scan(
            self.home,
            &current.catalog,
            &self.policy,
            id,
            member.canonical,
        )?;
        let folder = id.clone();
        if presentation.pin_links {
            member.tree = self.pin_links(&folder, member.tree)?;
        }
        Ok(Some(Read {
            folder,
            name: summary.name,
            description: summary.description,
            is_blocked,
            member,
        }))
    }

    fn pin_links(&self, id: &SkillId, tree: TreeId) -> Result<TreeId> {
        let origin = self
            .labels
            .get(id)
            .and_then(|labels| labels.origin.as_ref());
        let is_folder = |path: &TreePath| {
            origin.map_or(Ok(None), |(location, _)| {
                Ok(self.commit(location)?.is_folder(path))
            })
        };
        links::pin(
            &self.home.store,
            tree,
            origin.map(|(_, location)| location),
            is_folder,
        )
    }

    /// It is fetched only if the mirror lacks it.
    fn commit(&self, location: &Location) -> Result<Arc<Source>> {
        let open = |fetcher: Fetcher<'_>| {
            Source::open(location, &fetcher, &self.policy.limits).map(Arc::new)
        };
        let either = || {
            open(Fetcher {
                offline: true,
                ..self.home.fetcher()
            })
            .or_else(|_| open(self.home.fetcher()))
        };
        self.commits
            .lock()
            .entry(location.identity())
            .or_insert_with(either)
            .clone()
    }

    /// A skill that was renamed to make way for a namesake gets its own name where that one's role
    /// keeps it out.
    fn free_names(&self, skills: &mut [Read]) -> Result<()> {
        let (
            store,
            RenderRequest {
                presentation,
                project,
                current,
                ..
            },
        ) = (&self.home.store, self.request);
        let Some(wanted) = presentation.skill_role else {
            return Ok(());
        };
        let (overrides, mut taken) = (
            current.catalog.role_overrides()?,
            BTreeSet::from_iter(skills.iter().map(|skill| skill.folder.clone())),
        );
        for skill in skills {
            let Some(name) = skill
                .name
                .as_ref()
                .and_then(|name| name.parse::<SkillId>().ok())
                .filter(|name| !taken.contains(name))
            else {
                continue;
            };
            let namesake = match project {
                Some(project) => project
                    .lock
                    .pins
                    .get(&name)
                    .map(|pin| (pin.tree, pin.skill_role)),
                None => current.catalog.skill(&name)?.and_then(|other| {
                    Some((
                        other.accepted?,
                        other
                            .latest_origins()
                            .keys()
                            .find_map(|source| overrides.get(source).copied()),
                    ))
                }),
            };
            let role = namesake
                .and_then(|(tree, given)| Some(given.or(Summary::of(store, tree).ok()?.role())));
            if role.is_some_and(|role| !wanted.takes(role)) {
                skill.member.tree = if presentation.pin_links {
                    self.pin_links(&skill.member.id, skill.member.canonical)?
                } else {
                    skill.member.canonical
                };
                taken.insert(name.clone());
                skill.folder = name;
            }
        }
        Ok(())
    }

    /// No page leads to the skills that will be `held_back`.
    fn route(
        &self,
        skills: &[Read],
        held_back: &BTreeSet<SkillId>,
        rendered: &mut RenderedTarget,
    ) -> Result<()> {
        let (store, presentation) = (&self.home.store, self.request.presentation);
        let agents: Vec<_> = presentation
            .agents
            .iter()
            .map(|id| Agent::find(id))
            .collect::<Result<_>>()?;
        let has = |hiding| agents.iter().any(|agent| agent.hiding() == hiding);
        let (for_codex, by_place) = (has(Hiding::Policy), has(Hiding::Place));
        let looks_inside = agents.is_empty() || !agents.iter().all(|agent| agent.is_shallow());
        let place = |skill: &Read| {
            let (tree, mut warning) = (skill.member.tree, None);
            let beside = match () {
                () if presentation.visible.contains(&skill.member.id) => Some(skill.item(tree, CopyKind::Copy)),
                () if by_place => None,
                () => hide::hide(store, tree, for_codex)?.map(|hidden| skill.item(hidden, CopyKind::Hidden)).map_err(|file| {
                    warning = Some(format!("`{}/{file}` cannot be edited safely, so that skill lies within the router, and cannot be invoked by name", skill.member.id));
                }).ok(),
            };
            let is_unlisted = beside.is_none() && looks_inside;
            let manifest = if is_unlisted {
                Some(hide::UNLISTED.into())
            } else {
                manifest_of(&store.tree(tree)?).map(|(name, _)| name.to_string())
            };
            let labels = self.labels.get(&skill.member.id);
            let routed = Routed {
                id: skill.folder.clone(),
                description: skill.description.clone(),
                categories: labels
                    .map(|labels| labels.categories.clone())
                    .unwrap_or_default(),
                source: labels
                    .map(|labels| labels.source.clone())
                    .unwrap_or_default(),
                canonical: skill.member.canonical,
                manifest: manifest.unwrap_or_default(),
                beneath: if is_unlisted {
                    Some(hide::unlist(store, tree, by_place)?)
                } else {
                    beside.is_none().then_some(tree)
                },
            };
            Ok((routed, beside, warning))
        };
        let mut routes = Vec::new();
        for placed in store.map_in_stored_order(
            skills.iter().collect(),
            |skill| Some(Node::Folder(skill.member.canonical)),
            place,
        ) {
            let (routed, beside, warning): (_, Option<Item>, Option<String>) =
                placed.map_err(|error: Error| error)?;
            let is_routed = !held_back.contains(&routed.id);
            rendered
                .beneath
                .extend((is_routed && beside.is_none()).then(|| routed.id.clone()));
            rendered.items.extend(beside);
            rendered.warnings.extend(warning);
            routes.extend(is_routed.then_some(routed));
        }
        // It may lie within the router, which must not lose it.
        if let Some((id, error)) = rendered.failures.first_key_value().filter(|_| by_place) {
            return Err(Error::new(
                error.kind(),
                format!("`{id}`: {error}"),
                error.hint(),
            ));
        }
        if routes.is_empty() {
            return Ok(());
        }
        routes.sort_by(|a, b| a.id.cmp(&b.id));
        let first: SkillId = ROUTER.parse()?;
        let is_free = |id: &SkillId| {
            !self.labels.contains_key(id) && routes.iter().all(|routed| routed.id != *id)
        };
        let folder = std::iter::once(first.clone())
            .chain((2..).map(|number| first.numbered(number)))
            .find(is_free)
            .unwrap_or(first.clone());
        let canonical = router::router(store, &folder, &routes, &self.request.scopes()?)?;
        let deployed = match self.request.hides_router() {
            true if by_place => hide::unlist(store, canonical, false)?,
            true => hide::hide_root(store, canonical, for_codex)?,
            false => canonical,
        };
        rendered.items.push(Item {
            folder,
            skill: None,
            canonical,
            deployed,
            kind: CopyKind::Router,
        });
        Ok(())
    }

    fn stub(&self, skills: &[Read], rendered: &mut RenderedTarget) -> Result<()> {
        let stubs = skills
            .par_iter()
            .map(|skill| self.stubs_of(skill))
            .collect::<Result<Vec<_>>>()?;
        let mut taken: BTreeSet<_> = skills
            .iter()
            .map(|skill| &skill.folder)
            .chain(rendered.items.iter().map(|item| &item.folder))
            .cloned()
            .collect();
        for (skill, stubs) in skills.iter().zip(stubs) {
            rendered
                .copies
                .push((skill.folder.clone(), skill.member.tree));
            for (is_nested, listed, tree) in stubs {
                if is_nested && !taken.insert(listed.id.clone()) {
                    rendered.warnings.push(format!(
                        "`{}` of the library `{}` has no stub, since another skill has that name",
                        listed.id, skill.folder
                    ));
                    continue;
                }
                rendered.items.push(Item {
                    folder: listed.id.clone(),
                    ..skill.item(tree, CopyKind::Stub(skill.member.tree))
                });
                rendered.stubs.push(listed);
            }
        }
        Ok(())
    }

    /// A skill's own stub, and if it is a library one for each skill in it.
    fn stubs_of(&self, skill: &Read) -> Result<Vec<(bool, Listed, TreeId)>> {
        let (store, tree) = (&self.home.store, skill.member.tree);
        let (files, root, library) = (
            store.files(tree)?,
            copy_path(self.home, &skill.folder, tree),
            Summary::of(store, tree)?.library(),
        );
        let given_role = self
            .labels
            .get(&skill.member.id)
            .and_then(|labels| labels.skill_role);
        let mut stubs = Vec::new();
        for (path, node) in &files {
            let folder =
                folder_of_manifest(path).filter(|folder| folder.is_root() || library.is_some());
            let Some((folder, (blob, _))) = folder.zip(node.as_file()) else {
                continue;
            };
            let summary = Summary::of_manifest(&store.blob(blob)?);
            let id = match folder.split_last() {
                None => Some(skill.folder.clone()),
                Some(_)
                    if self
                        .request
                        .presentation
                        .skill_role
                        .is_some_and(|wanted| !wanted.takes(given_role.or(summary.role()))) =>
                {
                    None
                }
                Some((_, name)) => SkillId::from_names(summary.name.as_deref(), &name.to_string()),
            };
            let Some(id) = id else { continue };
            let entry_points = library
                .iter()
                .flatten()
                .filter(|_| folder.is_root())
                .filter_map(|path| TreePath::parse(path).ok());
            let entry_points = entry_points
                .filter(|path| files.keys().any(|file| path.contains(file)))
                .map(|path| root.join(path))
                .collect();
            let stub = stub::stub(store, &id, &summary, (&files, &folder), &root.join(path))?;
            let description = if summary.is_hidden() {
                String::new()
            } else {
                summary.description
            };
            stubs.push((
                !folder.is_root(),
                Listed {
                    id,
                    description,
                    manifest: root.join(path),
                    entry_points,
                },
                stub,
            ));
        }
        Ok(stubs)
    }
}
