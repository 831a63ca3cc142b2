//! Commands that organise the catalog: records, sets, profiles and assignments.

pub(crate) mod assignments;
pub(crate) mod categories;
pub(crate) mod gaps;
pub(crate) mod overlaps;
pub(crate) mod policy;
pub(crate) mod profiles;
pub(crate) mod records;
pub(crate) mod sets;
pub(crate) mod settings;
pub(crate) mod targets;
