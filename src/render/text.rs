//! Escapes other people's text for the pages that we generate, so that it is never read as markup.

use crate::util::text::one_line;

/// Like [`one_line`], but also escapes Markdown, for prose or a table. `$` and `@` are escaped too,
/// since agents read those as an argument and as a file to include.
pub(crate) fn plain(text: &str, limit: usize) -> String {
    let mut escaped = String::new();
    for c in one_line(text, limit).chars() {
        if "\\`*_[]<>|~&$@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Returns the frontmatter for a generated skill. Values are quoted as JSON strings, which YAML
/// reads too. `---` is escaped, since some parsers end the frontmatter at any `---`.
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
