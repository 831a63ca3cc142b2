//! What a rollback brings back, and what recovery from a crash leaves alone.

use super::GO;
use crate::harness::{Machine, column, noise, text};
use crate::system::{PathText as _, mode_of};

/// A command that kills skillstow, as a crash would, while it is waiting for that command.
pub(super) const CRASH: &str = "kill -9 $PPID";

/// A project whose run has died during a command that had changed `plugins.sh`.
fn crashed_in_a_command() -> Machine {
    let machine = Machine::with_project();
    let command = format!("echo half >> plugins.sh; {CRASH}");
    machine.offer("slow", &[("append to:NOTES", "first"), ("run", &command)]);
    assert_eq!(
        machine.run(&format!("@app recipe apply slow {GO}")).code,
        None
    );
    machine
}

#[test]
fn recovery_reverts_what_the_run_wrote_and_leaves_later_work() {
    let machine = Machine::with_project();
    machine.offer(
        "gen",
        &[("append to:main.sh", ": skill"), ("run", "echo x > made")],
    );
    let apply = format!("@app SKILLSTOW_FAILPOINTS=recipe-commit=kill recipe apply gen {GO}");
    let mut expected = machine.project("app");
    assert_eq!(machine.run(&apply).code, None);

    machine.write("app/feature.py", "work");
    machine.git("app", "add feature.py");
    machine.git("app", "commit -qm later");
    machine.write("app/notes.txt", "uncommitted");
    machine.write("app/plugins.sh", ": mine\n");
    machine.write("app/data/db", "later rows");
    for (path, file) in machine.project("app") {
        if ["feature.py", "notes.txt", "plugins.sh", "data/db"].contains(&&path.with_slashes()[..])
        {
            expected.insert(path, file);
        }
    }
    machine
        .ok("@app recipe test --allow-commands")
        .says("has been restored");
    assert_eq!(machine.project("app"), expected);
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Git's bash cannot kill a parent that is a Windows program"
)]
fn changes_that_may_be_later_work_wait_for_a_decision() {
    let machine = crashed_in_a_command();
    machine.write("app/feature.py", "work");
    machine.git("app", "add feature.py");
    machine.git("app", "commit -qm later");
    machine.write("app/notes.txt", "uncommitted");
    let before = machine.project("app");

    for command in [
        "test",
        "apply slow",
        "upgrade",
        "rebuild",
        "apply slow --dry-run",
    ] {
        assert_eq!(
            machine.needs(&format!("@app recipe {command} {GO}")),
            ["unfinished"]
        );
    }
    machine
        .run("@app recipe upgrade --abort --yes")
        .exits(1)
        .prints("deleted: notes.txt")
        .says("`notes.txt`, `plugins.sh` may be its own or later work");
    machine
        .run("@app recipe upgrade --abort --keep-changes")
        .exits(1)
        .says("--yes");
    assert_eq!(machine.project("app"), before);

    machine
        .ok("@app recipe upgrade --abort --keep-changes --yes")
        .says("left as they are");
    assert_eq!(
        machine.git("app", "status --short"),
        "M plugins.sh\n?? notes.txt"
    );
    assert_eq!(
        machine.json(0, "@app recipe status")["unfinished"],
        serde_json::Value::Null
    );
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Git's bash cannot kill a parent that is a Windows program"
)]
fn status_and_doctor_report_an_interrupted_run_from_anywhere() {
    let machine = crashed_in_a_command();
    machine
        .ok("status")
        .says("“Apply slow” is still at work, or was interrupted");
    let reported = machine.json(0, "status")["unfinished_recipes"].take();
    assert_eq!(
        column(&reported, "path"),
        [machine.path("app").with_slashes()]
    );
    machine
        .run("doctor")
        .exits(1)
        .prints("`skillstow recipe upgrade --abort` there");
    let finding = machine.json(1, "@app doctor")["findings"][0].take();
    assert_eq!(finding["command"], "skillstow recipe upgrade --abort");

    machine.all(&["@app recipe upgrade --abort --force", "doctor"]);
    assert_eq!(
        machine.json(0, "status")["unfinished_recipes"],
        serde_json::json!([])
    );
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Git's bash cannot kill a parent that is a Windows program"
)]
fn force_reverts_the_unclear_changes_but_no_later_commit() {
    let machine = crashed_in_a_command();
    machine.write("app/feature.py", "work");
    machine.git("app", "add feature.py");
    machine.git("app", "commit -qm later");
    machine.write("app/notes.txt", "uncommitted");
    machine.ok("@app recipe upgrade --abort --force --yes");
    assert_eq!(machine.git("app", "status --short"), "");
    assert_eq!(machine.read("app/feature.py"), "work");
    machine.ok("undo --yes");
    assert_eq!(machine.read("app/notes.txt"), "uncommitted");
}

#[test]
fn an_edit_of_a_file_that_the_run_wrote_is_not_reverted_unasked() {
    let machine = Machine::with_project();
    machine.offer("line", &[("append to:main.sh", ": skill")]);
    machine.run("@app SKILLSTOW_FAILPOINTS=recipe-commit=kill recipe apply line --yes");
    machine.edit("app/main.sh", "hello", "mine");
    assert_eq!(
        machine.needs("@app recipe apply line --yes"),
        ["unfinished"]
    );
    assert!(machine.read("app/main.sh").contains("mine"));
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Git's bash cannot kill a parent that is a Windows program"
)]
fn a_run_without_a_journal_has_nothing_reverted_unasked() {
    let machine = crashed_in_a_command();
    for path in machine.contents("home/recipes").into_keys() {
        if path.extension().is_some_and(|ending| ending == "journal") {
            machine.delete(&format!("home/recipes/{}", path.with_slashes()));
        }
    }
    machine
        .run("@app recipe upgrade --abort --yes")
        .exits(1)
        .says("`NOTES`, `plugins.sh`");
    machine.ok("@app recipe upgrade --abort --force --yes");
    assert_eq!(machine.git("app", "status --short"), "");
}

#[test]
fn a_rollback_restores_small_ignored_files_and_declared_data_whole() {
    let machine = Machine::with_project();
    machine.write("app/.git/info/exclude", "/cache\n");
    machine.write("app/.env", "KEY=real\n");
    machine.chmod("app/.env", 0o600);
    machine.write("app/cache/a", "small");
    machine.write("app/data/large", noise(1, 5 << 20));
    machine.write("app/data/notes/today", "only here");
    let commit = machine.commit("app/data/notes");
    machine.chmod("app/data", 0o700);
    let before = machine.project("app");

    let wreck = "echo broken > .env; chmod 644 .env; echo x > cache/b; rm -rf cache/a data; false";
    machine.offer("bad", &[("run", wreck)]);
    machine
        .run(&format!("@app recipe apply bad {GO}"))
        .exits(1)
        .says("the project is as it was");
    assert_eq!(machine.project("app"), before);
    assert_eq!(machine.git("app/data/notes", "rev-parse HEAD"), commit);
    machine.git("app/data/notes", "fsck");
    if cfg!(unix) {
        let data = fs_err::metadata(machine.path("app/data")).unwrap();
        assert_eq!(mode_of(&data) & 0o777, 0o700);
    }
    machine.ok("fsck");
}

#[test]
fn a_rollback_names_what_it_could_not_restore() {
    let machine = Machine::with_project();
    machine.write("app/.git/info/exclude", "/large\n/untouched\n/dist\n");
    machine.write("app/large/blob", noise(1, 5 << 20));
    machine.write("app/large/small", "lost");
    machine.write("app/untouched", noise(2, 5 << 20));
    machine.write("app/nested/file", "old");
    machine.commit("app/nested");
    let commit = "git -c user.name=n -c user.email=e commit -q --allow-empty -m c";
    let wreck = format!("rm large/small nested/file; mkdir dist; touch dist/x; {commit}; false");
    machine.offer("bad", &[("run", &wreck)]);

    let report = machine.json(1, &format!("@app recipe apply bad {GO}"));
    let message = column(&report["needs"], "message").pop().unwrap();
    assert!(
        message.contains("except for changes to `dist`, `large`, `nested`,"),
        "{message}"
    );
    assert!(
        message.contains("git's `HEAD`") && !message.contains("as it was"),
        "{message}"
    );
}

#[test]
fn a_log_that_keeps_growing_stops_no_run_and_is_not_rolled_back() {
    let machine = Machine::with_project();
    machine.write("app/.git/info/exclude", "*.log\n");
    machine.write("app/server.log", "started\n");
    machine.offer(
        "bad",
        &[("run", "echo x > made; echo failing >> server.log; false")],
    );
    machine.offer(
        "good",
        &[("run", "echo x > made; echo passing >> server.log")],
    );
    let mut server = machine.program("sh");
    server
        .args(["-c", "while echo >> app/server.log; do :; done"])
        .current_dir(machine.path(""));
    let mut server = server.spawn().unwrap();
    let runs = [
        format!("@app recipe apply bad {GO}"),
        format!("@app recipe apply good {GO}"),
    ];
    let [failed, passed] = runs.map(|command| machine.run(&command));
    let undone = machine.run("undo --yes");
    server.kill().unwrap();
    server.wait().unwrap();

    failed.exits(1).says("except for").says("`server.log`");
    passed.exits(0);
    undone.exits(0);
    assert!(machine.read("app/server.log").contains("failing") && !machine.exists("app/made"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_a_program_has_open_is_not_replaced_beneath_it() {
    let machine = Machine::with_project();
    machine.write("app/.git/info/exclude", "/state\n");
    machine.write("app/state/db", "old");
    let _open = ["app/state/db", "app/data/db"].map(|path| fs_err::File::open(machine.path(path)));
    machine.offer("bad", &[("run", "echo new | tee state/db data/db; false")]);
    let run = machine.run(&format!("@app recipe apply bad {GO}")).exits(1);
    run.says("except for `data`, `state`, which a program may still be writing");
    assert_eq!(machine.read("app/state/db"), "new\n");
}

#[test]
fn a_plain_gc_keeps_every_snapshot_that_was_asked_for() {
    let machine = Machine::with_project();
    let first = text(&machine.json(0, "@app recipe snapshot")["tree"]);
    machine.write("app/data/db", "corrupt");
    machine.all(&["@app recipe snapshot", "gc"]);
    machine
        .run("@app recipe snapshot --restore zz")
        .exits(2)
        .says(&first[..12]);
    machine.ok(&format!(
        "@app recipe snapshot --restore {} --yes",
        &first[..8]
    ));
    assert_eq!(machine.read("app/data/db"), "schema 1\n");
}

#[test]
fn gc_names_the_old_snapshots_that_it_gives_up_and_keeps_the_latest() {
    let machine = Machine::with_project();
    let first = text(&machine.json(0, "@app recipe snapshot")["tree"]);
    machine.write("app/data/db", "latest");
    machine.ok("@app recipe snapshot");
    assert!(
        !machine
            .ok("gc --older-than 1d --yes")
            .stdout
            .contains(&first[..12])
    );
    machine
        .ok("gc --older-than 0s --yes")
        .prints(&format!("the snapshot {}", &first[..12]));
    assert_eq!(
        machine.error(&format!("@app recipe snapshot --restore {first}")),
        "not-found"
    );
    machine.delete("app/data");
    machine.all(&["gc", "@app recipe snapshot --restore", "fsck"]);
    assert_eq!(machine.read("app/data/db"), "latest");
}
