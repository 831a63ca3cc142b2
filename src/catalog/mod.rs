//! The tree that a snapshot names: skills, and TOML records about them (`format/catalog.md`).
//!
//! [`Catalog`] reads one revision, [`Draft`] edits one, and [`Resolver`] decides which skills each
//! target gets. Everything is read on demand, so work on one skill costs the same in any catalog.

mod all_skills;
pub(crate) mod body_verdicts;
mod candidates;
mod curation;
mod derivation;
mod diff;
mod draft;
mod evaluation;
pub(crate) mod exclusion;
mod format_version;
pub(crate) mod graph;
mod home_path;
pub(crate) mod imported;
pub(crate) mod judgment;
pub(crate) mod layout;
pub(crate) mod merge;
pub(crate) mod merge_toml;
mod names;
mod policy;
mod predicate;
mod presentation;
mod reader;
mod reason;
mod records;
mod request;
pub(crate) mod resolve;
mod retrieval;
mod set;
mod settings;
pub(crate) mod skill;
mod target;
mod taxonomy;
#[cfg(test)]
mod tests;
mod transitions;
mod version;

pub(crate) use curation::{Curation, Relations};
pub(crate) use diff::Difference;
pub(crate) use draft::Draft;
pub(crate) use evaluation::{
    Comparison, EvaluationId, EvaluationSummary, Interval, SuiteName, Verification,
};
pub(crate) use home_path::HomePath;
pub(crate) use names::{ProfileName, RemoteName};
pub use names::{SourceName, TargetName};
pub(crate) use policy::{Policy, Thresholds, known_license};
pub(crate) use predicate::Predicate;
pub(crate) use presentation::{Mode, Presentation, StubChoice};
pub(crate) use reader::Catalog;
pub(crate) use reason::{ExcludedBy, Membership, Reason, Resolved};
pub(crate) use records::{
    Adopted, Carried, Choice, Decision, Derivation, DerivationKind, Origin, Record, Refusal,
    Repository, SourceRecord, UpstreamNotice,
};
pub(crate) use request::{Host, ResolveRequest};
pub(crate) use resolve::{Resolution, Resolver};
pub(crate) use retrieval::Retrieval;
pub(crate) use set::{Assignment, Set, SetState, Subject};
pub use set::{RoleName, SetName};
pub(crate) use settings::{Permission, Settings};
pub use skill::Lifecycle;
pub(crate) use skill::Skill;
pub(crate) use target::{NamedTarget, Profile, TargetRecord};
pub(crate) use taxonomy::{Capability, Category, CategoryRecord};
pub(crate) use version::short_version;
