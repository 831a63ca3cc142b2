//! Reads git repositories as sources.
//!
//! A private bare mirror gets one commit and its trees, and then only the blobs that are asked for.
//! Nothing is checked out, so no filter, hook or line-end setting can alter a byte. Submodules and
//! the files of Git LFS are fetched for the skills that have any.

mod commit;
mod complete_commit;
mod completion;
mod contents;
mod gitmodules;
pub(crate) mod history;
pub(crate) mod known_trees;
pub(crate) mod repository;
