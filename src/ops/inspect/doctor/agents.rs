//! What agents really load from their folders, against what the catalog says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Diagnosis;
use crate::agent::Agent;
use crate::catalog::Lifecycle;
use crate::home::known_dirs::profile_folders;
use crate::home::{Home, HomeState};
use crate::object::{TreeId, TreePath};
use crate::ops::skills::adopt::{agent_folders, groups_in, id_of, skills_in, strays_in};
use crate::skill::{Frontmatter, MANIFEST, Severity, SkillId};
use crate::source::{Source, installed};
use crate::util::code::Code;
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};
use crate::util::path::RealPath;

/// A skill as an agent loads it.
struct Loaded {
    place: PathBuf,
    tree: Option<TreeId>,
}

pub(crate) fn check_agent_folders(
    home: &Home,
    current: &HomeState<'_>,
    found: &mut Diagnosis,
) -> Result<()> {
    for folder in agent_folders(home, current)?.into_iter().map(|target| target.path) {
        let is_rejected = |id: &SkillId| {
            current.catalog.skill(id).is_ok_and(|skill| {
                skill.is_some_and(|skill| skill.lifecycle() == Lifecycle::Excluded)
            })
        };
        let can_be_managed = |place: &PathBuf| {
            id_of(place).is_some_and(|id| !is_rejected(&id))
                && (place.is_symlink() || !place.join(".git").exists())
        };
        let (strays, others): (Vec<_>, Vec<_>) =
            strays_in(&home.store, &folder)?.into_iter().partition(can_be_managed);
        for place in others.into_iter().chain(groups_in(&folder)) {
            let message = format!(
                "`{}` cannot be managed where it stands: it is rejected, a repository or a group of skills, or its name is no id",
                place.display()
            );
            found.add(Severity::Note, Need::manual(Code::Unmanaged, message));
        }
        if !strays.is_empty() {
            let names =
                some_skills(strays.iter().filter_map(|place| Some(place.file_name()?.display())));
            found.add(
                Severity::Note,
                Need::run(
                    Code::Unmanaged,
                    format!("in `{folder}`, and in no receipt: {names}"),
                    &["adopt"],
                ),
            );
        }
        for link in fs_err::read_dir(&*folder)?
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_symlink() && !path.exists())
        {
            found.add(
                Severity::Warning,
                Need::manual(
                    Code::DanglingLink,
                    format!("the link `{}` leads nowhere; delete it", link.display()),
                ),
            );
        }
    }
    Ok(())
}

/// Agents tell skills apart by their frontmatter names, whatever their folders are called.
pub(crate) fn check_what_is_seen(
    home: &Home,
    agent: &Agent,
    current: &HomeState<'_>,
    found: &mut Diagnosis,
) -> Result<()> {
    let project =
        found.status.as_ref().and_then(|status| Some(status.project.as_ref()?.path.clone()));
    let project = project.map_or_else(|| home.environment.real_path(Path::new(".")), Ok)?;
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    let mut folders =
        &agent.folders_read(&home.environment) | &agent.project_folders_read(&project);
    if agent.id == "claude-code" {
        let plugins = installed::folders(&home.environment)?.unwrap_or_default().into_values();
        folders.extend(plugins.filter_map(|plugin| RealPath::resolve(&plugin.join("skills")).ok()));
    }
    for folder in folders {
        for place in skills_in(&folder)? {
            let manifest = fs_err::read(place.join(MANIFEST)).unwrap_or_default();
            let name = Frontmatter::parse(&Text::decode(&manifest)).name;
            by_name
                .entry(
                    name.unwrap_or_else(|| {
                        place.file_name().unwrap_or_default().display().to_string()
                    }),
                )
                .or_default()
                .push(place);
        }
    }
    let (limits, ours) = (current.catalog.policy()?.limits, profile_folders(home, current)?.0);
    for (name, places) in by_name.into_iter().filter(|(_, places)| places.len() > 1) {
        let load = |place: PathBuf| {
            let source = RealPath::resolve(&place).and_then(|real| Source::of_any_folder(&real));
            let taken =
                source.and_then(|source| source.examine(&[TreePath::default()], &limits, &()));
            Loaded { tree: taken.ok().and_then(|mut taken| taken.pop()?.tree.ok()), place }
        };
        let loaded: Vec<_> = places.into_iter().map(load).collect();
        let are_equal = loaded.iter().map(|copy| copy.tree).collect::<BTreeSet<_>>().len() == 1;
        let (code, how) = if are_equal {
            (Code::SeenTwice, "more than once")
        } else {
            (Code::Shadowed, "with different content, of which one hides the other")
        };
        let places = loaded
            .iter()
            .map(|copy| format!("`{}`", copy.place.display()))
            .collect::<Vec<_>>()
            .join(" and ");
        let message = format!("{} sees `{name}` {how}: {places}", agent.name);
        // Its own folder is the one that other agents are least likely to need.
        let own =
            agent.user_folder(&home.environment).and_then(|folder| RealPath::resolve(&folder)).ok();
        let removable = loaded.iter().filter_map(|copy| {
            let (folder, id) = (
                ours.keys().find(|folder| copy.place.parent() == Some(folder))?,
                copy.place.file_name()?.to_str()?,
            );
            current.catalog.skill(&id.parse().ok()?).ok()?.filter(|skill| {
                skill.routes().any(|(profile, name)| {
                    *profile == current.settings.profile && ours[folder].contains(name)
                })
            })?;
            // No agent that reads this folder may be left without the skill.
            let has_another = |read: &BTreeSet<RealPath>| {
                read.iter().any(|other| other != folder && other.join(id).exists())
            };
            let readers =
                Agent::all().iter().filter(|reader| reader.is_detected(&home.environment));
            let mut read = readers.map(|reader| reader.folders_read(&home.environment));
            let is_spare = read.all(|read| !read.contains(folder) || has_another(&read));
            is_spare.then(|| (Some(folder) != own.as_ref(), folder.to_string(), id))
        });
        let need = match removable.min() {
            Some((_, folder, id)) => {
                Need::run(code, message, &["remove", id, "--from", &folder, "--sync"])
            }
            None => Need::manual(
                code,
                format!("{message}; delete or rename one, unless another agent needs it"),
            ),
        };
        found.add(if are_equal { Severity::Note } else { Severity::Warning }, need);
    }
    Ok(())
}
