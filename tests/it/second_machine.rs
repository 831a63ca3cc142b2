//! What a second machine needs to know travels with the catalog, and nothing private comes back.

use crate::harness::{Machine, column, pairs};

/// Pushes `machine`'s catalog, and clones it on another machine.
fn laptop_of(machine: &Machine) -> Machine {
    machine.all(&["remote add origin ./remote", "push"]);
    let laptop = machine.peer("laptop");
    laptop.ok(&format!(
        "clone ./remote --trust {} --sync --yes",
        machine.fingerprint()
    ));
    laptop
}

fn with_own_skills() -> Machine {
    let machine = Machine::new();
    machine.skill("user/own/tea", "one");
    machine.ok("add ~/own --all --to ~/bot/skills --yes");
    machine
}

#[test]
fn a_target_beneath_the_home_folder_travels() {
    let machine = with_own_skills();
    let laptop = laptop_of(&machine);
    assert_eq!(laptop.body("user-laptop/bot/skills/tea"), "one");
    laptop.ok("list").prints("~/bot/skills").prints("~/own");

    laptop.skill("src/mint", "one");
    laptop.ok("add ./src/mint --to ~/bot/skills --yes");
    assert_eq!(
        column(&laptop.json(0, "target list")["targets"], "name").len(),
        1
    );
}

#[test]
fn a_catalog_cannot_lead_a_machine_into_a_folder_that_programs_run() {
    let machine = Machine::new();
    machine.skill("src/autostart", "one");
    machine.ok("add ./src --to ~/.config --to ~/.bot/skills --yes");
    machine.all(&["pool checkout ./pool"]);
    let profile = machine.read("pool/profiles/default.toml");
    assert!(
        profile.contains(".bot/skills") && !profile.contains("\".config\""),
        "{profile}"
    );
    machine.write(
        "pool/profiles/default.toml",
        profile.replace(".bot/skills", ".local"),
    );
    machine.all(&["commit", "remote add origin ./remote", "push"]);
    let laptop = machine.peer("laptop");
    let clone = format!(
        "clone ./remote --trust {} --sync --yes",
        machine.fingerprint()
    );
    assert_eq!(laptop.needs(&clone), ["unavailable"; 2]);
    assert!(laptop.contents("user-laptop").is_empty());
}

#[test]
fn a_source_beneath_the_home_folder_is_followed_once_it_is_there() {
    let machine = with_own_skills();
    let laptop = laptop_of(&machine);
    let states = || pairs(&laptop.json(0, "update --yes")["skills"], "id", "state");
    assert_eq!(states(), ["tea:elsewhere"]);
    laptop.ok("doctor");

    laptop.skill("user-laptop/own/tea", "one");
    assert_eq!(states(), ["tea:current"]);
    laptop.skill("user-laptop/own/tea", "two");
    laptop.ok("update --accept --sync --yes");
    assert_eq!(laptop.body("user-laptop/bot/skills/tea"), "two");
}

#[test]
fn a_teammates_folder_of_the_same_name_is_not_taken_for_ours() {
    let machine = with_own_skills();
    machine.skill("user-laptop/own/tea", "private");
    let mate = laptop_of(&machine);
    mate.ok("update tea --accept --sync --yes")
        .says("settings set sources.");
    assert_eq!(mate.body("user-laptop/bot/skills/tea"), "one");
}

#[test]
fn a_shared_agent_folder_is_an_agents_target_although_none_is_installed() {
    let machine = Machine::new();
    machine.skill("user/.agents/skills/tea", "one");
    machine.ok("adopt --yes");
    assert_eq!(
        column(&machine.json(0, "target list")["targets"], "name"),
        ["codex"]
    );
}

#[test]
fn a_git_clone_keeps_its_origin_and_is_a_copy_on_the_next_machine() {
    let machine = Machine::new();
    machine.skill("forge/acme/tea", "one");
    machine.commit("forge/acme/tea");
    let clone = "user/.claude/skills/tea";
    machine.git("", &format!("clone -q https://github.com/acme/tea {clone}"));
    machine.write(format!("{clone}/mine.md"), "mine");
    machine
        .ok("adopt --yes")
        .prints("acme/tea")
        .says("stays a git clone");
    machine.ok("sync --force --yes");
    machine.ok("status --check");
    assert!(machine.exists(&format!("{clone}/.git")));

    let laptop = laptop_of(&machine);
    machine.skill("forge/acme/tea", "two");
    machine.commit("forge/acme/tea");
    laptop.ok("update --accept --sync --yes");
    assert_eq!(laptop.sees("tea"), "two");
    assert_eq!(
        laptop.read("user-laptop/.claude/skills/tea/mine.md"),
        "mine"
    );
}

#[test]
fn eject_disconnects_the_agents_of_this_home_only() {
    let machine = Machine::deployed();
    machine.all(&["connect claude-code", "connect claude-code --mode sync"]);
    machine.ok("connect codex --home ./home-b --yes");
    let before = machine.contents("user");
    machine.ok("eject --from ./out --yes");
    assert_eq!(machine.contents("user"), before);

    machine.ok("eject --yes").prints(".claude.json");
    let mut connected = machine.contents("user");
    connected.retain(|_, (_, bytes)| String::from_utf8_lossy(bytes).contains("--agent"));
    assert_eq!(
        Vec::from_iter(connected.into_keys()),
        [std::path::Path::new(".codex/config.toml")]
    );
    machine.ok("undo --yes");
    assert_eq!(machine.contents("user"), before);
}

#[test]
fn one_skill_in_common_does_not_make_a_teammates_folder_the_source() {
    let machine = with_own_skills();
    machine.skill("user/own/notes", "shared");
    machine.ok("add ~/own --all --yes");
    machine.skill("user-laptop/own/tea", "one");
    machine.skill("user-laptop/own/notes", "private");
    let laptop = laptop_of(&machine);
    assert_eq!(
        column(&laptop.json(0, "update --yes")["skills"], "state"),
        ["elsewhere"; 2]
    );
}
