//! The types that the client shares with the transport beneath it.

use std::io::Read;

use url::Url;

/// The hosts that a redirect may lead to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Redirects {
    AnyHost,
    LoopbackOnly,
}

/// A response whose body has not been read yet.
pub(crate) struct Reply {
    /// The final URL, after redirects.
    pub(crate) url: Url,
    pub(super) status: u16,
    /// The header `Retry-After`.
    pub(super) retry_after: Option<String>,
    pub(super) content_length: Option<u64>,
    pub(crate) body: Box<dyn Read + Send>,
}
