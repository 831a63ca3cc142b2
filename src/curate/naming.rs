//! Finds skills whose names say the same thing, such as `tdd` and `test-driven-development`.

use std::collections::HashMap;

use itertools::Itertools as _;

use super::minhash::{stable_hash, words};
use crate::skill::SkillId;

/// Words of a name that say nothing about the skill's job.
const FILLERS: [&str; 16] = [
    "a", "and", "best", "expert", "for", "guide", "helper", "pattern", "practice", "pro", "skill",
    "the", "to", "using", "with", "workflow",
];
/// Fewer initials than this stand for too many things.
const MIN_INITIALS: usize = 3;

/// Hashes of what a skill's name comes down to.
#[derive(Clone, Copy)]
pub(super) struct Naming {
    /// The name's words, in any order and without fillers.
    own: Option<u64>,
    /// The name that its initials spell.
    initials: Option<u64>,
}

impl Naming {
    pub(super) fn of(id: &SkillId) -> Self {
        let mut terms: Vec<_> = words(id.as_str()).map(singular).collect();
        terms.retain(|term| !FILLERS.contains(term));
        // A namesake has been given a number.
        terms.pop_if(|last| last.len() == 1 && last.parse::<u8>().is_ok());
        let initials: String = terms
            .iter()
            .filter_map(|term| term.chars().next())
            .collect();
        let key = |text: &str| stable_hash(text.bytes().map(u64::from));
        Self {
            own: (!terms.is_empty()).then(|| key(&terms.iter().sorted().join(" "))),
            initials: (initials.len() >= MIN_INITIALS).then(|| key(singular(&initials))),
        }
    }

    /// Says in words how two names are related, if they are.
    pub(super) fn relation(self, other: Self) -> Option<&'static str> {
        if self.own? == other.own? {
            Some("their names say the same")
        } else if self.initials == other.own || other.initials == self.own {
            Some("one's name is the initials of the other's")
        } else {
            None
        }
    }
}

fn singular(word: &str) -> &str {
    match word.strip_suffix('s') {
        Some(stem) if stem.len() > 2 && !stem.ends_with('s') => stem,
        _ => word,
    }
}

/// Returns keys with indexes, such that two skills have a key in common if their names are related.
pub(super) fn name_keys(all: &[Naming]) -> Vec<((u64, usize), usize)> {
    let mut keyed = Vec::new();
    let mut first_called = HashMap::new();
    for (index, naming) in all.iter().enumerate() {
        if let Some(own) = naming.own {
            keyed.push(((own, usize::MAX), index));
            first_called.entry(own).or_insert(index);
        }
    }
    // Two names with the same initials are not related, so each gets a key of its own.
    for (index, naming) in all.iter().enumerate() {
        if let Some(initials) = naming.initials
            && let Some(short) = first_called.get(&initials)
        {
            keyed.extend([((initials, index), index), ((initials, index), *short)]);
        }
    }
    keyed
}
