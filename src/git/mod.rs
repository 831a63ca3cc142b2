//! Runs the user's own `git`, with their configuration and credentials.
//!
//! Every git process is started by [`Git`], and one that contacts a remote is watched by
//! [`Network`]. A [`Mirror`] is a private cache of a remote, and [`checkout`] asks about a work
//! tree of the user's without changing it.

pub(crate) mod checkout;
mod command;
mod connections;
mod fetch;
mod id;
pub(crate) mod index;
pub(crate) mod lfs;
pub(crate) mod mirror;
mod network;
mod protocol;
mod reader;
mod releases;
mod remote;
mod tip;
pub(crate) mod tree;
mod url;
mod watched;

pub(crate) use command::Git;
pub(crate) use connections::{Connections, MAX_PER_HOST};
pub(crate) use fetch::Tips;
pub(crate) use id::{CommitId, GitId, ObjectFormat, may_be_short_id};
pub(crate) use mirror::Mirror;
pub(crate) use network::{FETCH, Network};
pub(crate) use protocol::host_of;
pub(crate) use reader::Readers;
pub(crate) use releases::{Release, TagRange, series_of_skill};
pub(crate) use tip::Versions;
pub(crate) use url::{GitRef, GitUrl, scrub, without_credentials};
