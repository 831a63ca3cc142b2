//! The formats of suites, their checks, and where they are kept.

use serde_json::{Value, json};

use super::trials::{OBEDIENT, SUITE};
use super::{CHAT, question, reply};
use crate::harness::{Machine, column};
use crate::server::Server;

fn passed(run: &Value) -> Vec<bool> {
    run["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| check["passed"] == true)
        .collect()
}

#[test]
#[cfg_attr(windows, ignore = "its runner makes a link and a pipe")]
fn checks_read_the_answer_files_and_commands_which_need_their_own_consent() {
    let checks = [
        ("contains = 'Do it'", true),
        ("lacks = 'Do it'", false),
        ("matches = '(?i)^\\w+ IT$'", true),
        ("file = 'out/sum.txt', equals = '1,2'", true),
        ("file = 'out', exists = true", true),
        ("file = 'nothing', exists = false", true),
        ("file = 'nothing', lacks = 'x'", false),
        ("file = 'link', exists = true", false),
        ("file = 'pipe', contains = 'x'", false),
        ("command = 'grep -q Do && test -s out/sum.txt'", true),
        ("command = 'false'", false),
    ];
    let written = checks.map(|(check, _)| format!("{{ {check} }}")).join(", ");
    let machine = Machine::with_suite(&format!(
        "[[case]]\nprompt = 'Do it'\nfiles = ['data']\ncheck = [{written}]\n"
    ));
    machine.write("src/tea/evals/data/a.csv", "1,2\r\n");
    machine.ok("update --accept --yes");
    let script = "cat; mkdir out; cp data/a.csv out/sum.txt; ln -s /etc/passwd link; mkfifo pipe";
    assert_eq!(
        column(&machine.evaluate(1, script, "--yes")["needs"], "code"),
        ["commands"]
    );
    assert_eq!(machine.evaluate(0, script, "--dry-run")["planned_runs"], 6);
    assert!(!machine.exists("home/evaluations"));
    let run = &machine.evaluate(0, script, "--allow-commands --repeat 1")["runs"][0];
    assert_eq!(
        (passed(run), &run["score"]),
        (checks.map(|(_, passes)| passes).into(), &json!(0.545))
    );
}

#[test]
fn both_dialects_are_graded_by_a_model_and_bear_no_score_without_one() {
    for key in ["assertions", "expectations"] {
        let (machine, server) = (Machine::in_memory(), Server::start());
        machine.skill("src/tea", "green");
        machine.write("src/tea/evals/files/menu.txt", "Oolong");
        let case = json!({"id": 7, "prompt": "Which?", "expected_output": "Tea", "files": ["evals/files/menu.txt"], key: ["It is green", "It is short"]});
        machine.write(
            "src/tea/evals/evals.json",
            format!("\u{feff}{}", json!({"skill_name": "tea", "evals": [case]})),
        );
        machine.ok("add ./src --all --yes");
        let ungraded = machine.evaluate(1, OBEDIENT, "");
        assert_eq!(
            json!([ungraded["comparison"], ungraded["runs"][0]["state"]]),
            json!(["not_comparable", "errored"])
        );

        server.handle(CHAT, |asked| {
            let seen: Value = serde_json::from_str(&question(asked)).unwrap();
            assert_eq!(
                seen["files"],
                json!([{"path": "evals/files/menu.txt", "text": "Oolong"}])
            );
            reply(&json!({"holds": [seen["answer"] == "green\n", true]}).to_string())
        });
        let flags = format!("--grader small --endpoint {}/v1", server.url);
        let graded = machine.evaluate(0, OBEDIENT, &flags);
        assert_eq!(
            json!([
                graded["comparison"],
                graded["control"],
                graded["runs"][0]["case"]
            ]),
            json!(["improved", 0.5, "7"])
        );
        server.handle(CHAT, |_| reply("{\"holds\": [true]}"));
        assert_eq!(machine.evaluate(1, OBEDIENT, &flags)["pairs"], 0);
    }
}

#[test]
fn triggers_are_run_only_with_a_skill_and_scored_only_if_the_runner_tells() {
    let machine = Machine::with_suite("");
    let cases = json!([{"query": "tea please", "should_trigger": true}, {"query": "a tea towel", "should_trigger": false}]);
    machine.write("triggers.json", cases.to_string());
    let told = machine.evaluate(
        0,
        "grep -q tea && echo yes >$SKILLSTOW_USED_FILE",
        "--suite ./triggers.json",
    );
    assert_eq!(
        json!([told["triggers"], told["comparison"]]),
        json!([0.5, "not_comparable"])
    );
    assert_eq!(column(&told["runs"], "arm"), ["treatment"; 6]);
    assert_eq!(
        machine.evaluate(1, "true", "--suite ./triggers.json")["triggers"],
        Value::Null
    );
}

#[test]
fn a_suite_in_the_catalog_is_edited_without_changing_the_skill() {
    let machine = Machine::with_suite(SUITE);
    let tree = machine.json(0, "show tea")["tree"].take();
    let own = machine.evaluate(0, OBEDIENT, "");
    machine.write("mine/suite.toml", SUITE);
    machine.all(&[
        "eval suite add drinks ./mine",
        "record edit tea --suite drinks",
        "pool checkout pool",
    ]);
    assert_eq!(
        machine.evaluate(0, OBEDIENT, "")["suite"],
        own["suite"],
        "the same cases are the same suite"
    );
    machine.write(
        "pool/suites/drinks/suite.toml",
        SUITE.replace("green", "coffee"),
    );
    machine.all(&["commit", "gc", "fsck"]);
    assert_eq!(machine.evaluate(1, OBEDIENT, "")["comparison"], "worse");
    assert_eq!(machine.json(0, "show tea")["tree"], tree);
    machine.ok("eval suite list").prints("drinks  1 case");
    machine.ok("eval suite remove drinks --yes");
    assert_eq!(machine.evaluate(0, OBEDIENT, "")["suite"], own["suite"]);
}

#[test]
fn a_faulty_suite_is_named_and_nothing_runs() {
    let machine = Machine::with_suite(SUITE);
    machine.write("secret.txt", "Mine.");
    machine.write("bad/.claude/settings.json", "{}");
    let with_file = |path: &str| SUITE.replace("check", &format!("files = ['{path}']\ncheck"));
    for (suite, cause) in [
        (with_file("../secret.txt"), "outside it"),
        (with_file("/etc/passwd"), "outside it"),
        (with_file("missing.txt"), "does not have"),
        (with_file(".claude"), "would configure"),
        (
            SUITE.replace("contains", "file = '../x', contains"),
            "outside it",
        ),
        (SUITE.replace("contains", "contain"), "unknown field"),
        (
            SUITE.replace("contains = 'green'", "matches = '('"),
            "unclosed group",
        ),
        (
            SUITE.replace("contains", "lacks = 'x', contains"),
            "exactly one",
        ),
        (SUITE.replace("{ contains = 'green' }", ""), "either"),
        (SUITE.replace("Which drink?", " "), "no prompt"),
        (String::new(), "no case"),
    ] {
        machine.write("bad/suite.toml", suite);
        machine
            .run("eval run tea --runner-command true --suite ./bad")
            .exits(2)
            .says(cause);
        machine
            .run("eval suite add bad ./bad --yes")
            .exits(2)
            .says(cause);
    }
    machine.write("bad/suite.toml", with_file("link"));
    machine.link("bad/link", "../secret.txt");
    machine
        .run("eval run tea --runner-command true --suite ./bad")
        .exits(2)
        .says("link");
    assert!(!machine.exists("home/evaluations"));
}

#[test]
fn a_mistyped_key_is_refused_and_another_tools_key_is_not() {
    for (key, code) in [("assertion", 2), ("expected_skill", 0)] {
        let machine = Machine::new();
        machine.skill("src/tea", "green");
        let case = json!({"prompt": "Which?", key: ["It is green"]});
        machine.write(
            "src/tea/evals/evals.json",
            json!({"evals": [case]}).to_string(),
        );
        machine.ok("add ./src --all --yes");
        let run = machine
            .run("eval run tea --runner-command true --dry-run")
            .exits(code);
        assert_eq!(run.stderr.contains("write `assertions`"), code == 2);
    }
}
