//! A receipt is a target's record of which copies were put there, and by whom.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::folder::STATE_FOLDER;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::platform::conventions::PathText as _;
use crate::skill::SkillId;
use crate::store::HomeId;
use crate::util::document::{Versioned, read_json};
use crate::util::error::{Error, Result, if_found};

pub(super) const RECEIPT: &str = "receipt.json";

/// The home or project that may replace and prune a copy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Owner(Arc<str>);

impl Owner {
    pub(super) fn is_project(&self) -> bool {
        self.0.starts_with("project:")
    }

    /// The owner for a project's target. It is named by the target's path in the project, which is
    /// the same in every clone.
    pub(crate) fn project(target: &TreePath) -> Self {
        Self(format!("project:{target}").into())
    }

    /// The owner for a home. One that does not exist yet has no id, and owns nothing.
    pub(crate) fn home(id: Option<&HomeId>) -> Self {
        Self(format!("home:{}", id.map_or("", HomeId::as_str)).into())
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Where each owner was when it last wrote.
pub(super) type Owners = BTreeMap<Owner, String>;

/// The content of `.skillstow/receipt.json`. A folder that it does not list is not ours to change.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Receipt {
    version: u32,
    /// Where the target was when the receipt was written.
    pub(super) path: String,
    pub(super) owners: Owners,
    pub(crate) skills: BTreeMap<SkillId, Entry>,
}

/// The record of one copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(super) folder: SkillId,
    /// The skill's tree in the catalog or lock.
    pub(crate) canonical: TreeId,
    /// The tree that was written, against which drift is judged.
    pub(crate) deployed: TreeId,
    pub(super) snapshot: Option<SnapshotId>,
    /// The [`CopyKind`] as a word.
    pub(super) mode: Cow<'static, str>,
    /// The tree that a stub points at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) real: Option<TreeId>,
    pub(super) synced: Timestamp,
    pub(super) owner: Owner,
}

impl Entry {
    pub(super) fn mode_of(kind: CopyKind) -> &'static str {
        match kind {
            CopyKind::Copy => "copy",
            CopyKind::Hidden => "hidden",
            CopyKind::Router => "router",
            CopyKind::Stub(_) => "stub",
        }
    }

    /// Whether the folder holds the skill as it is, with nothing rendered into it.
    pub(crate) fn is_plain_copy(&self) -> bool {
        self.mode == Self::mode_of(CopyKind::Copy)
    }

    /// Whether the copy has none of a skill's own text, so that an edit of it belongs to no skill.
    pub(crate) fn is_generated(&self) -> bool {
        self.real.is_some() || self.is_router()
    }

    pub(crate) fn is_router(&self) -> bool {
        self.mode == Self::mode_of(CopyKind::Router)
    }
}

impl Versioned for Receipt {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Receipt {
    /// Reads a target's receipt, and returns it with a digest of its bytes. A target that has none
    /// gets an empty one.
    pub(crate) fn load(target: &Path) -> Result<(Self, blake3::Hash)> {
        let path = target.join(STATE_FOLDER).join(RECEIPT);
        let Some(bytes) = if_found(fs_err::read(&path))? else {
            let empty = Self {
                version: Self::VERSION,
                path: String::new(),
                owners: Owners::new(),
                skills: BTreeMap::new(),
            };
            return Ok((empty, blake3::hash(b"")));
        };
        let what = format!("`{}`", path.with_slashes());

        let hint = "delete that file and run `skillstow sync`, which takes unedited copies back";
        let receipt: Self = read_json(&what, &bytes).map_err(|error| error.if_damaged(hint))?;
        for (id, entry) in &receipt.skills {
            if *id != entry.folder {
                let cause = format!("`{id}` has another skill's folder");
                return Err(Error::damaged(&what, cause).with_hint(hint));
            }
        }
        Ok((receipt, blake3::hash(&bytes)))
    }

    /// Returns the root of the project that owns `entry`, if a project does.
    pub(crate) fn project_of(&self, entry: &Entry) -> Option<String> {
        if !entry.owner.is_project() {
            return None;
        }
        Some(Path::new(self.owners.get(&entry.owner)?).with_slashes())
    }

    /// Returns the digest that [`Self::load`] would, without parsing the receipt.
    pub(super) fn digest(target: &Path) -> Result<blake3::Hash> {
        let bytes = if_found(fs_err::read(target.join(STATE_FOLDER).join(RECEIPT)))?;
        Ok(blake3::hash(&bytes.unwrap_or_default()))
    }
}

/// What a folder in a target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum CopyKind {
    Copy,
    /// A copy that a router leads to.
    Hidden,
    Router,
    /// A stub that points at a copy of this tree in the home.
    Stub(TreeId),
}
