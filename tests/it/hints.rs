//! Where a newcomer takes a wrong turn, the next step that we name works.

use crate::harness::{Machine, column, manifest, text};

#[test]
fn the_verbs_of_other_tools_lead_to_ours() {
    let machine = Machine::deployed();
    machine
        .run("install chai")
        .exits(2)
        .says("`skillstow find`");
    machine.run("rollback").exits(2).says("`skillstow undo`");
    assert!(
        !machine
            .run("remote rm x")
            .exits(2)
            .stderr
            .contains("`skillstow remove`")
    );
    machine
        .ok("set create --help")
        .prints("Examples:\n  skillstow set create");
    machine.all(&[
        "set add hot --description warm",
        "category create drinks",
        "fsck --fix",
    ]);
    machine.all(&[
        "add ./src --all --to ./out --sync",
        "agent",
        "signer",
        "eval suite",
    ]);
}

#[test]
fn an_empty_home_says_how_to_begin() {
    let machine = Machine::new();
    for (command, next) in [
        ("status", "skillstow adopt"),
        ("list", "skillstow find"),
        ("source", "skillstow add"),
        ("remote", "remote add"),
        ("served", "connect"),
        ("log", "no history"),
        ("connect claude-code --yes", "no accepted skill"),
    ] {
        machine.ok(command).says(next);
    }
}

#[test]
fn status_narrows_to_skills_and_targets() {
    let machine = Machine::deployed();
    machine.ok("accept tea --to ./other --sync --yes");
    machine.write("out/tea/extra", "edit");
    let passes = |what| machine.run(&format!("status {what} --check")).code == Some(0);
    let narrowed = [
        "tea",
        "mint",
        "--to ./out",
        "--to ./other",
        "tea --to ./other",
    ]
    .map(passes);
    assert_eq!(narrowed, [false, true, false, true, true]);
    assert_eq!(
        ["status tee", "status --to ./none"].map(|line| machine.error(line)),
        ["not-found"; 2]
    );
}

#[test]
fn a_source_that_has_moved_is_followed_by_a_setting() {
    let machine = Machine::deployed();
    let key = format!(
        "sources.{}",
        text(&machine.json(0, "source list")["sources"][0]["name"])
    );
    machine.rename("src", "moved");
    machine.skill("moved/tea", "newer");
    machine
        .run("doctor")
        .exits(1)
        .prints(&format!("settings set {key} PATH"));
    assert_eq!(
        machine.error(&format!("settings set {key} ./src")),
        "invalid-input"
    );
    assert_eq!(
        machine.error("settings set sources.none ./moved"),
        "not-found"
    );

    machine.all(&[&format!("settings set {key} ./moved"), "undo"]);
    assert_eq!(
        machine.error(&format!("settings set {key} ./out")),
        "overlap"
    );
    assert_eq!(machine.needs("update --yes"), ["could-not-check"]);
    machine.all(&[
        &format!("settings set {key} ./moved"),
        "update --accept --sync",
    ]);
    assert_eq!(machine.body("out/tea"), "newer");
}

#[test]
fn a_second_machine_is_not_told_to_remove_the_source_of_the_first() {
    let machine = Machine::deployed();
    machine.ok("bundle export all.bundle");
    let laptop = machine.peer("laptop");
    laptop.ok(&format!(
        "bundle import all.bundle --trust {} --yes",
        machine.fingerprint()
    ));
    assert!(
        !laptop
            .run("doctor")
            .exits(1)
            .prints("settings set sources.")
            .stdout
            .contains("source remove")
    );
    let name = text(&laptop.json(0, "source list")["sources"][0]["name"]);
    laptop.all(&[
        &format!("settings set sources.{name} ./src"),
        "update",
        "undo",
    ]);
    assert!(!laptop.ok("settings").stdout.contains(&name));
}

#[test]
fn a_folder_that_is_in_the_way_can_be_captured_by_name() {
    let machine = Machine::new();
    machine.skill("src/tea", "theirs");
    machine.write("out/tea/SKILL.md", manifest("tea", "mine"));
    machine
        .run("add ./src --all --to ./out --yes")
        .exits(1)
        .says("skillstow capture tea");
    machine.ok("capture --all --yes").prints("Nothing to do");
    machine.ok("capture tea --sync --yes");
    assert_eq!(
        (machine.states(), machine.body("out/tea")),
        (vec!["tea:healthy".into()], "mine".into())
    );
    assert_eq!(
        column(&machine.json(0, "overlay list")["skills"], "id"),
        ["tea"]
    );
}

#[test]
fn capturing_a_strangers_folder_keeps_an_overlay_and_is_offered_only_where_it_works() {
    let machine = Machine::deployed();
    machine.write("out/tea/mine.md", "mine");
    machine.ok("capture tea --yes");
    machine.write("other/tea/SKILL.md", manifest("tea", "theirs"));
    machine.run("accept tea --to ./other --sync --yes").exits(1);
    machine.ok("capture tea --sync --yes");
    assert_eq!(
        [machine.read("out/tea/mine.md"), machine.body("out/tea")],
        ["mine", "theirs"]
    );

    machine.link("linked/tea", "../src/tea");
    machine.write("plain/tea", "a file");
    let refusal = machine
        .run("accept tea --to ./linked --to ./plain --sync --yes")
        .exits(1);
    assert!(!refusal.says("someone else").stderr.contains("capture"));
}

#[test]
fn a_clone_without_a_catalog_is_pointed_at_its_project() {
    let machine = Machine::deployed();
    machine.write("app/inner/file", "");
    machine.commit("app");
    machine
        .ok("@app/inner add ../../src --all --project --to codex --dry-run")
        .says("covers the repository");
    machine.ok("@app add ../src --all --project --to codex --to claude-code --to ./own --yes");
    let mate = machine.peer("mate");
    mate.ok("@app list").prints("In the project");
    mate.ok("@app update --yes")
        .says("`--project` is for those");
    mate.run("@app remove tea --yes")
        .exits(2)
        .says("`--project`");

    machine.ok("@app remove tea --project --from codex --from ./own --sync --yes");
    let copies = [
        "app/.agents/skills/tea",
        "app/.claude/skills/tea",
        "app/own/tea",
    ];
    assert_eq!(
        copies.map(|copy| machine.exists(copy)),
        [false, true, false]
    );
}

#[test]
fn a_hold_shows_in_its_plan() {
    let changes = Machine::deployed().json(0, "hold tea --dry-run")["plan"]["changes"].take();
    assert_eq!(column(&changes[0]["keys"], "key"), ["held"]);
}

#[test]
fn the_hint_about_skills_seen_twice_drops_only_spare_copies() {
    let machine = Machine::new();
    machine.skill("user/.cursor/skills/only", "one");
    machine.skill("src/tea", "one");
    machine.skill("src/mint", "one");
    machine.ok("adopt --yes");

    // Neither copy is in Cursor's own folder, and the other agents need both.
    let run = machine.ok("add ./src --skill tea --to claude-code --to codex --yes");
    assert!(
        !run.says("Cursor will see tea twice")
            .stderr
            .contains("skillstow remove")
    );

    let hint = "remove mint --from cursor --sync";
    machine
        .ok("add ./src --skill mint --to claude-code --to cursor --yes")
        .says(hint);
    machine.all(&[hint]);
    let kept = [
        ".cursor/skills/only",
        ".claude/skills/mint",
        ".cursor/skills/mint",
    ];
    assert_eq!(
        kept.map(|copy| machine.exists(&format!("user/{copy}"))),
        [true, true, false]
    );
}

#[test]
fn the_path_of_an_agents_folder_names_that_agent() {
    let machine = Machine::new();
    machine.skill("user/.claude/skills/mine", "one");
    machine.write("user/.codex/config.toml", "");
    machine.skill("src/tea", "one");
    machine.all(&[
        "adopt mine --from ./user/.claude/skills",
        "add ./src --to ~/.agents/skills",
    ]);
    assert_eq!(
        column(&machine.json(0, "target list")["targets"], "name"),
        ["claude-code", "codex"]
    );
}
