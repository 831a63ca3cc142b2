//! Finds the files of a skill that an agent can reach by following what its pages mention.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;

use super::SUB_SKILLS;
use crate::object::TreePath;
use crate::skill::links;

/// Returns `manifest` and every file that it mentions, directly or through other files. `files`
/// maps each path to its text.
pub(super) fn reachable<'a>(
    files: &'a BTreeMap<TreePath, String>,
    manifest: &'a TreePath,
) -> BTreeSet<&'a TreePath> {
    let mut reached = BTreeSet::from([manifest]);
    let mut pending = vec![manifest];
    while let Some(page) = pending.pop() {
        let Some(text) = files.get(page) else {
            continue;
        };
        // A path may be meant from the page's folder, from its sub-skill or from the root.
        let folder = page
            .split_last()
            .map(|(folder, _)| folder)
            .unwrap_or_default();
        let bases = [folder, owner_of(page), TreePath::default()];
        for mention in mentions(text) {
            for target in bases
                .iter()
                .filter_map(|base| links::resolve(base, &mention))
            {
                // To mention a folder is to mention its `SKILL.md`.
                for candidate in [target.join_path(manifest), target] {
                    if let Some((file, _)) = files.get_key_value(&candidate)
                        && reached.insert(file)
                    {
                        pending.push(file);
                    }
                }
            }
        }
    }
    reached
}

/// Returns the folder of the sub-skill that `file` is in, or else the root.
pub(super) fn owner_of(file: &TreePath) -> TreePath {
    match &file.names().take(3).collect::<Vec<_>>()[..] {
        [first, second, _] if first.to_str() == Some(SUB_SKILLS) => {
            TreePath::default().join(first).join(second)
        }
        _ => TreePath::default(),
    }
}

/// Returns everything in `text` that may be a path. Skills name files in code spans and prose as
/// often as in links, so this looks at words.
fn mentions(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| c.is_whitespace() || "()[]<>`'\"*,;#|".contains(c));
    // A path with spaces is written in a code span or in angle brackets.
    let spans = text
        .split(['`', '<', '>'])
        .filter(|span| !span.contains('\n'));
    words
        .chain(spans)
        .map(|word| word.trim_end_matches(['.', ':']))
        .filter(|word| word.contains(['.', '/']) && word.len() < 1024)
        .map(|word| percent_decode_str(word).decode_utf8_lossy().into())
}
