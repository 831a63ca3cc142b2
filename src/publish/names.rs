//! The names that a plugin may not have.

use crate::skill::SkillId;

/// Whether Claude Code keeps `name` for its makers' own plugins. One such plugin makes a whole
/// marketplace invalid.
pub(super) fn is_reserved(name: &SkillId) -> bool {
    let is_brand = |word: &str| matches!(word, "claude" | "anthropic" | "anthropics");
    let words: Vec<_> = name.as_str().split('-').collect();
    words.first().copied().is_some_and(is_brand)
        || name.as_str().starts_with("cc-plugin-")
        || (words.contains(&"official") && words.iter().copied().any(is_brand))
}
