//! An agent's settings file, whose errors name the file and say that it was left alone.

use std::path::Path;

use serde_json::Value;

use super::{JsonPath, JsonText, Step, WrongKind};
use crate::platform::conventions::PathText as _;
use crate::util::encoding::{split_bom, without_bom};
use crate::util::error::{Error, Result};

/// Returns the error for someone else's file that cannot be understood, and so is not edited.
pub(crate) fn malformed(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("`{}` was left as it is: {cause}", path.with_slashes()),
        "correct that file, then run the command again",
    )
}

/// A file whose top level is an object. An empty file counts as an empty object.
pub(crate) struct JsonFile<'a> {
    path: &'a Path,
    original: &'a str,
    json: JsonText,
}

impl<'a> JsonFile<'a> {
    pub(crate) fn parse(path: &'a Path, text: &'a str) -> Result<Self> {
        Self::new(path, text, JsonText::parse(without_bom(text)))
    }

    /// Like [`Self::parse`], but also takes keys without quotes, and strings in single quotes.
    pub(crate) fn parse_json5(path: &'a Path, text: &'a str) -> Result<Self> {
        Self::new(path, text, JsonText::parse_json5(without_bom(text)))
    }

    fn new(path: &'a Path, original: &'a str, parsed: Result<JsonText, String>) -> Result<Self> {
        let json = parsed.map_err(|cause| malformed(path, cause))?;
        let root = json.get(&JsonPath::default());
        if root.is_some_and(|root| !root.is_object()) {
            return Err(malformed(path, "line 1: it is not a JSON object"));
        }
        Ok(Self {
            path,
            original,
            json,
        })
    }

    pub(crate) fn get(&self, place: &JsonPath) -> Option<Value> {
        self.json.get(place)
    }

    /// Returns the elements of a list, and none for anything else.
    pub(crate) fn elements(&self, place: &JsonPath) -> Vec<Value> {
        match self.get(place) {
            Some(Value::Array(elements)) => elements,
            _ => Vec::new(),
        }
    }

    pub(crate) fn set(&mut self, place: &JsonPath, value: &Value) -> Result<()> {
        let result = self.json.set(place, value);
        result.map_err(|wrong| self.error(&wrong))
    }

    pub(crate) fn push(&mut self, list: &JsonPath, value: &Value) -> Result<()> {
        let result = self.json.push(list, value);
        result.map_err(|wrong| self.error(&wrong))
    }

    /// Removes a value, and any other that has the same key.
    pub(crate) fn remove(&mut self, place: &JsonPath) {
        let is_keyed = matches!(place.0.last(), Some(Step::Key(_)));
        while self.json.remove(place) && is_keyed {}
    }

    /// Returns the edited text. It is parsed again, so that no fault of an edit can reach the file.
    pub(crate) fn into_text(self) -> Result<String> {
        let text = self.json.as_str();
        if JsonText::parse_json5(text).is_err() {
            return Err(malformed(self.path, "it is laid out too unusually to edit"));
        }
        let (bom, _) = split_bom(self.original);
        Ok(format!("{bom}{text}"))
    }

    fn error(&self, WrongKind { key, expected }: &WrongKind) -> Error {
        malformed(self.path, format_args!("its `{key}` is not {expected}"))
    }
}
