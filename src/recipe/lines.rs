//! Edits a text file line by line, so that no other byte changes.

use serde::{Deserialize, Serialize};

use super::dotenv;
use crate::util::encoding::BOM;

const BOM_BYTES: &[u8] = BOM.as_bytes();

/// A short hash that stands for a line or a value in a record, since a record may hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Digest(String);

impl Digest {
    /// Hashes `bytes` without the white space around them.
    pub(super) fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(format!(
            "{:.24}",
            blake3::hash(bytes.as_ref().trim_ascii()).to_hex()
        ))
    }
}

/// A text file split into lines. It keeps the file's byte order mark and line ends.
#[derive(Clone)]
pub(crate) struct Lines {
    has_bom: bool,
    /// Each line with its line end. The last has one too, even if the file does not.
    lines: Vec<Vec<u8>>,
    /// Whether the file has no line end after its last line. It then has none after an edit either.
    lacks_final_newline: bool,
    /// The line end that new lines get.
    line_end: &'static [u8],
}

impl Lines {
    /// Splits a file into lines. Returns `None` for a binary file, one in UTF-16, and one whose
    /// lines end in CR alone.
    pub(super) fn read(bytes: &[u8]) -> Option<Self> {
        let text = bytes.strip_prefix(BOM_BYTES).unwrap_or(bytes);
        if text.contains(&0) || (text.contains(&b'\r') && !text.contains(&b'\n')) {
            return None;
        }
        let mut lines: Vec<_> = text
            .split_inclusive(|byte| *byte == b'\n')
            .map(<[u8]>::to_vec)
            .collect();
        let line_end: &[u8] = match lines.iter().rfind(|line| line.ends_with(b"\n")) {
            Some(last) if last.ends_with(b"\r\n") => b"\r\n",
            _ => b"\n",
        };
        let lacks_final_newline = !text.is_empty() && !text.ends_with(b"\n");
        if lacks_final_newline && let Some(last) = lines.last_mut() {
            last.extend(line_end);
        }
        Some(Self {
            has_bom: text.len() < bytes.len(),
            lines,
            lacks_final_newline,
            line_end,
        })
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        let mut bytes = [
            if self.has_bom { BOM_BYTES } else { &[] },
            &self.lines.concat(),
        ]
        .concat();
        if self.lacks_final_newline && !self.lines.is_empty() {
            bytes.truncate(bytes.len() - if bytes.ends_with(b"\r\n") { 2 } else { 1 });
        }
        bytes
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    /// Returns each line without its line end.
    pub(super) fn texts(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.lines.iter().map(|line| {
            line.strip_suffix(b"\r\n")
                .or(line.strip_suffix(b"\n"))
                .unwrap_or(line)
        })
    }

    /// Returns up to `count` lines from index `at`, as text.
    pub(super) fn strings(&self, at: usize, count: usize) -> Vec<String> {
        self.texts()
            .skip(at)
            .take(count)
            .map(|line| String::from_utf8_lossy(line).into())
            .collect()
    }

    pub(super) fn digests(&self) -> Vec<Digest> {
        self.lines.iter().map(Digest::of).collect()
    }

    /// Replaces the lines in `range` with `new` ones, which have no line ends.
    pub(super) fn splice(&mut self, range: std::ops::Range<usize>, new: &[impl AsRef<[u8]>]) {
        self.lines.splice(
            range,
            new.iter()
                .map(|line| [line.as_ref(), self.line_end].concat()),
        );
    }

    /// Finds the line `<<< marker` that closes a region. Returns its index and its indentation.
    pub(super) fn marker(&self, marker: &str) -> Option<(usize, String)> {
        let closing = format!("<<< {marker}");
        for (index, line) in self.texts().map(String::from_utf8_lossy).enumerate() {
            for (at, _) in line.match_indices(&closing) {
                let rest = line[at + closing.len()..].trim_start_matches("-->");
                let is_longer_name =
                    rest.starts_with(|c: char| c.is_alphanumeric() || "-_:.".contains(c));
                if !is_longer_name {
                    let indent = &line[..line.len() - line.trim_start().len()];
                    return Some((index, indent.into()));
                }
            }
        }
        None
    }

    /// Returns the index of the last line that sets `key` in an environment file, and the value.
    pub(super) fn variable(&self, key: &str) -> Option<(usize, String)> {
        self.texts().enumerate().rev().find_map(|(at, line)| {
            let line = String::from_utf8_lossy(line);
            let (name, text) = dotenv::assignment(&line)?;
            (name == key).then(|| (at, dotenv::value_of(text).into()))
        })
    }

    /// Takes the text of `new`, which has plain line ends, and keeps the bytes of each line that
    /// stays.
    pub(super) fn replace_preserving_bytes(&mut self, new: &Self) {
        let old_texts: Vec<_> = self.texts().collect();
        let new_texts: Vec<_> = new.texts().collect();
        let changes =
            similar::capture_diff_slices(similar::Algorithm::Myers, &old_texts, &new_texts);
        for change in changes.iter().rev() {
            if change.tag() != similar::DiffTag::Equal {
                self.splice(change.old_range(), &new_texts[change.new_range()]);
            }
        }
    }
}

/// Returns each index of `lines` at which `run` begins.
pub(super) fn occurrences(lines: &[Digest], run: &[Digest]) -> Vec<usize> {
    (0..=lines.len())
        .filter(|at| lines[*at..].starts_with(run))
        .collect()
}
