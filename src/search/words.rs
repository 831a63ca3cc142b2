//! Text to terms, in any script. Nothing in a query is syntax.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

use crate::util::text::flattened;

/// Longer runs are hashes and encoded data.
const MAX_WORD: usize = 48;
/// Bytes of a prompt that are read, half from each end: a question stands before or after what
/// was pasted.
const MAX_QUERY: usize = 4000;

static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about above after again all also am an and any are as at be because been before being \
     between both but by can could d did do does doing don done down during each few for from \
     further had has have having he her here him his how i if in into is it its just let lets ll m \
     me more most my no nor not now of off on once only or other others our out over own please re \
     s same she should so some such t than that the their them then there these they this those \
     through to too under until up us ve very was we were what when where which while who whom why \
     will with would you your"
        .split_whitespace()
        .collect()
});

/// It remembers stems, since most words of a text have been seen before.
pub(super) struct Analyzer {
    stemmer: Stemmer,
    stems: HashMap<String, String>,
}

impl Analyzer {
    pub(super) fn new() -> Self {
        Self {
            stemmer: Stemmer::new(Algorithm::English),
            stems: HashMap::new(),
        }
    }

    /// Calls `visit` with each word that counts, and its term.
    pub(super) fn each_term(&mut self, text: &str, mut visit: impl FnMut(&str, &str)) {
        let mut text = folded(text);
        for (symbols, word) in [("c++", "cpp"), ("c#", "csharp"), ("f#", "fsharp")] {
            text = if text.contains(symbols) {
                text.replace(symbols, &format!("{word} "))
            } else {
                text
            };
        }
        each_word(&text, |word| match self.stems.get(word) {
            Some(stem) => visit(word, stem),
            None if word.len() > MAX_WORD || STOP_WORDS.contains(word) => {}
            None => {
                let stem = self.stemmer.stem(word).into_owned();
                visit(word, &stem);
                self.stems.insert(word.into(), stem);
            }
        });
    }

    /// The terms of `text`, and those of its neighbouring pairs, each followed by a space.
    pub(super) fn terms_and_pairs(&mut self, text: &str) -> [String; 2] {
        let (mut terms, mut pairs, mut last) = (String::new(), String::new(), None);
        self.each_term(text, |_, term| {
            terms.extend([term, " "]);
            let hash = hash(term);
            if let Some(last) = last.replace(hash) {
                pairs.extend(pair_term(last, hash).into_iter().chain([' ']));
            }
        });
        [terms, pairs]
    }
}

/// Lower case and compatibility forms, with Latin letters bare of their accents.
fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut is_latin = false;
    let bare = text.nfkd().filter(|c| {
        let is_mark = is_combining_mark(*c);
        is_latin = if is_mark { is_latin } else { c.is_ascii() };
        !(is_mark && is_latin)
    });
    bare.nfc().flat_map(char::to_lowercase).collect()
}

/// Scripts that put no space between words, or join particles to them.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0e00}'..='\u{0eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3040}'..='\u{30ff}' // Kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
    )
}

/// Runs of letters and digits. Those of unspaced scripts give overlapping pairs of characters.
fn each_word(text: &str, mut visit: impl FnMut(&str)) {
    let is_inside = |c: char| c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c));
    for mut run in text.split(|c| !is_inside(c)) {
        while let Some(first) = run.chars().next() {
            let end = run
                .find(|c| is_unspaced(c) != is_unspaced(first))
                .unwrap_or(run.len());
            let (word, rest) = run.split_at(end);
            if is_unspaced(first) && word.len() > first.len_utf8() {
                let seconds = word.char_indices().skip(1).map(|(at, c)| at + c.len_utf8());
                word.char_indices()
                    .zip(seconds)
                    .for_each(|((from, _), to)| visit(&word[from..to]));
            } else {
                visit(word);
            }
            run = rest;
        }
    }
}

/// FNV-1a. The index keeps these, so it must not be a hash that may change with the compiler.
fn hash(term: &str) -> u64 {
    term.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// 24 bits stand for a pair of terms, which bounds the dictionary however many skills there are.
fn pair_term(first: u64, second: u64) -> [char; 4] {
    let mixed = (first.rotate_left(23) ^ second).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    [58, 52, 46, 40].map(|shift| char::from(b'0' + (mixed >> shift & 63) as u8))
}

/// The two ends of a long text, `size` bytes in all.
pub(crate) fn excerpt(text: &str, size: usize) -> Cow<'_, str> {
    if text.len() <= size {
        return text.into();
    }
    // Models are shown excerpts, and a secret that has been cut can no longer be recognised.
    let text = &*crate::skill::secrets::redact(text);
    if text.len() <= size {
        return text.to_owned().into();
    }
    let (start, end) = (
        boundary(text, size / 2),
        boundary(text, text.len() - size / 2),
    );
    format!("{}\n{}", &text[..start], &text[end..]).into()
}

/// The last place at or before `at` where a character begins.
pub(super) fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len()))
        .rfind(|at| text.is_char_boundary(*at))
        .unwrap_or(0)
}

/// The start of `text`, on one line.
pub(super) fn start_of(text: &str, size: usize) -> String {
    let mut line = flattened(&text[..boundary(text, 4 * size)]);
    line.truncate(boundary(&line, size));
    line
}

/// What is asked for. Saying a word twice adds nothing.
pub(crate) struct Query {
    pub(crate) text: String,
    /// Each word as it was first spelled, with its term.
    pub(super) words: Vec<(String, String)>,
    pub(super) pairs: BTreeSet<String>,
}

impl Query {
    pub(crate) fn new(prompt: &str) -> Self {
        let (text, mut analyzer) = (excerpt(prompt, MAX_QUERY).into_owned(), Analyzer::new());
        let (mut words, mut seen) = (Vec::new(), HashSet::new());
        analyzer.each_term(&text, |word, term| {
            words.extend(
                seen.insert(term.to_owned())
                    .then(|| (word.into(), term.into())),
            );
        });
        let [_, pairs] = analyzer.terms_and_pairs(&text);
        Self {
            text,
            words,
            pairs: pairs.split_whitespace().map(String::from).collect(),
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.words.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let [terms, _] = Analyzer::new().terms_and_pairs(text);
        terms
    }

    #[test]
    fn every_script_gives_terms() {
        assert_eq!(
            terms("Merging the PDF-files: +(a OR b)*"),
            "merg pdf file b "
        );
        assert_eq!(terms("C++17, C# or C"), "cpp 17 csharp c ");
        assert_eq!(terms("Café ＰＤＦ"), terms("cafe pdf"));
        assert_eq!(terms("Отчёт हिन्दी"), "отчёт हिन्दी ");
        assert_eq!(terms("PDFの変換 表"), "pdf の変 変換 表 ");
        assert_eq!(terms("번역을"), "번역 역을 ");
    }

    #[test]
    fn a_long_prompt_is_read_at_both_ends() {
        let query = Query::new(&format!("kettle {} teapot", "é ".repeat(100_000)));
        let words: Vec<_> = query.words.iter().map(|(word, _)| word).collect();
        assert_eq!(words, ["kettle", "e", "teapot"]);
    }
}
