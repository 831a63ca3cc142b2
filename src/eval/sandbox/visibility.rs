//! Decides what a confined run may see, whichever sandbox then enforces that.

use std::path::{Path, PathBuf};

use super::programs::{Shown, needed_to_run_programs_in};
use crate::platform::conventions::PERSONAL_FOLDERS;
use crate::util::environment::Environment;

/// Whether a run may use the network.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Network {
    Shared,
    None,
}

/// The exceptions to the rule that a run may read every file. Each list overrides the one before.
pub(super) struct Visibility {
    /// The folders that hold a person's files, keys and sockets.
    pub(super) hidden: Vec<PathBuf>,
    /// What is needed from within those folders, such as programs.
    pub(super) shown: Vec<Shown>,
    /// skillstow's own home.
    pub(super) private: Option<PathBuf>,
}

impl Visibility {
    pub(super) fn new(environment: &Environment, private: &Path, exposed: &[PathBuf]) -> Self {
        let mut personal: Vec<_> = PERSONAL_FOLDERS.iter().map(PathBuf::from).collect();
        personal.extend(environment.user_home());
        personal.push(tempfile::env::temp_dir());
        let mut hidden: Vec<_> = personal.iter().filter_map(|path| real_path(path)).collect();
        hidden.retain(|path| path.is_dir());
        hidden.sort();
        let is_hidden = |path: &Path| hidden.iter().any(|hidden| path.starts_with(hidden));

        let mut shown = Vec::new();
        for folder in std::env::split_paths(environment.variable("PATH").unwrap_or_default()) {
            if folder.is_absolute() && is_hidden(&folder) {
                shown.extend(needed_to_run_programs_in(&folder, &hidden));
            }
        }
        // The resolver's settings are often a link into `/run`.
        shown.extend(real_path("/etc/resolv.conf".as_ref()).map(Shown::Contents));
        shown.extend(exposed.iter().cloned().map(Shown::Contents));
        shown.retain(|entry| entry.path().exists() && is_hidden(entry.path()));
        shown.sort_by(|a, b| a.path().cmp(b.path()));
        shown.dedup_by(|inner, outer| inner.path().starts_with(outer.path()));
        Self {
            hidden,
            shown,
            private: real_path(private),
        }
    }
}

/// Resolves the links in `path`. Returns `None` if it is missing, or is the root, which must never be
/// hidden.
fn real_path(path: &Path) -> Option<PathBuf> {
    fs_err::canonicalize(path)
        .ok()
        .filter(|path| path.parent().is_some())
}
