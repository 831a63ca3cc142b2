//! Bringing in another repository's commits: fetching, merging and advancing.

use std::collections::BTreeSet;

use super::{Checkout, Tip, listing, overlap, scratch};
use crate::curate::overlay::text::merge_text;
use crate::git::{Git, scrub};
use crate::object::TreePath;
use crate::recipe::worktree::File;
use crate::util::error::{Error, Result};
use crate::util::merge3::Merge3;
use crate::util::path::RealPath;

impl Checkout {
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
            Error::new(error.kind(), scrub(remote, &error.to_string()), error.hint())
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
        let new = Self { git: Git::in_work_tree(folder.to_path_buf()), offline: true };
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
        let with_checksum = &both & uncommitted;
        let [old, mine, new] =
            [&base, head, &tip.commit].map(|commit| self.files_at(commit, &with_checksum));
        let (old, mine, new) = (old?, mine?, new?);
        for path in &with_checksum {
            let name = path.to_string();
            let Some(File { bytes, mode }) = new.get(path) else {
                run(&["update-index", "--force-remove", "--", &name], b"")?;
                continue;
            };
            let merged = match (old.get(path), mine.get(path)) {
                (Some(old), Some(mine)) if !bytes.contains(&0) => {
                    Some(merge_text(Merge3::new(&old.bytes, &mine.bytes, bytes), None))
                }
                _ => None,
            };
            let bytes = match &merged {
                Some(merged) if merged.is_clean => &merged.bytes,
                _ => bytes,
            };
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

    /// Moves `HEAD` and the index from one commit to another, and leaves the work tree and all
    /// staged changes alone.
    pub(crate) fn advance(&self, from: &str, to: &str, tip: Option<&Tip>) -> Result<()> {
        if from != to {
            let mut paths = self.changed(from, Some(to))?;
            let staged = self.staged_in_the_way([from, to], &paths)?;
            paths.retain(|path| !staged.iter().any(|staged| overlap(path, staged)));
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
