//! Recognises credentials, so that they can be kept out of the catalog and out of what we print.

use crate::skill::rules::RuleId;
mod files;
mod formats;
mod pem;
mod placeholder;
mod search;
#[cfg(test)]
mod tests;

pub(crate) use files::{holds_credentials, is_credentials_file, may_be_credentials_file};
pub(crate) use placeholder::is_stand_in;
pub(crate) use search::{Secret, find, redact, redact_bytes};

/// The rules that keep content from entering from the user's disk, and from being exported.
pub(crate) const RULES: [RuleId; 2] = [RuleId::PrivateFile, RuleId::EmbeddedSecret];
