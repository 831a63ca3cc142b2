//! Remembers which objects and lists of an agent's settings were made only to hold our entries.
//!
//! Once those entries are gone, ours look the same as empty ones that the user had. The note is a
//! cache: without it they all stay, which does no harm.

use std::collections::BTreeSet;
use std::path::Path;

use super::Home;
use crate::store::Cache;
use crate::util::diff::Diff;
use crate::util::jsonc::{Keys, note_made, without_emptied};

/// Returns the text of the settings at `path` after `edit`, without what we made and no longer use.
/// It is empty if that is the whole file.
pub(crate) fn without_leftovers(home: &Home, path: &Path, edit: Diff<&str>) -> String {
    if edit.before == edit.after {
        return edit.after.into();
    }
    let digest = blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex();
    let name = format!("made-settings-v1-{digest:.32}");
    let note = Cache::<BTreeSet<Keys>>::in_home(home.store.layout(), &name);
    let known = note.load().unwrap_or_default();
    let mut made = known.clone();
    note_made(edit, &mut made);
    if !path.exists() {
        made.insert(Keys::new());
    }
    if made != known {
        note.save(&made);
    }
    without_emptied(edit, &made)
}
