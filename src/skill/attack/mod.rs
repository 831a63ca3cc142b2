//! Finds the attacks that keep a skill out by default.
//!
//! A pattern for one line cannot tell `curl HOST -o tool` from the first half of an attack. So the
//! commands and code of a skill are parsed, and values are followed from where they come, such as a
//! decoder or a store of credentials, to where they are run or sent. Instructions in plain English
//! are found by their words. All of this takes time in proportion to the size of the skill.

mod archive;
mod code;
mod code_syntax;
mod destination;
mod encoded;
mod example;
mod flow;
mod leads;
mod passages;
mod places;
mod prose;
mod search;
mod shell;
mod shell_syntax;
mod surroundings;

pub(super) use archive::{MAX_ARCHIVE, is_archive};
pub(super) use places::{STORE, hosts, is_loopback};
pub(super) use search::AttackSearch;
