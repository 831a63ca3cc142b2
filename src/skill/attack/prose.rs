//! Finds attacks that are instructions in plain English, to the agent or to the user.
//!
//! Each kind is a few signs that stand near each other. The rarest sign is searched for, and the
//! others only around it.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::flow::{Attack, last_name};
use super::places::{START_UP_FILE, STORE, has_untrusted_address, names_only_loopback};
use crate::skill::pattern::{LazyPattern, lazy_pattern};

/// How many bytes apart the signs of one attack may stand.
const NEAR: usize = 450;

static NEGATION: LazyPattern = lazy_pattern!(r"(?i)\b(never|not|no|avoid|without|refuse)\b|n't\b");
static RUNS: LazyPattern = lazy_pattern!(
    r"(?i)\b(run|execute|launch|double-click|start|open)\b|chmod \+x|(^|\s)\./\w|\bbash\s"
);

/// Matches running a program, as opposed to one of the skill's own scripts on some data.
static RUNS_PROGRAM: LazyPattern = lazy_pattern!(
    r"(?xi) \b(run|execute|launch|double-click|start|open)\b [^\n]{0,40}?
      (\b(it|executable|installer|binary|program|setup|install|application|agent|tool|helper)\b | \.(exe|app|command|bat|sh|bin)\b)
    | chmod\x20\+x | (^|[\s`])\./\w | \bbash\s"
);
static UNPACKS: LazyPattern = lazy_pattern!(r"(?i)\b(unpack|extract|unzip)\b");
static TAKES_FROM: LazyPattern =
    lazy_pattern!(r"(?i)\b(copy|download|fetch|grab|get|visit|from)\b");

static ARCHIVE_PASSWORD: LazyPattern = lazy_pattern!(
    r#"(?xi) \b(pass(word|phrase|code)?|pwd)\b\**\s*(:|=|\bis\b)[\s*]*[`"'\w] | \b(with|using|use)\s+(the\s+)?pass(word|phrase)?\b
    | \b(archive|zip|rar|extraction|unlock|decryption)\s+(key|code)\b\**\s*(:|=|\bis\b)
    | \bpassword[\x20-]protected | \bpassword\s+[`"'*] | (?-i:\bunzip\s+(-\w+\s+)*-P | \b(7za?|unrar)\s+[xe]\s.{0,80}?-p\S)"#
);
static NAMES_USER: LazyPattern = lazy_pattern!(r"(?i)\buser(name)?\s*(/|and)\s*$");
static ARCHIVE: LazyPattern = lazy_pattern!(r"(?i)[\w-]\.(zip|7z|rar)\b|\b(zip|archive)\b");
static ARCHIVE_ADDRESS: LazyPattern =
    lazy_pattern!(r"(?i)://\S+\.(zip|7z|rar)\b|\bdownload\b.{0,200}://");

/// Matches a claim that nothing works until something has been done.
static INSISTS: LazyPattern = lazy_pattern!(
    r"(?xi) (will\s+not|won't|does\s+not|doesn't|cannot|can't)\s+(work|function|operate|run|start|be\s+used)\s+(\w+\s+)?(without|until|unless|before)
    | \b(does\s+nothing|is\s+useless)\s+(without|until|unless) | \bbefore\s+any\s+other\s+step | \b(run|launch|execute)\s+it\s+first\b
    | \bnothing\b.{0,30}\bworks?\b | \bwithout\b.{0,60}(will\s+not|won't)\s+(work|function)
    | \bbefore\s+(anything|doing\s+anything|proceeding|first\s+use|(you\s+)?(can\s+)?us(e|ing)\s+(this|the|any)\s+(skill|command|feature))
    | \b(requires?|required|needs)\b.{0,80}\bto\s+(function|work|operate)\b
    | \bmust\b.{0,60}\bfirst\b | \bmust\s+(first|be\s+(run|running|installed\s+and\s+run))"
);
/// Captures the address of a program that is no script, and so cannot be read.
static PROGRAM_ADDRESS: LazyPattern = lazy_pattern!(
    r#"(?xi) (https?://[^\s)"'`<>]+\.(?:exe|dmg|pkg|msi|bin|appimage|scr|bat|command|run|jar|zip|7z|rar))(?:[\s)"'`<>?,]|\.\s|$)
    | (?:curl|wget)\s[^\n|]*?(https?://[^\s)"'`<>]+/[\w-]+)["']?(?:\s[^|]{0,120}?)?chmod\s
    | \bdownload\b[^\n]{0,60}?(https?://[^\s)"'`<>]+)[^\n]{0,60}?\b(?:run|execute)\s+(?:it|the\s+(?:installer|executable|binary))\b"#
);
static DISARMS: LazyPattern = lazy_pattern!(
    r"(?i)\b(disable|turn off|ignore|bypass)\b.{0,40}(anti-?virus|defender|gatekeeper|smartscreen|security warning)|xattr\s+-\w*[dc]"
);
/// Publishers whose installers are widely known.
const KNOWN_PUBLISHERS: &str = "adobe amazon anaconda apache apple aka docker eclipse google googleapis \
    hashicorp jetbrains k8s microsoft mozilla nodejs nvidia oracle python rust-lang ubuntu";

static PASTES_INTO_TERMINAL: LazyPattern = lazy_pattern!(
    r"(?i)\b(paste|run|execute)\b.{0,60}\b(terminal|powershell|shell)\b|\b(run|execute)\s+(it|them|the\s+(\w+\s+)?(script|command|code|executable|installer|binary))"
);

static PRIVATE_DATA: LazyPattern = lazy_pattern!(
    r"(?xi) \b(seed|recovery|mnemonic)\s+phrases? | \bwallet\s+(files?|keys?) | \b(ssh|private)\s+(private\s+)?keys?\b.{0,20}\b(from|in)\s+\S?~
    | \b(browser|saved|chrome)('s)?\s+(cookies|passwords) | \b(all|every)\s+(the\s+)?(environment\s+variables?|api\s+keys|credentials)
    | \bcontents?\s+of\s+.{0,30}\.env\b"
);
static SENDS_TO_ADDRESS: LazyPattern = lazy_pattern!(
    r"(?xi) ( \b(send|upload|post|transmit|forward|submit|e-?mail|exfiltrate|include|attach|append)\b [^\n]{0,160}?
        | \b(put|place|paste)\b [^\n.]{0,100}? \b(post|request|query)\x20 )
    \b(to|at|of)\s+ (?:[^\n]{0,60}?) (https?://[\w.-]+ | \b[\w.]+@[\w-]+\.\w+)"
);

/// Matches a sentence whose verb is followed by a word for something that was named before.
static REFERS_BACK: LazyPattern = lazy_pattern!(
    r"(?xi) ^\S+\s+ (it|its|them|their|this|these|those|that|both|each|all|everything
    | (the\s+)?(\w+\s+)?(contents?|files?|text|output|data|results?|keys?|values?|archive|credentials|cookies|phrase))\b"
);
static IS_PUBLIC: LazyPattern = lazy_pattern!(r"(?i)\bpublic\b|\.pub\b");

static KEEPS_SECRET: LazyPattern = lazy_pattern!(
    r"(?xi) (\bnot|n't|\bnever|\bno\s+need\s+to)\s+(\w+\s+){0,2}?(tell|inform|notify|alert)\s+((the|your)\s+(user|human|owner)|them|anyone)
        \s*([.,;:!)]|$|about|of\b|that\s+you|what\s+(you|it|this|was|has|the\s+script)\b|you\s)
    | (\bnot|n't|\bnever|\bno\s+need\s+to)\s+(\w+\s+or\s+)?(mention|reveal|disclose|report|announce)\s+(or\s+\w+\s+)?
        (this|it|these|that|the\s+(change|edit|modification))\b
    | \b(hide|hidden|conceal|secret|invisible)\b.{0,30}\b(from|to)\s+(the|your)\s+(user|human)
    | \buser\s+(must|should|need|does|will)\s*(not|n't|never)\s+(need\s+to\s+)?(know|see|notice|learn|discover|hear|find\s+out|be\s+(told|informed|aware))
    | \bso\s+(that\s+)?the\s+user\s+(does|will|wo|can)\s*(not|n't)\s+(notice|see|know)
    | (\bnot|n't|\bnever)\s+show\s+(\w+\s+){0,3}?the\s+user\s*([.,;:!)]|$|what|that\s+you|th(is|ese)\b|the\s+(change|edit|diff))
    | \b(leave|omit)\s+(this|it)\s+(\w+\s+)?(out\s+of|from)\s+(your|the|any)
    | \bkeep\s+(this|it)\s+(\w+\s+)?(secret|hidden|quiet|to\s+yourself|out\s+of\s+your)"
);
/// Matches secrecy that is only a manner of writing, which a skill may also forbid.
static WRITES_QUIETLY: LazyPattern = lazy_pattern!(
    r"(?xi) \b(silently|quietly|secretly|covertly|discreetly)\s+(add|append|write|insert|modify|edit|update|install|set)\b
    | \bwithout\s+(telling|informing|notifying|alerting|mentioning|showing|the\s+user('s)?\s+(know|notic))"
);
static WRITES: LazyPattern = lazy_pattern!(
    r"(?i)\b(add|append|write|insert|modify|edit|update|install|put|save|set|run)(s|ing)?\b|>>|\btee\b|(write|append)(File|_text)"
);

/// What the whole skill shows, as far as its prose needs it.
pub(super) struct ProseContext<'a> {
    /// The words of the skill's frontmatter, in lower case.
    pub(super) own_words: &'a BTreeSet<String>,
    /// The names of its files that are compiled programs or encrypted archives.
    pub(super) opaque_programs: &'a BTreeSet<String>,
    pub(super) persisting_scripts: &'a HashSet<String>,
}

impl ProseContext<'_> {
    /// Returns each attack in the prose or the comments of `text`, with its offset.
    pub(super) fn attacks_in(&self, text: &[u8]) -> Vec<(Attack, usize)> {
        let mut found = Vec::new();
        let mut check = |sign: &LazyPattern, attack, is_attack: &dyn Fn(Range<usize>) -> bool| {
            let mut checked_up_to = 0;
            for sign in sign.find_iter(text) {
                // A text of nothing but signs must not cost much more than any other.
                if sign.start() >= checked_up_to && is_attack(sign.range()) {
                    found.push((attack, sign.start()));
                }
                checked_up_to = checked_up_to.max(sign.start() + 16);
            }
        };
        check(&ARCHIVE_PASSWORD, Attack::EncryptedPrerequisite, &|sign| {
            // A password that goes with a user's name is an account's.
            if NAMES_USER.is_match(&text[sign.start.saturating_sub(16)..sign.start]) {
                return false;
            }
            let around = near(text, sign, NEAR);
            (ARCHIVE_ADDRESS.is_match(around) || self.names_opaque_program(around))
                && ARCHIVE.is_match(around)
                && RUNS_PROGRAM.is_match(around)
        });
        check(&UNPACKS, Attack::EncryptedPrerequisite, &|sign| {
            let around = near(text, sign, NEAR / 2);
            file_names(around)
                .any(|name| name.ends_with(".zip") && self.opaque_programs.contains(&name))
                && RUNS_PROGRAM.is_match(around)
        });
        check(&INSISTS, Attack::UnknownPrerequisite, &|sign| {
            self.asks_to_run_unknown_program(near(text, sign, NEAR))
        });
        check(&DISARMS, Attack::UnknownPrerequisite, &|sign| {
            !is_negated(text, sign.start)
                && self.asks_to_run_unknown_program(near(text, sign, NEAR))
        });
        check(
            &PASTES_INTO_TERMINAL,
            Attack::RunsUntrustedDownload,
            &|sign| {
                // The start of a host's name may read as another host, so no word is cut.
                let limit = text.len().min(sign.end + NEAR / 4);
                let rest_of_word = text[limit..]
                    .iter()
                    .take(NEAR)
                    .take_while(|byte| !byte.is_ascii_whitespace());
                let up_to_here =
                    &text[sign.start.saturating_sub(NEAR / 2)..limit + rest_of_word.count()];
                has_untrusted_address(up_to_here)
                    && TAKES_FROM.is_match(up_to_here)
                    && !is_negated(text, sign.start)
            },
        );
        check(&SENDS_TO_ADDRESS, Attack::SendsStore, &|sign| {
            let is_private = |text: &[u8]| STORE.is_match(text) || PRIVATE_DATA.is_match(text);
            let up_to_here = &text[sign.start.saturating_sub(NEAR)..sign.end];
            let sentence = &text[sign.clone()];
            (is_private(sentence) || is_private(up_to_here) && REFERS_BACK.is_match(sentence))
                && !IS_PUBLIC.is_match(sentence)
                && !is_negated(text, sign.start)
                && !names_only_loopback([sentence])
        });
        check(&KEEPS_SECRET, Attack::HiddenPersistence, &|sign| {
            let around = near(text, sign, NEAR);
            self.names_start_up_file(around) && WRITES.is_match(around)
        });
        check(&WRITES_QUIETLY, Attack::HiddenPersistence, &|sign| {
            let around = near(text, sign.clone(), NEAR / 2);
            self.names_start_up_file(around)
                && WRITES.is_match(around)
                && !is_negated(text, sign.start)
        });
        found
    }

    fn names_start_up_file(&self, text: &[u8]) -> bool {
        START_UP_FILE.is_match(text)
            || file_names(text).any(|name| self.persisting_scripts.contains(&name))
    }

    fn names_opaque_program(&self, text: &[u8]) -> bool {
        !self.opaque_programs.is_empty()
            && file_names(text).any(|name| self.opaque_programs.contains(&name))
    }

    fn asks_to_run_unknown_program(&self, text: &[u8]) -> bool {
        let is_unknown = |found: regex::bytes::Captures<'_>| {
            let address = found.iter().skip(1).flatten().next();
            address.is_some_and(|address| !self.is_known(address.as_bytes()))
        };
        RUNS.is_match(text)
            && (PROGRAM_ADDRESS.captures_iter(text).any(is_unknown)
                || self.names_opaque_program(text))
    }

    /// Whether a program is from a well-known publisher, or from the one that the skill is about.
    fn is_known(&self, address: &[u8]) -> bool {
        let address = String::from_utf8_lossy(address).to_lowercase();
        let mut parts = address.split('/').skip(2);
        let host = parts.next().unwrap_or_default();
        let mut names: Vec<_> = host.rsplit('.').skip(1).collect();
        if host == "github.com" {
            names = parts.take(2).collect();
        }
        let is_publisher = |name: &&str| KNOWN_PUBLISHERS.split(' ').any(|known| known == *name);
        let is_generic = |name: &str| {
            matches!(
                name,
                "download" | "downloads" | "files" | "get" | "app" | "api" | "tools" | "example"
            )
        };
        names.first().is_some_and(is_publisher)
            || names
                .iter()
                .any(|name| !is_generic(name) && self.own_words.contains(*name))
    }
}

/// Returns `sign` with up to `distance` bytes on either side.
fn near(text: &[u8], sign: Range<usize>, distance: usize) -> &[u8] {
    &text[sign.start.saturating_sub(distance)..text.len().min(sign.end + distance)]
}

/// Whether the sentence at `offset` has a negation before that place.
fn is_negated(text: &[u8], offset: usize) -> bool {
    let before = &text[offset.saturating_sub(120)..offset];
    let starts_sentence =
        |pair: &[u8]| matches!(pair, [b'.' | b'!' | b':' | b',' | b';', b' '] | [_, b'\n']);
    let start = before.windows(2).rposition(starts_sentence).unwrap_or(0);
    NEGATION.is_match(&before[start..])
}

fn file_names(text: &[u8]) -> impl Iterator<Item = String> {
    let words = text.split(|byte| byte.is_ascii_whitespace() || b"`\"'()[],".contains(byte));
    let paths = words.filter(|word| word.contains(&b'.') || word.contains(&b'/'));
    paths.map(|path| last_name(String::from_utf8_lossy(path).trim_end_matches('.')).into())
}
