//! Files in a skill's folder that belong to this machine: ignored files, dependencies and credentials.

#[cfg(unix)]
use std::os::unix::fs::MetadataExt as _;

use crate::harness::{Machine, pairs, text};
use crate::system::{PathText as _, SWAPPED, mode_of};

const UPDATE: &str = "update --accept --sync --yes";

fn files(machine: &Machine, folder: &str) -> Vec<String> {
    machine
        .contents(folder)
        .keys()
        .map(|path| path.with_slashes())
        .collect()
}

fn metadata(machine: &Machine, path: &str) -> std::fs::Metadata {
    fs_err::symlink_metadata(machine.path(path)).unwrap()
}

fn mode(machine: &Machine, path: &str) -> u32 {
    mode_of(&metadata(machine, path)) & 0o777
}

fn publish(machine: &Machine, body: &str) {
    machine.skill("forge/o/r/tea", body);
    machine.commit("forge/o/r");
}

/// A machine with `out/tea` from a repository, in which someone has installed and run things.
fn used_copy() -> Machine {
    let machine = Machine::new();
    machine.write("forge/o/r/tea/.gitignore", "*.log\n");
    publish(&machine, "one");
    machine.ok("add o/r --all --to ./out --yes");
    machine.write("out/tea/node_modules/dep/cli.js", "run");
    machine.link("out/tea/node_modules/.bin/dep", "../dep/cli.js");
    machine.write("out/tea/package-lock.json", "{}");
    machine.write("out/tea/logs/today.log", "ran");
    machine.write("out/tea/.env", "KEY=hunter2");
    machine.chmod("out/tea/.env", 0o600);
    machine.chmod("out/tea/logs", 0o700);
    machine
}

fn assert_has_local_files(machine: &Machine) {
    assert_eq!(machine.read("out/tea/.env"), "KEY=hunter2");
    if cfg!(unix) {
        assert_eq!(
            [mode(machine, "out/tea/.env"), mode(machine, "out/tea/logs")],
            [0o600, 0o700]
        );
    }
    assert_eq!(machine.read("out/tea/logs/today.log"), "ran");
    assert_eq!(machine.read("out/tea/node_modules/.bin/dep"), "run");
    assert!(metadata(machine, "out/tea/node_modules/.bin/dep").is_symlink());
}

#[test]
fn add_leaves_them_out_and_names_them() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write("src/tea/kept.log", "");
    machine.commit("src");
    machine.write("src/.gitignore", "\u{feff}*.log\r\n!wanted.log\r\n");
    machine.write("src/.git/info/exclude", "scratch/\n");
    machine.write("src/tea/docs/.gitignore", "/draft.md\n");
    for file in [
        "debug.log",
        "wanted.log",
        "scratch/a",
        "docs/draft.md",
        "docs/old/draft.md",
        ".env.production",
        ".env.example",
        "node_modules/a/index.js",
        "py/pyvenv.cfg",
    ] {
        machine.write(format!("src/tea/{file}"), "KEY=hunter2");
    }
    machine.skill("src/tea/py/lib/bundled", "a library's own");
    machine.link("src/tea/py/bin/python", "/usr/bin/env");
    machine.link("src/tea/settings", ".env.production");
    machine.write("outside", "never read");
    machine.link("src/tea/away", machine.path("outside"));

    let report = machine.json(0, "add ./src/tea --all --to ./out --yes");
    assert_eq!(
        files(&machine, "out/tea"),
        [
            ".env.example",
            "SKILL.md",
            "docs/.gitignore",
            "docs/old/draft.md",
            "kept.log",
            "wanted.log"
        ]
    );
    assert_eq!(
        pairs(&report["findings"], "file", "rule"),
        [
            ".env.production:private-file",
            "away:link-leaves-source",
            "debug.log:ignored-file",
            "docs/draft.md:ignored-file",
            "node_modules:debris",
            "py:debris",
            "scratch:ignored-file",
            "settings:private-file",
        ]
    );
    assert_eq!(machine.lifecycles(), ["tea:routed"]);
}

#[test]
fn a_rule_that_ignores_the_whole_skill_does_not_count() {
    for (file, rules) in [
        ("src/.gitignore", "*"),
        ("src/.gitignore", "skills/"),
        ("src/.gitignore", "skills/**"),
        ("src/.gitignore", "skills/tea/*"),
        ("src/.gitignore", "*\n!*/\n!*.md"),
        ("src/skills/tea/.gitignore", "*"),
    ] {
        let machine = Machine::new();
        machine.skill("src/skills/tea", "one");
        machine.write("src/skills/tea/bin/run.py", "");
        machine.write("src/skills/tea/debug.log", "");
        machine.git("src", "init");
        machine.write(file, format!("*.log\n{rules}\n"));
        machine.ok("add ./src --all --to ./out --yes");
        assert!(machine.exists("out/tea/bin/run.py"), "{rules}");
        assert!(!machine.exists("out/tea/debug.log"), "{rules}");
    }
}

#[test]
#[cfg(unix)]
fn they_are_no_drift_and_stay_through_every_replacement() {
    let machine = used_copy();
    let inode = metadata(&machine, "out/tea/.env").ino();
    let status = machine.json(0, "status --check");
    let local = &status["targets"][0]["skills"][0]["local"];
    assert_eq!(
        *local,
        serde_json::json!([
            ".env",
            "logs/today.log",
            "node_modules",
            "package-lock.json"
        ])
    );
    machine
        .ok("status --verbose")
        .prints("local     node_modules");
    assert!(!machine.ok("status").stdout.contains("node_modules"));

    publish(&machine, "two");
    machine.ok(UPDATE);
    assert_eq!(machine.body("out/tea"), "two");
    assert_has_local_files(&machine);

    machine.ok("undo --yes");
    assert_eq!(machine.body("out/tea"), "one");
    assert_has_local_files(&machine);

    machine.skill("out/tea", "edited");
    machine.all(&["sync --force", "status --check --verify"]);
    assert_has_local_files(&machine);

    machine.skill("out/tea", "captured");
    machine.all(&[
        "capture tea",
        "accept tea --to ./other --sync",
        "status --check",
    ]);
    assert_eq!(files(&machine, "other/tea"), [".gitignore", "SKILL.md"]);
    assert_eq!(metadata(&machine, "out/tea/.env").ino(), inode);
    assert_eq!(metadata(&machine, "out/tea/.env").nlink(), 1);
}

#[test]
fn those_of_a_removed_copy_come_back_with_undo() {
    let machine = used_copy();
    machine.ok("remove tea --sync --yes").prints(".env");
    assert!(!machine.exists("out/tea"));
    machine.all(&["undo", "status --check --verify", "fsck"]);
    assert_has_local_files(&machine);
}

#[test]
fn a_kill_at_any_step_leaves_them_in_place() {
    for step in [
        "stage-sync",
        "local-linked",
        "local-sync",
        SWAPPED,
        "swap-sync",
        "stage-remove",
    ] {
        let machine = used_copy();
        publish(&machine, "two");
        let killed = machine.run(&format!("SKILLSTOW_FAILPOINTS={step}=kill {UPDATE}"));
        assert_ne!(killed.code, Some(0), "{step}");
        assert_has_local_files(&machine);
        machine.write("out/tea/logs/later.log", step);
        machine.all(&["update --accept --sync", "status --check --verify"]);
        assert_eq!(machine.body("out/tea"), "two");
        assert_has_local_files(&machine);
        assert_eq!(machine.read("out/tea/logs/later.log"), step);
    }
}

#[test]
fn what_is_written_to_them_during_an_update_is_kept() {
    let machine = used_copy();
    publish(&machine, "two");
    let meanwhile = || {
        machine.write("out/tea/node_modules/late/index.js", "late");
        machine.write("saved", "KEY=new");
        machine.rename("saved", "out/tea/.env");
    };
    let mut once = Some(meanwhile);
    machine
        .paused("local-sync", UPDATE, || {
            once.take().into_iter().for_each(|write| write());
        })
        .exits(0);
    assert_eq!(machine.body("out/tea"), "two");
    assert_eq!(machine.read("out/tea/node_modules/late/index.js"), "late");
    assert_eq!(machine.read("out/tea/.env"), "KEY=new");
}

#[test]
fn a_commit_is_taken_as_it_is_and_its_form_stays_as_it_was_filled_in() {
    let machine = Machine::new();
    machine.write("forge/o/r/tea/.env", "KEY=\n");
    machine.write("forge/o/r/tea/node_modules/vendored.js", "one");
    publish(&machine, "one");
    machine.ok("add o/r --all --to ./out --to ./other --yes");
    machine.write("out/tea/.env", "KEY=hunter2\n");
    machine.write("out/tea/node_modules/installed.js", "");
    machine.ok("status --check");

    machine.write("forge/o/r/tea/.env", "KEY=\nMORE=\n");
    publish(&machine, "two");
    machine.all(&["update --accept --sync", "status --check --verify"]);
    assert_eq!(machine.read("out/tea/.env"), "KEY=hunter2\n");

    machine.write("out/tea/node_modules/vendored.js", "edited");
    assert_eq!(machine.states(), ["tea:healthy", "tea:drifted"]);
    machine.all(&["capture tea --sync", "status --check"]);
    assert_eq!(machine.read("other/tea/.env"), "KEY=\nMORE=\n");
    assert_eq!(
        files(&machine, "other/tea"),
        [".env", "SKILL.md", "node_modules/vendored.js"]
    );
}

#[test]
fn credentials_and_dependencies_that_a_new_version_no_longer_has_stay_in_the_copy() {
    let machine = Machine::new();
    machine.write("forge/o/r/tea/node_modules/a/index.js", "");
    machine.write("forge/o/r/tea/.env", "KEY=hunter2\n");
    publish(&machine, "one");
    machine.ok("add o/r --all --to ./out --yes");
    machine.write("out/tea/node_modules/b.js", "");
    machine.delete("forge/o/r/tea/.env");
    machine.delete("forge/o/r/tea/node_modules");
    publish(&machine, "two");
    machine.all(&["update --accept --sync", "status --check --verify"]);
    assert_eq!(
        files(&machine, "out/tea/node_modules"),
        ["a/index.js", "b.js"]
    );
    assert_eq!(machine.read("out/tea/.env"), "KEY=hunter2\n");
}

#[test]
fn one_that_is_in_the_way_of_a_new_file_is_never_replaced() {
    let machine = used_copy();
    machine.write("forge/o/r/tea/logs/today.log", "upstream's");
    machine.delete("forge/o/r/tea/.gitignore");
    publish(&machine, "two");
    machine
        .run(UPDATE)
        .exits(1)
        .says("move `logs/today.log` out of it");
    machine.run("sync --force --yes").exits(1);
    assert_has_local_files(&machine);
    machine.delete("out/tea/logs");
    machine.ok("sync --yes");
    assert_eq!(machine.read("out/tea/logs/today.log"), "upstream's");
}

#[test]
fn adopt_leaves_them_where_they_are_and_gives_them_to_the_copy_that_replaces_a_link() {
    let machine = Machine::new();
    machine.skill("user/.agents/skills/tea", "one");
    machine.write("user/.agents/skills/tea/.env", "KEY=hunter2");
    machine.link("user/.agents/skills/tea/.venv/bin/python", "/usr/bin/env");
    machine.link("user/.claude/skills/tea", "../../.agents/skills/tea");
    machine.all(&["adopt --to ./new", "status --check --verify"]);
    for copy in ["user/.agents/skills/tea", "user/.claude/skills/tea"] {
        assert!(metadata(&machine, copy).is_dir());
        assert_eq!(
            files(&machine, copy),
            [".env", ".venv/bin/python", "SKILL.md"]
        );
    }
    assert_eq!(files(&machine, "new/tea"), ["SKILL.md"]);
    machine.ok("undo --yes");
    assert!(metadata(&machine, "user/.claude/skills/tea").is_symlink());
    assert_eq!(machine.read("user/.claude/skills/tea/.env"), "KEY=hunter2");
}

#[test]
fn an_ignored_file_is_no_part_of_a_pin() {
    let machine = Machine::new();
    machine.skill("p/skills/tea", "one");
    machine.write("p/.gitignore", "*.log\n");
    machine.write("p/skills/tea/debug.log", "");
    machine.git("p", "init");
    machine.ok("@p add ./skills --all --project --to claude-code --git-rules --yes");
    machine.commit("p");
    machine.git(".", "clone p clone");
    machine.write("clone/.claude/skills/tea/node_modules/a.js", "");
    machine
        .peer("mate")
        .all(&["@clone sync --locked", "@clone status --check"]);
}

#[test]
fn the_pool_keeps_them_out_of_the_catalog() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.all(&["add ./src --all --to ./out", "pool checkout pool"]);
    machine.write("pool/skills/tea/.env", "KEY=hunter2");
    machine.write("pool/skills/tea/node_modules/a.js", "");
    machine.skill("pool/skills/tea", "two");
    machine.ok("commit --yes").says("skills/tea/.env");
    machine.ok("sync --yes");
    assert_eq!(files(&machine, "out/tea"), ["SKILL.md"]);

    machine.skill("out/tea", "three");
    machine.ok("capture tea --yes");
    assert_eq!(machine.body("pool/skills/tea"), "three");
    assert_eq!(
        files(&machine, "pool/skills/tea"),
        [".env", "SKILL.md", "node_modules/a.js"]
    );
    assert_eq!(
        machine.json(0, "status")["pool"]["edits"],
        serde_json::json!([])
    );
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no such permission bits")]
fn a_private_file_stays_private_in_every_copy() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write("src/tea/customers.csv", "names");
    machine.write("src/tea/notes/a.md", "one");
    machine.chmod("src/tea/customers.csv", 0o600);
    machine.all(&[
        "add ./src --all --to ./out",
        "accept tea --to ./later --sync",
    ]);
    assert_eq!(mode(&machine, "out/tea/customers.csv"), 0o600);
    assert_eq!(mode(&machine, "later/tea/customers.csv"), 0o600);

    let tightened = [
        ("out/tea", 0o700),
        ("out/tea/notes", 0o700),
        ("out/tea/SKILL.md", 0o400),
    ];
    for (path, tight) in tightened {
        machine.chmod(path, tight);
    }
    machine.skill("src/tea", "two");
    for command in [UPDATE, "undo --yes"] {
        machine.ok(command);
        for (path, tight) in tightened {
            assert_eq!(mode(&machine, path), tight, "{path} after {command}");
        }
    }
    assert_eq!(
        mode(&machine, "later/tea/SKILL.md"),
        mode(&machine, "src/tea/SKILL.md")
    );
}

#[test]
fn a_link_does_not_bring_in_an_ignored_file() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write("src/.gitignore", "private/");
    for file in ["private/notes.md", "shared.md"] {
        machine.write(format!("src/{file}"), "");
    }
    machine.link("src/tea/notes.md", "../private/notes.md");
    machine.link("src/tea/shared.md", "../shared.md");
    machine.git("src", "init");
    machine
        .ok("add ./src --all --to ./out --yes")
        .says("tea/notes.md: left out");
    assert_eq!(files(&machine, "out/tea"), ["SKILL.md", "shared.md"]);
}

#[test]
fn the_folder_that_a_stub_points_at_keeps_them_too() {
    let machine = Machine::new();
    publish(&machine, "one");
    machine.all(&[
        "add o/r --all --to ./out",
        "target set ./out --mode stub --sync",
    ]);
    let folder = || {
        format!(
            "home/copies/{}/tea",
            text(&machine.json(0, "show tea")["tree"])
        )
    };
    machine.write(format!("{}/.env", folder()), "KEY=hunter2");
    publish(&machine, "two");
    machine.all(&["update --accept --sync", "status --check"]);
    assert_eq!(files(&machine, &folder()), [".env", "SKILL.md"]);
}

#[test]
fn a_copy_that_becomes_a_stub_shares_none_with_other_targets() {
    let machine = Machine::new();
    publish(&machine, "one");
    machine.ok("add o/r --all --to ./out --yes");
    machine.write("out/tea/.env", "KEY=hunter2");
    let shared = format!(
        "home/copies/{}/tea",
        text(&machine.json(0, "show tea")["tree"])
    );
    machine
        .ok("target set ./out --mode stub --sync --yes")
        .says(&shared)
        .says(".env");
    assert_eq!(machine.read("out/tea/.env"), "KEY=hunter2");
    assert_eq!(files(&machine, &shared), ["SKILL.md"]);
}

#[test]
fn a_folder_with_nothing_else_takes_the_skill() {
    let machine = Machine::new();
    publish(&machine, "one");
    machine.write("out/tea/.env", "KEY=hunter2");
    machine.all(&["add o/r --all --to ./out", "status --check"]);
    assert_eq!(files(&machine, "out/tea"), [".env", "SKILL.md"]);
}
