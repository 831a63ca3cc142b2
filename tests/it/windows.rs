//! What only Windows asks of the program. None of it needs git, so that it runs under Wine too.

use std::os::windows::process::CommandExt as _;

use serde_json::Value;

use crate::archives::{tar, zip};
use crate::harness::{Machine, PROGRAM, Run, column, manifest, skip, text};
use crate::system::{PathText as _, copy_folder};

/// Writes `tea.zip`, whose script is executable.
fn pack_tea(machine: &Machine, body: &str) {
    let manifest = manifest("tea", body);
    let files = [
        ("tea/SKILL.md", &manifest[..]),
        ("tea/brew.sh", "#!/bin/sh\n"),
    ];
    machine.write("tea.zip", zip(&files));
}

fn is_script_executable(machine: &Machine) -> bool {
    let files = machine.json(0, "show tea")["files"].take();
    let mut files = files.as_array().unwrap().iter();
    let script = files.find(|file| file["path"] == "brew.sh").unwrap();
    script["executable"].as_bool().unwrap()
}

#[test]
fn the_main_job_keeps_execute_bits_that_the_disk_does_not_have() {
    let machine = Machine::new();
    let script = "user/.claude/skills/tea/brew.sh";
    pack_tea(&machine, "one");
    machine.all(&[r"add .\tea.zip --to claude-code", "status --check --verify"]);

    machine.write(script, "#!/bin/sh\necho mine\n");
    assert_eq!(machine.states(), ["tea:drifted"]);
    machine.all(&["capture --all --sync"]);
    pack_tea(&machine, "two");
    machine.all(&["update --accept --sync", "status --check --verify"]);
    assert_eq!(machine.sees("tea"), "two");
    assert_eq!(machine.read(script), "#!/bin/sh\necho mine\n");
    assert!(is_script_executable(&machine));

    machine.all(&["undo"]);
    assert_eq!(machine.sees("tea"), "one");
    let first = column(&machine.json(0, "log tea")["snapshots"], "id")
        .pop()
        .unwrap();
    machine.all(&[&format!("restore {first} --sync"), "gc --older-than 0s"]);
    assert_eq!(machine.read(script), "#!/bin/sh\n");
    machine.all(&["bundle export all.tar", "fsck", "status --check --verify"]);

    let peer = machine.peer("b");
    let trust = machine.fingerprint();
    peer.all(&[&format!("bundle import all.tar --trust {trust} --sync")]);
    assert_eq!(peer.sees("tea"), "one");
    assert!(is_script_executable(&peer));
}

#[test]
fn a_path_may_have_a_drive_either_slash_and_any_case() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    let (source, out) = (machine.path("src"), machine.path("out"));
    for (source, out) in [
        (source.display().to_string(), out.display().to_string()),
        (source.with_slashes(), out.with_slashes()),
        (r"src\tea".into(), r".\OUT\".into()),
        (r".\SRC".into(), out.display().to_string().to_lowercase()),
        (format!(r"\\?\{}", source.display()), r"~\..\out".into()),
    ] {
        machine.ok(&format!("add {source} --to {out} --yes"));
        assert_eq!(machine.states(), ["tea:healthy"], "{source} to {out}");
    }
    assert_eq!(machine.body("out/tea"), "one");
}

#[test]
fn a_source_is_known_to_be_inside_a_target_in_any_case() {
    let machine = Machine::new();
    machine.skill("skills/mine/tea", "one");
    let same_case = machine.error(r"add .\skills\mine --to .\skills --yes");
    assert_eq!(
        machine.error(r"add .\skills\mine --to .\SKILLS --yes"),
        same_case
    );
}

#[test]
fn agents_are_under_userprofile_and_the_home_under_localappdata() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    let mut add = machine.command(r"add .\src --to claude-code --yes");
    // Git's bash may set `HOME` to a network drive.
    Run::of(
        add.env("HOME", machine.path("elsewhere"))
            .env_remove("SKILLSTOW_HOME"),
    )
    .exits(0);
    assert_eq!(machine.sees("tea"), "one");
    assert!(machine.exists("user/AppData/Local/skillstow/store") && !machine.exists("elsewhere"));
}

#[test]
fn a_name_that_windows_refuses_costs_only_its_skill() {
    for name in [
        "aux.md",
        "nul .txt",
        "CONIN$",
        "a:b.md",
        "why?.md",
        "notes./a.md",
    ] {
        let machine = Machine::new();
        let files = [
            ("mint/SKILL.md", &manifest("mint", "one")[..]),
            ("tea/SKILL.md", &manifest("tea", "one")),
            (&format!("tea/{name}"), "text"),
        ];
        machine.write("both.tar", tar(&files));
        let run = machine
            .run(r"add .\both.tar --all --to .\out --yes")
            .exits(1);
        assert!(run.stderr.contains("Windows"), "{name}: {}", run.stderr);
        assert_eq!(machine.body("out/mint"), "one");
        assert!(!machine.exists("out/tea"), "{name}");
    }
}

#[test]
fn a_skill_with_the_name_of_a_device_is_not_deployed() {
    let machine = Machine::new();
    let files = [
        ("a/SKILL.md", &manifest("aux", "one")[..]),
        ("b/SKILL.md", &manifest("tea", "one")),
    ];
    machine.write("both.tar", tar(&files));
    machine
        .run(r"add .\both.tar --all --to .\out --yes")
        .exits(1)
        .says("for a device");
    assert_eq!(machine.body("out/tea"), "one");
    assert_eq!(
        machine
            .contents("out")
            .keys()
            .filter(|path| path.ends_with("SKILL.md"))
            .count(),
        1
    );
}

#[test]
fn paths_may_be_longer_than_260_characters() {
    let machine = Machine::new();
    let deep = ["a-folder-with-a-name-of-forty-characters"; 7].join("/");
    machine.skill("src/tea", "one");
    machine.write(format!("src/tea/{deep}/a.md"), "one");
    if fs_err::canonicalize(machine.path(format!("src/tea/{deep}"))).is_err() {
        return skip("Wine cannot tell the path of a handle if it is this long");
    }
    let run = |command: &str| machine.ok(&format!("{command} --home ./homes/{deep} --yes"));
    run(&format!("add ./src --to ./out/{deep}"));
    machine.write(format!("src/tea/{deep}/a.md"), "two");
    run("update --accept --sync");
    assert_eq!(machine.read(&format!("out/{deep}/tea/{deep}/a.md")), "two");
    for command in ["undo", "gc", "fsck", "status --check --verify"] {
        run(command);
    }
    assert_eq!(machine.read(&format!("out/{deep}/tea/{deep}/a.md")), "one");
}

#[test]
fn a_junction_that_another_tool_left_is_replaced_and_its_target_stays() {
    let machine = Machine::new();
    machine.skill("user/.agents/skills/tea", "one");
    machine.write("user/.claude/skills/notes.txt", "");
    let (folder, link) = (
        machine.path("user/.agents/skills/tea"),
        machine.path("user/.claude/skills/tea"),
    );
    if junction::create(&folder, &link).is_err() || !link.is_symlink() {
        return skip("junctions cannot be made here");
    }
    machine.all(&["adopt", "sync --force", "status --check --verify"]);
    assert!(!link.is_symlink());
    assert_eq!(
        [machine.sees("tea"), machine.body("user/.agents/skills/tea")],
        ["one"; 2]
    );
}

#[test]
fn the_editor_may_be_a_batch_file_that_pathext_finds() {
    let machine = Machine::deployed();
    // The first argument is the editor's own flag.
    machine.write("bin/my-editor.cmd", "@echo edited>>%2\r\n");
    let mut edit = machine.command("edit tea --sync --yes");
    Run::of(
        edit.env("EDITOR", "my-editor --wait")
            .env("PATH", machine.path("bin")),
    )
    .exits(0);
    assert_eq!(machine.body("out/tea"), "edited");
}

#[test]
fn a_hook_runs_from_a_folder_with_a_space_in_its_name() {
    let machine = Machine::deployed();
    machine.write("My Programs/skillstow.exe", fs_err::read(PROGRAM).unwrap());
    copy_folder(&machine.path("home"), &machine.path("my home"));
    let program = machine.path("My Programs/skillstow.exe");
    let installed = machine.through(&[program.to_str().unwrap()]);
    let run = |command: &str| {
        Run::of(
            installed
                .command(command)
                .arg("--home")
                .arg(machine.path("my home")),
        )
    };

    let connected = run("connect claude-code --mode hook --yes");
    if connected.stderr.contains("would misread") {
        connected.exits(2).says("--mode mcp");
        return skip("this volume keeps no short names");
    }
    connected.exits(0);
    let settings: Value =
        serde_json::from_str(&machine.read("user/.claude/settings.json")).unwrap();
    let line = text(&settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]);
    assert!(!line.starts_with(['"', '\'']), "{line}");
    machine.write(
        "turn.json",
        r#"{"hook_event_name": "UserPromptSubmit", "prompt": "$tea"}"#,
    );
    let mut shell = machine.program("cmd");
    shell.raw_arg(format!("/c {line} <turn.json"));
    Run::of(&mut shell).exits(0).prints("tea");

    run("disconnect claude-code --yes").exits(0);
    assert!(machine.contents("user/.claude").is_empty());
}

#[test]
fn an_evaluation_says_that_it_needs_gits_bash() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write(
        "src/tea/evals/suite.toml",
        "[[case]]\nname = 'a'\nprompt = 'Tea?'\ncheck = [{ contains = 'green' }]\n",
    );
    machine.all(&[r"add .\src --to .\out"]);
    let mut eval = machine.command("eval run tea --runner-command true --unconfined --yes");
    Run::of(eval.env("PATH", machine.path("bin")))
        .exits(2)
        .says("Git for Windows");
}

#[test]
fn a_checkout_is_refused_without_git_which_alone_knows_its_execute_bits() {
    let machine = Machine::new();
    machine.skill("mine/tea", "one");
    machine.write("mine/.git/HEAD", "ref: refs/heads/main\n");
    machine
        .run("PATH=nowhere add ./mine --all --to ./out --yes")
        .exits(1)
        .says("cannot run `git`");
    assert!(!machine.exists("out/tea"));
}
