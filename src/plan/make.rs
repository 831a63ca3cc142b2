//! Makes a plan from a request, by running each step of planning in order.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::change::Change;
use super::deployment::{plan_deployment, plan_writes};
use super::finished::{Listing, Plan};
use super::identity::changed_identity;
use super::impact::predict_sync;
use super::list::{list_changes, plan_id};
use super::parts::{CatalogUpdate, Forecast};
use super::planner::Planner;
use super::pool::plan_pool;
use super::project::pins::edit_pins;
use super::project::sets::project_targets;
use super::project::write::plan_project_files;
use super::remedies::Remedies;
use super::request::{Deployment, Request, SyncOptions};
use crate::curate;
use crate::curate::sign::NextHead;
use crate::curate::{CatalogChanges, Edit};
use crate::home::clones::kept_clones;
use crate::home::unlocked::read_without_lock;
use crate::home::{Home, HomeState};
use crate::platform::conventions::PathText as _;
use crate::platform::memory;
use crate::skill::SkillId;
use crate::store::OperationLog;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

/// Plans making the targets match the catalog, and the nearest project's match its lock.
pub(crate) fn plan_sync(home: &Home, options: SyncOptions) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request {
            deployment: Deployment::Sync(options),
            ..Request::default()
        },
    )
}

/// Works out everything that `request` would change. It takes no lock and changes nothing.
pub(crate) fn make_plan(home: &Home, request: impl Into<Arc<Request>>) -> Result<Plan<'_>> {
    let request = request.into();
    read_without_lock(
        home,
        || plan_once(home, &request),
        |plan| plan.needs().is_empty(),
    )
}

fn plan_once<'a>(home: &'a Home, request: &Arc<Request>) -> Result<Plan<'a>> {
    let mut planner = Planner::new(home, Arc::clone(request))?;
    report_unfinished_operation(&mut planner);

    // The skills that the command is about.
    let mut focus = BTreeSet::new();
    let mut edited = CatalogChanges::default();
    if let Some(edit) = &request.edit
        && !planner.is_stopped()
    {
        tracing::debug!("planning the catalog's edit");
        (edited, focus) = edit_catalog(&mut planner, &**edit)?;
        warn_of_clones_left_behind(&mut planner)?;
    }
    if let Some((root, edit)) = &request.pins
        && !planner.is_stopped()
    {
        tracing::debug!(project = %root, "planning the project's pins");
        focus = edit_pins(&mut planner, root, edit)?;
    }
    if !planner.is_stopped() {
        tracing::debug!(skills = focus.len(), "planning the targets");
        let skill_count = focus.len();
        memory::release_after(skill_count);
        plan_deployment(&mut planner, focus)?;
        plan_writes(&mut planner, &request.writes)?;
        if request.keeps_catalog {
            planner.catalog.after = planner.catalog.before.clone();
            planner.forecast = Forecast::default();
            edited = CatalogChanges::default();
        }
        memory::release_after(skill_count);
        predict_sync(&mut planner)?;
        plan_project_files(&mut planner)?;
        plan_pool(&mut planner)?;
    }

    let CatalogUpdate {
        before,
        after,
        lineage,
        ..
    } = &planner.catalog;
    if !planner.is_stopped() && lineage.next_head(&after.catalog)? == NextHead::New {
        planner
            .notices
            .warnings
            .extend(changed_identity(home, before)?);
    }
    finish(planner, edited)
}

/// A real run finishes an interrupted operation before it plans. A dry run cannot, and says so.
fn report_unfinished_operation(planner: &mut Planner<'_>) {
    let home = planner.home;
    if !home.options.dry_run || !OperationLog::new(home.store.layout()).has_unfinished() {
        return;
    }
    let message = "an operation is unfinished; the real run finishes it first, and may then plan \
                   otherwise";
    if matches!(planner.request.deployment, Deployment::Revert(_)) {
        planner
            .notices
            .stop(Need::run(Code::Unfinished, message, &["sync", "--yes"]));
    } else {
        planner.notices.warn(Code::Unfinished, message);
    }
}

/// Applies `edit` to a draft of the catalog. Returns what it changes, and the skills that it is
/// about.
fn edit_catalog(
    planner: &mut Planner<'_>,
    edit: &dyn Edit,
) -> Result<(CatalogChanges, BTreeSet<SkillId>)> {
    let home = planner.home;
    let update = &mut planner.catalog;
    let HomeState {
        head,
        catalog,
        settings,
    } = &update.before;
    let projects = project_targets(home)?;
    let preview = curate::preview(*head, catalog, settings, &home.environment, edit, &projects)?;

    update.after.catalog = preview.after;
    update.after.settings = preview.settings;
    update.message = preview.message;
    update.lineage = preview.lineage;
    update.absent = preview.absent;
    update.unknown_signers = preview.unknown_signers;
    planner.forecast.membership = preview.effects.membership;
    planner.forecast.impact = preview.effects.impact;
    planner.notices.append(preview.notices);
    Ok((preview.changes, preview.focus))
}

/// Warns of each git clone in an agent's folder whose skill the plan changes or removes.
fn warn_of_clones_left_behind(planner: &mut Planner<'_>) -> Result<()> {
    let CatalogUpdate { before, after, .. } = &planner.catalog;
    for (id, folder) in kept_clones(planner.home, before) {
        let old = before.catalog.skill(&id)?.and_then(|skill| skill.accepted);
        let new = after.catalog.skill(&id)?.and_then(|skill| skill.accepted);
        if old != new {
            let step = if new.is_some() {
                "run `git pull` there"
            } else {
                "delete it yourself"
            };
            let message = format!(
                "`{}` is your own git clone, and stays as it is; {step}",
                folder.with_slashes()
            );
            planner.notices.warn(Code::Kept, message);
        }
    }
    Ok(())
}

/// Lists the changes and needs that planning has found, and leaves the planner's notes behind.
fn finish(mut planner: Planner<'_>, edited: CatalogChanges) -> Result<Plan<'_>> {
    let remedies = Remedies {
        request: &planner.request,
        catalog: &planner.catalog.after.catalog,
        project: planner.project.as_ref().map(|project| &project.after),
        disk: &planner.disk,
    };
    for skipped in planner.disk.dirs.iter().flat_map(|dir| &dir.skipped) {
        planner.notices.needs.push(remedies.need_for(skipped));
    }

    let mut changes = Vec::new();
    if planner.is_stopped() {
        planner.forecast = Forecast::default();
    } else {
        changes = list_changes(&planner, edited)?;
        planner.forecast.leaves_project_behind = leaves_project_behind(&planner, &changes);
    }
    let id = plan_id(&planner.catalog, &changes)?;
    tracing::debug!(
        id,
        changes = changes.len(),
        needs = planner.notices.needs.len(),
        "planned"
    );

    let Planner {
        home,
        request,
        catalog,
        project,
        disk,
        forecast,
        notices,
        ..
    } = planner;
    let listing = Listing { changes, id };
    Ok(Plan {
        home,
        request,
        catalog,
        project,
        disk,
        forecast,
        listing,
        notices,
    })
}

/// Whether `changes` move a pin whose copies stay as they are.
fn leaves_project_behind(planner: &Planner<'_>, changes: &[Change]) -> bool {
    if !planner.request.leaves_copies() {
        return false;
    }
    changes.iter().any(|change| {
        let Change::Pin(pin) = change else {
            return false;
        };
        // A captured copy is already what its new pin says, unless that has merged in more.
        let captured = planner
            .captured
            .iter()
            .filter(|copy| copy.folder == pin.skill && Some(copy.canonical) == pin.after)
            .count();
        captured == 0 || captured < pin.targets.len()
    })
}
