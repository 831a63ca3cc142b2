//! What is to be taken from a source, and how.

use std::collections::BTreeSet;

use super::incoming::IncomingSkill;
use crate::catalog::{NamedTarget, SourceName};
use crate::curate::source::Patterns;
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::source::{Location, Source};
use crate::trust::Fingerprint;

/// What to do when the catalog has an id with other content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnConflict {
    /// Keep the catalog's.
    Skip,
    /// Take the new one under a numbered id.
    Rename,
    /// Take the new one as the next version.
    Replace,
}

/// Takes skills from one source into the catalog.
#[derive(Clone)]
pub(crate) struct Add {
    pub(crate) location: Location,
    pub(crate) commit: Option<String>,
    pub(crate) tag: Option<String>,
    /// The keys to trust for a source that is another catalog.
    pub(crate) signers: BTreeSet<Fingerprint>,
    pub(crate) patterns: Patterns,
    /// The folder of the source whose skills are all being taken, if they are.
    pub(crate) collection: Option<TreePath>,
    pub(crate) skills: Vec<IncomingSkill>,
    /// The id to give a single skill in place of its own.
    pub(crate) as_id: Option<SkillId>,
    pub(crate) on_conflict: Option<OnConflict>,
    /// Treat new content from the place that a skill came from as its next version, and not as a
    /// conflict.
    pub(crate) updates: bool,
    /// Give a numbered id to a skill whose id belongs to a better-ranked one of this source.
    pub(crate) numbers_namesakes: bool,
    /// Take back the rejection of these trees.
    pub(crate) reconsider: bool,
    pub(crate) accept: bool,
    pub(crate) targets: Vec<NamedTarget>,
    /// Whether `sync` is to take later changes to the skills without a review.
    pub(crate) editable: bool,
    /// The known source that `location` takes the place of.
    pub(crate) moves: Option<RefMove>,
}

/// The edit that takes nothing from the source yet.
impl From<&Source> for Add {
    fn from(source: &Source) -> Self {
        Self {
            location: source.location.clone(),
            commit: source.commit.clone(),
            tag: source.versions.tag.clone(),
            signers: source.signers.clone(),
            patterns: Patterns::default(),
            collection: None,
            skills: Vec::new(),
            as_id: None,
            on_conflict: None,
            updates: false,
            numbers_namesakes: source.has_namesakes,
            reconsider: false,
            accept: false,
            targets: Vec::new(),
            editable: false,
            moves: None,
        }
    }
}

/// A git source that goes to another ref.
#[derive(Clone)]
pub(crate) struct RefMove {
    pub(crate) source: SourceName,
    pub(crate) reference: Option<String>,
    /// The skills of the source that the new ref lacks.
    pub(crate) gone: Vec<SkillId>,
}
