//! Plans `adopt`, which takes in the skills that are already in agents' folders and manages them
//! where they are.

pub(crate) mod folders;
pub(crate) mod unmanaged;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use folders::{agent_folders, id_of};
use itertools::Itertools as _;
use schemars::JsonSchema;
use serde::Serialize;
use unmanaged::{SearchedFolders, UnmanagedCopy, find_unmanaged, origin_of};

use super::trace::{copies_to_trace, trace_copies};
use crate::catalog::NamedTarget;
use crate::curate::adopt::{Adopt, Adoptee, Traced};
use crate::home::overlap_check::{check_target, name_target};
use crate::home::{Home, HomeState};
use crate::intake::fetch::fetch_source;
use crate::intake::take::{PolicyCheck, check_policy};
use crate::object::{Node, TreeId, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request};
use crate::platform::conventions::PathText as _;
use crate::skill::{Finding, SkillId, secrets};
use crate::source::Location;
use crate::source::importers::{Importers, Installer, Recovered};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// What to adopt, and where else it should go.
#[derive(Clone, Debug, Default)]
pub(crate) struct AdoptOptions {
    /// The skills to adopt. If empty, all are adopted.
    pub(crate) skills: Vec<SkillId>,
    /// The agent ids, or paths if they have a `/`, to look in. If empty, every detected agent is
    /// searched.
    pub(crate) from: Vec<String>,
    /// Agent ids or paths that get a copy of each.
    pub(crate) targets: Vec<String>,
    /// A source, as it was typed, in whose history to look for the skills that have no known
    /// origin.
    pub(crate) trace: Option<String>,
}

/// The plan for an adoption, and what was found.
pub(crate) struct Adoption<'a> {
    pub(crate) plan: Plan<'a>,
    /// One entry for each distinct content of each id, in order of id.
    pub(crate) skills: Vec<AdoptedSkill>,
    /// What lint and the scan found, with paths that begin with the skill's id.
    pub(crate) findings: Vec<Finding>,
}

/// A group of equal copies of a skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct AdoptedSkill {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) copies: Vec<PathBuf>,
    /// Where it came from, if any tool knows.
    pub(crate) origin: Option<String>,
    /// The tool that recorded the origin.
    pub(crate) tool: Option<&'static str>,
    /// It is a link to a folder of the user's, which it goes on following.
    pub(crate) editable: bool,
    /// Other copies of this id have other content, so none is adopted.
    pub(crate) differs: bool,
}

/// Plans accepting, routing and recording the skills in agents' folders. Nothing is replaced but a
/// link to the very same content.
pub(crate) fn plan_adopt<'a>(home: &'a Home, options: &AdoptOptions) -> Result<Adoption<'a>> {
    let current = home.current()?;
    let (folders, named_targets) = choose_folders(home, &current, options)?;
    let mut notices = Notices::default();
    let mut copies = find_unmanaged(home, &current, &folders, &mut notices)?;
    keep_named_skills(&current, options, &mut copies)?;

    let mut adopter = Adopter {
        home,
        folders,
        named_targets,
        importers: Importers::new(&home.environment),
        notices,
        skills: Vec::new(),
        findings: Vec::new(),
        adoptees: Vec::new(),
        on_disk: BTreeMap::new(),
    };
    for (id, versions) in adopter.group_allowed(&current, copies)? {
        adopter.add_skill(&id, versions, &options.targets)?;
    }
    let Adopter {
        importers,
        mut notices,
        mut skills,
        findings,
        adoptees,
        on_disk,
        ..
    } = adopter;
    for error in &importers.failures {
        notices.warn(
            Code::UnreadableLock,
            format!("origins may be missed, since {error}"),
        );
    }

    let mut traced = None;
    if let Some(typed) = &options.trace {
        let fetched = fetch_source(home, typed)?;
        let copies = copies_to_trace(&current.catalog, &adoptees, &options.skills)?;
        let found = trace_copies(home, &current, &fetched, &copies, &mut notices)?;
        let location = fetched.source.location;
        for skill in &mut skills {
            if found.iter().any(|(id, _)| *id == skill.id) {
                skill.origin = Some(location.to_string());
                skill.tool = Some("--trace");
                skill.editable = false;
            }
        }
        traced = Some(Traced {
            location,
            skills: found,
        });
    }

    let request = Request {
        deployment: Deployment::Adopt(on_disk),
        notices,
        ..Request::of(
            Adopt {
                skills: adoptees,
                traced,
            },
            None,
        )
    };
    Ok(Adoption {
        plan: make_plan(home, request)?,
        skills,
        findings,
    })
}

/// Returns the folders to search, and the targets that are to get a copy of every skill.
fn choose_folders(
    home: &Home,
    current: &HomeState<'_>,
    options: &AdoptOptions,
) -> Result<(SearchedFolders, Vec<Arc<NamedTarget>>)> {
    let parse_all = |typed: &[String]| -> Result<Vec<_>> {
        typed
            .iter()
            .map(|typed| name_target(home, current, typed).map(Arc::new))
            .collect()
    };
    let named_targets = parse_all(&options.targets)?;
    let searched = if options.from.is_empty() {
        let detected = agent_folders(home, current)?.into_iter().map(Arc::new);
        named_targets.iter().cloned().chain(detected).collect()
    } else {
        parse_all(&options.from)?
    };

    let mut folders = SearchedFolders::new();
    for target in searched {
        folders.entry(target.path.clone()).or_insert(target);
    }
    for target in &named_targets {
        check_target(home, current, &target.path, folders.keys())?;
    }
    Ok((folders, named_targets))
}

/// Narrows `strays` to the skills that `options` name, if they name any. Fails if one was not
/// found.
fn keep_named_skills(
    current: &HomeState<'_>,
    options: &AdoptOptions,
    copies: &mut Vec<UnmanagedCopy>,
) -> Result<()> {
    if !options.skills.is_empty() {
        copies.retain(|copy| options.skills.contains(&copy.id));
    }
    for id in &options.skills {
        // A skill that was adopted earlier can still be traced.
        let can_be_traced =
            options.trace.is_some() && matches!(current.catalog.skill(id), Ok(Some(_)));
        if !can_be_traced && !copies.iter().any(|copy| copy.id == *id) {
            return Err(Error::not_found(
                format!("no folder has a skill `{id}` that is still to be adopted"),
                "`skillstow adopt --dry-run` lists them",
            ));
        }
    }
    Ok(())
}

/// The copies of one skill, grouped by their content.
type Versions = BTreeMap<TreeId, Vec<UnmanagedCopy>>;

/// Collects the parts of an adoption, one skill at a time.
struct Adopter<'a> {
    home: &'a Home,
    folders: SearchedFolders,
    /// The targets that get a copy of every skill.
    named_targets: Vec<Arc<NamedTarget>>,
    importers: Importers<'a>,
    notices: Notices,
    skills: Vec<AdoptedSkill>,
    findings: Vec<Finding>,
    adoptees: Vec<Adoptee>,
    /// For each target, the folders and links that become managed where they are.
    on_disk: BTreeMap<RealPath, BTreeMap<SkillId, Node>>,
}

impl Adopter<'_> {
    /// Groups the copies that policy allows by id and content. The others become needs.
    fn group_allowed(
        &mut self,
        current: &HomeState<'_>,
        copies: Vec<UnmanagedCopy>,
    ) -> Result<BTreeMap<SkillId, Versions>> {
        let policy = current.catalog.policy()?;
        let mut by_id = BTreeMap::<_, Versions>::new();
        for mut copy in copies {
            // A key in a copy that is exactly what a repository had belongs to the publisher, so it
            // does not block the skill.
            if let Ok(tree) = copy.read.tree
                && copy
                    .read
                    .report
                    .findings
                    .iter()
                    .any(|found| secrets::RULES.contains(&found.rule))
                && let Some(Recovered {
                    location: Location::Git { .. },
                    hash: Some(hash),
                    ..
                }) = self.origin_of(&copy)
            {
                copy.read.is_guarded = !hash.is_of_tree(&self.home.store, tree)?;
            }
            match check_policy(self.home, current, &policy, &copy.id, &mut copy.read)? {
                PolicyCheck::Allowed(tree) => {
                    let versions = by_id.entry(copy.id.clone()).or_default();
                    versions.entry(tree).or_default().push(copy);
                }
                PolicyCheck::Blocked(needs) => self.notices.needs.extend(needs),
            }
        }
        self.notices.needs.dedup();
        Ok(by_id)
    }

    /// Reports each version of a skill, and adopts the skill if it has only one.
    fn add_skill(
        &mut self,
        id: &SkillId,
        versions: Versions,
        typed_targets: &[String],
    ) -> Result<()> {
        let differs = versions.len() > 1;
        if differs {
            self.notices
                .needs
                .push(need_to_choose(id, &versions, typed_targets));
        }
        for (tree, copies) in versions {
            let origin = copies.iter().find_map(|copy| self.origin_of(copy));
            self.skills.push(AdoptedSkill {
                id: id.clone(),
                tree,
                copies: copies.iter().map(|copy| copy.path.clone()).collect(),
                origin: origin.as_ref().map(|origin| origin.location.to_string()),
                tool: origin.as_ref().map(|origin| origin.tool.name()),
                editable: !differs
                    && origin
                        .as_ref()
                        .is_some_and(|origin| origin.tool == Installer::Link),
                differs,
            });
            if !differs {
                self.adopt(id, tree, copies, origin)?;
            }
        }
        Ok(())
    }

    /// Adopts `copies`, which all have the content `tree`.
    fn adopt(
        &mut self,
        id: &SkillId,
        tree: TreeId,
        mut copies: Vec<UnmanagedCopy>,
        origin: Option<Recovered>,
    ) -> Result<()> {
        let root = TreePath::parse(id.as_str())?;
        let findings = std::mem::take(&mut copies[0].read.findings);
        self.findings
            .extend(findings.into_iter().map(|finding| finding.beneath(&root)));
        let left_out = copies[0].local.clone();

        let mut targets = self.named_targets.clone();
        for copy in copies {
            if let Some(reason) = why_not_manageable(&copy, tree) {
                let message = format!(
                    "`{}` enters the catalog and stays as it is, unmanaged: {reason}",
                    copy.path.with_slashes()
                );
                self.notices.warn(Code::NotManaged, message);
                // With a managed copy beside this one, agents would see the skill twice.
                targets.retain(|target| target.path != copy.target.path);
                continue;
            }
            let in_target = self.on_disk.entry(copy.target.path.clone()).or_default();
            if let Some(node) = copy.on_disk {
                in_target.insert(id.clone(), node);
            }
            targets.push(copy.target);
        }

        let is_unedited = match &origin {
            Some(Recovered {
                tool: Installer::Link,
                ..
            }) => true,
            Some(Recovered {
                hash: Some(hash), ..
            }) => hash.is_of_tree(&self.home.store, tree)?,
            _ => false,
        };
        self.adoptees.push(Adoptee {
            id: id.clone(),
            tree,
            origin,
            is_unedited,
            left_out,
            targets,
        });
        Ok(())
    }

    fn origin_of(&mut self, copy: &UnmanagedCopy) -> Option<Recovered> {
        origin_of(self.home, copy, &mut self.importers, &self.folders)
    }
}

/// Returns why `copy` cannot be managed where it is, or `None` if it can.
fn why_not_manageable(copy: &UnmanagedCopy, tree: TreeId) -> Option<String> {
    if id_of(&copy.path).as_ref() != Some(&copy.id) {
        return Some(format!("its folder would have to be named `{}`", copy.id));
    }
    match copy.on_disk {
        Some(Node::Link(_)) => None,
        Some(Node::Folder(on_disk)) if on_disk == tree => None,
        _ => Some("it holds links or a repository, which a copy would not".into()),
    }
}

/// Asks the user to choose among the differing versions of a skill.
fn need_to_choose(id: &SkillId, versions: &Versions, typed_targets: &[String]) -> Need {
    let examples: Vec<_> = versions.values().map(|copies| &copies[0]).collect();
    let paths = examples
        .iter()
        .map(|copy| format!("`{}`", copy.path.with_slashes()))
        .join(" and ");
    let message = format!(
        "`{id}` was left out: {paths} differ; choose one with `--from`, and the others stay as \
         they are"
    );
    let folder = examples[0].target.path.to_string();
    let mut command = vec!["adopt", id.as_str(), "--from", &folder];
    for target in typed_targets {
        command.extend(["--to", target]);
    }
    Need::run(Code::Differs, message, &command)
}
