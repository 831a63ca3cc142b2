//! Whether the scan blocks a stored tree, which may have come by a bundle or a pull, without intake.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Home;
use crate::catalog::{Catalog, Policy};
use crate::object::TreeId;
use crate::skill::{Finding, Report, Rule, SkillId};
use crate::store::Cache;
use crate::util::error::Result;

pub(crate) fn passes_scan(
    home: &Home,
    catalog: &Catalog<'_>,
    policy: &Policy,
    id: &SkillId,
    tree: TreeId,
) -> Result<bool> {
    Ok(catalog
        .unsafe_by(policy, tree, &broken_rules(home, tree, id)?)?
        .is_empty())
}

/// A finding for each rule that `tree` breaks. The scan takes longer than all the rest of a turn,
/// so the rules are cached.
pub(crate) fn broken_rules(home: &Home, tree: TreeId, id: &SkillId) -> Result<Vec<Finding>> {
    let name = format!("scans-v2-{}/{tree}", env!("CARGO_PKG_VERSION"));
    let cache = Cache::<BTreeSet<String>>::in_home(home.store.layout(), &name)
        .keyed_by(format!("{tree} {id}"));
    if let Some(rules) = cache.load() {
        let mut findings = Vec::new();
        for rule in rules {
            findings.push(Finding::warning(
                Rule::find(&rule)?.id,
                &Default::default(),
                "",
            ));
        }
        return Ok(findings);
    }
    let findings = lint_report(home, tree, id)?.findings.clone();
    cache.save(
        &findings
            .iter()
            .map(|finding| finding.rule.to_string())
            .collect(),
    );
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
