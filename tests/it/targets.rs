//! Agents' folders, and who owns what is in them.

use crate::harness::{Machine, column};

fn with_tea() -> Machine {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine
}

#[test]
fn an_agents_variable_moves_its_folder_and_earlier_copies_stay_served() {
    let machine = with_tea();
    machine
        .ok("CLAUDE_CONFIG_DIR=config add ./src --to claude --yes")
        .prints("config/skills (claude-code)");
    assert!(machine.exists("config/skills/tea") && !machine.exists("user/.claude"));
    machine.skill("src/tea", "two");
    machine.ok("update --accept --sync --yes");
    assert_eq!(
        [
            machine.body("config/skills/tea"),
            machine.body("user/.claude/skills/tea")
        ],
        ["two", "two"]
    );
}

#[test]
fn a_path_means_the_same_folder_from_anywhere() {
    let machine = with_tea();
    machine.ok("add ./src --to skills/vendor --yes");
    machine.skill("src/tea", "two");
    machine.ok("@skills update --accept --sync --yes");
    assert_eq!(machine.body("skills/vendor/tea"), "two");
    assert!(!machine.exists("skills/skills") && !machine.exists("skills/tea"));
    machine.ok("@skills remove tea --from ./vendor --sync --yes");
    assert!(!machine.exists("skills/vendor/tea"));
}

#[test]
fn agents_that_share_a_folder_share_a_copy_which_leaves_with_the_last() {
    let machine = with_tea();
    fs_err::create_dir_all(machine.path("user/.agents/skills")).unwrap();
    machine.link("user/.claude/skills", "../.agents/skills");
    machine.ok("add ./src --to codex --to warp --to claude-code --yes");
    assert_eq!(machine.states(), ["tea:healthy"]);
    for agent in ["codex", "claude-code", "warp"] {
        assert!(machine.exists("user/.agents/skills/tea"));
        machine.ok(&format!("remove tea --from {agent} --sync --yes"));
    }
    assert!(
        !machine.exists("user/.agents/skills/tea")
            && machine.path("user/.claude/skills").is_symlink()
    );
    assert_eq!(machine.lifecycles(), ["tea:accepted"]);
}

#[test]
fn sync_can_be_narrowed_to_skills_and_targets() {
    let machine = Machine::deployed();
    machine.ok("add ./src --all --to codex --no-sync --yes");
    machine.delete("out/tea");
    machine.ok("sync tea --to codex --yes");
    assert_eq!(
        machine.states(),
        ["mint:healthy", "tea:missing", "mint:missing", "tea:healthy"]
    );
}

#[test]
fn only_the_owner_replaces_or_prunes() {
    let machine = Machine::deployed();
    machine.skill("theirs/tea", "theirs");
    machine.skill("theirs/mint", "one");
    machine.skill("theirs/sage", "one");
    assert_eq!(
        machine.needs("add ./theirs --all --to ./out --home ./second --yes"),
        ["foreign"]
    );
    machine.ok("sync").prints("Nothing to do");
    machine.ok("remove --all --sync --force --home ./second --yes");
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
}

#[test]
fn a_home_made_anew_takes_back_only_the_copies_that_it_wants() {
    let machine = Machine::deployed();
    machine.delete("home");
    machine.ok("add ./src/tea --to ./out --yes");
    machine.skill("src/tea", "two");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.states(), ["mint:foreign", "tea:healthy"]);
}

#[test]
fn a_target_that_cannot_be_checked_fails_the_check_and_spares_the_others() {
    let machine = Machine::deployed();
    machine.ok("add ./src --all --to codex --no-sync --yes");
    machine.delete("out");
    machine.write("out", "now a file");
    machine.run("sync --yes").exits(1).says("is a file");
    assert_eq!(
        machine.states(),
        [
            "mint:unavailable",
            "tea:unavailable",
            "mint:healthy",
            "tea:healthy"
        ]
    );
    machine.run("status --check").exits(1);

    machine.delete("home/settings.toml");
    machine
        .run("sync --yes")
        .exits(1)
        .says("has no folder on this machine");
}

#[test]
fn a_target_from_another_machine_asks_for_a_folder_in_this_home() {
    let machine = Machine::deployed();
    machine.skill("more/sage", "one");
    machine.all(&["target add work --path ./w", "add ./more --all --to work"]);
    machine.ok("add ./src --skill tea --to codex --yes");
    machine.all(&["target remove ./out --sync"]);
    machine.delete("home/settings.toml");
    for command in [
        "sync --to work",
        "status --to work",
        "add ./src --all --to work",
        "sync",
    ] {
        let run = machine.run(&format!("{command} --yes --home home"));
        run.says("`skillstow --home home target set work --path FOLDER`");
    }
    machine.run("status sage --check").exits(1);
    machine.ok("status tea --check");
}

#[test]
fn a_listing_over_the_agents_budget_is_warned_of_before_deploying() {
    let machine = Machine::new();
    for number in 0..50 {
        machine.write(
            format!("src/s{number}/SKILL.md"),
            format!(
                "---\nname: s{number}\ndescription: {}\n---\n",
                "a".repeat(490)
            ),
        );
    }
    machine
        .ok("add ./src --all --to claude-code --dry-run")
        .says("takes over 23000 characters");
    assert_eq!(
        machine
            .ok("add ./src --skill s1 --to claude-code --dry-run")
            .stderr,
        ""
    );
}

#[test]
fn double_exposure_is_reported_and_the_fewest_folders_are_suggested() {
    let machine = with_tea();
    for agent in [".claude", ".codex", ".cursor"] {
        fs_err::create_dir(machine.path("user").join(agent)).unwrap();
    }
    machine
        .ok("add ./src --to claude-code --to codex --dry-run")
        .says("Cursor will see tea twice");
    assert_eq!(machine.ok("add ./src --to codex --dry-run").stderr, "");

    let mut agents = machine.json(0, "agent list --detected")["agents"].take();
    agents
        .as_array_mut()
        .unwrap()
        .retain(|agent| agent["suggested"] == true);
    assert_eq!(column(&agents, "id"), ["claude-code", "codex"]);
    assert!(
        agents[1]["shares_with"]
            .as_array()
            .unwrap()
            .contains(&"warp".into())
    );
}

#[test]
fn a_target_that_was_moved_by_hand_is_still_pruned() {
    let machine = Machine::deployed();
    machine.rename("out", "moved");
    machine.write(
        "home/settings.toml",
        machine
            .read("home/settings.toml")
            .replace("/out\"", "/moved\"")
            .replace(r"\out'", r"\moved'"),
    );
    machine.ok("undo --yes");
    machine.ok("sync --yes");
    assert!(!machine.exists("moved/tea"));
}
