//! The deployer puts trees at paths. It plans first, and then applies the plan so that a crash at
//! any instant leaves each copy wholly old or wholly new.
//!
//! 1. [`TargetScan`] compares a target with its [`DesiredState`], for `status` and `sync` alike,
//!    and yields a [`DirPlan`]. [`Files`] plans changes to plain files, and [`revert`] an `undo`.
//! 2. [`Deployer::lock_dirs`] locks the folders, and [`Deployer::apply`] stores what will be
//!    displaced (`rescue`), writes the new copies to a stage (`prepare`), commits the journal
//!    (`transaction`), swaps the copies in (`swap`) and writes the receipts (`execute`).
//! 3. After a crash, [`Deployer::recover`] finishes whatever was committed.
//!
//! `format/target.md` gives the order of the writes, and the reasons for it.

mod desired;
mod execute;
mod files;
mod intent;
mod local_files;
mod locked_dir;
mod logged;
mod ownership;
mod plan;
mod prepare;
mod receipt;
mod recovery;
mod rescue;
mod revert;
mod scan;
mod scanned_skill;
mod stage;
mod stat_cache;
mod swap;
#[cfg(test)]
mod tests;
mod transaction;
mod view;

pub(crate) use desired::{DesiredState, Wanted};
pub(crate) use execute::{is_armed, needs_recovery, remove_state};
pub(crate) use files::FilePlanner;
pub(crate) use intent::Intent;
pub(crate) use local_files::share_local_files;
pub(crate) use logged::StepContents;
pub(crate) use ownership::{Ownership, Ownerships};
pub use plan::{ContentId, CopyAction, CopyChange};
pub(crate) use plan::{DirPlan, OnConflict, SkipReason, Skipped};
pub(crate) use receipt::{CopyKind, Entry, Owner, Receipt};
pub(crate) use revert::revert;
pub(crate) use scan::TargetScan;
pub(crate) use scanned_skill::ScannedSkill;
pub use scanned_skill::State;
pub(crate) use transaction::{Commit, Deployer, LockedDirs};
pub(crate) use view::Caching;
