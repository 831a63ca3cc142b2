//! The deployer: these trees at these paths, planned first, and then applied all or nothing.
//!
//! [`survey`] compares a target with what is wanted there, for `status` and for plans alike.
//! [`Deployer`] carries plans out. `format/target.md` gives the order of its steps, and why.

mod carry;
mod files;
mod intent;
mod logged;
mod ownership;
mod plan;
mod prepare;
mod receipt;
mod recovery;
mod revert;
mod site;
mod stage;
mod stat_cache;
pub(crate) mod survey;
mod swap;
mod transaction;
mod view;

pub(crate) use carry::share_local_files;
pub(crate) use files::Files;
pub(crate) use intent::Intent;
pub(crate) use logged::StepContents;
pub(crate) use ownership::{Ownership, Ownerships};
pub use plan::{ContentId, CopyAction, CopyChange};
pub(crate) use plan::{DirPlan, SkipReason, Skipped};
pub(crate) use receipt::{Owner, Receipt};
pub(crate) use revert::revert;
pub(crate) use site::{is_armed, needs_recovery, remove_state};
pub(crate) use transaction::{Commit, Deployer, LockedDirs};
