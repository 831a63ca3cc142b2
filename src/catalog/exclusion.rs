//! What keeps a tree from a target although nobody has rejected it. Safety, licence and duplication
//! are separate facts with separate waivers, so that lifting one never lifts another.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Catalog, Policy, Refusal, Skill};
use crate::object::TreeId;
use crate::skill::rules::BLOCKING;
use crate::skill::{Finding, License, SkillId, secrets};
use crate::util::error::Result;
use crate::util::notice::Need;

pub(crate) const LICENSE: &str = "license";
pub(crate) const DUPLICATE: &str = "duplicate";
pub(crate) const VERDICT: &str = "verdict";

/// One reason for which a tree is not deployed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub(crate) struct Exclusion {
    /// What `waive` takes to lift it: a rule, `license`, `duplicate` or `verdict`.
    pub(crate) rule: &'static str,
    pub(crate) message: String,
}

impl Exclusion {
    /// `outcome` says what became of the skill.
    pub(crate) fn need(&self, skill: &SkillId, tree: TreeId, outcome: &str) -> Need {
        if secrets::RULES.contains(&self.rule) {
            // Never make `waive` the command to run here: agents run those without reading them.
            let message = format!(
                "`{skill}` {outcome}: {}. Move the secret to an environment variable or to a `.env` \
                 file, which stays on this machine, and try again. Only if it is no secret, \
                 `skillstow waive {tree} {}` lets it pass",
                self.message, self.rule
            );
            return Need::manual("blocked", message);
        }
        let code = if [LICENSE, VERDICT].contains(&self.rule) { self.rule } else { "blocked" };
        Need::run(
            code,
            format!("`{skill}` {outcome}: {}", self.message),
            &["waive", &tree.to_string(), self.rule],
        )
    }
}

impl Policy {
    pub(crate) fn blocks(&self, rule: &str) -> bool {
        BLOCKING.contains(&rule)
            || self.scan.block.iter().any(|blocked| blocked.trim().eq_ignore_ascii_case(rule))
    }
}

impl Catalog<'_> {
    /// All three kinds, for a tree that has these `findings`.
    pub(crate) fn exclusions(
        &self,
        skill: &SkillId,
        tree: TreeId,
        findings: &[Finding],
    ) -> Result<Vec<Exclusion>> {
        let policy = self.policy()?;
        let mut all = self.unsafe_by(&policy, tree, findings)?;
        all.extend(self.unlicensed(policy.licenses.deploy.as_ref(), skill, tree)?);
        all.extend(self.duplicated(tree)?);
        Ok(all)
    }

    /// The first finding of each rule that blocks `tree`, and has not been waived for it.
    pub(crate) fn unsafe_by(
        &self,
        policy: &Policy,
        tree: TreeId,
        findings: &[Finding],
    ) -> Result<Vec<Exclusion>> {
        let mut blocking = findings.iter().filter(|finding| policy.blocks(finding.rule)).peekable();
        let mut passed =
            blocking.peek().map(|_| self.decision(tree)).transpose()?.unwrap_or_default().waived;
        let first = blocking.filter(|finding| passed.insert(finding.rule.into()));
        Ok(first
            .map(|finding| Exclusion {
                rule: finding.rule,
                message: format!("{finding} [{}]", finding.rule),
            })
            .collect())
    }

    /// The first finding of each rule about secrets that has not been waived for `tree`.
    pub(crate) fn secrets_in(&self, tree: TreeId, findings: &[Finding]) -> Result<Vec<Exclusion>> {
        let mut exclusions = Vec::new();
        for rule in secrets::RULES {
            if let Some(finding) = findings.iter().find(|finding| finding.rule == rule)
                && !self.decision(tree)?.waived.contains(rule)
            {
                exclusions.push(Exclusion { rule, message: format!("{finding} [{rule}]") });
            }
        }
        Ok(exclusions)
    }

    pub(crate) fn license(&self, skill: &SkillId, tree: TreeId) -> Result<License> {
        let skill = self.skill(skill)?;
        License::of(
            self.store,
            tree,
            skill.as_ref().and_then(|skill| skill.repository_license(tree)),
        )
    }

    /// Nothing is read unless policy has a list of what is `allowed`.
    pub(crate) fn unlicensed(
        &self,
        allowed: Option<&BTreeSet<String>>,
        skill: &SkillId,
        tree: TreeId,
    ) -> Result<Option<Exclusion>> {
        let Some(allowed) = allowed else { return Ok(None) };
        self.disallowed(&self.license(skill, tree)?, allowed, tree)
    }

    pub(crate) fn disallowed(
        &self,
        license: &License,
        allowed: &BTreeSet<String>,
        tree: TreeId,
    ) -> Result<Option<Exclusion>> {
        let is_allowed = license.is_among(allowed) || self.decision(tree)?.waived.contains(LICENSE);
        let message = format!(
            "policy does not allow its licence, {} ({})",
            license.spdx,
            license.class.name()
        );
        Ok((!is_allowed).then_some(Exclusion { rule: LICENSE, message }))
    }

    pub(crate) fn duplicated(&self, tree: TreeId) -> Result<Option<Exclusion>> {
        let decision = self.decision(tree)?;
        let original = decision.duplicate_of.filter(|_| !decision.waived.contains(DUPLICATE));
        Ok(original.map(|original| Exclusion {
            rule: DUPLICATE,
            message: format!("it is a duplicate of `{original}`"),
        }))
    }
}

impl Catalog<'_> {
    /// The tree of `skill` that may be deployed, if any.
    pub(crate) fn deployable(&self, skill: &Skill) -> Result<Option<TreeId>> {
        match skill.accepted {
            Some(tree) if self.refusal(tree)?.is_none() => Ok(Some(tree)),
            _ => Ok(None),
        }
    }

    /// What to say of `skill` if `tree` has been rejected or revoked. `to_reconsider` are the flags
    /// with which the same command would take a rejection back.
    pub(crate) fn refused(
        &self,
        skill: &SkillId,
        tree: TreeId,
        to_reconsider: &[&str],
    ) -> Result<Option<Need>> {
        let (code, reason) = match self.refusal(tree)? {
            Some(Refusal::Rejected) => ("rejected", self.decision(tree)?.reason),
            Some(Refusal::Revoked) => (
                "revoked",
                self.trust.revoked_trees.get(&tree).map(|revoked| revoked.reason.clone()),
            ),
            None => return Ok(None),
        };
        let reason =
            reason.filter(|reason| !reason.is_empty()).map(|reason| format!(" ({reason})"));
        let message = format!(
            "`{skill}` was left out: exactly this content has been {code}{}",
            reason.unwrap_or_default()
        );
        let is_final = code == "revoked" || to_reconsider.is_empty();
        Ok(Some(if is_final {
            Need::manual(code, message)
        } else {
            Need::rerun(code, message, to_reconsider)
        }))
    }
}
