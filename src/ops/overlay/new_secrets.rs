//! Finds the credentials that an edit brings into a skill.
//!
//! A key that the skill came with is its publisher's, and is no reason to stop its user's edits.

use crate::catalog::Catalog;
use crate::home::Home;
use crate::home::scans::lint_report;
use crate::object::{Node, TreeId};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, SkillId, secrets};
use crate::store::{Files, Store};
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::notice::Need;

/// Returns whether any of the `findings` of the tree `after` is about a credential that `before`
/// lacked.
pub(crate) fn has_new_secret(
    store: &Store,
    before: Option<TreeId>,
    after: TreeId,
    findings: &[Finding],
) -> Result<bool> {
    // A version that only a lock names may not be here. All of the edit then counts as new.
    let before = before
        .and_then(|tree| store.files(tree).ok())
        .unwrap_or_default();
    let after = store.files(after)?;
    for Finding { rule, file, .. } in findings {
        if !secrets::RULES.contains(rule) || before.get(file) == after.get(file) {
            continue;
        }
        let read = |files: &Files| match files.get(file).copied().and_then(Node::as_file) {
            Some((blob, _)) => store
                .blob(blob)
                .map(|bytes| Text::decode(&bytes).text.into_owned()),
            None => Ok(String::new()),
        };
        let old = read(&before)?;
        let new = read(&after)?;
        let is_new = |secret: secrets::Secret| {
            memchr::memmem::find(old.as_bytes(), &new.as_bytes()[secret.range]).is_none()
        };
        if *rule == RuleId::PrivateFile || secrets::find(new.as_bytes()).into_iter().any(is_new) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns a need for each skill that has a credential in the hand-edited catalog `files`, and not
/// in `signed`. The waivers of `ours` apply.
pub(crate) fn secrets_in_hand_edits(
    home: &Home,
    ours: &Catalog<'_>,
    signed: &Catalog<'_>,
    files: &Catalog<'_>,
) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    for difference in signed.differences(files)? {
        let id: Option<SkillId> = difference.skill();
        let (Some(id), Some(Node::Folder(after))) = (id, difference.after) else {
            continue;
        };
        let findings = &lint_report(home, after, &id)?.findings;
        if has_new_secret(
            &home.store,
            difference.before.and_then(Node::as_folder),
            after,
            findings,
        )? {
            for secret in ours.secrets_in(after, findings)? {
                needs.push(secret.need(&id, after, "cannot be committed"));
            }
        }
    }
    Ok(needs)
}
