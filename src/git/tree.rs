//! Parses the listings of git trees.

use bstr::ByteSlice as _;

/// What an entry of a git tree is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryKind {
    File,
    Link,
    Folder,
    Submodule,
}

impl EntryKind {
    /// Reads the kind from the upper bits of a git mode.
    pub(crate) fn of_mode(mode: u32) -> Self {
        match mode & 0o170_000 {
            0o040_000 => Self::Folder,
            0o120_000 => Self::Link,
            0o160_000 => Self::Submodule,
            _ => Self::File,
        }
    }
}

/// One row of `git ls-tree -z`.
pub(crate) struct TreeEntry<'a> {
    pub(crate) mode: u32,
    pub(crate) id: &'a str,
    pub(crate) path: &'a [u8],
}

impl<'a> TreeEntry<'a> {
    /// Parses a row, which is `MODE TYPE ID`, a tab, and the path.
    fn parse(row: &'a [u8]) -> Option<Self> {
        let (fields, path) = row.split_once_str("\t")?;
        let mut fields = str::from_utf8(fields).ok()?.split(' ');
        let mode = u32::from_str_radix(fields.next()?, 8).ok()?;
        let _object_type = fields.next()?;
        Some(Self {
            mode,
            id: fields.next()?,
            path,
        })
    }

    pub(crate) fn kind(&self) -> EntryKind {
        EntryKind::of_mode(self.mode)
    }
}

/// Iterates over the output of `git ls-tree -z`.
pub(crate) fn entries(output: &[u8]) -> impl Iterator<Item = TreeEntry<'_>> {
    output.split(|byte| *byte == 0).filter_map(TreeEntry::parse)
}
