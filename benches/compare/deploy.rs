//! 1,000 skills to three targets.

use crate::measure::{Bench, report};
use crate::workload::Generator;

/// Earlier copies are moved away, not deleted: ext4 is slow to reuse freshly freed inodes.
const START_AFRESH: &str = "mkdir -p old/$ROUND; for x in home out; do [ ! -e $x ] || mv $x old/$ROUND; done; mkdir out; sync -f .";
const ADD: &str = "skillstow add ./src --all --to out/a --to out/b --to out/c --yes";
const COPY: &str = "cp -r src out/a; cp -r src out/b; cp -r src out/c; sync -f out";
const FIND: &str = "find out -printf '%s %T@\\n'";

pub fn against_baselines() {
    let bench = Bench::new();
    Generator::new().usual_skills(&bench.path("src"), 1000);
    let first = bench.in_turn(5, START_AFRESH, &[COPY, ADD]);
    report("first add", first[1], "three cp -r, sync -f", first[0]);
    let idle = bench.in_turn(15, ":", &[FIND, "skillstow status --check", "skillstow sync"]);
    report("idle status", idle[1], "find -printf", idle[0]);
    report("idle sync", idle[2], "find -printf", idle[0]);
}
