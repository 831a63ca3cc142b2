//! Reads an edited copy or checkout into the store, with the same checks as for a new skill.

use super::new_secrets::has_new_secret;
use crate::home::{Home, HomeState};
use crate::intake::take::{PolicyCheck, check_policy};
use crate::object::{TreeId, TreePath};
use crate::ops::authoring::lint::lint_findings;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, SkillId};
use crate::source::{SkillFolders, Source};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// Reads `folder`, which once held the tree `from`, and adds the new findings to `findings`.
/// Returns `None`, and adds a need, if the edits cannot be taken.
pub(crate) fn read_edits(
    home: &Home,
    current: &HomeState<'_>,
    folder: &RealPath,
    id: &SkillId,
    from: TreeId,
    notices: &mut Notices,
    findings: &mut Vec<Finding>,
) -> Result<Option<TreeId>> {
    let policy = current.catalog.policy()?;
    let deployed = home.store.files(from).unwrap_or_default();
    let read = Source::of_copy(folder, deployed).and_then(|source| {
        let root = [TreePath::default()];
        if source.has_skill(&root[0]) == Ok(false) {
            return Ok(None);
        }
        Ok(source
            .take_as_it_is(
                &SkillFolders::plain(&root),
                &policy.limits,
                &home.store,
                &(),
            )?
            .pop())
    });
    let read_skill = match read {
        Err(error) if !error.is_disk_fault() => {
            notices.could_not_check(format!("`{folder}` was passed over: {error}"));
            return Ok(None);
        }
        read => read?,
    };
    let Some(mut read_skill) = read_skill else {
        let message = format!(
            "the edits to `{id}` were left where they are, since `{folder}` has no `SKILL.md`; \
             put that back, or use `skillstow remove {id}` to be rid of the skill"
        );
        notices.needs.push(Need::manual(Code::Blocked, message));
        return Ok(None);
    };
    let known = lint_findings(home, id, from).unwrap_or_default();
    if let Ok(tree) = read_skill.tree {
        read_skill.is_guarded =
            has_new_secret(&home.store, Some(from), tree, &read_skill.report.findings)?;
    }
    let outcome = check_policy(home, current, &policy, id, &mut read_skill)?;

    let root = TreePath::parse(id.as_str())?;
    for finding in read_skill.findings {
        let is_known = known
            .iter()
            .any(|old| old.rule == finding.rule && old.file == finding.file);
        let is_noise = matches!(
            finding.rule,
            RuleId::NameMismatch | RuleId::OutsideReference | RuleId::Excluded
        );
        if !is_known && !is_noise {
            findings.push(finding.beneath(&root));
        }
    }
    match outcome {
        PolicyCheck::Allowed(tree) => Ok(Some(tree)),
        PolicyCheck::Blocked(needs) => {
            notices.needs.extend(needs);
            Ok(None)
        }
    }
}
