//! Reading chosen skills into the store, in parallel.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;

use super::Source;
use crate::folder::disk::DiskFolder;
use crate::folder::intake::{Inventory, Limits, Verdict, unreadable};
use crate::object::{TreeId, TreePath};
use crate::skill::rules::FLAGGED;
use crate::skill::{Finding, Report};
use crate::store::{Files, Hashing, Sink, Store};
use crate::util::error::Result;
use crate::util::path::RealPath;
use crate::util::progress::{Progress, Task};

/// Skills in one batch share frames, which compresses better and reads back faster.
const MAX_BATCH: usize = 64;
/// So many files stand for all, when the size of the whole is guessed.
const SAMPLE: usize = 128;

type Chosen<'a> = (&'a TreePath, Verdict<Inventory>);

/// What came of reading one skill.
pub(crate) struct ReadSkill {
    pub(crate) tree: Verdict<TreeId>,
    /// With paths from the source's root. Errors among them are those that a waiver can lift.
    pub(crate) findings: Vec<Finding>,
    pub(crate) report: Report,
    /// Of the repository around it.
    pub(crate) license: Option<String>,
    /// Whether a secret keeps it out. That holds for a folder on the user's disk, which nobody has
    /// prepared for sharing.
    pub(crate) is_guarded: bool,
}

impl ReadSkill {
    fn refused(refusal: Finding) -> Self {
        Self {
            tree: Err(refusal),
            findings: Vec::new(),
            report: Report::default(),
            license: None,
            is_guarded: false,
        }
    }
}

impl Source {
    /// Chooses the files of the skill at `path`.
    pub(super) fn inventory(&self, path: &TreePath, limits: &Limits) -> Verdict<Inventory> {
        Inventory::of(&self.listing, self.contents.local_rules(path), path, limits)
    }

    /// Whether this is a folder on the user's disk, as opposed to a commit, an archive or a download.
    pub(crate) fn is_users_folder(&self) -> bool {
        self.contents.local_rules(&TreePath::default()).is_some()
    }

    /// Opens the copy at `path`, which was deployed with the files `deployed`.
    pub(crate) fn of_copy(path: &RealPath, deployed: Files) -> Result<Self> {
        Self::of_disk(path, DiskFolder::open(path)?.deployed_with(deployed))
    }

    /// Whether there is a skill at `path`. The error says why that cannot be known.
    pub(crate) fn has_skill(&self, path: &TreePath) -> Verdict<bool> {
        let is_passed_over =
            |finding: &&Finding| finding.rule == "unreadable" && finding.file == *path;
        self.findings.iter().find(is_passed_over).cloned().map_or(Ok(()), Err)?;
        let mut at = TreePath::default();
        for name in path.names() {
            let item = self.listing.folders.get(&at).and_then(|entries| entries.get(&name));
            at = at.join(&name);
            if let Some(crate::folder::Item::Unreadable(cause)) = item {
                return Err(unreadable(&at, cause));
            }
        }
        Ok(self.manifest(path).is_some())
    }

    /// Gives one outcome for each of `paths`. Only a fault of the store or the remote fails all.
    pub(crate) fn take(
        &self,
        paths: &[TreePath],
        limits: &Limits,
        store: &Store,
        progress: &dyn Progress,
    ) -> Result<Vec<ReadSkill>> {
        let inventories = self.prepare(paths, limits, progress)?;
        let (licenses, taken) = rayon::join(
            || self.licenses_around(paths),
            || self.read_all(&inventories, limits, Some(store), progress),
        );
        Ok(taken?
            .into_iter()
            .zip(licenses)
            .map(|(taken, license)| ReadSkill { license, ..taken })
            .collect())
    }

    /// Reads all of it as one tree by the intake rule, although it need not be a skill. No file counts
    /// as local and no link may lead out, since nothing would tell of what is left out.
    pub(crate) fn take_whole(&self, limits: &Limits, store: &Store) -> Result<Verdict<TreeId>> {
        let inventory = match Inventory::of(&self.listing, None, &TreePath::default(), limits) {
            Ok(inventory) => inventory,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if let Some(link) =
            inventory.findings.iter().find(|found| found.rule == "link-leaves-source")
        {
            return Ok(Err(link.clone()));
        }
        let mut batch = store.batch();
        let stored = inventory.store("", &*self.contents, limits, &mut batch)?;
        batch.finish().map(|()| stored.map(|(tree, _)| tree))
    }

    /// Like [`Self::take`], and keeps nothing.
    pub(crate) fn examine(
        &self,
        paths: &[TreePath],
        limits: &Limits,
        progress: &dyn Progress,
    ) -> Result<Vec<ReadSkill>> {
        self.read_all(&self.prepare(paths, limits, progress)?, limits, None, progress)
    }

    fn prepare<'p>(
        &self,
        paths: &'p [TreePath],
        limits: &Limits,
        progress: &dyn Progress,
    ) -> Result<Vec<Chosen<'p>>> {
        let inventories: Vec<_> =
            paths.par_iter().map(|path| (path, self.inventory(path, limits))).collect();
        let files = inventories.iter().filter_map(|(_, inventory)| inventory.as_ref().ok());
        let licenses: BTreeSet<_> = self.license_files(paths).into_iter().flatten().collect();
        let _fetching = Task::begin(progress, "Fetching files", None);
        self.contents
            .prefetch(&mut files.flat_map(|inventory| &inventory.files).chain(&licenses))?;
        Ok(inventories)
    }

    fn read_all(
        &self,
        chosen: &[Chosen<'_>],
        limits: &Limits,
        store: Option<&Store>,
        progress: &dyn Progress,
    ) -> Result<Vec<ReadSkill>> {
        let task = Task::begin(progress, "Reading skills", Some(chosen.len()));
        let together: HashSet<_> = chosen.iter().map(|(path, _)| *path).collect();
        let read = |chunk: &[Chosen<'_>], sink: &mut dyn Sink| {
            let taken = chunk.iter().map(|(path, inventory)| match inventory {
                Ok(inventory) => self.read_one(path, inventory, &together, limits, sink),
                Err(refusal) => Ok(ReadSkill::refused(refusal.clone())),
            });
            taken.inspect(|_| task.advance()).collect::<Result<Vec<_>>>()
        };
        let batch_size =
            chosen.len().div_ceil(4 * rayon::current_num_threads()).clamp(1, MAX_BATCH);
        let size = self.rough_size(chosen);
        let batches = chosen.par_chunks(batch_size).map(|chunk| match store {
            Some(store) => {
                let mut batch = store.batch().part_of(size);
                read(chunk, &mut batch).and_then(|taken| batch.finish().map(|()| taken))
            }
            None => read(chunk, &mut Hashing),
        });
        Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn rough_size(&self, chosen: &[Chosen<'_>]) -> u64 {
        let files = || chosen.iter().flat_map(|(_, inventory)| inventory).flat_map(|of| &of.files);
        let stride = files().count().div_ceil(SAMPLE).max(1);
        let sizes = files().step_by(stride).filter_map(|file| self.contents.size(file).ok());
        sizes.fold(0, u64::saturating_add).saturating_mul(stride as u64)
    }

    fn read_one(
        &self,
        path: &TreePath,
        inventory: &Inventory,
        together: &HashSet<&TreePath>,
        limits: &Limits,
        sink: &mut dyn Sink,
    ) -> Result<ReadSkill> {
        let Some(manifest) = self.manifest(path) else {
            return Ok(ReadSkill::refused(unreadable(path, "it has no `SKILL.md`")));
        };
        let (tree, report) =
            match inventory.store(&self.folder_name(path), &*self.contents, limits, sink)? {
                Ok(stored) => stored,
                Err(refusal) => return Ok(ReadSkill::refused(refusal)),
            };
        let mut findings: Vec<_> =
            report.findings.iter().map(|finding| finding.clone().beneath(path)).collect();
        if let Some(refusal) = findings.iter().find(|finding| finding.rule == "over-limit") {
            return Ok(ReadSkill::refused(refusal.clone()));
        }
        findings.retain(|finding| {
            finding.rule != "outside-reference" || finding.file != manifest.shown
        });
        findings.extend(self.outside_references(path, together));
        findings.extend(self.findings.iter().filter(|finding| finding.rule == FLAGGED).cloned());
        findings.extend(inventory.findings.iter().cloned());
        Ok(ReadSkill {
            tree: Ok(tree),
            findings,
            report,
            license: None,
            is_guarded: self.is_users_folder(),
        })
    }
}
