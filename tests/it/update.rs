//! Following sources, and deciding on what they bring.

use crate::harness::{Machine, column, pairs};

fn check(machine: &Machine, code: i32) -> Vec<String> {
    pairs(&machine.json(code, "update --yes")["skills"], "id", "state")
}

#[test]
fn changed_content_waits_until_it_is_accepted_and_synced() {
    let machine = Machine::deployed();
    machine.skill("src/tea", "two");
    machine.skill("src/sage", "new");
    assert_eq!(check(&machine, 0), ["mint:current", "tea:changed"]);
    assert_eq!(check(&machine, 0), ["mint:current", "tea:changed"]);
    machine.ok("sync").prints("Nothing to do");
    machine.ok("diff").prints("-one\n+two\n");
    machine
        .ok("accept --all --yes")
        .prints("replace 1")
        .says("skillstow sync");
    assert_eq!(machine.states(), ["mint:healthy", "tea:outdated"]);
    machine.ok("sync --yes");
    assert_eq!(machine.body("out/tea"), "two");
    assert_eq!(check(&machine, 0), ["mint:current", "tea:current"]);
}

#[test]
fn content_decides_and_not_a_version_label() {
    let machine = Machine::new();
    let write = |body| {
        machine.write(
            "src/tea/SKILL.md",
            format!("---\nname: tea\nversion: 1.0.0\n---\n{body}\n"),
        );
    };
    write("one");
    machine.ok("add ./src --to ./out --yes");
    write("two");
    machine
        .ok("update --accept --sync --yes")
        .prints("-one\n+two\n");
    assert_eq!(machine.body("out/tea"), "two");
}

#[test]
fn a_pending_version_goes_when_upstream_takes_it_back() {
    let machine = Machine::deployed();
    for body in ["two", "one"] {
        machine.skill("src/tea", body);
        machine.ok("update --yes");
    }
    assert!(machine.json(0, "show tea")["pending"].is_null());
}

#[test]
fn gone_is_not_unreachable_and_neither_deletes_anything() {
    let machine = Machine::deployed();
    machine.delete("src/tea");
    machine.skill("src/chai", "one");
    machine
        .ok("update --accept --sync --yes")
        .says("skillstow remove tea --sync");
    assert_eq!(check(&machine, 0), ["mint:current", "tea:gone"]);
    machine.delete("src");
    assert_eq!(
        check(&machine, 1),
        ["mint:could-not-check", "tea:could-not-check"]
    );
    machine.run("update --dry-run").exits(1);
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
}

#[test]
fn a_skill_is_followed_to_a_new_folder_and_waits_if_it_has_changed_too() {
    let machine = Machine::deployed();
    machine.rename("src/tea", "src/moved/tea");
    machine.rename("src/mint", "src/moved/mint");
    machine.skill("src/moved/mint", "another");
    assert_eq!(check(&machine, 0), ["mint:changed", "tea:current"]);
    assert_eq!(
        machine.needs("update --accept --yes"),
        ["provenance-changed"]
    );
    assert_eq!(
        column(&machine.json(0, "show tea")["origins"], "path"),
        ["moved/tea"]
    );
}

#[test]
#[cfg_attr(windows, ignore = "Windows allows no such name")]
fn a_version_that_cannot_be_taken_costs_only_that_update() {
    let machine = Machine::deployed();
    machine.write("src/tea/back\\slash", "");
    machine.skill("src/mint", "two");
    assert_eq!(check(&machine, 1), ["mint:changed", "tea:blocked"]);
}

#[test]
fn a_second_source_that_lags_does_not_offer_the_old_version_again() {
    let machine = Machine::deployed();
    machine.skill("mirror/mint", "one");
    machine.ok("add ./mirror --yes");
    machine.skill("src/mint", "two");
    machine.ok("update --accept --sync --yes");
    assert_eq!(
        machine.json(0, "update --accept --sync --yes")["applied"],
        false
    );
    assert_eq!(machine.body("out/mint"), "two");

    machine.skill("src/mint", "three");
    machine.skill("mirror/mint", "four");
    machine
        .ok("update --accept --sync --yes")
        .says("the sources of `mint` now differ");
    assert_eq!(machine.body("out/mint"), "two");
}

#[test]
fn a_rejected_update_stays_rejected_and_the_next_is_reviewed() {
    let machine = Machine::deployed();
    machine.skill("src/tea", "bad");
    machine.ok("update --yes");
    machine.ok("reject tea --reason bitter --yes");
    machine
        .ok("update --accept --sync --yes")
        .prints("1 rejected");
    assert_eq!(
        (
            machine.body("out/tea"),
            &machine.json(0, "show tea")["reason"]
        ),
        ("one".into(), &"bitter".into())
    );
    machine.skill("src/tea", "three");
    assert_eq!(check(&machine, 0), ["mint:current", "tea:changed"]);
}

#[test]
fn a_rejected_tree_is_refused_under_any_name_until_it_is_reconsidered() {
    let machine = Machine::deployed();
    machine.ok("add ./src/tea --as chai --to ./out --yes");
    machine.ok("reject tea --sync --yes");
    assert_eq!(
        machine.lifecycles(),
        ["chai:excluded", "mint:routed", "tea:excluded"]
    );
    assert_eq!(machine.states(), ["mint:healthy"]);

    machine.ok("remove chai --yes");
    assert_eq!(
        machine.needs("add ./src/tea --as other --to ./out --yes"),
        ["rejected"]
    );
    assert_eq!(machine.needs("accept tea --yes"), ["rejected"]);
    machine.ok("accept tea --reconsider --sync --yes");
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
}

#[test]
fn a_rejection_can_be_taken_back_after_the_skill_is_removed() {
    let machine = Machine::deployed();
    machine.ok("reject tea --yes");
    machine.ok("remove tea --yes");
    machine
        .run("add ./src/tea --yes")
        .exits(1)
        .says("--reconsider");
    machine.ok("add ./src/tea --reconsider --yes");
    assert_eq!(machine.lifecycles(), ["mint:routed", "tea:candidate"]);
}
