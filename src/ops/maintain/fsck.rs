//! Verifies the store: every byte, every signature, and that nothing is missing.

use std::collections::{BTreeSet, HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::deploy::Intent;
use crate::home::Home;
use crate::object::{Node, ObjectId, Snapshot, SnapshotId, TreeId};
use crate::store::{MAX_DEPTH, OperationLog, Store};
use crate::trust;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::progress::Task;

/// The result of verifying the store.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Integrity {
    /// How many files hold the objects.
    pub packs: usize,
    /// How many objects match their hashes.
    pub objects: usize,
    /// How many snapshots were checked.
    pub snapshots: usize,
    /// Empty if the store is sound.
    pub problems: Vec<Damage>,
    /// How many problems a repair has mended.
    pub repaired: usize,
    /// Places that a repair could not read.
    pub passed_over: Vec<String>,
}

/// One thing that is wrong with the store.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Damage {
    /// `pack`, `head`, `snapshot`, `skill`, `catalog` or `operation`.
    pub code: &'static str,
    /// What is wrong, and where.
    pub message: String,
}

impl Integrity {
    fn add(&mut self, code: &'static str, message: impl ToString) {
        self.problems.push(Damage {
            code,
            message: message.to_string(),
        });
    }
}

/// Reads the whole store. Damage is part of the result, and not an error.
pub(crate) fn check_store(home: &Home) -> Result<Integrity> {
    let log = OperationLog::new(home.store.layout());
    // Listed before the packs are, so that all which they name is in those packs.
    let operations = log.ids()?;
    home.store.load_packs()?;
    let head = home.store.load_head();
    let task = Task::begin(home.progress(), "Verifying objects", None);
    let packs = home.store.check_packs(&task);
    let mut report = Integrity {
        packs: packs.packs,
        objects: packs.intact.len(),
        ..Integrity::default()
    };
    for error in &packs.errors {
        report.add("pack", error);
    }
    let head = head
        .inspect_err(|error| report.add("head", error))
        .unwrap_or_default();

    let mut walk = Walk {
        store: &home.store,
        intact: packs.intact,
        absent: BTreeSet::new(),
        whole: HashMap::new(),
        reported: BTreeSet::new(),
    };
    let mut absent = Some(home.store.absent()?);
    for found in home.store.ancestry(head) {
        if found.is_ok() {
            report.snapshots += 1;
        }
        if let Err(error) =
            found.and_then(|(id, snapshot)| walk.check_snapshot(id, &snapshot, &mut report))
        {
            report.add("snapshot", error);
        }
        // Head comes first, and its own content is never excused.
        if let Some(absent) = absent.take() {
            walk.absent = absent;
        }
    }
    if let Err(error) = log.unfinished::<Intent>() {
        report.add("operation", error.with_next_step());
    }
    for id in operations {
        match log.get::<Intent>(id) {
            Ok(operation) => {
                let mut displaced = operation.targets.iter().flat_map(Intent::displaced);
                if !displaced.all(|node| walk.is_whole(node, 0)) {
                    let message = format!(
                        "operation {id} cannot be undone whole: files that it replaced are \
                         damaged or missing"
                    );
                    report.add("operation", message);
                }
            }
            // `gc` has given it up meanwhile.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => report.add("operation", error),
        }
    }
    Ok(report)
}

/// Walks the trees of snapshots and operations, and checks that all their objects are intact.
struct Walk<'a> {
    store: &'a Store,
    intact: HashSet<ObjectId>,
    /// What earlier revisions may lack.
    absent: BTreeSet<ObjectId>,
    whole: HashMap<TreeId, bool>,
    /// Each damaged skill is named once, in the newest snapshot that has it.
    reported: BTreeSet<(String, Node)>,
}

impl Walk<'_> {
    fn check_snapshot(
        &mut self,
        id: SnapshotId,
        snapshot: &Snapshot,
        report: &mut Integrity,
    ) -> Result<()> {
        let body = &snapshot.body;
        trust::verify(id, snapshot)?;
        self.store.blob(body.signers)?;
        if self.has_wrong_generation(snapshot) {
            return Err(Error::damaged(
                format_args!("snapshot {id:.12}"),
                "its generation does not follow from its parents",
            ));
        }
        if self.is_whole(Node::Folder(body.catalog), 0) {
            return Ok(());
        }
        let catalog = Catalog::open(self.store, body.catalog)?;
        let mut is_explained = false;
        let entries = CatalogDir::OF_SKILLS
            .into_iter()
            .flat_map(|dir| catalog.entries_in(dir).unwrap_or_default());
        for (key, node) in entries {
            if !self.is_whole(node, 0) {
                is_explained = true;
                if self.reported.insert((key.clone(), node)) {
                    let message =
                        format!("files of `{key}` in snapshot {id:.12} are damaged or missing");
                    report.add("skill", message);
                }
            }
        }
        if !is_explained {
            let message = format!("records in snapshot {id:.12} are damaged or missing");
            report.add("catalog", message);
        }
        Ok(())
    }

    /// Returns whether the snapshot's generation is other than one more than its parents' highest.
    fn has_wrong_generation(&self, snapshot: &Snapshot) -> bool {
        let mut highest = 0;
        for parent in &snapshot.body.parents {
            // An unreadable parent is reported when the walk comes to it.
            let Ok(parent) = self.store.snapshot(*parent) else {
                return false;
            };
            highest = parent.body.generation.max(highest);
        }
        highest.checked_add(1) != Some(snapshot.body.generation)
    }

    /// Returns whether `node` and all beneath it are intact, or are allowed to be absent.
    fn is_whole(&mut self, node: Node, depth: usize) -> bool {
        if self.absent.contains(&node.id()) {
            return true;
        }
        let id = match node {
            Node::File { blob, .. } | Node::Executable { blob, .. } | Node::Link(blob) => {
                return self.intact.contains(&blob.0);
            }
            Node::Folder(id) => id,
        };
        if let Some(known) = self.whole.get(&id) {
            return *known;
        }
        let is_whole = depth < MAX_DEPTH
            && self.store.tree(id).is_ok_and(|tree| {
                tree.entries
                    .values()
                    .all(|child| self.is_whole(*child, depth + 1))
            });
        self.whole.insert(id, is_whole);
        is_whole
    }
}
