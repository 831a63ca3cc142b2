//! The project's own repository. Until [`Checkout::advance`], nothing changes in it but that it gains objects.

mod exchange;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::worktree::{File, Worktree};
use crate::git::Git;
use crate::object::TreePath;
use crate::platform::files::is_executable;
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::path::RealPath;

pub(crate) struct Checkout {
    git: Git,
    offline: bool,
}

/// A commit of upstream's, and the branch that it was found on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tip {
    pub(crate) commit: String,
    /// The name of a remote of the repository, if it came from one.
    pub(crate) remote: Option<String>,
    pub(crate) branch: Option<String>,
}

impl Tip {
    fn tracking_ref(&self) -> Option<String> {
        Some(format!("refs/remotes/{}/{}", self.remote.as_ref()?, self.branch.as_ref()?))
    }
}

fn paths_in(listing: &[u8]) -> impl Iterator<Item = TreePath> {
    listing
        .split(|byte| *byte == 0)
        .filter_map(|path| TreePath::parse(path).ok())
        .filter(|path| !path.is_root())
}

fn overlap(one: &TreePath, other: &TreePath) -> bool {
    one.contains(other) || other.contains(one)
}

fn listing<'a>(paths: impl IntoIterator<Item = &'a TreePath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_bytes().iter().copied().chain([0])).collect()
}

impl Checkout {
    /// The repository that `folder` is in, if any. Its root is where `.git` is.
    pub(crate) fn around(folder: &RealPath, offline: bool, may_prompt: bool) -> Option<Self> {
        let root = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        let mut git = Git::in_work_tree(root);
        git.may_prompt = may_prompt;
        Some(Self { git, offline })
    }

    /// Gives git these variables whenever it runs, such as those for the network.
    pub(crate) fn with_variables(mut self, variables: Vec<(&'static str, String)>) -> Self {
        self.git.variables = variables;
        self
    }

    pub(crate) fn root(&self) -> &Path {
        &self.git.repository
    }

    fn run(&self, index: Option<&Path>, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.git
            .run_with_index(index, arguments, input)
            .map_err(|error| error.with_hint("check the repository and its remotes with git"))
    }

    fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(None, arguments, b"")?).trim().into())
    }

    pub(crate) fn commit(&self, revision: &str) -> Option<String> {
        self.git.resolve_commit(revision).ok().map(String::from)
    }

    pub(crate) fn head(&self) -> Result<String> {
        self.commit("HEAD").ok_or_else(|| {
            Error::invalid("the project's repository has no commit", "commit its code first")
        })
    }

    pub(crate) fn common_commit(&self, a: &str, b: &str) -> Option<String> {
        self.line(&["merge-base", "--end-of-options", a, b]).ok()
    }

    pub(crate) fn contains(&self, descendant: &str, commit: &str) -> bool {
        self.common_commit(descendant, commit).as_deref() == Some(commit)
    }

    /// How far `head` has come along the branch that `tip` was on.
    pub(crate) fn taken_in(&self, head: &str, tip: &Tip) -> Option<String> {
        let tracked = tip.tracking_ref().and_then(|name| self.common_commit(head, &name));
        tracked.or_else(|| self.common_commit(head, &tip.commit))
    }

    pub(crate) fn distance(&self, from: &str, to: &str) -> usize {
        self.line(&["rev-list", "--count", &format!("{from}..{to}")])
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(0)
    }

    /// The files beneath `folder` that git tracks or would offer to, from that folder.
    pub(super) fn files(&self, folder: &Path) -> Result<Vec<u8>> {
        self.run(
            None,
            &[
                "-C",
                &folder.to_string_lossy(),
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
            ],
            b"",
        )
    }

    /// The untracked files and folders beneath `folder` that git ignores, from that folder.
    pub(super) fn ignored(&self, folder: &Path) -> Result<BTreeSet<TreePath>> {
        let folder = folder.to_string_lossy();
        let options = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let arguments = [&["-C", &folder, "ls-files"], &options[..]].concat();
        Ok(paths_in(&self.run(None, &arguments, b"")?).collect())
    }

    /// The paths whose staged content is in neither commit, and that a change to `changing` would
    /// overwrite in the index.
    pub(crate) fn staged_in_the_way(
        &self,
        commits: [&str; 2],
        changing: &BTreeSet<TreePath>,
    ) -> Result<BTreeSet<TreePath>> {
        let staged_against = |commit| -> Result<BTreeSet<TreePath>> {
            let diff = ["diff", "--cached", "--name-only", "-z", "--no-renames", commit, "--"];
            Ok(paths_in(&self.run(None, &diff, b"")?).collect())
        };
        let mut staged = &staged_against(commits[0])? & &staged_against(commits[1])?;
        // A file may also be in the way of a folder, or a folder of a file.
        staged.retain(|path| changing.iter().any(|other| overlap(path, other)));
        Ok(staged)
    }

    /// Those of `paths` that would be ignored if `rules` were all the ignore files of the work tree.
    pub(super) fn ignored_by(
        &self,
        rules: BTreeMap<TreePath, File>,
        paths: &[TreePath],
    ) -> Result<BTreeSet<TreePath>> {
        let scratch = scratch()?;
        let mut tree = Worktree::open(&RealPath::resolve(scratch.path())?)?;
        rules.into_iter().try_for_each(|(path, file)| tree.write(&path, Some(file)))?;
        tree.flush()?;
        let (repository, root) =
            (self.line(&["rev-parse", "--absolute-git-dir"])?, tree.root.to_string());
        let arguments = [
            "-C",
            &root,
            "--git-dir",
            &repository,
            "--work-tree",
            &root,
            "check-ignore",
            "--no-index",
            "--stdin",
            "-z",
        ];
        // It fails if there is none.
        Ok(paths_in(&self.run(None, &arguments, &listing(paths)).unwrap_or_default()).collect())
    }

    pub(crate) fn ignores(&self, path: &Path) -> bool {
        self.line(&["check-ignore", "--quiet", "--", &path.to_string_lossy()]).is_ok()
    }

    /// The files that differ between two commits, or with one between that and the work tree.
    pub(crate) fn changed(&self, from: &str, to: Option<&str>) -> Result<BTreeSet<TreePath>> {
        let diff = ["diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=all", from]
            .into_iter()
            .chain(to)
            .chain(["--"]);
        let mut paths = self.run(None, &Vec::from_iter(diff), b"")?;
        if to.is_none() {
            paths.extend(self.run(
                None,
                &["ls-files", "-z", "--others", "--exclude-standard"],
                b"",
            )?);
        }
        Ok(paths_in(&paths).collect())
    }

    /// The files of `commit` at or beneath `paths`, as a checkout here would have them.
    pub(crate) fn files_at(
        &self,
        commit: &str,
        paths: &BTreeSet<TreePath>,
    ) -> Result<BTreeMap<TreePath, File>> {
        let scratch = scratch()?;
        let (index, out) = (scratch.path().join("index"), scratch.path().join("files"));
        self.run(Some(&index), &["read-tree", commit], b"")?;
        let all = self.run(Some(&index), &["ls-files", "-z"], b"")?;
        let wanted: Vec<_> = paths_in(&all)
            .filter(|path| {
                paths.contains(path)
                    || super::worktree::ancestors(path).any(|above| paths.contains(&above))
            })
            .collect();
        fs_err::create_dir(&out)?;
        self.run(
            Some(&index),
            &["checkout-index", "-z", "--stdin", &format!("--prefix={}/", out.display())],
            &listing(&wanted),
        )?;
        let tree = Worktree::open(&RealPath::resolve(&out)?)?;
        // A submodule is a folder, and is passed over. The umask is no part of a commit.
        let read = |path: TreePath| {
            let File { bytes, mode } = tree.read(&path).ok()??;
            Some((
                path,
                File {
                    bytes,
                    mode: mode.map(|mode| if is_executable(mode) { 0o755 } else { 0o644 }),
                },
            ))
        };
        Ok(wanted.into_iter().filter_map(read).collect())
    }
}

fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().with_path("create a folder in", tempfile::env::temp_dir())
}
