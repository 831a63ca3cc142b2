//! The private, partial mirror of one remote. It is a cache, and is thrown away at any doubt.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::command::Git;
use crate::source::{Fetcher, GitRef, GitUrl};
use crate::store::FileLock;
use crate::util::error::{Error, ErrorKind, IoContext as _, Result, if_found};
use crate::util::progress::Progress;

pub(crate) const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];

pub(crate) struct Mirror {
    pub(crate) git: Git,
    offline: bool,
    progress: Arc<dyn Progress>,
    /// A dry run fetches into a folder that goes away.
    _temporary: Option<TempDir>,
}

impl Mirror {
    /// Mirrors for different `purpose`s are kept apart, since only some are shallow.
    pub(crate) fn open(fetcher: &Fetcher<'_>, url: &GitUrl, purpose: &str) -> Result<Self> {
        let offline = fetcher.offline && !url.is_local();
        let temporary =
            (fetcher.layout.is_read_only() && !offline).then(tempfile::tempdir).transpose();
        let temporary = temporary.with_path("create a folder in", tempfile::env::temp_dir())?;
        let folder = temporary
            .as_ref()
            .map_or_else(|| fetcher.layout.mirrors(), |folder| folder.path().into());
        if temporary.is_none() && !offline {
            fetcher.layout.create()?;
            fs_err::create_dir_all(&folder)?;
        }
        let repository = folder
            .join(format!("{purpose}-{:.32}", blake3::hash(url.identity().as_bytes()).to_hex()));
        if temporary.is_none() {
            fetcher.used_mirrors.lock().insert(repository.clone());
        }
        Ok(Self {
            git: Git {
                repository,
                url: Some(url.clone()),
                may_prompt: fetcher.may_prompt,
                variables: super::command::network_variables(fetcher.environment)?,
            },
            offline,
            progress: Arc::clone(fetcher.progress),
            _temporary: temporary,
        })
    }

    /// Fetches the tip of a ref with its trees, and returns the commit's id.
    pub(super) fn fetch_commit(&self, reference: Option<&GitRef>) -> Result<String> {
        let remote = reference.map_or_else(|| "HEAD".into(), GitRef::to_string);
        let local = format!("refs/skillstow/{:.32}", blake3::hash(remote.as_bytes()).to_hex());
        let resolve = |name: &str| {
            self.git.line(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")])
        };
        let is_commit_id =
            remote.len() == 40 && remote.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_commit_id && let Ok(commit) = resolve(&remote) {
            return Ok(commit);
        }
        if self.offline {
            return resolve(&local).map_err(|_| self.needs_network());
        }
        let refspec = format!("+{remote}:{local}");
        let fetch = || {
            self.git.run(
                &[&FETCH[..], &["--depth=1", "--filter=blob:none", "origin", &refspec]].concat(),
                b"",
            )?;
            resolve(&local)
        };
        self.exclusively(|| match fetch() {
            Err(error) if self.is_damaged() => {
                self.start_afresh().map_err(|_| error).and_then(|()| fetch())
            }
            result => result,
        })
    }

    /// The blobs of `commit` that the mirror lacks.
    pub(super) fn missing_blobs(&self, commit: &str) -> Result<HashSet<String>> {
        let arguments =
            ["rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print", commit];
        Ok(self
            .git
            .line(&arguments)?
            .lines()
            .filter_map(|line| line.strip_prefix('?'))
            .map(String::from)
            .collect())
    }

    /// Fetches blobs of `commit` in one round trip.
    pub(super) fn fetch_blobs(&self, commit: &str, blobs: &[&str]) -> Result<()> {
        if self.offline {
            return Err(self.needs_network());
        }
        let input: String = blobs.iter().flat_map(|blob| [blob, "\n"]).collect();
        let by_id = [
            &["-c", "fetch.negotiationAlgorithm=noop"],
            &FETCH[..],
            &["--filter=blob:none", "--stdin", "origin"],
        ];
        // Some servers filter, yet refuse to send an object by its id.
        let whole = [&FETCH[..], &["--refetch", "--no-filter", "--depth=1", "origin", commit]];
        self.exclusively(|| {
            let fetched = self.git.run(&by_id.concat(), input.as_bytes());
            fetched.or_else(|error| self.git.run(&whole.concat(), b"").map_err(|_| error)).map(drop)
        })
    }

    /// Runs a git command that fetches. A mirror that it finds damaged is emptied for the next attempt.
    pub(super) fn fetch(&self, arguments: &[&str], input: &[u8]) -> Result<()> {
        if self.offline {
            return Err(self.needs_network());
        }
        self.exclusively(|| match self.git.run(arguments, input) {
            Err(error) if self.is_damaged() => self.start_afresh().and(Err(error)),
            result => result.map(drop),
        })
    }

    /// Has the next command begin with an empty mirror.
    pub(super) fn distrust(&self) {
        // If even this fails, the next command meets the same damage and reports it.
        let _ = fs_err::write(self.marker(), "");
    }

    /// A killed git leaves lock files behind, so a marker tells the next writer to start afresh.
    pub(crate) fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _lock = FileLock::at(&self.git.repository.with_extension("lock"), &*self.progress)?;
        let is_sound = !self.marker().exists() && self.git.repository.join("HEAD").exists();
        fs_err::write(self.marker(), "")?;
        if !is_sound {
            self.start_afresh()?;
        }
        let result = work();
        fs_err::remove_file(self.marker())?;
        result
    }

    fn is_damaged(&self) -> bool {
        self.git.run(&["fsck", "--no-dangling"], b"").is_err()
    }

    fn start_afresh(&self) -> Result<()> {
        if_found(fs_err::remove_dir_all(&self.git.repository))?;
        self.git.run(&["init", "--quiet", "--bare", "--template="], b"").map(drop)
    }

    fn marker(&self) -> PathBuf {
        self.git.repository.with_extension("busy")
    }

    fn needs_network(&self) -> Error {
        Error::new(
            ErrorKind::SourceUnavailable,
            format!("this needs more of `{}` than has been fetched", self.git.place()),
            "run the command without `--offline`",
        )
    }
}

/// Deletes the mirror at `repository`, once no other process is fetching into it.
pub(crate) fn discard(repository: &Path, progress: &dyn Progress) -> Result<()> {
    if !repository.exists() {
        return Ok(());
    }
    let _lock = FileLock::at(&repository.with_extension("lock"), progress)?;
    // If this is interrupted, the marker keeps the next command from trusting what is left.
    fs_err::write(repository.with_extension("busy"), "")?;
    if_found(fs_err::remove_dir_all(repository))?;
    Ok(())
}
