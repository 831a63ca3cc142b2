//! A purge that is killed, or meets a full disk, at each of its steps.

use std::collections::HashMap;

use super::*;

#[test]
fn an_interrupted_purge_has_not_begun_or_is_finished_by_the_next_writer() {
    let (machine, tree) = mended();
    machine.write(format!("home/edits/api.edit.{tree}/api/.env"), DOTENV);
    let copy =
        |from: &str, to: &str| Run::of(machine.program("cp").args(["-a", from, to])).exits(0);
    copy("home", "saved");
    let head = machine.head();

    let trace = machine
        .ok("SKILLSTOW_FAILPOINTS=*=trace purge api --yes")
        .stderr;
    let steps: Vec<_> = trace
        .lines()
        .filter_map(|line| line.strip_prefix("step "))
        .collect();
    assert!(
        steps.contains(&"purge-delete") && steps.contains(&"pack-retire"),
        "{trace}"
    );

    let mut passes = HashMap::new();
    let mut outcomes = [0, 0];
    for (index, step) in steps.into_iter().enumerate() {
        let passed = passes
            .entry(step)
            .and_modify(|count| *count += 1)
            .or_insert(0);
        let fault = if index % 3 == 2 { "full" } else { "kill" };
        machine.delete("home");
        copy("saved", "home");
        machine.run(&format!(
            "SKILLSTOW_FAILPOINTS={step}={fault}@{passed} purge api --yes"
        ));
        machine.ok("fsck");
        if machine.exists("home/store/purging.json") {
            assert_eq!(machine.json(0, "status")["unfinished"], true);
        }

        machine.ok("sync --yes");
        machine.ok("fsck");
        assert!(!machine.exists("home/store/purging.json"), "{step}");
        if machine.head() == head {
            outcomes[0] += 1;
            assert_holds(&machine, "home/edits", PASSWORD);
            machine.ok("restore HEAD~1 --dry-run");
        } else {
            outcomes[1] += 1;
            assert_eq!(
                holders(&machine, "home", PASSWORD),
                Vec::<PathBuf>::new(),
                "{step}"
            );
        }
    }
    assert!(outcomes.iter().all(|count| *count > 0));
}
