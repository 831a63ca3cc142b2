//! Plans writing a new skill's folder.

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

pub(crate) fn plan_tree<'a>(
    home: &'a Home,
    root: RealPath,
    name: &SkillId,
    tree: TreeId,
    notices: Notices,
) -> Result<Plan<'a>> {
    let (path, after) = (TreePath::parse(name.as_str())?, Some(Node::Folder(tree)));
    let folders = [(
        root,
        vec![Difference {
            path,
            before: None,
            after,
        }],
    )]
    .into();
    make_plan(
        home,
        Request {
            deployment: Deployment::Write(folders),
            notices,
            ..Request::default()
        },
    )
}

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
