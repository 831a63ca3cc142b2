//! Splits the address of a remote as git does.

use percent_encoding::percent_decode_str;

/// What an address means, once `insteadOf` has been applied to it.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Address {
    /// The scheme is `http` or `https`.
    Http {
        scheme: &'static str,
    },
    Ssh(SshAddress),
    /// A repository on this machine.
    File {
        path: String,
    },
    /// Any other transport, or a rare spelling. Only git itself connects to these.
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct SshAddress {
    /// `host` or `user@host`.
    pub(super) destination: String,
    pub(super) port: Option<u16>,
    pub(super) path: String,
}

impl Address {
    pub(super) fn parse(url: &str) -> Self {
        let parsed = match url.split_once("://") {
            Some(("http", _)) => Some(Self::Http { scheme: "http" }),
            Some(("https", _)) => Some(Self::Http { scheme: "https" }),
            Some(("ssh", rest)) => parse_ssh_url(rest).map(Self::Ssh),
            Some(("file", _)) => parse_file_url(url),
            Some(_) => None,
            None => parse_scp_like(url).map(Self::Ssh),
        };
        parsed.unwrap_or(Self::Other)
    }

    /// Returns the name by which `protocol.NAME.allow` knows the transport.
    pub(super) fn protocol(&self) -> Option<&'static str> {
        match self {
            Self::Http { scheme } => Some(scheme),
            Self::Ssh(_) => Some("ssh"),
            Self::File { .. } => Some("file"),
            Self::Other => None,
        }
    }
}

/// Parses what follows `ssh://`.
fn parse_ssh_url(rest: &str) -> Option<SshAddress> {
    let rest = percent_decode_str(rest).decode_utf8().ok()?;
    let (authority, path) = rest.split_at(rest.find('/')?);
    let (destination, port) = match authority.split_once(':') {
        Some((destination, port)) => (destination, Some(port.parse().ok()?)),
        None => (authority, None),
    };
    SshAddress::checked(destination, port, path)
}

/// Parses `host:path` or `user@host:path`.
fn parse_scp_like(url: &str) -> Option<SshAddress> {
    let (destination, path) = url.split_once(':')?;
    // One letter may be a drive, and two colons name a remote helper.
    if destination.len() < 2 || path.starts_with(':') {
        return None;
    }
    SshAddress::checked(destination, None, path)
}

fn parse_file_url(url: &str) -> Option<Address> {
    // To git, these characters and `..` are parts of the path like any other.
    if !url.starts_with("file:///") || url.contains(['?', '#', '\\']) || url.contains("..") {
        return None;
    }
    let path = url::Url::parse(url).ok()?.to_file_path().ok()?;
    Some(Address::File {
        path: path.to_str()?.into(),
    })
}

impl SshAddress {
    /// Returns `None` unless ssh is sure to take `destination` for a host, and the server `path`
    /// for a path.
    fn checked(destination: &str, port: Option<u16>, path: &str) -> Option<Self> {
        // `/~user/repo` is in that user's home.
        let path = if path.starts_with("/~") {
            &path[1..]
        } else {
            path
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "@._-".contains(c);
        let is_safe = destination.starts_with(|c: char| c.is_ascii_alphanumeric())
            && destination.chars().all(is_plain)
            && !path.is_empty()
            && !path.starts_with('-')
            && !path.contains(char::is_control);
        is_safe.then(|| Self {
            destination: destination.into(),
            port,
            path: path.into(),
        })
    }
}

/// Returns the host of a URL or of `user@host:path`, in lower case and without a port. That is
/// empty for an address on this machine.
pub(crate) fn host_of(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split('/').next().unwrap_or_default();
    let mut host = authority.rsplit('@').next().unwrap_or_default();
    if !url.contains("://") {
        // Here the path begins at the colon, and may itself have an `@`.
        let before_path = authority.split(':').next().unwrap_or_default();
        host = before_path.rsplit('@').next().unwrap_or_default();
    }
    let end = host.find(']').map(|at| at + 1).or(host.find(':'));
    host[..end.unwrap_or(host.len())].to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ssh_addresses_are_split_as_git_splits_them() {
        for (url, destination, port, path) in [
            ("git@h.test:o/r.git", "git@h.test", None, "o/r.git"),
            ("work:/srv/a%20b", "work", None, "/srv/a%20b"),
            ("ssh://h.test:2222/a%20b", "h.test", Some(2222), "/a b"),
            ("ssh://me@h.test/~you/r", "me@h.test", None, "~you/r"),
        ] {
            let expected = SshAddress {
                destination: destination.into(),
                port,
                path: path.into(),
            };
            assert_eq!(Address::parse(url), Address::Ssh(expected));
        }
    }

    #[test]
    fn doubtful_addresses_are_left_to_git() {
        for url in [
            "ssh://-oProxyCommand=x/r",
            "ssh://%2doProxyCommand=x/r",
            "h.test:-r",
            "ssh://[::1]:22/r",
            "ext::sh",
            "C:/r",
            "/srv/a:b",
            "git://h.test/r",
            "file://server/share",
        ] {
            assert_eq!(Address::parse(url), Address::Other, "{url}");
        }
    }

    #[test]
    fn a_host_has_no_user_or_port() {
        for (url, host) in [
            ("https://me:pw@H.test:8443/o/r", "h.test"),
            ("git@h.test:o@x/r", "h.test"),
            ("ssh://git@[::1]:22/r", "[::1]"),
            ("file:///srv/r", ""),
        ] {
            assert_eq!(host_of(url), host);
        }
    }
}
