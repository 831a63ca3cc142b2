//! Bad input gets a clear error, loses nothing, and costs at most the skill concerned.

use crate::harness::{Machine, column, manifest, noise, pairs, text};
use crate::system::PathText as _;

#[test]
fn home_source_and_target_may_not_overlap() {
    let machine = Machine::new();
    machine.skill("a/src/tea", "one");
    machine.link("alias", "a/src");
    let before = machine.contents("");
    for places in [
        "--to ./a/src",
        "--to ./a/src/out",
        "--to ./a",
        "--to ./alias/tea",
        "--to ./home",
        "--to ./home/out",
        "--to ./out --home ./out/home",
        "--to ./out --to ./out/inner",
        "--home ./a/src",
        "--home ./a/src/home",
        "--home ./a",
    ] {
        assert_eq!(
            machine.error(&format!("add ./a/src --yes {places}")),
            "overlap",
            "{places}"
        );
        assert_eq!(machine.contents(""), before, "{places}");
    }
}

#[test]
fn earlier_sources_and_targets_count_too() {
    let machine = Machine::deployed();
    machine.skill("other/sage", "one");
    for command in [
        "add ./out --all",
        "add ./out/tea",
        "add ./other --to ./src",
        "add ./other --to ./out/tea",
        "add ./out/tea --home ./second",
    ] {
        assert_eq!(
            machine.error(&format!("{command} --yes")),
            "overlap",
            "{command}"
        );
    }
    machine.ok("remove --all --yes");
    machine.ok("add ./other --to ./src --yes");
}

#[test]
#[cfg(target_os = "linux")]
fn a_bad_skill_is_left_out_and_the_rest_go_in() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt as _;
    use std::os::unix::net::UnixListener;

    let machine = Machine::new();
    for name in [
        "good", "case", "forms", "outside", "absolute", "socket", "bytes", "deep", "huge", "header",
    ] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.write("secret", "s3cret");
    machine.write("src/case/a.md", "");
    machine.write("src/case/A.md", "");
    machine.write("src/forms/e\u{301}.md", "");
    machine.write("src/forms/\u{e9}.md", "");
    machine.delete("src/outside/SKILL.md");
    machine.link("src/outside/SKILL.md", "../../secret");
    machine.delete("src/absolute/SKILL.md");
    machine.link("src/absolute/SKILL.md", machine.path("secret"));
    drop(UnixListener::bind(machine.path("src/socket/s")).unwrap());
    machine.write(OsStr::from_bytes(b"src/bytes/caf\xE9"), "");
    machine.write(format!("src/deep/{}x", "d/".repeat(32)), "");
    fs_err::File::create(machine.path("src/huge/x"))
        .unwrap()
        .set_len((256 << 20) + 1)
        .unwrap();
    machine.write(
        "src/header/SKILL.md",
        format!("---\nname: header\nx: {}\n---\n", "a".repeat(300_000)),
    );

    let report = machine.json(1, "add ./src --all --to ./out --yes");
    assert_eq!(
        column(&report["findings"], "rule"),
        [
            "link-leaves-source",
            "invalid-file-name",
            "name-collision",
            "over-limit",
            "name-collision",
            "over-limit",
            "over-limit",
            "link-leaves-source",
            "special-file"
        ]
    );
    assert_eq!(column(&report["needs"], "code"), ["blocked"; 9]);
    assert_eq!(machine.states(), ["good:healthy"]);
}

#[test]
fn a_name_is_never_a_path() {
    let machine = Machine::new();
    machine.write("src/tea/SKILL.md", manifest("../x", "one"));
    assert_eq!(machine.error("add ./src --as ../x --yes"), "usage");
    machine
        .ok("add ./src --to ./deep/out --yes")
        .says("SKILL.md:2: `../x` is not a valid name");
    assert!(machine.exists("deep/out/tea") && !machine.exists("deep/x"));

    machine.skill("deep/victim", "mine");
    let receipt = machine.read("deep/out/.skillstow/receipt.json");
    for forged in [
        receipt.replace("\"tea\"", "\"../victim\""),
        receipt.replace("\"folder\": \"tea\"", "\"folder\": \"other\""),
    ] {
        machine.write("deep/out/.skillstow/receipt.json", forged);
        assert_eq!(machine.needs("sync --force --yes"), ["damaged"]);
        assert_eq!(machine.states(), ["tea:unavailable"]);
    }
    assert_eq!(machine.body("deep/victim"), "mine");
    machine.delete("deep/out/.skillstow/receipt.json");
    machine.ok("sync --yes").prints("as it is");
}

#[test]
fn an_unknown_format_version_is_refused_and_left_alone() {
    let machine = Machine::deployed();
    machine.delete("out/tea");
    machine.write(
        "out/.skillstow/receipt.json",
        r#"{"version": 2, "other": []}"#,
    );
    machine
        .run("sync --yes")
        .exits(1)
        .says("format version 2")
        .says("upgrade skillstow");
    machine.run("status --check").exits(1);
    assert!(!machine.exists("out/tea"));

    machine.write("home/home.toml", "version = 2\n");
    let before = machine.contents("");
    for command in ["list", "status", "fsck", "add ./src --all --yes"] {
        assert_eq!(machine.error(command), "unknown-version");
    }
    assert_eq!(machine.contents(""), before);
}

fn with_a_damaged_object() -> Machine {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.skill("src/mint", "one");
    machine.write("src/tea/cup.bin", noise(7, 200_000));
    machine.ok("add ./src --all --to ./out --yes");
    machine.damage(&noise(7, 200_000)[150_000..150_032]);
    machine
}

#[test]
fn a_damaged_object_costs_one_skill_and_adding_it_again_repairs_it() {
    let machine = with_a_damaged_object();
    machine.run("fsck").exits(1).prints("files of `tea`");
    machine.delete("out/tea");
    machine.delete("out/mint");
    assert_eq!(machine.needs("sync --yes"), ["damaged"]);
    assert_eq!(machine.states(), ["mint:healthy", "tea:missing"]);

    machine.ok("add ./src/tea --yes");
    machine.ok("fsck");
    machine.ok("sync --yes");
    assert_eq!(machine.contents("out/tea"), machine.contents("src/tea"));
}

#[test]
fn the_last_intact_copy_is_stored_again_before_it_is_removed() {
    let machine = with_a_damaged_object();
    machine.ok("remove tea --sync --yes");
    machine.ok("undo --yes");
    assert_eq!(machine.contents("out/tea"), machine.contents("src/tea"));
}

#[test]
fn a_truncated_pack_is_an_error_and_no_copy_is_touched() {
    let machine = Machine::deployed();
    let (name, (_, bytes)) = machine.contents("home/store/packs").pop_first().unwrap();
    let path = format!("home/store/packs/{}", name.with_slashes());
    machine.delete(&path);
    machine.write(path, &bytes[..bytes.len() / 2]);
    let before = machine.contents("out");
    assert_eq!(machine.error("sync --force --yes"), "damaged");
    assert_eq!(
        column(&machine.json(1, "fsck")["problems"], "code")[0],
        "pack"
    );
    assert_eq!(machine.contents("out"), before);
}

#[test]
fn mistakes_name_the_cause_and_the_next_step() {
    let machine = Machine::deployed();
    machine.write("file", "");
    machine.write("empty/README.md", "");
    machine.link("dangling", "nowhere");
    for (command, code, hint) in [
        ("add ./missing", "source-unavailable", "check the path"),
        ("add ./file", "source-unavailable", "zip"),
        ("add ./empty", "not-found", "SKILL.md"),
        ("add ./src --skill tee", "not-found", "did you mean `tea`"),
        ("add ./src --all --as one", "invalid-input", "--skill"),
        (
            "add ./src --all --to claude-cod",
            "not-found",
            "did you mean `claude-code`",
        ),
        (
            "add ./src --all --to ./file/out",
            "invalid-input",
            "another target",
        ),
        (
            "add ./src --all --to ./dangling",
            "invalid-input",
            "remove the link",
        ),
        (
            "add ./src --all --to eve",
            "invalid-input",
            "./agent/skills",
        ),
        ("show mnt", "not-found", "did you mean `mint`"),
        ("sync sage", "not-found", "skillstow list"),
        ("sync --to codex", "not-found", "--to"),
        ("remove tea --from codex", "not-found", "target list"),
        ("restore HEAD~9", "not-found", "skillstow log"),
        ("undo 9", "not-found", "--operations"),
        ("list --home ./file", "invalid-input", "--home"),
        ("accept", "usage", "--help"),
    ] {
        let error = &machine.json(2, &format!("{command} --yes"))["error"];
        assert_eq!(error["code"], code, "{command}");
        assert!(text(&error["hint"]).contains(hint), "{command}: {error}");
    }
}

#[test]
fn settings_are_read_as_people_save_them_and_keep_their_comments() {
    let machine = Machine::deployed();
    let settings = machine.read("home/settings.toml");
    machine.write(
        "home/settings.toml",
        format!("\u{feff}\n# mine\nlater = 1\n{settings}").replace('\n', "\r\n"),
    );
    machine.ok("add ./src/tea --to ./second --yes");
    assert_eq!(
        pairs(
            &machine.json(0, "status")["targets"][1]["skills"],
            "id",
            "state"
        ),
        ["tea:healthy"]
    );
    assert!(
        machine.read("home/settings.toml").contains("# mine")
            && machine.read("home/settings.toml").contains("later = 1")
    );

    machine.write("home/settings.toml", "\nprofile = \n");
    machine.run("status").exits(2).says("line 2");
}

#[test]
fn nothing_is_pruned_for_want_of_knowing_what_is_wanted() {
    let faults: [fn(&Machine); 3] = [
        |machine| machine.delete("home/store/head"),
        |machine| machine.delete("home/settings.toml"),
        |machine| {
            machine.write(
                "home/settings.toml",
                machine
                    .read("home/settings.toml")
                    .replace("default", "typo"),
            );
        },
    ];
    for fault in faults {
        let machine = Machine::deployed();
        fault(&machine);
        assert_ne!(machine.run("sync --force --yes").code, Some(0));
        assert_eq!(machine.body("out/tea"), "one");
    }
}

#[test]
fn a_damaged_record_costs_one_skill() {
    let machine = Machine::deployed();
    // Too long to share a frame, and too random to compress.
    let note: String = noise(3, 150_000)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    machine.ok("pool checkout ./pool --yes");
    machine.write(
        "pool/records/tea.toml",
        format!("note = '{note}'\n{}", machine.read("pool/records/tea.toml")),
    );
    machine.ok("commit --yes");
    machine.ok("pool detach");
    let packs = machine.contents("home/store/packs");
    machine.damage(
        &packs
            .values()
            .map(|(_, bytes)| bytes)
            .max_by_key(|bytes| bytes.len())
            .unwrap()[100_000..100_032],
    );

    machine.delete("out/mint");
    assert_eq!(machine.needs("sync --yes"), ["damaged"]);
    assert_eq!(machine.states(), ["mint:healthy", "tea:unavailable"]);
    machine.run("fsck").exits(1).prints("files of `tea`");
    machine.ok("add ./src --skill tea --to ./out --yes");
    machine.ok("status --check");
}
