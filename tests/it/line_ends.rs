//! A checkout with `core.autocrlf`, as Git for Windows makes by default, breaks nothing.

use crate::harness::{Machine, pairs};

const CLONE: &str = "clone -q -c core.autocrlf=true";

fn write_skill(machine: &Machine, folder: &str) {
    machine.skill(folder, "one");
    machine.write(format!("{folder}/run.sh"), "#!/bin/sh\necho\n");
    machine.chmod(format!("{folder}/run.sh"), 0o755);
    machine.write(format!("{folder}/crlf.txt"), "a\r\nb\r\n");
    machine.write(format!("{folder}/cup.png"), b"\x89PNG\r\n\0\n");
}

#[test]
fn a_projects_lock_vendor_folder_and_own_skills_hold() {
    let machine = Machine::new();
    write_skill(&machine, "outside/mint");
    write_skill(&machine, "first/skills/tea");
    machine.write("first/.gitignore", ".claude\n");
    machine.all(&[
        "@first add ./skills/tea --project --to claude-code",
        "@first add ../outside/mint --project --to claude-code",
    ]);
    for step in ["init -q", "add -A", "commit -qm change"] {
        machine.git("first", step);
    }

    machine.git("", &format!("{CLONE} first second"));
    for converted in ["skillstow.lock", "skillstow.toml", "skills/tea/SKILL.md"] {
        assert!(
            machine
                .read(&format!("second/{converted}"))
                .contains("\r\n"),
            "{converted}"
        );
    }
    machine.peer("b").all(&[
        "@second sync --locked",
        "@second lock --check",
        "@second sync",
        "@second status --check --verify",
    ]);
    for skill in ["mint", "tea"] {
        let copy = |project| machine.contents(format!("{project}/.claude/skills/{skill}"));
        assert_eq!(copy("second"), copy("first"));
    }
    assert_eq!(machine.git("second", "status --porcelain"), "");
}

#[test]
fn a_folder_in_such_a_checkout_has_the_id_that_it_has_in_any_other() {
    let machine = Machine::new();
    write_skill(&machine, "plain/tea");
    machine.commit("plain");
    machine.git("", &format!("{CLONE} plain converted"));
    // A new file will be converted as it is committed.
    machine.write("plain/tea/new.md", "a\nb\n");
    machine.write("converted/tea/new.md", "a\r\nb\r\n");

    let [plain, converted] = ["plain", "converted"].map(|folder| {
        let person = machine.peer(folder);
        person.all(&[&format!("add ./{folder}/tea")]);
        pairs(&person.json(0, "list")["skills"], "id", "tree")
    });
    assert_eq!(plain, converted);
}

#[test]
fn each_repository_in_a_folder_of_clones_is_asked_by_itself() {
    let machine = Machine::new();
    write_skill(&machine, "plain/tea");
    machine.commit("plain");
    machine.git("", &format!("{CLONE} plain clones/converted"));
    machine.all(&["add ./clones --all --to ./out"]);
    assert_eq!(machine.read("out/tea/run.sh"), "#!/bin/sh\necho\n");
    assert_eq!(machine.read("out/tea/crlf.txt"), "a\r\nb\r\n");
}

#[test]
fn a_new_file_keeps_its_authors_line_ends_where_git_writes_none() {
    let machine = Machine::new();
    write_skill(&machine, "work/tea");
    machine.git("work", "init -q");
    machine.git("work", "config core.autocrlf input");
    machine.all(&["add ./work/tea --to ./out"]);
    assert_eq!(machine.contents("out/tea"), machine.contents("work/tea"));
}

#[test]
fn an_agents_folder_in_such_a_checkout_is_adopted_as_it_is() {
    let machine = Machine::new();
    write_skill(&machine, "user/.claude/skills/tea");
    machine.git("user/.claude", "init -q");
    machine.git("user/.claude", "config core.autocrlf true");
    let before = machine.contents("user/.claude/skills/tea");
    machine.all(&["adopt"]);
    assert_eq!(machine.states(), ["tea:healthy"]);
    assert_eq!(machine.contents("user/.claude/skills/tea"), before);
}

#[test]
fn a_checkout_that_git_refuses_to_read_gives_an_error_and_no_other_version() {
    // Git then acts as if another user owned the repository.
    let refused = "GIT_TEST_ASSUME_DIFFERENT_OWNER=1 add ./mine --all --to ./out --yes";
    let machine = Machine::new();
    write_skill(&machine, "mine/tea");
    machine.git("mine", "init -q");
    machine.commit("mine");

    machine.write("mine/.gitignore", "*.png\n");
    machine.run(refused).exits(1).says("dubious ownership");
    machine.delete("mine/.gitignore");
    // The skill has a file with CRLF, which the repository's own settings may have converted.
    machine.run(refused).exits(1).says("dubious ownership");
    assert!(!machine.exists("out/tea"));

    // Nothing else here needs git, unless the disk has no execute bits.
    if cfg!(unix) {
        machine.delete("mine/tea/crlf.txt");
        machine.ok(refused);
        assert_eq!(machine.contents("out/tea"), machine.contents("mine/tea"));
    }
}

#[test]
fn a_linked_work_trees_ignored_file_is_not_taken_when_git_fails() {
    let machine = Machine::new();
    machine.skill("main/tea", "one");
    machine.git("main", "init -q");
    machine.commit("main");
    machine.git("main", "worktree add -q ../linked");
    machine.write("main/.git/info/exclude", "mine.txt\n");
    machine.write("linked/tea/mine.txt", "Private.\n");

    let add = "add ./linked --all --to ./out --yes";
    machine
        .run(&format!("GIT_TEST_ASSUME_DIFFERENT_OWNER=1 {add}"))
        .exits(1);
    machine.ok(add);
    assert_eq!(machine.contents("out/tea"), machine.contents("main/tea"));
}

#[test]
fn line_ends_that_core_eol_has_converted_are_read_as_committed() {
    let machine = Machine::new();
    machine.skill("first/tea", "one");
    machine.write("first/.gitattributes", "* text=auto\n");
    machine.git("first", "init -q");
    machine.commit("first");
    machine.git("", "clone -q -c core.eol=crlf first second");
    assert!(machine.read("second/tea/SKILL.md").contains('\r'));

    machine.ok("add ./second --all --to ./out --yes");
    assert_eq!(machine.contents("out/tea"), machine.contents("first/tea"));
}
