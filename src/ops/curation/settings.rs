//! Reads and changes this machine's own settings, which are never shared.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::Settings;
use crate::curate::Session;
use crate::curate::amend::Direction;
use crate::curate::configure::Configure;
use crate::curate::disable::Disable;
use crate::git::without_credentials;
use crate::home::Home;
use crate::home::known_dirs::profile_folders;
use crate::home::overlap_check::{check_places, refuse_overlap};
use crate::intake::open::named_source;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::skill::SkillId;
use crate::source::Location;
use crate::util::error::Result;

/// Plans disabling `skills` on this machine, everywhere or only at `targets`. With no skills, those
/// whole targets are disabled. `Direction::Remove` enables them again.
pub(crate) fn plan_disable(
    home: &Home,
    skills: BTreeSet<SkillId>,
    targets: Vec<String>,
    direction: Direction,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(
            Disable {
                skills,
                targets,
                direction,
            },
            sync,
        ),
    )
}

/// Returns this machine's settings, without credentials.
pub(crate) fn local_settings(home: &Home) -> Result<BTreeMap<String, String>> {
    Ok(Settings::load(home.store.layout())?
        .entries()
        .into_iter()
        .map(|(key, value)| (key, without_credentials(&value)))
        .collect())
}

/// Whether agents on this machine see routers in their listings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RouterState {
    On,
    Off,
}

/// Plans hiding this machine's routers from agents' listings, or showing them again.
pub(crate) fn plan_router(
    home: &Home,
    state: RouterState,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    let edit = move |session: &mut Session<'_>| {
        session.settings.disabled.router = state == RouterState::Off;
        let message = match state {
            RouterState::On => "Switch the router on",
            RouterState::Off => "Switch the router off",
        };
        Ok(message.into())
    };
    make_plan(home, Request::of(edit, sync))
}

/// Plans setting a key that has no command of its own. With no value, the key is unset.
pub(crate) fn plan_setting(
    home: &Home,
    key: String,
    mut value: Option<String>,
) -> Result<Plan<'_>> {
    if key == "search.serve-hidden-sources"
        && let Some(list) = &mut value
    {
        let current = home.current()?;
        let mut names = Vec::new();
        for typed in list.split(',') {
            let (name, _) = named_source(home, &current, typed.trim())?;
            names.push(name.to_string());
        }
        *list = names.join(",");
    }
    let plan = make_plan(home, Request::of(Configure { key, value }, None))?;
    let old = &plan.before().settings;
    let new = &plan.after().settings;
    for (name, path) in &new.sources {
        if old.sources.get(name) != Some(path) {
            let source = home.environment.real_path(path)?;
            refuse_overlap(("source", &source), ("home", home.store.layout().root()))?;
            check_places(
                home,
                plan.before(),
                Some(&Location::Folder(source.into())),
                [].iter(),
            )?;
        }
    }
    if new.backup != old.backup
        && let Some(path) = &new.backup
    {
        let backup = home.environment.real_path(path)?;
        let targets = profile_folders(home, plan.after())?.folders;
        for target in targets.keys() {
            if backup.starts_with(target) {
                refuse_overlap(("backup folder", &backup), ("target", target))?;
            }
        }
    }
    Ok(plan)
}
