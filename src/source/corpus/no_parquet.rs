//! Stands in for the Parquet reader in a build without the feature `parquet`.

use std::path::Path;

use super::layout::Row;
use crate::folder::intake::Limits;
use crate::util::error::{Error, Result};

pub(crate) fn unsupported() -> Error {
    Error::invalid(
        "this skillstow was built without the feature `parquet`",
        "install it with the default features",
    )
}

pub(super) fn visit_rows(_: &Path, _: &Limits, _: impl FnMut(Row) -> Result<()>) -> Result<()> {
    Err(unsupported())
}
