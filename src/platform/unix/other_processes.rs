//! Looks at processes that are not this one's children. Linux shows them in `/proc`. Other systems,
//! such as macOS, are asked through `ps` and `lsof`.

use std::collections::HashSet;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice as _;
use rustix::process::{Pid, Signal, kill_process, setsid};
use tracing::debug;

use super::names::path_from_bytes;

/// Whether `/proc` shows processes as Linux does.
pub(super) fn has_procfs() -> bool {
    Path::new("/proc/self/environ").exists()
}

/// Makes `command` start without a controlling terminal, so that neither it nor anything that it
/// starts can prompt on `/dev/tty`.
pub(crate) fn detach_from_terminal(command: &mut Command) {
    // SAFETY: `setsid` is one system call, which may be made between `fork` and `exec`.
    #[expect(unsafe_code)]
    unsafe {
        command.pre_exec(|| {
            setsid()?;
            Ok(())
        });
    }
}

/// Kills the processes whose environment has `marker`, which is of the form `NAME=value`.
pub(crate) fn kill_strays(marker: &str) {
    /// The processes may be forking while they are looked for.
    const MAX_ROUNDS: usize = 50;
    for _ in 0..MAX_ROUNDS {
        let marked = if has_procfs() {
            marked_in_procfs(marker)
        } else {
            marked_in_ps(marker)
        };
        let mut has_killed = false;
        for pid in marked {
            has_killed |= kill_process(pid, Signal::KILL).is_ok();
        }
        if !has_killed {
            return;
        }
    }
}

fn marked_in_procfs(marker: &str) -> Vec<Pid> {
    let mut marked = Vec::new();
    for process in readable_entries(Path::new("/proc")) {
        if let Some(pid) = process.file_name().to_str().and_then(parse_pid)
            && let Ok(environment) = fs_err::read(process.path().join("environ"))
            && environment
                .split_str("\0")
                .any(|variable| variable == marker.as_bytes())
        {
            marked.push(pid);
        }
    }
    marked
}

fn marked_in_ps(marker: &str) -> Vec<Pid> {
    // With `e`, each line has the process's variables after its arguments.
    let listing = output_of("ps", &["xeww", "-o", "pid=,command="]);
    pids_with_variable(&listing.to_str_lossy(), marker)
}

/// Finds the lines of `ps` that have the variable `marker`. The output does not say where a value
/// ends, so the marker must be followed by the next variable, or by nothing. Otherwise the root
/// `/srv/app` would match the root `/srv/app copy`.
fn pids_with_variable(listing: &str, marker: &str) -> Vec<Pid> {
    let is_name = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut marked = Vec::new();
    for line in listing.lines() {
        let Some((pid, command)) = line.trim().split_once(' ') else {
            continue;
        };
        let Some((_, rest)) = command.rsplit_once(&format!(" {marker}")) else {
            continue;
        };
        let next_name = rest
            .strip_prefix(' ')
            .and_then(|rest| Some(rest.split_once('=')?.0));
        if rest.is_empty() || next_name.is_some_and(is_name) {
            marked.extend(parse_pid(pid));
        }
    }
    marked
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|pid| *pid > 0)?)
}

/// The files beneath one folder that some process has open.
pub(crate) struct OpenFiles(HashSet<PathBuf>);

impl OpenFiles {
    pub(crate) fn beneath(folder: &Path) -> Self {
        let all = if has_procfs() {
            open_in_procfs()
        } else {
            open_in_lsof()
        };
        Self(
            all.iter()
                .filter_map(|file| Some(file.strip_prefix(folder).ok()?.into()))
                .collect(),
        )
    }

    /// `path` is relative to the folder.
    pub(crate) fn contains(&self, path: &Path) -> bool {
        self.0.contains(path)
    }
}

fn open_in_procfs() -> Vec<PathBuf> {
    let mut files = Vec::new();
    for process in readable_entries(Path::new("/proc")) {
        for handle in readable_entries(&process.path().join("fd")) {
            files.extend(fs_err::read_link(handle.path()));
        }
    }
    files
}

fn open_in_lsof() -> Vec<PathBuf> {
    // Each field is a line that begins with its kind, and `n` is a file's name. `-n` and `-P` keep
    // `lsof` from looking up the names of hosts and ports.
    let listing = output_of("lsof", &["-n", "-P", "-w", "-Fn"]);
    let names = listing.lines().filter_map(|line| line.strip_prefix(b"n"));
    names.map(|name| path_from_bytes(name).to_owned()).collect()
}

/// Returns what a program of the system prints, or nothing if it cannot be run.
fn output_of(program: &str, arguments: &[&str]) -> Vec<u8> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    // Without a locale, both programs would print a name that is not ASCII in escapes.
    command
        .env_clear()
        .env("PATH", "/bin:/usr/bin:/usr/sbin")
        .env("LC_ALL", "en_US.UTF-8");
    match command.output() {
        Ok(output) => output.stdout,
        Err(error) => {
            debug!(program, %error, "could not list other processes");
            Vec::new()
        }
    }
}

/// Lists a folder of `/proc`. Errors are normal there: processes end, or belong to other users.
fn readable_entries(folder: &Path) -> Vec<fs_err::DirEntry> {
    match fs_err::read_dir(folder) {
        Ok(entries) => entries.filter_map(Result::ok).collect(),
        Err(_) => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_matches_only_a_whole_value() {
        let listing = "  11 sleep 9 A=1 ROOT=/srv/app B=2
   12 sleep 9 ROOT=/srv/app
   13 sleep 9 ROOT=/srv/app copy B=2
   14 sleep 9 ROOT=/srv/apple
   15 sleep 9 MY_ROOT=/srv/app";
        let pids = pids_with_variable(listing, "ROOT=/srv/app");
        assert_eq!(pids, [11, 12].map(|pid| Pid::from_raw(pid).unwrap()));
    }

    #[test]
    fn the_real_ps_and_lsof_find_a_process_and_its_file() {
        let folder = tempfile::tempdir().unwrap();
        let log = fs_err::canonicalize(folder.path()).unwrap().join("my log");
        let marker = format!("STRAY={}", log.display());
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "waits_for_its_input_to_end"])
            .env("STRAY", &log)
            .stdin(Stdio::piped())
            .stdout(fs_err::File::create(&log).unwrap().into_file())
            .spawn()
            .unwrap();
        let marked = marked_in_ps(&marker);
        let open = open_in_lsof();
        drop(child.stdin.take());
        child.wait().unwrap();
        assert_eq!(marked, [Pid::from_child(&child)]);
        assert!(open.contains(&log));
    }

    /// macOS hides the variables of its own programs, so `sleep` would not do.
    #[test]
    #[ignore = "it is the process that another test looks for"]
    fn waits_for_its_input_to_end() {
        if std::env::var_os("STRAY").is_some() {
            assert_eq!(std::io::read_to_string(std::io::stdin()).unwrap(), "");
        }
    }
}
