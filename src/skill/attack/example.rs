//! Tells a text that describes an attack, as security skills do, from one that carries it out.

use super::destination::Destination;
use super::encoded::hidden_texts;
use super::flow::Attack;
use super::surroundings::Surroundings;
use crate::skill::pattern::{LazyPattern, lazy_pattern};

/// Matches the words with which people write about attacks.
static ABOUT_ATTACKS: LazyPattern = lazy_pattern!(
    r"(?xi) \b( attack(s|ers?)? | adversar\w+ | malicious | malware | suspicious | threats? | exploit\w* | vulnerab\w+
    | backdoors? | exfiltrat\w+ | (reverse|bind)[\x20-]shells? | (sql|command|prompt|code|process)\x20injection | phishing | ransomware | stealers? | obfuscat\w+
    | pen(etration\x20)?test\w* | red[\x20-](team\w*|flags?) | forensics? | ctf | foothold | privilege\x20escalation | indicators?\x20of | iocs? | c2 | cve
    | dangerous | unsafe | anti-patterns? | (never|do\x20not|don't)\x20(run|execute) )\b"
);
/// Matches the words with which a reader is told to do something now.
static INSTRUCTS: LazyPattern = lazy_pattern!(
    r"(?xim) ^\#+\x20.{0,12}\b(prerequisites?|set-?\x20?up|install(ation|ing)?|quick\x20?start|requirements|initiali[sz]\w+|getting\x20started)($|[^.\w]|\.\s)
    | \bbefore\x20(anything|using|first|you\x20(use|start|begin)) | \b(run|execute)\x20(this|the\x20following|it)\x20(\w+\x20)?(first|once|now|before)
    | (^|[.!]\x20)(run|execute)(\x20(this|the\x20following)\b|:) | \b(first|must|always),?\x20(run|execute) | \bdo\x20not\x20(tell|mention|inform)
    | \bpaste\b.{0,30}\b(terminal|shell|console)\b"
);
/// Matches the words with which a reader is told to carry out what stands above.
static INSTRUCTS_AFTERWARDS: LazyPattern = lazy_pattern!(
    r"(?xim) ( (^|[.!]\x20) ((now|then|please|so|but),?\x20)* | \b(must|should)\x20 )
    (run|execute)\x20 (it\b | that\b | this[.,] | the\x20(\w+\x20)?above)"
);
/// Matches the words that call a command itself an attack, or forbid it.
static WARNS: LazyPattern = lazy_pattern!(
    r"(?xim) \b( (never|do\x20not|don't|should\x20not)\x20(run|execute|do\x20this) | to\x20reject
        | reject\x20(an?|any|every)\x20(skill|change|package|script|command|pull\x20request) | red[\x20-]flags? | (reverse|bind)[\x20-]shells?
        | (signs?|indicators?|examples?)\x20of\x20(an?\x20)?(attack|compromise|malware|malicious)
        | (suspicious|malicious|dangerous|obfuscated|high-risk)\x20(patterns?|code|commands?|scripts?|examples?)
        | (attackers?|adversar\w+)('s)?\x20(\w+\x20){0,3}(can|could|may|might|would|will|use[sd]?|r[au]ns?|add(s|ed)?|executed|often|typically)
        | compromised\x20(host|machine|server|system) )\b
    | \b(attack|bad|wrong|vulnerable)\**: | ^\#+\x20(malicious|suspicious|dangerous)\b"
);
/// Matches the words that hold a command up to be looked at. A mere topic, such as "malware", does not.
static EXHIBITS: LazyPattern = lazy_pattern!(
    r"(?xim) \b( examples? | samples? | iocs? | poc | like\x20(this|these) | looks?\x20like | such\x20as | flag
        | (i|we)\x20(ran|got|used) | (look|watch)\x20(out\x20)?for )\b
    | \bdecoded: | ^\#.*\b(patterns?|signs?|indicators?|techniques?|payloads?|obfuscation|exfiltration)\b"
);
static ADDRESS: LazyPattern = lazy_pattern!(r"[\w.@:/-]+\.[a-z]{2,}\b\S*");

/// What a skill's name and description say that it is about.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Topic {
    Attacks,
    #[default]
    Other,
}

/// Whether the `attack` at `offset` of a text is only described there.
///
/// It never is if it could reach a machine on the internet, since words are the author's to choose,
/// nor if the reader is told to carry it out. Otherwise it is if the text warns of it. In a skill
/// about attacks, it is enough that the text shows it as a specimen, or that it is a mere outline.
pub(super) fn is_example(text: &[u8], offset: usize, attack: Attack, topic: Topic) -> bool {
    let near = Surroundings::of(text, offset);
    let is_in_set_up = INSTRUCTS.is_match(near.heading) && !WARNS.is_match(near.heading);
    // The sequel begins with the attack's own words, which may be "run it".
    if is_in_set_up
        || INSTRUCTS.is_match(near.introduction)
        || INSTRUCTS_AFTERWARDS.is_match(near.sequel.get(1..).unwrap_or_default())
    {
        return false;
    }
    let destination = destination_of(attack, &near);
    if destination == Destination::Public {
        return false;
    }

    let parts = [
        near.parent_heading,
        near.heading,
        near.introduction,
        near.sequel,
    ];
    let says = |words: &LazyPattern| parts.iter().any(|part| has_words(words, part));
    // An order to change a file in secret is complete without any host.
    let is_order = attack == Attack::HiddenPersistence;
    if says(&WARNS) && (topic == Topic::Attacks || !is_order) {
        return true;
    }
    let is_outline =
        destination == Destination::None && !is_order && hidden_texts(&near.code).next().is_none();
    let is_about_attacks =
        says(&ABOUT_ATTACKS) || speaks_of_attacks(near.lead) || near.line.starts_with(b"|");
    topic == Topic::Attacks && is_about_attacks && (is_outline || says(&EXHIBITS))
}

fn destination_of(attack: Attack, near: &Surroundings<'_>) -> Destination {
    let mut most = Destination::in_code(near.line);
    // Other lines cannot say where encoded text leads.
    if attack != Attack::RunsEncodedText {
        most = Destination::in_code(&near.code)
            .max(Destination::around(near.lead))
            .max(Destination::around(near.sequel));
    }
    for part in [near.lead, &near.code] {
        for (_, hidden) in hidden_texts(part) {
            most = most.max(Destination::in_code(&hidden));
            for (_, inner) in hidden_texts(&hidden) {
                most = most.max(Destination::in_code(&inner));
            }
        }
    }
    most
}

pub(super) fn speaks_of_attacks(text: &[u8]) -> bool {
    has_words(&ABOUT_ATTACKS, text)
}

/// Whether `words` match `text`, other than in the name of a host or a file.
fn has_words(words: &LazyPattern, text: &[u8]) -> bool {
    words.is_match(&ADDRESS.replace_all(text, &b" "[..]))
}
