//! Each kind of runner, and what becomes of one that misbehaves. The agents are scripts that print their formats.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::trials::SUITE;
use super::{CHAT, reply};
use crate::harness::{Machine, PROGRAM, Run, column, confinement, skip, text};
use crate::server::Server;
use crate::terminal::Terminal;

fn trace(machine: &Machine, run: &Value) -> String {
    machine.read(&text(&run["trace"]))
}

/// Whether any process has `word` among its arguments.
fn is_running(word: &str) -> bool {
    let mut lines = fs_err::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| fs_err::read(entry.ok()?.path().join("cmdline")).ok());
    lines.any(|line| {
        line.split(|byte| *byte == 0)
            .any(|argument| argument == word.as_bytes())
    })
}

/// A number of seconds to sleep that no other process has.
fn unique_seconds(test: u32) -> String {
    format!("600.{}{test}", std::process::id())
}

#[test]
fn each_run_has_a_fresh_workspace_and_home_without_the_answers_or_our_variables() {
    let machine = Machine::with_suite(SUITE);
    machine.write("runner.sh", "find . $HOME -type f | sort; touch left $HOME/left; echo \"<$MINE $MY_TOKEN $SKILLSTOW_HOME>\"");
    let mut command = machine.command(&format!(
        "MINE=1 MY_TOKEN=0123456789 eval run tea {} --env MY_TOKEN --json --runner-command",
        confinement()
    ));
    let report: Value =
        serde_json::from_str(&Run::of(command.arg("sh ./runner.sh")).exits(0).stdout).unwrap();
    for run in report["runs"].as_array().unwrap() {
        let files = if run["arm"] == "treatment" {
            "./.agents/skills/tea/SKILL.md\n./.claude/skills/tea/SKILL.md\n"
        } else {
            ""
        };
        let trace = trace(&machine, run);
        assert!(
            trace.contains(&format!("output\n{files}< [MY_TOKEN] >\n")),
            "{trace}"
        );
    }
}

#[test]
fn a_runner_that_hangs_forks_or_floods_is_ended_with_all_its_processes() {
    let (machine, seconds) = (Machine::with_suite(SUITE), unique_seconds(1));
    let forks = format!("sleep {seconds} & setsid sleep {seconds} &");
    for confinement in ["", "--unconfined"] {
        for (script, flags, code, state) in [
            (
                format!("{forks} sleep {seconds}"),
                "--timeout 0.3",
                1,
                "timed_out",
            ),
            (format!("{forks} echo green"), "", 0, "passed"),
            (format!("{forks} yes"), "", 1, "errored"),
            ("yes >&2".into(), "", 1, "errored"),
            ("kill -9 $$".into(), "", 1, "errored"),
            ("printf '\\377\\033[2Jgreen'".into(), "", 0, "passed"),
        ] {
            let report =
                machine.evaluate(code, &script, &format!("--repeat 1 {flags} {confinement}"));
            assert_eq!(column(&report["runs"], "state"), [state; 2], "{script}");
            assert!(!is_running(&seconds), "{script} {confinement}");
        }
    }
}

#[test]
fn an_interrupted_evaluation_leaves_every_run_with_an_end() {
    let (machine, seconds) = (Machine::with_suite(SUITE), unique_seconds(2));
    machine.write(
        "runner.sh",
        format!("#!/bin/sh\ntest -d .agents || sleep {seconds}\necho green"),
    );
    machine.chmod("runner.sh", 0o755);
    let mut child = machine.start(&format!(
        "eval run tea --runner-command ./runner.sh {}",
        confinement()
    ));
    while !is_running(&seconds) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    let states = || {
        column(
            &machine.json(0, "eval report")["evaluations"][0]["runs"],
            "state",
        )
    };
    let expected = [
        "passed",
        "cancelled",
        "cancelled",
        "cancelled",
        "cancelled",
        "cancelled",
    ];
    assert_eq!(states(), expected, "as a killed process would leave it");
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Run::end_of(child).exits(1).prints("not comparable");
    assert!(states() == expected && !is_running(&seconds));
}

/// Evaluates with a `program` that prints `used` if it finds the skill at `place`, and else `unused`.
fn with_agent(
    runner: &str,
    program: &str,
    place: &str,
    [used, unused]: [&[Value]; 2],
    code: i32,
) -> Value {
    let machine = Machine::with_suite(&format!(
        "{SUITE}[[case]]\nprompt = 'Tea?'\nshould-trigger = true\n"
    ));
    let lines = |events: &[Value]| {
        events
            .iter()
            .map(|event| format!("echo '{event}'; "))
            .collect::<String>()
    };
    let script = format!(
        "#!/bin/sh\ngrep -q '?' || exit 9\nif test -f {place}/tea/SKILL.md; then {} else {} fi\n",
        lines(used),
        lines(unused)
    );
    machine.write(format!("bin/{program}"), script);
    machine.chmod(format!("bin/{program}"), 0o755);
    machine.json(
        code,
        &format!(
            "PATH={}:/usr/bin:/bin eval run tea --runner {runner} {}",
            machine.path("bin").display(),
            confinement()
        ),
    )
}

#[test]
fn claude_code_is_read_from_its_stream() {
    let start = |model: &str| json!({"type": "system", "subtype": "init", "model": model});
    let call = json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Skill", "input": {"skill": "tea"}}]}});
    let end = |answer: &str, is_error: bool| {
        json!({"type": "result", "subtype": "success", "is_error": is_error, "result": answer, "total_cost_usd": 0.25,
            "usage": {"input_tokens": 3, "cache_read_input_tokens": 4, "output_tokens": 5}})
    };
    let used = [start("m"), call, end("green", false)];
    let evaluate = |unused: &[Value], code| {
        with_agent(
            "claude-code",
            "claude",
            ".claude/skills",
            [&used, unused],
            code,
        )
    };
    let report = evaluate(&[start("m"), end("coffee", false)], 0);
    let run = &report["runs"][0];
    assert_eq!(
        json!([
            report["comparison"],
            report["triggers"],
            run["input_tokens"],
            run["cost_usd"]
        ]),
        json!(["improved", 1.0, 7, 0.25])
    );
    assert_eq!(
        evaluate(&[start("m"), end("Not logged in", true)], 1)["comparison"],
        "not_comparable"
    );
    assert_eq!(
        evaluate(&[start("other"), end("coffee", false)], 0)["reason"],
        "the runs were answered by different models"
    );
}

#[test]
fn codex_is_read_from_its_events() {
    let item = |item: Value| json!({"type": "item.completed", "item": item});
    let says = |text: &str| item(json!({"type": "agent_message", "text": text}));
    let end = json!({"type": "turn.completed", "usage": {"input_tokens": 3, "output_tokens": 5}});
    let read =
        item(json!({"type": "command_execution", "command": "cat .agents/skills/tea/SKILL.md"}));
    let used = [says("Let me look."), read, says("green"), end.clone()];
    let evaluate = |unused: &[Value], code| {
        with_agent("codex", "codex", ".agents/skills", [&used, unused], code)
    };
    let report = evaluate(&[says("green?"), says("coffee"), end], 0);
    assert_eq!(
        json!([report["comparison"], report["triggers"]]),
        json!(["improved", 1.0])
    );
    let failed = evaluate(
        &[
            says("coffee"),
            json!({"type": "turn.failed", "error": {"message": "No quota"}}),
        ],
        1,
    );
    assert!(text(&failed["runs"][1]["detail"]).contains("No quota"));
}

#[test]
fn an_endpoint_gets_the_skill_as_its_instructions() {
    let (machine, server) = (Machine::with_suite(SUITE), Server::start());
    let run = format!(
        "eval run tea --runner endpoint --model small --endpoint {}/v1",
        server.url
    );
    server.script(CHAT, &[("silence", b"")]);
    assert_eq!(
        column(
            &machine.json(1, &format!("{run} --repeat 1 --timeout 0.2"))["runs"],
            "state"
        ),
        ["timed_out"; 2]
    );
    server.handle(CHAT, |asked| reply(&text(&asked["messages"][0]["content"])));
    assert_eq!(machine.json(0, &run)["comparison"], "improved");
}

#[test]
fn without_a_sandbox_nothing_runs_until_that_is_accepted() {
    let machine = Machine::with_suite(SUITE);
    machine.write(
        "bin/bwrap",
        "#!/bin/sh\necho no namespaces here >&2; exit 1\n",
    );
    machine.chmod("bin/bwrap", 0o755);
    machine.write(
        "runner.sh",
        format!("#!/bin/sh\ntouch {}\n", machine.path("ran").display()),
    );
    machine.chmod("runner.sh", 0o755);
    let path = format!("PATH={}:/usr/bin:/bin", machine.path("bin").display());
    let run = format!("{path} eval run tea --runner-command ./runner.sh --repeat 1");

    assert_eq!(
        machine.needs(&format!("{run} --yes --allow-commands")),
        ["unconfined"]
    );
    machine
        .ok(&format!("{run} --dry-run"))
        .says("no namespaces here");
    assert!(!machine.exists("ran"));
    machine.ok(&format!("{run} --unconfined"));
    machine.delete("ran");

    let typed = run.replace(" eval ", &format!(" {PROGRAM} eval "));
    Terminal::running(&machine, &typed)
        .agree()
        .exits(0)
        .prints("Run without a sandbox");
    assert!(machine.exists("ran"));
}

#[test]
fn a_folder_on_the_path_shows_its_programs_and_no_project() {
    if !confinement().is_empty() {
        return skip("bubblewrap does not work here");
    }
    let machine = Machine::with_suite(SUITE);
    let private = [
        "shop/.env",
        "shop/bin/notes",
        "shop/lib/code.rb",
        "plain/lib/code.rb",
        "app/main.py",
        "app/lib/code.py",
        "node/etc/npmrc",
        ".local/share/mail",
    ];
    let libraries = [
        "app/lib/python3/site.py",
        "node/lib/libnode.so",
        ".local/lib/node_modules/agent/cli.js",
    ];
    for file in private {
        machine.write(format!("user/{file}"), "private\n");
    }
    for file in libraries {
        machine.write(format!("user/{file}"), "library\n");
    }
    machine.write("user/app/pyvenv.cfg", "");
    let folders = [
        "shop/bin",
        "shop",
        "plain/bin",
        "app/bin",
        "node/bin",
        ".local/bin",
    ];
    let mut path = String::new();
    for (number, folder) in folders.iter().enumerate() {
        let program = format!("user/{folder}/tool{number}");
        machine.write(&program, "#!/bin/sh\necho program\n");
        machine.chmod(&program, 0o755);
        path += &format!("{}:", machine.path(format!("user/{folder}")).display());
    }
    for runtime in [
        "shop/bin/node",
        "app/bin/python",
        "node/bin/node",
        ".local/bin/python",
    ] {
        machine.link(&format!("user/{runtime}"), "/bin/sh");
    }
    let files = [&private[..], &libraries].concat().join(" ");
    let user = machine.path("user");
    let script = format!(
        "for n in 0 1 2 3 4 5; do tool$n; done; cd {}; cat {files}; true",
        user.display()
    );
    machine.write("runner.sh", format!("#!/bin/sh\n{script}\n"));
    machine.chmod("runner.sh", 0o755);

    let run =
        format!("PATH={path}/usr/bin:/bin eval run tea --runner-command ./runner.sh --repeat 1");
    let trace = trace(&machine, &machine.json(0, &run)["runs"][0]);
    let count = |word| trace.lines().filter(|line| *line == word).count();
    assert_eq!(
        ["program", "library", "private"].map(count),
        [6, 3, 0],
        "{trace}"
    );
}

#[test]
fn offline_a_prompt_goes_to_no_proxy_and_follows_no_redirect_off_this_machine() {
    let (machine, server, proxy) = (Machine::with_suite(SUITE), Server::start(), Server::start());
    server.script(
        CHAT,
        &[("307 Moved\r\nLocation: http://model.test/v1", b"")],
    );
    let run = format!(
        "HTTP_PROXY={} eval run tea --offline --repeat 1 --runner endpoint --model small --endpoint {}/v1",
        proxy.url, server.url
    );
    machine.run(&run).exits(1);
    assert!(server.requests()[0].contains("Which drink?"));
    assert_eq!(proxy.requests(), [""; 0]);
}
