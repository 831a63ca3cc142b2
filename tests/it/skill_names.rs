//! A skill's frontmatter name, typed where a command takes its id.

use crate::harness::{Machine, Run, manifest, text};

/// Has the skills `sdk` and `writing`, whose names are no ids, and `tea`, all deployed to `out`.
fn with_named_skills() -> Machine {
    let machine = Machine::new();
    machine.write("src/sdk/SKILL.md", manifest("Build SDK", "one"));
    machine.write("src/writing/SKILL.md", manifest("写作", "one"));
    machine.skill("src/tea", "one");
    machine.ok("add ./src --all --to ./out --yes");
    machine
}

fn shown_id(machine: &Machine, typed: &str) -> String {
    text(&machine.json(0, &format!("show {typed}"))["id"])
}

#[test]
fn commands_take_a_name_for_an_id() {
    let machine = with_named_skills();
    let id = shown_id(&machine, "写作");
    for command in ["show", "why", "status", "log", "diff"] {
        assert_eq!(
            machine.json(0, &format!("{command} 写作")),
            machine.json(0, &format!("{command} {id}"))
        );
    }
    Run::of(machine.command("show").arg("Build SDK"))
        .exits(0)
        .prints("sdk");

    machine.all(&[
        "hold 写作 tea",
        "set create prose --skill=写作",
        "sync 写作",
    ]);
    assert_eq!(machine.json(0, &format!("show {id}"))["held"], true);
    machine.ok("set show prose").prints(&id);
    let tree = text(&machine.json(0, "show 写作")["tree"]);
    machine.ok("revoke 写作 --dry-run").prints(&tree[..12]);

    machine.ok("remove 写作 --sync --yes");
    assert!(!machine.exists(&format!("out/{id}")));
    machine
        .run("show 写作")
        .exits(2)
        .says("no skill has that name");
    machine.ok("log 写作").prints("Remove");
    machine.ok("restore HEAD~1 写作 --yes");
    assert_eq!(shown_id(&machine, "写作"), id);
}

#[test]
fn a_name_that_upstream_has_changed_is_found_while_it_waits_and_after() {
    let machine = with_named_skills();
    machine.write("src/tea/SKILL.md", manifest("chai", "two"));
    machine.all(&["update", "accept chai --sync"]);
    assert_eq!(machine.body("out/tea"), "two");
    assert_eq!(shown_id(&machine, "chai"), "tea");

    // A new id is taken as it is typed, and from then on wins over the name.
    machine.skill("other/mint", "one");
    machine.ok("add ./other --skill mint --as chai --yes");
    assert_eq!(shown_id(&machine, "chai"), "chai");
    machine.run("show mint").exits(2).says("no skill `mint`");

    // In history, it still does once it has been removed.
    machine.all(&["remove chai", "restore HEAD~1 chai"]);
    assert_eq!(shown_id(&machine, "chai"), "chai");
}

#[test]
fn a_name_of_several_skills_is_an_error_that_lists_them() {
    for name in ["herbs", "Herbs"] {
        let machine = Machine::new();
        machine.skill("src/mint", "one");
        machine.skill("src/sage", "one");
        machine.ok("add ./src --all --to ./out --yes");
        machine.write("src/mint/SKILL.md", manifest(name, "mint"));
        machine.write("src/sage/SKILL.md", manifest(name, "sage"));
        machine.ok("update --accept --yes");
        let before = machine.head();
        machine
            .run(&format!("remove {name} --yes"))
            .exits(2)
            .says("`mint`, `sage`");
        assert_eq!(machine.head(), before);
    }
}

#[test]
fn a_fork_does_not_make_the_name_of_its_original_ambiguous() {
    let machine = with_named_skills();
    let id = shown_id(&machine, "写作");
    machine.ok("fork 写作 mine --yes");
    assert_eq!(shown_id(&machine, "写作"), id);
}

#[test]
fn a_projects_pins_are_found_by_name() {
    let machine = Machine::new();
    machine.write("forge/o/r/writing/SKILL.md", manifest("写作", "one"));
    machine.skill("forge/o/r/tea", "one");
    machine.commit("forge/o/r");
    machine.write("app/README.md", "");
    machine.commit("app");
    machine.ok("@app add o/r --all --project --to claude-code --yes");

    let teammate = machine.peer("teammate");
    teammate.all(&["@app sync", "@app remove 写作 --project --sync"]);
    let lock = machine.read("app/skillstow.lock");
    assert!(lock.contains("tea") && !lock.contains("writing"), "{lock}");
}

#[test]
fn another_mistake_beside_a_name_is_the_one_that_is_reported() {
    let machine = with_named_skills();
    machine.run("show 写作 --colour").exits(2).says("--colour");
    machine
        .run("fork tea 写作 --yes")
        .exits(2)
        .says("not a valid skill id");
}
