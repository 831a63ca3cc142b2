//! Folders to trees, and back.
//!
//! There are two ways in. [`intake`] applies the frozen rule of `format/intake.md`, so that a skill
//! has one id wherever it came from. [`scan`] records a deployed copy exactly as it is. Both
//! can pass over the files that [`local`] says belong to this machine.

pub(crate) mod checkout;
pub(crate) mod compare;
mod content;
pub(crate) mod disk;
pub(crate) mod escape;
mod ignore;
pub(crate) mod intake;
mod listing;
pub(crate) mod local;
mod names;
pub(crate) mod scan;
#[cfg(test)]
mod tests;
pub(crate) mod vet;

pub(crate) use self::ignore::IgnoreFiles;
pub(crate) use content::Content;
pub(crate) use listing::{Contents, Item, Listing, OpenListing, Resolved, SourceFile};
pub(crate) use names::{STATE_FOLDER, collision_key, is_excluded};

pub(crate) use crate::platform::stat::{FileStat, FileTime};

/// Every file and folder of a copy, by its path from the copy's root, the root first.
pub(crate) type Stamps = Vec<(crate::object::TreePath, FileStat)>;
