//! Stubs, which have a skill's frontmatter and the path of the rest, and the index of them.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::hide::POLICY_FILE;
use super::text::{frontmatter, plain};
use crate::object::{TreeId, TreePath};
use crate::skill::{MANIFEST, SkillId, Summary};
use crate::store::{Files, Store};
use crate::util::error::Result;
use crate::util::text::code;

/// How an index begins, by which it is known to be ours.
pub(crate) const INDEX_MARK: &str = "<!-- Written by skillstow. `skillstow sync` replaces it.";

/// A stub for the skill in `folder` of `files`, whose real `SKILL.md` is at `real`.
pub(crate) fn stub(
    store: &Store,
    id: &SkillId,
    summary: &Summary,
    (files, folder): (&Files, &TreePath),
    real: &Path,
) -> Result<TreeId> {
    let yaml = match &*summary.yaml {
        "" => frontmatter(id.as_str(), &format!("The skill {id}.")),
        yaml => format!("{yaml}{}", if yaml.ends_with('\n') { "" } else { "\n" }),
    };
    let mut text = format!(
        "---\n{yaml}---\n\n# {id}\n\nThis is only a pointer. Read {} and follow it. Its relative paths, and any \
         variable for the skill's folder, mean the folder of that file.\n\nIf it cannot be read, stop, and ask the user to run \
         `skillstow sync`.\n",
        code(&real.to_string_lossy())
    );
    let is_numbered =
        |(at, _): (usize, &str)| summary.body[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    if summary.body.contains("$ARGUMENTS") || summary.body.match_indices('$').any(is_numbered) {
        text += "\nWhere that file refers to its arguments, they are: $ARGUMENTS\n";
    }
    // Codex reads this from where it finds the skill.
    let policy = TreePath::parse(POLICY_FILE)?;
    let policy = files
        .get(&folder.join_path(&policy))
        .map(|node| (policy, *node));
    Ok(store.draft_files(
        [(
            TreePath::parse(MANIFEST)?,
            store.draft_file(text.as_bytes()),
        )]
        .into_iter()
        .chain(policy),
    ))
}

/// What an index says of one stub.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub(crate) id: SkillId,
    /// Empty if only people may invoke it.
    pub(crate) description: String,
    pub(crate) manifest: PathBuf,
    /// Of a library.
    pub(crate) entry_points: Vec<PathBuf>,
}

/// For agents that know no skills. `note` is for us, when we read it again.
pub(crate) fn index<'a>(skills: impl Iterator<Item = &'a Listed>, note: &str) -> String {
    let mut text = format!(
        "{INDEX_MARK} {note} -->\n\n# Skills\n\nBefore a task that one of these fits, read its file and follow it. Relative paths in \
         a file begin in that file's folder.\n\n"
    );
    for skill in
        skills.filter(|skill| !skill.description.is_empty() || !skill.entry_points.is_empty())
    {
        let _ = writeln!(
            text,
            "- **{}**: {}\n  {}",
            skill.id,
            plain(&skill.description, 1024),
            code(&skill.manifest.to_string_lossy())
        );
        skill.entry_points.iter().for_each(|path| {
            _ = writeln!(text, "  - Entry point: {}", code(&path.to_string_lossy()))
        });
    }
    text
}
