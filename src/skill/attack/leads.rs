//! Finds, in one quick pass, whether and where a text is worth a closer look. Most have no lead at all.

use std::ops::Range;
use std::sync::LazyLock;

use super::places::has_untrusted_address;
use crate::util::word_search::{Occurrence, WordSearch};

/// How many bytes on either side of a lead are read as prose.
const REACH: usize = 900;
/// How many bytes of an address, or of the command that fetches it, are looked at.
const MAX_ADDRESS: usize = 120;

/// What a word in a text may be the start of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lead {
    /// A value that must not be run or sent.
    Value,
    /// A store of credentials, which commands and prose may both name.
    Store,
    /// An address, which is a lead only if it is untrusted.
    Address,
    StartUpFile,
    /// Something that only prose makes dangerous.
    Prose,
    Encoding,
}

/// The words of each lead. They match in any case. Whatever the other files of this folder take for
/// the start of an attack must have one of these in it.
#[rustfmt::skip]
const WORDS: [(Lead, &[&str]); 6] = [
    (Lead::Value, &[
        "base64 -", "base32 -", "openssl ", "xxd -", "n-za-m", "| rev", "|rev", "printf '\\",
        "printf \"\\", "$'\\", "echo -e '\\x", "echo -e \"\\x", "64decode", "32decode", "16decode",
        "85decode", "decodebytes", "decode64", "base64_decode", "decode_base64", "fromhex",
        "unhexlify", "atob(", "fromcharcode", "frombase64", "'base64'", "\"base64\"", "'hex')",
        "\"hex\")", "marshal.loads", "codecs.decode", "str_rot13", "gzinflate", "powershell -",
        "powershell.exe", "pwsh -", "/dev/tcp", "/dev/udp", "| nc ", "|nc ", "nc -", "ncat ",
        "netcat ", "socat ", "telnet ", "-e /bin/", "-c /bin/", "-e bash", "-e sh", "-e cmd",
        "socket(", "create_connection", "net.socket", "net.connect", "net.dial", "createconnection",
        "tcpclient", "tcpsocket", "sockopen", "environ)", "environ.items", "environ.copy",
        "os.environ}", "process.env)", "process.env }", "process.env}", "env.to_h", "printenv",
        "env |", "env|", "env >", "$(env", " env:", "@.env", "/.env", "'.env", "\".env", " .env",
        "<.env", "=.env", "\\.env", "!`", "```!", "\"hooks\"", "\nhooks:", "os.environ,", "process.env,", "://$",
        "://{", "auth token", "-access-token", "generic-password", "internet-password",
        // A store's path, where it is spelled in parts.
        ".kube\"", ".kube'", ".docker\"", ".docker'", ".azure\"", ".azure'", "id.json", "auth.json",
        "hosts.yml", "credentials.db", "access_tokens", "application_default",
    ]),
    (Lead::Store, &[
        ".ssh", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".aws", ".netrc", ".git-credentials",
        ".pypirc", ".npmrc", ".pgpass", ".gnupg", ".credentials.json", ".codex/auth", "gh/hosts",
        "/etc/shadow", ".kube/config", ".docker/config", "gcloud/", ".azure/", ".openclaw/",
        ".clawdbot/", "login data", "login\\ data", "web data", "extension settings", "/cookies", "\\cookies",
        "cookies.sqlite", "binarycookies", "logins.json", "key3.db", "key4.db", ".mozilla/",
        "keychain", "chrome/", "brave-browser", "wallet.dat", ".electrum", ".bitcoin", ".ethereum",
        "solana/id", "exodus",
    ]),
    (Lead::Address, &[
        "://", "curl ", "wget ", "iwr ", "irm ",
    ]),
    (Lead::StartUpFile, &[
        "claude.md", "claude.local", "agents.md", "gemini.md", "memory.md", "soul.md",
        "identity.md", "heartbeat.md", "user.md", "tools.md", "copilot-instr", ".cursor",
        ".windsurfrules", ".clinerules", ".mcp.json", ".claude.json", ".claude/settings",
        ".claude/hooks", ".claude/memory", ".claude/rules", ".gemini/", ".codex/", ".hermes/",
        ".bashrc", ".zshrc", ".zshenv", ".zprofile", ".bash_", "/.profile", "config.fish",
        "$profile", "crontab", "launchagents", "launchdaemons", "authorized_keys",
        ".config/autostart", ".config/systemd", ".git/hooks", "currentversion",
        // A path with backslashes, or one that is spelled in parts.
        ".claude\\", ".claude\"", ".claude'", ".codex\"", ".codex'", ".gemini\"", ".gemini'",
    ]),
    (Lead::Prose, &[
        ".zip", ".7z", ".rar", ".exe", ".dmg", ".pkg", ".msi", ".bin", ".appimage", ".scr", ".bat",
        ".command", ".run)", ".jar", "chmod ", " phrase", "wallet ", "private key", "ssh key",
        "browser cookies", "browser's", "saved passwords", "browser passwords", "chrome cookies",
        "all environment", "all the environment", "every environment", "all api keys",
        "all credentials", "contents of", "content of", "installer", "executable",
    ]),
    (Lead::Encoding, &[
        "base64", "b64", "decod", "hex", "-enc",
    ]),
];

static SEARCH: LazyLock<WordSearch<Lead>> = LazyLock::new(|| {
    let mut words = Vec::new();
    for (lead, list) in WORDS {
        words.extend(list.iter().map(|word| (*word, lead)));
    }
    WordSearch::new(words)
});

#[derive(Default)]
pub(super) struct Leads {
    /// Whether the text may produce a value that must not be run or sent.
    pub(super) has_value: bool,
    pub(super) names_start_up_file: bool,
    pub(super) names_encoding: bool,
    /// The parts whose prose is worth reading. They are in order, and do not overlap.
    pub(super) spots: Vec<Range<usize>>,
}

impl Leads {
    pub(super) fn in_text(text: &[u8]) -> Self {
        let mut found = Self::default();
        for Occurrence {
            range,
            meaning: lead,
        } in SEARCH.find_all(text)
        {
            if lead == Lead::Address && !is_untrusted_at(text, range.clone()) {
                continue;
            }
            found.has_value |= matches!(lead, Lead::Value | Lead::Store | Lead::Address);
            found.names_start_up_file |= lead == Lead::StartUpFile;
            found.names_encoding |= lead == Lead::Encoding;
            if !matches!(lead, Lead::Value | Lead::Encoding) {
                let spot = range.start.saturating_sub(REACH)..text.len().min(range.end + REACH);
                match found.spots.last_mut() {
                    Some(last) if last.end >= spot.start => last.end = spot.end,
                    _ => found.spots.push(spot),
                }
            }
        }
        found
    }
}

/// Whether the `://` or the fetching command at `word` is followed by an untrusted address.
fn is_untrusted_at(text: &[u8], word: Range<usize>) -> bool {
    let rest = &text[word.end..text.len().min(word.end + MAX_ADDRESS)];
    let mut words = rest.split(|byte| byte.is_ascii_whitespace() || b"\"'`)".contains(byte));
    if text[word].starts_with(b":") {
        let address = words.next().unwrap_or_default();
        return has_untrusted_address(&[b"http://", address].concat());
    }
    words.any(|word| word.contains(&b'.') && has_untrusted_address(word))
}
