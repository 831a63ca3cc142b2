use super::frontmatter;
use crate::harness::{Machine, column, text};

fn routed() -> Machine {
    let machine = Machine::deployed();
    machine.skill("src/tea/sub-skills/green", "one");
    machine.all(&["update --accept", "target set ./out --mode router --sync"]);
    machine
}

#[test]
fn only_the_router_is_listed_and_switching_back_leaves_nothing() {
    let machine = Machine::deployed();
    let plain = machine.contents("src");
    let plan = machine.json(0, "target set ./out --mode router --yes");
    let impact = plan["plan"]["impact"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap();
    assert_eq!([&impact["install"], &impact["replace"]], [1, 2]);
    machine.all(&["sync"]);
    assert_eq!(machine.listing("out"), ["skill-router"]);
    assert_eq!(
        machine.walk_router("out"),
        [("mint".into(), 3), ("tea".into(), 3)].into()
    );
    assert!(
        machine
            .read("out/skill-router/references/areas/unclassified.md")
            .contains("[src]")
    );
    assert!(!machine.exists("out/tea/agents") && machine.body("out/tea") == "one");
    machine.ok("lint ./out/skill-router --strict");
    assert_eq!(
        column(&machine.json(0, "budget")["targets"][0]["skills"], "id"),
        ["skill-router"]
    );

    let receipt: serde_json::Value =
        serde_json::from_str(&machine.read("out/.skillstow/receipt.json")).unwrap();
    let entry = &receipt["skills"]["tea"];
    assert!(
        entry["canonical"] == machine.json(0, "show tea")["tree"]
            && entry["deployed"] != entry["canonical"]
    );
    machine.delete("home/cache");
    machine.all(&["gc", "status --check --verify"]);
    assert_eq!(machine.json(0, "sync --yes")["applied"], false);

    let with_router = machine.contents("out/skill-router");
    machine.all(&["target set ./out --mode copy --sync"]);
    let mut copies = machine.contents("out");
    copies.retain(|path, _| !path.starts_with(".skillstow"));
    assert!(copies == plain);
    machine.all(&["undo"]);
    assert!(machine.contents("out/skill-router") == with_router);
}

#[test]
fn pages_follow_categories_stay_small_and_keep_descriptions_as_text() {
    let machine = routed();
    for number in 0..400 {
        let description = format!(
            "\"{number} a | b\\n# c [d](e) <b>f</b> ![g](h) *i* `j` $ARGUMENTS {}\"",
            "more words ".repeat(30)
        );
        machine.described(
            &format!("many/a-long-name-for-a-skill-of-the-library-{number}"),
            &description,
            "",
        );
    }
    machine.all(&[
        "category add drinks/hot --description <i>Hot|[x](y)",
        "category add skill",
        "classify tea --category drinks/hot --category skill",
        "add ./many --all --to ./out",
    ]);
    let skills = machine.walk_router("out");
    assert!(skills.len() == 402 && skills.values().all(|links| *links == 3));
    assert_eq!(machine.listing("out"), ["skill-router"]);
    assert!(machine.exists("out/skill-router/references/areas/unclassified.2.md"));
    assert!(
        machine
            .read("out/skill-router/references/families/drinks/hot.md")
            .contains("../tea/SKILL.md")
    );
    let index = machine.read("out/skill-router/references/index.jsonl");
    let last: serde_json::Value = serde_json::from_str(index.lines().last().unwrap()).unwrap();
    assert_eq!(
        (index.lines().count(), text(&last["path"])),
        (402, "../tea/SKILL.md".into())
    );

    // Another home comes to the same bytes.
    let other = machine.peer("b");
    machine.ok("bundle export all.tar");
    other.all(&[&format!(
        "bundle import all.tar --trust {}",
        machine.fingerprint()
    )]);
    let slot = text(&other.json(0, "target list")["targets"][0]["name"]);
    other.all(&[&format!("target set {slot} --path ./there --sync")]);
    assert!(machine.contents("there/skill-router") == machine.contents("out/skill-router"));
}

#[test]
fn each_agent_has_skills_hidden_in_its_own_way() {
    let machine = routed();
    machine.write(
        "src/tea/agents/openai.yaml",
        "interface:\n  display_name: Tea\n",
    );
    machine.write(
        "src/tea/notes/a.md",
        "See [green](../sub-skills/green/SKILL.md).\n",
    );
    machine.all(&["update --accept"]);
    let route = |agent: &str| {
        machine.all(&[&format!(
            "target add {agent} --rule all --mode router --visible mint --sync"
        )]);
    };
    route("codex");
    let policy = |skill: &str| {
        frontmatter(&format!(
            "---\n{}",
            machine.read(&format!("user/.agents/skills/{skill}/agents/openai.yaml"))
        ))
        .unwrap()
    };
    assert_eq!(
        [
            &policy("tea")["policy"]["allow_implicit_invocation"],
            &policy("tea/sub-skills/green")["policy"]["allow_implicit_invocation"]
        ],
        [false; 2]
    );
    assert_eq!(policy("tea")["interface"]["display_name"], "Tea");
    assert!(machine.contents("user/.agents/skills/mint") == machine.contents("src/mint"));

    route("gemini-cli");
    route("opencode");
    // Those two read Codex's folder as well.
    assert_eq!(
        machine.listing("user/.agents/skills"),
        ["mint", "skill-router"]
    );
    // Gemini CLI looks only one level deep, so the copy can stay exact.
    assert!(
        machine.contents("user/.gemini/skills/skill-router/skills/tea")
            == machine.contents("src/tea")
            && !machine.exists("user/.gemini/skills/tea")
    );
    let deep = "user/.config/opencode/skills";
    assert_eq!(machine.listing(deep), ["mint", "skill-router"]);
    assert_eq!(machine.walk_router(deep).len(), 2);
    assert_eq!(
        machine.read(&format!("{deep}/skill-router/skills/tea/notes/a.md")),
        "See [green](../sub-skills/green/SKILL.routed.md).\n"
    );
    assert_eq!(
        machine
            .states()
            .iter()
            .filter(|state| *state == "tea:healthy")
            .count(),
        4
    );
}

#[test]
fn frontmatter_that_cannot_be_edited_is_reported_and_not_touched() {
    let machine = routed();
    let odd = "---\n{name: odd, description: Odd.}\n---\nBody\n";
    machine.write("src/odd/SKILL.md", odd);
    machine.skill("src/skill-router", "mine");
    machine
        .ok("add ./src --skill odd --to ./out --yes")
        .says("`odd/SKILL.md` cannot be edited safely");
    assert_eq!(
        machine.read("out/skill-router/skills/odd/SKILL.routed.md"),
        odd
    );
    assert_eq!(
        (machine.listing("out"), machine.walk_router("out").len()),
        (vec!["skill-router".into()], 3)
    );
    machine.all(&["add ./src --skill skill-router --to ./out"]);
    assert_eq!(
        (machine.listing("out"), machine.body("out/skill-router")),
        (vec!["skill-router-2".into()], "mine".into())
    );
}

#[test]
fn the_router_stays_off_through_updates() {
    let machine = routed();
    let head = machine.head();
    machine.ok("router off --sync --yes");
    assert!(machine.listing("out").is_empty() && machine.head() == head);
    machine.skill("src/sage", "one");
    machine.all(&["add ./src --skill sage --to ./out"]);
    assert!(machine.listing("out").is_empty() && machine.walk_router("out").contains_key("sage"));
    machine.all(&["router on --sync"]);
    assert_eq!(machine.listing("out"), ["skill-router"]);
}

#[test]
fn an_edit_of_a_hidden_copy_is_captured_without_the_hiding() {
    let machine = routed();
    machine.all(&[
        "target set ./out --agent codex --sync",
        "add ./src --skill tea --to ./plain",
    ]);
    machine.write(
        "out/tea/SKILL.md",
        machine
            .read("out/tea/SKILL.md")
            .replace("About tea.", "Mine."),
    );
    machine.all(&["capture tea --sync"]);
    machine.write(
        "src/tea/SKILL.md",
        machine
            .read("src/tea/SKILL.md")
            .replace("About tea.", "Mine."),
    );
    assert!(machine.contents("plain/tea") == machine.contents("src/tea"));
    assert!(
        machine
            .read("out/skill-router/references/index.jsonl")
            .contains("Mine.")
    );
    machine.ok("status --check");

    machine.write("out/skill-router/SKILL.md", "mine");
    assert_eq!(
        [
            machine.needs("sync --yes"),
            machine.needs("capture --all --yes")
        ],
        [["drifted"], ["generated"]]
    );
    machine.all(&["sync --force", "undo"]);
    assert_eq!(machine.read("out/skill-router/SKILL.md"), "mine");
}

#[test]
fn a_project_s_router_comes_from_its_lock_alone() {
    let machine = Machine::new();
    machine.skill("forge/acme/kit/tea", "one");
    machine.skill("forge/acme/kit/mint", "one");
    machine.commit("forge/acme/kit");
    machine.write(
        "work/skillstow.toml",
        "copies = \"committed\"\n[targets.codex]\nmode = \"router\"\n",
    );
    machine.all(&[
        "@work add acme/kit --all --project",
        "category add drinks",
        "classify tea --category drinks",
        "@work lock",
        "@work sync",
    ]);
    assert!(
        machine.exists("work/.agents/skills/skill-router/references/families/drinks/general.md")
    );
    assert!(
        machine.exists(
            "work/.agents/skills/skill-router/references/families/unclassified/acme-kit.md"
        )
    );
    for step in ["init -q", "add -A", "commit -qm skills"] {
        machine.git("work", step);
    }
    machine.git(".", "clone -q work clone");
    machine.peer("ci").ok("@clone status --check --offline");
    machine.delete("clone/.agents");
    machine.peer("b").ok("@clone sync --locked --yes");
    assert_eq!(machine.git("clone", "status --porcelain"), "");
    machine.write("clone/.agents/skills/tea/more.md", "");
    machine
        .peer("ci")
        .run("@clone status --check --offline")
        .exits(1);
}

#[test]
fn links_between_skills_still_lead_there_within_the_router() {
    let machine = Machine::new();
    machine.skill("src/tea", "See [mint](../mint/SKILL.md#use).");
    machine.skill("src/mint", "one");
    machine.all(&[
        "add ./src --all --to ./out",
        "target set ./out --agent opencode --mode router --sync",
    ]);
    let skills = "out/skill-router/skills";
    assert!(
        machine
            .read(&format!("{skills}/tea/SKILL.routed.md"))
            .contains("(../mint/SKILL.routed.md#use)")
    );
    assert!(machine.exists(&format!("{skills}/mint/SKILL.routed.md")));
}

#[test]
fn no_page_leads_to_a_skill_that_is_held_back() {
    let machine = Machine::new();
    machine.skill("src/mint", "See [this](../../gone.md).");
    machine.skill("src/tea", "one");
    machine.skill("src/sage", "one");
    machine.all(&[
        "add ./src --all --to ./out --no-sync",
        "record edit tea --requires mint",
        "target set ./out --mode router --pin-links",
    ]);
    machine.run("sync --yes").exits(1);
    assert!(machine.exists("out/sage") && !machine.exists("out/tea"));
    assert_eq!(
        machine
            .read("out/skill-router/references/index.jsonl")
            .lines()
            .count(),
        1
    );
}

#[test]
fn a_new_router_joins_the_git_rules() {
    let machine = Machine::deployed();
    machine.write("work/skillstow.toml", "[targets.codex]\n");
    machine.all(&["@work add ../src --all --project --git-rules"]);
    machine.write(
        "work/skillstow.toml",
        machine.read("work/skillstow.toml") + "mode = \"router\"\n",
    );
    machine.all(&["@work sync"]);
    assert!(
        machine
            .read("work/.gitignore")
            .contains("/.agents/skills/skill-router/")
    );
}
