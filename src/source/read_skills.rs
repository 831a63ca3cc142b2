//! Reads the chosen skills of a source into the store, in parallel.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Source;
use super::outside_references::SiblingLink;
use crate::folder::intake::{Inventory, Limits, Verdict, unreadable};
use crate::folder::{Item, Resolved};
use crate::object::{TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Report, Siblings, SkillId, VariantFolders};
use crate::store::{Hashing, Sink, Store};
use crate::util::error::Result;
use crate::util::progress::{Progress, Task};

/// The most skills in one batch. Those share frames, which compresses better and reads back faster.
const MAX_BATCH: usize = 64;
/// One skill in this many is measured, to estimate the size of all.
const SIZE_SAMPLE_STEP: usize = 16;

/// The folders that one skill is read from.
#[derive(Clone)]
pub(crate) struct SkillFolders {
    pub(crate) path: TreePath,
    pub(crate) variants: VariantFolders,
}

impl SkillFolders {
    /// Returns each of `paths` as a skill without variants.
    pub(crate) fn plain(paths: &[TreePath]) -> Vec<Self> {
        let plain = |path: &TreePath| Self {
            path: path.clone(),
            variants: VariantFolders::new(),
        };
        paths.iter().map(plain).collect()
    }

    /// Iterates over the skill's own folder and those of its variants.
    pub(crate) fn all(&self) -> impl Iterator<Item = &TreePath> {
        std::iter::once(&self.path).chain(self.variants.values())
    }
}

/// The outcome of reading one skill.
pub(crate) struct ReadSkill {
    pub(crate) tree: Verdict<TreeId>,
    /// The findings, with paths from the source's root. A waiver can lift any error among them.
    pub(crate) findings: Vec<Finding>,
    pub(crate) report: Report,
    /// The licence of the repository around the skill.
    pub(crate) license: Option<String>,
    /// Whether a secret in the skill keeps it out. That holds for a folder on the user's disk,
    /// which nobody has prepared for sharing.
    pub(crate) is_guarded: bool,
    /// The other skills of the source that its Markdown leads into.
    pub(crate) siblings: Siblings,
    /// Whether it links to a file of the source that is in no skill.
    pub(crate) links_to_shared_files: bool,
    /// The paths that need another skill. Each has its warning among `findings`.
    sibling_links: Vec<SiblingLink>,
}

impl ReadSkill {
    pub(super) fn refused(refusal: Finding) -> Self {
        Self {
            tree: Err(refusal),
            findings: Vec::new(),
            report: Report::default(),
            license: None,
            is_guarded: false,
            siblings: Siblings::new(),
            links_to_shared_files: false,
            sibling_links: Vec::new(),
        }
    }

    /// Drops the warnings of paths that will work. `will_be_there` says that of a file of the skill
    /// with some id. Returns the paths that will not.
    pub(crate) fn drop_warnings_of_working_links(
        &mut self,
        will_be_there: impl Fn(&SkillId, &TreePath) -> bool,
    ) -> Vec<SiblingLink> {
        let mut broken = Vec::new();
        for link in std::mem::take(&mut self.sibling_links) {
            if will_be_there(&link.needs, &link.file) {
                self.findings.retain(|finding| *finding != link.warning);
            } else {
                broken.push(link);
            }
        }
        broken
    }
}

impl Source {
    /// Whether there is a skill at `path`. The error says why that cannot be known.
    pub(crate) fn has_skill(&self, path: &TreePath) -> Verdict<bool> {
        for finding in &self.findings {
            if finding.rule == RuleId::Unreadable && finding.file == *path {
                return Err(finding.clone());
            }
        }
        let mut prefix = TreePath::default();
        for name in path.names() {
            let item = self
                .listing
                .folders
                .get(&prefix)
                .and_then(|entries| entries.get(&name));
            prefix = prefix.join(&name);
            if let Some(Item::Unreadable(cause)) = item {
                return Err(unreadable(&prefix, cause));
            }
        }
        Ok(self.manifest(path).is_some())
    }

    /// Returns the folder of the skill that `path` leads to, through any links.
    pub(crate) fn skill_behind(&self, path: &TreePath) -> Option<TreePath> {
        match self.listing.resolve(&TreePath::default(), path.as_bytes()) {
            Resolved::Inside(real, _) if self.is_left_over_from_rename(&real) => None,
            Resolved::Inside(real, _) if self.manifest(&real).is_some() => Some(real),
            _ => None,
        }
    }

    /// Like [`Self::take_with_variants`], but a pointer of Git LFS is read as any other file, and a
    /// submodule is left out. That is for trees which have been deployed or pinned already.
    pub(crate) fn take_as_it_is(
        &self,
        skills: &[SkillFolders],
        limits: &Limits,
        store: &Store,
        progress: &dyn Progress,
    ) -> Result<Vec<ReadSkill>> {
        let paths: Vec<_> = skills.iter().map(|skill| skill.path.clone()).collect();
        self.fetch_files(skills, limits, progress)?;
        let (licenses, skills) = rayon::join(
            || self.licenses_around(&paths),
            || self.read_all(skills, limits, Some(store), progress),
        );
        let mut skills = skills?;
        for (skill, license) in skills.iter_mut().zip(licenses) {
            skill.license = license;
        }
        Ok(skills)
    }

    /// Reads the whole source as one tree by the rules for a skill, although it need not be one. No
    /// file counts as local and no link may lead out, since nothing would report what is left out.
    pub(crate) fn take_whole(&self, limits: &Limits, store: &Store) -> Result<Verdict<TreeId>> {
        let inventory = match Inventory::of(&self.listing, None, &TreePath::default(), limits) {
            Ok(inventory) => inventory,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if let Some(link) = inventory
            .findings
            .iter()
            .find(|found| found.rule == RuleId::LinkLeavesSource)
        {
            return Ok(Err(link.clone()));
        }
        let mut batch = store.batch();
        let stored = inventory.store("", &*self.contents, limits, &mut batch)?;
        batch.finish()?;
        Ok(stored.map(|(tree, _)| tree))
    }

    /// Like [`Self::take_as_it_is`], but stores nothing and looks for no licence.
    pub(crate) fn examine(
        &self,
        paths: &[TreePath],
        limits: &Limits,
        progress: &dyn Progress,
    ) -> Result<Vec<ReadSkill>> {
        let skills = SkillFolders::plain(paths);
        self.fetch_files(&skills, limits, progress)?;
        self.read_all(&skills, limits, None, progress)
    }

    /// Returns the id of a skill's tree, and neither stores nor examines it.
    pub(crate) fn tree_id(&self, skill: &SkillFolders, limits: &Limits) -> Result<Verdict<TreeId>> {
        self.fetch_files(std::slice::from_ref(skill), limits, &())?;
        match self.inventory_with_variants(skill, limits)? {
            Ok(inventory) => inventory.tree_id(&*self.contents, limits),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// Fetches the files of all `skills` in one go, with the licences around them.
    fn fetch_files(
        &self,
        skills: &[SkillFolders],
        limits: &Limits,
        progress: &dyn Progress,
    ) -> Result<()> {
        if self.is_users_folder() {
            return Ok(());
        }
        let _fetching = Task::begin(progress, "Fetching files", None);
        let paths: Vec<_> = skills.iter().map(|skill| skill.path.clone()).collect();
        let licenses: BTreeSet<_> = self.license_files(&paths).into_iter().flatten().collect();
        let files: Vec<_> = skills
            .par_iter()
            .flat_map_iter(|skill| self.files_to_read(skill, limits))
            .collect();
        self.contents.prefetch(&mut files.iter().chain(&licenses))
    }

    /// Lists the files of a skill and of its variants. A skill that is refused has none.
    fn files_to_read(&self, skill: &SkillFolders, limits: &Limits) -> Vec<TreePath> {
        let mut files = Vec::new();
        for folder in skill.all() {
            match self.inventory(folder, limits) {
                Ok(inventory) => files.extend(inventory.files),
                Err(_) => return Vec::new(),
            }
        }
        files
    }

    /// Chooses the files of a skill, and adds what its variants have in their place. A variant that
    /// is refused costs the skill.
    fn inventory_with_variants(
        &self,
        skill: &SkillFolders,
        limits: &Limits,
    ) -> Result<Verdict<Inventory>> {
        let mut variants = Vec::new();
        for (name, path) in &skill.variants {
            match self.inventory(path, limits) {
                Ok(inventory) => variants.push((name.clone(), inventory)),
                Err(refusal) => return Ok(Err(refusal)),
            }
        }
        match self.inventory(&skill.path, limits) {
            Ok(inventory) => inventory.with_variants(&variants, &*self.contents, limits),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// Reads `chosen` in parallel batches. Without a `store`, the skills are only hashed.
    fn read_all(
        &self,
        chosen: &[SkillFolders],
        limits: &Limits,
        store: Option<&Store>,
        progress: &dyn Progress,
    ) -> Result<Vec<ReadSkill>> {
        let task = Task::begin(progress, "Reading skills", Some(chosen.len()));
        let read_batch = |batch: &[SkillFolders], sink: &mut dyn Sink| -> Result<Vec<_>> {
            let skills = batch.iter().map(|skill| self.read_one(skill, limits, sink));
            skills.inspect(|_| task.advance()).collect()
        };

        let batch_size = chosen
            .len()
            .div_ceil(4 * rayon::current_num_threads())
            .clamp(1, MAX_BATCH);
        let total_size = self.estimate_size(chosen, limits);
        let batches = chosen.par_chunks(batch_size).map(|chunk| {
            let Some(store) = store else {
                return read_batch(chunk, &mut Hashing);
            };
            let mut batch = store.batch().part_of(total_size);
            let skills = read_batch(chunk, &mut batch)?;
            batch.finish()?;
            Ok(skills)
        });
        Ok(batches
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Estimates the total size of the chosen skills from a sample of them. A handful of skills count
    /// as empty, which costs only a little time for thorough compression.
    fn estimate_size(&self, chosen: &[SkillFolders], limits: &Limits) -> u64 {
        let mut sampled_size = 0_u64;
        for group in chosen.chunks_exact(SIZE_SAMPLE_STEP) {
            for file in self.files_to_read(&group[0], limits) {
                // A file that cannot be measured is reported when it is read.
                let size = self.contents.size(&file).unwrap_or(0);
                sampled_size = sampled_size.saturating_add(size);
            }
        }
        sampled_size.saturating_mul(SIZE_SAMPLE_STEP as u64)
    }

    /// Reads one skill. Its files are listed only now, because the lists of many thousands of skills
    /// would fill memory.
    fn read_one(
        &self,
        skill: &SkillFolders,
        limits: &Limits,
        sink: &mut dyn Sink,
    ) -> Result<ReadSkill> {
        let path = &skill.path;
        let inventory = match self.inventory_with_variants(skill, limits)? {
            Ok(inventory) => inventory,
            Err(refusal) => return Ok(ReadSkill::refused(refusal)),
        };
        if self.manifest(path).is_none() {
            return Ok(ReadSkill::refused(unreadable(path, "it has no `SKILL.md`")));
        }
        let (tree, report) =
            match inventory.store(&self.folder_name(path), &*self.contents, limits, sink)? {
                Ok(stored) => stored,
                Err(refusal) => return Ok(ReadSkill::refused(refusal)),
            };
        let mut findings: Vec<_> = report
            .findings
            .iter()
            .map(|finding| finding.clone().beneath(path))
            .collect();
        if let Some(refusal) = findings
            .iter()
            .find(|finding| finding.rule == RuleId::OverLimit)
        {
            return Ok(ReadSkill::refused(refusal.clone()));
        }
        // The source can say more about what lies outside the skill than the tree can.
        let outside = self.follow_references(path, &report.references);
        findings.retain(|finding| !outside.supersedes(finding));
        findings.extend(outside.findings);
        findings.extend(outside.links.iter().map(|link| link.warning.clone()));
        findings.extend(
            self.findings
                .iter()
                .filter(|finding| finding.rule == RuleId::Flagged)
                .cloned(),
        );
        findings.extend(inventory.findings);
        Ok(ReadSkill {
            tree: Ok(tree),
            findings,
            report,
            license: None,
            is_guarded: self.is_users_folder(),
            siblings: outside.siblings,
            links_to_shared_files: outside.links_to_shared_files,
            sibling_links: outside.links,
        })
    }
}
