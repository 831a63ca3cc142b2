//! Other people's text, where it must be short, lose its layout, or stay text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

const IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// `text` with each run of white space and controls as one space.
pub(crate) fn flattened(text: &str) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters of `text`, on one line.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let line = flattened(text);
    match start_of(&line, limit) {
        start if start.len() < line.len() => format!("{start}…"),
        _ => line,
    }
}

/// The first `count` characters of `text`.
pub(crate) fn start_of(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// A rough count that needs no tokenizer: four ASCII characters to a token, and any other one each.
pub(crate) fn estimated_tokens(text: &str) -> usize {
    text.chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum::<usize>().div_ceil(4)
}

/// `text` as a code span in Markdown, whatever backticks it has.
pub(crate) fn code(text: &str) -> String {
    let (fence, pad) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text.replace(['\n', '\r'], " "))
}

/// More backticks than any run in `text`, so that it cannot end its own code block.
pub(crate) fn backticks(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(at_least, usize::max))
}

/// A path as part of a link.
pub(crate) fn encoded(path: &[u8]) -> String {
    percent_encode(path, IN_PATH).to_string()
}

/// A path in C's style, as git reads it, so that no name can be taken for a command.
pub(crate) fn git_quoted(path: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(*byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.iter().map(escape).collect::<String>())
}
