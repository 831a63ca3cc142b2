//! A repository as evidence: which commit it is at, and which files a commit has. No blob is read.

use std::collections::{BTreeMap, BTreeSet};

use super::command::Git;
use super::mirror::Mirror;
use crate::object::TreePath;
use crate::source::{Fetcher, GitRef, GitUrl, Location, ParsedSource};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// Each file, link and submodule, with its mode and id as git lists them.
pub(crate) type Files = BTreeMap<TreePath, Vec<u8>>;

pub(crate) struct Repository {
    pub(crate) head: GitRef,
    /// The ref that led to it.
    pub(crate) reference: Option<GitRef>,
    /// Where others can fetch it, without credentials.
    pub(crate) url: Option<GitUrl>,
    /// The folder of it that was named.
    pub(crate) scope: TreePath,
    place: Place,
}

enum Place {
    Checkout(Git, RealPath),
    Mirror(Mirror),
}

impl Repository {
    pub(crate) fn open(mut spelling: ParsedSource, fetcher: &Fetcher<'_>) -> Result<Self> {
        let mut first_failure = None;
        loop {
            let failure = match &spelling.location {
                Location::Folder(folder) => return Self::of_checkout(folder),
                Location::Git { url, reference } => {
                    match Self::of_remote(url, reference.clone(), fetcher) {
                        Ok(remote) => return Ok(Self { scope: spelling.scope, ..remote }),
                        Err(failure) => failure,
                    }
                }
                other => return Err(no_repository(other)),
            };
            let longer =
                spelling.with_longer_ref().filter(|_| failure.kind() == ErrorKind::NotFound);
            let failure = first_failure.unwrap_or(failure);
            let Some(longer) = longer else { return Err(failure) };
            (spelling, first_failure) = (longer, Some(failure));
        }
    }

    pub(crate) fn of_remote(
        url: &GitUrl,
        reference: Option<GitRef>,
        fetcher: &Fetcher<'_>,
    ) -> Result<Self> {
        let _task = Task::begin(&**fetcher.progress, &format!("Fetching {url}"), None);
        let mirror = Mirror::open(fetcher, url, "source")?;
        Ok(Self {
            head: mirror.fetch_commit(reference.as_ref())?.parse()?,
            reference,
            url: (!url.is_local()).then(|| url.public()),
            scope: TreePath::default(),
            place: Place::Mirror(mirror),
        })
    }

    /// The checkout that `folder` is in.
    pub(crate) fn of_checkout(folder: &RealPath) -> Result<Self> {
        let (git, prefix) = Git::around(folder).ok_or_else(|| no_repository(folder))?;
        let ask = |arguments: &[&str]| git.line(arguments).ok();
        let head =
            ask(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).ok_or_else(|| {
                Error::invalid(format!("`{folder}` has no commit"), "commit its files first")
            })?;
        let branch = ask(&["symbolic-ref", "--quiet", "--short", "HEAD"]);
        let tracked =
            branch.as_ref().and_then(|name| ask(&["config", &format!("branch.{name}.remote")]));
        let first = ask(&["remote"]).and_then(|names| names.lines().next().map(String::from));
        // As configured, since what `insteadOf` makes of it is this machine's own affair.
        let mut remotes = [tracked, Some("origin".into()), first].into_iter().flatten();
        let url = remotes.find_map(|name| ask(&["config", &format!("remote.{name}.url")]));
        let url = url.and_then(|url| url.parse::<GitUrl>().ok()).filter(|url| !url.is_local());
        Ok(Self {
            head: head.parse()?,
            reference: branch.and_then(|name| name.parse().ok()),
            url: url.as_ref().map(GitUrl::public),
            scope: TreePath::parse(prefix)?,
            place: Place::Checkout(git, folder.clone()),
        })
    }

    pub(crate) fn files(&self, commit: &GitRef) -> Result<Files> {
        let (git, id) = match &self.place {
            Place::Checkout(git, _) => {
                let name = format!("{commit}^{{commit}}");
                let id = git.line(&["rev-parse", "--verify", "--quiet", &name]);
                (git, id.map_err(|_| self.lacks(commit))?)
            }
            Place::Mirror(mirror) => match mirror.fetch_commit(Some(commit)) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Err(self.lacks(commit)),
                id => (&mirror.git, id?),
            },
        };
        let rows =
            git.run(&["ls-tree", "-r", "-z", "--full-tree", &id], b"").inspect_err(|_| {
                if let Place::Mirror(mirror) = &self.place {
                    mirror.distrust();
                }
            })?;
        let parse = |row: &[u8]| {
            let (entry, path) = row.split_at(row.iter().position(|byte| *byte == b'\t')?);
            Some((TreePath::parse(&path[1..]).ok()?, entry.to_vec()))
        };
        Ok(rows.split(|byte| *byte == 0).filter_map(parse).collect())
    }

    /// What differs from the commit in a checkout, untracked files included.
    pub(crate) fn dirty_paths(&self) -> Result<BTreeSet<TreePath>> {
        let Place::Checkout(_, folder) = &self.place else { return Ok(BTreeSet::new()) };
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"];
        let rows = crate::platform::git::read_in(folder, &status).ok_or_else(|| {
            Error::new(
                ErrorKind::SourceUnavailable,
                format!("git cannot tell whether `{folder}` has uncommitted changes"),
                "run `git status` there, and mend what it reports",
            )
        })?;
        rows.split(|byte| *byte == 0).filter_map(|row| row.get(3..)).map(TreePath::parse).collect()
    }

    fn lacks(&self, commit: &GitRef) -> Error {
        let place = match &self.place {
            Place::Checkout(_, folder) => folder.to_string(),
            Place::Mirror(mirror) => mirror.git.place(),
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
