//! The everyday jobs in a terminal. Each is one command and at most one question, pickers aside, and the
//! snapshots have all that is on the screen afterwards.

use std::time::Duration;

use serde_json::json;

use crate::everyday::{change_upstream, installed, varying_parts, with_repository};
use crate::find::directories;
use crate::harness::Machine;
use crate::pty::{PATIENCE, Pty};
use crate::system::PathText as _;

const CLAUDE: &str = "user/.claude/skills";

/// Runs `command`, and presses each step's keys once its text has appeared anew. Returns the screen.
#[track_caller]
fn screen(machine: &Machine, command: &str, steps: &[(&str, &str)]) -> String {
    let mut program = machine.command(command);
    program.env("TERM", "xterm").env("PAGER", "cat");
    let mut pty = Pty::start(&program, (100, 90));
    for (text, keys) in steps {
        pty.until(text, |pty| String::from_utf8_lossy(&pty.raw).contains(text));
        pty.raw.clear();
        // Until the prompt has made the terminal raw, the terminal itself would echo the keys.
        while format!("{:?}", pty.master.get_termios().unwrap().local_flags).contains("ICANON") {
            pty.read(Duration::from_millis(2));
        }
        pty.press(keys);
    }
    while pty.read(PATIENCE) {}
    let shown = pty
        .terminal
        .screen()
        .contents()
        .replace(&machine.root.with_slashes(), "/scratch");
    assert!(pty.has_ended(), "it asks one more question:\n{shown}");
    let typed: Vec<_> = command
        .split(' ')
        .skip_while(|word| word.contains('='))
        .collect();
    let code = pty.child.wait().unwrap().exit_code();
    format!(
        "$ skillstow {}\n{}\n[exit {code}]\n",
        typed.join(" "),
        shown.trim_end()
    )
}

#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({filters => varying_parts(), omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

const YES: (&str, &str) = ("[y/N", "y\r");

#[test]
fn finding_and_installing_a_public_skill_for_two_agents() {
    let machine = with_repository();
    let hits = json!([
        {"id": "acme/kit/tea", "name": "tea", "source": "acme/kit", "installs": 1234},
        {"id": "other/pot/chai", "name": "chai", "source": "other/pot", "installs": 98_000},
    ]);
    let (_server, variables) = directories(hits, json!([]));
    let command = format!("{variables} find tea --to claude-code,codex");
    let shown = screen(&machine, &command, &[("1.2K", "j\r"), YES]);
    assert_snapshot("find", &shown);
    assert_eq!(machine.states(), ["tea:healthy", "tea:healthy"]);
}

#[test]
fn starting_a_skill_of_ones_own() {
    let machine = Machine::new();
    assert_snapshot(
        "new",
        &screen(&machine, "new notes --to claude-code,codex", &[]),
    );
    assert_eq!(machine.states(), ["notes:healthy", "notes:healthy"]);
}

#[test]
fn giving_a_skill_to_a_third_agent() {
    let machine = installed();
    machine.ok("add tea --to codex --yes");
    assert_snapshot(
        "third_agent",
        &screen(&machine, "add tea --to gemini-cli", &[YES]),
    );
    assert_eq!(machine.body("user/.gemini/skills/tea"), "Pour.");
}

fn edit_tea(machine: &Machine, from: &str, to: &str) {
    let path = format!("{CLAUDE}/tea/SKILL.md");
    machine.write(&path, machine.read(&path).replace(from, to));
}

#[test]
fn taking_an_update_over_an_edit() {
    let machine = installed();
    machine.ok("add tea --to codex --yes");
    edit_tea(&machine, "Pour.", "Pour slowly.");
    change_upstream(&machine);
    assert_snapshot("update", &screen(&machine, "update", &[YES]));
    for copy in [CLAUDE, "user/.agents/skills"] {
        let text = machine.read(&format!("{copy}/tea/SKILL.md"));
        assert!(
            text.contains("fresh water") && text.contains("Pour slowly."),
            "{text}"
        );
    }
    machine.ok("undo --yes");
    let text = machine.read(&format!("{CLAUDE}/tea/SKILL.md"));
    assert!(
        !text.contains("fresh") && text.contains("Pour slowly."),
        "{text}"
    );
}

#[test]
fn an_update_that_conflicts_with_an_edit_keeps_the_edit() {
    let machine = installed();
    edit_tea(&machine, "Boil water.", "Boil rain.");
    change_upstream(&machine);
    assert_snapshot("update_in_conflict", &screen(&machine, "update", &[YES]));
    assert!(
        machine
            .read(&format!("{CLAUDE}/tea/SKILL.md"))
            .contains("Boil rain.")
    );
    machine.ok("resolve tea --prefer theirs --sync --yes");
    assert!(
        machine
            .read(&format!("{CLAUDE}/tea/SKILL.md"))
            .contains("fresh")
    );
}

#[test]
fn reading_long_diffs_and_picking_among_updates() {
    let machine = installed();
    let long = "Rinse.\n".repeat(45) + "See https://leaves.example.com/guide.";
    machine.skill("forge/acme/kit/mint", &long);
    change_upstream(&machine);
    let steps = [
        ("[y/N/d/p]", "p\r"),
        ("[x] tea", "j \r"),
        ("[y/N/d/p]", "y\r"),
    ];
    let shown = screen(
        &machine,
        "update",
        &[("[y/N/d/p]", "d\r"), ("Apply this plan?", "n\r")],
    );
    assert!(
        shown.contains("+Boil fresh water.") && shown.ends_with("[exit 1]\n"),
        "{shown}"
    );
    assert_snapshot("update_picked", &screen(&machine, "update", &steps));
    assert_eq!(
        machine.sees("mint"),
        "See https://leaves.example.com/guide."
    );
    assert!(
        !machine
            .read(&format!("{CLAUDE}/tea/SKILL.md"))
            .contains("fresh")
    );
}

#[test]
fn an_update_in_a_terminal_takes_what_waits_and_accepts_no_candidate() {
    let machine = with_repository();
    machine.all(&["add acme/kit --all", "add tea --to claude-code"]);
    machine.skill("forge/acme/kit/mint", "Other leaves.");
    change_upstream(&machine);
    machine.ok("update --yes");
    screen(&machine, "update", &[YES]);
    assert_eq!(machine.lifecycles(), ["mint:candidate", "tea:routed"]);
    assert!(
        machine
            .read(&format!("{CLAUDE}/tea/SKILL.md"))
            .contains("fresh")
    );
}

#[test]
fn rolling_a_skill_back_and_holding_it() {
    let machine = installed();
    change_upstream(&machine);
    machine.ok("update --accept --sync --yes");
    assert_snapshot(
        "restore",
        &screen(&machine, "restore tea", &[("[y/N/h]", "h\r")]),
    );
    machine.ok("update --accept --sync --yes").prints("1 held");
    assert!(
        !machine
            .read(&format!("{CLAUDE}/tea/SKILL.md"))
            .contains("fresh")
    );
}

#[test]
fn removing_a_skill_says_nothing_of_anothers_edits() {
    let machine = installed();
    edit_tea(&machine, "Pour.", "Pour slowly.");
    assert_snapshot("remove", &screen(&machine, "uninstall mint", &[YES]));
    assert_eq!(machine.states(), ["tea:drifted"]);
}

#[test]
fn capturing_an_edit_for_every_agent() {
    let machine = installed();
    machine.ok("add tea --to codex --yes");
    edit_tea(&machine, "Pour.", "Pour slowly.");
    assert_snapshot("capture", &screen(&machine, "capture tea", &[YES]));
    assert_eq!(machine.body("user/.agents/skills/tea"), "Pour slowly.");
}

#[test]
fn setting_up_a_second_machine() {
    let machine = installed();
    machine.skill("user/own/notes", "Take notes.");
    machine.all(&[
        "add ~/own/notes --editable --to codex,~/bot/skills",
        "remote add origin ./remote",
        "push",
    ]);
    let laptop = machine.peer("laptop");
    assert_snapshot("clone", &screen(&laptop, "clone ./remote", &[YES, YES]));
    assert_eq!(laptop.body("user-laptop/bot/skills/notes"), "Take notes.");
    for command in ["status --check", "doctor", "update --yes"] {
        laptop.ok(command);
    }
}

#[test]
fn no_command_says_what_is_here_and_what_to_do_next() {
    let machine = with_repository();
    let mut shown = screen(&machine, "", &[]);
    machine.skill(&format!("{CLAUDE}/notes"), "Take notes.");
    shown += &screen(&machine, "", &[]);
    machine.ok("adopt --yes");
    shown += &screen(&machine, "", &[]);
    assert_snapshot("no_command", &shown);
    machine.run("").exits(2).says("Usage:");
}

#[test]
fn the_help_fits_a_screen() {
    let machine = Machine::new();
    let mut program = machine.command("--help");
    let mut pty = Pty::start(program.env("TERM", "xterm"), (80, 90));
    while pty.read(PATIENCE) {}
    let shown = pty.text();
    assert!(shown.trim_end().lines().count() <= 40, "{shown}");
    assert_snapshot("help", shown.trim_end());
    for all in ["help --all", "--help --all"] {
        machine.ok(all).prints("  revoke ").prints("  find ");
    }
    machine.ok("add --all --help").prints("--on-conflict");
}
