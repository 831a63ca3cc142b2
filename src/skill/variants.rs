//! Says where a skill's tree keeps the variants that its author has built for single agents.
//!
//! The tree's root is the generic skill. `.skillstow-variants/NAME/` has the files that differ in
//! the variant `NAME`, and `.skillstow-variants/NAME.without/` has an empty file for each that the
//! variant lacks. All variants are thus scanned, reviewed, pinned and revoked as one version.

use crate::object::{Tree, TreePath};
use crate::util::name::slug_type;

pub(crate) const VARIANTS_FOLDER: &str = ".skillstow-variants";
const WITHOUT: &str = ".without";

slug_type! {
    /// The name of a variant, which is that of the agent's folder without its dot, such as `claude`.
    pub(crate) VariantName, "variant name"
}

impl VariantName {
    /// The name of the variant for no agent in particular, after the shared folder `.agents`.
    pub(crate) fn generic() -> Self {
        Self("agents".into())
    }
}

/// Whether the skill whose top folder is `root` has variants.
pub(crate) fn holds_variants(root: &Tree) -> bool {
    root.entries
        .keys()
        .any(|name| name.as_bytes() == VARIANTS_FOLDER.as_bytes())
}

/// A path in the variants' folder, taken apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct VariantFile {
    pub(crate) variant: VariantName,
    /// The file's path in a copy of the variant.
    pub(crate) path: TreePath,
    /// Whether this only marks that the variant lacks the file.
    pub(crate) is_absent: bool,
}

impl VariantFile {
    /// Reads a path of a skill's tree. Returns `None` if it belongs to the generic skill.
    pub(crate) fn at(stored: &TreePath) -> Option<Self> {
        if !stored.as_bytes().starts_with(VARIANTS_FOLDER.as_bytes()) {
            return None;
        }
        let mut names = stored.names();
        if names.next()?.as_bytes() != VARIANTS_FOLDER.as_bytes() {
            return None;
        }
        let folder = names.next()?.to_string();
        let without = folder.strip_suffix(WITHOUT);
        let path = stored.without_first().without_first();
        if path.is_root() {
            return None;
        }
        Some(Self {
            variant: without.unwrap_or(&folder).parse().ok()?,
            path,
            is_absent: without.is_some(),
        })
    }

    /// Returns the path in the skill's tree. This is the inverse of [`Self::at`].
    pub(crate) fn stored_path(&self) -> TreePath {
        let ending = if self.is_absent { WITHOUT } else { "" };
        TreePath::parse(format!("{VARIANTS_FOLDER}/{}{ending}", self.variant))
            .unwrap_or_default()
            .join_path(&self.path)
    }
}

/// Returns the path that a file of a skill's tree has in the copies that get it.
pub(crate) fn path_in_copies(stored: &TreePath) -> TreePath {
    match VariantFile::at(stored) {
        Some(file) => file.path,
        None => stored.clone(),
    }
}
