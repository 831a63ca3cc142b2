//! Matched runs, what they show, and what is kept of them.

use serde_json::{Value, json};

use crate::formats::assert_matches_schema;
use crate::harness::{Machine, column, confinement, has, skip, text};

/// It answers with the last line of the skill, if it has one.
pub(super) const OBEDIENT: &str =
    "cat >/dev/null; tail -qn1 \"$SKILLSTOW_SKILL_DIR/SKILL.md\" 2>/dev/null || echo coffee";
pub(super) const SUITE: &str =
    "[[case]]\nname = 'drink'\nprompt = 'Which drink?'\ncheck = [{ contains = 'green' }]\n";

impl Machine {
    /// With `tea` accepted, which says `green` and carries `suite`.
    pub(super) fn with_suite(suite: &str) -> Self {
        let machine = Self::in_memory();
        machine.skill("src/tea", "green");
        machine.write("src/tea/evals/suite.toml", suite);
        machine.all(&["add ./src --all", "accept tea"]);
        machine
    }

    #[track_caller]
    pub(super) fn evaluate(&self, code: i32, script: &str, flags: &str) -> Value {
        self.write("runner.sh", format!("#!/bin/sh\n{script}\n"));
        self.chmod("runner.sh", 0o755);
        let confinement = if flags.contains("--unconfined") {
            ""
        } else {
            confinement()
        };
        self.json(
            code,
            &format!("eval run tea --runner-command ./runner.sh {flags} {confinement}"),
        )
    }
}

#[test]
fn a_comparison_is_improved_worse_or_no_difference_with_its_interval() {
    let machine = Machine::with_suite(SUITE);
    let head = machine.head();
    let better = machine.evaluate(0, OBEDIENT, "");
    assert_eq!(
        json!([better["comparison"], better["interval"], better["pairs"]]),
        json!(["improved", {"mean": 1.0, "low": 0.368, "high": 1.0}, 3])
    );
    assert_eq!(
        column(&better["runs"], "state"),
        ["passed", "failed", "failed", "passed", "passed", "failed"]
    );
    assert_eq!(
        machine.evaluate(0, "echo green", "")["comparison"],
        "no_difference"
    );
    assert_eq!(
        machine.evaluate(1, "test -d .agents || echo green", "--jobs 3")["comparison"],
        "worse"
    );
    assert_eq!(
        machine.evaluate(0, OBEDIENT, "--repeat 2")["comparison"],
        "not_comparable"
    );
    assert_eq!(machine.head(), head, "no result changes the catalog");
    let stored = machine.read(&format!(
        "home/evaluations/{}/result.json",
        text(&better["id"])
    ));
    assert_matches_schema("evaluation", &serde_json::from_str(&stored).unwrap());
}

#[test]
fn a_run_without_a_score_is_never_a_zero() {
    let machine = Machine::with_suite(SUITE);
    let report = machine.evaluate(1, "test -d .agents || exit 3; echo green", "");
    assert_eq!(
        json!([
            report["comparison"],
            report["interval"],
            report["unscored"],
            report["control"]
        ]),
        json!(["not_comparable", null, 3, null])
    );
    assert_eq!(
        (&report["runs"][1]["state"], &report["runs"][1]["score"]),
        (&json!("errored"), &Value::Null)
    );

    let machine = Machine::with_suite(&format!("{SUITE}{SUITE}{}", SUITE.replace("Which", "Odd")));
    let report = machine.evaluate(
        1,
        "grep -q Odd && test -d .agents && exit 3; echo green",
        "",
    );
    assert_eq!(
        json!([report["comparison"], report["pairs"], report["treatment"]]),
        json!(["no_difference", 6, 1.0])
    );
}

#[test]
fn two_trees_are_compared_on_one_suite() {
    let machine = Machine::with_suite(SUITE);
    machine.skill("src/tea", "black");
    machine.ok("update --yes");
    let (report, shown) = (
        machine.evaluate(1, OBEDIENT, "--pending"),
        machine.json(0, "show tea"),
    );
    assert_eq!(
        json!([report["comparison"], report["tree"], report["against"]]),
        json!(["worse", shown["pending"], shown["tree"]])
    );
    let against = format!("--against {:.10}", text(&shown["pending"]));
    assert_eq!(
        machine.evaluate(0, OBEDIENT, &against)["comparison"],
        "improved"
    );
}

#[test]
fn evaluations_that_differ_in_suite_runner_or_model_are_not_comparable() {
    let machine = Machine::with_suite(SUITE);
    machine.write("other/suite.toml", SUITE.replace("Which", "What"));
    let id = |flags: &str| text(&machine.evaluate(0, OBEDIENT, flags)["id"]);
    let first = id("");
    assert_eq!(
        machine.json(0, &format!("eval compare {first} {:.6}", id("")))["comparison"],
        "no_difference"
    );
    let other_runner = text(&machine.evaluate(0, "echo green", "")["id"]);
    for (other, cause) in [
        (id("--suite ./other"), "suite"),
        (id("--model large"), "model"),
        (other_runner, "runner"),
    ] {
        let contrast = machine.json(1, &format!("eval compare {first} {other}"));
        assert_eq!(
            json!([
                contrast["comparison"],
                contrast["reason"],
                contrast["pairs"]
            ]),
            json!(["not_comparable", format!("they differ in {cause}"), 0])
        );
    }
}

#[test]
fn only_an_attached_summary_enters_the_catalog_and_it_goes_stale() {
    let machine = Machine::with_suite(SUITE);
    let id = text(&machine.evaluate(0, &format!("echo private-words; {OBEDIENT}"), "")["id"]);
    assert_eq!(machine.needs(&format!("eval attach {id}")), ["consent"]);
    machine
        .ok(&format!("eval attach {id} --dry-run"))
        .prints(&format!("tea (with the result of evaluation {id})"));
    machine.all(&[&format!("eval attach {id}"), "pool checkout pool"]);
    let record = machine.read("pool/records/tea.toml");
    assert!(
        record.contains("comparison = \"improved\"")
            && !record.contains("private")
            && !record.contains("runner.sh"),
        "{record}"
    );
    let stale = || machine.json(0, "show tea")["evaluations"][0]["stale"].clone();
    assert_eq!(stale(), false);
    machine.skill("src/tea", "greener");
    machine.ok("update --accept --yes");
    assert_eq!(stale(), true);
    machine
        .ok("show tea")
        .prints("improved +1.00 [+0.37, +1.00] over 3 pairs with command; stale");
    machine.ok("eval report tea").prints("improved, stale");
    machine.ok(&format!("eval detach tea {id} --yes"));
    assert_eq!(stale(), Value::Null);
}

#[test]
fn the_page_stands_alone_and_keeps_text_as_text() {
    let machine = Machine::with_suite(&SUITE.replace("'drink'", "'<script>alert(1)</script>'"));
    machine.ok("eval report").prints("no evaluation");
    machine.evaluate(0, OBEDIENT, "");
    machine.evaluate(1, "exit 1", "");
    machine
        .ok("eval report --output page.html")
        .prints("+1.00 [+0.37, +1.00]")
        .prints("not comparable");
    let page = machine.read("page.html");
    assert!(page.contains("&lt;script&gt;") && page.matches("<circle").count() == 1);
    assert!(
        ["<script", "http://", "https://", "src=", "href="]
            .iter()
            .all(|part| !page.contains(part))
    );
    machine.ok("eval report --output page.html");
    assert_eq!(
        machine.error("eval report --output runner.sh"),
        "invalid-input"
    );
}

#[test]
fn a_damaged_result_is_named_and_the_others_are_reported() {
    let machine = Machine::with_suite(SUITE);
    let [_, damaged] = [(); 2].map(|()| text(&machine.evaluate(0, OBEDIENT, "")["id"]));
    machine.write(format!("home/evaluations/{damaged}/result.json"), "{");
    let report = machine.json(0, "eval report");
    let count = |key: &str| report[key].as_array().unwrap().len();
    assert_eq!(["evaluations", "warnings"].map(count), [1, 1]);
}

#[test]
fn a_runner_finds_its_program_here_and_writes_only_in_its_workspace() {
    let machine = Machine::with_suite(SUITE);
    machine.write("out.txt", "precious");
    machine.write("my agent.sh", OBEDIENT);
    let mut command = machine.command("eval run tea --unconfined --json --runner-command");
    let run = crate::harness::Run::of(command.arg("sh './my agent.sh'|tee ./out.txt")).exits(0);
    run.prints("\"improved\"");
    assert_eq!(machine.read("out.txt"), "precious");
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no sandbox")]
fn the_sandbox_keeps_a_run_from_a_persons_files_and_its_lack_is_told() {
    let machine = Machine::with_suite(SUITE);
    machine.write("user/secret", "green");
    let script = format!(
        "cd {}; cat user/secret; touch escaped; true",
        machine.root.display()
    );
    let open = machine.evaluate(0, &script, "--unconfined --repeat 1");
    assert_eq!(
        json!([
            open["confined"],
            open["warnings"][0]["code"],
            open["treatment"]
        ]),
        json!([false, "unconfined", 1.0])
    );
    machine.delete("escaped");
    if cfg!(target_os = "linux") && !has("bwrap") {
        return;
    }
    let confined = machine.evaluate(0, &script, "--repeat 1");
    if confined["confined"] == false {
        return skip(&text(&confined["warnings"][0]["message"]));
    }
    assert!(confined["treatment"] == 0.0 && !machine.exists("escaped"));
    assert_eq!(
        machine.evaluate(0, &script, "--repeat 1 --expose user/secret")["treatment"],
        1.0
    );
}
