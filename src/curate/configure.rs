//! The edit of `settings set` and `settings unset`. It changes only this machine's settings, so
//! nothing is signed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{Edit, Session};
use crate::catalog::{Permission, Retrieval};
use crate::net::WebUrl;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

/// Sets one key of the settings.
pub(crate) struct Configure {
    pub(crate) key: String,
    /// `None` unsets the key.
    pub(crate) value: Option<String>,
}

/// The keys that can be set, besides those under `search.` and `sources.`.
const KEYS: [&str; 7] = [
    "backup",
    "backup-keep",
    "endpoint",
    "git-sync",
    "install-plugins",
    "judge",
    "require-signed",
];

impl Edit for Configure {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let environment = session.environment;
        let settings = &mut session.settings;
        match self.key.as_str() {
            "backup" => settings.backup = self.path(environment)?,
            "backup-keep" => settings.backup_keep = self.parsed("give a whole number from 1")?,
            "git-sync" => settings.git_sync = self.permission()?,
            "install-plugins" => settings.install_plugins = self.permission()?,
            "require-signed" => settings.require_signed = self.flag()?,
            "endpoint" => settings.endpoint = self.url()?,
            "judge" => settings.judge = self.text(),
            "search.skillhub" => settings.search.skillhub = self.url()?,
            "search.clawhub" => settings.search.clawhub = self.flag()?,
            "search.serve-unreviewed" => settings.search.serve_unreviewed = self.flag()?,
            "search.serve-hidden-sources" => settings.search.serve_hidden_sources = self.names()?,
            "search.serve-hidden-sets" => {
                settings.search.serve_hidden_sets = self.names()?;
                for set in &settings.search.serve_hidden_sets {
                    session.draft.base.known_set(set)?;
                }
            }
            "search.placeholders" => settings.search.placeholders = self.flag()?,
            "search.embedder" => settings.search.embedder = self.model(environment)?,
            "search.reranker" => settings.search.reranker = self.model(environment)?,
            "search.rewriter" => settings.search.rewriter = self.text(),
            "search.gate" => settings.search.gate = self.text(),
            "search.patience" => {
                settings.search.patience = self.parsed("give whole seconds, from 1")?;
            }
            "search.folders" => settings.search.folders = self.folders(environment)?,
            key => match key.split_once('.') {
                Some(("sources", source)) => self.set_source_path(session, source)?,
                Some(("editable", _)) if self.value.is_some() => {
                    return Err(self.wrong_value("use `skillstow add FOLDER --editable`"));
                }
                Some(("editable", id)) => {
                    settings.editable.remove(&id.parse()?);
                }
                _ => return Err(unknown_key(key)),
            },
        }
        let verb = if self.value.is_some() { "Set" } else { "Unset" };
        Ok(format!("{verb} {}", self.key))
    }
}

impl Configure {
    fn value(&self) -> Option<&str> {
        self.value.as_deref().map(str::trim)
    }

    fn wrong_value(&self, hint: &str) -> Error {
        let value = self.value().unwrap_or_default();
        Error::invalid(format!("`{value}` is no value for `{}`", self.key), hint)
    }

    fn text(&self) -> Option<String> {
        self.value().map(String::from)
    }

    fn parsed<T: FromStr>(&self, hint: &str) -> Result<Option<T>> {
        self.value()
            .map(str::parse)
            .transpose()
            .map_err(|_| self.wrong_value(hint))
    }

    /// Reads a list of names with commas between them.
    fn names<T: FromStr<Err = Error> + Ord>(&self) -> Result<BTreeSet<T>> {
        let names = self.value().into_iter().flat_map(|list| list.split(','));
        names.map(|name| name.trim().parse()).collect()
    }

    fn flag(&self) -> Result<bool> {
        Ok(self.parsed("write `true` or `false`")?.unwrap_or(false))
    }

    fn permission(&self) -> Result<Option<Permission>> {
        self.value().map(str::parse).transpose()
    }

    /// Checks that the value is a URL, and keeps it as it was typed.
    fn url(&self) -> Result<Option<String>> {
        if let Some(text) = self.value() {
            text.parse::<WebUrl>()?;
        }
        Ok(self.text())
    }

    fn path(&self, environment: &Environment) -> Result<Option<PathBuf>> {
        let Some(typed) = self.value() else {
            return Ok(None);
        };
        Ok(Some(environment.real_path(Path::new(typed))?.to_path_buf()))
    }

    /// Reads a model's name or folder. A folder is made absolute, since a search may run anywhere.
    fn model(&self, environment: &Environment) -> Result<Option<String>> {
        match self.value() {
            Some(folder) if folder.starts_with(['.', '~']) => {
                Ok(Some(environment.real_path(Path::new(folder))?.to_string()))
            }
            _ => Ok(self.text()),
        }
    }

    /// Reads a list of folders that is written like `PATH`.
    fn folders(&self, environment: &Environment) -> Result<Vec<PathBuf>> {
        let Some(list) = self.value() else {
            return Ok(Vec::new());
        };
        let mut folders = Vec::new();
        for typed in std::env::split_paths(list) {
            let folder = environment.typed_path(&typed)?;
            if !folder.is_dir() {
                return Err(self.wrong_value("name folders that exist, with `:` between them"));
            }
            folders.push(folder.as_typed().into());
        }
        Ok(folders)
    }

    /// Says where a source that is a local folder, file or catalog is on this machine.
    fn set_source_path(&self, session: &mut Session<'_>, typed: &str) -> Result<()> {
        let mut sources = session.draft.base.sources()?;
        sources.retain(|(_, record)| record.is_local());
        let Some((name, _)) = sources.iter().find(|(name, _)| name.as_str() == typed) else {
            let names = sources.iter().map(|(name, _)| name.as_str());
            return Err(Error::not_found(
                format!("the catalog has no source `{typed}` that has a path"),
                suggest(typed, names, "see `skillstow source list`"),
            ));
        };
        let path = self
            .value()
            .map(|typed| session.environment.typed_path(Path::new(typed)))
            .transpose()?;
        if path.as_ref().is_some_and(|path| !path.exists()) {
            return Err(self.wrong_value("give a path that exists"));
        }
        session.settings.set_source_path(name, path.as_ref());
        Ok(())
    }
}

fn unknown_key(key: &str) -> Error {
    let advice = format!(
        "choose from {}, `search.KEY` and `sources.NAME`; the others have commands of their own",
        KEYS.join(", ")
    );
    Error::not_found(
        format!("`{key}` cannot be set this way"),
        suggest(key, KEYS.into_iter().chain(Retrieval::KEYS), &advice),
    )
}
