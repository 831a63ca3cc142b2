//! Finds out from the user's git settings how git would connect to a remote, and connects so.

use std::collections::HashMap;
use std::time::Duration;

use tracing::debug;

use super::address::{Address, SshAddress, host_of};
use super::packets::Packets;
use super::session::Session;
use crate::git::command::{Git, Prompts};
use crate::git::watched::{Event, Watched, silence_error};
use crate::util::environment::Environment;
use crate::util::error::Result;

/// The way to one remote.
pub(in crate::git) struct Route {
    /// The URL after `insteadOf`. It may have credentials.
    url: String,
    address: Address,
    /// The shell command that stands for ssh.
    ssh_command: String,
    /// The kind of that program, as `ssh.variant` names it.
    ssh_variant: String,
    /// Whether the user has settings that only `git fetch` can honour.
    needs_git_fetch: bool,
    /// Whether the user wants each object that arrives to be checked for faults.
    pub(in crate::git) checks_objects: bool,
}

impl Route {
    /// Reads the settings that apply to the origin of `git`.
    pub(in crate::git) fn find(git: &Git, environment: &Environment) -> Result<Self> {
        let listing = git.run(&["config", "--list", "-z"], b"")?;
        let listing = String::from_utf8_lossy(&listing);
        let mut entries = Vec::new();
        for entry in listing.split_terminator('\0') {
            // A key without a value means true.
            entries.push(entry.split_once('\n').unwrap_or((entry, "true")));
        }
        let url = git.origin.as_ref().map_or("", |url| url.expose());
        let url = rewrite(url, &entries);
        let address = Address::parse(&url);

        // The last value of a key is the one that counts.
        let settings: HashMap<_, _> = entries.into_iter().collect();
        let setting = |key: &str| settings.get(key).copied();
        let variable = |name: &str| environment.variable(name).and_then(|value| value.to_str());
        let ssh_command = match variable("GIT_SSH_COMMAND").or(setting("core.sshcommand")) {
            Some(command) => command.into(),
            None => quote(variable("GIT_SSH").unwrap_or("ssh")),
        };
        let ssh_variant = match variable("GIT_SSH_VARIANT").or(setting("ssh.variant")) {
            Some("auto") | None => variant_of(&ssh_command),
            Some(variant) => variant.into(),
        };

        // If a transport may be forbidden, git decides, and words the refusal.
        let is_allowed =
            address
                .protocol()
                .is_some_and(|protocol| match variable("GIT_ALLOW_PROTOCOL") {
                    Some(list) => list.split(':').any(|allowed| allowed == protocol),
                    // An empty list allows nothing.
                    None if environment.has_variable("GIT_ALLOW_PROTOCOL") => false,
                    None if environment.has_variable("GIT_PROTOCOL_FROM_USER") => false,
                    None => setting(&format!("protocol.{protocol}.allow"))
                        .or(setting("protocol.allow"))
                        .is_none_or(|policy| policy == "always" || policy == "user"),
                });
        let has_rare_setting = settings.keys().any(|key| {
            key.starts_with("fetch.fsck.")
                || matches!(*key, "remote.origin.uploadpack" | "remote.origin.vcs")
        });
        let wants_old_protocol = setting("protocol.version").is_some_and(|version| version != "2");
        let checks_objects = setting("fetch.fsckobjects")
            .or(setting("transfer.fsckobjects"))
            .is_some_and(|value| {
                !matches!(&*value.to_lowercase(), "false" | "no" | "off" | "0" | "")
            });
        Ok(Self {
            url,
            address,
            ssh_command,
            ssh_variant,
            needs_git_fetch: !is_allowed || has_rare_setting || wants_old_protocol,
            checks_objects,
        })
    }

    pub(in crate::git) fn host(&self) -> String {
        host_of(&self.url)
    }

    /// Connects to the remote. Returns `None` if only `git fetch` can talk to it.
    pub(in crate::git) fn connect(
        &self,
        git: &Git,
        prompts: Prompts,
        timeout: Duration,
    ) -> Result<Option<Session>> {
        if self.needs_git_fetch {
            return Ok(None);
        }
        let arguments = match &self.address {
            // The helper takes the URL from the remote's settings.
            Address::Http { scheme } => vec![format!("remote-{scheme}"), "origin".into()],
            Address::File { path } => vec!["upload-pack".into(), path.clone()],
            Address::Ssh(address) => match self.ssh_arguments(git, address, prompts, timeout)? {
                Some(arguments) => arguments,
                None => return Ok(None),
            },
            Address::Other => return Ok(None),
        };
        debug!(remote = %git.place(), "connecting");
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        let mut command = git.command_with(prompts, &arguments);
        command.env("GIT_PROTOCOL", "version=2");

        // Credentials are asked for before the server's first words.
        let first_timeout = (prompts != Prompts::Allowed).then_some(timeout);
        let mut packets = Packets::start(command, first_timeout)?;
        if let Address::Http { .. } = self.address {
            let answer = packets.ask_helper(git, "stateless-connect git-upload-pack")?;
            if !answer.is_empty() {
                return Ok(None);
            }
        }
        Session::begin(git, packets, timeout).map(Some)
    }

    /// Returns the arguments that make git run ssh as it would for a fetch. Returns `None` for a
    /// program that takes other options than OpenSSH, such as PuTTY's.
    fn ssh_arguments(
        &self,
        git: &Git,
        address: &SshAddress,
        prompts: Prompts,
        timeout: Duration,
    ) -> Result<Option<Vec<String>>> {
        // As an alias, the command gets git's own shell and `PATH`, which matters on Windows.
        let alias = format!("alias.skillstow-ssh=!{}", self.ssh_command);
        let mut arguments = vec!["-c".into(), alias, "skillstow-ssh".into()];
        let mut options = vec!["-o".to_owned(), "SendEnv=GIT_PROTOCOL".into()];
        if let Some(port) = address.port {
            options.extend(["-p".into(), port.to_string()]);
        }

        let is_openssh = match self.ssh_variant.as_str() {
            "ssh" => true,
            "simple" => false,
            "auto" => {
                // Like git, take a program for OpenSSH if it can print its configuration.
                let mut probe: Vec<_> = arguments.iter().map(String::as_str).collect();
                probe.push("-G");
                probe.extend(options.iter().map(String::as_str));
                probe.push(&address.destination);
                succeeds(git, &probe, timeout)?
            }
            _ => return Ok(None),
        };
        if is_openssh {
            if prompts == Prompts::Deferred {
                // Otherwise ssh tries empty passwords, which a server counts as failed logins.
                arguments.extend(["-o".into(), "BatchMode=yes".into()]);
            }
            arguments.extend(options);
        } else if address.port.is_some() {
            return Ok(None);
        }
        arguments.push(address.destination.clone());
        arguments.push(format!("git-upload-pack {}", quote(&address.path)));
        Ok(Some(arguments))
    }
}

/// Applies the longest matching `url.BASE.insteadOf` among `settings` to `url`.
fn rewrite(url: &str, settings: &[(&str, &str)]) -> String {
    let mut rewritten = url.to_owned();
    let mut longest = None;
    for (key, prefix) in settings {
        if let Some(key) = key.strip_prefix("url.")
            && let Some(base) = key.strip_suffix(".insteadof")
            && let Some(rest) = url.strip_prefix(prefix)
            && Some(prefix.len()) > longest
        {
            longest = Some(prefix.len());
            rewritten = format!("{base}{rest}");
        }
    }
    rewritten
}

/// Tells the variant of an ssh command from its program's name.
fn variant_of(command: &str) -> String {
    let words = shlex::split(command).unwrap_or_default();
    let program = words.first().map_or("", String::as_str).to_lowercase();
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    match name.trim_end_matches(".exe") {
        known @ ("ssh" | "plink" | "tortoiseplink") => known.into(),
        _ => "auto".into(),
    }
}

/// Quotes `text` for a shell, in the one way that `git-shell` accepts too.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''").replace('!', r"'\!'"))
}

/// Runs git without input or prompts, and returns whether it has succeeded.
fn succeeds(git: &Git, arguments: &[&str], timeout: Duration) -> Result<bool> {
    let mut process = Watched::start(git.command_with(Prompts::Deferred, arguments))?;
    process.close_input();
    loop {
        match process.next(Some(timeout))? {
            Event::Stdout(_) | Event::Stderr(_) => {}
            Event::Exited(status) => return Ok(status.success()),
            Event::Silence => {
                process.kill();
                return Err(silence_error(&git.place(), timeout));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_rewrite_wins_and_then_the_first() {
        let settings = [
            ("url.a:.insteadof", "https://h.test/"),
            ("url.b:.insteadof", "https://h.test/o/"),
            ("url.c:.insteadof", "https://h.test/o/"),
            ("url.d:.pushinsteadof", "https://h.test/o/r"),
        ];
        assert_eq!(rewrite("https://h.test/o/r", &settings), "b:r");
        assert_eq!(
            rewrite("https://x.test/o/r", &settings),
            "https://x.test/o/r"
        );
    }

    #[test]
    fn a_quoted_path_is_one_word_to_a_shell() {
        let path = "it's $(here); yes!";
        assert_eq!(shlex::split(&quote(path)).unwrap(), [path]);
    }
}
