//! Limits what a run's processes can see. They always get a clean environment, and with bubblewrap
//! they cannot read the user's files.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::programs::{Shown, needed_to_run_programs_in};
use super::workspace::Workspace;
use crate::platform::process::{Bounds, Cancellation, Ending, Survivors, supervise};
use crate::util::environment::Environment;
use crate::util::text::one_line;

const ALWAYS_PASSED: [&str; 4] = ["PATH", "LANG", "LC_ALL", "TZ"];

const ISOLATION: [&str; 12] = [
    "--die-with-parent",
    "--new-session",
    "--unshare-all",
    "--cap-drop",
    "ALL",
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
];

pub(crate) struct Sandbox {
    /// The program and its mounts, or why there is no confinement.
    bubblewrap: Result<(PathBuf, Vec<OsString>), String>,
    variables: Vec<(&'static str, OsString)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Network {
    Shared,
    None,
}

impl Sandbox {
    /// Uses bubblewrap if it works here. The paths in `exposed` stay readable although they are in a
    /// hidden folder, and `private` never is.
    pub(crate) fn confined(environment: &Environment, private: &Path, exposed: &[PathBuf]) -> Self {
        let bubblewrap = match environment.find_program("bwrap") {
            Some(program) => {
                probe(&program).map(|()| (program, mounts(environment, private, exposed)))
            }
            None => Err("bubblewrap (`bwrap`) is not installed".into()),
        };
        Self {
            bubblewrap,
            ..Self::unconfined(environment)
        }
    }

    pub(crate) fn unconfined(environment: &Environment) -> Self {
        let mut variables = Vec::new();
        for name in ALWAYS_PASSED {
            if let Some(value) = environment.variable(name) {
                variables.push((name, value.into()));
            }
        }
        Self {
            bubblewrap: Err("confinement was switched off".into()),
            variables,
        }
    }

    /// Says why runs are not confined, if they are not.
    pub(crate) fn why_unconfined(&self) -> Option<&str> {
        self.bubblewrap.as_ref().err().map(String::as_str)
    }

    pub(crate) fn command(
        &self,
        program: impl AsRef<OsStr>,
        workspace: &Workspace,
        network: Network,
    ) -> Command {
        let mut command = match &self.bubblewrap {
            Ok((bubblewrap, mounts)) => {
                let mut command = Command::new(bubblewrap);
                command.args(ISOLATION);
                if network == Network::Shared {
                    command.arg("--share-net");
                }
                command.args(mounts);
                command
                    .arg("--bind")
                    .arg(workspace.root())
                    .arg(workspace.root());
                command
                    .arg("--chdir")
                    .arg(workspace.path("work"))
                    .arg("--")
                    .arg(program);
                command
            }
            Err(_) => Command::new(program),
        };
        command
            .current_dir(workspace.path("work"))
            .env_clear()
            .envs(self.variables.iter().cloned());
        command
            .env("HOME", workspace.path("home"))
            .env("TMPDIR", workspace.path("tmp"))
            .env("TERM", "dumb");
        command
    }
}

/// Tries bubblewrap out. Some systems have the program, and forbid the namespaces that it needs.
fn probe(program: &Path) -> Result<(), String> {
    let bounds = Bounds {
        time: Duration::from_secs(10),
        output: 4096,
        cancellation: &Cancellation::default(),
        survivors: Survivors::Killed,
    };
    let said = match supervise(
        Command::new(program)
            .args(ISOLATION)
            .args(["/bin/sh", "-c", ":"]),
        b"",
        bounds,
    ) {
        Ok(finished) if matches!(finished.ending, Ending::Exited(status) if status.success()) => {
            return Ok(());
        }
        Ok(finished) => String::from_utf8_lossy(&finished.stderr).into_owned(),
        Err(error) => error.to_string(),
    };
    Err(format!(
        "bubblewrap does not work here ({})",
        one_line(&said, 200)
    ))
}

/// Hides the folders that hold a person's files, keys and sockets, and brings back the programs in them.
fn mounts(environment: &Environment, private: &Path, exposed: &[PathBuf]) -> Vec<OsString> {
    let real = |path: &Path| {
        fs_err::canonicalize(path)
            .ok()
            .filter(|path| path.parent().is_some())
    };
    let usual = ["/dev/shm", "/home", "/root", "/run", "/tmp", "/var/tmp"]
        .map(PathBuf::from)
        .into_iter();
    let named = usual
        .chain(environment.path_variable("HOME"))
        .chain([tempfile::env::temp_dir()]);
    let mut hidden: Vec<_> = named
        .filter_map(|path| real(&path))
        .filter(|path| path.is_dir())
        .collect();
    hidden.sort();
    let on_path = std::env::split_paths(environment.variable("PATH").unwrap_or_default());
    let is_hidden = |path: &Path| hidden.iter().any(|hidden| path.starts_with(hidden));
    let mut shown = Vec::new();
    for folder in on_path.filter(|folder| folder.is_absolute() && is_hidden(folder)) {
        shown.extend(needed_to_run_programs_in(&folder, &hidden));
    }
    // The resolver's settings are often a link into `/run`.
    shown.extend(real("/etc/resolv.conf".as_ref()).map(Shown::Contents));
    shown.extend(exposed.iter().cloned().map(Shown::Contents));
    shown.retain(|entry| entry.path().exists() && is_hidden(entry.path()));
    shown.sort_by(|a, b| a.path().cmp(b.path()));
    shown.dedup_by(|inner, outer| inner.path().starts_with(outer.path()));

    let mut arguments: Vec<OsString> = Vec::new();
    for folder in &hidden {
        arguments.extend(["--tmpfs".into(), folder.into()]);
    }
    for entry in shown {
        arguments.extend(match entry {
            Shown::Contents(path) => ["--ro-bind".into(), path.clone().into(), path.into()],
            Shown::Link { path, text } => ["--symlink".into(), text.into(), path.into()],
        });
    }
    if let Some(private) = real(private) {
        arguments.extend(["--tmpfs".into(), private.into()]);
    }
    arguments
}
