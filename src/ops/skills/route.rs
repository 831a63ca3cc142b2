//! Plans `add NAME --to TARGET`, which gives a skill that is here already to another agent.

use crate::curate::route::Route;
use crate::home::Home;
use crate::home::overlap_check::{check_places, name_targets};
use crate::home::skill_names::skill_named;
use crate::intake::open::may_be_source_name;
use crate::intake::options::AddOptions;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::edit::PinEdit;
use crate::plan::request::{Deployment, Request, SyncOptions};
use crate::project::{Project, Sides};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// Returns the skill that `typed` names in the place of a source. A file or folder of that name wins.
pub(crate) fn skill_in_place_of_source(home: &Home, typed: &str) -> Result<Option<SkillId>> {
    if may_be_source_name(home, typed) {
        skill_named(home, typed)
    } else {
        Ok(None)
    }
}

/// Plans deploying the version of `id` that is in use to the targets of `options` too.
pub(crate) fn plan_route<'a>(
    home: &'a Home,
    id: &SkillId,
    options: &AddOptions,
) -> Result<Plan<'a>> {
    let current = home.current()?;
    let mut sync = SyncOptions {
        force: options.force,
        ..SyncOptions::default()
    };
    let mut request = Request::default();
    if options.project {
        let root = Project::nearest_or_here(&home.environment)?;
        let project = Project::load(&root, Sides::Refuse)?;
        let targets = project.name_targets(&options.targets, &home.environment)?;
        let folders = targets
            .values()
            .map(|folder| project.target(folder))
            .collect::<Result<Vec<_>>>()?;
        check_places(home, &current, None, folders.iter())?;
        let edit = PinEdit::Route {
            skill: id.clone(),
            targets,
            git_rules: options.git_rules,
        };
        request.pins = Some((root, edit));
    } else if options.targets.is_empty() {
        return Err(Error::invalid(
            format!("you have `{id}` already"),
            "name an agent that is to get it with `--to`",
        ));
    } else {
        sync.targets.clone_from(&options.targets);
        request.edit = Some(Box::new(Route {
            id: id.clone(),
            targets: name_targets(home, &current, None, &options.targets)?,
        }));
    }
    if !options.no_sync {
        request.deployment = Deployment::SyncFocus(sync);
    }
    make_plan(home, request)
}
