use serde_json::json;

use super::pantry;
use crate::harness::column;

#[test]
fn members_are_sorted_exclusion_wins_and_every_reason_is_kept() {
    let machine = pantry();
    machine.ok("set create tea --skill mint --skill green --skill chai --category drinks --exclude green --yes");
    let set = machine.json(0, "set show tea");
    assert_eq!(column(&set["members"], "id"), ["chai", "mint", "oolong"]);
    assert_eq!(
        set["members"][0]["reasons"],
        json!([
            "listed in the set `tea`",
            "matches `category:drinks` of the set `tea`"
        ])
    );
    assert_eq!(column(&set["excluded"], "id"), ["draft", "green"]);
    assert_eq!(set["excluded"][0]["reasons"][1], "no version is accepted");
    assert_eq!(
        set["excluded"][1]["reasons"][2],
        "excluded by the set `tea`"
    );
}

#[test]
fn rules_join_negate_and_pass_over_what_is_deprecated() {
    let machine = pantry();
    machine.all(&[
        "record edit chai mint --capability spice",
        "record edit oolong --deprecated",
    ]);
    for (rule, members) in [
        ("category:drinks+!capability:spice", &["green"][..]),
        ("capability:spice", &["chai", "mint"]),
        ("source:src+!category:drinks/tea", &["mint", "sage"]),
        ("all", &["chai", "green", "mint", "sage"]),
    ] {
        machine.ok(&format!("set create x --rule {rule} --yes"));
        assert_eq!(machine.members("x"), members, "{rule}");
        machine.ok("set remove x --yes");
    }
    machine.all(&[
        "set create old --skill oolong",
        "record edit green --requires oolong",
        "set create tea --category drinks",
    ]);
    assert_eq!(
        (machine.members("old"), machine.members("tea").len()),
        (vec!["oolong".to_owned()], 3)
    );
}

#[test]
fn one_sets_exclusion_beats_another_set_and_a_direct_route() {
    let machine = pantry();
    machine.all(&[
        "add ./src --skill green --to ./out",
        "set create tea --category drinks",
        "set create mild --skill mint --exclude green",
    ]);
    machine.ok("assign tea mild --to ./out --sync --yes");
    assert_eq!(machine.copies("out"), ["chai", "mint", "oolong"]);
}

#[test]
fn required_skills_come_along_and_leave_with_their_requirer() {
    let machine = pantry();
    machine.all(&[
        "record edit chai --requires mint",
        "record edit mint --requires sage",
        "add ./src --skill chai --to ./out",
    ]);
    assert_eq!(machine.copies("out"), ["chai", "mint", "sage"]);
    machine.ok("why sage").prints("required by `mint`");
    machine
        .ok("target set ./out --exclude sage --sync --yes")
        .says("does not get `chai`: it requires `mint`, which is left out");
    assert!(machine.copies("out").is_empty());

    machine
        .ok("set create x --skill chai --skill green --exclude sage --yes")
        .says("does not get `chai`");
    let set = machine.json(0, "set show x");
    assert_eq!(column(&set["excluded"], "id"), ["chai", "mint", "sage"]);
    assert_eq!(
        set["excluded"][2]["reasons"],
        json!(["required by `mint`", "excluded by the set `x`"])
    );
}

#[test]
fn a_conflict_is_named_and_never_assigned() {
    let machine = pantry();
    machine.ok("record edit chai --conflicts-with green --yes");
    machine
        .ok("set create tea --category drinks --yes")
        .says("`chai` conflicts with `green`");
    machine.run("set show tea").exits(1).says("conflicts with");
    machine.refuses(1, "assign tea --to ./out", "`chai` conflicts with `green`");
    machine.all(&["set edit tea --exclude green", "assign tea --to ./out"]);
    machine.refuses(1, "set edit tea --exclude green --remove", "conflicts with");
    machine.refuses(
        1,
        "record edit oolong --conflicts-with chai",
        "conflicts with",
    );
    machine.ok("disable chai");
    machine.refuses(
        1,
        "record edit oolong --conflicts-with chai",
        "conflicts with",
    );
}

#[test]
fn constraints_intersect_and_an_impossible_one_is_an_error() {
    let machine = pantry();
    machine.all(&[
        "set create a --skill chai --supports codex --supports cursor",
        "set create b --skill mint --supports cursor --supports claude-code --needs shell",
        "set create c --skill sage --supports claude-code",
        "assign a b --role both",
    ]);
    machine.refuses(
        1,
        "assign c --role both",
        "the set `c` is only for claude-code, and all else here is for cursor",
    );
    machine.refuses(1, "assign a --to claude-code", "only for codex or cursor");
    machine.refuses(1, "assign a --to ./out", "no known agent");
    machine.refuses(1, "assign b --to cursor", "needs the capability `shell`");
    machine.all(&["target add ./out --agent cursor --capability shell --role both --sync"]);
    assert_eq!(machine.copies("out"), ["chai", "mint"]);
    machine.refuses(
        1,
        "target set ./out --capability shell --remove",
        "needs the capability `shell`",
    );
}

#[test]
fn only_approved_sets_are_assigned_and_policy_may_start_them_as_drafts() {
    let machine = pantry();
    machine.all(&[
        "policy set sets.new draft",
        "set create tea --category drinks",
    ]);
    machine.refuses(2, "assign tea --to ./out", "is a draft");
    machine.all(&["set edit tea --state approved", "assign tea --to ./out"]);
    machine.refuses(1, "set edit tea --state deprecated", "unassign tea");
    machine.refuses(1, "set remove tea", "no set `tea`");
    machine.all(&[
        "unassign tea --from ./out",
        "set edit tea --state deprecated",
    ]);
    machine.refuses(2, "assign tea --to ./out", "is deprecated");
}

#[test]
fn wrong_sets_are_refused() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "record edit chai --capability spice",
    ]);
    machine.refuses(2, "set create herbs", "exists already");
    machine.refuses(2, "set edit herb --skill chai", "did you mean `herbs`");
    machine.refuses(2, "assign herb --to ./out", "did you mean `herbs`");
    machine.refuses(2, "set create x --skill chia", "did you mean `chai`");
    machine.refuses(2, "set create x --capability spicy", "did you mean `spice`");
    machine.refuses(2, "set create x --rule herbs", "not a valid rule");
    machine.refuses(
        2,
        "set create x --rule category:herbs+!category:herbs",
        "contradicts itself",
    );
    machine.refuses(2, "set create x --supports codx", "did you mean `codex`");
    machine.refuses(2, "assign herbs --to ./home/inside", "overlaps the home");
}

#[test]
fn a_removed_or_rejected_skill_leaves_its_sets() {
    let machine = pantry();
    machine.all(&[
        "set create x --skill chai --skill mint --skill sage",
        "assign x --to ./out --sync",
        "remove chai",
        "reject mint --sync",
    ]);
    assert_eq!(machine.copies("out"), ["sage"]);
    assert_eq!(
        machine.json(0, "set show x")["definition"]["skills"],
        json!(["mint", "sage"])
    );
}

#[test]
fn another_catalogs_set_is_followed() {
    let team = pantry();
    team.all(&[
        "set create tea --category drinks --exclude oolong",
        "remote add origin ./remote",
        "push",
    ]);
    let me = team.peer("me");
    let add = format!(
        "add catalog:./remote --trust {} --to ./out --set",
        team.fingerprint()
    );
    me.run(&format!("{add} tee --yes"))
        .exits(2)
        .says("did you mean `tea`");
    me.ok(&format!("{add} tea --yes"));
    assert_eq!(me.copies("out"), ["chai", "green"]);

    team.all(&["set edit tea --exclude green --skill mint", "push"]);
    me.ok("update --sync --yes");
    assert_eq!(
        me.copies("out"),
        ["chai"],
        "a new member waits for a decision"
    );
    me.ok("accept mint --sync --yes");
    assert_eq!(me.copies("out"), ["chai", "mint"]);

    team.all(&["set remove tea", "push"]);
    assert_eq!(me.needs("update --sync --yes"), ["could-not-check"]);
    assert_eq!(me.copies("out"), ["chai", "mint"]);
}

#[test]
fn a_set_shows_what_listing_its_members_costs() {
    let machine = crate::harness::Machine::new();
    machine.skill("src/tea", "one");
    machine.skill("src/sage", "one");
    machine.write(
        "src/mint/SKILL.md",
        "---\nname: mint\ndescription: Cool.\ndisable-model-invocation: true\n---\n",
    );
    machine.all(&[
        "add ./src --all",
        "accept --all",
        "set create pot --skill tea --skill mint",
    ]);
    // "tea" and "About tea." are 13 characters. Claude Code does not list `mint`, which has 9.
    machine
        .ok("set show pot")
        .prints("13 characters in claude-code, 0% of 23000")
        .prints("22 characters in other agents");
    assert_eq!(
        machine.json(0, "set show pot")["listing"][0],
        json!({"agent": "claude-code", "characters": 13, "limit": 23_000})
    );
}
