//! Pairs that may be one skill, and superseding the loser.

use serde_json::{Value, json};

use super::prose;
use crate::harness::{Machine, text};

/// `state first second` for each pair.
fn pairs(machine: &Machine, arguments: &str) -> Vec<String> {
    let line = |pair: &Value| {
        [&pair["state"], &pair["skills"][0], &pair["skills"][1]]
            .map(text)
            .join(" ")
    };
    let mut lines: Vec<_> = machine.json(0, &format!("duplicates {arguments}"))["pairs"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect();
    lines.sort();
    lines
}

#[test]
fn a_model_decides_what_is_only_alike_and_is_asked_once() {
    let (machine, server) = Machine::with_judge();
    let alike = |name: &str, shared: &str, own: &str| {
        machine.long_skill(
            &format!("src/{name}"),
            &format!(
                "{own} {} {} {}",
                prose(shared),
                prose(&shared.repeat(2)),
                &prose(name)[..99]
            ),
        );
    };
    alike("tea", "leaf", "twins");
    alike("chai", "leaf", "twins thorough");
    alike("oak", "wood", "");
    alike("pine", "wood", "");
    machine.all(&["add ./src --all", "judge", "settings unset judge"]);
    server.requests();
    assert_eq!(
        pairs(&machine, ""),
        ["unjudged chai tea", "unjudged oak pine"]
    );
    assert_eq!(machine.needs("duplicates --model small"), ["consent"]);
    assert!(server.requests().is_empty());
    let decided = ["distinct oak pine", "duplicate chai tea"];
    assert_eq!(pairs(&machine, "--model small --yes"), decided);
    assert_eq!(server.requests().len(), 2);
    machine.delete("home/cache");
    assert_eq!(pairs(&machine, "--model small"), decided);
    assert_eq!(pairs(&machine, "tea"), ["duplicate chai tea"]);
    assert!(server.requests().is_empty());
}

#[test]
fn superseding_is_previewed_and_takes_only_the_loser_off_its_targets() {
    let machine = Machine::in_memory();
    for name in ["tea", "chai"] {
        machine.long_skill(&format!("src/{name}"), &prose("leaf"));
    }
    machine.write("src/tea/scripts/brew.sh", "true\n");
    machine.ok("add ./src --all --to ./out --yes");
    let before = machine.state();
    assert_eq!(
        pairs(&machine, ""),
        ["duplicate tea chai"],
        "scripts count towards quality"
    );
    machine
        .run("duplicates --supersede --sync")
        .exits(1)
        .prints("remove  chai");
    assert_eq!(machine.state(), before);
    machine.ok("duplicates --supersede --sync --yes");
    assert!(machine.exists("out/tea") && !machine.exists("out/chai"));
    assert_eq!(
        machine.json(0, "show tea")["relations"],
        json!({"supersedes": ["chai"]})
    );
    assert!(pairs(&machine, "").is_empty());
    machine.ok("undo --yes");
    assert!(machine.exists("out/chai"));
}

#[test]
fn embeddings_pair_what_shares_no_word_and_are_cached() {
    let (machine, server) = Machine::with_endpoint();
    machine.all(&[
        "settings unset judge",
        "settings set search.embedder endpoint:small",
    ]);
    server.handle("/v1/embeddings", |asked| {
        let vector = |input: &Value| if text(input).starts_with("oak") { [0.0, 1.0] } else { [1.0, 0.1] };
        json!({"data": asked["input"].as_array().unwrap().iter().map(|input| json!({"embedding": vector(input)})).collect::<Vec<_>>()})
    });
    for name in ["tea", "chai", "oak"] {
        machine.long_skill(&format!("src/{name}"), &prose(&name.repeat(2)));
    }
    machine.ok("add ./src --all --yes");
    for requests in [1, 0] {
        assert_eq!(pairs(&machine, ""), ["unjudged chai tea"]);
        assert_eq!(server.requests().len(), requests);
    }
}
