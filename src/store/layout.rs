//! Says where each thing is in a home, and creates a new home.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::durable;
use crate::platform::conventions::PathText as _;
use crate::platform::files::create_private_folders;
use crate::util::document::read_toml;
use crate::util::error::{Error, IoContext as _, Result, check_version, if_found};
use crate::util::name::slug_type;
use crate::util::path::RealPath;

const VERSION: u32 = 1;

slug_type! {
    /// A random name that tells homes apart, wherever they are moved.
    pub(crate) HomeId, "home id"
}

/// The content of `home.toml`, which marks a folder as a home.
#[derive(Serialize, Deserialize)]
struct Marker {
    version: u32,
    id: Option<HomeId>,
}

/// The paths of one home, which need not exist yet.
#[derive(Clone)]
pub(crate) struct Layout {
    root: RealPath,
    /// Whether this is a dry run, in which nothing may be written to the home.
    read_only: bool,
}

impl Layout {
    /// Opens a home in which nothing will be written, not even a cache.
    pub(crate) fn open_to_read(root: RealPath) -> Result<Self> {
        Ok(Self {
            read_only: true,
            ..Self::open(root)?
        })
    }

    /// Checks the format of the home at `root`, if there is one, and creates nothing.
    pub(crate) fn open(root: RealPath) -> Result<Self> {
        if root.exists() && !root.is_dir() {
            return Err(Error::invalid(
                format!("the home `{root}` is not a folder"),
                "name a folder with `--home` or `SKILLSTOW_HOME`",
            ));
        }
        let layout = Self {
            root,
            read_only: false,
        };
        layout.id()?;
        Ok(layout)
    }

    /// Returns the home's id, or `None` if the home has not been created.
    pub(crate) fn id(&self) -> Result<Option<HomeId>> {
        let path = self.marker();
        let Some(bytes) = if_found(fs_err::read(&path))? else {
            return Ok(None);
        };
        let what = format!("`{}`", path.with_slashes());
        let hint = "restore that file from a backup, or use another `--home`";
        let marker: Marker = read_toml(&what, &bytes).map_err(|error| error.with_hint(hint))?;
        check_version(
            format_args!("the home `{}`", self.root),
            marker.version,
            VERSION,
        )?;
        if marker.id.is_none() {
            return Err(Error::damaged(what, "it has no `id`").with_hint(hint));
        }
        Ok(marker.id)
    }

    /// Creates what is missing of the home. Any number of processes may race here.
    pub(crate) fn create(&self) -> Result<HomeId> {
        if self.read_only {
            return Err(Error::invalid(
                format!("this would have to write in the home `{}`", self.root),
                "run the command without `--dry-run`",
            ));
        }
        if let Some(parent) = self.root.parent() {
            fs_err::create_dir_all(parent)?;
        }
        for folder in [
            self.packs(),
            self.incoming(),
            self.operations(),
            self.keys(),
        ] {
            // Private, because the store holds rescued files and those may hold secrets.
            create_private_folders(&folder).with_path("create", &folder)?;
        }
        if let Some(id) = self.id()? {
            return Ok(id);
        }
        // `store`, the home, and the folder that holds the home.
        for folder in self.packs().ancestors().skip(1).take(3) {
            durable::sync_folder("home-create-sync", folder)?;
        }
        let marker = format!(
            "version = {VERSION}\nid = \"{}\"\n",
            durable::random_token()?
        );
        durable::create_file_once(&self.marker(), marker.as_bytes())?;
        // Another process may have written its marker first, so the id is read back.
        self.create()
    }

    /// A folder for temporary packs. A dry run keeps even those out of the home.
    pub(super) fn scratch(&self) -> Result<PathBuf> {
        if self.read_only {
            return Ok(tempfile::env::temp_dir());
        }
        self.create()?;
        Ok(self.incoming())
    }

    pub(crate) fn root(&self) -> &RealPath {
        &self.root
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.read_only
    }

    fn marker(&self) -> PathBuf {
        self.root.join("home.toml")
    }

    pub(super) fn head(&self) -> PathBuf {
        self.root.join("store/head")
    }

    pub(super) fn packs(&self) -> PathBuf {
        self.root.join("store/packs")
    }

    pub(super) fn incoming(&self) -> PathBuf {
        self.root.join("store/incoming")
    }

    pub(crate) fn damaged(&self) -> PathBuf {
        self.root.join("store/damaged")
    }

    pub(super) fn absent(&self) -> PathBuf {
        self.root.join("store/absent")
    }

    pub(super) fn private_blobs(&self) -> PathBuf {
        self.root.join("store/private")
    }

    pub(super) fn purged(&self) -> PathBuf {
        self.root.join("store/purged")
    }

    /// The list of what a purge has still to erase. The file exists only until that is done.
    pub(crate) fn purge_journal(&self) -> PathBuf {
        self.root.join("store/purging.json")
    }

    /// What each remote was last seen to have.
    pub(crate) fn remote_heads(&self) -> PathBuf {
        self.root.join("cache/remote-heads-v1")
    }

    pub(super) fn lock(&self) -> PathBuf {
        self.root.join("store/lock")
    }

    pub(super) fn operations(&self) -> PathBuf {
        self.root.join("operations")
    }

    pub(crate) fn keys(&self) -> PathBuf {
        self.root.join("keys")
    }

    pub(crate) fn settings(&self) -> PathBuf {
        self.root.join("settings.toml")
    }

    /// The checkouts that people are editing.
    pub(crate) fn edits(&self) -> PathBuf {
        self.root.join("edits")
    }

    pub(crate) fn known_targets(&self) -> PathBuf {
        self.root.join("targets.json")
    }

    /// The home that follows another catalog.
    pub(crate) fn upstream_catalog(&self, address: &str) -> PathBuf {
        self.root.join(format!(
            "cache/catalogs-v1/{:.32}",
            blake3::hash(address.as_bytes()).to_hex()
        ))
    }

    pub(crate) fn cache(&self, name: &str) -> PathBuf {
        self.root.join("cache").join(name)
    }

    /// Creates the folder of caches, which hold the text of skills and so are as private as the
    /// store.
    pub(crate) fn create_cache(&self) -> Result<()> {
        self.create_private(&self.cache(""))
    }

    /// Creates the home, and in it a folder that only the owner can enter.
    pub(crate) fn create_private(&self, folder: &Path) -> Result<()> {
        self.create()?;
        create_private_folders(folder).with_path("create", folder)
    }

    /// Skills on disk for agents that have no copy of their own.
    pub(crate) fn copies(&self) -> PathBuf {
        self.root.join("copies")
    }

    pub(crate) fn models(&self) -> PathBuf {
        self.root.join("models")
    }

    /// Results and traces, which never leave this machine.
    pub(crate) fn evaluations(&self) -> PathBuf {
        self.root.join("evaluations")
    }

    /// What is known of each project that recipes have changed.
    pub(crate) fn recipes(&self) -> PathBuf {
        self.root.join("recipes")
    }

    /// The log of which skills were handed to agents.
    pub(crate) fn served(&self) -> PathBuf {
        self.root.join("served.log")
    }

    /// The local mirrors of git sources.
    pub(crate) fn mirrors(&self) -> PathBuf {
        self.root.join("cache/git-v1")
    }
}
