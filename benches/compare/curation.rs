//! Work on a whole catalog, which should grow no faster than the catalog does.

use crate::measure::{Bench, report};
use crate::workload::Generator;

/// A tenth of the skills go into each family, and a hundredth have each of ten capabilities.
const CURATE: &str = "skillstow accept --all --yes
    for digit in 0 1 2 3 4 5 6 7 8 9; do
        skillstow category add area/family-$digit --yes
        ls $SOURCE/*$digit | grep ^skill | xargs skillstow classify --category area/family-$digit --yes
        ls $SOURCE/1$digit | xargs skillstow record edit --capability job-$digit --yes
    done
    ls $SOURCE/0 | xargs skillstow record edit --requires skill-000001 --yes
    skillstow set create most --rule 'category:area+!capability:job-1' --exclude skill-000002 --yes
    skillstow assign most --role everyone --yes";

const SIZES: [(&str, usize); 2] = [("small", 10_000), ("large", 100_000)];

/// The skills of each size, spread over a hundred folders.
fn with_sources() -> Bench {
    let (bench, mut generator) = (Bench::new(), Generator::new());
    for (home, count) in SIZES {
        for number in 0..count {
            let folder = bench.path(format!("{home}-src/{}", number % 100));
            generator.skill(
                &folder,
                &format!("skill-{number:06}"),
                &["SKILL.md"],
                500..3500,
            );
        }
    }
    bench
}

pub fn corpus_at_ten_times_the_size() {
    let bench = with_sources();
    for (home, _) in SIZES {
        fs_err::write(
            bench.path(format!("{home}-src/LICENSE")),
            include_str!("../../LICENSE-MIT"),
        )
        .unwrap();
    }
    let [small, large] = SIZES.map(|(home, _)| {
        format!("export SKILLSTOW_HOME={home}-$ROUND; skillstow corpus build ./{home}-src --yes; skillstow corpus export {home}-out")
    });
    let samples = bench.in_turn(3, "sync -f .", &[&small, &large]);
    bench.run("grep -q '^100000 skills' large-out/README.md");
    report(
        "build and export, 100,000 skills",
        samples[1],
        "10,000 skills",
        samples[0],
    );
}

pub fn at_ten_times_the_size() {
    let bench = with_sources();
    for (home, _) in SIZES {
        bench.run(&format!("export SKILLSTOW_HOME={home} SOURCE={home}-src; skillstow add ./$SOURCE --all --yes; {CURATE}"));
    }
    for (work, command) in [
        ("resolve a set", "set show most --json"),
        (
            "preview a rule",
            "set edit most --rule capability:job-1 --dry-run --json",
        ),
        (
            "filter",
            "list --category area/family-3 --lifecycle routed --json",
        ),
        ("overlap", "overlap --json"),
    ] {
        let [small, large] = SIZES.map(|(home, _)| format!("skillstow {command} --home {home}"));
        let samples = bench.in_turn(5, ":", &[&small, &large]);
        report(
            &format!("{work}, 100,000 skills"),
            samples[1],
            "10,000 skills",
            samples[0],
        );
    }
}
