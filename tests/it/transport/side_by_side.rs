//! Many sources are fetched at once, within a limit, with one prompt at a time.

use super::servers::{online, stand_in_for_ssh, take_ssh_counts};
use super::{clone_project, pin_in_project};
use crate::harness::{Machine, column};

/// Makes `count` repositories of two skills each, and adds them from beneath `base`.
pub(super) fn add_sources(machine: &Machine, base: &str, count: usize) {
    for number in 0..count {
        machine.skill(&format!("forge/r{number}/tea-{number}"), "one");
        machine.skill(&format!("forge/r{number}/mint-{number}"), "one");
        machine.commit(&format!("forge/r{number}"));
        machine.ok(&format!("add {base}r{number}/.git --all --yes"));
    }
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn each_source_gets_one_connection_and_a_host_eight_at_a_time() {
    let machine = online(&Machine::new(), &["SKILLSTOW_HTTP_TIMEOUT=30"]);
    stand_in_for_ssh(&machine, "");
    add_sources(&machine, "git@far.test:", 12);
    for number in 0..12 {
        pin_in_project(&machine, &format!("git@far.test:r{number}/.git"));
    }
    // No server answers before eight are connected, so one at a time would time out.
    stand_in_for_ssh(
        &machine,
        "until test $(grep -c open ../ssh.log) -ge 8; do sleep 0.05; done",
    );
    for command in [
        "update --yes",
        "@app update --project --yes",
        &clone_project(&machine, "clone"),
    ] {
        machine.ok(command);
        assert_eq!(take_ssh_counts(&machine), (12, 8), "{command}");
    }
    assert_eq!(machine.body("clone/.claude/skills/mint-11"), "one");
}

#[test]
fn each_source_that_fails_is_one_error_and_stops_no_other() {
    let machine = Machine::new();
    add_sources(&machine, "https://github.com/", 3);
    for number in 0..3 {
        pin_in_project(&machine, &format!("https://github.com/r{number}/.git"));
    }
    machine.delete("forge/r0");
    machine.delete("forge/r2");
    machine.skill("forge/r1/tea-1", "two");
    machine.commit("forge/r1");
    let update = machine.json(1, "update --accept --yes");
    assert_eq!(column(&update["needs"], "code"), ["could-not-check"; 2]);
    assert!(column(&update["skills"], "state").contains(&"changed".into()));
    assert_eq!(
        machine.needs(&clone_project(&machine, "clone")),
        ["unobtainable"; 2]
    );
}
