//! What a purge erases, what it keeps, and that nothing brings the content back.

use super::*;
use crate::harness::column;
use crate::system::PathText as _;

#[test]
fn a_purge_leaves_no_trace_in_the_home_and_all_else_works() {
    let (machine, tree) = mended();
    machine.ok("search api");
    let before = machine.json(0, "log --signatures")["snapshots"].clone();
    assert_holds(&machine, "home/store", PASSWORD);
    assert_holds(&machine, "home/cache", PASSWORD);

    let untouched = machine.state();
    assert_eq!(machine.needs(&format!("purge {}", &tree[..8])), ["consent"]);
    machine
        .ok("purge api --dry-run")
        .says("cannot be undone")
        .says("must be rotated")
        .says("github.com/o/r");
    assert_eq!(machine.state(), untouched);

    machine.ok("purge api --yes").prints(&tree[..12]);
    assert_free_of(&machine, "home", PASSWORD);
    machine.ok("fsck");
    machine.ok("status --check --verify");
    let after = machine.json(0, "log --signatures")["snapshots"].clone();
    assert_eq!(
        after.as_array().unwrap()[1..],
        before.as_array().unwrap()[..]
    );
    machine.ok(&format!("purge {tree}")).prints("Nothing to do");

    // The rest of the revisions that held it is still there.
    machine.all(&["remove tea --sync", "restore HEAD~3 tea --sync"]);
    assert_eq!(
        [machine.body("out/tea"), machine.body("out/api")],
        ["one", "two"]
    );
    machine.all(&["gc --older-than 0s", "bundle export all.tar"]);
    machine.ok("fsck");
}

#[test]
fn purging_the_accepted_version_withdraws_it_with_its_copies() {
    for purge in ["purge api --sync", "purge api"] {
        let (machine, _) = leaky();
        machine.write("out/api/__pycache__/a.pyc", "litter");
        machine.all(&[purge, "sync"]);
        assert!(!machine.exists("out/api/SKILL.md"));
        assert_free_of(&machine, "home", PASSWORD);
        for command in [
            "fsck",
            "show api",
            "list",
            "log api",
            "why api",
            "search api",
            "status --check",
        ] {
            machine.ok(command);
        }
        commit_api(&machine, "one", None);
        machine.ok("update --accept --sync --yes");
        assert_eq!(machine.body("out/api"), "one");
        assert_free_of(&machine, "home", PASSWORD);
    }
}

#[test]
fn the_local_files_of_a_purged_copy_are_not_lost() {
    let removals: [&[&str]; 3] = [
        &["purge api --sync"],
        &["purge api", "sync"],
        &["remove api --sync", "purge api"],
    ];
    for commands in removals {
        let (machine, _) = leaky();
        machine.write("out/api/.env.local", "OTHER_PASSWORD=my-own-nougat\n");
        machine.chmod("out/api/.env.local", 0o600);
        machine.write("out/api/node_modules/x/index.js", "x");
        let mut local = machine.contents("out/api");
        local.retain(|path, _| !path.ends_with(".env") && !path.ends_with("SKILL.md"));
        machine.all(commands);
        assert_free_of(&machine, "home", PASSWORD);
        machine.all(&["gc", "fsck"]);

        // A copy that was removed before the purge took its local files along.
        if commands[0].starts_with("remove") {
            assert!(!machine.exists("out/api"));
            let operations = machine.json(0, "log --operations")["operations"].clone();
            let removal = operations
                .as_array()
                .unwrap()
                .iter()
                .find(|operation| operation["copies"] == 1);
            machine.ok(&format!("undo {} --yes", text(&removal.unwrap()["id"])));
        }
        assert_eq!(machine.contents("out/api"), local, "{commands:?}");
        assert_free_of(&machine, "home", PASSWORD);

        commit_api(&machine, "mended", None);
        machine.all(&["add o/r --all --to ./out", "status --check"]);
        assert_eq!(machine.body("out/api"), "mended");
        assert_eq!(
            machine.read("out/api/.env.local"),
            "OTHER_PASSWORD=my-own-nougat\n"
        );
    }
}

#[test]
fn a_repair_from_an_old_bundle_brings_nothing_back() {
    let (machine, tree) = mended();
    machine.write("src/mint/large.bin", crate::harness::noise(7, 200_000));
    machine.publish("mint", "one");
    machine.all(&[
        &format!("waive {tree} private-file"),
        "bundle export old.tar",
        &format!("purge {tree}"),
    ]);
    machine.ok("bundle import old.tar --yes");
    assert_free_of(&machine, "home", PASSWORD);
    machine.damage(&crate::harness::noise(7, 200_000)[150_000..150_032]);
    machine
        .ok("fsck --repair --bundle old.tar")
        .prints("Repaired");
    assert_free_of(&machine, "home", PASSWORD);
}

#[test]
fn a_followed_catalog_keeps_no_purged_content_in_the_cache() {
    let machine = Machine::in_memory();
    let team = machine.peer("team");
    team.publish("api", "marzipan");
    team.publish("tea", "one");
    team.all(&["remote add origin ./team", "push"]);
    machine.ok(&format!(
        "add catalog:./team --all --to ./out --trust {} --yes",
        team.fingerprint()
    ));
    machine.ok(&format!("purge {} --sync --yes", tree_of(&machine, "api")));
    assert_free_of(&machine, "home", "marzipan");
    team.publish("tea", "two");
    team.ok("push --yes");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/tea"), "two");
    assert_free_of(&machine, "home", "marzipan");
}

#[test]
fn no_command_brings_purged_content_back() {
    let (machine, _) = leaky();
    machine.ok("purge api --sync --yes");
    machine.skill("forge/o/r/tea", "two");
    machine.commit("forge/o/r");
    for command in [
        "undo",
        "undo 1 --force",
        "restore HEAD~1 --sync",
        "restore HEAD~1 api --sync",
        "update --accept --sync",
        "add o/r --all --reconsider --to ./out",
        "add o/r --skill api --as other --to ./out",
        "accept api --reconsider --sync",
        "fsck --repair",
    ] {
        let run = machine.run(&format!("{command} --yes"));
        assert!(
            !run.stderr.contains("damaged") && run.code != Some(101),
            "{command}: {}",
            run.stderr
        );
        assert_free_of(&machine, "home", PASSWORD);
        assert_free_of(&machine, "out", PASSWORD);
        machine.ok("fsck");
    }
}

#[test]
fn rescued_copies_and_checkouts_go_too_and_the_plan_names_them() {
    let (machine, tree) = leaky();
    machine.write("out/api/notes.md", "mine");
    machine.write("out/tea/notes.md", "my tea notes");
    machine.ok("sync --force --yes");
    machine.write(format!("home/edits/api.edit.{tree}/api/.env"), DOTENV);
    machine.write("home/edits/tea.kept.1/tea/SKILL.md", "kept");
    machine.write("home/store/damaged/old.pack", DOTENV);
    machine
        .ok("purge api --sync --yes")
        .prints("what operation 2 rescued")
        .prints("api.edit.")
        .prints("damaged packs");
    assert_free_of(&machine, "home", PASSWORD);
    machine.ok("fsck");
    assert!(machine.exists("home/edits/tea.kept.1"));
    machine.ok("undo 2 --yes");
    assert_eq!(machine.read("out/tea/notes.md"), "my tea notes");
}

#[test]
fn a_renamed_copy_is_erased_with_its_tree() {
    let machine = Machine::in_memory();
    commit_api(&machine, "one", Some((".env", DOTENV)));
    machine.all(&["add o/r --as other --to ./out", "purge other", "sync"]);
    assert_free_of(&machine, "home", PASSWORD);
    machine.ok("fsck");
}

#[test]
fn other_versions_with_the_same_secret_are_reported_and_a_name_takes_them_all() {
    let machine = Machine::in_memory();
    commit_api(&machine, &format!("one {}", token()), None);
    machine.ok("add o/r --to ./out --yes");
    let first = tree_of(&machine, "api");
    for body in [
        format!("two {}", token()),
        format!("three {}", token()),
        "four".into(),
    ] {
        commit_api(&machine, &body, None);
        machine.ok("update --accept --sync --yes");
    }
    assert_eq!(
        machine.needs(&format!("purge {first} --yes")),
        ["same-secret", "same-secret"]
    );
    assert_holds(&machine, "home", &token());
    let run = machine.ok("purge api --yes");
    assert!(!run.stdout.contains(&token()) && !run.stderr.contains(&token()));
    assert_free_of(&machine, "home", &token());
    machine.ok("status --check --verify");
    assert_eq!(machine.body("out/api"), "four");
}

#[test]
fn what_names_no_secret_or_no_tree_is_an_error() {
    let (machine, _) = leaky();
    let before = machine.state();
    for typed in ["tea", "nothing", "abc", &"0".repeat(64)] {
        assert_eq!(machine.error(&format!("purge {typed} --yes")), "not-found");
    }
    assert_eq!(machine.state(), before);
    assert_eq!(
        machine
            .peer("new")
            .error(&format!("purge {} --yes", "0".repeat(64))),
        "not-found"
    );

    // By its id any tree can go, whether or not a pattern finds something in it.
    machine.ok(&format!("purge {} --sync --yes", tree_of(&machine, "tea")));
    assert!(!machine.exists("out/tea"));
    machine.ok("fsck");
}

#[test]
fn an_overlay_that_took_the_secret_out_outlives_its_base() {
    let machine = Machine::in_memory();
    commit_api(&machine, &format!("use {}", token()), None);
    machine.ok("add o/r --to ./out --yes");
    machine.skill("out/api", "use the variable");
    machine.ok("capture api --yes");
    machine
        .run("bundle export all.tar")
        .exits(1)
        .says("was changed from")
        .says("skillstow purge");

    machine
        .ok("purge api --sync --yes")
        .says("keeps your version");
    assert_free_of(&machine, "home", &token());
    machine.all(&[
        "fsck",
        "undo",
        "update --accept --sync",
        "bundle export all.tar",
    ]);
    assert_eq!(machine.body("out/api"), "use the variable");
    assert_free_of(&machine, "home", &token());
    assert_free_of(&machine, "all.tar", &token());
    let peer = machine.peer("b");
    peer.ok(&format!(
        "bundle import all.tar --trust {} --yes",
        machine.fingerprint()
    ));
    peer.ok("fsck");
}

#[test]
fn the_plan_names_the_remotes_that_have_it_and_a_pull_brings_nothing_back() {
    for remote in ["git", "packs"] {
        let (machine, tree) = leaky();
        let paths = add_remotes(&machine);
        let path = if remote == "git" { paths[0] } else { paths[1] };
        // As an earlier release would have pushed it.
        machine.all(&[
            &format!("waive {tree} private-file"),
            &format!("push {remote}"),
        ]);
        let peer = clone_of(&machine, "b", path);

        let warnings = machine.json(0, &format!("purge {tree} --sync --yes"))["warnings"].clone();
        let said = column(&warnings, "message").join("\n");
        assert!(
            said.contains(&format!(
                "`{remote}` ({}) already has",
                machine.path(path).with_slashes()
            )) || remote == "git" && said.contains("pool.git) already has"),
            "{said}"
        );
        assert!(said.contains("may have this content"), "{said}");

        // The peer has not heard of the purge, and its new skill shares a file with the purged one.
        peer.write("src-b/mint/api.md", machine.read("forge/o/r/api/SKILL.md"));
        peer.publish("mint", "one");
        peer.ok("push --yes");
        machine.all(&[
            &format!("pull {remote} --trust {}", peer.fingerprint()),
            "fsck",
            &format!("push {remote}"),
        ]);
        assert_free_of(&machine, "home", PASSWORD);
        machine.ok("show mint");

        peer.ok("pull --yes").says("purged elsewhere");
        assert_holds(&peer, "home-b/store", PASSWORD);
        peer.all(&[&format!("purge {tree}"), "fsck"]);
        assert_free_of(&peer, "home-b", PASSWORD);
    }
}

#[test]
fn a_pool_folder_and_a_project_lose_it_too() {
    let machine = Machine::in_memory();
    machine.skill("src/api", "marzipan");
    machine.write("src/api/.gitattributes", "* text\n");
    machine.write("p/README.md", "");
    machine.all(&[
        "@p add ../src/api --project --to codex",
        "pool checkout pool",
    ]);
    assert_holds(&machine, "p/skillstow.vendor", "marzipan");
    let tree = tree_of(&machine, "api");
    machine
        .ok(&format!("purge {tree} --yes"))
        .says("pins this content")
        .says("pool folder");
    assert_free_of(&machine, "pool", "marzipan");
    assert_free_of(&machine, "home", "marzipan");
    machine.all(&["@p remove api --project --sync", "fsck"]);
    assert_free_of(&machine, "p", "marzipan");
    assert_free_of(&machine, "home", "marzipan");
}

#[test]
fn reconsidering_what_has_been_collected_says_so() {
    let machine = Machine::deployed();
    machine.all(&[
        "reject tea --sync",
        "hold mint",
        "gc --older-than 0s",
        "fsck",
    ]);
    machine
        .run("accept tea --reconsider --yes")
        .exits(2)
        .says("has collected it");
    machine.ok("add ./src --skill tea --reconsider --to ./out --yes");
}

#[test]
fn collections_and_readers_run_side_by_side() {
    let machine = Machine::in_memory();
    machine.publish("tea", "one");
    for round in 0..12 {
        machine.publish("tea", &round.to_string());
        let commands = [
            "gc --older-than 0s --yes",
            "gc --yes",
            "log --operations",
            "gc --older-than 0s --yes",
        ];
        for child in commands.map(|command| machine.start(command)) {
            Run::end_of(child).exits(0);
        }
    }
    machine.ok("fsck");
}
