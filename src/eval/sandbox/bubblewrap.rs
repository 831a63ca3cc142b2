//! Confines a run on Linux. It gets namespaces of its own, in which the whole file system is
//! read-only and each hidden folder is covered by an empty one.

use std::ffi::OsString;
use std::path::Path;

use super::programs::Shown;
use super::visibility::{Network, Visibility};
use crate::platform::conventions::is_superuser;

const ISOLATION: &str = "--die-with-parent --new-session --unshare-all --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";

/// Returns the arguments for `bwrap`. A later mount covers an earlier one.
pub(super) fn arguments(
    visibility: &Visibility,
    writable: &Path,
    folder: &Path,
    network: Network,
) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = ISOLATION.split(' ').map(OsString::from).collect();
    // Root without its capabilities cannot start a sandbox, and Codex starts one of its own inside.
    if is_superuser() {
        arguments.extend(["--unshare-user", "--uid", "1000", "--gid", "1000"].map(OsString::from));
    }
    if network == Network::Shared {
        arguments.push("--share-net".into());
    }
    for hidden in &visibility.hidden {
        arguments.extend(["--tmpfs".into(), hidden.into()]);
    }
    for entry in &visibility.shown {
        arguments.extend(match entry {
            Shown::Contents(path) => ["--ro-bind".into(), path.into(), path.into()],
            Shown::Link { path, text } => ["--symlink".into(), text.into(), path.into()],
        });
    }
    if let Some(private) = &visibility.private {
        arguments.extend(["--tmpfs".into(), private.into()]);
    }
    arguments.extend(["--bind".into(), writable.into(), writable.into()]);
    arguments.extend(["--chdir".into(), folder.into()]);
    arguments
}
