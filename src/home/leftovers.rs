//! Gives an agent's settings back as they were, once our entries have been taken out.
//!
//! By then, the objects and lists that we made look the same as empty ones that the user had, and
//! the spaces within theirs are gone. So a note is kept from the edit that put the entries in. It is
//! a cache: without it, empty objects and lists stay, which does no harm. It is saved while the edit
//! is planned, so it may also tell of an edit that was then declined.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Home;
use crate::object::BlobId;
use crate::store::Cache;
use crate::util::diff::Diff;
use crate::util::jsonc::{Keys, note_made, without_emptied};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Note {
    /// The objects and lists that were made for our entries. No keys at all stand for the file.
    made: BTreeSet<Keys>,
    /// The text as the user last left it. The store has that for `undo`.
    original: Option<BlobId>,
    /// The texts that our edits alone have made of the original.
    edited: BTreeSet<BlobId>,
}

/// Returns the text of the settings at `path` after `edit`, without what we made and no longer use.
/// Returns `None` if that is the file itself.
pub(crate) fn without_leftovers(home: &Home, path: &Path, edit: Diff<&str>) -> Option<String> {
    if edit.before == edit.after {
        return Some(edit.after.into());
    }
    let digest = blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex();
    let name = format!("made-settings-v1-{digest:.32}");
    let cache = Cache::<Note>::in_home(home.store.layout(), &name);
    let known = cache.load().unwrap_or_default();

    let mut note = known.clone();
    note_made(edit, &mut note.made);
    if !path.exists() {
        note.made.insert(Keys::new());
    } else if edit.before.trim().is_empty() {
        note.made.remove(&Keys::new());
    }
    let text = without_emptied(edit, &note.made);
    if text.is_empty() && note.made.contains(&Keys::new()) {
        return None;
    }

    let before = BlobId::of(edit.before.as_bytes());
    if !note.edited.contains(&before) {
        note.original = Some(before);
        note.edited.clear();
    } else if let Some(original) = note.original_text(home)
        && says_the_same(&original, &text)
    {
        return Some(original);
    }
    note.edited.insert(BlobId::of(text.as_bytes()));
    if note != known {
        cache.save(&note);
    }
    Some(text)
}

impl Note {
    fn original_text(&self, home: &Home) -> Option<String> {
        home.store.load_packs().ok()?;
        String::from_utf8(home.store.blob(self.original?).ok()?).ok()
    }
}

/// Whether `edited` differs from `original` only in spaces, or in an empty object where the original
/// had no value at all.
fn says_the_same(original: &str, edited: &str) -> bool {
    let original = original.replace(char::is_whitespace, "");
    let edited = edited.replace(char::is_whitespace, "");
    edited == original || edited.strip_suffix("{}") == Some(&original)
}
