use serde_json::json;

use crate::harness::{Machine, column, pairs, text};

fn with_metadata(skills: &[(&str, &str)]) -> Machine {
    let machine = Machine::in_memory();
    machine.skill("src/plain", "");
    for (name, metadata) in skills {
        machine.skill(&format!("src/{name}"), "");
        machine.write(
            format!("src/{name}/references/repo-routing-metadata.json"),
            metadata,
        );
    }
    machine.ok("add ./src --all --yes");
    machine
}

#[test]
fn routing_is_suggested_and_taken_only_with_consent() {
    let family = "Tea & \"Café\"\n[x]";
    let metadata = json!({"schema_version": "2.0", "repo_id": "o/kettle", "routing_status": "classified", "assignments": [
        {"area": "Hot Drinks", "family": family}, {"area": "Kitchen", "family": "Kettles"},
    ]});
    let machine = with_metadata(&[
        ("tea", &metadata.to_string()),
        ("mint", r#"{"routing_status": "unclassified"}"#),
    ]);
    let before = machine.state();
    let found = machine.json(0, "classify --suggest");
    assert_eq!(
        pairs(&found["suggestions"], "skill", "category"),
        ["tea:hot-drinks/tea-cafe-x", "tea:kitchen/kettles"]
    );
    assert!(
        text(&found["suggestions"][1]["reasons"][0])
            .contains("metadata.json` has `Kitchen`, `Kettles`")
    );
    assert_eq!(found["warnings"], json!([]));
    machine
        .ok("classify --suggest")
        .says("classify --suggest --apply");
    assert_eq!(machine.needs("classify --from-routing"), ["consent"]);
    assert!(machine.state() == before);

    machine.all(&[
        "category add kitchen --description mine",
        "classify tea --category kitchen",
        "classify --from-routing",
    ]);
    assert_eq!(
        pairs(
            &machine.json(0, "category list")["categories"],
            "name",
            "description"
        ),
        [
            "hot-drinks:Hot Drinks",
            &format!("hot-drinks/tea-cafe-x:{family}"),
            "kitchen:mine",
            "kitchen/kettles:Kettles"
        ]
    );
    assert_eq!(
        machine.json(0, "show tea")["curation"]["categories"],
        json!(["hot-drinks/tea-cafe-x", "kitchen", "kitchen/kettles"])
    );
    assert_eq!(
        machine.json(0, "classify --from-routing --yes")["plan"]["changes"],
        json!([])
    );
    assert_eq!(
        machine.json(0, "classify --suggest tea")["suggestions"],
        json!([])
    );
    machine
        .ok("classify --from-routing plain --yes")
        .says("`plain` names no category");
    assert_eq!(machine.error("classify --from-routing gone"), "not-found");
}

#[test]
fn malformed_metadata_costs_only_its_skill() {
    let skills = [
        ("a", "{"),
        ("b", r#"{"assignments": [{"area": "A"}]}"#),
        ("c", r#"{"assignments": [{"area": "绿茶", "family": "B"}]}"#),
        (
            "d",
            r#"{"schema_version": "3.0", "assignments": [{"area": "A", "family": "B"}]}"#,
        ),
        ("e", r#"{"routing_status": "classified"}"#),
        (
            "sound",
            r#"{"assignments": [{"area": "A", "family": "B"}]}"#,
        ),
    ];
    let machine = with_metadata(&skills);
    for command in ["classify --suggest", "classify --from-routing --yes"] {
        let warnings = column(&machine.json(0, command)["warnings"], "message");
        let mut named: Vec<_> = warnings
            .iter()
            .map(|warning| warning.split('`').nth(3).unwrap())
            .collect();
        named.sort_unstable();
        assert_eq!(named, ["a", "b", "c", "d", "e"]);
    }
    assert_eq!(
        machine.json(0, "show sound")["curation"]["categories"],
        json!(["a/b"])
    );
}
