//! Tests the deployer's rules on a real store and target, without the planner above it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::*;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::{OperationId, OperationLog};
use crate::testing::{ScratchStore, check_many};
use crate::trust::SignerList;
use crate::util::path::RealPath;
use crate::util::progress::Task;

const SKILL: &str = "tea";

/// A home, and a target to which it deploys the one skill [`SKILL`].
struct Fixture {
    scratch: ScratchStore,
    target: RealPath,
}

impl Fixture {
    fn new() -> Self {
        let scratch = ScratchStore::new();
        let target = RealPath::resolve(&scratch.folder.path().join("skills")).unwrap();
        Self { scratch, target }
    }

    /// Returns a fixture in which the version `text` has been deployed.
    fn deployed(text: &str) -> Self {
        let fixture = Self::new();
        fixture.sync(Some(text), OnConflict::Skip);
        fixture
    }

    /// Returns a second home that deploys to the same target.
    fn other_home(&self) -> Self {
        Self {
            scratch: ScratchStore::new(),
            target: self.target.clone(),
        }
    }

    fn tree(&self, files: &[(&str, &str)]) -> TreeId {
        let store = &self.scratch.store;
        store.draft_files(files.iter().map(|(path, text)| {
            (
                TreePath::parse(path).unwrap(),
                store.draft_file(text.as_bytes()),
            )
        }))
    }

    fn desire(&self, tree: Option<TreeId>) -> DesiredState {
        let layout = self.scratch.store.layout();
        let owner = Owner::home(layout.id().unwrap().as_ref());
        let mut desired = DesiredState::empty(&self.target);
        desired.owners = BTreeMap::from([(owner.clone(), layout.root().to_string())]);
        if let Some(tree) = tree {
            let wanted = Wanted {
                canonical: tree,
                deployed: tree,
                owner,
                kind: CopyKind::Copy,
            };
            desired.wanted.insert(SKILL.parse().unwrap(), wanted);
        }
        desired
    }

    fn scan_for(&self, tree: Option<TreeId>) -> TargetScan<'_> {
        let caching = Caching {
            trust: true,
            refresh: true,
        };
        let task = Task::begin(&(), "", None);
        TargetScan::of(&self.scratch.store, self.desire(tree), caching, &task).unwrap()
    }

    /// Scans the target for the version whose `SKILL.md` is `text`, or for no skill.
    fn scan(&self, text: Option<&str>) -> TargetScan<'_> {
        self.scan_for(text.map(|text| self.tree(&[("SKILL.md", text)])))
    }

    fn state(&self, text: Option<&str>) -> Option<State> {
        self.scan(text).skills.first().map(ScannedSkill::state)
    }

    fn sync(&self, text: Option<&str>, on_conflict: OnConflict) -> Applied {
        let is_forced = |_: &SkillId| on_conflict == OnConflict::Displace;
        self.apply(self.scan(text).into_plan_forcing(is_forced).unwrap(), None)
    }

    fn apply(&self, plan: DirPlan, head: Option<SnapshotId>) -> Applied {
        let ScratchStore { store, lock, .. } = &self.scratch;
        let deployer = Deployer {
            store,
            lock,
            progress: &(),
        };
        let commit = Commit {
            message: "sync".into(),
            time: Timestamp::UNIX_EPOCH,
            head_before: head,
            head_after: head,
            trees: Vec::new(),
            settings: None,
        };
        let mut skipped = plan.skipped.clone();
        let plans = [plan];
        let (operation, late) = deployer
            .apply(commit, &plans, &deployer.lock_dirs(&plans))
            .unwrap();
        skipped.extend(late);
        Applied {
            operation,
            skipped: skipped.into_iter().map(|skipped| skipped.reason).collect(),
        }
    }

    fn undo(&self, applied: &Applied) {
        let store = &self.scratch.store;
        let log = OperationLog::new(store.layout());
        let operation = log.get::<Intent>(applied.operation.unwrap()).unwrap();
        let trust = SignerList::default();
        let plan = revert(store, &operation.targets[0], OnConflict::Skip, &trust).unwrap();
        assert!(self.apply(plan, None).skipped.is_empty());
    }

    fn ownership(&self) -> Ownership {
        let (receipt, _) = Receipt::load(&self.target).unwrap();
        let entry = receipt.skills.values().next().unwrap();
        Ownerships::for_home(&receipt, &self.scratch.store)
            .unwrap()
            .of(entry)
    }

    fn copy(&self) -> PathBuf {
        self.target.join(SKILL)
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.copy().join(file);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
    }

    fn read(&self, file: &str) -> Option<String> {
        fs_err::read_to_string(self.copy().join(file)).ok()
    }
}

struct Applied {
    operation: Option<OperationId>,
    skipped: Vec<SkipReason>,
}

#[test]
fn the_state_compares_the_copy_with_what_was_placed_and_what_is_wanted() {
    let fixture = Fixture::new();
    assert_eq!(fixture.state(None), None);
    assert_eq!(fixture.state(Some("green")), Some(State::Missing));

    fixture.sync(Some("green"), OnConflict::Skip);
    assert_eq!(fixture.state(Some("green")), Some(State::Healthy));
    assert_eq!(fixture.state(Some("black")), Some(State::Outdated));
    assert_eq!(fixture.state(None), Some(State::Outdated));

    // The edit keeps the size, and may fall in the same tick of the clock.
    fixture.write("SKILL.md", "white");
    assert_eq!(fixture.state(Some("green")), Some(State::Drifted));
    assert_eq!(fixture.state(None), Some(State::Drifted));
    assert_eq!(fixture.state(Some("white")), Some(State::Healthy));

    fs_err::remove_dir_all(fixture.copy()).unwrap();
    assert_eq!(fixture.state(Some("green")), Some(State::Missing));
}

#[test]
fn litter_and_local_files_are_not_drift_but_any_other_new_file_is() {
    let fixture = Fixture::deployed("green");
    for file in ["__pycache__/a.pyc", ".env", "node_modules/a/index.js"] {
        fixture.write(file, "x");
        assert_eq!(fixture.state(Some("green")), Some(State::Healthy), "{file}");
    }
    fixture.write("notes.md", "x");
    assert_eq!(fixture.state(Some("green")), Some(State::Drifted));
}

#[test]
fn only_force_displaces_an_edit_and_undo_brings_it_back() {
    for wanted in [Some("black"), None] {
        let fixture = Fixture::deployed("green");
        fixture.write("SKILL.md", "edited");
        let skipped = fixture.sync(wanted, OnConflict::Skip).skipped;
        assert!(matches!(skipped[..], [SkipReason::Drifted]));
        assert_eq!(fixture.read("SKILL.md").unwrap(), "edited");

        let forced = fixture.sync(wanted, OnConflict::Displace);
        assert_eq!(fixture.read("SKILL.md").as_deref(), wanted);
        fixture.undo(&forced);
        assert_eq!(fixture.read("SKILL.md").unwrap(), "edited");
    }
}

#[test]
fn force_displaces_a_foreign_folder_only_where_a_skill_is_wanted() {
    let fixture = Fixture::new();
    fixture.write("SKILL.md", "theirs");
    assert_eq!(fixture.scan(None).unmanaged_dirs().unwrap(), [SKILL]);
    assert_eq!(fixture.sync(None, OnConflict::Displace).operation, None);

    assert_eq!(fixture.state(Some("green")), Some(State::Foreign));
    let skipped = fixture.sync(Some("green"), OnConflict::Skip).skipped;
    assert!(matches!(skipped[..], [SkipReason::Foreign]));
    assert_eq!(fixture.read("SKILL.md").unwrap(), "theirs");

    fixture.sync(Some("green"), OnConflict::Displace);
    assert_eq!(fixture.read("SKILL.md").unwrap(), "green");
}

#[test]
fn force_does_not_displace_an_edit_that_was_made_after_the_plan() {
    let fixture = Fixture::deployed("green");
    let plan = fixture
        .scan(Some("black"))
        .into_plan_forcing(|_| true)
        .unwrap();
    fixture.write("SKILL.md", "edited");
    assert!(matches!(
        fixture.apply(plan, None).skipped[..],
        [SkipReason::Drifted]
    ));
    assert_eq!(fixture.read("SKILL.md").unwrap(), "edited");
}

#[test]
fn an_identical_folder_is_recorded_and_not_written() {
    let fixture = Fixture::new();
    fixture.write("SKILL.md", "green");
    let plan = fixture.scan(Some("green")).into_plan().unwrap();
    assert!(
        plan.changes()
            .map(|change| change.action)
            .eq([CopyAction::Record])
    );
    fixture.apply(plan, None);
    assert_eq!(fixture.ownership(), Ownership::Ours);
}

#[test]
fn another_homes_copy_is_neither_pruned_nor_claimed() {
    let first = Fixture::deployed("green");
    let second = first.other_home();
    assert_eq!(second.ownership(), Ownership::Theirs);
    assert_eq!(second.sync(None, OnConflict::Displace).operation, None);
    assert_eq!(second.sync(Some("green"), OnConflict::Skip).operation, None);
    assert_eq!(second.state(Some("black")), Some(State::Foreign));
    assert_eq!(first.ownership(), Ownership::Ours);
}

#[test]
fn a_copy_from_history_that_the_home_has_lost_is_not_pruned() {
    let fixture = Fixture::new();
    let plan = fixture.scan(Some("green")).into_plan().unwrap();
    fixture.apply(plan, Some(SnapshotId::of(b"never stored")));
    assert_eq!(fixture.ownership(), Ownership::Orphaned);
    fixture.sync(None, OnConflict::Displace);
    assert_eq!(fixture.read("SKILL.md").unwrap(), "green");
}

#[test]
fn local_files_stay_through_replacements_and_come_back_after_a_removal() {
    let fixture = Fixture::deployed("green");
    let local = [".env", "node_modules/a/index.js"];
    for file in local {
        fixture.write(file, "mine");
    }
    let has_local = || {
        local
            .iter()
            .all(|file| fixture.read(file).as_deref() == Some("mine"))
    };

    fixture.sync(Some("black"), OnConflict::Skip);
    assert_eq!(fixture.read("SKILL.md").unwrap(), "black");
    assert!(has_local());

    fixture.write("SKILL.md", "edited");
    fixture.sync(Some("white"), OnConflict::Displace);
    assert_eq!(fixture.read("SKILL.md").unwrap(), "white");
    assert!(has_local());

    let removal = fixture.sync(None, OnConflict::Skip);
    assert!(!fixture.copy().exists());
    fixture.undo(&removal);
    assert!(has_local());
}

#[test]
fn force_does_not_displace_a_local_file() {
    let fixture = Fixture::deployed("green");
    fixture.write("node_modules/a.js", "mine");
    let tree = fixture.tree(&[("SKILL.md", "black"), ("node_modules/a.js", "theirs")]);
    let plan = fixture
        .scan_for(Some(tree))
        .into_plan_forcing(|_| true)
        .unwrap();
    assert!(matches!(
        fixture.apply(plan, None).skipped[..],
        [SkipReason::Failed(_)]
    ));
    assert_eq!(fixture.read("node_modules/a.js").unwrap(), "mine");
}

#[test]
fn no_sequence_of_unforced_syncs_loses_an_edit() {
    fn property(actions: Vec<u8>) -> bool {
        let fixture = Fixture::deployed("green");
        let mut is_edited = false;
        for action in actions.into_iter().take(6) {
            let wanted = match action % 5 {
                0 => {
                    fixture.write("SKILL.md", "edited");
                    is_edited = true;
                    continue;
                }
                1 => None,
                2 => Some("green"),
                _ => Some("black"),
            };
            fixture.sync(wanted, OnConflict::Skip);
            let expected = if is_edited { Some("edited") } else { wanted };
            if fixture.read("SKILL.md").as_deref() != expected {
                return false;
            }
        }
        true
    }
    check_many(20, property as fn(Vec<u8>) -> bool);
}
