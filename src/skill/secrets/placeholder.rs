//! Tells a real credential from what a manual writes in its place.

/// Words that people put into a made-up credential. Each is long enough not to occur by chance.
const PLACEHOLDER_WORDS: [&str; 16] = [
    "example",
    "sample",
    "dummy",
    "fake",
    "mock",
    "placeholder",
    "redacted",
    "replace",
    "change",
    "insert",
    "your",
    "here",
    "xxxx",
    "test",
    "demo",
    "todo",
];

/// Parts of credentials that their providers print in their own documentation.
const DOCUMENTED_EXAMPLES: [&str; 9] = [
    // The UUIDs that every tutorial uses.
    "550e8400-e29b-41d4",
    "123e4567-e89b-12d3",
    // The well-known accounts of the emulators for Azure Storage and Cosmos DB.
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1",
    "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEH",
    // GitHub's guides to OAuth and to apps.
    "16C7e42F292c6912E7710c838347Ae178B4a",
    // The claims of the sample token at jwt.io, and of Supabase's local server.
    "eyJzdWIiOiIxMjM0NTY3ODkw",
    "eyJpc3MiOiJzdXBhYmFzZS1kZW1v",
    // The examples in the RFCs for OAuth 2 and for basic authentication.
    "2YotnFZFEjr1zCsicMWpAA",
    "QWxhZGRpbjpvcGVuIHNlc2FtZQ",
];

/// Keys that are meant to be published, or that reach only a provider's test mode.
const HARMLESS_PREFIXES: [&str; 6] = [
    "pk_",
    "pk.",
    "phc_",
    "sk_test_",
    "rk_test_",
    "sb_publishable_",
];

/// Words that make a key or token something other than a credential, as in `nextPageToken`.
const HARMLESS_NAMES: [&str; 25] = [
    "pub",
    "public",
    "publishable",
    "site",
    "anon",
    "cache",
    "idempotency",
    "partition",
    "sort",
    "primary",
    "object",
    "gpg",
    "page",
    "next",
    "continuation",
    "cursor",
    "sync",
    "csrf",
    "input",
    "output",
    "from",
    "quote",
    "sell",
    "buy",
    "mint",
];

/// The fewest characters of a credential that must not follow from those before them.
const MIN_UNPREDICTABLE: usize = 12;
/// The fewest different characters in a credential.
const MIN_DISTINCT: usize = 8;

pub(super) fn is_documented_example(text: &[u8]) -> bool {
    DOCUMENTED_EXAMPLES
        .iter()
        .any(|example| contains(text, example))
}

/// Whether `random`, which follows a provider's prefix, could have come from that provider.
pub(super) fn is_real_token(random: &[u8]) -> bool {
    !has_placeholder_word(random)
        && distinct_characters(random) >= MIN_DISTINCT
        && unpredictable_characters(random) >= MIN_UNPREDICTABLE
        && !reads_as_words(random)
}

/// Whether a value with no known prefix is a generated key, and not a name, a path or an
/// expression.
pub(super) fn is_real_value(value: &[u8]) -> bool {
    is_real_token(value)
        && (value.len() >= 32 || value.iter().any(u8::is_ascii_digit))
        && !value.ends_with(b"...")
        && !is_blockchain_address(value)
        && !HARMLESS_PREFIXES
            .iter()
            .any(|prefix| value.starts_with(prefix.as_bytes()))
}

fn is_blockchain_address(value: &[u8]) -> bool {
    value.len() == 42 && value.starts_with(b"0x")
}

/// Whether `name`, which stands before a word such as `Token` or `_KEY`, ends with a harmless word.
pub(super) fn is_harmless_name(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name).to_ascii_lowercase();
    let name = name.trim_end_matches(['_', '-']);
    HARMLESS_NAMES.iter().any(|word| name.ends_with(word))
}

/// Whether a password is somebody's own, and not a variable or a word such as `password123`.
pub(super) fn is_real_password(password: &[u8]) -> bool {
    let lower = password.to_ascii_lowercase();
    let names_itself = ["pass", "p@ss", "pwd", "secret", "token"]
        .iter()
        .any(|word| contains(&lower, word));
    !is_stand_in(password)
        && !names_itself
        && password.iter().any(u8::is_ascii_digit)
        && password.iter().any(u8::is_ascii_alphabetic)
        && !reads_as_words(password)
        && unpredictable_characters(password) >= 8
}

/// Whether `value` stands for a value that is given elsewhere, or that the reader is to fill in.
pub(crate) fn is_stand_in(value: &[u8]) -> bool {
    value.is_empty()
        || value.starts_with(b"$")
        || value.iter().any(|byte| b"<>{}[]()".contains(byte))
        || matches!(value, [b'%', .., b'%'])
        || ["...", "…", "***", "xxx"]
            .iter()
            .any(|mark| contains(value, mark))
        || has_placeholder_word(value)
}

fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

/// Looks for each word as people write it: in lower case, in upper case, or with a capital.
fn has_placeholder_word(text: &[u8]) -> bool {
    // The longer a real key is, the likelier it holds a short word by chance.
    let text = &text[..text.len().min(100)];
    PLACEHOLDER_WORDS.iter().any(|word| {
        let upper = word.to_ascii_uppercase();
        let capitalised = format!("{}{}", &upper[..1], &word[1..]);
        contains(text, word) || contains(text, &upper) || contains(text, &capitalised)
    })
}

fn distinct_characters(text: &[u8]) -> usize {
    let mut seen = [false; 256];
    for &byte in text {
        seen[usize::from(byte)] = true;
    }
    seen.into_iter().filter(|&is_seen| is_seen).count()
}

/// Counts the letters and digits that are in no run such as `abc`, `000`, `7890` or `a1b2c3d4`.
fn unpredictable_characters(text: &[u8]) -> usize {
    let characters: Vec<u8> = text
        .iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .map(u8::to_ascii_lowercase)
        .collect();
    let mut in_run = vec![false; characters.len()];
    mark_runs(&characters, 1, 3, &mut in_run);
    mark_runs(&characters, 2, 4, &mut in_run);
    in_run.into_iter().filter(|&is_in_run| !is_in_run).count()
}

/// Marks each `length` characters, `stride` apart, that repeat or count upwards.
fn mark_runs(characters: &[u8], stride: usize, length: usize, in_run: &mut [bool]) {
    let follows = |before: u8, after: u8| {
        after == before || after == before + 1 || (before == b'9' && after == b'0')
    };
    let span = stride * (length - 1);
    for first in 0..characters.len().saturating_sub(span) {
        let mut steps = (first..first + span).step_by(stride);
        if steps.all(|at| follows(characters[at], characters[at + stride])) {
            for at in (first..=first + span).step_by(stride) {
                in_run[at] = true;
            }
        }
    }
}

/// Whether `text` is mostly words, as `my-api-key-2024`, `AWS_SECRET_V2` and `config.oauth2Client`
/// are.
///
/// A word is a run of letters in one case, perhaps after a capital, that has a vowel and could be
/// spoken. Few such runs come about by chance.
fn reads_as_words(text: &[u8]) -> bool {
    // Capitals with nothing between them, as in an AWS key, show no boundary of any word.
    if text
        .iter()
        .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
    {
        return false;
    }
    let mut in_words = 0;
    let mut start = 0;
    while start < text.len() {
        let rest = &text[start..];
        let length = match rest {
            [first, second, ..] if first.is_ascii_alphabetic() && second.is_ascii_lowercase() => {
                1 + rest[1..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_lowercase())
                    .count()
            }
            _ => rest
                .iter()
                .take_while(|byte| byte.is_ascii_uppercase())
                .count()
                .max(1),
        };
        if is_word(&rest[..length]) {
            in_words += length;
        }
        start += length;
    }
    let count = |is_counted: fn(&u8) -> bool| text.iter().filter(|byte| is_counted(byte)).count();
    let letters = count(u8::is_ascii_alphabetic);
    let digits = count(u8::is_ascii_digit);
    // A name may end with a year or a version.
    let is_only_words = in_words * 10 >= letters * 8 && digits <= 4;
    is_only_words || in_words * 10 >= (letters + digits) * 7
}

fn is_word(letters: &[u8]) -> bool {
    let is_vowel = |letter: &u8| b"aeiouy".contains(&letter.to_ascii_lowercase());
    let longest_without_vowel = letters.split(is_vowel).map(<[u8]>::len).max().unwrap_or(0);
    let vowels = letters.iter().filter(|letter| is_vowel(letter)).count();
    letters.len() >= 3 && vowels * 5 >= letters.len() && longest_without_vowel <= 4
}
