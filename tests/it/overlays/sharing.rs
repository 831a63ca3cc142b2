use super::{TEXT, customized, steeping};
use crate::harness::{Machine, manifest, text};

const UPSTREAM: &str = "forge/acme/skills/tea/SKILL.md";

pub(super) fn upstream() -> Machine {
    let machine = Machine::in_memory();
    machine.write(UPSTREAM, manifest("tea", TEXT));
    machine.commit("forge/acme/skills");
    machine.link("forge/acme/skills.git", "skills");
    machine
}

impl Machine {
    pub(super) fn release(&self, old: &str, new: &str) {
        self.swap(UPSTREAM, old, new);
        self.commit("forge/acme/skills");
    }
}

#[test]
fn one_overlay_goes_through_five_upstream_versions_and_two_machines() {
    let ana = upstream();
    let ben = ana.peer("ben");
    let (hers, his) = ("user/.claude/skills/tea", "user-ben/.claude/skills/tea");
    ana.git(".", "init -q --bare pool.git");
    ana.all(&[
        "add acme/skills --to claude-code",
        "remote add origin ./pool.git",
        "push",
        &format!("signer trust {}", ben.fingerprint()),
    ]);
    ben.ok(&format!(
        "clone ./pool.git --trust {} --sync --yes",
        ana.fingerprint()
    ));

    // Ben fetches the first new version before he has heard of Ana's edit.
    ana.swap(&format!("{hers}/SKILL.md"), "two", "TWO");
    ana.all(&["capture --all", "push"]);
    ana.release("nine", "v1");
    ben.all(&["update", "pull", "accept tea --sync", "push"]);
    assert_eq!(ben.changed(his), "TWO v1");

    // The second waits on her machine while he edits further.
    ana.release("v1", "v2");
    ana.all(&["pull --sync", "update"]);
    ben.swap(&format!("{his}/SKILL.md"), "five", "FIVE");
    ben.all(&["capture tea", "push"]);
    ana.all(&["pull", "accept tea --sync", "push"]);
    assert_eq!(ana.changed(hers), "TWO FIVE v2");

    // The third conflicts for her, and he resolves it without reaching the source.
    ana.release("two", "v3");
    assert_eq!(ana.needs("update --accept --sync --yes"), ["conflict"]);
    ana.ok("bundle export all.tar");
    ben.all(&[
        "bundle import all.tar",
        "resolve tea --ours --offline --sync",
        "push",
    ]);
    ana.ok("pull --sync --yes");
    assert_eq!(
        (ana.head(), ana.changed(hers)),
        (ben.head(), "TWO FIVE v2".into())
    );

    // The fourth takes one of their changes, and the fifth the other.
    ana.release("v3", "TWO");
    ana.all(&["update --accept --sync", "push"]);
    assert_eq!(
        (
            ana.lifecycles(),
            ana.ok("overlay export tea").stdout.contains("+TWO")
        ),
        (vec!["tea:customized".to_owned()], false)
    );
    ana.release("five", "FIVE");
    ben.all(&["pull", "update --accept --sync", "push"]);
    ana.all(&["pull --sync", "fsck"]);
    assert_eq!(
        (ana.lifecycles(), ana.changed(hers), ana.head()),
        (
            vec!["tea:routed".to_owned()],
            "TWO FIVE v2".into(),
            ben.head()
        )
    );
}

#[test]
fn the_pool_folder_shows_the_overlay_as_a_patch_that_follows_hand_edits() {
    let machine = customized();
    machine.ok("pool checkout ./pool --yes");
    assert!(
        machine
            .read("pool/patches/tea.patch")
            .contains("-two\n+TWO\n")
    );
    assert!(machine.contents("pool/bases/tea") == machine.contents("src/tea"));
    machine.swap("pool/skills/tea/SKILL.md", "five", "FIVE");
    machine.all(&["pool verify", "commit"]);
    assert!(machine.read("pool/patches/tea.patch").contains("+FIVE"));
    machine.swap("pool/patches/tea.patch", "+FIVE", "+harmless");
    machine
        .run("commit --yes")
        .exits(1)
        .says("edit `skills/tea`");
}

#[test]
fn a_hand_edit_in_the_pool_folder_becomes_an_overlay() {
    let machine = steeping();
    machine.ok("pool checkout ./pool --yes");
    machine.swap("pool/skills/tea/SKILL.md", "two", "TWO");
    machine.ok("commit --sync --yes");
    assert!(
        machine
            .read("pool/patches/tea.patch")
            .contains("-two\n+TWO\n")
    );
    machine.swap("src/tea/SKILL.md", "eight", "EIGHT");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.changed("out/tea"), "TWO EIGHT");
}

#[test]
fn verifying_a_pool_shows_the_overlay_that_a_commit_would_make() {
    let machine = steeping();
    machine.ok("pool checkout ./pool --yes");
    machine.commit("pool");
    machine.swap("pool/skills/tea/SKILL.md", "two", "TWO");
    machine.ok("pool verify").prints("routed → customized");
}

#[test]
fn the_remedy_for_a_conflict_of_histories_keeps_ones_own_work() {
    let ana = upstream();
    let ben = ana.peer("ben");
    let (hers, his) = ("user/.claude/skills/tea", "user-ben/.claude/skills/tea");
    ana.all(&[
        "add acme/skills --to claude-code",
        "remote add origin ./remote",
        "push",
    ]);
    ben.ok(&format!(
        "clone ./remote --trust {} --sync --yes",
        ana.fingerprint()
    ));
    ana.swap(&format!("{hers}/SKILL.md"), "two", "HERS");
    ana.all(&["capture tea", "push"]);
    ben.swap(&format!("{his}/SKILL.md"), "two", "HIS");
    ben.ok("capture tea --yes");
    ben.ok(&ben.remedy("pull --sync --yes"));
    assert_eq!(ben.changed(his), "HIS");
}

#[test]
fn a_lock_reproduces_a_customized_skill_and_carries_it_forward_with_no_catalog() {
    let machine = upstream();
    let copy = "app/.claude/skills/tea";
    machine.write("app/README", "");
    machine.ok("@app add acme/skills --project --to claude-code --yes");
    machine.swap(&format!("{copy}/SKILL.md"), "two", "TWO");
    machine.all(&[
        "@app capture tea --project",
        "@app status --check",
        "@app add acme/skills --project",
        "@app lock --upgrade",
    ]);
    let base = text(&machine.json(0, "show tea")["derived_from"]["base"]);
    assert!(
        machine
            .read("app/skillstow.lock")
            .contains(&format!("base.tree = \"{base}\"\nbase.url"))
    );

    machine.delete("app/.claude");
    let mate = machine.peer("mate");
    mate.ok("@app sync --locked --offline --yes");
    assert_eq!(machine.changed(copy), "TWO");
    machine.release("nine", "v1");
    mate.ok("@app update --project --sync --yes");
    machine.release("two", "v2");
    assert_eq!(
        mate.needs("@app update --project --sync --yes"),
        ["conflict"]
    );
    assert_eq!(machine.changed(copy), "TWO v1");
    mate.all(&[
        "@app resolve tea --project --theirs --sync",
        "@app lock --check",
    ]);
    assert_eq!(machine.changed(copy), "v2 v1");
    assert!(
        !machine.exists("app/skillstow.vendor/tea")
            && !machine.read("app/skillstow.lock").contains("base.")
    );
}

#[test]
fn without_project_a_capture_moves_no_pin() {
    let machine = upstream();
    machine.write("app/README", "");
    machine.ok("@app add acme/skills --project --to claude-code --yes");
    let lock = machine.read("app/skillstow.lock");
    machine.swap("app/.claude/skills/tea/SKILL.md", "two", "TWO");
    machine
        .ok("@app capture tea --yes")
        .says("lock --upgrade tea");
    assert_eq!(machine.read("app/skillstow.lock"), lock);
    machine.all(&["@app lock --upgrade tea", "@app status --check"]);
    let base = text(&machine.json(0, "show tea")["derived_from"]["base"]);
    assert_eq!(
        machine.needs(&format!("@app revoke {base} --sync --yes")),
        ["revoked"]
    );
}
