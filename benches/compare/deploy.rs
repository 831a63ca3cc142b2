//! The usual skills to three targets.

use crate::measure::{Bench, has, report};
use crate::workload::Generator;

/// Earlier copies are moved away, not deleted: ext4 is slow to reuse freshly freed inodes.
const START_AFRESH: &str = "mkdir -p old/$ROUND; for x in home out; do [ ! -e $x ] || mv $x old/$ROUND; done; mkdir out; sync -f .";
const ADD: &str = "skillstow add ./src --all --to out/a --to out/b --to out/c --yes";
const COPY: &str = "cp -r src out/a; cp -r src out/b; cp -r src out/c; sync -f out";
const FIND: &str = "find out -printf '%s %T@\\n'";
/// OpenSSL uses the processor's SHA instructions, which `sha256sum` may not.
const SHA256: &str = "find out -type f -exec openssl dgst -sha256 {} +";
const STATUS: &str = "skillstow status --check";
const SYNC: &str = "skillstow sync --yes";
const VERIFY: &str = "skillstow status --check --verify";

fn with_skills(count: usize) -> Bench {
    let bench = Bench::new();
    Generator::new().usual_skills(&bench.path("src"), count);
    bench
}

pub fn against_baselines() {
    let first_add = |count| {
        let bench = with_skills(count);
        let first = bench.in_turn(7, START_AFRESH, &[COPY, ADD]);
        let work = format!("first add, {count} skills");
        report(&work, first[1], "three cp -r, sync -f", first[0]);
        bench
    };
    // Deleting its files before the next timing would slow that down.
    let _smaller = first_add(500);
    let bench = first_add(1000);
    let idle = bench.in_turn(15, ":", &[FIND, STATUS, SYNC]);
    report("idle status", idle[1], "find -printf", idle[0]);
    report("idle sync", idle[2], "find -printf", idle[0]);
    if has("openssl") {
        let hashed = bench.in_turn(7, ":", &[SHA256, VERIFY]);
        report(
            "status --verify",
            hashed[1],
            "SHA-256 on one thread",
            hashed[0],
        );
    }
}

pub fn with_a_router() {
    let bench = with_skills(1000);
    let prepare = format!("{START_AFRESH}; case $ROUND in *0) MODE=copy;; *) MODE=router;; esac
        for target in a b c; do skillstow target add out/$target --mode $MODE --yes; done; sync -f .");
    let first = bench.in_turn(7, &prepare, &[ADD, ADD]);
    bench.run("test -e out/a/skill-router");
    report(
        "first add, with a router",
        first[1],
        "plain copies",
        first[0],
    );
    bench.run(&format!(
        "{} --home plain",
        ADD.replace("out/", "plain-out/")
    ));
    let idle = bench.in_turn(21, ":", &[&format!("{SYNC} --home plain"), SYNC]);
    report("idle sync, with a router", idle[1], "plain copies", idle[0]);
}

/// Each peer's name, what sets it up, and its command. They get no network.
const PEERS: [(&str, &str, &str); 2] = [
    (
        "kasetto",
        r#"printf 'scope: project\nagent: [claude-code, codex, windsurf]\nskills: [{source: %s, skills: "*"}]\n' "$PWD/src" >out/kasetto.yaml"#,
        "cd out; HOME=$PWD/user KASETTO_NO_UPDATE_CHECK=1 unshare -rn kasetto sync --no-audit -q",
    ),
    (
        "tome",
        r#"mkdir -p out/user/.tome out/a out/b out/c; {
            printf 'library_dir = "%s"\n' "$PWD/out/library"
            printf '[directories.%s]\npath = "%s"\ntype = "directory"\nrole = "%s"\n' \
                src "$PWD/src" source a "$PWD/out/a" target b "$PWD/out/b" target c "$PWD/out/c" target
        } >out/user/.tome/tome.toml"#,
        "cd out; HOME=$PWD/user unshare -rn tome sync --no-input --quiet",
    ),
];

pub fn against_peers() {
    for (name, set_up, command) in PEERS.into_iter().filter(|(name, ..)| has(name)) {
        let (bench, prepare) = (with_skills(1000), format!("{START_AFRESH}; {set_up}"));
        // It syncs nothing, so its second timing has the flush that ours includes.
        let flushed = format!("{command}; sync -f .");
        let first = bench.in_turn(5, &prepare, &[ADD, command, &flushed]);
        bench.run("test $(find -L out -name SKILL.md | wc -l) -ge 3000");
        report("first add", first[0], name, first[1]);
        report(
            "first add",
            first[0],
            &format!("{name}, then sync -f"),
            first[2],
        );
        bench.run(&ADD.replace("out/", "ours/"));
        let idle = bench.in_turn(7, ":", &[SYNC, command]);
        report("idle sync", idle[0], name, idle[1]);
    }
}

pub fn at_ten_times_the_size() {
    let bench = Bench::new();
    let sizes = [("small", 1000), ("large", 10_000)];
    for (folder, count) in sizes {
        Generator::new().usual_skills(&bench.path(folder).join("src"), count);
    }
    let compare = |work: &str, rounds, prepare: &str, command: &str| {
        let [small, large] =
            sizes.map(|(folder, _)| format!("cd {folder}; SKILLSTOW_HOME=home; {command}"));
        let samples = bench.in_turn(rounds, prepare, &[&small, &large]);
        report(
            &format!("{work}, 10,000 skills"),
            samples[1],
            "1,000 skills",
            samples[0],
        );
    };
    // `$ROUND` ends in the number of the script that is about to run.
    let afresh = format!("case $ROUND in *0) cd small;; *) cd large;; esac; {START_AFRESH}");
    compare("first add", 3, &afresh, ADD);
    compare("idle status", 9, ":", STATUS);
    compare("idle sync", 9, ":", SYNC);
    compare("status --verify", 9, ":", VERIFY);
    // It shows whether the machine keeps that much in its page cache.
    if has("openssl") {
        compare("SHA-256", 3, ":", SHA256);
    }
}

pub fn one_large_file() {
    let bench = with_skills(1);
    Generator::new().large_file(&bench.path("src/skill-000000/large.txt"), 250_000_000);
    let first = bench.in_turn(3, START_AFRESH, &[COPY, ADD]);
    report(
        "first add, one file of 250 MB",
        first[1],
        "three cp -r, sync -f",
        first[0],
    );
    if has("openssl") {
        let hashed = bench.in_turn(3, ":", &[SHA256, VERIFY]);
        report(
            "status --verify",
            hashed[1],
            "SHA-256 on one thread",
            hashed[0],
        );
    }
}
