//! A pool on this machine: what has been edited in it, and keeping it up to date.
//!
//! A pool is compared in units: one skill, one record or one top-level file (see `units`).

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read as _;

use rayon::prelude::*;

use super::git::Commits;
use super::snapshots::{
    MAX_SNAPSHOT_FILE, SNAPSHOTS, read_history, signed_state, snapshot_files, snapshot_id,
};
use super::units::{TOP_LEVEL, catalog_path, pool_path, with_units};
use super::{Pool, rules};
use crate::catalog::Catalog;
use crate::catalog::layout::{CatalogDir, HEADER};
use crate::deploy::{Caching, DirPlan, FilePlanner};
use crate::folder::escape::{escape, unescape};
use crate::folder::is_excluded;
use crate::folder::scan::{Local, scan_except};
use crate::git::Git;
use crate::object::{Name, Node, SnapshotId, Tree, TreePath};
use crate::platform::conventions::PathText as _;
use crate::project::Original;
use crate::store::durable::{Place, open_folder};
use crate::store::{History, Store};
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::path::RealPath;

/// A pool folder on disk, opened to be read or to plan changes to it.
pub(crate) struct PoolFolder<'a> {
    store: &'a Store,
    root: RealPath,
    files: FilePlanner<'a>,
    snapshot_names: Vec<String>,
    may_have_lost_execute_bits: bool,
}

/// The units whose files differ from some catalog, each with what is on disk. A deleted unit has no
/// node.
type Edits = BTreeMap<TreePath, Option<Node>>;

impl<'a> PoolFolder<'a> {
    pub(crate) fn is_at(root: &std::path::Path) -> bool {
        root.join(HEADER).exists() && root.join(SNAPSHOTS).is_dir()
    }

    pub(crate) fn open(store: &'a Store, root: &RealPath, caching: Caching) -> Result<Self> {
        let snapshot_names = names_in(root, SNAPSHOTS)?
            .iter()
            .map(Name::to_string)
            .collect();
        Ok(Self {
            store,
            root: root.clone(),
            files: FilePlanner::open(store, root, caching)?,
            snapshot_names,
            may_have_lost_execute_bits: false,
        })
    }

    /// Reads the folder as one that someone else has written, perhaps on Windows. A file is then
    /// executable if the folder's list says so, whatever its mode.
    pub(crate) fn written_elsewhere(self) -> Self {
        Self {
            may_have_lost_execute_bits: true,
            ..self
        }
    }

    fn snapshot_ids(&self) -> impl Iterator<Item = SnapshotId> {
        self.snapshot_names
            .iter()
            .filter_map(|name| snapshot_id(name))
    }

    /// Loads the folder's history. Returns `None` if it has a snapshot that is not in `ours`.
    fn known_history(&self, ours: &History) -> Result<Option<History>> {
        let ids: Vec<_> = self.snapshot_ids().collect();
        if ids.iter().any(|id| !ours.contains(*id)) {
            return Ok(None);
        }
        Ok(Some(History::load(self.store, ids)?))
    }

    /// Returns the newest of the folder's snapshots that are in `ours`.
    pub(crate) fn tips(&self, ours: &History) -> Vec<SnapshotId> {
        ours.tips(self.snapshot_ids().filter(|id| ours.contains(*id)))
    }

    /// Returns the units that have been edited by hand. Returns `None` if the folder has snapshots
    /// that are not in `ours`, since nothing can be compared against those yet.
    pub(crate) fn hand_edits(mut self, ours: &History) -> Result<Option<Vec<TreePath>>> {
        let Some(history) = self.known_history(ours)? else {
            return Ok(None);
        };
        let signed = signed_state(self.store, &history)?;
        self.expect_skills(&signed)?;
        let edits = self.edits_against(&signed)?;
        self.files.save_stat_cache();
        Ok(Some(edits.into_keys().collect()))
    }

    /// Returns the local files in the skills of the folder, which was written from `signed`.
    pub(crate) fn local_files(mut self, signed: &Catalog<'_>) -> Result<Vec<TreePath>> {
        self.expect_skills(signed)?;
        let mut paths = Vec::new();
        for name in names_in(&self.root, CatalogDir::Skills.name())? {
            let unit = CatalogDir::Skills.folder().join(&name);
            for file in self.files.local_files(&unit)? {
                paths.push(unit.join_path(&file.path));
            }
        }
        Ok(paths)
    }

    /// Records which tree of `signed` each skill's folder was written from, so that its local files
    /// can be told from edits.
    fn expect_skills(&mut self, signed: &Catalog<'_>) -> Result<()> {
        for dir in [CatalogDir::Skills, CatalogDir::Pending] {
            for name in names_in(&self.root, dir.name())? {
                let unit = dir.folder().join(&name);
                let written = match catalog_path(&unit) {
                    Ok(path) => signed.node(&path)?.and_then(Node::as_folder),
                    // That is reported when the unit is read.
                    Err(_) => None,
                };
                self.files.expect_skill(unit, written);
            }
        }
        Ok(())
    }

    /// Compares every unit, on disk or in `base`, and returns those that differ.
    fn edits_against(&self, base: &Catalog<'_>) -> Result<Edits> {
        let mut expected = BTreeMap::new();
        for entry in Catalog::blank(self.store).differences(base)? {
            if let Some(unit) = pool_path(&entry.path)
                && let Some(node) = entry.after
            {
                expected.insert(unit, node);
            }
        }
        let mut units: BTreeSet<_> = expected.keys().cloned().collect();
        for name in TOP_LEVEL {
            units.insert(TreePath::parse(name)?);
        }
        for dir in CatalogDir::ALL {
            for name in names_in(&self.root, dir.name())? {
                units.insert(dir.folder().join(&name));
            }
        }
        let edit_of = |unit: TreePath| {
            let seen = self.node_on_disk(&unit)?;
            if self.is_same_content(seen, expected.get(&unit).copied())? {
                Ok(None)
            } else {
                Ok(Some((unit, seen)))
            }
        };
        units
            .into_par_iter()
            .map(edit_of)
            .filter_map(Result::transpose)
            .collect()
    }

    /// Hashes what is on disk at `unit`. An empty folder counts as nothing, since git leaves one
    /// behind if ignored files are in it.
    fn node_on_disk(&self, unit: &TreePath) -> Result<Option<Node>> {
        let nothing = Node::Folder(Tree::default().id());
        Ok(self.files.see(unit)?.filter(|seen| *seen != nothing))
    }

    /// Whether the files `seen` are the catalog's `node`, with any of their names escaped.
    fn is_same_content(&self, seen: Option<Node>, node: Option<Node>) -> Result<bool> {
        let (Some(seen), Some(node)) = (seen, node) else {
            return Ok(seen == node);
        };
        Ok(seen == node
            || escape(self.store, node) == Ok(seen)
            || unescape(self.store, seen) == Ok(node))
    }

    /// Reads the folder, and from its git history the content of snapshots that are new here.
    pub(crate) fn read(&mut self, ours: &Catalog<'a>, max_blob: u64) -> Result<Pool<'a>> {
        let history = read_history(self.store, &self.snapshot_names, |name| {
            let file = fs_err::File::open(self.root.join(SNAPSHOTS).join(name))?;
            let mut bytes = Vec::new();
            file.take(MAX_SNAPSHOT_FILE).read_to_end(&mut bytes)?;
            Ok(bytes)
        })?;
        // Until the files that were signed are known here, none can be told to be local.
        let is_stored = |id: &SnapshotId| Catalog::at(self.store, Some(*id)).is_ok();
        if history.order.iter().all(is_stored)
            && let Ok(signed) = signed_state(self.store, &history)
        {
            self.expect_skills(&signed)?;
        }
        let edits: Vec<_> = self.edits_against(ours)?.into_iter().collect();
        let stored = edits
            .par_chunks(32)
            .map(|edits| self.store_units(edits))
            .collect::<Result<Vec<_>>>()?;
        let files = with_units(ours, stored.concat())?;
        let repository = Git::around(&self.root);
        let mut commits = repository
            .as_ref()
            .map(|(git, prefix)| Commits::new(self.store, git, prefix, "HEAD", max_blob));
        Pool::assemble(history, files, |id, catalog| match &mut commits {
            Some(commits) => commits.recover(id, catalog),
            None => Ok(Vec::new()),
        })
    }

    /// Copies edited units into the store, without their local files, and returns their nodes.
    fn store_units(
        &self,
        edits: &[(TreePath, Option<Node>)],
    ) -> Result<Vec<(TreePath, Option<Node>)>> {
        let folder = open_folder(&self.root).with_path("open", &self.root)?;
        let mut batch = self.store.batch();
        let mut stored = Vec::new();
        for (unit, seen) in edits {
            let place = Place {
                folder: &folder,
                name: unit.as_ref(),
            };
            let local = self.files.local_files(unit)?;
            let mut bits = self.files.execute_bits(unit)?;
            if self.may_have_lost_execute_bits {
                bits.add_listed(&self.root.join(unit));
            }
            let found = match seen {
                Some(_) => scan_except(
                    place,
                    &self.root.join(unit),
                    Local::Listed(&local),
                    &bits,
                    &mut batch,
                )?,
                None => None,
            };
            let node = found.map(|found| match found.content.exact {
                Node::Folder(_) => Node::Folder(self.store.draft_files(found.files)),
                file => file,
            });
            stored.push((unit.clone(), node));
        }
        batch.finish()?;
        Ok(stored)
    }

    /// Plans making the folder show `after`, whose snapshots so far are `history`.
    ///
    /// `committed` is what the files were read as, if their edits are part of `after`. Otherwise
    /// edits stay, and if one is in the way the inner error says that the folder stays behind.
    pub(crate) fn plan_update(
        mut self,
        after: &Catalog<'_>,
        history: &History,
        committed: Option<&Catalog<'_>>,
    ) -> Result<Result<DirPlan, String>> {
        let Some(known) = self.known_history(history)? else {
            return Ok(Err("it has snapshots that are not in this catalog".into()));
        };
        let signed = signed_state(self.store, &known)?;
        self.expect_skills(&signed)?;
        let before = committed.unwrap_or(&signed);
        let edits = match committed {
            Some(_) => self.edits_against(&signed)?,
            None => Edits::new(),
        };

        // An edited unit is written even if it is unchanged, since its names may need escaping.
        let mut units: BTreeSet<_> = edits.keys().cloned().collect();
        for difference in before.differences(after)? {
            if let Some(unit) = pool_path(&difference.path) {
                units.insert(unit);
            }
        }
        if !units.is_empty() {
            self.plan_executable_list(after)?;
        }
        for unit in units {
            if !self.plan_unit(&unit, before, after, &edits)? {
                return Ok(Err(format!("`{unit}` in it has been edited")));
            }
        }
        self.plan_git_rules()?;

        let present: BTreeSet<_> = self.snapshot_ids().collect();
        let missing = history.order.iter().filter(|id| !present.contains(id));
        let mut plan = self.files.into_plan();
        add_snapshots(self.store, &mut plan, missing.copied())?;
        Ok(Ok(plan))
    }

    /// Plans changing `unit` from what `before` has to what `after` has. Returns false if a hand
    /// edit is in the way. The `committed_edits` are part of `after`, so they may be overwritten.
    fn plan_unit(
        &mut self,
        unit: &TreePath,
        before: &Catalog<'_>,
        after: &Catalog<'_>,
        committed_edits: &Edits,
    ) -> Result<bool> {
        let path = catalog_path(unit)?;
        let seen = self.node_on_disk(unit)?;
        let old = before.node(&path)?;
        let new = after.node(&path)?;
        let escaped = new.map(|node| escape(self.store, node)).transpose()?;
        if !self.is_same_content(seen, old)? {
            // The edit is harmless only if it is the very change that was to be made.
            return self.is_same_content(seen, new);
        }
        // A committed hand edit gives way to its merged result. Any other file is only replaced while it
        // is what has just been read, which may be an empty folder.
        if old != new && committed_edits.contains_key(unit) {
            self.files.overwrite(unit.clone(), escaped)
        } else {
            self.files.put(unit.clone(), self.files.see(unit)?, escaped)
        }
    }

    fn plan_executable_list(&mut self, catalog: &Catalog<'_>) -> Result<()> {
        let mut trees = Vec::new();
        for entry in Catalog::blank(self.store).differences(catalog)? {
            if let Some(unit) = pool_path(&entry.path)
                && let Some(Node::Folder(tree)) = entry.after
            {
                trees.push((unit, tree));
            }
        }
        self.files.put_executable_list(&TreePath::default(), &trees)
    }

    /// Plans adding the pool's rules to `.gitattributes` and `.gitignore`, where those lack them.
    fn plan_git_rules(&mut self) -> Result<()> {
        for name in rules::FILES {
            // A link is left as it is.
            let Ok(original) = Original::read(&self.root.join(name)) else {
                continue;
            };
            if let Some(text) = rules::complete(name, &original.text)
                && original.is_readable_by_git()
            {
                let bytes = original.encode(&original.with_line_ends(&text));
                let file = self.store.draft_file(&bytes);
                self.files
                    .put(TreePath::parse(name)?, original.node, Some(file))?;
            }
        }
        Ok(())
    }
}

/// Adds the files of some snapshots to the plan for a pool folder.
pub(crate) fn add_snapshots(
    store: &Store,
    plan: &mut DirPlan,
    ids: impl IntoIterator<Item = SnapshotId>,
) -> Result<()> {
    let mut files = BTreeMap::new();
    for id in ids {
        files.extend(snapshot_files(store, id)?);
    }
    let planned: BTreeSet<_> = plan.changes().map(|change| change.path).collect();
    for (path, bytes) in files {
        if !planned.contains(&path) && !plan.root.join(&path).exists() {
            plan.add_new(path, store.draft_file(&bytes));
        }
    }
    Ok(())
}

/// Lists a top-level folder of the pool, without excluded names such as `.git`.
fn names_in(root: &RealPath, folder: &str) -> Result<Vec<Name>> {
    let path = root.join(folder);
    if path.is_symlink() {
        return Err(Error::invalid(
            format!("`{}` is a link", path.with_slashes()),
            "a pool holds only plain files and folders",
        ));
    }
    let mut names = Vec::new();
    for entry in if_found(fs_err::read_dir(path))?.into_iter().flatten() {
        let name = Name::from_os_str(&entry?.file_name())?;
        if !is_excluded(&name) {
            names.push(name);
        }
    }
    Ok(names)
}
