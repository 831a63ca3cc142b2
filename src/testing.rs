//! Helpers for unit tests.

use quickcheck::{Gen, QuickCheck, Testable};
use tempfile::TempDir;

use crate::store::{HomeLock, Layout, Store};
use crate::util::path::RealPath;

/// Checks a property on the same inputs in every run.
pub(crate) fn check(property: impl Testable) {
    check_many(100, property);
}

pub(crate) fn check_many(cases: u64, property: impl Testable) {
    QuickCheck::new()
        .rng(Gen::from_size_and_seed(24, 0x5eed))
        .tests(cases)
        .quickcheck(property);
}

pub(crate) fn from_hex(text: &str) -> Vec<u8> {
    base16ct::lower::decode_vec(text).unwrap()
}

/// The cases in a file of `format/vectors`.
pub(crate) fn vectors(file: &str) -> serde_json::Value {
    let path = format!("{}/format/vectors/{file}", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&fs_err::read(path).unwrap()).unwrap()
}

/// A store in a folder that goes away with it.
pub(crate) struct ScratchStore {
    pub(crate) store: Store,
    pub(crate) lock: HomeLock,
    pub(crate) folder: TempDir,
}

impl ScratchStore {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::open(RealPath::resolve(&folder.path().join("home")).unwrap()).unwrap();
        Self {
            lock: HomeLock::acquire(&layout, &()).unwrap(),
            store: Store::new(layout),
            folder,
        }
    }

    /// The store as another process would find it.
    pub(crate) fn reopened(&self) -> Store {
        let store = Store::new(self.store.layout().clone());
        store.load_head().unwrap();
        store
    }
}
