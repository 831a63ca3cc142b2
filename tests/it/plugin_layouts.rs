//! Which skills a plugin has, for Claude Code, for Codex and in the Agent Plugins format, and what
//! becomes of a plugin that is renamed.

use serde_json::{Value, json};

use crate::archives::zip;
use crate::harness::{Machine, column, manifest};
use crate::system::PathText as _;

const CLAUDE: &str = "user/.claude";
const MARKET: &str = "forge/o/market";
const SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";

/// Returns the ids that `add --list` shows for `source`.
#[track_caller]
fn listed(machine: &Machine, source: &str) -> String {
    let answer = machine.json(0, &format!("add {source} --list"));
    column(&answer["skills"], "id").join(" ")
}

fn write_json(machine: &Machine, path: &str, value: &Value) {
    // Editors on Windows save JSON like this.
    machine.write(path, format!("\u{feff}{value:#}\n").replace('\n', "\r\n"));
}

/// Publishes `list` as the marketplace `acme`, which Claude Code knows.
fn publish(machine: &Machine, list: &Value) {
    write_json(
        machine,
        &format!("{MARKET}/.claude-plugin/marketplace.json"),
        list,
    );
    machine.commit(MARKET);
    write_json(
        machine,
        &format!("{CLAUDE}/plugins/known_marketplaces.json"),
        &json!({"acme": {"installLocation": machine.path(MARKET)}}),
    );
}

/// Records each plugin as installed, from the folder of the marketplace that is given with it.
fn install(machine: &Machine, plugins: &[(&str, &str)]) {
    let mut list = json!({"version": 2, "plugins": {}});
    for (name, folder) in plugins {
        let path = machine.path(format!("{MARKET}/{folder}"));
        list["plugins"][format!("{name}@acme")] = json!([{"scope": "user", "installPath": path}]);
    }
    write_json(
        machine,
        &format!("{CLAUDE}/plugins/installed_plugins.json"),
        &list,
    );
}

fn source_count(machine: &Machine) -> usize {
    column(&machine.json(0, "source list")["sources"], "name").len()
}

#[test]
fn a_plugin_has_the_skills_that_claude_code_loads_installed_or_not() {
    let machine = Machine::new();
    for name in ["plain", "loose", "listed"] {
        machine.skill(&format!("{MARKET}/{name}/skills/{name}-a"), "one");
        machine.skill(&format!("{MARKET}/{name}/extra/{name}-b"), "one");
    }
    for folder in ["plain/skills/group/deep", "skills/root-a", "skills/root-b"] {
        machine.skill(&format!("{MARKET}/{folder}"), "one");
    }
    write_json(
        &machine,
        &format!("{MARKET}/loose/.claude-plugin/plugin.json"),
        &json!({"name": "loose", "skills": "./extra"}),
    );
    publish(
        &machine,
        &json!({"plugins": [
            {"name": "plain", "source": "./plain"},
            {"name": "loose", "source": "./loose", "strict": false},
            {"name": "listed", "source": "./listed", "skills": ["./extra"]},
            {"name": "root", "source": "./", "strict": false, "skills": ["./skills/root-a"]},
        ]}),
    );
    for (name, folder, skills) in [
        ("plain", "plain", "plain-a"),
        ("loose", "loose", "loose-a loose-b"),
        ("listed", "listed", "listed-a listed-b"),
        ("root", ".", "root-a"),
    ] {
        assert_eq!(
            listed(&machine, &format!("o/market --plugin {name}")),
            skills
        );
        install(&machine, &[(name, folder)]);
        assert_eq!(listed(&machine, "claude-plugins:"), skills);
    }
}

fn with_two_installed_plugins() -> Machine {
    let machine = Machine::new();
    machine.skill(&format!("{MARKET}/kit/skills/tea"), "one");
    machine.skill(&format!("{MARKET}/herbs/skills/mint"), "one");
    publish(
        &machine,
        &json!({"plugins": [
            {"name": "kit", "source": "./kit"},
            {"name": "herbs", "source": "./herbs"},
        ]}),
    );
    install(&machine, &[("kit", "kit"), ("herbs", "herbs")]);
    machine
}

#[test]
fn a_disabled_plugin_is_taken_only_by_name_and_still_updates() {
    let machine = with_two_installed_plugins();
    let switch = |is_on: bool| json!({"enabledPlugins": {"kit@acme": is_on, "herbs@acme": true}});
    write_json(&machine, &format!("{CLAUDE}/settings.json"), &switch(false));
    assert_eq!(listed(&machine, "claude-plugins:"), "mint");
    machine
        .ok("add claude-plugins: --list")
        .says("`claude-plugins:kit@acme` takes");

    write_json(&machine, "app/.claude/settings.local.json", &switch(true));
    machine.ok("@app add claude-plugins: --list").prints("tea");

    machine.ok("add claude-plugins:kit@acme --to ./out --yes");
    machine.skill(&format!("{MARKET}/kit/skills/tea"), "two");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/tea"), "two");
}

/// Renames `kit` twice, moves and changes its skill, and removes `herbs`. The old folders stay.
fn rename_kit(machine: &Machine) {
    machine.skill(&format!("{MARKET}/tools/skills/tea"), "two");
    publish(
        machine,
        &json!({
            "renames": {
                "kit": "box", "box": "tools", "herbs": null,
                "hen": "egg", "egg": "hen", "lost": "nowhere", "tools": "kit",
            },
            "plugins": [{"name": "tools", "source": "./tools"}],
        }),
    );
}

#[test]
fn a_former_name_finds_the_plugin_or_says_what_became_of_it() {
    let machine = with_two_installed_plugins();
    rename_kit(&machine);
    for (name, why) in [
        ("herbs", "has removed the plugin"),
        ("hen", "in a circle"),
        ("lost", "no plugin `nowhere`, to which `lost` was renamed"),
    ] {
        let command = format!("add o/market --plugin {name} --yes");
        machine.run(&command).exits(2).says(why);
    }
    assert_eq!(listed(&machine, "box@acme"), "tea");
    machine.all(&[
        "add o/market --plugin kit --to ./out",
        "add o/market --plugin tools",
    ]);
    assert_eq!(machine.body("out/tea"), "two");
    assert_eq!(source_count(&machine), 1);
    machine.ok("source list").prints("(plugin tools)");
}

#[test]
fn update_follows_a_plugin_that_was_added_under_its_former_name() {
    let machine = with_two_installed_plugins();
    machine.all(&[
        "add o/market --plugin kit --to ./out",
        "add o/market --plugin herbs --to ./out",
    ]);
    rename_kit(&machine);
    machine
        .run("update --yes")
        .exits(1)
        .says("has removed the plugin `herbs`");
    machine.ok("accept tea --sync --yes");
    assert_eq!(machine.body("out/tea"), "two");
    assert_eq!(machine.body("out/mint"), "one");

    machine.ok("add o/market --plugin tools --yes");
    assert_eq!(source_count(&machine), 2);
    machine.ok("source pin kit --yes");
    assert_eq!(machine.needs("add o/market --plugin tools --yes"), ["held"]);
}

#[test]
fn an_installed_plugin_is_followed_through_its_rename() {
    let machine = with_two_installed_plugins();
    machine.ok("add claude-plugins: --all --to ./out --yes");
    rename_kit(&machine);
    assert_eq!(listed(&machine, "claude-plugins:"), "tea");
    assert_eq!(listed(&machine, "claude-plugins:tools@acme"), "tea");

    // Claude Code keeps the old installation in its list beside the new one.
    install(
        &machine,
        &[("kit", "kit"), ("tools", "tools"), ("herbs", "herbs")],
    );
    assert_eq!(listed(&machine, "claude-plugins:kit@acme"), "tea");
    machine.ok("source install").prints("Nothing to do");
    machine.all(&["update", "accept tea --sync"]);
    assert_eq!(machine.body("out/tea"), "two");
}

#[test]
#[cfg_attr(windows, ignore = "its mock is a shell script")]
fn a_renamed_plugin_is_installed_under_its_present_name() {
    let machine = with_two_installed_plugins();
    machine.ok("add claude-plugins: --all --yes");
    rename_kit(&machine);
    install(&machine, &[]);
    machine.write("bin/claude", "#!/bin/sh\necho \"$@\" >>calls\n");
    machine.chmod("bin/claude", 0o755);
    let command = format!(
        "PATH={} source install --allow-install",
        machine.path("bin").with_slashes()
    );
    machine.ok(&command).says("`herbs@acme` was not installed");
    machine.ok(&format!("{command} box@acme"));
    machine
        .run(&format!("{command} herbs@acme"))
        .exits(2)
        .says("has removed");
    assert_eq!(
        machine.read("calls"),
        "plugin install tools@acme\n".repeat(2)
    );
}

#[test]
fn a_plugin_of_a_folder_marketplace_is_read_where_claude_code_reads_it() {
    let machine = with_two_installed_plugins();
    install(&machine, &[("kit", "../stale-cache")]);
    machine.skill("forge/o/stale-cache/skills/stale", "one");
    assert_eq!(listed(&machine, "claude-plugins:"), "stale");
    let record =
        json!({"source": {"source": "directory"}, "installLocation": machine.path(MARKET)});
    write_json(
        &machine,
        &format!("{CLAUDE}/plugins/known_marketplaces.json"),
        &json!({"acme": record}),
    );
    assert_eq!(listed(&machine, "claude-plugins:"), "tea");
}

#[test]
fn a_plugin_of_a_codex_marketplace_has_the_skills_that_codex_loads() {
    let machine = with_two_installed_plugins();
    for folder in [
        "plain/skills/group/anise",
        "own/skills/dill",
        "own/more/sage",
    ] {
        machine.skill(&format!("{MARKET}/{folder}"), "one");
    }
    write_json(
        &machine,
        &format!("{MARKET}/own/.codex-plugin/plugin.json"),
        &json!({"name": "own", "skills": "./more/"}),
    );
    machine.skill("forge/o/far/skills/yuzu", "one");
    machine.commit("forge/o/far");
    write_json(
        &machine,
        &format!("{MARKET}/.agents/plugins/marketplace.json"),
        &json!({"plugins": [
            {"name": "plain", "source": {"source": "local", "path": "./plain"}},
            {"name": "own", "source": "./own"},
            {"name": "far", "source": {"source": "url", "url": "https://github.com/o/far"}},
            {"name": "climbs", "source": {"source": "local", "path": "./../far"}},
        ]}),
    );
    machine.commit(MARKET);
    for (name, skills) in [
        ("plain", "anise"),
        ("own", "sage"),
        ("far", "yuzu"),
        ("kit", "tea"),
    ] {
        assert_eq!(
            listed(&machine, &format!("o/market --plugin {name}")),
            skills
        );
    }
    machine
        .run(&format!("add ./{MARKET} --plugin climbs --yes"))
        .exits(2)
        .says("which is not in");
    let whole = machine.ok("add o/market --list").says("`--plugin far`");
    assert!(!whole.stderr.contains("plain"), "{}", whole.stderr);
}

/// Has a package at `MARKET/kit` with the skill `tea`, and two folders that only look like skills.
fn with_package(plugin_json: &Value) -> Machine {
    let machine = Machine::new();
    for folder in ["skills/tea", "skills/group/deep", "com.example.client/mint"] {
        machine.skill(&format!("{MARKET}/kit/{folder}"), "one");
    }
    write_json(&machine, &format!("{MARKET}/kit/plugin.json"), plugin_json);
    machine
}

#[test]
fn a_package_offers_the_skills_directly_in_its_skills_folder_however_it_comes() {
    let plugin_json = json!({"$schema": SCHEMA, "name": "kit", "skills": "./com.example.client"});
    let machine = with_package(&plugin_json);
    write_json(
        &machine,
        &format!("{MARKET}/.agents/plugins/marketplace.json"),
        &json!({"plugins": [{"name": "for-codex", "source": "./kit"}]}),
    );
    publish(
        &machine,
        &json!({"plugins": [{"name": "kit", "source": "./kit"}]}),
    );
    install(&machine, &[("kit", "kit")]);
    machine.write(
        "kit.zip",
        zip(&[
            ("kit/plugin.json", &plugin_json.to_string()),
            ("kit/skills/tea/SKILL.md", &manifest("tea", "one")),
            ("kit/other/mint/SKILL.md", &manifest("mint", "one")),
        ]),
    );
    for source in [
        &format!("./{MARKET}/kit"),
        "o/market/kit",
        "./kit.zip",
        "o/market --plugin kit",
        "o/market --plugin for-codex",
        "claude-plugins:",
    ] {
        assert_eq!(listed(&machine, source), "tea", "{source}");
    }
    machine.ok("add ./kit.zip --list").says("ignored");
    assert_eq!(listed(&machine, "o/market/kit/skills/group"), "deep");
}

#[test]
fn an_invalid_package_is_refused_and_a_foreign_plugin_json_changes_nothing() {
    let source = format!("./{MARKET}/kit");
    for (plugin_json, why) in [
        (json!({"$schema": SCHEMA}), "no `name`"),
        (json!({"$schema": SCHEMA, "name": "My--Kit"}), "`name`"),
        (
            json!({"$schema": SCHEMA, "name": "kit", "author": "me"}),
            "`author`",
        ),
        (
            json!({"$schema": SCHEMA.replace("1.0.0", "9.0.0"), "name": "kit"}),
            "version 1.0.0",
        ),
    ] {
        let machine = with_package(&plugin_json);
        machine
            .run(&format!("add {source} --list"))
            .exits(2)
            .says(why);
        assert_eq!(listed(&machine, &format!("{source}/skills")), "deep tea");
    }
    for plugin_json in [
        json!({"$schema": "https://grafana.test/plugin.schema.json", "name": "kit", "type": "app"}),
        json!({"name": "kit"}),
        json!(["kit"]),
    ] {
        assert_eq!(
            listed(&with_package(&plugin_json), &source),
            "deep mint tea"
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "git for Windows commits links as files")]
fn a_package_offers_no_skill_from_outside_itself() {
    let machine = with_package(&json!({"$schema": SCHEMA, "name": "kit"}));
    machine.skill(&format!("{MARKET}/shared/sage"), "one");
    machine.link(&format!("{MARKET}/kit/skills/sage"), "../../shared/sage");
    machine.link(
        &format!("{MARKET}/kit/skills/mint"),
        "../com.example.client/mint",
    );
    machine.commit(MARKET);
    assert_eq!(listed(&machine, "o/market/kit"), "mint tea");
    machine
        .ok("add o/market/kit --list")
        .says("out of the package");
}
