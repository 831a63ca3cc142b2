//! Pure functions from a skill's tree to the tree that is deployed, so that the deployer knows
//! nothing of them. Their output is frozen: locks and receipts pin it by id.

use crate::base::error::Result;
use crate::object::{Node, TreeId};
use crate::skill::{Frontmatter, SkillId, Text, key_span, manifest_of};
use crate::store::Store;

/// The tree with `id` as its frontmatter name, since agents tell skills apart by that name.
///
/// Frontmatter that cannot be edited safely stays as it is.
pub(crate) fn alias(store: &Store, tree: TreeId, id: &SkillId) -> Result<TreeId> {
    let mut root = store.tree(tree)?;
    let Some((name, blob)) = manifest_of(&root) else { return Ok(tree) };
    let (name, bytes) = (name.clone(), store.blob(blob)?);
    let Some(text) = std::str::from_utf8(&bytes).ok().and_then(|text| renamed(text, id)) else {
        return Ok(tree);
    };
    let blob = store.draft_blob(text.as_bytes());
    root.entries
        .entry(name)
        .and_modify(|node| *node = Node::file(blob, text.len() as u64, node.is_executable()));
    Ok(store.draft_tree(&root))
}

fn renamed(text: &str, id: &SkillId) -> Option<String> {
    let read = |text: &str| Frontmatter::parse(&Text::decode(text.as_bytes()));
    let before = read(text);
    if before.name.as_deref() == Some(id.as_str()) {
        return None;
    }
    let mark = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    let span = before.span?;
    let start = mark + span.start;
    let key = key_span(text.get(start..mark + span.end)?, "name")?;
    // Unquoted, these would be numbers, booleans or null to some YAML parser.
    let needs_quotes = id.as_str().starts_with(|c: char| c.is_ascii_digit())
        || ["true", "false", "null", "yes", "no", "on", "off", "y", "n"].contains(&id.as_str());
    let line = if needs_quotes { format!("name: \"{id}\"") } else { format!("name: {id}") };
    let renamed = [&text[..start + key.start], &line, &text[start + key.end..]].concat();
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
            rename("\u{feff}---\r\nname: >-\r\n  tea\r\n\r\nx: 1\r\n---\r\nname: tea", "chai")
                .unwrap(),
            "\u{feff}---\r\nname: chai\r\n\r\nx: 1\r\n---\r\nname: tea"
        );
        assert_eq!(rename("---\nname: tea\n---\n", "007").unwrap(), "---\nname: \"007\"\n---\n");
        assert_eq!(rename("---\n{name: tea}\n---\n", "chai"), None);
        assert_eq!(rename("# Tea\n", "chai"), None);
    }
}
