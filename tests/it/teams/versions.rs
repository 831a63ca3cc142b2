//! Ranges of versions, and tags that move.

use super::COPIES;
use crate::harness::{Machine, column, text};

fn with_releases() -> Machine {
    let machine = Machine::new();
    for tag in ["v1.0.0", "v1.2.0", "1.10.0", "v2.0.0", "v3.0.0-rc.1"] {
        machine.tag_release("kit", tag, &["tea"]);
    }
    machine.write("app/README.md", "");
    machine
}

fn versions(machine: &Machine, code: i32, command: &str) -> [String; 3] {
    let skill = &machine.json(code, command)["skills"][0];
    ["current", "allowed", "latest"].map(|key| text(&skill[key]))
}

#[test]
fn a_range_takes_the_newest_tag_within_it() {
    let machine = with_releases();
    for (range, tag) in [
        ("^1.2", "1.10.0"),
        ("~1.2", "v1.2.0"),
        ("latest", "v2.0.0"),
        (">=1,<1.2", "v1.0.0"),
        ("1.x", "1.10.0"),
    ] {
        let user = machine.peer(tag);
        user.ok(&format!("add acme/kit#{range}@tea --to ./{tag} --yes"))
            .prints(&format!("at {tag}"));
        assert_eq!(machine.body(&format!("{tag}/tea")), tag);
    }
    machine
        .run("add acme/kit#^7 --list")
        .exits(2)
        .says("no tag that matches `^7`")
        .says("v2.0.0, 1.10.0");
    machine.git("forge/acme/kit", "branch latest v1.0.0");
    machine.ok("add acme/kit#latest --to ./out --yes");
    assert_eq!(machine.body("out/tea"), "v1.0.0");
}

#[test]
fn the_lock_keeps_range_tag_and_commit_and_an_update_stays_within_the_range() {
    let machine = with_releases();
    machine.ok("@app add acme/kit#~1.2 --project --to claude-code --yes");
    let commit = machine.git("forge/acme/kit", "rev-parse v1.2.0^{commit}");
    assert!(machine.lock().contains(&format!(
        "ref = \"~1.2\"\ntag = \"v1.2.0\"\ncommit = \"{commit}\""
    )));
    assert!(
        machine
            .read("app/skillstow.toml")
            .contains("[skills]\ntea = \"acme/kit#~1.2\"")
    );

    machine.tag_release("kit", "v1.2.1", &["tea"]);
    let lock = machine.lock();
    assert_eq!(
        versions(&machine, 1, "@app outdated --project"),
        ["v1.2.0", "v1.2.1", "v2.0.0"]
    );
    assert_eq!(machine.lock(), lock);
    machine
        .ok("@app update --project --sync --yes")
        .prints("v1.2.0 → v1.2.1")
        .says("update 'acme/kit#^2.0.0' --project");
    assert_eq!(machine.body(&format!("{COPIES}/tea")), "v1.2.1");

    machine.ok("@app update acme/kit#^2.0.0 --project --sync --yes");
    assert!(
        machine
            .read("app/skillstow.toml")
            .contains("tea = \"acme/kit#^2.0.0\"")
    );
    assert_eq!(
        versions(&machine, 0, "@app update --check --project"),
        ["v2.0.0"; 3]
    );
    machine.peer("b").ok("@app sync --locked --yes");
}

#[test]
fn a_release_that_leaves_a_skill_as_it_is_still_moves_its_version() {
    let machine = with_releases();
    machine.all(&[
        "add acme/kit#^2 --to ./out",
        "@app add acme/kit#^2 --project --to claude-code",
    ]);
    machine.skill("forge/acme/kit/skills/tea", "v2.0.0");
    machine.tag_release("kit", "v2.1.0", &[]);
    for scope in ["", "--project"] {
        assert_eq!(
            versions(&machine, 1, &format!("@app outdated {scope}")),
            ["v2.0.0", "v2.1.0", "v2.1.0"]
        );
        machine.ok(&format!("@app update {scope} --yes"));
        assert_eq!(
            versions(&machine, 0, &format!("@app outdated {scope}")),
            ["v2.1.0"; 3]
        );
    }
}

#[test]
fn an_exact_tag_is_outdated_and_moving_on_keeps_one_source_and_names_what_is_dropped() {
    let machine = Machine::new();
    machine.tag_release("kit", "v1.0.0", &["tea", "mint"]);
    machine.ok("add acme/kit#v1.0.0 --all --to ./out --yes");
    machine.delete("forge/acme/kit/skills/mint");
    machine.tag_release("kit", "v2.0.0", &["tea"]);
    assert_eq!(
        versions(&machine, 1, "outdated tea"),
        ["v1.0.0", "v1.0.0", "v2.0.0"]
    );
    machine
        .run("outdated")
        .exits(1)
        .prints("CURRENT  ALLOWED  LATEST");

    machine
        .ok("update acme/kit#v2.0.0 --accept --sync --yes")
        .says("`mint` is gone");
    assert_eq!(
        [machine.body("out/tea"), machine.body("out/mint")],
        ["v2.0.0", "v1.0.0"]
    );
    let sources = machine.json(0, "source list");
    assert_eq!(
        column(&sources["sources"], "location"),
        ["https://github.com/acme/kit#v2.0.0"]
    );
}

#[test]
fn a_source_moves_to_another_tag_also_if_all_that_is_left_in_it_is_held() {
    let machine = Machine::new();
    machine.tag_release("kit", "v1.0.0", &["tea", "mint"]);
    machine.all(&["add acme/kit#v1.0.0 --all --to ./out", "hold tea"]);
    machine.delete("forge/acme/kit/skills/mint");
    machine.tag_release("kit", "v2.0.0", &["tea"]);

    machine
        .run("update acme/kit#v2.0.0 --accept --sync --yes")
        .says("`mint` is gone");
    assert_eq!(machine.body("out/tea"), "v1.0.0");
    let sources = machine.json(0, "source list");
    assert_eq!(
        column(&sources["sources"], "location"),
        ["https://github.com/acme/kit#v2.0.0"]
    );
}

#[test]
fn the_hint_on_adding_a_newer_release_moves_to_it() {
    let machine = Machine::new();
    machine.tag_release("kit", "v1.0.0", &["tea"]);
    machine.ok("add acme/kit#v1.0.0 --to ./out --yes");
    machine.tag_release("kit", "v2.0.0", &["tea"]);
    let add = "add acme/kit#v2.0.0 --to ./out --yes";
    machine
        .run(add)
        .exits(1)
        .says("--yes --on-conflict replace`");
    machine.ok(&format!("{add} --on-conflict replace"));
    assert!(!machine.exists("out/tea-2"));
    assert_eq!(machine.body("out/tea"), "v2.0.0");
}

#[test]
fn an_address_that_two_sources_share_removes_neither() {
    let machine = Machine::new();
    machine.tag_release("kit", "v1.0.0", &["tea"]);
    machine.ok("add acme/kit#v1.0.0 --to ./out --yes");
    machine.tag_release("kit", "v2.0.0", &["tea"]);
    machine.all(&[
        "add acme/kit#v2.0.0 --on-conflict skip",
        "update acme/kit#v2.0.0 --accept",
    ]);
    machine.run("source remove acme/kit#v2.0.0 --yes").exits(2);
    let sources = machine.json(0, "source list");
    assert_eq!(column(&sources["sources"], "location").len(), 2);
}

#[test]
fn each_skill_of_a_monorepo_follows_its_own_tags() {
    let machine = Machine::new();
    machine.tag_release("kit", "tea-v1.0.0", &["tea"]);
    machine.tag_release("kit", "@acme/mint@1.5.0", &["mint"]);
    machine
        .run("add acme/kit#^1 --all --yes")
        .exits(2)
        .says("has tags for each of @acme/mint, tea");
    machine.all(&[
        "add acme/kit#^1 --skill tea --to ./out",
        "add acme/kit#@acme/mint@^1 --skill mint --to ./out",
    ]);
    machine.tag_release("kit", "tea-v1.1.0", &["tea", "mint"]);
    machine.ok("update --accept --sync --yes");
    assert_eq!(
        [machine.body("out/tea"), machine.body("out/mint")],
        ["tea-v1.1.0", "@acme/mint@1.5.0"]
    );

    machine.project_file("[skills]\ntea = 'acme/kit#^1'\nmint = 'acme/kit#^1'");
    machine.all(&["@app lock", "@app lock --check"]);
    assert!(
        machine.lock().contains("tag = \"tea-v1.1.0\"")
            && machine.lock().contains("tag = \"@acme/mint@1.5.0\"")
    );
}

#[test]
fn a_tag_that_has_moved_is_followed_only_with_its_flag() {
    for reference in ["v2.0.0", "^2"] {
        let machine = with_releases();
        let add = format!("@app add acme/kit#{reference} --project --to claude-code --yes");
        machine.ok(&format!("add acme/kit#{reference} --to ./out --yes"));
        machine.ok(&add);
        machine.skill("forge/acme/kit/skills/tea", "swapped");
        machine.tag_release("kit", "v2.0.0", &[]);

        let lock = machine.lock();
        for command in [
            "outdated",
            &format!("add acme/kit#{reference} --to ./out --yes"),
            "update --accept --sync --yes",
            "@app update --project --sync --yes",
            &add,
        ] {
            assert_eq!(machine.needs(command), ["tag-moved"], "{command}");
        }
        assert_eq!(
            (machine.lock(), machine.body("out/tea").as_str()),
            (lock, "v2.0.0")
        );
        machine
            .ok("update --allow-moved-tags --accept --sync --yes")
            .says("has moved");
        machine.ok("@app update --project --allow-moved-tags --sync --yes");
        assert_eq!(
            [
                machine.body("out/tea"),
                machine.body(&format!("{COPIES}/tea"))
            ],
            ["swapped"; 2]
        );
        machine.ok("@app outdated --project");
    }
}

#[test]
fn an_update_does_not_go_back_unasked() {
    let machine = with_releases();
    machine.ok("add acme/kit#^1 --to ./out --yes");
    machine.git("forge/acme/kit", "tag --delete 1.10.0");
    machine
        .run("update --accept --sync --yes")
        .exits(1)
        .says("the tag `1.10.0` is gone");
    assert_eq!(machine.body("out/tea"), "1.10.0");
    machine.ok("update --allow-moved-tags --accept --sync --yes");
    assert_eq!(machine.body("out/tea"), "v1.2.0");
}
