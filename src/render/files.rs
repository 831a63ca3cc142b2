//! Reading and replacing the text of a skill's stored files.

use std::ops::Range;

use crate::object::{Node, TreePath};
use crate::skill::{Frontmatter, is_manifest};
use crate::store::Store;
use crate::util::encoding::{Text, split_bom};
use crate::util::error::Result;

/// The size of the largest file that is read as text. People write nothing larger.
const MAX_TEXT: u64 = 16 << 20;

/// Returns the content of a file, or `None` if it is not UTF-8 or too large.
pub(super) fn text_of(store: &Store, file: Node) -> Result<Option<String>> {
    match file.as_file() {
        Some((blob, size)) if size <= MAX_TEXT => Ok(String::from_utf8(store.blob(blob)?).ok()),
        _ => Ok(None),
    }
}

/// Returns a file that holds `text`, and is executable if `file` is.
pub(super) fn with_text(store: &Store, file: Node, text: &str) -> Node {
    let blob = store.draft_blob(text.as_bytes());
    Node::file(blob, text.len() as u64, file.is_executable())
}

/// Returns the folder of `path`, if `path` is a `SKILL.md`.
pub(crate) fn folder_of_manifest(path: &TreePath) -> Option<TreePath> {
    let (folder, name) = path.split_last()?;
    is_manifest(&name).then_some(folder)
}

/// Returns the byte range of the frontmatter's YAML in `text`, which may begin with a byte-order
/// mark.
pub(super) fn yaml_span(text: &str) -> Option<Range<usize>> {
    let (bom, _) = split_bom(text);
    let span = Frontmatter::parse(&Text::decode(text.as_bytes())).span?;
    let span = bom.len() + span.start..bom.len() + span.end;
    text.get(span.clone()).is_some().then_some(span)
}
