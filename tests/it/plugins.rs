//! Claude Code's marketplaces and installed plugins. A script stands in for `claude`.

use serde_json::json;

use crate::archives::zip;
use crate::harness::{Machine, column, manifest};
use crate::server::Server;
use crate::system::PathText as _;
use crate::web::sha256;

const PLUGINS: &str = "user/.claude/plugins";

/// The marketplace `acme`, in `forge/o/market` and known to Claude Code.
fn with_marketplace(archive: &str, digest: &str) -> Machine {
    let machine = Machine::new();
    for folder in [
        "market/plugins/kit/skills/tea",
        "market/plugins/kit/more/mint",
        "market/plugins/kit/tests/dill",
        "market/skills/sage",
        "market/skills/yuzu",
        "far/p/skills/anise",
    ] {
        machine.skill(&format!("forge/o/{folder}"), "one");
    }
    machine.write(
        "forge/o/market/plugins/kit/.claude-plugin/plugin.json",
        r#"{"name": "kit", "skills": "./more"}"#,
    );
    let plugins = json!([
        {"name": "kit", "source": "kit"},
        {"name": "root", "source": "./", "strict": false, "skills": ["./skills/sage"]},
        {"name": "far", "source": {"source": "git-subdir", "url": "o/far", "path": "p", "ref": "main"}},
        {"name": "zipped", "source": {"source": "archive", "url": archive, "sha256": digest}},
        {"name": "runs", "source": {"source": "command", "command": "touch ran"}},
        {"name": "climbs", "source": "./../far"},
    ]);
    let listed =
        json!({"name": "acme", "metadata": {"pluginRoot": "./plugins"}, "plugins": plugins});
    machine.write(
        "forge/o/market/.claude-plugin/marketplace.json",
        listed.to_string(),
    );
    for folder in ["forge/o/market", "forge/o/far"] {
        drop(machine.commit(folder));
    }
    machine.write(
        format!("{PLUGINS}/known_marketplaces.json"),
        json!({"acme": {"installLocation": machine.path("forge/o/market")}}).to_string(),
    );
    machine
}

#[test]
fn each_plugin_of_a_marketplace_gives_its_own_skills() {
    let (server, archive) = (
        Server::start(),
        zip(&[("SKILL.md", &manifest("chai", "one"))]),
    );
    server.serve("/chai.zip", &archive);
    let machine = with_marketplace(&format!("{}/chai.zip", server.url), &sha256(archive));
    let listed = |source: &str| {
        column(
            &machine.json(0, &format!("add {source} --list"))["skills"],
            "id",
        )
        .join(" ")
    };
    for (plugin, skills) in [
        ("kit", "mint tea"),
        ("root", "sage"),
        ("far", "anise"),
        ("zipped", "chai"),
    ] {
        assert_eq!(
            [
                listed(&format!("o/market --plugin {plugin}")),
                listed(&format!("{plugin}@acme"))
            ],
            [skills; 2]
        );
    }
    machine
        .ok("add o/market --list")
        .says("`--plugin far` takes it")
        .says("never does");
    machine
        .run("add runs@acme --yes")
        .exits(2)
        .says("never does");
    assert!(!machine.exists("ran") && !machine.exists("forge/o/market/ran"));
    machine.run("add climbs@acme --yes").exits(2);
    machine
        .run("add o/market --plugin kits")
        .exits(2)
        .says("`kit`");
    server.serve("/chai.zip", "altered");
    machine
        .run("add zipped@acme --yes")
        .exits(2)
        .says("should be");

    machine.ok("add o/market --plugin far --to ./out --yes");
    machine.skill("forge/o/far/p/skills/anise", "two");
    machine.commit("forge/o/far");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/anise"), "two");
}

pub fn install(
    machine: &Machine,
    version: &str,
    record: fn(serde_json::Value) -> serde_json::Value,
) {
    let folder = format!("{PLUGINS}/cache/acme/kit/{version}");
    machine.skill(&format!("{folder}/skills/tea"), version);
    let list = json!({"plugins": {"kit@acme": record(json!({"scope": "user", "installPath": machine.path(folder)}))}});
    machine.write(
        format!("{PLUGINS}/installed_plugins.json"),
        list.to_string(),
    );
}

#[test]
fn installed_plugins_are_read_by_the_list_and_not_the_cache() {
    let machine = Machine::new();
    machine.skill(&format!("{PLUGINS}/cache/acme/kit/0/skills/stale"), "one");
    install(&machine, "1", |record| record);
    machine.ok("add claude-plugins: --all --to codex --yes");
    install(
        &machine,
        "2",
        |record| json!([{"scope": "project", "projectPath": "/other", "installPath": "/nowhere"}, record]),
    );
    machine.ok("update --accept --sync --yes");
    assert_eq!(
        (
            machine.lifecycles(),
            machine.body("user/.agents/skills/tea")
        ),
        (vec!["tea:routed".into()], "2".into())
    );
    machine.delete(&format!("{PLUGINS}/cache/acme/kit/2"));
    assert_eq!(machine.needs("update --yes"), ["could-not-check"]);
}

#[test]
#[cfg_attr(windows, ignore = "its mock is a shell script")]
fn installing_needs_this_machines_consent() {
    let machine = with_marketplace("", "");
    install(&machine, "1", |record| record);
    machine.ok("add claude-plugins:kit@acme --yes");
    machine.delete(&format!("{PLUGINS}/installed_plugins.json"));
    machine.write("bin/claude", "#!/bin/sh\necho \"$@\" >>calls\n");
    machine.chmod("bin/claude", 0o755);
    let command = format!(
        "PATH={} source install --yes",
        machine.path("bin").with_slashes()
    );

    assert_eq!(machine.needs(&command), ["consent"]);
    machine.write("home/settings.toml", "install-plugins = \"Never\"\n");
    assert_eq!(
        machine.needs(&format!("{command} --allow-install")),
        ["consent"]
    );
    machine.write("home/settings.toml", "install-plugins = \"always\"\n");
    machine
        .run(&format!("{command} runs@acme"))
        .exits(2)
        .says("never does");
    machine.ok(&format!("{command} --dry-run"));
    assert!(!machine.exists("calls"));
    machine.ok(&command);
    assert_eq!(machine.read("calls"), "plugin install kit@acme\n");
}
