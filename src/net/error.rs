//! Describes failed requests without revealing credentials.

use std::fmt;
use std::time::Duration;

use url::Url;

use crate::util::error::{Cause, Error, ErrorKind};

/// Formats `url` for a message. Its user information and query are left out, since either may be a
/// credential.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// Returns the error for a URL that could not be fetched.
pub(crate) fn unavailable(url: &Url, cause: impl fmt::Display) -> Error {
    Error::new(
        ErrorKind::SourceUnavailable,
        format!("cannot get `{}`: {cause}", shown(url)),
        "check the address and your connection, then run the command again",
    )
    .with_cause(Cause::Request(None))
}

/// One failed attempt at a request.
pub(super) struct Failure {
    pub(super) error: Error,
    /// The least time to wait before the next attempt, or `None` if retrying is pointless.
    pub(super) retry_after: Option<Duration>,
}

impl Failure {
    /// Returns a failure that is worth retrying. The message quotes the innermost cause of `error`,
    /// which says the most.
    pub(super) fn transient(url: &Url, error: &(dyn std::error::Error + 'static)) -> Self {
        let mut cause = error;
        while let Some(inner) = cause.source() {
            cause = inner;
        }
        Self {
            error: unavailable(url, cause),
            retry_after: Some(Duration::ZERO),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            retry_after: None,
        }
    }
}
