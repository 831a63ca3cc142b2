//! Compares one target with what it should hold.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::report::{CopyStatus, TargetStatus};
use crate::catalog::TargetName;
use crate::deploy::{Caching, DesiredState, ScannedSkill, State, TargetScan};
use crate::folder::compare::{Detail, Version};
use crate::home::Home;
use crate::home::copies::{copy_path, faulty_copies};
use crate::home::rendered::{HomeCopy, RenderedTarget};
use crate::plan::destination::{Destination, Withheld};
use crate::platform::conventions::PathText as _;
use crate::project::Project;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// Returns the status of each copy that is in a target, should be, or is withheld from it.
pub(crate) fn copy_statuses(
    home: &Home,
    desired: DesiredState,
    mut withheld: Withheld,
    caching: Caching,
    detail: Detail,
    task: &Task<'_>,
) -> Result<Vec<CopyStatus>> {
    let root = desired.root.clone();
    let scan = TargetScan::of(&home.store, desired, caching, task)?;
    let mut copies: Vec<_> = scan
        .skills
        .par_iter()
        .map(|skill| copy_status(home, &root, skill, detail))
        .collect();
    copies.extend(
        scan.unmanaged_dirs()?
            .into_iter()
            .map(|name| CopyStatus::new(name, State::Foreign)),
    );
    for copy in &mut copies {
        let Some((state, reasons)) = copy.id.parse().ok().and_then(|id| withheld.remove(&id))
        else {
            continue;
        };
        if copy.state == State::Outdated && !copy.wanted {
            copy.state = state;
            copy.reasons = reasons;
            copy.lingers = true;
        }
    }
    let absent = |(id, (state, reasons)): (SkillId, _)| CopyStatus {
        reasons,
        ..CopyStatus::new(id.to_string(), state)
    };
    copies.extend(withheld.into_iter().map(absent));
    copies.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(copies)
}

/// Accounts for stubs and routers. A stub is unhealthy if the copy that it points at is, and a
/// skill within a router has the router's state.
pub(crate) fn add_rendered_status(
    home: &Home,
    copies: &mut Vec<CopyStatus>,
    rendered: &RenderedTarget,
    caching: Caching,
) -> Result<()> {
    for (HomeCopy { id, tree }, state) in faulty_copies(home, &rendered.copies, caching)? {
        if let Some(stub) = copies
            .iter_mut()
            .find(|copy| copy.id == id.as_str() && copy.state == State::Healthy)
        {
            let how = if state == State::Missing {
                "is missing"
            } else {
                "has been changed"
            };
            stub.problem = Some(format!(
                "`{}`, which it points at, {how}",
                copy_path(home, &id, tree).with_slashes()
            ));
            stub.state = if state == State::Missing {
                state
            } else {
                State::Outdated
            };
        }
    }
    let router = rendered
        .router()
        .and_then(|id| copies.iter().find(|copy| copy.id == id.as_str()));
    let state = router
        .map(|router| router.state)
        .filter(|state| matches!(state, State::Healthy | State::Missing))
        .unwrap_or(State::Outdated);
    let beside: BTreeSet<_> = copies.iter().map(|copy| copy.id.clone()).collect();
    let beneath = rendered
        .beneath
        .iter()
        .map(ToString::to_string)
        .filter(|id| !beside.contains(id));
    copies.extend(beneath.map(|id| CopyStatus::wanted(id, state)));
    copies.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(())
}

fn copy_status(home: &Home, root: &RealPath, skill: &ScannedSkill, detail: Detail) -> CopyStatus {
    let mut status = CopyStatus {
        wanted: skill.wanted.is_some(),
        ..CopyStatus::new(skill.id.to_string(), skill.state())
    };
    status.litter = skill.litter().to_vec();
    status.local = skill.local_files();
    status.problem = skill.problem().map(ToString::to_string);
    if matches!(status.state, State::Drifted | State::Foreign) {
        let expected = Version::stored(&home.store, skill.expected());
        match expected.and_then(|expected| {
            expected.changes_to(
                &Version::of_copy(&home.store, root, skill.id.as_str(), skill.expected())?,
                detail,
            )
        }) {
            Ok(files) => status.files = files,
            Err(_)
                if !skill
                    .expected()
                    .is_some_and(|tree| home.store.has_tree(tree)) =>
            {
                status.problem = Some(
                    "which files differ cannot be told, since the store lacks the version that is \
                     expected"
                        .into(),
                );
            }
            Err(error) => status.problem = Some(format!("its files cannot be named: {error}")),
        }
    }
    status
}

/// Describes a target that `error` kept from being checked.
pub(crate) fn unavailable(
    path: Option<RealPath>,
    names: Vec<TargetName>,
    wanted: Vec<SkillId>,
    error: &Error,
) -> TargetStatus {
    TargetStatus {
        path,
        names,
        skills: wanted
            .into_iter()
            .map(|id| CopyStatus::wanted(id.to_string(), State::Unavailable))
            .collect(),
        problem: Some(error.with_next_step()),
    }
}

/// Scans the folder of `destination`. A failure becomes the target's problem.
pub(super) fn target_status(
    home: &Home,
    destination: Destination,
    project: Option<&Project>,
    caching: Caching,
    detail: Detail,
    task: &Task<'_>,
) -> TargetStatus {
    let Destination {
        root,
        names,
        wanted,
        withheld,
        desired,
        rendered,
        ..
    } = destination;
    let names = Vec::from_iter(names);
    let copies = desired.and_then(|desired| {
        let mut copies = copy_statuses(home, desired, withheld, caching, detail, task)?;
        if let Some(rendered) = &rendered {
            add_rendered_status(home, &mut copies, rendered, caching)?;
        }
        Ok(copies)
    });
    let mut skills = match copies {
        Ok(copies) => copies,
        Err(error) => return unavailable(Some(root), names, wanted, &error),
    };
    if let Some(project) = project {
        for copy in &mut skills {
            copy.pinned = copy
                .id
                .parse()
                .is_ok_and(|id| project.is_pinned_at(&root, &id));
        }
    }
    TargetStatus {
        path: Some(root),
        names,
        skills,
        problem: None,
    }
}
