//! Editing other programs' JSON, keeping its comments, order and byte-order mark.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::error::{Error, Result};

/// The parser recurses.
const MAX_DEPTH: usize = 128;

/// An error for a file that is somebody else's, and is not understood.
pub(crate) fn malformed(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("`{}` was left as it is: {cause}", path.display()),
        "correct that file, then run the command again",
    )
}

/// The error says what is wrong with it.
pub(crate) fn parse(text: &str) -> Result<CstRootNode, String> {
    let mut depth = 0_usize;
    if text.bytes().any(|byte| {
        depth = (depth + usize::from(b"[{".contains(&byte)))
            .saturating_sub(usize::from(b"]}".contains(&byte)));
        depth > MAX_DEPTH
    }) {
        return Err("it is nested too deeply".into());
    }
    // What agents read: comments and trailing commas, and nothing looser.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options)
        .map_err(|error| format!("line {}: {}", error.line_display(), error.kind()))
}

/// A file whose top level is an object. An empty one counts as such.
pub(crate) struct JsonFile<'a> {
    path: &'a Path,
    mark: &'a str,
    root: CstRootNode,
}

impl<'a> JsonFile<'a> {
    pub(crate) fn parse(path: &'a Path, text: &'a str) -> Result<Self> {
        let (mark, text) = text.split_at(if text.starts_with('\u{feff}') { 3 } else { 0 });
        let root = parse(text).map_err(|cause| malformed(path, cause))?;
        if root.value().is_some() && root.object_value().is_none() {
            return Err(malformed(path, "line 1: it is not a JSON object"));
        }
        Ok(Self { path, mark, root })
    }

    /// The value under `keys`, if there is one.
    pub(crate) fn get(&self, keys: &[&str]) -> Option<CstNode> {
        keys.iter().try_fold(self.root.value()?, |node, key| node.as_object()?.get(key)?.value())
    }

    /// The object under `keys`, made if need be.
    pub(crate) fn object(&self, keys: &[&str]) -> Result<CstObject> {
        keys.iter().try_fold(self.root.object_value_or_set(), |object, key| {
            object
                .object_value_or_create(key)
                .ok_or_else(|| malformed(self.path, format_args!("its `{key}` is not an object")))
        })
    }

    /// The list `key` in the object under `keys`, made if need be.
    pub(crate) fn list(&self, keys: &[&str], key: &str) -> Result<CstArray> {
        self.object(keys)?
            .array_value_or_create(key)
            .ok_or_else(|| malformed(self.path, format_args!("its `{key}` is not a list")))
    }

    /// Removes what is under `keys` if it holds nothing, and then each object around it likewise.
    pub(crate) fn prune(&self, keys: &[&str]) {
        let is_hollow = |node: &CstNode| {
            node.to_string().chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
                && node.to_string().matches(['{', '[']).count() == 1
        };
        for depth in (1..=keys.len()).rev() {
            self.get(&keys[..depth])
                .filter(is_hollow)
                .and_then(|node| node.parent())
                .into_iter()
                .for_each(|property| property.remove());
        }
    }

    /// Empty if the file holds nothing but an empty object.
    pub(crate) fn into_text(self) -> String {
        let text = self.root.to_string();
        if text.chars().all(|c| c.is_whitespace() || "{}".contains(c)) {
            String::new()
        } else {
            format!("{}{text}", self.mark)
        }
    }
}

/// Sets a key, leaving its text alone if it has that value already.
pub(crate) fn set(object: &CstObject, key: &str, value: &Value) {
    match object.get(key) {
        Some(known)
            if known.value().and_then(|node| node.to_serde_value()).as_ref() == Some(value) => {}
        Some(known) => known.set_value(input(value)),
        None => _ = object.append(key, input(value)),
    }
}

pub(crate) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(keys) => CstInputValue::Object(
            keys.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
