//! Skill ids, and how one is derived for a skill that is new to the catalog.

use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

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
    /// folder's name, in Latin letters. Returns `None` if neither gives an id.
    pub(crate) fn from_names(declared: Option<&str>, folder: &str) -> Option<Self> {
        if let Some(id) = declared.and_then(|name| name.parse().ok()) {
            return Some(id);
        }
        match transliterate(folder) {
            Some(latin) => Self::from_ascii_of(&latin),
            None => Self::from_ascii_of(folder),
        }
    }

    /// Makes an id of only those letters and digits of `name` that are ASCII, accents aside.
    pub(crate) fn from_ascii_of(name: &str) -> Option<Self> {
        slugify(name, MAX_LENGTH).parse().ok()
    }

    /// Appends a short hash of `name`, which tells apart names that sound alike.
    pub(crate) fn with_hash_of(&self, name: &str) -> Self {
        let composed: String = name.nfc().collect();
        self.with_suffix(&blake3::hash(composed.as_bytes()).to_hex()[..4])
    }

    /// Makes an id from the content of a skill that has no usable name.
    pub(crate) fn from_tree(tree: TreeId) -> Self {
        Self(format!("skill-{tree:.8}").into())
    }

    /// Appends `number` to this id, which is shortened if necessary.
    pub(crate) fn numbered(&self, number: usize) -> Self {
        self.with_suffix(&number.to_string())
    }

    fn with_suffix(&self, suffix: &str) -> Self {
        let stem = slugify(&self.0, MAX_LENGTH - suffix.len() - 1);
        Self(format!("{stem}-{suffix}").into())
    }
}

/// Spells `name` in Latin letters. Returns `None` if it has no other letters or digits.
pub(crate) fn transliterate(name: &str) -> Option<String> {
    let is_foreign = |c: char| c.is_alphanumeric() && !c.is_ascii() && !is_combining_mark(c);
    if !name.nfkd().any(is_foreign) {
        return None;
    }
    let mut words = String::new();
    for c in name.nfkc() {
        let is_letter = c.is_alphanumeric() || is_combining_mark(c);
        words.push(if is_letter { c } else { ' ' });
    }
    // Apostrophes stand for signs that have no letter, and must not split a word.
    Some(deunicode::deunicode_with_tofu(&words, "").replace(['\'', '`'], ""))
}
