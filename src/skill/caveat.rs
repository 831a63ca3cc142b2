//! Describes the problems that only some agents have with a skill, by their documentation
//! or as seen when they were run.

use super::rules::RuleId;
use super::{Finding, MANIFEST};
use crate::agent::Agent;
use crate::object::TreePath;

/// Claude Code cuts `description` and `when_to_use` together at this many characters.
pub(super) const CLAUDE_LISTING_LIMIT: usize = 1536;

/// A property of a skill that some agents handle badly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caveat {
    ManifestCase,
    ByteOrderMark,
    InvalidYaml,
    NoDescription,
    InvalidName,
    ReservedName,
    LongListing,
    NestedSkill,
    ManualOnly,
}

impl Caveat {
    /// Returns a warning if `agent` is among those that are affected.
    pub(crate) fn for_agent(self, agent: &Agent) -> Option<Finding> {
        let (agents, rule, what): (&[&str], _, _) = match self {
            Self::ManifestCase => (
                &["codex", "gemini-cli", "goose", "opencode", "pi"],
                RuleId::AgentRefuses,
                "looks only for `SKILL.md` in that spelling",
            ),
            Self::ByteOrderMark => (
                &["codex", "pi"],
                RuleId::AgentRefuses,
                "does not read past a byte-order mark",
            ),
            Self::InvalidYaml => (
                &["github-copilot", "pi"],
                RuleId::AgentRefuses,
                "skips a skill whose frontmatter is not valid YAML",
            ),
            Self::NoDescription => (
                &["codex", "gemini-cli", "opencode", "pi"],
                RuleId::AgentRefuses,
                "skips a skill without a description",
            ),
            Self::InvalidName => (
                &["github-copilot"],
                RuleId::AgentRefuses,
                "silently skips a skill with an invalid name",
            ),
            Self::ReservedName => (
                &["claude-code"],
                RuleId::AgentRefuses,
                "keeps the name `synced` for itself",
            ),
            Self::LongListing => (
                &["claude-code"],
                RuleId::AgentCuts,
                "lists only 1,536 characters of `description` and `when_to_use`",
            ),
            Self::NestedSkill => (
                &["codex", "cursor", "goose", "opencode"],
                RuleId::AgentDiffers,
                "lists the nested skills too",
            ),
            Self::ManualOnly => (
                &["codex", "gemini-cli", "goose", "opencode"],
                RuleId::AgentDiffers,
                "ignores `disable-model-invocation`, and may use the skill unasked",
            ),
        };
        if !agents.contains(&agent.id) {
            return None;
        }
        let file = TreePath::parse(MANIFEST).ok()?;
        Some(Finding::warning(
            rule,
            &file,
            format!("{} {what}", agent.name),
        ))
    }
}
