//! The tree that a snapshot names: skills, and TOML records about them (`format/catalog.md`).
//!
//! Everything is read on demand, so that work on one skill costs the same in any catalog.

mod curation;
mod demand;
mod diff;
mod draft;
mod evaluation;
pub(crate) mod exclusion;
pub(crate) mod graph;
pub(crate) mod judgment;
pub(crate) mod layout;
pub(crate) mod merge;
mod policy;
mod predicate;
mod presentation;
mod reason;
mod records;
pub(crate) mod resolve;
mod retrieval;
mod set;
mod settings;
mod target;
mod taxonomy;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use parking_lot::RwLock;

use serde::de::DeserializeOwned;

pub(crate) use curation::{Curation, Relations};
pub(crate) use demand::{Host, ResolveRequest};
pub(crate) use diff::Difference;
pub(crate) use draft::Draft;
pub(crate) use evaluation::{
    Comparison, EvaluationId, EvaluationSummary, Interval, SuiteName, Verification,
};
use layout::CatalogDir;
pub(crate) use policy::{Policy, Thresholds};
pub(crate) use predicate::Predicate;
pub(crate) use presentation::Mode;
pub(crate) use presentation::Presentation;
pub(crate) use reason::Membership;
pub(crate) use reason::{ExcludedBy, Reason, Resolved};
pub(crate) use records::{
    Adopted, Carried, Choice, Decision, Origin, Record, Refusal, Repository, Skill, SourceRecord,
    UpstreamNotice,
};
pub(crate) use records::{Derivation, DerivationKind, ProfileName, RemoteName};
pub use records::{Lifecycle, SourceName, TargetName};
pub(crate) use resolve::{Resolution, Resolver};
pub(crate) use retrieval::Retrieval;
pub(crate) use set::Assignment;
pub use set::{RoleName, SetName};
pub(crate) use set::{Set, SetState, Subject};
pub(crate) use settings::Permission;
pub(crate) use settings::Settings;
pub(crate) use target::{NamedTarget, Profile, TargetRecord};
pub(crate) use taxonomy::CategoryRecord;
pub(crate) use taxonomy::{Capability, Category};

use crate::object::{Name, Node, SnapshotId, Tree, TreeId, TreePath};
use crate::skill::{SkillId, SkillRole};
use crate::store::Store;
use crate::trust::SignerList;
use crate::util::document::{read_toml, read_toml_in_any_case};
use crate::util::error::Cause;
use crate::util::error::{Error, Result, check_version};
use crate::util::name::suggest;

const VERSION: u32 = 1;

/// One revision. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Catalog<'a> {
    pub(crate) store: &'a Store,
    root: TreeId,
    /// The snapshot's signer list, whose revocations override all that the tree says.
    pub(crate) trust: Arc<SignerList>,
    /// Shared with the revisions derived from this one, which have most folders in common.
    folders: Arc<RwLock<HashMap<TreeId, Arc<Tree>>>>,
}

impl<'a> Catalog<'a> {
    /// The catalog of a snapshot, or the empty one that precedes the first.
    pub(crate) fn at(store: &'a Store, snapshot: Option<SnapshotId>) -> Result<Self> {
        match snapshot {
            Some(id) => {
                let body = store.snapshot(id)?.body;
                let catalog =
                    Self::open(store, body.catalog).map_err(|error| match store.absent() {
                        Ok(absent) if absent.contains(&body.catalog.0) => Error::not_found(
                            format!("the content of revision {id:.12} is not in this store"),
                            "import a bundle of the whole history to get it",
                        ),
                        _ => error,
                    })?;
                Ok(Self { trust: SignerList::load(store, body.signers)?.into(), ..catalog })
            }
            None => {
                let header = format!("version = {VERSION}\n");
                let node = store.draft_file(header.as_bytes());
                let entries = [(Name::new(layout::HEADER)?, node)].into();
                Self::open(store, store.draft_tree(&Tree { entries }))
            }
        }
    }

    pub(crate) fn open(store: &'a Store, root: TreeId) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Header {
            version: u32,
        }

        let catalog = Self::unchecked(store, root);
        let header: Option<Header> = catalog.document(&TreePath::parse(layout::HEADER)?)?;
        let header =
            header.ok_or_else(|| Error::damaged("the catalog", "it has no `catalog.toml`"))?;
        check_version("the catalog", header.version, VERSION).map(|()| catalog)
    }

    pub(crate) fn root(&self) -> TreeId {
        self.root
    }

    pub(crate) fn skill(&self, id: &SkillId) -> Result<Option<Skill>> {
        read_skill(self.store, id, &|path| self.node(path))
    }

    /// Like [`Self::skill`], for an id that a user typed.
    pub(crate) fn known_skill(&self, id: &SkillId) -> Result<Skill> {
        if let Some(skill) = self.skill(id)? {
            return Ok(skill);
        }
        let ids = self.skill_ids()?;
        let hint = suggest(id.as_str(), ids.iter().map(SkillId::as_str), "see `skillstow list`");
        Err(Error::not_found(format!("the catalog has no skill `{id}`"), hint)
            .with_cause(Cause::NoSuchSkill))
    }

    /// Like [`Self::known_skill`], for one that may be deployed from a frozen revision alone.
    pub(crate) fn known_id(&self, id: &SkillId) -> Result<SkillId> {
        if self.frozen_with(id).is_empty() { Ok(self.known_skill(id)?.id) } else { Ok(id.clone()) }
    }

    /// The revisions that assignments are frozen at, and that have the skill.
    pub(crate) fn frozen_with(&self, id: &SkillId) -> Vec<SnapshotId> {
        let has_it = |at: &SnapshotId| {
            Self::at(self.store, Some(*at))
                .is_ok_and(|then| then.skill(id).is_ok_and(|skill| skill.is_some()))
        };
        self.frozen_revisions().unwrap_or_default().into_iter().filter(has_it).collect()
    }

    pub(crate) fn skill_ids(&self) -> Result<BTreeSet<SkillId>> {
        let mut ids = BTreeSet::new();
        for shelf in CatalogDir::NAMING_SKILLS {
            ids.extend(self.shelf(shelf)?.into_iter().filter_map(|(key, _)| key.parse().ok()));
        }
        Ok(ids)
    }

    /// Whether it is among [`Self::skill_ids`]. No record is read.
    pub(crate) fn has_skill(&self, id: &SkillId) -> Result<bool> {
        let mut nodes = CatalogDir::NAMING_SKILLS.iter().map(|shelf| self.node(&shelf.path(id)));
        Ok(nodes.find_map(Result::transpose).transpose()?.is_some())
    }

    /// Every skill, in order of id.
    pub(crate) fn skills(&self) -> Result<Vec<Skill>> {
        self.skills_among(self.skill_ids()?)
    }

    /// Those of `ids` that the catalog has, in order of id.
    pub(crate) fn skills_among(
        &self,
        ids: impl IntoIterator<Item = SkillId>,
    ) -> Result<Vec<Skill>> {
        self.map_skills(ids.into_iter().collect(), |skill| skill)
    }

    /// Like [`Self::skills_among`], keeping only what `part` makes of each.
    pub(crate) fn map_skills<T: Send>(
        &self,
        ids: BTreeSet<SkillId>,
        part: impl Fn(Skill) -> T + Sync,
    ) -> Result<Vec<T>> {
        let record = |id: &SkillId| self.node(&CatalogDir::Records.path(id)).ok().flatten();
        let read = |id| self.skill(&id).map(|skill| skill.map(&part)).transpose();
        self.store
            .map_in_stored_order(Vec::from_iter(ids), record, read)
            .into_iter()
            .flatten()
            .collect()
    }

    /// The keys on a shelf, with what each one holds.
    pub(crate) fn shelf(&self, shelf: CatalogDir) -> Result<Vec<(String, Node)>> {
        let mut items = Vec::new();
        let Some(top) = self.folder_at(&shelf.folder())? else { return Ok(items) };
        let folders = if shelf.is_sharded() {
            let shards = top.entries.values().filter_map(|node| node.as_folder());
            shards.map(|shard| self.folder(shard)).collect::<Result<_>>()?
        } else {
            vec![top]
        };
        for (name, node) in folders.iter().flat_map(|folder| &folder.entries) {
            items.extend(shelf.key_of(name).map(|key| (key.to_owned(), *node)));
        }
        Ok(items)
    }

    pub(crate) fn decision(&self, tree: TreeId) -> Result<Decision> {
        Ok(self.document(&CatalogDir::Decisions.path(tree))?.unwrap_or_default())
    }

    /// Why `tree` may be neither taken in nor deployed, if so.
    pub(crate) fn refusal(&self, tree: TreeId) -> Result<Option<Refusal>> {
        if self.trust.revoked_trees.contains_key(&tree) {
            return Ok(Some(Refusal::Revoked));
        }
        Ok(self.decision(tree)?.rejected.then_some(Refusal::Rejected))
    }

    /// A quick test that is false only if no tree has been rejected or revoked.
    pub(crate) fn may_have_refusals(&self) -> Result<bool> {
        Ok(!self.trust.revoked_trees.is_empty()
            || self.node(&CatalogDir::Decisions.folder())?.is_some())
    }

    /// Every tree that has been rejected or revoked.
    pub(crate) fn refused_trees(&self) -> Result<BTreeSet<TreeId>> {
        let mut trees: BTreeSet<_> = self.trust.revoked_trees.keys().copied().collect();
        for (tree, decision) in self.documents::<TreeId, Decision>(CatalogDir::Decisions)? {
            if decision.rejected {
                trees.insert(tree);
            }
        }
        Ok(trees)
    }

    /// A catalog with nothing in it, not even a header, to compare others with.
    pub(crate) fn blank(store: &'a Store) -> Self {
        Self::unchecked(store, store.draft_tree(&Tree::default()))
    }

    /// For a root that has been opened before, or is blank.
    pub(crate) fn unchecked(store: &'a Store, root: TreeId) -> Self {
        Self { store, root, trust: Arc::default(), folders: Arc::default() }
    }

    pub(crate) fn profile(&self, name: &ProfileName) -> Result<Profile> {
        Ok(self.document(&CatalogDir::Profiles.path(name))?.unwrap_or_default())
    }

    pub(crate) fn profile_names(&self) -> Result<Vec<ProfileName>> {
        Ok(self
            .shelf(CatalogDir::Profiles)?
            .into_iter()
            .filter_map(|(name, _)| name.parse().ok())
            .collect())
    }

    /// Like [`Self::profile`], for the one that the settings name. A mistyped name must not pass
    /// for an empty profile, which would prune every copy.
    pub(crate) fn chosen_profile(&self, name: &ProfileName) -> Result<Profile> {
        if self.profile_names()?.is_empty() && self.node(&CatalogDir::Skills.folder())?.is_none() {
            Ok(Profile::default())
        } else {
            self.known_profile(name)
        }
    }

    /// The default one always exists.
    pub(crate) fn known_profile(&self, name: &ProfileName) -> Result<Profile> {
        let names = self.profile_names()?;
        if names.contains(name) || *name == ProfileName::default() {
            return self.profile(name);
        }
        let hint = suggest(
            name.as_str(),
            names.iter().map(ProfileName::as_str),
            "see `skillstow profile list`, and choose with `skillstow profile use NAME`",
        );
        Err(Error::not_found(format!("the catalog has no profile `{name}`"), hint))
    }

    pub(crate) fn policy(&self) -> Result<Policy> {
        let path = TreePath::parse(layout::POLICY)?;
        read_toml_in_any_case(
            layout::Shown(&path),
            &read_bytes(self.store, self.node(&path)?)?.unwrap_or_default(),
        )
    }

    pub(crate) fn source(&self, name: &SourceName) -> Result<Option<SourceRecord>> {
        self.document(&CatalogDir::Sources.path(name))
    }

    pub(crate) fn sources(&self) -> Result<Vec<(SourceName, SourceRecord)>> {
        Ok(self.documents(CatalogDir::Sources)?.into_iter().collect())
    }

    /// The sources that give all their skills one role.
    pub(crate) fn role_overrides(&self) -> Result<BTreeMap<SourceName, SkillRole>> {
        Ok(self
            .sources()?
            .into_iter()
            .filter_map(|(name, source)| Some((name, source.skill_role?)))
            .collect())
    }

    /// Every record on a shelf.
    fn documents<K: FromStr + Ord, T: DeserializeOwned>(
        &self,
        shelf: CatalogDir,
    ) -> Result<BTreeMap<K, T>> {
        let mut documents = BTreeMap::new();
        for (key, node) in self.shelf(shelf)? {
            let document = read_document(self.store, &shelf.path(&key), Some(node))?;
            documents.extend(key.parse().ok().zip(document));
        }
        Ok(documents)
    }

    pub(crate) fn node(&self, path: &TreePath) -> Result<Option<Node>> {
        let mut node = Node::Folder(self.root);
        for name in path.names() {
            let Node::Folder(folder) = node else { return Ok(None) };
            let Some(child) = self.folder(folder)?.entries.get(&name).copied() else {
                return Ok(None);
            };
            node = child;
        }
        Ok(Some(node))
    }

    fn document<T: DeserializeOwned>(&self, path: &TreePath) -> Result<Option<T>> {
        read_document(self.store, path, self.node(path)?)
    }

    fn folder_at(&self, path: &TreePath) -> Result<Option<Arc<Tree>>> {
        self.node(path)?.and_then(Node::as_folder).map(|id| self.folder(id)).transpose()
    }

    fn folder(&self, id: TreeId) -> Result<Arc<Tree>> {
        if let Some(tree) = self.folders.read().get(&id) {
            return Ok(Arc::clone(tree));
        }
        let tree = Arc::new(self.store.tree(id)?);
        self.folders.write().insert(id, Arc::clone(&tree));
        Ok(tree)
    }
}

fn read_bytes(store: &Store, node: Option<Node>) -> Result<Option<Vec<u8>>> {
    node.and_then(Node::as_file).map(|(blob, _)| store.blob(blob)).transpose()
}

fn read_document<T: DeserializeOwned>(
    store: &Store,
    path: &TreePath,
    node: Option<Node>,
) -> Result<Option<T>> {
    read_bytes(store, node)?.map(|bytes| read_toml(layout::Shown(path), &bytes)).transpose()
}

fn read_skill(
    store: &Store,
    id: &SkillId,
    node: &dyn Fn(&TreePath) -> Result<Option<Node>>,
) -> Result<Option<Skill>> {
    let accepted = node(&CatalogDir::Skills.path(id))?.and_then(Node::as_folder);
    let pending = node(&CatalogDir::Pending.path(id))?.and_then(Node::as_folder);
    let path = CatalogDir::Records.path(id);
    let file = node(&path)?;
    let record = read_document::<Record>(store, &path, file);
    let exists = accepted.is_some() || pending.is_some() || file.is_some();
    let damage = record.as_ref().err().cloned();
    let record = record.ok().flatten().unwrap_or_default();
    let derived = |shelf: CatalogDir| {
        record.derived_from.as_ref().map_or(Ok(None), |_| node(&shelf.path(id)))
    };
    let (base, upstream) = (
        derived(CatalogDir::Bases)?.and_then(Node::as_folder),
        derived(CatalogDir::Upstreams)?.and_then(Node::as_folder),
    );
    let base = base.or(record.withdrawn_base.filter(|_| record.derived_from.is_some()));
    Ok(exists.then(|| Skill { id: id.clone(), accepted, pending, base, upstream, record, damage }))
}
