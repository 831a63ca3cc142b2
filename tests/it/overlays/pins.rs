//! Overlays in a project's lock.

use super::sharing::upstream;
use crate::harness::{Machine, column, manifest};

const COPY: &str = "app/.claude/skills/tea";

fn project() -> Machine {
    let machine = upstream();
    machine.write("app/README", "");
    machine.ok("@app add acme/skills --project --to claude-code --yes");
    machine
}

/// A project in which a teammate has captured `TWO`.
fn customized_by_a_teammate() -> Machine {
    let machine = project();
    machine.edit_copy("two", "TWO");
    machine.peer("mate").ok("@app capture tea --project --yes");
    machine
}

impl Machine {
    #[track_caller]
    fn edit_copy(&self, old: &str, new: &str) {
        self.swap(&format!("{COPY}/SKILL.md"), old, new);
    }
}

#[test]
fn the_advice_of_capture_keeps_a_teammates_change() {
    let machine = customized_by_a_teammate();
    machine.edit_copy("five", "FIVE");
    machine
        .ok("@app capture tea --yes")
        .says("`skillstow capture tea --project` moves it");
    assert_eq!(
        machine.warnings("@app lock --upgrade --yes"),
        ["customized"]
    );
    assert_eq!(
        machine.needs("@app lock --upgrade tea --yes"),
        ["customized"]
    );
    assert_eq!(
        machine.warnings("@app lock --upgrade tea --force --dry-run"),
        ["overlay-dropped"]
    );
    machine.all(&["@app capture tea --project --sync", "@app status --check"]);
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "TWO FIVE");
}

#[test]
fn an_upgrade_to_a_tree_with_the_pins_changes_drops_nothing() {
    let machine = project();
    machine.edit_copy("two", "TWO");
    machine.ok("@app capture tea --project --yes");
    machine.release("nine", "v1");
    machine.ok("update --accept --yes");
    assert_eq!(machine.warnings("@app lock --upgrade tea --yes"), [""; 0]);
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "TWO v1");
}

#[test]
fn an_edit_of_a_copy_older_than_its_pin_is_merged_onto_the_pin() {
    let machine = project();
    machine.edit_copy("two", "TWO");
    machine.release("nine", "v1");
    let remedy = machine.remedy("@app update --project --sync --yes");
    machine.all(&[&format!("@app {remedy}"), "@app sync"]);
    assert_eq!(machine.changed(COPY), "TWO v1");

    machine.edit_copy("five", "FIVE");
    machine.release("five", "5");
    machine.release("v1", "v2");
    machine.ok("@app update --project --yes");
    assert_eq!(
        machine.needs("@app capture tea --project --sync --force --yes"),
        ["conflict", "drifted"]
    );
    machine.ok("@app capture tea --project --prefer ours --sync --yes");
    assert_eq!(machine.changed(COPY), "TWO FIVE v2");
}

#[test]
fn an_update_merges_an_edit_that_has_not_been_captured() {
    let machine = project();
    machine.ok("@app add tea --project --to codex --yes");
    let head = || machine.json(0, "log")["snapshots"][0]["id"].take();
    let before = head();
    machine.edit_copy("two", "TWO");
    machine.release("nine", "v1");
    machine
        .ok("@app update --project --keep-edits --sync --yes")
        .says("commit skillstow.vendor with the lock");
    for copy in [COPY, "app/.agents/skills/tea"] {
        assert_eq!(machine.changed(copy), "TWO v1");
    }
    assert_eq!(head(), before);

    machine.edit_copy("five", "FIVE");
    machine.release("five", "5");
    assert_eq!(
        machine.needs("@app update --project --keep-edits --sync --yes"),
        ["conflict"]
    );
    assert_eq!(machine.changed(COPY), "TWO FIVE v1");
    machine.all(&[
        "@app resolve tea --project --prefer ours --sync",
        "@app status --check",
    ]);
    machine.release("v1", "v2");
    machine.ok("@app update --project --sync --yes");
    assert_eq!(machine.changed(COPY), "TWO FIVE v2");
}

#[test]
fn a_committed_copy_can_be_captured_after_a_pull() {
    let machine = project();
    let file = machine
        .read("app/skillstow.toml")
        .replace("copies = \"ignored\"", "");
    machine.write(
        "app/skillstow.toml",
        format!("copies = \"committed\"\n{file}"),
    );
    machine.git("app", "init -q");
    machine.git("app", "add -A");
    machine.git("app", "commit -qm start");
    machine.git(".", "clone -q app theirs");
    machine.swap("theirs/.claude/skills/tea/SKILL.md", "two", "TWO");
    machine
        .peer("mate")
        .ok("@theirs capture tea --project --yes");
    machine.git("theirs", "add -A");
    machine.git("theirs", "commit -qm edit");
    machine.git("app", "pull -q ../theirs");
    machine.edit_copy("eight", "EIGHT");
    assert!(
        !machine
            .ok("@app capture tea --project --yes")
            .stderr
            .contains("skillstow sync")
    );
    machine.ok("@app status --check");
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "TWO EIGHT");
}

#[test]
fn a_copy_that_came_with_a_clone_is_captured_by_name() {
    let machine = project().peer("new");
    machine.delete("app/.claude/skills/.skillstow");
    machine.edit_copy("two", "TWO");
    machine
        .ok("@app capture --all --project --yes")
        .says("capture tea --project")
        .prints("Nothing to do");
    let remedy = machine.remedy("@app sync --yes");
    machine
        .ok(&format!("@app {remedy} --yes"))
        .prints("-two")
        .prints("+TWO");
    machine.all(&["@app sync", "@app status --check"]);
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "TWO");
}

#[test]
fn with_no_catalog_every_hint_about_drift_names_the_project() {
    let machine = project().peer("new");
    machine.edit_copy("two", "TWO");
    machine.ok("@app status").says("capture --all --project");
    machine
        .run("@app sync --yes")
        .exits(1)
        .says("`skillstow capture tea --project`");
    assert!(
        column(&machine.json(1, "@app doctor")["findings"], "command")[0].ends_with("--project")
    );
    assert_eq!(
        machine.remedy("@app capture tea --yes"),
        "capture tea --project"
    );
}

#[test]
fn a_pins_overlay_is_listed_compared_exported_and_dropped_with_no_catalog() {
    let machine = customized_by_a_teammate().peer("new");
    machine.release("nine", "v1");
    assert_eq!(
        column(
            &machine.json(0, "@app overlay list --project")["skills"],
            "id"
        ),
        ["tea"]
    );
    machine
        .ok("@app diff --upstream --project")
        .prints("+TWO")
        .prints("+v1");
    machine
        .ok("@app overlay export tea --project")
        .prints("-two\n+TWO\n");
    machine.ok("@app overlay drop tea --project --sync --yes");
    assert_eq!(machine.changed(COPY), "");
    assert_eq!(
        machine.error("@app overlay export tea --project"),
        "not-found"
    );
    machine.ok("@app undo --yes");
    assert_eq!(machine.changed(COPY), "TWO");
}

#[test]
fn replacing_a_pin_carries_its_overlay() {
    let machine = customized_by_a_teammate();
    let replace = "@app add acme/skills --project --on-conflict replace --yes";
    machine.release("nine", "v1");
    machine.ok(replace);
    assert_eq!(machine.changed(COPY), "TWO v1");
    machine.release("two", "2");
    assert_eq!(machine.needs(replace), ["conflict"]);
    assert_eq!(machine.changed(COPY), "TWO v1");
}

#[test]
fn an_upgrade_keeps_what_a_teammate_has_added_to_ones_own_overlay() {
    let machine = project();
    machine.edit_copy("two", "TWO");
    machine.ok("@app capture tea --project --yes");
    machine.edit_copy("eight", "EIGHT");
    machine.peer("mate").ok("@app capture tea --project --yes");
    assert_eq!(
        machine.warnings("@app lock --upgrade --yes"),
        ["customized"]
    );
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "TWO EIGHT");
}

#[test]
fn an_upgrade_keeps_an_overlay_that_was_pinned_from_another_catalog() {
    let machine = project();
    let mate = machine.peer("mate");
    mate.all(&["add acme/skills", "accept tea"]);
    machine.edit_copy("two", "TWO");
    machine.all(&["@app capture tea", "@app lock --upgrade tea"]);
    assert_eq!(mate.warnings("@app lock --upgrade --yes"), ["customized"]);
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "TWO");
}

#[test]
fn a_catalog_that_is_behind_the_pin_reverts_nothing() {
    let machine = customized_by_a_teammate();
    machine.edit_copy("TWO", "Two");
    machine.all(&["@app capture tea --project --sync", "@app status --check"]);
    assert_eq!(machine.changed(COPY), "Two");
    machine.edit_copy("eight", "EIGHT");
    machine.ok("@app capture tea --yes");
    machine.run("@app sync --yes").exits(1);
    machine.all(&["@app capture tea --project --sync", "@app status --check"]);
    assert_eq!(machine.changed(COPY), "Two EIGHT");
}

#[test]
fn an_upgrade_keeps_a_vendored_tree_that_the_catalog_has_never_had() {
    let machine = Machine::in_memory();
    machine.write("src/tea/SKILL.md", manifest("tea", super::TEXT));
    machine.write("app/README", "");
    machine.ok("@app add ../src --project --to claude-code --yes");
    machine.swap("src/tea/SKILL.md", "nine", "v1");
    machine.ok("update --accept --yes");
    assert_eq!(machine.warnings("@app lock --upgrade --yes"), [""; 0]);
    machine.ok("@app sync --yes");

    machine.edit_copy("two", "TWO");
    machine.peer("mate").ok("@app capture tea --project --yes");
    assert!(!machine.read("app/skillstow.lock").contains("base"));
    assert_eq!(
        machine.warnings("@app lock --upgrade --yes"),
        ["customized"]
    );
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "TWO v1");
    assert_eq!(
        machine.needs("@app lock --upgrade tea --yes"),
        ["customized"]
    );
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "TWO v1");
    assert_eq!(
        machine.warnings("@app lock --upgrade tea --force --yes"),
        ["overlay-dropped"]
    );
    assert_eq!(machine.changed("app/skillstow.vendor/tea"), "v1");
}
