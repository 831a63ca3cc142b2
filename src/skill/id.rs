//! Skill ids, and how one is derived for a skill that is new to the catalog.

use crate::object::TreeId;
use crate::util::name::{MAX_LENGTH, slug_type, slugify};

/// The id of a generated router, unless a skill already has it.
pub(crate) const ROUTER: &str = "skill-router";

slug_type! {
    /// A skill's name in the catalog, and the name of its folder in every target.
    pub SkillId, "skill id"
}

impl SkillId {
    /// Returns the name that the frontmatter declares if it is a valid id, or else a slug of the
    /// folder's name. Returns `None` if neither gives an id.
    pub(crate) fn from_names(declared: Option<&str>, folder: &str) -> Option<Self> {
        declared
            .and_then(|name| name.parse().ok())
            .or_else(|| slugify(folder, MAX_LENGTH).parse().ok())
    }

    /// Makes an id from the content of a skill that has no usable name.
    pub(crate) fn from_tree(tree: TreeId) -> Self {
        Self(format!("skill-{tree:.8}").into())
    }

    /// Appends `number` to this id, which is shortened if necessary.
    pub(crate) fn numbered(&self, number: usize) -> Self {
        let suffix = format!("-{number}");
        Self((slugify(&self.0, MAX_LENGTH - suffix.len()) + &suffix).into())
    }
}
