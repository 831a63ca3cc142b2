//! Accepting, rejecting and removing skills.

use std::collections::BTreeSet;

use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Catalog, Choice, Decision, NamedTarget, Refusal, Set, Skill, SourceRecord, TargetName,
};
use crate::skill::{SkillId, secrets};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, some_skills};

/// Which skills a command is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// Every one that the command can act on.
    All,
    /// These, each of which must exist.
    Named(Vec<SkillId>),
}

impl Selection {
    pub(crate) fn all_unless_named(skills: Vec<SkillId>) -> Self {
        if skills.is_empty() { Self::All } else { Self::Named(skills) }
    }

    pub(crate) fn includes(&self, id: &SkillId) -> bool {
        match self {
            Self::All => true,
            Self::Named(ids) => ids.contains(id),
        }
    }

    pub(crate) fn skills(&self, catalog: &Catalog<'_>) -> Result<Vec<Skill>> {
        match self {
            Self::All => catalog.skills(),
            Self::Named(ids) => {
                BTreeSet::from_iter(ids).into_iter().map(|id| catalog.known_skill(id)).collect()
            }
        }
    }
}

pub(crate) struct Accept {
    pub(crate) skills: Selection,
    /// Take back each skill's last rejection.
    pub(crate) reconsider: bool,
    /// Where an adopted skill's base is unknown, keep how it differs from its source as edits.
    pub(crate) keep_edits: bool,
    /// Take the skills off every target.
    pub(crate) library_only: bool,
    /// Route them there too.
    pub(crate) targets: Vec<NamedTarget>,
}

impl Edit for Accept {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let mut accepted = Vec::new();
        for mut skill in self.skills.skills(&session.draft.base)? {
            let before = skill.clone();
            if self.keep_edits {
                if !skill.keep_as_edits(session)? {
                    return Err(Error::invalid(
                        format!("`{}` waits for no decision about its edits", skill.id),
                        "leave out `--keep-edits`; edits that are known are always kept",
                    ));
                }
            } else if let Some(need) = skill.untraced_need(&session.draft.base)? {
                if self.skills == Selection::All || !skill.has_no_base(&session.draft.base)? {
                    session.notices.needs.push(need);
                    continue;
                }
                let message = format!(
                    "this replaces any edits that `{}` had when it was adopted; `skillstow undo` brings them back",
                    skill.id
                );
                session.notices.warn(Code::EditsReplaced, message);
            }
            let is_investigated =
                |tree| Ok::<_, Error>(session.draft.base.decision(tree)?.investigating.is_some());
            if let Some(need) = skill.conflict_need(session.draft.base.store)? {
                session.notices.needs.push(need);
                continue;
            }
            match (skill.pending, skill.record.rejected) {
                (Some(tree), _)
                    if self.skills == Selection::All
                        && (skill.record.held || is_investigated(tree)?) =>
                {
                    session.notices.warn(
                        Code::LeftWaiting,
                        format!("`{}` is held or being investigated, and still waits", skill.id),
                    );
                    continue;
                }
                (Some(_), _) if skill.record.held && skill.accepted.is_some() => {
                    session.notices.needs.push(skill.held_need());
                    continue;
                }
                (None, Some(tree))
                    if self.skills != Selection::All
                        && skill.accepted.is_none_or(|_| self.reconsider)
                        && session.draft.base.refusal(tree)? == Some(Refusal::Revoked) =>
                {
                    session.notices.needs.extend(session.draft.base.refused(
                        &skill.id,
                        tree,
                        &[],
                    )?);
                    continue;
                }
                (None, Some(tree)) if self.reconsider => {
                    if !session.draft.base.store.lists_tree(tree) {
                        return Err(no_longer_stored(&skill.id));
                    }
                    session.draft.edit(CatalogDir::Decisions.path(tree), Decision::reconsider)?;
                    skill.pending = Some(tree);
                    // Upstream's own tree goes beneath an overlay.
                    skill.carry(session.draft.base.store, &mut session.notices)?;
                    session.notices.needs.extend(skill.conflict_need(session.draft.base.store)?);
                }
                (None, Some(_)) if skill.accepted.is_none() && self.skills != Selection::All => {
                    let message =
                        format!("`{}` has been rejected, and nothing new waits", skill.id);
                    session.notices.needs.push(Need::rerun(
                        Code::Rejected,
                        message,
                        &["--reconsider"],
                    ));
                    continue;
                }
                _ => {}
            }
            let is_meant = self.skills != Selection::All || skill.pending.is_some();
            if self.library_only && is_meant {
                skill.record.routes.clear();
            }
            skill.accept_unless_condemned(session)?;
            skill.acknowledge_news();
            if let Some(tree) = skill.accepted.filter(|_| self.skills != Selection::All) {
                session
                    .draft
                    .edit(CatalogDir::Decisions.path(tree), |decision: &mut Decision| {
                        decision.investigating = None
                    })?;
            }
            if is_meant && skill.accepted.is_some() {
                session.route(&mut skill, &self.targets);
            }
            if skill != before {
                session.draft.put_skill(&skill)?;
                accepted.push(skill.id);
            }
        }
        if !accepted.is_empty() {
            session.remember_targets(&self.targets)?;
        }
        Ok(format!(
            "Accept {}{}",
            some_skills(accepted),
            if self.library_only { " for the library only" } else { "" }
        ))
    }
}

fn no_longer_stored(id: &SkillId) -> Error {
    Error::not_found(
        format!(
            "the rejected version of `{id}` is not stored here: `gc --older-than` has collected it, or it was rejected on another machine"
        ),
        "take it in again from its source, with `skillstow add SOURCE --reconsider`",
    )
}

/// Rejects each skill's pending tree, or else its accepted one. The writer then withdraws that
/// tree from every skill that has it.
pub(crate) struct Reject {
    pub(crate) skills: Selection,
    pub(crate) reason: Option<String>,
}

impl Edit for Reject {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let mut rejected = Vec::new();
        // The reason may well quote the secret that the skill is rejected for.
        let reason = self.reason.as_deref().map(|reason| secrets::redact(reason).into_owned());
        for skill in self.skills.skills(&session.draft.base)? {
            let Some(tree) = skill.upstream.or(skill.pending).or(skill.accepted) else { continue };
            session.draft.edit(CatalogDir::Decisions.path(tree), |decision: &mut Decision| {
                (decision.rejected, decision.reason, decision.investigating) =
                    (true, reason.clone(), None)
            })?;
            rejected.push(skill.id);
        }
        Ok(with_reason(format!("Reject {}", some_skills(rejected)), reason.as_deref()))
    }
}

pub(crate) struct Remove {
    pub(crate) skills: Selection,
    /// If there are any, only take the skills off these targets.
    pub(crate) from: Vec<String>,
}

impl Edit for Remove {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let skills = self.skills.skills(&session.draft.base)?;
        let message = format!("Remove {}", some_skills(skills.iter().map(|skill| &skill.id)));
        if self.from.is_empty() {
            skills.iter().try_for_each(|skill| remove(session, skill))?;
            let ids: BTreeSet<_> = skills.into_iter().map(|skill| skill.id).collect();
            for at in session.draft.base.frozen_revisions()? {
                let kept = Catalog::at(session.draft.base.store, Some(at))
                    .and_then(|then| then.skills_among(ids.iter().cloned()))
                    .unwrap_or_default();
                if !kept.is_empty() {
                    let names = some_skills(kept.iter().map(|skill| &skill.id));
                    session.notices.warn(Code::Frozen, format!("assignments that are frozen at {at:.12} may still deploy {names}; see `skillstow why`"));
                }
            }
            // Exclusions stay, since a skill that comes back should not slip in.
            for (name, _) in
                session.draft.base.sets()?.iter().filter(|(_, set)| !set.skills.is_disjoint(&ids))
            {
                session.draft.edit(CatalogDir::Sets.path(name), |set: &mut Set| {
                    set.skills = &set.skills - &ids
                })?;
            }
            return Ok(message);
        }
        let (profile, mut names) =
            (session.draft.base.profile(&session.settings.profile)?, BTreeSet::new());
        for typed in &self.from {
            names.extend(profile.find(typed, &session.settings, session.environment)?);
        }
        let from = self.from.join("` or `");
        for mut skill in skills {
            let routes = skill.record.routes.entry(session.settings.profile.clone()).or_default();
            if routes.is_disjoint(&names) && self.skills != Selection::All {
                session
                    .notices
                    .warn(Code::NotRouted, format!("`{0}` has no direct route to `{from}`; `skillstow why {0}` tells what else brings it", skill.id));
            }
            routes.retain(|name| !names.contains(name));
            skill.record.routes.retain(|_, routes| !routes.is_empty());
            session.draft.put_skill(&skill)?;
        }
        Ok(format!(
            "{message} from {}",
            names.iter().map(TargetName::as_str).collect::<Vec<_>>().join(", ")
        ))
    }
}

/// The id that was chosen for the skill is forgotten with it.
fn remove(session: &mut Session<'_>, skill: &Skill) -> Result<()> {
    session.draft.remove_skill(&skill.id);
    let chosen = Choice { id: Some(skill.id.clone()), skip: false };
    for source in skill.latest_origins().into_keys().filter(|_| skill.record.alias) {
        session.draft.edit(CatalogDir::Sources.path(source), |record: &mut SourceRecord| {
            record.choices.retain(|_, choice| *choice != chosen)
        })?;
    }
    Ok(())
}

/// So that `log` tells why.
pub(super) fn with_reason(message: String, reason: Option<&str>) -> String {
    reason
        .filter(|reason| !reason.is_empty())
        .map_or(message.clone(), |reason| format!("{message}: {reason}"))
}
