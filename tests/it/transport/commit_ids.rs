//! Short commit ids, and the history of a SHA-256 repository.

use std::collections::HashSet;

use super::{pin_in_project, with_repository};
use crate::harness::{Machine, column};

#[test]
fn a_short_id_is_recorded_in_full() {
    let machine = with_repository();
    let first = machine.git("forge/o/r", "rev-parse HEAD");
    machine.skill("forge/o/r/skills/tea", "two");
    machine.commit("forge/o/r");
    machine.ok(&format!("add o/r#{first:.7}@tea --to ./out --yes"));
    assert_eq!(machine.body("out/tea"), "one");
    let origins = &machine.json(0, "show tea")["origins"];
    assert_eq!(column(origins, "commit"), [first.as_str()]);
    assert!(column(origins, "location")[0].ends_with(&format!("#{first}")));

    pin_in_project(&machine, &format!("o/r#{:.9}", first.to_uppercase()));
    assert!(
        machine
            .read("app/skillstow.lock")
            .contains(&format!("ref = \"{first}\""))
    );
    assert_eq!(machine.error("add o/r#0000000 --all --yes"), "not-found");
}

#[test]
fn a_branch_or_tag_wins_over_a_short_id() {
    for kind in ["branch", "tag"] {
        let machine = with_repository();
        let short = machine.git("forge/o/r", "rev-parse --short HEAD");
        machine.skill("forge/o/r/skills/tea", "two");
        machine.commit("forge/o/r");
        machine.git("forge/o/r", &format!("{kind} {short}"));
        machine.ok(&format!("add o/r#{short}@tea --to ./out --yes"));
        assert_eq!(machine.body("out/tea"), "two");
        let origins = &machine.json(0, "show tea")["origins"];
        assert!(column(origins, "location")[0].ends_with(&format!("#{short}")));
    }
}

#[test]
fn an_ambiguous_id_is_refused() {
    let machine = with_repository();
    // Among this many commits, some begin with the same four digits.
    let commit = "commit refs/heads/many\ncommitter a <a@example.com> 0 +0000\ndata 0\n";
    machine.write("commits", commit.repeat(2000));
    let mut import = machine.program("git");
    import.args(["-C", "forge/o/r", "fast-import", "--quiet"]);
    import.stdin(
        fs_err::File::open(machine.path("commits"))
            .unwrap()
            .into_file(),
    );
    assert!(import.status().unwrap().success());
    let commits = machine.git("forge/o/r", "rev-list many");
    let mut seen = HashSet::new();
    let shared = commits.lines().find(|id| !seen.insert(&id[..4])).unwrap();
    machine
        .run(&format!("add o/r#{shared:.4} --all --yes"))
        .exits(2)
        .says("give more digits");
}

#[test]
fn an_edited_copy_is_traced_in_a_sha256_repository() {
    let machine = Machine::new();
    machine.git("", "init -q --object-format=sha256 forge/o/r");
    let steps = "Boil.\nSteep.\nWait.\nStrain.\nPour.";
    machine.skill("forge/o/r/tea", steps);
    machine.commit("forge/o/r");
    machine.skill("user/.claude/skills/tea", &steps.replace("Boil.", "Heat."));
    machine.skill("forge/o/r/tea", &steps.replace("Pour.", "Serve."));
    machine.commit("forge/o/r");
    machine.all(&["adopt --trace o/r", "update --accept --sync"]);
    let merged = machine.read("user/.claude/skills/tea/SKILL.md");
    assert!(
        merged.contains("Heat.") && merged.contains("Serve."),
        "{merged}"
    );
}
