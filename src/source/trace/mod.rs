//! Finding the version of a source that a copy was made from, so that its edits can be told from
//! the source's own changes.
//!
//! The hash that the installing tool recorded decides, if the source's history has it. Otherwise the
//! version that differs least from the copy is taken, provided that it resembles the copy at all.

mod as_installed;
mod gh_frontmatter;
pub(crate) mod likeness;
mod rewrites;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use as_installed::as_installed;
use likeness::{Difference, share_kept};
pub(crate) use rewrites::without_rewrites;

use super::git::command::Git;
use super::git::history::{GitHistory, Revision};
use super::recorded::{GitId, RecordedHash};
use super::{Fetcher, GitUrl, Location};
use crate::folder::intake::Limits;
use crate::object::{TreeId, TreePath};
use crate::skill::{Frontmatter, SkillId, manifest_bytes};
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::path::RealPath;

/// So many versions of one skill are compared with a copy. A recorded git id is found at any age.
const MAX_VERSIONS: usize = 500;
/// So many of the nearest versions are read whole, to be checked against a recorded SHA-256.
const MAX_HASHED: usize = 20;
/// Larger files are compared only as the same or not.
const MAX_COMPARED_SIZE: u64 = 1 << 20;

/// A copy whose base is sought.
pub(crate) struct Sought<'a> {
    pub(crate) copy: TreeId,
    /// What the copy is called. The source may have renamed the skill since.
    pub(crate) id: &'a SkillId,
    /// The skill's folder in the source.
    pub(crate) path: &'a TreePath,
    /// What the source has there now.
    pub(crate) current: TreeId,
    /// The tool that installed it, if any did.
    pub(crate) tool: Option<&'a str>,
    pub(crate) recorded: Option<RecordedHash>,
    /// The local files that lie in the copy's folder, and are not in its tree.
    pub(crate) left_out: &'a [TreePath],
}

/// The version that a copy was made from.
pub(crate) struct Base {
    /// That version as it was installed. Whatever else the copy has is an edit.
    pub(crate) tree: TreeId,
    /// Where the source had exactly `tree`, unless installing changed it or it is the current version.
    pub(crate) revision: Option<PastVersion>,
    /// No hash says so. It is only the nearest version.
    pub(crate) is_guess: bool,
}

pub(crate) struct PastVersion {
    pub(crate) commit: String,
    pub(crate) license: Option<String>,
}

/// Finds bases in one source. Its history is fetched at most once, and only if that is needed.
pub(crate) struct Tracer<'a> {
    store: &'a Store,
    fetcher: Fetcher<'a>,
    location: &'a Location,
    limits: &'a Limits,
    history: OnceLock<Result<Option<SourceHistory>>>,
}

struct SourceHistory {
    git: GitHistory,
    /// Where the source's root is in the repository.
    prefix: TreePath,
}

impl<'a> Tracer<'a> {
    pub(crate) fn new(
        store: &'a Store,
        fetcher: Fetcher<'a>,
        location: &'a Location,
        limits: &'a Limits,
    ) -> Self {
        Self { store, fetcher, location, limits, history: OnceLock::new() }
    }

    /// Returns `None` if no version of the source can be told to be the copy's base.
    pub(crate) fn find_base(&self, sought: &Sought<'_>) -> Result<Option<Base>> {
        let current = self.current_as_base(sought)?;
        let is_recorded = match &sought.recorded {
            Some(hash) => hash.is_of_tree(self.store, sought.current)?,
            None => false,
        };
        let copy = without_rewrites(self.store, sought.tool, sought.current, sought.copy)?;
        if is_recorded || current.tree == copy {
            return Ok(Some(Base { is_guess: false, ..current }));
        }
        let Some(SourceHistory { git, prefix }) = self.history()? else { return Ok(None) };
        let path = prefix.join_path(sought.path);
        let manifest = manifest_bytes(self.store, sought.copy)?;
        let declared = Frontmatter::parse(&Text::decode(&manifest)).name;
        let names = [sought.id.as_str(), declared.as_deref().unwrap_or_default()];
        let mut revisions = git.revisions(&path, &names)?;
        if let Some(RecordedHash::Git(id)) = &sought.recorded {
            let of_commit = git.trees_at(&[id.as_str()], &path)?.pop().flatten();
            let tree = of_commit.as_ref().unwrap_or(id);
            if let Some(revision) = revisions.iter().find(|revision| revision.tree == *tree) {
                return self.take(git, revision, sought, false);
            }
        }
        revisions.truncate(MAX_VERSIONS);
        let copy = CopyFiles::read(self.store, sought.copy)?;
        let nearest_first = rank(git, &revisions, &copy, sought.left_out)?;
        if let Some(hash @ RecordedHash::Files(_)) = &sought.recorded {
            let nearest = &nearest_first[..nearest_first.len().min(MAX_HASHED)];
            git.fetch_blobs(&nearest.iter().flat_map(|version| version.files.values()).collect())?;
            for Candidate { revision, files, .. } in nearest {
                let read = |path: &TreePath| {
                    Ok(git.read(&files[path], self.limits.file_size)?.unwrap_or_default())
                };
                if hash.is_of_files(files.keys(), read)? {
                    return self.take(git, revision, sought, false);
                }
            }
        }
        let Some(nearest) = nearest_first.first() else { return Ok(None) };
        // The recorded version is gone, as after a forced push. What the copy lacks of the newest
        // one is then most likely upstream's later work, and must not pass for an edit.
        if matches!(sought.recorded, Some(RecordedHash::Git(_)))
            && nearest.revision.tree == revisions[0].tree
            && nearest.difference.removed > 0
        {
            return Ok(None);
        }
        match self.take(git, nearest.revision, sought, true)? {
            Some(base) => self.if_alike(base, sought),
            None => Ok(None),
        }
    }

    /// Whether the source keeps no history, and its current version resembles the copy. The copy has
    /// then probably come from there, but its edits cannot be told from the source's later work.
    pub(crate) fn is_alike_without_history(&self, sought: &Sought<'_>) -> Result<bool> {
        if self.history()?.is_some() {
            return Ok(false);
        }
        Ok(self.if_alike(self.current_as_base(sought)?, sought)?.is_some())
    }

    fn current_as_base(&self, sought: &Sought<'_>) -> Result<Base> {
        let tree = as_installed(self.store, sought.current, &BTreeMap::new(), sought)?;
        Ok(Base { tree, revision: None, is_guess: true })
    }

    /// Keeps a guess only if the copy still has most of its instructions.
    fn if_alike(&self, base: Base, sought: &Sought<'_>) -> Result<Option<Base>> {
        let original = manifest_bytes(self.store, base.tree)?;
        let copy = manifest_bytes(self.store, sought.copy)?;
        Ok((original == copy || share_kept(&original, &copy) > 0.5).then_some(base))
    }

    /// Reads a past version into the store. Returns `None` if intake refuses it.
    fn take(
        &self,
        git: &GitHistory,
        revision: &Revision,
        sought: &Sought<'_>,
        is_guess: bool,
    ) -> Result<Option<Base>> {
        let paths = std::slice::from_ref(&revision.path);
        let taken = git.open(revision)?.take(paths, self.limits, self.store, &())?.pop();
        let Some(taken) = taken else { return Ok(None) };
        let Ok(original) = taken.tree else { return Ok(None) };
        let tree = as_installed(self.store, original, &git.links(revision)?, sought)?;
        let can_be_fetched = tree == original
            && revision.path == *sought.path
            && matches!(self.location, Location::Git { .. });
        let past = PastVersion { commit: revision.commit.clone(), license: taken.license };
        Ok(Some(Base { tree, revision: can_be_fetched.then_some(past), is_guess }))
    }

    /// The history of a repository, or of the one that a folder is in.
    fn history(&self) -> Result<Option<&SourceHistory>> {
        let fetch = || match self.location {
            Location::Git { url, reference } => {
                let git = GitHistory::fetch(&self.fetcher, url, reference.as_ref())?;
                Ok(Some(SourceHistory { git, prefix: TreePath::default() }))
            }
            Location::Folder(folder) => {
                let Some((around, prefix)) = Git::around(folder) else { return Ok(None) };
                let is_tracked =
                    around.run(&["rev-parse", "--verify", &format!("HEAD:{prefix}")], b"");
                if is_tracked.is_err() {
                    return Ok(None);
                }
                let url = GitUrl::of_path(&RealPath::resolve(&around.repository)?)?;
                let git = GitHistory::fetch(&self.fetcher, &url, None)?;
                Ok(Some(SourceHistory { git, prefix: TreePath::parse(prefix)? }))
            }
            _ => Ok(None),
        };
        self.history.get_or_init(fetch).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }
}

/// The files of a copy, with the ids that git would give them.
struct CopyFiles(BTreeMap<TreePath, CopyFile>);

struct CopyFile {
    id: GitId,
    /// Absent for a file that is large or is not text.
    text: Option<Vec<u8>>,
}

impl CopyFiles {
    fn read(store: &Store, tree: TreeId) -> Result<Self> {
        let mut files = BTreeMap::new();
        for (path, node) in store.files(tree)? {
            let Some((blob, size)) = node.as_file() else { continue };
            let bytes = store.blob(blob)?;
            let is_text = size <= MAX_COMPARED_SIZE && !bytes.contains(&0);
            files.insert(
                path,
                CopyFile { id: GitId::of_blob(&bytes), text: is_text.then_some(bytes) },
            );
        }
        Ok(Self(files))
    }
}

/// A past version, compared with the copy.
struct Candidate<'a> {
    revision: &'a Revision,
    files: BTreeMap<TreePath, GitId>,
    difference: Difference,
}

/// Sorts `revisions` by how much they differ from `copy`. Of two that are equally near, the newer
/// comes first: against the older, something that the user has deleted would come back.
fn rank<'a>(
    git: &GitHistory,
    revisions: &'a [Revision],
    copy: &CopyFiles,
    left_out: &[TreePath],
) -> Result<Vec<Candidate<'a>>> {
    let mut candidates = Vec::new();
    for revision in revisions {
        let files = git.files(revision)?;
        candidates.push(Candidate { revision, files, difference: Difference::default() });
    }

    let mut to_compare = BTreeMap::new();
    for (path, blob) in candidates.iter().flat_map(|candidate| &candidate.files) {
        if let Some(CopyFile { id, text: Some(text) }) = copy.0.get(path)
            && id != blob
        {
            to_compare.insert((path, blob), text);
        }
    }
    git.fetch_blobs(&BTreeSet::from_iter(to_compare.keys().map(|(_, blob)| *blob)))?;
    let mut differences = HashMap::new();
    for ((path, blob), text) in to_compare {
        if let Some(original) = git.read(blob, MAX_COMPARED_SIZE)? {
            differences.insert((path.clone(), blob.clone()), Difference::of_texts(&original, text));
        }
    }

    for Candidate { files, difference, .. } in &mut candidates {
        for (path, blob) in files.iter() {
            *difference += match copy.0.get(path) {
                None if left_out.iter().any(|local| local.contains(path)) => Difference::default(),
                None => Difference::FILE_REMOVED,
                Some(file) if file.id == *blob => Difference::default(),
                Some(_) => differences
                    .get(&(path.clone(), blob.clone()))
                    .copied()
                    .unwrap_or(Difference::FILE_REPLACED),
            };
        }
        for _ in copy.0.keys().filter(|path| !files.contains_key(*path)) {
            *difference += Difference::FILE_ADDED;
        }
    }
    candidates.sort_by_key(|candidate| candidate.difference.size());
    Ok(candidates)
}
