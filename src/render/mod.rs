//! Pure functions from a skill's tree to the tree that is deployed, so that the deployer knows
//! nothing of them. Their output is frozen: locks and receipts pin it by id.

mod alias;
mod copy;
mod edits;
mod files;
pub(crate) mod hide;
mod hide_yaml;
pub(crate) mod links;
pub(crate) mod router;
mod siblings;
pub(crate) mod stub;
pub(crate) mod text;
mod variant;

pub(crate) use alias::alias;
pub(crate) use copy::{adjust_every_variant, copy_of};
pub(crate) use edits::edits_of;
pub(crate) use files::folder_of_manifest;
pub(crate) use variant::Variants;
