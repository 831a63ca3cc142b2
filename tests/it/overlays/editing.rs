use super::{customized, steeping};

#[test]
fn edit_makes_an_overlay_from_a_checkout_that_then_goes() {
    let machine = steeping();
    let editor = machine.editor("perl -pi -e s/two/TWO/ \"$1\"; echo new >new.md");
    machine
        .ok(&format!("{editor} edit tea --sync --yes"))
        .prints("+TWO");
    assert_eq!(
        (machine.changed("out/tea"), machine.read("out/tea/new.md")),
        ("TWO".into(), "new\n".into())
    );
    machine
        .ok("EDITOR=true edit tea --yes")
        .prints("Nothing to do");
    assert!(machine.contents("home/edits").is_empty());
    assert_eq!(machine.error("edit tea --yes"), "invalid-input");
}

#[test]
fn an_edit_outlasts_a_failing_editor_a_missing_consent_and_an_update() {
    let machine = steeping();
    let editor = machine.editor("perl -pi -e s/two/TWO/ SKILL.md; exit 3");
    machine
        .run(&format!("{editor} edit tea --yes"))
        .exits(2)
        .says("failed")
        .says("the edits stay in");
    machine
        .run("EDITOR=no-such-editor edit tea --yes")
        .exits(2)
        .says("the edits stay in");
    machine
        .run("EDITOR=true edit tea")
        .exits(1)
        .prints("+TWO")
        .says("the edits stay in");
    assert_eq!(machine.lifecycles(), ["tea:routed"]);
    machine.swap("src/tea/SKILL.md", "eight", "EIGHT");
    machine.all(&["update --accept", "gc", "EDITOR=true edit tea --sync"]);
    assert_eq!(machine.changed("out/tea"), "TWO EIGHT");
}

#[test]
fn resolve_takes_nothing_while_any_conflict_is_still_marked() {
    let machine = customized();
    machine.write("out/tea/leaf.png", b"\0ours");
    machine.ok("capture tea --yes");
    machine.swap("src/tea/SKILL.md", "two", "2");
    machine.write("src/tea/leaf.png", b"\0theirs");
    machine.run("update --yes").exits(1);
    machine
        .run("resolve tea --yes")
        .exits(2)
        .says("`--ours` or `--theirs`");
    assert_eq!(
        machine.needs("EDITOR=true resolve tea --sync --yes"),
        ["unresolved"; 3]
    );
    let editor = machine.editor("perl -0pi -e 's/^<{7}.*^>{7}.*?$/both/ms' \"$1\"");
    assert_eq!(
        machine.needs(&format!("{editor} resolve tea --sync --yes")),
        ["unresolved"; 2]
    );
    assert_eq!(machine.changed("out/tea"), "TWO");
    let editor = machine.editor("mv leaf.png~theirs leaf.png; rm leaf.png~ours");
    machine.all(&[&format!("{editor} resolve tea --sync"), "update"]);
    assert_eq!(
        (machine.changed("out/tea"), machine.read("out/tea/leaf.png")),
        ("both".into(), "\0theirs".into())
    );
}

#[test]
fn a_dry_run_opens_no_editor_and_writes_nothing() {
    let machine = steeping();
    let before = machine.state();
    machine
        .ok("EDITOR=false edit tea --dry-run")
        .prints("Nothing to do");
    assert!(machine.state() == before);
}

#[test]
fn a_checkout_whose_edits_lose_a_conflict_is_kept() {
    for (script, result) in [("", "2"), ("-e s/eight/EIGHT/", "2 EIGHT")] {
        let machine = steeping();
        let editor = machine.editor(&format!(
            "perl -pi -e 's/two/TWO/;' {script} SKILL.md; exit 1"
        ));
        machine.run(&format!("{editor} edit tea --yes")).exits(2);
        machine.swap("src/tea/SKILL.md", "two", "2");
        machine.ok("update --accept --sync --yes");
        machine
            .ok("EDITOR=true edit tea --prefer theirs --sync --yes")
            .says("edits/tea.kept.1/tea");
        assert_eq!(machine.changed("out/tea"), result);
        assert!(machine.changed("home/edits/tea.kept.1/tea").contains("TWO"));
        machine
            .ok("EDITOR=true edit tea --yes")
            .prints("Nothing to do");
    }
}

#[test]
fn a_checkout_with_a_repository_in_it_is_kept() {
    let machine = steeping();
    let editor = machine.editor("mkdir .git; echo mine >.git/HEAD; echo more >>notes.md");
    for kept in ["home/edits/tea.kept.1/tea", "home/edits/tea.kept.2/tea"] {
        machine
            .ok(&format!("{editor} edit tea --sync --yes"))
            .says(kept);
        assert_eq!(machine.read(&format!("{kept}/.git/HEAD")), "mine\n");
    }
    assert!(machine.read("out/tea/notes.md").ends_with("more\nmore\n"));
}

#[test]
fn a_half_done_resolution_is_named_once_upstream_has_moved_again() {
    let machine = customized();
    machine.swap("src/tea/SKILL.md", "two", "2");
    machine.run("update --yes").exits(1);
    let editor = machine.editor("echo half >begun.md");
    machine.run(&format!("{editor} resolve tea --yes")).exits(1);
    let files = machine.contents("home/edits");
    let begun = files
        .keys()
        .find(|path| path.ends_with("begun.md"))
        .unwrap();
    let folder = begun.iter().next().unwrap().to_str().unwrap();
    machine.swap("src/tea/SKILL.md", "eight", "EIGHT");
    machine.run("update --yes").exits(1);
    machine
        .run("EDITOR=true resolve tea --yes")
        .exits(1)
        .says("unfinished work")
        .says(folder);
    machine.ok("resolve tea --ours --sync --yes");
    machine.ok("doctor").prints(folder);
}

#[test]
fn a_separator_that_is_left_over_counts_as_a_marker_and_an_underline_does_not() {
    let machine = customized();
    machine.swap("src/tea/SKILL.md", "two", "2");
    machine.swap("src/tea/SKILL.md", "eight", "eight\n=======");
    machine.run("update --yes").exits(1);
    let editor = machine.editor("perl -ni -e 'print unless /^[<|>]/' SKILL.md");
    assert_eq!(
        machine.needs(&format!("{editor} resolve tea --yes")),
        ["unresolved"]
    );
    let editor = machine.editor("perl -ni -e 'print unless /^two$/../^=======$/' SKILL.md");
    machine.ok(&format!("{editor} resolve tea --sync --yes"));
    assert_eq!(machine.changed("out/tea"), "TWO 2 =======");
}

#[test]
fn an_editors_new_litter_is_warned_of() {
    let machine = steeping();
    let editor = machine.editor("cp SKILL.md SKILL.md~; echo swap >.SKILL.md.swp");
    machine
        .run(&format!("{editor} edit tea --sync"))
        .exits(1)
        .says("tea/SKILL.md~: this looks left over")
        .says("tea/.SKILL.md.swp: this looks left over");
}
