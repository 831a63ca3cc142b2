//! Whose a value is, and how it reaches commands and environment files.

use super::GO;
use crate::harness::{Machine, Run};

fn offer_token_skill(machine: &Machine, name: &str, key: &str) {
    let setting = format!("{key}={{{{token}}}}");
    machine.offer(
        name,
        &[("prompt token secret", "Token?"), ("env-set", &setting)],
    );
}

/// Applies a skill with a value that may hold spaces.
fn apply_with(machine: &Machine, skill: &str, value: &str) -> Run {
    let mut command = machine.command(&format!("@app recipe apply {skill} {GO} --value"));
    Run::of(command.arg(format!("v={value}")))
}

#[test]
fn a_bare_name_that_two_skills_ask_for_is_refused() {
    let machine = Machine::with_project();
    offer_token_skill(&machine, "add-chat", "CHAT");
    offer_token_skill(&machine, "add-mail", "MAIL");
    let apply = "recipe apply add-chat add-mail --yes";
    for command in [
        format!("@app {apply} --value token=for-chat"),
        format!("@app SKILLSTOW_VALUE_TOKEN=for-chat {apply}"),
    ] {
        let run = machine
            .run(&command)
            .exits(1)
            .says("--value add-mail.token=VALUE");
        assert!(!run.stderr.contains("for-chat") && !machine.exists("app/.env"));
    }

    let run = machine
        .run(&format!("@app {apply} --value add-chat.token=for-chat"))
        .exits(1);
    assert!(
        !run.says("`add-mail.token` is needed")
            .stderr
            .contains("for-chat")
    );

    machine.ok(&format!(
        "@app SKILLSTOW_VALUE_ADD_MAIL__TOKEN=for-mail {apply} --value add-chat.token=for-chat"
    ));
    assert_eq!(machine.read("app/.env"), "CHAT=for-chat\nMAIL=for-mail\n");
}

#[test]
fn a_bare_name_does_not_reach_a_skill_that_was_applied_earlier() {
    let machine = Machine::with_project();
    let steps = [
        ("prompt token validate:^chat-", "Token?"),
        ("env-set", "CHAT={{token}}"),
    ];
    machine.offer("add-chat", &steps);
    offer_token_skill(&machine, "add-mail", "MAIL");
    machine.ok("@app recipe apply add-chat --yes --value token=chat-1");
    // Without its records, the first skill's steps are gone through again to find its edits.
    machine.delete("app/.skillstow");
    machine.ok("@app recipe apply add-mail --yes --value token=chat-of-mail");
    assert!(
        !machine
            .read("app/.skillstow/recipes.json")
            .contains("chat-of-mail")
    );
    assert_eq!(machine.applied(), ["add-chat:applied", "add-mail:applied"]);
}

#[test]
fn a_here_document_gets_the_value_and_keeps_its_layout() {
    let machine = Machine::with_project();
    let commands = "cat >a <<EOF\nserver:\n\n  name: {{v}}\nEOF\ncat >b <<'EOF'\n$HOME={{v}}\nEOF";
    machine.offer("write", &[("prompt v", "V?"), ("run", commands)]);
    apply_with(&machine, "write", "it's $(x)").exits(0);
    assert_eq!(machine.read("app/a"), "server:\n\n  name: it's $(x)\n");
    assert_eq!(machine.read("app/b"), "$HOME=it's $(x)\n");
}

#[test]
fn a_value_that_would_be_code_is_refused_before_any_command_runs() {
    let machine = Machine::with_project();
    let commands = "touch ../started\necho $(( {{v}} + 1 )) >sum";
    machine.offer("sum", &[("prompt v", "V?"), ("run", commands)]);
    apply_with(&machine, "sum", "a[$(touch ../ran)]")
        .exits(1)
        .says("not a whole number");
    assert!(!machine.exists("started") && !machine.exists("ran"));
    apply_with(&machine, "sum", "7").exits(0);
    assert_eq!(machine.read("app/sum"), "8\n");
}

#[test]
fn an_environment_file_gives_the_value_back() {
    let machine = Machine::with_project();
    let steps = [
        ("prompt v secret", "V?"),
        ("env-set", "A={{v}}"),
        ("append to:.env", "B=\"{{v}}\""),
    ];
    machine.offer("env", &steps);
    for value in [
        "pa$sword #1",
        "it's `not`",
        "\"`touch ran`\" $(touch ran)",
        "it's ~ ; x",
    ] {
        let run = apply_with(&machine, "env", value);
        if value == "it's `not`" {
            run.exits(1).says("write `A` into that file yourself");
            assert!(!machine.exists("app/.env"));
            continue;
        }
        run.exits(0);
        let mut shell = machine.program("sh");
        shell
            .args(["-c", ". ./.env; printf %s \"$A|$B\""])
            .current_dir(machine.path("app"));
        assert_eq!(
            Run::of(&mut shell).exits(0).stdout,
            format!("{value}|{value}")
        );
        assert!(
            !apply_with(&machine, "env", value)
                .exits(0)
                .stderr
                .contains("another value")
        );
        machine.ok("@app recipe remove env --yes");
        assert!(!machine.exists("app/.env") && !machine.exists("app/ran"));
    }
}

#[test]
fn a_pattern_that_looks_around_validates_answers_and_output() {
    let machine = Machine::with_project();
    machine.offer(
        "port",
        &[
            ("prompt v validate:^(?!0)[0-9]+$", "Port?"),
            ("run capture:next validate:^(?!81)", "echo $(( {{v}} + 1 ))"),
            ("append to:NOTES", "{{next}}"),
        ],
    );
    apply_with(&machine, "port", "080")
        .exits(1)
        .says("does not match");
    apply_with(&machine, "port", "80")
        .exits(1)
        .says("no fitting `next`");
    apply_with(&machine, "port", "90").exits(0);
    assert_eq!(machine.read("app/NOTES"), "91\n");
}

#[test]
fn a_command_that_leaves_a_value_unquoted_in_an_environment_file_is_taken_back() {
    let machine = Machine::with_project();
    machine.write("app/.env", "OLD=1\n");
    let commands = [
        "echo K={{v}} >>.env",
        r#"echo "K={{v}}" >>"$PWD/.env""#,
        r#"F=.env; echo "K={{v}}" >>$F"#,
        "V={{v}}; echo K=$V >>.env",
        r#"echo "K={{v}}" >>tmp; mv tmp .env"#,
        r#"echo "K=\"x '{{v}}'\"" >>.env"#,
        r#"echo "K='a'{{v}}'b'" >>.env"#,
        "echo K={{v}} >staged\nmv staged .env",
        "mkdir api; echo K={{v}} | tee api/.env",
    ];
    for (number, command) in commands.into_iter().enumerate() {
        let skill = format!("print-{number}");
        machine.offer(&skill, &[("prompt v", "V?"), ("run", command)]);
        let run = apply_with(&machine, &skill, "$(touch ran)").exits(1);
        let run = run
            .says("the value `v` into")
            .says(".env` without")
            .says("nc:env-set");
        assert!(!run.stderr.contains("touch ran"), "{command}");
        assert_eq!(machine.read("app/.env"), "OLD=1\n", "{command}");
        assert!(!machine.exists("app/api/.env"));
    }
}

#[test]
fn an_unquoted_value_is_taken_out_of_files_that_no_snapshot_covers() {
    let machine = Machine::with_project();
    machine.write("shared", "OLD=1\n");
    machine.link("app/.env", "../shared");
    let commands = [
        "echo K={{v}} >>.env",
        "mkdir a; touch a/.env\necho K={{v}} >>a/.env",
        "mkdir b; echo K={{v}} >b/.env; false",
    ];
    for (number, command) in commands.into_iter().enumerate() {
        let skill = format!("print-{number}");
        machine.offer(&skill, &[("prompt v", "V?"), ("run", command)]);
        apply_with(&machine, &skill, "$(touch ran)").exits(1);
    }
    assert_eq!(machine.read("shared"), "OLD=1\n");
    assert_eq!(machine.read("app/a/.env"), "");
    assert!(!machine.exists("app/b/.env"));
}

#[test]
fn a_command_may_quote_a_value_itself_or_keep_it_out_of_environment_files() {
    let machine = Machine::with_project();
    // A line that was there before is not the command's doing.
    machine.write("app/.env", "OLD=a b\n");
    let commands = [
        "cat >>.env <<EOF\nA=\"{{v}}\"\nEOF",
        "cat >>.env <<'EOF'\nB='{{v}}' # why\nEOF",
        r#"printf "C='%s'\n" {{v}} >>.env"#,
        r#"echo "Hello {{v}}"; echo D=1 >>.env"#,
        "mkdir node_modules; echo E={{v}} >node_modules/.env",
    ];
    machine.offer(
        "print",
        &[("prompt v", "V?"), ("run", &commands.join("\n"))],
    );
    apply_with(&machine, "print", "a b").exits(0);
    assert_eq!(
        machine.read("app/.env"),
        "OLD=a b\nA=\"a b\"\nB='a b' # why\nC='a b'\nD=1\n"
    );
}

#[test]
fn no_hint_repeats_a_value_that_the_command_has_no_use_for() {
    let machine = Machine::with_project();
    machine.ok("@app recipe stamp");
    for value in ["--value token=for-chat", "--value=token=for-chat"] {
        let run = machine
            .run(&format!("@app recipe upgrade --abort {value} --plan abcd"))
            .exits(1)
            .says("recipe upgrade --abort --dry-run");
        assert!(!run.stderr.contains("for-chat"));
    }
}
