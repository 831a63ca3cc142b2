//! Editable skills: those that follow a folder in which the user works.
//!
//! Such a folder is the user's own work, so its content needs no review. It is still scanned. Which
//! skills are editable is a private setting, since no one else may exempt a folder from review.

pub(crate) mod folders;
pub(crate) mod new;
pub(crate) mod session_start;
pub(crate) mod sync;
pub(crate) mod watcher;
pub(crate) mod write_back;
