//! An intent records one operation's work in one folder, with enough detail to finish or undo it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::receipt::{Entry, Owners};
use crate::folder::Content;
use crate::object::{Node, TreePath};
use crate::skill::SkillId;
use crate::util::diff::Diff;
use crate::util::document::Versioned;
use crate::util::path::RealPath;

pub(super) const INTENT: &str = "intent.json";

/// The steps of one operation in one folder.
///
/// It is written to the stage, and *armed* by moving it to the folder's `.skillstow`. From then on,
/// any writer that locks the folder finishes it. The home's operation log has a copy, for `undo`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub(super) version: u32,
    /// A random name that tells this operation's stage from another's.
    pub(super) token: String,
    /// The digest of the folder's lock file when this was staged. A clone cannot reproduce it, so
    /// it tells work that was interrupted here from a file that someone committed.
    #[serde(
        rename = "lock_stamp",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub(super) lock_digest: Option<String>,
    pub(crate) root: RealPath,
    pub(super) owners: Owners,
    pub(super) steps: Vec<Step>,
}

/// The change at one path.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    /// The name under which the step's content is staged.
    pub(super) number: usize,
    pub(super) path: TreePath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) files: Option<Transition<Content>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) entry: Option<Transition<Entry>>,
    /// Whether the step displaces something edited or foreign.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) forced: bool,
    /// The local files that pass from the old copy to the new one. Neither side of `files` has
    /// them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) local: Vec<TreePath>,
    /// The local files that were rescued with a removed copy, and so are in `files.before`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) rescued_local: Vec<TreePath>,
}

/// What is there before and after a step. The sides are boxed, since one is mostly absent and there
/// may be many thousands of steps.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Transition<T> {
    pub(super) before: Option<Box<T>>,
    pub(super) after: Option<Box<T>>,
}

impl<T> Transition<T> {
    pub(super) fn new(before: Option<T>, after: Option<T>) -> Self {
        Self {
            before: before.map(Box::new),
            after: after.map(Box::new),
        }
    }
}

impl Versioned for Intent {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Intent {
    /// The record of changes that something other than the deployer has made to a person's own
    /// files.
    pub(crate) fn of_files(
        root: &RealPath,
        changes: impl IntoIterator<Item = (TreePath, Diff<Option<Content>>)>,
    ) -> Self {
        let mut steps = Vec::new();
        for (number, (path, change)) in changes.into_iter().enumerate() {
            steps.push(Step {
                number,
                path,
                files: Some(Transition::new(change.before, change.after)),
                entry: None,
                forced: true,
                local: Vec::new(),
                rescued_local: Vec::new(),
            });
        }
        Self {
            version: Self::VERSION,
            token: String::new(),
            lock_digest: None,
            root: root.clone(),
            owners: Owners::new(),
            steps,
        }
    }

    pub(crate) fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// Whether the intent writes plain files into the folder `name`.
    pub(crate) fn touches(&self, name: &str) -> bool {
        !self.has_skills()
            && self
                .steps
                .iter()
                .any(|step| step.path.as_ref().starts_with(name))
    }

    /// Yields the roots of the projects that the intent deploys for.
    pub(crate) fn projects(&self) -> impl Iterator<Item = &Path> {
        self.owners
            .iter()
            .filter(|(owner, _)| owner.is_project())
            .map(|(_, root)| Path::new(root))
    }

    /// Only the steps that displaced a person's own files.
    pub(crate) fn forced_part(&self) -> Self {
        let mut part = self.clone();
        part.steps.retain(|step| step.forced);
        part
    }

    /// Whether the folder is a target, and not a project or a pool.
    pub(super) fn has_skills(&self) -> bool {
        self.steps.iter().any(|step| step.entry.is_some())
    }

    /// Yields what the steps put in place, which `undo` compares with and a second `undo` would put
    /// back.
    pub(crate) fn placed(&self) -> impl Iterator<Item = Node> {
        self.steps
            .iter()
            .filter_map(|step| Some(step.incoming()?.exact))
    }

    /// Yields what the steps displaced, which `undo` would put back.
    pub(crate) fn displaced(&self) -> impl Iterator<Item = Node> {
        self.steps
            .iter()
            .filter_map(|step| Some(step.outgoing()?.exact))
    }
}

impl Step {
    /// Returns the skill that the step is about, or `None` for a plain file.
    pub(super) fn skill(&self) -> Option<SkillId> {
        if self.entry.is_some() {
            self.path.to_string().parse().ok()
        } else {
            None
        }
    }

    pub(super) fn entry_before(&self) -> Option<&Entry> {
        self.entry.as_ref()?.before.as_deref()
    }

    pub(super) fn entry_after(&self) -> Option<&Entry> {
        self.entry.as_ref()?.after.as_deref()
    }

    pub(super) fn outgoing(&self) -> Option<&Content> {
        self.files.as_ref()?.before.as_deref()
    }

    pub(super) fn incoming(&self) -> Option<&Content> {
        self.files.as_ref()?.after.as_deref()
    }
}
