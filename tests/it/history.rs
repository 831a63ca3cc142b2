//! `log`, `restore` and `undo`.

use crate::harness::{Machine, column};
use crate::system::PathText as _;

fn updated_twice() -> Machine {
    let machine = Machine::deployed();
    for body in ["two", "three"] {
        machine.skill("src/tea", body);
        machine.ok("update --accept --sync --yes");
    }
    machine
}

#[test]
fn any_revision_is_restored_with_the_sources_deleted() {
    let machine = updated_twice();
    machine.delete("src");
    machine.delete("out");
    let ids = column(&machine.json(0, "log")["snapshots"], "id");
    for (id, body) in ids.iter().zip(["three", "two", "one"]) {
        machine.ok(&format!("restore {id:.10} --sync --offline --yes"));
        assert_eq!(machine.body("out/tea"), body);
    }
    let log = machine.json(0, "log --signatures")["snapshots"].take();
    assert_eq!(column(&log, "id")[2..], ids);
    assert_eq!(log[0]["parents"][0], log[1]["id"]);
    assert_eq!(log[0]["signer"], machine.json(0, "key")["fingerprint"]);
    machine
        .ok(&format!("diff --since {} --until {}", ids[2], ids[0]))
        .prints("-one\n+three\n");
}

#[test]
fn restore_changes_no_target_by_itself_and_prunes_a_target_that_it_drops() {
    let machine = Machine::deployed();
    machine.ok("add ./src --all --to codex --yes");
    machine.ok("restore HEAD~1 --yes");
    assert_eq!(
        machine.states(),
        [
            "mint:healthy",
            "tea:healthy",
            "mint:outdated",
            "tea:outdated"
        ]
    );
    machine.ok("sync --yes");
    assert!(!machine.exists("user/.agents/skills/tea"));
    assert_eq!(
        machine.json(0, "status")["targets"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn restore_keeps_todays_rejections() {
    let machine = updated_twice();
    machine.ok("reject tea --yes");
    machine.ok("restore HEAD~1 --sync --yes");
    assert_eq!(machine.lifecycles(), ["mint:routed", "tea:excluded"]);
    assert!(!machine.exists("out/tea"));
}

#[test]
fn undo_appends_and_can_itself_be_undone() {
    let machine = Machine::deployed();
    let first = machine.head();
    machine.ok("undo --yes");
    assert!(machine.lifecycles().is_empty() && !machine.exists("out/tea"));
    assert_eq!(machine.json(0, "log")["snapshots"][0]["parents"][0], first);
    machine.ok("undo --yes");
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
    assert_eq!(
        column(&machine.json(0, "log --operations")["operations"], "id"),
        ["3", "2", "1"]
    );
}

#[test]
fn operations_are_undone_one_after_another_by_number() {
    let machine = updated_twice();
    assert_eq!(machine.needs("undo 2 --yes"), ["conflict"]);
    machine.ok("undo 3 --yes");
    machine.ok("undo 2 --yes");
    assert_eq!(machine.body("out/tea"), "one");
    machine.ok("status --check");
}

#[test]
fn undoing_an_older_operation_keeps_later_ones() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.skill("src/mint", "one");
    machine.ok("add ./src --skill tea --to ./out --yes");
    machine.ok("add ./src --skill mint --to ./out --yes");
    machine.ok("undo 1 --yes");
    assert_eq!(machine.states(), ["mint:healthy"]);
    machine.ok("update --yes").prints("1 current");
}

#[test]
fn undo_treats_a_later_edit_as_drift() {
    let machine = updated_twice();
    machine.skill("out/tea", "mine");
    machine
        .run("undo --yes")
        .exits(1)
        .says("skillstow undo 3 --force");
    assert_eq!(machine.body("out/tea"), "mine");
    machine.ok("undo 3 --force --yes");
    assert_eq!(machine.body("out/tea"), "two");
    machine.ok("undo --yes");
    assert_eq!(machine.body("out/tea"), "mine");
}

#[test]
fn snapshots_hold_no_local_path() {
    let machine = Machine::deployed();
    machine.ok("remove tea --from ./out --yes");
    for (_, (_, pack)) in machine.contents("home/store/packs") {
        let mut raw = Vec::new();
        // The frames come first, and the tables after them end the stream with an error.
        std::io::copy(&mut zstd::Decoder::new(&pack[12..]).unwrap(), &mut raw).unwrap_err();
        let raw = String::from_utf8_lossy(&raw);
        assert!(raw.contains("ssh-ed25519") && !raw.contains(&machine.root.with_slashes()));
    }
}

#[test]
fn undo_brings_back_the_target_and_source_that_a_skill_needs() {
    let machine = Machine::deployed();
    machine.ok("undo --yes");
    machine.skill("other/sage", "one");
    machine.ok("add ./other --to ./second --yes");
    machine.ok("undo 2 --yes");
    machine.ok("sync").prints("Nothing to do");
    assert_eq!(
        machine.states(),
        ["mint:healthy", "tea:healthy", "sage:healthy"]
    );
    machine.ok("update --yes").prints("3 current");
}

#[test]
fn undo_is_not_previewed_past_an_unfinished_operation() {
    let machine = updated_twice();
    machine.run("SKILLSTOW_FAILPOINTS=swap-sync=kill remove tea --sync --yes");
    assert_eq!(machine.needs("undo --dry-run"), ["unfinished"]);
}

#[test]
fn one_skill_has_a_log_of_its_own_and_goes_back_alone() {
    let machine = Machine::deployed();
    let (first, old) = (machine.head(), machine.body("out/tea"));
    for name in ["mint", "tea"] {
        machine.skill(&format!("src/{name}"), "newer");
    }
    machine.skill("more/sage", "sage");
    machine.all(&[
        "update tea --accept",
        "update --accept",
        "add ./more/sage --to ./out",
        "sync",
    ]);
    let count = |command| column(&machine.json(0, command)["snapshots"], "id").len();
    assert_eq!(
        ["log", "log tea", "log sage", "log sage mint", "log dill"].map(count),
        [4, 2, 1, 3, 0]
    );

    machine.ok(&format!("restore {first} tea --sync --yes"));
    assert_eq!(
        ["out/tea", "out/mint", "out/sage"].map(|copy| machine.body(copy)),
        [&old, "newer", "sage"]
    );
    assert_eq!(
        machine.error(&format!("restore {first} sage --yes")),
        "not-found"
    );

    // Its source and its target come back with it.
    machine.all(&[
        "remove sage --sync",
        "source remove ./more/sage",
        "target remove ./out --sync",
    ]);
    machine.all(&["restore HEAD~3 sage --sync", "update sage", "fsck"]);
    assert_eq!(machine.states(), ["sage:healthy"]);
}

#[test]
fn a_removed_skill_comes_back_with_its_category_and_its_sets() {
    let machine = Machine::deployed();
    machine.all(&[
        "category add drinks/hot --description warm",
        "classify tea --category drinks/hot",
        "set create menu --skill tea --skill mint",
        "remove tea",
        "category remove drinks",
        "restore HEAD~2 tea",
    ]);
    assert_eq!(
        column(&machine.json(0, "set show menu")["members"], "id"),
        ["mint", "tea"]
    );
    assert_eq!(
        column(
            &machine.json(0, "list --category drinks/hot")["skills"],
            "id"
        ),
        ["tea"]
    );
    machine.ok("category list").prints("warm");
}

#[test]
fn a_rejected_version_does_not_displace_the_working_one() {
    let machine = Machine::deployed();
    machine.ok("reject tea --yes");
    machine.skill("src/tea", "better");
    machine.ok("update --accept --sync --yes");
    assert_eq!(
        machine.needs("restore HEAD~2 tea --sync --yes"),
        ["rejected"]
    );
    assert_eq!(machine.body("out/tea"), "better");
}
