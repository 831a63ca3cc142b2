//! Asks git how the files of a work tree differ from what it would commit.
//!
//! A checkout does not have the same bytes on every machine: Windows loses execute bits, and
//! `core.autocrlf` changes line ends. A skill that is read from a work tree must have one id all the
//! same, or a lock that pins it would hold on only some machines.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice as _;

use super::checkout::read_in;
use super::command::Git;
use crate::object::TreePath;
use crate::platform::conventions::USES_CRLF;
use crate::util::error::{Cause, Error, ErrorKind, Result};

/// Returns the files in `folder` that git has recorded as executable.
pub(crate) fn executable_files(folder: &Path) -> Result<BTreeSet<TreePath>> {
    let mut paths = BTreeSet::new();
    if is_in_work_tree(folder) {
        for (facts, path) in list_files(folder, &["--stage"])? {
            if facts.starts_with("100755 ") {
                paths.insert(path);
            }
        }
    }
    Ok(paths)
}

/// Returns the files in `folder` that have CRLF here, and LF in a checkout that converts nothing.
pub(crate) fn converted_files(folder: &Path) -> Result<BTreeSet<TreePath>> {
    let mut paths = BTreeSet::new();
    if !is_in_work_tree(folder) {
        return Ok(paths);
    }
    // `git config` would pass over the settings of a repository that it refuses, and not say so.
    ask(folder, &["rev-parse", "--git-dir"])?;
    let setting = |key| read_in(folder, &["config", "--type=bool-or-str", key]);
    let autocrlf = setting("core.autocrlf").unwrap_or_else(|| b"false".into());
    let has_autocrlf = autocrlf.trim_ascii() != b"false";
    let converts_only_commits = autocrlf.trim_ascii() == b"input";
    let writes_crlf = || setting("core.eol").is_some_and(|eol| eol.trim_ascii() == b"crlf");
    if !has_autocrlf && !USES_CRLF && !writes_crlf() {
        return Ok(paths);
    }
    for (facts, path) in list_files(
        folder,
        &["--eol", "--cached", "--others", "--exclude-standard"],
    )? {
        // The facts are like `i/lf w/crlf attr/text=auto eol=crlf`: the line ends in the index and in
        // the work tree, and the attributes. The index of an untracked file is a bare `i/`.
        let has = |fact: &str| facts.split_whitespace().any(|word| word == fact);
        let has_crlf_here = has("w/crlf") || has("w/mixed");
        let is_text = has_autocrlf || has("attr/text") || has("attr/text=auto");
        let has_crlf_everywhere =
            has("i/crlf") || has("i/mixed") || has("attr/-text") || has("eol=crlf");
        // Where git writes no CRLF, those of a new file are its author's.
        let is_authors = converts_only_commits && has("i/");
        if has_crlf_here && is_text && !has_crlf_everywhere && !is_authors {
            paths.insert(path);
        }
    }
    Ok(paths)
}

/// Returns the files that git tracks at or beneath `path`, which is relative to `folder`.
pub(crate) fn tracked_files(folder: &Path, path: &str) -> Result<Vec<TreePath>> {
    if !is_in_work_tree(folder) {
        return Ok(Vec::new());
    }
    let files = list_files(folder, &["--stage", "--", &format!(":(literal){path}")])?;
    Ok(files.into_iter().map(|(_, path)| path).collect())
}

/// Spares starting git for a folder that cannot be in a repository.
fn is_in_work_tree(folder: &Path) -> bool {
    let is_top = |top: &Path| top.join(".git").is_file() || top.join(".git/HEAD").exists();
    folder.is_dir() && folder.ancestors().any(is_top)
}

/// Runs `git ls-files` with `flags`, and returns what it says before each path, and the path.
fn list_files(folder: &Path, flags: &[&str]) -> Result<Vec<(String, TreePath)>> {
    let listing = ask(folder, &[&["ls-files", "-z"], flags].concat())?;
    let mut files = Vec::new();
    for entry in listing.split_str("\0") {
        if let Some((facts, path)) = entry.split_once_str("\t")
            && let Some(path) = TreePath::of_git(path)
        {
            files.push((facts.to_str_lossy().into_owned(), path));
        }
    }
    Ok(files)
}

/// Runs git in `folder`, and returns its output.
fn ask(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    match Git::in_work_tree(folder).run(arguments, b"") {
        // The folder was copied out of a submodule or a linked work tree, say.
        Err(error) if error.cause() == Cause::NoRepository => Ok(Vec::new()),
        Err(error) => Err(Error::new(
            ErrorKind::SourceUnavailable,
            format!("only git knows what a commit would hold, and {error}"),
            "make `git status` work there",
        )),
        output => output,
    }
}
