use std::io::Read as _;
use std::path::PathBuf;

use super::*;
use crate::object::BlobId;
use crate::testing::{ScratchStore, check, from_hex, vectors};
use crate::util::error::ErrorKind;
use crate::util::progress::Task;

fn noise(seed: u8, size: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    blake3::Hasher::new()
        .update(&[seed])
        .finalize_xof()
        .take(size)
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

fn publish(scratch: &ScratchStore, blobs: &[Vec<u8>]) -> Vec<BlobId> {
    let mut batch = scratch.store.batch();
    let ids = blobs
        .iter()
        .map(|blob| {
            batch
                .put_file(&mut &blob[..], blob.len() as u64)
                .unwrap()
                .unwrap()
        })
        .collect();
    batch.finish().unwrap();
    scratch.store.publish(&scratch.lock).unwrap();
    ids
}

fn packs(scratch: &ScratchStore) -> Vec<PathBuf> {
    fs_err::read_dir(scratch.store.layout.packs())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn overwrite(path: &PathBuf, bytes: &[u8]) {
    fs_err::remove_file(path).unwrap();
    fs_err::write(path, bytes).unwrap();
}

#[test]
fn pack_vector() {
    let scratch = ScratchStore::new();
    let vector = vectors("pack.json");
    let text = |key: &str| vector[key].as_str().unwrap();
    fs_err::write(
        scratch.store.layout.packs().join(text("name")),
        from_hex(text("bytes")),
    )
    .unwrap();
    let store = scratch.reopened();
    for blob in vector["blobs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|blob| blob.as_str().unwrap().as_bytes())
    {
        assert_eq!(store.blob(BlobId::of(blob)).unwrap(), blob);
    }
    assert_eq!(store.files(text("tree").parse().unwrap()).unwrap().len(), 1);
    store.packs.read().readable[0].check().unwrap();
}

#[test]
fn what_is_published_reads_back() {
    fn property(blobs: Vec<Vec<u8>>) -> bool {
        let scratch = ScratchStore::new();
        let ids = publish(&scratch, &blobs);
        let store = scratch.reopened();
        ids.iter().map(|id| store.blob(*id).unwrap()).eq(blobs)
    }
    check(property as fn(Vec<Vec<u8>>) -> bool);
}

#[test]
fn blobs_on_both_sides_of_the_streaming_sizes_read_back() {
    let scratch = ScratchStore::new();
    let blobs = [0, 200_000, (1 << 20) - 1, 1 << 20, (4 << 20) + 1].map(|size| noise(1, size));
    let ids = publish(&scratch, &blobs);
    let store = scratch.reopened();
    assert!(ids.iter().map(|id| store.blob(*id).unwrap()).eq(blobs));
}

#[test]
fn nothing_is_left_of_objects_that_are_never_published() {
    let scratch = ScratchStore::new();
    let store = scratch.reopened();
    let mut batch = store.batch();
    let id = batch.put_blob(b"tea").unwrap();
    batch.finish().unwrap();
    assert_eq!(store.blob(id).unwrap(), b"tea");
    drop(store);
    assert!(scratch.reopened().blob(id).is_err());
    assert_eq!(
        fs_err::read_dir(scratch.store.layout.incoming())
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn packs_merge_as_they_pile_up_and_an_open_reader_goes_on() {
    let scratch = ScratchStore::new();
    let first = publish(&scratch, &[noise(0, 100)])[0];
    let reader = scratch.reopened();
    for seed in 1..60 {
        publish(&scratch, &[noise(seed, 100)]);
        scratch.store.tidy(&scratch.lock).unwrap();
        assert!(packs(&scratch).len() <= 16);
    }
    let store = scratch.reopened();
    assert!((0..60).all(|seed| store.blob(BlobId::of(&noise(seed, 100))).is_ok()));
    assert_eq!(reader.blob(first).unwrap(), noise(0, 100));
}

#[test]
fn no_flipped_or_missing_byte_of_a_pack_gives_wrong_content() {
    let scratch = ScratchStore::new();
    let blobs = [b"green".repeat(9), b"black".to_vec()];
    let ids = publish(&scratch, &blobs);
    let path = &packs(&scratch)[0];
    let intact = fs_err::read(path).unwrap();
    for at in 0..intact.len() {
        let mut flipped = intact.clone();
        flipped[at] ^= 0x81;
        for damaged in [&flipped[..], &intact[..at]] {
            overwrite(path, damaged);
            let store = Store::new(scratch.store.layout.clone());
            if let Err(error) = store.load_head() {
                assert_eq!(error.kind(), ErrorKind::UnknownVersion);
                continue;
            }
            assert!(
                ids.iter()
                    .zip(&blobs)
                    .all(|(id, blob)| store.blob(*id).ok().is_none_or(|read| read == *blob))
            );
            assert_eq!(
                store.check_packs(&Task::begin(&(), "", None)).errors.len(),
                1,
                "byte {at}"
            );
        }
    }
}

#[test]
fn a_cache_misses_if_it_is_torn_or_has_other_inputs() {
    let scratch = ScratchStore::new();
    let layout = scratch.store.layout();
    let cache = |inputs| Cache::<String>::in_home(layout, "drinks/tea").keyed_by(inputs);
    assert_eq!(cache("a").load(), None);
    cache("a").save(&"green".to_owned());
    assert_eq!(cache("a").load().as_deref(), Some("green"));
    assert_eq!(cache("b").load(), None);

    let path = layout.cache("drinks/tea");
    let bytes = fs_err::read(&path).unwrap();
    fs_err::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    assert!(!cache("a").is_saved());
}
