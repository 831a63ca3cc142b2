//! Provenance that is written as bullets or a table, as in part of the AREX-Skill collection.

use super::Provenance;
use super::provenance::{commit_id, inside};

/// Fills in what `found` lacks.
pub(super) fn complete(found: &mut Provenance, text: &str) {
    let (lacks_evidence, mut evidence_level) = (found.evidence.is_empty(), None);
    for line in text.lines().map(str::trim) {
        let level = line.bytes().take_while(|byte| *byte == b'#').count();
        if level > 0 {
            let heading = line.to_lowercase();
            let outer = evidence_level.filter(|outer| *outer < level);
            evidence_level = outer.or(heading.contains("evidence").then_some(level));
            evidence_level = evidence_level.filter(|_| !heading.contains("exclu"));
            continue;
        }
        let (label, value) = line
            .trim_start_matches('|')
            .split_once([':', '|'])
            .unwrap_or_default();
        // The first colon may be that of an address in a sentence.
        let (label, value) = (
            label.to_lowercase(),
            if value.starts_with("//") { line } else { value },
        );
        if evidence_level.is_none() && !label.contains("evidence") {
            read_field(found, &label, value);
        } else if lacks_evidence {
            let spans = line
                .split('`')
                .skip(1)
                .step_by(2)
                .filter(|span| !span.is_empty());
            let bare = line
                .strip_prefix("- ")
                .filter(|item| !item.contains([' ', '`']));
            spans
                .chain(bare)
                .filter_map(inside)
                .for_each(|path| found.evidence.add("paths", path));
        }
    }
}

fn read_field(found: &mut Provenance, label: &str, value: &str) {
    let is_about = |words: &[&str]| words.iter().any(|word| label.contains(word));
    let words = || {
        let words = value.split(|c: char| c.is_whitespace() || "`<>()[]|*\",;".contains(c));
        words
            .map(|word| word.trim_end_matches('.'))
            .filter(|word| !word.is_empty())
    };
    if found.commit.is_none() && is_about(&["commit", "revision"]) {
        found.commit = words().find_map(commit_id);
    }
    if found.reference.is_none() && is_about(&["branch"]) {
        found.reference = words().next().and_then(|word| word.parse().ok());
    }
    if found.url.is_none() && is_about(&["remote", "url", "repository"]) {
        let is_address = |word: &&str| {
            word.contains("://")
                || word.starts_with("git@")
                || (word.starts_with('/') && word.len() > 1)
        };
        words()
            .find(is_address)
            .into_iter()
            .for_each(|word| found.take_url(word));
    }
    if found.is_dirty.is_none() && is_about(&["working tree", "working_tree", "worktree", "dirty"])
    {
        let is_clean = |word: &str| ["clean", "no", "false"].contains(&&*word.to_lowercase());
        found.is_dirty = words().next().map(|word| !is_clean(word));
    }
}
