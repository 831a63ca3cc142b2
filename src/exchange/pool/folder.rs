//! A pool on this machine: what has been edited in it, and keeping it in step.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read as _;

use rayon::prelude::*;

use super::git::Commits;
use super::{
    MAX_SNAPSHOT_FILE, Pool, SNAPSHOTS, TOP_LEVEL, catalog_path, load_history, pool_path,
    read_snapshots, rules, signed_state, snapshot_files, snapshot_id, with_units,
};
use crate::catalog::Catalog;
use crate::catalog::layout::{CatalogDir, HEADER};
use crate::deploy::{Caching, DirPlan, Files};
use crate::folder::escape::{escape, unescape};
use crate::folder::is_excluded;
use crate::folder::scan::{Local, scan_except};
use crate::git::Git;
use crate::object::{Name, Node, SnapshotId, TreePath};
use crate::project::Original;
use crate::store::durable::{Place, open_folder};
use crate::store::{History, Store};
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::path::RealPath;

pub(crate) struct PoolFolder<'a> {
    store: &'a Store,
    root: RealPath,
    files: Files<'a>,
    snapshot_names: Vec<String>,
}

/// Units as they are on disk, where that is not what some catalog says.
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
            files: Files::open(store, root, caching)?,
            snapshot_names,
        })
    }

    /// The folder's snapshots, if all of them are in `ours`.
    fn known_history(&self, ours: &History) -> Result<Option<History>> {
        let ids: Vec<_> = self
            .snapshot_names
            .iter()
            .filter_map(|name| snapshot_id(name))
            .collect();
        ids.iter()
            .all(|id| ours.contains(*id))
            .then(|| History::load(self.store, ids))
            .transpose()
    }

    /// The newest of the folder's snapshots that are in `ours`.
    pub(crate) fn tips(&self, ours: &History) -> Vec<SnapshotId> {
        let ids = self
            .snapshot_names
            .iter()
            .filter_map(|name| snapshot_id(name));
        ours.tips(ids.filter(|id| ours.contains(*id)))
    }

    /// The units that have been edited by hand, or `None` if the folder has snapshots that are not
    /// in `ours`, against which nothing can be compared yet.
    pub(crate) fn hand_edits(mut self, ours: &History) -> Result<Option<Vec<TreePath>>> {
        let Some(history) = self.known_history(ours)? else {
            return Ok(None);
        };
        let signed = signed_state(self.store, &history)?;
        self.expect_skills(&signed)?;
        let edits = self.edits_against(&signed)?;
        self.files.into_plan();
        Ok(Some(edits.into_keys().collect()))
    }

    /// The local files in the skills of the folder, which was written as `signed`.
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

    /// Sets apart the local files in the skills' folders, which were written as `signed` has them.
    fn expect_skills(&mut self, signed: &Catalog<'_>) -> Result<()> {
        for shelf in [CatalogDir::Skills, CatalogDir::Pending] {
            for name in names_in(&self.root, shelf.name())? {
                let unit = shelf.folder().join(&name);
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

    fn edits_against(&self, base: &Catalog<'_>) -> Result<Edits> {
        let all = Catalog::blank(self.store).differences(base)?;
        let expected: BTreeMap<_, _> = all
            .into_iter()
            .filter_map(|unit| Some((pool_path(&unit.path)?, unit.after?)))
            .collect();
        let mut units: BTreeSet<_> = TOP_LEVEL
            .map(TreePath::parse)
            .into_iter()
            .collect::<Result<_>>()?;
        units.extend(expected.keys().cloned());
        for shelf in CatalogDir::ALL {
            units.extend(
                names_in(&self.root, shelf.name())?
                    .iter()
                    .map(|name| shelf.folder().join(name)),
            );
        }
        let edit = |unit: TreePath| {
            let seen = self.see(&unit)?;
            Ok((!self.shows(seen, expected.get(&unit).copied())?).then_some((unit, seen)))
        };
        units
            .into_par_iter()
            .map(edit)
            .filter_map(Result::transpose)
            .collect()
    }

    /// Git leaves a folder behind if litter is in it, and that counts as nothing.
    fn see(&self, unit: &TreePath) -> Result<Option<Node>> {
        let nothing = Node::Folder(crate::object::Tree::default().id());
        Ok(self.files.see(unit)?.filter(|seen| *seen != nothing))
    }

    /// Whether the files `seen` are the catalog's `node`, with any of their names escaped.
    fn shows(&self, seen: Option<Node>, node: Option<Node>) -> Result<bool> {
        let (Some(seen), Some(node)) = (seen, node) else {
            return Ok(seen == node);
        };
        Ok(seen == node
            || escape(self.store, node) == Ok(seen)
            || unescape(self.store, seen) == Ok(node))
    }

    /// Reads the folder, and from its git history the content of snapshots that are new here.
    pub(crate) fn read(&mut self, ours: &Catalog<'a>, max_blob: u64) -> Result<Pool<'a>> {
        let read = |name: &str| {
            let mut bytes = Vec::new();
            fs_err::File::open(self.root.join(SNAPSHOTS).join(name))?
                .take(MAX_SNAPSHOT_FILE)
                .read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let history = load_history(
            self.store,
            read_snapshots(self.store, &self.snapshot_names, read)?,
        )?;
        // Until the files that were signed are known here, none can be told to be local.
        if history
            .order
            .iter()
            .all(|id| Catalog::at(self.store, Some(*id)).is_ok())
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
        let around = Git::around(&self.root);
        let mut commits = around
            .as_ref()
            .map(|(git, prefix)| Commits::new(self.store, git, prefix, "HEAD", max_blob));
        Pool::assemble(history, files, |id, catalog| {
            commits
                .as_mut()
                .map_or(Ok(Vec::new()), |commits| commits.recover(id, catalog))
        })
    }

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
            let found = match seen {
                Some(_) => scan_except(
                    place,
                    &self.root.join(unit),
                    Local::Listed(&local),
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
        batch.finish().map(|()| stored)
    }

    /// Plans making the folder show `after`, whose snapshots so far are `history`.
    ///
    /// `committed` is what the files were read as, if their edits are part of `after`. Otherwise
    /// edits stay, and if one is in the way the inner error says that the folder stays behind.
    pub(crate) fn bring_in_step(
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
        let edits = committed
            .map(|_| self.edits_against(&signed))
            .transpose()?
            .unwrap_or_default();
        let changed = before
            .differences(after)?
            .into_iter()
            .filter_map(|unit| pool_path(&unit.path));
        // An edited unit is written even if it is unchanged, since its names may need escaping.
        for unit in changed
            .chain(edits.keys().cloned())
            .collect::<BTreeSet<_>>()
        {
            let (path, seen) = (catalog_path(&unit)?, self.see(&unit)?);
            let (old, new) = (before.node(&path)?, after.node(&path)?);
            let escaped = new.map(|node| escape(self.store, node)).transpose()?;
            let is_planned = match self.shows(seen, old)? {
                true if old != new && edits.contains_key(&unit) => {
                    self.files.overwrite(unit.clone(), escaped)?
                }
                true => self
                    .files
                    .put(unit.clone(), self.files.see(&unit)?, escaped)?,
                false => self.shows(seen, new)?,
            };
            if !is_planned {
                return Ok(Err(format!("`{unit}` in it has been edited")));
            }
        }
        for name in rules::FILES {
            // A link is left as it is.
            let Ok(original) = Original::read(&self.root.join(name)) else {
                continue;
            };
            if let Some(text) = rules::complete(name, &original.text)
                && original.is_readable_by_git()
            {
                let file = self
                    .store
                    .draft_file(&original.encode(&original.with_line_ends(&text)));
                self.files
                    .put(TreePath::parse(name)?, original.node, Some(file))?;
            }
        }
        let mut plan = self.files.into_plan();
        let present: BTreeSet<_> = self
            .snapshot_names
            .iter()
            .filter_map(|name| snapshot_id(name))
            .collect();
        add_snapshots(
            self.store,
            &mut plan,
            history
                .order
                .iter()
                .copied()
                .filter(|id| !present.contains(id)),
        )?;
        Ok(Ok(plan))
    }
}

/// Adds the files of some snapshots to the plan for a pool folder.
pub(crate) fn add_snapshots(
    store: &Store,
    plan: &mut DirPlan,
    ids: impl IntoIterator<Item = SnapshotId>,
) -> Result<()> {
    let files = ids
        .into_iter()
        .map(|id| snapshot_files(store, id))
        .collect::<Result<Vec<_>>>()?;
    let planned: BTreeSet<_> = plan.changes().map(|change| change.path).collect();
    for (path, bytes) in files.into_iter().flatten().collect::<BTreeMap<_, _>>() {
        if !planned.contains(&path) && !plan.root.join(&path).exists() {
            plan.add_new(path, store.draft_file(&bytes));
        }
    }
    Ok(())
}

fn names_in(root: &RealPath, folder: &str) -> Result<Vec<Name>> {
    let path = root.join(folder);
    if path.is_symlink() {
        return Err(Error::invalid(
            format!("`{}` is a link", path.display()),
            "a pool holds only plain files and folders",
        ));
    }
    let mut names = Vec::new();
    for entry in if_found(fs_err::read_dir(path))?.into_iter().flatten() {
        names.extend(
            Some(Name::from_os_str(&entry?.file_name())?).filter(|name| !is_excluded(name)),
        );
    }
    Ok(names)
}
