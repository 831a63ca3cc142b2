//! Two sources with one name.

use crate::harness::{Machine, manifest};

fn with_two_reviews() -> Machine {
    let machine = Machine::new();
    machine.skill("a/review", "from a");
    machine.skill("b/review", "from b");
    machine.skill("b/other", "one");
    machine.ok("add ./a --to ./out --yes");
    machine
}

#[test]
fn equal_content_merges_provenance() {
    let machine = with_two_reviews();
    machine.skill("c/skills/review", "from a");
    machine.ok("add ./c --yes");
    assert_eq!(
        machine.json(0, "list")["skills"][0]["origins"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(machine.lifecycles(), ["review:routed"]);
}

#[test]
fn other_content_stops_everything_and_offers_the_ways_out() {
    let machine = with_two_reviews();
    let before = machine.contents("");
    machine
        .run("add ./b --all --to ./out --to ./new --yes")
        .exits(1)
        .says("--as")
        .says("--on-conflict");
    assert_eq!(machine.needs("add ./b --all --dry-run"), ["conflict"]);
    assert_eq!(machine.contents(""), before);
}

#[test]
fn an_alias_is_remembered_deploys_under_its_own_name_and_still_updates() {
    let machine = with_two_reviews();
    machine.ok("add ./b --skill review --as b-review --to ./out --yes");
    assert_eq!(
        machine.read("out/b-review/SKILL.md"),
        manifest("review", "from b").replace("name: review", "name: b-review")
    );
    machine.ok("add ./b --all --yes");
    machine.skill("b/review", "newer");
    machine.ok("update b-review --accept --sync --yes");
    assert_eq!(
        [machine.body("out/review"), machine.body("out/b-review")],
        ["from a", "newer"]
    );
    machine.ok("status --check --verify");

    machine.ok("remove b-review --yes");
    assert_eq!(machine.needs("add ./b --all --yes"), ["conflict"]);
}

#[test]
fn each_choice_is_remembered() {
    for (choice, skills, body) in [
        ("skip", &["other:routed", "review:routed"][..], "from a"),
        (
            "rename",
            &["other:routed", "review:routed", "review-2:routed"],
            "from a",
        ),
        ("replace", &["other:routed", "review:routed"], "from b"),
    ] {
        let machine = with_two_reviews();
        machine.ok(&format!(
            "add ./b --all --on-conflict {choice} --to ./out --yes"
        ));
        for again in [
            "add ./b --all --to ./out",
            "add ./a --to ./out",
            "update --accept --sync",
        ] {
            assert_eq!(
                machine.json(0, &format!("{again} --yes"))["applied"],
                false,
                "{choice}: {again}"
            );
        }
        assert_eq!(machine.lifecycles(), skills);
        assert_eq!(machine.body("out/review"), body);
    }
}

#[test]
fn a_replacement_waits_for_acceptance_and_only_then_ends_the_old_source() {
    let machine = with_two_reviews();
    machine.ok("add ./b --skill review --on-conflict replace --yes");
    machine.ok("sync --yes");
    assert_eq!(machine.body("out/review"), "from a");
    machine.ok("accept review --sync --yes");
    machine.skill("a/review", "a again");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/review"), "from b");
}

#[test]
fn a_change_in_the_same_source_points_to_update() {
    let machine = with_two_reviews();
    machine.skill("a/review", "newer");
    machine
        .run("add ./a --to ./out --yes")
        .exits(1)
        .says("skillstow update");
    machine.ok("add ./a --to ./out --on-conflict replace --yes");
    assert_eq!(machine.body("out/review"), "newer");
}
