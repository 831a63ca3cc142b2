//! The table of rules. Their ids are stable, since waivers, policy and CI name them.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Serialize;

use crate::util::error::{Error, Result};
use crate::util::name::suggest;

/// One kind of finding.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub(crate) struct Rule {
    pub(crate) id: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) fix: &'static str,
}

/// The rules that keep a skill out until they are waived. Ordinary skills never break them.
pub(crate) const BLOCKING: [&str; 2] = ["hidden-characters", "credential-theft"];

/// The rule for a skill that its registry has flagged. Only the source knows that, so it cannot be
/// found again from the tree.
pub(crate) const FLAGGED: &str = "flagged";

/// The rules that make `lint` fail, since agents skip such a skill. Intake only warns of them.
pub(crate) const FAILING: [&str; 8] = [
    "no-frontmatter",
    "late-frontmatter",
    "unclosed-frontmatter",
    "invalid-yaml",
    "no-name",
    "invalid-name",
    "no-description",
    "agent-refuses",
];

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rows = include_str!("rules.tsv").lines().filter(|line| !line.starts_with('#'));
    let parse = |row: &'static str| {
        let mut cells = row.split('\t');
        Some(Rule { id: cells.next()?, summary: cells.next()?, fix: cells.next()? })
    };
    rows.filter_map(parse).collect()
});

impl Rule {
    /// Returns every rule of lint and the scan.
    pub(crate) fn all() -> &'static [Self] {
        &RULES
    }

    /// Looks a rule up by its id, in any letter case.
    pub(crate) fn find(id: &str) -> Result<&'static Self> {
        RULES.iter().find(|rule| rule.id.eq_ignore_ascii_case(id.trim())).ok_or_else(|| {
            let hint =
                suggest(id, RULES.iter().map(|rule| rule.id), "see `skillstow lint --rules`");
            Error::not_found(format!("there is no rule `{id}`"), hint)
        })
    }
}
