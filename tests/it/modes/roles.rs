use crate::harness::Machine;

fn with_role(machine: &Machine, folder: &str, metadata: &str) {
    let name = folder.rsplit('/').next().unwrap();
    machine.write(
        format!("{folder}/SKILL.md"),
        format!("---\nname: {name}\ndescription: A.\nmetadata: {{{metadata}}}\n---\n{metadata}\n"),
    );
}

fn library() -> Machine {
    let machine = Machine::new();
    for (name, metadata) in [
        ("maker", "disco-role: meta"),
        ("plain", "role: specialist"),
        ("both", "skill-role: shared"),
        ("odd", "skill-role: [meta]"),
    ] {
        with_role(&machine, &format!("src/{name}"), metadata);
    }
    machine.all(&[
        "add ./src --all --to ./all --to ./meta --to ./work",
        "target set ./meta --skill-role meta",
        "target set ./work --skill-role operating --sync",
    ]);
    machine
}

#[test]
fn a_target_takes_its_role_and_the_shared_and_a_source_can_overrule() {
    let machine = library();
    assert_eq!(
        [machine.listing("meta"), machine.listing("work")],
        [["both", "maker"], ["both", "plain"]]
    );
    assert_eq!(machine.listing("all").len(), 4);
    machine.ok("why odd").prints("its role is invalid");
    machine
        .ok("source role ./src meta --sync --yes")
        .prints("odd");
    assert_eq!(
        (machine.listing("meta").len(), machine.listing("work").len()),
        (4, 0)
    );
    machine.all(&["source role ./src --sync"]);
    assert_eq!(machine.listing("work"), ["both", "plain"]);
}

#[test]
fn a_skill_that_is_filtered_out_takes_no_name() {
    let machine = library();
    with_role(&machine, "other/maker", "skill-role: operating");
    machine.all(&["add ./other --all --on-conflict rename --to ./all --to ./meta --to ./work"]);
    assert_eq!(
        ["meta/maker", "work/maker", "all/maker-2"].map(|copy| machine.body(copy)),
        [
            "disco-role: meta",
            "skill-role: operating",
            "skill-role: operating"
        ]
    );
    assert!(!machine.exists("work/maker-2") && !machine.exists("meta/maker-2"));
    machine.write("work/maker/more.md", "mine");
    machine.all(&["capture --all --sync", "status --check"]);
    assert!(machine.exists("all/maker-2/more.md") && !machine.exists("all/maker/more.md"));
}

#[test]
fn a_graph_arrives_whole_or_not_at_all() {
    let machine = library();
    machine.all(&["record edit plain --requires maker --sync"]);
    assert_eq!(machine.listing("work"), ["both"]);

    machine.skill("new/maker", "someone else's");
    assert_eq!(
        machine.needs("add ./src --skill plain --skill both --to ./new --yes"),
        ["requirement", "foreign"]
    );
    assert_eq!(machine.listing("new"), ["both", "maker"]);

    machine.write("project/skillstow.toml", "[targets.codex]\n");
    machine.all(&["@project add ../src --skill plain --project"]);
    assert_eq!(
        machine.listing("project/.agents/skills"),
        ["maker", "plain"]
    );
    assert_eq!(
        machine.needs("@project remove maker --project --yes"),
        ["invalid"]
    );

    let file = machine.read("project/skillstow.toml");
    machine.write(
        "project/skillstow.toml",
        format!("{file}skill-role = \"operating\"\n"),
    );
    machine.delete("project/.agents");
    machine.peer("b").ok("@project sync --locked --yes");
    assert!(!machine.exists("project/.agents/skills/plain"));
}

#[test]
fn a_source_s_role_reaches_the_skills_in_its_library() {
    let machine = Machine::new();
    with_role(&machine, "lib", "library: root");
    with_role(&machine, "lib/skills/inner", "");
    machine.all(&[
        "add ./lib --all --to ./out",
        "source role ./lib meta",
        "target set ./out --mode stub --skill-role meta --sync",
    ]);
    assert_eq!(machine.listing("out"), ["inner", "lib"]);
    assert_eq!(machine.needs("eject --yes"), ["stubs"]);
}

#[test]
fn a_project_s_filter_needs_no_catalog() {
    let machine = library();
    with_role(&machine, "other/given", "");
    machine.write(
        "project/skillstow.toml",
        "[targets.codex]\nskill-role = \"meta\"\n",
    );
    machine.all(&[
        "add ./other --all",
        "source role ./other meta",
        "@project add ../src --all --project --no-sync",
        "@project add ../other --all --project --no-sync",
    ]);
    machine.peer("b").ok("@project sync --locked --yes");
    assert_eq!(
        machine.listing("project/.agents/skills"),
        ["both", "given", "maker"]
    );
}
