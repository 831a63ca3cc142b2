//! Finds out whether the commands in a text could reach somebody's machine.

use std::net::Ipv4Addr;

use crate::skill::pattern::{LazyPattern, lazy_pattern};

/// Captures a host that follows a scheme or the like, or that a path or a port follows.
static DESTINATION: LazyPattern = lazy_pattern!(
    r#"(?xi)
    (:// ([^\s/@]{0,200}@)? | /dev/(tcp|udp)/ | \b(tcp|udp|openssl)\w?: | =\s?["']\b)
        (?<after> \d{1,3}(\.\d{1,3}){3} )
    | (:// ([^\s/@]{0,200}@)? | /dev/(tcp|udp)/ | \b(tcp|udp|openssl)\w?:)
        (?<named> [a-z0-9-]+(\.[a-z0-9-]+)+ | \d{8,10} | 0x[0-9a-f]+ | \[[0-9a-f:]+\] )
    | (^|[\s"'`=(]) (?<before> \d{1,3}(\.\d{1,3}){3} | ([a-z0-9-]+\.)+[a-z]{2,} )
        ( (:\d+)?/ | ["']?[,\x20]\x20?\d{2,5}($|[^.\w]) )"#
);
/// Matches the names that writers give to an attacker's host.
static PLACEHOLDER: LazyPattern = lazy_pattern!(
    r"(?i)(^|\.)(attacker|evil|malicious)\.(com|net|org|site|example(\.(com|net|org))?)$"
);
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
    /// Returns the most telling destination in `text`.
    pub(super) fn in_text(text: &[u8]) -> Self {
        let mut most = Self::None;
        for found in DESTINATION.captures_iter(text) {
            if let Some(host) = found
                .name("after")
                .or(found.name("named"))
                .or(found.name("before"))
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
