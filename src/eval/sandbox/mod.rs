//! Limits what a run's processes can see. They always get a clean environment. On Linux bubblewrap
//! also keeps them from the user's files, and on macOS the system's own sandbox does.

mod bubblewrap;
mod programs;
mod seatbelt;
mod visibility;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub(super) use visibility::Network;
use visibility::Visibility;

use super::workspace::Workspace;
use crate::platform::conventions::{
    HOME_VARIABLES, SANDBOX, SYSTEM_VARIABLES, SandboxKind, TEMP_VARIABLES,
};
use crate::platform::process::{Bounds, Cancellation, Ending, Survivors, supervise};
use crate::util::environment::Environment;
use crate::util::text::one_line;

const ALWAYS_PASSED: [&str; 4] = ["PATH", "LANG", "LC_ALL", "TZ"];

pub(super) struct Sandbox {
    /// The error says why runs are not confined.
    confinement: Result<Confinement, String>,
    variables: Vec<(&'static str, OsString)>,
}

struct Confinement {
    kind: SandboxKind,
    /// The program that starts another one in the sandbox.
    launcher: PathBuf,
    visibility: Visibility,
}

impl Sandbox {
    /// Uses the system's sandbox if it works here. The paths in `exposed` stay readable although they
    /// are in a hidden folder, and `private` never is.
    pub(super) fn confined(environment: &Environment, private: &Path, exposed: &[PathBuf]) -> Self {
        Self {
            confinement: Confinement::new(environment, private, exposed),
            ..Self::unconfined(environment)
        }
    }

    pub(super) fn unconfined(environment: &Environment) -> Self {
        let mut variables = Vec::new();
        for &name in ALWAYS_PASSED.iter().chain(SYSTEM_VARIABLES) {
            if let Some(value) = environment.variable(name) {
                variables.push((name, value.into()));
            }
        }
        Self {
            confinement: Err("confinement was switched off".into()),
            variables,
        }
    }

    /// Says why runs are not confined, if they are not.
    pub(super) fn why_unconfined(&self) -> Option<&str> {
        self.confinement.as_ref().err().map(String::as_str)
    }

    /// Prepares a command that runs `program` in `workspace`.
    pub(super) fn command(
        &self,
        program: &Path,
        workspace: &Workspace,
        network: Network,
    ) -> Command {
        let work = workspace.path("work");
        let mut command = match &self.confinement {
            Ok(confinement) => confinement.command(program, workspace.root(), &work, network),
            Err(_) => Command::new(program),
        };
        command
            .current_dir(work)
            .env_clear()
            .envs(self.variables.iter().cloned());
        command.env("TERM", "dumb");
        for name in HOME_VARIABLES {
            command.env(name, workspace.path("home"));
        }
        for name in TEMP_VARIABLES {
            command.env(name, workspace.path("tmp"));
        }
        command
    }
}

impl Confinement {
    fn new(environment: &Environment, private: &Path, exposed: &[PathBuf]) -> Result<Self, String> {
        let kind = SANDBOX.ok_or("skillstow has no sandbox for this system")?;
        let (name, launcher) = match kind {
            SandboxKind::Bubblewrap => {
                let found = environment.find_program("bwrap");
                (
                    "bubblewrap",
                    found.ok_or("bubblewrap (`bwrap`) is not installed")?,
                )
            }
            SandboxKind::Seatbelt => ("the system's sandbox", seatbelt::LAUNCHER.into()),
        };
        let visibility = Visibility::new(environment, private, exposed);
        let confinement = Self {
            kind,
            launcher,
            visibility,
        };
        match confinement.try_out() {
            Ok(()) => Ok(confinement),
            Err(why) => Err(format!(
                "{name} does not work here ({})",
                one_line(&why, 200)
            )),
        }
    }

    /// Prepares a command that may write only beneath `writable`, and that starts in `folder`.
    fn command(
        &self,
        program: impl AsRef<OsStr>,
        writable: &Path,
        folder: &Path,
        network: Network,
    ) -> Command {
        let mut command = Command::new(&self.launcher);
        command.args(match self.kind {
            SandboxKind::Bubblewrap => {
                bubblewrap::arguments(&self.visibility, writable, folder, network)
            }
            SandboxKind::Seatbelt => seatbelt::arguments(&self.visibility, writable, network),
        });
        command.arg("--").arg(program).current_dir(folder);
        command
    }

    /// Checks that a program can start and write in its own folder, and cannot read a file beside
    /// that. Some systems have the launcher and forbid what it needs.
    fn try_out(&self) -> Result<(), String> {
        let attempt = || {
            let scratch = tempfile::tempdir()?;
            let root = fs_err::canonicalize(scratch.path())?;
            let writable = root.join("own");
            fs_err::create_dir(&writable)?;
            fs_err::write(root.join("hidden"), "a hidden file can be read")?;
            let bounds = Bounds {
                time: Duration::from_secs(10),
                output: 4096,
                cancellation: &Cancellation::default(),
                survivors: Survivors::Killed,
            };
            let mut command = self.command("/bin/sh", &writable, &writable, Network::None);
            command.args(["-c", ": >written && ! /bin/cat ../hidden >&2"]);
            supervise(&mut command, b"", bounds)
        };
        let finished = attempt().map_err(|error| error.to_string())?;
        if matches!(finished.ending, Ending::Exited(status) if status.success()) {
            return Ok(());
        }
        Err(String::from_utf8_lossy(&finished.stderr).into_owned())
    }
}
