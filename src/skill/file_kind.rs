//! Tells from a file's name what kind of content it has.

use crate::object::{Name, TreePath};

const MARKDOWN: [&str; 3] = ["md", "mdx", "markdown"];
const SCRIPTS: [&str; 15] = [
    "sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "ps1", "bat",
    "cmd",
];
const MEDIA: [&str; 14] = [
    "png", "jpg", "jpeg", "gif", "webp", "ico", "ttf", "otf", "woff", "woff2", "mp3", "mp4", "wav",
    "pdf",
];
const DEBRIS_NAMES: [&str; 6] = [
    "node_modules",
    ".venv",
    ".pytest_cache",
    ".mypy_cache",
    ".ipynb_checkpoints",
    "Thumbs.db",
];
const DEBRIS_ENDINGS: [&str; 6] = [".pyc", ".swp", ".orig", ".rej", ".bak", "~"];

pub(crate) fn is_markdown(path: &TreePath) -> bool {
    has_extension(path, &MARKDOWN)
}

pub(super) fn is_prose(path: &TreePath) -> bool {
    is_markdown(path) || has_extension(path, &["txt"])
}

pub(crate) fn is_script(path: &TreePath) -> bool {
    has_extension(path, &SCRIPTS)
}

pub(super) fn is_media(path: &TreePath) -> bool {
    has_extension(path, &MEDIA)
}

/// Whether a file or folder of this name is a cache or a backup that some tool has left behind.
pub(super) fn is_debris(name: &Name) -> bool {
    let name = name.to_str().unwrap_or_default();
    DEBRIS_NAMES.contains(&name) || DEBRIS_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn has_extension(path: &TreePath, extensions: &[&str]) -> bool {
    path.as_ref().extension().is_some_and(|found| {
        extensions
            .iter()
            .any(|known| found.eq_ignore_ascii_case(known))
    })
}
