//! Each migration runs exactly once, whoever describes it.

use super::GO;
use super::recovery::CRASH;
use crate::harness::{Machine, text};
use crate::system::SWAPPED;

const DESCRIPTION: &str = "skillstow.upstream.toml";

fn upgrade(flags: &str) -> String {
    format!("@app recipe upgrade {GO} {flags}")
}

/// A stamped project, whose upstream has a new migration and a test that fails while `fail` exists.
fn with_migration(command: &str) -> Machine {
    let machine = Machine::with_project();
    machine.ok("@app recipe stamp");
    machine.edit(
        &format!("core/{DESCRIPTION}"),
        "test = [",
        "test = ['test ! -e ../fail', ",
    );
    machine.ship(2, command);
    machine
}

/// Like `with_migration`, for one that is declared to change only the project's files.
fn with_file_migration(command: &str) -> Machine {
    let machine = with_migration(command);
    machine.edit(
        &format!("core/{DESCRIPTION}"),
        "id = 'm2'",
        "id = 'm2'\nfiles-only = true",
    );
    machine.commit("core");
    machine
}

#[test]
fn a_migration_that_may_reach_a_server_is_never_started_again_unasked() {
    for command in [
        "echo m >> data/db; echo m >> ../server",
        "echo m >> ../server; false",
    ] {
        let machine = with_migration(command);
        machine.write("fail", "");
        machine.run(&upgrade("")).exits(1);
        machine.delete("fail");
        assert_eq!(
            machine.needs(&upgrade("")),
            ["unknown-migrations"],
            "{command}"
        );
        assert_eq!(machine.read("server"), "m\n");
    }
}

#[test]
fn without_a_marker_an_upgrade_asks_which_migrations_have_run() {
    for (answer, expected) in [("none", "2\n3\n4\n"), ("m2", "3\n4\n"), ("all", "4\n")] {
        let machine = Machine::with_project();
        machine.write("app/data/db", "");
        machine.ship(2, "echo 2 >> data/db");
        machine.ship(3, "echo 3 >> data/db");
        machine.git("app", "pull -q");
        machine.ship(4, "echo 4 >> data/db");

        machine
            .run(&upgrade(""))
            .exits(1)
            .says("the data has had: m2, m3;");
        assert_eq!(machine.error(&upgrade("--migrated m9")), "not-found");
        assert_eq!(machine.read("app/data/db"), "");
        machine.ok(&upgrade(&format!("--migrated {answer}")));
        machine.ok("@app recipe check");
        assert_eq!(machine.read("app/data/db"), expected);
    }
}

#[test]
fn undo_takes_an_upgrade_back_whole_or_not_at_all() {
    let machine = with_file_migration("echo migrated >> data/db");
    machine.ok(&upgrade(""));
    machine.write("app/data/db", "schema 1\nmigrated\na day of work\n");
    let before = machine.project("app");
    machine
        .run("undo --yes")
        .exits(1)
        .says("nothing was undone")
        .says("`data/db`");
    assert_eq!(machine.project("app"), before);

    machine.git("app", "reset -q ORIG_HEAD");
    machine.ok(&upgrade(""));
    assert_eq!(machine.project("app"), before);
}

#[test]
fn data_that_is_newer_than_an_undone_upgrade_is_not_migrated_unasked() {
    let machine = with_file_migration("for f in data/*; do echo migrated >> $f; done");
    machine.ok(&upgrade(""));
    machine.write("app/data/new", "in the new format\n");
    machine.ok("undo --yes");
    assert_eq!(machine.needs(&upgrade("")), ["unknown-migrations"]);
}

#[test]
fn a_migration_whose_data_was_restored_runs_again_unasked() {
    let machine = with_file_migration("echo migrated >> data/db");
    machine.write("fail", "");
    machine.run(&upgrade("")).exits(1);
    machine.write(
        "app/data/db",
        machine.read("app/data/db") + "a day of work\n",
    );
    machine.delete("fail");
    machine.ok(&upgrade(""));
    assert_eq!(
        machine.read("app/data/db"),
        "schema 1\na day of work\nmigrated\n"
    );
}

#[test]
fn a_migration_that_no_rollback_reached_is_not_run_again() {
    let machine = with_file_migration("echo migrated >> ../server");
    machine.write("fail", "");
    machine.run(&upgrade("")).exits(1);
    machine.delete("fail");
    assert_eq!(machine.needs(&upgrade("")), ["unknown-migrations"]);
    machine.ok(&upgrade("--migrated m2"));
    assert_eq!(machine.read("server"), "migrated\n");
}

#[test]
fn moving_the_project_does_not_make_a_migration_new_again() {
    let machine = with_file_migration("echo migrated >> ../server");
    machine.write("fail", "");
    machine.run(&upgrade("")).exits(1);
    machine.delete("fail");
    machine.rename("app", "moved");
    assert_eq!(
        machine.needs(&upgrade("").replace("@app", "@moved")),
        ["unknown-migrations"]
    );
    assert_eq!(machine.read("server"), "migrated\n");
}

#[test]
fn undoing_a_rollback_does_not_make_a_migration_pending_again() {
    let machine = with_file_migration("echo migrated >> data/db");
    machine.write("fail", "");
    machine.run(&upgrade("")).exits(1);
    machine.ok("undo --yes");
    assert_eq!(machine.read("app/data/db"), "schema 1\nmigrated\n");
    assert_eq!(machine.needs(&upgrade("")), ["unknown-migrations"]);
}

#[test]
fn a_migration_that_failed_and_left_no_trace_is_tried_again() {
    let machine = with_file_migration("test ! -e ../fail");
    machine.write("fail", "");
    assert_eq!(
        machine.needs(&upgrade("")),
        ["migration-failed", "restored"]
    );
    machine.delete("fail");
    machine.ok(&upgrade(""));
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Git's bash cannot kill a parent that is a Windows program"
)]
fn a_crash_in_a_migration_is_taken_back_by_a_plan() {
    let machine = with_file_migration(&format!("echo m >> data/db; test ! -e ../fail || {CRASH}"));
    machine.write("fail", "");
    assert_eq!(machine.run(&upgrade("")).code, None);
    machine.delete("fail");
    assert_eq!(machine.needs(&upgrade("")), ["unfinished"]);
    machine
        .run("@app recipe upgrade --abort")
        .exits(1)
        .prints("changed: data/db");
    machine
        .ok("@app recipe upgrade --abort --yes")
        .says("cut short");
    machine.ok(&upgrade(""));
    assert_eq!(machine.read("app/data/db"), "schema 1\nm\n");
}

#[test]
fn data_that_was_used_after_a_crash_is_kept_whole_and_not_migrated_again() {
    let machine = with_file_migration("echo m >> data/db; echo m > data/index");
    machine.run(&upgrade("").replace("@app", "@app SKILLSTOW_FAILPOINTS=recipe-commit=kill"));
    machine.write("app/data/db", "schema 1\nm\nlater\n");
    assert_eq!(
        machine.needs("@app recipe upgrade --abort --yes"),
        ["unclear-changes"]
    );
    machine.ok("@app recipe upgrade --abort --keep-changes --yes");
    assert_eq!(machine.read("app/data/index"), "m\n");
    assert_eq!(machine.needs(&upgrade("")), ["unknown-migrations"]);
}

#[test]
fn a_crash_during_an_upgrade_or_its_rollback_leaves_the_data_migrated_once() {
    for failpoint in [
        "recipe-write=kill",
        "recipe-sync=kill",
        "stage-write=kill",
        "arm=kill",
        &format!("{SWAPPED}=kill"),
        "move=kill",
        "disarm=kill",
    ] {
        let machine = with_file_migration("echo migrated >> data/db; rm -rf data/notes");
        machine.write("app/data/notes/today", "only here");
        machine.commit("app/data/notes");
        machine.write("fail", "");
        let before = machine.project("app");
        let crashing =
            upgrade("").replace("@app", &format!("@app SKILLSTOW_FAILPOINTS={failpoint}"));
        assert_eq!(machine.run(&crashing).code, None, "{failpoint}");

        machine.ok("@app recipe upgrade --abort --yes");
        assert_eq!(machine.project("app"), before, "{failpoint}");
        machine.delete("fail");
        machine.ok(&upgrade(""));
        assert_eq!(
            machine.read("app/data/db"),
            "schema 1\nmigrated\n",
            "{failpoint}"
        );
    }
}

#[test]
fn the_tripwire_suggests_no_stamp_that_would_skip_a_migration() {
    let machine = Machine::with_project();
    machine.delete("app/.git");
    machine
        .run("@app recipe check")
        .exits(1)
        .says("hint: run `skillstow recipe stamp`");
    machine.ok("@app recipe stamp");
    machine.ship(2, "true");
    machine.write(
        format!("app/{DESCRIPTION}"),
        machine.read(&format!("core/{DESCRIPTION}")),
    );
    let need = machine.json(1, "@app recipe check")["needs"][0].take();
    assert!(
        text(&need["message"]).ends_with("these migrations: m2"),
        "{need}"
    );
    assert!(!need["command"].to_string().contains("stamp"), "{need}");
    machine
        .ok("@app recipe stamp")
        .prints("these migrations as done: m2");
}

#[test]
fn a_project_can_describe_an_upstream_that_does_not() {
    let machine = Machine::with_project();
    machine.delete(&format!("core/{DESCRIPTION}"));
    machine.commit("core");
    machine.git("app", "pull -q");
    let own = "data = ['data']\nsetup = ['echo setup >> ../calls']\ntest = ['test ! -e ../fail']\n";
    machine.write(format!("app/{DESCRIPTION}"), own);
    machine.ok("@app recipe stamp");
    let migration = "[[migration]]\nid = 'mine'\nfiles-only = true\nrun = 'echo mine >> data/db'\n";
    machine.write(format!("app/{DESCRIPTION}"), format!("{own}{migration}"));
    machine.write("core/NEWS", "two");
    machine.commit("core");

    machine.write("fail", "");
    machine.run(&upgrade("")).exits(1).says("test ! -e ../fail");
    machine.delete("fail");
    machine.all(&["@app recipe upgrade", "@app recipe check"]);
    assert_eq!(machine.read("app/data/db"), "schema 1\nmine\n");

    machine.ok(&format!("@app recipe rebuild ../fresh {GO}"));
    machine.ok("@fresh recipe check");
    assert_eq!(machine.read("calls"), "setup\n".repeat(3));
    assert!(
        machine
            .read(&format!("fresh/{DESCRIPTION}"))
            .contains("mine")
    );
}

#[test]
fn a_projects_additions_to_the_description_are_merged_with_upstreams() {
    let machine = Machine::with_project();
    machine.ok("@app recipe stamp");
    let own = format!("app/{DESCRIPTION}");
    machine.write(
        &own,
        machine.read(&own) + "setup = ['touch ../own-setup']\n",
    );
    machine.edit(
        &format!("core/{DESCRIPTION}"),
        "version = '1'",
        "version = '2'",
    );
    machine.commit("core");
    machine.ok(&upgrade("")).prints("Upgrade to 2");
    machine.ok("@app recipe check");
    assert!(machine.exists("own-setup"));
}

#[test]
fn an_upgrade_drops_no_staged_change() {
    let machine = Machine::with_project();
    machine.ok("@app recipe stamp");
    for path in ["main.sh", "plugins.sh"] {
        let committed = machine.read(&format!("app/{path}"));
        machine.write(format!("app/{path}"), format!("{committed}: staged\n"));
        machine.git("app", &format!("add {path}"));
        machine.write(format!("app/{path}"), committed);
    }
    let staged = machine.git("app", "diff --cached");
    machine.edit("core/main.sh", "#!/bin/sh\n", "#!/bin/sh\n# theirs\n");
    machine.commit("core");
    assert_eq!(machine.needs(&upgrade("")), ["staged"]);
    assert_eq!(machine.git("app", "diff --cached"), staged);

    machine.git("app", "reset -q main.sh");
    machine.ok(&upgrade(""));
    assert!(machine.git("app", "show :plugins.sh").contains(": staged"));
}

#[test]
fn recovery_drops_no_change_that_was_staged_after_the_crash() {
    let machine = Machine::with_project();
    machine.write("core/NEWS", "theirs");
    machine.commit("core");
    machine.run(&upgrade("").replace("@app", "@app SKILLSTOW_FAILPOINTS=recipe-commit=kill"));
    machine.write("app/NEWS", "staged");
    machine.git("app", "add NEWS");
    machine.write("app/NEWS", "theirs");
    machine.ok("@app recipe upgrade --abort --yes");
    assert_eq!(machine.git("app", "show :NEWS"), "staged");
}
