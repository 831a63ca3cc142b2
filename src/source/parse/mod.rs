//! Parses the many ways in which people write a source.
//!
//! Some addresses can be read in several ways, and only the server knows which is right. In
//! `/tree/a/b/c` the branch may be `a` or `a/b`, and in `owner/repo@v2` the last word may be a skill
//! or a tag. [`Readings`] holds the possibilities, for the caller to try in order.

mod candidate;
mod download;
mod forge_page;
mod fragment;
mod readings;
mod remote;
#[cfg(test)]
mod tests;
mod typed;
mod web_address;

pub(crate) use readings::{ParsedSource, Readings};
pub(crate) use typed::latest_release_page;
