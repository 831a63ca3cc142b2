//! Counts what a later `sync` will do at one target because of an edit.

use std::collections::BTreeSet;

use itertools::{EitherOrBoth, Itertools as _};
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Resolution, Resolved};
use crate::skill::SkillId;
use crate::util::diff::Diff;

/// What a later `sync` will do at a target because of this plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Impact {
    pub(crate) install: usize,
    pub(crate) replace: usize,
    pub(crate) remove: usize,
    /// Edited copies that are in the way.
    pub(crate) drifted: Vec<SkillId>,
    /// Other people's folders that are in the way.
    pub(crate) foreign: Vec<SkillId>,
    /// Every skill that is counted.
    #[serde(skip)]
    pub(crate) skills: BTreeSet<SkillId>,
    /// The skills that leave the target.
    #[serde(skip)]
    pub(crate) leaving: BTreeSet<SkillId>,
}

impl Impact {
    /// Counts the changes at a target that keeps its folder.
    pub(super) fn of(resolutions: &Diff<Resolution>) -> Self {
        let mut impact = Self::default();
        for (id, resolved) in differing_skills(resolutions) {
            let copies = resolved.map(|skill| Some((skill?.member()?, &skill?.adjustments)));
            if !copies.is_changed() {
                continue;
            }
            if copies.before.is_none() {
                impact.install += 1;
            } else if copies.after.is_none() {
                impact.remove += 1;
                impact.leaving.insert(id.clone());
            } else {
                impact.replace += 1;
            }
            impact.skills.insert(id.clone());
        }
        impact
    }

    /// Counts the changes at a target that gets another folder: every copy leaves the old one, and
    /// arrives in the new one.
    pub(super) fn of_move(resolutions: &Diff<Resolution>) -> Self {
        let Diff { before, after } = resolutions;
        Self {
            install: after.members().count(),
            remove: before.members().count(),
            skills: before
                .members()
                .chain(after.members())
                .map(|(id, _)| id.clone())
                .collect(),
            ..Self::default()
        }
    }
}

/// Lists the skills that resolve differently before and after, in order of id.
pub(super) fn differing_skills(
    resolutions: &Diff<Resolution>,
) -> impl Iterator<Item = (&SkillId, Diff<Option<&Resolved>>)> {
    let Diff { before, after } = resolutions;
    before
        .skills
        .iter()
        .merge_join_by(&after.skills, |(old, _), (new, _)| old.cmp(new))
        .map(|sides| match sides {
            EitherOrBoth::Left((id, old)) => (id, Diff::new(Some(old), None)),
            EitherOrBoth::Right((id, new)) => (id, Diff::new(None, Some(new))),
            EitherOrBoth::Both((id, old), (_, new)) => (id, Diff::new(Some(old), Some(new))),
        })
        .filter(|(_, resolved)| resolved.is_changed())
}
