//! Pure functions from a skill's tree to the tree that is deployed, so that the deployer knows
//! nothing of them. Their output is frozen: locks and receipts pin it by id.

pub(crate) mod hide;
pub(crate) mod links;
pub(crate) mod router;
pub(crate) mod stub;
pub(crate) mod text;

use std::ops::Range;

use crate::object::{Node, TreeId, TreePath};
use crate::skill::{Frontmatter, SkillId, is_manifest, key_span, manifest_of};
use crate::store::Store;
use crate::util::encoding::{Text, split_bom};
use crate::util::error::Result;

/// The tree with `id` as its frontmatter name, since agents tell skills apart by that name.
///
/// Frontmatter that cannot be edited safely stays as it is.
pub(crate) fn alias(store: &Store, tree: TreeId, id: &SkillId) -> Result<TreeId> {
    with_manifest(store, tree, |text| renamed(text, id))
}

/// `canonical` with the edits that have made `edited` of what was `deployed`, and without what
/// rendering did.
pub(crate) fn edits_of(
    store: &Store,
    [canonical, deployed, edited]: [TreeId; 3],
    id: &SkillId,
) -> Result<TreeId> {
    if canonical == deployed {
        return Ok(edited);
    }
    let (original, rendered) = (store.files(canonical)?, store.files(deployed)?);
    let untouched = store.files(edited)?.into_iter().filter_map(|(path, node)| {
        let node = if rendered.get(&path) == Some(&node) {
            original.get(&path).copied()?
        } else {
            node
        };
        Some((path, node))
    });
    unalias(
        store,
        hide::reveal(store, store.draft_files(untouched))?,
        canonical,
        id,
    )
}

/// An edited copy of an alias with the name that `canonical` has, unless the edit is to that name.
fn unalias(store: &Store, edited: TreeId, canonical: TreeId, id: &SkillId) -> Result<TreeId> {
    let mut original = None;
    with_manifest(store, canonical, |text| {
        original = name_span(text).map(|span| text[span].to_owned());
        None
    })?;
    let restored = with_manifest(store, edited, |text| {
        let span = name_span(text)?;
        Some([&text[..span.start], original.as_deref()?, &text[span.end..]].concat())
    })?;
    Ok(if alias(store, restored, id)? == edited {
        restored
    } else {
        edited
    })
}

/// The tree with what `change` makes of its `SKILL.md`, if that is UTF-8.
fn with_manifest(
    store: &Store,
    tree: TreeId,
    change: impl FnOnce(&str) -> Option<String>,
) -> Result<TreeId> {
    let mut root = store.tree(tree)?;
    let Some((name, blob)) = manifest_of(&root) else {
        return Ok(tree);
    };
    let (name, bytes) = (name.clone(), store.blob(blob)?);
    let Some(text) = std::str::from_utf8(&bytes).ok().and_then(change) else {
        return Ok(tree);
    };
    let blob = store.draft_blob(text.as_bytes());
    root.entries
        .entry(name)
        .and_modify(|node| *node = Node::file(blob, text.len() as u64, node.is_executable()));
    Ok(store.draft_tree(&root))
}

/// The place of the frontmatter's YAML in `text`, which may begin with a byte-order mark.
fn yaml_span(text: &str) -> Option<Range<usize>> {
    let mark = split_bom(text).0.len();
    let span = Frontmatter::parse(&Text::decode(text.as_bytes())).span?;
    Some(mark + span.start..mark + span.end).filter(|span| text.get(span.clone()).is_some())
}

fn name_span(text: &str) -> Option<Range<usize>> {
    let yaml = yaml_span(text)?;
    key_span(&text[yaml.clone()], "name").map(|key| yaml.start + key.start..yaml.start + key.end)
}

/// `file` with other text, and its execute bit.
fn with_text(store: &Store, file: Node, text: &str) -> Node {
    Node::file(
        store.draft_blob(text.as_bytes()),
        text.len() as u64,
        file.is_executable(),
    )
}

/// The content of a file, if it is UTF-8 and of a size that people write.
fn text_of(store: &Store, file: Node) -> Result<Option<String>> {
    let blob = file
        .as_file()
        .filter(|(_, size)| *size <= 16 << 20)
        .map(|(blob, _)| store.blob(blob));
    Ok(blob
        .transpose()?
        .and_then(|bytes| String::from_utf8(bytes).ok()))
}

/// The folder of `path`, if that is a `SKILL.md`.
pub(crate) fn folder_of_manifest(path: &TreePath) -> Option<TreePath> {
    path.split_last()
        .filter(|(_, name)| is_manifest(name))
        .map(|(folder, _)| folder)
}

fn renamed(text: &str, id: &SkillId) -> Option<String> {
    let read = |text: &str| Frontmatter::parse(&Text::decode(text.as_bytes()));
    let before = read(text);
    if before.name.as_deref() == Some(id.as_str()) {
        return None;
    }
    let key = name_span(text)?;
    // Unquoted, these would be numbers, booleans or null to some YAML parser.
    let needs_quotes = id.as_str().starts_with(|c: char| c.is_ascii_digit())
        || ["true", "false", "null", "yes", "no", "on", "off", "y", "n"].contains(&id.as_str());
    let line = if needs_quotes {
        format!("name: \"{id}\"")
    } else {
        format!("name: {id}")
    };
    let renamed = [&text[..key.start], &line, &text[key.end..]].concat();
    let after = read(&renamed);
    (after.name.as_deref() == Some(id.as_str()) && after.description == before.description)
        .then_some(renamed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_changes() {
        let rename = |text, id: &str| renamed(text, &id.parse().unwrap());
        assert_eq!(
            rename(
                "\u{feff}---\r\nname: >-\r\n  tea\r\n\r\nx: 1\r\n---\r\nname: tea",
                "chai"
            )
            .unwrap(),
            "\u{feff}---\r\nname: chai\r\n\r\nx: 1\r\n---\r\nname: tea"
        );
        assert_eq!(
            rename("---\nname: tea\n---\n", "007").unwrap(),
            "---\nname: \"007\"\n---\n"
        );
        assert_eq!(rename("---\n{name: tea}\n---\n", "chai"), None);
        assert_eq!(rename("# Tea\n", "chai"), None);
    }
}
