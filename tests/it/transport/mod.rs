//! How git sources are fetched: over each transport, many at once, and with all their files.

mod commit_ids;
mod large_files;
#[cfg(unix)]
mod passwords;
mod rewritten;
mod servers;
mod side_by_side;
mod submodules;
mod transports;

use crate::harness::Machine;

/// A machine whose repository `o/r` has the skills `tea` and `mint`.
fn with_repository() -> Machine {
    let machine = Machine::new();
    machine.skill("forge/o/r/skills/tea", "one");
    machine.skill("forge/o/r/skills/mint", "one");
    machine.commit("forge/o/r");
    machine
}

/// Makes `app` a project that pins all skills of `source`.
fn pin_in_project(machine: &Machine, source: &str) {
    machine.git("", "init -q app");
    machine.ok(&format!(
        "@app add {source} --all --project --to claude-code --yes"
    ));
}

/// Makes `folder` what a new clone of `app` would be, and returns the command that syncs it with an
/// empty home.
fn clone_project(machine: &Machine, folder: &str) -> String {
    machine.git("", &format!("init -q {folder}"));
    for file in ["skillstow.toml", "skillstow.lock"] {
        machine.write(
            format!("{folder}/{file}"),
            machine.read(&format!("app/{file}")),
        );
    }
    format!("@{folder} sync --locked --yes --home ../home-{folder}")
}
