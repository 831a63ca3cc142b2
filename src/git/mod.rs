//! Runs the user's own `git`, with their configuration and credentials.
//!
//! Every git process is started by [`Git`]. A [`Mirror`] is a private cache of a remote, and
//! [`checkout`] asks about a work tree of the user's without changing it.

pub(crate) mod checkout;
mod command;
mod id;
pub(crate) mod index;
pub(crate) mod mirror;
mod reader;
pub(crate) mod tree;
mod url;

pub(crate) use command::{Git, network_variables};
pub(crate) use id::{CommitId, GitId, hash_object};
pub(crate) use mirror::{FETCH, Mirror};
pub(crate) use reader::Readers;
pub(crate) use url::{GitRef, GitUrl, scrub, without_credentials};
