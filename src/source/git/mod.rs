//! Reads git repositories as sources.
//!
//! A private bare mirror gets one commit and its trees, and then only the blobs that are asked for.
//! Nothing is checked out, so no filter, hook or line-end setting can alter a byte.

mod commit;
pub(super) mod history;
pub(crate) mod repository;
