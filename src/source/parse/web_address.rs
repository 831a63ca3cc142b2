//! Splits an HTTP or HTTPS address into its parts.
//!
//! The crate `url` would also normalise the address. Here it keeps its spelling, since git's
//! `insteadOf` rules and the catalog's names for sources depend on that.

use percent_encoding::percent_decode_str;

/// An address without its fragment. All parts are still percent-encoded.
pub(super) struct WebAddress<'a> {
    pub(super) scheme: &'a str,
    /// The user and password with the `@` after them, or nothing.
    pub(super) user_info: &'a str,
    /// The host, with its port if it has one.
    pub(super) host: &'a str,
    /// The parts of the path that are not empty.
    pub(super) segments: Vec<&'a str>,
    pub(super) has_final_slash: bool,
    pub(super) query: Option<&'a str>,
}

impl<'a> WebAddress<'a> {
    /// Returns `None` if `address` has another scheme, or none.
    pub(super) fn of(address: &'a str) -> Option<Self> {
        let (scheme, rest) = address.split_once("://")?;
        if !matches!(scheme, "http" | "https") {
            return None;
        }
        let (place, query) = split_at_first(rest, '?');
        let (authority, path) = split_at_first(place, '/');
        let (user_info, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let segments = path.unwrap_or_default().split('/');
        Some(Self {
            scheme,
            user_info,
            host,
            segments: segments.filter(|segment| !segment.is_empty()).collect(),
            has_final_slash: place.ends_with('/'),
            query,
        })
    }

    /// Returns the decoded value of a parameter in the query.
    pub(super) fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.query?.as_bytes());
        let (_, value) = pairs.find(|(key, _)| key == name)?;
        Some(value.into_owned())
    }

    /// Returns the address of `segments` on the same server.
    pub(super) fn with_path(&self, segments: &[&str]) -> String {
        let Self {
            scheme,
            user_info,
            host,
            ..
        } = self;
        format!("{scheme}://{user_info}{host}/{}", segments.join("/"))
    }
}

/// Joins `segments` into a path, and undoes their percent-encoding.
pub(super) fn decode(segments: &[&str]) -> String {
    percent_decode_str(&segments.join("/"))
        .decode_utf8_lossy()
        .into_owned()
}

pub(super) fn split_at_first(text: &str, separator: char) -> (&str, Option<&str>) {
    match text.split_once(separator) {
        Some((before, after)) => (before, Some(after)),
        None => (text, None),
    }
}
