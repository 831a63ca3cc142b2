//! Edits the settings that let an agent read folders outside its workspace. Stubs and served skills
//! point into the home's `copies`, which some agents refuse to read, and others ask about each time.

use std::path::{Path, PathBuf};

use crate::platform::conventions::PathText as _;
use crate::util::error::{Error, Result};
use crate::util::jsonc::{JsonFile, JsonPath};

/// The form that the permission has in an agent's settings.
#[derive(Clone, Copy)]
pub(super) enum ReadAccess {
    /// A rule under `permissions.allow`.
    ClaudeCode,
    /// A folder under `context.includeDirectories`.
    Gemini,
    /// A pattern under `permission.external_directory`.
    OpenCode,
}

/// Where the permission is in an agent's settings.
struct SettingKey {
    table: &'static str,
    key: &'static str,
}

impl ReadAccess {
    /// Returns the settings `text` with permission to read `folders`.
    pub(super) fn grant(self, path: &Path, text: &str, folders: &[PathBuf]) -> Result<String> {
        let mut file = JsonFile::parse(path, text)?;
        let SettingKey { table, key } = self.setting();
        if matches!(self, Self::OpenCode) {
            // One word in place of a table is the user's rule for all folders.
            let word_at =
                |keys: &[&str]| file.get(&JsonPath::of(keys))?.as_str().map(str::to_owned);
            match word_at(&[table])
                .or_else(|| word_at(&[table, key]))
                .as_deref()
            {
                None => {}
                Some("allow") => return Ok(text.into()),
                Some(word) => {
                    return Err(Error::invalid(
                        format!(
                            "`{}` says `{word}` for every folder outside the workspace",
                            path.with_slashes()
                        ),
                        format!(
                            r#"write that as `"{table}": {{"{key}": {{"*": "{word}"}}}}`, and run the command again"#
                        ),
                    ));
                }
            }
        }
        for entry in folders.iter().map(|folder| self.entry_for(folder)) {
            if self.find(&file, &entry).is_some() {
                continue;
            }
            let setting = JsonPath::of(&[table, key]);
            match self {
                Self::OpenCode => file.set(&setting.key(&entry), &"allow".into())?,
                Self::ClaudeCode | Self::Gemini => file.push(&setting, &entry.into())?,
            }
        }
        file.into_text()
    }

    /// Returns the settings `text` without what [`Self::grant`] adds.
    pub(super) fn revoke(self, path: &Path, text: &str, folders: &[PathBuf]) -> Result<String> {
        let mut file = JsonFile::parse(path, text)?;
        for (index, folder) in folders.iter().enumerate() {
            match self.find(&file, &self.entry_for(folder)) {
                Some(entry) => file.remove(&entry),
                // Only the first folder is this home's own. Without its entry, the others are
                // someone else's.
                None if index == 0 => break,
                None => {}
            }
        }
        file.into_text()
    }

    fn setting(self) -> SettingKey {
        match self {
            Self::ClaudeCode => SettingKey {
                table: "permissions",
                key: "allow",
            },
            Self::Gemini => SettingKey {
                table: "context",
                key: "includeDirectories",
            },
            Self::OpenCode => SettingKey {
                table: "permission",
                key: "external_directory",
            },
        }
    }

    fn entry_for(self, folder: &Path) -> String {
        match self {
            // This spelling differs from the one that people write, so that theirs is never removed.
            Self::ClaudeCode => claude_code_rule(folder).replace("/**)", "/*/**)"),
            Self::Gemini => folder.with_slashes(),
            Self::OpenCode => format!("{}/*", folder.with_slashes()),
        }
    }

    fn find(self, file: &JsonFile<'_>, entry: &str) -> Option<JsonPath> {
        let SettingKey { table, key } = self.setting();
        let setting = JsonPath::of(&[table, key]);
        if matches!(self, Self::OpenCode) {
            let place = setting.key(entry);
            return file.get(&place).is_some().then_some(place);
        }
        let items = file.elements(&setting);
        Some(setting.index(items.iter().position(|item| item == entry)?))
    }
}

/// Returns Claude Code's rule that allows reading all of `folder`. Patterns are those of `.gitignore`,
/// with `//` for an absolute path. On Windows `C:\x` is written `//c/x`.
pub(crate) fn claude_code_rule(folder: &Path) -> String {
    let mut pattern = String::new();
    let mut path = folder.with_slashes();
    if let Some((drive, rest)) = path.split_once(':')
        && !path.starts_with('/')
    {
        path = format!("/{}{rest}", drive.to_lowercase());
    }
    for character in path.chars() {
        if "\\[]*?".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    format!("Read(/{pattern}/**)")
}
