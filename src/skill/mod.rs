//! What makes a folder a skill: its id, its `SKILL.md`, and what is odd about it.

mod finding;
mod frontmatter;
mod lenient;
pub(crate) mod references;
#[cfg(test)]
mod tests;

pub use finding::{Finding, Severity};
pub(crate) use frontmatter::{Frontmatter, MAX_MANIFEST_READ, Text, key_span};

use crate::base::error::Result;
use crate::base::name::{MAX_LENGTH, slug_type, slugify};
use crate::object::{BlobId, Name, Tree, TreeId};
use crate::store::Store;

pub(crate) const MANIFEST: &str = "SKILL.md";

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
        Self(format!("skill-{tree:.8}"))
    }

    /// This id with a number at its end.
    pub(crate) fn numbered(&self, number: usize) -> Self {
        let suffix = format!("-{number}");
        Self(slugify(&self.0, MAX_LENGTH - suffix.len()) + &suffix)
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

/// The description of a stored skill, or nothing if it has none.
pub(crate) fn description(store: &Store, tree: TreeId) -> Result<String> {
    let Some((_, blob)) = manifest_of(&store.tree(tree)?) else { return Ok(String::new()) };
    Ok(Frontmatter::parse(&Text::decode(&store.blob(blob)?)).description.unwrap_or_default())
}
