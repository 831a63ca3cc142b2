//! Claude Code's plugin marketplaces, and where in a plugin its skills are.

use std::io::Read as _;

use serde_json::Value;

use super::web::{MAX_JSON, read_json, require};
use super::{Fetcher, Location, ParsedSource, Source};
use crate::folder::intake::Limits;
use crate::folder::{Item, Resolved};
use crate::net::WebUrl;
use crate::object::TreePath;
use crate::skill::Finding;
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

pub(super) const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const PLUGIN: &str = ".claude-plugin/plugin.json";

impl Fetcher<'_> {
    pub(super) fn open_plugin(
        &self,
        marketplace: &Location,
        name: &str,
        limits: &Limits,
    ) -> Result<Source> {
        let (market, listed) = match marketplace {
            Location::Web(WebUrl { url, .. }) if url.path().ends_with(".json") => {
                (None, Some(read_json(&mut require(&self.client(url)?, url, MAX_JSON)?)?))
            }
            _ => {
                let market = Source::open(marketplace, self, limits)?;
                let listed = market.json(&TreePath::parse(MARKETPLACE)?)?;
                (Some(market), listed)
            }
        };
        let listed = listed.ok_or_else(|| {
            Error::not_found(
                format!("`{marketplace}` has no `{MARKETPLACE}`"),
                "leave out `--plugin`",
            )
        })?;
        let entry = plugins(&listed).find(|entry| entry["name"] == name).ok_or_else(|| {
            let hint = suggest(
                name,
                plugins(&listed).filter_map(|entry| entry["name"].as_str()),
                "see its `marketplace.json`",
            );
            Error::not_found(format!("`{marketplace}` has no plugin `{name}`"), hint)
        })?;
        let (mut source, folder) = match entry["source"].as_str() {
            Some(path) => {
                let root = listed["metadata"]["pluginRoot"]
                    .as_str()
                    .filter(|_| !path.starts_with('.'))
                    .unwrap_or_default();
                market.zip(TreePath::parse(format!("{root}/{path}")).ok()).ok_or_else(|| {
                    Error::invalid(
                        format!(
                            "the plugin `{name}` is at `{path}`, which is not in `{marketplace}`"
                        ),
                        "name the repository or folder that holds it",
                    )
                })?
            }
            None => {
                let (location, folder) = self.locate_plugin(name, &entry["source"])?;
                (Source::open(&location, self, limits)?, folder)
            }
        };
        source.roots = Some(source.skill_folders(&folder, entry)?);
        Ok(source)
    }

    fn locate_plugin(&self, name: &str, source: &Value) -> Result<(Location, TreePath)> {
        let text = |key: &str| source[key].as_str().unwrap_or_default();
        let refuse =
            |why: &str, hint: &str| Err(Error::invalid(format!("the plugin `{name}` {why}"), hint));
        let address = match text("source") {
            "github" => format!("github:{}", text("repo")),
            "url" | "git-subdir" if text("url").contains(':') => text("url").into(),
            "url" | "git-subdir" => format!("github:{}", text("url")),
            "archive" => {
                let digest = source["sha256"].as_str().map(str::parse).transpose()?;
                return Ok((
                    Location::Web(WebUrl { digest, ..text("url").parse()? }),
                    TreePath::default(),
                ));
            }
            "command" => {
                return refuse(
                    "comes from running a command, which skillstow never does",
                    "if you trust that command, run it yourself and add the folder that it makes",
                );
            }
            "npm" => {
                return refuse(
                    "is an npm package",
                    &format!(
                        "run `npm pack {}`, and add the archive that it writes",
                        text("package")
                    ),
                );
            }
            other => {
                return refuse(
                    &format!("has the unknown kind of source `{other}`"),
                    "upgrade skillstow",
                );
            }
        };
        match ParsedSource::of_repository(&address, self.environment)?.location {
            // A stranger's list must not name repositories on this machine.
            Location::Git { url, .. } if !url.is_local() => {
                let reference = source["sha"]
                    .as_str()
                    .or(source["ref"].as_str())
                    .map(str::parse)
                    .transpose()?;
                Ok((Location::Git { url, reference }, TreePath::parse(text("path"))?))
            }
            _ => refuse("names a path on this machine", "add that path yourself"),
        }
    }
}

pub(super) fn plugins(marketplace: &Value) -> impl Iterator<Item = &Value> {
    marketplace["plugins"].as_array().into_iter().flatten()
}

impl Source {
    fn json(&self, path: &TreePath) -> Result<Option<Value>> {
        let Resolved::Inside(real, Item::File) =
            self.listing.resolve(&TreePath::default(), path.as_bytes())
        else {
            return Ok(None);
        };
        self.contents.prefetch(&mut [&real].into_iter())?;
        let mut bytes = Vec::new();
        self.contents.open(&real)?.reader.take(MAX_JSON).read_to_end(&mut bytes)?;
        serde_json::from_str(&Text::decode(&bytes).text).map_err(|error| {
            Error::invalid(
                format!("`{path}` in `{}` is not valid JSON: {error}", self.location),
                "tell its publisher",
            )
        })
    }

    /// The folders of the plugin at `plugin` that hold skills. `entry` is what its marketplace says.
    pub(super) fn skill_folders(&self, plugin: &TreePath, entry: &Value) -> Result<Vec<TreePath>> {
        let own = (entry["strict"] != false)
            .then(|| self.json(&plugin.join_path(&TreePath::parse(PLUGIN)?)));
        let own = own.transpose()?.flatten().unwrap_or_default();
        let named = [&entry["skills"], &own["skills"]]
            .into_iter()
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        let mut paths: Vec<_> = named.filter_map(Value::as_str).collect();
        // Several plugins may share a marketplace's root, each with its own list.
        if paths.is_empty() || !plugin.is_root() || !entry["source"].is_string() {
            paths.push("skills");
        }
        let resolve = |path: &str| match self.listing.resolve(plugin, path.as_bytes()) {
            Resolved::Inside(real, Item::Folder) => Some(real),
            _ => None,
        };
        let folders: Vec<_> = paths.into_iter().filter_map(resolve).collect();
        Ok(if folders.is_empty() && self.manifest(plugin).is_some() {
            vec![plugin.clone()]
        } else {
            folders
        })
    }

    /// The plugins that this source lists as a marketplace, and does not hold.
    pub(super) fn external_plugins(&self) -> Result<Vec<Finding>> {
        let path = TreePath::parse(MARKETPLACE)?;
        let listed = self.json(&path).ok().flatten().unwrap_or_default();
        let tell = |entry: &Value| {
            let name = entry["name"].as_str()?;
            let message = match entry["source"]["source"].as_str()? {
                "command" => format!(
                    "not taken: `{name}` comes from running a command, which skillstow never does"
                ),
                _ => {
                    format!("not searched: `{name}` is kept elsewhere; `--plugin {name}` takes it")
                }
            };
            Some(Finding::warning("external-plugin", &path, message))
        };
        Ok(plugins(&listed).filter_map(tell).collect())
    }
}
