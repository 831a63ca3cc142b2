//! NanoClaw's own skills, in a clone of NanoClaw, with the real pnpm, compiler and tests.
//!
//! SKILLSTOW_NANOCLAW names a repository with the branches `main`, `channels` and `providers`, and a tag
//! `old` on an earlier commit of `main`. The commands that would reach a chat service, a container or the
//! running host are answered from the skills' own `apply-fixtures.json`, as in NanoClaw's tests.

use std::process::Command;

use serde_json::Value;

use super::material;
use crate::harness::{Machine, Run, pairs, text};
use crate::pty::Pty;

/// Parts of the commands that act outside the project, or need a program that a test cannot have.
const OUTWARD: [&str; 14] = [
    "curl ",
    "ncl ",
    "restart.sh",
    "setup/index.ts",
    "photon-setup",
    "imessage-configure",
    "signal-cli",
    "npm install -g",
    "bin/teams",
    "container/build.sh",
    "agent-runner",
    "bun ",
    "setup/providers/",
    "open ",
];

struct Fork {
    machine: Machine,
}

impl Fork {
    fn at(revision: &str) -> Self {
        let machine = Machine::new();
        let upstream = material("SKILLSTOW_NANOCLAW");
        machine.git("", &format!("clone -q {} app", upstream.display()));
        machine.git("app", &format!("reset -q --hard {revision}"));
        let fork = Self { machine };
        fork.answer_from(&Value::Null);
        fork.shell("pnpm install --frozen-lockfile").exits(0);
        fork
    }

    /// Gives `command` the stand-in for bash, and what pnpm needs to reach its registry.
    fn prepare(&self, mut command: Command) -> Command {
        let path = format!(
            "{}:{}",
            self.machine.path("bin").display(),
            std::env::var("PATH").unwrap()
        );
        let is_for_node = |name: &str| name.starts_with("npm_config_") || name.starts_with("NODE_");
        command.envs(std::env::vars().filter(|(name, _)| is_for_node(name)));
        command
            .env("PATH", path)
            .env("npm_config_ignore_scripts", "true")
            // An older commit would have pnpm download and run another version of itself.
            .env("npm_config_manage_package_manager_versions", "false");
        command.current_dir(self.machine.path("app"));
        command
    }

    fn shell(&self, script: &str) -> Run {
        Run::of(
            self.prepare(self.machine.program("sh"))
                .args(["-c", script]),
        )
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.prepare(self.machine.command(arguments)))
    }

    fn states(&self) -> Vec<String> {
        pairs(
            &self.machine.json(0, "@app recipe status")["skills"],
            "id",
            "state",
        )
    }

    /// Writes a `bash` that answers the outward commands from `scenario`, and runs all others.
    fn answer_from(&self, scenario: &Value) {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let mut status = "=== NANOCLAW SETUP: STEP ===\nSTATUS: success\n".to_owned();
        for (name, value) in scenario["stepFields"].as_object().into_iter().flatten() {
            status += &format!("{name}: {}\n", text(value));
        }
        let mut answers = format!(
            "*NANOCLAW\\ SETUP*) echo {}; exit;;\n",
            quoted(&format!("{status}=== END ==="))
        );
        for entry in scenario["exec"].as_array().into_iter().flatten() {
            answers += &format!(
                "*{}*) echo {}; exit;;\n",
                quoted(&text(&entry["match"])),
                quoted(&text(&entry["stdout"]))
            );
        }
        for part in OUTWARD {
            answers += &format!(
                "*{}*) echo {}; exit;;\n",
                quoted(part),
                quoted(&format!("{status}=== END ==="))
            );
        }
        let bash = which::which("bash").unwrap();
        self.machine.write(
            "bin/bash",
            format!(
                "#!/bin/sh\ncase \"$*\" in\n{answers}esac\nexec {} \"$@\"\n",
                bash.display()
            ),
        );
        self.machine.chmod("bin/bash", 0o755);
    }

    /// Applies `name` in a terminal, with the inputs of its last scenario but for any that needs macOS.
    fn apply(&self, name: &str) {
        self.apply_with(name, "");
    }

    fn apply_with(&self, name: &str, flags: &str) {
        let fixtures = self
            .machine
            .path(format!("app/.claude/skills/{name}/apply-fixtures.json"));
        let mut scenario = Value::Null;
        if let Ok(bytes) = fs_err::read(fixtures) {
            let fixtures: Value = serde_json::from_slice(&bytes).unwrap();
            let scenarios = fixtures["scenarios"].as_array().unwrap();
            scenario = scenarios.get(1).unwrap_or(&scenarios[0]).clone();
        }
        self.answer_from(&scenario);
        let mut command = self.prepare(self.machine.command(&format!(
            "recipe apply {name} --yes --allow-commands {flags}"
        )));
        for (key, value) in scenario["inputs"].as_object().into_iter().flatten() {
            command.args(["--value", &format!("{key}={}", text(value))]);
        }
        Pty::start(&command, (200, 400)).succeeds();
    }

    fn skills_with_steps(&self) -> Vec<String> {
        let mut names = self.machine.names_in("app/.claude/skills");
        names.retain(|name| {
            let manifest = fs_err::read_to_string(
                self.machine
                    .path(format!("app/.claude/skills/{name}/SKILL.md")),
            );
            manifest.is_ok_and(|text| text.contains("```nc:"))
        });
        names
    }

    fn accept(&self, names: &[impl AsRef<str>]) {
        for name in names {
            self.machine.ok(&format!(
                "@app add ./.claude/skills --skill {} --no-deps --yes",
                name.as_ref()
            ));
        }
        self.machine.ok("accept --all --yes");
    }
}

#[test]
#[ignore = "it needs pnpm, and the repository that SKILLSTOW_NANOCLAW names"]
fn every_skill_with_steps_applies_and_they_come_off_in_another_order() {
    let fork = Fork::at("origin/main");
    let names = fork.skills_with_steps();
    assert!(names.len() >= 19, "{names:?}");
    fork.accept(&names);
    for name in &names {
        fork.machine
            .ok(&format!("@app lint ./.claude/skills/{name}"));
        fork.apply(name);
    }
    assert!(
        fork.states()
            .iter()
            .all(|state| state.ends_with(":applied")),
        "{:?}",
        fork.states()
    );

    // The first to be applied goes first, from beneath all the others.
    for (index, batch) in [&names[..1], &names[9..], &names[1..9]]
        .into_iter()
        .enumerate()
    {
        fork.run(&format!(
            "recipe remove {} --yes --allow-commands",
            batch.join(" ")
        ))
        .exits(0);
        fork.shell("pnpm install --frozen-lockfile").exits(0);
        let build = fork.machine.read("app/dist/channels/index.js");
        assert_eq!(build.contains("./slack.js"), index == 0);
    }
    assert_eq!(fork.machine.git("app", "status --short"), "");
}

#[test]
#[ignore = "it needs pnpm, and the repository that SKILLSTOW_NANOCLAW names"]
fn an_upgrade_leaves_the_boot_check_passing_and_clones_usable() {
    let fork = Fork::at("old");
    let machine = &fork.machine;
    fork.accept(&["add-discord"]);
    fork.apply("add-discord");
    // NanoClaw's whole suite needs a native module and Docker, so the fork says which tests to run.
    machine.write(
        "app/skillstow.upstream.toml",
        "data = ['data']\nsetup = ['pnpm install --frozen-lockfile']\nbuild = ['pnpm run build']\n\
         stamp = [\"pnpm exec tsx scripts/upgrade-state.ts set '' skillstow\"]\n",
    );
    machine.git("app", "add -A");
    machine.git("app", "commit -q -m discord");
    fork.run("recipe upgrade --yes --allow-commands").exits(0);
    machine.write("app/data/check.mjs", "import { isUpgradeCurrent } from '../dist/upgrade-state.js';\nconsole.log(isUpgradeCurrent());\n");
    fork.shell("node data/check.mjs").exits(0).prints("true");

    machine.git("app", "add -A");
    machine.git("app", "commit -q --allow-empty -m upgraded");
    machine.git("", "clone -q app theirs");
    machine
        .peer("b")
        .ok("@theirs recipe status")
        .prints("add-discord");
}

#[test]
#[ignore = "it needs pnpm, and the repository that SKILLSTOW_NANOCLAW names"]
fn a_skill_that_was_taken_over_goes_through_a_failed_upgrade_and_a_good_one() {
    let fork = Fork::at("old");
    let machine = &fork.machine;
    fork.accept(&["add-discord"]);
    fork.apply("add-discord");
    for ours in ["app/.skillstow", "app/skillstow.lock"] {
        machine.delete(ours);
    }
    machine.git("app", "add -A");
    machine.git("app", "commit -q -m by-hand");
    fork.apply_with("add-discord", "--take-over");

    let description = "setup = ['pnpm install --frozen-lockfile']\nbuild = ['pnpm run build']\n";
    machine.write(
        "app/skillstow.upstream.toml",
        format!("{description}test = ['false']\n"),
    );
    let old_build = machine.read("app/dist/index.js");
    fork.run("recipe upgrade --yes --allow-commands")
        .exits(1)
        .says("test-failed");
    assert_eq!(machine.read("app/dist/index.js"), old_build);

    machine.write("app/skillstow.upstream.toml", description);
    fork.run("recipe upgrade --yes --allow-commands").exits(0);
    assert_ne!(machine.read("app/dist/index.js"), old_build);
    assert_eq!(fork.states(), ["add-discord:applied"]);
    fork.shell("pnpm install --frozen-lockfile").exits(0);
}

#[test]
#[ignore = "it needs pnpm, and the repository that SKILLSTOW_NANOCLAW names"]
fn an_installed_skill_is_taken_over_and_first_party_skills_pass_the_gate() {
    let fork = Fork::at("origin/main");
    let machine = &fork.machine;
    fork.accept(&["add-emacs"]);
    fork.apply("add-emacs");
    for ours in ["app/.skillstow", "app/skillstow.lock"] {
        machine.delete(ours);
    }
    machine.git("app", "add -A");
    machine.git("app", "commit -q -m by-hand");
    fork.run("recipe apply add-emacs --take-over --yes --allow-commands")
        .exits(0);
    fork.run("recipe remove add-emacs --yes --allow-commands")
        .exits(0);
    assert_eq!(machine.git("app", "diff --stat origin/main"), "");

    fork.accept(&["add-slack"]);
    machine.write(
        "app/skillstow.upstream.toml",
        "setup = ['pnpm install --frozen-lockfile']\n",
    );
    let values = "--value connection=socket --value bot_token=xoxb-a --value app_token=xapp-a --value owner_handle=U12345678";
    fork.run(&format!(
        "recipe verify add-emacs add-slack {values} --yes --allow-commands"
    ))
    .exits(0);
}
