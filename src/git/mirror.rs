//! A private bare copy of one remote. It is only a cache, and is thrown away at any doubt.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::command::Git;
use super::id::{CommitId, GitId};
use super::url::GitRef;
use crate::store::FileLock;
use crate::store::durable::delete_folder_patiently;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::progress::Progress;

/// The arguments with which every fetch into a mirror begins.
pub(crate) const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];

/// The mirror of a remote. Read it through `git` at any time, and write to it only inside
/// [`Self::exclusively`], which also creates the repository.
pub(crate) struct Mirror {
    pub(crate) git: Git,
    /// Whether the remote must not be contacted.
    pub(crate) offline: bool,
    pub(crate) progress: Arc<dyn Progress>,
    /// The folder that holds the repository in a dry run, and is deleted with this value.
    pub(crate) _temporary: Option<TempDir>,
}

/// A ref of the remote, and the ref of the mirror that it is fetched into.
pub(crate) struct Refspec {
    remote: String,
    pub(crate) local: String,
}

impl Refspec {
    /// Without a `reference`, this stands for the remote's default branch.
    pub(crate) fn new(reference: Option<&GitRef>) -> Self {
        let remote = reference.map_or_else(|| "HEAD".into(), GitRef::to_string);
        let local = format!(
            "refs/skillstow/{:.32}",
            blake3::hash(remote.as_bytes()).to_hex()
        );
        Self { remote, local }
    }

    /// Formats the argument for `git fetch`.
    pub(crate) fn to_argument(&self) -> String {
        format!("+{}:{}", self.remote, self.local)
    }
}

/// Returns the arguments that fetch the blobs whose ids are on standard input.
pub(crate) fn fetch_by_id_arguments() -> Vec<&'static str> {
    let no_negotiation = ["-c", "fetch.negotiationAlgorithm=noop"];
    [
        &no_negotiation[..],
        &FETCH,
        &["--filter=blob:none", "--stdin", "origin"],
    ]
    .concat()
}

impl Mirror {
    /// Fetches the tip of a ref with its trees but no blobs, and returns that commit.
    pub(crate) fn fetch_commit(&self, reference: Option<&GitRef>) -> Result<CommitId> {
        let refspec = Refspec::new(reference);
        // What a commit id names never changes, so it need not be fetched twice.
        if GitId::parse(&refspec.remote).is_some()
            && let Ok(commit) = self.git.resolve_commit(&refspec.remote)
        {
            return Ok(commit);
        }
        if self.offline {
            return self
                .git
                .resolve_commit(&refspec.local)
                .map_err(|_| self.needs_network());
        }
        let fetch = || {
            let options = [
                "--depth=1",
                "--filter=blob:none",
                "origin",
                &refspec.to_argument(),
            ];
            self.git.run(&[&FETCH[..], &options].concat(), b"")?;
            self.git.resolve_commit(&refspec.local)
        };
        self.exclusively(|| match fetch() {
            Err(error) if self.is_damaged() => {
                self.recreate().map_err(|_| error)?;
                fetch()
            }
            result => result,
        })
    }

    /// Returns the ids of the blobs of `commit` that the mirror lacks.
    pub(crate) fn missing_blobs(&self, commit: &CommitId) -> Result<HashSet<String>> {
        let list = [
            "rev-list",
            "--objects",
            "--no-walk",
            "--no-object-names",
            "--missing=print",
        ];
        let rows = self.git.line(&[&list[..], &[commit.as_str()]].concat())?;
        Ok(rows
            .lines()
            .filter_map(|row| row.strip_prefix('?'))
            .map(String::from)
            .collect())
    }

    /// Fetches `blobs` of `commit` in one round trip.
    pub(crate) fn fetch_blobs(&self, commit: &CommitId, blobs: &[&str]) -> Result<()> {
        if self.offline {
            return Err(self.needs_network());
        }
        let input: String = blobs.iter().flat_map(|blob| [blob, "\n"]).collect();
        self.exclusively(|| {
            if let Err(error) = self.git.run(&fetch_by_id_arguments(), input.as_bytes()) {
                // Some servers filter, yet refuse to send an object by its id.
                let whole = [
                    "--refetch",
                    "--no-filter",
                    "--depth=1",
                    "origin",
                    commit.as_str(),
                ];
                self.git
                    .run(&[&FETCH[..], &whole].concat(), b"")
                    .map_err(|_| error)?;
            }
            Ok(())
        })
    }

    /// Runs a git command that fetches. If that fails and the mirror is damaged, the mirror is
    /// emptied for the next attempt.
    pub(crate) fn fetch(&self, arguments: &[&str], input: &[u8]) -> Result<()> {
        if self.offline {
            return Err(self.needs_network());
        }
        self.exclusively(|| {
            let Err(error) = self.git.run(arguments, input) else {
                return Ok(());
            };
            if self.is_damaged() {
                self.recreate()?;
            }
            Err(error)
        })
    }

    /// Makes the next writer begin with an empty mirror.
    pub(crate) fn mark_damaged(&self) {
        // If even this fails, the next command meets the same damage and reports it.
        let _ = fs_err::write(busy_marker(&self.git.repository), "");
    }

    /// Runs `work` while holding the mirror's lock.
    ///
    /// A killed git leaves its own lock files behind. So a marker file exists while `work` runs,
    /// and a writer that finds the marker recreates the repository.
    pub(crate) fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let repository = &self.git.repository;
        let _lock = FileLock::at(&repository.with_extension("lock"), &*self.progress)?;
        let marker = busy_marker(repository);
        let is_sound = !marker.exists() && repository.join("HEAD").exists();
        fs_err::write(&marker, "")?;
        if !is_sound {
            self.recreate()?;
        }
        let result = work();
        fs_err::remove_file(&marker)?;
        result
    }

    fn is_damaged(&self) -> bool {
        self.git.run(&["fsck", "--no-dangling"], b"").is_err()
    }

    /// Replaces the repository with an empty one.
    fn recreate(&self) -> Result<()> {
        if_found(delete_folder_patiently(&self.git.repository))?;
        self.git
            .run(&["init", "--quiet", "--bare", "--template="], b"")?;
        Ok(())
    }

    fn needs_network(&self) -> Error {
        Error::new(
            ErrorKind::SourceUnavailable,
            format!(
                "this needs more of `{}` than has been fetched",
                self.git.place()
            ),
            "run the command without `--offline`",
        )
    }
}

fn busy_marker(repository: &Path) -> PathBuf {
    repository.with_extension("busy")
}

/// Deletes the mirror at `repository`, once no other process is fetching into it.
pub(crate) fn discard(repository: &Path, progress: &dyn Progress) -> Result<()> {
    if !repository.exists() {
        return Ok(());
    }
    let _lock = FileLock::at(&repository.with_extension("lock"), progress)?;
    // If this is interrupted, the marker keeps the next command from trusting what is left.
    fs_err::write(busy_marker(repository), "")?;
    if_found(delete_folder_patiently(repository))?;
    Ok(())
}
