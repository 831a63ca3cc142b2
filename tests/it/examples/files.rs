//! The files that the manual shows, saved as they stand.

use super::blocks;
use crate::harness::Machine;

#[test]
fn the_project_file_fills_both_its_targets() {
    let ([file], machine) = (blocks("docs/reference/projects.md", "toml"), Machine::new());
    for name in ["pdf", "review", "unit"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.all(&[
        "add ./src --all",
        "accept --all",
        "set create testing --skill unit",
    ]);
    machine.write("app/skillstow.toml", file);
    machine.ok("@app sync --yes");
    assert_eq!(machine.listing("app/.claude/skills"), ["pdf"]);
    assert_eq!(
        machine.listing("app/tools/skills"),
        ["pdf", "review", "unit"]
    );
}

#[test]
fn a_target_in_stub_mode_names_a_library_by_its_entry_points() {
    let [library] = blocks("docs/reference/modes.md", "yaml");
    let machine = Machine::new();
    machine.write(
        "app/skillstow.toml",
        "[targets.claude-code]\nmode = \"stub\"\n",
    );
    machine.write("handbook/SKILL.md", library);
    machine.write("handbook/notes/start.md", "first");
    machine.write("handbook/reference/index.md", "second");
    machine.ok("@app add ../handbook --project --yes");
    assert_eq!(
        machine
            .read("app/.skillstow/index.md")
            .matches("Entry point")
            .count(),
        2
    );
}

#[test]
fn the_suite_passes_with_a_runner_that_gets_the_total() {
    let ([suite], machine) = (
        blocks("docs/reference/evaluations.md", "toml"),
        Machine::new(),
    );
    machine.skill("src/sums", "one");
    machine.write("src/sums/evals/suite.toml", suite);
    machine.write("src/sums/evals/sales.csv", "1000\n250\n");
    machine.all(&["add ./src --all", "accept sums"]);
    let total = "test -e sales.csv && printf 1250 > total.txt; echo 1,250";
    machine.mock("agent", &format!("{total}; echo no > $SKILLSTOW_USED_FILE"));
    let report = machine.json(
        0,
        &format!(
            "eval run sums --runner-command ./bin/agent --repeat 1 --allow-commands {}",
            crate::harness::confinement()
        ),
    );
    let checks = report["runs"][0]["checks"].as_array().unwrap();
    assert_eq!(
        checks
            .iter()
            .filter(|check| check["passed"] == true)
            .count(),
        3,
        "{report}"
    );
}

#[test]
fn an_upgrade_runs_what_upstream_describes() {
    let ([file], machine) = (
        blocks("docs/reference/upgrades.md", "toml"),
        Machine::with_project(),
    );
    machine.ok("@app recipe stamp");
    machine.write("core/skillstow.upstream.toml", file);
    machine.commit("core");
    for program in ["pnpm", "node"] {
        machine.mock(program, &format!("echo {program} $1 >> ../calls"));
    }
    machine
        .runs("app", "skillstow recipe upgrade --yes --allow-commands")
        .exits(0);
    assert_eq!(
        machine.read("calls"),
        "pnpm install\nnode scripts/split-sessions.js\npnpm build\npnpm test\nnode scripts/stamp.js\n"
    );
}

#[test]
fn a_teams_project_is_locked() {
    let [file] = blocks("docs/reference/team-projects.md", "toml");
    let machine = Machine::new();
    for folder in [
        "forge/owner/repo/skills/pdf",
        "forge/owner/repo/skills/csv",
        "app/skills/house-style",
    ] {
        machine.write(
            format!("{folder}/SKILL.md"),
            "---\ndescription: About it.\nlicense: MIT\n---\n",
        );
    }
    machine.commit("forge/owner/repo");
    machine.git("forge/owner/repo", "tag v1.2.0");
    machine.commit("app");
    machine.write("app/skillstow.toml", file);
    machine.all(&["@app lock", "@app sync --locked"]);
    assert_eq!(
        machine.listing("app/.claude/skills"),
        ["house-style", "pdf"]
    );
    assert_eq!(
        machine.listing("app/.agents/skills"),
        ["house-style", "pdf", "tables"]
    );
}

#[test]
fn each_spelling_of_a_dependency_is_taken() {
    let ([keys], machine) = (blocks("docs/reference/versions.md", "yaml"), Machine::new());
    for (repository, skill, tag) in [("charts", "plot", "v2.0.0"), ("fonts", "fonts", "v1.0.0")] {
        machine.skill(&format!("forge/owner/{repository}/{skill}"), "one");
        machine.commit(&format!("forge/owner/{repository}"));
        machine.git(&format!("forge/owner/{repository}"), &format!("tag {tag}"));
    }
    machine.skill("src/tables", "one");
    machine.write(
        "src/pdf/SKILL.md",
        format!("---\nname: pdf\ndescription: About it.\n{keys}---\n"),
    );
    machine.ok("add ./src --skill pdf --to ./out --allow-source owner/charts --allow-source owner/fonts --yes");
    assert_eq!(machine.listing("out"), ["fonts", "pdf", "plot", "tables"]);
}
