//! Properties of resolution, under random edits of sets, records and a target.

use std::collections::{BTreeMap, BTreeSet};

use tempfile::TempDir;

use super::curation::assignments::{AssignOptions, plan_assign};
use super::curation::categories::plan_category_add;
use super::curation::profiles::show_profile;
use super::curation::records::plan_record_edit;
use super::curation::sets::{list_sets, plan_set_create, plan_set_edit, show_set};
use super::curation::targets::plan_target_set;
use super::inspect::browse::skill_ids;
use super::inspect::filter::SkillFilter;
use super::inspect::show::show_skill;
use super::inspect::why::explain_skill;
use super::skills::accept::{AcceptOptions, plan_accept};
use super::skills::add::plan_add;
use super::skills::remove::{RemoveOptions, plan_remove};
use crate::catalog::{Category, Set};
use crate::curate::amend::Direction;
use crate::curate::record::RecordEdit;
use crate::curate::selection::Selection;
use crate::curate::target::TargetEdit;
use crate::deploy::CopyAction;
use crate::home::ordered_ids::BULK;
use crate::home::{Home, Options};
use crate::intake::fetch::fetch_source;
use crate::intake::options::AddOptions;
use crate::ops::scope::Scope;
use crate::plan::Plan;
use crate::plan::change::Change;
use crate::plan::consent::Consent;
use crate::plan::make::plan_sync;
use crate::plan::request::SyncOptions;
use crate::skill::SkillId;
use crate::testing::check_many;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

const SKILLS: [&str; 6] = ["chai", "draft", "green", "mint", "oolong", "sage"];

const CATEGORIES: [&str; 3] = ["drinks", "drinks/tea", "herbs"];

const SETS: [&str; 3] = ["a", "b", "c"];

/// An action, and two numbers that choose its operands.
type Step = (u8, u8, u8);

fn pick<T: std::str::FromStr<Err = Error>>(names: &[&str], number: u8) -> T {
    names[usize::from(number) % names.len()].parse().unwrap()
}

fn write_skill(folder: &TempDir, name: &str) {
    let skill = folder.path().join("src").join(name);
    fs_err::create_dir_all(&skill).unwrap();
    let manifest = format!("---\nname: {name}\ndescription: About {name}.\n---\none\n");
    fs_err::write(skill.join("SKILL.md"), manifest).unwrap();
}

/// Three teas and two herbs, a tea that waits, and three sets, of which `c` is assigned.
fn start() -> (TempDir, Home) {
    // Syncing so many writes to a disk would take long.
    let folder = tempfile::tempdir_in("/dev/shm")
        .or_else(|_| tempfile::tempdir())
        .unwrap();
    for name in SKILLS {
        write_skill(&folder, name);
    }
    let home = Home::open(
        "home",
        Environment::new(folder.path(), []),
        Options::default(),
    )
    .unwrap();
    let apply = |plan: Result<Plan<'_>>| _ = plan.unwrap().apply(Consent::ToPlan).unwrap();
    let named = |ids: &str| Selection::Named(ids.split(' ').map(|id| pick(&[id], 0)).collect());

    let addition = plan_add(
        &home,
        &fetch_source(&home, "./src").unwrap(),
        AddOptions::default(),
    );
    apply(addition.map(|addition| addition.plan));
    apply(plan_accept(
        &home,
        named("chai green oolong mint sage"),
        AcceptOptions::default(),
    ));
    for (category, skills) in [(1, "chai green oolong draft"), (2, "mint sage")] {
        apply(plan_category_add(
            &home,
            pick(&CATEGORIES, category),
            None,
            BTreeSet::new(),
        ));
        let mut edit = RecordEdit::default();
        edit.curation.categories.insert(pick(&CATEGORIES, category));
        apply(plan_record_edit(&home, named(skills), edit, None));
    }
    for set in 0..3 {
        apply(plan_set_create(&home, pick(&SETS, set), Set::default()));
    }
    // The herbs go into `c`, and `c` to the target.
    add(&home, [(1, 2, 2), (6, 2, 0)]);
    (folder, home)
}

fn plan(home: &Home, (action, first, second): Step, direction: Direction) -> Result<Plan<'_>> {
    let mut set = Set::default();
    let mut record = RecordEdit::default();
    let mut target = TargetEdit::default();
    (record.direction, target.direction) = (direction, direction);
    match action % 8 {
        0 => set.skills.extend([pick(&SKILLS, second)]),
        1 => set
            .rules
            .extend([pick::<Category>(&CATEGORIES, second).into()]),
        2 => set.exclude.extend([pick(&SKILLS, second)]),
        3 => record
            .curation
            .categories
            .extend([pick(&CATEGORIES, second)]),
        // Only a later skill is required, so that no order meets a cycle first.
        4 => record
            .relations
            .requires
            .extend([pick(&SKILLS[usize::from(first % 5) + 1..], second)]),
        5 => target.exclude.extend([pick(&SKILLS, second)]),
        _ => {
            return plan_assign(
                home,
                AssignOptions {
                    sets: [pick(&SETS, first)].into(),
                    targets: vec!["./out".into()],
                    direction,
                    ..AssignOptions::default()
                },
            );
        }
    }
    match action % 8 {
        0..=2 => plan_set_edit(home, pick(&SETS, first), set, direction, None),
        5 => plan_target_set(home, "./out".into(), target, None),
        _ => plan_record_edit(
            home,
            Selection::Named(vec![pick(&SKILLS[..5], first)]),
            record,
            None,
        ),
    }
}

fn add(home: &Home, steps: impl IntoIterator<Item = Step>) {
    for step in steps {
        let _ = plan(home, step, Direction::Add)
            .unwrap()
            .apply(Consent::ToPlan)
            .unwrap();
    }
}

/// Each set's and the target's skills, with whether each is a member, and why.
fn resolved(home: &Home) -> BTreeMap<(String, SkillId), (bool, Vec<String>)> {
    let mut all = BTreeMap::new();
    for set in list_sets(home).unwrap() {
        assert!(set.members.is_sorted_by_key(|member| &member.id));
        all.extend(set.members.into_iter().chain(set.excluded).map(|skill| {
            (
                (format!("set `{}`", set.name), skill.id),
                (skill.member, skill.reasons),
            )
        }));
    }
    for id in SKILLS.map(|id| id.parse::<SkillId>().unwrap()) {
        let target = explain_skill(home, &id).unwrap().targets.remove(0);
        if !target.reasons[0].starts_with("no route") {
            all.insert(("target".into(), id), (target.member, target.reasons));
        }
    }
    all
}

#[test]
fn the_order_of_edits_and_the_names_of_sets_make_no_difference() {
    fn property(steps: Vec<(Step, u8)>) -> bool {
        let [(_a, one), (_b, other), (_c, renamed)] = [start(), start(), start()];
        add(&one, steps.iter().map(|(step, _)| *step));
        let mut shuffled = steps.clone();
        shuffled.sort_by_key(|(_, rank)| *rank);
        add(&other, shuffled.into_iter().map(|(step, _)| step));
        // Sets are walked in order of name, so trading `a` for `b` turns that order round.
        let traded = |(action, first, second): Step| {
            (
                action,
                if matches!(action % 8, 3..=5) {
                    first
                } else {
                    [1, 0, 2][usize::from(first % 3)]
                },
                second,
            )
        };
        add(&renamed, steps.iter().map(|(step, _)| traded(*step)));
        let members = |home: &Home| {
            resolved(home)
                .into_iter()
                .filter(|((whose, _), _)| whose == "target")
                .map(|((_, id), (member, reasons))| (id, member, reasons.len()))
                .collect::<Vec<_>>()
        };
        resolved(&one) == resolved(&other) && members(&one) == members(&renamed)
    }
    check_many(20, property as fn(_) -> bool);
}

#[test]
fn exclusion_wins_and_only_accepted_content_with_all_that_it_requires_is_deployed() {
    fn property(steps: Vec<Step>) -> bool {
        let (folder, home) = start();
        add(&home, steps);
        let _ = plan_sync(&home, SyncOptions::default())
            .unwrap()
            .apply(Consent::ToPlan)
            .unwrap();
        let target = show_profile(&home, None).unwrap().targets.remove(0);
        let excluded: BTreeSet<_> = target
            .sets
            .iter()
            .flat_map(|name| show_set(&home, name).unwrap().definition.exclude)
            .chain(target.exclude)
            .collect();
        let is_deployed = |id: &&str| folder.path().join("out").join(id).exists();
        let copies: BTreeSet<SkillId> = SKILLS
            .into_iter()
            .filter(is_deployed)
            .map(|id| id.parse().unwrap())
            .collect();
        copies.is_disjoint(&excluded)
            && copies.iter().all(|id| {
                id.as_str() != "draft"
                    && show_skill(&home, id)
                        .unwrap()
                        .relations
                        .requires
                        .is_subset(&copies)
            })
    }
    check_many(20, property as fn(_) -> bool);
}

#[test]
fn the_preview_equals_the_outcome() {
    fn property(steps: Vec<(Step, u8)>) -> bool {
        let (_folder, home) = start();
        let sync = || {
            plan_sync(&home, SyncOptions::default())
                .unwrap()
                .apply(Consent::ToPlan)
                .unwrap()
                .plan
        };
        sync();
        for (step, choice) in steps {
            // To unassign a set that is not assigned is an error.
            let Ok(plan) = plan(
                &home,
                step,
                if choice % 4 == 0 {
                    Direction::Remove
                } else {
                    Direction::Add
                },
            ) else {
                continue;
            };
            let mut foretold = resolved(&home);
            for (effect, change) in plan
                .membership()
                .iter()
                .flat_map(|effect| effect.skills.iter().map(move |change| (effect, change)))
            {
                let whose = Some(effect.subject.to_string())
                    .filter(|subject| subject.starts_with("set"))
                    .unwrap_or("target".into());
                let [before, after] = [&change.before, &change.after]
                    .map(|side| side.clone().map(|side| (side.member, side.reasons)));
                assert_eq!(foretold.remove(&(whose.clone(), change.id.clone())), before);
                foretold.extend(after.map(|after| ((whose, change.id.clone()), after)));
            }
            let impact = plan.impact().values().next().cloned().unwrap_or_default();
            let _ = plan.apply(Consent::ToPlan).unwrap();
            assert_eq!(resolved(&home), foretold);
            let deployed = sync();
            let count = |action| {
                deployed
                    .changes()
                    .iter()
                    .filter(|change| matches!(change, Change::Copy(copy) if copy.action == action))
                    .count()
            };
            assert_eq!(
                [CopyAction::Install, CopyAction::Remove].map(count),
                [impact.install, impact.remove]
            );
        }
        true
    }
    check_many(20, property as fn(_) -> bool);
}

#[test]
fn the_cached_ids_follow_the_catalog() {
    let (folder, home) = start();
    let apply = |plan: Result<Plan<'_>>| _ = plan.unwrap().apply(Consent::ToPlan).unwrap();
    let cached = || {
        let ids = skill_ids(&home, &SkillFilter::default()).unwrap();
        Vec::from_iter(ids.iter().map(SkillId::as_str)).join(" ")
    };
    assert_eq!(cached(), SKILLS.join(" "));
    let going = Selection::Named(vec![pick(&["draft"], 0), pick(&["green"], 0)]);
    apply(plan_remove(
        &home,
        Scope::Catalog,
        going,
        RemoveOptions::default(),
    ));
    assert_eq!(cached(), "chai mint oolong sage");
    let addition = plan_add(
        &home,
        &fetch_source(&home, "./src").unwrap(),
        AddOptions::default(),
    );
    apply(addition.map(|addition| addition.plan));
    assert_eq!(cached(), SKILLS.join(" "));
    fs_err::write(folder.path().join("home/cache/ids-v1"), "torn").unwrap();
    assert_eq!(cached(), SKILLS.join(" "));
}

#[test]
fn a_bulk_change_leaves_the_ids_cached() {
    let (folder, home) = start();
    let cache = folder.path().join("home/cache/ids-v1");
    assert!(!cache.exists());
    for number in 0..BULK {
        write_skill(&folder, &format!("tea-{number}"));
    }
    let addition = plan_add(
        &home,
        &fetch_source(&home, "./src").unwrap(),
        AddOptions::default(),
    )
    .unwrap();
    let _ = addition.plan.apply(Consent::ToCommand).unwrap();
    let cached = fs_err::read(&cache).unwrap();
    fs_err::remove_file(&cache).unwrap();
    skill_ids(&home, &SkillFilter::default()).unwrap();
    assert_eq!(cached, fs_err::read(&cache).unwrap());
}
