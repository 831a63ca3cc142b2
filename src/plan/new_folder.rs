//! Plans writing a new skill's folder.

use std::collections::BTreeMap;
use std::path::Path;

use super::Plan;
use crate::catalog::Difference;
use crate::home::Home;
use crate::object::{Node, TreeId, TreePath};
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::notice::Notices;
use crate::util::path::RealPath;

/// Plans writing `tree` as the new folder `name` in `root`.
pub(crate) fn plan_tree<'a>(
    home: &'a Home,
    root: RealPath,
    name: &SkillId,
    tree: TreeId,
    notices: Notices,
) -> Result<Plan<'a>> {
    let new_folder = Difference {
        path: TreePath::parse(name.as_str())?,
        before: None,
        after: Some(Node::Folder(tree)),
    };
    let writes = BTreeMap::from([(root, vec![new_folder])]);
    let request = Request {
        deployment: Deployment::Write(writes),
        notices,
        ..Request::default()
    };
    make_plan(home, request)
}

/// Returns the real path of `parent`. Fails if something called `name` is in it already.
pub(crate) fn room_for(home: &Home, name: &SkillId, parent: &Path) -> Result<RealPath> {
    let root = home.environment.real_path(parent)?;
    if root.join(name.as_str()).symlink_metadata().is_ok() {
        return Err(Error::invalid(
            format!("`{root}/{name}` exists already"),
            "choose another name, or another folder with `--in`",
        ));
    }
    Ok(root)
}
