//! This machine's private choices, and the literal paths that a shared catalog must not hold.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::ops::Not;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ProfileName, RemoteName, Retrieval, SourceName, TargetName};
use crate::skill::SkillId;
use crate::store::{HomeLock, Layout, durable};
use crate::trust::Fingerprint;
use crate::util::document::{patch_toml, read_toml_in_any_case, write_toml};
use crate::util::encoding::{Text, encode_like};
use crate::util::error::{Error, Result, if_found};
use crate::util::name::{word, word_type};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[schemars(title = "settings.toml", description = "What is private to one machine.")]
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
    /// The pool folder that is kept in step.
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
    #[serde(skip_serializing_if = "Retrieval::is_default")]
    pub(crate) search: Retrieval,
    #[serde(skip_serializing_if = "Disabled::is_empty")]
    pub(crate) disabled: Disabled,
    /// Under an agent's id, the folder that stands in for its own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) slots: BTreeMap<TargetName, PathBuf>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) sources: BTreeMap<SourceName, PathBuf>,
    /// Of web sources' addresses. They may be credentials.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) queries: BTreeMap<SourceName, String>,
    /// These may hold credentials.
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

    fn keys(&self) -> impl Iterator<Item = String> {
        let skills = self.skills.iter().map(|id| format!("disabled.skills.{id}"));
        let at = self
            .at
            .iter()
            .flat_map(|(name, ids)| ids.iter().map(move |id| format!("disabled.at.{name}.{id}")));
        skills
            .chain(self.targets.iter().map(|name| format!("disabled.targets.{name}")))
            .chain(at)
            .chain(self.router.then(|| "disabled.router".into()))
    }
}

/// Whether something is done without asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[schemars(!try_from)]
pub(crate) enum Permission {
    Always,
    Ask,
    Never,
}

word_type!(Permission: Always, Ask, Never);

impl Settings {
    pub(crate) fn load(layout: &Layout) -> Result<Self> {
        let what = format!("`{}`", layout.settings().display());
        read_toml_in_any_case(what, read_text(layout)?.unwrap_or_default().as_bytes())
            .map_err(|error| Error::invalid(error.to_string(), "correct that line of the settings"))
    }

    /// The keys that commands set, with their values.
    pub(crate) fn entries(&self) -> BTreeMap<String, String> {
        let slots = self.slots.iter().map(|(name, path)| (format!("slots.{name}"), path));
        let sources = self.sources.iter().map(|(name, path)| (format!("sources.{name}"), path));
        let single =
            [("signing-key", &self.signing_key), ("pool", &self.pool), ("backup", &self.backup)]
                .into_iter()
                .filter_map(|(key, path)| Some((key.into(), path.as_ref()?)));
        let paths =
            slots.chain(sources).chain(single).map(|(key, path)| (key, path.display().to_string()));
        let remotes =
            self.remotes.iter().map(|(name, url)| (format!("remotes.{name}"), url.clone()));
        let flags =
            self.trusted.iter().map(|key| format!("trusted.{key}")).chain(self.disabled.keys());
        let flags = flags
            .chain(self.require_signed.then(|| "require-signed".into()))
            .map(|key| (key, "true".into()));
        let choices = [
            ("install-plugins", self.install_plugins.map(word)),
            ("git-sync", self.git_sync.map(word)),
            ("endpoint", self.endpoint.clone()),
            ("judge", self.judge.clone()),
            ("backup-keep", self.backup_keep.map(|count| count.to_string())),
        ];
        paths
            .chain(remotes)
            .chain(flags)
            .chain(self.search.entries())
            .chain(choices.into_iter().filter_map(|(key, value)| Some((key.into(), value?))))
            .chain(
                self.queries.keys().map(|name| (format!("queries.{name}"), "(not shown)".into())),
            )
            .chain([("profile".into(), self.profile.to_string())])
            .collect()
    }

    /// Takes back the change from `before` to `after`, where it still stands. The first paths of
    /// slots stay, since history names them, and so do those of sources that came with a snapshot.
    pub(crate) fn revert(&mut self, before: Self, after: &Self, made_a_snapshot: bool) {
        fn back<T: PartialEq>(now: &mut T, before: T, after: &T) {
            if now == after {
                *now = before;
            }
        }
        back(&mut self.profile, before.profile, &after.profile);
        back(&mut self.signing_key, before.signing_key, &after.signing_key);
        back(&mut self.trusted, before.trusted, &after.trusted);
        back(&mut self.pool, before.pool, &after.pool);
        back(&mut self.remotes, before.remotes, &after.remotes);
        back(&mut self.require_signed, before.require_signed, &after.require_signed);
        back(&mut self.install_plugins, before.install_plugins, &after.install_plugins);
        back(&mut self.git_sync, before.git_sync, &after.git_sync);
        back(&mut self.backup, before.backup, &after.backup);
        back(&mut self.backup_keep, before.backup_keep, &after.backup_keep);
        back(&mut self.endpoint, before.endpoint, &after.endpoint);
        back(&mut self.judge, before.judge, &after.judge);
        back(&mut self.search, before.search, &after.search);
        back(&mut self.disabled, before.disabled, &after.disabled);
        fn back_at<K: Ord + Clone>(
            name: &K,
            now: &mut BTreeMap<K, PathBuf>,
            sides: [&BTreeMap<K, PathBuf>; 2],
        ) {
            let ([before, after], mut path) =
                (sides.map(|side| side.get(name).cloned()), now.remove(name));
            back(&mut path, before, &after);
            now.extend(path.map(|path| (name.clone(), path)));
        }
        for name in before.slots.keys().chain(after.slots.keys().filter(|name| name.is_agent())) {
            back_at(name, &mut self.slots, [&before.slots, &after.slots]);
        }
        for name in before.sources.keys().chain(after.sources.keys().filter(|_| !made_a_snapshot)) {
            back_at(name, &mut self.sources, [&before.sources, &after.sources]);
        }
    }

    /// Makes the change from one state to another in the file. Doing so twice changes nothing more.
    pub(crate) fn change(layout: &Layout, _lock: &HomeLock, sides: [&Self; 2]) -> Result<()> {
        let what = format!("`{}`", layout.settings().display());
        let text = match read_text(layout)? {
            Some(text) => patch_toml(what, text.as_bytes(), sides),
            None => write_toml(what, None, sides[1]),
        };
        let text = text.map_err(|error| error.if_damaged("correct that line of the settings"))?;
        let original = if_found(fs_err::read(layout.settings()))?.unwrap_or_default();
        durable::replace_file(&layout.settings(), &encode_like(&original, &text))
    }
}

/// People edit this file, in any editor.
fn read_text(layout: &Layout) -> Result<Option<String>> {
    Ok(if_found(fs_err::read(layout.settings()))?
        .map(|bytes| Text::decode(&bytes).text.into_owned()))
}
