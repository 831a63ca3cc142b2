//! A remote that is only files: immutable packs, and one head file that moves by compare-and-swap.

use std::io::Read;

use super::address::unavailable;
use super::types::{Outgoing, PushMode, Pushed, Remote};
use crate::exchange::manifest::{MAX_SIZE, Manifest, PackEntry};
use crate::exchange::{Offer, objects_since};
use crate::store::{FinishedPack, History, Store};
use crate::util::document::{read_json, write_json};
use crate::util::error::Result;
use crate::util::failpoint::failpoint;
use crate::util::progress::Task;

pub(super) const HEAD: &str = "head.json";

/// A file of a remote, opened for reading.
pub(super) struct Fetched<'a> {
    pub(super) content: Box<dyn Read + 'a>,
    /// A tag that changes whenever the file does, such as an ETag, if the storage has those.
    pub(super) version: Option<String>,
}

/// A place from which packs can be fetched.
pub(super) trait Readable {
    /// Opens the file at `path`. Returns `None` if there is no such file.
    fn get(&self, path: &str) -> Result<Option<Fetched<'_>>>;
}

/// A place to which packs can be pushed too.
pub(super) trait Storage: Readable {
    fn put(&self, path: &str, pack: &FinishedPack) -> Result<()>;

    /// Writes the head file only if it is still `before`, and says whether it was.
    fn swap_head(&self, before: Option<&Head>, bytes: Vec<u8>) -> Result<bool>;
}

/// The head file as it was read, which a push later compares against.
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

/// Downloads the packs that someone with the history `known` lacks.
pub(super) fn fetch(remote: &Remote<'_>, storage: &dyn Readable, known: &History) -> Result<Offer> {
    let Some(Head { manifest, .. }) = read_head(remote, storage)? else {
        let cause = format!("it has no `{HEAD}`, so nothing has been pushed there");
        return Err(unavailable(&remote.address, cause));
    };
    let packs = needed_packs(remote.store, &manifest.packs, known)?;
    let task = Task::begin(
        &**remote.fetcher.progress,
        "Fetching packs",
        Some(packs.len()),
    );
    for pack in packs {
        let path = pack.path();
        let Some(mut fetched) = storage.get(&path)? else {
            return Err(unavailable(&remote.address, format!("`{path}` is missing")));
        };
        remote
            .store
            .absorb(pack.id, pack.size, &mut fetched.content, remote.max_blob)?;
        task.advance();
    }
    Ok(Offer {
        tips: manifest.head.into_iter().collect(),
        absent: manifest.absent,
        has_unsigned_edits: false,
    })
}

/// Returns the packs after the last one whose head snapshot is in `known` and complete in `store`.
fn needed_packs<'a>(
    store: &Store,
    packs: &'a [PackEntry],
    known: &History,
) -> Result<&'a [PackEntry]> {
    let absent = store.absent()?;
    // A snapshot that is here without all its content is no reason to leave its pack out.
    let is_complete = |id| {
        store
            .snapshot(id)
            .is_ok_and(|snapshot| absent.is_empty() || store.has_tree(snapshot.body.catalog))
    };
    let last_known = packs.iter().rposition(|pack| {
        pack.head
            .is_some_and(|id| known.contains(id) && is_complete(id))
    });
    Ok(match last_known {
        Some(index) => &packs[index + 1..],
        None => packs,
    })
}

/// Uploads one pack with all that the remote lacks, and then moves the head file.
pub(super) fn push(
    remote: &Remote<'_>,
    storage: &dyn Storage,
    outgoing: &Outgoing,
    mode: PushMode,
) -> Result<Pushed> {
    let head = outgoing.head;
    let before = read_head(remote, storage)?;
    let mut manifest = match &before {
        Some(before) => before.manifest.clone(),
        None => Manifest::default(),
    };
    if let Some(theirs) = manifest.head
        && outgoing.superseded.contains(&theirs)
    {
        manifest = Manifest::default();
    }
    let history = History::load(remote.store, [head])?;
    if let Some(theirs) = manifest.head
        && !history.contains(theirs)
    {
        return Ok(Pushed::Behind);
    }
    let count = history.order.len() - history.ancestors(manifest.head).len();
    if mode == PushMode::DryRun || count == 0 {
        return Ok(Pushed::Snapshots(count));
    }

    let _task = Task::begin(&**remote.fetcher.progress, "Pushing", None);
    let objects = objects_since(remote.store, head, manifest.head, &outgoing.withheld)?;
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
    if storage.swap_head(before.as_ref(), write_json(&manifest)?)? {
        Ok(Pushed::Snapshots(count))
    } else {
        Ok(Pushed::Behind)
    }
}
