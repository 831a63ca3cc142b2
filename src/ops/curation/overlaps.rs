//! Finds skills that seem to do the same job.

use crate::curate::overlap::{Overlaps, overlaps};
use crate::home::Home;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Returns the `limit` likeliest pairs. If `skills` are named, each pair includes one of them.
pub(crate) fn find_overlaps(home: &Home, skills: &[SkillId], limit: usize) -> Result<Overlaps> {
    let catalog = home.current()?.catalog;
    for id in skills {
        catalog.known_skill(id)?;
    }
    overlaps(&catalog, skills, limit)
}
