//! Writes a corpus: a table, two archives of the skills' files, and a card (`format/corpus.md`).

mod archive;
mod card;
mod row;
#[cfg_attr(not(feature = "parquet"), path = "no_table.rs")]
mod table;

use std::path::Path;

use archive::Archive;
pub(crate) use card::Card;
pub(crate) use row::Member;
use row::Row;

use crate::platform::conventions::PathText as _;
use crate::source::corpus::{ATTACHMENTS, CARD, ORIGINALS, TABLE};
use crate::store::durable::rename_patiently;
use crate::store::{Store, durable};
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::progress::{Progress, Task};

/// The rows in one group of the table, and so in memory at once.
const ROWS_PER_GROUP: usize = 2048;

/// Refuses to write over a file that no earlier export made.
pub(super) fn check_place(folder: &Path) -> Result<()> {
    let card = if_found(fs_err::read(folder.join(CARD)))?.unwrap_or_default();
    if card::is_ours(&card) {
        return Ok(());
    }
    for name in [CARD, TABLE, ATTACHMENTS, ORIGINALS] {
        let path = folder.join(name);
        if path.symlink_metadata().is_ok() {
            return Err(Error::invalid(
                format!(
                    "`{}` is there, and is not from an earlier export",
                    path.with_slashes()
                ),
                "name another folder, or move that file away",
            ));
        }
    }
    Ok(())
}

/// Writes an export into `folder`. `members` must be in order of their key. Nothing is replaced
/// until all four files are whole.
pub(super) fn write(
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
    let staged = |name: &str| stage.path().join(name);

    let task = Task::begin(progress, "Writing the corpus", Some(members.len()));
    let groups = members.chunks(ROWS_PER_GROUP).map(|group| {
        let rows = store.map_in_stored_order(
            group.iter().collect(),
            |member| member.node(),
            |member| Row::of(store, member),
        );
        rows.into_iter().inspect(|_| task.advance()).collect()
    });
    let write_archive = |name: &str, archive: Archive| {
        durable::write_shared(&staged(name), |out| {
            archive::write(store, members, archive, out)
        })
    };
    let (table, (attachments, originals)) = rayon::join(
        || {
            durable::write_shared(&staged(TABLE), |out| {
                table::write(out, groups, card.to_json())
            })
        },
        || {
            rayon::join(
                || write_archive(ATTACHMENTS, Archive::Attachments),
                || write_archive(ORIGINALS, Archive::Originals),
            )
        },
    );
    table?;
    attachments?;
    originals?;
    durable::write_shared(&staged(CARD), |out| {
        Ok(out.write_all(card.to_string().as_bytes())?)
    })?;

    // The card is first, since it is what lets a later export replace the others.
    for name in [CARD, ATTACHMENTS, ORIGINALS, TABLE] {
        rename_patiently(staged(name), folder.join(name))?;
    }
    durable::sync_folder("corpus-sync", folder)
}
