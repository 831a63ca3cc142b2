//! The manual's examples, but for those that build the program or download a model.
//!
//! A test sets up what its page takes for granted. Forges are folders, and agents are scripts.

mod files;
mod guides;
mod typed;

use std::path::Path;

use crate::docs::files_under;
use crate::harness::{Machine, PROGRAM, Run};
use crate::system::PathText as _;

/// The blocks of a page in one language. It must have `N`, so that a new one cannot go untested.
#[track_caller]
fn blocks<const N: usize>(page: &str, language: &str) -> [String; N] {
    let text = fs_err::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
    let fence = format!("```{language}\n");
    let blocks = text
        .split(&fence)
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0.into());
    blocks.collect::<Vec<_>>().try_into().unwrap()
}

#[track_caller]
fn examples<const N: usize>(page: &str) -> [String; N] {
    blocks(page, "sh")
}

impl Machine {
    /// Writes a script that runs `commands` in `folder`, and that any one of them can fail.
    fn script(&self, folder: &str, commands: &str) {
        let [ours, mocks] = [Path::new(PROGRAM).parent().unwrap(), &self.path("bin")]
            .map(|folder| folder.with_slashes());
        let commands = commands.replace(" && ", "; ");
        self.write(
            "script.sh",
            format!("PATH='{ours}:{mocks}':$PATH; cd ./{folder}\n{commands}"),
        );
    }

    fn mock(&self, program: &str, script: &str) {
        self.write(format!("bin/{program}"), format!("#!/bin/sh\n{script}\n"));
        self.chmod(format!("bin/{program}"), 0o755);
    }

    fn runs(&self, folder: &str, commands: &str) -> Run {
        self.script(folder, commands);
        Run::of(self.program("sh").args(["-ex", "script.sh"]))
    }
}

#[test]
fn no_page_with_an_example_is_left_out() {
    let tests = [
        include_str!("mod.rs"),
        include_str!("files.rs"),
        include_str!("guides.rs"),
        include_str!("typed.rs"),
    ]
    .concat();
    for (page, text) in files_under("docs", "md") {
        let call = format!("examples(\"docs/{}\")", page.with_slashes());
        assert!(!text.contains("```sh\n") || tests.contains(&call), "{call}");
        let call = format!("Guide::open(\"docs/{}\")", page.with_slashes());
        assert!(
            !text.contains("```console\n") || tests.contains(&call),
            "{call}"
        );
        for language in ["toml", "yaml"]
            .iter()
            .filter(|it| text.contains(&format!("```{it}\n")))
        {
            let call = format!("blocks(\"docs/{}\", \"{language}\")", page.with_slashes());
            assert!(tests.contains(&call), "{call}");
        }
    }
}

#[test]
fn the_readme_runs_the_main_job_in_a_scratch_folder() {
    let ([main_job, _tests], machine) = (examples("README.md"), Machine::new());
    let mut shell = machine.program("sh");
    shell
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("TMPDIR", &machine.root)
        .env_remove("SKILLSTOW_HOME");
    Run::of(shell.args(["-c", &main_job.replace("cargo run --", PROGRAM)]))
        .exits(0)
        .prints("install sql-review");
    assert_eq!(
        machine.contents("user").len(),
        1,
        "the user's own folders are untouched"
    );
}

#[test]
fn the_log_is_switched_on_by_a_variable() {
    let [log] = examples("docs/reference/settings.md");
    Machine::deployed()
        .runs("", &log)
        .exits(0)
        .says("command began");
}

#[test]
fn the_checks_for_ci_and_commits_pass_until_something_is_wrong() {
    let ([ci, hook], machine) = (examples("docs/reference/commands.md"), Machine::new());
    machine.skill("app/skills/tea", "one");
    machine.ok("@app add ./skills --all --project --to claude-code --git-rules --yes");
    machine.git("app", "init -q");
    machine.write("app/.git/hooks/pre-commit", hook);
    machine.chmod("app/.git/hooks/pre-commit", 0o755);
    let commit = "git add . && git commit -qm change";
    machine.runs("app", commit).exits(0);
    machine.git("", "clone -q app clone");
    machine.peer("ci").runs("clone", &ci).exits(0);

    machine.skill("clone/.claude/skills/tea", "edited");
    machine.peer("ci").runs("clone", &ci).exits(1);
    machine.skill("app/skills/tea", "two");
    machine.runs("app", commit).exits(1).says("tea");
}

#[test]
fn a_secret_is_moved_out_and_purged() {
    let ([steps], machine) = (examples("docs/reference/maintenance.md"), Machine::new());
    machine.skill("forge/o/r/api", "one");
    machine.write("forge/o/r/api/.env", "DB_PASSWORD=hunter-marzipan-7\n");
    machine.commit("forge/o/r");
    machine.ok("add o/r --to claude-code --yes");
    machine.delete("forge/o/r/api/.env");
    machine.commit("forge/o/r");
    machine
        .runs("", &steps.replace('\n', " --yes\n"))
        .exits(0)
        .prints("for good");
    machine.ok("status --check");
}
