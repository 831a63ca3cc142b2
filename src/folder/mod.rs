//! Reads folders into trees, and writes trees out as folders.
//!
//! There are two ways in. [`intake`] applies the frozen rule of `format/intake.md`, so that a skill
//! has one id wherever it came from. [`scan`] records a deployed copy exactly as it is. Both can
//! skip the files that [`local`] says belong to this machine. [`checkout`] is the way out.

pub(crate) mod checkout;
pub(crate) mod compare;
mod content;
pub(crate) mod disk;
pub(crate) mod escape;
pub(crate) mod executable_list;
mod execute_bits;
mod ignore;
pub(crate) mod intake;
mod limits;
mod listing;
pub(crate) mod local;
mod names;
pub(crate) mod scan;
// These make links and modes on disk.
#[cfg(test)]
#[cfg(unix)]
mod tests;
pub(crate) mod vet;
mod work_trees;

pub(crate) use content::{Content, FileStats};
pub(crate) use execute_bits::ExecuteBits;
pub(crate) use listing::{Contents, Item, Listing, OpenListing, Resolved, SourceFile};
pub(crate) use names::{STATE_FOLDER, collision_key, is_excluded};

pub(crate) use self::ignore::IgnoreFiles;
