//! `lint` and `new`.

use serde_json::Value;

use crate::harness::{Machine, column, manifest};

/// Each finding as `rule:line`.
pub fn findings(machine: &Machine, code: i32, arguments: &str) -> Vec<String> {
    let report = machine.json(code, &format!("lint {arguments}"));
    let describe = |finding: &Value| {
        assert!(!finding["fix"].as_str().unwrap().is_empty());
        format!(
            "{}:{}",
            finding["rule"].as_str().unwrap(),
            finding["line"].as_u64().unwrap_or(0)
        )
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

fn with_fields(fields: &str) -> String {
    format!("---\nname: tea\ndescription: Brews.\n{fields}\n---\n")
}

#[test]
fn each_kind_of_fault_has_its_rule_and_line() {
    let machine = Machine::new();
    let body = "[ok](notes/a%20b.md#top), [web](https://example.com/x.md), `[code](gone.md)`\n[gone](notes/gone.md)\n[out](../other.md)\nRun /home/carla/bin/x, not /home/user/x.\nRun {baseDir}/x in .claude/skills/tea\nNow: !`date`";
    machine.write(
        "tea/SKILL.md",
        with_fields("metadata: {app: {requires: {bins: [no-such-program], env: NO_SUCH}}}") + body,
    );
    machine.write(
        "tea/notes/a b.md",
        "[up](../SKILL.md), [root](notes/a%20b.md), ![](../../x.png)",
    );
    machine.write(
        "tea/notes/big.bin",
        "version https://git-lfs.github.com/spec/v1\n",
    );
    machine.write("tea/x.orig", "");
    machine.skill("tea/z", "one");
    let expected = "nested-skill:0 unmet-requirement:0 unmet-requirement:0 broken-link:7 outside-reference:8 local-path:9 install-path:10 placeholder:10 runs-on-load:11 outside-reference:1 lfs-pointer:0 debris:0";
    assert_eq!(findings(&machine, 0, "tea").join(" "), expected);

    // Intake finds the same, but for what depends on this machine.
    let at_intake = machine.json(0, "add ./tea --skill tea --dry-run")["findings"].take();
    assert_eq!(at_intake.as_array().unwrap().len(), 10);
}

#[test]
fn what_agents_would_skip_fails_lint_and_not_intake() {
    let machine = Machine::new();
    machine.write("tea/SKILL.md", "---\nname: tea\n---\n");
    machine
        .run("lint tea/SKILL.md")
        .exits(1)
        .prints("error[no-description] tea/SKILL.md:1:")
        .prints("fix: Add `description:`");
    machine
        .ok("add ./tea --to codex --yes")
        .says("Codex skips a skill without a description: tea");
    assert_eq!(
        findings(&machine, 1, "user/.agents/skills"),
        ["no-description:1"]
    );
    assert_eq!(findings(&machine, 1, "home"), ["no-manifest:0"]);
    assert_eq!(machine.error("lint nowhere"), "not-found");
}

#[test]
fn each_chosen_agent_says_what_it_would_refuse_or_cut() {
    let machine = Machine::new();
    let fields = format!(
        "disable-model-invocation: true\nwhen_to_use: {}",
        "a".repeat(1600)
    );
    machine.write("tea/SKILL.md", format!("\u{feff}{}", with_fields(&fields)));
    assert_eq!(
        findings(&machine, 0, "tea --to claude-code"),
        ["agent-cuts:1", "encoding:1"]
    );
    assert_eq!(
        findings(&machine, 0, "tea --to gemini-cli"),
        ["agent-differs:1", "encoding:1"]
    );
    assert_eq!(
        findings(&machine, 1, "tea --to pi"),
        ["agent-refuses:1", "encoding:1"]
    );
}

#[test]
fn strict_is_the_specification() {
    let machine = Machine::new();
    for (text, rule) in [
        (with_fields("version: 1"), "unknown-key:4"),
        (with_fields("metadata: {a: b}"), "yaml-feature:4"),
        (with_fields("license: &a MIT"), "yaml-feature:4"),
        (
            with_fields(&format!("compatibility: {}", "a".repeat(501))),
            "invalid-field:4",
        ),
        (manifest("mint", ""), "name-mismatch:2"),
        (format!("\u{feff}{}", manifest("tea", "")), "encoding:1"),
    ] {
        machine.write("tea/SKILL.md", text);
        machine.ok("lint tea");
        assert_eq!(findings(&machine, 1, "tea --strict"), [rule]);
    }
    machine.write(
        "tea/SKILL.md",
        with_fields("license: MIT\nmetadata:\n  version: 1.0\nallowed-tools: Read Bash(git:*)")
            .replace('\n', "\r\n"),
    );
    assert!(findings(&machine, 0, "tea --strict").is_empty());
}

#[test]
fn sarif_names_rule_file_and_line() {
    let machine = Machine::new();
    machine.write("my skills/tea/SKILL.md", manifest("tea", "[x](gone.md)"));
    let sarif: Value = serde_json::from_str(&machine.ok("lint --format sarif").stdout).unwrap();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert!(column(&run["tool"]["driver"]["rules"], "id").contains(&"broken-link".into()));
    assert_eq!(
        [&sarif["version"], &result["ruleId"], &result["level"]],
        ["2.1.0", "broken-link", "warning"]
    );
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20skills/tea/SKILL.md");
    assert_eq!(place["region"]["startLine"], 5);
}

#[test]
#[cfg_attr(
    any(windows, target_os = "macos"),
    ignore = "the file system takes both names for one"
)]
fn fix_mends_only_what_is_safe_and_undo_reverts_it() {
    let machine = Machine::new();
    let utf16: Vec<_> = format!("\u{feff}{}", manifest("mint", "é"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    machine.write("src/mint/SKILL.md", utf16);
    machine.write(
        "src/tea/skill.md",
        "\n\n---\r\ndescription: Use when: \"thirsty\"\r\n---\r\nBoil.\r\n",
    );
    machine.write(
        "src/sage/SKILL.md",
        b"---\nname: sage\ndescription: caf\xe9\n---\n",
    );
    let before = machine.contents("src");
    machine.run("lint src --fix --dry-run").exits(1);
    assert_eq!(machine.contents("src"), before);

    assert_eq!(findings(&machine, 0, "src --fix"), ["encoding:1"]);
    assert_eq!(machine.read("src/mint/SKILL.md"), manifest("mint", "é"));
    assert_eq!(
        machine.read("src/tea/SKILL.md"),
        "---\r\nname: tea\r\ndescription: \"Use when: \\\"thirsty\\\"\"\r\n---\r\nBoil.\r\n"
    );
    assert_eq!(machine.contents("src").len(), 3);
    machine.ok("undo --yes");
    assert_eq!(machine.contents("src"), before);

    machine.ok("add ./src --all --to ./out --yes");
    assert_eq!(machine.error("lint out --fix"), "overlap");
}

#[test]
fn a_new_skill_passes_and_replaces_nothing() {
    let machine = Machine::new();
    machine.ok("new tea --home .skillstow");
    machine
        .ok("log --operations --home .skillstow")
        .prints("Write");
    machine.ok("new 007 --in skills --description #1:\"yes\"");
    assert!(findings(&machine, 0, "tea skills --strict").is_empty());
    assert_eq!(machine.contents("skills").len(), 1);
    assert_eq!(machine.error("new tea"), "invalid-input");
    assert_eq!(machine.error("new ../tea"), "usage");
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no such permission bits")]
fn fix_keeps_a_private_mode_and_mends_old_line_ends() {
    let machine = Machine::new();
    machine.write("tea/SKILL.md", manifest("tea", "one").replace('\n', "\r"));
    machine.chmod("tea/SKILL.md", 0o600);
    machine.ok("lint tea").prints("carriage returns");
    machine.ok("lint tea --fix");
    assert_eq!(
        Vec::from_iter(machine.contents("tea").into_values()),
        [(0o100_600, manifest("tea", "one").into())]
    );
}

#[test]
fn strict_takes_a_name_in_any_script_as_the_reference_validator_does() {
    for (folder, name, code, rule) in [
        ("café", "café", 0, "non-ascii-name:2"),
        ("cafe\u{301}", "café", 0, "non-ascii-name:2"),
        ("技能-2", "技能-2", 0, "non-ascii-name:2"),
        ("cafe", "café", 1, "name-mismatch:2"),
        ("Café", "Café", 1, "invalid-name:2"),
        ("技--能", "技--能", 1, "invalid-name:2"),
        ("tea☕", "tea☕", 1, "invalid-name:2"),
    ] {
        let machine = Machine::new();
        machine.write(format!("{folder}/SKILL.md"), manifest(name, ""));
        assert_eq!(
            findings(&machine, code, &format!("{folder} --strict")),
            [rule]
        );
    }
}
