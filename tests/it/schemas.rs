//! The generated JSON Schemas, and the check that the harness makes of all `--json` output.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::{Value, json};

use crate::harness::Machine;

/// Each command's schema, by a name like `set-show`, closed to fields that it does not name.
static OUTPUTS: LazyLock<(Schemas, BTreeMap<String, SchemaIndex>)> = LazyLock::new(|| {
    let (mut schema, mut compiler) = (generated("output"), Compiler::new());
    let is_command = |name: &&String| name.starts_with(char::is_lowercase);
    let commands: Vec<_> = schema["$defs"]
        .as_object()
        .unwrap()
        .keys()
        .filter(is_command)
        .cloned()
        .collect();
    for name in commands.iter() {
        schema["$defs"][name]["unevaluatedProperties"] = false.into();
    }
    compiler.enable_format_assertions();
    compiler.add_resource("urn:output", schema).unwrap();
    let mut schemas = Schemas::new();
    let compile = |name: String| {
        let index = compiler.compile(&format!("urn:output#/$defs/{name}"), &mut schemas);
        (name, index.unwrap())
    };
    let commands = commands.into_iter().map(compile).collect();
    (schemas, commands)
});

fn generated(name: &str) -> Value {
    serde_json::from_str(&Machine::new().ok(&format!("schema {name}")).stdout).unwrap()
}

/// The faults in what the command among `arguments` has printed, if they name one.
fn output_faults(arguments: &str, printed: &Value) -> Option<String> {
    let (schemas, commands) = &*OUTPUTS;
    let words: Vec<_> = arguments.split_whitespace().collect();
    let names = (0..words.len()).flat_map(|at| [3, 2, 1].map(|length| words.get(at..at + length)));
    let schema = names
        .flatten()
        .find_map(|name| commands.get(&name.join("-")))?;
    schemas
        .validate(printed, *schema)
        .err()
        .map(|error| format!("{error:#}"))
}

#[track_caller]
pub fn assert_output_matches(arguments: &str, printed: &Value) {
    if let Some(faults) = output_faults(arguments, printed) {
        panic!("`{arguments}` printed {printed}\n{faults}");
    }
}

fn is_valid(name: &str, toml: &str) -> bool {
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler.add_resource("urn:file", generated(name)).unwrap();
    let schema = compiler.compile("urn:file", &mut schemas).unwrap();
    schemas
        .validate(&toml_edit::de::from_str(toml).unwrap(), schema)
        .is_ok()
}

#[test]
fn output_with_a_wrong_missing_or_unknown_field_does_not_match() {
    let listed = Machine::deployed().json(0, "list");
    let is_refused = |change: fn(&mut Value)| {
        let mut changed = listed.clone();
        change(&mut changed);
        output_faults("list", &changed).is_some()
    };
    assert!(is_refused(|list| list["skills"][0]["tree"] = json!("short")));
    assert!(is_refused(
        |list| list["skills"][0]["lifecycle"] = json!("asleep")
    ));
    assert!(is_refused(
        |list| _ = list["skills"][0].as_object_mut().unwrap().remove("id")
    ));
    assert!(is_refused(|list| list["more"] = json!(1)));
    assert!(output_faults("status", &listed).is_some());
}

#[test]
fn the_files_that_commands_write_match_their_schemas_and_mistakes_do_not() {
    let machine = Machine::deployed();
    machine.write("app/skillstow.toml", "");
    machine.all(&[
        "set create drinks --skill mint",
        "@app add ../src --skill tea --to codex --project",
        "@app assign drinks --to codex --project",
        "disable tea --to ./out",
        "settings set git-sync ask",
        "settings set search.patience 3",
        "remote add origin ./shelf",
    ]);
    let (project, settings) = (
        machine.read("app/skillstow.toml"),
        machine.read("home/settings.toml"),
    );
    assert!(is_valid("project", &project) && is_valid("settings", &settings));
    assert!(is_valid("project", "") && is_valid("settings", ""));
    for (right, wrong) in [
        ("skills =", "skils ="),
        ("\"tea\"", "\"Tea\""),
        ("sets =", "mode = 'link'\nsets ="),
    ] {
        assert!(
            !is_valid("project", &project.replace(right, wrong)),
            "{wrong}"
        );
    }
    assert!(!is_valid(
        "settings",
        &settings.replace("\"ask\"", "\"sometimes\"")
    ));
}
