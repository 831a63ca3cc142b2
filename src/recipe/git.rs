//! The project's own repository. Until [`Checkout::advance`], nothing changes in it but that it gains objects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::worktree::{File, Worktree};
use crate::base::error::{Error, IoContext as _, Result};
use crate::base::path::RealPath;
use crate::curate::overlay::text::merge_text;
use crate::object::TreePath;
use crate::source::git::command::Git;
use crate::source::without_credentials;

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

fn listing<'a>(paths: impl IntoIterator<Item = &'a TreePath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_bytes().iter().copied().chain([0])).collect()
}

impl Checkout {
    /// The repository that `folder` is in, if any. Its root is where `.git` is.
    pub(crate) fn around(folder: &RealPath, offline: bool, may_prompt: bool) -> Option<Self> {
        let root = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        Some(Self { git: Git { repository: root.into(), url: None, may_prompt }, offline })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.git.repository
    }

    fn run(&self, index: Option<&Path>, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = self.git.in_work_tree(arguments);
        command.envs(index.map(|index| ("GIT_INDEX_FILE", index)));
        self.git
            .finish(command, input)
            .map_err(|error| error.with_hint("check the repository and its remotes with git"))
    }

    fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(None, arguments, b"")?).trim().into())
    }

    pub(crate) fn commit(&self, revision: &str) -> Option<String> {
        self.line(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
        .ok()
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
                    mode: mode.map(|mode| if mode & 0o100 == 0 { 0o644 } else { 0o755 }),
                },
            ))
        };
        Ok(wanted.into_iter().filter_map(read).collect())
    }

    /// The likeliest first.
    pub(crate) fn remotes(&self) -> Vec<String> {
        let mut remotes: Vec<_> =
            self.line(&["remote"]).unwrap_or_default().lines().map(String::from).collect();
        remotes.sort_by_key(|name| (name != "upstream", name != "origin"));
        remotes
    }

    /// Where a branch of `remote`, or its default one, was when it was last fetched.
    pub(crate) fn last_seen(&self, remote: &str, branch: Option<&str>) -> Option<Tip> {
        let default =
            self.line(&["symbolic-ref", "--short", &format!("refs/remotes/{remote}/HEAD")]).ok();
        let default =
            default.as_deref().and_then(|name| name.strip_prefix(remote)?.strip_prefix('/'));
        let names = branch.map_or_else(
            || Vec::from_iter(default.into_iter().chain(["main", "master"])),
            |name| vec![name],
        );
        names.into_iter().find_map(|name| {
            let commit = self.commit(&format!("refs/remotes/{remote}/{name}"))?;
            Some(Tip { commit, remote: Some(remote.into()), branch: Some(name.into()) })
        })
    }

    /// Where a branch of `remote`, which may be an address, is now. Unset if it has no such branch.
    pub(crate) fn fetch(&self, remote: &str, branch: Option<&str>) -> Result<Option<Tip>> {
        if self.offline {
            return Ok(self.last_seen(remote, branch));
        }
        let wanted = branch.map_or_else(|| "HEAD".into(), |name| format!("refs/heads/{name}"));
        let hide = |error: Error| {
            Error::new(
                error.kind(),
                error.to_string().replace(remote, &without_credentials(remote)),
                error.hint(),
            )
        };
        let listed = self.line(&["ls-remote", "--symref", "--", remote, &wanted]).map_err(hide)?;
        let values = || {
            listed
                .lines()
                .filter_map(|line| line.split_once('\t'))
                .filter(|(_, name)| *name == wanted)
                .map(|(value, _)| value)
        };
        let Some(commit) = values().find(|value| !value.starts_with("ref:")) else {
            return Ok(None);
        };
        self.obtain(&[remote.into()], commit).map_err(hide)?;
        let branch =
            branch.or_else(|| values().find_map(|value| value.strip_prefix("ref: refs/heads/")));
        Ok(Some(Tip {
            commit: commit.into(),
            remote: self.remotes().into_iter().find(|name| name == remote),
            branch: branch.map(String::from),
        }))
    }

    /// Makes sure that the repository has `commit`, and gives its whole id.
    pub(crate) fn obtain(&self, remotes: &[String], commit: &str) -> Result<String> {
        let mut failure = Error::not_found(
            format!("neither the repository nor a remote of it has the commit {commit}"),
            "fetch it with git, or run the command without `--offline`",
        );
        for remote in
            remotes.iter().filter(|_| !self.offline).take_while(|_| self.commit(commit).is_none())
        {
            let fetched = self.line(&[
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--refmap=",
                "--",
                remote,
                commit,
            ]);
            failure = fetched.err().unwrap_or(failure);
        }
        self.commit(commit).ok_or(failure)
    }

    /// Makes `folder` a new repository at `tip`, with the remotes of this one.
    pub(crate) fn copy_to(&self, folder: &RealPath, tip: &Tip) -> Result<()> {
        let (own, branch) =
            (self.root().to_string_lossy(), tip.branch.as_deref().unwrap_or("main"));
        let new = Self {
            git: Git { repository: folder.to_path_buf(), url: None, may_prompt: false },
            offline: true,
        };
        new.line(&["init", "--quiet"])?;
        new.line(&[
            "-c",
            "protocol.file.allow=always",
            "-c",
            "protocol.version=2",
            "fetch",
            "--quiet",
            "--update-shallow",
            "--no-write-fetch-head",
            "--",
            &own,
            &tip.commit,
        ])?;
        new.line(&["checkout", "--quiet", "-B", branch, &tip.commit])?;
        for remote in self.remotes() {
            let address = self.line(&["config", "--get", &format!("remote.{remote}.url")])?;
            let beside = fs_err::canonicalize(self.root().join(&address)).ok();
            new.line(&[
                "remote",
                "add",
                "--",
                &remote,
                &beside.map_or(address, |path| path.display().to_string()),
            ])?;
        }
        new.track(tip)
    }

    fn track(&self, tip: &Tip) -> Result<()> {
        tip.tracking_ref()
            .map_or(Ok(()), |name| self.line(&["update-ref", &name, &tip.commit]).map(drop))
    }

    /// The commit that `HEAD` becomes by taking in `tip`: that itself, or a new merge. Where both sides
    /// have changed a file, the merge has the one in the work tree, unless that is among the `uncommitted`.
    pub(crate) fn merged(
        &self,
        head: &str,
        tip: &Tip,
        uncommitted: &BTreeSet<TreePath>,
    ) -> Result<String> {
        let base = match self.common_commit(head, &tip.commit) {
            Some(base) if base == tip.commit => return Ok(head.into()),
            Some(base) if base != head => base,
            _ => return Ok(tip.commit.clone()),
        };
        let (scratch, ours) = (scratch()?, self.changed(&base, Some(head))?);
        let (index, theirs) =
            (scratch.path().join("index"), self.changed(&base, Some(&tip.commit))?);
        let run = |arguments: &[&str], input: &[u8]| {
            self.run(Some(&index), arguments, input)
                .map(|out| String::from_utf8_lossy(&out).trim().to_owned())
        };
        let both = &ours & &theirs;
        run(&["read-tree", "-m", "-i", "--aggressive", &base, head, &tip.commit], b"")?;
        run(
            &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
            &listing(&(&both - uncommitted)),
        )?;
        // Their committed versions are merged. Where those conflict, ours stays in the work tree alone.
        let guarded = &both & uncommitted;
        let [old, mine, new] =
            [&base, head, &tip.commit].map(|commit| self.files_at(commit, &guarded));
        let (old, mine, new) = (old?, mine?, new?);
        for path in &guarded {
            let name = path.to_string();
            let Some(File { bytes, mode }) = new.get(path) else {
                run(&["update-index", "--force-remove", "--", &name], b"")?;
                continue;
            };
            let merged = old
                .get(path)
                .zip(mine.get(path))
                .filter(|_| !bytes.contains(&0))
                .map(|(old, mine)| merge_text([&old.bytes, &mine.bytes, bytes], None));
            let bytes = merged
                .as_ref()
                .filter(|(_, is_clean)| *is_clean)
                .map_or(bytes, |(merged, _)| merged);
            let blob = run(&["hash-object", "-w", "--stdin", "--path", &name], bytes)?;
            let mode = format!("{:o}", mode.map_or(0o120_000, |mode| 0o100_000 | mode));
            run(&["update-index", "--add", "--replace", "--cacheinfo", &mode, &blob, &name], b"")?;
        }
        let (tree, message) =
            (run(&["write-tree"], b"")?, format!("Merge upstream at {:.12}", tip.commit));
        let commit = ["commit-tree", "-p", head, "-p", &tip.commit, "-m", &message, &tree];
        // A server may have no identity set.
        run(&commit, b"").or_else(|_| {
            run(&[&["-c", "user.name=skillstow", "-c", "user.email="], &commit[..]].concat(), b"")
        })
    }

    /// Moves `HEAD` and the index from one commit to another, and leaves the work tree alone.
    pub(crate) fn advance(&self, from: &str, to: &str, tip: Option<&Tip>) -> Result<()> {
        if from != to {
            let paths = self.changed(from, Some(to))?;
            if !paths.is_empty() {
                self.run(
                    None,
                    &[
                        "--literal-pathspecs",
                        "reset",
                        "--quiet",
                        to,
                        "--pathspec-from-file=-",
                        "--pathspec-file-nul",
                    ],
                    &listing(&paths),
                )?;
            }
        }
        if self.head()? != to {
            self.line(&["update-ref", "ORIG_HEAD", from])?;
            self.line(&["update-ref", "-m", "skillstow recipe upgrade", "HEAD", to, from])?;
        }
        tip.map_or(Ok(()), |tip| self.track(tip))
    }
}

fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().at("create a folder in", tempfile::env::temp_dir())
}
