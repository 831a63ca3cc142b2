//! The git rules without which a pool's bytes would not come back from a clone.

use super::snapshots::SNAPSHOTS;
use super::units::TOP_LEVEL;
use crate::catalog::layout::CatalogDir;
use crate::folder::escape::GIT_RULES;
use crate::project::with_block;

/// The names of the files that hold the rules: `.gitattributes` and `.gitignore`.
pub(super) const FILES: [&str; 2] = [".gitattributes", ".gitignore"];

/// Returns the text that the git file `name` should have in place of `text`, or `None` if it has
/// the rules already. A file of the user's own gains a block that covers only the pool's paths.
pub(super) fn complete(name: &str, text: &str) -> Option<String> {
    let (_, default_text) = GIT_RULES.into_iter().find(|(file, _)| *file == name)?;
    let text = text.replace("\r\n", "\n");
    if text.is_empty() {
        return Some(default_text.into());
    }
    if text == default_text {
        return None;
    }

    let mut block = String::new();
    // The default `.gitattributes` is one line, for the pattern `*`.
    if let Some(attributes) = default_text.strip_prefix('*') {
        for pattern in pool_patterns() {
            block += &format!("{pattern}{attributes}");
        }
    } else {
        for pattern in pool_patterns() {
            block += &format!("!{pattern}\n");
        }
        block += "__pycache__/\n.DS_Store\n";
    }
    let completed = with_block(&text, &block);
    (completed != text).then_some(completed)
}

/// Returns git patterns that together match every path of a pool.
fn pool_patterns() -> Vec<String> {
    let mut patterns = Vec::new();
    for folder in CatalogDir::ALL
        .map(CatalogDir::name)
        .into_iter()
        .chain([SNAPSHOTS])
    {
        patterns.push(format!("/{folder}"));
        patterns.push(format!("/{folder}/**"));
    }
    for file in TOP_LEVEL {
        patterns.push(format!("/{file}"));
    }
    patterns
}
