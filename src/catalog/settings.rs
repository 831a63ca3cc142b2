//! This machine's private choices, and the literal paths that a shared catalog must not hold.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::ops::Not;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ProfileName, RemoteName, Retrieval, SourceName, TargetName};
use crate::folder::disk::has_receipt;
use crate::platform::conventions::PathText as _;
use crate::skill::SkillId;
use crate::store::{HomeLock, Layout, durable};
use crate::trust::Fingerprint;
use crate::util::diff::Diff;
use crate::util::document::{patch_toml, read_toml_in_any_case, write_toml};
use crate::util::encoding::{Text, encode_like};
use crate::util::error::{Error, Result, if_found};
use crate::util::name::parsed_from_variant_names;
use crate::util::path::TypedPath;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[schemars(
    title = "settings.toml",
    description = "What is private to one machine."
)]
pub(crate) struct Settings {
    /// Which of the catalog's profiles this machine uses.
    pub(crate) profile: ProfileName,
    /// An SSH key of the user's, in place of the home's own.
    pub(crate) signing_key: Option<PathBuf>,
    /// Every locked tree must have been accepted in a snapshot that counts here.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) require_signed: bool,
    /// Keys whose snapshots count here, besides the catalog's signers.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) trusted: BTreeSet<Fingerprint>,
    /// The pool folder that is kept up to date.
    pub(crate) pool: Option<PathBuf>,
    /// Whether an agent's own installer may be run. Unset, a person is asked.
    pub(crate) install_plugins: Option<Permission>,
    /// Whether each new snapshot is pushed. Unset, none is.
    pub(crate) git_sync: Option<Permission>,
    /// The folder that gets a bundle of each new snapshot's history.
    pub(crate) backup: Option<PathBuf>,
    /// How many of those stay.
    pub(crate) backup_keep: Option<NonZeroU32>,
    /// The address of a server with OpenAI's routes.
    pub(crate) endpoint: Option<String>,
    /// The chat model there that judges skills, and grades runs.
    pub(crate) judge: Option<String>,
    /// How skills are searched for, and served to an agent.
    #[serde(skip_serializing_if = "Retrieval::is_default")]
    pub(crate) search: Retrieval,
    /// What is switched off on this machine alone.
    #[serde(skip_serializing_if = "Disabled::is_empty")]
    pub(crate) disabled: Disabled,
    /// The folder of each target that is a path. Under an agent's id, it replaces that agent's usual
    /// folder.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) slots: BTreeMap<TargetName, PathBuf>,
    /// Where each source that is a folder or a file lies on this machine.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) sources: BTreeMap<SourceName, PathBuf>,
    /// Where the path of a source led when it was given, if that path is itself a link.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) link_destinations: BTreeMap<SourceName, PathBuf>,
    /// The skills whose changes need no review, each with the source that is the user's own folder.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) editable: BTreeMap<SkillId, SourceName>,
    /// The queries of web sources' addresses, which may be credentials.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) queries: BTreeMap<SourceName, String>,
    /// The addresses of the remotes, which may hold credentials.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) remotes: BTreeMap<RemoteName, String>,
}

/// What this machine does without, whatever its profile says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Disabled {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) skills: BTreeSet<SkillId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) targets: BTreeSet<TargetName>,
    /// Routers are hidden too.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) router: bool,
    /// Skills at one target only.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) at: BTreeMap<TargetName, BTreeSet<SkillId>>,
}

impl Disabled {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn keys(&self) -> Vec<String> {
        let mut keys = Vec::new();
        keys.extend(self.skills.iter().map(|id| format!("disabled.skills.{id}")));
        keys.extend(
            self.targets
                .iter()
                .map(|name| format!("disabled.targets.{name}")),
        );
        for (name, ids) in &self.at {
            keys.extend(ids.iter().map(|id| format!("disabled.at.{name}.{id}")));
        }
        if self.router {
            keys.push("disabled.router".into());
        }
        keys
    }
}

/// Whether something is done without asking.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[schemars(!try_from)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Permission {
    Always,
    Ask,
    Never,
}

parsed_from_variant_names!(Permission);

impl Settings {
    pub(crate) fn load(layout: &Layout) -> Result<Self> {
        let what = format!("`{}`", layout.settings().with_slashes());
        read_toml_in_any_case(what, read_text(layout)?.unwrap_or_default().as_bytes()).map_err(
            |error| {
                Error::invalid(error.to_string(), "correct that line of the settings")
                    .with_source(error)
            },
        )
    }

    /// Returns where the source `name` is on this machine, or `None` if that is not known.
    pub(crate) fn source_path(&self, name: &SourceName) -> Option<&Path> {
        let path = self.sources.get(name)?;
        // People link their skills into an agent's folder, where a copy may since have replaced the
        // link.
        if let Some(destination) = self.link_destinations.get(name)
            && !path.is_symlink()
            && path.parent().is_some_and(has_receipt)
        {
            return Some(destination);
        }
        Some(path)
    }

    /// Says where the source `name` is, or with `None` forgets that.
    pub(crate) fn set_source_path(&mut self, name: &SourceName, path: Option<&TypedPath>) {
        self.sources.remove(name);
        self.link_destinations.remove(name);
        let Some(path) = path else { return };
        self.sources.insert(name.clone(), path.as_typed().into());
        if path.as_typed().is_symlink() {
            self.link_destinations
                .insert(name.clone(), path.to_path_buf());
        }
    }

    /// Lists the keys that commands set, with their values.
    pub(crate) fn entries(&self) -> BTreeMap<String, String> {
        let show = |path: &PathBuf| path.with_slashes();
        let mut entries = BTreeMap::from_iter(self.search.entries());
        let single_values = [
            ("profile", Some(self.profile.to_string())),
            ("signing-key", self.signing_key.as_ref().map(show)),
            ("require-signed", self.require_signed.then(|| "true".into())),
            ("pool", self.pool.as_ref().map(show)),
            (
                "install-plugins",
                self.install_plugins.map(|choice| choice.to_string()),
            ),
            ("git-sync", self.git_sync.map(|choice| choice.to_string())),
            ("backup", self.backup.as_ref().map(show)),
            (
                "backup-keep",
                self.backup_keep.map(|count| count.to_string()),
            ),
            ("endpoint", self.endpoint.clone()),
            ("judge", self.judge.clone()),
        ];
        for (key, value) in single_values {
            if let Some(value) = value {
                entries.insert(key.into(), value);
            }
        }

        for (name, path) in &self.slots {
            entries.insert(format!("slots.{name}"), show(path));
        }
        for (name, path) in &self.sources {
            entries.insert(format!("sources.{name}"), show(path));
        }
        for (id, source) in &self.editable {
            entries.insert(format!("editable.{id}"), source.to_string());
        }
        for name in self.queries.keys() {
            entries.insert(format!("queries.{name}"), "(not shown)".into());
        }
        for (name, url) in &self.remotes {
            entries.insert(format!("remotes.{name}"), url.clone());
        }
        for key in &self.trusted {
            entries.insert(format!("trusted.{key}"), "true".into());
        }
        for key in self.disabled.keys() {
            entries.insert(key, "true".into());
        }
        entries
    }

    /// Takes back the change from `before` to `after`, in each key that has not changed since.
    ///
    /// A slot that the change added keeps its path, since history names the slot. So does a source
    /// that the change added together with a snapshot.
    pub(crate) fn revert(&mut self, before: Self, after: &Self, made_a_snapshot: bool) {
        revert_value(&mut self.profile, before.profile, &after.profile);
        revert_value(
            &mut self.signing_key,
            before.signing_key,
            &after.signing_key,
        );
        revert_value(&mut self.trusted, before.trusted, &after.trusted);
        revert_value(&mut self.pool, before.pool, &after.pool);
        revert_value(&mut self.remotes, before.remotes, &after.remotes);
        revert_value(
            &mut self.require_signed,
            before.require_signed,
            &after.require_signed,
        );
        revert_value(
            &mut self.install_plugins,
            before.install_plugins,
            &after.install_plugins,
        );
        revert_value(&mut self.git_sync, before.git_sync, &after.git_sync);
        revert_value(&mut self.backup, before.backup, &after.backup);
        revert_value(
            &mut self.backup_keep,
            before.backup_keep,
            &after.backup_keep,
        );
        revert_value(&mut self.endpoint, before.endpoint, &after.endpoint);
        revert_value(&mut self.judge, before.judge, &after.judge);
        revert_value(&mut self.search, before.search, &after.search);
        revert_value(&mut self.disabled, before.disabled, &after.disabled);
        for id in before.editable.keys().chain(after.editable.keys()) {
            if self.editable.get(id) == after.editable.get(id) {
                match before.editable.get(id) {
                    Some(source) => self.editable.insert(id.clone(), source.clone()),
                    None => self.editable.remove(id),
                };
            }
        }

        for name in before
            .slots
            .keys()
            .chain(after.slots.keys().filter(|name| name.is_agent()))
        {
            revert_path(
                &mut self.slots,
                name,
                Diff::new(&before.slots, &after.slots),
            );
        }
        let mut sources = Vec::from_iter(before.sources.keys());
        if !made_a_snapshot {
            sources.extend(after.sources.keys());
        }
        for name in sources {
            revert_path(
                &mut self.sources,
                name,
                Diff::new(&before.sources, &after.sources),
            );
        }
    }

    /// Makes the change from one state to another in the file. Doing so twice changes nothing more.
    pub(crate) fn change(layout: &Layout, _lock: &HomeLock, change: Diff<&Self>) -> Result<()> {
        let what = format!("`{}`", layout.settings().with_slashes());
        let text = match read_text(layout)? {
            Some(text) => patch_toml(what, text.as_bytes(), change),
            None => write_toml(what, None, change.after),
        };
        let text = text.map_err(|error| error.if_damaged("correct that line of the settings"))?;
        let original = if_found(fs_err::read(layout.settings()))?.unwrap_or_default();
        durable::replace_file(&layout.settings(), &encode_like(&original, &text))
    }
}

/// Reads the settings file in whatever encoding the user's editor saved it.
fn read_text(layout: &Layout) -> Result<Option<String>> {
    Ok(if_found(fs_err::read(layout.settings()))?
        .map(|bytes| Text::decode(&bytes).text.into_owned()))
}

/// Sets `now` back to `before`, unless it has changed again since it was set to `after`.
fn revert_value<T: PartialEq>(now: &mut T, before: T, after: &T) {
    if now == after {
        *now = before;
    }
}

/// Like [`revert_value`], for the entry `name` of a map.
fn revert_path<K: Ord + Clone>(
    now: &mut BTreeMap<K, PathBuf>,
    name: &K,
    change: Diff<&BTreeMap<K, PathBuf>>,
) {
    if now.get(name) != change.after.get(name) {
        return;
    }
    match change.before.get(name) {
        Some(path) => now.insert(name.clone(), path.clone()),
        None => now.remove(name),
    };
}
