//! The git rules without which a pool's bytes would not come back from a clone.

use super::{SNAPSHOTS, TOP_LEVEL};
use crate::catalog::layout::CatalogDir;
use crate::folder::escape::GIT_RULES;
use crate::project::with_block;

pub(super) const FILES: [&str; 2] = [GIT_RULES[0].0, GIT_RULES[1].0];

/// What the git file `name` should say in place of `text`, if that lacks the rules. A file of the
/// user's own gains a block that reaches only the pool's names.
pub(super) fn complete(name: &str, text: &str) -> Option<String> {
    let (_, whole) = GIT_RULES.into_iter().find(|(file, _)| *file == name)?;
    let text = text.replace("\r\n", "\n");
    if text.is_empty() || text == whole {
        return text.is_empty().then(|| whole.into());
    }
    let folders = CatalogDir::ALL
        .map(CatalogDir::name)
        .into_iter()
        .chain([SNAPSHOTS]);
    let patterns = folders
        .flat_map(|folder| [format!("/{folder}"), format!("/{folder}/**")])
        .chain(TOP_LEVEL.map(|file| format!("/{file}")));
    let lines: String = match whole.strip_prefix('*') {
        Some(attributes) => patterns.map(|pattern| pattern + attributes).collect(),
        None => patterns
            .map(|pattern| format!("!{pattern}\n"))
            .chain(["__pycache__/\n.DS_Store\n".into()])
            .collect(),
    };
    Some(with_block(&text, &lines)).filter(|completed| *completed != text)
}
