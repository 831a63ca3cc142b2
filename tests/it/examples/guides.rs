//! The guides show sessions in a terminal. Each is typed here, and must give the output that the page has.
//!
//! `INSTA_UPDATE=always` writes the new output into the pages.

use std::path::{Path, PathBuf};
use std::time::Duration;

use regex::Regex;

use crate::everyday::varying_parts;
use crate::harness::{Machine, Run};
use crate::pty::{PATIENCE, Pty};
use crate::system::PathText as _;

const FENCE: &str = "```console\n";
const SOURCE: &str = "forge/acme/skills";
const INSTALL: &str = "add acme/skills --skill sql-review --to claude-code,codex --yes";

struct Guide {
    path: PathBuf,
    text: String,
    /// The offset in `text` after the last session that has been typed.
    done: usize,
}

impl Guide {
    fn open(page: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
        Self {
            text: fs_err::read_to_string(&path).unwrap(),
            path,
            done: 0,
        }
    }

    /// Types the next `count` sessions in `folder`.
    #[track_caller]
    fn types(&mut self, count: usize, machine: &Machine, folder: &str) {
        for _ in 0..count {
            let start = self.done + self.text[self.done..].find(FENCE).unwrap() + FENCE.len();
            let end = start + self.text[start..].find("```\n").unwrap();
            let mut seen = String::new();
            for command in self.text[start..end]
                .lines()
                .filter_map(|line| line.strip_prefix("$ "))
            {
                seen += &format!("$ {command}\n{}", screen_after(machine, folder, command));
            }
            self.done = end;
            if comparable(&seen) != comparable(&self.text[start..end]) {
                let may_write = std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always");
                assert!(may_write, "{} should show:\n{seen}", self.path.display());
                self.text.replace_range(start..end, &seen);
                self.done = start + seen.len();
                fs_err::write(&self.path, &self.text).unwrap();
            }
        }
    }

    #[track_caller]
    fn ends(&self) {
        assert!(
            !self.text[self.done..].contains(FENCE),
            "a session has not been typed"
        );
    }
}

/// Runs `command` in a terminal, says yes to each question, and returns what the screen then shows.
#[track_caller]
fn screen_after(machine: &Machine, folder: &str, command: &str) -> String {
    machine.script(folder, command);
    let mut shell = machine.program("sh");
    shell
        .args(["-e", "script.sh"])
        .env("TERM", "xterm")
        .env("PAGER", "cat");
    let mut pty = Pty::start(&shell, (160, 100));
    while pty.read(PATIENCE) {
        let text = pty.text();
        let last_line = text.trim_end().lines().last().unwrap_or_default();
        if last_line.contains("[y/N") && last_line.ends_with(']') {
            // Until the prompt has made the terminal raw, the terminal itself would echo the keys.
            while format!("{:?}", pty.master.get_termios().unwrap().local_flags).contains("ICANON")
            {
                pty.read(Duration::from_millis(2));
            }
            pty.press("y\r");
            pty.until("the answer", |pty| pty.text() != text);
        }
    }
    let screen = pty.terminal.screen().contents();
    assert!(pty.has_ended(), "`{command}` still waits:\n{screen}");
    let allowed = u32::from(command.contains("outdated"));
    assert_eq!(pty.child.wait().unwrap().exit_code(), allowed, "{screen}");

    let root = machine.root.with_slashes();
    let mut shown = screen;
    for folder in ["user-other", "user"] {
        shown = shown.replace(&format!("{root}/{folder}"), "/home/me");
    }
    for folder in ["home-other", "home"] {
        shown = shown.replace(
            &format!("{root}/{folder}"),
            "/home/me/.local/share/skillstow",
        );
    }
    shown = shown.replace(crate::harness::PROGRAM, "/usr/local/bin/skillstow");
    shown
        .trim_end()
        .lines()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect()
}

/// Returns `text` without the ids, times and widths that differ in each run.
fn comparable(text: &str) -> String {
    let mut text = text.to_owned();
    for (pattern, replacement) in varying_parts().into_iter().chain([(" +", " ")]) {
        text = Regex::new(pattern)
            .unwrap()
            .replace_all(&text, replacement)
            .into();
    }
    text
}

/// A machine that can reach `acme/skills`, which has the manual's example skills.
fn with_source() -> Machine {
    let machine = Machine::in_memory();
    machine.write("forge/acme/.keep", "");
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples");
    Run::of(machine.program("cp").arg("-R").arg(examples).arg(SOURCE)).exits(0);
    machine.commit(SOURCE);
    machine.git(SOURCE, "tag v1.0.0");
    machine
}

fn release_a_change(machine: &Machine) {
    let path = format!("{SOURCE}/sql-review/SKILL.md");
    machine.write(
        &path,
        machine.read(&path).replace(
            "for locks and data loss",
            "for locks, slow steps and data loss",
        ),
    );
    machine.commit(SOURCE);
    machine.git(SOURCE, "tag v1.1.0");
}

#[test]
fn the_readme() {
    let mut guide = Guide::open("README.md");
    guide.types(1, &with_source(), "user");
    guide.ends();
}

#[test]
fn installing_and_updating() {
    let machine = with_source();
    let mut guide = Guide::open("docs/guides/install.md");
    guide.types(3, &machine, "user");
    release_a_change(&machine);
    guide.types(3, &machine, "user");
    guide.ends();
}

#[test]
fn writing_ones_own() {
    let machine = Machine::in_memory();
    let mut guide = Guide::open("docs/guides/own-skills.md");
    guide.types(2, &machine, "user");
    guide.ends();
    assert!(
        machine
            .read("user/.agents/skills/haiku/SKILL.md")
            .contains("season")
    );
}

#[test]
fn keeping_edits() {
    let machine = with_source();
    machine.ok(INSTALL);
    let mut guide = Guide::open("docs/guides/keep-edits.md");
    guide.types(2, &machine, "user");
    release_a_change(&machine);
    guide.types(1, &machine, "user");
    guide.ends();
}

#[test]
fn a_teams_project() {
    let machine = with_source();
    machine.git("user", "init -q app");
    let mut guide = Guide::open("docs/guides/team-project.md");
    guide.types(1, &machine, "user/app");
    machine.git("", "clone -q user/app user-other/app");
    guide.types(1, &machine.peer("other"), "user-other/app");
    release_a_change(&machine);
    guide.types(1, &machine, "user/app");
    guide.ends();
}

#[test]
fn several_machines() {
    let machine = with_source();
    machine.ok(INSTALL);
    machine.git("", "init -q --bare forge/me/skills.git");
    machine.write("user-other/.keep", "");
    let mut guide = Guide::open("docs/guides/machines.md");
    guide.types(1, &machine, "user");
    guide.types(2, &machine.peer("other"), "user-other");
    guide.ends();
    assert!(!machine.exists("user-other/.agents/skills/sql-review"));
    assert!(machine.exists("user-other/.claude/skills/sql-review/SKILL.md"));
}

#[test]
fn a_large_library() {
    let mut guide = Guide::open("docs/guides/large-library.md");
    guide.types(3, &with_source(), "user");
    guide.ends();
}

#[test]
fn publishing() {
    let machine = with_source();
    machine.ok(INSTALL);
    let mut guide = Guide::open("docs/guides/publishing.md");
    guide.types(1, &machine, "user");
    guide.ends();
}

#[test]
fn coming_from_another_tool() {
    let machine = with_source();
    for file in ["sql-review/SKILL.md", "sql-review/references/checklist.md"] {
        let text = machine.read(&format!("{SOURCE}/{file}"));
        machine.write(format!("user/.agents/skills/{file}"), text);
    }
    machine.write(
        "user/.agents/.skill-lock.json",
        r#"{"version": 3, "skills": {"sql-review": {"source": "acme/skills", "sourceType": "github",
        "sourceUrl": "https://github.com/acme/skills.git", "skillPath": "sql-review/SKILL.md"}}}"#,
    );
    machine.skill("user/.claude/skills/haiku", "Write three lines.");
    let mut guide = Guide::open("docs/guides/switching.md");
    guide.types(1, &machine, "user");
    guide.ends();
}
