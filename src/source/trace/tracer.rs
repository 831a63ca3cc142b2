//! Searches a source's history for the base of a copy.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;

use super::as_installed::as_installed;
use super::copy::AdoptedCopy;
use super::nearest::{Candidate, rank};
use super::rewrites::undo_rewrites;
use super::similarity::share_kept;
use crate::folder::intake::Limits;
use crate::git::{CommitId, Git, GitUrl, ObjectFormat, Tips};
use crate::object::{TreeId, TreePath};
use crate::skill::{Frontmatter, manifest_bytes};
use crate::source::git::history::{GitHistory, Revision};
use crate::source::hub_skill::is_clawhub_record;
use crate::source::recorded::RecordedHash;
use crate::source::{Fetcher, Location, Source};
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::{Cause, Result};
use crate::util::path::RealPath;

/// The most versions of one skill that are compared with a copy. A recorded git id is found at any
/// age.
const MAX_VERSIONS: usize = 500;
/// How many of the nearest versions are read whole, to be checked against a recorded SHA-256.
const MAX_HASHED: usize = 20;

/// The version that a copy was made from.
pub(crate) struct Base {
    /// That version as it was installed. Whatever else the copy has is an edit.
    pub(crate) tree: TreeId,
    /// The commit in which the source had exactly `tree`. `None` if installing changed the version,
    /// or if it is the current one.
    pub(crate) revision: Option<PastVersion>,
    /// Whether this is only the nearest version, which no recorded hash confirms.
    pub(crate) is_guess: bool,
}

/// A version that can be fetched again, and the licence that its repository had then.
pub(crate) struct PastVersion {
    pub(crate) commit: CommitId,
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
        Self {
            store,
            fetcher,
            location,
            limits,
            history: OnceLock::new(),
        }
    }

    /// Finds the version that `adopted` was made from. Returns `None` if no version can be told to
    /// be its base.
    pub(crate) fn find_base(&self, adopted: &AdoptedCopy<'_>) -> Result<Option<Base>> {
        let current = self.current_as_base(adopted)?;
        let is_recorded = match &adopted.recorded {
            Some(hash) => hash.is_of_tree(self.store, adopted.current)?,
            None => false,
        };
        let copy = undo_rewrites(self.store, adopted.tool, adopted.current, adopted.copy)?;
        if is_recorded || current.tree == copy {
            return Ok(Some(Base {
                is_guess: false,
                ..current
            }));
        }
        if let Location::ClawHub(_) = self.location {
            return self.find_in_clawhub(adopted);
        }
        match self.history()? {
            Some(history) => self.find_in_history(history, adopted),
            None => Ok(None),
        }
    }

    /// Downloads the version that ClawHub's command line has noted in the copy.
    fn find_in_clawhub(&self, adopted: &AdoptedCopy<'_>) -> Result<Option<Base>> {
        let files = self.store.files(adopted.copy)?;
        let record = files.iter().find(|(path, _)| is_clawhub_record(path));
        let Some((blob, _)) = record.and_then(|(_, node)| node.as_file()) else {
            return Ok(None);
        };
        let bytes = self.store.blob(blob)?;
        let record: Value = serde_json::from_str(&Text::decode(&bytes).text).unwrap_or_default();
        let version = record["installedVersion"].as_str();
        let Some(location) = self.location.at(version.unwrap_or(Location::UNMOVED))? else {
            return Ok(None);
        };
        let source = match Source::open(&location, &self.fetcher, self.limits) {
            Err(error) if error.cause() == Cause::Request(Some(404)) => return Ok(None),
            source => source?,
        };
        let paths = std::slice::from_ref(adopted.path);
        let skill = source.take(paths, self.limits, self.store, &())?.pop();
        let Some(Ok(original)) = skill.map(|skill| skill.tree) else {
            return Ok(None);
        };
        Ok(Some(Base {
            tree: as_installed(self.store, original, &BTreeMap::new(), adopted)?,
            revision: None,
            is_guess: false,
        }))
    }

    fn find_in_history(
        &self,
        history: &SourceHistory,
        adopted: &AdoptedCopy<'_>,
    ) -> Result<Option<Base>> {
        let git = &history.git;
        let path = history.prefix.join_path(adopted.path);
        let manifest = manifest_bytes(self.store, adopted.copy)?;
        let declared = Frontmatter::parse(&Text::decode(&manifest)).name;
        let names = [adopted.id.as_str(), declared.as_deref().unwrap_or_default()];
        let mut revisions = git.revisions(&path, &names)?;

        // A recorded git id is that of a commit, or else that of the skill's tree.
        if let Some(id) = &adopted.recorded.as_ref().and_then(RecordedHash::as_git_id)
            && id.format() == git.format()
        {
            let in_commit = git.trees_at(&[id.clone().into()], &path)?.pop().flatten();
            let tree = in_commit.as_ref().unwrap_or(id);
            if let Some(revision) = revisions.iter().find(|revision| revision.tree == *tree) {
                return self.read_base(git, revision, adopted);
            }
        }

        revisions.truncate(MAX_VERSIONS);
        let nearest_first = rank(self.store, git, &revisions, adopted)?;
        if let Some(hash @ RecordedHash::Files(_)) = &adopted.recorded
            && let Some(revision) = self.find_by_sha256(git, &nearest_first, hash)?
        {
            return self.read_base(git, revision, adopted);
        }

        let Some(nearest) = nearest_first.first() else {
            return Ok(None);
        };
        // The recorded version is gone, as after a forced push. What the copy lacks of the newest
        // one is then most likely upstream's later work, and must not pass for an edit.
        let recorded_id = adopted.recorded.as_ref().and_then(RecordedHash::as_git_id);
        if recorded_id
            .is_some_and(|id| id.format() == ObjectFormat::Sha1 || id.format() == git.format())
            && nearest.revision.tree == revisions[0].tree
            && nearest.difference.removed > 0
        {
            return Ok(None);
        }
        match self.read_base(git, nearest.revision, adopted)? {
            Some(base) => self.keep_if_similar(
                Base {
                    is_guess: true,
                    ..base
                },
                adopted,
            ),
            None => Ok(None),
        }
    }

    /// Returns the version whose files have `hash`, if it is among the nearest.
    fn find_by_sha256<'r>(
        &self,
        git: &GitHistory,
        nearest_first: &[Candidate<'r>],
        hash: &RecordedHash,
    ) -> Result<Option<&'r Revision>> {
        let nearest = &nearest_first[..nearest_first.len().min(MAX_HASHED)];
        git.fetch_blobs(
            &nearest
                .iter()
                .flat_map(|version| version.files.values())
                .collect(),
        )?;
        for Candidate {
            revision, files, ..
        } in nearest
        {
            let read = |path: &TreePath| {
                Ok(git
                    .read(&files[path], self.limits.file_size)?
                    .unwrap_or_default())
            };
            if hash.is_of_files(files.keys(), read)? {
                return Ok(Some(revision));
            }
        }
        Ok(None)
    }

    /// Whether the source keeps no history, and its current version resembles the copy. The copy
    /// has then probably come from there, but its edits cannot be told from the source's later
    /// work.
    pub(crate) fn is_alike_without_history(&self, adopted: &AdoptedCopy<'_>) -> Result<bool> {
        if self.history()?.is_some() {
            return Ok(false);
        }
        Ok(self
            .keep_if_similar(self.current_as_base(adopted)?, adopted)?
            .is_some())
    }

    /// Returns the source's current version as a guess at the base.
    fn current_as_base(&self, adopted: &AdoptedCopy<'_>) -> Result<Base> {
        let tree = as_installed(self.store, adopted.current, &BTreeMap::new(), adopted)?;
        Ok(Base {
            tree,
            revision: None,
            is_guess: true,
        })
    }

    /// Keeps a guess only if the copy still has most of its instructions.
    fn keep_if_similar(&self, base: Base, adopted: &AdoptedCopy<'_>) -> Result<Option<Base>> {
        let original = manifest_bytes(self.store, base.tree)?;
        let copy = manifest_bytes(self.store, adopted.copy)?;
        Ok((original == copy || share_kept(&original, &copy) > 0.5).then_some(base))
    }

    /// Reads a past version into the store. Returns `None` if intake refuses it.
    fn read_base(
        &self,
        git: &GitHistory,
        revision: &Revision,
        adopted: &AdoptedCopy<'_>,
    ) -> Result<Option<Base>> {
        let paths = std::slice::from_ref(&revision.path);
        let mut skills = git
            .open(revision)?
            .take(paths, self.limits, self.store, &())?;
        let Some(skill) = skills.pop() else {
            return Ok(None);
        };
        let Ok(original) = skill.tree else {
            return Ok(None);
        };
        let tree = as_installed(self.store, original, &git.links(revision)?, adopted)?;
        let can_be_fetched = tree == original
            && revision.path == *adopted.path
            && matches!(self.location, Location::Git { .. });
        let past = PastVersion {
            commit: revision.commit.clone(),
            license: skill.license,
        };
        Ok(Some(Base {
            tree,
            revision: can_be_fetched.then_some(past),
            is_guess: false,
        }))
    }

    /// Returns the source's history, or `None` if it keeps none.
    fn history(&self) -> Result<Option<&SourceHistory>> {
        match self.history.get_or_init(|| self.fetch_history()) {
            Ok(history) => Ok(history.as_ref()),
            Err(error) => Err(error.clone()),
        }
    }

    /// Fetches the history of a repository, or of the repository that tracks a folder.
    fn fetch_history(&self) -> Result<Option<SourceHistory>> {
        match self.location {
            Location::Git { url, reference } => {
                let git = GitHistory::fetch(&self.fetcher, url, Tips::One(reference.as_ref()))?;
                Ok(Some(SourceHistory {
                    git,
                    prefix: TreePath::default(),
                }))
            }
            Location::Folder(folder) => {
                let Some((checkout, prefix)) = Git::around(folder) else {
                    return Ok(None);
                };
                let is_tracked = checkout
                    .line(&["rev-parse", "--verify", &format!("HEAD:{prefix}")])
                    .is_ok();
                if !is_tracked {
                    return Ok(None);
                }
                let url = GitUrl::of_path(&RealPath::resolve(&checkout.repository)?)?;
                let git = GitHistory::fetch(&self.fetcher, &url, Tips::One(None))?;
                Ok(Some(SourceHistory {
                    git,
                    prefix: TreePath::parse(prefix)?,
                }))
            }
            _ => Ok(None),
        }
    }
}
