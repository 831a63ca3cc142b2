//! Stubs, which have a skill's frontmatter and the path of the rest, and the index of them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::hide::POLICY_FILE;
use super::text::{frontmatter, plain};
use crate::object::{TreeId, TreePath};
use crate::platform::conventions::PathText as _;
use crate::skill::{MANIFEST, SkillId, Summary};
use crate::store::{Files, Store};
use crate::util::error::Result;
use crate::util::text::code;

/// The text with which an index begins, by which we know that we wrote it.
pub(crate) const INDEX_MARK: &str = "<!-- Written by skillstow. `skillstow sync` replaces it.";

/// Returns a stub for the skill in `folder` of `files`, whose real `SKILL.md` is at `real`.
pub(crate) fn stub(
    store: &Store,
    id: &SkillId,
    summary: &Summary,
    files: &Files,
    folder: &TreePath,
    real: &Path,
) -> Result<TreeId> {
    let mut yaml = summary.yaml.to_string();
    if yaml.is_empty() {
        yaml = frontmatter(id.as_str(), &format!("The skill {id}."));
    } else if !yaml.ends_with('\n') {
        yaml.push('\n');
    }
    let real = code(&real.with_slashes());
    let mut text = format!(
        "---\n{yaml}---\n\n\
         # {id}\n\n\
         This is only a pointer. Read {real} and follow it. Its relative paths, and any variable \
         for the skill's folder, mean the folder of that file.\n\n\
         If it cannot be read, stop, and ask the user to run `skillstow sync`.\n"
    );
    if takes_arguments(&summary.body) {
        text += "\nWhere that file refers to its arguments, they are: $ARGUMENTS\n";
    }

    let mut stub = vec![(
        TreePath::parse(MANIFEST)?,
        store.draft_file(text.as_bytes()),
    )];
    // Codex reads this from where it finds the skill.
    let policy = TreePath::parse(POLICY_FILE)?;
    if let Some(node) = files.get(&folder.join_path(&policy)) {
        stub.push((policy, *node));
    }
    Ok(store.draft_files(stub))
}

/// Whether a skill's body mentions `$ARGUMENTS`, or a numbered argument such as `$1`.
fn takes_arguments(body: &str) -> bool {
    let mut after_dollars = body.split('$').skip(1);
    after_dollars
        .any(|rest| rest.starts_with("ARGUMENTS") || rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// What an index says of one stub.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub(crate) id: SkillId,
    /// The skill's description. It is empty if only people may invoke the skill.
    pub(crate) description: String,
    pub(crate) manifest: PathBuf,
    /// The entry points, if the skill is a library.
    pub(crate) entry_points: Vec<PathBuf>,
}

/// Returns a Markdown list of `skills`, for agents that have no support for skills. `note` goes
/// into the opening comment, from which skillstow reads it back.
pub(crate) fn index<'a>(skills: impl Iterator<Item = &'a Listed>, note: &str) -> String {
    let mut text = format!(
        "{INDEX_MARK} {note} -->\n\n\
         # Skills\n\n\
         Before a task that one of these fits, read its file and follow it. Relative paths in a \
         file begin in that file's folder.\n\n"
    );
    for skill in skills {
        if skill.description.is_empty() && skill.entry_points.is_empty() {
            continue;
        }
        let description = plain(&skill.description, 1024);
        let manifest = code(&skill.manifest.with_slashes());
        text += &format!("- **{}**: {description}\n  {manifest}\n", skill.id);
        for path in &skill.entry_points {
            text += &format!("  - Entry point: {}\n", code(&path.with_slashes()));
        }
    }
    text
}
