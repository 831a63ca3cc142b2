//! A target's record of what was put there, and by whom.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::survey::CopyKind;
use crate::folder::STATE_FOLDER;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::HomeId;
use crate::util::document::{Versioned, read_json};
use crate::util::error::{Error, Result, if_found};

pub(super) const RECEIPT: &str = "receipt.json";

/// Who may replace and prune a copy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Owner(Arc<str>);

impl Owner {
    pub(super) fn is_project(&self) -> bool {
        self.0.starts_with("project:")
    }

    /// A project is known by where the target is in it, which is the same in every clone.
    pub(crate) fn project(target: &TreePath) -> Self {
        Self(format!("project:{target}").into())
    }

    /// A home that does not exist yet owns nothing.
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

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Receipt {
    version: u32,
    pub(super) path: String,
    pub(super) owners: Owners,
    pub(crate) skills: BTreeMap<SkillId, Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(super) folder: SkillId,
    pub(crate) canonical: TreeId,
    pub(crate) deployed: TreeId,
    pub(super) snapshot: Option<SnapshotId>,
    pub(super) mode: Cow<'static, str>,
    /// The tree that a stub points at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) real: Option<TreeId>,
    pub(super) synced: Timestamp,
    pub(super) owner: Owner,
}

impl Entry {
    pub(super) fn mode_of(form: CopyKind) -> &'static str {
        match form {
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

    /// Whether it has none of a skill's own text, so that an edit of it belongs to no skill.
    pub(crate) fn is_generated(&self) -> bool {
        self.real.is_some() || self.mode == Self::mode_of(CopyKind::Router)
    }
}

impl Versioned for Receipt {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Receipt {
    /// Reads a target's receipt, which is empty if it has none, with a digest of its bytes.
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
        let what = format!("`{}`", path.display());
        let receipt = read_json::<Self>(&what, &bytes).and_then(|receipt| {
            match receipt.skills.iter().find(|(id, entry)| **id != entry.folder) {
                Some((id, _)) => {
                    Err(Error::damaged(&what, format_args!("`{id}` has another skill's folder")))
                }
                None => Ok(receipt),
            }
        });
        let hint = "delete that file and run `skillstow sync`, which takes unedited copies back";
        let receipt = receipt.map_err(|error| error.if_damaged(hint))?;
        Ok((receipt, blake3::hash(&bytes)))
    }

    pub(super) fn digest(target: &Path) -> Result<blake3::Hash> {
        let bytes = if_found(fs_err::read(target.join(STATE_FOLDER).join(RECEIPT)))?;
        Ok(blake3::hash(&bytes.unwrap_or_default()))
    }
}
