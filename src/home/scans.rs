//! Whether the scan blocks a stored tree, which may have come by a bundle or a pull, without intake.

use std::collections::BTreeSet;

use super::Home;
use crate::catalog::{Catalog, Policy};
use crate::object::TreeId;
use crate::skill::{Finding, Rule, SkillId};
use crate::util::error::Result;

impl Home {
    pub(super) fn passes_scan(
        &self,
        catalog: &Catalog<'_>,
        policy: &Policy,
        id: &SkillId,
        tree: TreeId,
    ) -> Result<bool> {
        Ok(catalog.unsafe_by(policy, tree, &self.broken_rules(tree, id)?)?.is_empty())
    }

    /// A finding for each rule that `tree` breaks. The scan takes longer than all the rest of a turn,
    /// so the rules are cached.
    pub(super) fn broken_rules(&self, tree: TreeId, id: &SkillId) -> Result<Vec<Finding>> {
        let layout = self.store.layout();
        let folder = layout.cache(concat!("scans-v2-", env!("CARGO_PKG_VERSION")));
        let path = folder.join(tree.to_string());
        let seal =
            |rules: &str| blake3::hash(format!("{tree} {id} {rules}").as_bytes()).to_string();
        let cached = fs_err::read_to_string(&path).unwrap_or_default();
        if let Some((_, rules)) =
            cached.split_once(' ').filter(|(sealed, rules)| *sealed == seal(rules))
        {
            let finding =
                |rule| Ok(Finding::warning(Rule::find(rule)?.id, &Default::default(), ""));
            return rules.split_whitespace().map(finding).collect();
        }
        let findings = self.report(tree, id)?.findings.clone();
        let rules =
            Vec::from_iter(findings.iter().map(|finding| finding.rule).collect::<BTreeSet<_>>())
                .join(" ");
        let write = || fs_err::write(&path, format!("{} {rules}", seal(&rules)));
        if !layout.is_read_only() && write().is_err() {
            let _ = layout.create_private(&folder).map(|()| write());
        }
        Ok(findings)
    }
}
