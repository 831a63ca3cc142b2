//! The project's changes that belong to no skill, and making them one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{RecipeContext, RecipeOptions, recipe_context};
use crate::home::Home;
use crate::object::TreePath;
use crate::plan::Plan;
use crate::plan::new_folder::{plan_tree, room_for};
use crate::project::VENDOR;
use crate::recipe::capture::{Draft, draft};
use crate::recipe::session::Interpreter;
use crate::recipe::snapshot::{is_dependency_folder, is_within};
use crate::recipe::worktree::{File, ancestors, project_path};
use crate::skill::{MANIFEST, SkillId};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Notices;

/// Plans a new skill, as the folder `name` in `parent`, that makes the changes which the nearest
/// project's working tree has since a revision. What applied skills have done is left out.
pub(crate) fn plan_recipe_capture<'a>(
    home: &'a Home,
    name: &SkillId,
    parent: &Path,
    since: Option<&str>,
) -> Result<Plan<'a>> {
    let (context, root) =
        (recipe_context(home, RecipeOptions::default())?, room_for(home, name, parent)?);
    let (checkout, since) = (context.whole_repository()?, since.unwrap_or("HEAD"));
    let base = checkout.commit(since).ok_or_else(|| {
        Error::not_found(
            format!("the repository has no commit `{since}`"),
            "name one with `--since`",
        )
    })?;
    let changes = context.uncaptured(&context.session(None)?, &base)?;
    if changes.is_empty() {
        return Err(Error::not_found(
            format!("the project has no change since `{since}` that belongs to no skill"),
            "if it is committed, name an earlier revision with `--since`",
        ));
    }
    let Draft { files, left_out } = draft(name, changes)?;
    let mut notices = Notices::default();
    for (path, reason) in left_out {
        notices.warn(Code::LeftOut, format!("`{path}` is left out: {reason}"));
    }
    let tree = home
        .store
        .draft_files(files.into_iter().map(|(path, file)| (path, file.keep(&home.store))));
    plan_tree(home, root, name, tree, notices)
}

impl RecipeContext<'_> {
    /// Each file as it was at `base` and as it is, both without what skills have done. Skills' own folders and installed
    /// dependencies are no change.
    pub(crate) fn uncaptured(
        &self,
        session: &Interpreter<'_>,
        base: &str,
    ) -> Result<BTreeMap<TreePath, [Option<File>; 2]>> {
        let checkout = self.whole_repository()?;
        let mut paths = checkout.changed(base, None)?;
        let skills = paths
            .iter()
            .filter_map(TreePath::split_last)
            .filter(|(folder, name)| !folder.is_root() && name.as_bytes() == MANIFEST.as_bytes());
        let ours: Vec<_> = skills
            .map(|(folder, _)| folder)
            .chain(session.project.folders().into_iter().cloned())
            .chain([TreePath::parse(VENDOR)?])
            .collect();
        let mut dependencies: BTreeSet<_> = paths.iter().flat_map(ancestors).collect();
        dependencies.retain(|folder| is_dependency_folder(&self.root.join(folder)));
        // A repository within this one is listed as a folder.
        paths.retain(|path| {
            project_path(&path.to_string()).is_ok()
                && !is_within(&dependencies, path)
                && !ours.iter().any(|folder| folder.contains(path))
                && !self.root.join(path).join(".git").exists()
        });
        let (mut committed, mut changes) = (checkout.files_at(base, &paths)?, BTreeMap::new());
        for path in paths {
            let [before, after] =
                [committed.remove(&path), session.tree.read(&path).unwrap_or_default()]
                    .map(|file| session.without_skills(&path, file));
            let sides = [before?, after?];
            let [old, new] = sides.each_ref().map(|side| side.as_ref().map(File::node));
            changes.extend((old != new).then_some((path, sides)));
        }
        Ok(changes)
    }
}
