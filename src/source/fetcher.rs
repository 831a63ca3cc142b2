//! The settings and places that fetching a source or a remote needs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;

use crate::git::{Git, GitUrl, Mirror, network_variables};
use crate::net::{Client, unavailable};
use crate::store::Layout;
use crate::util::environment::Environment;
use crate::util::error::{IoContext as _, Result};
use crate::util::progress::Progress;

/// Opens HTTP clients and git mirrors according to the options of the current command.
pub(crate) struct Fetcher<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) environment: &'a Environment,
    /// Whether to contact nobody, and use only what the mirrors already have.
    pub(crate) offline: bool,
    /// Whether git and ssh may ask for credentials.
    pub(crate) may_prompt: bool,
    pub(crate) progress: &'a Arc<dyn Progress>,
    /// Collects the path of each mirror in the home that is opened.
    pub(crate) used_mirrors: &'a Mutex<BTreeSet<PathBuf>>,
}

impl Fetcher<'_> {
    /// Returns a client for fetching `url`. Fails if the command is offline.
    pub(super) fn client(&self, url: &Url) -> Result<Client> {
        if self.offline {
            return Err(unavailable(url, "it is on the web")
                .with_hint("run the command without `--offline`"));
        }
        Client::new(self.environment)
    }

    /// Opens the mirror of `url`, without fetching. Mirrors for different `purpose`s are kept
    /// apart, since only some are shallow.
    pub(crate) fn open_mirror(&self, url: &GitUrl, purpose: &str) -> Result<Mirror> {
        let offline = self.offline && !url.is_local();
        let name = format!(
            "{purpose}-{:.32}",
            blake3::hash(url.identity().as_bytes()).to_hex()
        );
        let mut temporary = None;
        let repository = if self.layout.is_read_only() && !offline {
            // A dry run must not write to the home.
            let folder =
                tempfile::tempdir().with_path("create a folder in", tempfile::env::temp_dir())?;
            temporary.insert(folder).path().join(name)
        } else {
            if !offline {
                self.layout.create()?;
                fs_err::create_dir_all(self.layout.mirrors())?;
            }
            let repository = self.layout.mirrors().join(name);
            self.used_mirrors.lock().insert(repository.clone());
            repository
        };

        let mut git = Git::at_git_dir(repository).with_origin(url.clone());
        git.may_prompt = self.may_prompt;
        git.variables = network_variables(self.environment)?;
        Ok(Mirror {
            git,
            offline,
            progress: Arc::clone(self.progress),
            _temporary: temporary,
        })
    }
}
