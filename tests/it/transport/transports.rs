//! Every transport gives the same skills, and none waits for ever.

use std::io::Read as _;
use std::sync::atomic::Ordering;

use super::servers::{
    Web, git_daemon, listen, online, stand_in_for_ssh, take_ssh_counts, web_server,
};
use super::{clone_project, pin_in_project, with_repository};
use crate::harness::{Machine, column, noise};

/// Adds, updates, pins and syncs from a repository of each object format, which `serve` gives the
/// URL of. Git's default format is the other one.
fn check_whole_life(serve: impl Fn(&Machine) -> String) {
    for (format, default) in [("sha1", "sha256"), ("sha256", "sha1")] {
        let machine = online(&Machine::new(), &[&format!("GIT_DEFAULT_HASH={default}")]);
        machine.git("", &format!("init -q --object-format={format} forge/r"));
        let publish = |body: &str| {
            machine.skill("forge/r/tea", body);
            let commit = machine.commit("forge/r");
            machine.git("forge/r", "update-server-info");
            commit
        };
        let first = publish("one");
        let url = serve(&machine);
        machine.ok(&format!("add {url} --all --to ./out --yes"));
        pin_in_project(&machine, &url);
        assert!(machine.read("app/skillstow.lock").contains(&first));

        let second = publish("two");
        machine.ok("update --accept --sync --yes");
        assert_eq!(machine.body("out/tea"), "two");
        assert_eq!(
            column(&machine.json(0, "show tea")["origins"], "commit"),
            [second]
        );
        machine.ok(&clone_project(&machine, "clone"));
        assert_eq!(machine.body("clone/.claude/skills/tea"), "one");
        machine.ok(&format!(
            "add {url}#{first:.8} --all --to ./short --home ./home-short --yes"
        ));
        assert_eq!(machine.body("short/tea"), "one");

        // A commit that is still in the history stays in the lock, and one that is not is replaced.
        publish("one");
        machine.ok("@app update --project --yes");
        assert!(machine.read("app/skillstow.lock").contains(&first));
        machine.git("forge/r", "checkout -q --orphan anew");
        machine.git("forge/r", "commit -qm anew");
        machine.git("forge/r", "branch -M main");
        machine.git("forge/r", "reflog expire --expire=now --all");
        machine.git("forge/r", "gc -q --prune=now");
        machine.ok(&clone_project(&machine, "later"));
        machine.ok("@app update --project --yes");
        let tip = machine.git("forge/r", "rev-parse HEAD");
        assert!(machine.read("app/skillstow.lock").contains(&tip));
    }
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn over_ssh() {
    check_whole_life(|machine| {
        stand_in_for_ssh(machine, "");
        "git@far.test:r".into()
    });
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn over_ssh_to_a_server_that_drops_the_protocol_version() {
    check_whole_life(|machine| {
        stand_in_for_ssh(machine, "unset GIT_PROTOCOL");
        "git@far.test:r".into()
    });
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn over_ssh_with_the_old_protocol_by_choice() {
    check_whole_life(|machine| {
        stand_in_for_ssh(machine, "");
        machine.git("", "config --global protocol.version 0");
        "git@far.test:r".into()
    });
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn from_a_git_daemon() {
    check_whole_life(|machine| format!("{}/r", git_daemon(machine)));
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn over_smart_http() {
    check_whole_life(|machine| format!("{}/r/.git", web_server(machine, Web::Git).url));
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn over_dumb_http() {
    check_whole_life(|machine| format!("{}/r/.git", web_server(machine, Web::Files).url));
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn one_connection_brings_one_skill_and_not_the_many_small_files_around_it() {
    let machine = online(&with_repository(), &[]);
    for seed in 0..=255 {
        machine.write(format!("forge/o/r/data/{seed}"), noise(seed, 4000));
    }
    machine.link("forge/o/r/skills/tea/mint.md", "../mint/SKILL.md");
    machine.write("forge/o/r/skills/tea/notes.md", "notes");
    machine.commit("forge/o/r");
    machine.git("", "config --global transfer.fsckObjects true");
    stand_in_for_ssh(&machine, "");
    let server = web_server(&machine, Web::Git);
    for (home, url) in [
        ("ssh", "git@far.test:o/r".into()),
        ("web", format!("{}/o/r/.git", server.url)),
    ] {
        machine.ok(&format!(
            "add {url} --skill tea --to ./out-{home} --home ./{home} --yes"
        ));
        assert_eq!(machine.read(&format!("out-{home}/tea/notes.md")), "notes");
        let cache = machine.contents(format!("{home}/cache"));
        assert!(cache.values().map(|(_, bytes)| bytes.len()).sum::<usize>() < 100_000);
    }
    assert_eq!(take_ssh_counts(&machine), (1, 1));
    assert_eq!(server.greetings.load(Ordering::SeqCst), 1);
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn a_transport_that_git_forbids_is_not_used() {
    let machine = with_repository();
    stand_in_for_ssh(&machine, "");
    let add = "add git@far.test:o/r --all --yes";
    machine
        .run(add)
        .exits(2)
        .says("transport 'ssh' not allowed");
    let nothing_allowed = machine.through(&["env", "GIT_ALLOW_PROTOCOL=", crate::harness::PROGRAM]);
    nothing_allowed
        .run(add)
        .exits(2)
        .says("transport 'ssh' not allowed");
    machine.git("", "config --global protocol.ssh.allow never");
    let by_setting = machine.through(&["env", "-u", "GIT_ALLOW_PROTOCOL", crate::harness::PROGRAM]);
    by_setting
        .run(add)
        .exits(2)
        .says("transport 'ssh' not allowed");
    assert_eq!(take_ssh_counts(&machine), (0, 0));
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn a_silent_server_times_out_on_every_transport() {
    let machine = online(&with_repository(), &["SKILLSTOW_HTTP_TIMEOUT=1"]);
    let silent = listen(|mut stream| drop(stream.read_to_end(&mut Vec::new())));
    stand_in_for_ssh(&machine, "exec sleep 600");
    for url in [
        "git@far.test:o/r".into(),
        format!("git://{silent}/r"),
        format!("http://{silent}/r.git"),
    ] {
        machine
            .run(&format!("add {url} --all --yes"))
            .exits(2)
            .says("timed out");
    }
    // This server falls silent after its greeting.
    stand_in_for_ssh(&machine, "sh -c \"$command\" </dev/null; exec sleep 600");
    machine
        .run("add git@far.test:o/r --all --yes")
        .exits(2)
        .says("timed out");
}

#[test]
#[cfg_attr(windows, ignore = "its servers need a POSIX shell")]
fn a_slow_transfer_that_goes_on_does_not_time_out() {
    for version in [2, 0] {
        let machine = online(&with_repository(), &["SKILLSTOW_HTTP_TIMEOUT=3"]);
        machine.write("forge/o/r/skills/tea/big.bin", noise(1, 400_000));
        machine.commit("forge/o/r");
        machine.git("", &format!("config --global protocol.version {version}"));
        // At most 8 KB come through in a tenth of a second, so the file takes five seconds.
        let throttle = "while dd bs=8k count=1 of=../piece 2>/dev/null && test -s ../piece; \
                        do cat ../piece; sleep 0.1; done";
        stand_in_for_ssh(&machine, &format!("command=\"$command | {throttle}\""));
        machine.ok("add git@far.test:o/r --skill tea --to ./out --yes");
        assert_eq!(
            machine.contents("out/tea"),
            machine.contents("forge/o/r/skills/tea")
        );
    }
}

#[test]
fn a_pool_may_be_a_sha256_repository_whatever_the_default_is() {
    for (format, default) in [("sha1", "sha256"), ("sha256", "sha1")] {
        let machine = Machine::new();
        machine.git(
            "",
            &format!("init -q --bare --object-format={format} forge/o/pool.git"),
        );
        let default = format!("GIT_DEFAULT_HASH={default}");
        machine.publish("tea", "one");
        machine.ok("remote add origin git@example.com:o/pool.git --yes");
        machine.ok(&format!("{default} push --yes"));
        let (peer, key) = (machine.peer("b"), machine.fingerprint());
        peer.ok(&format!(
            "{default} add catalog:git@example.com:o/pool.git --trust {key} --all --to ./out --yes"
        ));
        assert_eq!(machine.body("out/tea"), "one");
    }
}
