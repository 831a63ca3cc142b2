//! Text to terms, in any script. Nothing in a query is syntax.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use itertools::Itertools as _;
use regex::Regex;
use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

use crate::util::text::flattened;

/// The longest word that is indexed, in bytes. Longer runs are hashes and encoded data.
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

/// Short forms, each with the word that it stands for. Both get the same term.
const ABBREVIATIONS: [(&str, &str); 20] = [
    ("a11y", "accessibility"),
    ("auth", "authentication"),
    ("config", "configuration"),
    ("db", "database"),
    ("deps", "dependencies"),
    ("dockerfile", "docker"),
    ("docs", "documentation"),
    ("env", "environment"),
    ("excel", "xlsx"),
    ("golang", "go"),
    ("i18n", "internationalization"),
    ("js", "javascript"),
    ("k8s", "kubernetes"),
    ("mongo", "mongodb"),
    ("perf", "performance"),
    ("postgres", "postgresql"),
    ("powerpoint", "pptx"),
    ("py", "python"),
    ("repo", "repository"),
    ("ts", "typescript"),
];

/// Turns text into stemmed terms. It caches them, since most words have been seen before.
pub(super) struct Analyzer {
    stemmer: Stemmer,
    /// The term for each word that has been seen, which is `None` for a stop word.
    terms: foldhash::HashMap<Box<str>, Option<Box<str>>>,
}

impl Analyzer {
    pub(super) fn new() -> Self {
        Self {
            stemmer: Stemmer::new(Algorithm::English),
            terms: foldhash::HashMap::default(),
        }
    }

    /// Calls `visit` with each word of `text` and its term, except for stop words and overlong
    /// words.
    pub(super) fn each_term(&mut self, text: &str, mut visit: impl FnMut(&str, &str)) {
        let text = join_prefixes(spell_out_symbols(text.to_ascii_lowercase()));
        // Most of any text is ASCII, which needs none of the slow rules for other scripts.
        for run in text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric()) {
            if !run.is_ascii() {
                each_word(&folded(run), |word| self.visit_word(word, &mut visit));
            } else if !run.is_empty() {
                self.visit_word(run, &mut visit);
            }
        }
    }

    fn visit_word(&mut self, word: &str, visit: &mut impl FnMut(&str, &str)) {
        match self.terms.get(word) {
            Some(Some(term)) => visit(word, term),
            Some(None) => {}
            None if word.len() > MAX_WORD => {}
            None if STOP_WORDS.contains(word) => {
                self.terms.insert(word.into(), None);
            }
            None => {
                let abbreviation = ABBREVIATIONS.iter().find(|(short, _)| *short == word);
                let whole_word = abbreviation.map_or(word, |(_, long)| long);
                let term: Box<str> = self.stemmer.stem(whole_word).into();
                visit(word, &term);
                self.terms.insert(word.into(), Some(term));
            }
        }
    }

    /// Returns the distinct terms of `text`.
    pub(super) fn distinct_terms(&mut self, text: &str) -> BTreeSet<String> {
        let mut terms = BTreeSet::new();
        self.each_term(text, |_, term| {
            if !terms.contains(term) {
                terms.insert(term.into());
            }
        });
        terms
    }

    /// Returns the terms of `text`, and up to `max_pairs` of its first pairs.
    pub(super) fn analyze(&mut self, text: &str, max_pairs: usize) -> AnalyzedText {
        let mut terms = String::with_capacity(text.len());
        let mut pairs = String::new();
        let mut pair_count = 0;
        let mut previous = None;
        self.each_term(text, |_, term| {
            terms.push_str(term);
            terms.push(' ');
            if pair_count == max_pairs {
                return;
            }
            let current = hash(term);
            if let Some(previous) = previous {
                pairs.extend(pair_term(previous, current));
                pairs.push(' ');
                pair_count += 1;
            }
            previous = Some(current);
        });
        AnalyzedText { terms, pairs }
    }
}

/// Turns the names of languages that are written with symbols into words. `text` is in lower case.
fn spell_out_symbols(mut text: String) -> String {
    static DOT_NET: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"(?-u:\B)\.net(?-u:\b)"));

    for (symbols, word) in [("c++", "cpp "), ("c#", "csharp "), ("f#", "fsharp ")] {
        if text.contains(symbols) {
            text = text.replace(symbols, word);
        }
    }
    if text.contains(".net")
        && let Ok(dot_net) = &*DOT_NET
    {
        text = dot_net.replace_all(&text, "dotnet").into_owned();
    }
    text
}

/// Makes "re-render" the word "rerender", which is not about rendering. `text` is in lower case.
fn join_prefixes(text: String) -> String {
    static PREFIX: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)re-"));

    if text.contains("re-")
        && let Ok(prefix) = &*PREFIX
    {
        return prefix.replace_all(&text, "re").into_owned();
    }
    text
}

/// A text as the index takes it. In both fields, each term is followed by a space.
pub(super) struct AnalyzedText {
    pub(super) terms: String,
    /// A term for each pair of neighbouring words.
    pub(super) pairs: String,
}

/// Converts `text` to lower case and compatibility forms, and strips accents from Latin letters.
fn folded(text: &str) -> String {
    let mut follows_ascii = false;
    let unaccented = text.nfkd().filter(|c| {
        if is_combining_mark(*c) {
            return !follows_ascii;
        }
        follows_ascii = c.is_ascii();
        true
    });
    unaccented.nfc().flat_map(char::to_lowercase).collect()
}

/// Whether `c` is of a script that puts no space between words, or joins particles to them.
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

/// Calls `visit` with each run of letters and digits. A run in an unspaced script is split into
/// overlapping pairs of characters.
fn each_word(text: &str, mut visit: impl FnMut(&str)) {
    let is_inside = |c: char| c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c));
    for mut run in text.split(|c| !is_inside(c)) {
        while let Some(first) = run.chars().next() {
            let end = run
                .find(|c| is_unspaced(c) != is_unspaced(first))
                .unwrap_or(run.len());
            let (word, rest) = run.split_at(end);
            if is_unspaced(first) && word.len() > first.len_utf8() {
                each_bigram(word, &mut visit);
            } else {
                visit(word);
            }
            run = rest;
        }
    }
}

/// Calls `visit` with each overlapping pair of characters in `word`.
fn each_bigram(word: &str, visit: &mut impl FnMut(&str)) {
    for ((start, _), (second_start, second)) in word.char_indices().tuple_windows() {
        visit(&word[start..second_start + second.len_utf8()]);
    }
}

/// Hashes a term with FNV-1a. The index stores these hashes, so they must not change with the
/// compiler.
fn hash(term: &str) -> u64 {
    term.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// Returns the term for a pair of hashed terms. It has 24 bits, which bounds the dictionary however
/// many skills there are.
fn pair_term(first: u64, second: u64) -> [char; 4] {
    let mixed = (first.rotate_left(23) ^ second).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    [58, 52, 46, 40].map(|shift| char::from(b'0' + (mixed >> shift & 63) as u8))
}

/// Shortens a long text to its two ends, about `size` bytes in all.
pub(crate) fn excerpt(text: &str, size: usize) -> Cow<'_, str> {
    if text.len() <= size {
        return text.into();
    }
    // Models are shown excerpts, and a secret that has been cut can no longer be recognised.
    let text = &*crate::skill::secrets::redact(text);
    if text.len() <= size {
        return text.to_owned().into();
    }
    let start = boundary(text, size / 2);
    let end = boundary(text, text.len() - size / 2);
    format!("{}\n{}", &text[..start], &text[end..]).into()
}

/// Returns the last character boundary of `text` at or before `offset`.
pub(super) fn boundary(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len()))
        .rfind(|index| text.is_char_boundary(*index))
        .unwrap_or(0)
}

/// Returns up to `size` bytes from the start of `text`, on one line.
pub(super) fn start_of(text: &str, size: usize) -> String {
    let mut line = flattened(&text[..boundary(text, 4 * size)]);
    line.truncate(boundary(&line, size));
    line
}

/// A word of a query.
pub(super) struct QueryWord {
    /// The word as it first appears, folded but not stemmed.
    pub(super) spelling: String,
    /// The stem under which the index has the word.
    pub(super) term: String,
}

/// An analysed prompt. Saying a word twice adds nothing.
pub(crate) struct Query {
    /// The prompt, or its two ends if it is long.
    pub(crate) text: String,
    pub(super) words: Vec<QueryWord>,
    /// The terms for the prompt's pairs of neighbouring words.
    pub(super) pairs: BTreeSet<String>,
}

impl Query {
    pub(crate) fn new(prompt: &str) -> Self {
        let text = excerpt(prompt, MAX_QUERY).into_owned();
        let mut analyzer = Analyzer::new();
        let mut words = Vec::new();
        let mut seen = HashSet::new();
        analyzer.each_term(&text, |word, term| {
            if seen.insert(term.to_owned()) {
                words.push(QueryWord {
                    spelling: word.into(),
                    term: term.into(),
                });
            }
        });
        let pairs = analyzer.analyze(&text, usize::MAX).pairs;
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
        Analyzer::new().analyze(text, 0).terms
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
    fn an_abbreviation_is_the_word_that_it_stands_for() {
        assert_eq!(terms("K8s, Postgres"), terms("Kubernetes, PostgreSQL"));
        assert_eq!(terms("(.NET) example.net"), "dotnet exampl net ");
    }

    #[test]
    fn a_prefix_belongs_to_its_word_with_a_hyphen_or_without() {
        assert_eq!(
            terms("Re-renders, pre-commit"),
            terms("rerender pre commit")
        );
    }

    #[test]
    fn a_long_prompt_is_read_at_both_ends() {
        let query = Query::new(&format!("kettle {} teapot", "é ".repeat(100_000)));
        let words: Vec<_> = query.words.iter().map(|word| &word.spelling).collect();
        assert_eq!(words, ["kettle", "e", "teapot"]);
    }
}
