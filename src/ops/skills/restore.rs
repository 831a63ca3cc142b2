//! Plans `restore`, which brings back what an earlier revision of the catalog had.

use crate::curate::history::Restore;
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::home::lookup::find_revision;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::skill::SkillId;
use crate::util::error::Result;

/// How much of a revision comes back.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RestoreOptions {
    /// The skills to restore, without any other curation. If empty, everything is restored.
    pub skills: Vec<SkillId>,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// Plans a new snapshot with the skills and curation of `revision`: a snapshot's id, a unique
/// prefix of it, or `HEAD~N`.
pub(crate) fn plan_restore<'a>(
    home: &'a Home,
    revision: &str,
    options: RestoreOptions,
) -> Result<Plan<'a>> {
    let RestoreOptions { skills, sync } = options;
    let skills = Selection::all_unless_named(skills);
    make_plan(
        home,
        Request::of(
            Restore {
                revision: find_revision(home, revision)?,
                skills,
            },
            sync,
        ),
    )
}
