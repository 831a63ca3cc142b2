//! This machine's private choices, and the literal paths that a shared catalog must not hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{ProfileName, SourceName, TargetName};
use crate::base::document::{read_toml, write_toml};
use crate::base::error::{Error, Result, if_found};
use crate::skill::Text;
use crate::store::{HomeLock, Layout, durable};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Settings {
    pub(crate) profile: ProfileName,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) slots: BTreeMap<TargetName, PathBuf>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) sources: BTreeMap<SourceName, PathBuf>,
}

impl Settings {
    pub(crate) fn load(layout: &Layout) -> Result<Self> {
        let what = format!("`{}`", layout.settings().display());
        read_toml(what, read_text(layout)?.unwrap_or_default().as_bytes())
            .map_err(|error| Error::invalid(error.to_string(), "correct that line of the settings"))
    }

    /// The keys that commands set, with their values.
    pub(crate) fn entries(&self) -> BTreeSet<(String, String)> {
        let slots = self.slots.iter().map(|(name, path)| (format!("slots.{name}"), path));
        let sources = self.sources.iter().map(|(name, path)| (format!("sources.{name}"), path));
        slots.chain(sources).map(|(key, path)| (key, path.display().to_string())).collect()
    }

    pub(crate) fn save(&self, layout: &Layout, _lock: &HomeLock) -> Result<()> {
        let old = read_text(layout)?;
        let text = write_toml("the settings", old.as_ref().map(String::as_bytes), self)?;
        durable::replace_file(&layout.settings(), text.as_bytes())
    }
}

/// People edit this file, in any editor.
fn read_text(layout: &Layout) -> Result<Option<String>> {
    Ok(if_found(fs_err::read(layout.settings()))?
        .map(|bytes| Text::decode(&bytes).text.into_owned()))
}
