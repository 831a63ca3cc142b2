//! Makes a skill that `new` has just started editable, and deploys it.

use std::path::Path;

use crate::home::Home;
use crate::home::overlap_check::name_targets;
use crate::intake::fetch::fetch_source;
use crate::intake::options::AddOptions;
use crate::ops::skills::add::plan_add;
use crate::plan::Plan;
use crate::source::Location;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// Fails if a new skill in `folder` could not be added for `targets`. It is for before the folder
/// is made.
pub(crate) fn check_targets_for(home: &Home, folder: &Path, targets: &[String]) -> Result<()> {
    let current = home.current()?;
    let folder = home.environment.real_path(folder)?;
    if let Ok(id) = folder.last_name().parse()
        && current.catalog.has_skill(&id)?
    {
        return Err(Error::invalid(
            format!("the catalog has a skill `{id}` already"),
            "choose another name",
        ));
    }
    name_targets(
        home,
        &current,
        Some(&Location::Folder(folder.into())),
        targets,
    )?;
    Ok(())
}

/// Plans adding the skill in `folder` for `targets`. Returns the folder's real path too.
pub(crate) fn plan_adding_new<'a>(
    home: &'a Home,
    folder: &Path,
    targets: Vec<String>,
) -> Result<(RealPath, Plan<'a>)> {
    let folder = home.environment.real_path(folder)?;
    let fetched = fetch_source(home, &folder.to_string())?;
    let options = AddOptions {
        skills: vec![".".into()],
        targets,
        editable: true,
        ..AddOptions::default()
    };
    Ok((folder, plan_add(home, &fetched, options)?.plan))
}
