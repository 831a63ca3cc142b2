//! Commands that check, repair and shrink the store.

pub(crate) mod fsck;
pub(crate) mod gc;
pub(crate) mod models;
pub(crate) mod purge;
pub(crate) mod repair;
