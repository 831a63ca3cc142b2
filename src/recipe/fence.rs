//! Finding the `nc:` blocks of a `SKILL.md`.

use std::collections::BTreeMap;

/// One block, not yet understood.
pub(super) struct Fence<'a> {
    /// Of its opening, from 1.
    pub(super) line: usize,
    pub(super) kind: &'a str,
    pub(super) words: Vec<&'a str>,
    pub(super) attributes: BTreeMap<&'a str, &'a str>,
    /// As it was written.
    pub(super) body: Vec<&'a str>,
    pub(super) is_closed: bool,
}

/// Only a fence at the start of a line counts, and none within another, which is an example.
pub(super) fn fences(text: &str) -> Vec<Fence<'_>> {
    let (mut lines, mut found) = (text.lines().zip(1..), Vec::new());
    while let Some((opening, line)) = lines.next() {
        let Some(mark) = opening.chars().next().filter(|c| "`~".contains(*c)) else { continue };
        let info = opening.trim_start_matches(mark);
        let length = opening.len() - info.len();
        if length < 3 || (mark == '`' && info.contains("```")) {
            continue;
        }
        let closes = |line: &str| {
            line.trim_end().len() >= length && line.trim_end().chars().all(|c| c == mark)
        };
        let mut is_closed = false;
        let body = lines.by_ref().map(|(line, _)| line).take_while(|line| {
            is_closed = closes(line);
            !is_closed
        });
        let (body, mut tokens) = (body.collect(), info.split_whitespace());
        let Some(kind) = tokens.next().and_then(|tag| tag.strip_prefix("nc:")) else { continue };
        let (pairs, words): (Vec<_>, _) =
            tokens.partition(|token| token.find(':').is_some_and(|at| at > 0));
        let attributes = pairs.iter().filter_map(|pair| pair.split_once(':')).collect();
        found.push(Fence { line, kind, words, attributes, body, is_closed });
    }
    found
}

impl<'a> Fence<'a> {
    /// Its lines without their indentation, but for blank ones.
    pub(super) fn entries(&self) -> impl Iterator<Item = &'a str> {
        self.body.iter().map(|line| line.trim()).filter(|line| !line.is_empty())
    }

    pub(super) fn text(&self) -> String {
        self.entries().collect::<Vec<_>>().join("\n")
    }

    pub(super) fn get(&self, key: &str) -> Option<&'a str> {
        self.attributes.get(key).copied()
    }
}
