//! Work that skillstow does not do itself: a person's in the terminal, an agent's, and an earlier installer's.

use super::GO;
use crate::harness::{Machine, column};
use crate::pty::Pty;

const PAIR: [(&str, &str); 2] = [
    (
        "run effect:step capture:phone=PHONE",
        "sh \"$SKILLSTOW_SKILL_DIR/pair.sh\"",
    ),
    ("env-set", "PHONE={{phone}}"),
];

fn with_pairing() -> Machine {
    let machine = Machine::with_project();
    machine.write(
        "skills/pair/pair.sh",
        "echo Type the code; read code\nprintf '=== NANOCLAW SETUP: PAIR ===\\nSTATUS: success\\nPHONE: %s\\n=== END ===\\n' $code\n",
    );
    machine.offer("pair", &PAIR);
    machine
}

#[test]
fn an_interactive_step_gets_the_terminal() {
    let machine = with_pairing();
    let mut terminal = Pty::start(
        &machine.command(&format!("@app recipe apply pair {GO}")),
        (100, 60),
    );
    terminal.sees("Type the code").press("1234\r");
    terminal.succeeds();
    assert_eq!(machine.read("app/.env"), "PHONE=1234\n");
    // Nobody has to pair twice.
    machine.ok(&format!("@app recipe apply pair {GO}"));
}

#[test]
fn without_a_terminal_it_is_unfinished_until_its_result_is_given() {
    let machine = with_pairing();
    machine
        .run(&format!("@app recipe apply pair {GO}"))
        .exits(1)
        .says("phone");
    machine
        .run("@app recipe status --check")
        .exits(1)
        .prints("unfinished");
    machine.ok(&format!("@app recipe apply pair --value phone=99 {GO}"));
    assert_eq!(machine.read("app/.env"), "PHONE=99\n");
    machine.ok("@app recipe status --check");
}

#[test]
fn edits_that_are_there_already_are_taken_over_and_a_local_fix_stays() {
    let machine = Machine::with_project();
    let before = machine.project("app");
    machine.offer_plugin("audit");
    machine.write(
        "app/plugins/audit.sh",
        machine.read("skills/audit/plugin.sh"),
    );
    machine.edit("app/plugins.sh", "here.\n", "here.\n. ./plugins/audit.sh\n");
    machine.edit("app/main.sh", "  # <<< hooks", "  audit\n  # <<< hooks");
    machine
        .run(&format!("@app recipe apply audit {GO}"))
        .exits(1);
    machine
        .ok(&format!("@app recipe remove audit {GO}"))
        .says("its code stays");
    machine.ok(&format!("@app recipe apply audit --take-over {GO}"));
    machine.ok(&format!("@app recipe remove audit {GO}"));
    let mut after = machine.project("app");
    after.retain(|path, _| !path.starts_with(".skillstow"));
    assert_eq!(after, before);

    let fixed = "audit() { echo audit ran well; }\n";
    machine.write("app/plugins/audit.sh", fixed);
    machine.run(&format!("@app recipe apply audit --take-over {GO}"));
    assert_eq!(machine.read("app/plugins/audit.sh"), fixed);
}

#[test]
fn what_upstream_has_itself_is_never_taken_over() {
    let machine = Machine::with_project();
    machine.write("skills/extra/extra.sh", "true\n");
    let steps = [
        ("copy", "extra.sh"),
        ("append to:main.sh", "#!/bin/sh"),
        ("run effect:external", "touch ../wired"),
    ];
    machine.offer("extra", &steps);
    let main = machine.read("app/main.sh");
    let take_over = format!("@app recipe apply extra --take-over {GO}");
    machine
        .run(&take_over)
        .exits(2)
        .says("leave out `--take-over`");
    machine.write("app/extra.sh", "true\n");
    machine.ok(&take_over).says("in main.sh, stays");
    machine.ok(&format!("@app recipe apply {GO}"));
    assert!(!machine.exists("wired"));
    machine.ok(&format!("@app recipe remove extra {GO}"));
    assert_eq!(machine.read("app/main.sh"), main);
}

#[test]
fn without_a_remote_the_history_has_what_a_skill_replaced() {
    let machine = Machine::with_project();
    let main = machine.read("app/main.sh");
    machine.git("app", "remote remove origin");
    for folder in ["skills/swap", "app"] {
        machine.write(format!("{folder}/main.sh"), "echo swapped\n");
        machine.write(format!("{folder}/extra.sh"), "true\n");
    }
    machine.chmod("app/main.sh", 0o644);
    machine.commit("app");
    machine.offer("swap", &[("copy", "main.sh\nextra.sh")]);
    machine.ok(&format!("@app recipe apply swap --take-over {GO}"));
    machine.ok(&format!("@app recipe remove swap {GO}"));
    assert_eq!(machine.read("app/main.sh"), main);
    assert!(!machine.exists("app/extra.sh"));
}

#[test]
fn an_install_over_several_commits_is_taken_over_without_what_came_before() {
    let machine = Machine::with_project();
    machine.git("app", "remote remove origin");
    for name in ["a.sh", "b.sh"] {
        machine.write(format!("skills/extra/{name}"), "true\n");
    }
    let steps = [
        ("copy", "a.sh\nb.sh"),
        ("append to:list", "mine"),
        ("append to:list", "theirs"),
        ("env-set", "KEY=value"),
    ];
    machine.offer("extra", &steps);
    for (path, text) in [
        ("list", "mine\n"),
        ("a.sh", "true\n"),
        ("list", "mine\ntheirs\n"),
    ] {
        machine.write(format!("app/{path}"), text);
        machine.commit("app");
    }
    machine.write("app/.env", "KEY=own\n");
    machine.ok(&format!("@app recipe apply extra --take-over {GO}"));
    machine.ok(&format!("@app recipe remove extra {GO}"));
    assert_eq!(
        [machine.read("app/list"), machine.read("app/.env")],
        ["mine\n", "KEY=own\n"]
    );
    assert!(!machine.exists("app/a.sh") && !machine.exists("app/b.sh"));
}

#[test]
fn a_password_from_the_environment_file_stays_out_of_a_recording() {
    let machine = Machine::with_project();
    machine.write("app/.git/info/exclude", ".env\n");
    machine.write("app/.env", "DB_PASSWORD=correct-horse-77\n");
    by_agent(
        &machine,
        "db",
        "echo '# psql --pw correct-horse-77' >>main.sh",
    )
    .succeeds();
    for path in ["skillstow.recipes/db/SKILL.md", ".skillstow/recipes.json"] {
        assert!(!machine.read(&format!("app/{path}")).contains("horse"));
    }
    machine.write("core/new.txt", "New.\n");
    machine.commit("core");
    machine.ok(&format!("@app recipe upgrade {GO}"));
    assert!(machine.read("app/main.sh").contains("correct-horse-77"));
}

/// Has an agent that runs `script` follow a new skill.
fn by_agent(machine: &Machine, skill: &str, script: &str) -> Pty {
    machine.skill(&format!("skills/{skill}"), "Do it.");
    machine.all(&[&format!("add ./skills/{skill}"), &format!("accept {skill}")]);
    machine.write("bin/claude", format!("#!/bin/sh\n{script}\n"));
    machine.chmod("bin/claude", 0o755);
    let path = machine.path("bin");
    let apply = format!(
        "@app PATH={}:/usr/bin:/bin recipe apply {skill} --by claude-code {GO}",
        path.display()
    );
    Pty::start(&machine.command(&apply), (400, 60))
}

#[test]
fn a_recording_outlives_its_neighbour_and_keeps_upstreams_later_lines() {
    let machine = Machine::with_project();
    machine.write("core/list", "a\nb\nc\nd\ne\nf\n");
    machine.commit("core");
    machine.git("app", "pull -q");
    by_agent(&machine, "first", r"printf 'a\nP\nb\nc\nd\ne\nf\n' >list").succeeds();
    // The session is ended with Ctrl-C.
    by_agent(
        &machine,
        "second",
        r"printf 'a\nP\nQ\nb\nc\nd\ne\n' >list; exit 130",
    )
    .succeeds();
    machine.ok(&format!("@app recipe remove first {GO}"));
    machine.commit("app");
    machine.write("core/list", "a\nb\nc\nd\ne\nf\ng\n");
    machine.commit("core");
    machine.ok(&format!("@app recipe upgrade {GO}"));
    assert_eq!(machine.read("app/list"), "a\nQ\nb\nc\nd\ne\ng\n");
}

#[test]
fn an_agents_secrets_come_off_and_what_stays_is_named() {
    let machine = Machine::with_project();
    machine.write("app/.git/info/exclude", "cache\n.env\n");
    machine.write("app/.env", "MODE=first\n");
    machine.write("app/old.txt", "Old.\n");
    let script = r#"printf 'MODE=second\nTOKEN=abc\n' >.env; mkdir cache; echo 1 >cache/db
echo '{"password": "hunter2hunter2"}' >conf.json; rm old.txt"#;
    let mut terminal = by_agent(&machine, "secret", script);
    terminal
        .sees("`cache` is not recorded")
        .sees("`.env` is not recorded");
    terminal.succeeds();
    assert!(
        !machine
            .read("app/skillstow.recipes/secret/SKILL.md")
            .contains("hunter2")
    );

    machine.commit("app");
    machine.git("", "clone -q app theirs");
    let removal = format!("recipe remove secret {GO}");
    machine
        .peer("b")
        .run(&format!("@theirs {removal}"))
        .exits(1)
        .says("put that back from git");
    machine.ok(&format!("@app {removal}"));
    assert!(!machine.exists("app/conf.json") && machine.exists("app/old.txt"));
    assert_eq!(machine.read("app/.env"), "MODE=second\n");
}

#[test]
fn a_secret_from_an_interactive_step_is_not_recorded() {
    let machine = Machine::with_project();
    let steps = [
        ("run effect:step capture:pw=PASSWORD", "true"),
        ("env-set", "PW={{pw}}"),
    ];
    machine.offer("login", &steps);
    machine.ok(&format!(
        "@app recipe apply login --value pw=hunter2hunter2 {GO}"
    ));
    assert!(
        !machine
            .read("app/.skillstow/recipes.json")
            .contains("hunter2")
    );
    machine.ok(&format!("@app recipe apply login {GO}"));
}

#[test]
fn what_an_agent_does_is_recorded_replayed_and_removed() {
    let machine = Machine::with_project();
    machine.skill(
        "skills/shout",
        "Make the greeting louder, and add a plugin.",
    );
    machine.all(&["add ./skills --all", "accept shout"]);
    machine.write(
        "bin/claude",
        "#!/bin/sh\necho \"$1\" >../prompt; test -t 0 || exit 9\n\
         sed 's/echo hello/echo HELLO/' main.sh >new; cat new >main.sh; rm new; echo true >shout.sh\n",
    );
    machine.chmod("bin/claude", 0o755);
    let apply = format!(
        "@app PATH={}:/usr/bin:/bin recipe apply shout --by claude-code {GO}",
        machine.path("bin").display()
    );
    machine.run(&apply).exits(2).says("terminal");
    Pty::start(&machine.command(&apply), (100, 60)).succeeds();
    assert!(machine.read("prompt").contains("shout/SKILL.md"));
    assert_eq!(machine.applied(), ["shout:applied"]);

    machine.edit("core/main.sh", "#!/bin/sh\n", "#!/bin/sh\n# Version 2.\n");
    machine.commit("core");
    machine.delete("bin");
    machine.ok(&format!("@app recipe upgrade {GO}"));
    assert_eq!(machine.output("app"), "HELLO\n");

    machine.ok(&format!("@app recipe remove shout {GO}"));
    assert_eq!(machine.read("app/main.sh"), machine.read("core/main.sh"));
    assert!(!machine.exists("app/shout.sh") && !machine.exists("app/skillstow.recipes/shout"));
}

#[test]
fn a_maintainer_learns_which_forks_a_commit_breaks() {
    let machine = Machine::with_fork();
    let verify =
        format!("@core recipe verify --forks ../app ../app/skillstow.lock --upstream HEAD {GO}");
    machine.ok(&verify);
    machine.edit(
        "core/main.sh",
        "greet() { echo hello; }",
        "greet() { echo hello there; }",
    );
    machine.commit("core");
    let mut verified = machine.json(1, &verify)["verified"].take();
    verified
        .as_array_mut()
        .unwrap()
        .retain(|skill| skill["passed"] == false && skill["skill"] != "fork");
    assert_eq!(column(&verified, "skill"), ["loud", "loud"]);
}

#[test]
fn lint_names_each_faulty_step() {
    let machine = Machine::new();
    let steps = [
        ("dep", "left-pad@^1.2.3"),
        ("env-set", "KEY={{nothing}}"),
        ("prompt token min:20", "Which?"),
        ("env-sync", ""),
    ];
    machine.skill("faulty", &super::blocks(&steps));
    let printed = machine.run("lint ./faulty").exits(1).stdout;
    assert_eq!(
        printed.matches("error[invalid-step]").count(),
        4,
        "{printed}"
    );
}
