//! The file in which a published folder says what was written into it, and from which skills.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::SetName;
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::util::document::{read_toml, write_toml};
use crate::util::error::{Result, check_version, if_found};
use crate::util::path::RealPath;

pub(super) const RECORD: &str = ".published.toml";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    pub(super) name: SkillId,
    pub(super) set: Option<SetName>,
    /// The id of each file, and of each plugin's folder.
    #[serde(default)]
    pub(super) entries: BTreeMap<TreePath, String>,
}

impl Record {
    pub(super) fn new(name: SkillId, set: Option<SetName>) -> Self {
        Self {
            version: VERSION,
            name,
            set,
            entries: BTreeMap::new(),
        }
    }

    /// Returns `None` if nothing has been published in `root`.
    pub(super) fn read(root: &RealPath) -> Result<Option<Self>> {
        let Some(bytes) = if_found(fs_err::read(root.join(RECORD)))? else {
            return Ok(None);
        };
        let what = format!("`{root}/{RECORD}`");
        let record: Self = read_toml(&what, &bytes).map_err(|error| {
            error.with_hint("restore it, or delete it and publish with `--force`")
        })?;
        check_version(&what, record.version, VERSION)?;
        Ok(Some(record))
    }

    pub(super) fn text(&self) -> Result<String> {
        Ok(format!(
            "# Written by `skillstow publish`, which replaces only what is listed here.\n{}",
            write_toml(RECORD, None, self)?
        ))
    }
}
