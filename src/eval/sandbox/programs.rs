//! What a sandbox shows of a hidden folder because that is on `PATH`.
//!
//! A project's `bin` is on `PATH` as often as a toolchain's, and both have a `lib` beside them. So
//! only the programs themselves are shown, unless the folder is recognised as a toolchain's.

use std::io::Read as _;
use std::path::{Component, Path, PathBuf};

use crate::platform::FileMode;

/// Programs that cannot run without the folders beside their own.
const RUNTIMES: [&str; 10] = [
    "node", "python", "python3", "ruby", "perl", "php", "java", "go", "rustc", "gcc",
];

/// The parts of an installation that those programs read. Its `etc` may hold tokens.
const TOOLCHAIN_PARTS: [&str; 10] = [
    "lib", "lib64", "libexec", "include", "share", "ssl", "conf", "pkg", "Cellar", "opt",
];

/// These hold nothing but toolchains, and their programs are scripts that look through all of them.
const VERSION_MANAGERS: [&str; 4] = [".asdf", ".nodenv", ".pyenv", ".rbenv"];

/// The first bytes of a program for Linux, of one for macOS, and of one for several kinds of Mac.
const NATIVE_MAGIC: [[u8; 4]; 3] = [
    *b"\x7fELF",
    [0xcf, 0xfa, 0xed, 0xfe],
    [0xca, 0xfe, 0xba, 0xbe],
];

const SIGNS_OF_A_PROJECT: [&str; 4] = [".git", ".env", "package.json", "pyproject.toml"];

/// Something that a sandbox brings back into a hidden folder.
pub(crate) enum Shown {
    /// A file, or a folder with all that is in it.
    Contents(PathBuf),
    /// A link alone. What it leads to is visible only if that is shown too.
    Link { path: PathBuf, text: PathBuf },
}

impl Shown {
    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::Contents(path) | Self::Link { path, .. } => path,
        }
    }
}

/// What must be visible for the programs in `folder` to run. `hidden` are the folders that the
/// sandbox hides, such as the user's home.
pub(crate) fn needed_to_run_programs_in(folder: &Path, hidden: &[PathBuf]) -> Vec<Shown> {
    let is_hidden_root = |path: &Path| hidden.iter().any(|hidden| hidden == path);
    let is_plain = folder.components().all(|part| part != Component::ParentDir);
    let Some(prefix) = folder.parent() else {
        return Vec::new();
    };
    if !is_plain || is_hidden_root(folder) {
        return Vec::new();
    }
    if VERSION_MANAGERS.iter().any(|name| prefix.ends_with(name)) {
        return vec![Shown::Contents(prefix.into())];
    }
    let is_project = SIGNS_OF_A_PROJECT
        .iter()
        .any(|name| prefix.join(name).exists());
    // These two hold a person's data beside their programs.
    let is_personal = is_hidden_root(prefix) || prefix.ends_with(".local");
    let is_virtual_environment = prefix.join("pyvenv.cfg").is_file();
    let has_runtime = RUNTIMES
        .iter()
        .any(|name| is_native_program(&folder.join(name)));
    if has_runtime && !is_project && !is_personal && !is_virtual_environment {
        let parts = TOOLCHAIN_PARTS.iter().map(|name| prefix.join(name));
        return parts.chain([folder.into()]).map(Shown::Contents).collect();
    }

    let mut shown = programs_in(folder);
    if is_virtual_environment {
        shown.push(Shown::Contents(prefix.join("pyvenv.cfg")));
        for library in ["lib", "lib64"] {
            for entry in entries(&prefix.join(library)) {
                if entry.file_name().as_encoded_bytes().starts_with(b"python") {
                    shown.push(Shown::Contents(entry.path()));
                }
            }
        }
    }
    if is_personal || !is_project {
        // npm installs global packages there, and links to them from `bin`.
        shown.push(Shown::Contents(prefix.join("lib/node_modules")));
    }
    shown
}

/// The executable files in `folder`, and the links to such files.
fn programs_in(folder: &Path) -> Vec<Shown> {
    let mut programs = Vec::new();
    for entry in entries(folder) {
        let path = entry.path();
        let is_program = fs_err::metadata(&path)
            .is_ok_and(|found| found.is_file() && FileMode::from(&found).is_executable());
        // On some file systems every file is executable, also a `.env`.
        if !is_program || entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        programs.push(match fs_err::read_link(&path) {
            Ok(text) => Shown::Link { path, text },
            Err(_) => Shown::Contents(path),
        });
    }
    programs
}

/// A folder that cannot be read has none, since no program in it could be found either.
fn entries(folder: &Path) -> impl Iterator<Item = fs_err::DirEntry> + use<> {
    fs_err::read_dir(folder.to_owned())
        .into_iter()
        .flatten()
        .flatten()
}

/// Whether `path` is compiled code, as opposed to a project's wrapper script of the same name.
fn is_native_program(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && fs_err::File::open(path)
            .and_then(|mut file| file.read_exact(&mut magic))
            .is_ok()
        && NATIVE_MAGIC.contains(&magic)
}
