//! Edits of this machine's settings alone. Nothing is signed.

use std::collections::BTreeSet;
use std::path::Path;

use super::amend::Direction;
use super::{Edit, Session};
use crate::catalog::{Permission, Retrieval};
use crate::net::WebUrl;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

/// Disables skills everywhere, skills at targets, or whole targets. To remove is to enable.
pub(crate) struct Disable {
    pub(crate) skills: BTreeSet<SkillId>,
    pub(crate) targets: Vec<String>,
    pub(crate) direction: Direction,
}

impl Edit for Disable {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (catalog, way) = (&session.draft.base, self.direction);
        let (profile, mut targets) =
            (catalog.chosen_profile(&session.settings.profile)?, BTreeSet::new());
        for typed in &self.targets {
            targets.extend(profile.find(typed, &session.settings, session.environment)?);
        }
        let (disabled, known) =
            (&mut session.settings.disabled, |id: &SkillId| catalog.known_id(id));
        if self.skills.is_empty() {
            way.list(&mut disabled.targets, &targets);
        } else if targets.is_empty() {
            way.checked(&mut disabled.skills, &self.skills, known)?;
            if way == Direction::Remove {
                disabled.at.values_mut().for_each(|skills| way.list(skills, &self.skills));
            }
        } else {
            targets.into_iter().try_for_each(|target| {
                way.checked(disabled.at.entry(target).or_default(), &self.skills, known)
            })?;
            for id in
                self.skills.intersection(&disabled.skills).filter(|_| way == Direction::Remove)
            {
                session.notices.warn(
                    Code::StillDisabled,
                    format!("`{id}` is disabled everywhere; `skillstow enable {id}` ends that"),
                );
            }
        }
        disabled.at.retain(|_, skills| !skills.is_empty());
        Ok(if way == Direction::Add { "Disable" } else { "Enable" }.into())
    }
}

/// Sets one key, or without a value unsets it.
pub(crate) struct Configure {
    pub(crate) key: String,
    pub(crate) value: Option<String>,
}

const SOURCES: &str = "sources.";
const KEYS: [&str; 7] =
    ["backup", "backup-keep", "endpoint", "git-sync", "install-plugins", "judge", "require-signed"];

impl Edit for Configure {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (key, value, settings) =
            (self.key.as_str(), self.value.as_deref().map(str::trim), &mut session.settings);
        let wrong = |hint: &str| {
            Error::invalid(format!("`{}` is no value for `{key}`", value.unwrap_or_default()), hint)
        };
        let permission = || value.map(str::parse::<Permission>).transpose();
        let flag =
            || value.map_or(Ok(false), str::parse).map_err(|_| wrong("write `true` or `false`"));
        let address =
            || value.map(|text| text.parse::<WebUrl>().map(|_| text.to_owned())).transpose();
        // A turn may run in any folder.
        let model = || match value {
            Some(folder) if folder.starts_with(['.', '~']) => {
                Ok(Some(session.environment.real_path(Path::new(folder))?.to_string()))
            }
            name => Ok::<_, Error>(name.map(String::from)),
        };
        match key {
            "backup" => {
                let folder =
                    value.map(|path| session.environment.real_path(Path::new(path))).transpose()?;
                settings.backup = folder.map(|folder| folder.to_path_buf());
            }
            "backup-keep" => {
                settings.backup_keep = value
                    .map(str::parse)
                    .transpose()
                    .map_err(|_| wrong("give a whole number from 1"))?
            }
            "git-sync" => settings.git_sync = permission()?,
            "install-plugins" => settings.install_plugins = permission()?,
            "require-signed" => settings.require_signed = flag()?,
            "endpoint" => settings.endpoint = address()?,
            "judge" => settings.judge = value.map(String::from),
            "search.skillhub" => settings.search.skillhub = address()?,
            "search.clawhub" => settings.search.clawhub = flag()?,
            "search.serve-unreviewed" => settings.search.serve_unreviewed = flag()?,
            "search.placeholders" => settings.search.placeholders = flag()?,
            "search.embedder" => settings.search.embedder = model()?,
            "search.reranker" => settings.search.reranker = model()?,
            "search.rewriter" => settings.search.rewriter = value.map(String::from),
            "search.gate" => settings.search.gate = value.map(String::from),
            "search.patience" => {
                settings.search.patience = value
                    .map(str::parse)
                    .transpose()
                    .map_err(|_| wrong("give whole seconds, from 1"))?
            }
            "search.folders" => {
                let folders = value.into_iter().flat_map(std::env::split_paths).map(|folder| {
                    match session.environment.real_path(&folder)? {
                        folder if folder.is_dir() => Ok(folder.to_path_buf()),
                        _ => Err(wrong("name folders that exist, with `:` between them")),
                    }
                });
                settings.search.folders = folders.collect::<Result<_>>()?;
            }
            _ if key.starts_with(SOURCES) => {
                let (sources, typed) = (session.draft.base.sources()?, &key[SOURCES.len()..]);
                let on_disk = || {
                    sources.iter().filter(|(_, record)| {
                        record.url.is_none()
                            && ["folder", "file", "catalog"].contains(&record.kind.as_str())
                    })
                };
                let (name, _) =
                    on_disk().find(|(name, _)| name.as_str() == typed).ok_or_else(|| {
                        let names = on_disk().map(|(name, _)| name.as_str());
                        Error::not_found(
                            format!("the catalog has no source `{typed}` that has a path"),
                            suggest(typed, names, "see `skillstow source list`"),
                        )
                    })?;
                match value
                    .map(|path| session.environment.real_path(Path::new(path)))
                    .transpose()?
                {
                    Some(path) if !path.exists() => return Err(wrong("give a path that exists")),
                    Some(path) => settings.sources.insert(name.clone(), path.to_path_buf()),
                    None => settings.sources.remove(name),
                };
            }
            _ => {
                let advice = format!(
                    "choose from {}, `search.KEY` and `sources.NAME`; the others have commands of their own",
                    KEYS.join(", ")
                );
                return Err(Error::not_found(
                    format!("`{key}` cannot be set this way"),
                    suggest(key, KEYS.into_iter().chain(Retrieval::KEYS), &advice),
                ));
            }
        }
        Ok(format!("{} {key}", if value.is_some() { "Set" } else { "Unset" }))
    }
}
