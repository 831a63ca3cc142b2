use super::GO;
use crate::archives::tar;
use crate::harness::{Machine, column, manifest, text};

const EVERY_EDIT: &[(&str, &str)] = &[
    ("copy", "new.sh -> deep/new/file.sh\nnew.sh -> plugins.sh"),
    ("append to:main.sh at:hooks", ": hooked"),
    ("append to:NOTES", "a note"),
    ("env-set", "MODE=on"),
    (
        "json-merge into:package.json",
        r#"{"name": "mine", "scripts": {"go": "sh main.sh"}}"#,
    ),
    ("toml-merge into:config.toml", "[server]\nport = 1"),
    ("dep", "left-pad@1.3.0"),
    ("delete", ".gitignore"),
];

fn with_every_edit() -> Machine {
    let machine = Machine::with_project();
    machine.write("skills/all/new.sh", ": new\n");
    machine.offer("all", EVERY_EDIT);
    machine
}

#[test]
fn a_plan_is_a_diff_and_removal_gives_back_every_byte() {
    let machine = with_every_edit();
    machine.write("app/main.sh", super::MAIN.replace('\n', "\r\n"));
    machine.chmod("app/plugins.sh", 0o600);
    let original = machine.project("app");
    machine
        .run("@app recipe apply all")
        .exits(1)
        .prints("+  : hooked")
        .prints("+\t\t\"left-pad\": \"1.3.0\"")
        .says("--yes");
    let id = text(&machine.json(0, "@app recipe apply all --dry-run")["plan"]["id"]);
    assert_eq!(machine.project("app"), original);

    machine.ok(&format!("@app/data recipe apply all --plan {id}"));
    assert!(
        machine
            .read("app/main.sh")
            .contains("  : hooked\r\n  # <<< hooks\r\n")
    );
    assert_eq!(machine.read("app/config.toml"), "[server]\nport = 1\n");
    assert!(!machine.git("app", "status --short").contains(".skillstow/"));
    let once = machine.project("app");
    assert_eq!(machine.json(0, "@app recipe apply all")["applied"], false);
    assert_eq!(machine.project("app"), once);

    machine.all(&["remove all", "gc --older-than 0s", "@app recipe remove all"]);
    assert_eq!(machine.project("app"), original);
    assert!(!machine.exists("app/deep") && !machine.exists("app/.skillstow"));
    machine.ok("fsck");
}

#[test]
fn undo_takes_an_apply_back_and_forth() {
    let machine = with_every_edit();
    let original = machine.project("app");
    machine.ok("@app recipe apply all --yes");
    let applied = machine.project("app");
    machine.ok("undo --yes");
    assert_eq!(machine.project("app"), original);
    assert!(!machine.exists("app/deep"));
    machine.ok("undo --yes");
    assert_eq!(machine.project("app"), applied);
}

#[test]
fn removal_leaves_later_edits_and_stops_where_they_conflict() {
    let machine = Machine::with_project();
    for name in ["audit", "notify"] {
        machine.offer_plugin(name);
    }
    machine.ok(&format!("@app recipe apply audit notify {GO}"));
    machine.edit("app/main.sh", "echo hello", "echo hello you");
    machine.write("app/plugins/audit.sh", "audit() { echo mine; }\n");
    let edited = machine.project("app");
    machine
        .run("@app recipe remove audit --yes")
        .exits(1)
        .says("`plugins/audit.sh`")
        .says("--force");
    assert_eq!(machine.project("app"), edited);

    machine
        .ok("@app recipe remove audit --force --yes")
        .says("left of `audit`");
    assert_eq!(machine.output("app"), "notify ran\nhello you\n");
    assert_eq!(
        machine.read("app/plugins/audit.sh"),
        "audit() { echo mine; }\n"
    );
}

#[test]
fn consent_to_commands_is_tied_to_the_tree_and_the_project() {
    let machine = Machine::with_project();
    machine.offer("gen", &[("run", "echo once >> made")]);
    assert_eq!(machine.needs("@app recipe apply gen --yes"), ["commands"]);
    assert!(!machine.exists("app/made"));
    machine.ok(&format!("@app recipe apply gen {GO}"));
    machine.ok(&format!("@app recipe apply gen {GO}"));
    assert_eq!(machine.read("app/made"), "once\n");
    machine.all(&["@app recipe remove gen"]);
    assert!(!machine.exists("app/made"), "what a command wrote goes too");
    machine.all(&["@app recipe apply gen"]);

    assert_eq!(machine.needs("@core recipe apply gen --yes"), ["commands"]);
    machine.write("skills/gen/other", "");
    machine.offer("gen", &[("run", "echo once >> made")]);
    assert_eq!(machine.needs("@app recipe apply gen --yes"), ["commands"]);
}

#[test]
fn a_failed_test_restores_the_project_and_lists_what_ran() {
    let machine = Machine::with_project();
    let wreck = "rm main.sh; mkdir -p main.sh/a junk; echo x > main.sh/a/b; echo x > junk/c; chmod 600 plugins.sh; echo x > ../outside";
    machine.offer(
        "bad",
        &[
            ("env-set", "A=1"),
            ("run", wreck),
            ("run effect:test", "echo it broke; false"),
        ],
    );
    machine.write("app/untracked", "mine");
    let original = machine.project("app");
    machine
        .run(&format!("@app recipe apply bad {GO}"))
        .exits(1)
        .says("it broke")
        .says("did outside it: `rm main.sh");
    assert_eq!(machine.project("app"), original);
    assert!(
        machine.exists("outside")
            && !machine.exists("app/junk")
            && !machine.exists("app/.skillstow")
    );
    machine.ok("fsck");
}

#[test]
fn a_secret_reaches_its_file_and_its_command_and_nothing_else() {
    const SECRET: &str = "tok-9f3a1c77e2";
    let machine = Machine::with_project();
    machine.offer(
        "chat",
        &[
            ("prompt token secret validate:^tok-", "The bot's token?"),
            ("prompt room", "Which room?"),
            ("env-set", "TOKEN={{token}}\nROOM={{room}}"),
            (
                "run effect:check",
                "echo {{token}} | tee ../seen; test {{room}} = lobby",
            ),
        ],
    );
    assert_eq!(
        machine.needs(&format!("@app recipe apply chat {GO}")),
        ["value", "value"]
    );
    let mut said = String::new();
    for (code, rest) in [
        (1, "--value room=lobby"),
        (1, "--value room=lobby --json"),
        (1, "--value room=no --yes --allow-commands --json"),
        (0, "--value room=lobby --value rom=hall --yes -v"),
    ] {
        let run = machine
            .run(&format!(
                "@app recipe apply chat --value token={SECRET} {rest}"
            ))
            .exits(code);
        said.extend([run.stdout, run.stderr]);
    }
    assert!(
        said.contains("--value room=lobby") && said.contains("+TOKEN=…"),
        "{said}"
    );
    assert_eq!(
        said.matches("asks for the value").count(),
        1,
        "only for `rom`: {said}"
    );
    assert_eq!(machine.read("seen"), format!("{SECRET}\n"));
    assert_eq!(
        machine.project("app")[std::path::Path::new(".env")],
        (
            if cfg!(unix) { 0o100600 } else { 0o644 },
            format!("TOKEN={SECRET}\nROOM=lobby\n").into()
        )
    );

    machine.all(&[
        "bundle export all.bundle",
        "@app bundle export --project ../project.bundle",
        "pool checkout pool",
    ]);
    let kept = [
        machine.contents("app/.skillstow"),
        machine.contents("home/recipes"),
        machine.contents("pool"),
        machine.contents("app/skillstow.lock"),
    ];
    let logs = machine
        .contents("home/operations")
        .into_values()
        .map(|(_, bytes)| zstd::decode_all(&bytes[..]).unwrap());
    for bytes in kept
        .into_iter()
        .flat_map(|files| files.into_values())
        .map(|(_, bytes)| bytes)
        .chain(logs)
        .chain([said.into()])
    {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET));
    }
}

#[test]
fn what_only_a_person_or_an_agent_can_do_is_reported_as_not_done() {
    let machine = Machine::with_project();
    machine.offer(
        "half",
        &[
            ("operator", "Invite the bot."),
            ("prompt name", "Its name?"),
            ("env-set", "NAME={{name}}"),
            ("rewire", "anything"),
            ("append to:NOTES", "done"),
            ("run effect:restart", "touch ../restarted"),
        ],
    );
    let report = machine.json(1, &format!("@app recipe apply half --defer {GO}"));
    assert_eq!(
        column(&report["steps"], "state"),
        [
            "not-done", "not-done", "not-done", "not-done", "apply", "not-done"
        ]
    );
    assert!(machine.exists("app/NOTES") && !machine.exists("restarted"));
    machine
        .run("@app SKILLSTOW_VALUE_NAME=bot recipe apply half --yes")
        .exits(1)
        .prints("Invite the bot.");
    assert_eq!(machine.read("app/.env"), "NAME=bot\n");

    machine.offer("prose", &[]);
    assert_eq!(machine.needs("@app recipe apply prose --yes"), ["not-done"]);
}

#[test]
fn a_registry_branch_is_copied_from_at_a_pinned_commit() {
    let machine = Machine::with_project();
    machine.git("core", "checkout -q -b channels");
    machine.write("core/channels/irc.sh", "one\n");
    machine.write("core/channels/other.sh", "not wanted\n");
    let (pinned, head) = (machine.commit("core"), machine.git("app", "rev-parse HEAD"));
    machine.offer("irc", &[("copy from-branch:channels", "channels/irc.sh")]);
    machine.ok("@app recipe apply irc --yes");
    assert!(
        machine.read("app/skillstow.lock").contains(&pinned)
            && !machine.exists("app/channels/other.sh")
    );
    assert_eq!(machine.git("app", "rev-parse HEAD"), head);

    machine.write("core/channels/irc.sh", "two\n");
    machine.commit("core");
    machine.delete("app/channels");
    machine.ok("@app recipe apply --yes");
    assert_eq!(machine.read("app/channels/irc.sh"), "one\n");
    machine.ok("@app recipe apply --update-skills --yes");
    assert_eq!(machine.read("app/channels/irc.sh"), "two\n");
}

#[test]
fn a_recipe_orders_its_skills_and_status_and_test_name_what_broke() {
    let machine = Machine::with_fork();
    assert_eq!(machine.output("app"), "audit ran\nnotify ran\nHELLO\n");
    assert_eq!(
        column(
            &machine.json(0, "@app recipe status --check")["hot_spots"],
            "path"
        ),
        ["main.sh", "plugins.sh"]
    );
    assert_eq!(machine.needs("@app recipe remove audit --yes"), ["needed"]);

    machine.edit("app/main.sh", "  notify\n", "");
    assert_eq!(
        machine.applied(),
        [
            "audit:applied",
            "notify:broken",
            "loud:applied",
            "fork:applied"
        ]
    );
    machine
        .run("@app recipe status --check")
        .exits(1)
        .prints("broken  main.sh: the line `notify` at hooks");
    let tests = machine.json(1, "@app recipe test --allow-commands")["tests"].take();
    let failed = tests
        .as_array()
        .unwrap()
        .iter()
        .filter(|test| !test["failure"].is_null());
    assert_eq!(
        Vec::from_iter(failed.map(|test| text(&test["skill"]))),
        ["notify", "fork"]
    );

    machine.all(&[
        "@app recipe apply",
        "@app recipe test",
        "@app recipe remove fork",
    ]);
    assert_eq!(machine.git("app", "status --short"), "");
}

#[test]
fn a_new_version_takes_the_place_of_the_old_and_drops_what_it_no_longer_lists() {
    let machine = Machine::with_fork();
    machine.offer("fork", &[("recipe", "audit"), ("append to:NOTES", "lean")]);
    machine
        .ok("@app recipe status")
        .prints("the catalog has another version");
    machine.ok("@app recipe apply fork --yes");
    assert_eq!(machine.applied(), ["audit:applied", "fork:applied"]);
    assert_eq!(machine.output("app"), "audit ran\nhello\n");
}

#[test]
fn a_captured_draft_makes_the_same_changes_and_holds_no_secret() {
    let machine = Machine::with_fork();
    machine.edit("app/main.sh", "run() {\n", "run() {\n  echo first\n");
    machine.edit("app/package.json", "\"app\"", "\"mine\"");
    machine.write("app/tools/new.sh", "echo new\n");
    machine.write("app/prod.env", "KEY=hunter2\n");
    machine.ok("@app recipe capture tweaks --in ../skills");
    let draft = machine.read("skills/tweaks/SKILL.md");
    assert!(
        !draft.contains("hunter2") && !draft.contains("audit") && !draft.contains("HELLO"),
        "{draft}"
    );

    machine.git("", "clone -q core other");
    machine.all(&[
        "add ./skills --skill tweaks",
        "accept tweaks",
        "@other recipe apply fork tweaks --value key=hunter2 --allow-commands",
    ]);
    for path in ["main.sh", "package.json", "tools/new.sh", "prod.env"] {
        assert_eq!(
            machine.read(&format!("other/{path}")),
            machine.read(&format!("app/{path}"))
        );
    }
}

#[test]
fn a_dependency_that_is_there_keeps_all_but_its_version() {
    let machine = Machine::with_project();
    machine.write(
        "app/Cargo.toml",
        "[dependencies]\nserde = { version = \"1\", features = [\"derive\"] }\n",
    );
    machine.write("app/requirements.txt", "Py_Yaml[fast]>=1.0\nother\n");
    machine.offer(
        "deps",
        &[
            ("dep manager:cargo", "serde@1.0.1"),
            ("dep manager:pip", "py-yaml==6.0"),
        ],
    );
    let original = machine.project("app");
    machine.all(&["@app recipe apply deps", "@app recipe apply deps"]);
    assert!(
        machine
            .read("app/Cargo.toml")
            .contains("{ version = \"=1.0.1\", features = [\"derive\"] }")
    );
    assert_eq!(
        machine.read("app/requirements.txt"),
        "py-yaml[fast]==6.0\nother\n"
    );
    machine.all(&["@app recipe remove deps"]);
    assert_eq!(machine.project("app"), original);
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no such signals")]
fn a_failure_shows_no_captured_value_and_a_stopped_command_is_not_waited_for() {
    let machine = Machine::with_project();
    machine.offer(
        "auth",
        &[
            ("run capture:access", "echo abc$((1234 * 5678))"),
            ("env-set", "ACCESS={{access}}"),
            ("run", "cat .env; kill -STOP $$"),
        ],
    );
    machine
        .run(&format!("@app recipe apply auth {GO}"))
        .exits(1)
        .says("wants the terminal")
        .says("ACCESS={{access}}");
}

#[test]
fn a_script_that_a_recipe_copies_is_removed_again_even_where_no_file_is_executable() {
    let machine = Machine::with_project();
    let manifest = manifest(
        "tool",
        &super::blocks(&[("copy", "tool.sh -> bin/tool.sh")]),
    );
    let files = [
        ("tool/SKILL.md", &manifest[..]),
        ("tool/tool.sh", "#!/bin/sh\n"),
    ];
    machine.write("tool.tar", tar(&files));
    let original = machine.project("app");
    machine.all(&["add ./tool.tar", "accept tool", "@app recipe apply tool"]);
    assert_eq!(machine.read("app/bin/tool.sh"), "#!/bin/sh\n");
    machine.all(&["@app recipe remove tool"]);
    assert_eq!(machine.project("app"), original);
}
