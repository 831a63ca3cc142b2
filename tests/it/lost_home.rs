//! A home that is lost, or restored from an older backup, meets the copies that it once deployed.

use crate::harness::{Machine, Run, column};

/// Since the backup in `backup`, `tea` has a captured edit and `sage` was adopted.
fn ahead_of_its_backup() -> Machine {
    let machine = Machine::deployed();
    Run::of(machine.program("cp").args(["-a", "home", "backup"])).exits(0);
    machine.skill("out/sage", "by hand");
    machine.skill("out/tea", "my edit");
    machine.all(&["adopt --from ./out", "capture tea"]);
    machine
}

#[test]
fn a_restored_home_neither_reverts_nor_prunes_newer_copies() {
    let machine = ahead_of_its_backup();
    machine.delete("home");
    machine.rename("backup", "home");

    assert_eq!(
        machine.states(),
        ["mint:healthy", "sage:foreign", "tea:foreign"]
    );
    machine
        .run("sync --yes")
        .exits(1)
        .says("restore from a backup")
        .says("skillstow capture tea");
    assert_eq!(
        [machine.body("out/tea"), machine.body("out/sage")],
        ["my edit", "by hand"]
    );

    machine.all(&[
        "capture tea",
        "adopt --from ./out",
        "sync",
        "status --check --verify",
    ]);
    assert_eq!(
        machine.states(),
        ["mint:healthy", "sage:healthy", "tea:healthy"]
    );
    assert_eq!(
        [machine.body("out/tea"), machine.body("out/sage")],
        ["my edit", "by hand"]
    );
}

#[test]
fn a_new_home_adopts_the_copies_of_a_lost_one() {
    let machine = ahead_of_its_backup();
    machine.delete("home");

    let adopted = machine.json(0, "adopt --from ./out --yes");
    assert_eq!(column(&adopted["skills"], "id"), ["mint", "sage", "tea"]);
    assert_eq!(machine.body("out/tea"), "my edit");
    machine.ok("remove mint --sync --yes");
    assert_eq!(machine.states(), ["sage:healthy", "tea:healthy"]);
}

#[test]
fn adopt_says_why_it_leaves_the_copies_of_a_home_that_was_elsewhere() {
    let machine = Machine::deployed();
    let adopt = "adopt --from ./out --home ./second --yes";
    assert!(!machine.ok(adopt).stderr.contains("warning"));

    machine.delete("home");
    machine
        .ok(adopt)
        .says("manages mint, tea, and is not there now");
    machine.delete("out/.skillstow/receipt.json");
    assert_eq!(
        column(&machine.json(0, adopt)["skills"], "id"),
        ["mint", "tea"]
    );
}

#[test]
fn the_stubs_of_a_lost_home_are_not_adopted_as_skills() {
    let machine = Machine::deployed();
    machine.all(&["target set ./out --mode stub", "sync"]);
    machine.delete("home");
    machine
        .ok("adopt --from ./out --yes")
        .says("add those again from their sources");
    assert!(machine.lifecycles().is_empty());
}
