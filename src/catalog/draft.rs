//! A catalog being edited. Only the folders on the way to a change are written again.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::layout::CatalogDir;
use super::{Catalog, Skill, SourceName, SourceRecord, read_bytes, read_document, read_skill};
use crate::object::{Name, Node, Tree, TreeId, TreePath};
use crate::skill::SkillId;
use crate::trust::SignerList;
use crate::util::document::write_toml;
use crate::util::error::Result;

pub(crate) struct Draft<'a> {
    pub(crate) base: Catalog<'a>,
    pub(crate) trust: SignerList,
    /// No path here lies beneath another.
    edits: BTreeMap<TreePath, Option<Node>>,
}

type Edits = Vec<(std::vec::IntoIter<Name>, Option<Node>)>;

impl<'a> Draft<'a> {
    pub(crate) fn new(base: Catalog<'a>) -> Self {
        Self { trust: SignerList::clone(&base.trust), base, edits: BTreeMap::new() }
    }

    pub(crate) fn skill(&self, id: &SkillId) -> Result<Option<Skill>> {
        read_skill(self.base.store, id, &|path| self.node(path))
    }

    pub(crate) fn source(&self, name: &SourceName) -> Result<SourceRecord> {
        let path = CatalogDir::Sources.path(name);
        Ok(read_document(self.base.store, &path, self.node(&path)?)?.unwrap_or_default())
    }

    pub(crate) fn put_skill(&mut self, skill: &Skill) -> Result<()> {
        if let Some(damage) = &skill.damage {
            return Err(damage
                .clone()
                .with_hint("run `skillstow fsck --repair`, or add or remove that skill"));
        }
        self.set(CatalogDir::Skills.path(&skill.id), skill.accepted.map(Node::Folder));
        self.set(CatalogDir::Pending.path(&skill.id), skill.pending.map(Node::Folder));
        let mut record = skill.record.clone();
        record.withdrawn_base.take_if(|base| Some(*base) != skill.base);
        let held_base = skill.base.filter(|_| record.withdrawn_base.is_none());
        for (shelf, tree) in
            [(CatalogDir::Bases, held_base), (CatalogDir::Upstreams, skill.upstream)]
        {
            // Few skills have either, and an edit that changes nothing would still be held in memory.
            if tree.is_some() || self.node(&shelf.path(&skill.id))?.is_some() {
                self.set(shelf.path(&skill.id), tree.map(Node::Folder));
            }
        }
        self.put_document(CatalogDir::Records.path(&skill.id), &record)
    }

    pub(crate) fn remove_skill(&mut self, id: &SkillId) {
        for shelf in CatalogDir::OF_SKILLS {
            self.set(shelf.path(id), None);
        }
    }

    /// Changes a record, which starts from its default if there is none.
    pub(crate) fn edit<T>(&mut self, path: TreePath, change: impl FnOnce(&mut T)) -> Result<()>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let mut value =
            read_document(self.base.store, &path, self.node(&path)?)?.unwrap_or_default();
        change(&mut value);
        self.put_document(path, &value)
    }

    /// A record with nothing in it is no file.
    fn put_document<T: Serialize + DeserializeOwned>(
        &mut self,
        path: TreePath,
        value: &T,
    ) -> Result<()> {
        let store = self.base.store;
        // What cannot be read has no keys to keep.
        let old = read_bytes(store, self.node(&path)?).ok().flatten();
        let text = write_toml(super::layout::Shown(&path), old.as_deref(), value)?;
        let file = || store.draft_file(text.as_bytes());
        self.set(path, (!text.trim().is_empty()).then(file));
        Ok(())
    }

    pub(crate) fn set(&mut self, path: TreePath, node: Option<Node>) {
        self.edits.insert(path, node);
    }

    pub(crate) fn node(&self, path: &TreePath) -> Result<Option<Node>> {
        self.edits.get(path).map_or_else(|| self.base.node(path), |node| Ok(*node))
    }

    pub(crate) fn finish(self) -> Result<Catalog<'a>> {
        let edits = self
            .edits
            .iter()
            .map(|(path, node)| (path.names().collect::<Vec<_>>().into_iter(), *node));
        let root = self.rewrite(Some(self.base.root), edits.collect())?;
        Ok(Catalog {
            root: self.base.store.draft_tree(&root),
            trust: self.trust.into(),
            ..self.base
        })
    }

    fn rewrite(&self, folder: Option<TreeId>, edits: Edits) -> Result<Tree> {
        let mut tree = folder
            .map(|id| self.base.folder(id))
            .transpose()?
            .as_deref()
            .cloned()
            .unwrap_or_default();
        let mut children: BTreeMap<Name, Edits> = BTreeMap::new();
        let put = |tree: &mut Tree, name: Name, node: Option<Node>| match node {
            Some(node) => tree.entries.insert(name, node),
            None => tree.entries.remove(&name),
        };
        for (mut names, node) in edits {
            match names.next() {
                Some(name) if names.len() == 0 => _ = put(&mut tree, name, node),
                Some(name) => children.entry(name).or_default().push((names, node)),
                None => {}
            }
        }
        for (name, edits) in children {
            let child =
                self.rewrite(tree.entries.get(&name).and_then(|node| node.as_folder()), edits)?;
            let node = (!child.entries.is_empty())
                .then(|| Node::Folder(self.base.store.draft_tree(&child)));
            put(&mut tree, name, node);
        }
        Ok(tree)
    }
}
