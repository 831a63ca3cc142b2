//! Homes, bundles, pool folders and locks go between Linux and Windows, and keep their ids and bytes.
//!
//! Windows is the program that `SKILLSTOW_TEST_WINDOWS_PROGRAM` names, under Wine. It has no git.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::archives::zip;
use crate::frozen::{includes, old_answer, thawed};
use crate::harness::{Machine, column, manifest, pairs, skip};
use crate::system::copy_folder;

/// A peer of `linux` who runs Windows, and has the home `home-windows`.
pub fn windows_beside(linux: &Machine) -> Option<Machine> {
    let Ok(program) = std::env::var("SKILLSTOW_TEST_WINDOWS_PROGRAM") else {
        skip("SKILLSTOW_TEST_WINDOWS_PROGRAM is not set");
        return None;
    };
    let prefix = format!("WINEPREFIX={}", std::env::var("WINEPREFIX").unwrap());
    let home = format!("SKILLSTOW_HOME=Z:{}", linux.path("home-windows").display());
    let launcher = [
        "env",
        &prefix,
        &home,
        "WINEDEBUG=-all",
        "LANG=C.UTF-8",
        "wine",
        &program,
    ];
    Some(linux.peer("windows").through(&launcher))
}

/// Writes `tea.zip`, which has all that the two systems treat differently.
fn pack_tea(machine: &Machine, body: &str) {
    let files = [
        ("tea/SKILL.md", &manifest("tea", body)[..]),
        ("tea/scripts/brew.sh", "#!/bin/sh\n"),
        ("tea/crlf.txt", "a\r\nb\r\n"),
        ("tea/Größe/茶.md", "not ASCII"),
        ("tea/.gitignore", "*.log\n"),
    ];
    machine.write("tea.zip", zip(&files));
}

pub fn trees(machine: &Machine) -> Vec<String> {
    pairs(&machine.json(0, "list")["skills"], "id", "tree")
}

/// A folder's files without their modes, which Windows does not keep.
pub fn bytes_in(machine: &Machine, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = machine.contents(folder);
    assert!(!files.is_empty(), "{folder}");
    files
        .into_iter()
        .map(|(path, (_, bytes))| (path, bytes))
        .collect()
}

/// Does to a folder what a stay on Windows does.
fn lose_execute_bits(machine: &Machine, folder: &str) {
    for path in machine.contents(folder).keys() {
        machine.chmod(machine.path(folder).join(path), 0o644);
    }
}

fn is_executable(machine: &Machine, folder: &str) -> bool {
    let (mode, _) = machine.contents(folder)[&PathBuf::from("scripts/brew.sh")];
    mode & 0o100 != 0
}

#[test]
fn a_bundle_goes_there_and_comes_back_with_an_edit() {
    let linux = Machine::new();
    let Some(windows) = windows_beside(&linux) else {
        return;
    };
    pack_tea(&linux, "one");
    linux.all(&["add ./tea.zip --to ./on-linux", "bundle export there.tar"]);
    windows.all(&[
        &format!("bundle import there.tar --trust {}", linux.fingerprint()),
        r"add .\tea.zip --to .\on-windows",
    ]);
    assert_eq!(windows.states(), ["tea:healthy", "tea:unavailable"]);
    assert_eq!(trees(&windows), trees(&linux));
    assert_eq!(
        bytes_in(&linux, "on-windows/tea"),
        bytes_in(&linux, "on-linux/tea")
    );

    linux.write("on-windows/tea/scripts/brew.sh", "#!/bin/sh\necho edited\n");
    windows.all(&[r"capture tea --from .\on-windows", "bundle export back.tar"]);
    let trust = windows.fingerprint();
    linux.all(&[
        &format!("bundle import back.tar --trust {trust}"),
        "sync --to ./on-linux",
        "fsck",
    ]);
    assert_eq!(trees(&linux), trees(&windows));
    assert_eq!(
        bytes_in(&linux, "on-linux/tea"),
        bytes_in(&linux, "on-windows/tea")
    );
    assert!(is_executable(&linux, "on-linux/tea"));
}

#[test]
fn a_home_is_carried_there_and_back() {
    let linux = Machine::new();
    let Some(windows) = windows_beside(&linux) else {
        return;
    };
    pack_tea(&linux, "one");
    linux.all(&["add ./tea.zip --to ./on-linux"]);
    let (before, on_linux) = (trees(&linux), linux.contents("on-linux"));

    linux.rename("home", "home-windows");
    assert_eq!(trees(&windows), before);
    linux.skill("src/mint", "one");
    // A target with a path of the other system cannot be reached, and holds up no other.
    windows.run(r"add .\src\mint --to .\on-windows --yes");
    assert_eq!(linux.body("on-windows/mint"), "one");
    assert_eq!(linux.contents("on-linux"), on_linux);
    windows.all(&["gc", "fsck", "log --signatures"]);
    let after = trees(&windows);

    linux.rename("home-windows", "home");
    assert_eq!(trees(&linux), after);
    linux.delete("on-linux/tea");
    linux.run("sync --force --yes");
    assert!(is_executable(&linux, "on-linux/tea"));
    linux.all(&["fsck", "log --signatures"]);
    let names = fs_err::read_dir(&linux.root).unwrap();
    assert!(
        !names
            .flatten()
            .any(|entry| entry.file_name().to_string_lossy().contains(':'))
    );
}

#[test]
fn a_pool_folder_is_read_and_written_on_both() {
    let linux = Machine::new();
    let Some(windows) = windows_beside(&linux) else {
        return;
    };
    pack_tea(&linux, "one");
    linux.all(&["add ./tea.zip --to ./on-linux", "pool checkout ./pool"]);
    copy_folder(&linux.path("pool"), &linux.path("carried"));
    lose_execute_bits(&linux, "carried");
    windows.all(&[
        r"pool verify .\carried",
        &format!(r"clone .\carried --trust {}", linux.fingerprint()),
    ]);
    assert_eq!(trees(&windows), trees(&linux));

    pack_tea(&linux, "two");
    windows.all(&[
        r"add .\tea.zip --on-conflict replace --to .\on-windows",
        r"pool checkout .\returned",
    ]);
    lose_execute_bits(&linux, "returned");
    let stranger = linux.peer("stranger");
    let trust = [linux.fingerprint(), windows.fingerprint()].join(" --trust ");
    stranger.all(&[
        "pool verify ./returned",
        &format!("clone ./returned --trust {trust}"),
    ]);
    assert_eq!(trees(&stranger), trees(&windows));
}

#[test]
fn a_lock_is_the_same_from_both_and_gives_each_the_same_bytes() {
    let linux = Machine::new();
    let Some(windows) = windows_beside(&linux) else {
        return;
    };
    pack_tea(&linux, "one");
    for (machine, project) in [(&linux, "by-linux"), (&windows, "by-windows")] {
        linux.skill(&format!("{project}/own/mint"), "one");
        machine.all(&[
            &format!("@{project} add ../tea.zip --project --to claude-code"),
            &format!("@{project} add ./own/mint --project --to claude-code"),
        ]);
    }
    for file in ["skillstow.toml", "skillstow.lock"] {
        let [first, second] =
            ["by-linux", "by-windows"].map(|project| linux.read(&format!("{project}/{file}")));
        assert_eq!(first, second);
    }

    let expected = bytes_in(&linux, "by-linux/.claude/skills/tea");
    for folder in [
        "home",
        "home-windows",
        "tea.zip",
        "by-linux/.claude",
        "by-windows/.claude",
    ] {
        linux.delete(folder);
    }
    for (machine, project) in [(&windows, "by-linux"), (&linux, "by-windows")] {
        lose_execute_bits(&linux, project);
        machine.all(&[
            &format!("@{project} sync --locked"),
            &format!("@{project} lock --check"),
            &format!("@{project} status --check --verify"),
        ]);
        assert_eq!(
            bytes_in(&linux, &format!("{project}/.claude/skills/tea")),
            expected
        );
    }
    assert!(is_executable(&linux, "by-windows/.claude/skills/tea"));
}

#[test]
fn what_each_release_wrote_on_linux_opens_on_windows() {
    for linux in thawed() {
        let Some(windows) = windows_beside(&linux) else {
            return;
        };
        let log = old_answer(&linux, "log");
        let old_trees = pairs(&old_answer(&linux, "list")["skills"], "id", "tree");
        let signers = column(&log["snapshots"], "signer").join(" --trust ");
        // A pool of version 1 has no list of executables. This stands in for git's index, which it
        // would come with, and which cannot be read under Wine.
        let mut executables = linux.contents("pool");
        executables.retain(|_, (mode, _)| *mode & 0o100 != 0);
        let list: String = executables
            .keys()
            .map(|path| format!("{}\n", path.display()))
            .collect();
        linux.write("pool/.executables", list);
        lose_execute_bits(&linux, "pool");
        for command in ["bundle import catalog.bundle", r"clone .\pool"] {
            windows.all(&[&format!("{command} --trust {signers}"), "fsck"]);
            assert!(includes(&windows.json(0, "log"), &log), "{command}");
            assert_eq!(trees(&windows), old_trees);
            linux.delete("home-windows");
        }

        linux.rename("home", "home-windows");
        windows.all(&["fsck", "log --signatures", "@project lock --check"]);
        assert_eq!(trees(&windows), old_trees);
        let copies = || {
            ["banner", "commit-message", "mint", "sql-review", "tea"]
                .map(|id| bytes_in(&linux, &format!("project/.agents/skills/{id}")))
        };
        let (lock, old_copies) = (linux.read("project/skillstow.lock"), copies());
        linux.delete("project/.agents");
        windows.all(&["@project sync --locked --offline"]);
        assert_eq!(
            (linux.read("project/skillstow.lock"), copies()),
            (lock, old_copies)
        );
    }
}
