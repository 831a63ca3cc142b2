//! Holds the deployer to the rules of other systems, which neither Linux nor Wine enforces. Only Linux
//! has `syncfs`. On Windows another program may have any file open for a moment, and a folder that is
//! open cannot be renamed or deleted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::rig::{Rig, with_failpoints};
use super::scenario::{self, Scenario};
use crate::harness::{Machine, PROGRAM, Run, has};
use crate::system::PathText as _;

/// The calls that Windows lacks, switched off.
const LIKE_WINDOWS: &str = "exchange=unsupported,syncfs=unsupported";

const SCENARIOS: [Scenario; 6] = [
    scenario::add_that_merges_packs,
    scenario::project_add,
    scenario::sync,
    scenario::undo,
    scenario::import,
    scenario::gc,
];

#[test]
fn sharing_violations_that_pass_change_nothing() {
    let steps = [
        "move",
        "arm",
        "disarm",
        "pack-rename",
        "pack-retire",
        "head-rename",
        "journal-rename",
        "receipt-rename",
        "settings-rename",
    ];
    let flaky = steps.map(|step| format!("{step}=flaky")).join(",");
    for scenario in SCENARIOS {
        let rig = Rig::new(scenario);
        let command = rig.reset(&format!("{LIKE_WINDOWS},{flaky} SKILLSTOW_LOG=debug"));
        let run = rig.machine.ok(&command).says("waiting for a busy file");
        rig.check(&run, "sharing violations");
    }
}

#[test]
fn many_files_are_each_flushed_where_there_is_no_syncfs() {
    let machine = Machine::in_memory();
    machine.skill("src/tea", "one");
    for number in 0..100 {
        machine.write(format!("src/tea/{number}.md"), "text");
    }
    let add =
        format!("SKILLSTOW_FAILPOINTS=*=trace,{LIKE_WINDOWS} add ./src --all --to ./out --yes");
    let trace = machine.ok(&add).stderr;
    let (before_commit, _) = trace.split_once("step journal-rename").unwrap();
    assert!(before_commit.matches("step stage-sync").count() > 100);
    machine.ok("status --check --verify");
}

#[test]
fn the_copies_behind_stubs_are_flushed_where_there_is_no_syncfs() {
    let machine = Machine::in_memory();
    machine.skill("work/own/tea", "one");
    for number in 0..10 {
        machine.write(format!("work/own/tea/{number}.md"), "text");
    }
    machine.write(
        "work/skillstow.toml",
        "[targets.claude-code]\nmode = 'stub'\n",
    );
    let add = with_failpoints(
        "@work add ./own/tea --project --yes",
        &format!("*=trace,{LIKE_WINDOWS}"),
    );
    assert!(machine.ok(&add).stderr.matches("step copies-sync").count() > 10);
}

#[test]
fn nothing_is_open_in_a_folder_that_is_renamed_or_deleted() {
    if !has("strace") {
        return;
    }
    let eject: Scenario = |machine| {
        machine.publish("tea", "one");
        "eject".into()
    };
    for scenario in SCENARIOS.into_iter().chain([eject]) {
        let machine = Machine::in_memory();
        let command = with_failpoints(&format!("{} --yes", scenario(&machine)), LIKE_WINDOWS);
        let log = machine.path("strace.log").with_slashes();
        let calls = "trace=/^(open|close$|fcntl|rename|unlink|rmdir)";
        // No child is traced, so all handles in the log are in one table.
        let strace = [
            "strace", "-fyzqq", "-b", "execve", "-e", calls, "-o", &log, PROGRAM,
        ];
        let mut traced = machine.through(&strace).command(&command);
        Run::of(traced.env("RAYON_NUM_THREADS", "1")).exits(0);
        assert_eq!(
            violations(&machine.read("strace.log"), &machine.root),
            [""; 0],
            "{command}"
        );
    }
}

struct Handle {
    path: PathBuf,
    is_folder: bool,
}

/// Replays a log of system calls, and returns those that Windows would have refused.
fn violations(log: &str, root: &Path) -> Vec<String> {
    let mut open = HashMap::<u32, Handle>::new();
    let mut refused = Vec::new();
    let mut checked = 0;
    for line in log.lines() {
        let Some((call, rest)) = line
            .split_once(' ')
            .and_then(|(_, line)| line.trim().split_once('('))
        else {
            continue;
        };
        let (arguments, result) = rest.rsplit_once(" = ").unwrap_or((rest, ""));
        if call == "close" {
            open.remove(&handle(arguments).unwrap().0);
        } else if let Some((number, path)) = handle(result) {
            let is_folder = arguments.contains("O_DIRECTORY") || arguments.contains("O_PATH");
            // A folder that is open only to be listed is closed in time by the standard library.
            if !is_folder || arguments.contains("O_PATH") || arguments.contains("O_NONBLOCK") {
                open.insert(number, Handle { path, is_folder });
            }
        } else if call.starts_with("rename")
            || call == "rmdir"
            || arguments.contains("AT_REMOVEDIR")
        {
            let mut pieces = arguments.split('"');
            let folder = handle(pieces.next().unwrap()).unwrap_or_default().1;
            let path = folder.join(pieces.next().unwrap());
            checked += usize::from(path.starts_with(root));
            // A file may itself be renamed while it is open, since it is opened to be shared.
            let is_in_the_way = |held: &Handle| {
                held.path.starts_with(&path) && (held.is_folder || held.path != path)
            };
            if open.values().any(is_in_the_way) {
                refused.push(line.to_owned());
            }
        }
    }
    assert!(checked > 0);
    refused
}

/// Parses a handle as `strace -y` prints it: `5</some/path>`.
fn handle(text: &str) -> Option<(u32, PathBuf)> {
    let (number, rest) = text.split_once('<')?;
    Some((number.trim().parse().ok()?, rest.split_once('>')?.0.into()))
}
