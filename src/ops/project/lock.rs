//! Implements `lock`, which makes a project's lock match its project file.

use super::declared::{DeclaredSkills, fetch_declared};
use super::nearest::load_project;
use crate::home::Home;
use crate::home::lookup::project_root;
use crate::ops::skills::add::Addition;
use crate::plan::make::make_plan;
use crate::plan::project::check::changed_origins;
use crate::plan::project::edit::{LockOptions, PinEdit};
use crate::plan::project::rules::{LicenseCheck, broken_rules};
use crate::plan::request::Request;
use crate::platform::conventions::HAS_EXECUTE_BIT;
use crate::project::{Project, Sides};
use crate::util::code::Code;
use crate::util::error::{ErrorKind, Result};
use crate::util::notice::Need;

/// Returns why the nearest project's lock is out of date, or else the rules that it breaks.
pub(crate) fn check_lock(home: &Home) -> Result<Vec<Need>> {
    if !HAS_EXECUTE_BIT {
        // The stored trees tell which of the vendored files are executable.
        home.store.load_head()?;
    }
    let outdated = |why: String| Ok(vec![Need::run(Code::LockOutdated, why, &["lock"])]);
    let project = match load_project(home) {
        Err(error) if error.kind() == ErrorKind::Conflicted => return outdated(error.to_string()),
        project => project?,
    };
    if let Some(why) = project.staleness() {
        return outdated(why);
    }
    if let Some(need) = changed_origins(home, &project)?.pop() {
        return outdated(need.message);
    }
    let pins = project.lock.pins.iter().collect();
    broken_rules(
        home,
        &home.current()?,
        &project,
        pins,
        LicenseCheck::AtSource,
    )
}

/// Plans making the lock match the project file.
pub(crate) fn plan_lock(home: &Home, options: LockOptions) -> Result<Addition<'_>> {
    let root = project_root(home)?;
    let project = Project::load(&root, Sides::Unite(options.prefer))?;
    let DeclaredSkills {
        pins,
        dependencies,
        brought,
        findings,
        notices,
    } = fetch_declared(home, &project, options.upgrade.as_ref())?;
    let request = Request {
        pins: Some((
            root,
            PinEdit::Resolve {
                options,
                declared: pins,
                dependencies,
            },
        )),
        notices,
        ..Request::default()
    };
    Ok(Addition {
        plan: make_plan(home, request)?,
        findings,
        brought,
    })
}
