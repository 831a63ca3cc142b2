//! Plans `adopt`, which takes in the skills that are already in agents' folders and manages them
//! where they are.

pub(crate) mod folders;
mod project;
pub(crate) mod survey;
mod tome;
pub(crate) mod unmanaged;

use std::sync::Arc;

use folders::agent_folders;
use project::request_for_project;
use survey::{AdoptOptions, AdoptedSkill, Survey, survey};
use tome::{CarriedOver, Tome};
use unmanaged::SearchedFolders;

use super::trace::{copies_to_trace, trace_copies};
use crate::catalog::NamedTarget;
use crate::curate::adopt::{Adopt, Traced};
use crate::curate::{Edit as _, Session};
use crate::home::overlap_check::{check_target, name_target};
use crate::home::{Home, HomeState};
use crate::intake::fetch::fetch_source;
use crate::ops::scope::Scope;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request};
use crate::skill::Finding;
use crate::util::error::Result;

/// The plan for an adoption, and what was found.
pub(crate) struct Adoption<'a> {
    pub(crate) plan: Plan<'a>,
    /// One entry for each distinct content of each id, in order of id.
    pub(crate) skills: Vec<AdoptedSkill>,
    /// What lint and the scan found, with paths that begin with the skill's id.
    pub(crate) findings: Vec<Finding>,
}

/// Plans accepting, routing and recording the skills in agents' folders. Nothing is replaced but a
/// link to the very same content.
pub(crate) fn plan_adopt<'a>(home: &'a Home, options: &AdoptOptions) -> Result<Adoption<'a>> {
    let current = home.current()?;
    let (request, found) = match options.scope {
        Scope::Catalog => request_for_catalog(home, &current, options)?,
        Scope::Project => request_for_project(home, &current, options)?,
    };
    let request = Request {
        deployment: Deployment::Adopt(found.on_disk),
        notices: found.notices,
        ..request
    };
    Ok(Adoption {
        plan: make_plan(home, request)?,
        skills: found.skills,
        findings: found.findings,
    })
}

/// Surveys the user's own folders, and returns the request that puts their skills into the catalog.
fn request_for_catalog(
    home: &Home,
    current: &HomeState<'_>,
    options: &AdoptOptions,
) -> Result<(Request, Survey)> {
    let (mut folders, named_targets) = choose_folders(home, current, options)?;
    let tome = if options.from.is_empty() {
        Tome::find(home, current)
    } else {
        None
    };
    for target in tome.iter().flat_map(|tome| &tome.targets) {
        folders
            .entry(target.path.clone())
            .or_insert(Arc::clone(target));
    }
    // Naming some skills takes only those, and nothing else of tome's.
    let tome = match tome {
        Some(tome) if options.skills.is_empty() => Some(tome.with_names_of(&folders)),
        _ => None,
    };
    let mut found = survey(
        home,
        current,
        folders,
        named_targets,
        tome.as_ref(),
        options,
    )?;
    let from_tome = match tome {
        Some(tome) => tome.route_disabled(current, &mut found.adoptees)?,
        None => CarriedOver::default(),
    };
    let skills = std::mem::take(&mut found.adoptees);

    let mut traced = None;
    if let Some(typed) = &options.trace {
        let fetched = fetch_source(home, typed)?;
        let copies = copies_to_trace(&current.catalog, &skills, &options.skills)?;
        let traces = trace_copies(home, current, &fetched, &copies, &mut found.notices)?;
        let location = fetched.source.location;
        for skill in &mut found.skills {
            if traces.iter().any(|(id, _)| *id == skill.id) {
                skill.origin = Some(location.to_string());
                skill.tool = Some("--trace");
                skill.editable = false;
            }
        }
        traced = Some(Traced {
            location,
            skills: traces,
        });
    }
    let adopt = Adopt { skills, traced };
    let edit = move |session: &mut Session<'_>| {
        let message = adopt.apply(session)?;
        from_tome.record(session)?;
        Ok(message)
    };
    Ok((Request::of(edit, None), found))
}

/// Returns the folders to search, and the targets that are to get a copy of every skill.
fn choose_folders(
    home: &Home,
    current: &HomeState<'_>,
    options: &AdoptOptions,
) -> Result<(SearchedFolders, Vec<Arc<NamedTarget>>)> {
    let parse_all = |typed: &[String]| -> Result<Vec<_>> {
        typed
            .iter()
            .map(|typed| name_target(home, current, typed).map(Arc::new))
            .collect()
    };
    let named_targets = parse_all(&options.targets)?;
    let searched = if options.from.is_empty() {
        let detected = agent_folders(home, current)?.into_iter().map(Arc::new);
        named_targets.iter().cloned().chain(detected).collect()
    } else {
        parse_all(&options.from)?
    };

    let mut folders = SearchedFolders::new();
    for target in searched {
        folders.entry(target.path.clone()).or_insert(target);
    }
    for target in &named_targets {
        check_target(home, current, &target.path, folders.keys())?;
    }
    Ok((folders, named_targets))
}
