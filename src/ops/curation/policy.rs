//! Reads and changes the catalog's policy.

use crate::catalog::Policy;
use crate::catalog::layout::POLICY;
use crate::curate::Session;
use crate::home::Home;
use crate::object::{Node, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};

/// Returns every key of the catalog's policy, with its value.
pub(crate) fn current_policy(home: &Home) -> Result<Vec<(String, serde_json::Value)>> {
    Ok(home.current()?.catalog.policy()?.entries())
}

/// Plans setting a key of the policy. With no values, the key goes back to its default.
pub(crate) fn plan_policy(
    home: &Home,
    key: String,
    values: Vec<String>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    let edit = move |session: &mut Session<'_>| set_policy_key(session, &key, &values);
    make_plan(home, Request::of(edit, sync))
}

/// Edits the policy file, and returns the snapshot's message.
fn set_policy_key(session: &mut Session<'_>, key: &str, values: &[String]) -> Result<String> {
    let catalog = &session.draft.base;
    let path = TreePath::parse(POLICY)?;
    let old = match catalog.node(&path)?.and_then(Node::as_file) {
        Some((blob, _)) => catalog.store.blob(blob)?,
        None => Vec::new(),
    };
    let mut document = Text::decode(&old)
        .text
        .parse()
        .map_err(|error| Error::damaged_by("the policy", error))?;
    Policy::set(&mut document, key, values)?;
    let file = if document.is_empty() {
        None
    } else {
        Some(catalog.store.draft_file(document.to_string().as_bytes()))
    };
    session.draft.set(path, file);
    Ok(if values.is_empty() {
        format!("Unset {key}")
    } else {
        format!("Set {key} to {}", values.join(", "))
    })
}
