//! Plans the lesser decisions about a skill: `investigate`, `hold`, `exclude` and `waive`.

use crate::catalog::exclusion::{DUPLICATE, LICENSE, VERDICT};
use crate::curate::selection::Selection;
use crate::curate::verdict::Verdict;
use crate::home::Home;
use crate::home::lookup::find_tree;
use crate::home::skill_names::with_id_for_name;
use crate::object::TreeId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::skill::{Rule, SkillId};
use crate::util::error::Result;

/// Plans noting that each skill's pending version, or else its accepted one, needs a closer look.
pub(crate) fn plan_investigate(
    home: &Home,
    skills: Selection,
    note: Option<String>,
) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(
            Verdict::Investigate {
                skills,
                note: note.unwrap_or_default(),
            },
            None,
        ),
    )
}

/// Plans keeping a skill's content from every target, as a duplicate of another's.
pub(crate) fn plan_exclude(
    home: &Home,
    skill: SkillId,
    of: SkillId,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(Verdict::Duplicate { skill, of }, sync))
}

/// Plans letting one tree pass `rules`. A skill's id stands for its pending tree, or else its
/// accepted one.
pub(crate) fn plan_waive<'a>(
    home: &'a Home,
    tree: &str,
    rules: &[String],
    reason: Option<String>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let tree = find_tree_to_waive(home, tree)?;
    let rules = rules
        .iter()
        .map(|rule| waivable_rule(rule))
        .collect::<Result<_>>()?;
    make_plan(
        home,
        Request::of(
            Verdict::Waive {
                tree,
                rules,
                reason,
            },
            sync,
        ),
    )
}

/// Plans taking a waiver back.
pub(crate) fn plan_unwaive<'a>(
    home: &'a Home,
    tree: &str,
    rules: &[String],
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let tree = find_tree_to_waive(home, tree)?;
    let rules = rules
        .iter()
        .map(|rule| waivable_rule(rule))
        .collect::<Result<_>>()?;
    make_plan(home, Request::of(Verdict::Unwaive { tree, rules }, sync))
}

fn find_tree_to_waive(home: &Home, typed: &str) -> Result<TreeId> {
    let typed = &with_id_for_name(home, typed)?;
    if let Ok(id) = typed.parse()
        && let Some(skill) = home.current()?.catalog.skill(&id)?
        && let Some(pending) = skill.pending
    {
        return Ok(pending);
    }
    find_tree(home, typed)
}

/// Returns the stored name of the exclusion or scan rule that `typed` names.
fn waivable_rule(typed: &str) -> Result<&'static str> {
    match [LICENSE, DUPLICATE, VERDICT]
        .into_iter()
        .find(|name| *name == typed)
    {
        Some(exclusion) => Ok(exclusion),
        None => Ok(Rule::find(typed)?.id.as_str()),
    }
}

/// Plans keeping skills at their accepted versions, so that `update` skips them.
pub(crate) fn plan_hold(home: &Home, skills: Selection) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(
            Verdict::Hold {
                skills,
                is_held: true,
            },
            None,
        ),
    )
}

/// Plans letting held skills be updated again.
pub(crate) fn plan_release(home: &Home, skills: Selection) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(
            Verdict::Hold {
                skills,
                is_held: false,
            },
            None,
        ),
    )
}
