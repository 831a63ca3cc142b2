use std::os::windows::fs::OpenOptionsExt as _;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::files::{create_new_file, is_busy, open_folder, set_mode};
use super::other_processes::OpenFiles;
use super::process_group::ProcessGroup;
use crate::platform::{FileMode, FileStat};

#[track_caller]
fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "waited until {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Starts a shell that leaves another process behind, which holds a file open. `end` must kill it.
fn check_that_a_stray_is_killed(end: impl FnOnce(ProcessGroup)) {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| fs_err::write(folder.path().join(name), text).unwrap();
    write("first.cmd", "@start /b cmd /c stray.cmd\r\n");
    write("stray.cmd", "@ping -n 600 127.0.0.1 >held\r\n");
    let mut shell = Command::new("cmd");
    shell.args(["/c", "first.cmd"]).current_dir(folder.path());
    let group = ProcessGroup::spawn(&mut shell).unwrap();

    let is_held = || OpenFiles::beneath(folder.path()).contains(Path::new("held"));
    wait_until("the stray runs", is_held);
    end(group);
    wait_until("the stray is gone", || !is_held());
}

#[test]
fn killing_a_group_kills_what_its_leader_has_left_behind() {
    check_that_a_stray_is_killed(|group| {
        group.kill();
        group.wait().unwrap();
    });
}

#[test]
fn a_group_dies_when_its_handles_are_closed_as_they_are_if_skillstow_is_killed() {
    check_that_a_stray_is_killed(drop);
}

#[test]
fn a_file_that_another_program_holds_is_known_to_be_busy() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("held");
    let mut options = std::fs::OpenOptions::new();
    let _held = options
        .create(true)
        .append(true)
        .share_mode(0)
        .open(&path)
        .unwrap();
    assert!(is_busy(&fs_err::remove_file(&path).unwrap_err()));
    assert!(!is_busy(
        &fs_err::remove_file(path.with_extension("none")).unwrap_err()
    ));
}

#[test]
fn a_private_file_is_known_as_such_until_it_is_shared() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = open_folder(scratch.path()).unwrap();
    let is_private = |name| FileStat::at(&folder, name).unwrap().mode.is_private();
    for (name, mode) in [
        ("key", FileMode::PRIVATE_FILE),
        ("notes", FileMode::SHARED_FILE),
    ] {
        create_new_file(&folder, Path::new(name), mode).unwrap();
    }
    assert!(is_private("key") && !is_private("notes"));
    set_mode(&folder, "key", FileMode::SHARED_FILE).unwrap();
    assert!(!is_private("key"));
}
