//! The examples that ask questions, typed into a terminal by someone who always says yes.

use serde_json::json;

use super::examples;
use crate::harness::{Machine, Run, text};
use crate::server::Server;
use crate::terminal::Terminal;

const CLAUDE: &str = "user/.claude/skills";

/// An example in two parts, for something that happens before the line that has `part`.
#[track_caller]
fn split_before<'a>(example: &'a str, part: &str) -> (&'a str, &'a str) {
    example.split_at(example[..example.find(part).unwrap()].rfind('\n').unwrap() + 1)
}

impl Machine {
    #[track_caller]
    fn types(&self, folder: &str, commands: &str) -> Run {
        self.script(folder, commands);
        Terminal::running(self, "NO_COLOR=1 sh -ex script.sh")
            .agree()
            .exits(0)
    }

    /// Commits the next version of a skill to a repository on GitHub.
    fn upstream(&self, repository: &str, name: &str, body: &str) {
        self.skill(&format!("forge/{repository}/skills/{name}"), body);
        self.commit(&format!("forge/{repository}"));
    }

    fn has_skill(&self, folder: &str, name: &str) -> bool {
        self.exists(&format!("{folder}/{name}/SKILL.md"))
    }
}

#[test]
fn authoring() {
    let machine = Machine::in_memory();
    let [from_source] = examples("docs/reference/authoring.md");
    machine.write("forge/encode/httpx/httpx/client.py", "");
    machine.write("forge/encode/httpx/docs/index.md", "");
    machine.commit("forge/encode/httpx");
    machine.mock("editor", "echo 'Use one client.' >> \"$1\"");
    machine
        .types("", &format!("EDITOR=editor\n{from_source}"))
        .prints("current");
    assert_eq!(machine.sees("httpx"), "Use one client.");
}

#[test]
fn curating() {
    let machine = Machine::in_memory();
    let [curation] = examples("docs/reference/curation.md");
    for name in ["sql-review", "commit-message"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.all(&["add ./src --all", "accept --all"]);
    machine.types("", &curation);
    assert_eq!(
        machine.states(),
        ["commit-message:healthy", "sql-review:healthy"]
    );
}

#[test]
fn evaluating() {
    let machine = Machine::in_memory();
    machine.skill("src/pdf", "one");
    machine.write(
        "src/pdf/evals/suite.toml",
        "[[case]]\nprompt = 'Which?'\ncheck = [{ contains = 'green' }]\n",
    );
    machine.all(&["add ./src --all", "accept pdf"]);
    machine.skill("src/pdf", "two");
    let grader = Server::start();
    machine.all(&[
        "update",
        &format!("settings set endpoint {}/v1", grader.url),
    ]);
    let claude =
        json!({"type": "result", "subtype": "success", "is_error": false, "result": "green"});
    let codex =
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": "green"}});
    machine.mock("claude", &format!("cat >/dev/null; echo '{claude}'"));
    machine.mock(
        "codex",
        &format!(
            "cat >/dev/null; echo '{codex}'; echo '{}'",
            json!({"type": "turn.completed"})
        ),
    );
    let [example] = examples("docs/reference/evaluations.md");
    machine.types("", &example);
    let id = text(&machine.json(0, "eval report")["evaluations"][0]["id"]);
    machine.types("", &format!("skillstow eval attach {}", &id[..4]));
    machine.ok("show pdf").prints("no difference");
}

#[test]
fn hiding_behind_a_router() {
    let machine = Machine::in_memory();
    let [example] = examples("docs/reference/modes.md");
    for name in ["pdf", "tea"] {
        machine.publish(name, "one");
    }
    machine.types("", &example);
    let is_hidden = |name| {
        machine
            .read(&format!("{CLAUDE}/{name}/SKILL.md"))
            .contains("disable-model-invocation")
    };
    assert!(machine.has_skill(CLAUDE, "skill-router") && is_hidden("tea") && !is_hidden("pdf"));
}

#[test]
fn sending_edits_upstream() {
    let machine = Machine::in_memory();
    let [sending] = examples("docs/reference/overlays.md");
    machine.upstream("owner/repo", "pdf", "one");
    machine.ok("add owner/repo --all --to claude-code --yes");
    machine.write(format!("{CLAUDE}/pdf/notes.md"), "mine\n");
    machine.ok("capture pdf --yes");
    machine.git("", "clone -q forge/owner/repo upstream");
    machine.types("", &sending);
    assert_eq!(machine.read("upstream/skills/pdf/notes.md"), "mine\n");
}

#[test]
fn applying_and_removing_the_recipe_shown() {
    let ([example], machine) = (
        examples("docs/reference/recipes.md"),
        Machine::with_project(),
    );
    machine.skill(
        "src/audit",
        include_str!("../../../docs/reference/recipes.md")
            .split("````")
            .nth(1)
            .unwrap(),
    );
    machine.write("src/audit/audit.sh", "echo audited\n");
    machine.all(&["add ./src --all", "accept audit"]);
    let (applying, removing) = split_before(&example, "remove");
    machine.types("app", applying);
    assert!(machine.exists("app/plugins/audit.sh"));
    machine.types("app", removing);
    assert_eq!(machine.git("app", "status --short -- main.sh plugins"), "");
}

#[test]
fn serving() {
    use crate::serving::stages::{EMBEDDINGS, by_topic};

    let machine = Machine::in_memory();
    let [endpoint] = examples("docs/reference/search.md");
    machine.described("skills/pdf", "Merge and split PDF files.", "Use qpdf.");
    machine.described("skills/tea", "Brew green tea.", "");
    machine.described("skills/deploy", "Undo Kubernetes rollouts.", "");
    machine.all(&["add ./skills --all", "accept --all"]);

    let server = Server::start();
    server.handle(EMBEDDINGS, by_topic);
    machine.types("", &endpoint.replace("http://localhost:11434", &server.url));
    machine.ok("search staple").prints("pdf");
}

#[test]
fn following_a_teams_catalog() {
    let machine = Machine::in_memory();
    let ([example], team) = (examples("docs/reference/sources.md"), machine.peer("team"));
    machine.git("", "init -q --bare forge/team/pool.git");
    team.publish("tea", "one");
    team.all(&["remote add origin git@example.com:team/pool.git", "push"]);
    machine.types("", &example.replace("SHA256:…", &team.fingerprint()));
    assert_eq!(machine.sees("tea"), "one");
}

#[test]
fn signing_a_pull_request() {
    let laptop = Machine::in_memory();
    let [request] = examples("docs/reference/teams.md");
    laptop.git("", "init -q --bare forge/me/pool.git");
    laptop.publish("tea", "one");
    laptop.all(&["remote add origin git@example.com:me/pool.git", "push"]);

    let (verifying, signing) = split_before(&request, "commit");
    laptop.git("", "clone -q git@example.com:me/pool.git work");
    laptop.skill("work/skills/tea", "fixed");
    laptop.commit("work");
    laptop
        .peer("author")
        .types("work", verifying)
        .prints("+fixed");
    laptop.types("work", signing);
    laptop.ok("sync --yes");
    assert_eq!(laptop.sees("tea"), "fixed");
}

#[test]
fn coming_from_commonplace_and_from_arex() {
    let machine = Machine::in_memory();
    let [commonplace, arex] = examples("docs/guides/switching.md");
    machine.mock("uv", &format!("echo '{}'", machine.path("tools").display()));
    machine.skill(
        "tools/llm-commonplace/share/commonplace/instructions/cp-skill-write",
        "one",
    );
    machine.write("app/README.md", "");
    machine.types("app", &commonplace);
    assert!(machine.has_skill("app/.agents/skills", "cp-skill-write"));

    machine.skill("repo-skills/vllm", "one");
    let routing = json!({"assignments": [{"area": "Models", "family": "Serving"}]});
    machine.write(
        "repo-skills/vllm/references/repo-routing-metadata.json",
        routing.to_string(),
    );
    machine.types("", &arex);
    assert!(machine.exists(&format!(
        "{CLAUDE}/skill-router/references/families/models/serving.md"
    )));
}
