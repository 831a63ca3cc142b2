//! Making a skill's text point at its files, for an agent that reads it away from them.

use std::path::Path;

use crate::object::TreePath;
use crate::skill::{MANIFEST, SkillId, links};
use crate::store::Files;

/// What agents replace by a skill's folder when they load it themselves.
const OWN_FOLDER: [&str; 2] = ["{baseDir}", "${CLAUDE_SKILL_DIR}"];

/// What `{{NAME}}` may stand for.
pub(crate) struct Placeholders<'a> {
    pub(crate) workspace: &'a Path,
    pub(crate) home: Option<&'a Path>,
    /// The folder of another skill, if the agent may have that.
    pub(crate) sibling: &'a dyn Fn(&SkillId) -> Option<String>,
}

impl Placeholders<'_> {
    fn value(&self, name: &str, folder: &str) -> Option<String> {
        match name {
            "SKILL_DIR" => Some(folder.into()),
            "OUTPUT_DIR" | "AGENT_STATE_DIR" => Some(self.workspace.display().to_string()),
            "HOME" => Some(self.home?.display().to_string()),
            _ => (self.sibling)(&name.strip_prefix("SKILL_DIR:")?.parse().ok()?),
        }
    }

    /// In one pass, so that no value is read as a placeholder in turn.
    fn fill(&self, text: &str, folder: &str) -> String {
        let mut pieces = text.split("{{");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |filled, piece| {
            match piece
                .split_once("}}")
                .and_then(|(name, rest)| Some((self.value(name, folder)?, rest)))
            {
                Some((value, rest)) => filled + &value + rest,
                None => filled + "{{" + piece,
            }
        })
    }
}

/// `body` with absolute paths for its links to `files`, which are in `folder`.
pub(crate) fn resolve(
    body: &str,
    folder: &Path,
    files: &Files,
    placeholders: Option<&Placeholders<'_>>,
) -> String {
    let manifest = TreePath::parse(MANIFEST).unwrap_or_default();
    let linked = links::rewrite(&manifest, body, |link| {
        let path = link
            .inside
            .filter(|path| files.keys().any(|file| path.contains(file)))?;
        Some(format!("{}{}", folder.join(path).display(), link.suffix))
    });
    let folder = folder.to_string_lossy();
    let text = OWN_FOLDER
        .iter()
        .fold(linked, |text, token| text.replace(token, &folder));
    placeholders.map_or_else(
        || text.clone(),
        |placeholders| placeholders.fill(&text, &folder),
    )
}
