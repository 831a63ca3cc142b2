//! The edit of `disable` and `enable`. It changes only this machine's settings, so nothing is signed.

use std::collections::BTreeSet;

use super::amend::Direction;
use super::{Edit, Session};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;

/// Disables skills everywhere, skills at some targets, or whole targets.
pub(crate) struct Disable {
    pub(crate) skills: BTreeSet<SkillId>,
    /// The targets, as they were typed.
    pub(crate) targets: Vec<String>,
    /// `Remove` enables them again.
    pub(crate) direction: Direction,
}

impl Edit for Disable {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = &session.draft.base;
        let profile = catalog.chosen_profile(&session.settings.profile)?;
        let mut targets = BTreeSet::new();
        for typed in &self.targets {
            targets.extend(profile.find(typed, &session.settings, session.environment)?);
        }

        let direction = self.direction;
        let is_enabling = direction == Direction::Remove;
        let known_id = |id: &SkillId| catalog.known_id(id);
        let disabled = &mut session.settings.disabled;
        if self.skills.is_empty() {
            direction.amend_list(&mut disabled.targets, &targets);
        } else if targets.is_empty() {
            direction.amend_checked(&mut disabled.skills, &self.skills, known_id)?;
            if is_enabling {
                for at_target in disabled.at.values_mut() {
                    direction.amend_list(at_target, &self.skills);
                }
            }
        } else {
            for target in targets {
                let at_target = disabled.at.entry(target).or_default();
                direction.amend_checked(at_target, &self.skills, known_id)?;
            }
            if is_enabling {
                for id in self.skills.intersection(&disabled.skills) {
                    let message =
                        format!("`{id}` is disabled everywhere; `skillstow enable {id}` ends that");
                    session.notices.warn(Code::StillDisabled, message);
                }
            }
        }
        disabled.at.retain(|_, skills| !skills.is_empty());
        Ok(if is_enabling { "Enable" } else { "Disable" }.into())
    }
}
