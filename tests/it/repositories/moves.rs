//! Skills that move in their repository, and sources that move to other refs.

use super::REPOSITORY;
use crate::harness::{Machine, column, pairs};

fn with_tea() -> Machine {
    let machine = Machine::new();
    machine.upstream_skill("tea", "tea", "one");
    machine.upstream_skill("old", "old", "one");
    machine.commit(REPOSITORY);
    machine.write("app/README", "");
    machine
}

fn move_and_change_tea(machine: &Machine) {
    machine.delete(&format!("{REPOSITORY}/tea"));
    machine.upstream_skill("skills/tea", "tea", "two");
    machine.commit(REPOSITORY);
}

fn checked(machine: &Machine, arguments: &str) -> Vec<String> {
    pairs(&machine.json(0, arguments)["skills"], "id", "state")
}

#[test]
fn a_skill_that_moved_and_changed_waits_for_review() {
    let machine = with_tea();
    machine.ok("add o/r --all --to ./out --yes");
    move_and_change_tea(&machine);
    machine
        .run("update --accept --sync --yes")
        .exits(1)
        .says("skillstow accept tea --sync");
    assert_eq!(machine.body("out/tea"), "one");
    machine.run("review").prints("provenance-changed");

    machine.ok("accept tea --sync --yes");
    assert_eq!(machine.body("out/tea"), "two");
    assert_eq!(
        checked(&machine, "update --yes"),
        ["old:current", "tea:current"]
    );
}

#[test]
fn a_pin_follows_a_skill_that_moved_and_changed_when_told_to() {
    let machine = with_tea();
    machine.ok("@app add o/r --all --project --to ./out --yes");
    move_and_change_tea(&machine);
    machine
        .run("@app update --project --sync --yes")
        .exits(1)
        .says("skillstow update tea --project --accept --sync");
    assert_eq!(machine.body("app/out/tea"), "one");
    machine.ok("@app update tea --project --accept --sync --yes");
    assert_eq!(machine.body("app/out/tea"), "two");
}

#[test]
fn a_renamed_skill_is_known_by_its_description() {
    let machine = Machine::new();
    let write = |name: &str| {
        let text = format!("---\nname: {name}\ndescription: Brews.\n---\nBoil.\nSteep.\nPour.\n");
        machine.upstream_file(&format!("{name}/SKILL.md"), &text);
        machine.commit(REPOSITORY);
    };
    write("tea");
    machine.ok("add o/r --to ./out --yes");
    machine.delete(&format!("{REPOSITORY}/tea"));
    write("chai");
    assert_eq!(checked(&machine, "update --yes"), ["tea:changed"]);
}

#[test]
fn another_plugins_skill_of_that_name_is_not_the_one_that_has_gone() {
    let machine = Machine::new();
    machine.upstream_skill("plugins/a/skills/access", "access", "a\nb\nc\nd\ne\nf");
    machine.upstream_skill("plugins/b/skills/access", "access", "u\nv\nw\nx\ny\nz");
    machine.commit(REPOSITORY);
    machine.ok("add o/r --skill plugins/a/skills/access --to ./out --yes");
    machine.delete(&format!("{REPOSITORY}/plugins/a"));
    machine.commit(REPOSITORY);
    assert_eq!(checked(&machine, "update --yes"), ["access:gone"]);
}

#[test]
#[cfg_attr(windows, ignore = "git makes no links there by default")]
fn a_path_through_a_link_in_the_repository_is_read_through_it_again() {
    let machine = Machine::new();
    machine.upstream_skill("v1/tea", "tea", "one");
    machine.upstream_skill("v2/tea", "tea", "two");
    let link = format!("{REPOSITORY}/current");
    machine.link(&link, "v1");
    machine.commit(REPOSITORY);
    machine.write("app/README", "");
    machine.ok("add o/r/current --to ./out --yes");
    let teammate = machine.peer("b");
    teammate.ok("@app add o/r --skill current/tea --project --to ./out --yes");

    fs_err::remove_file(machine.path(&link)).unwrap();
    machine.link(&link, "v2");
    machine.commit(REPOSITORY);
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/tea"), "two");
    teammate.ok("@app update --project --sync --yes");
    assert_eq!(machine.body("app/out/tea"), "two");
}

fn with_two_releases() -> Machine {
    let machine = with_tea();
    machine.git(REPOSITORY, "tag v1.0.0");
    machine.git(REPOSITORY, "branch stable");
    machine.delete(&format!("{REPOSITORY}/old"));
    machine.upstream_skill("tea", "tea", "two");
    machine.commit(REPOSITORY);
    machine.git(REPOSITORY, "tag v2.0.0");
    machine
}

fn sources(machine: &Machine) -> Vec<String> {
    column(&machine.json(0, "source list")["sources"], "location")
}

#[test]
fn another_tag_moves_the_one_source_and_names_what_it_lacks() {
    for scope in ["", "--project"] {
        let machine = with_two_releases();
        machine.ok(&format!(
            "@app add o/r#v1.0.0 --all {scope} --to ./out --yes"
        ));
        machine
            .ok(&format!(
                "@app add o/r#v2.0.0 --all {scope} --on-conflict replace --to ./out --yes"
            ))
            .says("#v2.0.0`: old;");
        assert_eq!(machine.body("app/out/tea"), "two");
        assert_eq!(machine.body("app/out/old"), "one");
        assert_eq!(sources(&machine), ["https://github.com/o/r#v2.0.0"]);
        assert_eq!(
            checked(&machine, "update --yes"),
            ["old:gone", "tea:current"]
        );
        machine.ok(&format!("@app remove old {scope} --sync --yes"));
        assert!(!machine.exists("app/out/old"));

        // The old tag is now a source of its own, although the first has kept its name.
        machine.ok("add o/r#v1.0.0 --skill tea --as first --yes");
        assert_eq!(sources(&machine).len(), 2);
    }
}

#[test]
fn a_skill_from_another_ref_leaves_the_others_at_theirs() {
    let machine = with_two_releases();
    machine.git(REPOSITORY, "checkout -q -b next stable");
    machine.upstream_skill("tea", "tea", "three");
    machine.commit(REPOSITORY);
    machine.ok("add o/r#stable --all --to ./out --yes");
    machine.ok("add o/r#next --skill tea --on-conflict replace --to ./out --yes");
    assert_eq!(sources(&machine).len(), 2);
}

#[test]
fn update_takes_a_source_by_address_or_name() {
    let machine = with_two_releases();
    machine.skill("mine/mint", "one");
    machine.all(&["add ./mine", "add o/r#stable --all"]);
    machine.ok("@app add o/r#stable --skill tea --project --to ./out --yes");
    for source in ["o/r", "o/r#stable", "https://github.com/o/r.git", "r"] {
        assert_eq!(
            checked(&machine, &format!("update {source} --yes")),
            ["old:current", "tea:current"]
        );
    }
    assert_eq!(
        checked(&machine, "update ./mine tea --yes"),
        ["mint:current", "tea:current"]
    );
    for one in [
        "o/r@tea",
        "o/r/tea",
        "https://github.com/o/r/blob/main/tea/SKILL.md",
    ] {
        assert_eq!(
            checked(&machine, &format!("update {one} --yes")),
            ["tea:current"]
        );
    }
    let teammate = machine.peer("b");
    assert_eq!(
        checked(&teammate, "@app update o/r --project --yes"),
        ["tea:current"]
    );
    assert_eq!(machine.error("update o/other --yes"), "not-found");
    assert_eq!(machine.error("update tae --yes"), "not-found");
}

#[test]
fn a_namesake_of_a_skill_that_was_the_whole_repository_waits_too() {
    let machine = Machine::new();
    machine.upstream_skill(".", "tea", "one");
    machine.commit(REPOSITORY);
    machine.ok("add o/r --to ./out --yes");
    machine.delete(&format!("{REPOSITORY}/SKILL.md"));
    machine.upstream_skill("examples/tea", "tea", "another");
    machine.commit(REPOSITORY);
    assert_eq!(
        machine.needs("update --accept --sync --yes"),
        ["provenance-changed"]
    );
    assert_eq!(machine.body("out/tea"), "one");
}
