//! Paths that were typed through a symbolic link, which is later pointed elsewhere.

use crate::archives::zip;
use crate::harness::{Machine, column, manifest};

/// Has two releases of the skill `tea`, and the link `current` to the first.
fn with_releases() -> Machine {
    let machine = Machine::new();
    machine.skill("releases/v1/tea", "one");
    machine.skill("releases/v2/tea", "two");
    machine.link("current", "releases/v1");
    machine
}

fn repoint(machine: &Machine, link: &str, destination: &str) {
    machine.delete(link);
    machine.link(link, destination);
}

fn source_count(machine: &Machine) -> usize {
    column(&machine.json(0, "source list")["sources"], "name").len()
}

#[test]
fn a_folder_is_read_through_its_link_again_and_stays_one_source() {
    for typed in ["./current", "current/tea", "./releases/../current/"] {
        let machine = with_releases();
        machine.ok(&format!("add {typed} --all --to ./out --yes"));
        repoint(&machine, "current", "releases/v2");
        machine.delete("releases/v1");
        machine.ok("update --accept --sync --yes");
        assert_eq!(machine.body("out/tea"), "two", "{typed}");
        machine.ok(&format!("add {typed} --all --yes"));
        assert_eq!(source_count(&machine), 1);
    }
}

#[test]
fn a_known_folder_gains_the_link_and_its_old_place_is_then_another_source() {
    let machine = with_releases();
    machine.all(&[
        "add ./releases/v1 --all --to ./out",
        "add ./current --all",
        "add ./releases/v1 --all",
    ]);
    assert_eq!(source_count(&machine), 1);
    repoint(&machine, "current", "releases/v2");
    machine.skill("releases/v1/mint", "one");
    machine.ok("add ./releases/v1 --skill mint --yes");
    assert_eq!(source_count(&machine), 2);
    machine
        .ok("update --accept --sync --yes")
        .prints("1 current, 1 changed");
    assert_eq!(machine.body("out/tea"), "two");
}

#[test]
fn an_archive_a_bare_repository_and_a_marketplace_are_read_through_their_links() {
    for (ending, flags) in [(".zip", ""), (".git", ""), ("", "--plugin kit")] {
        let machine = with_releases();
        for (release, body) in [("releases/v1", "one"), ("releases/v2", "two")] {
            machine.write(
                format!("{release}/.claude-plugin/marketplace.json"),
                r#"{"plugins": [{"name": "kit", "source": "./tea"}]}"#,
            );
            let archive = zip(&[("SKILL.md", &manifest("tea", body))]);
            machine.write(format!("{release}.zip"), archive);
            machine.commit(release);
            machine.git(".", &format!("clone -q --bare {release} {release}.git"));
        }
        repoint(&machine, "current", &format!("releases/v1{ending}"));
        machine.ok(&format!("add ./current {flags} --all --to ./out --yes"));
        repoint(&machine, "current", &format!("releases/v2{ending}"));
        machine.ok("update --accept --sync --yes");
        assert_eq!(machine.body("out/tea"), "two", "{ending}");
        machine.ok(&format!("add ./releases/v2{ending} {flags} --all --yes"));
        assert_eq!(source_count(&machine), 1, "{ending}");
    }
}

#[test]
fn a_link_that_now_leads_to_a_target_the_home_or_nowhere_is_not_read() {
    let machine = with_releases();
    machine.ok("add ./current --all --to ./agent/out --yes");
    machine.skill("agent/out/tea", "edited");
    let before = machine.head();
    for destination in ["agent/out", "agent/out/tea", "agent", "home", "nowhere"] {
        repoint(&machine, "current", destination);
        let needs = machine.needs("update --accept --yes");
        assert_eq!(needs, ["could-not-check"], "{destination}");
        assert_eq!(machine.head(), before);
    }
    repoint(&machine, "current", "releases/v2");
    machine
        .run("target add ./releases/v2/out --yes")
        .exits(2)
        .says("overlaps the source");
}

#[test]
fn a_source_outlasts_a_link_that_its_own_copy_has_replaced() {
    let machine = with_releases();
    machine.link("out/tea", "../releases/v1/tea");
    machine.all(&["add ./out/tea --to ./out --force"]);
    assert!(!machine.path("out/tea").is_symlink());
    machine.skill("releases/v1/tea", "three");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/tea"), "three");
}

#[test]
fn a_project_follows_its_own_link_to_a_folder_of_skills() {
    let machine = Machine::new();
    machine.skill("app/releases/v1/tea", "one");
    machine.skill("app/releases/v2/tea", "two");
    machine.link("app/current", "releases/v1");
    machine.commit("app");
    machine.ok("@app add ./current --all --project --to codex --yes");
    for (release, body) in [("releases/v2", "two"), ("releases/v1", "one")] {
        repoint(&machine, "app/current", release);
        machine.ok("@app update --project --sync --yes");
        assert_eq!(machine.body("app/.agents/skills/tea"), body);
    }
}

#[test]
fn a_target_follows_its_link_and_is_not_made_anew_where_that_led() {
    let machine = with_releases();
    machine.write("disk1/notes", "");
    machine.link("work", "disk1");
    machine.ok("add ./releases/v1 --all --to ./work/skills --yes");
    machine.rename("disk1", "disk2");
    machine.run("sync --yes").exits(1);
    repoint(&machine, "work", "disk2");
    machine.skill("releases/v1/tea", "three");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("disk2/skills/tea"), "three");
    assert!(!machine.exists("disk1"));

    // It must not come to lie inside a source.
    repoint(&machine, "work", "releases/v1");
    machine
        .run("sync --yes")
        .exits(1)
        .says("overlaps the source");
    assert!(!machine.exists("releases/v1/skills"));
}

#[test]
fn a_remote_and_a_followed_catalog_follow_their_link() {
    let machine = with_releases();
    machine.write("disk1/notes", "");
    machine.link("share", "disk1");
    machine.all(&[
        "add ./releases/v1 --all --to ./out",
        "remote add origin ./share/team",
        "push",
    ]);
    let follower = machine.peer("follower");
    let key = machine.fingerprint();
    follower.ok(&format!(
        "add catalog:./share/team --trust {key} --all --to ./theirs --yes"
    ));

    machine.rename("disk1", "disk2");
    machine.ok("status");
    repoint(&machine, "share", "disk2");
    machine.skill("releases/v1/tea", "three");
    machine.all(&["update --accept --sync", "push"]);
    assert!(!machine.exists("disk1"));
    follower.all(&["update --accept --sync", "add catalog:./disk2/team --all"]);
    assert_eq!(machine.body("theirs/tea"), "three");
    assert_eq!(source_count(&follower), 1);
}
