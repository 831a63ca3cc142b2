//! The debug log that `SKILLSTOW_LOG` switches on.

use serde_json::json;

use crate::harness::{Machine, manifest};
use crate::server::Server;

/// A machine with the skill `tea` in the repository `o/r`, and a server that has `mint`.
fn with_sources() -> (Machine, Server) {
    let machine = Machine::new();
    machine.skill("forge/o/r/tea", "Steep.");
    machine.commit("forge/o/r");
    let server = Server::start();
    server.serve("/mint/SKILL.md", manifest("mint", "Pick."));
    (machine, server)
}

#[test]
fn nothing_is_logged_by_default() {
    let (machine, server) = with_sources();
    for source in ["o/r".into(), format!("{}/mint/SKILL.md", server.url)] {
        let run = machine.ok(&format!("RUST_LOG=trace add {source} --list"));
        assert!(!run.stderr.contains("DEBUG"), "{}", run.stderr);
    }
}

#[test]
fn git_commands_and_requests_are_logged_to_standard_error() {
    let (machine, server) = with_sources();
    let run = machine.ok("SKILLSTOW_LOG=debug add o/r --list --json");
    let fetch = run
        .stderr
        .lines()
        .find(|line| line.contains("arguments=\"fetch "))
        .unwrap();
    assert!(
        fetch.contains("ran git") && fetch.ends_with("status=0"),
        "{fetch}"
    );
    assert!(!run.stderr.contains("Steep") && !run.stdout.contains("DEBUG"));

    let skill = manifest("mint", "Pick.");
    server.script(
        "/busy/SKILL.md",
        &[("503 Busy", b""), ("200 OK", skill.as_bytes())],
    );
    let url = format!("{}/busy/SKILL.md", server.url);
    machine
        .ok(&format!(
            "SKILLSTOW_LOG=skillstow::net=debug add {url} --list"
        ))
        .says(&format!("method=GET url={url} status=503"))
        .says("retry=1")
        .says("status=200");
    let run = machine.ok("SKILLSTOW_LOG=skillstow::net=debug add o/r --list");
    assert!(!run.stderr.contains("DEBUG"), "{}", run.stderr);
}

#[test]
fn the_log_holds_no_secret_and_no_event_of_another_crate() {
    let (machine, server) = with_sources();
    let with_password = server.url.replace("://", "://me:hunter22@");
    server.serve("/mint/SKILL.md?key=sesame", manifest("mint", "Pick."));
    server.handle("/v1/chat/completions", |_| json!({}));
    machine.skill("own/chai", "Boil.");
    machine.all(&[
        "add ./own --all",
        &format!("settings set endpoint {}/v1", server.url),
        "settings set judge small",
    ]);

    let variables = "SKILLSTOW_LOG=trace,hyper_util=trace,reqwest=trace \
                     SKILLSTOW_API_KEY=sk-sesame-123 GIT_ALLOW_PROTOCOL=http";
    for (command, event) in [
        (
            format!("add {with_password}/mint/SKILL.md?key=sesame --list"),
            "method=GET",
        ),
        (format!("add {with_password}/r.git --list"), "ran git"),
        ("judge --yes".into(), "method=POST"),
    ] {
        let log = machine
            .run(&format!("{variables} {command}"))
            .says(event)
            .stderr;
        assert!(
            !log.contains("hunter22") && !log.contains("sesame"),
            "{log}"
        );
        for line in log
            .lines()
            .filter(|line| line.contains("DEBUG") || line.contains("TRACE"))
        {
            assert!(line.contains(" skillstow::"), "{line}");
        }
    }
    assert!(server.requests().concat().contains("Bearer sk-sesame-123"));
}

#[test]
fn a_value_that_is_no_filter_is_an_error() {
    let machine = Machine::new();
    for value in ["debgu", "skillstow=loud"] {
        assert_eq!(
            machine.error(&format!("SKILLSTOW_LOG={value} list")),
            "invalid-input"
        );
    }
}
