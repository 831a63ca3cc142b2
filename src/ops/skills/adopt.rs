//! Taking in the skills that are already in agents' folders, where they stand.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::trace::{copies_to_trace, trace_copies};
use crate::agent::Agent;
use crate::catalog::NamedTarget;
use crate::curate::adopt::{Adopt, Adoptee, Traced};
use crate::deploy::{Ownership, Ownerships, Receipt};
use crate::folder::STATE_FOLDER;
use crate::folder::disk::has_receipt;
use crate::folder::scan::scan_copy;
use crate::home::overlap_check::{check_target, name_target};
use crate::home::{Home, HomeState};
use crate::intake::fetch::fetch_source;
use crate::intake::take::check_policy;
use crate::object::{Name, Node, TreeId, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Deployment;
use crate::plan::request::Request;
use crate::skill::{Finding, Frontmatter, SkillId, is_manifest, secrets};
use crate::source::importers::{Importers, Installed, Installer, Recovered};
use crate::source::{Location, ReadSkill, Source};
use crate::store::durable::{Place, open_folder};
use crate::store::{Hashing, Store};
use crate::util::code::Code;
use crate::util::encoding::Text;
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::notice::{Need, Notices, some_skills};
use crate::util::path::RealPath;

/// What to adopt, and where else it should go.
#[derive(Clone, Debug, Default)]
pub(crate) struct AdoptOptions {
    /// Only these. All, if empty.
    pub(crate) skills: Vec<SkillId>,
    /// Agent ids, or paths if they have a `/`, to look in. Every detected agent, if empty.
    pub(crate) from: Vec<String>,
    /// Agent ids or paths that get a copy of each.
    pub(crate) targets: Vec<String>,
    /// A source, as it was typed, in whose history to look for the skills that have no known origin.
    pub(crate) trace: Option<String>,
}

/// The plan for an adoption, and what was found.
pub(crate) struct Adoption<'a> {
    pub(crate) plan: Plan<'a>,
    /// One for each content of each id, in order of id.
    pub(crate) skills: Vec<AdoptedSkill>,
    /// With paths from the skill's id.
    pub(crate) findings: Vec<Finding>,
}

/// Equal copies of a skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct AdoptedSkill {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) copies: Vec<PathBuf>,
    /// Where it came from, if any tool knows.
    pub(crate) origin: Option<String>,
    /// The tool that knows.
    pub(crate) tool: Option<&'static str>,
    /// Other copies of this id have other content, so none is adopted.
    pub(crate) differs: bool,
}

/// A skill in an agent's folder that no receipt lists.
struct Stray {
    target: Arc<NamedTarget>,
    place: PathBuf,
    real: RealPath,
    id: SkillId,
    manifest: Vec<u8>,
    taken: ReadSkill,
    /// What stands at its place: a link, or the folder with all but its local files.
    standing: Option<Node>,
    /// The local files in the folder that it is, or leads to.
    local: Vec<TreePath>,
}

/// The folders and links in `folder` that an agent would load.
pub(crate) fn skills_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let has_manifest = |path: &PathBuf| {
        let mut entries = fs_err::read_dir(path).into_iter().flatten().flatten();
        entries.any(|entry| {
            Name::new(entry.file_name().as_encoded_bytes()).is_ok_and(|name| is_manifest(&name))
        })
    };
    let entries = if_found(fs_err::read_dir(folder))?.into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(visible
        .map(|entry| entry.path())
        .filter(has_manifest)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect())
}

/// The folders in `folder` that are no skill, and hold some.
pub(crate) fn groups_in(folder: &Path) -> Vec<PathBuf> {
    let skills = skills_in(folder).unwrap_or_default();
    let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let is_group = |path: &PathBuf| {
        skills.binary_search(path).is_err() && skills_in(path).is_ok_and(|inner| !inner.is_empty())
    };
    visible.map(|entry| entry.path()).filter(is_group).collect()
}

/// The skills in `folder` that nobody manages: those that no receipt lists, and the plain copies
/// whose history this home has lost.
pub(crate) fn strays_in(store: &Store, folder: &Path) -> Result<Vec<PathBuf>> {
    let (receipt, _) = Receipt::load(folder)?;
    let ownerships = Ownerships::for_home(&receipt, store)?;
    let mut places = skills_in(folder)?;
    places.retain(|place| match id_of(place).and_then(|id| receipt.skills.get(&id)) {
        Some(entry) => entry.is_plain_copy() && ownerships.of(entry) == Ownership::Orphaned,
        None => true,
    });
    Ok(places)
}

/// Says why the copies in `folder` that a vanished home has left are not adopted.
fn warn_of_lost_homes(store: &Store, folder: &Path, notices: &mut Notices) -> Result<()> {
    let (receipt, _) = Receipt::load(folder)?;
    let ownerships = Ownerships::for_home(&receipt, store)?;
    let mut rendered = Vec::new();
    let mut by_missing_home = BTreeMap::<_, Vec<_>>::new();
    for (id, entry) in &receipt.skills {
        if let Some(home) = ownerships.missing_home(entry) {
            by_missing_home.entry(home).or_default().push(id);
        } else if !entry.is_plain_copy() && ownerships.of(entry) == Ownership::Orphaned {
            rendered.push(id);
        }
    }
    let shown = folder.display();
    for (home, ids) in by_missing_home {
        let message = format!(
            "in `{shown}`, the home at `{}` manages {}, and is not there now; if it is gone for good, delete `{shown}/{STATE_FOLDER}/receipt.json` and adopt again",
            home.display(),
            some_skills(ids)
        );
        notices.warn(Code::OtherHome, message);
    }
    if !rendered.is_empty() {
        let message = format!(
            "in `{shown}`, a lost home left {} as stubs, routers or hidden copies, which are not the skills themselves; add those again from their sources",
            some_skills(rendered)
        );
        notices.warn(Code::OtherHome, message);
    }
    Ok(())
}

pub(crate) fn id_of(place: &Path) -> Option<SkillId> {
    place.file_name()?.to_str()?.parse().ok()
}

/// The user's folders of every detected agent and of the profile, each as the target that it would be.
pub(crate) fn agent_folders(home: &Home, current: &HomeState<'_>) -> Result<Vec<NamedTarget>> {
    let parse = |typed: &str| NamedTarget::parse(typed, &current.settings, &home.environment).ok();
    let detected: Vec<_> =
        Agent::all().iter().filter(|agent| agent.is_detected(&home.environment)).collect();
    let profile = current.catalog.chosen_profile(&current.settings.profile)?.targets;
    let others = detected.iter().flat_map(|agent| agent.folders_read(&home.environment));
    // The system's folders and the plugins' are not a person's to take over.
    let others = others.filter(|folder| {
        !folder.starts_with("/etc")
            && !folder.ends_with("plugins/cache")
            && !folder.ends_with(".system")
    });
    // `skills` keeps its real copies there, whichever agents are installed.
    let others = others.chain(home.environment.real_path(Path::new("~/.agents/skills")).ok());
    let names =
        profile.keys().map(ToString::to_string).chain(detected.iter().map(|agent| agent.id.into()));
    let mut targets: Vec<_> = names
        .chain(others.map(|folder| folder.to_string()))
        .filter_map(|typed| parse(&typed))
        .collect();
    let mut seen = BTreeSet::new();
    targets.retain(|target| target.path.is_dir() && seen.insert(target.path.clone()));
    Ok(targets)
}

/// Plans accepting, routing and recording the skills in agents' folders. Nothing is replaced but
/// a link to the very same content.
pub(crate) fn plan_adopt<'a>(home: &'a Home, options: &AdoptOptions) -> Result<Adoption<'a>> {
    let current = home.current()?;
    let parse = |typed: &String| name_target(home, &current, typed).map(Arc::new);
    let [mut searched, named] = [&options.from, &options.targets]
        .map(|typed| typed.iter().map(parse).collect::<Result<Vec<_>>>());
    if options.from.is_empty() {
        searched = Ok(agent_folders(home, &current)?.into_iter().map(Arc::new).collect());
    }
    let (named, mut notices) = (named?, Notices::default());
    let mut folders = BTreeMap::new();
    for target in named.iter().filter(|_| options.from.is_empty()).cloned().chain(searched?) {
        folders.entry(target.path.clone()).or_insert(target);
    }
    named
        .iter()
        .try_for_each(|target| check_target(home, &current, &target.path, folders.keys()))?;

    let policy = current.catalog.policy()?;
    let mut findings = Vec::new();
    let mut importers = Importers::new(&home.environment);
    let mut by_id = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for mut stray in find_strays(home, &current, &folders, options, &mut notices)? {
        // A key in a copy that is just what a repository had is its publisher's.
        if let Ok(tree) = stray.taken.tree
            && stray.taken.report.findings.iter().any(|found| secrets::RULES.contains(&found.rule))
            && let Some(Recovered { location: Location::Git { .. }, hash: Some(hash), .. }) =
                origin_of(home, &stray, &mut importers, &folders)
        {
            stray.taken.is_guarded = !hash.is_of_tree(&home.store, tree)?;
        }
        match check_policy(home, &current, &policy, &stray.id, &mut stray.taken)? {
            Ok(tree) => {
                by_id.entry(stray.id.clone()).or_default().entry(tree).or_default().push(stray)
            }
            Err(needs) => notices.needs.extend(needs),
        }
    }
    notices.needs.dedup();

    let mut skills = Vec::new();
    let mut adoptees = Vec::new();
    let mut links = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (id, contents) in by_id {
        let differs = contents.len() > 1;
        notices.needs.extend(differs.then(|| differing(&id, &contents, &options.targets)));
        for (tree, mut copies) in contents {
            let origin =
                copies.iter().find_map(|copy| origin_of(home, copy, &mut importers, &folders));
            skills.push(AdoptedSkill {
                id: id.clone(),
                tree,
                copies: copies.iter().map(|copy| copy.place.clone()).collect(),
                origin: origin.as_ref().map(|origin| origin.location.to_string()),
                tool: origin.as_ref().map(|origin| origin.tool.name()),
                differs,
            });
            if !differs {
                let root = TreePath::parse(id.as_str())?;
                findings.extend(
                    std::mem::take(&mut copies[0].taken.findings)
                        .into_iter()
                        .map(|finding| finding.beneath(&root)),
                );
                let left_out = copies[0].local.clone();
                let mut targets = named.clone();
                for copy in copies {
                    if !can_stay(&copy, tree, &mut notices) {
                        // A managed copy beside it would be seen twice.
                        targets.retain(|target| target.path != copy.target.path);
                        continue;
                    }
                    links
                        .entry(copy.target.path.clone())
                        .or_default()
                        .extend(copy.standing.map(|link| (id.clone(), link)));
                    targets.push(copy.target);
                }
                let is_unedited = match &origin {
                    Some(Recovered { tool: Installer::Link, .. }) => true,
                    Some(Recovered { hash: Some(hash), .. }) => {
                        hash.is_of_tree(&home.store, tree)?
                    }
                    _ => false,
                };
                adoptees.push(Adoptee {
                    id: id.clone(),
                    tree,
                    origin,
                    is_unedited,
                    left_out,
                    targets,
                });
            }
        }
    }
    importers.failures.iter().for_each(|error| {
        notices.warn(Code::UnreadableLock, format!("origins may be missed, since {error}"))
    });
    let mut traced = None;
    if let Some(typed) = &options.trace {
        let fetched = fetch_source(home, typed)?;
        let copies = copies_to_trace(&current.catalog, &adoptees, &options.skills)?;
        let found = trace_copies(home, &current, &fetched, &copies, &mut notices)?;
        let location = fetched.source.location;
        for skill in skills.iter_mut().filter(|skill| found.iter().any(|(id, _)| *id == skill.id)) {
            skill.origin = Some(location.to_string());
            skill.tool = Some("--trace");
        }
        traced = Some(Traced { location, skills: found });
    }
    let request = Request {
        deployment: Deployment::Adopt(links),
        notices,
        ..Request::of(Adopt { skills: adoptees, traced }, None)
    };
    Ok(Adoption { plan: make_plan(home, request)?, skills, findings })
}

fn find_strays(
    home: &Home,
    current: &HomeState<'_>,
    folders: &BTreeMap<RealPath, Arc<NamedTarget>>,
    options: &AdoptOptions,
    notices: &mut Notices,
) -> Result<Vec<Stray>> {
    let mut places = Vec::new();
    for (folder, target) in folders {
        for group in groups_in(folder) {
            notices.warn(
                Code::NotSearched,
                format!(
                    "`{}` has skills further down; `skillstow add` takes them from a copy of it",
                    group.display()
                ),
            );
        }
        match strays_in(&home.store, folder).and_then(|found| {
            warn_of_lost_homes(&home.store, folder, notices)?;
            found
                .first()
                .map_or(Ok(()), |_| check_target(home, current, folder, folders.keys()))
                .map(|()| found)
        }) {
            Ok(found) => places.extend(found.into_iter().map(|place| (target, place))),
            Err(error) => notices
                .could_not_check(format!("`{folder}` was passed over: {error}; {}", error.hint())),
        }
    }
    let mut strays = Vec::new();
    for ((_, place), read) in places.iter().zip(
        places
            .par_iter()
            .map(|(target, place)| read_stray(home, current, target, place))
            .collect::<Vec<_>>(),
    ) {
        match read {
            Ok(stray) => {
                strays.extend(Some(stray).filter(|stray| {
                    options.skills.is_empty() || options.skills.contains(&stray.id)
                }))
            }
            Err(error) if error.is_disk_fault() => return Err(error),
            Err(error) => {
                notices.could_not_check(format!("`{}` was passed over: {error}", place.display()))
            }
        }
    }
    // A skill that was adopted earlier can still be traced.
    let can_be_traced = |id: &SkillId| {
        options.trace.is_some() && current.catalog.skill(id).is_ok_and(|skill| skill.is_some())
    };
    let is_lacking =
        |id: &&SkillId| strays.iter().all(|stray| stray.id != **id) && !can_be_traced(id);
    match options.skills.iter().find(is_lacking) {
        Some(id) => Err(Error::not_found(
            format!("no folder has a skill `{id}` that is still to be adopted"),
            "`skillstow adopt --dry-run` lists them",
        )),
        None => Ok(strays),
    }
}

fn read_stray(
    home: &Home,
    current: &HomeState<'_>,
    target: &Arc<NamedTarget>,
    place: &Path,
) -> Result<Stray> {
    let (real, root) = (RealPath::resolve(place)?, TreePath::default());
    let source = Source::of_any_folder(&real)?;
    let taken = source
        .take(std::slice::from_ref(&root), &current.catalog.policy()?.limits, &home.store, &())?
        .remove(0);
    let manifest = source.manifest_text(&root).map(|(_, bytes)| bytes).unwrap_or_default();
    let name = place.file_name().unwrap_or_default();
    // The folder's name goes first, so that the skill can stay where it is.
    let declared = || {
        SkillId::from_names(
            Frontmatter::parse(&Text::decode(&manifest)).name.as_deref(),
            &name.to_string_lossy(),
        )
    };
    let id = id_of(place).or_else(declared).or(taken
        .tree
        .as_ref()
        .ok()
        .copied()
        .map(SkillId::from_tree));
    let id = id.ok_or_else(|| Error::invalid("it has no usable name", ""))?;
    let folder = open_folder(&target.path).with_path("open", &target.path)?;
    let standing = scan_copy(
        &home.store,
        Place { folder: &folder, name: name.as_ref() },
        place,
        None,
        &mut Hashing,
    )?
    .map(|found| found.content.significant());
    let inside = open_folder(&real).with_path("open", &real)?;
    let whole = Place { folder: &inside, name: ".".as_ref() };
    let local = scan_copy(&home.store, whole, &real, None, &mut Hashing)?.map(|found| found.local);
    Ok(Stray {
        local: local.into_iter().flatten().map(|file| file.path).collect(),
        target: Arc::clone(target),
        place: place.into(),
        real,
        id,
        manifest,
        taken,
        standing,
    })
}

/// A link to a folder of a person's own is followed from now on, like any other source.
fn origin_of(
    home: &Home,
    copy: &Stray,
    importers: &mut Importers<'_>,
    folders: &BTreeMap<RealPath, Arc<NamedTarget>>,
) -> Option<Recovered> {
    let linked = || Recovered {
        tool: Installer::Link,
        hash: None,
        location: Location::Folder(copy.real.clone()),
        path: TreePath::default(),
    };
    let recovered = importers.recover(&Installed {
        place: &copy.place,
        real: &copy.real,
        manifest: &copy.manifest,
    });
    Some(recovered.unwrap_or_else(linked)).filter(|origin| match &origin.location {
        Location::Folder(path) => {
            let is_apart = |other: &RealPath| !path.overlaps(other);
            folders.keys().all(is_apart)
                && is_apart(home.store.layout().root())
                && !path.ancestors().any(has_receipt)
        }
        _ => true,
    })
}

/// Whether a copy can be managed where it stands. It says why not.
fn can_stay(copy: &Stray, tree: TreeId, notices: &mut Notices) -> bool {
    let why = match copy.standing {
        _ if id_of(&copy.place).as_ref() != Some(&copy.id) => {
            format!("its folder would have to be named `{}`", copy.id)
        }
        Some(Node::Link(_)) => return true,
        Some(Node::Folder(standing)) if standing == tree => return true,
        _ => "it holds links or a repository, which a copy would not".into(),
    };
    notices.warn(
        Code::NotManaged,
        format!(
            "`{}` enters the catalog and stays as it is, unmanaged: {why}",
            copy.place.display()
        ),
    );
    false
}

fn differing(id: &SkillId, contents: &BTreeMap<TreeId, Vec<Stray>>, targets: &[String]) -> Need {
    let firsts: Vec<_> = contents.values().map(|copies| &copies[0]).collect();
    let places: Vec<_> = firsts.iter().map(|copy| format!("`{}`", copy.place.display())).collect();
    let folder = firsts[0].target.path.to_string();
    let to = targets.iter().flat_map(|target| ["--to", target]);
    let words: Vec<_> = ["adopt", id.as_str(), "--from", &folder].into_iter().chain(to).collect();
    Need::run(
        Code::Differs,
        format!(
            "`{id}` was left out: {} differ; choose one with `--from`, and the others stay as they are",
            places.join(" and ")
        ),
        &words,
    )
}
