//! Stands in for `table.rs` in a build without the feature `parquet`.

use std::io::Write;

use super::row::Row;
use crate::source::corpus::unsupported;
use crate::util::error::Result;

pub(super) fn write<'a>(
    _out: &mut dyn Write,
    _groups: impl Iterator<Item = Result<Vec<Row<'a>>>>,
    _metadata: String,
) -> Result<()> {
    Err(unsupported())
}
