//! Seeing what is installed, and acting on skills by name, glob and filter.

use serde_json::json;

use crate::everyday::{change_upstream, installed, with_repository};
use crate::harness::{Machine, Run, column, pairs};

#[track_caller]
fn ids(machine: &Machine, command: &str) -> Vec<String> {
    let printed = machine.ok(&format!("{command} --ids")).stdout;
    printed.lines().map(String::from).collect()
}

#[test]
fn list_says_what_is_installed_where() {
    let machine = installed();
    let first = machine.git("forge/acme/kit", "rev-parse --short=7 HEAD");
    machine.all(&["add tea --to codex,./out", "hold mint"]);
    machine.write("out/tea/mine.md", "mine");
    change_upstream(&machine);
    machine.ok("update --yes");
    let listed = machine.json(0, "list")["skills"].take();
    let facts = |index: usize| {
        ["source", "version", "edited", "held", "update_waits"]
            .map(|key| listed[index][key].clone())
    };
    assert_eq!(
        json!(facts(0)),
        json!(["acme/kit", first, false, true, false])
    );
    assert_eq!(
        json!(facts(1)),
        json!(["acme/kit", first, true, false, true])
    );
    machine
        .ok("list tea")
        .prints("claude-code, codex, /")
        .prints("edited, update waiting");
    assert_eq!(ids(&machine, "list --for codex"), ["tea"]);
    assert_eq!(ids(&machine, "list --state edited"), ["tea"]);
    assert_eq!(ids(&machine, "list m*"), ["mint"]);
}

#[test]
fn a_clone_of_a_project_lists_shows_and_searches_its_skills() {
    let machine = with_repository();
    machine.write("app/README.md", "");
    machine.ok("@app add acme/kit --all --project --to codex --yes");
    machine.commit("app");
    machine.git("", "clone -q app clone");
    let mate = machine.peer("mate");
    mate.ok("@clone list")
        .prints("In the project")
        .prints("acme/kit")
        .prints("About tea.");
    assert_eq!(
        ids(&mate, "@clone list --project --source acme/kit t*"),
        ["tea"]
    );
    mate.ok("@clone show tea")
        .prints("pinned at")
        .prints("SKILL.md");
    mate.ok("@clone show mint --text")
        .prints("Pick the leaves.");
    assert_eq!(
        column(&mate.json(0, "@clone search leaves")["hits"], "id"),
        ["mint"]
    );

    mate.delete("clone/.agents");
    mate.run("@clone show mint --text")
        .exits(2)
        .says("skillstow sync");
    mate.all(&[
        "@clone install",
        "@clone add mint --project --to claude-code",
    ]);
    assert_eq!(mate.body("clone/.claude/skills/mint"), "Pick the leaves.");
    mate.ok("@clone remove m* --project --sync --yes");
    assert_eq!(ids(&mate, "@clone list --project"), ["tea"]);
}

#[test]
fn owner_and_repository_name_a_source_however_it_was_added() {
    let machine = with_repository();
    machine.git("forge/acme/kit", "tag v1");
    machine.ok("add https://github.com/acme/kit#v1 --all --to codex --yes");
    machine
        .ok("source list")
        .prints("acme/kit#v1 (git, 2 skills)");
    assert_eq!(ids(&machine, "list --source acme/kit"), ["mint", "tea"]);
    machine.all(&[
        "update acme/kit",
        "set create hot --rule source:acme/kit",
        "source pin acme/kit",
    ]);
    assert_eq!(ids(&machine, "list --set hot"), ["mint", "tea"]);
    machine.all(&["set remove hot", "source remove acme/kit"]);
}

#[test]
fn giving_a_skill_to_an_agent_accepts_no_update_and_fetches_nothing() {
    let machine = installed();
    change_upstream(&machine);
    machine.ok("update --yes");
    machine.delete("forge");
    machine.ok("install tea --to codex --yes");
    assert!(
        !machine
            .read("user/.agents/skills/tea/SKILL.md")
            .contains("fresh")
    );

    // A folder of that name is still a source.
    machine.write("mint/SKILL.md", crate::harness::manifest("sage", "one"));
    machine.ok("add mint --to codex --yes").prints("sage");
}

#[test]
fn a_comma_separates_targets_but_may_be_in_a_folders_name() {
    let machine = installed();
    machine.all(&["add tea --to ./a,b", "add mint --to ./c,./d,codex"]);
    for copy in ["a,b/tea", "c/mint", "d/mint", "user/.agents/skills/mint"] {
        assert!(machine.exists(copy), "{copy}");
    }
    machine
        .run("add tea --to codex,claud --yes")
        .exits(2)
        .says("`claud` is not");
}

#[test]
fn outdated_changes_nothing_and_fails_if_anything_is_newer() {
    let machine = installed();
    machine.ok("outdated").prints("2 current");
    change_upstream(&machine);
    let before = machine.state();
    machine.run("outdated").exits(1).prints("+1 -1");
    let found = machine.json(1, "update --check")["skills"].take();
    assert_eq!(
        pairs(&found, "id", "state"),
        ["mint:current", "tea:changed"]
    );
    assert_eq!(machine.state(), before);
}

#[test]
fn rolling_back_goes_one_version_at_a_time_and_keeps_edits_and_agents() {
    let machine = Machine::new();
    for version in ["one", "two", "three"] {
        machine.skill("forge/o/r/tea", version);
        machine.commit("forge/o/r");
        machine.ok("add o/r --to claude-code --on-conflict replace --yes");
    }
    machine.write("user/.claude/skills/tea/mine.md", "mine");
    machine.all(&["capture tea", "add tea --to codex"]);
    for version in ["two", "one"] {
        machine
            .ok("restore tea --sync --yes")
            .says("skillstow hold tea");
        assert_eq!(machine.body("user/.agents/skills/tea"), version);
        assert_eq!(machine.read("user/.agents/skills/tea/mine.md"), "mine");
    }
    machine
        .run("restore tea --yes")
        .exits(2)
        .says("no earlier version");
    machine.all(&[
        "update --accept --sync",
        "remove tea --sync",
        "restore tea --sync",
    ]);
    assert_eq!(machine.sees("tea"), "three");
}

#[test]
fn a_warning_comes_only_from_the_command_that_caused_it() {
    let machine = Machine::new();
    machine.skill("forge/o/r/tea", "See [this](missing.md).");
    machine.skill("forge/o/r/mint", "one");
    machine.commit("forge/o/r");
    machine.ok("target add ./out --budget 5 --yes");
    machine
        .ok("add o/r --all --to ./out --yes")
        .says("missing.md")
        .says("takes over 5");
    machine.skill("forge/o/r/tea", "More.\nSee [this](missing.md).");
    machine.delete("forge/o/r/mint");
    machine.commit("forge/o/r");
    let warnings = |command| machine.ok(command).stderr.matches("warning:").count();
    assert_eq!(
        ["update --accept --sync --yes", "update --yes", "sync"].map(warnings),
        [1, 0, 0]
    );
}

/// Twelve candidates from two sources.
fn library() -> Machine {
    let machine = Machine::in_memory();
    for number in 0..5 {
        machine.skill(&format!("cloud/azure-{number}"), "one");
        machine.skill(&format!("docs/pdf-{number}"), "one");
    }
    machine.skill("cloud/kubernetes", "one");
    machine.skill("docs/azure-docs", "one");
    machine.all(&["add ./cloud --all", "add ./docs --all"]);
    machine
}

#[test]
fn globs_and_filters_choose_skills_for_every_decision() {
    let machine = library();
    let waiting = |filter| {
        column(
            &machine.json(0, &format!("review {filter}"))["waiting"],
            "id",
        )
    };
    assert_eq!(waiting("azure-* --source docs"), ["azure-docs"]);
    machine.all(&[
        "accept azure-* --source cloud --to codex --sync",
        "reject pdf-[34] --reason old",
        "category add work",
        "classify --source docs --lifecycle candidate --category work",
        "remove --category work pdf-[01]",
    ]);
    assert_eq!(machine.states().len(), 5);
    assert_eq!(
        ids(&machine, "list --lifecycle excluded"),
        ["pdf-3", "pdf-4"]
    );
    assert_eq!(
        ids(&machine, "list --category work"),
        ["azure-docs", "pdf-2"]
    );
    assert_eq!(
        ids(&machine, "list --unclassified --lifecycle candidate"),
        ["kubernetes"]
    );
    machine.ok("classify --in-category work --category work --remove --yes");
    assert_eq!(ids(&machine, "list --category work"), [""; 0]);

    assert_eq!(machine.error("remove none-* --yes"), "not-found");
    assert_eq!(machine.error("remove pdf-[ --yes"), "invalid-input");
    assert_eq!(machine.error("remove azure-0 --agent codex --yes"), "usage");
    machine.all(&[
        "add azure-0 --to cursor",
        "remove azure-0 --for codex --sync",
    ]);
    assert_eq!(ids(&machine, "list --for cursor"), ["azure-0"]);
}

#[test]
fn a_glob_takes_no_decision_that_needs_a_name() {
    let machine = library();
    machine.all(&["investigate pdf-1", "reject pdf-2"]);
    machine
        .ok("accept pdf-* --yes")
        .says("`pdf-1` is held or being investigated");
    assert_eq!(
        ids(&machine, "list --lifecycle accepted"),
        ["pdf-0", "pdf-3", "pdf-4"]
    );
}

#[test]
fn suggestions_are_applied_as_one_plan() {
    let machine = library();
    machine.all(&[
        "category add ops --keyword azure --keyword kubernetes",
        "category add files --keyword pdf",
    ]);
    machine
        .ok("classify --suggest")
        .says("classify --suggest --apply");
    machine
        .ok("classify --suggest --apply --yes")
        .prints("files  pdf-0, pdf-1");
    assert_eq!(ids(&machine, "list --unclassified"), [""; 0]);
    assert_eq!(ids(&machine, "list --category ops").len(), 7);
    machine.ok("undo --yes");
    assert_eq!(ids(&machine, "list --unclassified").len(), 12);
}

#[test]
fn candidates_can_be_searched() {
    let machine = library();
    machine
        .ok("search kubernetes")
        .prints("Waiting for review")
        .prints("kubernetes");
    let found = machine.json(0, "search azure --lifecycle candidate --source docs");
    assert_eq!(column(&found["hits"], "id"), ["azure-docs"]);
    assert_eq!(machine.json(0, "search azure")["hits"], json!([]));
}

#[test]
fn overlap_finds_names_that_say_the_same() {
    let machine = Machine::in_memory();
    let names = [
        "tdd",
        "test-driven-development",
        "tidy-data-daily-notes",
        "code-review",
        "review-code-skill",
    ];
    for (index, name) in names.iter().enumerate() {
        machine.described(&format!("src/{name}"), &format!("Topic{index}."), "");
    }
    machine.ok("add ./src --all --yes");
    let pairs = |command| {
        let found = machine.json(0, command)["pairs"].take();
        Vec::from_iter(
            found
                .as_array()
                .unwrap()
                .iter()
                .map(|pair| pair["skills"].clone()),
        )
    };
    let tdd = json!(["tdd", "test-driven-development"]);
    assert_eq!(
        pairs("overlap"),
        [json!(["code-review", "review-code-skill"]), tdd.clone()]
    );
    assert_eq!(pairs("overlap tdd"), [tdd]);
}

#[test]
fn a_projects_own_skills_are_adopted_where_they_stand() {
    let machine = with_repository();
    machine.skill("app/.claude/skills/own", "Ours.");
    machine.skill("app/skills/linked", "Linked.");
    machine.write(
        "app/.agents/skills/tea/SKILL.md",
        machine.read("forge/acme/kit/tea/SKILL.md"),
    );
    machine.write("app/.agents/skills/tea/mine.md", "mine");
    let lock = json!({"version": 1, "skills": {"tea": {"source": "acme/kit", "sourceType": "github", "skillPath": "tea/SKILL.md"}}});
    machine.write("app/skills-lock.json", lock.to_string());
    if cfg!(unix) {
        machine.link("app/.claude/skills/linked", "../../skills/linked");
        machine.link("app/.claude/skills/tea", "../../.agents/skills/tea");
    }
    machine.commit("app");
    change_upstream(&machine);

    machine
        .ok("@app adopt --project --yes")
        .prints("Commit skillstow.toml");
    assert!(
        machine
            .read("app/skillstow.toml")
            .contains("copies = \"committed\"")
    );
    assert_eq!(machine.lifecycles(), [""; 0]);
    machine
        .ok("@app adopt --project --yes")
        .prints("Nothing to do");
    machine.all(&["@app status --check", "@app update --project --sync"]);
    assert!(
        machine
            .read("app/.agents/skills/tea/SKILL.md")
            .contains("fresh")
    );
    assert_eq!(machine.read("app/.agents/skills/tea/mine.md"), "mine");
    if cfg!(unix) {
        machine.ok("@app list").prints("./skills/linked");
    }

    machine.commit("app");
    machine.git("", "clone -q app clone");
    machine
        .peer("mate")
        .all(&["@clone sync --locked", "@clone status --check"]);
}

#[test]
#[cfg_attr(windows, ignore = "the `bash` on `PATH` there is WSL's")]
fn a_shell_completes_skills_agents_and_sets() {
    let machine = installed();
    machine.ok("set create hot --yes");
    machine.write("script", machine.ok("completions bash").stdout);
    let folder = std::path::Path::new(crate::harness::PROGRAM)
        .parent()
        .unwrap();
    let complete = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let script = format!(
            "PATH='{}':$PATH; . ./script; COMP_WORDS=(skillstow {line}); COMP_CWORD={}; \
             _clap_complete_skillstow skillstow {}; echo ${{COMPREPLY[*]}}",
            folder.display(),
            words.len(),
            words[words.len() - 1],
        );
        Run::of(machine.program("bash").args(["-c", &script]))
            .exits(0)
            .stdout
    };
    let lines = [
        "remove t",
        "show m",
        "add tea --to gemini-",
        "assign h",
        "list --set h",
        "recipe upg",
    ];
    assert_eq!(
        lines.map(complete).concat(),
        "tea\nmint\ngemini-cli\nhot\nhot\nupgrade\n"
    );
}
