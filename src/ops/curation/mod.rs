//! Commands that organise the catalog: records, sets, profiles and assignments.

pub(crate) mod assignments;
pub(crate) mod gaps;
pub(crate) mod labels;
pub(crate) mod profiles;
pub(crate) mod sets;
