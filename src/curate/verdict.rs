//! The edits for decisions that neither accept nor reject: waivers, duplicates, investigations and
//! holds.

use super::selection::Selection;
use super::session::with_reason;
use super::{Edit, Session};
use crate::catalog::Decision;
use crate::catalog::exclusion::DUPLICATE;
use crate::catalog::layout::CatalogDir;
use crate::object::TreeId;
use crate::skill::{SkillId, secrets};
use crate::util::error::{Error, Result};
use crate::util::notice::some_skills;

pub(crate) enum Verdict {
    /// Lets a tree pass although these rules would block it.
    Waive {
        tree: TreeId,
        rules: Vec<&'static str>,
        reason: Option<String>,
    },
    Unwaive {
        tree: TreeId,
        rules: Vec<&'static str>,
    },
    /// Excludes the content of `skill` as a duplicate of another skill.
    Duplicate {
        skill: SkillId,
        of: SkillId,
    },
    Investigate {
        skills: Selection,
        note: String,
    },
    /// Keeps skills at their accepted versions, or releases them.
    Hold {
        skills: Selection,
        is_held: bool,
    },
}

impl Edit for Verdict {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        match self {
            Self::Waive {
                tree,
                rules,
                reason,
            } => {
                edit_decision(session, *tree, |decision| {
                    decision
                        .waived
                        .extend(rules.iter().map(|rule| (*rule).into()));
                })?;
                let message = format!("Waive {} for tree {tree:.12}", rules.join(", "));
                Ok(with_reason(message, reason.as_deref()))
            }
            Self::Unwaive { tree, rules } => {
                edit_decision(session, *tree, |decision| {
                    decision
                        .waived
                        .retain(|rule| !rules.contains(&rule.as_str()));
                })?;
                Ok(format!(
                    "Withdraw the waiver of {} for tree {tree:.12}",
                    rules.join(", ")
                ))
            }
            Self::Duplicate { skill, of } => {
                mark_duplicate(session, skill, of)?;
                Ok(format!("Exclude {skill} as a duplicate of {of}"))
            }
            Self::Investigate { skills, note } => {
                let skills = skills.skills(&session.draft.base)?;
                let note = secrets::redact(note).into_owned();
                for tree in skills
                    .iter()
                    .filter_map(|skill| skill.pending.or(skill.accepted))
                {
                    edit_decision(session, tree, |decision| {
                        decision.investigating = Some(note.clone());
                    })?;
                }
                let names = some_skills(skills.iter().map(|skill| &skill.id));
                Ok(with_reason(format!("Investigate {names}"), Some(&note)))
            }
            Self::Hold { skills, is_held } => {
                let mut skills = skills.skills(&session.draft.base)?;
                for skill in &mut skills {
                    skill.record.held = *is_held;
                    session.draft.put_skill(skill)?;
                }
                let verb = if *is_held { "Hold" } else { "Release" };
                Ok(format!(
                    "{verb} {}",
                    some_skills(skills.iter().map(|skill| &skill.id))
                ))
            }
        }
    }
}

fn edit_decision(
    session: &mut Session<'_>,
    tree: TreeId,
    change: impl FnOnce(&mut Decision),
) -> Result<()> {
    session.draft.edit(CatalogDir::Decisions.path(tree), change)
}

fn mark_duplicate(session: &mut Session<'_>, skill: &SkillId, of: &SkillId) -> Result<()> {
    let catalog = &session.draft.base;
    let duplicate = catalog.known_skill(skill)?.shown_tree();
    let original = catalog.known_skill(of)?.shown_tree();
    if let Some(original) = original
        && let Some(exclusion) = catalog.duplicated(original)?
    {
        return Err(Error::invalid(
            format!("`{of}` is excluded itself: {}", exclusion.message),
            "name the skill that is used instead",
        ));
    }
    let Some(tree) = duplicate.filter(|tree| Some(*tree) != original) else {
        return Err(Error::invalid(
            format!("`{skill}` and `{of}` have the very same content, so this would exclude both"),
            format!("run `skillstow remove {skill}`"),
        ));
    };
    edit_decision(session, tree, |decision| {
        decision.duplicate_of = Some(of.clone());
        decision.waived.remove(DUPLICATE);
    })
}
