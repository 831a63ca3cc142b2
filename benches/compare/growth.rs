//! Work that should cost about the same however much else a home holds.

use crate::measure::{Bench, report};
use crate::workload::Generator;

pub fn large_catalog() {
    let (bench, mut generator) = (Bench::new(), Generator::new());
    for (home, count) in [("small", 1000), ("large", 100_000)] {
        for number in 0..count {
            let folder = bench.path(format!("{home}-src/{}", number % 100));
            generator.skill(
                &folder,
                &format!("skill-{number:06}"),
                &["SKILL.md"],
                200..1000,
            );
        }
        bench.run(&format!("skillstow add ./{home}-src --all --yes --home {home}; skillstow accept --all --yes --home {home}"));
    }
    let new_skill = "mkdir -p new/one-$ROUND; printf -- '---\\nname: one-%s\\ndescription: One.\\n---\\n' $ROUND >new/one-$ROUND/SKILL.md; sync -f .";
    let [small, large] = ["small", "large"].map(|home| {
        format!("skillstow add ./new/one-$ROUND --to ./{home}-out --yes --home {home}")
    });
    let samples = bench.in_turn(21, new_skill, &[&small, &large]);
    report(
        "add one skill to 100,000",
        samples[1],
        "to 1,000",
        samples[0],
    );
    samples[1]
        .written
        .inspect(|bytes| println!("  {:<34} {:>6} KB", "  written", bytes / 1000));
}

pub fn long_history() {
    let bench = Bench::new();
    Generator::new().usual_skills(&bench.path("src"), 20);
    for (home, snapshots) in [("short", 10), ("long", 2000)] {
        bench.run(&format!(
            "export SKILLSTOW_HOME={home}; skillstow add ./src --all --yes
            for n in $(seq 2 {snapshots}); do
                echo $n >src/skill-000000/version; skillstow add ./src/skill-000000 --on-conflict replace --yes
            done
            test $(skillstow log | wc -l) = {snapshots}"
        ));
    }
    let [short, long] =
        ["short", "long"].map(|home| format!("skillstow show skill-000001 --home {home}"));
    let samples = bench.in_turn(201, ":", &[&short, &long]);
    report(
        "show after 2,000 snapshots",
        samples[1],
        "after 10",
        samples[0],
    );
}

pub fn many_overlays() {
    let bench = Bench::new();
    Generator::new().usual_skills(&bench.path("src"), 1000);
    bench.run(
        "for home in plain customized; do skillstow add ./src --all --to ./$home-out --yes --home $home; done
        for skill in customized-out/skill-*0; do sed -i '6s/^/Local /' $skill/SKILL.md $skill/README.md; done
        skillstow capture --all --yes --home customized",
    );
    // Each round, upstream changes the same two files of the same hundred skills.
    let release = "case $ROUND in *0) for file in src/skill-*0/SKILL.md src/skill-*0/README.md; do echo $ROUND >>$file; done;; esac; sync -f .";
    let [plain, customized] =
        ["plain", "customized"].map(|home| format!("skillstow update --yes --home {home}"));
    let samples = bench.in_turn(9, release, &[&plain, &customized]);
    bench.run("test $(skillstow overlay list --home customized | grep -c 'update waits') = 100");
    report(
        "update, 100 overlays in 1,000",
        samples[1],
        "with no overlay",
        samples[0],
    );
}

pub fn many_targets() {
    let bench = Bench::new();
    Generator::new().usual_skills(&bench.path("src"), 5);
    let [few, many] = [40, 400].map(|count| {
        let targets: String = (0..count)
            .map(|number| format!(" --to out-$ROUND/{number}"))
            .collect();
        format!("skillstow add ./src --all{targets} --yes --home home-$ROUND")
    });
    let samples = bench.in_turn(5, "sync -f .", &[&few, &many]);
    report("add to 400 targets", samples[1], "to 40", samples[0]);
}
