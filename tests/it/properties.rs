//! Properties of planning, through the library.

use quickcheck::{Gen, QuickCheck};
use skillstow::{AddOptions, Consent, Home, OnConflict, Selection, SyncOptions, UpdateOptions};

use crate::harness::Machine;

const SKILLS: [&str; 3] = ["mint", "sage", "tea"];

fn add_all(home: &Home) {
    let mut options = AddOptions::default();
    options.targets = vec!["./a".into(), "./b".into()];
    options.on_conflict = Some(OnConflict::Replace);
    _ = home
        .plan_add(&home.fetch("./src").unwrap(), options)
        .unwrap()
        .plan
        .apply(Consent::ToPlan)
        .unwrap();
}

/// Changes a source, a copy or the catalog.
fn disturb(machine: &Machine, home: &Home, (action, place): (u8, u8)) {
    let skill = SKILLS[usize::from(place) % SKILLS.len()];
    let copy = format!("{}/{skill}", if place < 128 { "a" } else { "b" });
    match action % 6 {
        0 => machine.skill(&format!("src/{skill}"), &action.to_string()),
        1 => machine.write(
            format!(
                "{copy}/{}",
                ["SKILL.md", "new/file", ".DS_Store"][usize::from(action / 6) % 3]
            ),
            [action],
        ),
        2 if machine.exists(&copy) => machine.delete(&copy),
        3 if home
            .list()
            .unwrap()
            .iter()
            .any(|known| known.id.as_str() == skill) =>
        {
            _ = home
                .plan_remove(
                    Selection::Named(vec![skill.parse().unwrap()]),
                    Default::default(),
                )
                .unwrap()
                .apply(Consent::ToPlan)
                .unwrap();
        }
        4 => {
            let mut options = UpdateOptions::default();
            options.accept = true;
            _ = home
                .plan_update(&home.check_sources(&Selection::All).unwrap(), options)
                .unwrap()
                .apply(Consent::ToPlan)
                .unwrap();
        }
        _ => add_all(home),
    }
}

#[test]
fn after_apply_the_plan_is_empty_and_undo_brings_every_byte_back() {
    fn property(steps: Vec<(u8, u8)>, force: bool) -> bool {
        let machine = Machine::new();
        for skill in SKILLS.iter() {
            machine.skill(&format!("src/{skill}"), "one");
        }
        let home = machine.open(false);
        add_all(&home);
        for step in steps {
            disturb(&machine, &home, step);
        }

        let copies = || {
            ["a", "b"]
                .map(|target| SKILLS.map(|skill| machine.contents(format!("{target}/{skill}"))))
        };
        let before = copies();
        let mut options = SyncOptions::default();
        options.force = force;
        let operation = home
            .plan_sync(options.clone())
            .unwrap()
            .apply(Consent::ToPlan)
            .unwrap()
            .operation;
        assert!(home.plan_sync(options).unwrap().changes().is_empty());
        assert!(!force || machine.verified_status().is_clean());
        if operation.is_some() {
            _ = home
                .plan_undo(Default::default())
                .unwrap()
                .apply(Consent::ToPlan)
                .unwrap();
        }
        copies() == before
    }
    QuickCheck::new()
        .rng(Gen::from_size_and_seed(10, 0x5eed))
        .tests(40)
        .quickcheck(property as fn(Vec<(u8, u8)>, bool) -> bool);
}
