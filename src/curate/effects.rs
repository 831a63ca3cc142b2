//! What an edit does to the members of every set, role and target.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::graph::reach;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Assignment, Catalog, Difference, Host, Membership, Reason, Resolution, ResolveRequest,
    Resolved, Resolver, Settings, Subject, TargetName,
};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

/// How the members of one set, role or target change.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Effect {
    pub(crate) subject: Subject,
    /// In order of id. What only a direct route decides is among the plan's changes instead.
    pub(crate) skills: Vec<MemberChange>,
}

/// One skill there. A side is unset if nothing asks for the skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct MemberChange {
    pub(crate) id: SkillId,
    pub(crate) before: Option<Membership>,
    pub(crate) after: Option<Membership>,
}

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
    #[serde(skip)]
    pub(crate) skills: BTreeSet<SkillId>,
    #[serde(skip)]
    pub(crate) leaving: BTreeSet<SkillId>,
}

/// The targets of known projects that have sets.
pub(crate) type ProjectTargets = Vec<(Subject, Assignment, Host)>;

pub(super) struct Side<'s, 'a> {
    pub(super) catalog: &'s Catalog<'a>,
    pub(super) settings: &'s Settings,
}

#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) membership: Vec<Effect>,
    /// For the targets of this machine's profile.
    pub(crate) impact: BTreeMap<TargetName, Impact>,
}

impl Side<'_, '_> {
    fn requests(&self, projects: &ProjectTargets) -> Result<BTreeMap<Subject, ResolveRequest>> {
        let mut demands = self.catalog.requests(self.settings)?;
        demands.extend(projects.iter().map(|(subject, assignment, host)| {
            (subject.clone(), self.catalog.request_for(assignment, Some(host)))
        }));
        Ok(demands)
    }

    fn own_target<'t>(&self, subject: &'t Subject) -> Option<&'t TargetName> {
        match subject {
            Subject::Target { profile, name } if *profile == self.settings.profile => Some(name),
            _ => None,
        }
    }
}

/// A subject, with what it asks for before and after.
type Compared<'s> = (&'s Subject, [ResolveRequest; 2]);

impl Effects {
    /// It stops the edit if that makes a role or a target impossible to serve.
    pub(super) fn between(
        sides: [Side<'_, '_>; 2],
        projects: &ProjectTargets,
        notices: &mut Notices,
    ) -> Result<Self> {
        let [before, after] = &sides;
        let demands = match (before.requests(projects), after.requests(projects)) {
            // Damage must not stand in the way of other edits, or of the one that mends it.
            (Err(_), Err(_)) => return Ok(Self::default()),
            (old, new) => across_profiles(&sides, [old.unwrap_or_default(), new?]),
        };
        let differences = before.catalog.differences(after.catalog)?;
        let has_roles = demands[1].values().any(|demand| demand.skill_role.is_some());
        let touches_all = (has_roles
            && before.catalog.role_overrides().ok() != after.catalog.role_overrides().ok())
            || before.catalog.trust.revoked_trees != after.catalog.trust.revoked_trees
            || differences
                .iter()
                .any(|difference| matches!(difference.dir(), None | Some(CatalogDir::Decisions)));
        let subjects: BTreeSet<_> = demands.iter().flat_map(BTreeMap::keys).collect();
        let compared = subjects.into_iter().map(|subject| {
            (
                subject,
                demands.each_ref().map(|side| {
                    side.get(subject).cloned().unwrap_or_else(|| ResolveRequest::bare(subject))
                }),
            )
        });
        let (wide, narrow): (Vec<_>, Vec<_>) = compared.partition(|(subject, [old, new])| {
            touches_all || old != new || has_moved(&sides, subject)
        });

        let mut effects = Self::default();
        effects.compare(&sides, &wide, None, notices)?;
        effects.compare(
            &sides,
            &narrow,
            Some(differences.iter().filter_map(Difference::skill).collect()),
            notices,
        )?;
        effects.membership.sort_by(|a, b| a.subject.cmp(&b.subject));
        Ok(effects)
    }

    /// Resolves each subject on both sides, for all skills or for `only` some and those tied to them.
    fn compare(
        &mut self,
        sides @ [before, after]: &[Side<'_, '_>; 2],
        group: &[Compared<'_>],
        only: Option<BTreeSet<SkillId>>,
        notices: &mut Notices,
    ) -> Result<()> {
        if group.is_empty() || only.as_ref().is_some_and(BTreeSet::is_empty) {
            return Ok(());
        }
        let was = Resolver::open(before.catalog, group.iter().map(|(_, [old, _])| old));
        let mut is = match Resolver::open(after.catalog, group.iter().map(|(_, [_, new])| new)) {
            Err(_) if was.is_err() => return Ok(()),
            is => is?,
        };
        let mut was = was.or_else(|_| Resolver::open(after.catalog, []))?;
        let scope = only.map(|only| reach(&only, was.ties().chain(is.ties())));
        was.load(scope.clone())?;
        is.load(scope)?;
        for (subject, [old, new]) in group {
            let results = [was.resolve(old), is.resolve(new)];
            // What is signed must hold on machines that have disabled nothing.
            let faults = |resolver: &Resolver<'_>, demand: &ResolveRequest, own: &Resolution| {
                demand
                    .shared()
                    .map_or_else(|| own.faults.clone(), |shared| resolver.resolve(&shared).faults)
            };
            let known = faults(&was, old, &results[0]);
            faults(&is, new, &results[1])
                .iter()
                .filter(|fault| !known.contains(fault))
                .for_each(|fault| report(subject, fault, notices));
            if let Some(name) = after.own_target(subject) {
                let had_folder = name.is_agent() || before.settings.slots.contains_key(name);
                let impact = if has_moved(sides, subject) {
                    Impact::of_move(&results, had_folder)
                } else {
                    Impact::of(&results)
                };
                self.impact.extend((!impact.skills.is_empty()).then(|| (name.clone(), impact)));
            }
            // A project that cannot be resolved keeps what it has.
            if results[1].faults.is_empty() || !matches!(subject, Subject::Project { .. }) {
                self.membership.extend(Effect::of(subject, &results, notices));
            }
        }
        Ok(())
    }
}

/// When the profile changes, this machine's targets are compared by name.
fn across_profiles(
    [before, after]: &[Side<'_, '_>; 2],
    [mut old, mut new]: [BTreeMap<Subject, ResolveRequest>; 2],
) -> [BTreeMap<Subject, ResolveRequest>; 2] {
    if before.settings.profile == after.settings.profile {
        return [old, new];
    }
    old.retain(|subject, _| after.own_target(subject).is_none());
    new.retain(|subject, _| before.own_target(subject).is_none());
    let renamed = |subject: Subject| match before.own_target(&subject) {
        Some(name) => {
            Subject::Target { profile: after.settings.profile.clone(), name: name.clone() }
        }
        None => subject,
    };
    [old.into_iter().map(|(subject, demand)| (renamed(subject), demand)).collect(), new]
}

/// Whether a target that there was before gets another folder on this machine.
fn has_moved([before, after]: &[Side<'_, '_>; 2], subject: &Subject) -> bool {
    after.own_target(subject).is_some_and(|name| {
        before.settings.slots.get(name) != after.settings.slots.get(name)
            && before
                .catalog
                .profile(&before.settings.profile)
                .is_ok_and(|profile| profile.targets.contains_key(name))
    })
}

fn report(subject: &Subject, fault: &Error, notices: &mut Notices) {
    let message = format!("{subject}: {fault}; {}", fault.hint());
    match subject {
        Subject::Role { .. } | Subject::Target { .. } => {
            notices.stop(Need::manual(Code::Invalid, message))
        }
        // A set deploys nothing by itself, and a project keeps to its lock.
        Subject::Set { .. } | Subject::Project { .. } => notices.warn(Code::Unresolvable, message),
    }
}

fn differing(
    [before, after]: &[Resolution; 2],
) -> impl Iterator<Item = (&SkillId, [Option<&Resolved>; 2])> {
    let ids: BTreeSet<_> = before.skills.keys().chain(after.skills.keys()).collect();
    ids.into_iter()
        .map(|id| (id, [before.skills.get(id), after.skills.get(id)]))
        .filter(|(_, [old, new])| old != new)
}

impl Effect {
    fn of(subject: &Subject, results: &[Resolution; 2], notices: &mut Notices) -> Option<Self> {
        let is_plain = |side: &&Resolved| {
            side.reasons.iter().all(|reason| matches!(reason, Reason::Routed | Reason::Unaccepted))
        };
        let mut skills = Vec::new();
        for (id, sides @ [old, new]) in
            differing(results).filter(|(_, sides)| !sides.iter().flatten().all(is_plain))
        {
            let is_news = |reason: &&Reason| {
                matches!(reason, Reason::Lacks(_))
                    && old.is_none_or(|old| !old.reasons.contains(reason))
            };
            for reason in new.iter().flat_map(|new| &new.reasons).filter(is_news) {
                notices.warn(
                    Code::RequirementLeftOut,
                    format!("{subject} does not get `{id}`: it {reason}"),
                );
            }
            let [before, after] = sides.map(|side| side.map(|side| Membership::of(id, side)));
            skills.push(MemberChange { id: id.clone(), before, after });
        }
        (!skills.is_empty()).then(|| Self { subject: subject.clone(), skills })
    }
}

impl Impact {
    fn of(results: &[Resolution; 2]) -> Self {
        let mut impact = Self::default();
        for (id, sides) in differing(results) {
            match sides.map(|side| side.and_then(|side| Some((side.member()?, side.alias)))) {
                [before, after] if before == after => continue,
                [None, _] => impact.install += 1,
                [_, None] => _ = impact.leaving.insert(id.clone()),
                _ => impact.replace += 1,
            }
            impact.skills.insert(id.clone());
        }
        Self { remove: impact.leaving.len(), ..impact }
    }

    /// Every copy leaves one folder, if there was any, and arrives in another.
    fn of_move([before, after]: &[Resolution; 2], had_folder: bool) -> Self {
        Self {
            install: after.members().count(),
            remove: if had_folder { before.members().count() } else { 0 },
            skills: before.members().chain(after.members()).map(|(id, _)| id.clone()).collect(),
            ..Self::default()
        }
    }
}
