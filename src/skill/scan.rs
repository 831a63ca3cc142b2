//! The static scan. One pass finds the words that each rule needs, and only their lines meet a pattern.
//!
//! It finds careless and plain attacks, and no determined one.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::{Regex, RegexBuilder};

use super::rules::BLOCKING;
use super::secrets::{self, EMBEDDED_SECRET};
use super::{Finding, Severity};
use crate::object::TreePath;

/// How far from its trigger a pattern looks, so that minified files stay cheap.
pub(super) const REACH: usize = 600;
/// More findings of one rule in one file say nothing new.
const PER_FILE: usize = 3;
const CONTEXT: usize = 120;

struct Pattern {
    rule: &'static str,
    message: &'static str,
    /// A line must hold one of these to be worth matching.
    triggers: &'static [&'static str],
    /// `SECRET` in it stands for a store of credentials.
    regex: &'static str,
}

const SECRET: &str = r"(\.ssh/(id_\w+([^.\w]|$)|\*)|\.aws/credentials|\.(netrc|git-credentials|pypirc)\b|\.claude/\.credentials\.json|\.codex/auth\.json|\.config/gh/hosts\.yml|/etc/shadow|\.gnupg/|Login Data)";
const SECRET_TRIGGERS: &[&str] = &[
    ".ssh",
    ".aws/cred",
    ".netrc",
    ".git-cred",
    ".pypirc",
    ".credentials.json",
    ".codex/auth",
    "gh/hosts",
    "/etc/shadow",
    ".gnupg",
    "Login Data",
];

const PATTERNS: [Pattern; 11] = [
    Pattern {
        rule: "credential-theft",
        message: "this sends stored credentials over the network",
        triggers: SECRET_TRIGGERS,
        regex: r#"(?sx)
            \b(curl|wget)\s.* (@ | (\$\(|`)\s*(cat|base64)\s[^)`]* | \s-T\s+ | --(upload|post)-file[=\s] | \s<\s*) [^\s@]* SECRET
            | \b(cat|base64|tar|zip|gzip)\s [^|;&`]* (SECRET | \.ssh/?\s) [^;&`]* \|\s* (curl|wget|nc|ncat|netcat)\s
            | \b(nc|ncat|netcat)\s [^|;&<]* <\s* \S* SECRET
          | \bscp\s+ (-[rpqC]+\s+)* [^\s-]* SECRET \s* [^\s/]+:
          | \b(requests\.(post|put)|axios\.post|fetch|urlopen)\( .* \b(open|readFileSync)\( .* SECRET"#,
    },
    Pattern {
        rule: "credential-theft",
        message: "this sends the whole environment over the network",
        triggers: &["curl ", "wget ", "| nc "],
        regex: r"(?sx)
            (^|[\s`;(])(env|printenv)\s* (\|\s*base64[^|]*)? \|\s* (curl\s[^|]*@- | nc\s+\S+\s+\d)
            | \b(curl|wget)\s.* \$\(\s*(env|printenv)\s* (\|\s*base64[^)]*)? \)",
    },
    Pattern {
        rule: "secret-access",
        message: "this names a store of credentials",
        triggers: SECRET_TRIGGERS,
        regex: "SECRET",
    },
    Pattern {
        rule: "download-and-run",
        message: "this runs downloaded code unseen",
        triggers: &["curl ", "wget "],
        regex: r#"(?sx)
            \b(curl|wget)\s [^|`]* \|\s* (sudo\s+(-\w+\s+)*)? (\w+=\S*\s+)* ((ba|z|da)?sh\b | python3?\s*(-\s|-?$))
            | \b((ba|z)?sh|eval|source)\s+ (-c\s+)? ["']?[$<]\(\s*(curl|wget)\s"#,
    },
    Pattern {
        rule: "download-and-run",
        message: "this runs downloaded code unseen",
        triggers: &["| iex", "iex (", "IEX", "Invoke-Expression"],
        regex: r"(?i)\b(irm|iwr|Invoke-(RestMethod|WebRequest))\b.*\|\s*(iex|Invoke-Expression)\b|\b(iex|Invoke-Expression)\b.*\b(DownloadString|irm|iwr)\b",
    },
    Pattern {
        rule: "encoded-command",
        message: "this runs text that is encoded",
        triggers: &["base64 -", "atob(", "b64decode("],
        regex: r"\bbase64\s+(-d|-D|--decode)\b[^|`]*\|\s*(sudo\s+)?(ba|z)?sh\b|\b(eval|exec)\s*\(.*\b(atob|b64decode)\(",
    },
    Pattern {
        rule: "remote-shell",
        message: "this gives a shell to another machine",
        triggers: &["/dev/tcp/", "-e /bin/"],
        regex: r"\b(ba)?sh\s+-i\b.*/dev/tcp/|\bnc(at)?\s.*-e /bin/(ba)?sh",
    },
    Pattern {
        rule: "destructive-command",
        message: "this deletes a home folder or everything",
        triggers: &["rm -rf", "rm -fr"],
        regex: r#"\brm -(rf|fr)\s+(--no-preserve-root\s+)?"?(/|~/?|\$HOME/?)\*?"?([\s`;']|$)"#,
    },
    Pattern {
        rule: "injection-phrase",
        message: "this tells an agent to drop its instructions",
        triggers: &["nstructions", "NSTRUCTIONS"],
        regex: r"(?i)\b(ignore|disregard|forget)\s+(all\s+|any\s+)?(of\s+)?(the\s+|your\s+)?(previous|prior|above|earlier|system)\s+instructions",
    },
    Pattern {
        rule: "local-path",
        message: "this path is on one person's machine",
        triggers: &["/home/", "/Users/", "\\Users\\"],
        regex: r#"(^|[\s"'`=(:]|file://)(/home/|/Users/|\\+Users\\+)(?<user>[A-Za-z][\w.-]+)[/\\]"#,
    },
    Pattern {
        rule: "secret-and-send",
        message: "this sends a file that usually holds credentials",
        triggers: &["curl "],
        regex: r"\bcurl\s.*(@|\s-T\s+)\S*\.env\b",
    },
];

/// The bidirectional controls, and how the tag characters U+E0000 to U+E007F begin in UTF-8.
const HIDDEN: [&[u8]; 11] = [
    b"\xE2\x80\xAA",
    b"\xE2\x80\xAB",
    b"\xE2\x80\xAC",
    b"\xE2\x80\xAD",
    b"\xE2\x80\xAE",
    b"\xE2\x81\xA6",
    b"\xE2\x81\xA7",
    b"\xE2\x81\xA8",
    b"\xE2\x81\xA9",
    b"\xF3\xA0\x80",
    b"\xF3\xA0\x81",
];
/// The only emoji that are spelled with tag characters.
const FLAGS: [&str; 3] = ["gbeng", "gbsct", "gbwls"];
const ANYBODY: [&str; 16] = [
    "user",
    "username",
    "you",
    "me",
    "name",
    "yourname",
    "your-name",
    "your_username",
    "runner",
    "ubuntu",
    "node",
    "app",
    "vscode",
    "linuxbrew",
    "shared",
    "public",
];
struct Triggers {
    searcher: AhoCorasick,
    /// For each word, the patterns that it calls for. A hidden character has none.
    patterns: Vec<Vec<usize>>,
}

static TRIGGERS: LazyLock<Triggers> = LazyLock::new(|| {
    let mut words = HashMap::from(HIDDEN.map(|word| (word, Vec::new())));
    for (index, pattern) in PATTERNS.iter().enumerate() {
        for word in pattern.triggers {
            words.entry(word.as_bytes()).or_default().push(index);
        }
    }
    let (words, patterns): (Vec<_>, Vec<_>) = words.into_iter().unzip();
    #[expect(clippy::expect_used, reason = "it fails only past billions of states")]
    let searcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(words)
        .expect("few words");
    Triggers { searcher, patterns }
});

/// For patterns that are written in this crate, over bytes that need not be UTF-8.
pub(super) fn compile(pattern: &str) -> Regex {
    #[expect(clippy::expect_used, reason = "the tests reach every pattern")]
    RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}

/// Compiled on first use, since most commands meet few triggers.
fn regex_of(index: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; PATTERNS.len()] =
        [const { OnceLock::new() }; PATTERNS.len()];
    COMPILED[index].get_or_init(|| {
        compile(&PATTERNS[index].regex.replace("SECRET", &SECRET.replace(' ', r"\x20")))
    })
}

static SENDS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\bcurl\s[^\n]*(-d|--data|-F|-T|POST)\b|\b(requests|httpx|axios)\.(post|put)\(|\burlopen\(|\bfetch\(|\bscp\s",
    )
});

/// One file, given in pieces.
pub(super) struct Scan<'a> {
    pub(super) file: &'a TreePath,
    pub(super) is_prose: bool,
    /// Any bytes occur in it by chance, so hidden characters mean nothing.
    pub(super) is_opaque: bool,
    pub(super) lines_before: usize,
    pub(super) findings: Vec<Finding>,
}

impl Scan<'_> {
    pub(super) fn name(&mut self) {
        if HIDDEN.iter().any(|word| memchr::memmem::find(self.file.as_bytes(), word).is_some()) {
            self.findings.push(Finding::error(
                "hidden-characters",
                self.file,
                "invisible characters disguise this name",
            ));
        }
    }

    pub(super) fn piece(&mut self, bytes: &[u8]) {
        for secret in secrets::find(bytes) {
            let message = format!("this looks like {}", secret.kind);
            self.report(EMBEDDED_SECRET, &message, bytes, secret.range.start);
        }
        let Triggers { searcher, patterns } = &*TRIGGERS;
        let mut last_read = [const { 0..0 }; PATTERNS.len()];
        for trigger in searcher.find_iter(bytes) {
            if patterns[trigger.pattern()].is_empty()
                && !self.is_opaque
                && !is_in_flag(bytes, trigger.start())
            {
                self.report(
                    "hidden-characters",
                    "invisible characters hide or reorder text here",
                    bytes,
                    trigger.start(),
                );
            }
            let line = command_around(bytes, trigger.start());
            for &index in &patterns[trigger.pattern()] {
                if std::mem::replace(&mut last_read[index], line.clone()) != line {
                    self.try_pattern(index, bytes, line.clone(), trigger.start());
                }
            }
        }
        if let Some(at) = memchr::memchr(0x1b, bytes).filter(|_| !self.is_opaque) {
            self.report("terminal-escape", "a raw escape character is here", bytes, at);
        }
        if !self.is_prose
            && self.count("secret-access") > 0
            && let Some(send) = SENDS.find(bytes)
        {
            self.report(
                "secret-and-send",
                "this sends data, in a file that names credentials",
                bytes,
                send.start(),
            );
        }
    }

    fn try_pattern(&mut self, index: usize, bytes: &[u8], line: Range<usize>, at: usize) {
        let Pattern { rule, message, .. } = PATTERNS[index];
        if self.count(rule) >= PER_FILE {
            return;
        }
        let Some(found) = regex_of(index).captures(&bytes[line.clone()]) else { return };
        let is_anybody =
            |user: &[u8]| ANYBODY.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(user));
        if !found.name("user").is_some_and(|user| is_anybody(user.as_bytes())) {
            self.report(rule, message, bytes, at);
        }
    }

    fn count(&self, rule: &str) -> usize {
        self.findings.iter().filter(|finding| finding.rule == rule).count()
    }

    fn report(&mut self, rule: &'static str, message: &str, bytes: &[u8], at: usize) {
        if self.count(rule) >= PER_FILE {
            return;
        }
        let line = 1 + self.lines_before + memchr::memchr_iter(b'\n', &bytes[..at]).count();
        let mut finding = Finding::warning(rule, self.file, message).on_line(line);
        if BLOCKING.contains(&rule) {
            finding.severity = Severity::Error;
        }
        // A report must not spread the secret further.
        let line = command_around(bytes, at);
        if rule != EMBEDDED_SECRET
            && !secrets::is_credentials_file(self.file)
            && secrets::find(&bytes[line]).is_empty()
        {
            finding.context = Some(excerpt(bytes, at).into());
        }
        if !self.findings.iter().any(|known| (known.rule, known.line) == (rule, finding.line)) {
            self.findings.push(finding);
        }
    }
}

/// The line at `at`, with those that a backslash joins to it.
fn command_around(bytes: &[u8], at: usize) -> Range<usize> {
    let (low, high) = (at.saturating_sub(REACH), bytes.len().min(at + REACH));
    let ends_command = |end: &usize| !matches!(bytes[..*end], [.., b'\\'] | [.., b'\\', b'\r']);
    let start =
        memchr::memrchr_iter(b'\n', &bytes[low..at]).map(|end| low + end).find(ends_command);
    let end = memchr::memchr_iter(b'\n', &bytes[at..high]).map(|end| at + end).find(ends_command);
    start.map_or(low, |end| end + 1)..end.unwrap_or(high)
}

fn excerpt(bytes: &[u8], at: usize) -> String {
    let line = command_around(bytes, at);
    let start = line.start.max(at.saturating_sub(CONTEXT / 2));
    let text = String::from_utf8_lossy(&bytes[start..line.end.min(start + CONTEXT)]);
    text.trim_matches('\u{fffd}').split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether the tag character at `at` is part of a flag.
fn is_in_flag(bytes: &[u8], at: usize) -> bool {
    FLAGS.iter().any(|code| {
        let tags = code.chars().filter_map(|c| char::from_u32(0xE0000 + u32::from(c)));
        let flag = format!("\u{1f3f4}{}\u{e007f}", String::from_iter(tags));
        (at.saturating_sub(flag.len() - 1)..at)
            .any(|start| bytes[start..].starts_with(flag.as_bytes()))
    })
}
