use crate::harness::{Machine, column, pairs, text};
use crate::system::PathText as _;

const STUBS: &str = "[targets.claude-code]\nmode = \"stub\"\n";

/// The folder that a stub points into.
#[track_caller]
fn real(machine: &Machine, stub: &str) -> String {
    machine
        .read(&format!("{stub}/SKILL.md"))
        .split('`')
        .find_map(|part| part.strip_suffix("/SKILL.md"))
        .unwrap()
        .into()
}

fn faults(machine: &Machine) -> Vec<String> {
    let mut outputs = pairs(
        &machine.json(0, "@work status")["project"]["outputs"],
        "path",
        "state",
    );
    outputs.retain(|output| !output.ends_with(":ok"));
    outputs
}

fn project() -> Machine {
    let machine = Machine::new();
    machine.write("forge/acme/kit/tea/SKILL.md", "---\nname: tea\n# Why.\ndescription: \"Brew @this | [x](y).\"\nmodel: small\n---\nSteep $ARGUMENTS.\n");
    machine.write("forge/acme/kit/tea/notes/a.md", "a\n");
    machine.skill("forge/acme/kit/mint", "one");
    machine.commit("forge/acme/kit");
    machine.write("work/skillstow.toml", STUBS);
    machine
}

#[test]
fn a_stub_has_the_real_frontmatter_and_points_at_a_verified_copy() {
    let machine = project();
    machine.all(&["@work add acme/kit --all --project"]);
    let (stub, folder) = (
        machine.read("work/.claude/skills/tea/SKILL.md"),
        real(&machine, "work/.claude/skills/tea"),
    );
    assert!(
        stub.starts_with(
            "---\nname: tea\n# Why.\ndescription: \"Brew @this | [x](y).\"\nmodel: small\n---\n"
        ) && !stub.contains("Steep")
    );
    assert!(
        stub.contains("$ARGUMENTS")
            && !machine
                .read("work/.claude/skills/mint/SKILL.md")
                .contains("$ARGUMENTS")
    );
    assert!(
        folder.starts_with(&machine.path("home").with_slashes())
            && machine.contents(&folder) == machine.contents("forge/acme/kit/tea")
    );
    assert!(machine.read("work/.skillstow/index.md").contains(&format!(
        "- **tea**: Brew \\@this \\| \\[x\\](y).\n  `{folder}/SKILL.md`"
    )));

    machine.git("work", "init -q");
    machine.git("work", "add -A");
    assert_eq!(
        machine.git("work", "ls-files"),
        ".gitignore\nAGENTS.md\nskillstow.lock\nskillstow.toml"
    );
    for name in machine.git("work", "ls-files").lines() {
        assert!(
            !machine
                .read(&format!("work/{name}"))
                .contains(&machine.root.with_slashes()),
            "{name}"
        );
    }
    assert!(machine.read("work/AGENTS.md").contains("is missing, stop"));
    assert!(
        machine
            .read("work/.claude/settings.local.json")
            .contains(&format!(
                "\"Read(/{}/**)\"",
                machine.path("home/copies").with_slashes()
            ))
    );
    assert_eq!(
        machine.json(0, "@work sync --locked --yes")["applied"],
        false
    );

    machine.write(format!("{folder}/notes/a.md"), "mine");
    machine.delete(&real(&machine, "work/.claude/skills/mint"));
    assert_eq!(
        faults(&machine),
        [".claude/skills/mint:missing", ".claude/skills/tea:stale"]
    );
    machine.ok("@work sync --yes").says("had been changed");
    machine.ok("@work status --check --verify");
    assert!(
        machine
            .contents("home/copies/edited")
            .values()
            .any(|(_, bytes)| bytes == b"mine")
    );
}

#[test]
fn two_projects_keep_their_own_versions_through_gc() {
    let machine = project();
    machine.write("other/skillstow.toml", STUBS);
    machine.all(&["@work add acme/kit --skill mint --project"]);
    machine.skill("forge/acme/kit/mint", "two");
    machine.commit("forge/acme/kit");
    machine.all(&[
        "@other add acme/kit --skill mint --project",
        "remove mint",
        "gc --older-than 0s",
    ]);
    let folders =
        ["work", "other"].map(|project| real(&machine, &format!("{project}/.claude/skills/mint")));
    assert_eq!(
        folders.each_ref().map(|folder| machine.body(folder)),
        ["one", "two"]
    );
    machine.all(&[
        "@work update --project --accept --sync",
        "gc --older-than 0s",
    ]);
    assert!(
        !machine.exists(&folders[0]) && real(&machine, "work/.claude/skills/mint") == folders[1]
    );

    // Another machine, or a home that has moved.
    let mate = machine.peer("b");
    machine.delete("work/.claude/skills");
    mate.ok("@work list").says("run `skillstow sync`");
    mate.ok("@work sync --locked --yes");
    assert!(!mate.ok("@work list").stderr.contains("stubs"));
    let settings = machine.read("work/.claude/settings.local.json");
    assert!(settings.contains("home-b/copies") && settings.matches("Read(").count() == 1);
}

#[test]
fn the_read_rule_leaves_the_users_empty_settings_as_they_were() {
    let machine = project();
    let settings = "work/.claude/settings.local.json";
    machine.write("work/skillstow.toml", "[targets.claude-code]\n");
    machine.all(&["@work add acme/kit --all --project"]);
    let plain = machine.read("work/skillstow.toml");
    for original in ["{}\n", r#"{"permissions": {"allow": []}}"#] {
        machine.write(settings, original);
        let stubbed = plain.replace("claude-code]", "claude-code]\nmode = \"stub\"");
        machine.write("work/skillstow.toml", stubbed);
        machine.ok("@work sync --yes");
        assert!(machine.read(settings).contains("Read("));
        machine.write("work/skillstow.toml", &plain);
        machine.ok("@work sync --yes");
        assert_eq!(machine.read(settings), original);
    }
}

#[test]
fn every_edit_is_only_our_part_and_goes_with_the_last_stub() {
    let machine = project();
    machine.write("work/skillstow.toml", "[targets.claude-code]\n");
    machine.write("work/AGENTS.md", "\u{feff}# Mine\r\nNo last line end");
    machine.link("work/CLAUDE.md", "AGENTS.md");
    machine.write("work/.gitignore", "target\n");
    machine.write(
        "work/.claude/settings.local.json",
        "\u{feff}{\n  // mine\n  \"permissions\": {\n    \"allow\": [\"Bash(ls)\"]\n  }\n}\n",
    );
    machine.all(&["@work add acme/kit --all --project"]);
    let (plain, visible) = (machine.read("work/skillstow.toml"), || {
        let mut files = machine.contents("work");
        files.retain(|path, _| {
            !path.iter().any(|name| name == ".skillstow") || path.ends_with("index.md")
        });
        files
    });
    let before = visible();
    machine.write("work/skillstow.toml", format!("{plain}mode = \"stub\"\n"));
    machine.ok("@work log").says("stubs do not match");
    assert_eq!(
        faults(&machine),
        [
            ".claude/skills/mint:stale",
            ".claude/skills/tea:stale",
            ".skillstow/index.md:missing",
            "AGENTS.md:missing",
            ".gitignore:missing",
            ".claude/settings.local.json:missing"
        ]
    );
    machine.all(&["@work sync", "@work status --check"]);
    assert!(
        machine
            .read("work/AGENTS.md")
            .starts_with("\u{feff}# Mine\r\nNo last line end\r\n<!-- skillstow: begin -->\r\n")
    );

    machine.write(
        "work/AGENTS.md",
        machine.read("work/AGENTS.md").replace("stop", "go on"),
    );
    assert_eq!(faults(&machine), ["AGENTS.md:stale"]);
    machine
        .run("@work status --check")
        .exits(1)
        .prints("AGENTS.md");
    machine.write("work/skillstow.toml", plain);
    assert_eq!(
        faults(&machine),
        [
            ".skillstow/index.md:extra",
            "AGENTS.md:extra",
            ".gitignore:extra",
            ".claude/settings.local.json:extra"
        ]
    );
    machine.delete("work/.skillstow/index.md");
    machine.all(&["@work sync"]);
    assert!(visible() == before);
}

#[test]
fn what_is_not_ours_or_is_malformed_stays_and_the_rest_is_done() {
    let machine = project();
    let broken = "{\n  \"a\": 1,\n  oops\n}";
    machine.write("work/.claude/settings.local.json", broken);
    machine.write("work/.skillstow/index.md", "mine");
    machine.write("elsewhere.md", "mine");
    machine.link("work/AGENTS.md", machine.path("elsewhere.md"));
    machine.skill("work/.claude/skills/mint", "mine");
    machine
        .run("@work add acme/kit --all --project --yes")
        .exits(1)
        .says("settings.local.json` was left as it is: line 3");
    assert_eq!(
        faults(&machine),
        [
            ".claude/skills/mint:foreign",
            ".skillstow/index.md:foreign",
            "AGENTS.md:foreign",
            ".claude/settings.local.json:foreign"
        ]
    );
    assert_eq!(
        [
            "work/.claude/settings.local.json",
            "work/.skillstow/index.md",
            "elsewhere.md"
        ]
        .map(|path| machine.read(path)),
        [broken, "mine", "mine"]
    );
    assert_eq!(
        machine.body(&real(&machine, "work/.claude/skills/tea")),
        "Steep $ARGUMENTS."
    );
}

#[test]
fn an_edited_copy_is_not_replaced_by_a_stub_and_its_files_are_named() {
    let machine = Machine::deployed();
    machine.write("out/tea/notes/a.md", "mine");
    machine.write("out/tea/new.md", "mine");
    machine
        .run("target set ./out --mode stub --sync --yes")
        .exits(1)
        .says("new.md, notes/a.md");
    assert_eq!(machine.states(), ["mint:healthy", "tea:drifted"]);
    machine.all(&["capture tea --sync"]);
    assert_eq!(
        (
            machine.contents("out/tea").len(),
            machine.read(&format!("{}/new.md", real(&machine, "out/tea")))
        ),
        (1, "mine".into())
    );
    machine.all(&["target set ./out --mode copy --sync"]);
    assert_eq!(machine.read("out/tea/notes/a.md"), "mine");
}

#[test]
fn a_library_is_one_pin_laid_out_whole_with_a_stub_for_each_skill() {
    let machine = project();
    machine.write("forge/acme/lib/SKILL.md", "---\nname: lib\ndescription: All of it.\nmetadata:\n  library: root\n  entry-points: notes/start.md gone.md ../x\n---\n");
    machine.write("forge/acme/lib/notes/start.md", "shared");
    machine.skill(
        "forge/acme/lib/skills/sage",
        "See [this](../../notes/start.md).",
    );
    machine.skill("forge/acme/lib/skills/mint", "the library's");
    machine.commit("forge/acme/lib");
    machine.all(&["@work add acme/kit --skill mint --project"]);
    machine
        .ok("@work add acme/lib --all --project --yes")
        .says("another skill has that name");
    assert_eq!(
        machine
            .read("work/skillstow.lock")
            .matches("[skills.")
            .count(),
        2
    );
    assert_eq!(
        column(
            &machine.json(0, "@work status")["targets"][0]["skills"],
            "id"
        ),
        ["lib", "mint", "sage"]
    );
    assert_eq!(
        machine.read(&format!(
            "{}/../../notes/start.md",
            real(&machine, "work/.claude/skills/sage")
        )),
        "shared"
    );
    assert_eq!(
        machine.body(&real(&machine, "work/.claude/skills/mint")),
        "one"
    );
    let index = machine.read("work/.skillstow/index.md");
    assert!(
        index.matches("Entry point").count() == 1
            && index.contains(&format!(
                "{}/lib/notes/start.md",
                text(&machine.json(0, "show lib")["tree"])
            ))
    );
    machine.all(&["@work remove lib --project --sync"]);
    assert!(!machine.exists("work/.claude/skills/sage") && faults(&machine).is_empty());
}

#[test]
fn an_instruction_file_that_we_create_hides_none_of_the_projects_own() {
    let machine = project();
    machine.write("work/AGENTS.md", "Use tabs.\n");
    machine.ok("@work add acme/kit --all --project --yes");
    assert!(!machine.exists("work/CLAUDE.md"));
    let agents = machine.read("work/AGENTS.md");
    machine.write("work/CLAUDE.md", agents.replace("Use tabs.\n", ""));
    assert_eq!(faults(&machine), ["CLAUDE.md:extra"]);
    machine.ok("@work sync --yes");
    assert!(!machine.exists("work/CLAUDE.md"));

    let machine = project();
    machine.write("work/CLAUDE.md", "Use tabs.\n");
    machine.ok("@work add acme/kit --all --project --yes");
    assert!(
        machine
            .read("work/CLAUDE.md")
            .contains(".skillstow/index.md")
    );
    assert!(!machine.exists("work/AGENTS.md") && faults(&machine).is_empty());

    machine.write(
        "work/skillstow.toml",
        machine
            .read("work/skillstow.toml")
            .replace("claude-code", "codex"),
    );
    machine.ok("@work sync --yes");
    assert!(
        machine
            .read("work/AGENTS.md")
            .contains("instructions are in `CLAUDE.md`")
    );
    assert!(faults(&machine).is_empty());
}
