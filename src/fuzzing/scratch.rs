//! The stores and files that the fuzz targets work on.

use std::path::Path;

use bstr::ByteSlice as _;

use crate::store::{Layout, Store};
use crate::util::path::RealPath;

/// Opens the store of the home at `root`, which is never written.
pub(super) fn store_at(root: &Path) -> Store {
    Store::new(Layout::open_to_read(RealPath::resolve(root).unwrap()).unwrap())
}

pub(super) fn empty_store() -> Store {
    store_at("/nowhere".as_ref())
}

/// Splits an input whose first line is one of `paths` into that path and the file's content.
pub(super) fn named_file<'a>(
    input: &'a [u8],
    paths: &[&'static str],
) -> Option<(&'static str, &'a [u8])> {
    let (first_line, content) = input.split_once_str("\n")?;
    let path = paths.iter().find(|path| path.as_bytes() == first_line)?;
    Some((path, content))
}

pub(super) fn write_file(path: &Path, content: &[u8]) {
    fs_err::create_dir_all(path.parent().unwrap()).unwrap();
    fs_err::write(path, content).unwrap();
}
