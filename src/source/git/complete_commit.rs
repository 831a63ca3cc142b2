//! A commit as a full checkout would have it: with the files of its submodules, and with the files
//! of Git LFS in place of their pointers. Only what the chosen skills need is fetched.

use std::collections::HashMap;
use std::io::{self, Read as _};
use std::path::PathBuf;
use std::sync::Arc;

use super::contents::CommitContents;
use super::gitmodules::{GITMODULES, no_address, url_of_submodule};
use crate::folder::intake::{Inventory, Limits, Verdict};
use crate::folder::{Contents, Item, Listing, OpenListing, SourceFile};
use crate::git::lfs::{POINTER_SIZE_LIMIT, Pointer};
use crate::git::{CommitId, Mirror};
use crate::object::TreePath;
use crate::skill::Finding;
use crate::skill::rules::RuleId;
use crate::source::SkillFolders;
use crate::util::error::{Error, Result};

/// The most submodules that are fetched for one source. Each may have more of its own.
const MAX_SUBMODULES: usize = 100;

/// Call [`Self::fetch_for`], and then read this as the contents of a source.
pub(super) struct CompleteCommit {
    /// The commit itself, and then each submodule that has been fetched.
    commits: Vec<CommitContents>,
    listing: OpenListing,
    large_files: HashMap<TreePath, LargeFile>,
}

struct LargeFile {
    pointer: Pointer,
    /// Where the file has been fetched to, or why it has not.
    fetched: Result<PathBuf>,
}

impl CompleteCommit {
    pub(super) fn open(mirror: Arc<Mirror>, commit: &CommitId) -> Result<Self> {
        let mut listing = OpenListing::new();
        let own = CommitContents::open_at(mirror, commit, &TreePath::default(), &mut listing)?;
        Ok(Self {
            commits: vec![own],
            listing,
            large_files: HashMap::new(),
        })
    }

    pub(super) fn listing(&self) -> Listing {
        self.listing.clone().into()
    }

    /// Fetches what `skills` lack, and returns for each whether it now has all its files.
    pub(super) fn fetch_for(
        &mut self,
        skills: &[SkillFolders],
        limits: &Limits,
    ) -> Result<Vec<Verdict<()>>> {
        let mut files_by_skill = Vec::new();
        for skill in skills {
            files_by_skill.push(self.fetch_submodules_of(skill, limits)?);
        }
        self.prefetch(&mut files_by_skill.iter().flatten().flatten())?;

        let mut wanted = Vec::new();
        for files in &mut files_by_skill {
            if let Ok(paths) = files {
                match self.pointers_among(paths, limits) {
                    Ok(pointers) => wanted.extend(pointers),
                    Err(refusal) => *files = Err(refusal),
                }
            }
        }
        self.fetch_large_files(&wanted)?;
        let verdicts = files_by_skill
            .into_iter()
            .map(|files| self.check_large_files(&files?));
        Ok(verdicts.collect())
    }

    /// Fetches the submodules in all folders of `skill`. Returns the files of those folders.
    fn fetch_submodules_of(
        &mut self,
        skill: &SkillFolders,
        limits: &Limits,
    ) -> Result<Verdict<Vec<TreePath>>> {
        let mut all_files = Vec::new();
        for folder in skill.all() {
            match self.fetch_submodules_in(folder, limits)? {
                Ok(files) => all_files.extend(files),
                Err(refusal) => return Ok(Err(refusal)),
            }
        }
        Ok(Ok(all_files))
    }

    /// Fetches the submodules in `folder`, and those in them. Returns the folder's files.
    fn fetch_submodules_in(
        &mut self,
        folder: &TreePath,
        limits: &Limits,
    ) -> Result<Verdict<Vec<TreePath>>> {
        loop {
            let inventory = match Inventory::of(&self.listing(), None, folder, limits) {
                Ok(inventory) => inventory,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let mut findings = inventory.findings.iter();
            let Some(submodule) = findings.find(|found| found.rule == RuleId::Submodule) else {
                return Ok(Ok(inventory.files));
            };
            match self.fetch_submodule(&submodule.file) {
                Ok(()) => {}
                Err(error) if error.is_disk_fault() => return Err(error),
                Err(error) => {
                    let message = format!(
                        "this submodule could not be fetched: {}",
                        error.with_next_step()
                    );
                    return Ok(Err(Finding::error(
                        RuleId::Submodule,
                        &submodule.file,
                        message,
                    )));
                }
            }
        }
    }

    /// Fetches the submodule at `path`, and makes it a folder of the listing.
    fn fetch_submodule(&mut self, path: &TreePath) -> Result<()> {
        if self.commits.len() > MAX_SUBMODULES {
            let message = format!("the skills have more than {MAX_SUBMODULES} submodules");
            return Err(Error::invalid(message, "choose fewer skills at a time"));
        }
        let (parent, id) = self
            .commits
            .iter()
            .find_map(|commit| Some((commit, commit.submodules.get(path)?)))
            .ok_or_else(no_address)?;
        let gitmodules = parent.root.join_path(&TreePath::parse(GITMODULES)?);
        parent.prefetch(&mut std::iter::once(&gitmodules))?;
        let blob = parent.blob_id(&gitmodules).ok_or_else(no_address)?;
        let path_in_parent = TreePath::parse(&path.as_bytes()[parent.root.as_bytes().len()..])?;
        let url = url_of_submodule(&parent.mirror, blob, &path_in_parent)?;

        parent.mirror.disconnect();
        let mirror = self.commits[0].mirror.inner("submodule", &url);
        let commit = mirror.fetch_commit(Some(&id.as_str().parse()?))?;
        let contents = CommitContents::open_at(mirror.into(), &commit, path, &mut self.listing)?;
        self.commits.push(contents);
        if let Some((folder, name)) = path.split_last() {
            self.listing
                .entry(folder)
                .or_default()
                .insert(name, Item::Folder);
        }
        Ok(())
    }

    /// Returns the pointers among one skill's `files`, unless what they point to is over a limit.
    fn pointers_among(
        &self,
        files: &[TreePath],
        limits: &Limits,
    ) -> Verdict<Vec<(TreePath, Pointer)>> {
        let mut pointers = Vec::new();
        let mut total = 0_u64;
        for path in files {
            let Some(pointer) = read_pointer(self, path) else {
                continue;
            };
            // Variants often share a file, which the skill then holds once.
            if pointers.iter().all(|(_, other)| *other != pointer) {
                total = total.saturating_add(pointer.size);
            }
            for (size, limit, name) in [
                (pointer.size, limits.file_size, "file-size"),
                (total, limits.skill_size, "skill-size"),
            ] {
                if size > limit {
                    let message =
                        format!("this takes the skill over the limit `{name}` of {limit} bytes");
                    return Err(Finding::error(RuleId::OverLimit, path, message));
                }
            }
            pointers.push((path.clone(), pointer));
        }
        Ok(pointers)
    }

    /// Fetches the files that `pointers` name, with one request to each repository.
    fn fetch_large_files(&mut self, pointers: &[(TreePath, Pointer)]) -> Result<()> {
        for commit in &self.commits {
            let mut lacking = Vec::new();
            for (path, pointer) in pointers {
                if commit.blob_id(path).is_none() {
                    continue;
                }
                match commit.mirror.large_file(pointer) {
                    Some(file) => {
                        let large_file = LargeFile {
                            pointer: pointer.clone(),
                            fetched: Ok(file),
                        };
                        self.large_files.insert(path.clone(), large_file);
                    }
                    None => lacking.push((path, pointer)),
                }
            }
            if lacking.is_empty() {
                continue;
            }
            let wanted: Vec<_> = lacking.iter().map(|(_, pointer)| *pointer).collect();
            let failure = match commit.mirror.fetch_large_files(&wanted) {
                Err(error) if error.is_disk_fault() => return Err(error),
                Err(error) => error,
                Ok(()) => Error::invalid(
                    "Git LFS did not give the file as it is",
                    "clone the repository, run `git lfs pull` there, and add that folder",
                ),
            };
            for (path, pointer) in lacking {
                let fetched = commit
                    .mirror
                    .large_file(pointer)
                    .ok_or_else(|| failure.clone());
                self.large_files.insert(
                    path.clone(),
                    LargeFile {
                        pointer: pointer.clone(),
                        fetched,
                    },
                );
            }
        }
        Ok(())
    }

    fn check_large_files(&self, files: &[TreePath]) -> Verdict<()> {
        for path in files {
            if let Some(LargeFile {
                fetched: Err(error),
                ..
            }) = self.large_files.get(path)
            {
                let message = format!(
                    "this file is in Git LFS, and could not be fetched: {}",
                    error.with_next_step()
                );
                return Err(Finding::error(RuleId::LfsPointer, path, message));
            }
        }
        Ok(())
    }

    fn commit_with(&self, file: &TreePath) -> io::Result<&CommitContents> {
        let commit = self
            .commits
            .iter()
            .find(|commit| commit.blob_id(file).is_some());
        commit.ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl Contents for CompleteCommit {
    fn prefetch(&self, files: &mut dyn Iterator<Item = &TreePath>) -> Result<()> {
        let files: Vec<_> = files.collect();
        for commit in &self.commits {
            commit.prefetch(&mut files.iter().copied())?;
            commit.mirror.disconnect();
        }
        Ok(())
    }

    fn size(&self, file: &TreePath) -> io::Result<u64> {
        match self.large_files.get(file) {
            Some(large_file) => Ok(large_file.pointer.size),
            None => self.commit_with(file)?.size(file),
        }
    }

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>> {
        let committed = self.commit_with(file)?.open(file)?;
        let Some(LargeFile { pointer, fetched }) = self.large_files.get(file) else {
            return Ok(committed);
        };
        let path = fetched.clone().map_err(io::Error::other)?;
        Ok(SourceFile {
            reader: Box::new(fs_err::File::open(path)?),
            size: pointer.size,
            ..committed
        })
    }
}

/// Returns the pointer of Git LFS that the file at `path` is, if it is one.
pub(super) fn read_pointer(contents: &dyn Contents, path: &TreePath) -> Option<Pointer> {
    if contents.size(path).ok()? >= POINTER_SIZE_LIMIT {
        return None;
    }
    let mut bytes = Vec::new();
    contents
        .open(path)
        .ok()?
        .reader
        .read_to_end(&mut bytes)
        .ok()?;
    Pointer::parse(&bytes)
}
