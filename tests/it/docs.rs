//! The README's first command works as it is written.

use crate::harness::{Machine, PROGRAM, Run};

#[test]
fn the_readme_runs_the_main_job_in_a_scratch_folder() {
    let command =
        include_str!("../../README.md").lines().find(|line| line.contains("cargo run")).unwrap();
    let machine = Machine::new();
    let mut shell = machine.program("sh");
    shell
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("TMPDIR", &machine.root)
        .env_remove("SKILLSTOW_HOME");
    Run::of(shell.args(["-c", &command.replace("cargo run --", PROGRAM)]))
        .exits(0)
        .prints("install sql-review");
    assert_eq!(machine.contents("user").len(), 1, "the user's own folders are untouched");
}
