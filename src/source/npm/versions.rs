//! Reads a registry's list of a package's versions, and picks one as npm would.

use std::collections::BTreeMap;

use itertools::Itertools as _;
use jiff::Timestamp;
use js_semver::{Range, Version};
use serde::Deserialize;
use serde_json::Value;

use super::package::NpmPackage;
use crate::util::error::{Error, Result};

/// How many of the newest versions an error names.
const VERSIONS_IN_HINT: usize = 5;

/// What a registry knows of a package. One that was unpublished has neither field.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    #[serde(rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    versions: BTreeMap<String, Release>,
    /// When the registry got each version. Only the long form of the metadata has this.
    time: BTreeMap<String, Value>,
}

/// One published version.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Release {
    pub(super) dist: Dist,
    /// The publisher's message. Some registries write `true` or `false` here.
    deprecated: Value,
}

/// Where a version's tarball is, and the digests that it must have.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Dist {
    pub(super) tarball: Option<String>,
    /// Digests in the syntax of Subresource Integrity, as in `sha512-BASE64`.
    pub(super) integrity: Option<String>,
    /// A SHA-1 in hex, which is all that versions from before 2017 have.
    pub(super) shasum: Option<String>,
}

impl Release {
    fn is_deprecated(&self) -> bool {
        self.deprecated == true
            || self
                .deprecated
                .as_str()
                .is_some_and(|text| !text.is_empty())
    }
}

impl Metadata {
    pub(super) fn latest(&self) -> Option<String> {
        self.tags.get("latest").cloned()
    }

    pub(super) fn published(&self, version: &str) -> Option<Timestamp> {
        self.time.get(version)?.as_str()?.parse().ok()
    }

    /// Like [`Self::pick`], among the versions that were published by `cutoff`. A tag stands for any
    /// version up to its own.
    pub(super) fn pick_until(
        &self,
        package: &NpmPackage,
        cutoff: Timestamp,
    ) -> Option<(Version, &Release)> {
        let (newest, _) = self.pick(package).ok()?;
        let range = package
            .wanted()
            .and_then(|wanted| wanted.parse::<Range>().ok());
        self.releases()
            .filter(|(version, _)| match &range {
                Some(range) => range.satisfies(version),
                None => version.pre_release.is_empty() || *version == newest,
            })
            .filter(|(version, _)| *version <= newest)
            .filter(|(version, _)| {
                self.published(&version.to_string())
                    .is_some_and(|date| date <= cutoff)
            })
            .max_by_key(|(version, release)| (!release.is_deprecated(), version.clone()))
    }

    /// Returns the version that `package` asks for.
    pub(super) fn pick(&self, package: &NpmPackage) -> Result<(Version, &Release)> {
        let wanted = package.wanted().unwrap_or("*");
        let picked = match wanted.parse::<Range>() {
            Ok(range) => self.best_in(&range, wanted),
            Err(_) => self.tagged(wanted),
        };
        picked.ok_or_else(|| self.no_such_version(package.name(), wanted))
    }

    fn tagged(&self, tag: &str) -> Option<(Version, &Release)> {
        let version = self.tags.get(tag)?;
        Some((version.parse().ok()?, self.versions.get(version)?))
    }

    /// Prefers the version tagged `latest`, and then the highest that is not deprecated.
    fn best_in(&self, range: &Range, wanted: &str) -> Option<(Version, &Release)> {
        let latest = self.tagged("latest");
        if let Some((version, release)) = &latest
            && (wanted == "*" || range.satisfies(version))
            && !release.is_deprecated()
        {
            return latest;
        }
        self.releases()
            .filter(|(version, _)| range.satisfies(version))
            .max_by_key(|(version, release)| (!release.is_deprecated(), version.clone()))
    }

    fn releases(&self) -> impl Iterator<Item = (Version, &Release)> {
        self.versions
            .iter()
            .filter_map(|(version, release)| Some((version.parse().ok()?, release)))
    }

    fn no_such_version(&self, name: &str, wanted: &str) -> Error {
        if self.versions.is_empty() {
            return Error::not_found(
                format!("`npm:{name}` has no versions"),
                "it may have been unpublished; check its name",
            );
        }
        let versions = self.releases().map(|(version, _)| version).sorted().rev();
        let newest = versions.take(VERSIONS_IN_HINT).join(", ");
        let tags = self.tags.keys().join(", ");
        Error::not_found(
            format!("`npm:{name}` has no version that matches `{wanted}`"),
            format!("its newest versions are {newest}, and its tags are {tags:.200}"),
        )
    }
}
