//! The record of one operation's work in one folder: enough to finish it, and to undo it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::receipt::{Entry, Owners};
use crate::folder::Content;
use crate::object::{Node, TreePath};
use crate::skill::SkillId;
use crate::util::document::Versioned;
use crate::util::path::RealPath;

pub(super) const INTENT: &str = "intent.json";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub(super) version: u32,
    /// Random, to tell this operation's staging from another's.
    pub(super) token: String,
    /// The digest of the folder's lock file when this was staged. A clone cannot reproduce it, so
    /// it tells work that was interrupted here from a file that someone committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) lock_stamp: Option<String>,
    pub(crate) root: RealPath,
    pub(super) owners: Owners,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    /// The name under which its content is staged.
    pub(super) number: usize,
    pub(super) path: TreePath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) files: Option<Transition<Content>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) entry: Option<Transition<Entry>>,
    /// It displaces something edited or foreign.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) forced: bool,
    /// The local files that pass from the old copy to the new one. Neither side of `files` has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) local: Vec<TreePath>,
    /// The local files that were rescued with a removed copy, and so are in `files.before`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) rescued_local: Vec<TreePath>,
}

/// Boxed, since one side is mostly absent and there may be many thousands.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Transition<T> {
    pub(super) before: Option<Box<T>>,
    pub(super) after: Option<Box<T>>,
}

impl<T> Transition<T> {
    pub(super) fn new(before: Option<T>, after: Option<T>) -> Self {
        Self { before: before.map(Box::new), after: after.map(Box::new) }
    }
}

impl Versioned for Intent {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Intent {
    /// The record of changes that something other than the deployer has made to a person's own files.
    pub(crate) fn of_files(
        root: &RealPath,
        changes: impl IntoIterator<Item = (TreePath, [Option<Content>; 2])>,
    ) -> Self {
        let step =
            |(number, (path, [before, after])): (usize, (TreePath, [Option<Content>; 2]))| Step {
                number,
                path,
                files: Some(Transition::new(before, after)),
                entry: None,
                forced: true,
                local: Vec::new(),
                rescued_local: Vec::new(),
            };
        let steps = changes.into_iter().enumerate().map(step).collect();
        Self {
            version: Self::VERSION,
            token: String::new(),
            lock_stamp: None,
            root: root.clone(),
            owners: Owners::new(),
            steps,
        }
    }

    pub(crate) fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// Whether it writes plain files into the folder `name`.
    pub(crate) fn touches(&self, name: &str) -> bool {
        !self.has_skills() && self.steps.iter().any(|step| step.path.as_ref().starts_with(name))
    }

    /// The projects that it deploys for.
    pub(crate) fn projects(&self) -> impl Iterator<Item = &Path> {
        self.owners.iter().filter(|(owner, _)| owner.is_project()).map(|(_, root)| Path::new(root))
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

    /// What `undo` compares with, and what a second `undo` would put back.
    pub(crate) fn placed(&self) -> impl Iterator<Item = Node> {
        self.steps.iter().filter_map(|step| Some(step.incoming()?.exact))
    }

    /// What `undo` would put back.
    pub(crate) fn displaced(&self) -> impl Iterator<Item = Node> {
        self.steps.iter().filter_map(|step| Some(step.files.as_ref()?.before.as_ref()?.exact))
    }
}

impl Step {
    pub(super) fn skill(&self) -> Option<SkillId> {
        self.entry.as_ref().and_then(|_| self.path.to_string().parse().ok())
    }

    pub(super) fn incoming(&self) -> Option<&Content> {
        self.files.as_ref()?.after.as_deref()
    }
}
