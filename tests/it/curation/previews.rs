use serde_json::json;

use super::pantry;
use crate::harness::{column, text};

#[test]
fn a_preview_has_members_hashes_projects_and_obstacles_and_the_edit_changes_no_target() {
    let machine = pantry();
    machine.write("app/README", "");
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --role cook",
        "target add codex --path ./out --role cook --sync",
        "@app assign herbs --project --to cursor --sync",
    ]);
    machine.write("out/mint/SKILL.md", "edited");
    machine.skill("out/chai", "theirs");
    machine.write("app/.cursor/skills/mint/SKILL.md", "edited");
    machine.skill("app/.cursor/skills/chai", "theirs");
    let before = [machine.contents("out"), machine.contents("app")];

    let mut report = machine.json(0, "set edit herbs --skill chai --exclude mint --yes");
    assert_eq!(
        column(&report["warnings"], "code"),
        ["foreign", "drifted"],
        "in the project"
    );
    let plan = report["plan"].take();
    let effects = plan["membership"].as_array().unwrap();
    assert_eq!(
        effects
            .iter()
            .map(|effect| text(&effect["subject"]["kind"]))
            .collect::<Vec<_>>(),
        ["set", "role", "target", "project"]
    );
    let tree = machine.json(0, "show chai")["tree"].take();
    for effect in effects {
        assert_eq!(column(&effect["skills"], "id"), ["chai", "mint"]);
        let [chai, mint] = [&effect["skills"][0], &effect["skills"][1]];
        assert_eq!(
            (&chai["before"], &chai["after"]),
            (
                &json!(null),
                &json!({"id": "chai", "member": true, "tree": tree, "reasons": ["listed in the set `herbs`"]})
            )
        );
        assert_eq!(
            (&mint["before"]["member"], &mint["after"]["member"]),
            (&json!(true), &json!(false))
        );
    }
    assert_eq!(
        plan["impact"],
        json!({"codex": {"install": 0, "replace": 1, "remove": 1, "drifted": ["mint"], "foreign": ["chai"]}})
    );
    assert!([machine.contents("out"), machine.contents("app")] == before);
}

#[test]
fn a_label_shows_its_reach_and_needs_consent() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --to codex",
    ]);
    let head = machine.head();
    machine
        .run("classify chai --category herbs")
        .exits(1)
        .prints("Members of the target `codex`")
        .prints("matches `category:herbs`")
        .says("--yes");
    assert_eq!(machine.head(), head);
}

#[test]
fn a_confirmed_preview_is_refused_once_head_has_moved() {
    let machine = pantry();
    let id = text(&machine.json(0, "set create herbs --category herbs --dry-run")["plan"]["id"]);
    machine.ok("classify chai --category herbs --yes");
    assert_eq!(
        machine.needs(&format!("set create herbs --category herbs --plan {id}")),
        ["stale-plan"]
    );
    assert_eq!(machine.error("set show herbs"), "not-found");
}

#[test]
fn an_edit_in_a_target_changes_no_membership() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --to ./out --sync",
    ]);
    let head = machine.head();
    machine.delete("out/sage");
    machine.skill("out/chai", "smuggled");
    machine.ok("sync --yes");
    assert_eq!(
        (machine.members("herbs"), machine.head()),
        (vec!["mint".to_owned(), "sage".into()], head)
    );
}
