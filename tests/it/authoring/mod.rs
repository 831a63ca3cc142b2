//! Skills that are written from a repository, and the two inside the program.

mod builtin;
mod gates;
mod routing;
mod scaffold;
mod stale;

use serde_json::Value;

use crate::harness::Machine;

const PROVENANCE: &str = "references/repo-provenance.md";
const KETTLE: &str = "forge/o/kettle";

/// A machine whose forge has the project `o/kettle`, and that project's commit.
fn with_kettle() -> (Machine, String) {
    let machine = Machine::in_memory();
    for file in "README.md LICENSE Cargo.toml Cargo.lock .ci/run src/boil.rs src/pour.rs docs/a.md"
        .split(' ')
    {
        machine.write(format!("{KETTLE}/{file}"), "one");
    }
    let commit = machine.commit(KETTLE);
    (machine, commit)
}

fn record(machine: &Machine, skill: &str) -> Value {
    let page = machine.read(&format!("{skill}/{PROVENANCE}"));
    serde_json::from_str(
        page.split_once("```json")
            .unwrap()
            .1
            .trim_end()
            .trim_end_matches('`'),
    )
    .unwrap()
}

fn replace(machine: &Machine, file: &str, old: &str, new: &str) {
    let text = machine.read(file);
    assert!(text.contains(old), "no {old:?} in {text}");
    machine.write(file, text.replace(old, new));
}
