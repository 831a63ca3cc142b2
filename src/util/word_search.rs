//! Finds many words at once in a long text, in any letter case. Every byte of every skill passes through here.

use std::ops::Range;

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton as _, StateID};
use aho_corasick::dfa::DFA;

/// A list of words, each with a value that says what it means.
pub(crate) struct WordSearch<T> {
    automaton: DFA,
    start: StateID,
    meanings: Vec<T>,
}

/// One occurrence of a word.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Occurrence<T> {
    pub(crate) range: Range<usize>,
    pub(crate) meaning: T,
}

impl<T: Copy> WordSearch<T> {
    #[expect(clippy::expect_used, reason = "it fails only past billions of states")]
    pub(crate) fn new<'a>(words: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let (words, meanings): (Vec<_>, Vec<_>) = words.into_iter().unzip();
        let automaton = DFA::builder()
            .ascii_case_insensitive(true)
            .prefilter(false)
            .build(words)
            .expect("few words");
        Self {
            start: automaton.start_state(Anchored::No).expect("unanchored"),
            automaton,
            meanings,
        }
    }

    /// Returns all occurrences, those that overlap too, in the order of their ends.
    pub(crate) fn find_all(&self, text: &[u8]) -> Vec<Occurrence<T>> {
        // Each step of an automaton must wait for the one before. So the four quarters of the text are
        // searched side by side, and the processor overlaps their steps.
        let length = text.len() / 4;
        let mut found = Vec::new();
        let mut step = |state: &mut StateID, at: usize| {
            *state = self.automaton.next_state(Anchored::No, *state, text[at]);
            if self.automaton.is_special(*state) {
                self.add_words(*state, at + 1, &mut found);
            }
        };

        let mut states = [0, 1, 2, 3].map(|quarter| self.state_after(&text[..quarter * length]));
        let [first, second, third, last] = &mut states;
        for at in 0..length {
            step(first, at);
            step(second, at + length);
            step(third, at + 2 * length);
            step(last, at + 3 * length);
        }
        for at in 4 * length..text.len() {
            step(last, at);
        }
        found.sort_by_key(|occurrence| occurrence.range.end);
        found
    }

    /// The state depends only on as many of the last bytes as the longest word has.
    fn state_after(&self, text: &[u8]) -> StateID {
        let start = text.len().saturating_sub(self.automaton.max_pattern_len());
        let mut state = self.start;
        for byte in &text[start..] {
            state = self.automaton.next_state(Anchored::No, state, *byte);
        }
        state
    }

    #[cold]
    fn add_words(&self, state: StateID, end: usize, found: &mut Vec<Occurrence<T>>) {
        if !self.automaton.is_match(state) {
            return;
        }
        for index in 0..self.automaton.match_len(state) {
            let word = self.automaton.match_pattern(state, index);
            found.push(Occurrence {
                range: end - self.automaton.pattern_len(word)..end,
                meaning: self.meanings[word],
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_search_from_start_to_end_finds() {
        const WORDS: [&str; 4] = ["ab", "b", "abab", "bcabcab"];
        fn property(bytes: Vec<u8>) -> bool {
            let text: Vec<u8> = bytes
                .iter()
                .map(|byte| b"aAbBc"[usize::from(byte % 5)])
                .collect();
            let plain = aho_corasick::AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .build(WORDS)
                .unwrap();
            let expected = plain.find_overlapping_iter(&text).map(|word| Occurrence {
                range: word.range(),
                meaning: word.pattern().as_usize(),
            });
            WordSearch::new(WORDS.into_iter().zip(0..)).find_all(&text) == Vec::from_iter(expected)
        }
        crate::testing::check_many(500, property as fn(Vec<u8>) -> bool);
    }
}
