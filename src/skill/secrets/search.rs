//! Finds and masks the credentials in a text.
//!
//! One pass over a text finds the words with which a credential can begin. Only there is the
//! pattern of its format tried, and a match counts only if it does not look like a placeholder.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;

use super::formats::{FORMATS, Format, PRIVATE_KEY, Shape};
use super::{pem, placeholder};
use crate::util::word_search::WordSearch;

/// What is printed in place of a secret.
const MASK: &str = "[secret]";

/// A credential in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Secret {
    /// The kind of credential, with its article, such as "a GitHub token".
    pub(crate) kind: &'static str,
    /// The bytes that must not be shown.
    pub(crate) range: Range<usize>,
}

/// Finds the credentials in `text`. They are in order and do not overlap.
pub(crate) fn find(text: &[u8]) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for word in FIRST_WORDS.find_all(text) {
        if let Some(secret) = match_format(word.meaning, text, word.range.start) {
            secrets.push(secret);
        }
    }
    for start in memchr::memmem::find_iter(text, b"-BEGIN ").map(|dash| dash + 1) {
        for line in pem::key_lines(&text[start..text.len().min(start + MAX_LENGTH)]) {
            secrets.push(Secret {
                kind: PRIVATE_KEY,
                range: start + line.start..start + line.end,
            });
        }
    }
    merge_overlapping(secrets)
}

/// Replaces each credential in `text` with a mask. Line ends are kept, so that the lines of a patch
/// still add up.
pub(crate) fn redact(text: &str) -> Cow<'_, str> {
    match redact_bytes(text.as_bytes()) {
        Cow::Borrowed(_) => Cow::Borrowed(text),
        Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

/// Does what [`redact`] does, for text in any encoding that extends ASCII.
pub(crate) fn redact_bytes(text: &[u8]) -> Cow<'_, [u8]> {
    let secrets = find(text);
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut redacted = Vec::with_capacity(text.len());
    let mut copied = 0;
    for Secret { range, .. } in secrets {
        redacted.extend_from_slice(&text[copied..range.start]);
        redacted.extend_from_slice(MASK.as_bytes());
        for _ in memchr::memchr_iter(b'\n', &text[range.clone()]) {
            redacted.push(b'\n');
            redacted.extend_from_slice(MASK.as_bytes());
        }
        copied = range.end;
    }
    redacted.extend_from_slice(&text[copied..]);
    Cow::Owned(redacted)
}

/// The first words of all formats, each with its format's index in [`FORMATS`].
static FIRST_WORDS: LazyLock<WordSearch<usize>> = LazyLock::new(|| {
    let mut words = Vec::new();
    for (index, format) in FORMATS.iter().enumerate() {
        words.extend(format.first_words.iter().map(|word| (*word, index)));
    }
    WordSearch::new(words)
});

/// How far from its first word a credential can end. This keeps the search linear on any input.
const MAX_LENGTH: usize = 16 << 10;

/// Tries the format at `index` on the text that begins at `start`.
fn match_format(index: usize, text: &[u8], start: usize) -> Option<Secret> {
    // Most commands meet few first words, so each pattern is compiled when it is first needed.
    static PATTERNS: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];

    let Format { kind, shape, .. } = FORMATS[index];
    if shape == Shape::Token && !starts_word(text, start) {
        return None;
    }
    let regex = PATTERNS[index].get_or_init(|| FORMATS[index].regex());
    let rest = &text[start..text.len().min(start + MAX_LENGTH)];
    if !regex.is_match(rest) {
        return None;
    }
    let captures = regex.captures(rest)?;
    let random = captures.name("random")?;
    let is_real = match shape {
        Shape::Token | Shape::KeyMaterial => placeholder::is_real_token(random.as_bytes()),
        Shape::NamedValue => {
            placeholder::is_real_value(random.as_bytes())
                && !placeholder::is_harmless_name(name_before(text, start))
                // This is how Firebase writes the public link to one file.
                && !text[..start].ends_with(b"?alt=media&")
        }
        Shape::Password => placeholder::is_real_password(random.as_bytes()),
    };
    let whole = captures.get_match();
    if !is_real || placeholder::is_documented_example(whole.as_bytes()) {
        return None;
    }
    let hidden = match shape {
        Shape::Token => whole.range(),
        Shape::KeyMaterial => random.start()..whole.end(),
        Shape::NamedValue | Shape::Password => random.range(),
    };
    Some(Secret {
        kind,
        range: start + hidden.start..start + hidden.end,
    })
}

/// Whether a word begins at `start`. An escape such as `\n` or `%3D` ends the word before it.
fn starts_word(text: &[u8], start: usize) -> bool {
    match text[..start] {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    }
}

/// Returns the part of a variable's name that comes before `start`.
fn name_before(text: &[u8], start: usize) -> &[u8] {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let length = text[..start]
        .iter()
        .rev()
        .take(64)
        .take_while(is_in_name)
        .count();
    &text[start - length..start]
}

/// Joins secrets that share bytes. The kind of the one that was found last is kept, since a token's
/// own prefix says more than the name that comes before it.
fn merge_overlapping(mut secrets: Vec<Secret>) -> Vec<Secret> {
    secrets.sort_by_key(|secret| secret.range.start);
    let mut merged: Vec<Secret> = Vec::new();
    for secret in secrets {
        if let Some(last) = merged.last_mut()
            && secret.range.start < last.range.end
        {
            if secret.range.start == last.range.start {
                last.kind = secret.kind;
            }
            last.range.end = last.range.end.max(secret.range.end);
        } else {
            merged.push(secret);
        }
    }
    merged
}
