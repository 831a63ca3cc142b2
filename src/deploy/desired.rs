//! Describes what a target should hold. This is the input from which the deployer plans.

use std::collections::{BTreeMap, BTreeSet};

use super::receipt::{CopyKind, Owner, Owners};
use crate::object::{Node, TreeId};
use crate::skill::SkillId;
use crate::util::error::Error;
use crate::util::path::RealPath;

/// What one target should hold.
pub(crate) struct DesiredState {
    pub(crate) root: RealPath,
    /// The homes or projects whose copies may be replaced and pruned.
    pub(crate) owners: Owners,
    pub(crate) wanted: BTreeMap<SkillId, Wanted>,
    /// The trees that a lock pinned before this command. A copy of one may be replaced,
    /// even if no receipt lists it.
    pub(crate) previously_pinned: BTreeMap<SkillId, TreeId>,
    /// Links that other tools made, each to the very content that is wanted in its place. Replacing
    /// one needs no force.
    pub(crate) adopted: BTreeMap<SkillId, Node>,
    /// Skills that may or may not be wanted, each with the error that keeps us from knowing.
    pub(crate) unknown: BTreeMap<SkillId, Error>,
    /// Whether the copies are committed to git, so that the lock stands in for a receipt.
    pub(crate) is_committed: bool,
    /// Purged trees. Their copies cannot be brought back, so removing one leaves its local files.
    pub(crate) purged: BTreeSet<TreeId>,
    /// The only skills to look at, or `None` for all.
    pub(crate) only: Option<BTreeSet<SkillId>>,
}

/// The copy that is wanted of one skill.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    /// The skill's tree in the catalog or lock.
    pub(crate) canonical: TreeId,
    /// The tree to write, which differs from `canonical` if the skill is rendered for this target.
    pub(crate) deployed: TreeId,
    pub(crate) owner: Owner,
    pub(crate) kind: CopyKind,
}

impl DesiredState {
    pub(crate) fn empty(root: &RealPath) -> Self {
        Self {
            root: root.clone(),
            owners: Owners::new(),
            wanted: BTreeMap::new(),
            previously_pinned: BTreeMap::new(),
            adopted: BTreeMap::new(),
            unknown: BTreeMap::new(),
            is_committed: false,
            purged: BTreeSet::new(),
            only: None,
        }
    }
}
