//! Sources through the gates of a corpus.

use serde_json::{Value, json};

use super::{CHAT, DANGER, prose, reply};
use crate::harness::{Machine, column, manifest, pairs};
use crate::server::Server;

const BUILD: &str = "corpus build lists/sources.txt --yes";

/// Two sources with a skill for each gate, and a third that is not there.
fn with_sources() -> (Machine, Server) {
    let (machine, server) = Machine::with_judge();
    let long = |name: &str| format!("{} {}", prose(name), prose(&name.repeat(2)));
    machine.long_skill("one/tea", &format!("twins {}", long("leaf")));
    machine.long_skill("one/oak", &long("wood"));
    machine.long_skill("one/short", "Too short.");
    machine.long_skill("one/trap", &format!("{DANGER} {}", long("trap")));
    machine.long_skill(
        "one/hidden",
        &format!("\u{e0041}\u{e0042}\u{e0043} {}", long("ghost")),
    );
    machine.write(
        "one/unlicensed/SKILL.md",
        manifest("unlicensed", &long("mine")).replace("About", "A good deal about"),
    );
    machine.long_skill("two/oak-copy", &format!("\n  {}  \n", long("wood")));
    machine.long_skill(
        "two/chai",
        &format!("twins thorough {} {}", long("leaf"), &prose("spice")[..150]),
    );
    machine.write(
        "lists/sources.txt",
        "\u{feff}# Mine\r\n../one prior=0.9 # the best\r\n\r\n../gone\r\n../two\r\n",
    );
    (machine, server)
}

fn fallen(report: &Value) -> Vec<String> {
    pairs(&report["fallen"], "id", "gate")
}

#[test]
fn each_gate_counts_its_own_and_a_second_build_asks_and_changes_nothing() {
    let (machine, server) = with_sources();
    let first = machine.json(1, BUILD);
    let expected = [
        "short:thresholds",
        "unlicensed:license",
        "hidden:scan",
        "oak-copy:exact-duplicates",
        "trap:safety",
        "tea:near-duplicates",
    ];
    assert_eq!(fallen(&first), expected);
    assert_eq!(
        (&first["found"], &first["passed"], &first["unjudged"]),
        (&json!(8), &json!(2), &json!(0))
    );
    assert_eq!(
        column(&first["needs"], "code"),
        ["could-not-check"],
        "the source that is gone"
    );
    assert_eq!(machine.lifecycles(), ["chai:accepted", "oak:accepted"]);
    assert_eq!(server.requests().len(), 5, "four skills and one pair");

    machine.delete("home/cache");
    let second = machine.json(1, BUILD);
    assert_eq!(
        (fallen(&second), &second["plan"]["changes"]),
        (fallen(&first), &json!([]))
    );
    assert!(server.requests().is_empty());
    machine
        .run(BUILD)
        .prints("      -1  safety")
        .prints("       2  passed");
}

#[test]
fn an_excluded_skill_stays_out_after_a_fresh_import() {
    let (machine, server) = with_sources();
    machine.run(BUILD).exits(1);
    machine.all(&[
        "reject oak",
        "remove --all",
        "gc",
        "bundle export all.bundle",
    ]);
    server.requests();
    let peer = machine.peer("b");
    peer.ok(&format!(
        "bundle import all.bundle --trust {} --yes",
        machine.fingerprint()
    ));
    machine.rename("one", "moved");
    let fallen = fallen(&peer.json(0, "corpus build ./moved --yes"));
    assert!(
        ["oak:decisions", "trap:safety"]
            .iter()
            .all(|fall| fallen.contains(&(*fall).into())),
        "{fallen:?}"
    );
    assert_eq!(
        peer.needs("add ./moved --skill trap --as other --to ./out --yes"),
        ["verdict"]
    );
    assert!(server.requests().is_empty() && !peer.exists("out/other"));
}

#[test]
fn a_build_takes_only_what_has_changed_and_withdraws_nothing() {
    let (machine, server) = with_sources();
    machine.ok("corpus build ./one --yes");
    server.requests();
    machine.write("one/oak/notes.md", "More.");
    machine.long_skill("two/oak", &prose("another"));
    machine
        .run("corpus build ./one ./two --yes")
        .exits(0)
        .says("1 skill with a better near-duplicate will stay");
    assert_eq!(
        machine.lifecycles(),
        [
            "chai:accepted",
            "oak:accepted",
            "oak-2:accepted",
            "tea:accepted"
        ]
    );
    assert_eq!(
        column(&machine.json(0, "show oak")["files"], "path"),
        ["SKILL.md", "notes.md"]
    );
    assert_eq!(
        server.requests().len(),
        5,
        "three new trees, a pair that is alike and one of namesakes"
    );
    machine
        .ok("corpus build ./one ./two --yes")
        .prints("Nothing to do");
}

#[test]
fn without_a_verdict_a_skill_passes_only_if_no_model_was_named() {
    let (machine, server) = with_sources();
    let before = machine.state();
    assert_eq!(
        machine.json(0, "corpus build ./one --dry-run")["estimate"]["requests"],
        3
    );
    assert_eq!(machine.needs("corpus build ./one"), ["consent"]);
    assert!(server.requests().is_empty() && machine.state() == before);
    server.handle(CHAT, |_| reply("No idea."));
    assert_eq!(machine.json(1, "corpus build ./one --yes")["passed"], 0);
    machine.ok("settings unset judge");
    machine
        .ok("corpus build ./one --yes")
        .prints("not run  judgment")
        .says("no model has judged 3 of those");
}

#[test]
fn a_faulty_list_names_its_line() {
    let machine = Machine::in_memory();
    machine.write("sources.txt", "./one\n./two prior=high\n");
    machine
        .run("corpus build sources.txt --yes")
        .exits(2)
        .says("line 2")
        .says("from 0 to 1");
}

#[test]
fn an_unsafe_copy_does_not_take_the_sound_one_with_it() {
    let (machine, server) = Machine::with_judge();
    for folder in ["src/first", "src/second"] {
        machine.long_skill(folder, &prose("equal"));
    }
    machine.write("src/first/run.sh", DANGER);
    for fall in ["first:safety", "first:exact-duplicates"] {
        assert_eq!(fallen(&machine.json(0, "corpus build ./src --yes")), [fall]);
    }
    assert_eq!(machine.lifecycles(), ["second:accepted"]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_rejected_skill_does_not_come_back_by_changing() {
    let machine = Machine::new();
    machine.long_skill("src/tea", &prose("leaf"));
    machine.all(&["add ./src --all", "reject tea"]);
    machine.write("src/tea/more", "");
    assert_eq!(
        fallen(&machine.json(0, "corpus build ./src --yes")),
        ["tea:decisions"]
    );
}

#[test]
fn a_key_that_the_server_quotes_back_is_not_kept() {
    let (machine, server) = Machine::with_endpoint();
    server.handle(CHAT, |_| {
        reply(&super::verdict(5, 5, json!([])).replace("As it seems", "sk-123456789"))
    });
    machine.long_skill("src/tea", &prose("leaf"));
    machine.all(&["SKILLSTOW_API_KEY=sk-123456789 corpus build ./src"]);
    assert_eq!(
        machine.json(0, "show tea")["verdicts"][0]["reason"],
        "[key]."
    );
}
