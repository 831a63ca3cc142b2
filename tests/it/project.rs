//! Projects and their locks, on several machines.

use crate::harness::{Machine, Run, column, text};
use crate::system::PathText as _;

const SKILLS: &str = "p/.claude/skills";

/// A project in `p` that pins `mint` and `tea` from the repository `o/r`.
pub fn with_project() -> Machine {
    let machine = Machine::new();
    for name in ["anise", "mint", "tea", "yuzu"] {
        machine.skill(&format!("forge/o/r/skills/{name}"), "one");
    }
    machine.write("forge/o/r/skills/tea/crlf.txt", "a\r\n");
    machine.commit("forge/o/r");
    machine.write("p/README.md", "");
    machine
        .ok("@p add o/r --skill tea --skill mint --project --to claude-code --yes")
        .prints("Commit skillstow.toml, skillstow.lock");
    machine
}

pub fn change_upstream(machine: &Machine, body: &str) {
    for name in ["mint", "tea"] {
        machine.skill(&format!("forge/o/r/skills/{name}"), body);
    }
    machine.commit("forge/o/r");
}

fn entry(lock: &str, skill: &str) -> String {
    lock.split("\n\n")
        .find(|entry| entry.starts_with(&format!("[skills.{skill}]")))
        .unwrap()
        .trim()
        .into()
}

#[test]
fn an_empty_home_gets_the_locked_bytes_after_upstream_has_moved_on() {
    let machine = with_project();
    let (copy, lock) = (
        machine.contents(format!("{SKILLS}/tea")),
        machine.read("p/skillstow.lock"),
    );
    change_upstream(&machine, "two");
    machine.delete("p/.claude");
    let mate = machine.peer("b");
    mate.run("@p status --check").exits(1);
    mate.ok("@p sync --locked --yes");
    assert_eq!(
        (
            machine.contents(format!("{SKILLS}/tea")),
            machine.read("p/skillstow.lock")
        ),
        (copy, lock)
    );
    assert!(mate.lifecycles().is_empty());

    machine.delete("forge");
    machine.delete("p/.claude");
    mate.ok("@p sync --locked --offline --yes");
    mate.ok("@p status --check --verify");
}

#[test]
fn each_tree_that_cannot_be_had_is_named_and_nothing_is_deployed() {
    let machine = with_project();
    let tree = text(&machine.json(0, "show tea")["tree"]);
    machine.delete("p/.claude");
    machine.delete("forge");
    let mate = machine.peer("b");
    mate.run("@p sync --locked --yes")
        .exits(1)
        .says(&format!("{tree} of `tea`"))
        .says("of `mint`");
    assert!(!machine.exists("p/.claude"));

    machine.ok("@p bundle export ../lock.tar --project");
    mate.ok("bundle import lock.tar --yes");
    mate.ok("gc --yes");
    mate.ok("@p sync --locked --offline --yes");
}

#[test]
fn a_locked_tree_comes_from_a_remote_when_its_origin_is_gone() {
    let machine = with_project();
    machine.ok("remote add origin ./remote");
    machine.ok("push --yes");
    machine.delete("p/.claude");
    machine.delete("forge");
    let mate = machine.peer("b");
    mate.ok("remote add origin ./remote");
    mate.ok("@p sync --locked --yes");
}

#[test]
fn the_lock_has_no_fact_of_the_machine() {
    let machine = with_project();
    machine.write("elsewhere/q/README.md", "");
    machine.write("user-b/.cursor/x", "");
    machine.peer("b").ok("@elsewhere/q CLAUDE_CONFIG_DIR=/x add o/r --skill mint --skill tea --project --to claude --yes");
    for file in ["skillstow.lock", "skillstow.toml"] {
        assert_eq!(
            machine.read(&format!("elsewhere/q/{file}")),
            machine.read(&format!("p/{file}"))
        );
    }
}

#[test]
fn the_lock_rules_over_the_catalog() {
    let machine = with_project();
    let lock = machine.read("p/skillstow.lock");
    change_upstream(&machine, "two");
    machine.ok("@p update --accept --sync --yes");
    machine.ok("@p lock --yes");
    assert_eq!(
        (
            machine.body(&format!("{SKILLS}/tea")),
            machine.read("p/skillstow.lock")
        ),
        ("one".into(), lock.clone())
    );

    machine
        .ok("@p lock --upgrade tea --yes")
        .says("skillstow sync");
    assert_eq!(
        entry(&machine.read("p/skillstow.lock"), "mint"),
        entry(&lock, "mint")
    );
    assert!(
        machine
            .read("p/skillstow.lock")
            .contains(&format!("snapshot = \"{}\"", machine.head()))
    );
    machine.ok("@p sync --locked --yes");
    assert_eq!(
        [
            machine.body(&format!("{SKILLS}/mint")),
            machine.body(&format!("{SKILLS}/tea"))
        ],
        ["one", "two"]
    );
}

#[test]
fn an_outdated_lock_fails_when_locked_and_plain_sync_only_adds_pins() {
    let machine = with_project();
    machine.ok("add o/r@yuzu --yes");
    machine.ok("accept yuzu --yes");
    machine.write(
        "p/skillstow.toml",
        "[targets.claude-code]\nskills = ['tea', 'yuzu']\n",
    );
    let lock = machine.read("p/skillstow.lock");
    for command in ["sync --locked --yes", "lock --check"] {
        assert_eq!(machine.needs(&format!("@p {command}")), ["lock-outdated"]);
    }
    assert_eq!(machine.needs("@p lock"), ["consent"]);
    assert_eq!(
        machine.peer("b").needs("@p lock --dry-run --plan 0000"),
        ["unpinned", "stale-plan"]
    );
    assert_eq!(machine.read("p/skillstow.lock"), lock);

    machine.ok("@p sync --yes").says("no longer listed");
    assert!(machine.exists(&format!("{SKILLS}/mint")) && machine.exists(&format!("{SKILLS}/yuzu")));
    machine.ok("@p lock --yes");
    machine.ok("@p sync --locked --yes");
    assert!(!machine.exists(&format!("{SKILLS}/mint")));
}

#[test]
fn a_teammate_with_other_versions_moves_one_pin_and_comments_stay() {
    let machine = with_project();
    let file = "# ours\ncopies = 'ignored' # why\n\n[targets.claude-code]\nskills = [\n    # first\n    \"mint\", # fresh\n    \"tea\", # hot\n]\n";
    machine.write("p/skillstow.toml", file);
    let (mate, lock) = (machine.peer("b"), machine.read("p/skillstow.lock"));
    for name in ["tea", "yuzu"] {
        mate.publish(name, "their own");
    }
    change_upstream(&machine, "two");

    mate.ok("@p update tea --project --sync --yes")
        .prints("-one\n+two\n");
    assert_eq!(
        entry(&machine.read("p/skillstow.lock"), "mint"),
        entry(&lock, "mint")
    );
    mate.ok("@p/.claude add o/r@yuzu --project --yes");
    assert_eq!(
        machine.read("p/skillstow.toml"),
        file.replace("# hot\n", "# hot\n    \"yuzu\",\n")
    );
    mate.ok("@p remove mint yuzu --project --sync --yes");
    assert_eq!(
        machine.read("p/skillstow.toml"),
        file.replace("    \"mint\", # fresh\n", "")
    );
    assert_eq!(
        [machine.body(&format!("{SKILLS}/tea")), mate.sees("tea")],
        ["two", "their own"]
    );

    mate.ok("@p undo --yes");
    mate.ok("@p status --check");
    assert!(machine.exists(&format!("{SKILLS}/yuzu")));
}

#[test]
fn committed_copies_are_checked_against_the_lock_alone() {
    let machine = with_project();
    machine.write(
        "p/skillstow.toml",
        machine
            .read("p/skillstow.toml")
            .replace("ignored", "committed"),
    );
    machine.write("p/.gitattributes", "* text=auto\n");
    machine
        .ok("@p add o/r@tea --project --yes")
        .says("lock --git-rules");
    machine.ok("@p lock --git-rules --yes");
    machine.git("p", "init -q");
    machine.git("p", "add -A");
    machine.git("p", "commit -qm skills");
    machine.git("", "-c core.autocrlf=true clone -q p clone");
    machine.rename("forge", "away");

    let mate = machine.peer("b");
    mate.ok("@clone status --check --offline");
    mate.ok("@clone sync --locked").prints("Nothing to do");
    assert!(!machine.exists("home-b") && machine.git("clone", "status --porcelain").is_empty());
    machine.write("clone/.claude/skills/tea/extra", "");
    mate.run("@clone status --check")
        .exits(1)
        .prints("edited      tea");

    machine.rename("away", "forge");
    change_upstream(&machine, "two");
    mate.ok("@clone update mint --project --yes");
    mate.ok("@clone sync mint --yes");
    assert_eq!(machine.body("clone/.claude/skills/mint"), "two");
}

#[test]
fn what_nobody_else_could_fetch_is_vendored_and_survives_git() {
    let machine = with_project();
    machine.skill("mine/sage", "one");
    machine.write("mine/sage/.gitignore", "*\n");
    machine.skill("p/tools/local", "one");
    machine
        .ok("@p add ../mine --as thyme --project --git-rules --yes")
        .prints("skillstow.vendor");
    machine.ok("@p add ./tools --project --yes");
    assert!(
        !machine.exists("p/skillstow.vendor/local")
            && !machine.read("p/skillstow.lock").contains("mine")
    );
    let copy = machine.contents(format!("{SKILLS}/thyme"));
    for step in [
        "init -q",
        "add -A",
        "commit -qm skills",
        "clone -q . ../clone",
    ] {
        machine.git("p", step);
    }
    assert!(!machine.exists("clone/.claude"));

    machine.skill("mine/sage", "two");
    machine.ok("@p update thyme --project --sync --yes");
    assert_eq!(machine.body("p/skillstow.vendor/thyme"), "two");
    machine.delete("mine");
    let mate = machine.peer("b");
    mate.ok("@clone sync --locked --yes");
    assert_eq!(machine.contents("clone/.claude/skills/thyme"), copy);
    machine.peer("c").ok("@clone remove thyme --project --yes");
    assert!(!machine.exists("clone/skillstow.vendor"));
}

/// Runs two commands on two branches, merges them, and returns whether git found that clean.
fn merge_branches(machine: &Machine, ours: &str, theirs: &str) -> bool {
    machine.ok("@p lock --git-rules --yes");
    for step in ["init -q", "add -A", "commit -qm base", "branch other"] {
        machine.git("p", step);
    }
    for (branch, command) in [("other", theirs), ("main", ours)] {
        machine.git("p", &format!("switch -q {branch}"));
        change_upstream(machine, branch);
        machine.ok(&format!("@p {command} --project --yes"));
        machine.git("p", "commit -qam change");
    }
    Run::of(machine.program("git").args([
        "-C",
        "p",
        "-c",
        "merge.conflictStyle=diff3",
        "merge",
        "other",
    ]))
    .code
        == Some(0)
}

#[test]
fn branches_that_change_different_skills_merge_cleanly() {
    for (ours, theirs) in [
        ("update mint", "update tea"),
        ("update mint", "remove tea"),
        ("remove mint", "update tea"),
        ("add o/r@anise", "add o/r@yuzu"),
        ("add o/r@yuzu", "update tea"),
    ] {
        let machine = with_project();
        assert!(
            merge_branches(&machine, ours, theirs),
            "{ours} and {theirs}"
        );
        machine.ok("@p sync --locked --yes");
    }
}

#[test]
fn conflict_markers_are_named_and_lock_keeps_both_sides() {
    let machine = with_project();
    assert!(!merge_branches(
        &machine,
        "add o/r@yuzu",
        "add o/r@anise --as uva"
    ));
    machine
        .run("@p sync --locked --yes")
        .exits(2)
        .says("conflict markers")
        .says("skillstow lock");
    let mate = machine.peer("b");
    mate.ok("@p lock --yes");
    mate.ok("@p sync --locked --yes");
    assert_eq!(
        column(&mate.json(0, "@p status")["targets"][0]["skills"], "id"),
        ["mint", "tea", "uva", "yuzu"]
    );

    let machine = with_project();
    assert!(!merge_branches(&machine, "update tea", "update tea"));
    assert_eq!(machine.error("@p lock --yes"), "conflicted");
    machine.ok("@p lock --prefer theirs --yes");
    machine.ok("@p sync --locked --yes");
    assert_eq!(machine.body(&format!("{SKILLS}/tea")), "other");
}

#[test]
fn each_attempt_to_reach_beyond_the_project_has_its_own_error() {
    let machine = with_project();
    machine.write("outside/x", "");
    machine.link("p/link", "../outside");
    let target = |key: &str| format!("[targets.'{key}']\nskills = ['tea']\n");
    for (file, code) in [
        ("[sources.x]\nurl = 'o/r'".into(), "project-source"),
        ("[policy]\nx = 1".into(), "project-policy"),
        ("profile = 'work'".into(), "project-profile"),
        (target("../outside"), "outside-project"),
        (target("~/skills"), "outside-project"),
        (
            target(&machine.path("outside").with_slashes()),
            "outside-project",
        ),
        (target("link/skills"), "link-outside-project"),
        (target(".git/hooks"), "invalid-input"),
        (target("./"), "invalid-input"),
        (
            "requires-skillstow = '>=99'\nlater = 1".into(),
            "unknown-version",
        ),
        ("require-singed = true".into(), "invalid-input"),
    ] {
        machine.write("p/skillstow.toml", &file);
        assert_eq!(machine.error("@p sync --yes"), code, "{file}");
    }
    assert_eq!(machine.contents("outside").len(), 1);
}

#[test]
fn a_lock_with_a_wrong_hash_or_a_path_for_a_name_changes_nothing() {
    let machine = with_project();
    let (lock, tree) = (
        machine.read("p/skillstow.lock"),
        text(&machine.json(0, "show tea")["tree"]),
    );
    machine.delete("p/.claude");
    let mate = machine.peer("b");
    mate.fingerprint();
    let before = mate.state();
    for (forged, code, cause) in [
        (
            lock.replace(&tree, &"0".repeat(64)),
            1,
            "its origin has tree",
        ),
        (
            lock.replacen(&tree, &"0".repeat(64), 1),
            2,
            "another for a plain copy",
        ),
        (
            lock.replace("[skills.tea]", "[skills.'../tea']"),
            2,
            "not a valid skill id",
        ),
        (
            lock.replace("\".claude/skills\"", "\"../out\""),
            2,
            "outside the project",
        ),
        (
            lock.replace("https://github.com/o/r", "ext::sh -c x"),
            2,
            "not a git URL",
        ),
        (
            lock.replace("version = 1", "version = 3"),
            2,
            "upgrade skillstow",
        ),
        (String::new(), 2, "missing field `version`"),
    ] {
        machine.write("p/skillstow.lock", &forged);
        mate.run("@p sync --locked --yes").exits(code).says(cause);
        assert!(
            !machine.exists("p/.claude")
                && mate.state() == before
                && machine.read("p/skillstow.lock") == forged,
            "{cause}"
        );
    }
}

#[test]
fn lines_that_are_not_ours_keep_their_bytes_in_any_encoding() {
    let cyrillic: &[u8] = b"# \xcf\xf0\xe0\xe2\xe8\xeb\xe0\n";
    let starts = [
        cyrillic,
        b"\xef\xbb\xbf# mine\r\n",
        b"# \xe9\n# \xc3\xa9\n",
        b"# caf\xe9",
    ];
    for start in starts {
        let machine = Machine::new();
        machine.skill("src/tea", "one");
        let files = ["p/.gitignore", "p/skillstow.toml", "pool/.gitignore"];
        machine.write(files[0], start);
        machine.write(files[1], [cyrillic, b"[targets.claude-code]\n"].concat());
        machine.write(files[2], start);
        machine.all(&[
            "@p add ../src --project --git-rules",
            "pool checkout ./pool",
        ]);

        for (file, start) in files.into_iter().zip([start, cyrillic, start]) {
            let bytes = fs_err::read(machine.path(file)).unwrap();
            assert!(
                bytes.starts_with(start) && bytes.len() > start.len() + 22,
                "{file}: {bytes:?}"
            );
        }
        machine.git("p", "init -q");
        machine.git("p", "check-ignore .claude/skills/tea/SKILL.md");
    }
}

#[test]
fn a_gitignore_that_git_cannot_read_is_left_alone() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    let utf16 = b"\xff\xfea\0\n\0";
    machine.write("p/.gitignore", utf16);
    machine
        .run("@p add ../src --project --to codex --git-rules --yes")
        .exits(2)
        .says("as UTF-8");
    assert_eq!(fs_err::read(machine.path("p/.gitignore")).unwrap(), utf16);
}
