//! What installing does to a skill, which must not be taken for its user's edits.

use serde_json::Value;

use super::Sought;
use crate::base::encoding::Text;
use crate::base::error::Result;
use crate::object::{Node, TreeId};
use crate::skill::{Frontmatter, MANIFEST, read_yaml, secrets};
use crate::store::{Files, Store};

/// Returns `original` with those differences of the copy that come from installing it, from checking it
/// out on another system, or from adopting it.
pub(super) fn as_installed(store: &Store, original: TreeId, sought: &Sought<'_>) -> Result<TreeId> {
    let Sought { copy, tool, left_out, .. } = *sought;
    let copied = store.files(copy)?;
    let mut installed = Files::new();
    for (path, node) in store.files(original)? {
        match copied.get(&path) {
            None if tool == Some("skills") && path.as_ref().ends_with("metadata.json") => {}
            // Adopting left it out as local. A skill that had no origin then has no list of those.
            None if left_out.iter().any(|local| local.contains(&path))
                || secrets::is_credentials_file(&path) => {}
            Some(&copied) if copied != node => {
                let is_rewritten =
                    tool == Some("gh skill") && path.as_bytes() == MANIFEST.as_bytes();
                installed.insert(path, file_as_installed(store, node, copied, is_rewritten)?);
            }
            _ => {
                installed.insert(path, node);
            }
        }
    }
    for (path, node) in copied {
        if path.as_bytes() == b".skillshare-meta.json" {
            installed.insert(path, node);
        }
    }
    Ok(store.draft_files(installed))
}

fn file_as_installed(
    store: &Store,
    original: Node,
    copy: Node,
    is_rewritten: bool,
) -> Result<Node> {
    let (Some((original_blob, _)), Some((copy_blob, _))) = (original.as_file(), copy.as_file())
    else {
        return Ok(original);
    };
    let mut bytes = store.blob(original_blob)?;
    let copied = store.blob(copy_blob)?;
    if is_rewritten && let Some(rewritten) = as_gh_writes_it(&bytes, &copied) {
        bytes = rewritten.into_bytes();
    }
    if let (Ok(text), Ok(copied)) = (str::from_utf8(&bytes), str::from_utf8(&copied))
        && !text.contains('\r')
        && copied.contains("\r\n")
        && !copied.replace("\r\n", "").contains('\n')
    {
        // Git for Windows checks text out so.
        bytes = text.replace('\n', "\r\n").into_bytes();
    }
    // Tools that download file by file lose the execute bit. Setting it is an edit.
    let is_executable = original.is_executable() && copy.is_executable();
    Ok(Node::file(store.draft_blob(&bytes), bytes.len() as u64, is_executable))
}

/// `gh skill` adds its own keys to the frontmatter and writes all of it anew, with no blank line after
/// it. Returns `None` if the frontmatter of `copy` has been edited besides.
fn as_gh_writes_it(original: &[u8], copy: &[u8]) -> Option<String> {
    let original = Manifest::split(original)?;
    let copy = Manifest::split(copy)?;
    if original.fields != copy.fields {
        return None;
    }
    let body = original.body.trim_start_matches(['\r', '\n']);
    let line_end = if body.is_empty() || body.ends_with('\n') { "" } else { "\n" };
    Some(format!("{}{body}{line_end}", copy.head))
}

/// A `SKILL.md` in its parts.
struct Manifest {
    /// The frontmatter with both of its fences.
    head: String,
    /// Its values, without those that `gh skill` adds.
    fields: Value,
    body: String,
}

impl Manifest {
    fn split(bytes: &[u8]) -> Option<Self> {
        let decoded = Text::decode(bytes);
        let span = Frontmatter::parse(&decoded).span?;
        let mut fields: Value = read_yaml(&decoded.text[span.clone()]).ok()?;
        if let Some(metadata) = fields.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|key, _| !key.starts_with("github-") && key != "local-path");
            if metadata.is_empty() {
                fields.as_object_mut()?.remove("metadata");
            }
        }
        let closing_fence = decoded.text[span.end..].split_inclusive('\n').next()?;
        let (head, body) = decoded.text.split_at(span.end + closing_fence.len());
        Some(Self { head: head.into(), fields, body: body.into() })
    }
}
