//! Gives a skill another name in its frontmatter, and takes that back.

use std::ops::Range;

use super::files::{with_text, yaml_span};
use crate::object::TreeId;
use crate::skill::{Frontmatter, SkillId, key_span, manifest_of};
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;

/// Returns the tree with `id` as its frontmatter name, since agents tell skills apart by that name.
///
/// Frontmatter that cannot be edited safely stays as it is.
pub(crate) fn alias(store: &Store, tree: TreeId, id: &SkillId) -> Result<TreeId> {
    with_manifest(store, tree, |text| renamed(text, id))
}

/// Gives an edited copy of the alias `id` the name that `canonical` has, unless the user has edited
/// the name too.
pub(super) fn unalias(
    store: &Store,
    edited: TreeId,
    canonical: TreeId,
    id: &SkillId,
) -> Result<TreeId> {
    let original = name_entry(store, canonical)?;
    let restored = with_manifest(store, edited, |text| {
        let span = name_span(text)?;
        Some([&text[..span.start], original.as_deref()?, &text[span.end..]].concat())
    })?;
    if alias(store, restored, id)? == edited {
        Ok(restored)
    } else {
        Ok(edited)
    }
}

/// Returns the key `name` and its value, as they are written in the tree's `SKILL.md`.
fn name_entry(store: &Store, tree: TreeId) -> Result<Option<String>> {
    let root = store.tree(tree)?;
    let Some((_, blob)) = manifest_of(&root) else {
        return Ok(None);
    };
    let Ok(text) = String::from_utf8(store.blob(blob)?) else {
        return Ok(None);
    };
    Ok(name_span(&text).map(|span| text[span].to_owned()))
}

/// Returns the tree with what `change` makes of its `SKILL.md`. The tree stays as it is if that
/// file is not UTF-8, or if `change` returns `None`.
fn with_manifest(
    store: &Store,
    tree: TreeId,
    change: impl FnOnce(&str) -> Option<String>,
) -> Result<TreeId> {
    let mut root = store.tree(tree)?;
    let Some((name, blob)) = manifest_of(&root) else {
        return Ok(tree);
    };
    let name = name.clone();
    let bytes = store.blob(blob)?;
    let Some(text) = std::str::from_utf8(&bytes).ok().and_then(change) else {
        return Ok(tree);
    };
    if let Some(node) = root.entries.get_mut(&name) {
        *node = with_text(store, *node, &text);
    }
    Ok(store.draft_tree(&root))
}

fn name_span(text: &str) -> Option<Range<usize>> {
    let yaml = yaml_span(text)?;
    let key = key_span(&text[yaml.clone()], "name")?;
    Some(yaml.start + key.start..yaml.start + key.end)
}

/// Returns `text` with the name `id`. Returns `None` if it has that name already, or if the edit
/// would not parse as intended.
fn renamed(text: &str, id: &SkillId) -> Option<String> {
    let parse = |text: &str| Frontmatter::parse(&Text::decode(text.as_bytes()));
    let before = parse(text);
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
    let after = parse(&renamed);
    let is_as_intended =
        after.name.as_deref() == Some(id.as_str()) && after.description == before.description;
    is_as_intended.then_some(renamed)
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
