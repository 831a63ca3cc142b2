//! Fetching from many git origins that are far away.

use crate::measure::{Bench, report};
use crate::workload::Generator;

const ORIGINS: usize = 20;
const ROUNDS: usize = 7;

/// Stands in for ssh. It takes 300 ms to connect, and then runs git's command on this machine.
const SLOW_SSH: &str = r#"#!/bin/sh
for command; do :; done
sleep 0.3
exec sh -c "$command"
"#;

pub fn far_away() {
    let bench = Bench::new();
    let mut generator = Generator::new();
    for number in 1..=ORIGINS {
        let folder = bench.path(format!("origins/r{number}/skills"));
        generator.usual_skills(&folder, 1);
    }
    fs_err::create_dir_all(bench.path("user")).unwrap();
    fs_err::write(bench.path("ssh"), SLOW_SSH).unwrap();
    bench.run(&format!(
        r#"chmod +x ssh
        git config --global core.sshCommand "'$PWD/ssh'"
        git config --global uploadpack.allowFilter true
        git config --global user.name a; git config --global user.email a@example.com
        git init -q project
        for n in $(seq {ORIGINS}); do
            url="ssh://far.test$PWD/origins/r$n"; echo "$url" >>urls
            (cd origins/r$n; git init -q; git add .; git commit -qm all)
            skillstow add "$url" --all --as skill-$n --yes
            (cd project; skillstow add "$url" --all --as skill-$n --project --to claude-code --yes)
        done
        rm -r project/.claude"#
    ));

    let clones = "mkdir work; cd work; xargs -P8 -n1 git clone -q --depth=1 <../urls";
    let sync = &format!(
        "cp -r project work; cd work; skillstow sync --locked --yes --home ../empty
        test $(ls .claude/skills | wc -l) = {ORIGINS}"
    );
    let clear = "rm -rf work empty";
    let samples = bench.in_turn(ROUNDS, clear, &[clones, sync]);
    report(
        "sync --locked, empty home",
        samples[1],
        "shallow clones, eight at a time",
        samples[0],
    );

    let list = "xargs -P8 -n1 git ls-remote <urls";
    let samples = bench.in_turn(ROUNDS, ":", &[list, "exec skillstow update --yes"]);
    report(
        "update, nothing changed",
        samples[1],
        "git ls-remote, eight at a time",
        samples[0],
    );

    let clone = "read url <urls; exec git clone -q --depth=1 $url work";
    let add = "read url <urls; exec skillstow add $url --all --to ./work --yes --home empty";
    let samples = bench.in_turn(ROUNDS, clear, &[clone, add]);
    report(
        "add of one source",
        samples[1],
        "one shallow clone",
        samples[0],
    );
}
