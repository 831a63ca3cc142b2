//! Tells the web addresses that are downloaded from those that git fetches.

use super::forge_page::ForgePage;
use super::web_address::WebAddress;
use crate::source::web;

/// Returns the URL to download, if `address` can only be an archive, a lone file or a site.
pub(super) fn as_download(address: &WebAddress<'_>, fragment: Option<&str>) -> Option<String> {
    let mut segments = address.segments.clone();
    let name = segments.last().copied().unwrap_or_default();
    let digest = fragment.filter(|fragment| fragment.starts_with("sha256"));
    let page = ForgePage::of(address);
    // A repository may have a name such as `notes.md` or `boss.skill`.
    if segments.len() == 2 && page.as_ref().is_some_and(|page| !page.is_guess) {
        return None;
    }
    let shows_ref = page.is_some_and(|page| page.has_ref());
    let is_file_view =
        |(index, segment): (usize, &&str)| *segment == "blob" || (index == 2 && *segment == "src");
    let is_index = segments.contains(&".well-known")
        || name.ends_with("index.json")
        || name.ends_with("marketplace.json");

    let is_download = if !shows_ref {
        name.is_empty() || is_index || web::names_file(name) || digest.is_some()
    } else if let Some(view) = segments.iter().enumerate().position(is_file_view) {
        // The page about an archive in a repository stands for the archive.
        segments[view] = "raw";
        web::names_archive(name)
    } else {
        !segments.contains(&"tree") && (is_index || web::names_archive(name) || digest.is_some())
    };
    if !is_download {
        return None;
    }
    let mut url = address.with_path(&segments);
    if address.has_final_slash && !segments.is_empty() {
        url.push('/');
    }
    if let Some(query) = address.query {
        url = format!("{url}?{query}");
    }
    if let Some(digest) = digest {
        url = format!("{url}#{digest}");
    }
    Some(url)
}

/// Whether `address` is worth a plain download if git finds nothing there.
pub(super) fn may_be_on_the_web(address: &WebAddress<'_>, fragment: Option<&str>) -> bool {
    let name = address.segments.last().copied().unwrap_or_default();
    match ForgePage::of(address) {
        Some(page) if !page.is_guess => {
            let is_raw = address.host.starts_with("raw.") || address.segments.contains(&"raw");
            is_raw && web::names_file(name)
        }
        Some(page) if page.has_ref() => !address.segments.contains(&"blob"),
        _ => !name.ends_with(".git") && !name.contains('@') && fragment.is_none(),
    }
}
