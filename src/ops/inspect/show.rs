//! Implements `show`, which gathers all that is known about one skill.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::list::{Names, SkillInfo, add_description};
use super::pinned::describe_pin;
use super::served::Served;
use crate::catalog::exclusion::Exclusion;
use crate::catalog::judgment::Judgment;
use crate::catalog::{Catalog, Relations, Skill, SourceName};
use crate::eval::results::{AttachedEvaluation, AttachedVerification};
use crate::home::Home;
use crate::home::scans::lint_report;
use crate::home::skill_names::{manifest_of_pin, readable_project};
use crate::object::{TreeId, TreePath};
use crate::plan::project::obtain::read_from_project;
use crate::serve::file_info::FileInfo;
use crate::skill::references::Reference;
use crate::skill::rules::RuleId;
use crate::skill::secrets::redact;
use crate::skill::{
    Claims, Finding, License, Report, SkillId, VariantFile, VariantName, manifest_bytes,
};
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};

/// A skill with its files.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SkillDetails {
    #[serde(flatten)]
    pub(crate) info: SkillInfo,
    pub(crate) files: Vec<FileInfo>,
    /// The agents' folders for which it has a variant of its own.
    pub(crate) variants: BTreeSet<VariantName>,
    pub(crate) relations: Relations,
    /// The links that other skills have to it, by kind.
    pub(crate) linked_from: BTreeMap<&'static str, Vec<SkillId>>,
    /// The tree last rejected under this id.
    pub(crate) rejected: Option<TreeId>,
    /// Why it was rejected.
    pub(crate) reason: Option<String>,
    /// The version that the nearest project pins, if it pins this skill.
    pub(crate) pinned: Option<SkillInfo>,
    pub(crate) license: Option<License>,
    /// What lint and the scan found, with paths from the skill's root.
    pub(crate) findings: Vec<Finding>,
    /// What keeps it from targets, although it is not rejected.
    pub(crate) exclusions: Vec<Exclusion>,
    pub(crate) waived: BTreeSet<String>,
    /// What models have said of its tree.
    pub(crate) verdicts: Vec<Judgment>,
    /// What each corpus that it came from says of it.
    pub(crate) claims: BTreeMap<SourceName, Claims>,
    /// Why a verdict keeps that tree from being accepted and exported.
    pub(crate) blocked: Option<String>,
    pub(crate) evaluations: Vec<AttachedEvaluation>,
    pub(crate) verification: Option<AttachedVerification>,
}

/// Describes one skill, with the files of its accepted version, or else of its pending one. A skill
/// that only the nearest project has is described as it is pinned there.
pub(crate) fn show_skill(home: &Home, id: &SkillId) -> Result<SkillDetails> {
    let current = home.current()?;
    let catalog = &current.catalog;
    let mut pinned = None;
    let mut skill = catalog.known_skill(id);
    if let Some(project) = readable_project(home)
        && let Some(pin) = project.lock.pins.get(id)
    {
        if !home.store.has_tree(pin.tree) {
            // Without its files, there is still all that the lock says.
            let _ = read_from_project(home, &project, id, pin);
        }
        pinned = Some(describe_pin(home, &project, id, pin)?);
        if !catalog.has_skill(id)? {
            skill = Ok(Skill {
                accepted: home.store.has_tree(pin.tree).then_some(pin.tree),
                ..Skill::new(id.clone())
            });
        }
    }
    let skill = skill?;
    let names = Names::of(home, &current, skill.latest_origins().into_keys().cloned())?;
    let rejection = match skill.record.rejected {
        Some(tree) => catalog.decision(tree)?,
        None => Default::default(),
    };

    let mut relations = catalog.all_relations()?;
    let mut linked_from = BTreeMap::<_, Vec<_>>::new();
    for (other, theirs) in &relations {
        for (kind, _) in theirs.links().filter(|(_, to)| *to == id) {
            linked_from.entry(kind).or_default().push(other.clone());
        }
    }

    let served = Served::of(&current, Some(&[id.clone()].into()))?;
    let info = match &pinned {
        Some(pinned) if !catalog.has_skill(id)? => pinned.clone(),
        _ => {
            let mut info = SkillInfo::of(&served, skill.clone(), &names);
            add_description(home, &mut info);
            info
        }
    };
    let mut details = SkillDetails {
        info,
        pinned,
        relations: relations.remove(id).unwrap_or_default(),
        linked_from,
        rejected: if rejection.rejected {
            skill.record.rejected
        } else {
            None
        },
        reason: rejection.reason,
        evaluations: AttachedEvaluation::all_of(&skill),
        verification: AttachedVerification::of(&skill),
        files: Vec::new(),
        variants: BTreeSet::new(),
        license: None,
        findings: Vec::new(),
        exclusions: Vec::new(),
        waived: BTreeSet::new(),
        verdicts: Vec::new(),
        claims: BTreeMap::new(),
        blocked: None,
    };
    let Some(tree) = skill.accepted.or(skill.pending) else {
        return Ok(details);
    };

    let files = home.store.files(tree)?;
    details.variants = files
        .keys()
        .filter_map(|path| Some(VariantFile::at(path)?.variant))
        .collect();
    details.files = FileInfo::all(files);
    // If the tree is damaged, `info` already has that as the skill's problem.
    if let Ok(report) = lint_report(home, tree, id) {
        details.findings = findings_that_hold(catalog, &skill, &report);
    }
    details.findings.extend(catalog.imported_findings(tree)?);
    if skill.is_flagged(tree) {
        let message = "a registry has flagged this skill as suspicious";
        details.findings.push(Finding::warning(
            RuleId::Flagged,
            &TreePath::default(),
            message,
        ));
    }
    for (source, origin) in skill.record.origins.iter().chain(&skill.record.offers) {
        if origin.tree == skill.original_of(tree)
            && let Some(claims) = &origin.source_context.claims
        {
            details.claims.insert(source.clone(), Claims::clone(claims));
        }
    }
    details.verdicts = catalog.judgments(tree)?;
    details.blocked = catalog.condemned(tree)?.map(|exclusion| exclusion.message);
    details.license = catalog.license(id, tree).ok();
    details.exclusions = catalog.exclusions(id, tree, &details.findings)?;
    details.waived = catalog.decision(tree)?.waived;
    Ok(details)
}

/// Returns the `SKILL.md` that an agent here would read: the one that the nearest project pins, or else
/// the catalog's. Secrets in it are masked.
pub(crate) fn skill_text(home: &Home, id: &SkillId) -> Result<String> {
    let bytes = if let Some(project) = readable_project(home)
        && let Some(pin) = project.lock.pins.get(id)
    {
        manifest_of_pin(home, &project, id, pin).ok_or_else(|| {
            Error::not_found(
                format!("the files of `{id}` have not been fetched yet"),
                "run `skillstow sync`",
            )
        })?
    } else {
        let skill = home.current()?.catalog.known_skill(id)?;
        let tree = skill.shown_tree().ok_or_else(|| {
            Error::not_found(
                format!("`{id}` has no content"),
                format!("see `skillstow show {id}`"),
            )
        })?;
        manifest_bytes(&home.store, tree)?
    };
    Ok(redact(&Text::decode(&bytes).text).into_owned())
}

/// Returns the findings of `report`, without those about paths that lead to skills of the catalog.
fn findings_that_hold(catalog: &Catalog<'_>, skill: &Skill, report: &Report) -> Vec<Finding> {
    let works = |file: &TreePath, reference: &Reference| {
        let Some(way) = reference.way_out(file) else {
            return true;
        };
        let is_rewritten = (1..=way.len())
            .any(|length| skill.record.siblings.contains_key(&way[..length].join("/")));
        let sibling = way.get(1).and_then(|name| name.parse().ok());
        is_rewritten || sibling.is_some_and(|id| catalog.has_skill(&id) == Ok(true))
    };
    let mut dead_in = BTreeSet::new();
    for (file, reference) in &report.references {
        if reference.is_link && !works(file, reference) {
            dead_in.insert((file, Some(reference.line)));
        }
    }
    let mut findings = report.findings.clone();
    findings.retain(|finding| {
        finding.rule != RuleId::OutsideReference || dead_in.contains(&(&finding.file, finding.line))
    });
    findings
}
