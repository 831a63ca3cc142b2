use super::{customized, steeping};

#[test]
fn edit_makes_an_overlay_from_a_checkout_that_then_goes() {
    let machine = steeping();
    let editor = machine.editor("sed -i s/two/TWO/ \"$1\"; echo new >new.md");
    machine.ok(&format!("{editor} edit tea --sync --yes")).prints("+TWO");
    assert_eq!(
        (machine.changed("out/tea"), machine.read("out/tea/new.md")),
        ("TWO".into(), "new\n".into())
    );
    machine.ok("EDITOR=true edit tea --yes").prints("Nothing to do");
    assert!(machine.contents("home/edits").is_empty());
    assert_eq!(machine.error("edit tea --yes"), "invalid-input");
}

#[test]
fn an_edit_outlasts_a_failing_editor_a_missing_consent_and_an_update() {
    let machine = steeping();
    let editor = machine.editor("sed -i s/two/TWO/ SKILL.md; exit 3");
    machine
        .run(&format!("{editor} edit tea --yes"))
        .exits(2)
        .says("failed")
        .says("the edits stay in");
    machine.run("EDITOR=no-such-editor edit tea --yes").exits(2).says("the edits stay in");
    machine.run("EDITOR=true edit tea").exits(1).prints("+TWO").says("the edits stay in");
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
    assert_eq!(machine.needs("EDITOR=true resolve tea --sync --yes"), ["unresolved"; 3]);
    let editor = machine.editor("sed -i '/^<<<<<<</,/^>>>>>>>/c both' \"$1\"");
    assert_eq!(machine.needs(&format!("{editor} resolve tea --sync --yes")), ["unresolved"; 2]);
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
    machine.ok("EDITOR=false edit tea --dry-run").prints("Nothing to do");
    assert!(machine.state() == before);
}
