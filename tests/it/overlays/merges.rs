use super::{customized, steeping};
use crate::harness::{Machine, column, pairs, text};

#[test]
fn a_clean_merge_waits_like_any_change() {
    let machine = customized();
    machine.swap("src/tea/SKILL.md", "eight", "EIGHT");
    machine.ok("update --sync --yes");
    assert_eq!(
        (
            machine.changed("out/tea"),
            pairs(&machine.json(0, "review")["waiting"], "id", "kind")
        ),
        ("TWO".into(), vec!["tea:changed".to_owned()])
    );
    machine.swap("out/tea/SKILL.md", "five", "FIVE");
    machine.all(&["capture tea", "accept tea --sync"]);
    assert_eq!(machine.changed("out/tea"), "TWO FIVE EIGHT");
    assert_eq!(
        column(&machine.json(0, "update --yes")["skills"], "state"),
        ["current"]
    );
    assert_eq!(
        machine
            .ok("overlay export tea")
            .stdout
            .matches("\n+")
            .count(),
        3,
        "the base has moved"
    );
}

#[test]
fn an_update_that_waited_before_the_capture_keeps_the_edit() {
    let machine = steeping();
    machine.swap("src/tea/SKILL.md", "eight", "EIGHT");
    machine.ok("update --yes");
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    machine.all(&["capture tea", "accept --all --sync"]);
    assert_eq!(machine.changed("out/tea"), "TWO EIGHT");
}

#[test]
fn a_conflict_keeps_the_deployed_version_until_it_is_resolved() {
    for (side, result) in [("--ours", "TWO EIGHT"), ("--theirs", "2 EIGHT")] {
        let machine = customized();
        machine.swap("src/tea/SKILL.md", "two", "2");
        machine.swap("src/tea/SKILL.md", "eight", "EIGHT");
        for command in [
            "update --accept --sync",
            "update",
            "accept --all --sync",
            "add ./src --to ./out --on-conflict replace",
        ] {
            assert_eq!(
                machine.needs(&format!("{command} --yes")),
                ["conflict"],
                "{command}"
            );
            assert_eq!(machine.changed("out/tea"), "TWO");
        }
        assert_eq!(
            pairs(&machine.json(0, "review")["waiting"], "id", "kind"),
            ["tea:conflict"]
        );
        machine.all(&[&format!("resolve tea {side} --sync"), "update"]);
        assert_eq!(machine.changed("out/tea"), result);
        assert_eq!(machine.error("resolve tea --ours --yes"), "not-found");
    }
}

#[test]
fn rejecting_an_update_rejects_upstreams_tree_and_keeps_the_overlay() {
    let machine = customized();
    machine.swap("src/tea/SKILL.md", "two", "2");
    machine.run("update --yes").exits(1);
    machine.ok("reject tea --sync --yes");
    assert_eq!(
        column(
            &machine.json(0, "update --accept --sync --yes")["skills"],
            "state"
        ),
        ["rejected"]
    );
    assert_eq!(machine.changed("out/tea"), "TWO");
    assert_eq!(machine.needs("accept tea --reconsider --yes"), ["conflict"]);
    assert_eq!(machine.needs("update --accept --sync --yes"), ["conflict"]);
    assert_eq!(machine.changed("out/tea"), "TWO");
}

#[test]
fn an_overlay_that_upstream_has_absorbed_disappears() {
    for also in ["nine", "NINE"] {
        let machine = customized();
        machine.swap("src/tea/SKILL.md", "two", "TWO");
        machine.swap("src/tea/SKILL.md", "nine", also);
        machine
            .ok("update --yes")
            .says("upstream now has every local change to `tea`");
        machine.ok("accept --all --sync --yes");
        assert_eq!(machine.lifecycles(), ["tea:routed"]);
        assert!(machine.contents("out/tea") == machine.contents("src/tea"));
    }
}

#[test]
fn an_absorbed_overlay_gives_one_notice_and_advises_no_decision() {
    let machine = customized();
    machine.swap("src/tea/SKILL.md", "two", "TWO");
    assert_eq!(machine.warnings("update --dry-run"), ["absorbed"]);
    assert!(!machine.ok("update --yes").stderr.contains("accept"));
    machine.swap("src/tea/SKILL.md", "five", "FIVE");
    machine.ok("update --yes").says("skillstow accept");
}

#[test]
fn whatever_shows_a_conflict_points_to_what_works() {
    let machine = customized();
    machine.swap("src/tea/SKILL.md", "two", "2");
    machine.run("update --yes").exits(1);
    assert!(
        !machine
            .ok("status")
            .prints("waiting for `resolve`")
            .stdout
            .contains("`accept`")
    );
    assert_eq!(
        machine.json(0, "status")["conflicted"],
        serde_json::json!(["tea"])
    );
    machine.ok("review").says("diff SKILL --upstream");
    machine.ok("diff tea").says("diff tea --upstream");
}

#[test]
fn carrying_an_overlay_onto_a_signed_version_warns() {
    let machine = customized();
    machine.write("src/tea/skill.oms.sig", "{}");
    assert_eq!(
        machine.warnings("update --accept --yes"),
        ["signature-voided"]
    );
}

#[test]
fn the_fix_for_a_revoked_base_says_how_to_get_the_overlay_back() {
    let machine = customized();
    let base = text(&machine.json(0, "show tea")["derived_from"]["base"]);
    machine.ok(&format!("revoke {base} --sync --yes"));
    machine.swap("src/tea/SKILL.md", "eight", "FIX");
    assert_eq!(
        machine.warnings("update --accept --dry-run"),
        ["overlay-dropped"]
    );
    for command in ["update", "accept tea --sync"] {
        machine
            .ok(&format!("{command} --yes"))
            .says("skillstow overlay export tea");
    }
    assert_eq!(machine.changed("out/tea"), "FIX");
    machine.ok("undo --yes");
    machine.ok("overlay export tea").prints("+TWO");
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no such permission bits")]
fn edits_follow_renames_on_either_side() {
    let machine = steeping();
    machine.swap("out/tea/notes.md", "Warm", "Scald");
    machine.chmod("out/tea/notes.md", 0o755);
    machine.rename("out/tea/leaf.png", "out/tea/art/leaf.png");
    machine.ok("capture tea --yes");
    machine.rename("src/tea/notes.md", "src/tea/docs/brewing.md");
    machine.swap("src/tea/docs/brewing.md", "Pour.", "Pour slowly.");
    machine.write("src/tea/leaf.png", b"\0greener");
    machine.ok("update --accept --sync --yes");
    assert_eq!(
        machine.read("out/tea/docs/brewing.md"),
        "Scald the pot.\nUse fresh water.\nWait three minutes.\nPour slowly.\n"
    );
    let files = machine.contents("out/tea");
    assert_eq!(
        (
            files.len(),
            files[std::path::Path::new("docs/brewing.md")].0 & 0o100,
            machine.read("out/tea/art/leaf.png")
        ),
        (3, 0o100, "\0greener".into())
    );
}

/// What is done to the copy and upstream, the conflicts that come of it, and the files that each side leaves.
type Case = (
    fn(&Machine, &str),
    fn(&Machine, &str),
    &'static [&'static str],
);

#[test]
fn whatever_would_drop_a_change_is_a_conflict_and_either_side_can_win() {
    fn edit(machine: &Machine, folder: &str) {
        machine.swap(&format!("{folder}/notes.md"), "Pour.", "Pour it.");
    }
    fn delete(machine: &Machine, folder: &str) {
        machine.delete(&format!("{folder}/notes.md"));
    }
    fn make_folder(machine: &Machine, folder: &str) {
        delete(machine, folder);
        machine.write(format!("{folder}/notes.md/index.md"), "other");
    }
    fn paint(machine: &Machine, folder: &str) {
        machine.write(format!("{folder}/leaf.png"), format!("\0{folder}"));
    }
    fn rename(machine: &Machine, folder: &str) {
        machine.rename(
            &format!("{folder}/notes.md"),
            &format!("{folder}/{}.md", &folder[..3]),
        );
    }
    fn add(machine: &Machine, folder: &str) {
        machine.write(format!("{folder}/new"), folder);
    }
    let cases: [Case; 9] = [
        (paint, paint, &["leaf.png:binary"]),
        (edit, delete, &["notes.md:deleted-upstream"]),
        (delete, edit, &["notes.md:deleted-here"]),
        (edit, make_folder, &["notes.md:deleted-upstream"]),
        (make_folder, edit, &["notes.md:deleted-here"]),
        (rename, rename, &["out.md:renamed"]),
        (add, add, &["new:lines"]),
        (
            add,
            |machine, folder| machine.write(format!("{folder}/new/file"), "x"),
            &["new:clash"],
        ),
        (
            add,
            |machine, folder| machine.write(format!("{folder}/NEW"), "x"),
            &["NEW:clash", "new:clash"],
        ),
    ];
    for (ours, theirs, conflicts) in cases {
        let machine = steeping();
        ours(&machine, "out/tea");
        machine.ok("capture tea --yes");
        let edited = machine.contents("out/tea");
        theirs(&machine, "src/tea");
        assert_eq!(machine.needs("update --accept --sync --yes"), ["conflict"]);
        assert_eq!(
            pairs(
                &machine.json(0, "overlay list")["skills"][0]["conflicts"],
                "path",
                "kind"
            ),
            conflicts
        );
        machine.ok("resolve tea --ours --sync --yes");
        assert!(machine.contents("out/tea") == edited, "{conflicts:?}");
        machine.all(&["undo", "resolve tea --theirs --sync"]);
        assert!(
            machine.contents("out/tea") == machine.contents("src/tea"),
            "{conflicts:?}"
        );
    }
}

#[test]
fn a_revoked_base_blocks_its_overlay() {
    let machine = customized();
    let base = crate::harness::text(&machine.json(0, "show tea")["derived_from"]["base"]);
    machine.ok(&format!("revoke {base} --sync --yes"));
    assert!(!machine.exists("out/tea"));
    machine.run("accept tea --reconsider --sync --yes");
    assert!(!machine.exists("out/tea"));
    machine.ok("overlay export tea").prints("+TWO");
}
