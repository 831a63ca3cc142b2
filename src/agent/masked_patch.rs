//! Shows a change to an agent's settings without showing anything of the user's.
//!
//! Such files hold keys, and a changed line may hold one too: the line that gains a comma, the
//! `env` of an entry that is removed, or all of a file that is on one line.

use std::collections::BTreeSet;

use crate::util::diff::{Diff, DiffReader, unified_diff};

const MASK: char = '…';

/// Returns the hunks of a unified diff from `old` to `new`, without context. Only punctuation and
/// the words of `own_text` are shown, and each stretch of anything else becomes `…`.
pub(crate) fn masked_patch(old: &str, new: &str, own_text: &str) -> String {
    let own_words: BTreeSet<_> = words(own_text).collect();
    let diff = unified_diff(
        Diff::new(old, new).map(str::as_bytes),
        0,
        DiffReader::Person,
    );
    let mut patch = String::new();
    for line in String::from_utf8_lossy(&diff).lines() {
        match line.split_at_checked(1) {
            Some((sign @ ("+" | "-"), text)) => {
                patch.push_str(sign);
                patch.push_str(&mask(text, &own_words));
            }
            // A hunk's header, or the note that a last line has no end.
            _ if line.starts_with(['@', '\\']) => patch.push_str(line),
            _ => patch.push(MASK),
        }
        patch.push('\n');
    }
    patch
}

/// Replaces each run of tokens that are not made of `own_words` with one mask.
fn mask(line: &str, own_words: &BTreeSet<&str>) -> String {
    let mut masked = String::new();
    // Where the last mask ends, while only punctuation has followed it.
    let mut open_mask = None;
    let mut rest = line;
    while let Some(token) = first_token(rest) {
        rest = &rest[token.len()..];
        if words(token).next().is_none() && !token.starts_with(QUOTES) {
            masked.push_str(token);
        } else if words(token).next().is_some() && words(token).all(|word| own_words.contains(word))
        {
            masked.push_str(token);
            open_mask = None;
        } else if let Some(end) = open_mask {
            masked.truncate(end);
        } else {
            masked.push(MASK);
            open_mask = Some(masked.len());
        }
    }
    masked
}

const QUOTES: [char; 2] = ['"', '\''];

fn is_separator(c: char) -> bool {
    c.is_whitespace() || QUOTES.contains(&c) || "{}[],:=.".contains(c)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// Returns the quoted string, word or single separator that `text` starts with.
fn first_token(text: &str) -> Option<&str> {
    let first = text.chars().next()?;
    if !is_separator(first) {
        return text.split(is_separator).next();
    }
    if !QUOTES.contains(&first) {
        return Some(&text[..first.len_utf8()]);
    }
    let mut is_escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        if c == first && !is_escaped {
            return Some(&text[..=at]);
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    Some(text)
}
