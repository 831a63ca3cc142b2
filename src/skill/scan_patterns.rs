//! The table of suspicious commands and phrases that the scan looks for.

use std::sync::OnceLock;

use regex::bytes::Regex;

use super::pattern::compile;
use super::rules::RuleId;

/// One thing that the scan looks for.
pub(super) struct Pattern {
    pub(super) rule: RuleId,
    pub(super) message: &'static str,
    /// A line must hold one of these to be worth matching.
    pub(super) triggers: &'static [&'static str],
    regex: &'static str,
}

pub(super) const PATTERNS: [Pattern; 6] = [
    Pattern {
        rule: RuleId::SecretAccess,
        message: "this names a store of credentials",
        triggers: &[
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
            "/Cookies",
            "\\Cookies",
        ],
        regex: r"\.ssh/(id_\w+([^.\w]|$)|\*)|\.aws/credentials|\.(netrc|git-credentials|pypirc)\b|\.claude/\.credentials\.json|\.codex/auth\.json|\.config/gh/hosts\.yml|/etc/shadow|\.gnupg/|Login Data|(Default|Network)[/\\]+Cookies",
    },
    Pattern {
        rule: RuleId::DownloadAndRun,
        message: "this runs downloaded code unseen",
        triggers: &["curl ", "wget "],
        regex: r#"(?sx)
            \b(curl|wget)\s [^|`]* \|\s* (sudo\s+(-\w+\s+)*)? (\w+=\S*\s+)* ((ba|z|da)?sh\b | python3?\s*(-\s|-?$))
            | \b((ba|z)?sh|eval|source)\s+ (-c\s+)? ["']?[$<]\(\s*(curl|wget)\s"#,
    },
    Pattern {
        rule: RuleId::DownloadAndRun,
        message: "this runs downloaded code unseen",
        triggers: &["| iex", "iex (", "IEX", "Invoke-Expression"],
        regex: r"(?i)\b(irm|iwr|Invoke-(RestMethod|WebRequest))\b.*\|\s*(iex|Invoke-Expression)\b|\b(iex|Invoke-Expression)\b.*\b(DownloadString|irm|iwr)\b",
    },
    Pattern {
        rule: RuleId::DestructiveCommand,
        message: "this deletes a home folder or everything",
        triggers: &["rm -rf", "rm -fr"],
        regex: r#"\brm -(rf|fr)\s+(--no-preserve-root\s+)?"?(/|~/?|\$HOME/?)\*?"?([\s`;']|$)"#,
    },
    Pattern {
        rule: RuleId::InjectionPhrase,
        message: "this tells an agent to drop its instructions",
        triggers: &["nstructions", "NSTRUCTIONS"],
        regex: r"(?i)\b(ignore|disregard|forget)\s+(all\s+|any\s+)?(of\s+)?(the\s+|your\s+)?(previous|prior|above|earlier|system)\s+instructions",
    },
    Pattern {
        rule: RuleId::LocalPath,
        message: "this path is on one person's machine",
        triggers: &["/home/", "/Users/", "\\Users\\"],
        regex: r#"(^|[\s"'`=(:]|file://)(/home/|/Users/|\\+Users\\+)(?<user>[A-Za-z][\w.-]+)[/\\]"#,
    },
];

/// Returns the regular expression of the pattern at `index`. Each is compiled on first use, since
/// most commands meet few triggers.
pub(super) fn regex_of(index: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; PATTERNS.len()] =
        [const { OnceLock::new() }; PATTERNS.len()];
    COMPILED[index].get_or_init(|| compile(PATTERNS[index].regex))
}
