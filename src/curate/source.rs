//! Between a source's shared record and its location on this machine.

use crate::agent::Environment;
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::{Settings, SourceName, SourceRecord};
use crate::source::Location;

const FOLDER: &str = "folder";
const GIT: &str = "git";

/// A folder's path is private, so its record says only that it is one.
pub(super) fn describe(location: &Location) -> SourceRecord {
    match location {
        Location::Folder(_) => SourceRecord { kind: FOLDER.into(), ..SourceRecord::default() },
        Location::Git { url, reference } => SourceRecord {
            kind: GIT.into(),
            url: Some(url.to_string()),
            reference: reference.as_ref().map(ToString::to_string),
            ..SourceRecord::default()
        },
    }
}

pub(crate) fn locate(
    name: &SourceName,
    record: &SourceRecord,
    settings: &Settings,
    environment: &Environment,
) -> Result<Location> {
    match (record.kind.as_str(), &record.url, settings.sources.get(name)) {
        (FOLDER, _, Some(path)) => environment.real_path(path).map(Location::Folder),
        (FOLDER, _, None) => Err(Error::new(
            ErrorKind::SourceUnavailable,
            format!("the source `{name}` has no folder on this machine"),
            format!("write `{name} = \"FOLDER\"` under `[sources]` in the home's `settings.toml`"),
        )),
        (GIT, Some(url), _) => Ok(Location::Git {
            url: url.parse()?,
            reference: record.reference.as_deref().map(str::parse).transpose()?,
        }),
        (kind, ..) => Err(Error::new(
            ErrorKind::UnknownVersion,
            format!("the source `{name}` is of the unknown kind `{kind}`"),
            "upgrade skillstow",
        )),
    }
}
