//! The text columns of a Parquet file, a few rows at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::column::reader::ColumnReader;
use parquet::file::reader::{FileReader as _, RowGroupReader, SerializedFileReader};

use super::{COLUMNS, Error, Limits, Path, Result, Row};

const BATCH: usize = 256;

pub(super) fn each(
    path: &Path,
    limits: &Limits,
    visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    // The reader asserts some things of a file that a damaged one does not hold to.
    catch_unwind(AssertUnwindSafe(|| read(path, limits, visit)))
        .unwrap_or_else(|_| Err(damaged("it is damaged")))
}

fn damaged(cause: impl ToString) -> Error {
    Error::invalid(
        cause.to_string(),
        "get it again, or write it again with zstd, snappy or no compression",
    )
}

fn read(path: &Path, limits: &Limits, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
    let file = SerializedFileReader::new(fs_err::File::open(path)?.into_file()).map_err(damaged)?;
    let schema = file.metadata().file_metadata().schema_descr();
    let places = COLUMNS.map(|name| {
        schema
            .columns()
            .iter()
            .position(|column| column.path().parts() == [name] && column.max_rep_level() == 0)
    });
    if let Some((name, _)) = COLUMNS.iter().zip(places).take(4).find(|(_, place)| place.is_none()) {
        return Err(Error::invalid(
            format!("it has no column `{name}`"),
            "see the format of a corpus",
        ));
    }
    let chunks = || file.metadata().row_groups().iter().flat_map(|group| group.columns());
    let is_placed = chunks().all(|chunk| {
        chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) >= 0
            && chunk.compressed_size() >= 0
    });
    let size = chunks()
        .fold(0_u64, |size, chunk| size.saturating_add(chunk.uncompressed_size().unsigned_abs()));
    if !is_placed {
        return Err(damaged("a column has no place in it"));
    } else if size > limits.archive_size {
        return Err(Error::invalid(
            format!("it unpacks to more than the limit `archive-size` of {}", limits.archive_size),
            "if that is no mistake, raise the limit with `skillstow policy set`",
        ));
    }
    for index in 0..file.num_row_groups() {
        read_group(&*file.get_row_group(index).map_err(damaged)?, places, &mut visit)?;
    }
    Ok(())
}

fn read_group(
    group: &dyn RowGroupReader,
    places: [Option<usize>; COLUMNS.len()],
    visit: &mut impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let mut readers = Vec::new();
    for (at, place) in places.into_iter().enumerate().filter_map(|(at, place)| Some((at, place?))) {
        match group.get_column_reader(place).map_err(damaged)? {
            ColumnReader::ByteArrayColumnReader(reader) => readers.push((at, reader)),
            // A column of nothing but nulls may have any type.
            _ if at >= 4 => {}
            _ => return Err(damaged(format_args!("its column `{}` is not text", COLUMNS[at]))),
        }
    }
    loop {
        let mut rows = Vec::<Row>::new();
        for (at, reader) in &mut readers {
            let (mut levels, mut values) = (Vec::new(), Vec::new());
            let (count, ..) = reader
                .read_records(BATCH, Some(&mut levels), None, &mut values)
                .map_err(damaged)?;
            rows.resize_with(rows.len().max(count), Row::default);
            let filled =
                rows.iter_mut().enumerate().filter(|(row, _)| levels.get(*row) != Some(&0));
            for ((_, row), value) in filled.zip(values) {
                row[*at] = Some(value.as_utf8().map_err(damaged)?.into());
            }
        }
        if rows.is_empty() {
            return Ok(());
        }
        rows.into_iter().try_for_each(&mut *visit)?;
    }
}
