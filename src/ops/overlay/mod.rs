//! Commands for a user's own changes to a skill.

pub(crate) mod capture;
pub(crate) mod checkout;
pub(crate) mod conflicts;
pub(crate) mod derived;
pub(crate) mod diff;
pub(crate) mod edited_copies;
pub(crate) mod edits_in_the_way;
pub(crate) mod export;
pub(crate) mod fork;
pub(crate) mod new_secrets;
pub(crate) mod read_edits;
