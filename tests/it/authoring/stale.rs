use serde_json::json;

use super::{KETTLE, PROVENANCE, replace, with_kettle};
use crate::harness::{Machine, pairs};
use crate::lint::findings;
use crate::system::file_url;

#[track_caller]
fn states(machine: &Machine, code: i32, arguments: &str) -> String {
    pairs(
        &machine.json(code, &format!("stale {arguments}"))["skills"],
        "id",
        "state",
    )
    .join(" ")
}

fn change(machine: &Machine, file: &str) -> String {
    machine.write(format!("{KETTLE}/{file}"), "two");
    machine.commit(KETTLE)
}

#[test]
fn only_changed_evidence_makes_a_skill_stale() {
    let (machine, first) = with_kettle();
    machine.ok("new tea --in skills --from o/kettle --evidence src");
    machine.skill("skills/plain", "");
    machine.ok("add ./skills --all --yes");
    machine.run("stale").exits(1).prints("it is not accepted");
    assert_eq!(states(&machine, 0, "tea"), "tea:current");
    machine.ok("accept --all --yes");
    change(&machine, "src2/x");
    assert_eq!(states(&machine, 0, ""), "tea:current");
    assert_eq!(
        states(&machine, 1, "plain tea"),
        "plain:unknown tea:current"
    );
    machine
        .run("stale --offline")
        .exits(1)
        .prints("without `--offline`");

    machine.delete(&format!("{KETTLE}/src/pour.rs"));
    machine.write(format!("{KETTLE}/src/new.rs"), "");
    let last = change(&machine, "src/boil.rs");
    // Another machine has to fetch the recorded commit too.
    for (machine, subject) in [(&machine, "tea"), (&machine.peer("b"), "./skills")] {
        let check = machine.json(1, &format!("stale {subject}"))["skills"][0].take();
        assert_eq!(
            pairs(&check["changed"], "path", "change"),
            [
                "src/boil.rs:changed",
                "src/new.rs:added",
                "src/pour.rs:deleted"
            ]
        );
        assert_eq!(
            [&check["state"], &check["recorded"], &check["upstream"]],
            ["stale", &first, &last]
        );
    }
    machine
        .run(&format!("stale --offline --repo ./{KETTLE}"))
        .exits(1)
        .prints("changed  src/boil.rs");
    replace(&machine, &format!("skills/tea/{PROVENANCE}"), &first, &last);
    assert_eq!(states(&machine, 0, "./skills/tea"), "tea:current");
}

#[test]
fn a_branch_is_followed_and_a_tag_is_not() {
    let (machine, _) = with_kettle();
    machine.git(KETTLE, "tag v1");
    machine.git(KETTLE, "branch old/stable");
    machine.ok("new tagged --in s --from o/kettle#v1");
    machine.ok("new branched --in s --from https://github.com/o/kettle/tree/old/stable/src");
    change(&machine, "src/boil.rs");
    assert_eq!(states(&machine, 1, "./s"), "branched:current tagged:stale");
}

#[test]
fn without_a_remote_the_repository_around_the_skill_counts() {
    let (machine, _) = with_kettle();
    machine.ok(&format!("@{KETTLE} new inner --in skills --from ."));
    machine.ok(&format!("new outer --from ./{KETTLE}"));
    machine.all(&[&format!("add ./{KETTLE}/skills"), "accept inner"]);
    machine.commit(KETTLE);
    assert_eq!(
        states(&machine, 0, &format!("inner ./{KETTLE}/skills")),
        "inner:current inner:current"
    );
    machine.run("stale outer").exits(1).prints("`--repo`");
    change(&machine, "README.md");
    assert_eq!(
        states(&machine, 1, &format!("outer --repo ./{KETTLE}")),
        "outer:stale"
    );
}

#[test]
fn what_cannot_be_checked_is_not_fine() {
    let (machine, commit) = with_kettle();
    machine.ok("new tea --from o/kettle");
    let file = format!("tea/{PROVENANCE}");
    let page = machine.read(&file);
    let local = file_url(machine.path(KETTLE));
    for (old, new, problem) in [
        (&*commit, &*"1".repeat(40), "does not give the commit"),
        (&commit, "--help", "names no commit"),
        ("o/kettle", "o/gone", "git failed"),
        ("https://github.com/o/kettle", &local, "names no remote"),
        ("\"src\"", "\"scr\"", "has no `scr`"),
        (
            "[]",
            "[\"src/boil.rs\"]",
            "uncommitted changes to `src/boil.rs`",
        ),
        (".v1", ".v2", "newer skillstow"),
        ("{", "", "JSON block is invalid"),
    ] {
        machine.write(&file, page.replace(old, new));
        machine
            .run("stale ./tea")
            .exits(1)
            .prints("tea  unknown")
            .prints(problem);
    }
    for arguments in ["mint", "./nowhere", "./user"] {
        assert_eq!(machine.error(&format!("stale {arguments}")), "not-found");
    }
    assert_eq!(
        machine.error("stale ./tea --repo ./user"),
        "source-unavailable"
    );
}

#[test]
fn the_provenance_of_other_tools_is_read_leniently() {
    let (machine, commit) = with_kettle();
    let url = "https://github.com/o/kettle";
    let record = json!({
        "schema": "disco.repo-provenance.v1",
        "repository": {"remote_url": url, "branch": "main", "commit": commit, "working_tree": "dirty-output-only", "dirty_paths": ["skills/"]},
        "evidence": {"code": ["src/*.rs"], "tests": [], "excluded": ["docs"]},
    });
    let bullets = format!(
        "# Origin\n- Source commit: `{commit}`\n- Branch: none\nThe repository is at {url}.\n- Working tree state: dirty, by its output\n\n\
         ## Evidence paths\n### Code\n- `src/`, above all `boil.rs`\n## Left out\n- `docs/`\n"
    );
    let table = format!(
        "| Repository | <{url}> |\n| Commit | {commit} |\n| Dirty | no |\n# Evidence\n- src\n"
    );
    for (name, page) in [
        ("a", format!("```json\n{record:#}\n```")),
        ("b", bullets),
        ("c", table),
    ] {
        machine.skill(&format!("s/{name}"), &format!("See `{PROVENANCE}`."));
        machine.write(format!("s/{name}/{PROVENANCE}"), page);
    }
    assert_eq!(findings(&machine, 0, "s"), [""; 0]);
    change(&machine, "docs/a.md");
    assert_eq!(states(&machine, 0, "./s"), "a:current b:current c:current");
    machine
        .ok("stale ./s/b")
        .prints("not in the recorded commit: boil.rs");
    change(&machine, "src/boil.rs");
    assert_eq!(states(&machine, 1, "./s"), "a:stale b:stale c:stale");
}
