//! Rewrites the paths that lead into other skills, so that they work where all skills lie side by
//! side under their ids.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::files::{text_of, with_text};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::references::{Reference, Start, references_in};
use crate::skill::{Siblings, is_markdown};
use crate::store::Store;
use crate::util::diff::Diff;
use crate::util::error::Result;

/// Returns the tree with each path in its Markdown that leads into one of `siblings` rewritten.
pub(super) fn relink(store: &Store, tree: TreeId, siblings: &Siblings) -> Result<TreeId> {
    let mut files = store.files(tree)?;
    for (file, node) in &mut files {
        if is_markdown(file)
            && let Some(text) = text_of(store, *node)?
            && text.contains("../")
        {
            *node = with_text(store, *node, &relinked(file, &text, siblings));
        }
    }
    Ok(store.draft_files(files))
}

fn relinked(file: &TreePath, text: &str, siblings: &Siblings) -> String {
    with_paths(text, |reference| path_in_target(file, reference, siblings))
}

/// Returns `text` with each reference's path replaced by what `change` returns for it, if anything.
fn with_paths(text: &str, change: impl Fn(&Reference) -> Option<String>) -> String {
    let mut rewritten = String::new();
    let mut copied = 0;
    for reference in references_in(text) {
        if let Some(path) = change(&reference) {
            rewritten.push_str(&text[copied..reference.range.start]);
            rewritten.push_str(&path);
            copied = reference.range.end;
        }
    }
    rewritten + &text[copied..]
}

/// Returns what `reference` must say in a target, or `None` if it leads into none of `siblings`.
fn path_in_target(file: &TreePath, reference: &Reference, siblings: &Siblings) -> Option<String> {
    let way = reference.way_out(file)?;
    for length in 1..=way.len() {
        let (to_folder, rest) = way.split_at(length);
        let to_folder = to_folder.join("/");
        let Some(id) = siblings.get(&*percent_decode_str(&to_folder).decode_utf8_lossy()) else {
            continue;
        };
        let mut parts = vec![".."; reference.depth(file)? + 1];
        parts.push(id.as_str());
        parts.extend(rest);
        if reference.path.ends_with('/') {
            parts.push("");
        }
        return Some(parts.join("/"));
    }
    None
}

/// Gives the paths in the file `edited` that were rewritten their original text back.
/// `rendering` is the file before and after it was deployed.
pub(super) fn restore_links(store: &Store, rendering: Diff<Node>, edited: Node) -> Result<Node> {
    if rendering.before == rendering.after {
        return Ok(edited);
    }
    let (Some(canonical), Some(deployed), Some(text)) = (
        text_of(store, rendering.before)?,
        text_of(store, rendering.after)?,
        text_of(store, edited)?,
    ) else {
        return Ok(edited);
    };
    // Relinking keeps the number and the order of these paths.
    let before = paths_that_lead_up(&canonical);
    let after = paths_that_lead_up(&deployed);
    if before.len() != after.len() || before == after {
        return Ok(edited);
    }
    let originals: HashMap<_, _> = after.into_iter().zip(before).collect();
    let restored = with_paths(&text, |reference| originals.get(&reference.path).cloned());
    Ok(with_text(store, edited, &restored))
}

fn paths_that_lead_up(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for reference in references_in(text) {
        if matches!(reference.start, Start::File | Start::Skill) {
            paths.push(reference.path);
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_into_siblings_change() {
        let siblings = Siblings::from([
            ("../sdk".into(), "build-sdk".parse().unwrap()),
            ("../../web/my ui".into(), "ui".parse().unwrap()),
        ]);
        let relink = |file, text| relinked(&TreePath::parse(file).unwrap(), text, &siblings);
        assert_eq!(
            relink(
                "SKILL.md",
                "[a](../sdk/SKILL.md#x) `../sdk/` ../sdk2/a.md\r\n"
            ),
            "[a](../build-sdk/SKILL.md#x) `../build-sdk/` ../sdk2/a.md\r\n"
        );
        assert_eq!(
            relink("a/b.md", "[u](../../../web/my%20ui/a%20b.md) ../sdk/c.md"),
            "[u](../../ui/a%20b.md) ../sdk/c.md"
        );
        assert_eq!(
            relink("a/b.md", "sh ${CLAUDE_SKILL_DIR}/../sdk/run.sh"),
            "sh ${CLAUDE_SKILL_DIR}/../build-sdk/run.sh"
        );
    }
}
