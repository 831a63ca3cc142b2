//! Each kind of hint is copied from the output into a shell, and must then do what it says.

use std::path::Path;

use crate::everyday::{change_upstream, installed, with_repository};
use crate::harness::{Machine, PROGRAM, Run};

const TEA: &str = "user/.claude/skills/tea";

/// Runs `command`, which must say `kind`, and then the first command that it suggests after that. Only
/// `--yes` is added, as whoever is not at a terminal must.
#[track_caller]
fn follow(machine: &Machine, command: &str, kind: &str) -> Run {
    let run = machine.run(command);
    let printed = run.stdout + &run.stderr;
    let Some((_, rest)) = printed.split_once(kind) else {
        panic!("no {kind:?} in:\n{printed}");
    };
    let rest = rest.split_once("hint: run ").map_or(rest, |(_, hint)| hint);
    let mut parts = rest
        .split(['`', '\n'])
        .map(|part| part.trim_start_matches("    fix: "));
    let hint = parts
        .find(|part| part.starts_with("skillstow "))
        .unwrap_or_else(|| panic!("no hint in {printed}"));
    let yes = if hint.contains("--yes") { "" } else { " --yes" };
    let programs = Path::new(PROGRAM).parent().unwrap().display();
    let folder = command
        .strip_prefix('@')
        .map_or(".", |rest| rest.split(' ').next().unwrap());
    let script = format!("PATH='{programs}':$PATH; cd {folder}; {hint}{yes}");
    Run::of(machine.program("sh").args(["-xc", &script]))
}

fn with_update() -> Machine {
    let machine = installed();
    change_upstream(&machine);
    machine
}

fn has_update(machine: &Machine) -> bool {
    machine.read(&format!("{TEA}/SKILL.md")).contains("fresh")
}

#[test]
fn those_of_adding() {
    let machine = with_repository();
    machine.write("user/.claude/settings.json", "{}");
    follow(
        &machine,
        "add acme/kit --skill mint --to claude-code",
        "consent",
    )
    .exits(0);
    follow(
        &machine,
        "add acme/kit --skill tea --yes",
        "nothing is installed yet",
    )
    .exits(0);
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);

    for number in 0..12 {
        machine.skill(&format!("it's here/s{number}"), "one");
    }
    machine.link("many", "it's here");
    follow(&machine, "add ./many", "selection").exits(0);
    machine.ok("undo --yes");
    follow(
        &machine,
        "add ./many --all --yes",
        "nothing is installed yet",
    )
    .exits(0);
    assert_eq!(machine.states().len(), 14);

    machine.skill("other/tea", "other");
    follow(&machine, "add ./other --to claude-code --yes", "conflict").exits(0);
    assert_eq!(
        [machine.sees("tea"), machine.sees("tea-2")],
        ["Pour.", "other"]
    );
}

#[test]
fn those_of_updating() {
    let machine = with_update();
    follow(&machine, "update --yes", "take them with").exits(0);
    assert!(has_update(&machine));
    follow(&machine, "restore tea --sync --yes", "unless you run").exits(0);
    follow(
        &machine,
        "add acme/kit --skill tea --to claude-code --on-conflict replace --yes",
        "held:",
    )
    .exits(0);
    follow(&machine, "update --accept --yes", "Applied").exits(0);
    assert!(has_update(&machine));

    machine.delete("forge/acme/kit/mint");
    machine.commit("forge/acme/kit");
    follow(&machine, "update --yes", "it stays until").exits(0);
    assert_eq!(machine.states(), ["tea:healthy"]);
}

#[test]
fn those_of_decisions() {
    let machine = with_update();
    machine.all(&["update", "investigate tea"]);
    follow(&machine, "update --accept --yes", "investigating").exits(0);
    assert!(has_update(&machine));

    machine.ok("reject mint --sync --yes");
    follow(
        &machine,
        "accept mint --to claude-code --sync --yes",
        "rejected",
    )
    .exits(0);
    assert_eq!(machine.sees("mint"), "Pick the leaves.");

    machine.ok("category add drinks --keyword tea --yes");
    follow(&machine, "classify --suggest", "nothing was changed").exits(0);
    machine.ok("list --category drinks").prints("tea");
    follow(&machine, "remove tea --plan 0000", "stale-plan")
        .exits(0)
        .prints("remove");
    assert_eq!(machine.states().len(), 2);
}

#[test]
fn those_about_copies() {
    let machine = installed();
    machine.delete(TEA);
    follow(&machine, "status", "missing").exits(0);
    machine.write(format!("{TEA}/mine.md"), "mine");
    follow(&machine, "status", "keep them with").exits(0);
    machine.write(format!("{TEA}/more.md"), "more");
    follow(&machine, "sync --yes", "drifted").exits(0);
    machine.ok("status --check");

    machine.ok("add tea --to codex --yes");
    machine.write(format!("{TEA}/mine.md"), "one way");
    machine.write("user/.agents/skills/tea/mine.md", "another");
    follow(&machine, "capture tea --yes", "differs").exits(0);

    machine.skill("out/mint", "someone's");
    follow(&machine, "add mint --to ./out --yes", "foreign").exits(0);
    machine.write("out/mint/mine.md", "mine");
    follow(&machine, "undo --yes", "drifted").exits(0);
    assert_eq!(machine.body("out/mint"), "someone's");
}

#[test]
fn those_of_adopting() {
    let machine = Machine::new();
    machine.skill(TEA, "one");
    machine.skill("user/.cursor/skills/tea", "two");
    machine.skill("user/.cursor/skills/mint", "one");
    follow(&machine, "adopt tea --yes", "differs:").exits(0);
    assert_eq!(machine.lifecycles(), ["tea:routed"]);
    machine.delete("user/.claude/skills/tea");
    follow(&machine, "doctor", "mint").exits(0);
    assert_eq!(machine.lifecycles(), ["mint:routed", "tea:routed"]);
}

#[test]
fn those_of_projects() {
    let machine = with_repository();
    machine.git("", "init -q app");
    follow(
        &machine,
        "@app add acme/kit --all --project --to codex --yes",
        "Commit",
    )
    .exits(0);
    assert!(machine.exists("app/.gitignore"));

    let file = machine.read("app/skillstow.toml");
    machine.write(
        "app/skillstow.toml",
        file + "[targets.claude-code]\nskills = ['tea']\n",
    );
    follow(&machine, "@app sync --locked --yes", "lock-outdated").exits(0);
    machine.ok("@app sync --locked --yes");

    machine.write("app/.claude/skills/tea/mine.md", "mine");
    follow(&machine, "@app sync --yes", "drifted").exits(0);
    change_upstream(&machine);
    follow(&machine, "@app update --project --yes", "Applied").exits(0);
    assert_eq!(machine.read("app/.agents/skills/tea/mine.md"), "mine");
}

#[test]
fn those_of_sharing() {
    let machine = installed();
    machine.all(&["remote add origin ./remote", "push"]);
    let laptop = machine.peer("laptop");
    follow(&laptop, "clone ./remote --sync", "trust").exits(0);
    laptop.all(&["remove mint --sync", "push"]);
    machine.write(
        "key.pub",
        crate::harness::text(&laptop.json(0, "key")["public_key"]),
    );
    machine.all(&["signer add key.pub", "hold tea"]);
    follow(&machine, "push --yes", "behind").exits(1);
    follow(&machine, "pull", "trust").exits(0);
    assert_eq!(machine.lifecycles(), ["tea:routed"]);

    machine.ok("pool checkout ./pool --yes");
    machine.skill("pool/skills/tea", "by hand");
    follow(&machine, "doctor", "pool-edited").exits(0);
    machine.ok("show tea --text").prints("by hand");
}

#[test]
fn those_of_damage() {
    let machine = Machine::deployed();
    let noise = crate::harness::noise(1, 5000);
    machine.write("src/tea/noise", &noise);
    machine.ok("update --accept --sync --yes");
    machine.damage(&noise[100..140]);
    follow(&machine, "doctor", "damaged").exits(0);
    machine.ok("fsck");
}
