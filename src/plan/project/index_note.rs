//! The comment on the first line of a project's index of stubs, which says how the index was made.

use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::project::Project;
use crate::render::stub::INDEX_MARK;
use crate::util::error::Result;

/// What an index records about how it was made.
#[derive(Deserialize, Serialize)]
pub(super) struct IndexNote {
    /// The result of [`inputs_digest`] at that time.
    pub(super) digest: String,
    /// The read rule that was added, so that no other is ever taken out.
    pub(super) rule: Option<String>,
}

impl IndexNote {
    /// Reads the note in the text of an index. Returns `None` if it has none.
    pub(super) fn parse(index: &str) -> Option<Self> {
        let first_line = index.lines().next()?;
        let json = first_line.strip_prefix(INDEX_MARK)?.strip_suffix("-->")?;
        serde_json::from_str(json).ok()
    }

    /// Returns the note as JSON that cannot end the HTML comment around it.
    pub(super) fn encode(&self) -> Result<String> {
        let json = serde_json::to_string(self).map_err(std::io::Error::from)?;
        Ok(json.replace('>', "\\u003e"))
    }
}

/// Hashes all that a project's stubs depend on: its targets, its pins and the path of the home.
pub(super) fn inputs_digest(home: &Home, project: &Project) -> String {
    let inputs = (
        &project.file.presentations,
        &project.lock.pins,
        home.store.layout().root(),
    );
    let hash = blake3::hash(format!("{inputs:?}").as_bytes());
    format!("{:.16}", hash.to_hex())
}
