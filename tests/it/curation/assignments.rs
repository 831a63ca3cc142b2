use serde_json::json;

use super::pantry;
use crate::formats::assert_matches_schema;
use crate::harness::{Machine, column};

#[test]
fn a_frozen_assignment_keeps_its_revision_through_gc_and_bundles() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --to claude-code --at HEAD",
    ]);
    machine.revise("mint");
    machine.all(&[
        "update --accept",
        "set edit herbs --exclude sage",
        "category add more",
        "gc --older-than 0s",
        "sync",
    ]);
    assert_eq!([machine.sees("mint"), machine.sees("sage")], ["one", "one"]);

    machine.ok("bundle export one.tar --revision HEAD");
    let other = machine.peer("other");
    other.ok(&format!(
        "bundle import one.tar --trust {} --sync --yes",
        machine.fingerprint()
    ));
    assert_eq!(other.sees("sage"), "one");

    machine.ok("assign --to claude-code --follow --sync --yes");
    assert_eq!(
        (
            machine.sees("mint"),
            machine.copies("user/.claude/skills").len()
        ),
        ("two".into(), 1)
    );
}

#[test]
fn todays_rejections_hold_for_a_frozen_revision() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --to ./out --at HEAD --sync",
        "reject mint --sync",
    ]);
    assert_eq!(machine.copies("out"), ["sage"]);
}

#[test]
fn one_id_with_two_hashes_and_an_unknown_revision_are_refused() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --to ./out --at HEAD",
        "add ./src --skill mint --to ./out",
    ]);
    machine.revise("mint");
    machine.refuses(1, "update --accept", "`mint` is wanted both as tree");
    machine.refuses(2, "assign herbs --to ./out --at 0000", "no revision");
    machine.refuses(2, "assign herbs --to ./other --at HEAD~4", "no set `herbs`");
}

#[test]
fn the_export_has_every_assignment_with_its_skills() {
    let machine = pantry();
    machine.write("app/README", "");
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --role cook --at HEAD --writer me",
        "target add codex --role cook",
        "@app assign herbs --project --to cursor",
        "disable mint",
    ]);
    let export = serde_json::from_str(&machine.ok("assignment export").stdout).unwrap();
    assert_matches_schema("assignments", &export);
    let assignments = export["assignments"].as_array().unwrap();
    assert_eq!(
        assignments
            .iter()
            .map(|one| one["subject"]["kind"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["role", "target", "project"]
    );
    for one in assignments.iter() {
        assert_eq!(column(&one["skills"], "id"), ["mint", "sage"]);
    }
    assert_eq!(
        (&assignments[0]["frozen"], &assignments[0]["writer"]),
        (&json!(true), &json!(machine.fingerprint()))
    );
}

/// Ana is the writer of the role `cook`, and Ben is another signer.
fn team() -> (Machine, Machine) {
    let ana = pantry();
    let ben = ana.peer("ben");
    ana.ok(&format!("signer trust {}", ben.fingerprint()));
    ana.all(&[
        "set create herbs --category herbs",
        "set create tea --category drinks",
        "remote add origin ./remote",
        "push",
    ]);
    ben.ok(&format!(
        "clone ./remote --trust {} --yes",
        ana.fingerprint()
    ));
    ana.all(&[
        "assign herbs --role cook --writer me",
        "assign herbs --to codex --writer me",
        "push",
    ]);
    (ana, ben)
}

#[test]
fn only_the_writer_changes_an_assignment_by_any_command() {
    let (ana, ben) = team();
    ben.all(&["pull", "pool checkout ./pool"]);
    for command in [
        "assign tea --role cook",
        "assign --role cook --any-writer",
        "unassign --all --role cook",
        "target remove codex",
        "target set codex --role cook",
        "restore HEAD~1",
    ] {
        ben.refuses(1, command, "may change the assignment");
    }
    ben.delete("pool/roles/cook.toml");
    ben.refuses(1, "commit", "may change the assignment");
    ben.all(&[
        "assign tea --role guest",
        &format!("signer revoke {}", ana.fingerprint()),
        "assign tea --role cook",
    ]);
}

#[test]
fn anyone_may_sign_an_automatic_merge_of_the_writers_change() {
    let (ana, ben) = team();
    ben.all(&["category add more", "pull", "push"]);
    ana.all(&["assign tea --role cook", "pull", "push"]);
    ben.all(&["category add most", "pull"]);
    assert_eq!(
        ben.json(0, "assignment list")["assignments"][0]["sets"],
        json!(["herbs", "tea"])
    );
}

#[test]
fn a_value_that_no_merge_would_give_is_refused_on_pull() {
    let (ana, ben) = team();
    // Ben's home would refuse, so he signs with a program that checks no writer.
    ben.ok("pull --yes");
    ben.ok("SKILLSTOW_FAILPOINTS=check-writers=io assign tea --role cook --yes");
    ben.ok("push --yes");
    ana.refuses(
        1,
        "pull",
        &format!(
            "by {} changes the assignment of the role `cook`",
            ben.fingerprint()
        ),
    );
}

#[test]
fn a_conflict_in_a_guarded_assignment_is_the_writers_to_decide() {
    let (ana, ben) = team();
    ben.ok("assign tea --role cook --writer me --yes");
    ben.refuses(
        1,
        "pull --prefer ours",
        &format!("only {}", ana.fingerprint()),
    );
}

#[test]
fn a_frozen_assignment_passes_review_in_a_git_pool() {
    let machine = pantry();
    machine.git(".", "init -q --bare pool.git");
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --role cook --at HEAD",
        "classify chai --category herbs",
        "remote add origin ./pool.git",
        "push",
    ]);
    machine.git(".", "clone -q pool.git clone");
    machine.write("clone/sets/more.toml", "skills = ['chai']\n");
    machine
        .peer("ci")
        .ok("pool verify ./clone")
        .prints("+ chai");
}

#[test]
fn a_skill_that_only_a_frozen_revision_has_can_be_explained_and_excluded() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --to ./out --at HEAD --sync",
    ]);
    machine
        .ok("remove mint --yes")
        .says("may still deploy mint");
    machine.ok("why mint").prints("as of revision");
    machine.all(&[
        "target set ./out --exclude mint --sync",
        "set edit herbs --state deprecated",
    ]);
    assert_eq!(machine.copies("out"), ["sage"]);
    machine.refuses(2, "assign herbs --to ./other --at HEAD~1", "is deprecated");
}

#[test]
fn a_near_role_and_a_guard_that_a_rotation_ends_are_warned_of() {
    let (ana, _) = team();
    ana.ok("assign tea --role coook --dry-run")
        .says("did you mean `cook`");
    ana.ok("key rotate --yes").says("writer of the role `cook`");
    assert_eq!(
        ana.json(0, "assignment list")["assignments"][0]["writer"],
        json!(null)
    );
}

#[test]
fn a_frozen_revision_works_without_a_tree_that_was_purged_or_left_out() {
    let machine = pantry();
    let mint = crate::harness::text(&machine.json(0, "show mint")["tree"]);
    machine.git(".", "init -q --bare pool.git");
    machine.all(&[
        "policy set licenses.deploy permissive unknown",
        "set create herbs --category herbs",
        "assign herbs --to claude-code --at HEAD --sync",
        &format!("purge {mint} --sync"),
        "status --check",
        "remote add origin ./pool.git",
        "push",
        "bundle export head.tar --revision HEAD",
    ]);
    assert_eq!(machine.copies("user/.claude/skills"), ["sage"]);
    for (name, take) in [("a", "clone ./pool.git"), ("b", "bundle import head.tar")] {
        let peer = machine.peer(name);
        peer.all(&[
            &format!("{take} --trust {} --sync", machine.fingerprint()),
            "fsck",
        ]);
        assert_eq!(
            peer.copies(&format!("user-{name}/.claude/skills")),
            ["sage"]
        );
    }
}
