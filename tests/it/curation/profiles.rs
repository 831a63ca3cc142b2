use super::pantry;
use crate::harness::column;
use crate::system::PathText as _;

#[test]
fn status_reaches_all_nine_states() {
    let machine = pantry();
    for name in ["basil", "dill", "thyme"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.all(&[
        "add ./src --skill basil --skill dill --skill thyme",
        "accept --all",
        "record edit basil --needs shell",
        "target add ./out --rule all --exclude dill",
        "disable thyme --sync",
        "target add ./gone --category herbs --exclude mint",
    ]);
    machine.write("gone", "a file");
    machine.write("out/chai/SKILL.md", "edited");
    machine.delete("out/green");
    machine.skill("out/zest", "theirs");
    machine.revise("mint");
    machine.ok("update --accept --yes");
    let mut states = machine.states();
    states.retain(|state| !state.starts_with("draft") && !state.starts_with("oolong"));
    assert_eq!(
        states,
        [
            "sage:unavailable",
            "basil:blocked-by-capability",
            "chai:drifted",
            "dill:disabled-by-profile",
            "green:missing",
            "mint:outdated",
            "sage:healthy",
            "thyme:disabled-locally",
            "zest:foreign"
        ]
    );
}

#[test]
fn disabling_is_private_and_a_copy_that_lingers_fails_the_check() {
    let machine = pantry();
    machine.all(&[
        "target add ./a --category herbs",
        "target add ./b --category herbs --sync",
    ]);
    let head = machine.head();
    machine.ok("disable mint --to ./a").prints("remove 1");
    machine
        .run("status --check")
        .exits(1)
        .prints("disabled locally mint (still there)");
    machine.all(&["sync", "status --check"]);
    assert_eq!(
        (machine.copies("a").len(), machine.copies("b").len()),
        (1, 2)
    );
    machine.all(&["disable --to ./b --sync", "enable mint --sync"]);
    assert_eq!(
        (machine.copies("a").len(), machine.copies("b").len()),
        (2, 0)
    );
    machine.ok("undo --yes");
    assert_eq!((machine.copies("a").len(), machine.head()), (1, head));
    machine.ok("status --check");
}

#[test]
fn a_records_agents_block_it_at_other_targets() {
    let machine = pantry();
    machine.all(&[
        "record edit mint --supports claude-code",
        "record edit sage --incompatible claude-code",
    ]);
    machine.all(&[
        "target add claude-code --category herbs",
        "target add ./out --category herbs --sync",
    ]);
    assert_eq!(
        machine.states(),
        [
            "mint:blocked-by-capability",
            "sage:healthy",
            "mint:healthy",
            "sage:blocked-by-capability"
        ]
    );
}

#[test]
fn a_target_that_is_removed_moved_or_given_another_role_leaves_no_orphan() {
    let machine = pantry();
    machine.all(&[
        "set create herbs --category herbs",
        "set create tea --skill chai",
        "assign herbs --role cook",
        "assign tea --role host",
    ]);
    machine.all(&[
        "target add bots --path ./a --role cook --sync",
        "add ./src --skill green --to bots",
        "target set bots --role host --sync",
    ]);
    assert_eq!(machine.copies("a"), ["chai", "green"]);
    machine
        .ok("target set bots --path ./b")
        .prints("install 2, remove 2");
    machine.ok("sync --yes");
    assert_eq!(
        (machine.copies("a").len(), machine.copies("b").len()),
        (0, 2)
    );
    machine.write("b/chai/SKILL.md", "edited");
    machine
        .ok("target remove bots --yes")
        .prints("edited, and left unless --force: chai");
    assert_eq!(machine.needs("sync --yes"), ["drifted"]);
    assert_eq!(machine.copies("b"), ["chai"]);
    assert!(machine.lifecycles().contains(&"green:accepted".into()));
}

#[test]
fn a_path_override_moves_an_agents_folder_on_this_machine_alone() {
    let machine = pantry();
    machine.ok("target add claude-code --category herbs --sync --yes");
    let head = machine.head();
    machine.ok("target set claude --path ./elsewhere --sync --yes");
    assert_eq!(
        (
            machine.copies("user/.claude/skills").len(),
            machine.copies("elsewhere").len(),
            machine.head()
        ),
        (0, 2, head)
    );
    machine.ok("target set claude-code --path ./elsewhere --remove --sync --yes");
    assert_eq!(
        (
            machine.copies("user/.claude/skills").len(),
            machine.copies("elsewhere").len()
        ),
        (2, 0)
    );
}

#[test]
fn profiles_are_chosen_by_name_and_switching_prunes_the_last_ones_copies() {
    let machine = pantry();
    machine.all(&[
        "add ./src --skill chai --to ./a",
        "profile create laptop",
        "profile create twin --from default",
        "target add ./b --category herbs --profile laptop",
    ]);
    machine.refuses(2, "profile use latop", "did you mean `laptop`");
    machine
        .ok("profile use laptop")
        .prints("install 2")
        .prints("remove 1");
    machine.ok("sync --yes");
    assert_eq!(
        (machine.copies("a").len(), machine.copies("b").len()),
        (0, 2)
    );
    machine.refuses(2, "profile remove laptop", "this machine uses");
    machine.all(&["profile use twin --sync", "profile remove laptop"]);
    assert_eq!(
        (machine.copies("a").len(), machine.copies("b").len()),
        (1, 0)
    );
    assert_eq!(
        column(&machine.json(0, "profile list")["profiles"], "name"),
        ["default", "twin"]
    );
}

#[test]
fn git_and_backup_policy_follow_each_snapshot() {
    let machine = pantry();
    machine.all(&[
        "remote add origin ./remote",
        "settings set backup ./saved",
        "settings set backup-keep 2",
        "settings set git-sync ask",
        "category add a",
    ]);
    assert!(!machine.exists("remote/head"), "nobody could be asked");
    machine.write("saved/mine.tar", "");
    machine.all(&[
        "settings set git-sync always",
        "category add b",
        "category add c",
    ]);
    assert_eq!(machine.json(0, "status")["remotes"][0]["unpushed"], 0);
    let saved: Vec<_> = machine.contents("saved").into_keys().collect();
    assert_eq!(saved.len(), 3);
    let other = machine.peer("other");
    other.ok(&format!(
        "bundle import saved/{} --trust {} --yes",
        saved[2].with_slashes(),
        machine.fingerprint()
    ));
    assert_eq!(other.head(), machine.head());
    machine.refuses(
        2,
        "settings set git-sync often",
        "`always`, `ask` or `never`",
    );
    machine.refuses(2, "settings set bakup x", "did you mean `backup`");
}

#[test]
fn no_path_or_private_choice_enters_the_catalog() {
    let machine = pantry();
    machine.all(&[
        "target add bots --path ./private-place --category herbs",
        "disable mint",
        "settings set backup ./private-place-2",
        "pool checkout ./pool",
    ]);
    for (path, (_, bytes)) in machine
        .contents("pool")
        .into_iter()
        .filter(|(path, _)| !path.starts_with(".skillstow"))
    {
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            !text.contains("private-place") && !text.contains("disabled"),
            "{path:?}"
        );
    }
}

#[test]
fn an_override_that_is_undone_leaves_no_target_behind_and_none_is_set_for_another_profile() {
    let machine = pantry();
    machine.all(&[
        "target add codex --category herbs --sync",
        "target set codex --path ./elsewhere --sync",
        "undo",
        "status --check",
        "profile create ci",
    ]);
    machine.refuses(
        2,
        "target add codex --profile ci --path ./elsewhere",
        "in every profile",
    );
}

#[test]
fn a_shared_folder_holds_what_any_of_its_targets_wants_and_the_preview_says_so() {
    let machine = pantry();
    machine.all(&[
        "target add codex --category herbs --sync",
        "set create mint --skill mint --skill chai",
    ]);
    machine
        .ok("assign mint --to dexto --yes")
        .prints("dexto: install 1");
    machine.ok("sync --yes");
    let disabled = machine.json(0, "disable mint --to codex");
    assert_eq!(
        (
            column(&disabled["warnings"], "code"),
            disabled["plan"]["impact"].as_object().unwrap().len()
        ),
        (vec!["shared-folder".to_owned()], 0)
    );
    machine.ok("why mint").prints("there all the same");
    machine.ok("record edit chai --conflicts-with sage --yes");
    machine
        .run("sync --yes")
        .exits(1)
        .says("`chai` conflicts with `sage`");
}

#[test]
fn losing_this_machines_profile_prunes_nothing() {
    let machine = pantry();
    machine.all(&[
        "profile create laptop",
        "profile use laptop",
        "target add ./out --category herbs --sync",
    ]);
    machine
        .ok("restore HEAD~2 --yes")
        .says("no profile `laptop`");
    machine.run("sync --yes").exits(2).says("profile use");
    assert_eq!(machine.copies("out").len(), 2);
}
