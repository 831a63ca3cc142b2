//! Sources that are fetched side by side ask for their passwords one at a time.

use std::time::Duration;

use super::servers::{Web, online, stand_in_for_ssh, web_server};
use super::side_by_side::add_sources;
use crate::harness::Machine;
use crate::pty::Pty;

/// Answers `count` prompts that end in `prompt`, and checks that nothing is written while one waits.
fn answer_slowly(machine: &Machine, prompt: &str, count: usize) {
    let mut command = machine.command("update --yes");
    command.env("TERM", "xterm");
    let mut pty = Pty::start(&command, (120, 40));
    for answered in 0..count {
        pty.until(prompt, |pty| pty.text().matches(prompt).count() > answered);
        // The person takes longer than a server may.
        while pty.read(Duration::from_secs(3)) {}
        assert_eq!(pty.text().matches(prompt).count(), answered + 1);
        assert!(pty.text().trim_end().ends_with(prompt), "{}", pty.text());
        pty.press("secret\r");
    }
    assert!(pty.child.wait().unwrap().success(), "{}", pty.text());
}

#[test]
fn ssh_asks_for_one_password_at_a_time_and_waits_for_it() {
    let machine = online(&Machine::new(), &["SKILLSTOW_HTTP_TIMEOUT=2"]);
    stand_in_for_ssh(&machine, "");
    add_sources(&machine, "git@far.test:", 3);
    let ask = "printf 'password:' >/dev/tty && read answer </dev/tty && test $answer = secret || exit 255";
    stand_in_for_ssh(&machine, ask);
    answer_slowly(&machine, "password:", 3);
}

#[test]
fn git_asks_for_one_password_at_a_time_and_waits_for_it() {
    let machine = online(&Machine::new(), &["SKILLSTOW_HTTP_TIMEOUT=2"]);
    let url = web_server(&machine, Web::GitWithPassword).url;
    add_sources(
        &machine,
        &format!("{}/", url.replace("//", "//me:secret@")),
        2,
    );
    machine.git("", "config --global credential.username me");
    answer_slowly(&machine, "':", 2);
}
