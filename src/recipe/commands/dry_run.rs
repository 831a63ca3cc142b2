//! Collects what a job would do, from a run that writes nothing.

use std::collections::BTreeSet;

use crate::folder::STATE_FOLDER;
use crate::folder::compare::{FileChange, FileChangeKind};
use crate::object::{TreeId, TreePath};
use crate::recipe::file::nodes_of;
use crate::recipe::interpreter::Interpreter;
use crate::recipe::preview::{Privacy, preview};
use crate::recipe::snapshot::Difference;
use crate::recipe::transcript::Transcript;
use crate::util::error::Result;

/// What a job would do.
#[derive(Default)]
pub(super) struct DryRun {
    pub(super) transcript: Transcript,
    pub(super) files: Vec<FileChange>,
    /// The paths that the snapshot before the real run must cover.
    pub(super) named: BTreeSet<TreePath>,
    /// The data that an upgrade's descriptions declare.
    pub(super) data: BTreeSet<TreePath>,
    /// The files that the job writes, and that then hold a secret.
    pub(super) private: Vec<TreePath>,
    /// A hash of all that the job would write, our own records included. It is `None` if it writes
    /// nothing.
    pub(super) digest: Option<blake3::Hash>,
}

impl DryRun {
    /// Does `work` with an interpreter that is not live, and sums up its pending changes.
    pub(super) fn of(
        mut interpreter: Interpreter<'_>,
        work: impl FnOnce(&mut Interpreter<'_>) -> Result<()>,
    ) -> Result<Self> {
        let earlier = interpreter.records.clone();
        work(&mut interpreter)?;
        interpreter.save()?;

        let Interpreter {
            tree,
            records,
            transcript,
            mut named,
            ..
        } = interpreter;
        let mut hasher = blake3::Hasher::new();
        let mut files = Vec::new();
        let mut private = Vec::new();
        for (path, diff) in tree.changes() {
            let nodes = nodes_of(diff);
            hasher.update(
                serde_json::json!([path, [nodes.before, nodes.after]])
                    .to_string()
                    .as_bytes(),
            );
            named.insert(path.clone());
            let is_private = records.is_private(path);
            if is_private {
                private.push(path.clone());
            }
            if !path.as_ref().starts_with(STATE_FOLDER) {
                let privacy = if is_private || earlier.is_private(path) {
                    Privacy::Private
                } else {
                    Privacy::Public
                };
                files.push(preview(path, diff, privacy, &transcript.secrets));
            }
        }
        let digest = if tree.changes().is_empty() {
            None
        } else {
            Some(hasher.finalize())
        };
        Ok(Self {
            transcript,
            files,
            named,
            data: BTreeSet::new(),
            private,
            digest,
        })
    }
}

/// Returns the dry run of taking `differences` back to `snapshot`.
pub(super) fn reverting(snapshot: TreeId, differences: Vec<Difference>) -> DryRun {
    let listed: Vec<_> = differences
        .iter()
        .map(|change| (&change.path, (change.before, change.after)))
        .collect();
    let digest = blake3::hash(serde_json::json!([snapshot, listed]).to_string().as_bytes());
    let mut dry_run = DryRun {
        digest: Some(digest),
        ..DryRun::default()
    };
    for Difference {
        path,
        before,
        after,
    } in differences
    {
        let change = match (before, after) {
            (None, _) => FileChangeKind::Deleted,
            (_, None) => FileChangeKind::Added,
            _ => FileChangeKind::Changed,
        };
        if !path.as_ref().starts_with(STATE_FOLDER) {
            dry_run.files.push(FileChange {
                path: path.clone(),
                change,
                patch: None,
            });
        }
        dry_run.named.insert(path);
    }
    dry_run
}
