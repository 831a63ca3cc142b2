//! `find`, against stand-ins that answer as the directories' own clients and source say they do.

use serde_json::{Value, json};

use crate::everyday::{installed, with_repository};
use crate::harness::{Machine, column, text};
use crate::server::Server;
use crate::system::PathText as _;

/// Serves these hits as skills.sh and as ClawHub. Returns the variables that lead there.
pub fn directories(skills_sh: Value, clawhub: Value) -> (Server, String) {
    let server = Server::start();
    server.handle(
        "/api/search",
        move |_| json!({"searchType": "fuzzy", "skills": skills_sh}),
    );
    server.handle("/api/v1/search", move |_| json!({"results": clawhub}));
    let variables = format!("SKILLS_API_URL={0} CLAWHUB_REGISTRY={0}", server.url);
    (server, variables)
}

fn listed(name: &str, source: &str, installs: u32) -> Value {
    json!({"id": format!("{source}/{name}"), "skillId": name, "name": name, "source": source, "installs": installs})
}

#[test]
fn own_skills_come_first_and_then_each_directorys_best() {
    let machine = installed();
    let skills_sh = json!([
        listed("tea", "acme/kit", 5),
        listed("chai", "other/pot", 900),
        listed("mint", "other/pot", 7),
        listed("matcha", "tea.example.com", 1),
    ]);
    let mirrored = json!({"slug": "chai", "source": "skills-sh", "summary": "Spices.",
        "install": {"reference": "skills-sh:other/pot/chai"}, "downloads": 900, "score": 1});
    let clawhub = json!([
        {"slug": "oolong", "ownerHandle": "leaf", "summary": "Rolls leaves.", "downloads": 31, "score": 2},
        mirrored,
        {"slug": "bad", "ownerHandle": "leaf", "moderation": {"isSuspicious": true}, "score": 1},
    ]);
    let (server, variables) = directories(skills_sh, clawhub);
    let found = machine.json(0, &format!("{variables} find tea"))["skills"].take();
    assert_eq!(
        column(&found, "id"),
        ["tea", "chai", "oolong", "mint", "matcha"]
    );
    assert_eq!(
        (&found[0]["here"], &found[0]["installs"]),
        (&json!(true), &json!(5))
    );
    assert_eq!(found[1]["description"], "Spices.");
    assert_eq!(
        found[1]["arguments"],
        json!(["github:other/pot", "--skill", "chai"])
    );
    assert_eq!(found[2]["arguments"], json!(["clawhub:leaf/oolong"]));
    assert_eq!(
        found[3]["here"], false,
        "another repository's mint is not ours"
    );
    assert_eq!(found[4]["arguments"][0], "https://tea.example.com");

    let mut requests = server.requests();
    requests.sort();
    assert!(
        requests[0].starts_with("GET /api/search?q=tea&limit=15 "),
        "{requests:?}"
    );
    assert!(requests[1].starts_with("GET /api/v1/search?q=tea&limit=15&nonSuspiciousOnly=true "));
}

#[test]
fn only_find_sends_a_query_and_never_a_secret_or_offline() {
    let machine = installed();
    let (server, variables) = directories(json!([]), json!([]));
    for command in ["search tea", "list", "find tea --offline"] {
        machine.ok(&format!("{variables} {command}")).prints("tea");
    }
    assert_eq!(server.requests(), [""; 0]);
    let token = format!("ghp_{}", "x7Kq9Lm2Zr4Tb8Vn3Wc6Yd1Hf5Jg0Ps4Ae7U");
    machine.ok(&format!("{variables} find rotate {token}"));
    let sent = server.requests().concat();
    assert!(
        sent.contains("rotate") && !sent.contains(&token[4..]),
        "{sent}"
    );
}

#[test]
fn a_directory_that_is_down_is_named_and_the_rest_answer() {
    let machine = with_repository();
    let (server, _) = directories(json!([listed("tea", "acme/kit", 5)]), json!([]));
    let down = Server::start();
    let variables = format!(
        "SKILLS_API_URL={} CLAWHUB_REGISTRY={}",
        server.url, down.url
    );
    let hint = "add github:acme/kit --skill tea --to codex";
    machine
        .ok(&format!("{variables} find tea --to codex"))
        .prints("acme/kit")
        .says("ClawHub did not answer")
        .says(hint);
    machine.all(&[hint]);

    down.handle("/api/search", |_| json!({"skills": "none"}));
    let variables = format!("SKILLS_API_URL={0} CLAWHUB_REGISTRY={0}", down.url);
    let asked = machine.json(1, &format!("{variables} find coffee"))["directories"].take();
    assert!(text(&asked[0]["problem"]).contains("no list of skills"));
}

#[test]
fn a_directory_can_neither_point_at_this_machine_nor_write_to_the_terminal() {
    let sources = [
        "./src",
        "../x",
        "/etc",
        "file:///etc",
        "127.0.0.1",
        "localhost",
        "-x/y",
        "a/b/c",
    ];
    let mut hits = Vec::from(sources.map(|source| listed("tea", source, 1)));
    hits.extend([listed("--force", "a/b", 1), json!(7), json!({"name": 3})]);
    let clawhub = json!([{"slug": "pot", "summary": "\u{1b}[2Jwipe\nline", "downloads": -1}]);
    let (_server, variables) = directories(hits.into(), clawhub);
    let run = Machine::new()
        .ok(&format!("{variables} find tea"))
        .prints("wipe line");
    assert!(
        run.stdout.lines().count() == 2 && !run.stdout.contains('\u{1b}'),
        "{}",
        run.stdout
    );
}

#[test]
fn the_marketplaces_that_claude_code_knows_are_searched_here() {
    let machine = Machine::new();
    for skill in ["green-tea", "coffee"] {
        machine.skill(&format!("market/skills/{skill}"), "one");
    }
    let list = json!({"name": "shop", "plugins": [
        {"name": "beans", "source": "./", "strict": false, "skills": ["./skills/coffee"]},
        {"name": "leaves", "source": "./", "strict": false, "skills": ["./skills/green-tea"]},
        {"name": "kettle", "description": "Boils water for tea.", "source": {"source": "github", "repo": "a/b"}},
    ]});
    machine.write("market/.claude-plugin/marketplace.json", list.to_string());
    let known = json!({"shop": {"installLocation": machine.path("market").with_slashes()}});
    machine.write(
        "user/.claude/plugins/known_marketplaces.json",
        known.to_string(),
    );

    let found = machine.json(0, "find tea --offline")["skills"].take();
    assert_eq!(column(&found, "source"), ["leaves@shop", "kettle@shop"]);
    machine.ok("add leaves@shop --skill green-tea --to codex --yes");
    let found = machine.json(0, "find tea --offline")["skills"].take();
    assert_eq!(
        (found.as_array().unwrap().len(), &found[0]["here"]),
        (2, &json!(true))
    );
}
