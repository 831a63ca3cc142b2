//! Shortens, flattens and quotes text that others wrote, for use in messages, Markdown and links.

use itertools::Itertools as _;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

/// The bytes that are percent-encoded in the path of a link.
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// Replaces each run of white space and control characters with one space, and trims the ends.
pub(crate) fn flattened(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .join(" ")
}

/// Flattens `text`, and cuts it to `limit` characters followed by `…` if it is longer.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let line = flattened(text);
    let start = start_of(&line, limit);
    if start.len() < line.len() {
        format!("{start}…")
    } else {
        line
    }
}

/// The first `count` characters of `text`.
pub(crate) fn start_of(text: &str, count: usize) -> &str {
    text.char_indices()
        .nth(count)
        .map_or(text, |(end, _)| &text[..end])
}

/// Estimates a token count without a tokenizer: four ASCII characters make one token, and so does
/// each other character.
pub(crate) fn estimated_tokens(text: &str) -> usize {
    text.chars()
        .map(|c| if c.is_ascii() { 1 } else { 4 })
        .sum::<usize>()
        .div_ceil(4)
}

/// Wraps `text` in a Markdown code span, whatever backticks it has.
pub(crate) fn code(text: &str) -> String {
    let fence = backticks(text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!(
        "{fence}{pad}{}{pad}{fence}",
        text.replace(['\n', '\r'], " ")
    )
}

/// Returns a fence of more backticks than any run in `text`, so that `text` cannot close it.
pub(crate) fn backticks(text: &str, at_least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest_run + 1))
}

/// Percent-encodes a path for use in a link.
pub(crate) fn encoded(path: &[u8]) -> String {
    percent_encode(path, IN_PATH).to_string()
}

/// Quotes a path in C style, as git reads it, so that no file name can be taken for a command.
pub(crate) fn git_quoted(path: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(*byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.iter().map(escape).collect::<String>())
}

/// Escapes text for HTML, between tags or in an attribute in double quotes.
pub(crate) fn html(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
