//! A private bare copy of one remote. It is only a cache, and is thrown away at any doubt.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::command::Git;
use super::id::ObjectFormat;
use super::network::Network;
use super::remote::Remote;
use super::url::GitUrl;
use crate::store::FileLock;
use crate::store::durable::delete_folder_patiently;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::progress::Progress;

/// The mirror of a remote. Read it through `git` at any time, and write to it only inside
/// [`Self::exclusively`], which also creates the repository. The file `fetch.rs` fills it.
pub(crate) struct Mirror {
    pub(crate) git: Git,
    pub(crate) url: GitUrl,
    pub(super) remote: Remote,
    /// Whether the remote must not be contacted.
    pub(crate) offline: bool,
    /// The folder that holds the repository in a dry run, and is deleted with its last mirror.
    pub(crate) temporary: Option<Arc<TempDir>>,
}

impl Mirror {
    /// Opens the mirror of `url` that is kept in `folder`, without fetching. Mirrors for different
    /// `purpose`s are kept apart, since only some are shallow.
    pub(crate) fn new(folder: &Path, purpose: &str, url: &GitUrl, network: Network) -> Self {
        let hash = blake3::hash(url.identity().as_bytes()).to_hex();
        let repository = folder.join(format!("{purpose}-{hash:.32}"));
        let mut git = Git::at_git_dir(repository).with_origin(url.clone());
        git.variables = network.variables();
        Self {
            git,
            url: url.clone(),
            remote: Remote::new(network),
            offline: false,
            temporary: None,
        }
    }

    /// Opens a mirror that is kept inside this one, and is deleted with it.
    pub(crate) fn inner(&self, purpose: &str, url: &GitUrl) -> Self {
        // The inner mirror may need the host, and should not wait for this one to let go of it.
        self.disconnect();
        let network = self.remote.network.clone();
        Self {
            offline: self.offline,
            temporary: self.temporary.clone(),
            ..Self::new(&self.git.repository, purpose, url, network)
        }
    }

    /// Runs a git command that contacts the remote, which it knows as `origin`.
    pub(crate) fn run_on_remote(&self, arguments: &[&str]) -> Result<String> {
        let output = self.remote.run(&self.git, arguments, b"")?;
        Ok(String::from_utf8_lossy(&output).trim().into())
    }

    /// Closes the connection to the remote, if one is open. The next fetch opens another.
    pub(crate) fn disconnect(&self) {
        self.remote.disconnect();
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
        let network = &self.remote.network;
        // Waiting for the file lock is reported as waiting for another process.
        let writer = network.connections.writer_lock(repository);
        let _writing = writer.lock();
        let _lock = FileLock::at(&repository.with_extension("lock"), &*network.progress)?;
        let marker = busy_marker(repository);
        let is_sound = self.is_sound();
        fs_err::write(&marker, "")?;
        if !is_sound {
            self.recreate(self.format())?;
        }
        let result = work();
        fs_err::remove_file(&marker)?;
        result
    }

    /// Readies the mirror for a request to its remote. Fails if the command is offline.
    pub(super) fn prepare(&self) -> Result<()> {
        if self.offline {
            return Err(self.needs_network());
        }
        if self.is_sound() {
            return Ok(());
        }
        self.exclusively(|| Ok(()))
    }

    /// Empties the mirror unless its objects have `format`. Call this inside [`Self::exclusively`].
    pub(crate) fn use_format(&self, format: ObjectFormat) -> Result<()> {
        if self.format() == format {
            return Ok(());
        }
        self.recreate(format)
    }

    /// Returns the format of the mirror's objects. A new mirror has the more common one.
    pub(super) fn format(&self) -> ObjectFormat {
        let config = fs_err::read_to_string(self.git.repository.join("config"));
        if config.is_ok_and(|text| text.contains("objectformat = sha256")) {
            ObjectFormat::Sha256
        } else {
            ObjectFormat::Sha1
        }
    }

    fn is_sound(&self) -> bool {
        let repository = &self.git.repository;
        !busy_marker(repository).exists() && repository.join("HEAD").exists()
    }

    pub(super) fn is_damaged(&self) -> bool {
        // Without the setting, each blob that has been left out would count as damage.
        let check = ["-c", "remote.origin.promisor=true", "fsck", "--no-dangling"];
        self.git.run(&check, b"").is_err()
    }

    /// Replaces the repository with an empty one.
    pub(super) fn recreate(&self, format: ObjectFormat) -> Result<()> {
        if_found(delete_folder_patiently(&self.git.repository))?;
        let format = format!("--object-format={}", format.name());
        self.git
            .run(&["init", "--quiet", "--bare", "--template=", &format], b"")?;
        Ok(())
    }

    pub(super) fn needs_network(&self) -> Error {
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
