//! The difference between two trees, as a patch in git's format.

use std::collections::BTreeSet;
use std::io::Write;

use bstr::ByteSlice as _;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use sha1::{Digest as _, Sha1};

use crate::folder::compare::MAX_TEXT;
use crate::object::{Node, TreeId, TreePath};
use crate::store::Store;
use crate::util::diff::{Diff, DiffReader, unified_diff};
use crate::util::error::Result;
use crate::util::text::git_quoted;

/// What a patch says of a binary file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binaries {
    /// Only that it differs, which is enough for a reader.
    Named,
    /// Its whole content, as `git apply` needs.
    Included,
}

/// Returns a patch's first lines, which name the two trees that it is about. Git ignores them.
pub(super) fn preamble(trees: Diff<TreeId>) -> String {
    format!("Base: {}\nResult: {}\n\n", trees.before, trees.after)
}

/// Reads the trees that a patch names in its [`preamble`].
pub(crate) fn trees_of(patch: &[u8]) -> Option<Diff<TreeId>> {
    let mut lines = patch.split_str("\n").map(String::from_utf8_lossy);
    let base = lines.next()?.strip_prefix("Base: ")?.parse().ok()?;
    let result = lines.next()?.strip_prefix("Result: ")?.parse().ok()?;
    Some(Diff::new(base, result))
}

pub(crate) fn patch(store: &Store, trees: Diff<TreeId>, binaries: Binaries) -> Result<Vec<u8>> {
    let files = trees.try_map(|tree| store.files(tree))?;
    let mut out = preamble(trees).into_bytes();
    for path in BTreeSet::from_iter(files.before.keys().chain(files.after.keys())) {
        let nodes = files.as_ref().map(|side| side.get(path).copied());
        if nodes.is_changed() {
            write_header(path, nodes, &mut out)?;
            write_content(store, path, nodes, binaries, &mut out)?;
        }
    }
    Ok(out)
}

fn write_header(path: &TreePath, nodes: Diff<Option<Node>>, out: &mut Vec<u8>) -> Result<()> {
    writeln!(
        out,
        "diff --git {} {}",
        quoted("a", path),
        quoted("b", path)
    )?;
    let mode = |node: Node| {
        if node.is_executable() {
            "100755"
        } else {
            "100644"
        }
    };
    match (nodes.before.map(mode), nodes.after.map(mode)) {
        (None, Some(mode)) => writeln!(out, "new file mode {mode}")?,
        (Some(mode), None) => writeln!(out, "deleted file mode {mode}")?,
        (Some(old), Some(new)) if old != new => writeln!(out, "old mode {old}\nnew mode {new}")?,
        _ => {}
    }
    Ok(())
}

fn write_content(
    store: &Store,
    path: &TreePath,
    nodes: Diff<Option<Node>>,
    binaries: Binaries,
    out: &mut Vec<u8>,
) -> Result<()> {
    let files = nodes.map(|node| node.and_then(Node::as_file));
    let sizes = files.map(|file| file.map_or(0, |(_, size)| size));
    let largest = sizes.before.max(sizes.after);
    if !files.is_changed() || largest == 0 {
        return Ok(());
    }
    let from = if files.before.is_some() {
        quoted("a", path)
    } else {
        "/dev/null".into()
    };
    let to = if files.after.is_some() {
        quoted("b", path)
    } else {
        "/dev/null".into()
    };

    // A large file counts as binary, so it is read only if the patch must include it.
    let is_large = largest > MAX_TEXT;
    let needs_bytes = !is_large || binaries == Binaries::Included;
    let contents = files.try_map(|file| match file {
        Some((blob, _)) if needs_bytes => store.blob(blob).map(Some),
        _ => Ok(None),
    })?;
    let bytes = contents
        .as_ref()
        .map(|content| content.as_deref().unwrap_or_default());

    let is_binary = is_large || bytes.before.contains(&0) || bytes.after.contains(&0);
    if !is_binary {
        writeln!(out, "--- {from}\n+++ {to}")?;
        out.extend(unified_diff(bytes, 3, DiffReader::Git));
    } else if binaries == Binaries::Named {
        writeln!(out, "Binary files {from} and {to} differ")?;
    } else {
        let ids = contents.as_ref().map(|content| git_id(content.as_deref()));
        writeln!(out, "index {}..{}\nGIT binary patch", ids.before, ids.after)?;
        write_literal(bytes.after, out)?;
        // The old content lets the patch be applied in reverse.
        write_literal(bytes.before, out)?;
    }
    Ok(())
}

/// Writes git's binary literal: the deflated bytes in lines of up to 52, each with its length as a
/// letter and then its content in base 85.
fn write_literal(bytes: &[u8], out: &mut Vec<u8>) -> std::io::Result<()> {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    writeln!(out, "literal {}", bytes.len())?;
    for line in encoder.finish()?.chunks(52) {
        let length_letters = &DIGITS[10..62];
        out.push(length_letters[line.len() - 1]);
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let value = u32::from_be_bytes(padded);
            for place in (0..5).rev() {
                out.push(DIGITS[(value / 85_u32.pow(place) % 85) as usize]);
            }
        }
        out.push(b'\n');
    }
    writeln!(out)
}

/// Returns git's id for a blob, or all zeros for a file that does not exist.
fn git_id(bytes: Option<&[u8]>) -> String {
    let Some(bytes) = bytes else {
        return "0".repeat(40);
    };
    let header = format!("blob {}\0", bytes.len());
    base16ct::lower::encode_string(
        &Sha1::new()
            .chain_update(header)
            .chain_update(bytes)
            .finalize(),
    )
}

/// Returns `prefix/path`, in quotes only if it needs them.
fn quoted(prefix: &str, path: &TreePath) -> String {
    let name = [prefix.as_bytes(), b"/", path.as_bytes()].concat();
    let quoted = git_quoted(&name);
    if quoted.contains([' ', '\\']) {
        quoted
    } else {
        quoted.trim_matches('"').into()
    }
}
