use crate::harness::Machine;

#[test]
fn links_that_leave_a_skill_become_urls_at_its_commit_or_keep_it_back() {
    let machine = Machine::new();
    machine.skill(
        "forge/acme/kit/skills/tea",
        "[a](<../../docs/a b.md#top>) [b](../../docs) [c](notes/c.md) `[d](../d.md)`",
    );
    machine.write(
        "forge/acme/kit/skills/tea/notes/c.md",
        "[e][ref]\n\n[ref]: ../../mint/SKILL.md\n",
    );
    machine.write("forge/acme/kit/docs/a b.md", "");
    machine.skill("forge/acme/kit/skills/mint", "[gone](../../gone.md)");
    machine.skill("src/sage", "[up](../x.md)");
    machine.skill("src/dill", "no links");
    let commit = machine.commit("forge/acme/kit");
    machine.all(&[
        "add acme/kit --all --to ./out",
        "add ./src --all --to ./out",
    ]);
    machine.write("forge/acme/kit/gone.md", "too late");
    machine.commit("forge/acme/kit");

    let run = machine
        .run("target set ./out --pin-links --sync --yes --offline")
        .exits(1);
    run.says("`../../gone.md`, and its commit has no such file")
        .says("comes from no git commit");
    let base = "https://github.com/acme/kit";
    assert_eq!(
        machine.body("out/tea"),
        format!(
            "[a](<{base}/blob/{commit}/docs/a%20b.md#top>) [b]({base}/tree/{commit}/docs) [c](notes/c.md) `[d](../d.md)`"
        )
    );
    assert!(
        machine
            .read("out/tea/notes/c.md")
            .ends_with(&format!("{base}/blob/{commit}/skills/mint/SKILL.md\n"))
    );
    assert_eq!(
        machine.states(),
        [
            "dill:healthy",
            "mint:unavailable",
            "sage:unavailable",
            "tea:healthy"
        ]
    );
    assert_eq!(machine.body("out/mint"), "[gone](../../gone.md)");
    machine.all(&["target set ./out --pin-links --remove --sync"]);
    assert!(machine.contents("out/tea") == machine.contents("forge/acme/kit/skills/tea"));
}
