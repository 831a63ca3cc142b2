//! The edit of `add`: takes skills into the catalog, and routes them to targets.

mod edit;
mod incoming;
mod placement;
mod request;

pub(crate) use incoming::{IncomingSkill, Tie, Ties};
pub(super) use placement::existing_or_new;
pub use request::OnConflict;
pub(crate) use request::{Add, RefMove};
