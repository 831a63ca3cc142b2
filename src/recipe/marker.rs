//! Reads and writes the marker of a checkout's last upgrade, and compares it with the code.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::description::Description;
use super::file::File;
use super::git::{Checkout, Tip};
use super::worktree::Worktree;
use crate::object::TreePath;
use crate::project::MARKER;
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::Result;

/// Says that this checkout came to its code by an upgrade, or that a person has vouched for it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Marker {
    version: u32,
    /// The `version` of upstream's description.
    pub(super) release: Option<String>,
    /// The commit of upstream's that the code has taken in.
    pub(super) upstream: Option<Tip>,
    /// Git's `HEAD`, where no upstream is known to compare with.
    pub(super) head: Option<String>,
    /// The ids of the migrations that have been run, or never need to be.
    pub(super) migrations: BTreeSet<String>,
}

impl Versioned for Marker {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Marker {
    /// Creates the marker for code at `description`. Migrations are never undone, so those of the
    /// `earlier` marker stay done.
    pub(super) fn new(
        description: &Description,
        upstream: Option<Tip>,
        earlier: Option<Self>,
    ) -> Self {
        let mut migrations = description.ids();
        if let Some(earlier) = earlier {
            migrations.extend(earlier.migrations);
        }
        Self {
            version: Self::VERSION,
            release: description.version.clone(),
            upstream,
            head: None,
            migrations,
        }
    }

    pub(super) fn load(tree: &Worktree) -> Result<Option<Self>> {
        let Some(file) = tree.read(&TreePath::parse(MARKER)?)? else {
            return Ok(None);
        };
        let hint = "if the code is up to date, run `skillstow recipe stamp`";
        let marker = read_json(format_args!("`{MARKER}`"), &file.bytes)
            .map_err(|error| error.if_damaged(hint))?;
        Ok(Some(marker))
    }

    pub(super) fn save(&self, tree: &mut Worktree) -> Result<()> {
        tree.write(
            &TreePath::parse(MARKER)?,
            Some(File::plain(write_json(self)?)),
        )
    }

    /// Says how the code differs from what was stamped, or returns `None` if it does not. A fork's
    /// own commits make no difference.
    pub(super) fn mismatch(
        &self,
        description: &Description,
        checkout: Option<&Checkout>,
    ) -> Option<String> {
        if self.release != description.version {
            let in_code = description.version.as_deref().unwrap_or("none");
            let stamped = self.release.as_deref().unwrap_or("none");
            return Some(format!(
                "the code is at version {in_code}, and the marker at {stamped}"
            ));
        }
        if let Some(id) = description.ids().difference(&self.migrations).next() {
            return Some(format!("the migration `{id}` has not been run"));
        }

        // A deployed copy may have no repository, and then the description is all that there is.
        let checkout = checkout?;
        let head = checkout.commit("HEAD").unwrap_or_default();
        if let Some(stamped) = &self.head
            && *stamped != head
        {
            return Some(format!(
                "the code is at commit {head:.12}, and the marker at {stamped:.12}"
            ));
        }
        let tip = self.upstream.as_ref()?;
        let taken_in = checkout.taken_in(&head, tip).unwrap_or(head.clone());
        if checkout.contains(&head, &tip.commit) && checkout.contains(&tip.commit, &taken_in) {
            return None;
        }
        Some(format!(
            "the code has upstream's commit {taken_in:.12}, and the marker {:.12}",
            tip.commit
        ))
    }
}
