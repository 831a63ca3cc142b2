//! How often the right skill is found and served, and what a hook costs.

use std::ffi::OsString;
use std::io::Read as _;
use std::process::Command;

use serde_json::Value;
use skillstow::{Environment, Home, Options, SearchOptions, TurnOptions};

use crate::measure::{Bench, report};
use crate::workload::Generator;

const EVERYDAY: &str = include_str!("data/everyday-prompts.txt");

/// `SKILLSTOW_QUERIES` is gzipped JSON lines of `query` and `skill`, for the skills in `SKILLSTOW_QUERY_SKILLS`.
pub fn quality() {
    let (Some(queries), Some(skills)) = (
        std::env::var_os("SKILLSTOW_QUERIES"),
        std::env::var_os("SKILLSTOW_QUERY_SKILLS"),
    ) else {
        return println!("  skipped: SKILLSTOW_QUERIES or SKILLSTOW_QUERY_SKILLS is not set");
    };
    let mut lines = String::new();
    flate2::read::GzDecoder::new(fs_err::File::open(queries).unwrap())
        .read_to_string(&mut lines)
        .unwrap();
    let queries: Vec<Value> = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let bench = Bench::new();
    fs_err::os::unix::fs::symlink(fs_err::canonicalize(skills).unwrap(), bench.path("src"))
        .unwrap();
    bench.run("skillstow add ./src --all --yes; skillstow accept --all --yes");
    let variables: Vec<(OsString, OsString)> = std::env::vars_os().collect();
    let home = Home::open(
        "home",
        Environment::new(bench.path(""), variables),
        Options::default(),
    )
    .unwrap();
    println!(
        "  {:<24} {:>7} {:>7} {:>7} {:>7}",
        "", "first", "in two", "served", "silent"
    );
    score("words", &home, &queries);
    if cfg!(feature = "models") {
        for (method, role, model) in [
            (
                "with embeddings",
                "--embedder",
                "sentence-transformers/all-MiniLM-L6-v2",
            ),
            (
                "and reranking",
                "--reranker",
                "cross-encoder/ms-marco-MiniLM-L6-v2",
            ),
        ] {
            // With this process's variables, which may name a proxy.
            let mut fetch = Command::new(env!("CARGO_BIN_EXE_skillstow"));
            fetch.args(["model", "fetch", role, model, "--quiet", "--yes", "--home"]);
            assert!(fetch.arg(bench.path("home")).status().unwrap().success());
            score(method, &home, &queries);
        }
    }
}

fn score(method: &str, home: &Home, queries: &[Value]) {
    let mut options = TurnOptions::default();
    options.is_counted = false;
    let (mut first, mut in_two, mut served) = (0, 0, 0);
    for labelled in queries {
        let (query, right) = (
            labelled["query"].as_str().unwrap(),
            labelled["skill"].as_str().unwrap(),
        );
        let found = home.search(query, &SearchOptions::default()).unwrap();
        assert_eq!(found.warnings, []);
        let place = found.hits.iter().position(|hit| hit.id.as_str() == right);
        first += usize::from(place == Some(0));
        in_two += usize::from(place.is_some_and(|place| place < 2));
        served += usize::from(
            home.turn(query, &options)
                .unwrap()
                .skills
                .iter()
                .any(|skill| skill.id.as_str() == right),
        );
    }
    // The half that the gate was not calibrated on.
    let everyday: Vec<_> = EVERYDAY
        .lines()
        .filter(|line| !line.starts_with('#'))
        .skip(1)
        .step_by(2)
        .collect();
    let silent = everyday
        .iter()
        .filter(|prompt| home.turn(prompt, &options).unwrap().text.is_empty())
        .count();
    let share = |count: usize, of: usize| format!("{:>6.1}%", 100.0 * count as f64 / of as f64);
    let shares = [first, in_two, served]
        .map(|count| share(count, queries.len()))
        .join(" ");
    println!("  {method:<24} {shares} {}", share(silent, everyday.len()));
}

/// Each skill is one `SKILL.md`, so `grep` reads no more than the index holds.
pub fn hook() {
    let (bench, mut generator) = (Bench::new(), Generator::new());
    let sizes = [1000, 10_000, 100_000];
    for count in sizes {
        for number in 0..count {
            let folder = bench.path(format!("src-{count}/{}", number / 1000));
            generator.skill(
                &folder,
                &format!("skill-{number:06}"),
                &["SKILL.md"],
                2000..20_000,
            );
        }
        bench.run(&format!("export SKILLSTOW_HOME=home-{count}; skillstow add ./src-{count} --all --yes; skillstow accept --all --yes"));
        let built = bench.run(&format!("skillstow search skill --home home-{count}"));
        println!(
            "  {:<34} {:>9.1?} {:>4} MB",
            format!("first search, {count} skills"),
            built.time,
            built.memory / 1_000_000
        );
        // A skill's description, and as many common words again.
        let manifest =
            fs_err::read_to_string(bench.path(format!("src-{count}/0/skill-000500/SKILL.md")))
                .unwrap();
        let prompt = format!(
            "{} {}",
            &manifest.lines().nth(2).unwrap()["description: ".len()..],
            generator.text(60)
        );
        fs_err::write(
            bench.path(format!("event-{count}")),
            serde_json::json!({"prompt": prompt}).to_string(),
        )
        .unwrap();
        bench.run(&format!(
            "skillstow hook --home home-{count} <event-{count} | grep -q '## skill-000500'"
        ));
    }
    let [small, medium, large] =
        sizes.map(|count| format!("exec skillstow hook --home home-{count} <event-{count}"));
    // Its output is not /dev/null, at which it would stop at the first match.
    let samples = bench.in_turn(
        21,
        ":",
        &[
            &small,
            &medium,
            &large,
            "grep -ril kubernetes src-10000 >matches || true",
        ],
    );
    report("hook, 10,000 skills", samples[1], "grep -ril", samples[3]);
    report(
        "hook, 100,000 skills",
        samples[2],
        "1,000 skills",
        samples[0],
    );
}
