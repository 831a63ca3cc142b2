//! Submodules inside a skill are fetched, or the skill is left out.

use super::{clone_project, pin_in_project, with_repository};
use crate::harness::Machine;
use crate::system::file_url;

/// Commits the repository `o/NAME` as a submodule at `path` of `parent`, with the address `url`.
fn add_submodule(machine: &Machine, parent: &str, path: &str, name: &str, url: &str) {
    let commit = machine.git(&format!("forge/o/{name}"), "rev-parse HEAD");
    machine.write(
        format!("{parent}/.gitmodules"),
        format!("[submodule \"a.b\"]\n\tpath = {path}\n\turl = {url}\n"),
    );
    machine.git(parent, "add .gitmodules");
    machine.git(
        parent,
        &format!("update-index --add --cacheinfo 160000,{commit},{path}"),
    );
    machine.git(parent, "commit -qm submodule");
}

fn with_library() -> Machine {
    let machine = with_repository();
    machine.write("forge/o/lib/brew.txt", "brew");
    machine.commit("forge/o/lib");
    machine
}

#[test]
fn nested_submodules_are_fetched_at_their_commits() {
    let machine = with_library();
    machine.write("forge/o/deep/leaf.txt", "leaf");
    machine.commit("forge/o/deep");
    add_submodule(
        &machine,
        "forge/o/lib",
        "deep",
        "deep",
        "https://github.com/o/deep",
    );
    add_submodule(&machine, "forge/o/r", "skills/tea/lib", "lib", "../lib");
    machine.write("forge/o/deep/leaf.txt", "later");
    machine.commit("forge/o/deep");

    let run = machine.ok("add o/r --all --to ./out --yes");
    assert!(!run.stderr.contains("submodule"), "{}", run.stderr);
    assert_eq!(machine.read("out/tea/lib/brew.txt"), "brew");
    assert_eq!(machine.read("out/tea/lib/deep/leaf.txt"), "leaf");
    pin_in_project(&machine, "o/r");
    machine.ok(&clone_project(&machine, "clone"));
    assert_eq!(
        machine.contents("clone/.claude/skills/tea"),
        machine.contents("out/tea")
    );

    // A full checkout has the same tree, or this would be a conflict.
    machine.git(
        "",
        "clone -q --recurse-submodules https://github.com/o/r checkout",
    );
    machine.ok("add ./checkout --skill tea --yes");
}

#[test]
fn an_address_that_may_not_be_followed_keeps_only_its_skill_out() {
    let machine = with_library();
    for (number, (url, reason)) in [
        (
            file_url(machine.path("forge/o/lib")).as_str(),
            "is on this machine",
        ),
        ("https://github.com/o/../o/lib", "has `..` in its path"),
        ("https://gitlab.com/o/lib", "is on another host"),
        ("ext::true", "is not a git URL"),
        ("../gone", "could not be fetched"),
    ]
    .into_iter()
    .enumerate()
    {
        add_submodule(&machine, "forge/o/r", "skills/tea/lib", "lib", url);
        let add = format!("add o/r --all --to ./out{number} --home ./home{number} --yes");
        machine
            .run(&add)
            .exits(1)
            .says("`tea` was left out")
            .says(reason);
        assert!(machine.exists(&format!("out{number}/mint")));
        assert!(!machine.exists(&format!("out{number}/tea")));
    }
}

#[test]
fn a_checkout_or_archive_without_the_submodule_is_refused() {
    let machine = with_library();
    add_submodule(&machine, "forge/o/r", "skills/tea/lib", "lib", "../lib");
    machine.git("", "clone -q https://github.com/o/r checkout");
    machine.git("checkout", "archive -o ../skills.zip HEAD");
    for source in ["./checkout", "./checkout/skills/tea", "./skills.zip"] {
        machine
            .run(&format!("add {source} --skill tea --yes"))
            .exits(1)
            .says("this submodule has no files here");
    }
}

#[test]
fn a_lock_that_pins_the_skill_without_its_submodule_still_syncs() {
    let machine = with_library();
    pin_in_project(&machine, "o/r");
    let before = machine.git("forge/o/r", "rev-parse HEAD");
    add_submodule(&machine, "forge/o/r", "skills/tea/lib", "lib", "../lib");
    let after = machine.git("forge/o/r", "rev-parse HEAD");
    machine.write(
        "app/skillstow.lock",
        machine.read("app/skillstow.lock").replace(&before, &after),
    );

    machine.ok(&clone_project(&machine, "clone"));
    assert!(!machine.exists("clone/.claude/skills/tea/lib"));
    machine.ok("@clone update --project --sync --yes --home ../home-clone");
    assert_eq!(
        machine.read("clone/.claude/skills/tea/lib/brew.txt"),
        "brew"
    );
}
