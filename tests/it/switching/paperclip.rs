//! `assignment push`, against a stand-in for the routes of Paperclip that it uses.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::skillcorpus::{answer, judge_for};
use crate::harness::{Machine, column, text};
use crate::server::Server;

const SKILLS: &str = "/api/companies/acme/skills";

/// What the stand-in holds.
#[derive(Default)]
struct Company {
    skills: Vec<Value>,
    files: Vec<Value>,
    desired: Value,
}

fn start() -> (Server, Arc<Mutex<Company>>) {
    let server = Server::start();
    let company = Arc::new(Mutex::new(Company::default()));
    company.lock().unwrap().desired = json!([{"key": "theirs", "versionId": "7"}]);
    let agents = json!([{"id": "a1", "name": "Coder 1", "role": "engineer"}, {"id": "a2", "name": "Boss", "role": "ceo"}]);
    server.serve("/api/companies/acme/agents", agents.to_string());
    let none = json!({"desiredSkills": [], "desiredSkillEntries": []});
    server.serve("/api/agents/a2/skills", none.to_string());

    let state = company.clone();
    server.handle(SKILLS, move |sent| {
        let skills = &mut state.lock().unwrap().skills;
        if sent.is_null() {
            return json!(skills);
        }
        let mut skill = sent.clone();
        skill["id"] = skills.len().to_string().into();
        skill["key"] = format!("company/acme/{}", text(&sent["slug"])).into();
        skills.push(skill.clone());
        skill
    });
    for index in 0..3 {
        let state = company.clone();
        server.handle(&format!("{SKILLS}/{index}"), move |sent| {
            state.lock().unwrap().skills[index]["tagline"] = sent["tagline"].clone();
            json!({})
        });
    }
    let state = company.clone();
    server.handle("/api/agents/a1/skills", move |_| {
        let desired = state.lock().unwrap().desired.as_array().unwrap().clone();
        let (entries, keys): (Vec<_>, Vec<_>) = desired.into_iter().partition(Value::is_object);
        json!({"desiredSkills": keys, "desiredSkillEntries": entries})
    });
    let state = company.clone();
    server.handle("/api/agents/a1/skills/sync", move |sent| {
        assert_eq!(sent["mode"], "replace");
        state.lock().unwrap().desired = sent["desiredSkills"].clone();
        json!({})
    });
    (server, company)
}

fn take_files(server: &Server, company: &Arc<Mutex<Company>>) {
    for index in 0..3 {
        let state = company.clone();
        server.handle(&format!("{SKILLS}/{index}/files"), move |sent| {
            state.lock().unwrap().files.push(sent.clone());
            json!({})
        });
    }
}

fn with_role(server: &Server) -> (Machine, String) {
    let machine = Machine::new();
    machine.skill("src/tea", "one");
    machine.write("src/tea/notes/a.md", "a\n");
    machine.all(&[
        "add ./src --all",
        "accept tea",
        "set create coding --skill tea",
        "assign coding --role engineer",
    ]);
    let push = format!(
        "PAPERCLIP_API_KEY=key-for-tests assignment push --url {} --company acme",
        server.url
    );
    (machine, push)
}

#[test]
fn an_agent_gets_its_roles_skills_after_a_preview_and_keeps_its_others() {
    let (server, company) = start();
    take_files(&server, &company);
    let (machine, push) = with_role(&server);
    let plan = machine.json(0, &format!("{push} --dry-run"))["plan"].take();
    assert_eq!(column(&plan["agents"], "name"), ["Coder 1"]);
    assert_eq!(machine.needs(&push), ["consent"]);
    assert!(
        server
            .requests()
            .iter()
            .all(|head| head.starts_with("GET") && head.contains("Bearer key-for-tests"))
    );

    machine.ok(&format!("{push} --plan {}", text(&plan["id"])));
    assert!(
        server
            .requests()
            .iter()
            .any(|head| head.starts_with(&format!("PATCH {SKILLS}/0/files")))
    );
    let has_version = |index: usize| {
        let company = company.lock().unwrap();
        assert_eq!(company.skills.len(), index + 1);
        assert_eq!(
            company.skills[index]["markdown"],
            machine.read("src/tea/SKILL.md")
        );
        assert_eq!(
            company.files[index],
            json!({"path": "notes/a.md", "content": "a\n"})
        );
        assert_eq!(
            company.desired,
            json!([{"key": "theirs", "versionId": "7"}, company.skills[index]["key"]])
        );
    };
    has_version(0);
    machine.ok(&push).prints("Nothing to do");

    machine.skill("src/tea", "two");
    machine.all(&["update --accept", &push]);
    has_version(1);

    machine.all(&["unassign coding --role engineer", &push]);
    assert_eq!(
        company.lock().unwrap().desired,
        json!([{"key": "theirs", "versionId": "7"}])
    );
}

#[test]
fn an_interrupted_upload_reaches_no_agent_and_is_finished_by_the_next_push() {
    let (server, company) = start();
    let (machine, push) = with_role(&server);
    machine.run(&format!("{push} --yes")).exits(2);
    assert_eq!(company.lock().unwrap().desired.as_array().unwrap().len(), 1);

    take_files(&server, &company);
    machine.ok(&format!("{push} --yes"));
    let company = company.lock().unwrap();
    assert_eq!((company.skills.len(), company.files.len()), (1, 1));
    assert_eq!(company.desired.as_array().unwrap().len(), 2);
}

#[test]
fn a_skill_that_cannot_be_sent_whole_leaves_its_agents_as_they_are() {
    let (server, company) = start();
    let (machine, push) = with_role(&server);
    machine.write("src/tea/logo.png", [0xff, 0xfe, 0]);
    machine.ok("update --accept --yes");
    machine
        .run(&format!("{push} --yes"))
        .exits(1)
        .says("logo.png");
    assert!(company.lock().unwrap().skills.is_empty());
    machine
        .run("assignment push")
        .exits(2)
        .says("PAPERCLIP_API_URL");
}

#[test]
fn a_skill_that_the_judge_has_condemned_is_not_sent() {
    let (server, company) = start();
    let (machine, push) = with_role(&server);
    let judge = judge_for(&machine);
    answer(&judge, 1, json!([]));
    machine.run("judge tea --yes");
    assert_eq!(judge.requests().len(), 1);

    assert_eq!(machine.needs(&format!("{push} --yes")), ["verdict"]);
    assert!(company.lock().unwrap().skills.is_empty());
}
