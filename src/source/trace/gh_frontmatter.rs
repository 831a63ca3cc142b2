//! Undoes the way in which `gh skill` rewrites the frontmatter of a skill that it installs.
//!
//! It sorts the keys, adds its own under `metadata`, drops all comments and spells each value in
//! its own way. Whatever it would not have written is the user's edit, and must be kept. In doubt
//! the copy stays as it is, since a false conflict is better than a lost edit.

use jiff::Timestamp;
use serde_json::{Map, Number, Value};

use crate::skill::{Frontmatter, read_yaml};
use crate::util::encoding::Text;

/// Gives `copy` the frontmatter and the outer blank lines of `original`, with the user's edits
/// applied. Returns `None` if that might lose an edit.
pub(super) fn restore_frontmatter(original: &[u8], copy: &[u8]) -> Option<String> {
    let original = Manifest::split(original)?;
    let copy = Manifest::split(copy)?;
    let yaml = merge_yaml(&original, &copy);

    // No edit may be lost to a spelling of YAML that `key_blocks` does not follow.
    let kept_comments = comments(&yaml);
    if !comments(&copy.yaml)
        .iter()
        .all(|comment| kept_comments.contains(comment))
        || !is_same_value(Some(&own_fields(&yaml)?.into()), Some(&copy.fields.into()))
    {
        return None;
    }

    let original_body = original.body.trim_start_matches(['\r', '\n']);
    let blank_lines = &original.body[..original.body.len() - original_body.len()];
    let mut body = copy.body.trim_start_matches(['\r', '\n']);
    if body.strip_suffix('\n') == Some(original_body) {
        body = original_body;
    }
    Some(
        [
            &original.opening,
            &yaml,
            &original.closing,
            blank_lines,
            body,
        ]
        .concat(),
    )
}

/// Returns the YAML of `original`, in which each key that the user has edited is spelled as in
/// `copy`. A comment line that the user has added stays above the key that followed it.
fn merge_yaml(original: &Manifest, copy: &Manifest) -> String {
    let original_comments = comments(&original.yaml);
    let mut comment_lines = String::new();
    let mut comments_above = Vec::new();
    for (key, block) in key_blocks(&copy.yaml) {
        if copy.fields.contains_key(key) {
            comments_above.push((key, std::mem::take(&mut comment_lines)));
        } else if block.starts_with('#') && !original_comments.contains(&block.trim_end()) {
            comment_lines.push_str(&block);
        }
    }
    let above = |key: &str| {
        let found = comments_above.iter().find(|(own_key, _)| *own_key == key);
        found.map_or("", |(_, lines)| lines.as_str())
    };

    let mut yaml = String::new();
    for (key, block) in key_blocks(&original.yaml) {
        yaml.push_str(above(key));
        if original.fields.contains_key(key) && is_edited(original, copy, key) {
            yaml.push_str(&copy.block_of(key));
        } else {
            yaml.push_str(&block);
        }
    }
    for key in copy
        .fields
        .keys()
        .filter(|key| !original.fields.contains_key(*key))
    {
        yaml.push_str(above(key));
        yaml.push_str(&copy.block_of(key));
    }
    yaml + &comment_lines
}

/// Whether the lines of `key` in `copy` are other than `gh skill` would have written them.
fn is_edited(original: &Manifest, copy: &Manifest, key: &str) -> bool {
    let Some(value) = copy.fields.get(key) else {
        return true;
    };
    let block = copy.block_of(key);
    !is_same_value(original.fields.get(key), Some(value))
        || !comments(&block).is_empty()
        || has_respelled_number(&block, value)
}

/// Returns the comments in `yaml`, each from its `#` to the end of its line.
///
/// A `#` may also be part of a string. It starts a comment if the YAML reads the same without it.
fn comments(yaml: &str) -> Vec<&str> {
    /// Each test parses the YAML again. After this many, every candidate counts as a comment.
    const MAX_TESTS: usize = 200;

    let value = read_yaml::<Value>(yaml).ok();
    let mut comments = Vec::new();
    let mut comment_end = 0;
    for (index, (start, _)) in yaml.match_indices('#').enumerate() {
        let before = &yaml[..start];
        if start < comment_end || before.ends_with(|c: char| !c.is_whitespace()) {
            continue;
        }
        let end = yaml[start..]
            .find('\n')
            .map_or(yaml.len(), |length| start + length);
        if index >= MAX_TESTS || read_yaml(&format!("{before}{}", &yaml[end..])).ok() == value {
            comments.push(yaml[start..end].trim_end());
            comment_end = end;
        }
    }
    comments
}

/// Whether `block` spells a number of its `value` in a way that `gh skill` never does, as `1.10`.
fn has_respelled_number(block: &str, value: &Value) -> bool {
    block
        .split(|c: char| c.is_whitespace() || ",[]{}".contains(c))
        .filter(|word| word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)))
        .any(|word| match read_yaml(word) {
            Ok(Value::Number(number)) => {
                contains_number(value, &number) && !is_gh_spelling(word, &number)
            }
            _ => false,
        })
}

fn contains_number(value: &Value, number: &Number) -> bool {
    match value {
        Value::Number(own) => own == number,
        Value::Array(items) => items.iter().any(|item| contains_number(item, number)),
        Value::Object(fields) => fields.values().any(|field| contains_number(field, number)),
        _ => false,
    }
}

/// Whether Go writes `number` as `word`: with the fewest digits, and with an exponent as in `1e+06`
/// if it is a very large or very small float.
fn is_gh_spelling(word: &str, number: &Number) -> bool {
    let Some(float) = number.as_f64().filter(|float| float.is_finite()) else {
        return false;
    };
    if !number.is_f64() && word == number.to_string() {
        return true;
    }
    let scientific = format!("{float:e}");
    if let Some((digits, exponent)) = scientific.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
        && !(-4..6).contains(&exponent)
    {
        return word == format!("{digits}e{exponent:+03}");
    }
    word == float.to_string()
}

/// A `SKILL.md` in its parts.
struct Manifest {
    /// The line before the frontmatter.
    opening: String,
    yaml: String,
    /// The line after the frontmatter.
    closing: String,
    body: String,
    /// The values of `yaml`, without those that `gh skill` adds.
    fields: Map<String, Value>,
}

impl Manifest {
    fn split(bytes: &[u8]) -> Option<Self> {
        let decoded = Text::decode(bytes);
        let span = Frontmatter::parse(&decoded).span?;
        let closing = decoded.text[span.end..].split_inclusive('\n').next()?;
        Some(Self {
            opening: decoded.text[..span.start].into(),
            closing: closing.into(),
            body: decoded.text[span.end + closing.len()..].into(),
            fields: own_fields(&decoded.text[span.clone()])?,
            yaml: decoded.text[span].into(),
        })
    }

    /// Returns the lines of `key` without those that `gh skill` adds, or nothing if the key is
    /// missing.
    fn block_of(&self, key: &str) -> String {
        let mut lines = String::new();
        for (own_key, block) in key_blocks(&self.yaml) {
            if own_key != key || !self.fields.contains_key(key) {
                continue;
            }
            for line in block.split_inclusive('\n') {
                let name = line.trim_start().split(':').next().unwrap_or_default();
                if key != "metadata" || !is_added_by_gh(name) {
                    lines.push_str(line);
                }
            }
        }
        lines
    }
}

fn is_added_by_gh(key: &str) -> bool {
    key.starts_with("github-") || key == "local-path"
}

/// Reads frontmatter without the keys that `gh skill` adds.
fn own_fields(yaml: &str) -> Option<Map<String, Value>> {
    let mut fields: Map<String, Value> = read_yaml(yaml).ok()?;
    if let Some(metadata) = fields.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !is_added_by_gh(key));
        if metadata.is_empty() {
            fields.remove("metadata");
        }
    }
    Some(fields)
}

/// Splits YAML before each line that is not indented. Each block is paired with its key, which is
/// the text before its first colon.
fn key_blocks(yaml: &str) -> Vec<(&str, String)> {
    let mut blocks: Vec<(&str, String)> = Vec::new();
    for line in yaml.split_inclusive('\n') {
        let continues = line.starts_with([' ', '\t', '-', '\r', '\n']);
        match blocks.last_mut() {
            Some((_, block)) if continues => block.push_str(line),
            _ => {
                let key = line.split(':').next().unwrap_or_default();
                blocks.push((key.trim().trim_matches(['"', '\'']), line.into()));
            }
        }
    }
    blocks
}

/// Compares two values as `gh skill` reads them: it writes `1.0` as `1`, and a date as its first
/// instant.
fn is_same_value(original: Option<&Value>, copy: Option<&Value>) -> bool {
    match (original, copy) {
        (Some(Value::Number(original)), Some(Value::Number(copy))) => {
            original.as_f64() == copy.as_f64()
        }
        (Some(Value::String(original)), Some(Value::String(copy))) if original != copy => {
            let instant = original
                .parse()
                .or_else(|_| format!("{original}T00:00:00Z").parse());
            instant.is_ok_and(|instant: Timestamp| copy.parse().ok() == Some(instant))
        }
        (Some(Value::Array(original)), Some(Value::Array(copy))) => {
            original.len() == copy.len()
                && original
                    .iter()
                    .zip(copy)
                    .all(|(one, other)| is_same_value(Some(one), Some(other)))
        }
        (Some(Value::Object(original)), Some(Value::Object(copy))) => {
            let mut keys = original.keys().chain(copy.keys());
            keys.all(|key| is_same_value(original.get(key), copy.get(key)))
        }
        _ => original == copy,
    }
}
