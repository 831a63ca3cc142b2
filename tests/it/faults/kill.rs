//! Signals at moments that no fail point names.

use std::time::Instant;

use super::rig::Rig;
use crate::harness::{Machine, Run, noise};
use crate::system::KILLED_BY_PARENT;

fn many_skills(machine: &Machine) -> String {
    let write = |body: &str| {
        for number in 0..25 {
            machine.skill(&format!("src/skill-{number}"), body);
            machine.write(
                format!("src/skill-{number}/data/{body}.txt"),
                body.repeat(number * 100),
            );
        }
    };
    write("one");
    machine.ok("add ./src --all --to claude-code --to cursor --yes");
    write("two");
    "update --accept --sync".into()
}

#[test]
fn sigkill_at_random_moments() {
    let rig = Rig::new(many_skills);
    let command = rig.reset("");
    let began = Instant::now();
    rig.machine.ok(&command);
    let whole = began.elapsed();

    let mut killed = 0;
    for fraction in noise(1, 30) {
        let mut child = rig.machine.start(&rig.reset(""));
        let delay = whole * u32::from(fraction) / 255;
        std::thread::sleep(delay);
        child.kill().unwrap();
        let mut run = Run::end_of(child);
        // On Windows `kill` gives the status 1, which this command never has by itself.
        if run.code == KILLED_BY_PARENT {
            run.code = None;
        }
        killed += usize::from(run.code.is_none());
        rig.check(&run, &format!("{delay:?}"));
    }
    assert!(killed > 0);
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_ends_the_process_at_once_and_tears_nothing() {
    use std::io::{BufRead as _, BufReader};
    use std::os::unix::process::ExitStatusExt as _;

    use rustix::process::{Pid, Signal, kill_process};

    use crate::harness::PROGRAM;

    let rig = Rig::new(super::scenario::restore);
    // A shell makes its background jobs ignore the signal, and tests may run in one.
    let machine = rig
        .machine
        .through(&["env", "--default-signal=INT", PROGRAM]);
    for step in ["stage-write", "journal-rename", "exchanged", "stage-remove"] {
        let mut child = machine.start(&rig.reset(&format!("{step}=pause")));
        let (_input, mut said) = (
            child.stdin.take(),
            BufReader::new(child.stderr.take().unwrap()).lines(),
        );
        said.find(|line| line.as_ref().unwrap().starts_with("paused"))
            .unwrap()
            .unwrap();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::INT.as_raw()));
        rig.check(&Run::end_of(child), step);
    }
}
