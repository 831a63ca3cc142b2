//! Finds private keys whose lines are wrapped in code, such as one `echo` or `append` for each
//! line.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::placeholder::is_real_token;
use crate::skill::pattern::compile;

/// How far after its header a key must begin.
const MAX_GAP: usize = 120;
/// The fewest characters in a key's first line.
const MIN_FIRST_LINE: usize = 40;

/// Matches base64, also with the escapes that some JSON writers use.
static LINE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?:[[:alnum:]+/=]|\\/|\\u00(?:2[Bb]|3[Dd])){16,}"));
static HEADER: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\ABEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-+"));
static FOOTER: LazyLock<Regex> = LazyLock::new(|| compile(r"END [A-Z0-9 ]*PRIVATE KEY"));

/// Finds the lines of the key whose header begins `text`, whatever stands between them.
pub(super) fn key_lines(text: &[u8]) -> Vec<Range<usize>> {
    let Some(header) = HEADER.find(text) else {
        return Vec::new();
    };
    let Some(footer) = FOOTER.find_at(text, header.end()) else {
        return Vec::new();
    };
    let body = &text[header.end()..footer.start()];
    let mut lines = LINE.find_iter(body).peekable();
    let is_key = lines.peek().is_some_and(|first| {
        first.start() <= MAX_GAP && first.len() >= MIN_FIRST_LINE && is_real_token(first.as_bytes())
    });
    if !is_key {
        return Vec::new();
    }
    lines
        .map(|line| header.end() + line.start()..header.end() + line.end())
        .collect()
}
