use serde_json::json;

use super::{customized, steeping};
use crate::harness::{Machine, column, pairs};

#[test]
fn every_kind_of_edit_is_captured_and_upstream_is_kept() {
    let machine = steeping();
    let base = machine.json(0, "show tea")["tree"].take();
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    machine.write("out/tea/leaf.png", b"\0other");
    machine.write("out/tea/scripts/brew.sh", "echo hot\n");
    machine.chmod("out/tea/scripts/brew.sh", 0o755);
    machine.delete("out/tea/notes.md");
    let edited = machine.contents("out/tea");
    machine.write("out/tea/__pycache__/x.pyc", "litter");
    machine
        .run("sync --yes")
        .exits(1)
        .says("skillstow capture tea")
        .says("--force")
        .says("leave them");
    machine
        .ok("status")
        .says("capture --all")
        .says("--force")
        .says("leave them");
    machine
        .run("capture tea")
        .exits(1)
        .prints("+TWO")
        .says("--yes");

    let report = machine.json(0, "capture tea --yes");
    assert_eq!(
        pairs(&report["diffs"][0]["files"], "path", "change"),
        [
            "SKILL.md:changed",
            "leaf.png:changed",
            "notes.md:deleted",
            "scripts/brew.sh:added"
        ]
    );
    assert_eq!(report["plan"]["impact"], json!({}));
    let shown = machine.json(0, "show tea");
    assert_eq!(
        shown["derived_from"],
        json!({"kind": "overlay", "skill": "tea", "base": base, "tree": shown["tree"]})
    );
    assert_eq!(
        (machine.lifecycles(), machine.states()),
        (
            vec!["tea:customized".to_owned()],
            vec!["tea:healthy".to_owned()]
        )
    );
    machine.delete("out/tea");
    machine.all(&[
        "update --accept",
        "add ./src --to ./out",
        "gc --older-than 0s",
        "fsck",
    ]);
    assert!(machine.contents("out/tea") == edited);
    machine.ok("overlay drop tea --sync --yes");
    assert!(machine.contents("out/tea") == machine.contents("src/tea"));
    machine.ok("undo --yes");
    assert!(machine.contents("out/tea") == edited);
}

#[test]
fn a_skill_with_no_upstream_gets_its_next_version_everywhere() {
    let machine = Machine::in_memory();
    machine.skill("a/mine", "one");
    machine.ok("adopt --from ./a --to ./b --yes");
    for (copy, body) in [("a", "two"), ("b", "three")] {
        machine.skill(&format!("{copy}/mine"), body);
        machine.ok("capture --all --sync --yes");
        assert_eq!([machine.body("a/mine"), machine.body("b/mine")], [body; 2]);
    }
    assert_eq!(machine.lifecycles(), ["mine:routed"]);
    machine
        .ok("capture --all --sync --yes")
        .prints("Nothing to do");
}

#[test]
fn copies_that_differ_need_from_and_neither_edit_is_lost() {
    let machine = steeping();
    machine.ok("add ./src --to ./other --yes");
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    machine.swap("other/tea/SKILL.md", "eight", "EIGHT");
    assert_eq!(machine.needs("capture tea --yes"), ["differs"]);
    assert_eq!(
        machine.needs("capture tea --from ./out --sync --yes"),
        ["drifted"]
    );
    machine.ok("capture tea --yes");
    assert_eq!(machine.states(), ["tea:outdated", "tea:outdated"]);
    machine.ok("sync --yes");
    assert_eq!(
        [machine.changed("out/tea"), machine.changed("other/tea")],
        ["TWO EIGHT"; 2]
    );
}

#[test]
fn an_edit_of_an_outdated_copy_is_merged_with_what_was_accepted_since() {
    let machine = steeping();
    machine.swap("src/tea/SKILL.md", "eight", "EIGHT");
    machine.swap("src/tea/SKILL.md", "two", "2");
    machine.ok("update --accept --yes");
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    assert_eq!(
        machine.needs("capture tea --sync --yes"),
        ["conflict", "drifted"]
    );
    machine.ok("capture tea --prefer ours --sync --yes");
    assert_eq!(machine.changed("out/tea"), "TWO EIGHT");
}

#[test]
fn an_alias_is_no_part_of_the_overlay() {
    let machine = steeping();
    machine.all(&["remove tea --sync", "add ./src --as chai --to ./out"]);
    machine.swap("out/chai/SKILL.md", "About tea", "About chai");
    machine.all(&["capture chai", "status --check"]);
    let patch = machine.ok("overlay export chai").stdout;
    assert!(
        patch.contains(" name: tea\n-description: About tea.\n+description: About chai."),
        "{patch}"
    );
}

#[test]
fn what_cannot_be_a_skill_stays_in_the_copy() {
    let machine = steeping();
    machine.rename("out/tea/SKILL.md", "out/tea/OLD.md");
    assert_eq!(machine.needs("capture tea --yes"), ["blocked"]);
    assert_eq!(machine.lifecycles(), ["tea:routed"]);

    machine.rename("out/tea/OLD.md", "out/tea/SKILL.md");
    machine.write("out/tea/.git/HEAD", "mine");
    machine.write("out/tea/new.md", "new");
    machine.ok("capture tea --yes").says("counts as edited");
    assert_eq!(machine.needs("sync --yes"), ["drifted"]);
    assert_eq!(machine.error("capture tee --yes"), "not-found");
}

#[test]
fn undoing_a_capture_makes_the_copy_drifted_again_and_reverting_the_edit_ends_the_overlay() {
    let machine = customized();
    machine.ok("undo --yes");
    assert_eq!(
        (machine.states(), machine.changed("out/tea")),
        (vec!["tea:drifted".to_owned()], "TWO".into())
    );
    machine.ok("capture tea --yes");
    machine.swap("out/tea/SKILL.md", "TWO", "two");
    assert_eq!(
        column(&machine.json(0, "capture tea --yes")["warnings"], "code"),
        ["overlay-gone"]
    );
    assert_eq!(machine.lifecycles(), ["tea:routed"]);
}

#[test]
fn a_detached_signature_is_warned_of_and_the_licence_stays() {
    let machine = Machine::in_memory();
    machine.skill("src/tea", "one");
    machine.write("src/tea/skill.oms.sig", "{}");
    machine.write("src/LICENSE", "SPDX-License-Identifier: MIT\n");
    machine.ok("add ./src --to ./out --yes");
    let license = machine.json(0, "show tea")["license"].take();
    machine.skill("out/tea", "two");
    machine
        .ok("capture tea --yes")
        .says("`skill.oms.sig`, which this change voids");
    machine.ok("fork tea chai --yes").says("voids");
    assert_eq!(
        ["tea", "chai"].map(|id| machine.json(0, &format!("show {id}"))["license"].take()),
        [license.clone(), license]
    );
}

#[test]
fn the_remedy_for_drift_keeps_the_edit() {
    let machine = steeping();
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    machine.all(&[&machine.remedy("sync --yes"), "sync"]);
    assert_eq!(machine.changed("out/tea"), "TWO");
}

#[test]
fn force_spares_what_capture_has_refused() {
    let machine = steeping();
    machine.ok("add ./src --to ./other --yes");
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    machine.swap("other/tea/SKILL.md", "eight", "EIGHT");
    assert_eq!(
        machine.needs("capture --all --sync --force --yes"),
        ["differs", "drifted", "drifted"]
    );
    assert_eq!(
        [machine.changed("out/tea"), machine.changed("other/tea")],
        ["TWO", "EIGHT"]
    );
    machine.ok("capture tea --from ./out --sync --force --yes");
    assert_eq!(machine.changed("other/tea"), "TWO");
}

#[test]
fn a_frozen_target_keeps_the_copy_that_was_captured() {
    for (flags, code) in [("", 0), ("--sync", 1), ("--sync --force", 1)] {
        let machine = steeping();
        machine.all(&[
            "remove tea --from ./out",
            "set create drinks --skill tea",
            "assign drinks --to ./out --at HEAD --sync",
        ]);
        machine.swap("out/tea/SKILL.md", "two", "TWO");
        machine
            .run(&format!("capture tea {flags} --yes"))
            .exits(code)
            .says("--follow");
        assert_eq!(machine.needs("sync --yes"), ["drifted"]);
        machine.ok("assign --to ./out --follow --sync --yes");
        assert_eq!(machine.changed("out/tea"), "TWO");
    }
}

#[test]
fn edits_that_lose_a_conflict_come_back_with_undo() {
    let machine = steeping();
    machine.swap("src/tea/SKILL.md", "two", "2");
    machine.ok("update --accept --yes");
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    machine.ok("capture tea --prefer theirs --sync --yes");
    assert_eq!(machine.changed("out/tea"), "2");
    machine.all(&["gc", "undo"]);
    assert_eq!(machine.changed("out/tea"), "TWO");
}

#[test]
fn a_copy_without_its_manifest_is_left_with_a_next_step() {
    let machine = steeping();
    machine.delete("out/tea/SKILL.md");
    machine
        .run("capture tea --yes")
        .exits(1)
        .says("out/tea` has no `SKILL.md`; put that back");
    assert_eq!(machine.states(), ["tea:drifted"]);
}
