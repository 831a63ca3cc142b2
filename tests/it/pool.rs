//! The pool folder, by hand and through git.

use crate::harness::Machine;
use crate::system::PathText as _;

/// `tea` and `mint`, checked out into the repository `pool`, whose remote is `o/pool`.
fn with_pool() -> Machine {
    let machine = Machine::new();
    machine.write("src/tea/.gitignore", "*\n");
    machine.write("src/tea/.gitattributes", "* text eol=lf\n");
    machine.write("src/tea/%.gitkeep", "");
    machine.write("src/tea/crlf.log", "a\r\n");
    machine.publish("tea", "one");
    machine.git("", "init -q --bare forge/o/pool");
    machine.git("", "clone -q https://github.com/o/pool pool");
    machine.write("pool/README.md", "Ours.\n");
    machine.ok("pool checkout ./pool --yes");
    git_commit(&machine, "pool");
    machine.publish("mint", "one");
    git_commit(&machine, "pool");
    machine.git("pool", "push -q origin main");
    machine
}

fn git_commit(machine: &Machine, folder: &str) {
    machine.git(folder, "add -A");
    machine.git(folder, "commit -qm change");
}

fn cloned(machine: &Machine, name: &str) -> Machine {
    let peer = machine.peer(name);
    peer.ok(&format!(
        "clone o/pool --trust {} --sync --yes",
        machine.fingerprint()
    ));
    peer
}

#[test]
fn it_is_plain_files_with_nothing_private_and_survives_git() {
    let machine = with_pool();
    assert_eq!(machine.body("pool/skills/mint"), "one");
    let mut tracked = machine
        .git("pool", "ls-files")
        .lines()
        .map(String::from)
        .collect::<Vec<_>>();
    tracked.retain(|path| !path.starts_with("snapshots/") && !path.starts_with("sources/"));
    assert_eq!(
        tracked.join(" "),
        ".gitattributes .gitignore README.md catalog.toml profiles/default.toml records/mint.toml records/tea.toml skills/mint/SKILL.md \
         skills/tea/%%.gitkeep skills/tea/%.gitattributes skills/tea/%.gitignore skills/tea/SKILL.md skills/tea/crlf.log"
    );
    machine.git("", "-c core.autocrlf=true clone -q pool windows");
    let root = machine.root.with_slashes();
    assert!(
        machine
            .contents("windows")
            .iter()
            .all(|(path, (_, bytes))| path.starts_with(".git")
                || !String::from_utf8_lossy(bytes).contains(&root))
    );

    machine.delete("windows/.git");
    let mate = machine.peer("b");
    mate.ok(&format!(
        "clone ./windows --trust {} --sync --yes",
        machine.fingerprint()
    ));
    assert_eq!(
        machine.contents("user-b/.claude/skills/tea"),
        machine.contents("src/tea")
    );
    mate.ok("fsck");
}

#[test]
fn hand_edits_show_in_status_are_never_overwritten_and_enter_by_commit() {
    let machine = with_pool();
    machine.skill("pool/skills/tea", "by hand");
    machine
        .ok("status")
        .prints("edited by hand, for `commit`: skills/tea");
    machine.publish("mint", "two");
    assert_eq!(
        [machine.body("pool/skills/mint"), machine.sees("tea")],
        ["two", "one"]
    );

    machine.publish("tea", "two");
    assert_eq!(machine.body("pool/skills/tea"), "by hand");
    assert_eq!(machine.needs("pool checkout ./pool --yes"), ["pool-edited"]);
    assert_eq!(machine.needs("commit --yes"), ["conflict"]);
    machine.skill("pool/skills/sage", "new");
    machine
        .ok("commit --prefer theirs -m Mine --sync --yes")
        .prints("change  tea")
        .prints("add     sage");
    assert_eq!(machine.sees("tea"), "by hand");
    machine.ok("commit").prints("Nothing to do");

    machine.ok("undo --yes");
    assert_eq!(
        [machine.body("pool/skills/tea"), machine.sees("tea")],
        ["two", "two"]
    );
    machine.ok("status").prints("no hand edits");
}

#[test]
fn a_faulty_hand_edit_is_named_and_not_signed() {
    type Fault = fn(&Machine);
    let faults: [(Fault, &str); 6] = [
        (
            |machine| machine.write("pool/records/tea.toml", "routes = \n"),
            "line 1",
        ),
        (
            |machine| machine.write("pool/records/tea.toml", "[routes]\ndefault = ['nope']\n"),
            "no target `nope`",
        ),
        (
            |machine| machine.link("pool/skills/tea/link", "/etc/passwd"),
            "it is a link",
        ),
        (
            |machine| machine.delete("pool/skills/tea/SKILL.md"),
            "no `SKILL.md`",
        ),
        (
            |machine| machine.skill("pool/skills/Bad Name", "one"),
            "is not named",
        ),
        (
            |machine| machine.write("pool/policy.toml", "[limits]\nfile-size = 'big'\n"),
            "policy.toml",
        ),
    ];
    let machine = with_pool();
    let head = machine.head();
    for (fault, cause) in faults {
        fault(&machine);
        assert_ne!(machine.run("commit --yes").says(cause).code, Some(0));
        machine.run("pool verify").exits(1).prints(cause);
        machine.git("pool", "checkout -q .");
        machine.git("pool", "clean -qfd");
    }
    assert_eq!(machine.head(), head);
}

#[test]
fn policy_raises_and_lowers_the_limits() {
    let machine = with_pool();
    machine.write("pool/policy.toml", "[limits]\nskill-files = 1\n");
    machine.ok("commit --yes");
    machine
        .run("add ./src/tea --as chai --yes")
        .exits(1)
        .says("`skill-files` of 1");
}

#[test]
fn signed_branches_that_changed_different_skills_merge_without_conflict() {
    let machine = with_pool();
    let mate = cloned(&machine, "b");
    machine.git("", "clone -q https://github.com/o/pool theirs");
    mate.ok("pool checkout ./theirs --yes");
    mate.publish("mint", "two");
    git_commit(&machine, "theirs");
    machine.publish("tea", "two");
    git_commit(&machine, "pool");
    machine.git("pool", "pull -q --no-rebase --no-edit ../theirs main");
    machine.git("pool", "push -q origin main");

    machine
        .ok("status")
        .prints("snapshots that are not in the catalog");
    assert_eq!(machine.needs("commit --yes"), ["trust"]);
    assert_eq!(
        mate.ok("pull --sync --yes")
            .stderr
            .matches("nobody has signed")
            .count(),
        0
    );
    machine.ok(&format!(
        "commit --trust {} --sync --yes",
        mate.fingerprint()
    ));
    assert_eq!([machine.sees("mint"), mate.sees("tea")], ["two", "two"]);
    machine.ok("status").prints("no hand edits");
}

#[test]
fn a_pull_request_needs_only_plain_edits_and_counts_once_a_signer_commits() {
    for landing in [
        "merge --no-ff --no-edit fix",
        "merge --squash fix",
        "cherry-pick fix",
    ] {
        let machine = with_pool();
        let (mate, author, ci) = (
            cloned(&machine, "b"),
            machine.peer("author"),
            machine.peer("ci"),
        );
        machine.write(
            "ci.pub",
            crate::harness::text(&ci.json(0, "key")["public_key"]),
        );
        machine.ok("signer add ci.pub --yes");
        git_commit(&machine, "pool");
        for step in [
            "push -q origin main",
            "clone -q https://github.com/o/pool ../work",
        ] {
            machine.git("pool", step);
        }
        machine.git("work", "switch -qc fix");
        machine.skill("work/skills/tea", "```\n<b>fixed</b>");
        git_commit(&machine, "work");
        author
            .ok("@work pool verify --base main")
            .prints("- accept `tea`")
            .prints("````diff\n")
            .prints("+<b>fixed</b>\n````");
        assert!(!machine.exists("home-author"));

        for step in [
            "switch -q main",
            landing,
            "commit -q --allow-empty -m landed",
            "push -q",
        ] {
            machine.git("work", step);
        }
        mate.ok("pull --sync --yes")
            .says("stays at its last signed snapshot");
        assert_eq!(mate.sees("tea"), "one");
        mate.publish("sage", "one");
        assert_eq!(mate.needs("push --yes"), ["pool-edited"]);

        ci.ok(&format!(
            "@work commit --trust {} --yes",
            machine.fingerprint()
        ));
        git_commit(&machine, "work");
        machine.git("work", "push -q");
        mate.ok("pull --sync --yes");
        assert_eq!(mate.sees("tea"), "<b>fixed</b>");
        mate.ok("push --yes");
        assert_eq!(machine.git("forge/o/pool", "show main:README.md"), "Ours.");
    }
}

#[test]
fn a_squashed_signed_branch_is_taken_without_its_own_revisions() {
    let machine = with_pool();
    let mate = cloned(&machine, "b");
    machine.git("", "clone -q https://github.com/o/pool theirs");
    mate.ok("pool checkout ./theirs --yes");
    mate.publish("mint", "two");
    git_commit(&machine, "theirs");
    machine
        .peer("ci")
        .run("@theirs pool verify --base origin/main")
        .exits(1)
        .prints("is not a listed signer");
    machine.publish("tea", "two");
    git_commit(&machine, "pool");
    machine.git("pool", "pull -q --no-rebase --squash ../theirs main");
    git_commit(&machine, "pool");
    machine.ok(&format!(
        "commit --trust {} --sync --yes",
        mate.fingerprint()
    ));
    assert_eq!([machine.sees("mint"), machine.sees("tea")], ["two", "two"]);
    machine.ok("fsck");
}

#[test]
fn an_altered_snapshot_file_is_refused() {
    let machine = with_pool();
    machine.write(format!("pool/snapshots/{}.snapshot", machine.head()), "x");
    machine
        .run("pool verify --base HEAD")
        .exits(1)
        .prints("does not match its name");
    assert_eq!(machine.peer("b").error("clone ./pool --yes"), "damaged");
}

#[test]
fn an_edit_that_loses_a_commit_is_named_and_comes_back_with_undo() {
    let machine = with_pool();
    machine.skill("pool/skills/tea", "by hand");
    machine.publish("tea", "two");
    machine.ok("status").prints("behind the catalog");
    // The pool's own signed state is what tells edits from the rest.
    machine.publish("mint", "two");
    machine.ok("gc --older-than 0s --yes");
    machine.ok("status").prints("for `commit`: skills/tea;");
    machine
        .ok("commit --prefer ours --yes")
        .prints("skills/tea (edited or foreign; kept for `undo`)");
    assert_eq!(machine.body("pool/skills/tea"), "two");
    machine.ok("undo --yes");
    assert_eq!(
        [
            machine.body("pool/skills/tea"),
            machine.body("pool/skills/mint")
        ],
        ["by hand", "two"]
    );
}

#[test]
fn a_repositorys_own_git_rules_do_not_reach_the_pool() {
    let machine = Machine::new();
    machine.write("src/tea/dist/run.bat", "a\r\n");
    machine.publish("tea", "one");
    machine.write("pool/.gitignore", "dist/\n*.toml");
    machine.write("pool/.gitattributes", "* text=auto\n");
    machine.commit("pool");
    machine.ok("pool checkout ./pool --yes");
    machine.write("pool/dist/other", "");
    git_commit(&machine, "pool");
    assert!(!machine.git("pool", "ls-files").contains("dist/other"));
    machine.git("", "clone -q --bare pool forge/o/pool");
    cloned(&machine, "b");
    assert_eq!(
        machine.contents("user-b/.claude/skills/tea"),
        machine.contents("src/tea")
    );
}

#[test]
fn a_pool_whose_files_were_never_signed_cannot_be_cloned() {
    let machine = Machine::deployed();
    machine.ok("pool checkout ./pool --yes");
    machine.skill("pool/skills/tea", "altered");
    let (mate, trust) = (
        machine.peer("b"),
        format!("--trust {} --yes", machine.fingerprint()),
    );
    assert_eq!(
        mate.error(&format!("clone ./pool {trust}")),
        "remote-unavailable"
    );
    mate.ok(&format!("commit ./pool {trust}"))
        .says("no commit of the pool has the files");
}

#[test]
fn a_git_file_added_by_hand_is_escaped_by_commit() {
    let machine = with_pool();
    machine.write("pool/skills/tea/.gitmodules", "");
    machine.write("pool/skills/mint/.gitignore", "*.pyc\n");
    machine.ok("commit --sync --yes");
    assert!(
        machine.exists("pool/skills/mint/%.gitignore")
            && machine.exists("pool/skills/tea/%.gitmodules")
    );
    assert!(machine.exists("user/.claude/skills/mint/.gitignore"));
    machine.ok("remove mint --yes");
    assert!(!machine.exists("pool/skills/mint"));
}

#[test]
fn conflict_markers_in_a_skill_are_not_signed() {
    let machine = with_pool();
    machine.skill(
        "pool/skills/tea",
        "<<<<<<< HEAD\ntwo\n=======\nthree\n>>>>>>> topic",
    );
    machine
        .run("pool verify")
        .exits(1)
        .prints("conflict markers");
    assert_eq!(machine.needs("commit --yes"), ["conflicted"]);
}
