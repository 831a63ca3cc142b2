//! Git URLs and refs. Parsing checks them once, so that git can take neither for an option or a
//! command.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::releases::{Release, TagRange};
use crate::net::{encode_user_info, split_user_info};
use crate::platform::conventions::PathText as _;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// A git remote. Credentials that were typed into it are used, and never shown or stored.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct GitUrl {
    /// The URL without credentials.
    public: String,
    /// The URL as it was typed, if that has credentials.
    with_credentials: Option<String>,
}

impl GitUrl {
    /// Whether `text` has the form `user@host:path` or `host:path`. The host may be an alias from
    /// the SSH settings or from git's `insteadOf`.
    pub(crate) fn is_scp_like(text: &str) -> bool {
        let Some((host, path)) = text.split_once(':') else {
            return false;
        };
        if host.contains('/') || host.starts_with('.') || path.starts_with("//") {
            return false;
        }
        if host.contains(['@', '.']) {
            return true;
        }
        // A single letter is a drive, and `user:password@host` must never be shown.
        let first_name = path.split('/').next().unwrap_or_default();
        host.len() > 1
            && host
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c))
            && !SCHEMES.contains(&host)
            && !path.is_empty()
            && (!first_name.contains('@') || first_name.contains(".git"))
    }

    pub(crate) fn is_local(&self) -> bool {
        self.public.starts_with("file://")
    }

    /// Returns the URL of a repository on this machine.
    pub(crate) fn of_path(path: &Path) -> Result<Self> {
        const SPECIAL: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'@');
        // A path with a drive needs a slash before it, as in `file:///C:/skills`.
        let path = path.with_slashes();
        let path = utf8_percent_encode(path.strip_prefix('/').unwrap_or(&path), SPECIAL);
        format!("file:///{path}").parse()
    }

    /// For a repository on this machine, returns the URL of the place that its path leads to.
    pub(crate) fn without_links(&self) -> Self {
        if self.is_local()
            && let Ok(url) = url::Url::parse(&self.public)
            && let Ok(path) = url.to_file_path()
            && path.ancestors().any(Path::is_symlink)
            && let Ok(real) = RealPath::resolve(&path)
            && let Ok(resolved) = Self::of_path(&real)
        {
            return resolved;
        }
        self.clone()
    }

    /// Returns the URL without its credentials, as it may be stored and shared.
    pub(crate) fn public(&self) -> Self {
        Self {
            public: self.public.clone(),
            with_credentials: None,
        }
    }

    /// Returns the URL with its credentials. Use this only for git's arguments and for private
    /// settings.
    pub(crate) fn expose(&self) -> &str {
        self.with_credentials.as_deref().unwrap_or(&self.public)
    }

    /// Returns a string that is equal for all spellings of one repository's URL.
    pub(crate) fn identity(&self) -> &str {
        let url = self.public.trim_end_matches('/');
        // On a disk, `x` and `x.git` may be two repositories.
        if self.is_local() {
            url
        } else {
            url.strip_suffix(".git").unwrap_or(url)
        }
    }

    /// Returns `owner/repo` for a repository on GitHub, and the whole address for any other.
    pub(crate) fn short_name(&self) -> &str {
        let address = self.identity();
        for start in [
            "https://github.com/",
            "git@github.com:",
            "ssh://git@github.com/",
        ] {
            if let Some(name) = address.strip_prefix(start) {
                return name;
            }
        }
        address
    }

    /// Returns the last part of the path, without `.git`.
    pub(crate) fn repository_name(&self) -> &str {
        let url = self
            .public
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .trim_end_matches('/');
        url.rsplit(['/', ':']).next().unwrap_or_default()
    }
}

/// Removes the credentials of `url` from `text`, which another program has printed.
pub(crate) fn scrub(url: &str, text: &str) -> String {
    let public = without_credentials(url);
    if public == url {
        return text.into();
    }
    let mut text = text.replace(url, &public);
    let Some(parts) = Parts::of(url) else {
        return text;
    };
    for secret in [parts.user_info, parts.query].into_iter().flatten() {
        // The program may have decoded the secret, or have cut it at any delimiter.
        let decoded = percent_decode_str(secret).decode_utf8_lossy();
        for piece in secret
            .split(':')
            .chain(decoded.split([':', '@', '#', '?', '/']))
        {
            if piece.len() > 3 {
                text = text.replace(piece, "***");
            }
        }
    }
    text
}

/// A URL that has a scheme, split where credentials may be.
struct Parts<'a> {
    scheme: &'a str,
    user_info: Option<&'a str>,
    /// The host and the path.
    place: &'a str,
    query: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        if scheme == "file" {
            return Some(Self {
                scheme,
                user_info: None,
                place: rest,
                query: None,
            });
        }
        let (user_info, rest) = match split_user_info(rest) {
            Some((user_info, rest)) => (Some(user_info), rest),
            None => (None, rest),
        };
        let (place, query) = match rest.split_once('?') {
            Some((place, query)) => (place, Some(query)),
            None => (rest, None),
        };
        Some(Self {
            scheme,
            user_info,
            place,
            query,
        })
    }
}

/// Returns `text` without its user information and query if it is a URL, and as it is otherwise.
pub(crate) fn without_credentials(text: &str) -> String {
    let Some(Parts {
        scheme,
        user_info,
        place,
        query,
    }) = Parts::of(text)
    else {
        return text.into();
    };
    let fragment = query
        .and_then(|query| query.find('#').map(|at| &query[at..]))
        .unwrap_or_default();
    // An SSH user is part of the address. Over HTTP it is often the token itself.
    if scheme == "ssh"
        && let Some(user_info) = user_info
    {
        let user = user_info.split(':').next().unwrap_or_default();
        return format!("{scheme}://{user}@{place}{fragment}");
    }
    format!("{scheme}://{place}{fragment}")
}

impl FromStr for GitUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let has_control_characters = text.contains(char::is_control);
        let text = &*encode_user_info(text)?;
        let public = without_credentials(text);
        let is_known = match Parts::of(text) {
            Some(parts) => {
                SCHEMES.contains(&parts.scheme)
                    && !parts.place.is_empty()
                    && !parts.place.starts_with('-')
            }
            None => Self::is_scp_like(text) && !text.starts_with('-') && !text.contains("::"),
        };
        if !is_known || has_control_characters {
            return Err(Error::invalid(
                format!("`{public}` is not a git URL"),
                "use `https://`, `ssh://`, `git://`, `file://` or `user@host:path`",
            ));
        }
        Ok(Self {
            with_credentials: (public != text).then(|| text.into()),
            public,
        })
    }
}

impl fmt::Display for GitUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.public)
    }
}

impl fmt::Debug for GitUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.public.fmt(f)
    }
}

/// A branch, a tag, or a full commit id. What a source follows may also be a range of versions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GitRef(String);

impl GitRef {
    /// Parses what a source follows. Unlike `parse`, this takes a range.
    pub(crate) fn followed(text: &str) -> Result<Self> {
        if TagRange::parse(text).is_some()
            && !text.starts_with('-')
            && !text.contains(char::is_control)
        {
            return Ok(Self(text.into()));
        }
        text.parse().map_err(|error: Error| {
            error.with_hint("name a branch, a tag, a commit, or a range such as `^1.2`")
        })
    }

    pub(crate) fn range(&self) -> Option<TagRange> {
        TagRange::parse(&self.0)
    }

    /// Whether this is a range that names no series of tags.
    pub(crate) fn lacks_series(&self) -> bool {
        self.range().is_some_and(|range| range.series.is_none())
    }

    /// Returns this range within `series`. Anything else, and a range with a series, stays as it is.
    pub(crate) fn in_series(&self, series: &str) -> Self {
        if self.lacks_series() && !series.is_empty() {
            Self(format!("{series}@{}", self.0))
        } else {
            self.clone()
        }
    }

    /// Like [`Self::in_series`], for the series of the range `other`, if it has one.
    pub(crate) fn in_series_of(&self, other: Option<&Self>) -> Self {
        let series = other.and_then(|other| other.range()?.series);
        self.in_series(&series.unwrap_or_default())
    }

    /// Whether this is the tag `tag`, or a range that has it.
    pub(crate) fn admits(&self, tag: &str) -> bool {
        let in_range = self.range().zip(Release::parse(tag));
        self.0 == tag || in_range.is_some_and(|(range, release)| range.admits(&release))
    }

    /// Returns the name to ask a remote for. Without a `reference`, that is its default branch.
    pub(super) fn name_or_head(reference: Option<&Self>) -> String {
        reference.map_or_else(|| "HEAD".into(), Self::to_string)
    }
}

impl FromStr for GitRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_special = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
        if text.is_empty()
            || text.starts_with(['-', '+', '/'])
            || text.contains(is_special)
            || text.contains("..")
        {
            return Err(Error::invalid(
                format!("`{text}` is not a git ref"),
                "name a branch, a tag or a full commit id",
            ));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for GitRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
