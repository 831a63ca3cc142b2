//! The logic of each command, as functions that take a `Home`, grouped by task.

pub(crate) mod authoring;
pub(crate) mod curation;
pub(crate) mod editable;
pub(crate) mod inspect;
pub(crate) mod maintain;
pub(crate) mod overlay;
pub(crate) mod project;
pub(crate) mod scope;
pub(crate) mod share;
pub(crate) mod skills;
#[cfg(test)]
mod tests;
