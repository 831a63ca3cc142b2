//! The layouts that real repositories have. Each is read as a folder and as a git repository.

use serde_json::Value;

use crate::harness::{Machine, column, manifest, pairs};

/// Adds all of `forge/o/r` both ways, checks that they agree, and returns the folder's report.
#[track_caller]
fn add_both_ways(machine: &Machine, code: i32) -> Value {
    machine.commit("forge/o/r");
    machine.json(
        code,
        "add o/r --all --to ./from-git --home ./git-home --yes",
    );
    let report = machine.json(code, "add ./forge/o/r --all --to ./out --yes");
    let trees = |home| {
        pairs(
            &machine.json(0, &format!("list --home {home}"))["skills"],
            "id",
            "tree",
        )
    };
    assert_eq!(trees("home"), trees("git-home"));
    report
}

#[test]
fn skills_are_found_wherever_they_are() {
    let machine = Machine::new();
    for folder in [
        "bare",
        "skills/.picked/dotted",
        "a/b/c/d/e/f/g/h/i/deep",
        "tests/fixtures/fixture",
        "skills/deprecated/retired",
    ] {
        machine.skill(&format!("forge/o/r/{folder}"), "one");
    }
    machine.write("forge/o/r/lower/skill.md", manifest("lower", "one"));
    machine.write("forge/o/r/upper/SKILL.MD", manifest("upper", "one"));
    machine.write("forge/o/r/skills/-Green Tea/SKILL.md", "# No frontmatter\n");
    machine.write("forge/o/r/绿茶/SKILL.md", manifest("绿茶", "one"));
    machine.write("forge/o/r/🍵/SKILL.md", manifest("🍵", "one"));
    machine.write("forge/o/r/.gitignore", "bare/\n");
    machine.write("forge/o/r/docs/NOTES.md", "");
    machine.write("forge/o/r/docs/notes.md", "");
    machine.skill("forge/o/r/node_modules/x/dependency", "one");
    add_both_ways(&machine, 0);

    let skills = &machine.json(0, "list")["skills"];
    let nameless = format!("skill-{:.8}", column(skills, "tree")[7]);
    assert_eq!(
        column(skills, "id"),
        [
            "bare",
            "deep",
            "dotted",
            "green-tea",
            "lower",
            "lu-cha",
            "retired",
            &nameless,
            "upper"
        ]
    );

    machine.write("forge/o/r/🍵/SKILL.md", manifest("🍵", "two"));
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body(&format!("out/{nameless}")), "two");
    assert_eq!(
        machine.json(0, "add ./forge/o/r --all --yes")["applied"],
        false
    );
}

#[test]
fn the_primary_copy_wins_and_the_others_can_be_chosen_by_path() {
    let machine = Machine::new();
    let others = [
        ".claude/skills",
        "a/tests/fixtures",
        "deprecated",
        "docs/fr/skills",
        "plugin/skills",
        "templates",
        "zh-CN/skills",
    ];
    for folder in others.iter().chain(&["skills"]) {
        machine.skill(&format!("forge/o/r/{folder}/tea"), folder);
    }
    let report = add_both_ways(&machine, 0);
    assert_eq!(machine.body("out/tea"), "skills");
    assert_eq!(column(&report["findings"], "rule"), ["duplicate-id"; 6]);
    assert_eq!(column(&report["warnings"], "code"), ["skipped"]);

    machine.ok("add o/r --skill docs/fr/skills/tea --as the --to ./out --yes");
    assert_eq!(machine.body("out/the"), "docs/fr/skills");
}

#[test]
fn a_nested_skill_stays_inside_its_parent_unless_that_is_the_root() {
    let machine = Machine::new();
    machine.write("forge/o/r/SKILL.md", "No name.\n");
    machine.skill("forge/o/r/tea", "one");
    machine.skill("forge/o/r/tea/examples/green", "one");
    let report = add_both_ways(&machine, 0);
    assert_eq!(machine.states(), ["r:healthy", "tea:healthy"]);
    assert!(machine.exists("out/tea/examples/green/SKILL.md") && !machine.exists("out/r/.git"));
    assert!(pairs(&report["findings"], "rule", "file").contains(&"nested-skill:tea".into()));
    assert_eq!(
        pairs(
            &machine.json(0, "add o/r --list")["skills"],
            "id",
            "standing"
        ),
        ["green:nested", "r:primary", "tea:primary"]
    );
    machine.ok("add o/r@green --to ./out --yes");
    assert!(machine.exists("out/green/SKILL.md"));
}

#[test]
fn links_are_aliases_and_copies_have_regular_files() {
    let machine = Machine::new();
    machine.skill("forge/o/r/skills/tea", "one");
    machine.write("forge/o/r/shared/mint.md", manifest("mint", "one"));
    machine.link("forge/o/r/skills/mint/SKILL.md", "../../shared/mint.md");
    machine.link("forge/o/r/skills/chai", "tea");
    machine.link("forge/o/r/.agents/skills", "../skills");
    machine.link("forge/o/r/plugin/tea", "../skills/tea");
    machine.link("forge/o/r/.x/tea/SKILL.md", "../../skills/tea/SKILL.md");
    machine.link("forge/o/r/.x/moved/SKILL.md", "../../moved/SKILL.md");
    machine.link("forge/o/r/skills/tea/web/out", "../out");
    machine.link("forge/o/r/skills/tea/loop", ".");
    let report = add_both_ways(&machine, 0);
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
    assert!(!machine.path("out/mint/SKILL.md").is_symlink());
    assert_eq!(
        pairs(&report["findings"], "rule", "file"),
        [
            "dangling-link:.x/moved/SKILL.md",
            "link-loop:skills/tea/loop",
            "dangling-link:skills/tea/web/out"
        ]
    );
    assert_eq!(
        column(&machine.json(0, "add o/r/plugin --list")["skills"], "path"),
        ["skills/tea"]
    );
}

#[test]
fn a_link_out_of_the_source_costs_that_skill_both_ways() {
    let machine = Machine::new();
    machine.skill("forge/o/r/tea", "one");
    machine.skill("forge/o/outside", "one");
    machine.link("forge/o/r/thief/SKILL.md", "../../outside/SKILL.md");
    assert_eq!(
        column(&add_both_ways(&machine, 1)["needs"], "code"),
        ["blocked"]
    );
    assert_eq!(machine.states(), ["tea:healthy"]);
}

#[test]
#[cfg_attr(windows, ignore = "Windows allows no such name")]
fn oddities_are_warned_of_with_file_and_line_and_the_bytes_are_kept() {
    let machine = Machine::new();
    machine.write(
        "forge/o/r/colon/SKILL.md",
        "---\nname: colon\ndescription: Use when: asked\n---\n",
    );
    machine.write(
        "forge/o/r/mark/SKILL.md",
        format!("\u{feff}{}", manifest("mark", "one")),
    );
    let wide: Vec<_> = format!("\u{feff}{}", manifest("wide", "one"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    machine.write("forge/o/r/wide/SKILL.md", wide);
    machine.skill("forge/o/r/tea", "one");
    machine.write("forge/o/r/tea/aux.md", "");
    machine.write(
        "forge/o/r/tea/cup.png",
        "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    );
    machine.write("forge/o/r/tea/__pycache__/brew.pyc", "");
    machine.write("forge/o/r/tea/e\u{301}.md", "");
    add_both_ways(&machine, 0);

    let run = machine
        .ok("add ./forge/o/r --all --yes")
        .says("colon/SKILL.md:3: the frontmatter is not valid YAML");
    let run = run
        .says("mark/SKILL.md:1: the file begins with a byte-order mark")
        .says("wide/SKILL.md:1: the file is UTF-16");
    run.says("tea/aux.md: Windows")
        .says("tea/cup.png: this is a Git LFS pointer")
        .says("tea/__pycache__: left out");
    assert_eq!(
        column(&machine.json(0, "list")["skills"], "description"),
        [
            "Use when: asked",
            "About mark.",
            "About tea.",
            "About wide."
        ]
    );
    for skill in ["colon", "mark", "wide"] {
        assert_eq!(
            machine.contents(format!("out/{skill}")),
            machine.contents(format!("forge/o/r/{skill}"))
        );
    }
    assert!(machine.exists("out/tea/\u{e9}.md"));
}

#[test]
fn a_reference_that_leaves_the_skill_names_what_is_missing() {
    let machine = Machine::new();
    machine.skill(
        "src/skills/tea",
        "Read `../shared/SKILL.md`,\nand [the list](../../LIST.md). Then `cd ../`.",
    );
    machine.skill("src/skills/shared", "one");
    machine.write("src/LIST.md", "");
    machine
        .ok("add ./src --skill tea --no-deps --dry-run")
        .says("SKILL.md:5: `../shared/SKILL.md` needs the skill `shared`");
    let together = machine.json(0, "add ./src --all --dry-run");
    assert_eq!(
        column(&together["findings"], "message"),
        [
            "`../../LIST.md` is outside the skill, and will not be in its copies; \
          copy `LIST.md` into the skill with `skillstow edit tea`"
        ]
    );
}

#[test]
fn another_homes_copies_in_a_source_are_not_input() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.skill("project/skills/mint", "one");
    machine.ok("add ./src --to ./project/.claude/skills --home ./other --yes");
    machine
        .ok("add ./project --all --yes")
        .says("skillstow deploys to it");
    assert_eq!(machine.lifecycles(), ["mint:candidate"]);
}
