//! Works out what an edit does to the members of every set, role and target, by resolving each of
//! them before and after.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::impact::{Impact, differing_skills};
use crate::catalog::graph::reach;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Assignment, Catalog, Difference, Host, Membership, Reason, Resolution, ResolveRequest,
    Resolver, Settings, Subject, TargetName,
};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

/// How the members of one set, role or target change.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Effect {
    pub(crate) subject: Subject,
    /// The skills that change, in order of id. A change that only a direct route causes is among
    /// the plan's changes instead.
    pub(crate) skills: Vec<MemberChange>,
}

/// One skill of a set, role or target. A side is null if nothing asks for the skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct MemberChange {
    pub(crate) id: SkillId,
    pub(crate) before: Option<Membership>,
    pub(crate) after: Option<Membership>,
}

/// A target of a known project that is assigned sets, which an edit of the catalog may change.
pub(crate) struct ProjectTarget {
    pub(crate) subject: Subject,
    pub(crate) assignment: Assignment,
    pub(crate) host: Host,
}

/// The catalog and the settings on one side of an edit.
pub(super) struct State<'s, 'a> {
    pub(super) catalog: &'s Catalog<'a>,
    pub(super) settings: &'s Settings,
}

/// All that an edit does to sets, roles and targets.
#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) membership: Vec<Effect>,
    /// The impact on each target of this machine's profile.
    pub(crate) impact: BTreeMap<TargetName, Impact>,
}

/// What each set, role and target asks for.
type Requests = BTreeMap<Subject, ResolveRequest>;

/// A set, role or target, with what it asks for before and after.
struct Comparison<'s> {
    subject: &'s Subject,
    requests: Diff<ResolveRequest>,
}

impl State<'_, '_> {
    fn requests(&self, projects: &[ProjectTarget]) -> Result<Requests> {
        let mut requests = self.catalog.requests(self.settings)?;
        for ProjectTarget {
            subject,
            assignment,
            host,
        } in projects
        {
            requests.insert(
                subject.clone(),
                self.catalog.request_for(assignment, Some(host)),
            );
        }
        Ok(requests)
    }

    /// Returns the name of `subject` if it is a target of this machine's profile.
    fn own_target<'t>(&self, subject: &'t Subject) -> Option<&'t TargetName> {
        match subject {
            Subject::Target { profile, name } if *profile == self.settings.profile => Some(name),
            _ => None,
        }
    }
}

impl Effects {
    /// Compares two states. Stops the edit if it makes a role or a target impossible to resolve.
    pub(super) fn between(
        states: &Diff<State<'_, '_>>,
        projects: &[ProjectTarget],
        notices: &mut Notices,
    ) -> Result<Self> {
        let Diff { before, after } = states;
        let mut requests = match (before.requests(projects), after.requests(projects)) {
            // A damaged record must not block other edits, or the one that mends it.
            (Err(_), Err(_)) => return Ok(Self::default()),
            (old, new) => Diff::new(old.unwrap_or_default(), new?),
        };
        if before.settings.profile != after.settings.profile {
            pair_targets_by_name(states, &mut requests);
        }

        let differences = before.catalog.differences(after.catalog)?;
        let uses_skill_roles = requests
            .after
            .values()
            .any(|request| request.skill_role.is_some());
        let may_affect_any_skill = (uses_skill_roles
            && before.catalog.role_overrides().ok() != after.catalog.role_overrides().ok())
            || before.catalog.trust.revoked_trees != after.catalog.trust.revoked_trees
            || differences
                .iter()
                .any(|difference| matches!(difference.dir(), None | Some(CatalogDir::Decisions)));

        // Resolving all skills is slow in a large catalog. Where a subject asks for the same as
        // before, the changed skills are enough.
        let mut for_all_skills = Vec::new();
        let mut for_changed_skills = Vec::new();
        let subjects: BTreeSet<_> = requests
            .before
            .keys()
            .chain(requests.after.keys())
            .collect();
        for subject in subjects {
            let requests = requests.as_ref().map(|side| {
                side.get(subject)
                    .cloned()
                    .unwrap_or_else(|| ResolveRequest::bare(subject))
            });
            if may_affect_any_skill || requests.is_changed() || has_moved(states, subject) {
                for_all_skills.push(Comparison { subject, requests });
            } else {
                for_changed_skills.push(Comparison { subject, requests });
            }
        }

        let mut effects = Self::default();
        effects.compare(states, &for_all_skills, None, notices)?;
        let changed: BTreeSet<_> = differences.iter().filter_map(Difference::skill).collect();
        if !changed.is_empty() {
            effects.compare(states, &for_changed_skills, Some(changed), notices)?;
        }
        effects.membership.sort_by(|a, b| a.subject.cmp(&b.subject));
        Ok(effects)
    }

    /// Resolves each subject on both sides: for all skills, or for `only` some and those that are
    /// linked to them.
    fn compare(
        &mut self,
        states: &Diff<State<'_, '_>>,
        comparisons: &[Comparison<'_>],
        only: Option<BTreeSet<SkillId>>,
        notices: &mut Notices,
    ) -> Result<()> {
        if comparisons.is_empty() {
            return Ok(());
        }
        let Diff { before, after } = states;
        let old = Resolver::open(
            before.catalog,
            comparisons.iter().map(|one| &one.requests.before),
        );
        let new = Resolver::open(
            after.catalog,
            comparisons.iter().map(|one| &one.requests.after),
        );
        let (mut old, mut new) = match (old, new) {
            (Ok(old), Ok(new)) => (old, new),
            // The edit mends a damaged catalog, which is compared as if it had asked for nothing.
            (Err(_), Ok(new)) => (Resolver::open(after.catalog, [])?, new),
            (Ok(_), Err(error)) => return Err(error),
            (Err(_), Err(_)) => return Ok(()),
        };
        let scope = only.map(|only| reach(&only, old.ties().chain(new.ties())));
        old.load(scope)?;
        new.load_like(&old)?;

        for Comparison { subject, requests } in comparisons {
            let resolutions =
                Diff::new(old.resolve(&requests.before), new.resolve(&requests.after));
            let known_faults = shared_faults(&old, &requests.before, &resolutions.before);
            for fault in shared_faults(&new, &requests.after, &resolutions.after) {
                if !known_faults.contains(&fault) {
                    report_fault(subject, &fault, notices);
                }
            }
            if let Some(name) = after.own_target(subject) {
                let impact = impact_at(states, subject, name, &resolutions);
                if !impact.skills.is_empty() {
                    self.impact.insert(name.clone(), impact);
                }
            }
            // A project that cannot be resolved keeps what it has.
            let is_project = matches!(subject, Subject::Project { .. });
            if !is_project || resolutions.after.faults.is_empty() {
                self.membership
                    .extend(Effect::of(subject, &resolutions, notices));
            }
        }
        Ok(())
    }
}

/// Returns the faults that `request` has on a machine that has disabled nothing, since what is
/// signed must hold there too.
fn shared_faults(
    resolver: &Resolver<'_>,
    request: &ResolveRequest,
    resolution: &Resolution,
) -> Vec<Error> {
    match request.shared() {
        Some(shared) => resolver.resolve(&shared).faults,
        None => resolution.faults.clone(),
    }
}

fn impact_at(
    states: &Diff<State<'_, '_>>,
    subject: &Subject,
    name: &TargetName,
    resolutions: &Diff<Resolution>,
) -> Impact {
    if !has_moved(states, subject) {
        return Impact::of(resolutions);
    }
    let mut impact = Impact::of_move(resolutions);
    let had_folder = name.is_agent() || states.before.settings.slots.contains_key(name);
    if !had_folder {
        impact.remove = 0;
    }
    impact
}

/// When this machine changes its profile, each old target is compared with the new profile's target
/// of the same name.
fn pair_targets_by_name(states: &Diff<State<'_, '_>>, requests: &mut Diff<Requests>) {
    let Diff { before, after } = states;
    requests
        .after
        .retain(|subject, _| before.own_target(subject).is_none());
    for (subject, request) in std::mem::take(&mut requests.before) {
        if let Some(name) = before.own_target(&subject) {
            let profile = after.settings.profile.clone();
            requests.before.insert(
                Subject::Target {
                    profile,
                    name: name.clone(),
                },
                request,
            );
        } else if after.own_target(&subject).is_none() {
            requests.before.insert(subject, request);
        }
    }
}

/// Whether `subject` is a target that existed before, and gets another folder on this machine.
fn has_moved(states: &Diff<State<'_, '_>>, subject: &Subject) -> bool {
    let Diff { before, after } = states;
    let Some(name) = after.own_target(subject) else {
        return false;
    };
    if before.settings.slots.get(name) == after.settings.slots.get(name) {
        return false;
    }
    let profile = before.catalog.profile(&before.settings.profile);
    profile.is_ok_and(|profile| profile.targets.contains_key(name))
}

fn report_fault(subject: &Subject, fault: &Error, notices: &mut Notices) {
    let message = format!("{subject}: {}", fault.with_next_step());
    match subject {
        Subject::Role { .. } | Subject::Target { .. } => {
            notices.stop(Need::manual(Code::Invalid, message));
        }
        // A set deploys nothing by itself, and a project keeps to its lock.
        Subject::Set { .. } | Subject::Project { .. } => notices.warn(Code::Unresolvable, message),
    }
}

impl Effect {
    /// Returns `None` if no member changes. Warns of each skill that newly lacks a requirement.
    fn of(
        subject: &Subject,
        resolutions: &Diff<Resolution>,
        notices: &mut Notices,
    ) -> Option<Self> {
        let mut skills = Vec::new();
        for (id, resolved) in differing_skills(resolutions) {
            let reasons = resolved.map(|side| side.map_or(&[][..], |side| &side.reasons[..]));
            let is_about_a_route =
                |reason: &Reason| matches!(reason, Reason::Routed | Reason::Unaccepted);
            if reasons
                .before
                .iter()
                .chain(reasons.after)
                .all(is_about_a_route)
            {
                continue;
            }
            for reason in reasons.after {
                if matches!(reason, Reason::Lacks(_)) && !reasons.before.contains(reason) {
                    let message = format!("{subject} does not get `{id}`: it {reason}");
                    notices.warn(Code::RequirementLeftOut, message);
                }
            }
            let Diff { before, after } = resolved.map(|side| Some(Membership::of(id, side?)));
            skills.push(MemberChange {
                id: id.clone(),
                before,
                after,
            });
        }
        (!skills.is_empty()).then(|| Self {
            subject: subject.clone(),
            skills,
        })
    }
}
