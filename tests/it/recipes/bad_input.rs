use super::GO;
use crate::harness::Machine;

/// Each begins with a sound step, which must leave nothing.
#[test]
fn each_fault_is_named_and_the_project_is_as_it_was() {
    let machine = Machine::with_project();
    machine.link("app/elsewhere", "../core");
    machine.write("app/broken.json", "{\"a\": ");
    machine.write("skills/bad/file", "x");
    let (original, core) = (machine.contents("app"), machine.contents("core"));
    for (step, code, said) in [
        (("copy", "file -> ../escape"), 2, "outside the project"),
        (("append to:/etc/escape", "x"), 2, "outside the project"),
        (("append to:.git/config", "x"), 2, "version control"),
        (("copy", "file -> sub/.GIT/hooks/x"), 2, "version control"),
        (("append to:skillstow.lock", "x"), 2, "skillstow"),
        (("append to:elsewhere/main.sh", "x"), 1, "beyond the link"),
        (
            ("append to:main.sh at:nowhere", "x"),
            1,
            "no marker `<<< nowhere`",
        ),
        (("copy", "absent"), 1, "has no `absent`"),
        (
            ("json-merge into:broken.json", "{\"b\": 1}"),
            1,
            "`broken.json` cannot be edited",
        ),
        (("json-merge into:package.json", "{oops"), 2, "not valid"),
        (("dep", "left-pad@^1"), 2, "not pinned"),
        (("env-set", "A={{unasked}}"), 2, "`unasked`"),
        (("recipe", "bad"), 2, "cycle: `bad` → `bad`"),
        (("recipe", "nobody"), 2, "nobody"),
        (("run", "sleep 600 & sleep 600"), 1, "was stopped after 1s"),
    ] {
        machine.offer("bad", &[("append to:NOTES", "first"), step]);
        machine
            .run(&format!("@app recipe apply bad {GO} --timeout 1"))
            .exits(code)
            .says(said);
        assert!(
            machine.contents("app") == original && machine.contents("core") == core,
            "{step:?}"
        );
    }
}

#[test]
fn two_skills_may_not_write_one_file_differently() {
    let machine = Machine::with_project();
    for name in ["one", "two"] {
        machine.write(format!("skills/{name}/file"), name);
        machine.offer(name, &[("copy", "file")]);
    }
    let original = machine.project("app");
    machine
        .run("@app recipe apply one two --yes")
        .exits(1)
        .says("`two`")
        .says("`one` writes that part of `file` too");
    assert_eq!(machine.project("app"), original);
}

#[test]
fn only_an_accepted_and_unrevoked_skill_is_applied_and_only_in_a_project() {
    let machine = Machine::with_project();
    machine.skill("skills/new", &super::blocks(&[("append to:NOTES", "x")]));
    machine.all(&["add ./skills --all"]);
    assert_eq!(
        machine.needs("@app recipe apply new --yes"),
        ["not-accepted"]
    );
    assert_eq!(machine.error("@app recipe remove new"), "not-found");
    machine.all(&["accept new", "@app recipe apply new"]);
    assert_eq!(machine.error("@skills recipe apply new"), "not-found");

    let tree = crate::harness::text(&machine.json(0, "@app recipe status")["skills"][0]["tree"]);
    machine.all(&[&format!("revoke {tree}")]);
    assert_eq!(machine.needs("@app recipe apply --yes"), ["revoked"]);
    machine.all(&["@app recipe remove new"]);
}

#[test]
fn a_death_or_a_full_disk_at_any_write_is_taken_back() {
    let machine = Machine::with_project();
    machine.offer_plugin("audit");
    let original = machine.project("app");
    for (step, passes) in [
        ("recipe-write", 0),
        ("recipe-write", 2),
        ("recipe-write", 4),
        ("recipe-sync", 0),
        ("recipe-commit", 0),
    ] {
        machine
            .run(&format!(
                "@app SKILLSTOW_FAILPOINTS={step}=full@{passes} recipe apply audit {GO}"
            ))
            .exits(1);
        assert_eq!(machine.project("app"), original);
        assert_eq!(
            machine
                .run(&format!(
                    "@app SKILLSTOW_FAILPOINTS={step}=kill@{passes} recipe apply audit {GO}"
                ))
                .code,
            None
        );
        assert_eq!(machine.needs("@app recipe check"), ["unfinished"]);
        machine.all(&["gc --older-than 0s"]);
        machine
            .ok("@app recipe upgrade --abort --yes")
            .says("has been restored");
        assert_eq!(machine.project("app"), original);
    }
    machine.ok("fsck");
}

#[test]
fn a_mistyped_attribute_is_pointed_out() {
    let machine = Machine::with_project();
    machine.offer("typo", &[("append to:NOTES whn:a=b", "x")]);
    machine
        .ok("@app recipe apply typo --dry-run")
        .says("`whn:` means nothing");
}
