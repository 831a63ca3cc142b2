//! Adopting what is already in agents' folders, with each tool's files as it writes them.

use serde_json::json;

use crate::archives::zip;
use crate::harness::{Machine, column, manifest, text};
use crate::server::Server;

const CLAUDE: &str = "user/.claude/skills";

fn without_state(machine: &Machine) -> crate::harness::Contents {
    let mut contents = machine.contents("user");
    contents.retain(|path, _| !path.to_str().unwrap().contains(".skillstow"));
    contents
}

#[test]
fn equal_copies_merge_links_become_copies_and_undo_reverts_it_all() {
    let machine = Machine::new();
    machine.skill(&format!("{CLAUDE}/mine"), "self-written");
    machine.skill("user/.agents/skills/tea", "one");
    machine.link(&format!("{CLAUDE}/tea"), "../../.agents/skills/tea");
    machine.skill("user/.cursor/skills/tea", "one");
    machine.write("user/.cursor/skills/tea/.DS_Store", "");
    machine.skill(&format!("{CLAUDE}/mint"), "this way");
    machine.skill("user/.cursor/skills/mint", "that way");
    let before = without_state(&machine);

    assert_eq!(
        machine.needs("adopt --to gemini-cli"),
        ["differs", "consent"]
    );
    machine
        .run("adopt --to gemini-cli --yes")
        .exits(1)
        .prints("Found 3 skills in 6 copies")
        .says("adopt mint --from");
    assert_eq!(machine.lifecycles(), ["mine:routed", "tea:routed"]);
    assert!(!machine.path(format!("{CLAUDE}/tea")).is_symlink());
    assert_eq!(machine.body("user/.gemini/skills/mine"), "self-written");
    assert!(
        machine.exists("user/.cursor/skills/tea/.DS_Store")
            && !machine.exists("user/.cursor/skills/mine")
    );
    machine.ok("status --check --verify");

    machine.ok("undo --yes");
    assert_eq!(without_state(&machine), before);
    assert!(machine.lifecycles().is_empty());

    machine.ok("adopt mint --from cursor --yes");
    assert_eq!(machine.body(&format!("{CLAUDE}/mint")), "this way");
    assert_eq!(machine.needs("adopt --yes"), ["differs"]);
}

#[test]
fn what_a_copy_could_not_reproduce_stays_as_it_is() {
    let machine = Machine::new();
    machine.skill(&format!("{CLAUDE}/cloned"), "one");
    machine.commit(&format!("{CLAUDE}/cloned"));
    machine.write(
        format!("{CLAUDE}/team__tea/SKILL.md"),
        manifest("tea", "one"),
    );
    machine.skill(&format!("{CLAUDE}/evil"), "a\u{202e}b");
    let before = machine.contents(CLAUDE);
    machine
        .run("adopt --to codex --yes")
        .exits(1)
        .says("stays a git clone")
        .says("named `tea`")
        .says("hidden-characters");
    assert_eq!(machine.contents(CLAUDE), before);
    assert_eq!(machine.states()[..2], ["cloned:healthy", "tea:healthy"]);
    machine.ok("status --check");
}

#[test]
fn a_source_that_is_a_target_points_to_adopt() {
    let machine = Machine::new();
    machine.skill(&format!("{CLAUDE}/tea"), "one");
    machine
        .run(&format!("add ./{CLAUDE} --to claude-code --yes"))
        .exits(2)
        .says("skillstow adopt");
}

/// Adopts `tea`, and checks that `tool` led to its upstream by updating from there.
fn assert_follows(machine: &Machine, tool: &str, arguments: &str, copy: &str) {
    machine.skill("forge/o/r/kit/tea", "one");
    machine.commit("forge/o/r");
    assert_eq!(
        text(&machine.json(0, &format!("adopt {arguments} --yes"))["skills"][0]["tool"]),
        tool
    );
    machine.skill("forge/o/r/kit/tea", "two");
    machine.commit("forge/o/r");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body(copy), "two");
}

#[test]
fn from_the_locks_of_skills() {
    let entry = json!({"source": "o/r", "sourceType": "github", "skillPath": "kit/tea/SKILL.md"});
    for (lock, folder, arguments) in [
        ("user/.agents/.skill-lock.json", "user/.agents/skills", ""),
        (
            "p/skills-lock.json",
            "p/.agents/skills",
            "--from ./p/.agents/skills",
        ),
    ] {
        let machine = Machine::new();
        machine.skill(&format!("{folder}/tea"), "one");
        machine.write(
            lock,
            format!(
                "\u{feff}{}\r\n",
                json!({"version": 3, "skills": {"Tea": entry}})
            ),
        );
        assert_follows(&machine, "skills", arguments, &format!("{folder}/tea"));
    }
}

#[test]
fn from_the_frontmatter_that_gh_writes() {
    let machine = Machine::new();
    let metadata = "metadata:\n    github-path: kit/tea\n    github-ref: refs/heads/main\n    github-repo: https://github.com/o/r\nname:";
    machine.write(
        format!("{CLAUDE}/tea/SKILL.md"),
        manifest("tea", "one").replace("name:", metadata),
    );
    assert_follows(&machine, "gh skill", "", &format!("{CLAUDE}/tea"));
}

#[test]
fn from_tome() {
    let machine = Machine::new();
    machine.skill("user/.tome/skills/tea", "one");
    machine.link(
        &format!("{CLAUDE}/tea"),
        machine.path("user/.tome/skills/tea"),
    );
    machine.write("user/.tome/tome.toml", "library_dir = \"~/.tome/skills\"\n[directories.team]\npath = \"https://github.com/o/r\"\ntype = \"git\"\nbranch = \"main\"\n");
    let entry = json!({"source_path": format!("/u/.tome/repos/{}/kit/tea", "a".repeat(64)), "ownership": {"kind": "owned", "source": "team"}});
    machine.write(
        "user/.tome/.tome-manifest.json",
        json!({"skills": {"tea": entry}}).to_string(),
    );
    assert_follows(&machine, "tome", "", &format!("{CLAUDE}/tea"));
    assert_eq!(machine.body("user/.tome/skills/tea"), "one");
}

#[test]
fn from_apm() {
    let machine = Machine::new();
    machine.skill(&format!("{CLAUDE}/tea"), "one");
    machine.write("user/.apm/apm.lock.yaml", "lockfile_version: '1'\ndependencies:\n- repo_url: o/r\n  host: github.com\n  resolved_ref: main\n  virtual_path: kit/tea\n");
    assert_follows(&machine, "apm", "", &format!("{CLAUDE}/tea"));
}

#[test]
fn from_a_repository_that_skillshare_tracks() {
    let machine = Machine::new();
    let library = "user/.config/skillshare/skills";
    machine.skill(&format!("{library}/_r/kit/tea"), "one");
    machine.link(
        &format!("{CLAUDE}/tea"),
        machine.path(format!("{library}/_r/kit/tea")),
    );
    let entry = json!({"source": "https://github.com/o/r", "tracked": true, "branch": "main"});
    machine.write(
        format!("{library}/.metadata.json"),
        json!({"entries": {"_r": entry}}).to_string(),
    );
    assert_follows(&machine, "skillshare", "", &format!("{CLAUDE}/tea"));
}

#[test]
fn from_skillshare() {
    let (machine, library) = (Machine::new(), "user/.config/skillshare/skills");
    machine.skill(&format!("{library}/tea"), "one");
    machine.link(
        &format!("{CLAUDE}/tea"),
        machine.path(format!("{library}/tea")),
    );
    let entry = json!({"source": "github.com/o/r/kit/tea", "repo_url": "https://github.com/o/r", "subdir": "kit/tea"});
    machine.write(
        format!("{library}/.metadata.json"),
        json!({"version": 1, "entries": {"tea": entry}}).to_string(),
    );
    assert_follows(&machine, "skillshare", "", &format!("{CLAUDE}/tea"));
}

#[test]
fn from_a_link_to_a_folder_of_ones_own_whatever_a_broken_lock_says() {
    let machine = Machine::new();
    machine.skill("forge/o/r/kit/tea", "one");
    machine.link(&format!("{CLAUDE}/tea"), machine.path("forge/o/r/kit/tea"));
    machine.write("user/.agents/.skill-lock.json", "{");
    machine.ok("adopt --dry-run").says(".skill-lock.json");
    assert_follows(&machine, "a link", "", &format!("{CLAUDE}/tea"));
}

#[test]
fn skills_further_down_are_named_and_a_namesake_gets_no_origin() {
    let machine = Machine::new();
    machine.skill(&format!("{CLAUDE}/mine"), "one");
    machine.skill(&format!("{CLAUDE}/team/nested"), "one");
    machine.ok("adopt --yes").says("skills further down");
    assert_eq!(machine.lifecycles(), ["mine:routed"]);

    machine.skill("user/.agents/skills/tea", "theirs");
    machine.skill(&format!("{CLAUDE}/tea"), "my own");
    let lock = json!({"skills": {"tea": {"source": "o/r", "sourceType": "github"}}});
    machine.write("user/.agents/.skill-lock.json", lock.to_string());
    assert!(machine.json(0, "adopt tea --from claude-code --yes")["skills"][0]["origin"].is_null());
}

#[test]
fn from_apm_with_the_scheme_port_and_path_that_it_cloned_from() {
    for (fields, url) in [
        (
            "repo_url: o/r, host: git.test, port: 8080, is_insecure: true",
            "http://git.test:8080/o/r",
        ),
        (
            "repo_url: o/r, host: art.test, registry_prefix: artifactory/github",
            "https://art.test/artifactory/github/o/r",
        ),
        (
            "repo_url: o/p/r, host: dev.azure.com",
            "https://dev.azure.com/o/p/_git/r",
        ),
    ] {
        let machine = Machine::new();
        machine.skill(&format!("{CLAUDE}/tea"), "one");
        let lock = format!("dependencies:\n- {{{fields}, virtual_path: kit/tea}}\n");
        machine.write("user/.apm/apm.lock.yaml", lock);
        machine.ok("adopt --yes");
        let sources = machine.json(0, "source list");
        assert_eq!(column(&sources["sources"], "location"), [url]);
    }
}

#[test]
fn from_clawhub_with_the_edits_since_the_installed_version() {
    let (machine, server) = (Machine::new(), Server::start());
    let hub = format!("CLAWHUB_REGISTRY={}", server.url);
    let latest = json!({"latestVersion": {"version": "2.0.0"}});
    server.serve("/api/v1/skills/tea?ownerHandle=o", latest.to_string());
    for version in ["1.0.0", "2.0.0"] {
        server.serve(
            &format!("/api/v1/download?slug=tea&version={version}&ownerHandle=o"),
            zip(&[
                ("SKILL.md", &manifest("tea", version)),
                ("notes.md", "theirs\n"),
            ]),
        );
    }
    let install = |name: &str, registry: &str| {
        let record = json!({
            "version": 1, "registry": registry, "slug": name, "ownerHandle": "o",
            "installedVersion": "1.0.0", "installedAt": 1,
        });
        machine.skill(&format!("{CLAUDE}/{name}"), "1.0.0");
        machine.write(format!("{CLAUDE}/{name}/_meta.json"), "{}");
        machine.write(format!("{CLAUDE}/{name}/skill-card.md"), "Generated");
        machine.write(
            format!("{CLAUDE}/{name}/.clawhub/origin.json"),
            record.to_string(),
        );
    };
    install("tea", &server.url);
    install("mint", "https://another.test");
    machine.write(format!("{CLAUDE}/tea/notes.md"), "mine\n");

    let adopted = machine.json(0, &format!("{hub} adopt --yes"));
    assert_eq!(column(&adopted["skills"], "id"), ["mint", "tea"]);
    assert!(adopted["skills"][0]["tool"].is_null());
    assert_eq!(adopted["skills"][1]["tool"], "clawhub");
    machine.ok(&format!("{hub} update --accept --sync --yes"));
    assert_eq!(machine.body(&format!("{CLAUDE}/tea")), "2.0.0");
    assert_eq!(machine.read(&format!("{CLAUDE}/tea/notes.md")), "mine\n");
    assert_eq!(machine.contents(format!("{CLAUDE}/tea")).len(), 2);
}

#[test]
fn from_the_repository_of_a_skill_that_clawhub_only_lists() {
    let machine = Machine::new();
    machine.skill(&format!("{CLAUDE}/tea"), "one");
    let record = json!({
        "version": 1, "slug": "tea", "sourceKind": "skills-sh",
        "sourceRepository": "o/r", "sourcePath": "kit/tea",
    });
    machine.write(
        format!("{CLAUDE}/tea/.clawdhub/origin.json"),
        record.to_string(),
    );
    assert_follows(&machine, "clawhub", "", &format!("{CLAUDE}/tea"));
}
