//! A project's lock in git: conflicts, rules, and whether a clone can use it.

use crate::harness::{Machine, Run};
use crate::project::{change_upstream, with_project};

/// Runs one command on a branch and another on `main`, and merges them into a conflict.
fn merge(machine: &Machine, theirs: impl Fn(), ours: &str) {
    let commit = || ["add -A", "commit -qm change"].map(|step| machine.git("p", step));
    machine.git("p", "init -q");
    machine.ok("@p lock --git-rules --yes");
    commit();
    machine.git("p", "checkout -qb topic");
    theirs();
    commit();
    machine.git("p", "checkout -q main");
    machine.ok(&format!("@p {ours} --project --yes"));
    commit();
    Run::of(machine.program("git").args(["-C", "p", "merge", "topic"])).exits(1);
    machine.ok("@p lock --yes");
    machine.ok("@p sync --locked --force --yes");
}

#[test]
fn a_moved_pin_goes_to_a_target_that_the_other_branch_added() {
    let machine = with_project();
    let theirs = || {
        machine.ok("@p add o/r --skill tea --to codex --project --yes");
        change_upstream(&machine, "two");
    };
    merge(&machine, theirs, "update tea");
    assert_eq!(
        ["p/.claude/skills/tea", "p/.agents/skills/tea"].map(|copy| machine.body(copy)),
        ["two"; 2]
    );
}

#[test]
fn resolving_keeps_removals_and_comments() {
    let machine = with_project();
    let theirs = || {
        machine.ok("@p add o/r --skill yuzu --project --yes");
        machine.write(
            "p/skillstow.toml",
            machine
                .read("p/skillstow.toml")
                .replace("\"yuzu\",", "\"yuzu\", # for releases"),
        );
    };
    merge(&machine, theirs, "remove tea");
    assert!(
        machine
            .read("p/skillstow.toml")
            .ends_with("[\n    \"mint\",\n    \"yuzu\", # for releases\n]\n")
    );
    assert!(!machine.read("p/skillstow.lock").contains("tea"));
    assert_eq!(
        machine.read("p/.gitignore"),
        "# skillstow: begin\n/.claude/skills/mint/\n/.claude/skills/yuzu/\n# skillstow: end\n"
    );
}

#[test]
fn git_rules_leave_handwritten_skills_to_be_committed() {
    let machine = with_project();
    machine.skill("p/.claude/skills/mine", "one");
    machine
        .ok("@p add o/r --skill yuzu --project --git-rules --yes")
        .prints("skillstow.lock, .gitignore");
    for step in ["init -q", "add -A"] {
        drop(machine.git("p", step));
    }
    assert_eq!(
        machine.git("p", "ls-files .claude"),
        ".claude/skills/mine/SKILL.md"
    );
}

#[test]
fn a_committed_copy_with_git_files_of_its_own_gets_a_warning() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write("src/tea/.gitignore", "dist/\n");
    machine.write("p/skillstow.toml", "copies = \"committed\"\n");
    machine
        .ok("@p add ../src --project --to codex --yes")
        .says("has its own `.gitignore`");
}

#[test]
fn a_pin_that_no_clone_could_get_fails_the_check() {
    let machine = Machine::new();
    machine.write("p/.gitignore", "/tmp/\n");
    machine.commit("p");
    for folder in ["skills/mint", "tmp/tea"] {
        machine.skill(&format!("p/{folder}"), "one");
        machine.ok(&format!("@p add ./{folder} --project --to codex --yes"));
    }
    machine.ok("@p lock --check");

    machine.skill("p/skills/mint", "two");
    machine
        .run("@p lock --check")
        .exits(1)
        .says("update mint --project");
    machine.ok("@p update mint --project --yes");
    machine.skill("p/skillstow.vendor/tea", "two");
    assert_eq!(machine.needs("@p lock --yes"), ["origin-changed"]);
    machine.delete("p/skillstow.vendor/tea");
    machine.ok("@p lock --yes");
    machine.ok("@p lock --check");
}

#[test]
fn a_signed_pin_outlasts_gc_and_an_unsigned_one_is_named_at_once() {
    let machine = with_project();
    machine.write(
        "p/skillstow.toml",
        format!(
            "require-signed = true\n{}",
            machine.read("p/skillstow.toml")
        ),
    );
    change_upstream(&machine, "two");
    for command in [
        "update tea --accept",
        "update mint",
        "gc --older-than 0s",
        "@p sync --locked",
    ] {
        machine.ok(&format!("{command} --yes"));
    }
    assert_eq!(
        machine.needs("@p update mint --project --yes"),
        ["unsigned"]
    );
}

#[test]
fn revoking_the_tree_of_an_alias_blocks_it() {
    let machine = with_project();
    machine.ok("@p add o/r --skill yuzu --as citrus --project --yes");
    let lock = machine.read("p/skillstow.lock");
    let tree = &lock.split_once("\"alias-1\", tree = \"").unwrap().1[..64];
    assert_eq!(
        machine.needs(&format!("@p revoke {tree} --sync --yes")),
        ["revoked"]
    );
    assert!(!machine.exists("p/.claude/skills/citrus"));
}

#[test]
fn the_state_folder_cannot_lead_out_and_leaves_with_eject() {
    let machine = with_project();
    machine.ok("@p eject --yes");
    assert!(!machine.exists("p/.skillstow"));
    machine.link("p/.skillstow", "../forge");
    assert_eq!(
        machine.error("@p add o/r --skill yuzu --project --yes"),
        "link-outside-project"
    );
}
