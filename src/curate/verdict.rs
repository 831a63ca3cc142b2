//! Decisions that neither accept nor reject: waivers, duplicates, investigations and holds.

use super::triage::{Selection, with_reason};
use super::{Edit, Session};
use crate::catalog::Decision;
use crate::catalog::exclusion::DUPLICATE;
use crate::catalog::layout::CatalogDir;
use crate::object::TreeId;
use crate::skill::{SkillId, secrets};
use crate::util::error::{Error, Result};
use crate::util::notice::some_skills;

pub(crate) enum Verdict {
    Waive { tree: TreeId, rules: Vec<&'static str>, reason: Option<String> },
    Unwaive { tree: TreeId, rules: Vec<&'static str> },
    Duplicate { skill: SkillId, of: SkillId },
    Investigate { skills: Selection, note: String },
    Hold { skills: Selection, is_held: bool },
}

impl Edit for Verdict {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = session.draft.base.clone();
        let mut decide = |tree: TreeId, change: &dyn Fn(&mut Decision)| {
            session.draft.edit(CatalogDir::Decisions.path(tree), change)
        };
        match self {
            Self::Waive { tree, rules, reason } => {
                decide(*tree, &|decision| {
                    decision.waived.extend(rules.iter().map(|rule| (*rule).into()))
                })?;
                Ok(with_reason(
                    format!("Waive {} for tree {tree:.12}", rules.join(", ")),
                    reason.as_deref(),
                ))
            }
            Self::Unwaive { tree, rules } => {
                decide(*tree, &|decision| {
                    decision.waived.retain(|rule| !rules.contains(&rule.as_str()))
                })?;
                Ok(format!("Withdraw the waiver of {} for tree {tree:.12}", rules.join(", ")))
            }
            Self::Duplicate { skill, of } => {
                let [duplicate, original] = [skill, of].map(|id| catalog.known_skill(id));
                let (tree, original) = (duplicate?.shown_tree(), original?.shown_tree());
                if let Some(exclusion) =
                    original.map(|tree| catalog.duplicated(tree)).transpose()?.flatten()
                {
                    return Err(Error::invalid(
                        format!("`{of}` is excluded itself: {}", exclusion.message),
                        "name the skill that is used instead",
                    ));
                }
                let tree = tree.filter(|tree| Some(*tree) != original).ok_or_else(|| {
                    Error::invalid(
                        format!("`{skill}` and `{of}` have the very same content, so this would exclude both"),
                        format!("run `skillstow remove {skill}`"),
                    )
                })?;
                decide(tree, &|decision| {
                    decision.duplicate_of = Some(of.clone());
                    decision.waived.remove(DUPLICATE);
                })?;
                Ok(format!("Exclude {skill} as a duplicate of {of}"))
            }
            Self::Investigate { skills, note } => {
                let skills = skills.skills(&catalog)?;
                let note = &secrets::redact(note).into_owned();
                for tree in skills.iter().filter_map(|skill| skill.pending.or(skill.accepted)) {
                    decide(tree, &|decision| decision.investigating = Some(note.clone()))?;
                }
                Ok(with_reason(
                    format!("Investigate {}", some_skills(skills.iter().map(|skill| &skill.id))),
                    Some(note),
                ))
            }
            Self::Hold { skills, is_held } => {
                let mut skills = skills.skills(&catalog)?;
                for skill in &mut skills {
                    skill.record.held = *is_held;
                    session.draft.put_skill(skill)?;
                }
                let names = some_skills(skills.iter().map(|skill| &skill.id));
                Ok(format!("{} {names}", if *is_held { "Hold" } else { "Release" }))
            }
        }
    }
}
