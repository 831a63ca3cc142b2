//! Edits JSON that people and other programs also write. Only the bytes of the edited value change.

mod emptied;
mod layout;
mod settings_file;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use jsonc_parser::common::Ranged as _;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ast, parse_to_ast};
use regex::{Captures, Regex};
use serde_json::{Value, json};

pub(crate) use self::emptied::{Keys, note_made, without_emptied};
use self::layout::{Layout, Splice};
pub(crate) use self::settings_file::{JsonFile, malformed};

/// The way from the top of a document to one value.
#[derive(Clone, Debug, Default)]
pub(crate) struct JsonPath(Vec<Step>);

#[derive(Clone, Debug)]
enum Step {
    Key(String),
    Index(usize),
}

impl JsonPath {
    pub(crate) fn of(keys: &[impl AsRef<str>]) -> Self {
        Self(Vec::from_iter(
            keys.iter().map(|key| Step::Key(key.as_ref().into())),
        ))
    }

    pub(crate) fn key(&self, key: &str) -> Self {
        Self([&self.0[..], &[Step::Key(key.into())]].concat())
    }

    pub(crate) fn index(&self, index: usize) -> Self {
        Self([&self.0[..], &[Step::Index(index)]].concat())
    }
}

/// A value on the way to an edit is not of the kind that the edit needs.
#[derive(Debug)]
pub(crate) struct WrongKind {
    /// The key of that value.
    key: String,
    expected: &'static str,
}

impl WrongKind {
    fn at(steps: &[Step], expected: &'static str) -> Self {
        let key = match steps.last() {
            Some(Step::Key(key)) => key.clone(),
            Some(Step::Index(index)) => index.to_string(),
            None => "top level".into(),
        };
        Self { key, expected }
    }
}

/// A document of valid JSON, which may have comments and trailing commas, or no value at all.
pub(crate) struct JsonText {
    text: String,
    /// The same text as it is parsed, with every token at the same offset.
    parsable: String,
}

impl JsonText {
    /// Accepts JSON with comments and trailing commas. The error says what is wrong with the text.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        Self::parse_with(text, &options)
    }

    /// Like [`Self::parse`], but also takes keys without quotes, and strings in single quotes.
    fn parse_json5(text: &str) -> Result<Self, String> {
        let options = ParseOptions {
            allow_missing_commas: false,
            ..ParseOptions::default()
        };
        Self::parse_with(text, &options)
    }

    fn parse_with(text: &str, options: &ParseOptions) -> Result<Self, String> {
        let parsable = without_lone_surrogates(text);
        match parse_to_ast(&parsable, &CollectOptions::default(), options).map(drop) {
            Ok(()) => Ok(Self {
                text: text.into(),
                parsable,
            }),
            Err(error) => Err(format!("line {}: {}", error.line_display(), error.kind())),
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn get(&self, path: &JsonPath) -> Option<Value> {
        let (root, _) = self.syntax();
        Some(find(&root?, &path.0)?.clone().into())
    }

    /// Sets a value, and creates the objects on the way if need be. A value that is equal already
    /// keeps its text.
    pub(crate) fn set(&mut self, path: &JsonPath, value: &Value) -> Result<(), WrongKind> {
        let (root, layout) = self.syntax();
        let steps = &path.0[..];
        let Some(root) = root else {
            let splices = layout.add_root(&nested(steps, 0, value)?);
            self.apply(splices);
            return Ok(());
        };

        let mut node = &root;
        for (depth, step) in steps.iter().enumerate() {
            if let Some(child) = child(node, step) {
                node = child;
                continue;
            }
            let (ast::Value::Object(_), Step::Key(key)) = (node, step) else {
                return Err(WrongKind::at(&steps[..depth], "an object"));
            };
            let splices = layout.append(node, Some(key), &nested(steps, depth + 1, value)?);
            self.apply(splices);
            return Ok(());
        }
        if Value::from(node.clone()) != *value {
            let splices = layout.replace(node, value);
            self.apply(splices);
        }
        Ok(())
    }

    /// Appends to a list, which is created if need be.
    pub(crate) fn push(&mut self, path: &JsonPath, value: &Value) -> Result<(), WrongKind> {
        let (root, layout) = self.syntax();
        match root.as_ref().and_then(|root| find(root, &path.0)) {
            Some(list @ ast::Value::Array(_)) => {
                let splices = layout.append(list, None, value);
                self.apply(splices);
                Ok(())
            }
            Some(_) => Err(WrongKind::at(&path.0, "a list")),
            None => self.set(path, &json!([value])),
        }
    }

    /// Removes a value with its key, and returns whether it was there.
    pub(crate) fn remove(&mut self, path: &JsonPath) -> bool {
        let (root, layout) = self.syntax();
        let splices = path.0.split_last().and_then(|(last, parents)| {
            let parent = find(root.as_ref()?, parents)?;
            Some(layout.remove(parent, position(parent, last)?))
        });
        let Some(splices) = splices else {
            return false;
        };
        self.apply(splices);
        true
    }

    /// Whether the value is an object or a list that holds nothing, not even a comment.
    fn is_bare(&self, path: &JsonPath) -> bool {
        let (root, _) = self.syntax();
        let Some(node) = root.as_ref().and_then(|root| find(root, &path.0)) else {
            return false;
        };
        let text = self.text[node.start()..node.end()].replace(char::is_whitespace, "");
        matches!(text.as_str(), "{}" | "[]")
    }

    fn syntax(&self) -> (Option<ast::Value<'_>>, Layout<'_>) {
        let collect = CollectOptions {
            comments: CommentCollectionStrategy::AsTokens,
            tokens: true,
        };
        // The text was parsed when it was read, and each edit keeps it valid.
        let (root, tokens) = match parse_to_ast(&self.parsable, &collect, &ParseOptions::default())
        {
            Ok(parsed) => (parsed.value, parsed.tokens.unwrap_or_default()),
            Err(_) => (None, Vec::new()),
        };
        (root, Layout::new(&self.text, tokens))
    }

    /// Makes `splices`, which are in the order of the text.
    fn apply(&mut self, splices: Vec<Splice>) {
        for splice in splices.into_iter().rev() {
            self.text.replace_range(splice.range.clone(), &splice.text);
            self.parsable.replace_range(splice.range, &splice.text);
        }
    }
}

/// Puts another escape of the same length in place of each lone half of a surrogate pair. Node.js writes
/// one for a string that was cut within an emoji, and the parser would refuse that.
fn without_lone_surrogates(text: &str) -> String {
    static ESCAPE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f][0-9a-f]{2})")
    });
    let Ok(escape) = &*ESCAPE else {
        return text.into();
    };
    let replace = |found: &Captures<'_>| match found.get(1) {
        Some(_) => r"\ufffd".to_owned(),
        None => found[0].to_owned(),
    };
    escape.replace_all(text, replace).into_owned()
}

fn find<'n, 't>(root: &'n ast::Value<'t>, steps: &[Step]) -> Option<&'n ast::Value<'t>> {
    steps.iter().try_fold(root, child)
}

fn child<'n, 't>(parent: &'n ast::Value<'t>, step: &Step) -> Option<&'n ast::Value<'t>> {
    let index = position(parent, step)?;
    match parent {
        ast::Value::Object(object) => Some(&object.properties[index].value),
        ast::Value::Array(list) => Some(&list.elements[index]),
        _ => None,
    }
}

/// Returns the index of the member that `step` names. Of two equal keys, readers take the last.
fn position(parent: &ast::Value<'_>, step: &Step) -> Option<usize> {
    match (parent, step) {
        (ast::Value::Object(object), Step::Key(key)) => object
            .properties
            .iter()
            .rposition(|property| property.name.as_str() == key),
        (ast::Value::Array(list), Step::Index(index)) if *index < list.elements.len() => {
            Some(*index)
        }
        _ => None,
    }
}

/// Wraps `value` in an object for each of `steps` from `start` on.
fn nested(steps: &[Step], start: usize, value: &Value) -> Result<Value, WrongKind> {
    let mut value = value.clone();
    for depth in (start..steps.len()).rev() {
        let Step::Key(key) = &steps[depth] else {
            return Err(WrongKind::at(&steps[..depth], "a list"));
        };
        value = json!({ key: value });
    }
    Ok(value)
}
