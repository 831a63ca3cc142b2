//! `allowed-sources`, `licenses` and `minimum-age`.

use super::COPIES;
use crate::harness::{Machine, Run};

impl Machine {
    /// Like `tag_release`, with a commit from the year 2020.
    fn old_release(&self, tag: &str) {
        self.tag_release("kit", tag, &["tea"]);
        let mut git = self.program("git");
        git.current_dir(self.path("forge/acme/kit"))
            .env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
        Run::of(git.args(["commit", "--amend", "--no-edit"])).exits(0);
        self.git("forge/acme/kit", &format!("tag --force {tag}"));
    }

    fn put_rule(&self, rule: &str) {
        self.write(
            "app/skillstow.toml",
            format!("{rule}\n{}", self.read("app/skillstow.toml")),
        );
    }
}

/// Asserts that a teammate with an empty home can neither check nor deploy the lock.
fn assert_refused_in_a_clone(machine: &Machine, code: &str) {
    let teammate = machine.peer("b");
    for command in ["lock --check", "sync --locked --yes", "lock --yes"] {
        assert_eq!(
            teammate.needs(&format!("@app {command}")),
            [code],
            "{command}"
        );
    }
    assert!(!machine.exists(COPIES));
}

#[test]
fn a_source_that_is_not_allowed_is_neither_added_nor_updated_nor_deployed() {
    let machine = Machine::new();
    machine.tag_release("kit", "v1.0.0", &["tea"]);
    machine.tag_release("other", "v1.0.0", &["mint"]);
    machine.project_file("");
    machine.ok("@app add acme/other --project --no-sync --yes");
    machine.put_rule("allowed-sources = ['acme/k*']");
    assert_refused_in_a_clone(&machine, "source-not-allowed");
    assert!(!machine.exists("home-b/cache/git-v1"));
    assert_eq!(
        machine.needs("@app update --project --yes"),
        ["source-not-allowed"]
    );

    machine.ok("@app remove mint --project --yes");
    machine.skill("src/sage", "one");
    for source in ["acme/other", "mint", "../src"] {
        assert_eq!(
            machine.needs(&format!("@app add {source} --project --yes")),
            ["source-not-allowed"],
            "{source}"
        );
    }
    machine.skill("app/own/sage", "one");
    machine.all(&[
        "@app add acme/kit --project",
        "@app add ./own/sage --project",
        "@app lock --check",
    ]);
}

#[test]
fn a_project_cannot_loosen_the_catalogs_rules() {
    let machine = Machine::new();
    machine.tag_release("kit", "v1.0.0", &["tea"]);
    machine.project_file("allowed-sources = ['*']\nminimum-age = '0d'");
    machine.ok("policy set allowed-sources example.com/team --yes");
    for command in ["add acme/kit --yes", "@app add acme/kit --project --yes"] {
        assert_eq!(machine.needs(command), ["source-not-allowed"]);
    }
    machine.all(&[
        "policy unset allowed-sources",
        "policy set minimum-age 2 weeks",
    ]);
    machine.ok("policy").prints("minimum-age = \"2 weeks\"");
    machine
        .run("@app add acme/kit --project --yes")
        .exits(1)
        .says("which its author sets");
}

#[test]
fn a_range_and_a_branch_yield_their_newest_version_that_is_old_enough() {
    for source in ["acme/kit#^1", "acme/kit"] {
        let machine = Machine::new();
        machine.old_release("v1.0.0");
        machine.project_file("minimum-age = '7d'");
        machine.ok(&format!("@app add {source} --project --yes"));
        machine.old_release("v1.1.0");
        machine.tag_release("kit", "v1.2.0", &["tea"]);
        machine
            .ok("@app update --project --sync --yes")
            .says("is passed over");
        assert_eq!(machine.body(&format!("{COPIES}/tea")), "v1.1.0");
        machine.peer("b").ok("@app lock --check");
        machine.ok("@app sync --locked --offline --yes");
    }
}

#[test]
fn an_older_commit_is_found_on_a_server_that_allows_only_some_filters() {
    let machine = Machine::new();
    machine.git("", "config --global uploadpackfilter.tree.allow false");
    machine.old_release("v1.0.0");
    machine.tag_release("kit", "v1.1.0", &["tea"]);
    machine.project_file("minimum-age = '7d'");
    machine.ok("@app add acme/kit --project --yes");
    assert_eq!(machine.body(&format!("{COPIES}/tea")), "v1.0.0");
}

#[test]
fn a_pin_that_is_too_new_is_refused_in_a_clone() {
    let machine = Machine::new();
    machine.tag_release("kit", "v1.0.0", &["tea"]);
    machine.project_file("");
    machine.ok("@app add acme/kit#v1.0.0 --project --no-sync --yes");
    machine.put_rule("minimum-age = '48 hours'");
    assert_refused_in_a_clone(&machine, "too-new");
}

#[test]
fn a_licence_is_checked_against_the_source_and_no_waiver_lifts_the_projects_rule() {
    let machine = Machine::new();
    machine.skill_with("kit", "tea", "license: MIT", "one");
    machine.skill_with("kit", "mint", "", "one");
    machine.project_file("");
    machine.ok("@app add acme/kit --all --project --no-sync --yes");
    machine.put_rule("licenses = ['permissive']");
    assert_refused_in_a_clone(&machine, "license");
    machine.ok("waive mint license --yes");
    assert_eq!(machine.needs("@app sync --locked --yes"), ["license"]);
    machine.write(
        "app/skillstow.lock",
        machine.lock().replace(
            "[skills.mint]\n",
            "[skills.mint]\nrepository-license = \"MIT\"\n",
        ),
    );
    assert_eq!(machine.peer("c").needs("@app lock --check"), ["license"]);

    machine.ok("@app remove mint --project --yes");
    assert_eq!(
        machine.needs("@app add acme/kit@mint --project --yes"),
        ["license"]
    );
    machine.skill_with("kit", "tea", "license: GPL-3.0-only", "two");
    assert_eq!(
        machine.needs("@app update --project --sync --yes"),
        ["license"]
    );
    assert_eq!(machine.body(&format!("{COPIES}/tea")), "one");
}

#[test]
fn a_mistyped_rule_is_an_error() {
    let machine = Machine::new();
    for rule in [
        "minimum-age = 7",
        "minimum-age = 'soon'",
        "minimum-age = '-1d'",
        "licenses = ['free']",
        "allowed-sources = ['a[']",
        "allowed-sources = 'acme'",
    ] {
        machine.project_file(rule);
        assert_eq!(
            machine.error("@app lock --check"),
            "invalid-input",
            "{rule}"
        );
    }
}

#[test]
fn a_new_minimum_age_leaves_the_catalogs_version_where_it_is() {
    let machine = Machine::new();
    machine.old_release("v1.0.0");
    machine.tag_release("kit", "v1.1.0", &["tea"]);
    machine.all(&[
        "add acme/kit#^1 --to ./out",
        "policy set minimum-age 7d",
        "update --accept --sync",
    ]);
    assert_eq!(machine.body("out/tea"), "v1.1.0");
}

#[test]
fn an_allowed_marketplace_does_not_allow_the_other_repositories_that_it_lists() {
    let machine = Machine::new();
    machine.skill_with("kit", "tea", "", "one");
    let list = r#"{"name": "shop", "plugins": [{"name": "kit", "source": {"source": "github", "repo": "acme/kit"}}]}"#;
    machine.write("forge/acme/shop/.claude-plugin/marketplace.json", list);
    machine.commit("forge/acme/shop");
    let add = "add acme/shop --plugin kit --all --to ./out --yes";

    machine.ok("policy set allowed-sources acme/shop --yes");
    assert_eq!(machine.needs(add), ["source-not-allowed"]);
    machine.ok("policy set allowed-sources acme/shop acme/kit --yes");
    machine.ok(add);
    assert_eq!(machine.listing("out"), ["tea"]);
}
