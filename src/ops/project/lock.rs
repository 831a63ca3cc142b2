//! Implements `lock`, which makes a project's lock match its project file.

use super::nearest::load_project;
use crate::home::Home;
use crate::home::lookup::project_root;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::check::changed_origins;
use crate::plan::project::edit::{LockOptions, PinEdit};
use crate::plan::request::Request;
use crate::platform::conventions::HAS_EXECUTE_BIT;
use crate::util::code::Code;
use crate::util::error::{ErrorKind, Result};
use crate::util::notice::Need;

/// Returns why the nearest project's lock is out of date, or `None` if it is current.
pub(crate) fn check_lock(home: &Home) -> Result<Option<Need>> {
    if !HAS_EXECUTE_BIT {
        // The stored trees tell which of the vendored files are executable.
        home.store.load_head()?;
    }
    let why = match load_project(home) {
        Err(error) if error.kind() == ErrorKind::Conflicted => Some(error.to_string()),
        project => {
            let project = project?;
            project.staleness().or(changed_origins(home, &project)?
                .pop()
                .map(|need| need.message))
        }
    };
    Ok(why.map(|why| Need::run(Code::LockOutdated, why, &["lock"])))
}

/// Plans making the lock match the project file.
pub(crate) fn plan_lock(home: &Home, options: LockOptions) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request {
            pins: Some((project_root(home)?, PinEdit::Resolve(options))),
            ..Request::default()
        },
    )
}
