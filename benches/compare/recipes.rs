//! What the snapshot before every recipe command costs.

use crate::measure::{Bench, report};
use crate::workload::Generator;

pub fn snapshot_again() {
    let bench = Bench::new();
    Generator::new().usual_skills(&bench.path("project/src"), 1250);
    // Both distrust a file that is as young as their cache.
    bench.run(
        "cd project; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm all
        test $(git ls-files | wc -l) = 10000; sync -f .; sleep 3; git status",
    );
    let snapshot = "cd project; exec skillstow recipe snapshot --home ../home";
    let first = bench.run(snapshot);
    bench.run(&format!("({snapshot}) | grep -q '10000 files, unchanged'"));
    let samples = bench.in_turn(41, ":", &["cd project; exec git status", snapshot]);
    report(
        "snapshot again, 10,000 files",
        samples[1],
        "git status",
        samples[0],
    );
    report("the first snapshot", first, "git status", samples[0]);
}
