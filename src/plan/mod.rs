//! Works out everything that a command would change, and carries it out.
//!
//! A command describes what it wants as a [`request::Request`]. [`make::make_plan`] passes that
//! through these steps, none of which changes anything:
//!
//! 1. The catalog's edit is applied to a draft (`make`).
//! 2. The project's pins are moved in memory (`project`).
//! 3. Each target is compared with what it should hold (`destination`, `deployment`, `sync`).
//! 4. The effect on targets that are not synced is predicted (`impact`).
//! 5. The project's files and the pool folder are brought up to date (`project`, `pool`).
//!
//! The result is a [`Plan`]. `consent` decides whether it may be applied, and `apply` does so.

mod advice;
pub(crate) mod apply;
mod captured;
pub(crate) mod change;
pub(crate) mod consent;
mod deployment;
pub(crate) mod destination;
mod finished;
mod gate;
mod identity;
mod impact;
mod list;
pub(crate) mod listing_budget;
pub(crate) mod make;
pub(crate) mod merge;
pub(crate) mod new_folder;
mod parts;
mod planner;
mod pool;
pub(crate) mod project;
pub(crate) mod push;
mod readers;
mod remedies;
mod remember;
pub(crate) mod render;
mod rendered;
pub(crate) mod request;
mod revert;
mod sync;

pub use finished::Plan;
