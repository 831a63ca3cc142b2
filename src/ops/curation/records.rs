//! Plans editing the curation in skills' records, such as their categories and capabilities.

use crate::curate::record::{EditRecords, RecordEdit};
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::util::error::Result;

/// Plans the same change to the record of each skill.
pub(crate) fn plan_record_edit(
    home: &Home,
    skills: Selection,
    edit: RecordEdit,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(EditRecords { skills, edit }, sync))
}
