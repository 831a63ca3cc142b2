//! `doctor`.

use crate::harness::{Machine, column, text};

#[test]
fn each_finding_comes_with_the_command_that_mends_it() {
    let machine = Machine::new();
    machine.ok("doctor").prints("No problem");
    assert!(!machine.exists("home"));

    for name in ["mint", "sage", "tea"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.ok("add ./src --all --to claude-code --yes");
    machine.ok("add ./src --skill tea --to cursor --yes");
    machine.delete("user/.claude/skills/mint");
    machine.skill("user/.claude/skills/sage", "edited");
    machine.skill("user/.claude/skills/mine", "one");
    machine.delete("src");
    let report = machine.json(1, "doctor");
    assert_eq!(
        column(&report["findings"], "code"),
        [
            "missing",
            "drifted",
            "source-unavailable",
            "unmanaged",
            "seen-twice"
        ]
    );
    assert_eq!(
        (
            &report["skills"]["routed"],
            column(&report["sources"], "kind")
        ),
        (&3.into(), vec!["folder".into()])
    );

    for finding in report["findings"].as_array().unwrap().iter().rev() {
        machine.run(&format!(
            "{} --yes",
            text(&finding["command"]).trim_start_matches("skillstow")
        ));
    }
    machine.ok("doctor").prints("No problem");
}

#[test]
fn fix_goes_through_a_plan_and_spares_edits() {
    let machine = Machine::deployed();
    machine.delete("out/mint");
    machine.skill("out/tea", "edited");
    assert_eq!(machine.needs("doctor --fix"), ["drifted", "consent"]);
    assert!(!machine.exists("out/mint"));
    assert_eq!(
        column(&machine.json(1, "doctor --fix --yes")["findings"], "code"),
        ["drifted"]
    );
    assert_eq!(
        [machine.body("out/mint"), machine.body("out/tea")],
        ["one", "edited"]
    );
}

#[test]
fn a_project_skill_that_shadows_a_users_is_named() {
    let machine = Machine::new();
    machine.publish("tea", "one");
    machine.write(
        "p/.claude/skills/my-tea/SKILL.md",
        crate::harness::manifest("tea", "other"),
    );
    machine
        .run("@p doctor")
        .exits(1)
        .prints("warning[shadowed] Claude Code sees `tea`");
}

#[test]
fn broken_settings_are_a_finding_and_no_pass() {
    let machine = Machine::deployed();
    machine.write("home/settings.toml", "profile = ");
    assert_eq!(
        column(&machine.json(1, "doctor")["findings"], "code"),
        ["invalid-input"]
    );
}

#[test]
fn no_remedy_takes_an_agents_only_copy() {
    let machine = Machine::new();
    for folder in [".codex", ".cursor"] {
        machine.write(format!("user/{folder}/config"), "");
    }
    machine.skill("user/.agents/skills/tea", "one");
    machine.link("user/.claude/skills/tea", "../../.agents/skills/tea");
    machine.ok("adopt --yes");
    assert!(
        !machine
            .ok("doctor")
            .prints("seen-twice")
            .stdout
            .contains("fix:")
    );
}

#[test]
fn a_repair_clears_bytecode_keeps_all_else_and_can_be_undone() {
    let machine = Machine::deployed();
    machine.write("out/tea/notes/__pycache__/helper.pyc", "stale");
    machine.write("out/tea/.DS_Store", "x");
    machine.write("out/tea/.env", "KEY=mine");
    machine.skill("out/mint", "edited");
    machine.write("out/mint/__pycache__/run.pyc", "stale");
    machine.skill("out/foreign", "one");
    machine.write("out/foreign/__pycache__/run.pyc", "theirs");
    let before = machine.contents("out/tea");

    machine
        .run("doctor --fix --dry-run")
        .prints("tea/notes/__pycache__");
    assert_eq!(machine.contents("out/tea"), before);
    machine.json(1, "doctor --fix --yes");
    for litter in ["tea/notes/__pycache__", "tea/.DS_Store", "mint/__pycache__"] {
        assert!(!machine.exists(&format!("out/{litter}")), "{litter}");
    }
    assert_eq!(machine.read("out/tea/.env"), "KEY=mine");
    assert_eq!(machine.body("out/mint"), "edited");
    assert!(machine.exists("out/foreign/__pycache__/run.pyc"));
    assert_eq!(
        machine.states(),
        ["foreign:foreign", "mint:drifted", "tea:healthy"]
    );

    machine.ok("undo --yes");
    assert_eq!(machine.contents("out/tea"), before);
}
