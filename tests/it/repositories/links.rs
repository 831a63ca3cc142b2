//! Paths that lead from a skill to its siblings and to shared files.

use super::REPOSITORY;
use crate::harness::{Machine, pairs};

fn with_siblings() -> Machine {
    let machine = Machine::new();
    machine.upstream_skill("skills/sdk", "build-sdk", "See `../sdk/SKILL.md`.");
    machine.upstream_skill("skills/base", "base", "one");
    machine.upstream_skill("other/web", "web", "one");
    machine.upstream_skill(
        "skills/bot",
        "bot",
        "one\n\nshared\n\n[sdk](../sdk/SKILL.md#top) [base](../base/SKILL.md)",
    );
    machine.upstream_file("skills/bot/more/web.md", "[web](../../../other/web/)\n");
    machine.commit(REPOSITORY);
    machine
}

/// Runs `add`, and returns its warnings about paths.
fn path_warnings(machine: &Machine, arguments: &str) -> Vec<String> {
    let mut findings = pairs(&machine.json(0, arguments)["findings"], "rule", "file");
    findings.retain(|finding| !finding.starts_with("name-mismatch"));
    findings
}

#[test]
fn links_follow_siblings_to_their_ids_and_are_not_warned_of() {
    let machine = with_siblings();
    assert_eq!(
        path_warnings(&machine, "add o/r --all --to ./out --yes"),
        [""; 0]
    );
    assert_eq!(
        machine.body("out/bot"),
        "[sdk](../build-sdk/SKILL.md#top) [base](../base/SKILL.md)"
    );
    assert_eq!(machine.read("out/bot/more/web.md"), "[web](../../web/)\n");
    assert_eq!(
        machine.body("out/build-sdk"),
        "See `../build-sdk/SKILL.md`."
    );
    assert_eq!(
        machine.json(0, "show bot")["findings"],
        serde_json::json!([])
    );
    machine
        .ok("add o/r --all --to ./out --yes")
        .prints("Nothing to do");
    machine.ok("update --sync --yes").prints("Nothing to do");
}

#[test]
fn a_missing_sibling_is_named_unless_the_target_has_it() {
    let machine = with_siblings();
    machine.ok("add o/r --skill base --skill web --to ./out --yes");
    machine
        .ok("add o/r --skill bot --no-deps --to ./out --dry-run")
        .says(
            "needs the skill `build-sdk`, which is not part of this addition; `--skill skills/sdk`",
        );
    assert_eq!(
        path_warnings(&machine, "add o/r --skill bot --no-deps --to ./out --yes"),
        ["needs-sibling:skills/bot/SKILL.md"]
    );
}

#[test]
fn links_follow_the_id_that_a_sibling_has_here() {
    let machine = with_siblings();
    machine.skill("mine/base", "another skill");
    machine.ok("add ./mine --yes");
    machine.ok("add o/r --all --on-conflict rename --to ./out --yes");
    let expected = "[sdk](../build-sdk/SKILL.md#top) [base](../base-2/SKILL.md)";
    assert_eq!(machine.body("out/bot"), expected);

    // A skill keeps its id when upstream renames it.
    machine.upstream_skill("skills/sdk", "sdk-kit", "two");
    machine.commit(REPOSITORY);
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/bot"), expected);
    // Its author moves it, and leaves the link dead.
    machine.rename(
        &format!("{REPOSITORY}/skills/sdk"),
        &format!("{REPOSITORY}/kits/sdk"),
    );
    machine.commit(REPOSITORY);
    machine.ok("update --sync --yes");
    assert_eq!(machine.body("out/bot"), expected);
    machine.all(&["source remove o/r", "sync"]);
    assert_eq!(machine.body("out/bot"), expected);
}

#[test]
fn a_rewritten_link_is_no_edit() {
    let machine = with_siblings();
    machine.ok("add o/r --all --to ./out --yes");
    machine.swap("out/bot/SKILL.md", "one", "mine");
    machine.swap("out/bot/SKILL.md", "[sdk]", "[the kit]");
    machine.ok("capture bot --yes");
    let diff = machine.ok("diff bot --upstream").stdout;
    assert!(
        diff.contains("+mine") && !diff.contains("build-sdk"),
        "{diff}"
    );
    assert!(machine.states().contains(&"bot:healthy".into()));
}

#[test]
fn a_lock_rewrites_the_same_links_in_every_clone() {
    let machine = with_siblings();
    machine.write("app/README", "");
    machine.ok("@app add o/r --skill base --as basis --project --to ./out --yes");
    machine.ok("@app add o/r --all --project --to ./out --yes");
    let deployed = machine.contents("app/out/bot");
    assert_eq!(
        machine.body("app/out/bot"),
        "[sdk](../build-sdk/SKILL.md#top) [base](../basis/SKILL.md)"
    );
    machine.delete("app/out");
    machine.peer("b").ok("@app sync --locked --yes");
    assert_eq!(machine.contents("app/out/bot"), deployed);
}

#[test]
fn shared_files_are_named_with_a_remedy() {
    let machine = Machine::new();
    machine.upstream_file("references/done.md", "x");
    machine.upstream_file("kit/.claude-plugin/plugin.json", "{}");
    machine.upstream_file("kit/scripts/go.sh", "x");
    machine.upstream_file(
        "kit/skills/plan/own/notes.md",
        "[up](../../../scripts/go.sh)",
    );
    machine.upstream_skill(
        "kit/skills/plan",
        "plan",
        "Check `references/done.md`, own/notes.md and src/main.rs.\n\
         Run ${CLAUDE_PLUGIN_ROOT}/scripts/go.sh",
    );
    machine.commit(REPOSITORY);
    machine
        .ok("add o/r --to ./out --dry-run")
        .says("copy `references/done.md` into the skill with `skillstow edit plan`")
        .says("install the plugin in your agent instead, or copy `kit/scripts/go.sh`");
    assert_eq!(
        path_warnings(&machine, "add o/r --to ./out --yes"),
        [
            "shared-file:kit/skills/plan/SKILL.md",
            "placeholder:kit/skills/plan/SKILL.md",
            "outside-reference:kit/skills/plan/own/notes.md"
        ]
    );
}

#[test]
fn links_work_in_routers_and_for_those_who_follow_the_catalog() {
    let machine = with_siblings();
    machine.all(&[
        "add o/r --all --to ./out",
        "remote add origin ./remote",
        "push",
    ]);
    let follower = machine.peer("b");
    let key = machine.fingerprint();
    follower.ok(&format!(
        "add catalog:./remote --trust {key} --all --to ./theirs --yes"
    ));
    assert_eq!(machine.contents("theirs/bot"), machine.contents("out/bot"));

    machine.all(&["target add ./routed --rule all --mode router", "sync"]);
    assert!(machine.body("routed/bot").contains("../build-sdk/SKILL.md"));
    assert!(machine.exists("routed/build-sdk/SKILL.md"));
}

#[test]
fn pinned_links_lead_to_the_folders_of_the_commit() {
    let machine = with_siblings();
    machine.all(&["target add ./out --pin-links", "add o/r --all --to ./out"]);
    assert!(
        machine
            .body("out/bot")
            .contains("/skills/sdk/SKILL.md#top)")
    );
}
