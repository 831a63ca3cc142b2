//! Pins whose commits are gone after a forced push.

use super::{clone_project, pin_in_project, with_repository};
use crate::harness::{Machine, column};

/// Replaces the whole history of `o/r` with one commit of the files that it has now.
fn rewrite(machine: &Machine) -> String {
    machine.delete("forge/o/r/.git");
    machine.write("forge/o/r/README.md", "Rewritten.");
    machine.commit("forge/o/r")
}

#[test]
fn the_tree_is_found_wherever_it_has_moved() {
    for folder in ["skills/tea", "drinks/tea", "drinks/chai"] {
        let machine = with_repository();
        pin_in_project(&machine, "o/r");
        machine.rename("forge/o/r/skills/tea", &format!("forge/o/r/{folder}"));
        rewrite(&machine);
        machine.ok(&clone_project(&machine, "clone"));
        assert_eq!(machine.body("clone/.claude/skills/tea"), "one");
        assert_eq!(
            machine.read("clone/skillstow.lock"),
            machine.read("app/skillstow.lock")
        );
    }
}

#[test]
fn the_tree_is_found_under_another_id_and_folder() {
    let machine = with_repository();
    machine.git("", "init -q app");
    machine.ok("@app add o/r --skill tea --as brew --project --to claude-code --yes");
    machine.rename("forge/o/r/skills/tea", "forge/o/r/drinks/chai");
    rewrite(&machine);
    machine.ok(&clone_project(&machine, "clone"));
    assert_eq!(machine.body("clone/.claude/skills/brew"), "one");
}

#[test]
fn the_tree_is_found_in_the_new_history_after_its_branch_has_gone() {
    let machine = with_repository();
    machine.git("forge/o/r", "branch beta");
    pin_in_project(&machine, "o/r#beta");
    rewrite(&machine);
    machine.skill("forge/o/r/skills/tea", "two");
    machine.commit("forge/o/r");
    machine.ok(&clone_project(&machine, "clone"));
    assert_eq!(machine.body("clone/.claude/skills/tea"), "one");
}

#[test]
fn other_content_is_never_taken_in_its_place() {
    let machine = with_repository();
    pin_in_project(&machine, "o/r");
    machine.skill("forge/o/r/skills/tea", "two");
    rewrite(&machine);
    let sync = clone_project(&machine, "clone");
    machine
        .run(&sync)
        .exits(1)
        .says("update --project` pins what it has now");
    assert!(!machine.exists("clone/.claude/skills/tea"));
}

#[test]
fn update_mends_a_commit_that_has_left_the_history() {
    let machine = with_repository();
    machine.ok("add o/r --all --yes");
    pin_in_project(&machine, "o/r");
    let old = machine.git("forge/o/r", "rev-parse HEAD");
    // The server still has the old commit, as a forge does for a while.
    machine.git("forge/o/r", "commit -q --amend -m reworded");
    let new = machine.git("forge/o/r", "rev-parse HEAD");
    let lock = machine.read("app/skillstow.lock");
    let update = machine.json(0, "@app update --project --yes");
    assert_eq!(column(&update["skills"], "state"), ["current"; 2]);
    assert_eq!(machine.read("app/skillstow.lock"), lock.replace(&old, &new));
    machine.ok("update --yes");
    assert_eq!(
        column(&machine.json(0, "show tea")["origins"], "commit"),
        [new]
    );
}
