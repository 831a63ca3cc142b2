//! Finds the fenced `nc:` blocks in a `SKILL.md`.

use std::collections::BTreeMap;

use itertools::Itertools as _;

/// One `nc:` block, split into its parts but not yet interpreted.
pub(super) struct Fence<'a> {
    /// The number of the opening line, from 1.
    pub(super) line: usize,
    /// The word after `nc:`.
    pub(super) kind: &'a str,
    /// The other bare words of the opening line, such as `secret`.
    pub(super) words: Vec<&'a str>,
    /// The `key:value` words of the opening line.
    pub(super) attributes: BTreeMap<&'a str, &'a str>,
    /// The lines between the fences, as they were written.
    pub(super) body: Vec<&'a str>,
    pub(super) is_closed: bool,
}

/// Returns the `nc:` blocks of `text`. Only a fence at the start of a line counts. One within
/// another block is an example, and is skipped.
pub(super) fn fences(text: &str) -> Vec<Fence<'_>> {
    let mut found = Vec::new();
    let mut lines = text.lines().zip(1..);
    while let Some((opening, line)) = lines.next() {
        let Some(mark @ ('`' | '~')) = opening.chars().next() else {
            continue;
        };
        let info = opening.trim_start_matches(mark);
        let length = opening.len() - info.len();
        if length < 3 || (mark == '`' && info.contains("```")) {
            continue;
        }

        let mut body = Vec::new();
        let mut is_closed = false;
        for (text, _) in lines.by_ref() {
            let trimmed = text.trim_end();
            is_closed = trimmed.len() >= length && trimmed.chars().all(|c| c == mark);
            if is_closed {
                break;
            }
            body.push(text);
        }

        let mut tokens = info.split_whitespace();
        let Some(kind) = tokens.next().and_then(|tag| tag.strip_prefix("nc:")) else {
            continue;
        };
        let mut words = Vec::new();
        let mut attributes = BTreeMap::new();
        for token in tokens {
            match token.split_once(':') {
                Some((key, value)) if !key.is_empty() => {
                    attributes.insert(key, value);
                }
                _ => words.push(token),
            }
        }
        found.push(Fence {
            line,
            kind,
            words,
            attributes,
            body,
            is_closed,
        });
    }
    found
}

impl<'a> Fence<'a> {
    /// Returns the body's lines that are not blank, trimmed.
    pub(super) fn entries(&self) -> impl Iterator<Item = &'a str> {
        self.body
            .iter()
            .map(|line| line.trim())
            .filter(|line| !line.is_empty())
    }

    /// Joins [`Self::entries`] into one text.
    pub(super) fn text(&self) -> String {
        self.entries().join("\n")
    }

    /// Returns the value of an attribute.
    pub(super) fn get(&self, key: &str) -> Option<&'a str> {
        self.attributes.get(key).copied()
    }
}
