//! Commands for a user's own changes to a skill.

pub(crate) mod capture;
pub(crate) mod checkout;
pub(crate) mod conflicts;
pub(crate) mod derived;
pub(crate) mod new_secrets;
