//! From a source as it was typed to a plan that adds its skills.

use crate::curate::Edit;
use crate::curate::add::Add;
use crate::curate::follow::Follow;
use crate::home::Home;
use crate::home::overlap_check::name_targets;
use crate::intake::fetch::FetchedSource;
use crate::intake::options::AddOptions;
use crate::intake::take::{Intake, take_in};
use crate::ops::project::commands::plan_project_add;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Deployment;
use crate::plan::request::Request;
use crate::plan::request::SyncOptions;
use crate::skill::Finding;
use crate::util::error::{Error, Result};

/// The plan for an addition, and what reading the skills brought to light.
#[non_exhaustive]
pub struct Addition<'a> {
    /// Skills that cannot be taken are among its needs.
    pub plan: Plan<'a>,
    /// What lint and the scan have found in the skills.
    pub findings: Vec<Finding>,
}

/// Reads skills of `fetched`, and plans adding them.
pub(crate) fn plan_add<'a>(
    home: &'a Home,
    fetched: &FetchedSource,
    mut options: AddOptions,
) -> Result<Addition<'a>> {
    let sets = fetched.members(&options.sets)?;
    if !sets.is_empty() && (options.project || !options.skills.is_empty()) {
        return Err(Error::invalid(
            "sets are added by themselves, and to the catalog",
            "add them first; `skillstow assign SET --project` then pins one",
        ));
    }
    if let Some((name, _)) = sets.iter().find(|(_, members)| members.is_empty()) {
        return Err(Error::not_found(
            format!("the set `{name}` has no member"),
            "`--list` shows the sets and skills",
        ));
    }
    options.skills.extend(sets.values().flatten().map(ToString::to_string));
    if options.project {
        return plan_project_add(home, fetched, options);
    }
    let current = home.current()?;
    let targets = name_targets(home, &current, Some(&fetched.source.location), &options.targets)?;
    let Intake { skills, findings, notices, .. } = take_in(home, &current, fetched, &options)?;

    let deployment = if targets.is_empty() || options.no_sync {
        Deployment::None
    } else {
        Deployment::SyncFocus(SyncOptions {
            targets: options.targets.clone(),
            force: options.force,
            ..SyncOptions::default()
        })
    };
    let add = Add { skills, accept: !targets.is_empty(), ..fetched.addition(options) };
    let edit: Box<dyn Edit> = if sets.is_empty() {
        Box::new(Add { targets, ..add })
    } else {
        Box::new(Follow { add, sets, targets })
    };
    Ok(Addition {
        plan: make_plan(
            home,
            Request { edit: Some(edit), deployment, notices, ..Request::default() },
        )?,
        findings,
    })
}
