//! Lists the catalog's skills.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::filter::{Candidates, SkillFilter, skill_matcher};
use super::served::Served;
use super::usage::SkillUsage;
use crate::catalog::{
    Curation, Derivation, Lifecycle, Origin, Profile, Settings, Skill, SourceName, TargetName,
};
use crate::curate::source_location::locate;
use crate::home::clones::kept_clones;
use crate::home::{Home, HomeState};
use crate::object::{Node, TreeId, TreePath};
use crate::platform::memory;
use crate::skill;
use crate::skill::SkillId;
use crate::source::Location;
use crate::util::error::Result;

/// A skill of the catalog.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SkillInfo {
    /// Also the name of its folder in a target.
    pub id: SkillId,
    /// The accepted tree, or else the pending or the rejected one.
    pub tree: Option<TreeId>,
    /// From the frontmatter of that tree.
    pub description: String,
    /// Where it stands.
    pub lifecycle: Lifecycle,
    /// The sources that have it.
    pub origins: Vec<OriginInfo>,
    /// The tree that waits for a decision.
    pub pending: Option<TreeId>,
    /// In the current profile.
    pub targets: Vec<TargetName>,
    /// Those targets as a person would type them: agents' ids, and paths.
    pub(crate) agents: Vec<String>,
    /// Its first source as a person would type it, such as `owner/repo`.
    pub(crate) source: Option<String>,
    /// The version that its source gave it, in short.
    pub(crate) version: Option<String>,
    /// It has edits of the user's. `list` also counts those that are only in a copy so far.
    pub(crate) edited: bool,
    /// It follows a folder that the user works in.
    pub(crate) editable: bool,
    /// An agent has it as the user's own git clone, which may be at another version.
    pub(crate) cloned: bool,
    /// Updates pass it over.
    pub(crate) held: bool,
    /// A newer version waits for a decision.
    pub(crate) update_waits: bool,
    pub(crate) curation: Curation,
    /// Set for an overlay or a fork.
    pub(crate) derived_from: Option<Derivation>,
    /// Only if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) usage: Option<SkillUsage>,
    /// Why its files cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Where a tree was found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OriginInfo {
    /// The source's name in the catalog.
    pub source: SourceName,
    /// The URL or folder, if this machine knows it.
    pub location: Option<String>,
    /// The skill's folder within the source.
    pub path: TreePath,
    /// The commit, if the source is under git.
    pub commit: Option<String>,
    /// What the source had when it was last read.
    pub tree: TreeId,
}

/// Lists every skill, in every lifecycle, in order of id.
pub(crate) fn list_skills(home: &Home) -> Result<Vec<SkillInfo>> {
    list_where(home, &SkillFilter::default())
}

/// Lists the skills that pass `filter`, in order of id.
pub(crate) fn list_where(home: &Home, filter: &SkillFilter) -> Result<Vec<SkillInfo>> {
    let infos = from_records(home, filter)?;
    memory::release_after(infos.len());
    let infos = home.store.map_in_stored_order(
        infos,
        |info| info.tree.map(Node::Folder),
        |mut info| {
            add_description(home, &mut info);
            info
        },
    );
    Ok(infos.into_iter().map(|info| *info).collect())
}

/// Lists the skills that pass `filter`, without their descriptions.
#[expect(
    clippy::vec_box,
    reason = "each is large, and sorting them makes copies of the list"
)]
fn from_records(home: &Home, filter: &SkillFilter) -> Result<Vec<Box<SkillInfo>>> {
    let current = home.current()?;
    let sources = current.catalog.sources()?.into_iter().map(|(name, _)| name);
    let names = Names::of(home, &current, sources)?;
    let passes = skill_matcher(home, &current, filter)?;
    let Candidates { ids, served } = Candidates::of(home, &current, filter)?;
    let describe = |skill: Skill| {
        if !passes(&skill, served.lifecycle(&skill)) {
            return None;
        }
        Some(Box::new(SkillInfo::of(&served, skill, &names)))
    };
    let described = current.catalog.map_skills(ids, describe)?;
    let infos: Vec<Box<SkillInfo>> = described.into_iter().flatten().collect();
    if infos.is_empty() {
        for capability in &filter.capabilities {
            current.catalog.check_capability(capability)?;
        }
    }
    Ok(infos)
}

/// What this machine calls the catalog's sources and targets.
pub(super) struct Names<'a> {
    settings: &'a Settings,
    profile: Profile,
    /// The sources that this machine can locate.
    locations: BTreeMap<SourceName, Location>,
    short_names: BTreeMap<SourceName, String>,
    clones: BTreeMap<SkillId, PathBuf>,
}

impl<'a> Names<'a> {
    pub(super) fn of(
        home: &Home,
        current: &'a HomeState<'_>,
        sources: impl Iterator<Item = SourceName>,
    ) -> Result<Self> {
        let settings = &current.settings;
        let mut names = Self {
            settings,
            profile: current.catalog.profile(&settings.profile)?,
            locations: BTreeMap::new(),
            short_names: BTreeMap::new(),
            clones: kept_clones(home, current),
        };
        for name in sources {
            let record = current.catalog.source(&name)?.unwrap_or_default();
            let mut short_name = record.short_name(&name);
            if let Ok(location) = locate(&name, &record, settings, &home.environment) {
                short_name = location.short_name();
                names.locations.insert(name.clone(), location);
            }
            names.short_names.insert(name, short_name);
        }
        Ok(names)
    }
}

/// Reads the skill's description from the store. A failure becomes the skill's problem.
pub(crate) fn add_description(home: &Home, info: &mut SkillInfo) {
    match info.tree.map(|tree| skill::description(&home.store, tree)) {
        Some(Ok(description)) => info.description = description,
        // A rejected tree need not be stored.
        Some(Err(error)) if info.lifecycle != Lifecycle::Excluded => {
            info.problem.get_or_insert(error.to_string());
        }
        _ => {}
    }
}

impl SkillInfo {
    /// Describes a skill from its record alone, which leaves the description empty.
    pub(super) fn of(served: &Served, skill: Skill, names: &Names<'_>) -> Self {
        let origin = |(source, origin): (&SourceName, &Origin)| OriginInfo {
            source: source.clone(),
            location: names.locations.get(source).map(Location::to_string),
            path: origin.path.clone(),
            commit: origin.commit.clone(),
            tree: origin.tree,
        };
        let origins: BTreeMap<_, _> = skill
            .record
            .offers
            .iter()
            .chain(&skill.record.origins)
            .map(|(source, origin)| (source, origin.as_ref()))
            .collect();
        let targets = served.targets(&skill);
        let label = |name| names.profile.label(name, names.settings);
        Self {
            agents: targets.iter().map(label).collect(),
            source: origins
                .keys()
                .find_map(|name| names.short_names.get(*name).cloned()),
            version: skill.version().map(String::from),
            edited: skill.overlay().is_some(),
            editable: names.settings.editable.contains_key(&skill.id),
            cloned: names.clones.contains_key(&skill.id),
            held: skill.record.held,
            usage: None,
            update_waits: skill.accepted.is_some()
                && (skill.pending.is_some() || skill.is_conflicted()),
            id: skill.id.clone(),
            tree: skill.shown_tree(),
            problem: skill.damage.as_ref().map(ToString::to_string),
            description: String::new(),
            lifecycle: served.lifecycle(&skill),
            origins: origins.into_iter().map(origin).collect(),
            pending: skill.pending,
            targets: targets.into_iter().collect(),
            curation: skill.record.curation,
            derived_from: skill.record.derived_from,
        }
    }
}
