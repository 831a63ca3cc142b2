//! Where a source is, and so what kind it is. No kind passes for another.

use std::fmt;
use std::path::Path;

use super::{GitRef, GitUrl, HubSkill, without_credentials};
use crate::net::WebUrl;
use crate::util::error::Result;
use crate::util::path::RealPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Folder(RealPath),
    /// An archive, or a lone `SKILL.md`.
    File(RealPath),
    Git {
        url: GitUrl,
        reference: Option<GitRef>,
    },
    /// Such a file on the web, or a site with a well-known index.
    Web(WebUrl),
    ClawHub(HubSkill),
    Plugin {
        marketplace: Box<Self>,
        name: String,
    },
    /// Those that Claude Code has on this machine.
    InstalledPlugins,
    /// The skills inside this program.
    Builtin,
    /// Another signed catalog, at the address of its remote.
    Catalog(String),
}

pub(super) const ARCHIVE_ENDINGS: [&str; 7] =
    [".zip", ".skill", ".tar", ".tgz", ".tar.gz", ".tzst", ".tar.zst"];

impl Location {
    /// A pin that names no revision: the source is simply not asked.
    pub(crate) const UNMOVED: &str = "*";

    pub(crate) fn with_plugin(self, name: Option<String>) -> Self {
        match name {
            Some(name) => Self::Plugin { marketplace: self.into(), name },
            None => self,
        }
    }

    /// The same source at `revision`, if sources of its kind can be asked for one.
    pub(crate) fn at(&self, revision: &str) -> Result<Option<Self>> {
        Ok(match self {
            _ if revision == Self::UNMOVED => None,
            Self::Git { url, .. } => {
                Some(Self::Git { url: url.clone(), reference: Some(revision.parse()?) })
            }
            Self::ClawHub(skill) => Some(Self::ClawHub(skill.clone().at(Some(revision.into())))),
            _ => None,
        })
    }

    /// Where it is on this machine, which is private.
    pub(crate) fn local_path(&self) -> Option<&Path> {
        match self {
            Self::Folder(path) | Self::File(path) => Some(path),
            Self::Plugin { marketplace, .. } => marketplace.local_path(),
            Self::Catalog(address) => address.starts_with('/').then(|| Path::new(address)),
            _ => None,
        }
    }

    /// The query of its address, which may be a credential and may as well choose the file.
    pub(crate) fn query(&self) -> Option<&str> {
        match self {
            Self::Web(web) => web.url.query(),
            Self::Plugin { marketplace, .. } => marketplace.query(),
            _ => None,
        }
    }

    /// Equal for all spellings of one source.
    pub(crate) fn identity(&self) -> String {
        match self {
            Self::Git { url, reference: None } => url.identity().into(),
            Self::Git { url, reference: Some(reference) } => {
                format!("{}#{reference}", url.identity())
            }
            Self::Web(web) if web.url.query().is_some() => {
                format!("{web}?{}", web.url.query().unwrap_or_default())
            }
            Self::Plugin { marketplace, name } => format!("{name} in {}", marketplace.identity()),
            _ => self.to_string().trim_end_matches('/').into(),
        }
    }

    /// A short name for it, from which an id may be made.
    pub(crate) fn label(&self) -> &str {
        match self {
            Self::Folder(path) => path.last_name(),
            Self::File(path) => label_of(path.to_str().unwrap_or_default()).unwrap_or_default(),
            Self::Git { url, .. } => url.repository_name(),
            Self::Web(web) => label_of(web.url.path()).or(web.url.host_str()).unwrap_or_default(),
            Self::ClawHub(skill) => &skill.slug,
            Self::Plugin { name, .. } => name,
            Self::InstalledPlugins => "claude-plugins",
            Self::Builtin => "builtin",
            Self::Catalog(address) => label_of(address.split('?').next().unwrap_or_default())
                .filter(|name| !name.contains('@'))
                .unwrap_or("catalog"),
        }
    }
}

/// The last part of a path that says anything, without its ending.
fn label_of(path: &str) -> Option<&str> {
    let is_usual =
        |name: &str| name.is_empty() || ["skill.md", "index.json"].contains(&&*name.to_lowercase());
    let name = path.split("/.well-known").next()?.rsplit('/').find(|name| !is_usual(name))?;
    Some(
        ARCHIVE_ENDINGS
            .iter()
            .chain(&[".md", ".git"])
            .find_map(|ending| name.strip_suffix(ending))
            .unwrap_or(name),
    )
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) | Self::File(path) => path.fmt(f),
            Self::Git { url, reference: None } => url.fmt(f),
            Self::Git { url, reference: Some(reference) } => write!(f, "{url}#{reference}"),
            Self::Web(url) => url.fmt(f),
            Self::ClawHub(skill) => skill.fmt(f),
            Self::Plugin { marketplace, name } => write!(f, "{marketplace} (plugin {name})"),
            Self::InstalledPlugins => f.write_str("claude-plugins:"),
            Self::Builtin => f.write_str("builtin:"),
            Self::Catalog(address) => write!(f, "catalog:{}", without_credentials(address)),
        }
    }
}
