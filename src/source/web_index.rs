//! Opens a web address as a source: a site with a well-known index in either of its versions, or
//! else one file.

use std::collections::BTreeSet;
use std::io::Read as _;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::archive::{self, cannot_read, entry_path, refuse_html};
use super::spool::{Entries, Entry, Spool};
use super::web::{MAX_JSON, download, names_file, read_json, resolve_link};
use super::{Fetcher, Location, Source};
use crate::folder::Item;
use crate::folder::intake::Limits;
use crate::net::{Client, Download, Sha256, WebUrl, shown, unavailable};
use crate::object::TreePath;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, MANIFEST, SkillId, is_script};
use crate::util::error::{Cause, Error, ErrorKind, Result};
use crate::util::progress::Task;

const INDEX_PATHS: [&str; 2] = [
    ".well-known/agent-skills/index.json",
    ".well-known/skills/index.json",
];
const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

#[derive(Deserialize)]
struct Index {
    /// Version 0.1.0 has no schema.
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// The entries are parsed one by one, so that a faulty one does not spoil the others.
    skills: Vec<Value>,
}

/// An entry of version 0.2.0, which names one archive or `SKILL.md`.
#[derive(Deserialize)]
struct Artifact {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    digest: String,
}

/// An entry of version 0.1.0, which names each file.
#[derive(Deserialize)]
struct FileList {
    files: BTreeSet<String>,
}

impl Fetcher<'_> {
    pub(super) fn open_web(&self, web: &WebUrl, limits: &Limits) -> Result<Source> {
        let _task = Task::begin(&**self.progress, &format!("Fetching {web}"), None);
        let url = &web.url;
        let client = self.client(url)?;
        let location = Location::Web(web.clone());

        let mut index_error = None;
        if !names_file(url.path()) && web.digest.is_none() {
            let is_surely_a_site = url.path() == "/" || url.path().contains("/.well-known");
            match find_index(&client, url) {
                Ok(Some((url, index))) => {
                    return read_index(&client, &url, index, location, limits);
                }
                Ok(None) if is_surely_a_site => {
                    return Err(unavailable(
                        url,
                        format_args!("it has no `{}`", INDEX_PATHS[0]),
                    ));
                }
                Ok(None) => {}
                Err(error) if is_surely_a_site || error.cause() == Cause::Request(None) => {
                    return Err(error);
                }
                Err(error) => index_error = Some(error),
            }
        }

        let Download { file, digest, .. } = download(&client, url, limits.download_size)
            .map_err(|error| index_error.unwrap_or(error))?;
        if let Some(expected) = web.digest {
            expected.verify(digest, url)?;
        }
        Ok(Source {
            commit: Some(digest.to_string()),
            ..Source::unpack(location, file, limits)?
        })
    }
}

/// Looks for the index of `site`, and returns it with its URL. A site with a path has its own index
/// beneath that, and never stands for the whole host.
fn find_index(client: &Client, site: &Url) -> Result<Option<(Url, Index)>> {
    let path = site.path().trim_end_matches('/');
    let candidates = if path.ends_with(".json") {
        vec![path.to_owned()]
    } else if path.contains("/.well-known/") {
        vec![format!("{path}/index.json")]
    } else {
        INDEX_PATHS
            .iter()
            .map(|index| format!("{path}/{index}"))
            .collect()
    };

    // Many sites answer a missing path with a page or with 403, so a later place is worth a try.
    let mut first_error = None;
    for candidate in candidates {
        let mut url = site.clone();
        url.set_path(&candidate);
        let mut reply = match client.download(&url, MAX_JSON) {
            Ok(Some(reply)) => reply,
            Ok(None) => continue,
            Err(error) if error.cause() == Cause::Request(Some(403)) => {
                first_error.get_or_insert(error);
                continue;
            }
            Err(error) => return Err(error),
        };
        match read_json(&mut reply) {
            // Only the address as it was typed has credentials, so it is kept unless redirected.
            Ok(index) if shown(&reply.url) == shown(&url) => return Ok(Some((url, index))),
            Ok(index) => return Ok(Some((reply.url, index))),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    match first_error {
        Some(error) => Err(error),
        None => Ok(None),
    }
}

/// Downloads every skill in `index`, which came from `url`.
fn read_index(
    client: &Client,
    url: &Url,
    index: Index,
    location: Location,
    limits: &Limits,
) -> Result<Source> {
    if let Some(schema) = &index.schema
        && schema != SCHEMA
    {
        let message = format!(
            "the index `{}` has the unknown schema `{schema:.100}`",
            shown(url)
        );
        return Err(Error::new(
            ErrorKind::UnknownVersion,
            message,
            "upgrade skillstow",
        ));
    }
    let mut spool = Spool::new(limits)?;
    let mut findings = Vec::new();
    let mut folders = Vec::new();
    for entry in index.skills {
        let Some(folder) = folder_of(&entry).filter(|folder| !folders.contains(folder)) else {
            let name = entry["name"].to_string();
            let message = format!(
                "left out: the index names a skill {name:.80}, which is invalid or repeated"
            );
            findings.push(Finding::warning(
                RuleId::InvalidName,
                &TreePath::default(),
                message,
            ));
            continue;
        };
        let downloaded = if index.schema.is_some() {
            download_artifact(client, url, entry, &mut spool)
        } else {
            download_files(client, url, &folder, entry, &mut spool)
        };
        let entries = match downloaded {
            Ok(entries) => entries,
            Err(error) if error.is_disk_fault() => return Err(error),
            Err(error) if error.kind() == ErrorKind::UnknownVersion => {
                findings.push(Finding::warning(
                    RuleId::Unreadable,
                    &folder,
                    format!("left out: {error}"),
                ));
                continue;
            }
            Err(error) => {
                let unreadable = Item::Unreadable(error.to_string().into());
                vec![(TreePath::default(), Entry::Other(unreadable))]
            }
        };
        spool
            .mount(&folder, entries)
            .map_err(|error| cannot_read(&location, error))?;
        folders.push(folder);
    }
    Ok(Source {
        findings,
        ..spool.into_source(location)
    })
}

/// Returns the folder for the skill in `entry`, or `None` if its name is no valid id.
fn folder_of(entry: &Value) -> Option<TreePath> {
    let id: SkillId = entry["name"].as_str()?.parse().ok()?;
    TreePath::parse(id.as_str()).ok()
}

fn parse_entry<T: DeserializeOwned>(entry: Value) -> Result<T> {
    serde_json::from_value(entry).map_err(|error| {
        Error::invalid(format!("its entry in the index is faulty: {error}"), "").with_source(error)
    })
}

/// Downloads and unpacks the skill in an `entry` of version 0.2.0.
fn download_artifact(
    client: &Client,
    index_url: &Url,
    entry: Value,
    spool: &mut Spool,
) -> Result<Entries> {
    let artifact: Artifact = parse_entry(entry)?;
    let file_name = match artifact.kind.as_str() {
        "skill-md" => MANIFEST,
        "archive" => "",
        other => {
            let message = format!("its type `{other:.40}` is unknown");
            return Err(Error::new(ErrorKind::UnknownVersion, message, ""));
        }
    };
    let url = resolve_link(index_url, &artifact.url)?;
    let expected: Sha256 = artifact.digest.parse()?;
    let Download { file, digest, .. } = download(client, &url, spool.limits.download_size)?;
    expected.verify(digest, &url)?;
    let mut entries = archive::read(file, spool, file_name)?;
    archive::strip_wrapper(&mut entries);
    Ok(entries)
}

/// Downloads the files in an `entry` of version 0.1.0. They lie in `folder`, beside the index.
fn download_files(
    client: &Client,
    index_url: &Url,
    folder: &TreePath,
    entry: Value,
    spool: &mut Spool,
) -> Result<Entries> {
    const TEXT_ENDINGS: [&str; 5] = [".md", ".json", ".yaml", ".yml", ".toml"];

    let list: FileList = parse_entry(entry)?;
    let folder_url = resolve_link(index_url, &format!("{folder}/"))?;
    let mut entries = Entries::new();
    for name in &list.files {
        let path = entry_path(name.as_bytes())?;
        let mut url = folder_url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments
                .pop_if_empty()
                .extend(path.names().map(|name| name.to_string()));
        }
        let mut file = download(client, &url, spool.limits.download_size)?.file;

        // There is no digest, so a site's error page would otherwise pass for the file.
        let mut start = Vec::new();
        file.by_ref().take(100).read_to_end(&mut start)?;
        if is_script(&path) || TEXT_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            refuse_html(&start).map_err(|error| cannot_read(shown(&url), error))?;
        }
        let size = file.metadata()?.len();
        spool.count_entry(size)?;
        entries.push((path, spool.write(&mut start.chain(file), size)?));
    }
    Ok(entries)
}
