//! Names a skill's version for people.

use super::{Origin, Skill};

/// Shortens a commit or a digest to seven digits. A version such as `1.2.0` stays as it is.
pub(crate) fn short_version(revision: &str) -> &str {
    let digits = revision.strip_prefix("sha256:").unwrap_or(revision);
    if digits.len() >= 40 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        &digits[..7]
    } else {
        revision
    }
}

impl Skill {
    /// Returns the version that the skill's source gave it, if that source has versions. It is that
    /// of the accepted tree, or else of the one that waits.
    pub(crate) fn version(&self) -> Option<&str> {
        let origin = match self.accepted {
            Some(_) => self.accepted_origin(),
            None => self.record.offers.values().next().map(Box::as_ref),
        };
        origin?.version().map(short_version)
    }
}

impl Origin {
    /// Returns the tag, or else the revision.
    pub(crate) fn version(&self) -> Option<&str> {
        self.source_context
            .tag
            .as_deref()
            .or(self.commit.as_deref())
    }
}
