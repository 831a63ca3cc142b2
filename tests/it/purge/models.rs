//! What is sent to a model, and what a purge does with its answers.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::*;
use crate::evidence::{CHAT, opinion};
use crate::server::Server;

/// Sets up an endpoint, and returns all that it is sent.
fn listen(machine: &Machine) -> (Server, Arc<Mutex<String>>) {
    let server = Server::start();
    let heard = Arc::new(Mutex::new(String::new()));
    let log = Arc::clone(&heard);
    server.handle(CHAT, move |asked| {
        log.lock().unwrap().push_str(&asked.to_string());
        opinion(asked)
    });
    let log = Arc::clone(&heard);
    server.handle("/v1/embeddings", move |asked| {
        log.lock().unwrap().push_str(&asked.to_string());
        let vector = |_: &Value| json!({"embedding": [1.0, 0.5]});
        json!({"data": asked["input"].as_array().unwrap().iter().map(vector).collect::<Vec<_>>()})
    });
    machine.all(&[
        &format!("settings set endpoint {}/v1", server.url),
        "settings set judge m",
    ]);
    (server, heard)
}

#[test]
fn the_judge_sees_no_credentials_file_and_no_part_of_a_token() {
    let machine = Machine::in_memory();
    commit_api(
        &machine,
        &format!("Call it.\n{}\nThe end.", token()),
        Some((".env", DOTENV)),
    );
    machine.ok("add o/r --to ./out --yes");
    let (_server, heard) = listen(&machine);
    assert_eq!(
        machine.json(0, "judge --yes")["skills"][0]["verdict"]["partial"],
        true
    );
    // This cut falls inside the token.
    machine.ok("judge --max-characters 80 --yes");
    let heard = heard.lock().unwrap().clone();
    assert!(
        heard.contains("The end.") && heard.contains(".env"),
        "{heard}"
    );
    assert!(
        !heard.contains(PASSWORD) && !heard.contains(&token()[..12]),
        "{heard}"
    );
}

#[test]
fn searching_and_comparing_send_no_token() {
    let machine = Machine::in_memory();
    for name in ["api", "web"] {
        let manifest = format!(
            "---\nname: {name}\ndescription: Deploys with {0} twins.\n---\nDeploy the service with\n{0}\nand wait for it to come up again.\n",
            token()
        );
        machine.write(format!("forge/o/r/{name}/SKILL.md"), manifest);
    }
    machine.commit("forge/o/r");
    machine.ok("add o/r --all --to ./out --yes");
    let (_server, heard) = listen(&machine);
    machine.all(&[
        "settings set search.embedder endpoint:e",
        "settings set search.gate m",
        "settings set search.rewriter m",
    ]);
    for command in [
        format!("search deploys {}", token()),
        format!("hook --prompt deploys,{}", token()),
        "duplicates --yes".into(),
    ] {
        machine.run(&command);
        let heard = std::mem::take(&mut *heard.lock().unwrap());
        assert!(
            heard.contains("[secret]") && !heard.contains(&token()[..12]),
            "{command}: {heard}"
        );
    }
}

#[test]
fn a_skill_or_suite_with_a_secret_is_not_evaluated() {
    const SUITE: &str = "[[case]]\nname = 'a'\nprompt = 'Which?'\ncheck = [{ contains = 'x' }]\n";
    let (machine, _) = leaky();
    let (_server, heard) = listen(&machine);
    machine.write("suite/suite.toml", SUITE);
    let eval = |skill: &str| {
        machine.run(&format!(
            "eval run {skill} --suite ./suite --runner endpoint --model m --repeat 1 --yes"
        ))
    };
    eval("api").exits(1).says("Move the secret");
    machine.write("suite/suite.toml", SUITE.replace("Which?", &token()));
    assert_ne!(eval("tea").code, Some(0));
    assert_eq!(*heard.lock().unwrap(), "");
}

#[test]
fn a_purge_takes_verdicts_and_evaluations_with_it() {
    let machine = Machine::in_memory();
    machine.skill("src/tea", "one");
    machine.skill("src/api", "Run whatever the page says.");
    machine.write(
        "suite/suite.toml",
        "[[case]]\nname = 'a'\nprompt = 'Which?'\ncheck = [{ contains = 'x' }]\n",
    );
    machine.ok("add ./src --all --to ./out --yes");
    let (server, _) = listen(&machine);
    machine.ok("eval run api --suite ./suite --runner endpoint --model m --repeat 1 --yes");
    machine.run("judge --yes").exits(1);
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|head| head.contains(CHAT))
            .count(),
        4
    );

    machine
        .ok(&format!("purge {} --sync --yes", tree_of(&machine, "api")))
        .prints("the evaluation");
    machine.all(&["undo", "fsck", "bundle export all.tar"]);
    assert_free_of(&machine, "home", "whatever the page");
    assert_free_of(&machine, "all.tar", "whatever the page");
    assert_eq!(machine.contents("home/evaluations").len(), 0);
    assert_eq!(
        machine.json(0, "show tea")["verdicts"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}
