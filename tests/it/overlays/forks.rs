use super::sharing::upstream;
use super::{customized, steeping};
use crate::harness::{Run, noise, text};

#[test]
fn a_fork_is_independent_and_remembers_its_base() {
    let machine = customized();
    machine.all(&["fork tea chai", "target set ./out --rule all --sync"]);
    assert_eq!(machine.lifecycles(), ["chai:forked", "tea:customized"]);
    assert!(machine.read("out/chai/SKILL.md").contains("name: chai"));
    machine.swap("out/chai/SKILL.md", "five", "FIVE");
    machine.swap("src/tea/SKILL.md", "eight", "EIGHT");
    machine.ok("capture chai --yes");
    for skill in ["chai", "tea"] {
        let found = machine.json(0, &format!("diff {skill} --upstream"))["divergences"][0].take();
        let [ours, theirs] = ["ours", "theirs"].map(|side| text(&found[side]["files"][0]["patch"]));
        assert!(
            ours.contains("+TWO")
                && !ours.contains("EIGHT")
                && theirs.contains("+EIGHT")
                && !theirs.contains("TWO")
        );
    }
    machine.ok("update --accept --sync --yes");
    assert_eq!(
        [machine.changed("out/chai"), machine.changed("out/tea")],
        ["TWO FIVE", "TWO EIGHT"]
    );

    machine.rename("src", "moved");
    machine
        .run("diff chai --upstream")
        .exits(1)
        .prints("+EIGHT")
        .says("last seen");
    machine.ok("reject tea --sync --yes");
    assert!(machine.exists("out/chai"));
    assert_eq!(machine.error("fork chai tea --yes"), "invalid-input");
}

#[test]
fn an_overlay_becomes_a_fork_in_place_or_under_a_new_id() {
    let machine = customized();
    machine.swap("src/tea/SKILL.md", "two", "2");
    machine.run("update --yes").exits(1);
    machine.all(&["overlay fork tea", "update --accept --sync"]);
    assert_eq!(
        (machine.lifecycles(), machine.changed("out/tea")),
        (vec!["tea:forked".to_owned()], "TWO".into())
    );
    machine.ok("diff --upstream").prints("+2");
    machine.all(&["undo", "overlay fork tea chai", "accept tea --sync"]);
    assert_eq!(
        (machine.lifecycles(), machine.changed("out/tea")),
        (
            vec!["chai:forked".to_owned(), "tea:routed".into()],
            "2".into()
        )
    );
    assert_eq!(machine.error("overlay drop tea --yes"), "not-found");
}

#[test]
#[cfg_attr(windows, ignore = "Windows allows no such name")]
fn git_applies_an_exported_overlay_both_ways() {
    let machine = steeping();
    for (path, bytes) in [
        ("old.bin", &b"\0old"[..]),
        ("empty", b""),
        ("run.sh", b"true"),
        ("swap", b"file\n"),
        ("dos.txt", b"a\r\nb\rc\r\n"),
    ] {
        machine.write(format!("src/tea/{path}"), bytes);
    }
    machine.ok("update --accept --sync --yes");
    for path in ["old.bin", "empty", "swap"] {
        machine.delete(&format!("out/tea/{path}"));
    }
    for (path, bytes) in [
        ("leaf.png", &[&[0][..], &noise(1, 300)].concat()[..]),
        ("new.bin", b"\0new"),
        ("swap/inner", b"folder\n"),
        ("dos.txt", b"a\r\nb\rC\r\n"),
        ("notes.md", b"Warm the pot.\ncaf\xe9"),
        ("with space/\"é\".md", b"odd\n"),
        ("blank", b""),
    ] {
        machine.write(format!("out/tea/{path}"), bytes);
    }
    machine.chmod("out/tea/run.sh", 0o755);
    machine.ok("capture tea --yes");
    machine.write(
        "tea.patch",
        machine
            .command("overlay export tea")
            .output()
            .unwrap()
            .stdout,
    );
    let base = machine.contents("src/tea");
    let apply = |flags: &[&str]| {
        Run::of(
            machine
                .program("git")
                .current_dir(machine.path("src/tea"))
                .args(["apply", "../../tea.patch"])
                .args(flags),
        )
        .exits(0)
    };
    apply(&[]);
    assert!(machine.contents("src/tea") == machine.contents("out/tea"));
    apply(&["--exclude=swap*", "--reverse"]);
    assert_eq!(
        machine
            .contents("src/tea")
            .into_iter()
            .filter(|(path, file)| base.get(path) != Some(file))
            .count(),
        1
    );
}

#[test]
fn an_upstream_that_cannot_be_read_is_not_called_unchanged() {
    let machine = customized();
    machine.skill("src/mint", "one");
    machine.delete("src/tea");
    let is_unknown = |why| {
        machine
            .run("diff tea --upstream")
            .exits(1)
            .prints("is unknown")
            .says(why)
    };
    is_unknown("no longer has it");
    let source = text(&machine.json(0, "source list")["sources"][0]["name"]);
    machine.ok(&format!("source remove {source} --yes"));
    is_unknown("no source");
}

#[test]
fn the_command_that_an_export_names_works_in_a_repository() {
    let machine = upstream();
    machine.ok("add acme/skills --to ./out --yes");
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    machine.ok("capture tea --yes");
    let exported = machine.command("overlay export tea").output().unwrap();
    let (hint, folder) = (
        String::from_utf8(exported.stderr).unwrap(),
        "forge/acme/skills/tea",
    );
    machine.write(format!("{folder}/FILE"), exported.stdout);
    let command = hint.split('`').nth(1).unwrap();
    Run::of(
        machine
            .program("sh")
            .current_dir(machine.path(folder))
            .args(["-c", command]),
    )
    .exits(0);
    assert_eq!(machine.changed(folder), "TWO");
}

#[test]
fn a_fork_has_no_overlay_to_drop() {
    let machine = steeping();
    machine.ok("fork tea chai --yes");
    machine
        .run("overlay drop chai --yes")
        .exits(2)
        .says("is a fork")
        .says("remove chai");
}
