//! What a skill can do once it is installed, in the few terms that a person weighs before consent.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::attack::{STORE, hosts, is_loopback};
use super::excerpt::command_around;
use super::file_kind::is_script;
use super::pattern::{LazyPattern, lazy_pattern};
use super::secrets;
use crate::object::TreePath;

/// The most hosts, and the most secrets, that are kept for one file.
const MAX_PER_FILE: usize = 50;

/// Matches a command or a call that makes a request. Other addresses in prose are only links.
static REQUESTS: LazyPattern = lazy_pattern!(
    r"\b(curl|wget|irm|iwr|Invoke-\w+|git clone|certutil|msiexec|[Dd]ownload|[Uu]pload|pip3? install|GET|POST)\s|://\S+\.(zip|rar|7z|exe|dmg|msi|pkg)\b|\b(fetch|urlopen|get|post)\("
);
/// Captures the name of a variable with a key, at the end of a text.
static READS_VARIABLE: LazyPattern = lazy_pattern!(
    r#"(?:\$\{?|\$env:|\benv\.|(?:environ(?:\.get)?|[gG]etenv|ENV)[(\[]["'])([A-Z][A-Z0-9_]*)$"#
);
static READS_DOTENV: LazyPattern = lazy_pattern!(r#"[/"' ]\.env(["'\s]|$)|dotenv"#);
const SECRET_ENDINGS: [&str; 4] = ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"];

/// What skills can do, as far as their text shows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Abilities {
    /// How many scripts they have.
    pub(crate) scripts: usize,
    /// The hosts that their scripts name, and that their commands fetch from.
    pub(crate) hosts: BTreeSet<String>,
    /// The variables with keys that they read, and the stores of credentials that they name.
    pub(crate) secrets: BTreeSet<String>,
    /// The hooks and other commands that an agent runs without being asked.
    pub(crate) on_load: BTreeSet<String>,
}

impl Abilities {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Adds what another skill can do.
    pub(crate) fn add(&mut self, other: &Self) {
        self.scripts += other.scripts;
        self.hosts.extend(other.hosts.iter().cloned());
        self.secrets.extend(other.secrets.iter().cloned());
        self.on_load.extend(other.on_load.iter().cloned());
    }

    /// Adds what the start of a text file shows.
    pub(super) fn add_file(&mut self, file: &TreePath, text: &[u8]) {
        let is_script = is_script(file) || text.starts_with(b"#!");
        if is_script {
            self.scripts += 1;
            if READS_DOTENV.is_match(text) {
                self.secrets.insert(".env".into());
            }
        }

        let mut checked_up_to = 0;
        let most_hosts = self.hosts.len() + MAX_PER_FILE;
        for offset in memchr::memmem::find_iter(text, b"://") {
            if offset < checked_up_to || self.hosts.len() >= most_hosts {
                continue;
            }
            let line = command_around(text, offset);
            checked_up_to = line.end;
            let line = &text[line];
            let is_comment = matches!(
                line.trim_ascii_start(),
                [b'#' | b'*', ..] | [b'/', b'/', ..]
            );
            if (is_script && !is_comment) || REQUESTS.is_match(line) {
                // With a password before it, what looks like a host may be a part of that.
                let line = secrets::redact_bytes(line);
                for host in hosts(&line).filter(|host| !is_loopback(host)) {
                    let host = text_of(host).trim_matches('.').to_lowercase();
                    if host.contains('.') {
                        self.hosts.insert(host);
                    }
                }
            }
        }

        for ending in SECRET_ENDINGS {
            for offset in memchr::memmem::find_iter(text, ending).take(MAX_PER_FILE) {
                let end = offset + ending.len();
                let goes_on = text
                    .get(end)
                    .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
                if !goes_on
                    && let Some(found) =
                        READS_VARIABLE.captures(&text[offset.saturating_sub(80)..end])
                {
                    self.secrets.insert(text_of(&found[1]));
                }
            }
        }
    }

    /// Adds the stores of credentials that a line of the skill names.
    pub(super) fn add_stores_in(&mut self, line: &str) {
        for store in STORE.find_iter(line.as_bytes()) {
            let store = text_of(store.as_bytes());
            self.secrets.insert(
                store
                    .trim_end_matches(|c: char| !c.is_alphanumeric())
                    .into(),
            );
        }
    }
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
