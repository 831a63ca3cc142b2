//! Checks what agents really load from their folders against what the catalog says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools as _;

use super::diagnosis::Diagnosis;
use crate::agent::{Agent, Namesakes};
use crate::catalog::{Lifecycle, TargetName};
use crate::folder::intake::Limits;
use crate::home::known_dirs::profile_folders;
use crate::home::{Home, HomeState};
use crate::object::{TreeId, TreePath};
use crate::ops::skills::adopt::folders::{
    agent_folders, groups_in, id_of, skills_in, unmanaged_in,
};
use crate::platform::conventions::PathText as _;
use crate::skill::{Frontmatter, MANIFEST, Severity, SkillId};
use crate::source::Source;
use crate::source::plugin::claude_code::installed_plugins;
use crate::util::code::Code;
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};
use crate::util::path::RealPath;

/// Reports unmanaged skills and dangling links in the agents' folders.
pub(crate) fn check_agent_folders(
    home: &Home,
    current: &HomeState<'_>,
    found: &mut Diagnosis,
) -> Result<()> {
    for folder in agent_folders(home, current)?
        .into_iter()
        .map(|target| target.path)
    {
        let is_rejected = |id: &SkillId| {
            current.catalog.skill(id).is_ok_and(|skill| {
                skill.is_some_and(|skill| skill.lifecycle() == Lifecycle::Excluded)
            })
        };
        let can_be_managed = |path: &PathBuf| {
            id_of(path).is_some_and(|id| !is_rejected(&id))
                && (path.is_symlink() || !path.join(".git").exists())
        };
        let (copies, others): (Vec<_>, Vec<_>) = unmanaged_in(&home.store, &folder)?
            .into_iter()
            .partition(can_be_managed);
        for path in others.into_iter().chain(groups_in(&folder)) {
            let message = format!(
                "`{}` cannot be managed where it stands: it is rejected, a repository or a group \
                 of skills, or its name is no id",
                path.with_slashes()
            );
            found.add(Severity::Note, Need::manual(Code::Unmanaged, message));
        }
        if !copies.is_empty() {
            let names = some_skills(
                copies
                    .iter()
                    .filter_map(|path| Some(path.file_name()?.display())),
            );
            found.add(
                Severity::Note,
                Need::run(
                    Code::Unmanaged,
                    format!("in `{folder}`, and not managed yet: {names}"),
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
                    format!(
                        "the link `{}` leads nowhere; delete it",
                        link.with_slashes()
                    ),
                ),
            );
        }
    }
    Ok(())
}

/// Reports each name under which one of `agents` loads more than one skill.
pub(super) fn check_duplicate_names(
    home: &Home,
    agents: &[&Agent],
    current: &HomeState<'_>,
    found: &mut Diagnosis,
) -> Result<()> {
    for agent in agents {
        let project = match found
            .status
            .as_ref()
            .and_then(|status| status.project.as_ref())
        {
            Some(project) => project.path.clone(),
            None => home.environment.real_path(Path::new("."))?,
        };
        let by_name = skills_by_name(home, agent, &project)?;
        let limits = current.catalog.policy()?.limits;
        let targets = profile_folders(home, current)?.folders;
        // An agent's own folder is the one that other agents are least likely to need.
        let own_folder = agent
            .user_folder(&home.environment)
            .and_then(|folder| RealPath::resolve(&folder))
            .ok();

        for (name, paths) in by_name.into_iter().filter(|(_, paths)| paths.len() > 1) {
            let trees: BTreeSet<_> = paths.iter().map(|path| tree_at(path, &limits)).collect();
            if trees.len() == 1 && agent.namesakes() == Namesakes::Dropped {
                continue;
            }
            let (severity, code, how) = if trees.len() == 1 {
                (Severity::Note, Code::SeenTwice, "more than once")
            } else {
                (
                    Severity::Warning,
                    Code::Shadowed,
                    "with different content, of which one hides the other",
                )
            };
            let shown = paths
                .iter()
                .map(|path| format!("`{}`", path.with_slashes()))
                .join(" and ");
            let message = format!("{} sees `{name}` {how}: {shown}", agent.name);
            let best_to_remove = paths
                .iter()
                .filter_map(|path| removable_copy(home, current, &targets, path))
                .min_by_key(|(folder, id)| {
                    (
                        Some(*folder) != own_folder.as_ref(),
                        folder.to_string(),
                        *id,
                    )
                });
            let need = match best_to_remove {
                Some((folder, id)) => Need::run(
                    code,
                    message,
                    &["remove", id, "--from", &folder.to_string(), "--sync"],
                ),
                None => Need::manual(
                    code,
                    format!("{message}; delete or rename one, unless another agent needs it"),
                ),
            };
            found.add(severity, need);
        }
    }
    Ok(())
}

/// Groups the skills that `agent` loads by their frontmatter names. Agents tell skills apart by
/// those, whatever their folders are called.
fn skills_by_name(
    home: &Home,
    agent: &Agent,
    project: &RealPath,
) -> Result<BTreeMap<String, Vec<PathBuf>>> {
    let mut folders = agent.folders_read(&home.environment);
    folders.extend(agent.project_folders_read(project));
    if agent.id == "claude-code" {
        for plugin in installed_plugins(&home.environment)?.unwrap_or_default() {
            if plugin.is_enabled {
                folders.extend(RealPath::resolve(&plugin.folder.join("skills")).ok());
            }
        }
    }
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for folder in folders {
        for path in skills_in(&folder)? {
            let manifest = fs_err::read(path.join(MANIFEST)).unwrap_or_default();
            let declared = Frontmatter::parse(&Text::decode(&manifest)).name;
            let name = declared
                .unwrap_or_else(|| path.file_name().unwrap_or_default().display().to_string());
            by_name.entry(name).or_default().push(path);
        }
    }
    Ok(by_name)
}

/// Hashes the skill at `path`. Returns `None` if it cannot be read.
fn tree_at(path: &Path, limits: &Limits) -> Option<TreeId> {
    let source = Source::of_any_folder(&RealPath::resolve(path).ok()?).ok()?;
    source
        .examine(&[TreePath::default()], limits, &())
        .ok()?
        .pop()?
        .tree
        .ok()
}

/// Returns the target and the id of the copy at `path`, if the profile routes it there and every
/// agent that reads that target would still have the skill without it.
fn removable_copy<'a>(
    home: &Home,
    current: &HomeState<'_>,
    targets: &'a BTreeMap<RealPath, BTreeSet<TargetName>>,
    path: &'a Path,
) -> Option<(&'a RealPath, &'a str)> {
    let (folder, names) = targets
        .iter()
        .find(|(folder, _)| path.parent() == Some(folder))?;
    let id = path.file_name()?.to_str()?;
    let skill = current.catalog.skill(&id.parse().ok()?).ok()??;
    if !skill
        .routes()
        .any(|(profile, name)| *profile == current.settings.profile && names.contains(name))
    {
        return None;
    }
    for reader in Agent::all()
        .iter()
        .filter(|reader| reader.is_detected(&home.environment))
    {
        let read = reader.folders_read(&home.environment);
        let has_another = read
            .iter()
            .any(|other| other != folder && other.join(id).exists());
        if read.contains(folder) && !has_another {
            return None;
        }
    }
    Some((folder, id))
}
