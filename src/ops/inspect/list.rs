//! Listing the catalog's skills, and showing one.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::filter::{SkillFilter, prefilter, skill_matcher};
use crate::catalog::exclusion::Exclusion;
use crate::catalog::judgment::Judgment;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Curation, Derivation, Lifecycle, Origin, ProfileName, Relations, Resolver, Skill, SourceName,
    Subject, TargetName,
};
use crate::curate::source::locate;
use crate::eval::results::{AttachedEvaluation, AttachedVerification};
use crate::home::scans::lint_report;
use crate::home::{Home, HomeState};
use crate::object::{Node, TreeId, TreePath};
use crate::serve::file_info::FileInfo;
use crate::skill;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, License, SkillId};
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
    pub(crate) curation: Curation,
    /// Set for an overlay or a fork.
    pub(crate) derived_from: Option<Derivation>,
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
    /// Set if the source is under git.
    pub commit: Option<String>,
    /// What the source had when it was last read.
    pub tree: TreeId,
}

/// A skill with its files.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SkillDetails {
    #[serde(flatten)]
    pub(crate) info: SkillInfo,
    pub(crate) files: Vec<FileInfo>,
    pub(crate) relations: Relations,
    /// The links that other skills have to it, by kind.
    pub(crate) linked_from: BTreeMap<&'static str, Vec<SkillId>>,
    /// The tree last rejected under this id.
    pub(crate) rejected: Option<TreeId>,
    /// Why it was rejected.
    pub(crate) reason: Option<String>,
    pub(crate) held: bool,
    pub(crate) license: Option<License>,
    /// Of lint and the scan, with paths from the skill's root.
    pub(crate) findings: Vec<Finding>,
    /// What keeps it from targets, although it is not rejected.
    pub(crate) exclusions: Vec<Exclusion>,
    pub(crate) waived: BTreeSet<String>,
    /// What models have said of its tree.
    pub(crate) verdicts: Vec<Judgment>,
    /// Why a verdict keeps that tree from being accepted and exported.
    pub(crate) blocked: Option<String>,
    pub(crate) evaluations: Vec<AttachedEvaluation>,
    pub(crate) verification: Option<AttachedVerification>,
}

/// Every skill, in every lifecycle, in order of id.
pub(crate) fn list_skills(home: &Home) -> Result<Vec<SkillInfo>> {
    list_where(home, &SkillFilter::default())
}

/// Like `list_skills`, for the skills that pass `filter`.
pub(crate) fn list_where(home: &Home, filter: &SkillFilter) -> Result<Vec<SkillInfo>> {
    let current = home.current()?;
    let locations = source_locations(
        home,
        &current,
        current.catalog.sources()?.into_iter().map(|(name, _)| name),
    )?;
    let (passes, served) = (skill_matcher(home, &current, filter)?, Served::of(&current, None)?);
    let info = |skill: Skill| {
        passes(&skill, served.lifecycle(&skill))
            .then(|| Box::new(SkillInfo::of(&served, skill, &locations)))
    };
    let infos: Vec<Box<SkillInfo>> = current
        .catalog
        .map_skills(prefilter(home, &current, filter)?, info)?
        .into_iter()
        .flatten()
        .collect();
    let infos = home.store.map_in_stored_order(
        infos,
        |info| info.tree.map(Node::Folder),
        |info| add_description(home, *info),
    );
    if infos.is_empty() {
        filter
            .capabilities
            .iter()
            .try_for_each(|capability| current.catalog.check_capability(capability))?;
    }
    Ok(infos)
}

/// One skill with its files.
pub(crate) fn show_skill(home: &Home, id: &SkillId) -> Result<SkillDetails> {
    let current = home.current()?;
    let skill = current.catalog.known_skill(id)?;
    let locations = source_locations(home, &current, skill.latest_origins().into_keys().cloned())?;
    let files = skill
        .accepted
        .or(skill.pending)
        .map(|tree| home.store.files(tree))
        .transpose()?
        .unwrap_or_default();
    let decision = skill
        .record
        .rejected
        .map(|tree| current.catalog.decision(tree))
        .transpose()?
        .unwrap_or_default();
    let (catalog, tree) = (&current.catalog, skill.accepted.or(skill.pending));
    // Damage is told as the skill's problem.
    let mut findings = tree
        .and_then(|tree| lint_report(home, tree, id).ok())
        .map(|report| report.findings.clone())
        .unwrap_or_default();
    if tree.is_some_and(|tree| skill.is_flagged(tree)) {
        findings.push(Finding::warning(
            RuleId::Flagged,
            &TreePath::default(),
            "a registry has flagged this skill as suspicious",
        ));
    }
    let (mut relations, mut linked_from) = (catalog.all_relations()?, BTreeMap::<_, Vec<_>>::new());
    for (other, theirs) in &relations {
        theirs
            .links()
            .filter(|(_, to)| *to == id)
            .for_each(|(kind, _)| linked_from.entry(kind).or_default().push(other.clone()));
    }
    Ok(SkillDetails {
        held: skill.record.held,
        verdicts: tree.map(|tree| catalog.judgments(tree)).transpose()?.unwrap_or_default(),
        blocked: tree
            .map(|tree| catalog.condemned(tree))
            .transpose()?
            .flatten()
            .map(|exclusion| exclusion.message),
        evaluations: AttachedEvaluation::all_of(&skill),
        verification: AttachedVerification::of(&skill),
        license: tree.and_then(|tree| catalog.license(id, tree).ok()),
        exclusions: tree
            .map(|tree| catalog.exclusions(id, tree, &findings))
            .transpose()?
            .unwrap_or_default(),
        waived: tree.map(|tree| catalog.decision(tree)).transpose()?.unwrap_or_default().waived,
        findings,
        relations: relations.remove(id).unwrap_or_default(),
        linked_from,
        files: FileInfo::all(files),
        rejected: skill.record.rejected.filter(|_| decision.rejected),
        reason: decision.reason,
        info: add_description(
            home,
            SkillInfo::of(&Served::of(&current, Some(&[id.clone()].into()))?, skill, &locations),
        ),
    })
}

fn source_locations(
    home: &Home,
    current: &HomeState<'_>,
    names: impl Iterator<Item = SourceName>,
) -> Result<BTreeMap<SourceName, Location>> {
    let mut locations = BTreeMap::new();
    for name in names {
        let record = current.catalog.source(&name)?.unwrap_or_default();
        locations.extend(
            locate(&name, &record, &current.settings, &home.environment)
                .ok()
                .map(|location| (name, location)),
        );
    }
    Ok(locations)
}

fn add_description(home: &Home, mut info: SkillInfo) -> SkillInfo {
    match info.tree.map(|tree| skill::description(&home.store, tree)) {
        Some(Ok(description)) => info.description = description,
        // A rejected tree need not be stored.
        Some(Err(error)) if info.lifecycle != Lifecycle::Excluded => {
            _ = info.problem.get_or_insert(error.to_string())
        }
        _ => {}
    }
    info
}

impl SkillInfo {
    /// All that its record tells.
    fn of(served: &Served, skill: Skill, locations: &BTreeMap<SourceName, Location>) -> Self {
        let origin = |(source, origin): (&SourceName, &Origin)| OriginInfo {
            source: source.clone(),
            location: locations.get(source).map(Location::to_string),
            path: origin.path.clone(),
            commit: origin.commit.clone(),
            tree: origin.tree,
        };
        let origins: BTreeMap<_, _> =
            skill.record.offers.iter().chain(&skill.record.origins).collect();
        Self {
            id: skill.id.clone(),
            tree: skill.shown_tree(),
            problem: skill.damage.as_ref().map(ToString::to_string),
            description: String::new(),
            lifecycle: served.lifecycle(&skill),
            origins: origins.into_iter().map(origin).collect(),
            pending: skill.pending,
            targets: served.targets(&skill).into_iter().collect(),
            curation: skill.record.curation,
            derived_from: skill.record.derived_from,
        }
    }
}

/// Where sets, rules and requirements send skills, which their records alone do not tell.
pub(crate) struct Served {
    profile: ProfileName,
    /// The members of every role and target, each with its targets in `profile`.
    skills: BTreeMap<SkillId, Vec<TargetName>>,
}

impl Served {
    pub(crate) fn of(current: &HomeState<'_>, only: Option<&BTreeSet<SkillId>>) -> Result<Self> {
        let (catalog, mut skills) = (&current.catalog, BTreeMap::<_, Vec<_>>::new());
        let has_links = catalog.node(&CatalogDir::Relations.folder())?.is_some();
        let mut demands = catalog.requests(&Default::default())?;
        demands.retain(|subject, demand| {
            !matches!(subject, Subject::Set { .. }) && (has_links || demand.chooses())
        });
        let resolver = Resolver::new(catalog, demands.values(), only)?;
        for (subject, demand) in &demands {
            for (id, _) in resolver.resolve(demand).members() {
                let targets = skills.entry(id.clone()).or_default();
                match subject {
                    Subject::Target { profile, name } if *profile == current.settings.profile => {
                        targets.push(name.clone())
                    }
                    _ => {}
                }
            }
        }
        Ok(Self { profile: current.settings.profile.clone(), skills })
    }

    pub(crate) fn lifecycle(&self, skill: &Skill) -> Lifecycle {
        match skill.lifecycle() {
            Lifecycle::Accepted if self.skills.contains_key(&skill.id) => Lifecycle::Routed,
            lifecycle => lifecycle,
        }
    }

    pub(crate) fn targets(&self, skill: &Skill) -> BTreeSet<TargetName> {
        let direct = skill.record.routes.get(&self.profile).into_iter().flatten();
        direct.chain(self.skills.get(&skill.id).into_iter().flatten()).cloned().collect()
    }
}
