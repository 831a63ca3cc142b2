//! Plugins: the marketplaces that list them, the folders in which they keep their skills, and those
//! that Claude Code has installed. Nothing of a plugin is read but its skills.

pub(crate) mod claude_code;
pub(super) mod installed;
mod layout;
mod marketplace;
pub(crate) mod offers;
mod package;
mod search_area;

pub(super) use marketplace::{Client, LIST_FILES, Marketplace};
pub(super) use search_area::SearchArea;
