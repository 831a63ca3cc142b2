//! A whole set-up of tome: its library, its targets, and what it leaves out.

use std::path::Path;

use super::material;
use crate::harness::{Machine, Run};

const CONFIG: &str = r#"library_dir = "~/.tome/skills"
exclude = ["old"]

[directories.mine]
path = "~/mine"
role = "source"

[directories.claude]
path = "~/.claude/skills"
role = "target"

[directories.custom]
path = "~/elsewhere"
role = "target"

[directories.off]
path = "~/off"
role = "target"
"#;

const PREFERENCES: &str = r#"disabled = ["noisy"]
disabled_directories = ["off"]

[directory.custom]
disabled = ["mint"]

[directory_overrides.custom]
path = "~/agent-skills"
"#;

fn with_settings() -> Machine {
    let machine = Machine::new();
    machine.write("user/.tome/tome.toml", CONFIG);
    machine.write("user/.config/tome/machine.toml", PREFERENCES);
    fs_err::create_dir_all(machine.path("user/off")).unwrap();
    for name in ["tea", "mint", "noisy", "old"] {
        machine.skill(&format!("user/mine/{name}"), "one");
    }
    machine
}

/// Adopts, and checks that all has carried over, and that nothing needs tome's library any more.
fn check_adoption(machine: &Machine) {
    let before = machine.contents("user/.tome");
    machine.ok("adopt --yes");
    assert_eq!(machine.contents("user/.tome"), before);
    machine.delete("user/.tome");

    machine.ok("sync --yes");
    assert_eq!(machine.names_in("user/.claude/skills"), ["mint", "tea"]);
    assert_eq!(machine.names_in("user/agent-skills"), ["tea"]);
    assert_eq!(machine.body("user/agent-skills/tea"), "one");
    machine.ok("doctor");

    machine.all(&[
        "enable noisy --sync",
        "enable mint --to ~/agent-skills --sync",
    ]);
    assert_eq!(
        machine.names_in("user/agent-skills"),
        ["mint", "noisy", "tea"]
    );
    machine.ok("update --yes");
    machine.skill("user/mine/tea", "two");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("user/agent-skills/tea"), "two");

    machine.skill("user/mine/fresh", "one");
    machine.ok("add ~/mine --all --to claude-code --to ~/off --yes");
    assert!(machine.exists("user/.claude/skills/fresh"));
    assert_eq!(machine.error("show old"), "not-found");
    assert!(machine.names_in("user/off").is_empty());
}

#[test]
fn a_target_in_use_stays_on_although_tome_has_switched_it_off() {
    let machine = with_settings();
    machine.skill("own/sage", "one");
    machine.ok("add ./own/sage --to ~/off --yes");
    machine.skill("user/.tome/skills/tea", "one");
    machine.all(&["adopt", "sync"]);
    machine.ok("show tea");
    assert_eq!(machine.names_in("user/off"), ["sage"]);
}

#[test]
fn targets_and_the_library_and_what_is_switched_off_carry_over() {
    let machine = with_settings();
    let mut manifest = serde_json::json!({"skills": {}});
    for name in ["tea", "mint", "noisy"] {
        machine.skill(&format!("user/.tome/skills/{name}"), "one");
        manifest["skills"][name] = serde_json::json!({"source_name": "mine", "source_path": machine.path(format!("user/mine/{name}"))});
    }
    machine.write("user/.tome/.tome-manifest.json", manifest.to_string());
    machine.skill("user/.tome/skills/spare", "one");
    for place in [
        ".claude/skills/tea",
        ".claude/skills/mint",
        "agent-skills/tea",
    ] {
        let name = Path::new(place).file_name().unwrap();
        machine.link(
            &format!("user/{place}"),
            machine.path("user/.tome/skills").join(name),
        );
    }
    let sources = machine.json(0, "adopt --dry-run")["skills"].take();
    assert_eq!(
        crate::harness::column(&sources, "id"),
        ["mint", "noisy", "spare", "tea"]
    );

    machine.ok("adopt --yes");
    machine.ok("undo --yes");
    assert!(machine.path("user/agent-skills/tea").is_symlink());
    check_adoption(&machine);
    machine.ok("show spare");
}

#[test]
#[ignore = "it needs the program tome that SKILLSTOW_TOME names"]
fn what_the_real_program_has_set_up_carries_over() {
    let machine = with_settings();
    let tome = material("SKILLSTOW_TOME");
    Run::of(
        machine
            .program(tome.to_str().unwrap())
            .args(["sync", "--no-input"]),
    )
    .exits(0);
    assert!(machine.path("user/agent-skills/tea").is_symlink());
    check_adoption(&machine);
}
