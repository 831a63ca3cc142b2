use serde_json::json;

use super::pantry;
use crate::harness::{Machine, column, manifest, noise};

#[test]
fn list_filters_by_each_facet() {
    let machine = pantry();
    machine.skill("more/dill", "one");
    machine.all(&[
        "add ./more",
        "record edit chai mint --capability spice --incompatible codex",
        "set create herbs --category herbs",
        "assign herbs --to ./out --sync",
    ]);
    machine.write("out/sage/SKILL.md", "edited");
    for (filter, ids) in [
        ("--category drinks", "chai draft green oolong"),
        ("--category drinks/tea --capability spice", "chai"),
        (
            "--lifecycle routed --lifecycle candidate",
            "dill draft mint sage",
        ),
        ("--source more", "dill"),
        ("--compatible codex --set herbs", "sage"),
        ("--state healthy", "mint"),
        ("--lifecycle forked", ""),
    ] {
        assert_eq!(
            column(&machine.json(0, &format!("list {filter}"))["skills"], "id").join(" "),
            ids,
            "{filter}"
        );
    }
    for filter in [
        "--category drink",
        "--capability spicy",
        "--set herb",
        "--source mor",
        "--compatible codx",
    ] {
        machine
            .run(&format!("list {filter}"))
            .exits(2)
            .says("did you mean");
    }
}

#[test]
fn why_answers_for_each_target() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "assign herbs --to ./a --to ./b",
        "target set ./b --exclude mint",
        "target add ./c --sync",
    ]);
    let why = machine.json(0, "why mint");
    let facts = |key: &str| {
        why["targets"]
            .as_array()
            .unwrap()
            .iter()
            .map(|target| target[key].clone())
            .collect::<serde_json::Value>()
    };
    assert_eq!(
        (facts("member"), facts("state")),
        (
            json!([true, false, false]),
            json!(["healthy", "disabled-by-profile", null])
        )
    );
    let matches = "matches `category:herbs` of the set `herbs`";
    assert_eq!(
        facts("reasons"),
        json!([
            [matches],
            [matches, "excluded by the profile"],
            ["no route, set or rule asks for it"]
        ])
    );
    assert_eq!(
        why["others"][0]["subject"],
        json!({"kind": "set", "name": "herbs"})
    );
    machine.run("why mnit").exits(2).says("did you mean `mint`");
}

fn prose(seed: u8, words: usize) -> String {
    noise(seed, 2 * words)
        .chunks(2)
        .map(|pair| format!("w{}x{} ", pair[0], pair[1] % 8))
        .collect()
}

#[test]
fn overlap_finds_near_copies_and_shared_labels_and_changes_nothing() {
    let machine = Machine::in_memory();
    for seed in 0..40 {
        machine.write(
            format!("src/s{seed}/SKILL.md"),
            manifest(&format!("s{seed}"), &prose(seed, 300)),
        );
    }
    machine.write(
        "src/copy/SKILL.md",
        manifest("copy", &(prose(7, 270).to_uppercase() + &prose(99, 30))),
    );
    machine.all(&[
        "add ./src --all",
        "record edit s1 s2 --capability brew --suite taste",
    ]);
    let before = machine.state();
    let pairs = machine.json(0, "overlap")["pairs"].take();
    assert_eq!(
        pairs
            .as_array()
            .unwrap()
            .iter()
            .map(|pair| pair["skills"].clone())
            .collect::<Vec<_>>(),
        [json!(["copy", "s7"]), json!(["s1", "s2"])]
    );
    assert!((0.7..0.95).contains(&pairs[0]["text"].as_f64().unwrap()));
    assert_eq!(pairs[0]["evidence"][1], "both from `src`");
    assert_eq!(
        [&pairs[1]["evidence"][0], &pairs[1]["evidence"][1]],
        [
            "both with the capability `brew`",
            "both in the suite `taste`"
        ]
    );
    assert_eq!(machine.json(0, "overlap s2")["pairs"], json!([pairs[1]]));
    assert!(machine.state() == before);
}

#[test]
fn gaps_name_what_is_lacking_and_what_would_fill_it() {
    let machine = pantry();
    machine.all(&[
        "category add drinks/coffee",
        "record edit chai --capability spice",
        "set create herbs --category herbs",
        "target add ./out --rule all",
    ]);
    let gaps = machine.json(0, "gaps")["gaps"].take();
    assert_eq!(
        gaps[0]["categories"],
        json!([{"name": "drinks/coffee", "available": []}, {"name": "drinks/tea", "available": ["chai", "green", "oolong"]}])
    );
    assert_eq!(
        gaps[0]["capabilities"],
        json!([{"name": "spice", "available": ["chai"]}])
    );
    assert_eq!(machine.json(0, "gaps --to ./out")["gaps"], json!([gaps[1]]));
    assert_eq!(column(&gaps[1]["categories"], "name"), ["drinks/coffee"]);
}

#[test]
fn budget_counts_descriptions_and_sync_warns_past_it() {
    let machine = pantry();
    machine.write(
        "src/quiet/SKILL.md",
        "---\nname: quiet\ndescription: Never listed.\ndisable-model-invocation: true\n---\n",
    );
    machine.all(&[
        "add ./src --skill quiet --skill mint --skill oolong --to claude-code",
        "budget --check",
    ]);
    let budget = machine.json(0, "budget")["targets"][0].take();
    assert_eq!(
        (&budget["used"], &budget["limit"]),
        (
            &json!("mintAbout mint.oolongAbout oolong.".len()),
            &json!(23_000)
        )
    );
    assert_eq!(column(&budget["skills"], "id"), ["oolong", "mint", "quiet"]);
    assert_eq!(machine.json(0, "sync --yes")["warnings"], json!([]));
    machine
        .ok("target set claude-code --budget 33 --sync --yes")
        .says("takes over 33 characters");
    assert_eq!(machine.json(0, "sync --yes")["warnings"], json!([]));
    machine.run("budget --check").exits(1);
}
