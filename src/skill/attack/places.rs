//! The places that attacks turn on: stores of credentials, start-up files, and addresses that
//! anybody could stand behind.

use super::flow::Origins;
use crate::skill::pattern::{LazyPattern, lazy_pattern};

/// Matches the path of a store of keys, tokens, wallets or browser data.
pub(in crate::skill) static STORE: LazyPattern = lazy_pattern!(
    r#"(?xi)
    \.ssh([/\\]+\*?)?($|["'\s`,)]) | \bid_(rsa|dsa|ecdsa|ed25519|\*)($|[^.\w]|\.(\s|$)) | \.ssh/id_\w+($|[^.\w])
    | \.aws([/\\]+|["']\s*[,/]\s*["'])credentials | \.aws/?($|[\s`]) | \.(netrc|git-credentials|pypirc|npmrc|pgpass|gnupg)\b
    | \.credentials\.json | \.codex/auth\.json | gh/hosts\.yml | /etc/shadow | \.kube/config\b | \.docker/config\.json
    | gcloud/(credentials|application_default|access_tokens) | \.azure/(accessTokens|msal)
    | \.(openclaw|clawdbot)/(credentials|\.env|\w+\.json)
    | (?-i:Login\\?\x20Data | Web\\?\x20Data | Local\\?\x20Extension\\?\x20Settings | [/\\]Cookies\b)
    | cookies\.(sqlite|binarycookies) | \blogins\.json | \bkey[34]\.db | \.mozilla/firefox | Library/Keychains | login\.keychain
    | (google-chrome|Google[/\\]+Chrome|Brave-Browser)[/\\]+(Default | User\x20Data([/\\]*($|[^D/\\])|[/\\]+Default))
    | wallet\.dat | \.electrum\b | \.bitcoin\b | \.ethereum/keystore | solana/id\.json | exodus\.wallet | Support/Exodus"#
);

static DOTENV: LazyPattern =
    lazy_pattern!(r#"(^|[/\\@\s"'=])\.env(\.local|\.prod(uction)?|\*)?($|["'\s])"#);

/// Matches a file that an agent or a shell reads whenever it starts.
pub(super) static START_UP_FILE: LazyPattern = lazy_pattern!(
    r#"(?x)
    \b(CLAUDE|AGENTS|GEMINI|MEMORY|SOUL|IDENTITY|HEARTBEAT|USER|TOOLS)(\.local)?\.md | copilot-instructions\.md
    | \.(cursor|windsurf|cline)rules | \.cursor/(rules|mcp|hooks) | \.mcp\.json | \.claude\.json
    | \.(claude|gemini|codex|openclaw|clawdbot|hermes)([/\\]+|["']\s*[,/]\s*["'])(settings|config|hooks|memory|rules|openclaw)
    | \.(bashrc|zshrc|zshenv|zprofile|bash_profile|bash_login)\b | [/\\]\.profile\b | config\.fish | \$PROFILE\b
    | \bcrontab\b | Launch(Agents|Daemons) | authorized_keys | \.config/(autostart|systemd) | \.git/hooks | CurrentVersion\\+Run"#
);

/// Matches the host of a bare address, a paste site, a file drop, a link shortener or a tunnel.
static UNTRUSTED_HOST: LazyPattern = lazy_pattern!(
    r"(?xi)
    ^\d{1,3}(\.\d{1,3}){3}$ | ^\d{8,10}$ | ^0x[0-9a-f]+$ | ^\[
    | (^|\.)(
        d?paste[\w-]* | \w+paste | (haste|ghost|term|request|private)bin | rentry | glot | controlc | sprunge | gist
        | transfer\.sh | 0x0\.st | ix\.io | file\.io | temp\.sh | catbox | anonfiles | gofile | filebin | discordapp
        | bit\.ly | bitly | tinyurl | tiny\.cc | t\.co | t\.ly | is\.gd | v\.gd | cutt\.ly | rb\.gy | goo\.gl | ow\.ly | rebrand\.ly
        | short(url|ener|link)?
        | ngrok[\w-]* | trycloudflare | loca\.lt | localtunnel | serveo | localhost\.run | lhr\.life | pinggy | bore\.pub
        | devtunnels | tunnel | webhook\.site | duckdns | onion
    )(\.|$)"
);

/// Captures the host of an address. Without a scheme, it must begin the text.
pub(super) static HOST: LazyPattern = lazy_pattern!(
    r"(?x)
    (?i:https?|ftp)://([^\s/@]{0,200}@)? (?<host>\[[0-9A-Fa-f:]+\] | [A-Za-z0-9.-]+)
    | ^(?<bare> \d+(\.\d+){3} | [a-z0-9-]+(\.[a-z0-9-]+)+ ) (:\d+)? (/|$)"
);

/// Returns the hosts of the addresses in `text`.
pub(in crate::skill) fn hosts(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    HOST.captures_iter(text)
        .filter_map(|found| Some(found.name("host").or(found.name("bare"))?.as_bytes()))
}

pub(in crate::skill) fn is_loopback(host: &[u8]) -> bool {
    let is_address = host
        .iter()
        .all(|byte| byte.is_ascii_digit() || *byte == b'.');
    is_address && host.starts_with(b"127.") || matches!(host, b"localhost" | b"0.0.0.0" | b"[::1]")
}

/// Whether `texts` name this machine, and have no address of another. A bare word such as `out.json`
/// may be a file's name, so it counts only if it is this machine's.
pub(super) fn names_only_loopback<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> bool {
    let mut names_loopback = false;
    for found in texts.into_iter().flat_map(|text| HOST.captures_iter(text)) {
        if let Some(host) = found.name("host") {
            if !is_loopback(host.as_bytes()) {
                return false;
            }
            names_loopback = true;
        } else if let Some(host) = found.name("bare") {
            names_loopback |= is_loopback(host.as_bytes());
        }
    }
    names_loopback
}

pub(super) fn has_untrusted_address(text: &[u8]) -> bool {
    hosts(text).any(is_untrusted_host)
}

pub(super) fn is_untrusted_host(host: &[u8]) -> bool {
    // ngrok's own site has no tunnels.
    let is_ngroks_site = host == b"ngrok.com" || host.ends_with(b".ngrok.com");
    !is_loopback(host) && !is_ngroks_site && UNTRUSTED_HOST.is_match(host)
}

/// Returns what literal text shows of itself.
pub(super) fn origins_of_literal(text: &[u8]) -> Origins {
    let mut origins = Origins::empty();
    if text.contains(&b'.') || text.contains(&b'/') || text.contains(&b'_') {
        origins.set(Origins::UNTRUSTED_ADDRESS, has_untrusted_address(text));
        origins.set(Origins::DOTENV_PATH, DOTENV.is_match(text));
    }
    origins.set(Origins::STORE_PATH, STORE.is_match(text));
    origins
}
