//! Libraries: folders of skills that link to shared files, as Commonplace installs one.

use std::path::{Path, PathBuf};

use super::material;
use crate::harness::{Machine, Run, column};

const ADD: &str = "@app add ../share/kb --library --project --to claude-code --yes";

fn with_library() -> Machine {
    let machine = Machine::new();
    machine.skill(
        "share/kb/steps/write",
        "Read [the style](../../notes/style.md).",
    );
    machine.skill("share/kb/steps/review", "Review.");
    machine.write("share/kb/notes/style.md", "Be plain.\n");
    machine.write("share/kb/notes/README.md", "Start here.\n");
    machine.write("app/README.md", "An app.\n");
    machine.commit("app");
    machine
}

/// Returns the folder of the real skill that a stub points at.
fn real_folder(machine: &Machine, stub: &str) -> PathBuf {
    let text = machine.read(&format!("{stub}/SKILL.md"));
    let (_, rest) = text.split_once("This is only a pointer. Read `").unwrap();
    Path::new(rest.split('`').next().unwrap())
        .parent()
        .unwrap()
        .into()
}

#[test]
fn copies_with_dead_links_lead_to_the_flag() {
    let machine = with_library();
    machine
        .ok("add ./share/kb --all --to claude-code --yes")
        .says("`--library`");
    machine
        .run("doctor")
        .exits(1)
        .prints("../../notes/style.md");
    let add = "add ./share/kb --library --to claude-code";
    machine
        .run(add)
        .exits(2)
        .says("`skillstow remove review write --sync`");
    machine.skill("other", "Another skill.");
    machine.all(&["remove review write --sync", "add ./other --to claude-code"]);
    // That skill would turn into a stub too.
    machine.run(add).exits(2).says("has copies of");

    machine.all(&["remove other --sync", add]);
    let real = real_folder(&machine, "user/.claude/skills/write");
    assert!(real.join("../../notes/style.md").is_file());
    machine.ok("doctor");
}

#[test]
fn nothing_of_a_library_goes_into_the_project() {
    let machine = with_library();
    machine.ok(ADD);
    assert_eq!(
        machine.names_in("app/.claude/skills"),
        ["kb", "review", "write"]
    );
    assert!(
        machine
            .read("app/.skillstow/index.md")
            .contains("notes/README.md")
    );
    assert_eq!(
        machine.git("app", "status --short"),
        "?? .gitignore\n?? AGENTS.md\n?? skillstow.lock\n?? skillstow.toml"
    );
    assert!(!machine.read("app/skillstow.lock").contains("share"));

    // A teammate has the same package somewhere else.
    machine.commit("app");
    machine.git("", "clone -q app theirs");
    machine.delete("theirs/.claude");
    let teammate = machine.peer("b");
    teammate
        .run("@theirs sync --locked --yes")
        .exits(1)
        .says("--library --project");
    machine.write("opt/.keep", "");
    machine.copy_in("share/kb", "opt/kb");
    teammate.ok("@theirs add ../opt/kb --library --project --yes");
    assert_eq!(
        machine.read("theirs/skillstow.lock"),
        machine.read("app/skillstow.lock")
    );
    teammate.ok("@theirs status --check");
}

#[test]
fn the_generated_manifest_never_changes() {
    let machine = with_library();
    machine.ok("add ./share/kb --library --yes");
    assert_eq!(
        machine.ok("show kb --text").stdout,
        "---\nname: kb\ndescription: The files that the skills of kb share. Use it to look something up in kb.\n\
         metadata:\n  library: root\n  entry-points: \"notes/README.md\"\n---\n\n\
         This folder holds the skills of kb, and the files that they link to.\n\n- [notes/README.md](notes/README.md)\n"
    );
}

#[test]
fn its_skills_can_be_chosen_and_chosen_again() {
    let machine = with_library();
    machine.ok(&format!("{ADD} --skill write"));
    assert_eq!(machine.names_in("app/.claude/skills"), ["write"]);
    machine.ok("@app status --check");
    machine.ok(&format!("{ADD} --exclude write"));
    assert_eq!(machine.names_in("app/.claude/skills"), ["review"]);
    machine.ok("@app status --check");
    assert_eq!(machine.error(&format!("{ADD} --skill absent")), "not-found");

    machine.ok("add ./share/kb --library --skill write --to codex --yes");
    machine.ok("target set codex --omit review --remove --sync --yes");
    assert_eq!(machine.names_in("user/.agents/skills"), ["review", "write"]);
}

#[test]
fn status_notices_an_upgrade_of_the_package() {
    let machine = with_library();
    machine.ok(ADD);
    machine.write("share/kb/notes/style.md", "Be brief.\n");
    machine.skill("share/kb/steps/plan", "Plan.");
    machine.delete("share/kb/steps/review");
    let status = machine.json(1, "@app status --check");
    assert_eq!(column(&status["changed_libraries"], "id"), ["kb"]);

    machine.ok("@app update kb --project --sync --yes");
    machine.ok("@app status --check");
    assert_eq!(
        machine.names_in("app/.claude/skills"),
        ["kb", "plan", "write"]
    );
    let real = real_folder(&machine, "app/.claude/skills/write");
    assert_eq!(
        fs_err::read_to_string(real.join("../../notes/style.md")).unwrap(),
        "Be brief.\n"
    );
}

#[test]
fn status_notices_that_the_package_has_moved() {
    let machine = with_library();
    machine.ok(ADD);
    machine.rename("share", "newer");
    let status = machine.run("@app status --check").exits(1).stdout;
    let hint = status
        .split('`')
        .find_map(|part| part.strip_prefix("skillstow "));

    machine.ok(&hint.unwrap().replace("PATH", "./newer/kb"));
    machine.ok("@app status --check");
}

#[test]
fn only_untouched_stubs_of_commonplace_are_taken_over() {
    let machine = with_library();
    for name in ["write", "review"] {
        machine.skill(
            &format!("app/.claude/skills/{name}"),
            "Read the real skill.",
        );
        machine.write(format!("app/.claude/skills/{name}/.commonplace-stub"), "");
    }
    machine.write("app/.claude/skills/review/mine.md", "My notes.\n");
    let before = machine.contents("app/.claude/skills/write");
    machine
        .ok("@app adopt --project --dry-run")
        .says("`--library`");

    assert_eq!(machine.needs(ADD), ["foreign"]);
    assert!(real_folder(&machine, "app/.claude/skills/write").is_dir());
    assert!(machine.exists("app/.claude/skills/review/mine.md"));
    machine.ok("@app undo --yes");
    assert_eq!(machine.contents("app/.claude/skills/write"), before);
}

#[test]
fn only_a_folder_of_skills_is_a_library() {
    let machine = with_library();
    machine
        .run("add ./share/kb/steps/write --library")
        .exits(2)
        .says("a skill itself");
    machine
        .run("add ./share/kb/notes --library")
        .exits(2)
        .says("holds no skill");
    machine
        .run("add acme/skills --library")
        .exits(2)
        .says("takes a folder");
}

#[test]
#[ignore = "it needs the virtual environment with llm-commonplace that SKILLSTOW_COMMONPLACE names"]
fn the_real_package_goes_through_its_whole_cycle() {
    let environment = material("SKILLSTOW_COMMONPLACE");
    let machine = Machine::new();
    machine.write("app/README.md", "An app.\n");
    let init = environment.join("bin/commonplace-init");
    Run::of(
        machine
            .program(init.to_str().unwrap())
            .current_dir(machine.path("app")),
    )
    .exits(0);
    machine.git("app", "init -q");
    machine.git("app", "add -A");
    machine.git("app", "commit -q -m first");
    let promoted = machine.names_in("app/.claude/skills");
    machine.copy_in(environment.join("share/commonplace"), "commonplace");

    machine.ok("@app add ../commonplace --library --include cp-skill-* --project --to claude-code,codex --yes");
    assert_eq!(machine.names_in("app/.claude/skills"), promoted);
    assert!(
        machine
            .git("app", "status --short --untracked-files=all")
            .lines()
            .count()
            <= 5
    );
    let mut followed = 0;
    for name in &promoted {
        let real = real_folder(&machine, &format!("app/.claude/skills/{name}"));
        let text = fs_err::read_to_string(real.join("SKILL.md")).unwrap();
        for event in pulldown_cmark::Parser::new(&text) {
            if let pulldown_cmark::Event::Start(pulldown_cmark::Tag::Link { dest_url, .. }) = event
                && dest_url.starts_with("../")
            {
                assert!(
                    real.join(dest_url.split('#').next().unwrap()).exists(),
                    "{name}: {dest_url}"
                );
                followed += 1;
            }
        }
    }
    assert!(followed > 10, "{followed}");
    machine.ok("@app doctor");

    machine.write("commonplace/tags/README.md", "Upgraded.\n");
    machine
        .run("@app status --check")
        .exits(1)
        .prints("has changed");
    machine.ok("@app update commonplace --project --sync --yes");
    machine.ok("@app status --check");
    machine.ok("@app remove commonplace --project --sync --yes");
    assert!(machine.names_in("app/.claude/skills").is_empty());
}
