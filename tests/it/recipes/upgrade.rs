use std::time::Duration;

use super::GO;
use crate::harness::{Machine, Run, column, text};

impl Machine {
    /// Upstream's next version, with one more migration.
    pub(super) fn ship(&self, version: u32, migration: &str) -> String {
        let path = "core/skillstow.upstream.toml";
        self.edit(
            path,
            &format!("version = '{}'", version - 1),
            &format!("version = '{version}'"),
        );
        self.write(
            path,
            format!(
                "{}[[migration]]\nid = 'm{version}'\nrun = '{migration}'\n",
                self.read(path)
            ),
        );
        self.commit("core")
    }

    /// Like `ship`, for a migration that is declared to change only the project's files.
    pub(super) fn ship_for_files(&self, version: u32, migration: &str) -> String {
        self.ship(version, migration);
        let path = "core/skillstow.upstream.toml";
        self.write(path, self.read(path) + "files-only = true\n");
        self.commit("core")
    }

    /// The files, and where git stands.
    fn whole(&self) -> (crate::harness::Contents, [String; 2]) {
        (
            self.project("app"),
            ["rev-parse HEAD", "status --short"].map(|command| self.git("app", command)),
        )
    }
}

#[test]
fn three_skills_go_through_a_clean_upgrade_a_breaking_one_and_a_rebuild() {
    let machine = Machine::with_fork();
    // Right where the skills have reached in, which git's own merge would not survive.
    machine.edit(
        "core/main.sh",
        "  # >>> hooks\n",
        "  # >>> hooks\n  echo core hook\n",
    );
    machine.write(
        "core/plugins.sh",
        "# Each plugin is read here.\n: built in\n",
    );
    machine.write("core/migrate.sh", "echo schema $1 >> data/db\n");
    machine.ship(2, "sh migrate.sh 2");
    let clean = machine.ship(3, "sh migrate.sh 3");
    assert_eq!(machine.needs("@app recipe upgrade --yes"), ["commands"]);
    machine.ok(&format!("@app recipe upgrade {GO}"));
    assert_eq!(
        machine.output("app"),
        "core hook\naudit ran\nnotify ran\nHELLO\n"
    );
    assert_eq!(
        machine.read("app/data/db"),
        "schema 1\nschema 2\nschema 3\n"
    );
    assert_eq!(machine.git("app", "rev-parse HEAD"), clean);
    machine.all(&["@app recipe check", "@app recipe status --check"]);
    assert_eq!(machine.json(0, "@app recipe upgrade")["applied"], false);

    let before = machine.whole();
    machine.edit("core/main.sh", ". ./plugins.sh\n", "");
    machine.ship(4, "sh migrate.sh 4; echo x > data/new");
    machine
        .run(&format!("@app recipe upgrade {GO}"))
        .exits(1)
        .says("test-failed: `audit`")
        .says("the project is as it was");
    assert_eq!(machine.whole(), before);
    machine.ok("@app recipe check");

    machine.edit(
        "core/main.sh",
        "#!/bin/sh\n",
        "#!/bin/sh\n. ./plugins.sh\necho mended\n",
    );
    machine.commit("core");
    machine.write("app/scribble", "");
    machine
        .ok(&format!("@app recipe rebuild ../fresh {GO}"))
        .says("changes to 1 file belong to no skill");
    assert_eq!(
        machine.output("fresh"),
        "mended\ncore hook\naudit ran\nnotify ran\nHELLO\n"
    );
    assert_eq!(
        machine.read("fresh/skillstow.lock"),
        machine.read("app/skillstow.lock")
    );
    machine.all(&[
        "@fresh recipe check",
        "gc --older-than 0s",
        "@fresh recipe remove fork",
        "fsck",
    ]);
    assert_eq!(machine.git("fresh", "status --short"), "");
    assert_eq!(
        machine.error("@app recipe rebuild ../fresh"),
        "invalid-input"
    );
}

#[test]
fn a_fork_with_commits_of_its_own_gets_a_merge_and_its_other_edits_stay() {
    let machine = Machine::with_fork();
    machine.git("app", "add -A");
    machine.git("app", "commit -qm fork");
    machine.edit("app/package.json", "\"app\"", "\"uncommitted\"");
    machine.edit(
        "core/main.sh",
        "  # <<< hooks\n",
        "  echo core hook\n  # <<< hooks\n",
    );
    machine.skill("src/tea", "one");
    machine.all(&["@core add ../src --all --to claude-code --project"]);
    machine.delete("core/.skillstow");
    let tip = machine.ship(2, "true");
    machine
        .ok(&format!("@app recipe upgrade {GO}"))
        .says("git reset ORIG_HEAD");
    assert_eq!(machine.git("app", "rev-parse HEAD^2"), tip);
    assert_eq!(machine.git("app", "status --short"), "M package.json");
    assert_eq!(
        machine.output("app"),
        "core hook\naudit ran\nnotify ran\nHELLO\n"
    );
    assert!(
        ["[skills.tea]", "[recipes.fork]"]
            .iter()
            .all(|entry| machine.read("app/skillstow.lock").contains(entry))
    );

    machine.edit("core/package.json", "\"app\"", "\"theirs\"");
    machine.commit("core");
    let before = machine.whole();
    machine
        .run(&format!("@app recipe upgrade {GO}"))
        .exits(1)
        .says("`package.json` where the project has changes");
    assert_eq!(machine.whole(), before);
}

#[test]
fn keep_going_marks_a_broken_skill_until_continue_or_abort() {
    let machine = Machine::with_fork();
    let before = machine.whole();
    machine.edit("core/main.sh", "echo hello", "echo hello there");
    let tip = machine.ship_for_files(2, "echo schema 2 >> data/db");
    let upgrade = format!("@app recipe upgrade --keep-going {GO}");
    assert_eq!(machine.needs(&upgrade), ["broken", "unfinished"]);
    assert_eq!(
        machine.applied(),
        [
            "audit:applied",
            "notify:applied",
            "loud:broken",
            "fork:applied"
        ]
    );
    assert_eq!(machine.needs(&upgrade), ["unfinished"]);
    machine
        .run("@app recipe check")
        .exits(1)
        .says("recipe upgrade --continue");
    machine.all(&[
        "gc --older-than 0s",
        "@app recipe upgrade --abort",
        "@app recipe check",
    ]);
    assert_eq!(machine.whole(), before);

    machine.run(&upgrade).exits(1);
    machine.offer(
        "loud",
        &[(
            "patch to:main.sh",
            "-greet() { echo hello there; }\n+greet() { echo HELLO; }",
        )],
    );
    machine.all(&[
        "@app recipe upgrade --continue",
        "@app recipe check",
        "@app recipe status --check",
    ]);
    assert_eq!(machine.output("app"), "audit ran\nnotify ran\nHELLO\n");
    assert_eq!(
        (
            machine.read("app/data/db"),
            machine.git("app", "rev-parse HEAD")
        ),
        ("schema 1\nschema 2\n".into(), tip)
    );
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no such signals")]
fn a_failed_migration_a_signal_and_a_death_all_restore() {
    let machine = Machine::with_fork();
    let before = machine.whole();
    machine.write("core/migrate.sh", "rm -r data; touch ../started; test -e ../pass || sleep $(cat ../pause) && test -e ../pass\n");
    machine.ship(2, "sh migrate.sh");
    machine.write("pause", "0");
    let upgrade = format!("@app recipe upgrade --keep-going --migrated none {GO}");
    assert_eq!(machine.needs(&upgrade), ["migration-failed", "restored"]);
    assert_eq!(machine.whole(), before);

    machine.write("pause", "600");
    machine.delete("started");
    let child = machine.start(&upgrade);
    while !machine.exists("started") {
        std::thread::sleep(Duration::from_millis(10));
    }
    Run::of(
        machine
            .program("sh")
            .args(["-c", &format!("kill -INT {}", child.id())]),
    )
    .exits(0);
    Run::end_of(child).exits(1).says("interrupted");
    assert_eq!(machine.whole(), before);

    // Git's `HEAD` has moved by then.
    machine.write("pass", "");
    assert_eq!(
        machine
            .run(&upgrade.replace("@app", "@app SKILLSTOW_FAILPOINTS=recipe-commit=kill"))
            .code,
        None
    );
    machine
        .ok("@app recipe apply --yes")
        .says("has been restored");
    assert_eq!(machine.whole(), before);
}

#[test]
fn the_tripwire_catches_a_pull_by_hand_and_its_repair_runs_the_migrations() {
    let machine = Machine::with_project();
    machine.run("@app recipe check").exits(1).says("no marker");
    machine.all(&["@app recipe stamp", "@app recipe check"]);
    machine.git("app", "commit -q --allow-empty -m own");
    machine.ok("@app recipe check");

    machine.write("core/README", "");
    machine.commit("core");
    machine.git("app", "pull -q --no-rebase --no-edit");
    machine
        .run("@app recipe check")
        .exits(1)
        .says("upstream's commit");
    machine.all(&["@app recipe stamp", "@app recipe check"]);

    machine.edit(
        "core/skillstow.upstream.toml",
        "data = ",
        "rebuild-after = 1\ndata = ",
    );
    machine.ship(2, "echo schema 2 >> data/db");
    machine.git("app", "pull -q --no-rebase --no-edit");
    assert_eq!(
        column(&machine.json(1, "@app recipe check")["needs"], "command"),
        ["skillstow recipe upgrade"]
    );
    machine
        .ok(&format!("@app recipe upgrade {GO}"))
        .says("recipe rebuild");
    machine.ok("@app recipe check");
    assert_eq!(machine.read("app/data/db"), "schema 1\nschema 2\n");
}

#[test]
fn a_rebuild_carries_the_answers_over_and_leaves_nothing_if_it_fails() {
    let machine = Machine::with_project();
    let steps = [
        ("prompt token secret", "Token?"),
        ("env-set", "TOKEN={{token}}"),
        ("run effect:external", "echo x >> ../calls"),
        ("run effect:test", "test ! -e ../fail"),
    ];
    machine.offer("chat", &steps);
    machine.ok(&format!("@app recipe apply chat --value token=abc {GO}"));
    machine.write("fail", "");
    machine.run(&format!("@app recipe rebuild {GO}")).exits(1);
    assert!(!machine.exists("app-rebuilt"));
    machine.delete("fail");
    machine
        .ok(&format!("@app recipe rebuild {GO}"))
        .prints("it acts outside the project");
    assert_eq!(
        (machine.read("app-rebuilt/.env"), machine.read("calls")),
        ("TOKEN=abc\n".into(), "x\n".into())
    );
}

#[test]
fn a_snapshot_has_code_and_declared_data_and_can_be_gone_back_to() {
    let machine = Machine::with_project();
    let (original, first) = (
        machine.project("app"),
        machine.json(0, "@app recipe snapshot"),
    );
    assert_eq!(first["files"], 6);
    assert_eq!(machine.json(0, "@app recipe snapshot")["is_new"], false);
    machine.delete("app/data");
    machine.write("app/main.sh", "lost");
    machine.all(&[
        "gc",
        &format!(
            "@app recipe snapshot --restore {}",
            &text(&first["tree"])[..8]
        ),
    ]);
    assert_eq!(machine.project("app"), original);
    machine.all(&["undo"]);
    assert_eq!(machine.read("app/main.sh"), "lost");
}

#[test]
fn after_undo_an_upgrade_starts_over_with_code_and_data_in_step() {
    let machine = Machine::with_fork();
    machine.edit("core/main.sh", "echo hello", "echo hello there");
    machine.write("core/NEWS", "two");
    machine.ship_for_files(2, "cat NEWS >> data/db");
    machine
        .run(&format!("@app recipe upgrade --keep-going {GO}"))
        .exits(1);
    machine.all(&["undo", "@app recipe check"]);
    assert_eq!(machine.error("@app recipe upgrade --continue"), "not-found");

    machine.all(&["@app recipe remove loud", "@app recipe upgrade", "undo"]);
    assert_eq!(machine.needs("@app recipe check"), ["not-upgraded"]);
    machine.all(&["@app recipe upgrade", "@app recipe check"]);
    assert_eq!(machine.read("app/data/db"), "schema 1\ntwo");
    assert_eq!(
        machine.output("app"),
        "audit ran\nnotify ran\nhello there\n"
    );
}

#[test]
fn a_merge_commits_nothing_that_was_uncommitted() {
    let machine = Machine::with_fork();
    machine.git("app", "add -A");
    machine.git("app", "commit -qm fork");
    machine.write("app/main.sh", machine.read("app/main.sh") + "# not yet\n");
    machine.edit("core/main.sh", "#!/bin/sh\n", "#!/bin/sh\n# theirs\n");
    machine.commit("core");
    machine.ok(&format!("@app recipe upgrade {GO}"));
    assert_eq!(
        machine.git("app", "show HEAD:main.sh") + "\n# not yet\n",
        machine.read("app/main.sh")
    );
}

#[test]
fn a_moved_file_and_data_beyond_a_link_stop_an_upgrade() {
    let machine = Machine::with_project();
    machine.offer("line", &[("append to:plugins.sh", ": mine")]);
    machine.all(&["@app recipe apply line"]);
    machine.rename("core/plugins.sh", "core/moved.sh");
    machine.ship(2, "true");
    machine.rename("app/data", "disk");
    machine.link("app/data", "../disk");
    assert_eq!(
        machine.needs(&format!("@app recipe upgrade {GO}")),
        ["unsaved-data"]
    );
    machine
        .run(&format!("@app recipe upgrade {GO} --allow-unsaved-data"))
        .exits(1)
        .says("no longer has `plugins.sh`");
}

#[test]
#[cfg_attr(windows, ignore = "its mock is a shell script")]
fn a_clone_is_upgraded_although_the_setup_refuses_a_lock_file_that_is_behind() {
    let machine = Machine::with_project();
    machine.write(
        "bin/pnpm",
        "#!/bin/sh\nwanted=$(grep -o left-pad package.json)\n\
         if [ $2 = --frozen-lockfile ]; then test \"$wanted\" = \"$(cat pnpm-lock.yaml)\"; \
         else echo $wanted >pnpm-lock.yaml; fi\n",
    );
    machine.chmod("bin/pnpm", 0o755);
    machine.write("core/pnpm-lock.yaml", "\n");
    machine.edit(
        "core/skillstow.upstream.toml",
        "test =",
        "setup = ['pnpm install --frozen-lockfile']\ntest =",
    );
    machine.commit("core");
    machine.git("app", "pull -q");
    machine.offer("pad", &[("dep", "left-pad@1.3.0")]);
    let recipe = format!(
        "@app PATH={}:/usr/bin:/bin recipe",
        machine.path("bin").display()
    );
    machine.ok(&format!("{recipe} apply pad {GO}"));
    machine.commit("app");
    // A clone has no record of what the package manager did.
    machine.delete("app/.skillstow");

    machine.write("core/news.txt", "New.\n");
    machine.commit("core");
    machine.ok(&format!("{recipe} upgrade {GO}"));
    assert_eq!(machine.read("app/news.txt"), "New.\n");
    assert_eq!(machine.read("app/pnpm-lock.yaml"), "left-pad\n");
}

#[test]
fn after_a_failure_the_build_is_of_the_restored_code() {
    let machine = Machine::with_project();
    let build = "mkdir -p node_modules; cat main.sh plugins.sh >node_modules/built; echo generated >notes.txt";
    machine.write("core/.gitignore", "/data\n/node_modules\n");
    machine.edit(
        "core/skillstow.upstream.toml",
        "test =",
        &format!("build = ['{build}']\ntest ="),
    );
    machine.commit("core");
    machine.ok(&format!("@app recipe upgrade {GO}"));
    let built = machine.read("app/node_modules/built");
    machine.write("app/notes.txt", "Mine.\n");

    machine.offer(
        "faulty",
        &[
            ("append to:plugins.sh", ": faulty"),
            ("run effect:build", build),
            ("run effect:test", r"printf '\033[31mred\033[39m'; false"),
        ],
    );
    machine
        .run(&format!("@app recipe apply faulty {GO}"))
        .exits(1)
        .says("(red)");
    assert_eq!(machine.read("app/node_modules/built"), built);

    machine.edit("core/main.sh", "echo hello", "echo goodbye");
    machine.commit("core");
    machine
        .run(&format!("@app recipe upgrade {GO}"))
        .exits(1)
        .says("again, on the restored files");
    assert_eq!(machine.read("app/node_modules/built"), built);
    assert_eq!(machine.read("app/notes.txt"), "Mine.\n");

    // The new code's own way to build says nothing about the old code.
    machine.edit(
        "core/skillstow.upstream.toml",
        "mkdir",
        "test -f new && mkdir",
    );
    machine.write("core/new", "");
    machine.commit("core");
    machine
        .run(&format!("@app recipe upgrade {GO}"))
        .exits(1)
        .says("code that failed; install");
    assert_eq!(machine.read("app/notes.txt"), "Mine.\n");

    machine
        .run(&format!("@app recipe upgrade --keep-going {GO}"))
        .exits(1);
    machine
        .ok("@app recipe upgrade --abort --yes")
        .says("build it again");
}
