//! Asks git about one of the user's checkouts, without changing it.

use std::path::Path;
use std::process::Command;

/// Variables that git sets inside hooks and aliases. They must be removed from a child's
/// environment, or they would aim it at the user's repository.
pub(crate) const INHERITED: [&str; 12] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Runs git in `folder`, and returns its output. Returns `None` if git is missing or fails.
pub(crate) fn read_in(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    // Without this, `git status` would write the index.
    command.env("GIT_OPTIONAL_LOCKS", "0");
    for variable in INHERITED {
        command.env_remove(variable);
    }
    command.args(["-c", "core.fsmonitor=false", "-C"]).arg(folder).args(arguments);
    let output = command.output().ok()?;
    output.status.success().then_some(output.stdout)
}
