//! The files of a corpus, read back by this program and by pyarrow.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{DANGER, prose};
use crate::harness::{Machine, Run, column, manifest, pairs, skip, text};
use crate::system::PathText as _;

fn with_library() -> Machine {
    let (machine, _server) = Machine::with_judge();
    machine.long_skill("src/tea", &prose("leaf"));
    machine.write("src/tea/scripts/brew.sh", "true\n");
    machine.chmod("src/tea/scripts/brew.sh", 0o755);
    machine.write("src/tea/.editorconfig", "root = true\n");
    machine.write(
        format!("src/tea/references/{}.md", "long".repeat(40)),
        "Long.",
    );
    machine.write("src/odd/skill.md", "\u{feff}---\r\nname: odd # so\r\ndescription: 'A | b: <c>'\r\nlicense: CC-BY-4.0\r\n---\r\n绿茶\r\n");
    machine.long_skill("src/trap", DANGER);
    machine.write(
        "src/strict/SKILL.md",
        manifest("strict", "Mine.").replace("---\nM", "license: GPL-3.0-only\n---\nM"),
    );
    machine.skill("src/unknown", "Whose?");
    machine.all(&[
        "add ./src --all",
        "accept --all",
        "category add drinks",
        "classify tea --category drinks",
    ]);
    machine.run("judge tea trap --yes").exits(1);
    machine.long_skill("src/waiting", &prose("wait"));
    machine.ok("add ./src --skill waiting --yes");
    machine
}

fn trees(machine: &Machine) -> Vec<String> {
    let mut trees = pairs(&machine.json(0, "list")["skills"], "id", "tree");
    trees.retain(|pair| pair.starts_with("odd:") || pair.starts_with("tea:"));
    trees
}

/// Runs a function of `tests/corpus_reader.py` on `corpus`, if a Python with pyarrow is named.
fn python(machine: &Machine, function: &str) -> Option<Value> {
    let Ok(python) = std::env::var("SKILLSTOW_TEST_PYTHON") else {
        skip("`SKILLSTOW_TEST_PYTHON` is not set");
        return None;
    };
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus_reader.py");
    Some(
        serde_json::from_str(
            &Run::of(machine.program(&python).args([script, function, "corpus"]))
                .exits(0)
                .stdout,
        )
        .unwrap(),
    )
}

#[test]
fn an_export_holds_what_passes_says_what_nobody_judged_and_comes_back_exactly() {
    let machine = with_library();
    let report = machine.json(0, "corpus export corpus");
    assert_eq!(
        pairs(&report["fallen"], "id", "gate"),
        ["strict:license", "unknown:license", "trap:safety"]
    );
    let first = machine.contents("corpus");
    machine
        .ok("corpus export corpus --quiet")
        .says("UNJUDGED: no model has read 1 of the 2 skills");
    assert_eq!(
        machine.contents("corpus"),
        first,
        "the same catalog gives the same bytes"
    );
    let card = machine.read("corpus/README.md");
    assert!(
        card.contains("1 of 2 skills are unjudged") && card.contains("| license | yes | 2 |"),
        "{card}"
    );
    assert!(!card.contains(&machine.root.with_slashes()));

    for (name, source) in [("b", "./corpus"), ("c", "./corpus/skills.parquet")] {
        let peer = machine.peer(name);
        peer.ok(&format!("add {source} --all --yes"));
        assert_eq!(
            (trees(&peer), peer.lifecycles().len()),
            (trees(&machine), 2)
        );
    }
    machine.all(&[
        "waive trap verdict",
        "policy set licenses.export permissive,restricted",
    ]);
    let report = machine.json(0, "corpus export corpus --judged-only");
    assert_eq!(
        pairs(&report["fallen"], "id", "gate"),
        ["odd:license", "unknown:license", "strict:judgment"]
    );
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn an_importer_follows_later_exports() {
    let (machine, _server) = Machine::with_judge();
    let peer = machine.peer("b");
    machine.long_skill("src/tea", &prose("leaf"));
    machine.all(&["corpus build ./src", "corpus export corpus"]);
    peer.ok("add ./corpus --all --to claude-code --yes");
    machine.long_skill("src/tea", &format!("{}\nNewer.", prose("leaf")));
    machine.all(&["corpus build ./src", "corpus export corpus"]);
    peer.ok("update --accept --sync --yes");
    assert_eq!(peer.sees("tea"), "Newer.");
}

#[test]
fn pyarrow_reads_the_documented_columns() {
    let machine = with_library();
    machine.ok("corpus export corpus");
    let Some(read) = python(&machine, "describe") else {
        return;
    };
    let documented: Vec<_> = include_str!("../../../format/corpus.md")
        .lines()
        .skip_while(|line| *line != "## Columns")
        .take_while(|line| *line != "## Gates")
        .filter_map(|line| {
            Some(
                line.strip_prefix("| `")?
                    .split('|')
                    .take(2)
                    .map(|cell| cell.trim_matches([' ', '`']))
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        })
        .collect();
    assert_eq!(
        (json!(documented), documented.len()),
        (read["columns"].clone(), 21)
    );
    let (odd, tea) = (&read["rows"][0], &read["rows"][1]);
    assert_eq!(
        json!([
            odd["body"],
            odd["description"],
            odd["quality_subscores"],
            odd["attachment_path"],
            odd["tags"],
            odd["source_url"]
        ]),
        json!(["绿茶", "A | b: <c>", null, null, [], null])
    );
    assert_eq!(odd["content_hash"], read["sha256_of_first_body"]);
    assert_eq!(
        json!([
            tea["quality_subscores"],
            tea["tags"],
            tea["category"],
            tea["has_scripts"],
            tea["license"],
            tea["attachment_path"]
        ]),
        json!([{"utility": 6, "robustness": 7, "safety": 9}, ["drinks"], "DEV", true, "MIT", tea["skill_id"]])
    );
    assert_eq!(
        read["attachments"][1],
        format!("{}/scripts/brew.sh", text(&tea["skill_id"]))
    );
    assert_eq!(read["attachments"].as_array().unwrap().len(), 2);
    assert_eq!(
        (
            &read["about"]["unjudged"],
            &read["about"]["gates"][6]["ran"]
        ),
        (&json!(1), &json!(false))
    );
}

#[test]
fn a_table_that_another_program_wrote_decides_over_the_originals() {
    let machine = with_library();
    machine.ok("corpus export corpus");
    let Some(_) = python(&machine, "rewrite") else {
        return;
    };
    let peer = machine.peer("b");
    peer.ok("add ./corpus --all --to ./out --yes");
    assert_eq!(peer.body("out/tea"), "Rewritten --- so.");
    assert!(peer.exists("out/tea/scripts/brew.sh"));
    let odd = peer.json(0, "show odd");
    assert_eq!(
        (&odd["description"], &odd["license"]["spdx"]),
        (&json!("A | b: <c>"), &json!("CC-BY-4.0"))
    );
}

#[test]
fn nothing_foreign_is_written_over_and_a_damaged_export_is_an_error() {
    let machine = with_library();
    machine.write("mine/README.md", "Mine.");
    assert_eq!(machine.error("corpus export mine"), "invalid-input");
    machine.ok("corpus export corpus --dry-run");
    assert!(machine.contents("mine").len() == 1 && !machine.exists("corpus"));

    machine.ok("corpus export corpus");
    let table = fs_err::read(machine.path("corpus/skills.parquet")).unwrap();
    let home = machine.open(true);
    let refused = (0..table.len()).step_by(7).filter(|at| {
        let mut damaged = table.clone();
        damaged[*at] ^= 0x55;
        machine.write("corpus/skills.parquet", damaged);
        home.fetch("./corpus").is_err()
    });
    assert!(refused.count() > 50);
    machine.write("corpus/skills.parquet", &table[..table.len() / 2]);
    assert_eq!(
        machine.error("add ./corpus --all --yes"),
        "source-unavailable"
    );
    machine.write("corpus/skills.parquet", table);
    machine.delete("corpus/attachments.tar.zst");
    machine
        .run("add ./corpus --all --yes")
        .exits(2)
        .says("lacks the files of");
}

#[test]
fn namesakes_of_one_source_survive_a_build_an_export_and_an_import() {
    let machine = Machine::new();
    machine.long_skill("src/cloud/deploy", &prose("cloud"));
    machine.long_skill("src/metal/deploy", &prose("metal"));
    machine.all(&["corpus build ./src", "corpus export corpus"]);
    let trees =
        |machine: &Machine| BTreeSet::from_iter(column(&machine.json(0, "list")["skills"], "tree"));
    assert_eq!(
        machine.lifecycles(),
        ["deploy:accepted", "deploy-2:accepted"]
    );
    let peer = machine.peer("b");
    peer.all(&["add ./corpus --all", "add ./corpus --all"]);
    assert_eq!(trees(&peer), trees(&machine));
}
