//! The store holds this machine's objects and its head, as `format/store.md` defines them.
//!
//! New objects are readable at once but belong to no pack until [`Store::publish`], so a plan
//! that is never applied leaves nothing behind.

mod absent;
mod ancestry;
mod batch;
mod cache;
mod check;
mod closure;
mod compact;
pub(crate) mod durable;
pub(crate) mod frame;
mod garbage;
mod layout;
mod lock;
mod objects;
mod operation;
mod pack;
mod pack_writer;
mod private;
mod publish;
mod read;
mod sink;
#[cfg(test)]
mod tests;
mod transfer;
mod walk;

pub(crate) use ancestry::History;
pub(crate) use batch::Batch;
pub(crate) use cache::Cache;
pub(crate) use closure::Closure;
pub(crate) use frame::{forget_cached_frames, read_range};
pub(crate) use layout::{HomeId, Layout};
pub(crate) use lock::{FileLock, HomeLock};
pub(crate) use objects::Store;
pub use operation::OperationId;
pub(crate) use operation::{Operation, OperationLog};
pub(crate) use pack_writer::FinishedPack;
pub(crate) use sink::{Hashing, Sink};
pub(crate) use walk::{Files, MAX_DEPTH};
