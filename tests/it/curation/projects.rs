use super::pantry;
use crate::harness::Machine;

const COPIES: &str = "app/.claude/skills";

fn project() -> Machine {
    let machine = pantry();
    machine.write("app/README", "");
    machine.all(&[
        "set create herbs --category herbs --exclude green",
        "@app assign herbs --project --to claude-code --sync",
    ]);
    machine
}

#[test]
fn a_project_picks_sets_without_changing_the_catalog_and_a_clone_needs_none() {
    let machine = project();
    assert_eq!(
        machine.json(0, "log")["snapshots"][0]["message"],
        "Create the set herbs"
    );
    machine.delete("app/.claude");
    let clone = machine.peer("clone");
    clone.all(&["@app sync --locked", "@app sync", "@app lock --check"]);
    assert_eq!(machine.copies(COPIES), ["mint", "sage"]);
    let lock = machine.read("app/skillstow.lock");
    assert_eq!(clone.needs("@app lock --yes"), ["invalid"]);
    assert_eq!(machine.read("app/skillstow.lock"), lock);
}

#[test]
fn the_lock_rules_until_it_is_resolved_again() {
    let machine = project();
    machine.revise("mint");
    machine.all(&[
        "update --accept",
        "set edit herbs --skill chai --exclude sage",
        "@app sync",
    ]);
    assert_eq!(machine.copies(COPIES), ["mint", "sage"]);
    machine.all(&["@app lock", "@app sync"]);
    assert_eq!(
        (
            machine.copies(COPIES),
            machine.body("app/.claude/skills/mint")
        ),
        (vec!["chai".to_owned(), "mint".into()], "one".into())
    );
    machine.all(&["@app lock --upgrade", "@app sync"]);
    assert_eq!(machine.body("app/.claude/skills/mint"), "two");
    machine.all(&[
        "@app assign --project --at HEAD~2 --sync",
        "@app lock --upgrade",
        "@app sync",
    ]);
    assert_eq!(
        (
            machine.copies(COPIES),
            machine.body("app/.claude/skills/mint")
        ),
        (vec!["mint".to_owned(), "sage".into()], "one".into())
    );
    machine.ok("@app unassign herbs --project --sync --yes");
    assert!(
        machine.copies(COPIES).is_empty() && !machine.read("app/skillstow.lock").contains("herbs")
    );
}

#[test]
fn a_project_cannot_override_shared_membership() {
    let machine = project();
    let file = machine.read("app/skillstow.toml");
    assert_eq!(
        machine.error("@app remove mint --project --yes"),
        "project-membership"
    );
    assert_eq!(
        machine.error("@app add ../src --skill green --project --yes"),
        "project-membership"
    );
    for addition in [
        "exclude = ['mint']",
        "skills = ['green']",
        "[sets.herbs]\nskills = ['chai']",
        "[categories]",
        "[roles.cook]",
    ] {
        machine.write("app/skillstow.toml", format!("{file}{addition}\n"));
        assert_eq!(
            machine.error("@app sync --yes"),
            "project-membership",
            "{addition}"
        );
    }
    assert_eq!(machine.copies(COPIES), ["mint", "sage"]);
}

#[test]
fn a_hand_written_assignment_is_checked_before_anything_is_deployed() {
    let machine = project();
    machine.all(&[
        "set create new --skill chai --state draft",
        "set create other --skill chai --supports codex",
    ]);
    let file = machine.read("app/skillstow.toml");
    for (set, why) in [
        ("new", "is a draft"),
        ("herb", "no set `herb`"),
        ("other", "only for codex"),
    ] {
        machine.write("app/skillstow.toml", file.replace("herbs", set));
        machine.refuses(1, "@app sync", why);
        assert_eq!(machine.needs("@app sync --locked --yes"), ["lock-outdated"]);
    }
    machine.write(
        "app/skillstow.toml",
        format!("{file}at = '{}'\n", "a".repeat(64)),
    );
    machine.refuses(1, "@app sync", "no revision");
}

#[test]
fn a_projects_writer_is_kept_to() {
    let machine = project();
    machine.all(&[
        "set create tea --skill chai",
        "@app assign --project --writer me",
        "bundle export all.tar",
    ]);
    let other = machine.peer("other");
    other.all(&[
        &format!("bundle import all.tar --trust {}", machine.fingerprint()),
        "@app sync",
    ]);
    other.refuses(1, "@app assign tea --project", "may change the assignment");
    machine.ok("@app assign tea --project --yes");
}

#[test]
fn branches_that_pick_different_sets_are_united() {
    let machine = project();
    machine.all(&[
        "set create chai --skill chai",
        "set create oolong --skill oolong",
        "@app lock --git-rules",
    ]);
    machine.commit("app");
    machine.git("app", "checkout -qb side");
    machine.ok("@app assign chai --project --yes");
    machine.commit("app");
    machine.git("app", "checkout -q main");
    machine.ok("@app assign oolong --project --yes");
    machine.commit("app");
    assert!(
        !machine
            .program("git")
            .args(["-C", "app", "merge", "side"])
            .output()
            .unwrap()
            .status
            .success()
    );
    machine.all(&["@app lock", "@app sync --locked"]);
    assert_eq!(machine.copies(COPIES), ["chai", "mint", "oolong", "sage"]);
}
