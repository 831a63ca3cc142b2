//! Edited and foreign copies are seen at once, and never lost.

use crate::harness::{Machine, column, pairs};

fn differences(machine: &Machine) -> Vec<String> {
    pairs(
        &machine.json(1, "status --check")["targets"][0]["skills"][1]["files"],
        "path",
        "change",
    )
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no such permission bits")]
fn status_names_each_file_and_how_it_differs() {
    let machine = Machine::new();
    machine.skill("src/mint", "one");
    machine.skill("src/tea", "one");
    for name in [".dot", "gone", "ends", "mode", "link"] {
        machine.write(format!("src/tea/{name}"), "a\nb\n");
    }
    machine.ok("add ./src --all --to ./out --yes");
    machine.write("out/tea/.dot", "a\nc\n");
    machine.write("out/tea/templates/mine.txt", "mine");
    machine.write("out/tea/ends", "a\r\nb\r\n");
    machine.chmod("out/tea/mode", 0o755);
    machine.delete("out/tea/gone");
    machine.delete("out/tea/link");
    machine.link("out/tea/link", "../../src/tea/link");
    assert_eq!(
        differences(&machine),
        [
            ".dot:changed",
            "ends:line-ends",
            "gone:deleted",
            "link:changed",
            "mode:mode",
            "templates/mine.txt:added"
        ]
    );
    machine.ok("status").prints("line-ends ends");
    machine
        .ok("diff tea")
        .prints("--- a/tea/.dot\n+++ b/tea/.dot\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n");
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let machine = Machine::deployed();
    machine.ok("status --check");
    let path = machine.path("out/tea/notes/a.md");
    let modified = fs_err::metadata(&path).unwrap().modified().unwrap();
    machine.write(&path, "x\ny\n");
    fs_err::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!(differences(&machine), ["notes/a.md:changed"]);
}

#[test]
fn a_damaged_stat_cache_is_only_slower() {
    let machine = Machine::deployed();
    machine.write("out/.skillstow/stat-cache-v1", [0xff; 100]);
    machine.write("out/tea/new", "");
    assert_eq!(machine.states(), ["mint:healthy", "tea:drifted"]);
}

#[test]
fn an_update_spares_local_work_and_force_keeps_it_for_undo() {
    let machine = Machine::deployed();
    machine.skill("out/tea", "mine");
    machine.write("out/tea/private.md", "mine");
    machine.chmod("out/tea/private.md", 0o600);
    machine.link("out/tea/latest", "/nowhere");
    fs_err::create_dir(machine.path("out/tea/empty")).unwrap();
    let mine = machine.contents("out/tea");
    machine.skill("src/tea", "two");
    machine.skill("src/mint", "two");

    assert_eq!(machine.needs("update --accept --sync --yes"), ["drifted"]);
    assert_eq!(
        (machine.contents("out/tea"), machine.body("out/mint")),
        (mine.clone(), "two".into())
    );

    machine.ok("sync --force --yes").prints("! replace tea");
    assert_eq!(machine.contents("out/tea"), machine.contents("src/tea"));
    machine.ok("undo --yes").prints("Undo operation 3: Sync");
    assert_eq!(machine.contents("out/tea"), mine);
    assert!(machine.exists("out/tea/empty"));
    assert_eq!(machine.states(), ["mint:healthy", "tea:drifted"]);
}

#[test]
fn no_output_format_or_consent_implies_force() {
    let machine = Machine::deployed();
    machine.skill("out/tea", "mine");
    let refusal = machine.json(1, "remove tea --sync --yes --quiet");
    assert_eq!(column(&refusal["needs"], "code"), ["drifted"]);
    assert_eq!(machine.body("out/tea"), "mine");

    let remedy = &column(&refusal["needs"], "command")[0];
    machine.ok(&format!(
        "{} --yes",
        remedy.strip_prefix("skillstow ").unwrap()
    ));
    assert_eq!(machine.body("out/tea"), "mine", "a remedy discards nothing");
    assert!(column(&refusal["needs"], "message")[0].contains("`skillstow sync tea --force`"));
    machine.ok("sync tea --force --yes");
    assert!(!machine.exists("out/tea"));
}

#[test]
fn only_what_a_receipt_lists_is_removed() {
    let machine = Machine::new();
    machine.skill("out/mine", "by hand");
    machine.ok("remove --all --sync --force --yes");
    machine.skill("src/tea", "one");
    machine.ok("add ./src --to ./out --yes");
    assert_eq!(machine.states(), ["mine:foreign", "tea:healthy"]);
    machine.ok("status --check");
    machine.ok("remove --all --sync --force --yes");
    assert_eq!(
        (machine.body("out/mine"), machine.exists("out/tea")),
        ("by hand".into(), false)
    );
}

#[test]
fn a_foreign_folder_file_or_link_gives_way_only_to_force_and_comes_back() {
    let machine = Machine::new();
    for name in ["file", "folder", "link"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.skill("elsewhere", "theirs");
    machine.write("out/file", "theirs");
    machine.skill("out/folder", "theirs");
    machine.link("out/link", "../elsewhere");
    let theirs = || ["file", "folder", "link"].map(|name| machine.contents(format!("out/{name}")));
    let before = theirs();

    assert_eq!(
        machine.needs("add ./src --all --to ./out --yes"),
        ["foreign"; 3]
    );
    assert_eq!(theirs(), before);
    machine.ok("sync --force --yes");
    assert_eq!(
        (machine.body("out/link"), machine.body("elsewhere")),
        ("one".into(), "theirs".into())
    );
    machine.ok("undo --yes");
    assert_eq!(theirs(), before);
}

#[test]
fn an_identical_copy_counts_as_ours_and_undo_leaves_it() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.skill("out/tea", "one");
    machine
        .ok("add ./src --to ./out --yes")
        .prints("keep    tea");
    machine.ok("undo --yes");
    assert_eq!(machine.body("out/tea"), "one");
}

#[test]
fn litter_is_listed_blocks_nothing_and_is_cleared_by_an_update() {
    let machine = Machine::deployed();
    machine.write("out/tea/notes/__pycache__/helper.pyc", "x");
    machine.write("out/tea/.DS_Store", "x");
    for _cached in [false, true] {
        machine
            .ok("status --check")
            .prints("litter    notes/__pycache__")
            .prints("litter    .DS_Store");
    }
    let littered = machine.contents("out/tea");
    machine.skill("src/tea", "two");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.contents("out/tea"), machine.contents("src/tea"));
    machine.ok("undo --yes");
    assert_eq!(machine.contents("out/tea"), littered);
}

#[test]
#[cfg(unix)]
fn what_cannot_be_kept_is_not_replaced_even_by_force() {
    let machine = Machine::deployed();
    drop(std::os::unix::net::UnixListener::bind(machine.path("out/tea/socket")).unwrap());
    assert_eq!(differences(&machine), ["socket:added"]);
    machine
        .run("sync --force --yes")
        .exits(1)
        .says("socket, pipe or device");
    assert!(machine.exists("out/tea/socket"));
}

#[test]
fn an_edit_between_plan_and_swap_is_not_lost() {
    for failpoints in ["arm", "exchange=unsupported,arm", "stage-beside=io,arm"] {
        for command in ["update --accept --sync --yes", "remove tea --sync --yes"] {
            let machine = Machine::deployed();
            machine.skill("src/tea", "two");
            machine
                .paused(failpoints, command, || machine.skill("out/tea", "just now"))
                .exits(1)
                .says("has been edited");
            assert_eq!(machine.body("out/tea"), "just now");
            assert_eq!(machine.states(), ["mint:healthy", "tea:drifted"]);
        }
    }
}

#[test]
fn a_folder_that_appears_between_plan_and_swap_is_not_replaced() {
    let machine = Machine::deployed();
    machine.delete("out/tea");
    machine
        .paused("arm", "sync --yes", || machine.skill("out/tea", "just now"))
        .exits(1);
    assert_eq!(machine.body("out/tea"), "just now");
}
