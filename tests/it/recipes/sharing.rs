use super::GO;
use crate::harness::Machine;

#[test]
fn a_teammate_without_the_catalog_finds_replays_and_removes_what_the_lock_lists() {
    let machine = Machine::with_fork();
    machine.all(&["@app bundle export --project ../skills.bundle"]);
    machine.git("app", "add -A");
    machine.git("app", "commit -qm fork");
    machine.git("", "clone -q app theirs");
    let peer = machine.peer("b");
    assert_eq!(peer.needs("@theirs recipe status"), ["unobtainable"]);
    peer.all(&[
        "bundle import skills.bundle",
        "@theirs recipe status --check",
    ]);
    peer.ok("@theirs recipe remove notify loud --yes");
    assert_eq!(machine.output("theirs"), "audit ran\nhello\n");

    // The lock alone is enough too.
    machine.git("", "clone -q core bare");
    machine.write("bare/skillstow.lock", machine.read("app/skillstow.lock"));
    peer.run("@bare recipe status --check")
        .exits(1)
        .prints("audit  missing");
    peer.ok(&format!("@bare recipe apply {GO}"));
    assert_eq!(machine.read("bare/main.sh"), machine.read("app/main.sh"));
    assert_eq!(
        machine.read("bare/skillstow.lock"),
        machine.read("app/skillstow.lock")
    );
}

#[test]
fn recipes_and_pins_share_one_lock_and_leave_each_other_alone() {
    let machine = Machine::with_project();
    machine.offer_plugin("audit");
    machine.skill("src/tea", "one");
    machine.skill("src/mint", "one");
    machine.all(&["@app add ../src --skill tea --to claude-code --project"]);
    let lock = machine.read("app/skillstow.lock");
    machine.ok(&format!("@app recipe apply audit {GO}"));
    machine.all(&[
        "@app lock --check",
        "@app add ../src --skill mint --project",
        "@app remove mint --project --sync",
        "@app sync --locked",
        "@app recipe status --check",
    ]);
    assert_eq!(machine.applied(), ["audit:applied"]);
    machine.all(&["@app recipe remove audit"]);
    assert_eq!(machine.read("app/skillstow.lock"), lock);
}
