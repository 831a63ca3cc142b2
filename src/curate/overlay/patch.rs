//! The difference between two trees, as a patch in git's format.

use std::collections::BTreeSet;
use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use sha1::{Digest as _, Sha1};
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use crate::folder::compare::MAX_TEXT;
use crate::object::{Node, TreeId, TreePath};
use crate::store::Store;
use crate::util::error::Result;
use crate::util::text::git_quoted;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binaries {
    /// For reading.
    Named,
    /// For `git apply`.
    Included,
}

/// Git passes over these lines. They tell which two trees a stored patch is about.
pub(super) fn preamble([base, result]: [TreeId; 2]) -> String {
    format!("Base: {base}\nResult: {result}\n\n")
}

/// The base and the result that a patch names in its preamble.
pub(crate) fn trees_of(patch: &[u8]) -> Option<[TreeId; 2]> {
    let mut lines = patch.split(|byte| *byte == b'\n').map(String::from_utf8_lossy);
    let base = lines.next()?.strip_prefix("Base: ")?.parse().ok()?;
    let result = lines.next()?.strip_prefix("Result: ")?.parse().ok()?;
    Some([base, result])
}

pub(crate) fn patch(store: &Store, trees: [TreeId; 2], binaries: Binaries) -> Result<Vec<u8>> {
    let (before, after) = (store.files(trees[0])?, store.files(trees[1])?);
    let mut out = preamble(trees).into_bytes();
    for path in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let nodes = [&before, &after].map(|side| side.get(path).copied());
        if nodes[0] != nodes[1] {
            write_file(store, path, nodes, binaries, &mut out)?;
        }
    }
    Ok(out)
}

fn write_file(
    store: &Store,
    path: &TreePath,
    nodes: [Option<Node>; 2],
    binaries: Binaries,
    out: &mut Vec<u8>,
) -> Result<()> {
    let [from, to] = ["a", "b"].map(|prefix| quoted(prefix, path));
    writeln!(out, "diff --git {from} {to}")?;
    match nodes.map(|node| node.map(|node| if node.is_executable() { 100_755 } else { 100_644 })) {
        [None, Some(mode)] => writeln!(out, "new file mode {mode}")?,
        [Some(mode), None] => writeln!(out, "deleted file mode {mode}")?,
        [Some(old), Some(new)] if old != new => writeln!(out, "old mode {old}\nnew mode {new}")?,
        _ => {}
    }
    let files = nodes.map(|node| node.and_then(Node::as_file));
    if files[0] == files[1] || files.iter().flatten().all(|(_, size)| *size == 0) {
        return Ok(());
    }
    let [from, to] = [(from, files[0]), (to, files[1])]
        .map(|(name, file)| file.map_or("/dev/null".into(), |_| name));
    let is_large = files.iter().flatten().any(|(_, size)| *size > MAX_TEXT);
    let [old, new] = files.map(|file| {
        file.filter(|_| !is_large || binaries == Binaries::Included)
            .map(|(blob, _)| store.blob(blob))
            .transpose()
    });
    let sides = [old?, new?];
    let [old, new] = sides.each_ref().map(|side| side.as_deref().unwrap_or_default());
    match (is_large || old.contains(&0) || new.contains(&0), binaries) {
        (false, _) => {
            writeln!(out, "--- {from}\n+++ {to}").and_then(|()| write_hunks(old, new, out))?
        }
        (true, Binaries::Named) => writeln!(out, "Binary files {from} and {to} differ")?,
        (true, Binaries::Included) => {
            let [from, to] =
                sides.each_ref().map(|side| side.as_deref().map_or_else(|| "0".repeat(40), git_id));
            writeln!(out, "index {from}..{to}\nGIT binary patch")?;
            // The second lets it be applied in reverse.
            [new, old].into_iter().try_for_each(|bytes| write_literal(bytes, out))?;
        }
    }
    Ok(())
}

/// Lines end at `\n` alone, as git has them.
fn write_hunks(old: &[u8], new: &[u8], out: &mut Vec<u8>) -> std::io::Result<()> {
    let [old, new] =
        [old, new].map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), 3) {
        writeln!(out, "{}", similar::udiff::UnifiedHunkHeader::new(&hunk))?;
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            out.push(match change.tag() {
                ChangeTag::Equal => b' ',
                ChangeTag::Delete => b'-',
                ChangeTag::Insert => b'+',
            });
            out.extend(change.value());
            if !change.value().ends_with(b"\n") {
                out.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    Ok(())
}

/// Deflated, in lines of up to 52 bytes, each with its length as a letter and then in base 85.
fn write_literal(bytes: &[u8], out: &mut Vec<u8>) -> std::io::Result<()> {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    writeln!(out, "literal {}", bytes.len())?;
    for line in encoder.finish()?.chunks(52) {
        out.push(DIGITS[9 + line.len()]);
        for group in line.chunks(4) {
            let value =
                u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
            out.extend(
                [4, 3, 2, 1, 0].map(|place| DIGITS[(value / 85_u32.pow(place) % 85) as usize]),
            );
        }
        out.push(b'\n');
    }
    writeln!(out)
}

fn git_id(bytes: &[u8]) -> String {
    let header = format!("blob {}\0", bytes.len());
    base16ct::lower::encode_string(&Sha1::new().chain_update(header).chain_update(bytes).finalize())
}

fn quoted(prefix: &str, path: &TreePath) -> String {
    let name = [prefix.as_bytes(), b"/", path.as_bytes()].concat();
    let quoted = git_quoted(&name);
    if quoted.contains([' ', '\\']) { quoted } else { quoted.trim_matches('"').into() }
}
