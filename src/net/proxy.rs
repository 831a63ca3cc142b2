//! Decides which requests go through a proxy. Requests to this machine never do: a proxy would see
//! what was meant to stay here, and would take `localhost` for itself.

use url::{Host, Url};

use crate::util::environment::Environment;

/// This machine's addresses, in the syntax of `NO_PROXY`. Older versions of curl know no ranges, so
/// the usual address is named too.
const LOOPBACK: &str = "localhost,127.0.0.1,127.0.0.0/8,::1,0.0.0.0";

/// Reads a variable such as `HTTP_PROXY`. The lower-case name takes precedence.
pub(crate) fn proxy_variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    environment
        .variable(&name.to_lowercase())
        .or(environment.variable(name))?
        .to_str()
}

/// The value for `NO_PROXY` that exempts this machine as well as the hosts that the user exempts.
pub(crate) fn hosts_without_proxy(environment: &Environment) -> String {
    let listed = proxy_variable(environment, "NO_PROXY").unwrap_or_default();
    let mut hosts = vec![LOOPBACK];
    for host in listed.split([',', ' ']).filter(|host| !host.is_empty()) {
        // curl takes a star for all hosts only if it stands alone.
        if host == "*" {
            return "*".into();
        }
        // Neither curl nor `reqwest` knows `*.example.com`, which many other programs take.
        hosts.push(host.strip_prefix('*').unwrap_or(host));
    }
    hosts.join(",")
}

/// Whether `url` names this machine.
pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_exemptions_are_kept() {
        let hosts = |variables: &[(&str, &str)]| {
            let variables = variables
                .iter()
                .map(|(name, value)| (name.into(), value.into()));
            hosts_without_proxy(&Environment::new("/", variables))
        };
        assert_eq!(hosts(&[]), LOOPBACK);
        let both = [("NO_PROXY", "a.test"), ("no_proxy", "b.test")];
        assert_eq!(hosts(&both), format!("{LOOPBACK},b.test"));
        assert_eq!(hosts(&[("NO_PROXY", "a.test, *")]), "*");
        let loose = [("NO_PROXY", "*.a.test b.test")];
        assert_eq!(hosts(&loose), format!("{LOOPBACK},.a.test,b.test"));
    }
}
