//! Many processes on one home, and several homes on one target.

use std::io::{BufRead as _, BufReader};
use std::sync::atomic::{AtomicBool, Ordering};

use skillstow::{LogOptions, State};

use crate::harness::{Machine, Run};

const UPDATE: &str = "update --accept --sync --yes";

/// Starts one `add` for each of `people` at once, each with a skill of its own.
fn add_at_once(people: &[&Machine]) {
    let commands = people.iter().enumerate().map(|(number, person)| {
        person.skill(&format!("src/{number}/skill-{number}"), "one");
        // In both orders, which must not deadlock.
        let to = ["--to ./a --to ./b", "--to ./b --to ./a"][number % 2];
        (person, format!("add ./src/{number} {to} --yes"))
    });
    let commands: Vec<_> = commands.collect();
    let children: Vec<_> = commands
        .iter()
        .map(|(person, command)| person.start(command))
        .collect();
    for child in children {
        drop(Run::end_of(child).exits(0));
    }
}

fn count_healthy(person: &Machine) -> usize {
    person.ok("fsck");
    person.ok("status --check --verify");
    person
        .states()
        .iter()
        .filter(|state| state.ends_with(":healthy"))
        .count()
}

#[test]
fn twenty_writers_on_a_new_home_lose_no_update() {
    let machine = Machine::new();
    add_at_once(&[&machine; 20]);
    assert_eq!(count_healthy(&machine), 40);
    let mut options = LogOptions::default();
    options.signatures = true;
    let snapshots = machine.open(true).snapshots(&options).unwrap();
    assert_eq!(snapshots.len(), 20);
    assert!(
        snapshots
            .iter()
            .all(|snapshot| snapshot.signer == snapshots[0].signer)
    );
}

#[test]
fn two_homes_on_the_same_targets_lose_no_receipt_entry() {
    let machine = Machine::new();
    let peer = machine.peer("b");
    add_at_once(&[&machine, &peer].repeat(6));
    assert_eq!([count_healthy(&machine), count_healthy(&peer)], [12, 12]);
    peer.ok("remove --all --sync --yes");
    assert_eq!(machine.states().len(), 12);
    assert_eq!(count_healthy(&machine), 12);
}

#[test]
fn writers_of_every_kind_at_once_leave_a_sound_home() {
    let machine = Machine::deployed();
    for round in 0..3 {
        machine.skill("src/tea", &format!("round {round}"));
        machine.skill(&format!("new/{round}/sage-{round}"), "one");
        let add = format!("add ./new/{round} --to ./out --yes");
        let commands = [
            UPDATE,
            UPDATE,
            &add,
            "sync --yes",
            "gc --older-than 0s --yes",
            "fsck",
        ];
        for child in commands.map(|command| machine.start(command)) {
            Run::end_of(child).exits(0);
        }
        assert_eq!(count_healthy(&machine), 3 + round);
        assert_eq!(machine.body("out/tea"), format!("round {round}"));
    }
}

#[test]
fn a_wait_is_visible_and_ends_at_the_time_out() {
    let machine = Machine::deployed();
    machine.skill("src/tea", "two");
    machine.skill("other/sage", "one");
    let impatient = "SKILLSTOW_LOCK_TIMEOUT=0.05 add ./other --to ./out --yes";
    let meanwhile = || {
        machine
            .run(impatient)
            .exits(2)
            .says("Waiting for another skillstow")
            .says("store/lock");
        assert_eq!(machine.error(impatient), "busy");
        machine
            .peer("b")
            .run(impatient)
            .exits(1)
            .says("Waiting")
            .says(".skillstow/lock");
    };
    machine.paused("journal-rename", UPDATE, meanwhile).exits(0);
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
    assert_eq!(
        machine.error("SKILLSTOW_LOCK_TIMEOUT=soon sync"),
        "invalid-input"
    );
}

#[test]
fn readers_do_not_wait_for_a_writer_at_any_step() {
    let machine = Machine::deployed();
    for step in [
        "stage-write",
        "journal-rename",
        "head-rename",
        "exchange",
        "receipt-rename",
        "log",
    ] {
        machine.skill("src/tea", step);
        let read = || {
            for reader in [
                "status",
                "list",
                "show tea",
                "log",
                "diff",
                "fsck",
                "sync --dry-run",
                "bundle export all.tar",
            ] {
                let run = machine.ok(&format!("SKILLSTOW_LOCK_TIMEOUT=0 {reader}"));
                assert!(!run.stdout.contains("drifted"), "{step}: {}", run.stdout);
            }
        };
        machine.paused(step, UPDATE, read).exits(0);
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows cannot exchange two folders")]
fn during_updates_no_reader_finds_a_skill_absent_torn_or_edited() {
    let machine = Machine::in_memory();
    let write = |version: usize| {
        machine.skill("src/tea", &version.to_string());
        (0..20).for_each(|file| machine.write(format!("src/tea/{file}.md"), version.to_string()));
    };
    write(0);
    machine.ok("add ./src --to ./out --yes");

    let is_done = AtomicBool::new(false);
    let keep_reading = |read: &dyn Fn()| {
        while !is_done.load(Ordering::Relaxed) {
            read();
        }
    };
    // A lookup that began before the swap may end in the old folder, after that has been emptied.
    let manifest = || fs_err::read_to_string(machine.path("out/tea/SKILL.md"));
    let as_an_agent = || {
        assert!(machine.exists("out/tea"));
        assert!(manifest().or_else(|_| manifest()).unwrap().ends_with('\n'));
    };
    let as_status = || {
        let state = machine.verified_status().targets[0].skills[0].state;
        assert!(
            matches!(state, State::Healthy | State::Outdated),
            "{state:?}"
        );
    };
    std::thread::scope(|scope| {
        scope.spawn(|| keep_reading(&as_an_agent));
        scope.spawn(|| keep_reading(&as_status));
        let codes = (1..=25).map(|version| {
            write(version);
            machine.run(UPDATE).code
        });
        let codes: Vec<_> = codes.collect();
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(codes, [Some(0); 25]);
    });
}

#[test]
fn an_edit_at_any_moment_between_plan_and_swap_is_kept() {
    let removal = "remove tea --sync --yes";
    let moments = [(UPDATE, "exchange"), (removal, "arm")];
    let both =
        ["lock", "intent-write", "journal-rename"].map(|step| [(UPDATE, step), (removal, step)]);
    for (command, step) in both.into_iter().flatten().chain(moments) {
        let machine = Machine::deployed();
        machine.skill("src/tea", "two");
        let mut edit = Some("mine");
        machine
            .paused(step, command, || {
                edit.take()
                    .into_iter()
                    .for_each(|text| machine.write("out/tea/notes/a.md", text));
            })
            .exits(1)
            .says("has been edited");
        assert_eq!(
            [machine.read("out/tea/notes/a.md"), machine.body("out/tea")],
            ["mine", "one"],
            "{step}"
        );
        assert_eq!(machine.states(), ["mint:healthy", "tea:drifted"]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows lets nobody delete a folder that is open")]
fn a_writer_whose_lock_was_ejected_during_its_wait_locks_again() {
    let machine = Machine::deployed();
    machine.skill("other/sage", "one");
    let lock = fs_err::File::open(machine.path("out/.skillstow/lock")).unwrap();
    lock.file().lock().unwrap();
    let mut waiter = machine.peer("b").start("add ./other --to ./out --yes");
    let mut said = BufReader::new(waiter.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().starts_with("Waiting"));
    machine.delete("out/.skillstow");
    drop(lock);
    Run::end_of(waiter).exits(0);
    assert!(machine.read("out/.skillstow/receipt.json").contains("sage"));
}
