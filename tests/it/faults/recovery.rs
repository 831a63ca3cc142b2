//! Recovery in the fallbacks, and when something else has happened since the crash.

use crate::harness::{Contents, Machine};
use crate::system::{BUSY, DEVICE_FAILURE, SWAPPED};

const UPDATE: &str = "update --accept --sync --yes";

/// `tea` is deployed to `a/out` and `b/out`, and has changed upstream. Also returns the old copy.
fn about_to_update() -> (Machine, Contents) {
    let machine = Machine::new();
    let version = |body| {
        machine.skill("src/tea", body);
        machine.skill("src/tea/nested", body);
    };
    version("one");
    machine.ok("add ./src --to ./a/out --to ./b/out --yes");
    let old = machine.contents("src/tea");
    version("two");
    (machine, old)
}

#[track_caller]
fn assert_recovers(machine: &Machine, old: &Contents, what: &str) {
    machine.ok("sync --yes");
    machine.ok("fsck");
    machine.ok("status --check --verify");
    let copy = machine.contents("a/out/tea");
    assert_eq!(machine.contents("b/out/tea"), copy, "{what}");
    for parent in ["a", "b"] {
        assert_eq!(
            machine
                .contents(parent)
                .keys()
                .filter(|path| path.ends_with("SKILL.md"))
                .count(),
            2,
            "{what}"
        );
    }
    if copy != *old {
        assert_eq!(copy, machine.contents("src/tea"), "{what}");
        machine.ok("undo --yes");
        assert_eq!(machine.contents("b/out/tea"), *old, "{what}");
    }
}

#[test]
fn the_fallbacks_recover_too() {
    for (fallback, own_step) in [
        ("exchange=unsupported", "moved-out"),
        ("stage-beside=io", SWAPPED),
    ] {
        for step in [
            "journal-rename",
            "arm",
            own_step,
            "receipt-rename",
            "stage-remove",
        ] {
            let (machine, old) = about_to_update();
            let faults = format!("{fallback},{step}=kill");
            assert_eq!(
                machine
                    .run(&format!("SKILLSTOW_FAILPOINTS={faults} {UPDATE}"))
                    .code,
                None,
                "{faults}"
            );
            if step != own_step {
                assert_eq!(
                    machine
                        .contents("a/out")
                        .keys()
                        .filter(|path| path.ends_with("SKILL.md"))
                        .count(),
                    2,
                    "{faults}"
                );
            }
            assert_recovers(&machine, &old, &faults);
        }
    }
}

#[test]
fn a_refused_swap_is_retried_then_rolled_back_with_its_cause() {
    for fault in ["exchange=busy", "exchange=unsupported,move=busy"] {
        let (machine, old) = about_to_update();
        machine
            .run(&format!("SKILLSTOW_FAILPOINTS={fault} {UPDATE}"))
            .exits(1)
            .says(BUSY)
            .says("stop what holds");
        assert_eq!(machine.contents("a/out/tea"), old);
        assert_eq!(machine.states(), ["tea:outdated"; 2]);
    }
}

#[test]
fn another_home_finishes_an_armed_target() {
    let (machine, old) = about_to_update();
    machine.run(&format!("SKILLSTOW_FAILPOINTS=exchange=kill {UPDATE}"));
    machine.skill("theirs/sage", "one");
    machine.ok("add ./theirs --to ./a/out --to ./b/out --home ./second --yes");
    assert!(
        ["a/out/tea", "b/out/tea"]
            .iter()
            .any(|copy| machine.contents(copy) != old)
    );
    machine.ok("sync --yes");
    assert_eq!(
        machine.states(),
        ["sage:foreign", "tea:healthy", "sage:foreign", "tea:healthy"]
    );
}

#[test]
fn an_edit_made_after_a_crash_survives_recovery() {
    for step in ["arm", "receipt-rename"] {
        let (machine, _) = about_to_update();
        machine.run(&format!("SKILLSTOW_FAILPOINTS={step}=kill {UPDATE}"));
        machine.skill("a/out/tea", "mine");
        assert_eq!(machine.needs("sync --yes"), ["drifted"]);
        assert_eq!(
            [machine.body("a/out/tea"), machine.body("b/out/tea")],
            ["mine", "two"]
        );
    }
}

#[test]
fn a_target_that_cannot_be_recovered_holds_up_no_other() {
    let (machine, _) = about_to_update();
    machine.run(&format!("SKILLSTOW_FAILPOINTS=head-rename=kill {UPDATE}"));
    machine.write("b/out/.skillstow/receipt.json", "junk");
    machine
        .ok("sync --to ./a/out --yes")
        .says("receipt.json` is damaged");
    machine.delete("b/out/.skillstow/receipt.json");
    machine.ok("sync --yes");
    assert_eq!(machine.states(), ["tea:healthy"; 2]);
}

#[test]
fn a_crash_during_recovery_is_recovered_too() {
    for step in [
        "log-sync",
        "head-rename",
        "arm",
        SWAPPED,
        "receipt-rename",
        "disarm",
        "log",
    ] {
        let (machine, old) = about_to_update();
        machine.run(&format!("SKILLSTOW_FAILPOINTS=head-write=kill {UPDATE}"));
        assert_eq!(
            machine
                .run(&format!("SKILLSTOW_FAILPOINTS={step}=kill sync --yes"))
                .code,
            None
        );
        assert_recovers(&machine, &old, step);
    }
}

#[test]
fn settings_edited_after_a_crash_keep_both_changes() {
    let machine = Machine::deployed();
    machine.run("SKILLSTOW_FAILPOINTS=settings-write=kill add ./src --all --to ./more --yes");
    machine.write(
        "home/settings.toml",
        format!(
            "# mine\nrequire-signed = true\n{}",
            machine.read("home/settings.toml")
        ),
    );
    machine.ok("sync --yes");
    assert!(
        machine
            .read("home/settings.toml")
            .starts_with("# mine\nrequire-signed = true")
    );
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"].repeat(2));
}

#[test]
fn a_target_that_is_still_full_is_finished_later_and_blocks_no_other_change() {
    for step in ["arm", "exchange", "receipt-write"] {
        let (machine, _) = about_to_update();
        let full = format!("SKILLSTOW_FAILPOINTS={step}=full");
        for command in [UPDATE, "sync --yes"] {
            let run = machine.run(&format!("{full} {command}")).exits(1);
            run.says("free some space, then run `skillstow sync`");
        }
        machine.ok(&format!("{full} hold tea --yes"));
        machine.ok("sync --yes");
        assert_eq!(machine.states(), ["tea:healthy"; 2]);
        assert_eq!(machine.body("a/out/tea"), "two");
    }
}

#[test]
fn a_revocation_names_a_target_that_is_stuck_with_the_skill_in_it() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    let full = "SKILLSTOW_FAILPOINTS=receipt-write=full";
    machine
        .run(&format!("{full} add ./src --to ./out --yes"))
        .exits(1);
    machine.ok("status --json").prints(r#""unfinished":true"#);
    machine
        .run(&format!("{full} revoke tea --sync --yes"))
        .exits(1)
        .says("/out` was left as it is");
    machine.ok("sync --yes").says("finished an operation");
    assert!(!machine.exists("out/tea"));
}

#[test]
fn work_that_another_home_has_unstaged_is_staged_again() {
    let (machine, _) = about_to_update();
    machine.skill("a/out/tea", "mine");
    machine.ok("sync --force --yes");
    machine.run("SKILLSTOW_FAILPOINTS=head-write=kill,arm=kill undo --yes");
    machine.skill("theirs/sage", "one");
    machine.ok("add ./theirs --to ./a/out --home ./second --yes");
    assert_eq!(machine.body("a/out/tea"), "one");
    machine
        .ok("accept --all --yes")
        .says("finished an operation");
    assert_eq!(machine.body("a/out/tea"), "mine");
}

#[test]
fn a_step_that_recovery_skips_is_named_and_not_undone() {
    let machine = Machine::deployed();
    machine.skill("src/sage", "one");
    machine.run("SKILLSTOW_FAILPOINTS=arm=kill add ./src --skill sage --to ./out --yes");
    machine.skill("out/sage", "one");
    machine
        .ok("accept --all --yes")
        .says("out/sage` has changed since the interruption");
    machine.ok("undo --yes");
    assert_eq!(machine.body("out/sage"), "one");
}

#[test]
fn an_error_leaves_no_staged_skill_where_agents_look() {
    let (machine, old) = about_to_update();
    machine
        .run(&format!(
            "SKILLSTOW_FAILPOINTS=stage-beside=io,exchange=full {UPDATE}"
        ))
        .exits(1);
    assert!(
        machine
            .contents("a/out/.skillstow")
            .keys()
            .all(|path| !path.ends_with("SKILL.md"))
    );
    assert_recovers(&machine, &old, "a full disk");
}

#[test]
fn git_ignores_a_stage_that_a_crash_leaves() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write("p/README.md", "");
    machine.commit("p");
    machine.run("@p SKILLSTOW_FAILPOINTS=arm=kill add ../src --project --to claude-code --yes");
    assert!(
        machine
            .contents("p/.claude")
            .keys()
            .any(|path| path.ends_with("SKILL.md"))
    );
    assert_eq!(machine.git("p", "status --porcelain"), "");
}

#[test]
fn a_failed_flush_while_a_large_copy_is_written_changes_no_copy_on_that_disk() {
    let (machine, old) = about_to_update();
    machine.write("src/tea/large", vec![b'a'; 33 << 20]);
    // The flush begins only once writing has taken a while.
    let dawdle = || std::thread::sleep(std::time::Duration::from_millis(10));
    machine
        .paused("stage-flush=io,stage-write", UPDATE, dawdle)
        .exits(1)
        .says(DEVICE_FAILURE);
    assert_eq!(machine.contents("a/out/tea"), old);
    assert_recovers(&machine, &old, "stage-flush");
}

/// `tea` is pinned in `app`, and an update of that has been killed at `step`.
fn interrupted_project(step: &str) -> Machine {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    fs_err::create_dir(machine.path("app")).unwrap();
    machine.ok("@app add ../src --all --project --to claude-code --yes");
    machine.skill("src/tea", "two");
    machine.run(&format!(
        "@app SKILLSTOW_FAILPOINTS={step}=kill update --project --accept --yes"
    ));
    assert!(machine.exists("app/.skillstow/intent.json"));
    machine
}

#[test]
fn a_project_is_finished_after_a_move_and_by_another_home() {
    for (step, home) in [("arm-sync", "home"), (SWAPPED, "home"), (SWAPPED, "other")] {
        let machine = interrupted_project(step);
        fs_err::rename(machine.path("app"), machine.path("moved")).unwrap();
        let ok = |command: &str| machine.ok(&format!("@moved {command} --home ../{home}"));
        ok("status --json").prints(r#""unfinished":true"#);
        ok("sync --yes").says("finished an operation");
        ok("lock --check");
        assert_eq!(machine.body("moved/.claude/skills/tea"), "two");
        assert!(!machine.exists("moved/.skillstow/intent.json") && !machine.exists("app"));
    }
}

#[test]
fn a_moved_projects_targets_are_not_left_armed() {
    for step in ["arm", "arm-sync"] {
        let machine = interrupted_project("arm-sync");
        machine.ok("@app sync --yes");
        machine.skill("src/tea", "three");
        machine.run(&format!(
            "@app SKILLSTOW_FAILPOINTS={step}=kill {UPDATE} --project"
        ));
        fs_err::rename(machine.path("app"), machine.path("moved")).unwrap();
        machine
            .ok("@moved sync --yes")
            .says("run that command again there");
        machine
            .ok("@moved status --check --json")
            .prints(r#""unfinished":false"#);
        assert_eq!(
            fs_err::read_dir(machine.path("moved/.claude"))
                .unwrap()
                .count(),
            1,
            "no stage"
        );
        assert!(!machine.exists("moved/.claude/skills/.skillstow/intent.json"));
    }
}

#[test]
fn undo_does_not_bring_a_moved_project_back() {
    let machine = interrupted_project("arm-sync");
    machine.ok("@app sync --yes");
    fs_err::rename(machine.path("app"), machine.path("moved")).unwrap();
    for operation in ["2", "3"] {
        assert_eq!(
            machine.needs(&format!("undo {operation} --yes")),
            ["unavailable"]
        );
    }
    assert!(!machine.exists("app"));
}

#[test]
fn a_damaged_journal_fails_fsck() {
    let machine = interrupted_project("arm-sync");
    machine.write("home/operations/journal.json.zst", "");
    machine.run("fsck").exits(1).prints("journal");
}

#[test]
fn a_resumed_intent_does_not_reach_into_git() {
    for (path, is_written) in [
        ("notes/x", true),
        (".git/hooks/x", false),
        ("link/x", false),
    ] {
        let machine = interrupted_project("arm-sync");
        machine.write("app/.git/hooks/sample", "");
        machine.link("app/link", ".git/hooks");
        let file = "app/.skillstow/intent.json";
        let mut intent: serde_json::Value = serde_json::from_str(&machine.read(file)).unwrap();
        let steps = intent["steps"].as_array_mut().unwrap();
        steps.retain(|step| step["path"] == "skillstow.lock");
        steps[0]["path"] = path.into();
        steps[0]["files"]["before"].take();
        machine.write(file, intent.to_string());
        machine.run("@app sync --yes --home ../other");
        assert_eq!(machine.exists(&format!("app/{path}")), is_written, "{path}");
    }
}

#[test]
fn an_intent_that_came_with_a_clone_is_not_carried_out() {
    for is_stamped in [true, false] {
        let machine = interrupted_project("arm-sync");
        if !is_stamped {
            let file = "app/.skillstow/intent.json";
            let mut intent: serde_json::Value = serde_json::from_str(&machine.read(file)).unwrap();
            intent
                .as_object_mut()
                .unwrap()
                .remove("lock_stamp")
                .unwrap();
            machine.write(file, intent.to_string());
        }
        machine.commit("app");
        machine.git(".", "clone -q app clone");
        machine.skill("theirs/sage", "one");

        let run = machine.ok("@clone add ../theirs --home ../other --yes");
        assert!(
            !run.stderr.contains("finished an operation"),
            "{}",
            run.stderr
        );
        run.says("came with a clone");
        assert_eq!(machine.git("clone", "status --porcelain"), "");

        machine.delete("clone/.skillstow/intent.json");
        machine.ok("@clone sync --home ../other --yes");
        assert_eq!(machine.body("clone/.claude/skills/tea"), "one");
    }
}

#[test]
fn a_stage_that_is_a_link_is_not_emptied() {
    let machine = interrupted_project("arm-sync");
    machine.ok("@app sync --yes");
    machine.write("app/.skillstow/notes/new/kept.md", "mine");
    machine.link("app/.skillstow/stage", "notes");
    machine.run("@app sync --yes").says(".skillstow/stage");
    assert_eq!(machine.read("app/.skillstow/notes/new/kept.md"), "mine");
}
