//! What makes a folder a skill: its id, its `SKILL.md`, and what is odd about it.

mod caveat;
mod examine;
mod fields;
mod finding;
pub(crate) mod fix;
mod frontmatter;
mod lenient;
pub(crate) mod license;
pub(crate) mod license_texts;
pub(crate) mod links;
pub(crate) mod references;
mod requests;
mod role;
pub(crate) mod rules;
mod scan;
pub(crate) mod secrets;
pub(crate) mod strict;
mod summary;
#[cfg(test)]
mod tests;

pub(crate) use examine::{Examiner, Report, is_script};
pub(crate) use fields::Requirements;
pub use finding::{Finding, Severity};
pub(crate) use frontmatter::{Frontmatter, MAX_MANIFEST_READ, key_span, read_yaml};
pub(crate) use license::{License, LicenseClass};
pub(crate) use requests::Requests;
pub(crate) use role::SkillRole;
pub(crate) use rules::Rule;
pub(crate) use summary::Summary;

use crate::object::{BlobId, Name, Tree, TreeId};
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::name::{MAX_LENGTH, slug_type, slugify};

pub(crate) const MANIFEST: &str = "SKILL.md";
/// The id of a generated router, unless a skill has it.
pub(crate) const ROUTER: &str = "skill-router";

slug_type! {
    /// A skill's name in the catalog, and the name of its folder in every target.
    pub SkillId, "skill id"
}

impl SkillId {
    /// The frontmatter's name if it is a valid id, or else a slug of the folder's name.
    pub(crate) fn from_names(declared: Option<&str>, folder: &str) -> Option<Self> {
        declared
            .and_then(|name| name.parse().ok())
            .or_else(|| slugify(folder, MAX_LENGTH).parse().ok())
    }

    /// The id of a skill that has no usable name at all.
    pub(crate) fn from_tree(tree: TreeId) -> Self {
        Self(format!("skill-{tree:.8}").into())
    }

    /// This id with a number at its end.
    pub(crate) fn numbered(&self, number: usize) -> Self {
        let suffix = format!("-{number}");
        Self((slugify(&self.0, MAX_LENGTH - suffix.len()) + &suffix).into())
    }
}

pub(crate) fn is_manifest(name: &Name) -> bool {
    name.as_bytes().eq_ignore_ascii_case(MANIFEST.as_bytes())
}

/// The name and content of a stored skill's `SKILL.md`, in whatever letter case it has.
pub(crate) fn manifest_of(tree: &Tree) -> Option<(&Name, BlobId)> {
    let mut manifests = tree.entries.iter().filter(|(name, _)| is_manifest(name));
    manifests.find_map(|(name, node)| Some((name, node.as_file()?.0)))
}

/// The bytes of a stored skill's `SKILL.md`, which are none if it has none.
pub(crate) fn manifest_bytes(store: &Store, tree: TreeId) -> Result<Vec<u8>> {
    manifest_of(&store.tree(tree)?).map_or(Ok(Vec::new()), |(_, blob)| store.blob(blob))
}

/// The `metadata` of a `SKILL.md`.
pub(crate) fn metadata(manifest: &[u8]) -> serde_json::Value {
    let text = Text::decode(manifest);
    fields::Fields::new(&text.text, Frontmatter::parse(&text).span)
        .get("metadata")
        .unwrap_or_default()
}

/// A key of a `SKILL.md`'s frontmatter, if it is text.
pub(crate) fn field_text(manifest: &str, key: &str) -> Option<String> {
    let text = Text::decode(manifest.as_bytes());
    fields::Fields::new(&text.text, Frontmatter::parse(&text).span).text(key)
}

/// Returns the description of a stored skill with any secret in it masked. It is empty if there is none.
pub(crate) fn description(store: &Store, tree: TreeId) -> Result<String> {
    let bytes = manifest_bytes(store, tree)?;
    let description = Frontmatter::parse(&Text::decode(&bytes)).description.unwrap_or_default();
    Ok(secrets::redact(&description).into_owned())
}
