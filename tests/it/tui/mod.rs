//! The terminal interface, as the real program in a pseudo-terminal.

use std::time::Duration;

use regex::Regex;

use crate::harness::{Machine, Run, column, text};
use crate::pty::Pty;

const ENTER: &str = "\r";
const ESCAPE: &str = "\x1b";

fn library() -> Machine {
    let machine = Machine::in_memory();
    machine.described(
        "src/tea",
        "Brew 绿茶 🍵 well.",
        "# Steps\n\n1. Boil **water**.\n2. Run `steep`.\n\n> Never hurry.",
    );
    machine.write("src/tea/notes/a.md", "a\nb\n");
    for name in ["mint", "sage", "dill"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.all(&[
        "add ./src --skill tea --skill mint --to claude-code",
        "add ./src --skill sage --skill dill",
        "accept sage",
        "category add drinks",
        "classify tea mint sage --category drinks",
        "set create kitchen --category drinks --exclude sage",
        "assign kitchen --role cook",
        "target set claude-code --role cook",
    ]);
    machine
}

impl Machine {
    fn tui(&self, variables: &str) -> Pty {
        Pty::start(&self.command(&format!("{variables} tui")), (80, 24))
    }
}

impl Pty {
    /// Ids, times, keys and the scratch folder differ from run to run.
    fn steady_text(&self) -> String {
        let varying = Regex::new(
            r"(?-u)\b[0-9a-f]{8,}\b|\d{4}-\d\d-\d\d \d\d:\d\d|SHA256:[!-~]*|\.tmp\w{6}|src-\w+",
        )
        .unwrap();
        // A fingerprint is wider than the pane.
        let text = Regex::new(r"(?-u)(SHA256:[!-~]*(?u:.*)\n(?u:.*││) )[!-~]+")
            .unwrap()
            .replace(&self.text(), "${1}...")
            .into_owned();
        varying
            .replace_all(&text, |found: &regex::Captures<'_>| {
                "#".repeat(found[0].len())
            })
            .into()
    }

    /// Waits for the screen to be as the snapshot `name` has it, and compares the two.
    #[track_caller]
    fn matches(&mut self, name: &str) -> &mut Self {
        let path = format!(
            "{}/tests/it/tui/snapshots/it__tui__{name}.snap",
            env!("CARGO_MANIFEST_DIR")
        );
        let stored = insta::Snapshot::from_file(path.as_ref()).ok();
        let expected = stored.and_then(|snapshot| Some(snapshot.as_text()?.to_string()));
        self.wait_until(|pty| Some(pty.steady_text().trim_end()) == expected.as_deref());
        insta::with_settings!({omit_expression => true}, {
            insta::assert_snapshot!(name, self.steady_text());
        });
        self
    }

    #[track_caller]
    fn ends_well(&mut self) {
        self.until("the terminal back", |pty| {
            !pty.terminal.screen().alternate_screen() && !pty.terminal.screen().hide_cursor()
        });
        assert!(self.child.wait().unwrap().success());
        assert_eq!(
            self.terminal.screen().mouse_protocol_mode(),
            vt100::MouseProtocolMode::None
        );
        assert!(format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}

#[test]
fn each_view_looks_as_it_should_at_80_by_24() {
    let machine = library();
    machine.write("user/.claude/skills/tea/notes/a.md", "a\nmine\n");
    let mut tui = machine.tui("");
    tui.sees("dill").press("G").matches("skills");
    tui.press("?").matches("help").press("?2").matches("review");
    tui.press("3").matches("sets").press("4").matches("targets");
    tui.press("5")
        .sees("Accept sage")
        .press("jj")
        .matches("history");
    tui.press("3")
        .sees("kitchen")
        .press("m")
        .sees("Which skill?")
        .press("di")
        .matches("picker");
    tui.press(ENTER).matches("preview").press("nq").ends_well();
    machine.peer("new").tui("").matches("empty");
}

#[test]
fn adding_to_a_set_that_is_not_there_creates_it() {
    let machine = library();
    let mut tui = machine.tui("");
    tui.sees("dill")
        .press("Gs")
        .sees("Type a new name")
        .press("hot");
    tui.sees("hot (create this set)")
        .press("\r")
        .sees("y apply")
        .press("y")
        .sees("Applied");
    assert_eq!(machine.ok("list --set hot --ids").stdout, "tea\n");
}

#[test]
fn a_set_edit_and_a_sync_come_to_the_same_as_the_commands() {
    let (machine, by_commands) = (library(), library());
    by_commands.all(&["accept dill", "set edit kitchen --skill dill", "sync"]);
    let mut tui = machine.tui("");
    tui.sees("dill")
        .press("a")
        .sees("y apply")
        .press("y")
        .sees("Applied");
    let head = machine.head();
    // Typed before the plan was shown, the `y` is no consent.
    tui.press("3")
        .sees("kitchen")
        .press("mdill\ry")
        .sees("y apply")
        .sees("listed in the set `kitchen`");
    assert_eq!(machine.head(), head);
    tui.press("y").sees("Deploy now?").sees("install dill");
    assert!(machine.head() != head && !machine.exists("user/.claude/skills/dill"));
    tui.press("y").sees("Enter more").press("q").ends_well();
    let catalog = |machine: &Machine| {
        machine.all(&["pool checkout ./pool"]);
        let mut files = machine.contents("pool");
        files.retain(|path, _| {
            ["skills", "sets", "roles", "profiles", "categories"]
                .iter()
                .any(|shelf| path.starts_with(shelf))
        });
        (
            files,
            machine.lifecycles(),
            machine.states(),
            column(&machine.json(0, "log")["snapshots"], "message")[..2].to_vec(),
        )
    };
    assert!(catalog(&machine) == catalog(&by_commands));
}

#[test]
fn narrowing_filters_and_marks_choose_what_is_acted_on() {
    let machine = library();
    let mut tui = machine.tui("");
    tui.sees("1 of 4")
        .press("/绿茶\r")
        .sees("1 of 1")
        .sees("Boil water")
        .press(ESCAPE)
        .sees("4 of 4");
    tui.press("fcandidate\r")
        .sees("[lifecycle candidate]")
        .sees("1 of 1")
        .press(ESCAPE)
        .sees("of 4");
    tui.press("fset kit\r")
        .sees("of 2")
        .press("*")
        .sees("2 marked")
        .press("d")
        .sees("y apply")
        .press("y")
        .sees("Deploy now?")
        .press("n");
    tui.sees("disabled").press("q").ends_well();
    assert_eq!(
        machine.states(),
        ["mint:disabled-locally", "tea:disabled-locally"]
    );
}

#[test]
fn edits_are_captured_and_history_is_undone() {
    let machine = library();
    machine.write("user/.claude/skills/tea/notes/a.md", "mine\n");
    let mut tui = machine.tui("");
    tui.sees("dill")
        .press("2")
        .sees("+mine")
        .press("p")
        .sees("y apply")
        .press("y")
        .sees("Applied");
    assert!(machine.lifecycles().contains(&"tea:customized".into()));
    tui.press("5")
        .sees("Capture")
        .press("gu")
        .sees("y apply")
        .press("y")
        .sees("Applied");
    assert!(machine.lifecycles().contains(&"tea:routed".into()));
}

#[test]
fn review_shows_what_its_keys_act_on() {
    let machine = library();
    machine.described("src/tea", "Newer.", "upstream");
    machine.all(&["update tea"]);
    machine.write("user/.claude/skills/tea/notes/a.md", "mine\n");
    let mut tui = machine.tui("");
    tui.sees("dill").press("2/tea\r").sees("of 2").sees("+mine");
    assert!(!tui.text().contains("Newer"));
    tui.press("j")
        .sees("+description: Newer.")
        .press("l")
        .sees("│ Newer.");
    tui.press("4l").sees("+ mint").sees("- sage");
}

#[test]
fn a_rule_is_taken_as_typed_and_only_y_consents() {
    let machine = library();
    let (head, mut tui) = (machine.head(), machine.tui(""));
    tui.sees("dill")
        .press("3u!category:drinks\r")
        .sees("y apply")
        .sees("--rule=!category:drinks");
    tui.press("\r\rnq").ends_well();
    assert_eq!(machine.head(), head);
}

#[test]
fn another_process_is_not_kept_waiting_and_makes_a_preview_stale() {
    let machine = library();
    let mut tui = machine.tui("");
    tui.sees("1 of 4");
    machine.ok("SKILLSTOW_LOCK_TIMEOUT=0 remove sage --yes");
    tui.sees("1 of 3")
        .sees("Another command")
        .press("a")
        .sees("y apply");
    machine.ok("SKILLSTOW_LOCK_TIMEOUT=0 category add other --yes");
    tui.press("y").sees("stale-plan");
    assert_eq!(
        text(&machine.json(0, "show dill")["lifecycle"]),
        "candidate"
    );
    tui.press("n3")
        .sees("kitchen")
        .press("nNot A Name\r")
        .sees("valid set name");
}

#[test]
fn a_skill_s_escape_sequences_never_reach_the_terminal() {
    let machine = Machine::in_memory();
    let evil = "\x1b]0;owned\x07\x1b[41m\u{9b}2J &#27;[42m";
    machine.described(
        "src/evil",
        &format!(
            "\"{}\"",
            evil.replace('\x1b', "\\e")
                .replace('\x07', "\\a")
                .replace('\u{9b}', "\\x9b")
        ),
        &format!("{evil}\n\n```\n{evil}\n```"),
    );
    machine.all(&["add ./src --all"]);
    let mut tui = machine.tui("NO_COLOR=1");
    tui.sees("owned")
        .press("l")
        .sees("candidate")
        .press("ll")
        .sees("+++")
        .press("q")
        .ends_well();
    let raw = String::from_utf8_lossy(&tui.raw);
    let has_colour = Regex::new(r"(?-u)\x1b\[(\d+;)*(3[0-8]|4[0-8]|9\d)(;\d+)*m").unwrap();
    assert!(
        !has_colour.is_match(&raw) && !raw.contains(['\x07', '\u{9b}']) && !raw.contains("\x1b]")
    );
}

#[test]
fn it_follows_the_wheel_and_any_size_and_gives_the_terminal_back_on_a_signal() {
    let machine = library();
    let mut tui = machine.tui("");
    tui.sees("1 of 4")
        .press("\x1b[<65;5;5M")
        .sees("4 of 4")
        .press("?");
    for (cols, rows) in [(1, 1), (9, 3), (30, 5), (200, 50)] {
        tui.terminal
            .screen_mut()
            .set_size(rows.max(24), cols.max(80));
        tui.master
            .resize(portable_pty::PtySize {
                rows,
                cols,
                ..Default::default()
            })
            .unwrap();
        // The help, the list, and a picker.
        for keys in ["?", ENTER, ESCAPE, "?"] {
            while tui.read(Duration::from_millis(100)) {}
            tui.press(keys);
        }
    }
    tui.sees("Brew 绿茶 🍵 well.");
    Run::of(
        machine
            .program("kill")
            .arg(tui.child.process_id().unwrap().to_string()),
    )
    .exits(0);
    tui.ends_well();
    assert_eq!(machine.error("tui"), "invalid-input");
    machine.run("tui").exits(2).says("needs a terminal");
}
