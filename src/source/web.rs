//! The helpers that all sources on the web use to download files and follow links.

use std::io::{Read as _, Seek as _};

use serde::de::DeserializeOwned;
use url::Url;

use super::Fetcher;
use super::archive::{cannot_read, refuse_html};
use super::location::ARCHIVE_ENDINGS;
use crate::net::{Client, Download, shown, unavailable};
use crate::util::encoding::Text;
use crate::util::error::{Cause, Error, Result};

/// The most bytes of an index, a marketplace's list or a registry's answer.
pub(super) const MAX_JSON: u64 = 16 << 20;

/// Whether the `path` of a URL names an archive or a Markdown file.
pub(super) fn names_file(path: &str) -> bool {
    path.to_lowercase().ends_with(".md") || names_archive(path)
}

pub(super) fn names_archive(path: &str) -> bool {
    let path = path.to_lowercase();
    ARCHIVE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

impl Fetcher<'_> {
    /// Returns the address of the release that a forge's `page` for its latest release leads to.
    pub(crate) fn latest_release(&self, page: &Url) -> Result<Url> {
        let hint = "paste the address of the release itself, or name its tag after `#`";
        let reply = self.client(page)?.get(page);
        let Some(reply) = reply.map_err(|error| error.with_hint(hint))? else {
            return Err(unavailable(page, "it is private, or there is no release").with_hint(hint));
        };
        let path = reply.url.path();
        let is_release = path.contains("/releases/tag/") || path.contains("/-/releases/");
        if !is_release || path == page.path() {
            return Err(unavailable(page, "it leads to no release").with_hint(hint));
        }
        Ok(reply.url)
    }
}

/// Downloads `url`. Unlike with [`Client::download`], it is an error if that is not found.
pub(super) fn download(client: &Client, url: &Url, limit: u64) -> Result<Download> {
    client.download(url, limit)?.ok_or_else(|| {
        unavailable(url, "the server has no such thing").with_cause(Cause::Request(Some(404)))
    })
}

/// Parses a download as JSON, and rewinds its file.
pub(super) fn read_json<T: DeserializeOwned>(download: &mut Download) -> Result<T> {
    let mut bytes = Vec::new();
    download
        .file
        .by_ref()
        .take(MAX_JSON)
        .read_to_end(&mut bytes)?;
    download.file.rewind()?;
    let with_url = |error| cannot_read(shown(&download.url), error);
    refuse_html(&bytes).map_err(with_url)?;
    serde_json::from_str(&Text::decode(&bytes).text)
        .map_err(|error| with_url(Error::invalid(error.to_string(), "tell its publisher")))
}

/// Resolves a `link` in a document that came from `base`. A link from HTTPS must be to HTTPS.
pub(super) fn resolve_link(base: &Url, link: &str) -> Result<Url> {
    match base.join(link) {
        Ok(url) if url.scheme() == "https" || url.scheme() == base.scheme() => Ok(url),
        _ => Err(unavailable(
            base,
            format_args!("it links to `{link:.100}`, which is not HTTPS"),
        )),
    }
}
