//! Plans `lint --fix`, which mends the `SKILL.md` files in an author's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::lint::{Checked, open_checked};
use crate::catalog::Difference;
use crate::deploy::Receipt;
use crate::home::Home;
use crate::object::{Name, Node, TreePath};
use crate::ops::skills::adopt::folders::id_of;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request};
use crate::platform::conventions::PathText as _;
use crate::project::Original;
use crate::skill::{MANIFEST, fix};
use crate::util::error::{Error, ErrorKind, Result};

/// Plans mending what can be mended without changing what a skill says.
pub(crate) fn plan_lint_fix<'a>(home: &'a Home, paths: &[PathBuf]) -> Result<Plan<'a>> {
    let limits = home.current()?.catalog.policy()?.limits;
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    let mut seen = BTreeSet::new();
    for path in paths {
        let Checked { root, source, .. } = open_checked(home, path)?;
        for found in source.discover(&TreePath::default(), &limits)?.skills {
            let Some((manifest, _)) = source.manifest_text(&found.path) else {
                continue;
            };
            let file = root.join(&manifest);

            if file.ancestors().any(is_deployed_copy) {
                let message = format!(
                    "`{}` is a deployed copy",
                    root.join(&found.path).components().as_path().with_slashes()
                );
                return Err(Error::new(
                    ErrorKind::Overlap,
                    message,
                    "mend the skill in its source, and then update",
                ));
            }
            if !file.is_symlink() && seen.insert(file.clone()) {
                let writes = fix_skill(home, &file, manifest, &source.folder_name(&found.path))?;
                folders.entry(root.clone()).or_default().extend(writes);
            }
        }
    }
    make_plan(
        home,
        Request {
            deployment: Deployment::Write(folders),
            ..Request::default()
        },
    )
}

/// Returns the writes that mend the manifest `file`, and that rename it if its name has the wrong
/// case.
fn fix_skill(home: &Home, file: &Path, path: TreePath, folder: &str) -> Result<Vec<Difference>> {
    // In this order, so that an edit between the two reads makes the plan stale.
    let before = Original::read(file)?.node;
    let bytes = fs_err::read(file)?;
    let bytes = fix::mend(&bytes, folder).map_or(bytes, String::into_bytes);
    let executable = before.is_some_and(Node::is_executable);
    let after = Some(Node::file(
        home.store.draft_blob(&bytes),
        bytes.len() as u64,
        executable,
    ));
    let parent = path
        .split_last()
        .map(|(parent, _)| parent)
        .unwrap_or_default();
    let proper = parent.join(&Name::new(MANIFEST)?);
    Ok(
        if proper == path || file.with_file_name(MANIFEST).exists() {
            vec![Difference {
                path,
                before,
                after,
            }]
        } else {
            vec![
                Difference {
                    path,
                    before,
                    after: None,
                },
                Difference {
                    path: proper,
                    before: None,
                    after,
                },
            ]
        },
    )
}

/// Returns whether the receipt beside `path` lists it.
fn is_deployed_copy(path: &Path) -> bool {
    let (Some(target), Some(id)) = (path.parent(), id_of(path)) else {
        return false;
    };
    Receipt::load(target).is_ok_and(|(receipt, _)| receipt.skills.contains_key(&id))
}
