//! Brings another repository's commits into the project's: fetches them, merges them, and moves
//! `HEAD`.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Checkout, Tip, listing, overlap, scratch};
use crate::curate::overlay::text::merge_text;
use crate::git::{FETCH, Git, scrub};
use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::recipe::file::File;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::merge3::Merge3;
use crate::util::path::RealPath;

impl Checkout {
    /// Returns the names of the remotes, with the likeliest upstream first.
    pub(crate) fn remotes(&self) -> Vec<String> {
        let mut remotes: Vec<_> = self
            .line(&["remote"])
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect();
        remotes.sort_by_key(|name| (name != "upstream", name != "origin"));
        remotes
    }

    /// Returns where a branch of `remote`, or its default branch, was when it was last fetched.
    pub(crate) fn last_seen(&self, remote: &str, branch: Option<&str>) -> Option<Tip> {
        let at = |name: &str| {
            let commit = self.commit(&format!("refs/remotes/{remote}/{name}"))?;
            Some(Tip {
                commit,
                remote: Some(remote.into()),
                branch: Some(name.into()),
            })
        };
        if let Some(name) = branch {
            return at(name);
        }
        if let Ok(default) = self.line(&[
            "symbolic-ref",
            "--short",
            &format!("refs/remotes/{remote}/HEAD"),
        ]) && let Some(name) = default.strip_prefix(&format!("{remote}/"))
            && let Some(tip) = at(name)
        {
            return Some(tip);
        }
        at("main").or_else(|| at("master"))
    }

    /// Fetches a branch of `remote`, or its default branch. `remote` may be an address. Returns
    /// `None` if there is no such branch.
    pub(crate) fn fetch(&self, remote: &str, branch: Option<&str>) -> Result<Option<Tip>> {
        if self.offline {
            return Ok(self.last_seen(remote, branch));
        }
        let wanted = branch.map_or_else(|| "HEAD".into(), |name| format!("refs/heads/{name}"));
        let hide = |error: Error| {
            Error::new(
                error.kind(),
                scrub(remote, &error.to_string()),
                error.hint(),
            )
        };
        let listed = self
            .run_on_remote(remote, &["ls-remote", "--symref", "--", remote, &wanted])
            .map_err(hide)?;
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

    /// Fetches `commit` from the first of `remotes` that has it, unless it is here already. Returns
    /// its full id.
    pub(crate) fn obtain(&self, remotes: &[String], commit: &str) -> Result<String> {
        let mut failure = Error::not_found(
            format!("neither the repository nor a remote of it has the commit {commit}"),
            "fetch it with git, or run the command without `--offline`",
        );
        for remote in remotes {
            if self.offline || self.commit(commit).is_some() {
                break;
            }
            let mut arguments = FETCH.to_vec();
            arguments.extend(["--refmap=", "--", remote, commit]);
            if let Err(error) = self.run_on_remote(remote, &arguments) {
                failure = error;
            }
        }
        self.commit(commit).ok_or(failure)
    }

    /// Makes `folder` a new repository at `tip`, with the remotes of this one.
    pub(crate) fn copy_to(&self, folder: &RealPath, tip: &Tip) -> Result<()> {
        let own = self.root().to_string_lossy();
        let branch = tip.branch.as_deref().unwrap_or("main");
        let new = Self {
            git: Git::in_work_tree(folder.to_path_buf()),
            network: None,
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
            // A relative path would lead elsewhere from the new folder.
            let address = match fs_err::canonicalize(self.root().join(&address)) {
                Ok(path) => path.with_slashes(),
                Err(_) => address,
            };
            new.line(&["remote", "add", "--", &remote, &address])?;
        }
        new.track(tip)
    }

    /// Moves the remote-tracking branch of `tip`, if it has one, to its commit.
    fn track(&self, tip: &Tip) -> Result<()> {
        if let Some(name) = tip.tracking_ref() {
            self.line(&["update-ref", &name, &tip.commit])?;
        }
        Ok(())
    }

    /// Returns the commit that `HEAD` becomes by taking in `tip`, which is a new merge if neither
    /// contains the other. Where both sides have changed a file, the merge has the one in the work
    /// tree, unless that is `uncommitted`.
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
        let scratch = scratch()?;
        let index = scratch.path().join("index");
        let ours = self.changed(&base, Some(head))?;
        let theirs = self.changed(&base, Some(&tip.commit))?;
        let (dirty, clean): (BTreeSet<_>, BTreeSet<_>) = ours
            .intersection(&theirs)
            .cloned()
            .partition(|path| uncommitted.contains(path));

        self.line_in(
            &index,
            &[
                "read-tree",
                "-m",
                "-i",
                "--aggressive",
                &base,
                head,
                &tip.commit,
            ],
            b"",
        )?;
        let update = [
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ];
        self.line_in(&index, &update, &listing(&clean))?;
        self.merge_committed(&index, Merge3::new(&base, head, &tip.commit), &dirty)?;

        let tree = self.line_in(&index, &["write-tree"], b"")?;
        let message = format!("Merge upstream at {:.12}", tip.commit);
        let commit = [
            "commit-tree",
            "-p",
            head,
            "-p",
            &tip.commit,
            "-m",
            &message,
            &tree,
        ];
        self.line_in(&index, &commit, b"").or_else(|_| {
            // A server may have no identity set.
            let identity = ["-c", "user.name=skillstow", "-c", "user.email="];
            self.line_in(&index, &[&identity[..], &commit[..]].concat(), b"")
        })
    }

    /// Merges the committed versions of `paths` into `index`. Where they conflict the index gets
    /// theirs, and ours stays only in the work tree.
    fn merge_committed(
        &self,
        index: &Path,
        commits: Merge3<&str>,
        paths: &BTreeSet<TreePath>,
    ) -> Result<()> {
        let base = self.files_at(commits.base, paths)?;
        let ours = self.files_at(commits.ours, paths)?;
        let mut theirs = self.files_at(commits.theirs, paths)?;
        for path in paths {
            let name = path.to_string();
            let Some(File { mut bytes, mode }) = theirs.remove(path) else {
                self.line_in(index, &["update-index", "--force-remove", "--", &name], b"")?;
                continue;
            };
            if let (Some(base), Some(ours)) = (base.get(path), ours.get(path))
                && !bytes.contains(&0)
            {
                let merged = merge_text(Merge3::new(&base.bytes, &ours.bytes, &bytes), None);
                if merged.is_clean {
                    bytes = merged.bytes;
                }
            }
            let blob = self.line_in(
                index,
                &["hash-object", "-w", "--stdin", "--path", &name],
                &bytes,
            )?;
            let mode = match mode {
                Some(mode) => format!("{:o}", 0o100_000 | mode),
                None => "120000".into(),
            };
            let update = [
                "update-index",
                "--add",
                "--replace",
                "--cacheinfo",
                &mode,
                &blob,
                &name,
            ];
            self.line_in(index, &update, b"")?;
        }
        Ok(())
    }

    /// Runs git with the file `index` in place of the repository's own, and returns its trimmed
    /// output.
    fn line_in(&self, index: &Path, arguments: &[&str], input: &[u8]) -> Result<String> {
        let output = self.run(Some(index), arguments, input)?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    /// Moves `HEAD` and the index from one commit to another, and the tracking branch of `tip` to
    /// that tip. The work tree and all staged changes stay as they are.
    pub(crate) fn advance(&self, from: &str, to: &str, tip: Option<&Tip>) -> Result<()> {
        if from != to {
            let mut paths = self.changed(from, Some(to))?;
            let staged = self.staged_in_the_way(Diff::new(from, to), &paths)?;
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
            self.line(&[
                "update-ref",
                "-m",
                "skillstow recipe upgrade",
                "HEAD",
                to,
                from,
            ])?;
        }
        if let Some(tip) = tip {
            self.track(tip)?;
        }
        Ok(())
    }
}
