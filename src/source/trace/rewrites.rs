//! Undoes what an installer has rewritten in a skill, so that only its user's edits remain.
//!
//! `gh skill` writes the frontmatter anew and turns links into plain files. apm points Markdown
//! links into its own folder. Left in place, these changes would conflict with upstream's next ones.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use crate::object::{Node, TreeId, TreePath};
use crate::skill::{Frontmatter, MANIFEST, read_yaml};
use crate::store::{Files, Store};
use crate::util::encoding::Text;
use crate::util::error::Result;

/// The longest file that is taken for the text of a link.
const MAX_LINK_LENGTH: u64 = 1024;

/// Returns `copy` without the changes that `tool` makes when it installs `original`.
pub(crate) fn without_rewrites(
    store: &Store,
    tool: Option<&str>,
    original: TreeId,
    copy: TreeId,
) -> Result<TreeId> {
    let is_gh = tool == Some("gh skill");
    if !is_gh && tool != Some("apm") {
        return Ok(copy);
    }
    let originals = store.files(original)?;
    let mut restored = Files::new();
    for (path, node) in store.files(copy)? {
        let Some((blob, size)) = node.as_file() else {
            restored.insert(path, node);
            continue;
        };
        if originals.get(&path) == Some(&node) {
            restored.insert(path, node);
            continue;
        }
        if is_gh && size <= MAX_LINK_LENGTH {
            let linked = files_behind_link(&originals, &path, &store.blob(blob)?);
            if !linked.is_empty() {
                restored.extend(linked);
                continue;
            }
        }
        let mut text = None;
        if let Some((original_blob, _)) = originals.get(&path).and_then(|node| node.as_file()) {
            if is_gh && path.as_bytes() == MANIFEST.as_bytes() {
                text = restore_frontmatter(&store.blob(original_blob)?, &store.blob(blob)?);
            } else if !is_gh && path.as_bytes().ends_with(b".md") {
                text = restore_links(&store.blob(original_blob)?, &store.blob(blob)?);
            }
        }
        let node = match text {
            Some(text) => Node::file(
                store.draft_blob(text.as_bytes()),
                text.len() as u64,
                node.is_executable(),
            ),
            None => node,
        };
        restored.insert(path, node);
    }
    Ok(store.draft_files(restored))
}

/// If `content` is the text of a link at `path`, returns what the original has there in its place.
///
/// Intake has replaced each link of the original with what it leads to. A link within the skill is
/// therefore known by the equal content at both ends, and one that leaves the skill by its `../`.
fn files_behind_link(originals: &Files, path: &TreePath, content: &[u8]) -> Files {
    let Ok(link) = str::from_utf8(content) else { return Files::new() };
    if link.is_empty() || link.contains('\n') {
        return Files::new();
    }
    let files_at = |place: &TreePath| -> Files {
        let mut files = originals.clone();
        files.retain(|file, _| place.contains(file));
        files
    };
    let linked = files_at(path);
    let Some((folder, _)) = path.split_last() else { return Files::new() };
    let leads_to_the_same = TreePath::parse(link)
        .is_ok_and(|target| files_at(&folder.join_path(&target)).values().eq(linked.values()));
    if link.starts_with("../") || leads_to_the_same { linked } else { Files::new() }
}

/// Points the Markdown links that lead into `apm_modules` back to where `original` has them.
fn restore_links(original: &[u8], copy: &[u8]) -> Option<String> {
    #[expect(clippy::expect_used, reason = "the pattern is a constant")]
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\]\((\.\./[^)\s]+)").expect("a valid pattern"));

    let original = str::from_utf8(original).ok()?;
    let copy = str::from_utf8(copy).ok()?;
    let restored = LINK.replace_all(copy, |rewritten: &Captures<'_>| {
        let is_its_original = |link: &Captures<'_>| {
            let ending = format!("/{}", link[1].trim_start_matches("../"));
            rewritten[1].contains("/apm_modules/") && rewritten[1].ends_with(&ending)
        };
        let matching = LINK.captures_iter(original).filter(is_its_original);
        match matching.max_by_key(|link| link[1].trim_start_matches("../").len()) {
            Some(link) => link[0].to_owned(),
            None => rewritten[0].to_owned(),
        }
    });
    Some(restored.into_owned())
}

/// Gives `copy` the frontmatter and outer blank lines of `original`, but for the keys that have been edited.
fn restore_frontmatter(original: &[u8], copy: &[u8]) -> Option<String> {
    let original = Manifest::split(original)?;
    let copy = Manifest::split(copy)?;

    let mut yaml = String::new();
    for (key, block) in key_blocks(&original.yaml) {
        let is_key = original.fields.contains_key(key);
        if !is_key || is_same_value(original.fields.get(key), copy.fields.get(key)) {
            yaml.push_str(&block);
        } else {
            yaml.push_str(&copy.block_of(key));
        }
    }
    for key in copy.fields.keys().filter(|key| !original.fields.contains_key(*key)) {
        yaml.push_str(&copy.block_of(key));
    }
    // No edit may be lost to a spelling of YAML that `key_blocks` does not follow.
    if !is_same_value(Some(&own_fields(&yaml)?.into()), Some(&copy.fields.into())) {
        return None;
    }

    let original_body = original.body.trim_start_matches(['\r', '\n']);
    let blank_lines = &original.body[..original.body.len() - original_body.len()];
    let mut body = copy.body.trim_start_matches(['\r', '\n']);
    if body.strip_suffix('\n') == Some(original_body) {
        body = original_body;
    }
    Some([&original.opening, &yaml, &original.closing, blank_lines, body].concat())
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

    /// Returns the lines of `key`, without those that `gh skill` adds. It is empty if there is no such key.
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

/// Splits YAML before each line that is not indented. Each block comes with the text before its first colon.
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

/// Compares two values as `gh skill` reads them. It writes `1.0` as `1`, and a date as its first instant.
fn is_same_value(original: Option<&Value>, copy: Option<&Value>) -> bool {
    match (original, copy) {
        (Some(Value::Number(original)), Some(Value::Number(copy))) => {
            original.as_f64() == copy.as_f64()
        }
        (Some(Value::String(original)), Some(Value::String(copy))) if original != copy => {
            let instant = original.parse().or_else(|_| format!("{original}T00:00:00Z").parse());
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
