//! The main job, and consent to it.

#[cfg(unix)]
use std::os::unix::fs::MetadataExt as _;

use crate::harness::{Machine, column, noise, text};
use crate::system::mode_of;

fn with_source() -> Machine {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.skill("src/mint", "one");
    machine
}

#[test]
fn copies_are_exact_and_stand_alone() {
    let machine = with_source();
    for path in [
        "pkg/__init__.py",
        ".env.example",
        "metadata.json",
        "Tasting Notes",
        "资料/绿茶.md",
        "-x",
    ] {
        machine.write(format!("src/tea/{path}"), "");
    }
    machine.write("src/tea/cup.png", noise(1, 5 << 20));
    machine.write("src/tea/crlf.txt", "a\r\nb\r\n");
    machine.write("src/tea/scripts/run.sh", "#!/bin/sh\n");
    machine.chmod("src/tea/scripts/run.sh", 0o755);

    let report = machine.json(0, "add ./src --all --to claude-code --to codex --yes");
    assert_eq!(
        (&report["applied"], &report["operation"]),
        (&true.into(), &"1".into())
    );
    let expected = machine.contents("src/tea");
    assert_eq!(
        machine.states(),
        ["mint:healthy", "tea:healthy", "mint:healthy", "tea:healthy"]
    );
    assert_eq!(
        machine.json(0, "show tea")["files"]
            .as_array()
            .unwrap()
            .len(),
        expected.len()
    );
    machine.ok("fsck");

    machine.delete("home");
    machine.delete("src");
    for target in ["user/.claude/skills", "user/.agents/skills"] {
        assert_eq!(machine.contents(format!("{target}/tea")), expected);
        #[cfg(unix)]
        assert_eq!(
            fs_err::metadata(machine.path(target).join("tea/SKILL.md"))
                .unwrap()
                .nlink(),
            1
        );
    }
}

#[test]
fn read_only_sources_give_writable_copies() {
    let machine = with_source();
    machine.chmod("src/tea/SKILL.md", 0o444);
    machine.ok("add ./src/tea --to ./out --yes");
    let copy = fs_err::metadata(machine.path("out/tea/SKILL.md")).unwrap();
    assert_ne!(mode_of(&copy) & 0o200, 0);
}

#[test]
fn without_a_target_skills_wait_as_candidates() {
    let machine = with_source();
    machine
        .ok("add ./src --all --yes")
        .says("nothing is installed yet");
    assert_eq!(machine.lifecycles(), ["mint:candidate", "tea:candidate"]);
    machine.ok("accept mint --yes");
    machine
        .ok("add ./src --skill tea --to ./out --no-sync --yes")
        .prints("install 1");
    assert_eq!(machine.lifecycles(), ["mint:accepted", "tea:routed"]);
    assert_eq!(machine.states(), ["tea:missing"]);
    machine.ok("sync --yes");
    assert_eq!(machine.states(), ["tea:healthy"]);
}

#[test]
fn adding_again_changes_nothing() {
    let machine = Machine::deployed();
    let before = machine.contents("home");
    assert_eq!(
        machine.json(0, "add ./src --all --to ./out --yes")["applied"],
        false
    );
    machine.ok("sync").prints("Nothing to do");
    assert_eq!(machine.contents("home"), before);
}

#[test]
fn without_a_terminal_the_missing_flag_is_named_and_nothing_changes() {
    let machine = with_source();
    let before = machine.contents("");
    machine.run("add ./src").exits(1).says("`--all`");
    assert_eq!(machine.needs("add ./src --yes"), ["selection"]);
    machine
        .run("add ./src --all --to ./out")
        .exits(1)
        .prints("install tea")
        .says("--to ./out --yes");
    let report = machine.json(1, "add ./src --all --to ./out");
    assert_eq!(
        column(&report["needs"], "command"),
        ["skillstow add ./src --all --to ./out --json --yes"]
    );
    assert_eq!(machine.contents(""), before);
    assert!(!machine.exists("home") && !machine.exists("out"));
}

#[test]
fn a_dry_run_prints_the_plan_of_the_real_run_and_writes_nothing() {
    let machine = with_source();
    machine.link("out/tea", "../src/mint");
    let before = machine.contents("");
    let dry = machine.json(0, "add ./src --all --to ./out --dry-run --yes");
    assert_eq!(machine.contents(""), before);

    let real = machine.json(1, "add ./src --all --to ./out --yes");
    assert_eq!(
        (&dry["plan"], &dry["needs"]),
        (&real["plan"], &real["needs"])
    );
    assert_eq!(column(&real["needs"], "code"), ["foreign"]);
    assert!(machine.path("out/tea").is_symlink());
}

#[test]
fn a_plan_id_consents_to_that_plan_alone() {
    let machine = with_source();
    let add = "add ./src --all --to ./out";
    let id = |machine: &Machine| text(&machine.json(0, &format!("{add} --dry-run"))["plan"]["id"]);
    let stale = id(&machine);
    machine.skill("src/tea", "two");
    assert_eq!(
        machine.needs(&format!("{add} --plan {stale} --yes")),
        ["stale-plan"]
    );
    assert!(!machine.exists("out"));
    machine.ok(&format!("{add} --plan {:.8}", id(&machine)));
    assert_eq!(machine.body("out/tea"), "two");
}

#[test]
fn listing_a_source_changes_nothing() {
    let machine = with_source();
    machine.ok("add ./src --list").prints("tea   About tea.");
    assert!(!machine.exists("home"));
}

#[test]
#[cfg_attr(windows, ignore = "Windows has another default, and its own test")]
fn the_home_defaults_to_the_users_data_folder() {
    let machine = with_source();
    machine.ok("SKILLSTOW_HOME= add ./src/tea --yes");
    assert!(machine.exists("user/.local/share/skillstow/store/head"));
    machine.ok("add ./src/tea --yes --home ./other");
    assert!(machine.exists("other/store/head") && !machine.exists("home"));
}
