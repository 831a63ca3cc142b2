//! Edits the permission rule that lets Claude Code read the home's copies, which stubs point at.
//! Without it, Claude Code asks before each read outside the project.

use std::path::Path;

use crate::home::Home;
use crate::home::leftovers::without_leftovers;
use crate::util::diff::Diff;
use crate::util::error::Result;
use crate::util::jsonc::{JsonFile, JsonPath};

/// The keys that lead to the list of rules in Claude Code's settings.
const ALLOW_LIST: &[&str] = &["permissions", "allow"];

/// Our rule in a project's settings. Any rule other than these two is the user's, and stays.
pub(super) struct ReadRule {
    /// The rule that was added last time.
    pub(super) previous: Option<String>,
    /// The rule that should be there now.
    pub(super) wanted: Option<String>,
}

impl ReadRule {
    /// Returns the settings `text` with the wanted rule in place of the previous one.
    pub(super) fn update_in(&self, home: &Home, path: &Path, text: &str) -> Result<String> {
        self.keep_only(home, self.wanted.as_deref(), path, text)
    }

    /// Returns the settings `text` without either of our rules.
    pub(super) fn remove_from(&self, home: &Home, path: &Path, text: &str) -> Result<String> {
        self.keep_only(home, None, path, text)
    }

    /// Removes our rules other than `kept`, and adds that one if it is missing.
    fn keep_only(
        &self,
        home: &Home,
        kept: Option<&str>,
        path: &Path,
        text: &str,
    ) -> Result<String> {
        if self.previous.is_none() && self.wanted.is_none() {
            return Ok(text.into());
        }
        let mut file = JsonFile::parse(path, text)?;
        let list = JsonPath::of(ALLOW_LIST);
        let entries = file.elements(&list);
        if let Some(rule) = kept
            && !entries.contains(&rule.into())
        {
            file.push(&list, &rule.into())?;
        }
        // The last goes first, so that the indexes of the others hold.
        for (index, entry) in entries.iter().enumerate().rev() {
            if let Some(rule) = entry.as_str()
                && self.is_ours(rule)
                && kept != Some(rule)
            {
                file.remove(&list.index(index));
            }
        }
        let edited = file.into_text()?;
        match without_leftovers(home, path, Diff::new(text, &edited)) {
            // An empty text would delete the file, which is the user's.
            Some(restored) if restored.is_empty() => Ok("\n".into()),
            restored => Ok(restored.unwrap_or_default()),
        }
    }

    fn is_ours(&self, rule: &str) -> bool {
        self.previous.as_deref() == Some(rule) || self.wanted.as_deref() == Some(rule)
    }
}
