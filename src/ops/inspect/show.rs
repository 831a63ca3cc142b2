//! Implements `show`, which gathers all that is known about one skill.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::list::{SkillInfo, add_description, source_locations};
use super::served::Served;
use crate::catalog::exclusion::Exclusion;
use crate::catalog::judgment::Judgment;
use crate::catalog::{Catalog, Relations, Skill};
use crate::eval::results::{AttachedEvaluation, AttachedVerification};
use crate::home::Home;
use crate::home::scans::lint_report;
use crate::object::{TreeId, TreePath};
use crate::serve::file_info::FileInfo;
use crate::skill::references::Reference;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, License, Report, SkillId, VariantFile, VariantName};
use crate::util::error::Result;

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
    pub(crate) held: bool,
    pub(crate) license: Option<License>,
    /// What lint and the scan found, with paths from the skill's root.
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

/// Describes one skill, with the files of its accepted version, or else of its pending one.
pub(crate) fn show_skill(home: &Home, id: &SkillId) -> Result<SkillDetails> {
    let current = home.current()?;
    let catalog = &current.catalog;
    let skill = catalog.known_skill(id)?;
    let locations = source_locations(home, &current, skill.latest_origins().into_keys().cloned())?;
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
    let mut details = SkillDetails {
        info: add_description(home, SkillInfo::of(&served, skill.clone(), &locations)),
        relations: relations.remove(id).unwrap_or_default(),
        linked_from,
        rejected: if rejection.rejected {
            skill.record.rejected
        } else {
            None
        },
        reason: rejection.reason,
        held: skill.record.held,
        evaluations: AttachedEvaluation::all_of(&skill),
        verification: AttachedVerification::of(&skill),
        files: Vec::new(),
        variants: BTreeSet::new(),
        license: None,
        findings: Vec::new(),
        exclusions: Vec::new(),
        waived: BTreeSet::new(),
        verdicts: Vec::new(),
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
    if skill.is_flagged(tree) {
        let message = "a registry has flagged this skill as suspicious";
        details.findings.push(Finding::warning(
            RuleId::Flagged,
            &TreePath::default(),
            message,
        ));
    }
    details.verdicts = catalog.judgments(tree)?;
    details.blocked = catalog.condemned(tree)?.map(|exclusion| exclusion.message);
    details.license = catalog.license(id, tree).ok();
    details.exclusions = catalog.exclusions(id, tree, &details.findings)?;
    details.waived = catalog.decision(tree)?.waived;
    Ok(details)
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
