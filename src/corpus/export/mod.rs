//! Writing a corpus: a table, the skills' other files, and a card (`format/corpus.md`).

pub(crate) mod archive;
pub(crate) mod card;
pub(crate) mod row;
#[cfg(feature = "parquet")]
pub(crate) mod table;

use std::path::Path;

pub(crate) use card::Card;
use rayon::prelude::*;
pub(crate) use row::Member;
use row::Row;

use crate::source::corpus::{ATTACHMENTS, CARD, ORIGINALS, TABLE};
use crate::store::{Store, durable};
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::progress::{Progress, Task};

/// Rows in one group of the table, and so in memory at once.
const GROUP: usize = 2048;

/// Refuses to write over a file that no earlier export made.
pub(crate) fn check_place(folder: &Path) -> Result<()> {
    let card = if_found(fs_err::read(folder.join(CARD)))?.unwrap_or_default();
    let mut names = [CARD, TABLE, ATTACHMENTS, ORIGINALS].into_iter();
    match names.find(|name| folder.join(name).symlink_metadata().is_ok()) {
        Some(name) if !card::is_ours(&card) => Err(Error::invalid(
            format!(
                "`{}` is there, and is not from an earlier export",
                folder.join(name).display()
            ),
            "name another folder, or move that file away",
        )),
        _ => Ok(()),
    }
}

/// `members` must be in order of their key. Nothing is replaced until all four files are whole.
pub(crate) fn write(
    store: &Store,
    folder: &Path,
    members: &[Member],
    card: &Card<'_>,
    progress: &dyn Progress,
) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    let stage = tempfile::Builder::new()
        .prefix(".skillstow-unfinished-")
        .tempdir_in(folder)
        .with_path("write in", folder)?;
    let staged = |name| stage.path().join(name);
    let task = Task::begin(progress, "Writing the corpus", Some(members.len()));
    let groups = members.chunks(GROUP).map(|group| {
        let rows = store.map_in_stored_order(
            group.iter().collect(),
            |member| member.node(),
            |member| Row::of(store, member),
        );
        rows.into_iter().inspect(|_| task.advance()).collect()
    });
    let table = || {
        durable::write_shared(&staged(TABLE), |out| {
            table::write(out, groups, card.to_json())
        })
    };
    let archives = || {
        [(ATTACHMENTS, true), (ORIGINALS, false)]
            .into_par_iter()
            .try_for_each(|(name, attached)| {
                durable::write_shared(&staged(name), |out| {
                    archive::write(store, members, attached, out)
                })
            })
    };
    let (table, archives) = rayon::join(table, archives);
    table.and(archives)?;
    durable::write_shared(&staged(CARD), |out| {
        Ok(out.write_all(card.to_markdown().as_bytes())?)
    })?;
    // The card is first, since it is what lets a later export replace the others.
    for name in [CARD, ATTACHMENTS, ORIGINALS, TABLE] {
        fs_err::rename(staged(name), folder.join(name))?;
    }
    durable::sync_folder("corpus-sync", folder)
}

#[cfg(not(feature = "parquet"))]
mod table {
    use super::{Result, Row};

    pub(crate) fn write<'a>(
        _: &mut dyn std::io::Write,
        _: impl Iterator<Item = Result<Vec<Row<'a>>>>,
        _: String,
    ) -> Result<()> {
        Err(crate::source::corpus::unsupported())
    }
}
