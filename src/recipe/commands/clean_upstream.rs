//! Checks out a commit of upstream's without any skill on it, for `recipe rebuild` and `recipe
//! verify`.

use super::context::RecipeContext;
use super::description;
use crate::object::TreePath;
use crate::recipe::description::{DESCRIPTION, Description};
use crate::recipe::file::File;
use crate::recipe::git::{Checkout, Tip, scratch};
use crate::recipe::interpreter::Interpreter;
use crate::util::error::Result;
use crate::util::path::RealPath;

/// A commit of upstream's, to be checked out anywhere.
pub(super) struct CleanUpstream {
    pub(super) checkout: Checkout,
    pub(super) tip: Tip,
    pub(super) description: Description,
    /// The file of `description`, which may be the project's own.
    pub(super) description_file: Option<File>,
}

impl CleanUpstream {
    /// Finds the project's upstream, and the description that holds for it.
    pub(super) fn of(context: &RecipeContext<'_>) -> Result<Self> {
        let checkout = context.whole_repository()?;
        let tip = context.upstream_or_head(&checkout)?;
        let head = checkout.head()?;
        let mut description_file = description::file_for(context, &checkout, &tip)?;
        // What has been added to the file since an earlier revision is not about that revision.
        if tip.remote.is_none() && tip.commit != head && checkout.contains(&head, &tip.commit) {
            let path = TreePath::parse(DESCRIPTION)?;
            let then = checkout
                .files_at(&tip.commit, &[path.clone()].into())?
                .remove(&path);
            description_file = then.or(description_file);
        }
        let description = Description::read(description_file.as_ref())?;
        Ok(Self {
            checkout,
            tip,
            description,
            description_file,
        })
    }

    /// Checks the commit out in a temporary folder, which is deleted when the `TempDir` is dropped.
    pub(super) fn scratch_copy(&self) -> Result<(tempfile::TempDir, RealPath)> {
        let scratch = scratch()?;
        let root = RealPath::resolve(scratch.path())?;
        self.checkout.copy_to(&root, &self.tip)?;
        Ok((scratch, root))
    }

    /// Runs upstream's setup commands.
    pub(super) fn set_up(&self, interpreter: &mut Interpreter<'_>) -> Result<()> {
        for call in self.description.setup(&self.tip.commit) {
            interpreter.execute(&call)?;
        }
        Ok(())
    }
}
