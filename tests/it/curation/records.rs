use serde_json::json;

use super::pantry;
use crate::harness::{Machine, pairs};

#[test]
fn a_record_gains_and_loses_every_kind_of_field() {
    let machine = pantry();
    let fields = "--domain herbs --capability brew --needs kettle --supports claude --incompatible codex --deprecated \
        --evidence review-7 --suite steeping --notes hot --attribution ACME --requires mint --conflicts-with oolong \
        --complements sage --overlaps green --supersedes draft --derives-from green";
    let before = machine.json(0, "show chai");
    machine
        .ok(&format!("record edit chai {fields} --yes"))
        .prints("capabilities: +brew")
        .prints("requires: +mint");
    let shown = machine.json(0, "show chai");
    assert_eq!(
        shown["curation"],
        json!({"categories": ["drinks/tea", "herbs"], "capabilities": ["brew"], "needs": ["kettle"], "supports": ["claude-code"],
            "incompatible": ["codex"], "deprecated": true, "evidence": ["review-7"], "suites": ["steeping"], "notes": "hot", "attribution": "ACME"})
    );
    assert_eq!(
        (
            shown["relations"].as_object().unwrap().len(),
            &shown["lifecycle"]
        ),
        (6, &json!("deprecated"))
    );
    assert_eq!(
        machine.json(0, "show mint")["linked_from"],
        json!({"requires": ["chai"]})
    );
    machine.ok(&format!("record edit chai {fields} --remove --yes"));
    assert_eq!(machine.json(0, "show chai"), before);
}

#[test]
fn labels_outlast_an_update_and_a_new_version_is_not_deployed_by_them() {
    let machine = pantry();
    machine.all(&[
        "set create tea --category drinks",
        "assign tea --to ./out --sync",
    ]);
    machine.revise("chai");
    machine.ok("update --sync --yes");
    assert_eq!(machine.body("out/chai"), "one");
    machine.ok("accept chai --sync --yes");
    assert_eq!(machine.body("out/chai"), "two");
}

#[test]
fn wrong_records_are_refused() {
    let machine = pantry();
    machine.refuses(
        2,
        "classify chai --category drinks/tee",
        "did you mean `drinks/tea`",
    );
    machine.refuses(
        2,
        "classify chai --category tea",
        "did you mean `drinks/tea`",
    );
    machine.refuses(2, "classify chia --category herbs", "did you mean `chai`");
    machine.refuses(2, "category add a/b/c", "not a valid category");
    machine.refuses(2, "record edit chai --requires chai", "itself");
    machine.refuses(
        2,
        "record edit chai --requires mintt",
        "did you mean `mint`",
    );
    machine.refuses(
        2,
        "record edit chai --supports codex --incompatible codex",
        "cannot both",
    );
    machine.refuses(
        2,
        "record edit chai --requires mint --conflicts-with mint",
        "cannot both",
    );
    machine.all(&[
        "record edit chai --requires mint",
        "record edit mint --requires sage",
    ]);
    machine.refuses(
        1,
        "record edit sage --requires chai",
        "`sage` → `chai` → `mint` → `sage`",
    );
}

#[test]
fn suggestions_have_reasons_and_change_nothing() {
    let machine = Machine::in_memory();
    machine.write(
        "src/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Tunes SQL for a Postgres database. Contests nothing.\n---\n",
    );
    machine.all(&[
        "add ./src",
        "category add data/databases --description mine --keyword sql --keyword postgres",
        "category add --starter",
    ]);
    let before = machine.state();
    let suggestions = machine.json(0, "classify --suggest")["suggestions"].take();
    assert_eq!(
        pairs(&suggestions, "skill", "category"),
        ["tidy:data/databases"]
    );
    assert_eq!(
        suggestions[0]["reasons"],
        json!([
            "its description has `postgres`",
            "its description has `sql`"
        ])
    );
    assert!(machine.state() == before);
    assert!(
        pairs(
            &machine.json(0, "category list")["categories"],
            "name",
            "description"
        )
        .contains(&"data/databases:mine".into())
    );
}

#[test]
fn a_category_goes_only_once_no_rule_uses_it() {
    let machine = pantry();
    machine.ok("set create tea --category drinks/tea --yes");
    machine.refuses(2, "category remove drinks", "set `tea`");
    machine.all(&["set remove tea", "category remove drinks"]);
    assert_eq!(machine.json(0, "show chai")["curation"], json!({}));
}

#[test]
fn hand_edits_are_held_to_the_same_rules() {
    let machine = pantry();
    machine.ok("pool checkout ./pool --yes");
    for (file, text, why) in [
        ("sets/x.toml", "rules = ['colour:red']", "not a valid rule"),
        (
            "sets/x.toml",
            "rules = ['category:herb']",
            "did you mean `herbs`",
        ),
        ("sets/x.toml", "skills = ['chia']", "did you mean `chai`"),
        (
            "sets/x.toml",
            "state = 'fine'",
            "`draft`, `approved` or `deprecated`",
        ),
        ("roles/x.toml", "sets = ['nothing']", "no set `nothing`"),
        (
            "roles/x.toml",
            &format!("at = '{}'", "a".repeat(64)),
            "no revision of this history",
        ),
        (
            "profiles/x.toml",
            "[targets.codex]\nagent = 'Codex'",
            "write `codex`",
        ),
        (
            "roles/x.toml",
            &format!("writer = '{}'", machine.peer("other").fingerprint()),
            "not a signer",
        ),
        ("relations/chai.toml", "requires = ['chai']", "cycle"),
    ] {
        machine.write(format!("pool/{file}"), text);
        machine.refuses(1, "commit", why);
        machine.delete(&format!("pool/{file}"));
    }
    machine.write(
        "pool/sets/x.toml",
        "# Ours.\nrules = ['category:herbs']\nlater = 1\n",
    );
    machine
        .ok("pool verify")
        .prints("### Members of the set `x`")
        .prints("+ mint");
    machine
        .ok("commit --yes")
        .says("the key `later` means nothing");
    machine.ok("set edit x --skill chai --yes");
    assert_eq!(machine.members("x"), ["chai", "mint", "sage"]);
    assert!(
        ["# Ours.", "later = 1"]
            .iter()
            .all(|kept| machine.read("pool/sets/x.toml").contains(kept))
    );
}
