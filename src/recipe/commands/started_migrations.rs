//! Keeps the checkout's own list of the migrations that have been started in it.
//!
//! The home's log knows a project by its path. This list is in the git folder, so it moves and is
//! copied with the data, and no rollback reaches it. It says only that a migration may have run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::git::Git;
use crate::store::durable;
use crate::util::error::{Result, if_found};

const FILE: &str = "skillstow-migrations";

pub(super) struct StartedMigrations {
    /// The list's file. It is `None` outside a repository, where nothing can be upgraded.
    path: Option<PathBuf>,
    ids: BTreeSet<String>,
}

impl StartedMigrations {
    pub(super) fn load(project: &Path) -> Result<Self> {
        let Some((git, _)) = Git::around(project) else {
            return Ok(Self {
                path: None,
                ids: BTreeSet::new(),
            });
        };
        let path = git.repository.join(FILE);
        let text = if_found(fs_err::read_to_string(&path))?.unwrap_or_default();
        Ok(Self {
            path: Some(path),
            ids: text.lines().map(String::from).collect(),
        })
    }

    pub(super) fn contains(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    pub(super) fn insert(&mut self, id: &str) -> Result<()> {
        self.ids.insert(id.into());
        self.save()
    }

    pub(super) fn remove(&mut self, id: &str) -> Result<()> {
        self.ids.remove(id);
        self.save()
    }

    fn save(&self) -> Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        let text: String = self.ids.iter().flat_map(|id| [id, "\n"]).collect();
        durable::replace_file(path, text.as_bytes())
    }
}
