//! `[skills]` in `skillstow.toml`.

use super::COPIES;
use crate::harness::Machine;

fn with_kit() -> Machine {
    let machine = Machine::new();
    for tag in ["v1.0.0", "v1.1.0", "v2.0.0"] {
        machine.tag_release("kit", tag, &["tea", "mint"]);
    }
    machine
}

#[test]
fn editing_the_file_and_locking_works_as_in_cargo_and_leaves_the_catalog_alone() {
    let machine = with_kit();
    let declare = |range: &str| {
        machine.project_file(&format!(
            "[skills]\ntea = 'acme/kit#{range}'\n[targets.codex]"
        ));
    };
    declare("~1.0");
    assert_eq!(machine.needs("@app sync --yes"), ["unpinned"; 2]);
    machine.all(&["@app lock", "@app sync --locked"]);
    assert_eq!(
        [
            machine.body(&format!("{COPIES}/tea")),
            machine.body("app/.agents/skills/tea")
        ],
        ["v1.0.0"; 2]
    );

    declare("^1");
    assert_eq!(machine.needs("@app lock --check"), ["lock-outdated"]);
    assert_eq!(machine.needs("@app sync --locked --yes"), ["lock-outdated"]);
    machine.ok("@app lock --offline --yes");
    assert!(machine.lock().contains("ref = \"^1\"\ntag = \"v1.0.0\""));
    machine.ok("@app lock --upgrade --yes");
    assert!(machine.lock().contains("tag = \"v1.1.0\""));
    declare("^2");
    machine.all(&["@app lock", "@app lock --check"]);
    assert!(machine.lock().contains("tag = \"v2.0.0\""));

    machine.project_file("[skills]");
    machine.ok("@app lock --yes");
    assert!(machine.pinned().is_empty() && machine.lifecycles().is_empty());
}

#[test]
fn a_declaration_wins_over_the_catalog_and_may_rename_or_name_a_folder() {
    let machine = with_kit();
    machine.skill("src/tea", "mine");
    machine.all(&[
        "add ./src --to ./out",
        "add acme/kit --skill mint",
        "source pin acme/kit v1.0.0",
    ]);
    machine.skill("app/own/sage", "ours");
    machine.project_file("[skills]\ntea = 'acme/kit'\nsage = './own/sage'\nherb = { source = 'acme/kit', version = '=1.1.0', path = 'skills/mint' }");
    let head = machine.head();
    machine.all(&["@app lock", "@app lock --check", "@app sync --locked"]);
    assert_eq!(
        ["tea", "sage", "herb"].map(|id| machine.body(&format!("{COPIES}/{id}"))),
        ["v2.0.0", "ours", "v1.1.0"]
    );
    assert!(
        machine
            .read(&format!("{COPIES}/herb/SKILL.md"))
            .contains("name: herb")
    );
    assert_eq!(machine.head(), head);
}

#[test]
fn commands_keep_the_declarations_true() {
    let machine = with_kit();
    machine.project_file("[skills]\ntea = 'acme/kit#^1' # for all");
    machine.all(&[
        "@app lock",
        "@app add acme/kit#v2.0.0 --skill mint --project --to codex",
        "@app sync --locked",
    ]);
    assert!(
        machine
            .read("app/skillstow.toml")
            .contains("# for all\nmint = \"acme/kit#v2.0.0\"")
    );
    assert_eq!(machine.listing("app/.agents/skills"), ["mint", "tea"]);
    assert_eq!(machine.listing(COPIES), ["tea"]);

    machine.all(&[
        "@app remove tea --from codex --project",
        "@app remove mint --from codex --project",
        "@app sync --locked",
    ]);
    assert!(
        machine.listing("app/.agents/skills").is_empty()
            && !machine.read("app/skillstow.toml").contains("mint")
    );
    machine.all(&["@app remove tea --project", "@app lock --check"]);
    assert!(!machine.read("app/skillstow.toml").contains("tea"));
}

#[test]
fn a_declaration_that_cannot_hold_is_an_error_that_names_its_skill() {
    let machine = with_kit();
    for source in [
        "'../outside'",
        "'https://user:hunter2@example.com/a/b.git'",
        "'https://example.com/a.zip'",
        "'acme/kit#^9'",
        "{ source = 'acme/kit', path = 'nowhere' }",
        "3",
    ] {
        machine.project_file(&format!("[skills]\ntea = {source}"));
        let run = machine.run("@app lock --yes").exits(2);
        assert!(
            (run.stderr.contains("tea") || run.stderr.contains("line 2"))
                && !run.stderr.contains("hunter2"),
            "{}",
            run.stderr
        );
        assert!(!machine.exists("app/skillstow.lock"));
    }
    machine.write("app/skillstow.toml", "[skills]\ntea = 'acme/kit'\n");
    machine
        .run("@app lock --yes")
        .exits(2)
        .says("[targets.claude-code]");
}

#[test]
fn declarations_and_rules_of_both_branches_survive_a_merge() {
    let machine = with_kit();
    let commit = |top: &str| {
        machine.project_file(top);
        machine.ok("@app lock --yes");
        machine.commit("app");
    };
    commit("[skills]\ntea = 'acme/kit#~1.0'");
    machine.git("app", "switch -qc other");
    commit("allowed-sources = ['acme']\n[skills]\ntea = 'acme/kit#^2'");
    machine.git("app", "switch -q main");
    commit("[skills]\ntea = 'acme/kit#~1.0'\nmint = 'acme/kit#^1'");
    machine
        .program("git")
        .current_dir(machine.path("app"))
        .args(["merge", "other"])
        .output()
        .unwrap();
    assert!(machine.read("app/skillstow.toml").contains("<<<<<<<"));
    machine.all(&["@app lock", "@app sync --locked"]);
    assert_eq!(
        ["tea", "mint"].map(|id| machine.body(&format!("{COPIES}/{id}"))),
        ["v2.0.0", "v1.1.0"]
    );
    assert!(
        machine
            .read("app/skillstow.toml")
            .contains("allowed-sources")
    );
}

#[test]
fn a_declared_skill_that_is_gone_is_not_replaced_by_the_one_that_is_left() {
    let machine = with_kit();
    machine.project_file("[skills]\nmint = 'acme/kit#^2'");
    machine.ok("@app lock --yes");
    machine.delete("forge/acme/kit/skills/mint");
    machine.tag_release("kit", "v3.0.0", &["tea"]);
    machine.project_file("[skills]\nmint = 'acme/kit#^3'");
    machine
        .run("@app lock --yes")
        .exits(2)
        .says("has no skill `mint`");

    machine.write("app/skillstow.lock", machine.lock().replace("^2", "^3"));
    assert_eq!(machine.needs("@app lock --check"), ["lock-outdated"]);
}

#[test]
fn one_tag_is_never_pinned_at_two_commits_and_each_ref_moves_by_itself() {
    let machine = with_kit();
    machine.project_file("[skills]\ntea = 'acme/kit#v1.0.0'\nmint = 'acme/kit#~1.1'");
    machine.ok("@app lock --yes");
    machine
        .run("@app outdated --project")
        .exits(1)
        .says("update 'acme/kit#v2.0.0' tea --project");
    assert_eq!(
        machine.error("@app update acme/kit#v2.0.0 --project --yes"),
        "invalid-input"
    );
    machine.ok("@app update acme/kit#v2.0.0 tea --project --yes");
    assert!(
        machine
            .read("app/skillstow.toml")
            .contains("mint = 'acme/kit#~1.1'")
    );

    machine.tag_release("kit", "v2.0.0", &["sage"]);
    machine.project_file("[skills]\ntea = 'acme/kit#v2.0.0'\nsage = 'acme/kit#v2.0.0'");
    assert_eq!(machine.needs("@app lock --yes"), ["tag-moved"]);
}
