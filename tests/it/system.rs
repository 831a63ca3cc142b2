//! What the tests must do differently on Windows.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

/// The variables of the real user without which no program starts.
pub const INHERITED_VARIABLES: &[&str] = if cfg!(windows) {
    &["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "TEMP", "TMP"]
} else {
    &["PATH"]
};

/// The status with which a failpoint ends a Windows program, since there are no signals.
pub const KILLED_ON_WINDOWS: i32 = 137;

/// The failpoint just after a copy has been taken out of its place.
pub const SWAPPED: &str = if cfg!(windows) {
    "moved-out"
} else {
    "exchanged"
};

/// How the system words the faults that are injected. Windows words them in the user's language.
pub const DISK_FULL: &str = if cfg!(windows) {
    "(os error 112)"
} else {
    "No space left"
};
pub const DEVICE_FAILURE: &str = if cfg!(windows) {
    "(os error 1117)"
} else {
    "Input/output error"
};
pub const BUSY: &str = if cfg!(windows) {
    "(os error 32)"
} else {
    "busy"
};

/// What [`exit_code`] gives after `Child::kill`.
pub const KILLED_BY_PARENT: Option<i32> = if cfg!(windows) { Some(1) } else { None };

/// Returns `None` for a program that was killed.
pub fn exit_code(status: ExitStatus) -> Option<i32> {
    status
        .code()
        .filter(|code| !cfg!(windows) || *code != KILLED_ON_WINDOWS)
}

/// The real path, without the `\\?\` that Windows puts before it.
pub fn canonical(path: &Path) -> PathBuf {
    let path = fs_err::canonicalize(path).unwrap();
    path.to_str().unwrap().trim_start_matches(r"\\?\").into()
}

pub trait PathText {
    /// Spells the path with `/`, as skillstow does, and as URLs, shells and git's settings need.
    fn with_slashes(&self) -> String;
}

impl PathText for Path {
    fn with_slashes(&self) -> String {
        self.to_string_lossy().replace(std::path::is_separator, "/")
    }
}

pub fn file_url(path: impl AsRef<Path>) -> String {
    format!(
        "file:///{}",
        path.as_ref().with_slashes().trim_start_matches('/')
    )
}

/// The permission bits. On Windows they say only whether the file may be written.
pub fn mode_of(metadata: &Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata);
    #[cfg(windows)]
    return if metadata.permissions().readonly() {
        0o444
    } else {
        0o644
    };
}

pub fn set_mode(path: &Path, mode: u32) {
    let mut permissions = fs_err::metadata(path).unwrap().permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(windows)]
    permissions.set_readonly(mode & 0o200 == 0);
    fs_err::set_permissions(path, permissions).unwrap();
}

pub fn symlink(text: &Path, path: &Path) {
    #[cfg(unix)]
    fs_err::os::unix::fs::symlink(text, path).unwrap();
    #[cfg(windows)]
    {
        let text = PathBuf::from_iter(text.components());
        if path.parent().unwrap().join(&text).is_dir() {
            fs_err::os::windows::fs::symlink_dir(text, path).unwrap();
        } else {
            fs_err::os::windows::fs::symlink_file(text, path).unwrap();
        }
        assert!(path.is_symlink(), "no link was made, as under Wine");
    }
}

/// Copies all that is in `from`, with its modes, times and links.
pub fn copy_folder(from: &Path, to: &Path) {
    fs_err::create_dir_all(to).unwrap();
    for entry in fs_err::read_dir(from).unwrap() {
        let entry = entry.unwrap();
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        let metadata = entry.metadata().unwrap();
        if metadata.is_symlink() {
            symlink(&fs_err::read_link(source).unwrap(), &copy);
            continue;
        }
        if metadata.is_dir() {
            copy_folder(&source, &copy);
        } else {
            fs_err::write(&copy, fs_err::read(source).unwrap()).unwrap();
            let file = std::fs::File::options().write(true).open(&copy).unwrap();
            file.set_modified(metadata.modified().unwrap()).unwrap();
        }
        fs_err::set_permissions(copy, metadata.permissions()).unwrap();
    }
}
