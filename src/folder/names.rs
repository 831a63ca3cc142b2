//! Decides which file names a skill may hold, and which are left out.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization as _, is_nfc};

use crate::object::Name;
use crate::platform::conventions::why_windows_refuses;

/// The folder in a target that holds its receipt and lock.
pub(crate) const STATE_FOLDER: &str = ".skillstow";

/// The longest name that common file systems allow.
pub(super) const MAX_NAME_BYTES: usize = 255;

/// Litter is what appears in a copy merely because it was run or looked at.
const LITTER: [&str; 2] = ["__pycache__", ".DS_Store"];
const TOOL_STATE: [&str; 5] = [".git", ".hg", ".jj", ".svn", STATE_FOLDER];

pub(super) fn is_litter(name: &Name) -> bool {
    LITTER
        .iter()
        .any(|litter| litter.as_bytes() == name.as_bytes())
}

/// Whether `name` is litter or a tool's state, which no skill holds. Letter case is ignored for
/// tool state, because `.GIT` is a repository on some file systems.
pub(crate) fn is_excluded(name: &Name) -> bool {
    is_litter(name)
        || TOOL_STATE
            .iter()
            .any(|state| state.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
}

/// Returns `name` in Unicode's composed form, NFC.
pub(super) fn composed(name: &str) -> Cow<'_, str> {
    if is_nfc(name) {
        name.into()
    } else {
        name.nfc().collect::<String>().into()
    }
}

/// Returns a key that is equal for two names which macOS or Windows would take for one file.
pub(crate) fn collision_key(composed: &str) -> String {
    composed
        .trim_end_matches(['.', ' '])
        .to_uppercase()
        .to_lowercase()
}

/// Whether Windows refuses the name, or a terminal would act on it.
pub(super) fn is_unportable(name: &str) -> bool {
    why_windows_refuses(name).is_some() || name.contains(char::is_control)
}
