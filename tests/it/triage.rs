//! What waits, and the decisions about it.

use crate::archives::zip;
use crate::harness::{Machine, manifest, pairs};

fn waiting(machine: &Machine) -> Vec<String> {
    pairs(&machine.json(0, "review")["waiting"], "id", "kind")
}

#[test]
fn review_lists_each_kind_until_it_is_decided() {
    let machine = Machine::new();
    for name in ["anise", "dill", "mint", "tea"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.ok("add ./src --all --to ./out --yes");
    machine.skill("src/tea", "two");
    machine.delete("src/dill");
    machine.rename("src/mint", "src/herbs/mint");
    machine.ok("update --yes");
    for name in ["anise", "sage"] {
        machine.skill(&format!("other/{name}"), "other");
    }
    machine.ok("add ./other --all --on-conflict replace --yes");
    assert_eq!(
        waiting(&machine),
        [
            "sage:new",
            "tea:changed",
            "anise:provenance-changed",
            "mint:provenance-changed",
            "dill:gone"
        ]
    );

    machine.ok("investigate sage --note who-wrote-it --yes");
    machine.ok("reject anise --reason not-ours --yes");
    machine.ok("accept tea --library-only --sync --yes");
    machine
        .ok("accept --all --yes")
        .says("`sage` is held or being investigated");
    machine.ok("update --yes");
    assert_eq!(waiting(&machine), ["sage:new"]);
    assert_eq!(
        machine.lifecycles(),
        [
            "anise:routed",
            "dill:routed",
            "mint:routed",
            "sage:candidate",
            "tea:accepted"
        ]
    );
    assert!(!machine.exists("out/tea"));

    let log = pairs(&machine.json(0, "log")["snapshots"], "message", "signer");
    for message in [
        "Investigate sage: who-wrote-it",
        "Reject anise: not-ours",
        "Accept tea for the library only",
    ] {
        assert!(
            log.contains(&format!("{message}:{}", machine.fingerprint())),
            "{log:?}"
        );
    }
}

#[test]
fn a_rejected_tree_stays_rejected_however_it_comes_back() {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    for command in [
        "add ./src",
        "reject tea",
        "remove tea",
        "gc --older-than 0s",
    ] {
        machine.ok(&format!("{command} --yes"));
    }
    machine.write(
        "kit.zip",
        zip(&[("chai/SKILL.md", &manifest("tea", "one"))]),
    );
    machine.write("user/.claude/skills/chai/SKILL.md", manifest("tea", "one"));
    for command in [
        "add ./src --to ./out",
        "add ./src --as chai",
        "add kit.zip",
        "adopt",
    ] {
        assert_eq!(
            machine.needs(&format!("{command} --yes")),
            ["rejected"],
            "{command}"
        );
    }
    assert!(machine.lifecycles().is_empty());
}

#[test]
fn only_accept_ends_an_investigation_and_a_blocked_update_waits() {
    let machine = Machine::deployed();
    machine.skill("src/tea", "two");
    machine.ok("update --yes");
    machine.ok("investigate tea --note odd --yes");
    for command in ["update --accept --sync", "add ./src --all --to ./out"] {
        machine
            .run(&format!("{command} --yes"))
            .exits(1)
            .says("being investigated: odd");
    }
    assert_eq!(machine.body("out/tea"), "one");

    machine.skill("src/mint", "a\u{202e}b");
    machine.run("update mint --yes").exits(1);
    assert_eq!(
        pairs(&machine.json(0, "review")["waiting"], "id", "kind"),
        ["tea:changed", "mint:blocked"]
    );
}

#[test]
fn accept_routes_and_remove_takes_off_several_targets() {
    let machine = Machine::new();
    for name in ["mint", "tea"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine
        .ok("add ./src --all --yes")
        .says("skillstow accept mint tea");
    machine.ok("accept tea --to ./a --to ./b --to ./c --sync --yes");
    assert_eq!(machine.lifecycles(), ["mint:candidate", "tea:routed"]);
    assert_eq!(machine.states(), ["tea:healthy"; 3]);
    assert_eq!(
        machine.error("accept mint --to ./src/inner --yes"),
        "overlap"
    );
    machine.ok("accept --all --to ./d --sync --yes");
    assert!(
        machine.exists("d/mint") && !machine.exists("d/tea"),
        "only what waited goes there"
    );

    machine.ok("remove tea --from ./a --from ./c --sync --yes");
    assert_eq!(
        ["a/tea", "b/tea", "c/tea"].map(|copy| machine.exists(copy)),
        [false, true, false]
    );
}
