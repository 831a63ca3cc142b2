//! Whether the scan blocks a stored tree, which may have come by a bundle or a pull, without intake.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Home;
use crate::catalog::{Catalog, Policy};
use crate::object::TreeId;
use crate::skill::{Finding, Report, Rule, SkillId};
use crate::util::error::Result;

pub(crate) fn passes_scan(
    home: &Home,
    catalog: &Catalog<'_>,
    policy: &Policy,
    id: &SkillId,
    tree: TreeId,
) -> Result<bool> {
    Ok(catalog.unsafe_by(policy, tree, &broken_rules(home, tree, id)?)?.is_empty())
}

/// A finding for each rule that `tree` breaks. The scan takes longer than all the rest of a turn,
/// so the rules are cached.
pub(crate) fn broken_rules(home: &Home, tree: TreeId, id: &SkillId) -> Result<Vec<Finding>> {
    let layout = home.store.layout();
    let folder = layout.cache(concat!("scans-v2-", env!("CARGO_PKG_VERSION")));
    let path = folder.join(tree.to_string());
    let seal = |rules: &str| blake3::hash(format!("{tree} {id} {rules}").as_bytes()).to_string();
    let cached = fs_err::read_to_string(&path).unwrap_or_default();
    if let Some((_, rules)) =
        cached.split_once(' ').filter(|(sealed, rules)| *sealed == seal(rules))
    {
        let finding = |rule| Ok(Finding::warning(Rule::find(rule)?.id, &Default::default(), ""));
        return rules.split_whitespace().map(finding).collect();
    }
    let findings = lint_report(home, tree, id)?.findings.clone();
    let rules =
        Vec::from_iter(findings.iter().map(|finding| finding.rule).collect::<BTreeSet<_>>())
            .join(" ");
    let write = || fs_err::write(&path, format!("{} {rules}", seal(&rules)));
    if !layout.is_read_only() && write().is_err() {
        let _ = layout.create_private(&folder).map(|()| write());
    }
    Ok(findings)
}

/// The lint and scan of a stored tree.
pub(crate) fn lint_report(home: &Home, tree: TreeId, id: &SkillId) -> Result<Arc<Report>> {
    if let Some(known) = home.reports.lock().get(&tree) {
        return Ok(Arc::clone(known));
    }
    let report = Arc::new(Report::of_tree(&home.store, tree, id.as_str())?);
    home.reports.lock().insert(tree, Arc::clone(&report));
    Ok(report)
}
