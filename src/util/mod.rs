//! Small types and functions that every layer uses, and that know nothing of skills.

pub(crate) mod block;
pub(crate) mod code;
pub(crate) mod diff;
pub(crate) mod digest;
pub(crate) mod document;
pub(crate) mod editor;
pub(crate) mod encoding;
pub(crate) mod environment;
pub(crate) mod error;
pub(crate) mod failpoint;
pub(crate) mod jsonc;
pub(crate) mod merge3;
pub(crate) mod name;
pub(crate) mod notice;
pub(crate) mod parallel;
pub(crate) mod path;
pub(crate) mod pattern;
pub(crate) mod printable;
pub(crate) mod progress;
pub(crate) mod ratio;
pub(crate) mod tee;
pub(crate) mod text;
pub(crate) mod toml;
pub(crate) mod word_search;
