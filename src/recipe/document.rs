//! Edits a project's JSON or TOML file for a recipe. Lines that do not change keep their bytes.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lines::Lines;
use crate::util::editor::Editor;
use crate::util::encoding::without_bom;
use crate::util::error::Result;
use crate::util::jsonc::JsonText;
use crate::util::text::one_line;
use crate::util::toml;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Format {
    Json,
    Toml,
}

impl Format {
    /// Parses `text` into a value. The error says what is wrong with it.
    pub(super) fn read(self, text: &str) -> Result<Value, String> {
        Document::read(self, text.as_bytes()).map(|document| document.value())
    }
}

/// An [`Editor`], and the file that it was read from.
pub(super) struct Document {
    original: Lines,
    editor: Editor,
}

impl Document {
    /// Parses a file. The error says what is wrong with it.
    pub(super) fn read(format: Format, bytes: &[u8]) -> Result<Self, String> {
        let (Ok(text), Some(original)) = (std::str::from_utf8(bytes), Lines::read(bytes)) else {
            return Err("it is not UTF-8 text".into());
        };
        let text = without_bom(text).replace("\r\n", "\n");
        let editor = match format {
            Format::Json => Editor::Json(JsonText::parse(&text)?),
            Format::Toml => Editor::Toml(toml::parse(&text).map_err(|error| {
                format!("line {}: {}", error.line, one_line(&error.message, 200))
            })?),
        };
        Ok(Self { original, editor })
    }

    pub(super) fn into_bytes(mut self) -> Vec<u8> {
        let text = match &self.editor {
            Editor::Json(json) => json.as_str().into(),
            Editor::Toml(document) => document.to_string(),
        };
        if let Some(new) = Lines::read(text.as_bytes()) {
            self.original.replace_preserving_bytes(&new);
        }
        self.original.into_bytes()
    }
}

impl Deref for Document {
    type Target = Editor;

    fn deref(&self) -> &Editor {
        &self.editor
    }
}

impl DerefMut for Document {
    fn deref_mut(&mut self) -> &mut Editor {
        &mut self.editor
    }
}
