//! [`Home`], the context that every command works in, and the state that it keeps on disk.
//!
//! `Home` itself only holds the store, the environment and the options. Each file here has
//! functions that take a `&Home` and look something up in it, or maintain one of its caches or
//! folders.

pub(crate) mod adoptions;
pub(crate) mod backup;
pub(crate) mod bundles;
pub(crate) mod clones;
pub(crate) mod collection;
pub(crate) mod copies;
pub(crate) mod erasure;
pub(crate) mod export_guard;
mod gc_roots;
pub(crate) mod known_dirs;
pub(crate) mod leftovers;
pub(crate) mod lookup;
pub(crate) mod ordered_ids;
pub(crate) mod overlap_check;
pub(crate) mod partial_pushes;
pub(crate) mod pin_license;
pub(crate) mod purged_files;
pub(crate) mod readable;
pub(crate) mod recovery;
pub(crate) mod remotes;
pub(crate) mod rendered;
pub(crate) mod rules;
pub(crate) mod scans;
pub(crate) mod side_by_side;
pub(crate) mod skill_names;
pub(crate) mod stored_secrets;
pub(crate) mod unlocked;
pub(crate) mod vouching;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use rendered::RenderedTarget;

use crate::catalog::{Catalog, Settings};
use crate::deploy::Caching;
use crate::git::{Connections, mirror};
use crate::object::{Node, SnapshotId, TreeId};
use crate::skill::Report;
use crate::source::Fetcher;
use crate::store::{Layout, Store};
use crate::util::environment::Environment;
use crate::util::error::Result;
use crate::util::path::RealPath;
use crate::util::progress::{Progress, SharedProgress};

/// How a home is opened.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Write nothing to the home or any target, not even a cache. Plans cannot be applied.
    pub dry_run: bool,
    /// Contact no other machine.
    pub offline: bool,
    /// Let git and ssh ask for credentials on the terminal.
    pub may_prompt: bool,
    /// Receives reports of long tasks and of waits. The default ignores them.
    pub progress: Arc<dyn Progress>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dry_run: false,
            offline: false,
            may_prompt: false,
            progress: Arc::new(()),
        }
    }
}

/// One person's store, catalog, settings and key. It is created by the first change.
pub struct Home {
    pub(crate) store: Store,
    pub(crate) environment: Environment,
    pub(crate) options: Options,
    /// What lint and the scan have found in each tree, so that a command examines it only once.
    pub(crate) reports: Mutex<HashMap<TreeId, Arc<Report>>>,
    /// Rendered targets by the hash of their inputs, so that equal targets are rendered only once.
    pub(crate) renderings: Mutex<HashMap<blake3::Hash, Arc<RenderedTarget>>>,
    /// What `options.progress` reports through.
    shared_progress: Arc<SharedProgress>,
    connections: Arc<Connections>,
    /// The git mirrors that have been opened, and may have fetched purged content again.
    used_mirrors: Mutex<BTreeSet<PathBuf>>,
    /// Tells garbage collection what recipes have stored, without this layer knowing their formats.
    find_recipe_roots: FindRecipeRoots,
}

/// Reads what recipes have stored in a home. Snapshots from before the given time count as expired.
pub(crate) type FindRecipeRoots = fn(&Layout, Option<Timestamp>) -> Result<RecipeRoots>;

/// The objects that recipes have put into the store.
pub(crate) struct RecipeRoots {
    /// What garbage collection must keep.
    pub(crate) kept: Vec<Node>,
    /// The snapshots that are no longer kept, each with its project.
    pub(crate) expired: Vec<(TreeId, RealPath)>,
}

impl Drop for Home {
    fn drop(&mut self) {
        // Nobody is left to tell of a failure, and the next command that uses the mirror tries
        // again.
        if let Err(error) = self.discard_mirrors_with_purged_content() {
            tracing::debug!(%error, "could not discard the git mirrors");
        }
    }
}

/// The home as it stood at one moment.
#[derive(Clone)]
pub(crate) struct HomeState<'a> {
    pub(crate) head: Option<SnapshotId>,
    pub(crate) catalog: Catalog<'a>,
    pub(crate) settings: Settings,
}

impl Home {
    /// Opens the home at `path`, which need not exist.
    pub(crate) fn new(
        path: &Path,
        environment: Environment,
        mut options: Options,
        find_recipe_roots: FindRecipeRoots,
    ) -> Result<Self> {
        let shared_progress = Arc::new(SharedProgress::new(options.progress));
        options.progress = shared_progress.clone();
        let root = environment.real_path(path)?;
        let layout = if options.dry_run {
            Layout::open_to_read(root)?
        } else {
            Layout::open(root)?
        };
        Ok(Self {
            store: Store::new(layout),
            environment,
            options,
            reports: Mutex::default(),
            renderings: Mutex::default(),
            shared_progress,
            connections: Arc::default(),
            used_mirrors: Mutex::default(),
            find_recipe_roots,
        })
    }

    /// Opens a second home at `path`, with the same environment and connections as this one.
    pub(crate) fn open_another(&self, path: &Path, options: Options) -> Result<Self> {
        let environment = self.environment.clone();
        let mut other = Self::new(path, environment, options, self.find_recipe_roots)?;
        other.connections = Arc::clone(&self.connections);
        Ok(other)
    }

    /// Deletes the git mirrors that this process has used, if purged content has come out of any of
    /// them.
    fn discard_mirrors_with_purged_content(&self) -> Result<()> {
        let mirrors = self.used_mirrors.lock().clone();
        if mirrors.is_empty() || self.options.dry_run {
            return Ok(());
        }
        let purged = self.store.purged()?;
        if purged.into_iter().any(|id| self.store.lists_id(id)) {
            for repository in &mirrors {
                mirror::discard(repository, self.progress())?;
            }
        }
        Ok(())
    }

    /// How scans of targets may use their stat caches.
    pub(crate) fn caching(&self) -> Caching {
        Caching {
            trust: true,
            refresh: !self.options.dry_run,
        }
    }

    /// Loads head, its catalog and the settings.
    pub(crate) fn current(&self) -> Result<HomeState<'_>> {
        let head = self.store.load_head()?;
        Ok(HomeState {
            head,
            catalog: Catalog::at(&self.store, head)?,
            settings: Settings::load(self.store.layout())?,
        })
    }

    pub(crate) fn progress(&self) -> &dyn Progress {
        &*self.options.progress
    }

    /// Returns the means to fetch sources, under this home's options.
    pub(crate) fn fetcher(&self) -> Fetcher<'_> {
        Fetcher {
            cutoff: None,
            check_plugin_source: None,
            layout: self.store.layout(),
            environment: &self.environment,
            offline: self.options.offline,
            may_prompt: self.options.may_prompt,
            progress: &self.options.progress,
            connections: &self.connections,
            used_mirrors: &self.used_mirrors,
        }
    }
}
