//! Recognises purged content in other trees and files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use aho_corasick::AhoCorasick;

use super::revisions::Revisions;
use crate::object::{BlobId, Node, ObjectId, TreeId, TreePath};
use crate::skill::secrets;
use crate::store::{MAX_DEPTH, Store};
use crate::util::error::Result;

/// A larger file is known by its hash alone, and is not searched for secrets.
pub(crate) const MAX_SEARCHED: u64 = 64 << 20;

/// The trees that are purged, and what gives a copy of them away.
pub(crate) struct Content {
    pub(crate) trees: BTreeSet<TreeId>,
    /// The ids of the skills that have had those trees.
    pub(crate) names: BTreeSet<String>,
    /// The trees' files that no other version in history has.
    own_files: BTreeSet<BlobId>,
    /// The trees' files that stay, because another version has them too.
    pub(crate) shared_files: BTreeSet<TreePath>,
    /// The trees' credentials files.
    private_files: BTreeSet<BlobId>,
    /// The keys and tokens in the trees.
    tokens: AhoCorasick,
    /// The versions in history that are not purged and hold one of the same secrets.
    pub(crate) siblings: Vec<TreeId>,
}

/// What a tree or file has of the purged content.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traces {
    /// Whether it has one of the secrets, or a whole purged tree.
    pub(crate) is_certain: bool,
    /// Whether it has one of the files. That may be chance, as with an empty file or a licence.
    pub(crate) shares_a_file: bool,
}

impl Content {
    /// Reads those of `trees` that are still stored.
    pub(crate) fn read(
        store: &Store,
        trees: BTreeSet<TreeId>,
        revisions: &Revisions<'_>,
    ) -> Result<Self> {
        let mut files = BTreeMap::new();
        let mut private_files = BTreeSet::new();
        let mut tokens = BTreeSet::new();
        for tree in trees.iter().filter(|tree| store.has_tree(**tree)) {
            for (path, node) in store.files(*tree)? {
                let Some((blob, size)) = node.as_file() else {
                    continue;
                };
                if size <= MAX_SEARCHED {
                    let bytes = store.blob(blob)?;
                    for secret in secrets::find(&bytes) {
                        tokens.insert(bytes[secret.range].to_vec());
                    }
                    if secrets::holds_credentials(&path, &bytes) {
                        private_files.insert(blob);
                    }
                }
                files.insert(blob, path);
            }
        }
        let mut content = Self {
            names: trees
                .iter()
                .flat_map(|tree| revisions.names_of(*tree))
                .collect(),
            trees,
            own_files: files.keys().copied().collect(),
            shared_files: BTreeSet::new(),
            private_files,
            tokens: AhoCorasick::new(tokens).map_err(io::Error::other)?,
            siblings: Vec::new(),
        };

        let mut search = Search::new(store, &content);
        let mut siblings = Vec::new();
        for tree in revisions.entries.iter().filter_map(|node| node.as_folder()) {
            if !content.trees.contains(&tree) && search.traces(Node::Folder(tree))?.is_certain {
                siblings.push(tree);
            }
        }
        for blob in search.files_met {
            content.own_files.remove(&blob);
            content.shared_files.extend(files.remove(&blob));
        }
        content.siblings = siblings;
        Ok(content)
    }

    /// What a file with these bytes has of the purged content.
    pub(crate) fn traces_in(&self, bytes: &[u8]) -> Traces {
        let blob = BlobId::of(bytes);
        Traces {
            is_certain: self.private_files.contains(&blob) || self.tokens.is_match(bytes),
            shares_a_file: self.own_files.contains(&blob),
        }
    }
}

impl Traces {
    pub(crate) fn add(&mut self, other: Self) {
        self.is_certain |= other.is_certain;
        self.shares_a_file |= other.shares_a_file;
    }
}

/// Looks for purged content in stored objects, and reads each of them once.
pub(crate) struct Search<'a> {
    store: &'a Store,
    content: &'a Content,
    known: HashMap<ObjectId, Traces>,
    /// The files of the purged trees that have turned up so far.
    files_met: BTreeSet<BlobId>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(store: &'a Store, content: &'a Content) -> Self {
        Self {
            store,
            content,
            known: HashMap::new(),
            files_met: BTreeSet::new(),
        }
    }

    /// What `node` has of the purged content. Whatever is not stored has none.
    pub(crate) fn traces(&mut self, node: Node) -> Result<Traces> {
        self.traces_at(node, 0)
    }

    fn traces_at(&mut self, node: Node, depth: usize) -> Result<Traces> {
        if let Some(known) = self.known.get(&node.id()) {
            return Ok(*known);
        }
        let mut traces = Traces::default();
        if !self.store.lists(node) || depth >= MAX_DEPTH {
            return Ok(traces);
        }
        if let Node::Folder(tree) = node {
            traces.is_certain = self.content.trees.contains(&tree);
            for child in self.store.tree(tree)?.entries.into_values() {
                traces.add(self.traces_at(child, depth + 1)?);
            }
        } else if let Some((blob, size)) = node.as_file() {
            traces.shares_a_file = self.content.own_files.contains(&blob);
            if traces.shares_a_file {
                self.files_met.insert(blob);
            }
            let may_hold_a_token = self.content.tokens.patterns_len() > 0 && size <= MAX_SEARCHED;
            traces.is_certain = self.content.private_files.contains(&blob)
                || (may_hold_a_token && self.content.tokens.is_match(&self.store.blob(blob)?));
        }
        self.known.insert(node.id(), traces);
        Ok(traces)
    }
}
