//! Git remotes as sources. Forges are folders, reached through `insteadOf`.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;

use crate::harness::{Machine, column, noise, pairs};
use crate::system::{PathText as _, file_url};

fn with_repository() -> Machine {
    let machine = Machine::new();
    machine.skill("forge/o/r/skills/tea", "one");
    machine.skill("forge/o/r/skills/mint", "one");
    machine.commit("forge/o/r");
    machine
}

fn mirror_size(machine: &Machine) -> usize {
    machine
        .contents("home/cache")
        .values()
        .map(|(_, bytes)| bytes.len())
        .sum()
}

#[test]
fn every_spelling_reaches_the_right_commit_and_folder() {
    let machine = with_repository();
    let first = machine.git("forge/o/r", "rev-parse HEAD");
    machine.git("forge/o/r", "tag -a v1 -m v1");
    machine.git("forge/o/r", "branch fix/tea");
    machine.skill("forge/o/r/skills/tea", "two");
    machine.commit("forge/o/r");
    for (number, (source, body)) in [
        ("o/r@tea", "two"),
        ("o/r/skills/tea", "two"),
        ("o/r#v1@tea", "one"),
        (&format!("o/r#{first} --skill tea"), "one"),
        ("https://github.com/o/r/tree/v1/skills/tea", "one"),
        ("https://github.com/o/r/tree/fix/tea/skills/tea", "one"),
        ("https://gitlab.com/o/r/-/tree/main/skills/tea", "two"),
        ("git@example.com:o/r --skill tea", "two"),
        ("ssh://git@example.com/o/r#fix/tea --skill tea", "one"),
        (
            &format!("{} --skill tea", file_url(machine.path("forge/o/r"))),
            "two",
        ),
        ("./forge/o/r/.git --skill tea", "two"),
    ]
    .into_iter()
    .enumerate()
    {
        machine.ok(&format!(
            "add {source} --to ./out{number} --home ./home{number} --yes"
        ));
        assert_eq!(machine.body(&format!("out{number}/tea")), body, "{source}");
        assert!(!machine.exists(&format!("out{number}/mint")));
    }
    assert_eq!(machine.error("add o/r#nope --all --yes"), "not-found");
    assert_eq!(
        machine.error("add o/nope --all --yes"),
        "source-unavailable"
    );
}

#[test]
fn blobs_are_read_as_committed_whatever_git_is_set_to_do() {
    let machine = with_repository();
    machine.write("forge/o/r/.gitattributes", "*.md eol=crlf export-ignore\n");
    machine.write("forge/o/r/skills/tea/run.sh", "#!/bin/sh\n");
    machine.chmod("forge/o/r/skills/tea/run.sh", 0o755);
    machine.write("forge/o/r/skills/tea/big.bin", noise(1, 3 << 20));
    let commit = machine.commit("forge/o/r");
    machine.git(
        "forge/o/r",
        &format!("update-index --add --cacheinfo 160000,{commit},harness"),
    );
    machine.git("forge/o/r", "commit -qm submodule");
    machine.git("", "config --global core.autocrlf true");
    machine
        .ok("GIT_DIR=/nowhere GIT_INDEX_FILE=/nowhere add o/r --all --to ./out --yes")
        .says("harness: not searched");
    assert_eq!(
        machine.contents("out/tea"),
        machine.contents("forge/o/r/skills/tea")
    );
}

#[test]
fn only_the_chosen_skill_is_fetched() {
    let machine = with_repository();
    machine.write("forge/o/r/history.bin", noise(1, 1 << 20));
    machine.commit("forge/o/r");
    machine.rename("forge/o/r/history.bin", "forge/o/r/skills/mint/huge.bin");
    machine.write("forge/o/r/skills/tea/notes.md", "notes");
    machine.commit("forge/o/r");
    machine.ok("add o/r@tea --to ./out --yes");
    machine.ok("update --yes");
    assert!(mirror_size(&machine) < 100_000);
    machine.ok("add o/r@mint --yes");
    assert!(mirror_size(&machine) > 1 << 20);
}

#[test]
fn servers_that_do_not_filter_or_send_by_id_still_serve() {
    for setting in ["uploadpack.allowFilter false", "protocol.version 0"] {
        let machine = with_repository();
        machine.git("", &format!("config --global {setting}"));
        machine.ok("add o/r --all --to ./out --yes");
        assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
    }
}

#[test]
fn update_follows_the_branch_and_keeps_the_commit_of_what_did_not_change() {
    let machine = with_repository();
    let first = machine.git("forge/o/r", "rev-parse HEAD");
    machine.ok("add o/r --all --to ./out --yes");
    machine.skill("forge/o/r/skills/tea", "two");
    let second = machine.commit("forge/o/r");
    assert_eq!(machine.needs("update --offline --yes"), ["could-not-check"]);
    machine.ok("update --accept --sync --yes");
    let commit = |skill| {
        column(
            &machine.json(0, &format!("show {skill}"))["origins"],
            "commit",
        )
    };
    assert_eq!([commit("mint"), commit("tea")].concat(), [first, second]);

    machine.delete("forge");
    assert_eq!(
        pairs(&machine.json(1, "update --yes")["skills"], "id", "state"),
        ["mint:could-not-check", "tea:could-not-check"]
    );
    machine.ok("add o/r@tea --to ./second --offline --yes");
    assert_eq!(
        machine.error("add o/other --all --offline --yes"),
        "source-unavailable"
    );
}

#[test]
fn a_dry_run_leaves_no_mirror_and_a_damaged_one_is_replaced() {
    let machine = with_repository();
    machine.ok("add o/r --all --dry-run");
    assert!(!machine.exists("home"));
    machine.ok("add o/r@tea --yes");
    for path in machine
        .contents("home/cache")
        .into_keys()
        .filter(|path| path.extension().is_some_and(|end| end == "pack"))
    {
        machine.delete(&format!("home/cache/{}", path.with_slashes()));
    }
    machine.ok("add o/r@mint --yes");
}

#[test]
fn credentials_are_used_and_never_shown_or_stored() {
    let machine = with_repository();
    let key = format!("url.{}/forge/.insteadOf", file_url(&machine.root));
    machine.git(
        "",
        &format!("config --global --add {key} https://me:hunter2@example.com/"),
    );
    for (command, code) in [
        ("o/r --all", 1),
        ("o/r --all --yes --json", 0),
        ("o/nope --all --yes", 2),
        ("o/r --nope", 2),
    ] {
        let run = machine
            .run(&format!("add https://me:hunter2@example.com/{command}"))
            .exits(code);
        assert!(!(run.stdout + &run.stderr).contains("hunter2"), "{command}");
    }
    assert_eq!(
        column(&machine.json(0, "show tea")["origins"], "location"),
        ["https://example.com/o/r"]
    );
    assert!(
        machine
            .contents("home")
            .values()
            .all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("hunter2"))
    );
}

#[test]
fn only_the_source_is_contacted_and_its_refusal_is_never_taken_for_current() {
    for answer in [
        "404 Not Found",
        "401 Unauthorized\r\nWWW-Authenticate: Basic",
    ] {
        let machine = with_repository();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let key = format!("url.{}/forge/.insteadOf", file_url(&machine.root));
        machine.git("", &format!("config --global --add {key} {url}"));
        machine.ok(&format!("add {url}o/r --all --to ./out --yes"));
        machine.git("", &format!("config --global --unset-all {key}"));

        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            write!(
                stream,
                "HTTP/1.1 {answer}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
            )
            .unwrap();
            head[0].clone()
        });
        assert_eq!(
            machine.needs("GIT_ALLOW_PROTOCOL=http update --yes"),
            ["could-not-check"]
        );
        assert_eq!(
            server.join().unwrap(),
            "GET /o/r/info/refs?service=git-upload-pack HTTP/1.1"
        );
    }
}
