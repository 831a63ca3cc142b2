//! A remote that is only files: immutable packs, and one head file that moves by compare-and-swap.

use std::io::Read;

use super::{Outgoing, Pushed, Remote, unavailable};
use crate::exchange::manifest::{MAX_SIZE, Manifest, PackEntry};
use crate::exchange::{Offer, objects_since};
use crate::store::{FinishedPack, History};
use crate::util::document::{read_json, write_json};
use crate::util::error::Result;
use crate::util::failpoint::failpoint;
use crate::util::progress::Task;

pub(super) const HEAD: &str = "head.json";

/// A file as it was read, with whatever tells this version of it from others.
pub(super) struct Fetched<'a> {
    pub(super) content: Box<dyn Read + 'a>,
    pub(super) version: Option<String>,
}

pub(super) trait Readable {
    fn get(&self, path: &str) -> Result<Option<Fetched<'_>>>;
}

pub(super) trait Storage: Readable {
    fn put(&self, path: &str, pack: &FinishedPack) -> Result<()>;

    /// Writes the head file only if it is still `before`, and says whether it was.
    fn swap_head(&self, before: Option<&Head>, bytes: Vec<u8>) -> Result<bool>;
}

pub(super) struct Head {
    pub(super) bytes: Vec<u8>,
    #[cfg_attr(not(feature = "network"), expect(dead_code))]
    pub(super) version: Option<String>,
    manifest: Manifest,
}

fn read_head(remote: &Remote<'_>, storage: &dyn Readable) -> Result<Option<Head>> {
    let Some(Fetched { content, version }) = storage.get(HEAD)? else {
        return Ok(None);
    };
    let mut bytes = Vec::new();
    content
        .take(MAX_SIZE)
        .read_to_end(&mut bytes)
        .map_err(|error| unavailable(&remote.address, error))?;
    let manifest = read_json(format_args!("`{HEAD}` of `{}`", remote.address), &bytes)
        .map_err(|error| error.if_damaged("check that this is a skillstow remote"))?;
    Ok(Some(Head {
        bytes,
        version,
        manifest,
    }))
}

pub(super) fn fetch(remote: &Remote<'_>, storage: &dyn Readable, known: &History) -> Result<Offer> {
    let head = read_head(remote, storage)?.ok_or_else(|| {
        unavailable(
            &remote.address,
            format_args!("it has no `{HEAD}`, so nothing has been pushed there"),
        )
    })?;
    let Manifest {
        head,
        absent,
        mut packs,
        ..
    } = head.manifest;
    let store = remote.store;
    // A snapshot that is here without all its content is no reason to leave its pack out.
    let lacking = store.absent()?;
    let is_whole = |id| {
        store
            .snapshot(id)
            .is_ok_and(|snapshot| lacking.is_empty() || store.has_tree(snapshot.body.catalog))
    };
    let last_known = packs.iter().rposition(|pack| {
        pack.head
            .is_some_and(|id| known.contains(id) && is_whole(id))
    });
    packs.drain(..last_known.map_or(0, |at| at + 1));
    let task = Task::begin(
        &**remote.fetcher.progress,
        "Fetching packs",
        Some(packs.len()),
    );
    for pack in packs {
        let mut fetched = storage.get(&pack.path())?.ok_or_else(|| {
            unavailable(
                &remote.address,
                format_args!("`{}` is missing", pack.path()),
            )
        })?;
        store.absorb(pack.id, pack.size, &mut fetched.content, remote.max_blob)?;
        task.advance();
    }
    Ok(Offer {
        tips: head.into_iter().collect(),
        absent,
        has_unsigned_edits: false,
    })
}

pub(super) fn push(
    remote: &Remote<'_>,
    storage: &dyn Storage,
    &Outgoing {
        head,
        ref superseded,
        ref withheld,
    }: &Outgoing,
    is_dry_run: bool,
) -> Result<Pushed> {
    let before = read_head(remote, storage)?;
    let mut manifest = before
        .as_ref()
        .map(|before| before.manifest.clone())
        .unwrap_or_default();
    if manifest
        .head
        .is_some_and(|theirs| superseded.contains(&theirs))
    {
        manifest = Manifest::default();
    }
    let history = History::load(remote.store, [head])?;
    if manifest
        .head
        .is_some_and(|theirs| !history.contains(theirs))
    {
        return Ok(Pushed::Behind);
    }
    let count = history.order.len() - history.ancestors(manifest.head).len();
    if is_dry_run || count == 0 {
        return Ok(Pushed::Snapshots(count));
    }
    let _task = Task::begin(&**remote.fetcher.progress, "Pushing", None);
    let objects = objects_since(remote.store, head, manifest.head, withheld)?;
    let pack = remote.store.export(&objects)?;
    let entry = PackEntry {
        id: pack.id,
        size: pack.size,
        head: Some(head),
    };
    storage.put(&entry.path(), &pack)?;
    manifest.head = Some(head);
    manifest.absent.extend(objects.absent);
    manifest.packs.push(entry);
    failpoint("remote-head")?;
    Ok(
        if storage.swap_head(before.as_ref(), write_json(&manifest)?)? {
            Pushed::Snapshots(count)
        } else {
            Pushed::Behind
        },
    )
}
