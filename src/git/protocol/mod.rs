//! Asks a remote for refs and objects over one connection.
//!
//! Each `git fetch` connects and authenticates anew, and taking one skill needs several fetches.
//! So the program that git would use for the connection is started once, by [`Route`], and
//! [`Session`] sends it the requests of git's wire protocol (see `gitprotocol-v2` and
//! `gitprotocol-pack` in git's manual). Git still checks and stores all that arrives. Where a
//! remote or a setting is not covered here, the caller runs `git fetch`.

mod address;
mod packets;
mod route;
mod session;

pub(crate) use address::host_of;
pub(super) use route::Route;
pub(super) use session::{Filter, PackRequest, RemoteRef, Session, Wanted};
