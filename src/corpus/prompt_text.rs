//! The text of a tree that a model is shown, within a budget and without secrets.

use crate::object::{Node, TreeId, TreePath};
use crate::skill::{is_manifest, is_script, secrets};
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::text::{flattened, start_of};

/// A larger file is only named.
const MAX_FILE: u64 = 4 << 20;

/// More files than this are only counted.
const MAX_FILES: usize = 200;

/// Fewer letters are in any text, and prove nothing.
const MIN_QUOTE: usize = 4;

#[derive(Default)]
pub(crate) struct PromptText {
    pub(crate) texts: Vec<(TreePath, String)>,
    /// Files that are binary or too large, that hold credentials, or that found no room.
    pub(crate) unshown: Vec<TreePath>,
    /// Some text, or something that can be run, is missing or cut.
    pub(crate) is_partial: bool,
}

impl PromptText {
    /// `SKILL.md` and the scripts share the `budget` of characters evenly, so that a long text cannot
    /// push a script out of sight. Other files share what those leave.
    pub(crate) fn of(store: &Store, tree: TreeId, mut budget: usize) -> Result<Self> {
        let is_own_manifest = |path: &TreePath| {
            path.split_last()
                .is_some_and(|(folder, name)| folder.is_root() && is_manifest(&name))
        };
        let acts = |(path, node): &(TreePath, Node)| {
            is_own_manifest(path) || is_script(path) || node.is_executable()
        };
        let mut files: Vec<_> = store.files(tree)?.into_iter().collect();
        files.sort_by_key(|file| (!is_own_manifest(&file.0), !acts(file)));
        let mut material = Self {
            is_partial: files.len() > MAX_FILES,
            ..Self::default()
        };
        files.truncate(MAX_FILES);
        for group in files.chunk_by(|a, b| acts(a) == acts(b)) {
            let mut texts = Vec::new();
            for file @ (path, node) in group {
                let blob = node.as_file().filter(|(_, size)| *size <= MAX_FILE);
                let bytes = blob.map(|(blob, _)| store.blob(blob)).transpose()?;
                if bytes
                    .as_deref()
                    .is_some_and(|bytes| secrets::holds_credentials(path, bytes))
                {
                    material.is_partial = true;
                    material.unshown.push(path.clone());
                    continue;
                }
                match bytes.as_deref().map(|bytes| Text::decode(bytes).text) {
                    Some(text) if acts(file) || !text.contains('\0') => {
                        // Before the cut, which could leave a part of a secret that no longer looks like one.
                        let text = secrets::redact(&text);
                        material.is_partial |= text.chars().count() > budget;
                        texts.push((path.clone(), start_of(&text, budget).to_owned()));
                    }
                    text => {
                        material.is_partial |= text.is_none();
                        material.unshown.push(path.clone());
                    }
                }
            }
            let share = even_share(
                texts.iter().map(|(_, text)| text.chars().count()).collect(),
                budget,
            );
            for (path, text) in texts {
                let shown = start_of(&text, share);
                material.is_partial |= shown.len() < text.len();
                budget -= shown.chars().count();
                if shown.is_empty() {
                    material.unshown.push(path);
                } else {
                    material.texts.push((path, shown.into()));
                }
            }
        }
        Ok(material)
    }

    /// The file that has `quote`, whatever the white space.
    pub(crate) fn find(&self, quote: &str) -> Option<&TreePath> {
        let quote = Some(flattened(quote)).filter(|quote| quote.chars().count() >= MIN_QUOTE)?;
        self.texts
            .iter()
            .find(|(_, text)| flattened(text).contains(&quote))
            .map(|(path, _)| path)
    }
}

/// The greatest length to which all can be cut, and together fit `budget`.
fn even_share(mut lengths: Vec<usize>, mut budget: usize) -> usize {
    lengths.sort_unstable();
    for (at, length) in lengths.iter().enumerate() {
        let share = budget / (lengths.len() - at);
        if *length > share {
            return share;
        }
        budget -= length;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_fits_the_budget_and_a_greater_one_would_not() {
        fn property(lengths: Vec<u8>, budget: u16) -> bool {
            let (lengths, budget) = (
                Vec::from_iter(lengths.into_iter().map(usize::from)),
                usize::from(budget % 2000),
            );
            let used = |share: usize| {
                lengths
                    .iter()
                    .map(|length| share.min(*length))
                    .sum::<usize>()
            };
            let share = even_share(lengths.clone(), budget);
            used(share) <= budget && (share == usize::MAX || used(share + 1) > budget)
        }
        crate::testing::check(property as fn(_, _) -> _);
    }
}
