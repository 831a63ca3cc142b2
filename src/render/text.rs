//! Other people's words in the pages that we generate. They stay words.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::base::text::one_line;

const IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Like [`one_line`], for Markdown, also in a table. Agents read `$` as an argument and `@` as a
/// file to include.
pub(crate) fn plain(text: &str, limit: usize) -> String {
    let mut escaped = String::new();
    for c in one_line(text, limit).chars() {
        escaped.extend("\\`*_[]<>|~&$@".contains(c).then_some('\\').into_iter().chain([c]));
    }
    escaped
}

/// `text` as a code span, whatever backticks it has.
pub(super) fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text.replace(['\n', '\r'], " "))
}

/// A path as part of a link.
pub(super) fn encoded(path: &[u8]) -> String {
    percent_encode(path, IN_PATH).to_string()
}

/// Frontmatter for a generated skill. JSON's strings are YAML's too, and some parsers end
/// frontmatter at any `---`.
pub(super) fn frontmatter(name: &str, description: &str) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string().replace("---", "-\\u002d-");
    let name = if name.contains('-') && name.starts_with(char::is_alphabetic) {
        name.into()
    } else {
        quoted(name)
    };
    format!("name: {name}\ndescription: {}\n", quoted(description))
}
