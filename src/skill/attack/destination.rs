//! Finds out whether the commands in a text could reach somebody's machine.

use std::net::Ipv4Addr;

use regex::bytes::{Captures, Match};

use super::places::is_untrusted_host;
use crate::skill::pattern::{LazyPattern, lazy_pattern};

static IP_ADDRESS: LazyPattern = lazy_pattern!(r"\b\d{1,3}(\.\d{1,3}){3}\b");
/// Captures a host's name that follows a scheme or a user, or that a path or a port follows.
static HOST_NAME: LazyPattern = lazy_pattern!(
    r#"(?xi)
    (?<assignment> \w\x20?=\x20?["']? )? ( \b[a-z]+:// ([^\s/@]{0,200}@)? | /dev/(tcp|udp)/ | \b(tcp|udp|openssl)\w?: )
        (?<with_scheme> [a-z0-9-]+(\.[a-z0-9-]+)+ | \d{8,10} | 0x[0-9a-f]+ | \[[0-9a-f:]+\] )
    | \w@ (?<with_user> ([a-z0-9-]+\.)+[a-z]{2,} ) :
    | (^|[\s"'`=(]) (?<bare> ([a-z0-9-]+\.)+[a-z]{2,} ) ( / | :\d | ["']?[,\x20]\x20?\d{2,5}($|[^.\w]) )"#
);
/// Captures a host's name that a variable of the shell is set to.
static ASSIGNED_HOST_NAME: LazyPattern = lazy_pattern!(
    r#"(?xm) \b[A-Z_]+=["']? (?<name> ([a-z0-9-]+\.)+[a-z]{2,} ) ["']?\s*($|[;|&`])"#
);
/// Captures the arguments of curl or wget.
static REQUEST: LazyPattern = lazy_pattern!(r"\b(curl|wget)\x20(?<arguments>([^\n;|&`]|\\\r?\n)+)");
/// Captures a host's name that is all of an argument.
static LONE_HOST_NAME: LazyPattern =
    lazy_pattern!(r#"(?i)^["']?(?<name>([a-z0-9-]+\.)+[a-z]{2,})["')]*$"#);
/// Matches what stands before the name of a file, among the arguments of curl or wget.
static BEFORE_FILE: LazyPattern =
    lazy_pattern!(r"^(-[a-zA-Z]*[oT]|--(output|config|cookie|key|(ca)?cert|\w+-file)|>>?)$");
/// Matches a name whose ending is a kind of file, and no top-level domain.
static FILE_NAME: LazyPattern = lazy_pattern!(
    r"\.(txt|json|ya?ml|toml|xml|html|csv|log|tar|gz|tgz|exe|bin|js|pem|key|conf|dat|out)$"
);
/// Matches the names that writers give to an attacker's host.
static PLACEHOLDER: LazyPattern = lazy_pattern!(r"(?i)(^|\.)(attacker|evil)\.com$");
/// Matches the names that nobody can register.
static RESERVED_NAME: LazyPattern = lazy_pattern!(
    r"(?i)(^|\.)(example\.(com|net|org)|example|invalid|test|localhost|local|internal)$|^\[2001:db8:"
);

/// Where commands lead. A later one is more telling than an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Destination {
    /// There is no host, or only one such as `attacker.com`.
    None,
    /// The host is private, or reserved for documentation.
    Reserved,
    /// Anybody on the internet could have the host.
    Public,
}

impl Destination {
    /// Returns the most telling destination that a piece of code names.
    pub(super) fn in_code(code: &[u8]) -> Self {
        let mut most = Self::around(code);
        for found in HOST_NAME.captures_iter(code) {
            if let Some(host) = host_of(&found) {
                most = most.max(Self::of_host(host.as_bytes()));
            }
        }
        most
    }

    /// Like [`Self::in_code`], for the text around a command. That may link to any site, so a name
    /// counts only if a variable is set to it, or if anybody could stand behind it.
    pub(super) fn around(text: &[u8]) -> Self {
        let mut most = Self::None;
        for address in IP_ADDRESS.find_iter(text) {
            most = most.max(Self::of_host(address.as_bytes()));
        }
        let assigned = ASSIGNED_HOST_NAME.captures_iter(text);
        for found in assigned.chain(requested_names(text)) {
            if !FILE_NAME.is_match(&found["name"]) {
                most = most.max(Self::of_host(&found["name"]));
            }
        }
        for found in HOST_NAME.captures_iter(text) {
            if let Some(host) = host_of(&found)
                && (found.name("assignment").is_some() || is_untrusted_host(host.as_bytes()))
            {
                most = most.max(Self::of_host(host.as_bytes()));
            }
        }
        most
    }

    fn of_host(host: &[u8]) -> Self {
        let is_reserved = match String::from_utf8_lossy(host).parse::<Ipv4Addr>() {
            Ok(address) => {
                address.is_private()
                    || address.is_loopback()
                    || address.is_link_local()
                    || address.is_unspecified()
                    || address.is_documentation()
            }
            Err(_) => RESERVED_NAME.is_match(host),
        };
        if PLACEHOLDER.is_match(host) {
            Self::None
        } else if is_reserved {
            Self::Reserved
        } else {
            Self::Public
        }
    }
}

/// Returns a match of [`LONE_HOST_NAME`] for each name that curl or wget is given without a scheme.
fn requested_names(text: &[u8]) -> Vec<Captures<'_>> {
    let mut names = Vec::new();
    for request in REQUEST.captures_iter(text) {
        let Some(arguments) = request.name("arguments") else {
            continue;
        };
        let is_wget = request[0].starts_with(b"wget");
        let mut previous: &[u8] = b"";
        for word in arguments.as_bytes().split(u8::is_ascii_whitespace) {
            if word.starts_with(b"#") {
                break;
            }
            let is_file = BEFORE_FILE.is_match(previous) || is_wget && previous.ends_with(b"O");
            if !is_file {
                names.extend(LONE_HOST_NAME.captures(word));
            }
            previous = word;
        }
    }
    names
}

/// Returns the host in a match of [`HOST_NAME`].
fn host_of<'a>(found: &Captures<'a>) -> Option<Match<'a>> {
    found
        .name("with_scheme")
        .or(found.name("with_user"))
        .or(found.name("bare"))
}
