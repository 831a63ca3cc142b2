//! Edits that were made before `adopt`, and finding the version that they were made to.

use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use crate::harness::{Machine, column, manifest};

const COPY: &str = "user/.agents/skills/tea";
const UPDATE: &str = "update --accept --sync --yes";

/// A body with each of `words` as a paragraph.
fn body(words: &str) -> String {
    words.replace(' ', "\n\n")
}

/// Commits a version, and returns the id of its git tree.
fn publish(machine: &Machine, words: &str) -> String {
    machine.skill("forge/o/r/kit/tea", &body(words));
    machine.commit("forge/o/r");
    machine
        .git("forge/o/r", "rev-parse HEAD:kit/tea")
        .trim()
        .into()
}

/// Makes it look as if `skills` had installed a version with this `hash`, which now reads `words`.
fn install(machine: &Machine, words: &str, hash: &str) {
    machine.skill(COPY, &body(words));
    let entry = json!({"source": "o/r", "sourceType": "github", "skillPath": "kit/tea/SKILL.md", "skillFolderHash": hash});
    let lock = json!({"version": 3, "skills": {"tea": entry}});
    machine.write("user/.agents/.skill-lock.json", lock.to_string());
}

fn assert_reads(machine: &Machine, words: &str) {
    assert_eq!(
        machine.read(&format!("{COPY}/SKILL.md")),
        manifest("tea", &body(words))
    );
}

fn warnings(report: &Value) -> Vec<String> {
    column(&report["warnings"], "code")
}

#[test]
fn an_edit_survives_whether_or_not_upstream_has_moved_on() {
    let machine = Machine::new();
    let tree = publish(&machine, "a b c");
    install(&machine, "a b c mine", &tree);
    machine.ok("adopt --yes --offline");
    assert_eq!(warnings(&machine.json(0, UPDATE)), ["edits-kept"]);
    assert_reads(&machine, "a b c mine");
    assert_eq!(machine.lifecycles(), ["tea:customized"]);

    publish(&machine, "A b c");
    assert!(warnings(&machine.json(0, UPDATE)).is_empty());
    assert_reads(&machine, "A b c mine");
    machine.all(&["fsck", "overlay drop tea --sync"]);
    assert_reads(&machine, "A b c");
}

#[test]
fn the_recorded_hash_tells_an_edit_that_looks_like_an_older_version() {
    let files = |separator: &str| {
        let text = manifest("tea", &body("a b c new"));
        // In the order of a dictionary for `skills`, and in that of bytes for tome.
        let mut files = [("a.txt", "x"), ("SKILL.md", text.as_str())];
        if !separator.is_empty() {
            files.reverse();
        }
        let joined: String = files
            .iter()
            .flat_map(|(path, text)| [*path, separator, text])
            .collect();
        base16ct::lower::encode_string(&Sha256::digest(joined))
    };
    for kind in ["tree", "commit", "skills", "tome"] {
        let machine = Machine::new();
        machine.write("forge/o/r/kit/tea/a.txt", "x");
        publish(&machine, "a b c");
        let tree = publish(&machine, "a b c new");
        machine.write("forge/o/r/other", "");
        let commit = machine.commit("forge/o/r");
        publish(&machine, "A b c new");
        let hash = match kind {
            "tree" => tree,
            "commit" => commit,
            "skills" => files(""),
            _ => files("\0"),
        };
        install(&machine, "a b c", &hash);
        machine.write(format!("{COPY}/a.txt"), "x");
        machine.all(&["adopt", "update --accept --sync"]);
        assert_reads(&machine, "A b c");
    }
}

#[test]
fn without_a_hash_the_nearest_version_is_the_base_even_if_the_skill_has_moved() {
    let machine = Machine::new();
    for words in ["a b c d e", "a B c d e"] {
        machine.skill("forge/o/r/old/tea", &body(words));
        machine.commit("forge/o/r");
    }
    machine.delete("forge/o/r/old");
    publish(&machine, "A B C d e");
    install(&machine, "a B c d e mine", "");
    machine.ok("adopt --yes");
    machine.ok(UPDATE).says("the nearest version");
    assert_reads(&machine, "A B C d e mine");
}

#[test]
fn edits_from_before_and_after_adopting_are_both_kept() {
    let machine = Machine::new();
    let tree = publish(&machine, "a b c d e");
    install(&machine, "a b c d e before", &tree);
    publish(&machine, "A b c d e");
    machine.ok("adopt --yes");
    machine.skill(COPY, &body("a b after d e before"));
    machine.all(&["capture tea", "update --accept --sync"]);
    assert_reads(&machine, "A b after d e before");
}

#[test]
fn an_edit_that_conflicts_waits_to_be_resolved() {
    let machine = Machine::new();
    let tree = publish(&machine, "a b c");
    install(&machine, "mine b c", &tree);
    publish(&machine, "theirs b c");
    machine.ok("adopt --yes");
    assert_eq!(machine.needs(UPDATE), ["conflict"]);
    assert_reads(&machine, "mine b c");
}

#[test]
fn with_no_base_nothing_but_a_decision_replaces_the_copy() {
    // One source has nothing alike. The other has been rewritten, and lacks the recorded version.
    for upstream in ["x y z", "A b c d"] {
        let machine = Machine::new();
        publish(&machine, upstream);
        install(&machine, "a b c d mine", &"1".repeat(40));
        machine.ok("adopt --yes");
        for command in [
            UPDATE,
            "accept --all --sync --yes",
            "add o/r --all --to codex --on-conflict replace --yes",
            UPDATE,
        ] {
            assert_eq!(machine.needs(command), ["base-unknown"], "{command}");
            assert_reads(&machine, "a b c d mine");
        }
        machine
            .ok("accept tea --sync --yes")
            .says("replaces any edits");
        assert_reads(&machine, upstream);

        machine.all(&["undo", "accept tea --keep-edits --sync"]);
        machine.write("forge/o/r/kit/tea/new.md", "");
        machine.commit("forge/o/r");
        machine.ok(UPDATE);
        assert_reads(&machine, "a b c d mine");
        assert!(machine.exists(&format!("{COPY}/new.md")));
        assert_eq!(
            machine.error("accept tea --keep-edits --yes"),
            "invalid-input"
        );
    }
}

#[test]
fn an_edit_is_kept_if_the_history_cannot_be_fetched() {
    let machine = Machine::new();
    let tree = publish(&machine, "a b c");
    install(&machine, "a b c mine", &tree);
    publish(&machine, "A b c");
    machine.ok("adopt --yes");
    assert_eq!(
        machine.needs(&format!("{UPDATE} --offline")),
        ["could-not-check"]
    );
    assert_reads(&machine, "a b c mine");
    machine.ok(UPDATE);
    assert_reads(&machine, "A b c mine");
}

#[test]
fn a_copy_that_has_its_recorded_hash_needs_no_history() {
    let machine = Machine::new();
    machine.write("forge/o/r/kit/tea/a/b.md", "");
    machine.write("forge/o/r/kit/tea/a.md", "");
    let tree = publish(&machine, "a b c");
    machine.write(format!("{COPY}/a/b.md"), "");
    machine.write(format!("{COPY}/a.md"), "");
    install(&machine, "a b c", &tree);
    machine.delete("forge/o/r");
    publish(&machine, "x y z");
    machine.all(&["adopt", "update --accept --sync"]);
    assert_reads(&machine, "x y z");
}

#[test]
fn what_the_installer_changed_is_no_edit() {
    let machine = Machine::new();
    machine.write("forge/o/r/kit/tea/metadata.json", "1");
    machine.write("forge/o/r/kit/tea/run.sh", "echo\n");
    machine.chmod("forge/o/r/kit/tea/run.sh", 0o755);
    let tree = publish(&machine, "a b c");
    install(&machine, "a b c", &tree);
    machine.write(format!("{COPY}/run.sh"), "echo\r\n");
    machine.write("forge/o/r/kit/tea/metadata.json", "2");
    publish(&machine, "A b c");
    machine.all(&["adopt", "update --accept --sync"]);
    assert_eq!(machine.lifecycles(), ["tea:routed"]);
    assert_eq!(
        machine.contents(COPY),
        machine.contents("forge/o/r/kit/tea")
    );
}

#[test]
fn the_frontmatter_that_gh_rewrites_is_no_edit() {
    let machine = Machine::new();
    let upstream = |description: &str| {
        let text = format!("---\nname: tea\ndescription: \"{description}\"\n---\n\na\n\nb\n");
        machine.write("forge/o/r/kit/tea/SKILL.md", &text);
        machine.commit("forge/o/r");
        text
    };
    upstream("Old");
    let tree = machine.git("forge/o/r", "rev-parse HEAD:kit/tea");
    let keys = format!(
        "    github-path: kit/tea\n    github-repo: https://github.com/o/r\n    github-tree-sha: {}",
        tree.trim()
    );
    let installed =
        format!("---\ndescription: Old\nmetadata:\n{keys}\nname: tea\n---\na\n\nb\nmine\n");
    machine.write(format!("{COPY}/SKILL.md"), installed);
    let latest = upstream("New");
    machine.all(&["adopt", "update --accept --sync"]);
    assert_eq!(machine.read(&format!("{COPY}/SKILL.md")), latest + "mine\n");
}

#[test]
fn edits_beside_what_gh_rewrites_merge_and_an_unpinned_release_moves_on() {
    let machine = Machine::new();
    let upstream = |licence: &str, notes: &str| {
        let head =
            format!("name: tea\ndescription: Old\nrev: 1.0\nday: 2026-01-02\nlicense: {licence}");
        machine.write(
            "forge/o/r/kit/tea/SKILL.md",
            format!("---\n{head}\n---\n\n# Tea\n\na\n\nb\n"),
        );
        machine.write("forge/o/r/kit/tea/notes.md", notes);
        machine.commit("forge/o/r");
    };
    machine.link("forge/o/r/kit/tea/alias.md", "notes.md");
    upstream("MIT", "one\n");
    machine.git("forge/o/r", "tag v1");
    let tree = machine.git("forge/o/r", "rev-parse HEAD:kit/tea");
    let keys = format!(
        "    github-path: kit/tea\n    github-ref: refs/tags/v1\n    github-repo: https://github.com/o/r\n    github-tree-sha: {}",
        tree.trim()
    );
    let head = format!(
        "day: 2026-01-02T00:00:00Z\ndescription: Mine\nlicense: MIT\nmetadata:\n{keys}\nname: tea\nrev: 1"
    );
    machine.write(
        format!("{COPY}/SKILL.md"),
        format!("---\n{head}\n---\n# My tea\n\na\n\nb\n"),
    );
    machine.write(format!("{COPY}/notes.md"), "one\n");
    machine.write(format!("{COPY}/alias.md"), "notes.md");
    upstream("ISC", "two\n");

    machine.all(&["adopt", "update --accept --sync"]);
    let latest = machine.read("forge/o/r/kit/tea/SKILL.md");
    let expected = latest.replace("Old", "Mine").replace("# Tea", "# My tea");
    assert_eq!(machine.read(&format!("{COPY}/SKILL.md")), expected);
    assert_eq!(machine.read(&format!("{COPY}/alias.md")), "two\n");
}

/// Publishes `tea` with `keys` in its frontmatter, and installs it as `gh skill` does. The copy has
/// the lines `before` and `after` around the `metadata` that gh adds. Then upstream moves on.
fn install_with_gh(machine: &Machine, keys: &str, before: &str, after: &str) {
    let publish = |last_line: &str| {
        let text = format!("---\nname: tea\n{keys}---\na\n\nb\n\n{last_line}\n");
        machine.write("forge/o/r/kit/tea/SKILL.md", text);
        machine.commit("forge/o/r");
    };
    publish("old");
    let tree = machine.git("forge/o/r", "rev-parse HEAD:kit/tea");
    let metadata = format!(
        "metadata:\n    github-path: kit/tea\n    github-repo: https://github.com/o/r\n    \
         github-tree-sha: {}\n",
        tree.trim()
    );
    let text = format!("---\n{before}{metadata}{after}---\na\n\nb\n\nold\n");
    machine.write(format!("{COPY}/SKILL.md"), text);
    publish("new");
}

#[test]
fn a_file_that_only_looks_like_a_link_that_gh_flattened_is_an_edit() {
    let machine = Machine::new();
    machine.write("forge/o/r/kit/shared/notes.md", "shared\n");
    machine.link("forge/o/r/kit/tea/file.md", "../shared/notes.md");
    machine.link("forge/o/r/kit/tea/folder", "../shared");
    machine.link("forge/o/r/kit/tea/moved.md", "../shared/notes.md");
    machine.write("forge/o/r/kit/tea/out.txt", "../build");
    install_with_gh(
        &machine,
        "description: Tea\n",
        "description: Tea\n",
        "name: tea\n",
    );
    machine.write(format!("{COPY}/file.md"), "../shared/notes.md");
    machine.write(format!("{COPY}/folder"), "../shared");
    machine.write(format!("{COPY}/moved.md"), "../mine.md");
    machine.write(format!("{COPY}/out.txt"), "../dist");

    machine.all(&["adopt", "update --accept --sync"]);
    assert_eq!(machine.read(&format!("{COPY}/file.md")), "shared\n");
    assert_eq!(machine.read(&format!("{COPY}/folder/notes.md")), "shared\n");
    assert_eq!(machine.read(&format!("{COPY}/moved.md")), "../mine.md");
    assert_eq!(machine.read(&format!("{COPY}/out.txt")), "../dist");
}

#[test]
fn comments_and_numbers_that_gh_would_not_write_are_edits() {
    let original = "description: \"Tea #1 of 2.50\"\nlicense: MIT\nrev: 2.0\nversion: 1.1\n";
    let before = "# Mine: see the wiki\ndescription: 'Tea #1 of 2.50'\nlicense: MIT # asked\n";
    let after = "name: tea\nrev: 2\nversion: 1.10\n# tools: Bash\n";
    let machine = Machine::new();
    install_with_gh(&machine, original, before, after);
    machine.all(&["adopt", "update --accept --sync"]);
    assert_eq!(
        machine.read(&format!("{COPY}/SKILL.md")),
        "---\nname: tea\n# Mine: see the wiki\ndescription: \"Tea #1 of 2.50\"\n\
         license: MIT # asked\nrev: 2.0\nversion: 1.10\n# tools: Bash\n---\na\n\nb\n\nnew\n"
    );
}

#[test]
fn a_comment_among_the_keys_that_gh_adds_is_kept() {
    let machine = Machine::new();
    let after = "    github-ref: refs/heads/main # mine\nname: tea\n";
    install_with_gh(&machine, "description: Tea\n", "description: Tea\n", after);
    machine.all(&["adopt", "update --accept --sync"]);
    let text = machine.read(&format!("{COPY}/SKILL.md"));
    assert!(text.contains("# mine") && text.ends_with("new\n"), "{text}");
}

#[test]
fn the_links_that_apm_rewrites_are_no_edit_and_a_moved_skill_is_followed() {
    let machine = Machine::new();
    let commit = publish(&machine, "a [b](../../README.md#use) c");
    machine.skill(
        COPY,
        &body("a [b](../../../apm_modules/o/r/README.md#use) c"),
    );
    let lock = format!(
        "dependencies:\n- repo_url: o/r\n  virtual_path: old/tea\n  resolved_commit: {commit}\n"
    );
    machine.write("user/.apm/apm.lock.yaml", lock);
    publish(&machine, "a [B](../../README.md#use) c");
    machine.all(&["adopt", "update --accept --sync"]);
    assert_eq!(machine.lifecycles(), ["tea:routed"]);
    assert_reads(&machine, "a [B](../../README.md#use) c");
}

#[test]
fn an_adopted_skill_that_is_gone_does_not_follow_an_unrelated_namesake() {
    let machine = Machine::new();
    machine.skill("forge/o/r/games/tea", &body("x y z"));
    let tree = publish(&machine, "a b c");
    install(&machine, "a b c", &tree);
    machine.write(format!("{COPY}/notes.md"), "mine");
    machine.git("forge/o/r", "rm -r kit");
    machine.commit("forge/o/r");
    machine.ok("adopt --yes");
    machine.ok(UPDATE).says("another version is at `games/tea`");
    assert_reads(&machine, "a b c");
}

#[test]
fn trace_finds_a_hand_copied_skill_in_a_repository_or_its_checkout() {
    for source in ["o/r", "./forge/o/r/kit"] {
        let machine = Machine::new();
        publish(&machine, "a b c d");
        publish(&machine, "A b c d");
        machine.skill(COPY, &body("a b c d mine"));
        machine.skill("user/.agents/skills/own", "my own");
        machine
            .ok(&format!("adopt --trace {source} --dry-run"))
            .prints("(by --trace)");
        machine.ok(&format!("adopt --trace {source} --yes"));
        assert_reads(&machine, "a b c d mine");
        assert_eq!(machine.lifecycles(), ["own:routed", "tea:customized"]);
        machine.all(&["update --accept --sync", "fsck"]);
        assert_reads(&machine, "A b c d mine");
    }
}

#[test]
fn the_later_work_of_a_source_without_history_never_passes_for_an_edit() {
    let machine = Machine::new();
    machine.skill("plain/tea", &body("a b c d later"));
    machine.skill(COPY, &body("a b c d mine"));
    machine
        .ok("adopt --trace ./plain --yes")
        .says("keeps no history");
    assert_eq!(machine.needs(UPDATE), ["base-unknown"]);
    assert_reads(&machine, "a b c d mine");
    machine.ok("accept tea --sync --yes");
    assert_reads(&machine, "a b c d later");
}

#[test]
fn trace_finds_a_renamed_skill_that_was_adopted_earlier_and_no_mere_namesake() {
    let machine = Machine::new();
    publish(&machine, "a b c d e");
    machine.skill("forge/o/r/kit/mint", &body("x y z"));
    machine.commit("forge/o/r");
    machine.skill("user/.agents/skills/chai", &body("a b c d e mine"));
    machine.skill("user/.agents/skills/mint", &body("my own text"));
    machine.ok("adopt --yes");
    assert_eq!(
        machine.needs("adopt mint --trace o/r --yes"),
        ["not-traced"]
    );
    machine.ok("adopt chai --trace o/r --yes");
    publish(&machine, "a b C d e");
    machine.ok(UPDATE);
    let text = machine.read("user/.agents/skills/chai/SKILL.md");
    assert_eq!(text, manifest("chai", &body("a b C d e mine")));
    assert_eq!(machine.lifecycles(), ["chai:customized", "mint:routed"]);
    assert_eq!(
        machine.error("adopt chai --trace o/r --yes"),
        "invalid-input"
    );
}

#[test]
fn trace_finds_the_version_from_before_the_source_renamed_the_skill() {
    let machine = Machine::new();
    publish(&machine, "a b c d e f g h");
    machine.delete("forge/o/r/kit/tea");
    machine.skill("forge/o/r/kit/brew", &body("A b c d e f g h"));
    machine.commit("forge/o/r");
    machine.skill(COPY, &body("a b c d e f g h mine"));
    machine.all(&["adopt --trace o/r", "update --accept --sync"]);
    let text = machine.read(&format!("{COPY}/SKILL.md"));
    assert!(text.contains(&body("A b c d e f g h mine")), "{text}");
}

#[test]
fn a_pin_of_an_adopted_skill_keeps_its_edits_too() {
    for is_catalog_first in [false, true] {
        let machine = Machine::new();
        let tree = publish(&machine, "a b c");
        install(&machine, "a b c mine", &tree);
        publish(&machine, "A b c");
        machine.write(
            "p/skillstow.toml",
            "[targets.claude-code]\nskills = [\"tea\"]\n",
        );
        machine.all(&["adopt", "@p sync"]);
        if is_catalog_first {
            machine.ok(UPDATE);
        }
        machine
            .run("@p add o/r --all --project --on-conflict replace --yes")
            .exits(1);
        machine.all(&["@p update --project --sync", "@p status --check"]);
        let text = machine.read("p/.claude/skills/tea/SKILL.md");
        assert_eq!(text, manifest("tea", &body("A b c mine")));
    }
}

#[test]
fn a_second_origin_or_a_named_accept_does_not_give_an_edit_up() {
    let machine = Machine::new();
    let tree = publish(&machine, "a b c");
    install(&machine, "a b c mine", &tree);
    machine.skill("backup/tea", &body("a b c mine"));
    publish(&machine, "A b c");
    machine.all(&[
        "adopt",
        "add ./backup --all",
        "add o/r --all --on-conflict replace",
    ]);
    assert_eq!(machine.needs("accept tea --sync --yes"), ["base-unknown"]);
    machine.ok(UPDATE);
    assert_reads(&machine, "A b c mine");
}

#[test]
fn an_upstream_file_that_is_ignored_here_was_not_deleted_by_the_user() {
    let machine = Machine::new();
    for folder in ["forge/o/r/kit/tea", COPY] {
        machine.write(format!("{folder}/dist/cli.js"), "built");
    }
    publish(&machine, "a b c");
    for folder in ["forge/o/r/kit/tea", COPY] {
        machine.write(format!("{folder}/.gitignore"), "dist");
    }
    let tree = publish(&machine, "a b c");
    install(&machine, "a b c", &tree);
    publish(&machine, "A b c");
    machine.all(&[
        "adopt --to ./other",
        "update --accept --sync",
        "status --check --verify",
    ]);
    assert_eq!(machine.lifecycles(), ["tea:routed"]);
    assert_eq!(machine.read("other/tea/dist/cli.js"), "built");
}

#[test]
fn a_publishers_token_stops_only_a_copy_that_has_been_edited() {
    let machine = Machine::new();
    let token = format!("ghp_{}", &blake3::hash(b"a fixture").to_hex()[..36]);
    let tree = publish(&machine, &token);
    install(&machine, &format!("{token} mine"), &tree);
    assert_eq!(machine.needs("adopt --yes"), ["blocked"]);
    install(&machine, &token, &tree);
    machine.ok("adopt --yes");
}
