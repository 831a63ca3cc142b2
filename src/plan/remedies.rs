//! Explains why a path on disk was left as it is, and suggests what to do about it.

use super::parts::{DiskUpdate, skill_at};
use super::request::{Deployment, Request};
use crate::catalog::Catalog;
use crate::deploy::{Receipt, SkipReason, Skipped};
use crate::platform::conventions::PathText as _;
use crate::project::Project;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::ErrorKind;
use crate::util::notice::Need;
use crate::util::path::RealPath;

/// What the advice for a skipped path depends on.
pub(super) struct Remedies<'p> {
    pub(super) request: &'p Request,
    /// The catalog and the project as they are after the plan.
    pub(super) catalog: &'p Catalog<'p>,
    pub(super) project: Option<&'p Project>,
    pub(super) disk: &'p DiskUpdate,
}

impl Remedies<'_> {
    pub(super) fn need_for(&self, skipped: &Skipped) -> Need {
        let Skipped { root, path, reason } = skipped;
        let place = root.join(path).components().as_path().with_slashes();
        let is_undo = matches!(self.request.deployment, Deployment::Revert(_));
        let (code, how) = match reason {
            SkipReason::Drifted if is_undo => (Code::Drifted, "has been edited or replaced since"),
            SkipReason::Drifted => (Code::Drifted, "has been edited"),
            SkipReason::Foreign => (Code::Foreign, "was put there by someone else"),
            SkipReason::Leftover(folder) => {
                let message = format!(
                    "not all that was replaced in `{place}` could be deleted; it is in the store, \
                     so delete `{}`",
                    folder.with_slashes()
                );
                return Need::manual(Code::Leftover, message);
            }
            SkipReason::Revoked => {
                let message =
                    format!("`{place}` was not put back, since that content has been revoked");
                return Need::manual(Code::Revoked, message);
            }
            SkipReason::Failed(error) => {
                let message = format!("`{place}` was left as it is: {error}; {}", error.hint());
                // Damage at the root is in the target's own receipt, which `fsck` does not mend.
                if error.kind() == ErrorKind::Damaged && !path.is_root() {
                    return Need::run(Code::Damaged, message, &["fsck", "--repair"]);
                }
                return Need::manual(error.kind().into(), message);
            }
        };

        let message = format!("`{place}` {how}, and was left as it is");
        if let Deployment::Revert(revert) = &self.request.deployment {
            return Need::run(
                code,
                message,
                &["undo", &revert.operation.to_string(), "--force"],
            );
        }
        let need = Need::manual(code, message);
        let is_target = self
            .disk
            .dirs
            .iter()
            .any(|dir| dir.root == *root && dir.is_target());
        match skill_at(path) {
            Some(id) if is_target => self.with_remedy(need, skipped, &id),
            _ => need,
        }
    }

    /// Adds the next step to the need for an edited or foreign copy of `id`.
    ///
    /// Never suggest `--force` for what may be a user's edit: agents run hints without reading
    /// them.
    fn with_remedy(&self, need: Need, skipped: &Skipped, id: &SkillId) -> Need {
        let is_pinned = self
            .project
            .is_some_and(|project| project.is_pinned_at(&skipped.root, id));
        let is_drifted = matches!(skipped.reason, SkipReason::Drifted);
        if !is_drifted && !is_pinned {
            return self.remedy_for_foreign_copy(need, &skipped.root, id);
        }

        let Need { code, message, .. } = need;
        if let Ok((receipt, _)) = Receipt::load(&skipped.root)
            && receipt
                .skills
                .get(id)
                .is_some_and(|entry| entry.is_generated())
        {
            let message = format!(
                "{message}; it is generated, so make those edits with `skillstow edit SKILL`, and \
                 then discard them here with `--force`"
            );
            return Need::run(code, message, &["diff"]);
        }
        let is_accepted =
            matches!(self.catalog.skill(id), Ok(Some(skill)) if skill.accepted.is_some());
        if !is_pinned && !is_accepted {
            let message = format!(
                "{message}; move the folder to keep the edits, discard them with \
                 `skillstow sync {id} --force`, or leave them"
            );
            return Need::run(code, message, &["diff", id.as_str()]);
        }

        let flag = if is_pinned { " --project" } else { "" };
        let condition = if is_drifted {
            ""
        } else {
            "if it is an edit of the pin, "
        };
        let message = format!(
            "{message}; {condition}keep the edits with `skillstow capture {id}{flag}`, discard \
             them \
             with `skillstow sync {id} --force`, or leave them"
        );
        let root = skipped.root.to_string();
        let mut command = vec!["capture", id.as_str(), "--from", &root];
        if is_pinned {
            command.push("--project");
        }
        Need::run(code, message, &command)
    }

    fn remedy_for_foreign_copy(&self, need: Need, target: &RealPath, id: &SkillId) -> Need {
        let Need {
            code, mut message, ..
        } = need;
        let root = target.to_string();
        if self.disk.capturable.contains(&(target.clone(), id.clone())) {
            // A receipt's entry that nobody owns means that the copy may be newer than all we have.
            if Receipt::load(target).is_ok_and(|(receipt, _)| receipt.skills.contains_key(id)) {
                let message = format!(
                    "`{root}/{id}` was deployed from history that this home does not have, as \
                     after \
                     a restore from a backup, and was left as it is; `skillstow capture {id}` \
                     keeps how it differs, as an edit, and `skillstow sync {id} --force` \
                     discards that"
                );
                return Need::run(code, message, &["capture", id.as_str(), "--from", &root]);
            }
            message += &format!("; `skillstow capture {id}` keeps how it differs, as an edit");
        }
        Need::run(
            code,
            message,
            &["sync", id.as_str(), "--to", &root, "--force"],
        )
    }
}
