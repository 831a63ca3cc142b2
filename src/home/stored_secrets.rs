//! Searches stored skills and records for secrets that have not been waived.

use rayon::prelude::*;
use serde_json::Value;

use super::Home;
use super::scans::{broken_rules, lint_report};
use crate::catalog::Catalog;
use crate::catalog::exclusion::Exclusion;
use crate::catalog::judgment::{Judgment, Judgments};
use crate::catalog::layout::CatalogDir;
use crate::object::{BlobId, Node, ObjectId, TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{SkillId, secrets};
use crate::util::document::read_toml;
use crate::util::error::Result;

/// A skill or record of a catalog that holds a secret.
pub(super) struct SecretEntry<'e> {
    pub(super) node: Node,
    pub(super) path: &'e TreePath,
    pub(super) exclusion: Exclusion,
}

/// Returns those of a catalog's `entries` that hold a secret which `now` has not waived.
pub(super) fn secrets_in_entries<'e>(
    home: &Home,
    now: &Catalog<'_>,
    entries: &'e [(Node, TreePath)],
) -> Result<Vec<SecretEntry<'e>>> {
    let examine = |(node, path): &'e (Node, TreePath)| {
        let exclusion = secret_in_entry(home, now, *node, path)?;
        Ok(exclusion.map(|exclusion| SecretEntry {
            node: *node,
            path,
            exclusion,
        }))
    };
    entries
        .par_iter()
        .map(examine)
        .filter_map(Result::transpose)
        .collect()
}

fn secret_in_entry(
    home: &Home,
    now: &Catalog<'_>,
    node: Node,
    path: &TreePath,
) -> Result<Option<Exclusion>> {
    let (dir, key) = CatalogDir::locate(path).unzip();
    // A patch has no text but that of its two trees, whose waivers are the ones that count.
    if dir == Some(CatalogDir::Patches) {
        return Ok(None);
    }
    let Node::Folder(tree) = node else {
        return secret_in_record(now, BlobId(node.id()), dir);
    };
    let id = match key.and_then(|key| key.parse().ok()) {
        Some(id) => id,
        None => "skill".parse()?,
    };
    secret_in_tree(home, now, &id, tree)
}

/// Returns the first secret in a stored tree that has not been waived.
pub(crate) fn secret_in_tree(
    home: &Home,
    now: &Catalog<'_>,
    id: &SkillId,
    tree: TreeId,
) -> Result<Option<Exclusion>> {
    // The cached result names only the rules, so the few trees that break one are read again.
    let cached = broken_rules(home, tree, id)?;
    if now.secrets_in(tree, &cached)?.is_empty() {
        return Ok(None);
    }
    let report = lint_report(home, tree, id)?;
    Ok(now.secrets_in(tree, &report.findings)?.into_iter().next())
}

fn secret_in_record(
    now: &Catalog<'_>,
    blob: BlobId,
    dir: Option<CatalogDir>,
) -> Result<Option<Exclusion>> {
    let bytes = now.store.blob(blob)?;
    let mut kind = secret_in_toml(&bytes);
    if kind.is_none() && dir == Some(CatalogDir::Verdicts) && quotes_credentials_file(&bytes) {
        kind = Some("a line of a credentials file");
    }
    unless_waived(now, blob.0, kind)
}

/// Returns the kind of the first secret in a record. Its strings are also read without their
/// escapes, which would hide the start of a line.
fn secret_in_toml(bytes: &[u8]) -> Option<&'static str> {
    if let Some(kind) = first_secret_kind(bytes) {
        return Some(kind);
    }
    if !bytes.contains(&b'\\') {
        return None;
    }
    secret_in_value(&read_toml("a record", bytes).ok()?)
}

fn secret_in_value(value: &Value) -> Option<&'static str> {
    match value {
        Value::String(text) => first_secret_kind(text.as_bytes()),
        Value::Array(items) => items.iter().find_map(secret_in_value),
        Value::Object(table) => table.values().find_map(secret_in_value),
        _ => None,
    }
}

pub(super) fn first_secret_kind(text: &[u8]) -> Option<&'static str> {
    secrets::find(text).first().map(|secret| secret.kind)
}

/// Whether a model's verdict quotes a file such as `.env`, which earlier releases showed it.
fn quotes_credentials_file(verdicts: &[u8]) -> bool {
    let Ok(all) = read_toml::<Judgments<Judgment>>("a verdict", verdicts) else {
        return false;
    };
    let mut quotes = all.by.values().flat_map(|judgment| judgment.flags.values());
    quotes.any(|quote| secrets::is_credentials_file(&quote.file))
}

/// Turns the `kind` of a secret that was found into an exclusion, unless it has been waived. The
/// waiver for text outside a tree is filed under `id`, the object that holds the text.
pub(super) fn unless_waived(
    now: &Catalog<'_>,
    id: ObjectId,
    kind: Option<&str>,
) -> Result<Option<Exclusion>> {
    let Some(kind) = kind else { return Ok(None) };
    if now
        .decision(TreeId(id))?
        .waived
        .contains(RuleId::EmbeddedSecret.as_str())
    {
        return Ok(None);
    }
    let message = format!(
        "it holds what looks like {kind} [{}]",
        RuleId::EmbeddedSecret
    );
    Ok(Some(Exclusion {
        rule: RuleId::EmbeddedSecret.as_str(),
        message,
    }))
}
