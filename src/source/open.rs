//! Opens a location of any kind. A plugin is resolved here too, since its marketplace and the place
//! that holds it are sources themselves.

use serde_json::Value;

use super::marketplace::{MARKETPLACE, plugins};
use super::web::{MAX_JSON, download, read_json};
use super::{Fetcher, Location, ParsedSource, Source, builtin, corpus, installed};
use crate::folder::intake::Limits;
use crate::net::WebUrl;
use crate::object::TreePath;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

impl Source {
    /// Fetches the source at `location`, or opens it if it is on this machine.
    pub(crate) fn open(
        location: &Location,
        fetcher: &Fetcher<'_>,
        limits: &Limits,
    ) -> Result<Self> {
        let source = match location {
            Location::Folder(path) if corpus::is_export(path) => {
                Self::of_export(location, &path.join(corpus::TABLE), limits)
            }
            Location::File(path) if path.extension().is_some_and(|ending| ending == "parquet") => {
                Self::of_export(location, path, limits)
            }
            Location::Folder(path) => Self::of_folder(path),
            Location::File(path) => Self::of_file(path, limits),
            Location::Git { url, reference } => fetcher.open_git(url, reference.as_ref()),
            Location::Web(url) => fetcher.open_web(url, limits),
            Location::ClawHub(skill) => fetcher.open_clawhub(skill, limits),
            Location::Plugin { marketplace, name } => {
                open_plugin(fetcher, marketplace, name, limits)
            }
            Location::InstalledPlugins => installed::open(fetcher.environment),
            Location::Builtin => builtin::open(limits),
            Location::Catalog(_) => Err(Error::invalid(
                "a catalog is no marketplace",
                "leave out `--plugin`",
            )),
        }?;
        Ok(Self {
            location: location.clone(),
            ..source
        })
    }
}

/// Opens the source that holds the plugin `name`, and limits it to that plugin's skills.
fn open_plugin(
    fetcher: &Fetcher<'_>,
    marketplace: &Location,
    name: &str,
    limits: &Limits,
) -> Result<Source> {
    // A marketplace is a source with a list of plugins in it, or only the URL of such a list.
    let mut marketplace_source = None;
    let list = match marketplace {
        Location::Web(WebUrl { url, .. }) if url.path().ends_with(".json") => Some(read_json(
            &mut download(&fetcher.client(url)?, url, MAX_JSON)?,
        )?),
        _ => {
            let source = marketplace_source.insert(Source::open(marketplace, fetcher, limits)?);
            source.read_json(&TreePath::parse(MARKETPLACE)?)?
        }
    };
    let Some(list) = list else {
        let message = format!("`{marketplace}` has no `{MARKETPLACE}`");
        return Err(Error::not_found(message, "leave out `--plugin`"));
    };
    let Some(entry) = plugins(&list).iter().find(|entry| entry["name"] == name) else {
        let names = plugins(&list)
            .iter()
            .filter_map(|entry| entry["name"].as_str());
        let hint = suggest(name, names, "see its `marketplace.json`");
        return Err(Error::not_found(
            format!("`{marketplace}` has no plugin `{name}`"),
            hint,
        ));
    };

    let (mut source, folder) = if let Some(path) = entry["source"].as_str() {
        let root = match list["metadata"]["pluginRoot"].as_str() {
            Some(root) if !path.starts_with('.') => root,
            _ => "",
        };
        match (
            marketplace_source,
            TreePath::parse(format!("{root}/{path}")),
        ) {
            (Some(source), Ok(folder)) => (source, folder),
            _ => {
                return Err(Error::invalid(
                    format!("the plugin `{name}` is at `{path}`, which is not in `{marketplace}`"),
                    "name the repository or folder that holds it",
                ));
            }
        }
    } else {
        let (location, folder) = locate_external_plugin(fetcher, name, &entry["source"])?;
        (Source::open(&location, fetcher, limits)?, folder)
    };
    source.roots = Some(source.skill_folders(&folder, entry)?);
    Ok(source)
}

/// Reads the `source` object of a plugin that is kept outside its marketplace. Returns the place
/// that holds the plugin, and the plugin's folder there.
fn locate_external_plugin(
    fetcher: &Fetcher<'_>,
    name: &str,
    source: &Value,
) -> Result<(Location, TreePath)> {
    let text = |key: &str| source[key].as_str().unwrap_or_default();
    let refuse = |reason: &str, hint: &str| {
        Err(Error::invalid(
            format!("the plugin `{name}` {reason}"),
            hint,
        ))
    };
    let address = match text("source") {
        "github" => format!("github:{}", text("repo")),
        "url" | "git-subdir" if text("url").contains(':') => text("url").into(),
        "url" | "git-subdir" => format!("github:{}", text("url")),
        "archive" => {
            let digest = source["sha256"].as_str().map(str::parse).transpose()?;
            let url = WebUrl {
                digest,
                ..text("url").parse()?
            };
            return Ok((Location::Web(url), TreePath::default()));
        }
        "command" => {
            return refuse(
                "comes from running a command, which skillstow never does",
                "if you trust that command, run it yourself and add the folder that it makes",
            );
        }
        "npm" => {
            let package = text("package");
            let hint = format!("run `npm pack {package}`, and add the archive that it writes");
            return refuse("is an npm package", &hint);
        }
        other => {
            return refuse(
                &format!("has the unknown kind of source `{other}`"),
                "upgrade skillstow",
            );
        }
    };
    match ParsedSource::of_repository(&address, fetcher.environment)?.location {
        // A stranger's list must not name repositories on this machine.
        Location::Git { url, .. } if !url.is_local() => {
            let reference = source["sha"].as_str().or(source["ref"].as_str());
            let reference = reference.map(str::parse).transpose()?;
            Ok((
                Location::Git { url, reference },
                TreePath::parse(text("path"))?,
            ))
        }
        _ => refuse("names a path on this machine", "add that path yourself"),
    }
}
