//! Tells which commit a repository is at and which files a commit has, for skills that document a
//! repository. No blob is read.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice as _;

use crate::git::{Git, GitRef, GitUrl, Mirror, checkout};
use crate::object::TreePath;
use crate::source::{Fetcher, Location, ParsedSource, Readings};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// Each file, link and submodule, with its mode and id as git lists them.
pub(crate) type Files = BTreeMap<TreePath, Vec<u8>>;

/// A local checkout or a remote repository.
pub(crate) struct Repository {
    /// The id of the current commit.
    pub(crate) head: GitRef,
    /// The branch or tag that led to `head`.
    pub(crate) reference: Option<GitRef>,
    /// The URL from which others can fetch the repository, without credentials.
    pub(crate) url: Option<GitUrl>,
    /// The folder in the repository that the user has named.
    pub(crate) scope: TreePath,
    storage: Storage,
}

enum Storage {
    Checkout(Git, RealPath),
    Mirror(Box<Mirror>),
}

impl Repository {
    /// Opens the folder or remote that the user has named.
    pub(crate) fn open(readings: Readings, fetcher: &Fetcher<'_>) -> Result<Self> {
        let first_error = match Self::of_reading(readings.likeliest, fetcher) {
            Err(error) if error.kind() == ErrorKind::NotFound => error,
            result => return result,
        };
        // What was taken for a folder may be part of the branch's name.
        for reading in readings.others {
            if let Ok(repository) = Self::of_reading(reading, fetcher) {
                return Ok(repository);
            }
        }
        Err(first_error)
    }

    fn of_reading(parsed: ParsedSource, fetcher: &Fetcher<'_>) -> Result<Self> {
        match parsed.location {
            Location::Folder(folder) => Self::of_checkout(&folder),
            Location::Git { url, reference } => Ok(Self {
                scope: parsed.scope,
                ..Self::of_remote(&url, reference, fetcher)?
            }),
            other => Err(no_repository(other)),
        }
    }

    /// Fetches the tip of `reference`, or of the default branch.
    pub(crate) fn of_remote(
        url: &GitUrl,
        reference: Option<GitRef>,
        fetcher: &Fetcher<'_>,
    ) -> Result<Self> {
        let _task = Task::begin(&**fetcher.progress, &format!("Fetching {url}"), None);
        let mirror = fetcher.open_mirror(url, "source")?;
        Ok(Self {
            head: mirror.fetch_commit(reference.as_ref())?.as_str().parse()?,
            reference,
            url: (!url.is_local()).then(|| url.public()),
            scope: TreePath::default(),
            storage: Storage::Mirror(mirror.into()),
        })
    }

    /// Opens the checkout that `folder` is in.
    pub(crate) fn of_checkout(folder: &RealPath) -> Result<Self> {
        let (git, prefix) = Git::around(folder).ok_or_else(|| no_repository(folder))?;
        let head = git.resolve_commit("HEAD").map_err(|_| {
            Error::invalid(
                format!("`{folder}` has no commit"),
                "commit its files first",
            )
        })?;
        let branch = git
            .line(&["symbolic-ref", "--quiet", "--short", "HEAD"])
            .ok();
        Ok(Self {
            head: head.as_str().parse()?,
            url: public_url(&git, branch.as_deref()),
            reference: branch.and_then(|name| name.parse().ok()),
            scope: TreePath::parse(prefix)?,
            storage: Storage::Checkout(git, folder.clone()),
        })
    }

    /// Lists the files of `commit`, which is fetched if the repository is a remote.
    pub(crate) fn files(&self, commit: &GitRef) -> Result<Files> {
        let list = |git: &Git, id: &str| git.run(&["ls-tree", "-r", "-z", "--full-tree", id], b"");
        let rows = match &self.storage {
            Storage::Checkout(git, _) => {
                let id = git.resolve_commit(&commit.to_string());
                list(git, id.map_err(|_| self.missing_commit(commit))?.as_str())?
            }
            Storage::Mirror(mirror) => {
                let id = match mirror.fetch_commit(Some(commit)) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {
                        return Err(self.missing_commit(commit));
                    }
                    result => result?,
                };
                list(&mirror.git, id.as_str()).inspect_err(|_| mirror.mark_damaged())?
            }
        };

        let mut files = Files::new();
        for row in rows.split(|byte| *byte == 0) {
            if let Some((mode_and_id, path)) = row.split_once_str("\t")
                && let Ok(path) = TreePath::parse(path)
            {
                files.insert(path, mode_and_id.to_vec());
            }
        }
        Ok(files)
    }

    /// Returns the paths at which a checkout differs from its commit, including untracked files.
    pub(crate) fn dirty_paths(&self) -> Result<BTreeSet<TreePath>> {
        let Storage::Checkout(_, folder) = &self.storage else {
            return Ok(BTreeSet::new());
        };
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
        ];
        let rows = checkout::read_in(folder, &status).ok_or_else(|| {
            Error::new(
                ErrorKind::SourceUnavailable,
                format!("git cannot tell whether `{folder}` has uncommitted changes"),
                "run `git status` there, and mend what it reports",
            )
        })?;
        rows.split(|byte| *byte == 0)
            .filter_map(|row| row.get(3..))
            .map(TreePath::parse)
            .collect()
    }

    fn missing_commit(&self, commit: &GitRef) -> Error {
        let place = match &self.storage {
            Storage::Checkout(_, folder) => folder.to_string(),
            Storage::Mirror(mirror) => mirror.git.place(),
        };
        Error::not_found(
            format!("`{place}` does not give the commit {commit}"),
            "push that commit, or name a checkout that has it with `--repo`",
        )
    }
}

fn no_repository(place: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::SourceUnavailable,
        format!("`{place}` is not a git repository that can be read"),
        "name a git checkout, `owner/repo` or a git URL, and check that git is installed",
    )
}

/// Returns the URL of the remote that `branch` tracks, or else of `origin`, or else of the first
/// remote. Returns `None` if that is on this machine.
fn public_url(git: &Git, branch: Option<&str>) -> Option<GitUrl> {
    let tracked =
        branch.and_then(|name| git.line(&["config", &format!("branch.{name}.remote")]).ok());
    let remotes = git.line(&["remote"]).unwrap_or_default();
    let candidates = [tracked.as_deref(), Some("origin"), remotes.lines().next()];
    // This is the URL as configured, since what `insteadOf` makes of it holds only on this machine.
    let url = candidates
        .into_iter()
        .flatten()
        .find_map(|name| git.line(&["config", &format!("remote.{name}.url")]).ok())?;
    let url: GitUrl = url.parse().ok()?;
    (!url.is_local()).then(|| url.public())
}
