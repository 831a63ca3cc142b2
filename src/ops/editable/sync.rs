//! Plans a sync that first takes in what the folders of editable skills hold.

use std::collections::BTreeSet;

use super::folders::{EditableSkill, FolderContents, changed, missing_folders};
use crate::curate::editable::TakeVersions;
use crate::home::Home;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request, SyncOptions, Unattended};
use crate::skill::{Finding, ROUTER};
use crate::util::code::Code;
use crate::util::error::Result;

/// The plan for a sync, and what lint and the scan have found in the skills that have changed.
pub(crate) struct EditableSync<'a> {
    pub(crate) plan: Plan<'a>,
    pub(crate) findings: Vec<Finding>,
    /// Whether some folder has a new version.
    pub(crate) has_new_versions: bool,
}

/// Why a sync runs without anyone looking at its plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SyncTrigger {
    /// A file has been saved, and more saves may follow. The copies change, and the catalog does not.
    Saved,
    /// The saving has ended, so the catalog gets a snapshot too.
    Paused,
    /// An agent is starting. Missing copies of any skill come back too.
    SessionStart,
}

/// Plans `sync`. With `options.locked`, no folder is read.
pub(crate) fn plan_editable_sync(home: &Home, options: SyncOptions) -> Result<EditableSync<'_>> {
    let current = home.current()?;
    let mut skills = Vec::new();
    if !options.locked {
        skills = EditableSkill::all(home, &current)?;
    }
    if !options.skills.is_empty() {
        skills.retain(|editable| options.skills.contains(&editable.skill.id));
    }
    let missing = missing_folders(&skills);
    let mut contents = FolderContents::read(home, &current, changed(&current, skills)?)?;
    for folder in missing {
        contents.notices.warn(Code::Gone, folder.to_string());
    }
    plan(home, contents, options, Request::default())
}

/// Plans a sync that needs no question: it leaves projects alone, and changes only the copies of
/// editable skills.
pub(crate) fn plan_unattended_sync(home: &Home, trigger: SyncTrigger) -> Result<EditableSync<'_>> {
    let current = home.current()?;
    let skills = EditableSkill::all(home, &current)?;
    let mut ids: BTreeSet<_> = skills.iter().map(|each| each.skill.id.clone()).collect();
    let missing = missing_folders(&skills);
    let changed = changed(&current, skills)?;
    // The copies of a skill that cannot be taken stay, even if they are newer than the catalog.
    for editable in &changed {
        ids.remove(&editable.skill.id);
    }
    let mut contents = FolderContents::read(home, &current, changed)?;
    // An agent would hear of an unplugged disk at every start.
    if trigger != SyncTrigger::SessionStart {
        for folder in missing {
            contents.notices.warn(Code::Gone, folder.to_string());
        }
    }
    ids.extend(contents.versions.iter().map(|version| version.id.clone()));
    if !contents.versions.is_empty() {
        // A router may hold the skill, or quote its description.
        ids.insert(ROUTER.parse()?);
    }
    let options = SyncOptions {
        unattended: Some(Unattended {
            skills: ids,
            restores_missing: trigger == SyncTrigger::SessionStart,
        }),
        ..SyncOptions::default()
    };
    let request = Request {
        keeps_catalog: trigger == SyncTrigger::Saved,
        ..Request::default()
    };
    plan(home, contents, options, request)
}

fn plan(
    home: &Home,
    contents: FolderContents,
    options: SyncOptions,
    mut request: Request,
) -> Result<EditableSync<'_>> {
    let FolderContents {
        versions,
        findings,
        notices,
    } = contents;
    let has_new_versions = !versions.is_empty();
    if has_new_versions {
        request.edit = Some(Box::new(TakeVersions(versions)));
    }
    request.deployment = Deployment::Sync(options);
    request.notices = notices;
    Ok(EditableSync {
        plan: make_plan(home, request)?,
        findings,
        has_new_versions,
    })
}
