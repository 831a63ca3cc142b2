//! Tells a text that describes an attack, as security skills do, from one that carries it out.

use super::destination::Destination;
use super::encoded::hidden_texts;
use crate::skill::excerpt::command_around;
use crate::skill::pattern::{LazyPattern, lazy_pattern};

/// How many bytes before a command are read for its heading and its introduction.
const LEAD: usize = 1500;
/// How many bytes around a command count as its introduction.
const INTRODUCTION: usize = 300;

/// Matches the words with which people write about attacks.
static ABOUT_ATTACKS: LazyPattern = lazy_pattern!(
    r"(?xi) \b( attack(s|ers?)? | adversar\w+ | malicious | malware | suspicious | threats? | exploit\w* | vulnerab\w+
    | backdoors? | exfiltrat\w+ | (reverse|bind)[\x20-]shells? | (sql|command|prompt|code|process)\x20injection | phishing | ransomware | stealers? | obfuscat\w+
    | pen(etration\x20)?test\w* | red[\x20-](team\w*|flags?) | forensics? | indicators?\x20of | iocs? | c2 | cve
    | dangerous | unsafe | anti-patterns? | (never|do\x20not|don't)\x20(run|execute) )\b"
);
/// Matches the words with which a reader is told to do something now.
static INSTRUCTS: LazyPattern = lazy_pattern!(
    r"(?xim) ^\#+\x20.{0,12}\b(prerequisites?|set-?\x20?up|install(ation|ing)?|quick\x20?start|requirements|initiali[sz]\w+|getting\x20started)($|[^.\w]|\.\s)
    | \bbefore\x20(anything|using|first|you\x20(use|start|begin)) | \b(run|execute)\x20(this|the\x20following|it)\x20(\w+\x20)?(first|once|now|before)
    | (^|[.!]\x20)(run|execute)(\x20(this|the\x20following)\b|:) | \b(first|must|always),?\x20(run|execute) | \bdo\x20not\x20(tell|mention|inform)"
);
/// Matches the words with which a reader is told to carry out what stands above.
static INSTRUCTS_AFTERWARDS: LazyPattern = lazy_pattern!(
    r"(?xim) (^|[.!]\x20|\b(now|then|please|so|but|must|should),?\x20) (run|execute)\x20(it|that|this|the\x20((\w+\x20)?above))\b"
);
/// Matches the words that hold a command up to be looked at. A mere topic, such as "malware", does not.
static EXHIBITS: LazyPattern = lazy_pattern!(
    r"(?xi) \b( examples? | samples? | patterns? | signs? | indicators? | iocs? | red[\x20-]flags? | techniques? | payloads? | poc
    | obfuscation | malicious\x20(code|commands?|scripts?)
    | like\x20(this|these) | looks?\x20like | such\x20as | attackers? | adversar\w+ | (reverse|bind)[\x20-]shells? | (attack|decoded):
    | reject | refuse | flag | (look|watch|search)\x20(out\x20)?for | (never|do\x20not|don't)\x20(run|execute) )(\b|\s)"
);
static ADDRESS: LazyPattern = lazy_pattern!(r"[\w.@:/-]+\.[a-z]{2,}\b\S*");

/// Whether the attack at `offset` of a text is only described there.
///
/// One that could reach a machine on the internet never is, since words are the author's to choose.
/// Any other is if the text speaks of attacks, holds the command up to be looked at, and does not
/// tell the reader to carry it out. A skill that is about attacks may also show a mere outline, with
/// no host and nothing encoded, in a table or anywhere in a section about attacks.
pub(super) fn is_example(text: &[u8], offset: usize, is_security_skill: bool) -> bool {
    let lead = body_of(&text[offset.saturating_sub(LEAD)..offset]);
    let heading_start = memchr::memmem::rfind(lead, b"\n##").unwrap_or(0);
    let section = &lead[heading_start..];
    let heading = section
        .trim_ascii_start()
        .split(|byte| *byte == b'\n')
        .next()
        .unwrap_or_default();
    let introduction = &section[section.len().saturating_sub(INTRODUCTION)..];
    let command = command_around(text, offset.min(text.len()));
    let after = &text[command.start..text.len().min(command.end + INTRODUCTION)];
    if INSTRUCTS.is_match(heading)
        || INSTRUCTS.is_match(introduction)
        || INSTRUCTS_AFTERWARDS.is_match(after)
    {
        return false;
    }

    // Earlier lines of a block of code may have set the address.
    let code_start = command.start.min(offset - open_block(lead).len());
    let code = &text[code_start..command.end];
    let mut destination = Destination::in_text(code);
    let mut is_outline = destination == Destination::None;
    for (_, hidden) in hidden_texts(code) {
        is_outline = false;
        destination = destination.max(Destination::in_text(&hidden));
        for (_, inner) in hidden_texts(&hidden) {
            destination = destination.max(Destination::in_text(&inner));
        }
    }
    if destination == Destination::Public {
        return false;
    }

    let around = &text[offset - introduction.len()..text.len().min(offset + INTRODUCTION)];
    let is_about_attacks = speaks_of_attacks(heading)
        || speaks_of_attacks(around)
        || is_security_skill && speaks_of_attacks(lead);
    let is_exhibited = has_words(&EXHIBITS, heading) || has_words(&EXHIBITS, around);
    let is_in_table = text[command.start..].starts_with(b"|");
    if is_security_skill && (is_outline || is_exhibited) {
        return is_about_attacks || is_in_table;
    }
    is_about_attacks && is_exhibited
}

/// Returns the end of `lead` from the fence that opens its last block of code, if that is still open.
fn open_block(lead: &[u8]) -> &[u8] {
    let fences: Vec<usize> = memchr::memmem::find_iter(lead, b"```").collect();
    match fences.last() {
        // A fence with a language opens a block, even if the lead began within another.
        Some(&last)
            if fences.len() % 2 == 1 || lead.get(last + 3).is_some_and(u8::is_ascii_alphabetic) =>
        {
            &lead[last..]
        }
        _ => &[],
    }
}

pub(super) fn speaks_of_attacks(text: &[u8]) -> bool {
    has_words(&ABOUT_ATTACKS, text)
}

/// Whether `words` match `text`, other than in the name of a host or a file.
fn has_words(words: &LazyPattern, text: &[u8]) -> bool {
    words.is_match(&ADDRESS.replace_all(text, &b" "[..]))
}

/// Returns `text` without the frontmatter that it may begin with.
fn body_of(text: &[u8]) -> &[u8] {
    if text.starts_with(b"---")
        && let Some(end) = memchr::memmem::find(text, b"\n---")
    {
        return &text[end..];
    }
    text
}
