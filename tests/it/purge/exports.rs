//! Remotes, bundles, backups, pools and vendor folders.

use super::*;

/// Exports in every way, checks that `needle` is in none, and that others can use the rest.
#[track_caller]
fn assert_exports_lack(machine: &Machine, needle: &str) -> Vec<Machine> {
    let remotes = add_remotes(machine);
    machine.all(&[
        "push git",
        "push packs",
        "bundle export all.tar",
        "bundle export head.tar --revision HEAD",
        "pool checkout pool",
        "settings set backup ./backups",
        "hold tea",
        "push git",
        "push packs",
    ]);
    for path in [
        "pool.git", "packs", "all.tar", "head.tar", "pool", "backups",
    ] {
        assert_free_of(machine, path, needle);
    }
    let from_bundle = machine.peer("c");
    from_bundle.ok(&format!(
        "bundle import all.tar --trust {} --yes",
        machine.fingerprint()
    ));
    let peers = vec![
        clone_of(machine, "a", remotes[0]),
        clone_of(machine, "b", remotes[1]),
        from_bundle,
    ];
    for peer in &peers {
        peer.all(&["fsck", "gc", "fsck", "bundle export again.tar --force"]);
        peer.ok("show tea");
    }
    peers
}

#[test]
fn a_secret_in_the_catalog_stops_every_export_and_no_sync() {
    let embedded = format!("curl -H 'Authorization: {}'", token());
    for (file, content) in [(".env", DOTENV), ("run.sh", &*embedded)] {
        let machine = Machine::in_memory();
        commit_api(&machine, "one", Some((file, content)));
        machine.all(&["add o/r --to ./out", "sync", "status --check"]);
        add_remotes(&machine);
        for command in [
            "push git",
            "push packs",
            "bundle export all.tar",
            "bundle export -",
            "pool checkout pool",
        ] {
            let run = machine
                .run(&format!("{command} --yes"))
                .exits(1)
                .says("Move the secret")
                .says("rotate");
            assert!(
                run.stderr.find("skillstow purge") < run.stderr.find("waive"),
                "{}",
                run.stderr
            );
            assert!(!format!("{}{}", run.stdout, run.stderr).contains(content.trim()));
        }
        assert_eq!(
            machine.json(1, "push packs --yes")["needs"][0]["code"],
            "blocked"
        );
        machine.ok("settings set backup ./backups --yes");
        machine.ok("hold api --yes").says("not backed up");
        assert_free_of(&machine, "pool.git", content);
        assert_eq!(machine.contents("backups").len(), 0);
        assert!(!machine.exists("packs") && !machine.exists("all.tar") && !machine.exists("pool"));
    }
}

#[test]
fn a_waiver_lets_exactly_that_tree_go() {
    let (machine, tree) = leaky();
    machine.all(&[
        &format!("waive {tree} private-file"),
        "bundle export all.tar",
    ]);
    assert_holds(&machine, "all.tar", PASSWORD);
    commit_api(&machine, "two", Some((".env", DOTENV)));
    machine.ok("update --yes");
    assert_eq!(machine.needs("bundle export all.tar"), ["blocked"]);
}

#[test]
fn a_secret_in_history_is_left_out_and_the_rest_of_its_revisions_arrives() {
    let (machine, _) = mended();
    machine.ok("bundle export first.tar").says("are left out");
    assert_eq!(
        machine.needs("bundle export old.tar --revision HEAD~1"),
        ["blocked"]
    );
    for peer in assert_exports_lack(&machine, PASSWORD) {
        let first = peer.json(0, "log")["snapshots"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["id"]
            .clone();
        peer.all(&["remove tea", &format!("restore {} tea", text(&first))]);
        peer.run(&format!("restore {} api --yes", text(&first)))
            .exits(2)
            .says("not in this store");
    }
    machine
        .ok("purge api --yes")
        .says("no remote had this content")
        .says("earlier backups");
}

#[test]
fn rejected_revoked_and_purged_trees_are_in_no_export() {
    for command in ["reject api", "revoke api", "purge TREE"] {
        let machine = Machine::in_memory();
        machine.skill("src/tea", "one");
        machine.skill("src/api", "marzipan");
        machine.ok("add ./src --all --to ./out --yes");
        let command = command.replace("TREE", &tree_of(&machine, "api"));
        machine.ok(&format!("{command} --sync --yes"));
        machine
            .run("bundle export old.tar --revision HEAD~1")
            .exits(1);
        for peer in assert_exports_lack(&machine, "marzipan") {
            let first = peer.json(0, "log")["snapshots"]
                .as_array()
                .unwrap()
                .last()
                .unwrap()["id"]
                .clone();
            peer.all(&[&format!("restore {}", text(&first)), "fsck"]);
        }
    }
}

#[test]
fn a_refused_base_and_its_patch_are_in_no_export() {
    for (derive, refuse) in [
        ("fork api mine", "reject api"),
        ("capture api", "revoke TREE"),
    ] {
        let machine = Machine::in_memory();
        machine.skill("forge/o/r/tea", "one");
        commit_api(&machine, "marzipan", None);
        machine.ok("add o/r --all --to ./out --yes");
        let tree = tree_of(&machine, "api");
        if derive.starts_with("fork") {
            machine.all(&[derive, "accept mine --to ./out --sync"]);
            let first = tree_of(&machine, "mine");
            machine.skill("out/mine", "my own");
            machine.ok("capture mine --yes");
            // The fork's first version differs from its base only in its name.

            machine.ok(&format!("revoke {first} --yes"));
        } else {
            machine.skill("out/api", "my own");
            machine.ok(&format!("{derive} --yes"));
        }
        machine.ok(&format!("{} --yes", refuse.replace("TREE", &tree)));
        assert_exports_lack(&machine, "marzipan");
        if derive.starts_with("fork") {
            machine.skill("out/mine", "more of my own");
            machine.ok("capture mine --yes");
            machine.ok("overlay list").prints("mine");
            machine.ok("overlay export mine").prints("+more of my own");
        }
    }
}

#[test]
fn an_overlay_on_a_rejected_base_leaves_as_a_fork() {
    let machine = Machine::in_memory();
    machine.skill("forge/o/r/tea", "one");
    commit_api(&machine, "marzipan", None);
    machine.all(&["add o/r --all --to ./out"]);
    machine.skill("out/api", "my own");
    machine.all(&[
        "capture api",
        "add ./forge/o/r/api --as twin",
        "reject twin",
    ]);
    machine
        .run("bundle export all.tar")
        .exits(1)
        .says("overlay fork api");
    machine.ok("overlay fork api --yes");
    machine.skill("out/api", "more of my own");
    machine.ok("capture api --yes");
    assert_eq!(
        machine.json(0, "overlay list")["skills"][0]["derived_from"]["tree"],
        tree_of(&machine, "api")
    );
    assert_exports_lack(&machine, "marzipan");
}

#[test]
fn a_rejection_that_is_taken_back_sends_the_tree_after_all() {
    let machine = Machine::in_memory();
    machine.skill("src/tea", "one");
    machine.skill("src/api", "marzipan");
    machine.all(&["add ./src --all --to ./out", "reject api --sync"]);
    let peers = assert_exports_lack(&machine, "marzipan");
    machine.all(&["accept api --reconsider", "push git", "push packs"]);
    for peer in &peers[..2] {
        peer.all(&["pull", "fsck"]);
        assert_eq!(tree_of(peer, "api"), tree_of(&machine, "api"));
    }
}

#[test]
fn a_secret_in_the_catalogs_own_text_does_not_leave() {
    let machine = Machine::deployed();
    machine.ok(&format!("record edit tea --notes {} --yes", token()));
    machine
        .run("bundle export all.tar")
        .exits(1)
        .says("records/tea")
        .says("Move the secret");
    machine.ok("record edit tea --notes none --yes");
    machine.ok(&format!("investigate mint --note {} --yes", token()));
    machine.ok(&format!("reject mint --reason {} --yes", token()));
    machine.ok(&format!("revoke mint --reason {} --yes", token()));
    assert_exports_lack(&machine, &token());
}

#[test]
fn a_pool_folder_stays_behind_until_the_secret_is_gone() {
    let machine = Machine::deployed();
    machine.ok("pool checkout pool --yes");
    commit_api(&machine, "one", Some((".env", DOTENV)));
    machine.ok("add o/r --to ./out --yes").says("stays behind");
    machine.ok("hold tea --yes").says("stays behind");
    machine.run("commit --yes").exits(1);
    assert_free_of(&machine, "pool", PASSWORD);
    commit_api(&machine, "two", None);
    machine.ok("update api --accept --yes");
    assert_eq!(machine.body("pool/skills/api"), "two");
    assert_free_of(&machine, "pool", PASSWORD);
}

#[test]
fn a_project_neither_vendors_nor_bundles_a_secret() {
    let (machine, _) = leaky();
    machine.write("p/README.md", "");
    machine.ok("@p add o/r --all --project --to codex --yes");
    assert_eq!(
        machine.needs("@p bundle export ../p.tar --project"),
        ["blocked"]
    );
    machine.all(&["revoke api"]);
    machine
        .ok("@p bundle export ../p.tar --project")
        .says("was left out");
    assert_free_of(&machine, "p.tar", PASSWORD);

    // Nobody else can fetch an archive on this disk, so its skill would be vendored.
    let machine = Machine::in_memory();
    machine.skill("src/api", "one");
    machine.write("src/api/.env", DOTENV);
    Run::of(
        machine
            .program("tar")
            .args(["-cf", "api.tar", "-C", "src", "api"]),
    )
    .exits(0);
    machine.write("p/README.md", "");
    machine
        .run("@p add ../api.tar --project --to codex --yes")
        .exits(1)
        .says("cannot be vendored");
    assert_free_of(&machine, "p", PASSWORD);
}

#[cfg(feature = "parquet")]
#[test]
fn a_corpus_leaves_out_a_skill_with_a_secret() {
    let (machine, _) = leaky();
    machine.all(&["waive api license", "waive tea license"]);
    let export = machine.json(0, "corpus export corpus");
    assert_eq!(
        crate::harness::pairs(&export["fallen"], "id", "gate"),
        ["api:scan"]
    );
    assert_eq!(export["passed"], 1);
    assert_free_of(&machine, "corpus", PASSWORD);
}
