//! Managing sources, and following another catalog.

use crate::harness::{Machine, column, pairs, text};

fn upstream(machine: &Machine, body: &str) -> String {
    for folder in [
        "skills/pdf-read",
        "skills/pdf-write",
        "beta/pdf-sign",
        "skills/tea",
    ] {
        machine.skill(&format!("forge/o/r/{folder}"), body);
    }
    machine.commit("forge/o/r")
}

fn update_states(machine: &Machine) -> Vec<String> {
    pairs(
        &machine.json(0, "update --accept --sync --yes")["skills"],
        "id",
        "state",
    )
}

#[test]
fn patterns_are_remembered_and_removing_a_source_keeps_its_skills() {
    let machine = Machine::new();
    upstream(&machine, "one");
    machine.ok("source add o/r --exclude beta/** --yes");
    machine.ok("source add o/r --include pdf-* --yes");
    assert!(machine.lifecycles().is_empty());
    machine.ok("add r --all --to ./out --yes");
    assert_eq!(
        column(&machine.json(0, "list")["skills"], "id"),
        ["pdf-read", "pdf-write"]
    );
    machine
        .ok("source list")
        .prints("2 skills, include pdf-*, exclude beta/**");
    assert_eq!(machine.error("add o/r --include [ --yes"), "invalid-input");
    assert_eq!(machine.error("source remove o/other --yes"), "not-found");

    machine.ok("source remove o/r --yes");
    assert!(update_states(&machine).is_empty());
    assert_eq!(machine.states(), ["pdf-read:healthy", "pdf-write:healthy"]);
}

#[test]
fn a_pinned_source_and_a_held_skill_stay() {
    let machine = Machine::new();
    let first = upstream(&machine, "one");
    machine.ok("add o/r --skill tea --skill pdf-read --to ./out --yes");
    machine.ok("source pin o/r --yes");
    assert_eq!(
        text(&machine.json(0, "source list")["sources"][0]["pin"]),
        first
    );
    upstream(&machine, "two");
    machine.git("forge/o/r", "tag v2");
    upstream(&machine, "three");
    assert_eq!(update_states(&machine), ["pdf-read:current", "tea:current"]);

    machine.ok("source pin o/r v2 --yes");
    machine.ok("hold tea --yes");
    assert_eq!(update_states(&machine), ["pdf-read:changed", "tea:held"]);
    assert_eq!(
        machine.needs("add o/r --skill tea --on-conflict replace --to ./out --yes"),
        ["held"]
    );
    assert_eq!(
        [machine.body("out/pdf-read"), machine.body("out/tea")],
        ["two", "one"]
    );

    machine.ok("hold tea --release --yes");
    machine.ok("source unpin o/r --yes");
    update_states(&machine);
    assert_eq!(machine.body("out/tea"), "three");
}

#[test]
fn an_engineer_follows_the_companys_catalog_beside_their_own_skills() {
    let (me, push) = (Machine::new(), "push --yes");
    let company = me.peer("company");
    company.publish("tea", "one");
    company.skill("drafts/mint", "one");
    for command in ["add ./drafts --yes", "remote add origin ./remote", push] {
        company.ok(command);
    }
    let old_head = me.read("remote/head.json");
    me.publish("mine", "one");

    let add = "add catalog:./remote --all --to claude-code --yes";
    assert_eq!(me.needs(add), ["trust"]);
    me.ok(&format!("{add} --trust {}", company.fingerprint()));
    assert_eq!(me.lifecycles(), ["mine:routed", "tea:routed"]);
    assert!(!me.ok("signer list").stdout.contains(&company.fingerprint()));

    company.publish("tea", "two");
    company.ok(push);
    me.delete("home/cache");
    update_states(&me);
    assert_eq!(me.sees("tea"), "two");

    let new_head = me.read("remote/head.json");
    me.write("remote/head.json", old_head);
    assert_eq!(update_states(&me), ["mine:current", "tea:current"]);
    me.write("remote/head.json", new_head);

    company.ok("revoke tea --yes");
    company.ok(push);
    assert_eq!(me.needs("update --accept --sync --yes"), ["revoked"]);
    me.ok("source remove catalog:./remote --yes");
    assert_eq!(me.needs(add), ["trust"]);
}

#[test]
fn a_source_that_is_pinned_at_no_one_commit_is_not_read() {
    let machine = Machine::new();
    for (skill, body) in [("tea", "one"), ("pdf-read", "two")] {
        upstream(&machine, body);
        machine.ok(&format!("add o/r --skill {skill} --yes"));
    }
    machine.ok("source pin o/r --yes");
    assert_eq!(
        machine.needs("add o/r --skill tea --on-conflict replace --yes"),
        ["held"]
    );
}
