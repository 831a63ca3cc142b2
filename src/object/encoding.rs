//! The canonical encoding that trees and snapshots share: a format version, then postcard.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::util::error::{Error, Result, check_version};

const VERSION: u32 = 1;

/// Returns the format version followed by the postcard bytes of `value`.
pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    #[expect(
        clippy::expect_used,
        reason = "postcard fails only on a sequence of unknown length"
    )]
    postcard::to_stdvec(&(VERSION, value)).expect("objects have known lengths")
}

/// Decodes `bytes` only if they are exactly what [`encode`] gives, so that a value has one id.
pub(super) fn decode<T: Serialize + DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    let malformed = |error| Error::damaged_by(what, error);
    let (version, rest) = postcard::take_from_bytes(bytes).map_err(malformed)?;
    check_version(what, version, VERSION)?;
    let value = postcard::from_bytes(rest).map_err(malformed)?;
    if encode(&value) != bytes {
        return Err(Error::damaged(what, "its encoding is not canonical"));
    }
    Ok(value)
}
