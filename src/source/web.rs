//! Sources on the web: one file, or a site's well-known index in either of its versions.

use std::collections::BTreeSet;
use std::io::{Read as _, Seek as _};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::archive::{self, about, entry_path, refuse_html};
use super::location::ARCHIVE_ENDINGS;
use super::spool::{Entries, Entry, Spool};
use super::{Fetcher, Location, Source};
use crate::folder::Item;
use crate::folder::intake::Limits;
use crate::net::{Client, Download, Sha256, WebUrl, shown, unavailable};
use crate::object::TreePath;
use crate::skill::{Finding, SkillId, is_script};
use crate::util::encoding::Text;
use crate::util::error::{Cause, Error, ErrorKind, Result};
use crate::util::progress::Task;

const INDEXES: [&str; 2] = [".well-known/agent-skills/index.json", ".well-known/skills/index.json"];
const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
pub(super) const MAX_JSON: u64 = 16 << 20;

#[derive(Deserialize)]
struct Index {
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// Read one by one, so that a faulty entry costs only itself.
    skills: Vec<serde_json::Value>,
}

#[derive(Deserialize)]
struct Artifact {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    digest: String,
}

/// An entry of version 0.1.0.
#[derive(Deserialize)]
struct FileList {
    files: BTreeSet<String>,
}

/// Whether the path of a URL is that of one file to unpack.
pub(super) fn names_file(path: &str) -> bool {
    ARCHIVE_ENDINGS.iter().chain(&[".md"]).any(|ending| path.to_lowercase().ends_with(ending))
}

impl Fetcher<'_> {
    pub(super) fn client(&self, url: &Url) -> Result<Client> {
        if self.offline {
            return Err(unavailable(url, "it is on the web")
                .with_hint("run the command without `--offline`"));
        }
        Client::new(self.environment)
    }

    pub(super) fn open_web(&self, web: &WebUrl, limits: &Limits) -> Result<Source> {
        let _task = Task::begin(&**self.progress, &format!("Fetching {web}"), None);
        let (client, url, location) =
            (self.client(&web.url)?, &web.url, Location::Web(web.clone()));
        let mut index_failure = None;
        if !names_file(url.path()) && web.digest.is_none() {
            let is_surely_a_site = url.path() == "/" || url.path().contains("/.well-known");
            match find_index(&client, url) {
                Ok(Some(index)) => return read_index(&client, index, location, limits),
                Ok(None) if is_surely_a_site => {
                    return Err(unavailable(url, format_args!("it has no `{}`", INDEXES[0])));
                }
                Err(error) if is_surely_a_site || error.cause() == Cause::Request(None) => {
                    return Err(error);
                }
                other => index_failure = other.err(),
            }
        }
        let Download { file, digest, .. } = require(&client, url, limits.download_size)
            .map_err(|error| index_failure.unwrap_or(error))?;
        web.digest.map_or(Ok(()), |expected| expected.verify(digest, url))?;
        Ok(Source { commit: Some(digest.to_string()), ..Source::unpack(location, file, limits)? })
    }
}

pub(super) fn require(client: &Client, url: &Url, limit: u64) -> Result<Download> {
    client.download(url, limit)?.ok_or_else(|| unavailable(url, "the server has no such thing"))
}

pub(super) fn read_json<T: DeserializeOwned>(download: &mut Download) -> Result<T> {
    let mut bytes = Vec::new();
    download.file.by_ref().take(MAX_JSON).read_to_end(&mut bytes)?;
    download.file.rewind()?;
    let parsed = refuse_html(&bytes).and_then(|()| {
        serde_json::from_str(&Text::decode(&bytes).text)
            .map_err(|error| Error::invalid(error.to_string(), "tell its publisher"))
    });
    parsed.map_err(|error| about(shown(&download.url), error))
}

/// A link in a document that came from `base`. It may not weaken the connection.
pub(super) fn follow(base: &Url, link: &str) -> Result<Url> {
    let url =
        base.join(link).ok().filter(|url| url.scheme() == "https" || url.scheme() == base.scheme());
    url.ok_or_else(|| {
        unavailable(base, format_args!("it links to `{link:.100}`, which is not HTTPS"))
    })
}

/// A site with a path has its own index beneath that, and never stands for the whole host.
fn find_index(client: &Client, url: &Url) -> Result<Option<(Url, Index)>> {
    let path = url.path().trim_end_matches('/');
    let paths = match path {
        _ if path.ends_with(".json") => vec![path.to_owned()],
        _ if path.contains("/.well-known/") => vec![format!("{path}/index.json")],
        _ => INDEXES.map(|index| format!("{path}/{index}")).into(),
    };
    let mut failure = None;
    for candidate in paths {
        let mut url = url.clone();
        url.set_path(&candidate);
        let reply = match client.download(&url, MAX_JSON) {
            Err(error) if error.cause() != Cause::Request(Some(403)) => return Err(error),
            reply => reply.transpose(),
        };
        // Many sites answer a missing path with a page or with 403, so a later place is worth a try.
        match reply.map(|found| found.and_then(|mut found| Ok((read_json(&mut found)?, found.url))))
        {
            // Only the address as it was typed has credentials.
            Some(Ok((index, found))) => {
                return Ok(Some((if shown(&found) == shown(&url) { url } else { found }, index)));
            }
            Some(Err(error)) => failure = failure.or(Some(error)),
            None => {}
        }
    }
    failure.map_or(Ok(None), Err)
}

fn read_index(
    client: &Client,
    (url, index): (Url, Index),
    location: Location,
    limits: &Limits,
) -> Result<Source> {
    if let Some(schema) = index.schema.as_ref().filter(|schema| *schema != SCHEMA) {
        let message = format!("the index `{}` has the unknown schema `{schema:.100}`", shown(&url));
        return Err(Error::new(ErrorKind::UnknownVersion, message, "upgrade skillstow"));
    }
    let (mut spool, mut findings, mut names) = (Spool::new(limits)?, Vec::new(), Vec::new());
    for entry in index.skills {
        let Some(folder) = entry["name"]
            .as_str()
            .and_then(|name| TreePath::parse(name.parse::<SkillId>().ok()?.as_str()).ok())
            .filter(|name| !names.contains(name))
        else {
            let message = format!(
                "left out: the index names a skill {:.80}, which is invalid or repeated",
                entry["name"].to_string()
            );
            findings.push(Finding::warning("invalid-name", &TreePath::default(), message));
            continue;
        };
        let entries = match index.schema {
            Some(_) => {
                parse(entry).and_then(|artifact| read_artifact(client, &url, &artifact, &mut spool))
            }
            None => parse(entry).and_then(|list| {
                read_files(client, &follow(&url, &format!("{folder}/"))?, &list, &mut spool)
            }),
        };
        let entries = match entries {
            Err(error) if error.is_disk_fault() => return Err(error),
            Err(error) if error.kind() == ErrorKind::UnknownVersion => {
                findings.push(Finding::warning(
                    "unreadable",
                    &folder,
                    format!("left out: {error}"),
                ));
                continue;
            }
            entries => entries.unwrap_or_else(|error| {
                vec![(
                    TreePath::default(),
                    Entry::Other(Item::Unreadable(error.to_string().into())),
                )]
            }),
        };
        spool.mount(&folder, entries).map_err(|error| about(&location, error))?;
        names.push(folder);
    }
    Ok(Source { findings, ..spool.into_source(location) })
}

fn parse<T: DeserializeOwned>(entry: serde_json::Value) -> Result<T> {
    serde_json::from_value(entry)
        .map_err(|error| Error::invalid(format!("its entry in the index is faulty: {error}"), ""))
}

fn read_artifact(
    client: &Client,
    index: &Url,
    artifact: &Artifact,
    spool: &mut Spool,
) -> Result<Entries> {
    let name = match artifact.kind.as_str() {
        "skill-md" => crate::skill::MANIFEST,
        "archive" => "",
        other => {
            return Err(Error::new(
                ErrorKind::UnknownVersion,
                format!("its type `{other:.40}` is unknown"),
                "",
            ));
        }
    };
    let (url, expected) = (follow(index, &artifact.url)?, artifact.digest.parse::<Sha256>()?);
    let Download { file, digest, .. } = require(client, &url, spool.limits.download_size)?;
    expected.verify(digest, &url)?;
    let mut entries = archive::read(file, spool, name)?;
    archive::strip_wrapper(&mut entries);
    Ok(entries)
}

fn read_files(
    client: &Client,
    folder: &Url,
    list: &FileList,
    spool: &mut Spool,
) -> Result<Entries> {
    let read = |name: &String| {
        let (path, mut url) = (entry_path(name.as_bytes())?, folder.clone());
        url.path_segments_mut()
            .map(|mut segments| {
                _ = segments.pop_if_empty().extend(path.names().map(|name| name.to_string()))
            })
            .ok();
        let mut file = require(client, &url, spool.limits.download_size)?.file;
        let mut start = Vec::new();
        file.by_ref().take(100).read_to_end(&mut start)?;
        if is_script(&path)
            || [".md", ".json", ".yaml", ".yml", ".toml"]
                .iter()
                .any(|ending| name.ends_with(ending))
        {
            refuse_html(&start).map_err(|error| about(shown(&url), error))?;
        }
        let size = file.metadata()?.len();
        spool.admit(size)?;
        Ok((path, spool.write(&mut start.chain(file), size, false)?))
    };
    list.files.iter().map(read).collect()
}
