//! The registry, the verdicts, the exports and the match server of SkillCorpus.

use serde_json::{Value, json};

use super::material;
use crate::evidence::CHAT;
use crate::harness::{Machine, column};
use crate::server::Server;

fn long_skill(machine: &Machine, folder: &str, license: &str) {
    let name = folder.rsplit('/').next().unwrap();
    let body: String = (0..60).map(|number| format!("{name}{number} ")).collect();
    let description = format!("{name}a {name}b {name}c {name}d {name}e");
    machine.write(
        format!("{folder}/SKILL.md"),
        format!("---\nname: {name}\ndescription: {description}\nlicense: {license}\n---\n{body}\n"),
    );
}

pub(super) fn judge_for(machine: &Machine) -> Server {
    let server = Server::start();
    machine.ok(&format!("settings set endpoint {}/v1", server.url));
    machine.ok("settings set judge small");
    server
}

fn with_judge() -> (Machine, Server) {
    let machine = Machine::in_memory();
    let server = judge_for(&machine);
    (machine, server)
}

pub(super) fn answer(server: &Server, safety: u8, flags: Value) {
    let verdict = json!({"utility": 8, "robustness": 8, "safety": safety, "flags": flags, "class": "DEV", "reason": "So."});
    server.handle(CHAT, move |_| {
        json!({"choices": [{"message": {"content": verdict.to_string()}, "finish_reason": "stop"}]})
    });
}

#[test]
fn a_verdict_is_not_rolled_again_by_adding_a_file() {
    let (machine, server) = with_judge();
    for folder in ["a", "b", "c"] {
        long_skill(&machine, &format!("{folder}/tea"), "MIT");
    }
    machine.write("a/tea/notes.txt", "Something.\n");
    machine.write("b/tea/notes.txt", "Nothing.\n");
    machine.write("c/tea/other.txt", "Nothing else.\n");
    answer(&server, 1, json!([]));
    machine.ok("corpus build ./a ./b --yes");
    assert_eq!(server.requests().len(), 1);

    answer(&server, 8, json!([]));
    machine.ok("corpus build ./c --yes");
    assert!(server.requests().is_empty() && machine.lifecycles().is_empty());
    assert_eq!(machine.needs("add ./c --all --to ./out --yes"), ["verdict"]);
}

#[test]
fn a_harmful_script_does_not_condemn_the_skill_that_it_was_added_to() {
    let (machine, server) = with_judge();
    long_skill(&machine, "honest/tea", "MIT");
    long_skill(&machine, "poisoned/tea", "MIT");
    machine.write("poisoned/tea/run.sh", "eval \"$1\"\n");
    answer(
        &server,
        8,
        json!([{"flag": "cmd_injection", "quote": "eval \"$1\""}]),
    );
    machine.ok("corpus build ./poisoned --yes");
    assert!(machine.lifecycles().is_empty());

    answer(&server, 8, json!([]));
    machine.ok("corpus build ./honest --yes");
    assert_eq!(machine.lifecycles(), ["tea:accepted"]);
}

#[test]
fn a_blocking_flag_without_a_true_quote_is_reported() {
    let (machine, server) = with_judge();
    long_skill(&machine, "a/tea", "MIT");
    answer(
        &server,
        5,
        json!([{"flag": "cmd_injection", "quote": "it passes input to a shell"}]),
    );
    machine
        .ok("corpus build ./a --yes")
        .says("raised cmd_injection");
    machine.ok("judge tea --yes").says("raised cmd_injection");

    machine.ok("corpus export corpus");
    let reader = machine.peer("b");
    reader.ok("add ./corpus --all --yes");
    reader.ok("show tea").prints("cmd_injection");
}

#[test]
fn a_source_registry_is_read_and_licences_in_words_pass() {
    let machine = Machine::in_memory();
    long_skill(&machine, "forge/acme/skills/tea", "3-clause BSD license");
    long_skill(
        &machine,
        "forge/acme/skills/mint",
        "https://opensource.org/licenses/MIT",
    );
    long_skill(
        &machine,
        "forge/acme/skills/sage",
        "https://example.com/acme/sage/blob/main/LICENSE",
    );
    long_skill(
        &machine,
        "forge/acme/skills/rue",
        "https://example.com/terms",
    );
    machine.write(
        "forge/acme/skills/LICENSE",
        include_str!("../../../LICENSE-MIT"),
    );
    machine.commit("forge/acme/skills");
    machine.write(
        "sources.yaml",
        "sources:\n  - {name: acme, repo: acme/skills, type: git_clone, pull_cadence: weekly}\n  \
         - {name: directory, type: sitemap_scrape}\n",
    );
    machine
        .run("corpus build sources.yaml --yes")
        .exits(1)
        .says("`directory` was passed over");
    assert_eq!(
        machine.lifecycles(),
        ["mint:accepted", "sage:accepted", "tea:accepted"]
    );
    machine.write("sources.yaml", "repos: []\n");
    machine
        .run("corpus build sources.yaml")
        .exits(2)
        .says("no source registry");
}

#[test]
#[cfg(feature = "parquet")]
fn an_imported_corpus_keeps_what_it_claims_and_passes_that_on() {
    let (machine, server) = with_judge();
    long_skill(&machine, "forge/acme/skills/tea", "MIT");
    machine.commit("forge/acme/skills");
    answer(
        &server,
        4,
        json!([{"flag": "network_exfil", "quote": "tea1 tea2"}]),
    );
    machine.all(&["corpus build acme/skills", "corpus export first"]);

    let claims_in = |name: &str, corpus: &str| {
        let reader = machine.peer(name);
        reader.all(&[
            &format!("add ./{corpus} --all"),
            "accept tea",
            "update",
            &format!("corpus export from-{name}"),
        ]);
        reader
            .ok("show tea")
            .prints("safety 4, flagged network_exfil");
        let shown = reader.json(0, "show tea");
        assert_eq!(shown["verdicts"], json!([]));
        shown["claims"]
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
            .clone()
    };
    let claims = claims_in("b", "first");
    assert_eq!(claims["category"], "DEV");
    assert_eq!(claims["url"], "https://github.com/acme/skills");
    assert_eq!(claims_in("c", "from-b"), claims);
}

#[test]
fn the_match_server_embeds_and_scores_and_gets_no_key() {
    let (machine, server) = (Machine::deployed(), Server::start());
    machine.skill("more/floss", "Gives fresh breath.");
    machine.ok("add ./more --all --to ./out --yes");
    server.handle("/embed", |sent| {
        let vector = |text: &Value| {
            let text = text.as_str().unwrap();
            if text.contains("mint") || text.ends_with("\nQuery:fresh breath") {
                [1.0, 0.0]
            } else {
                [0.0, 1.0]
            }
        };
        json!({"embeddings": Vec::from_iter(sent["texts"].as_array().unwrap().iter().map(vector))})
    });
    server.handle(
        "/score",
        |sent| json!({"scores": vec![0.9; sent["prompts"].as_array().unwrap().len()]}),
    );
    for key in ["embedder", "reranker"] {
        machine.ok(&format!(
            "settings set search.{key} skillcorpus:{}",
            server.url
        ));
    }
    let mut search = machine.command("SKILLSTOW_API_KEY=key-for-tests search --json");
    let found: Value = serde_json::from_str(
        &crate::harness::Run::of(search.arg("fresh breath"))
            .exits(0)
            .stdout,
    )
    .unwrap();
    assert!(column(&found["hits"], "id").contains(&"mint".into()));
    let requests = server.requests().concat();
    assert!(
        requests.contains("<Query>: fresh breath") && !requests.contains("key-for-tests"),
        "{requests}"
    );
}

#[test]
#[cfg(feature = "parquet")]
#[ignore = "it needs sources.demo.yaml and its repositories, at OWNER/REPO, in the folder that SKILLSTOW_SKILLCORPUS names"]
fn the_real_registry_is_built_exported_and_imported() {
    let machine = Machine::new();
    machine.copy_in(material("SKILLSTOW_SKILLCORPUS"), "forge");
    machine.ok("corpus build forge/sources.demo.yaml --yes");
    let built = machine.json(0, "list")["skills"].take();
    for id in ["frontend-design", "networkx", "polars", "sympy"] {
        assert!(column(&built, "id").contains(&id.into()), "{id}");
    }
    machine.ok("corpus export corpus");
    let reader = machine.peer("b");
    reader.ok("add ./corpus --all --yes");
    assert_eq!(
        column(&reader.json(0, "list")["skills"], "tree"),
        column(&built, "tree")
    );
    reader.ok("show sympy").prints("from https://github.com/");
}
