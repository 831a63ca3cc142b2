//! Other people's words in the pages that we generate. They stay words.

use crate::util::text::one_line;

/// Like [`one_line`], for Markdown, also in a table. Agents read `$` as an argument and `@` as a
/// file to include.
pub(crate) fn plain(text: &str, limit: usize) -> String {
    let mut escaped = String::new();
    for c in one_line(text, limit).chars() {
        escaped.extend(
            "\\`*_[]<>|~&$@"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c]),
        );
    }
    escaped
}

/// Frontmatter for a generated skill. JSON's strings are YAML's too, and some parsers end
/// frontmatter at any `---`.
pub(super) fn frontmatter(name: &str, description: &str) -> String {
    let quoted = |text: &str| {
        serde_json::Value::from(text)
            .to_string()
            .replace("---", "-\\u002d-")
    };
    let name = if name.contains('-') && name.starts_with(char::is_alphabetic) {
        name.into()
    } else {
        quoted(name)
    };
    format!("name: {name}\ndescription: {}\n", quoted(description))
}
