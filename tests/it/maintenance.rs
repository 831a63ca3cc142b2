//! `gc`, `fsck --repair` and `eject`.

use crate::harness::{Machine, noise};
use crate::system::PathText as _;

const LARGE: usize = 200_000;

fn store_size(machine: &Machine) -> usize {
    machine
        .contents("home/store/packs")
        .values()
        .map(|(_, bytes)| bytes.len())
        .sum()
}

/// Leaves the objects of a skill that was skipped in the store, where nothing names them.
fn leave_garbage(machine: &Machine) {
    machine.skill("other/tea", "other");
    machine.write("other/tea/large.bin", noise(5, LARGE));
    machine.ok("add ./other --on-conflict skip --yes");
}

#[test]
fn gc_keeps_history_and_rescued_files_unless_told_an_age() {
    let machine = Machine::deployed();
    leave_garbage(&machine);
    machine.write("out/tea/mine.bin", noise(1, LARGE));
    machine.write("src/mint/large.bin", noise(2, LARGE));
    machine.ok("update --accept --sync --force --yes");
    machine.ok("remove mint --sync --yes");
    machine.ok("remove tea --from ./out --yes");
    assert_eq!(machine.needs("gc"), ["consent"]);
    machine.ok("gc --older-than 30d --yes");
    assert_eq!(store_size(&machine) / LARGE, 2);
    machine.ok("gc").prints("Nothing to do");
    machine.ok("fsck");
    machine.ok("restore HEAD~2 --sync --dry-run");

    machine
        .ok("gc --older-than 0s --yes")
        .prints("can then not be undone");
    assert_eq!(store_size(&machine) / LARGE, 0);
    machine.ok("fsck");
    machine
        .run("restore HEAD~2 --yes")
        .exits(2)
        .says("not in this store");
    machine.ok("undo --yes");
    machine.ok("bundle export all.tar");
}

#[test]
fn gc_keeps_what_known_locks_pin() {
    let machine = Machine::new();
    machine.skill("forge/o/r/tea", "one");
    machine.commit("forge/o/r");
    machine.write("p/README.md", "");
    machine.ok("@p add o/r --project --to codex --no-sync --yes");
    machine.ok("remove tea --yes");
    machine.publish("mint", "one");
    machine.delete("forge");
    machine.delete("home/cache");
    machine.ok("gc --older-than 0s --yes");
    machine.ok("@p sync --locked --yes");
}

#[test]
fn gc_beside_an_add_that_counted_on_garbage_loses_nothing() {
    let machine = Machine::deployed();
    leave_garbage(&machine);
    machine
        .paused("lock", "add ./other --as chai --to ./out --yes", || {
            drop(machine.ok("gc --yes").prints("drop"));
        })
        .exits(0);
    machine.ok("fsck");
    assert_eq!(machine.contents("out/chai").len(), 2);
}

#[test]
fn repair_refills_from_a_copy_an_origin_a_bundle_or_a_remote() {
    for keep in ["out", "forge", "all.tar", "remote"] {
        let machine = Machine::new();
        machine.skill("forge/o/r/tea", "one");
        machine.write("forge/o/r/tea/large.bin", noise(7, LARGE));
        machine.commit("forge/o/r");
        for command in [
            "add o/r --to ./out --yes",
            "bundle export all.tar",
            "remote add origin ./remote",
            "push --yes",
        ] {
            machine.ok(command);
        }
        machine.skill("forge/o/r/tea", "moved on");
        machine.commit("forge/o/r");
        ["out", "forge", "all.tar", "remote", "home/cache"]
            .iter()
            .filter(|path| **path != keep)
            .for_each(|path| machine.delete(path));
        machine.damage(&noise(7, LARGE)[150_000..150_032]);
        machine.run("fsck --repair --dry-run").exits(1);
        machine
            .ok(if keep == "all.tar" {
                "fsck --repair --bundle all.tar"
            } else {
                "fsck --repair"
            })
            .prints("Repaired");
        machine.ok("sync --yes");
        machine.ok("status --check --verify");
    }
}

#[test]
fn repair_brings_back_head_and_a_whole_pack_or_says_that_it_cannot() {
    let machine = Machine::deployed();
    machine.ok("bundle export all.tar");
    machine.delete("home/store/head");
    machine.run("fsck").exits(1);
    machine.ok("fsck --repair");

    let (name, (_, bytes)) = machine.contents("home/store/packs").pop_first().unwrap();
    let path = format!("home/store/packs/{}", name.with_slashes());
    machine.delete(&path);
    machine.write(path, &bytes[..bytes.len() - 5]);
    machine.run("fsck --repair").exits(1).says("--bundle");
    machine.ok("fsck --repair --bundle all.tar");
    machine.ok("status --check");
}

#[test]
fn eject_leaves_working_copies_and_nothing_else() {
    let machine = Machine::deployed();
    machine.ok("eject --yes");
    assert_eq!(machine.contents("out"), machine.contents("src"));
    machine.ok("remove --all --sync --yes");
    assert_eq!(machine.contents("out"), machine.contents("src"));
    machine.ok("undo 2 --yes");
    machine.ok("sync --yes");
    assert!(!machine.exists("out/tea"));
}
