//! Awkward places, for real: mounts, full and read-only disks, other users and strict masks.

use std::os::unix::fs::MetadataExt as _;
use std::process::Command;

use crate::harness::{Machine, PROGRAM, Run, has, noise, skip};

const UPDATE: &str = "update --accept --sync --yes";

/// Runs the calling test again in a mount namespace of its own, and says whether this is that run.
fn may_mount() -> bool {
    const INSIDE: &str = "SKILLSTOW_TEST_IN_NAMESPACE";
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    if !has("unshare") || Run::of(Command::new("unshare").args(["-rm", "true"])).code != Some(0) {
        skip("this system gives no mount namespace");
        return false;
    }
    let (scratch, thread) = (tempfile::tempdir().unwrap(), std::thread::current());
    let mut again = Command::new("unshare");
    again
        .arg("-rm")
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", thread.name().unwrap()]);
    Run::of(again.env(INSIDE, "1").env("TMPDIR", scratch.path()))
        .exits(0)
        .prints("1 passed");
    false
}

fn mount(machine: &Machine, options: &str, folder: &str) {
    fs_err::create_dir_all(machine.path(folder)).unwrap();
    Run::of(
        machine
            .program("mount")
            .args(["-t", "tmpfs", "-o", options, "tmpfs", folder]),
    )
    .exits(0);
}

fn fill(machine: &Machine, folder: &str) {
    let error = fs_err::write(machine.path(folder).join("filler"), vec![0; 4 << 20]).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
}

/// `tea` is deployed to `a/out` and `b/out`, and has changed upstream.
fn about_to_update(machine: &Machine) {
    machine.skill("src/tea", "one");
    machine.ok("add ./src --to ./a/out --to ./b/out --yes");
    machine.skill("src/tea", "two");
}

fn bodies(machine: &Machine) -> [String; 2] {
    ["a/out/tea", "b/out/tea"].map(|copy| machine.body(copy))
}

fn manifests_in(machine: &Machine, folder: &str) -> usize {
    machine
        .contents(folder)
        .keys()
        .filter(|path| path.ends_with("SKILL.md"))
        .count()
}

#[test]
fn a_target_that_is_a_mount_point_shows_agents_no_staged_skill() {
    if may_mount() {
        let machine = Machine::new();
        mount(&machine, "size=2m", "a/out");
        about_to_update(&machine);
        let only_one = || assert_eq!(manifests_in(&machine, "a"), 1);
        machine.paused("journal-rename", UPDATE, only_one).exits(0);
        assert_eq!(bodies(&machine), ["two"; 2]);

        machine.run("SKILLSTOW_FAILPOINTS=head-rename=kill undo --yes");
        only_one();
        machine.ok("sync --yes");
        only_one();
        assert_eq!(bodies(&machine), ["one"; 2]);
    }
}

#[test]
fn a_copy_that_is_a_mount_point_costs_only_itself() {
    if may_mount() {
        let machine = Machine::new();
        about_to_update(&machine);
        Run::of(
            machine
                .program("mount")
                .args(["--bind", "a/out/tea", "a/out/tea"]),
        )
        .exits(0);
        machine
            .run(UPDATE)
            .exits(1)
            .says("stop what holds or mounts it");
        assert_eq!(bodies(&machine), ["one", "two"]);
    }
}

#[test]
fn what_is_mounted_inside_a_copy_is_never_deleted() {
    if may_mount() {
        let machine = Machine::new();
        machine.write("src/tea/scripts/run.sh", "true");
        about_to_update(&machine);
        let bind = ["--bind", "src/tea/scripts", "a/out/tea/scripts"];
        Run::of(machine.program("mount").args(bind)).exits(0);
        machine.run(UPDATE).exits(1);
        assert_eq!(bodies(&machine), ["one", "two"]);
        machine
            .run("remove tea --sync --force --yes")
            .exits(1)
            .says("mount point");
        assert_eq!(machine.read("src/tea/scripts/run.sh"), "true");
    }
}

#[test]
fn a_full_home_changes_nothing_until_there_is_room() {
    if may_mount() {
        let machine = Machine::new();
        mount(&machine, "size=2m", "home");
        about_to_update(&machine);
        machine.write("src/tea/large.bin", noise(1, 200_000));
        let head = machine.head();
        fill(&machine, "home");

        machine
            .run(UPDATE)
            .exits(2)
            .says("No space left")
            .says("free some space");
        assert_eq!(
            (machine.head(), bodies(&machine)),
            (head, ["one"; 2].map(String::from))
        );
        assert_eq!(manifests_in(&machine, "a") + manifests_in(&machine, "b"), 2);
        machine.ok("status --check --verify");
        machine.ok("fsck");

        machine.delete("home/filler");
        machine.ok(UPDATE);
        assert_eq!(machine.contents("a/out/tea"), machine.contents("src/tea"));
    }
}

#[test]
fn a_full_target_holds_up_no_other() {
    if may_mount() {
        for (full, has_some_room) in [("a", false), ("a", true), ("a/out", false), ("a/out", true)]
        {
            let machine = Machine::new();
            mount(&machine, "size=2m", full);
            about_to_update(&machine);
            machine.write("src/tea/large.bin", noise(1, 200_000));
            machine.write(format!("{full}/room"), noise(2, 100_000));
            fill(&machine, full);
            if has_some_room {
                machine.delete(&format!("{full}/room"));
            }

            machine
                .run(UPDATE)
                .exits(1)
                .says("/a/out` was left as it is")
                .says("No space left");
            assert_eq!(bodies(&machine), ["one", "two"]);
            assert_eq!(machine.contents("b/out/tea"), machine.contents("src/tea"));
            assert_eq!(manifests_in(&machine, "a"), 1);
            assert_eq!(machine.states(), ["tea:outdated", "tea:healthy"]);
            machine.ok("fsck");

            machine.delete(&format!("{full}/filler"));
            machine.ok("sync --yes");
            assert_eq!(machine.contents("a/out/tea"), machine.contents("src/tea"));
        }
    }
}

#[test]
fn a_disk_that_fills_after_the_commit_is_finished_later() {
    if may_mount() {
        let machine = Machine::new();
        mount(&machine, "size=2m", "a");
        about_to_update(&machine);
        machine
            .paused("head-rename", UPDATE, || fill(&machine, "a"))
            .exits(1)
            .says("No space");
        assert_eq!(machine.body("b/out/tea"), "two");

        machine
            .run("revoke tea --sync --yes")
            .exits(1)
            .says("/a/out` was left as it is");
        assert!(!machine.exists("b/out/tea"));

        machine.delete("a/filler");
        machine.ok("sync --yes").says("finished an operation");
        assert!(!machine.exists("a/out/tea"));
        machine.ok("status --check --verify");
    }
}

#[test]
fn a_read_only_target_or_home_can_be_checked_and_holds_up_no_other() {
    if may_mount() {
        let machine = Machine::new();
        for folder in ["a", "home"] {
            mount(&machine, "size=2m", folder);
        }
        about_to_update(&machine);
        let remount = |how: &str, folder| {
            Run::of(
                machine
                    .program("mount")
                    .args(["-o", &format!("remount,bind,{how}"), folder]),
            )
            .exits(0)
        };

        remount("ro", "a");
        machine.ok("status --check");
        machine.run(UPDATE).exits(1).says("Read-only");
        assert_eq!(bodies(&machine), ["one", "two"]);

        remount("rw", "a");
        remount("ro", "home");
        assert_eq!(machine.states(), ["tea:outdated", "tea:healthy"]);
        machine.ok("fsck");
        machine.run("sync --yes").exits(2).says("Read-only");
        remount("rw", "home");
        machine.ok("sync --yes");
        assert_eq!(bodies(&machine), ["two"; 2]);
    }
}

#[test]
fn a_target_that_is_a_link_stays_one_and_survives_a_crash() {
    let machine = Machine::new();
    machine.write("dotfiles/skills/README.md", "mine");
    machine.link("a/out", "../dotfiles/skills");
    about_to_update(&machine);
    assert_eq!(
        machine
            .run(&format!("SKILLSTOW_FAILPOINTS=exchanged=kill {UPDATE}"))
            .code,
        None
    );
    machine.ok("sync --yes");
    assert!(machine.path("a/out").is_symlink());
    assert_eq!(machine.body("dotfiles/skills/tea"), "two");
    assert_eq!(manifests_in(&machine, "dotfiles"), 1);
}

/// The same machine, for a user whom permissions bind.
fn without_root(machine: &Machine) -> Option<Machine> {
    if !rustix::process::geteuid().is_root() {
        return Some(machine.through(&[PROGRAM]));
    }
    has("setpriv").then(|| {
        // That user may not be able to reach the build folder.
        Run::of(machine.program("cp").args([PROGRAM, "skillstow"])).exits(0);
        Run::of(machine.program("chown").args(["-R", "65534:65534", "."])).exits(0);
        machine.through(&[
            "setpriv",
            "--reuid=65534",
            "--regid=65534",
            "--clear-groups",
            "./skillstow",
        ])
    })
}

#[test]
fn a_user_without_root_meets_permissions_and_loses_nothing() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write("src/tea/notes/a.md", "a");
    let Some(machine) = without_root(&machine) else {
        return;
    };
    about_to_update(&machine);

    // Nothing can be staged beside this target, and the old copy cannot simply be deleted.
    machine.chmod("a", 0o555);
    machine.chmod("a/out/tea/notes", 0o555);
    machine.chmod("b/out", 0o555);
    machine.run(UPDATE).exits(1).says("Permission denied");
    assert_eq!(bodies(&machine), ["two", "one"]);
    assert_eq!(manifests_in(&machine, "a") + manifests_in(&machine, "b"), 2);

    for folder in ["a", "b/out"] {
        machine.chmod(folder, 0o755);
    }
    machine.ok("sync --yes");
    machine.ok("status --check --verify");

    machine.chmod("b/out/tea/notes/a.md", 0);
    assert_eq!(machine.states(), ["tea:healthy", "tea:unavailable"]);
    machine
        .run("remove tea --sync --force --yes")
        .exits(1)
        .says("Permission denied");
    assert!(machine.exists("b/out/tea/notes/a.md"));
}

#[test]
fn a_read_only_copy_is_replaced_and_comes_back_as_it_was() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    let Some(machine) = without_root(&machine) else {
        return;
    };
    about_to_update(&machine);
    let copies = ["a/out/tea", "b/out/tea"];
    let mode = |copy| fs_err::metadata(machine.path(copy)).unwrap().mode() & 0o777;
    // The second is staged inside its target, with its manifest disguised.
    copies
        .iter()
        .chain(&["b"])
        .for_each(|folder| machine.chmod(folder, 0o555));
    for command in [UPDATE, "remove tea --sync --yes"] {
        machine.ok(command);
        machine.ok("status --check --verify");
        machine.ok("undo --yes");
        assert_eq!(bodies(&machine), ["one"; 2]);
        assert_eq!(copies.map(mode), [0o555; 2]);
    }
}

#[test]
fn a_strict_umask_narrows_copies_and_is_no_drift() {
    let machine = Machine::new();
    let strict = machine.through(&["sh", "-c", "umask 077 && exec \"$0\" \"$@\"", PROGRAM]);
    machine.write("src/tea/run.sh", "");
    machine.chmod("src/tea/run.sh", 0o755);
    about_to_update(&strict);
    let modes = || {
        ["", "SKILL.md", "run.sh"].map(|name| {
            fs_err::metadata(machine.path("a/out/tea").join(name))
                .unwrap()
                .mode()
                & 0o777
        })
    };
    assert_eq!(modes(), [0o700, 0o600, 0o700]);
    machine.ok("status --check --verify");

    machine.ok(UPDATE);
    machine.ok("undo --yes");
    assert_eq!(modes(), [0o700, 0o600, 0o700]);
}

#[test]
fn what_cannot_be_deleted_or_written_holds_up_nothing_else() {
    if !rustix::process::geteuid().is_root() {
        return skip("only root can give a file to someone else");
    }
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    let Some(machine) = without_root(&machine) else {
        return;
    };
    about_to_update(&machine);
    machine.write("a/out/tea/__pycache__/run.pyc", "made by root");
    machine.chmod("b/out/.skillstow", 0o555);
    assert_eq!(machine.needs(UPDATE), ["io", "leftover"]);
    assert_eq!(bodies(&machine), ["two", "one"]);
    assert_eq!(manifests_in(&machine, "a"), 1);

    machine.chmod("b/out/.skillstow", 0o755);
    machine.skill("src/tea", "three");
    machine.ok(UPDATE);
    assert_eq!(bodies(&machine), ["three"; 2]);
}

#[test]
fn a_low_limit_on_open_files_allows_many_targets() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    let targets: String = (0..30)
        .map(|number| format!(" --to out/{number}"))
        .collect();
    let script = format!("ulimit -Sn 256 && exec \"$0\" add ./src --yes{targets}");
    Run::of(machine.program("sh").args(["-c", &script, PROGRAM])).exits(0);
    assert_eq!(manifests_in(&machine, "out"), 30);
}

#[test]
fn a_linked_vendor_folder_is_refused_before_anything_changes() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write("app/third/notes", "");
    machine.link("app/skillstow.vendor", "third");
    machine
        .run("@app add ../src --project --to claude-code --yes")
        .exits(2)
        .says("is a link");
    assert!(!machine.exists("app/skillstow.toml") && !machine.exists("app/third/tea"));
}
