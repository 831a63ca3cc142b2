//! Making a skill's text point at its files, for an agent that reads it away from them.

use std::path::Path;

use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::skill::{MANIFEST, SkillId, links};
use crate::store::Files;

/// The variables that agents replace by a skill's folder when they load the skill themselves.
const OWN_FOLDER: [&str; 2] = ["{baseDir}", "${CLAUDE_SKILL_DIR}"];

/// What `{{NAME}}` may stand for.
pub(crate) struct Placeholders<'a> {
    pub(crate) workspace: &'a Path,
    pub(crate) home: Option<&'a Path>,
    /// Returns the folder of another skill, if the agent may have that skill.
    pub(crate) sibling: &'a dyn Fn(&SkillId) -> Option<String>,
}

impl Placeholders<'_> {
    fn value(&self, name: &str, folder: &str) -> Option<String> {
        match name {
            "SKILL_DIR" => Some(folder.into()),
            "OUTPUT_DIR" | "AGENT_STATE_DIR" => Some(self.workspace.with_slashes()),
            "HOME" => Some(self.home?.with_slashes()),
            _ => (self.sibling)(&name.strip_prefix("SKILL_DIR:")?.parse().ok()?),
        }
    }

    /// Replaces the placeholders in `text`. It makes one pass, so that no value is read as a
    /// placeholder in turn.
    fn fill(&self, text: &str, folder: &str) -> String {
        let mut pieces = text.split("{{");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            if let Some((name, rest)) = piece.split_once("}}")
                && let Some(value) = self.value(name, folder)
            {
                filled += &value;
                filled += rest;
            } else {
                filled += "{{";
                filled += piece;
            }
        }
        filled
    }
}

/// Returns `body` with absolute paths for its links to `files`, which are in `folder`, and with its
/// placeholders filled in.
pub(crate) fn resolve(
    body: &str,
    folder: &Path,
    files: &Files,
    placeholders: Option<&Placeholders<'_>>,
) -> String {
    let manifest = TreePath::parse(MANIFEST).unwrap_or_default();
    let mut text = links::rewrite(&manifest, body, |link| {
        let path = link
            .inside
            .filter(|path| files.keys().any(|file| path.contains(file)))?;
        Some(format!(
            "{}{}",
            folder.join(path).with_slashes(),
            link.suffix
        ))
    });
    let folder = folder.with_slashes();
    for token in OWN_FOLDER {
        text = text.replace(token, &folder);
    }
    match placeholders {
        Some(placeholders) => placeholders.fill(&text, &folder),
        None => text,
    }
}
