//! The catalog's writer: the one way in which a catalog changes.
//!
//! An [`Edit`] says what to change in a draft. [`preview`] applies it, checks the result, and compares
//! the two catalogs, so that what is shown cannot disagree with what is then signed. Most files here
//! hold the edits of one command.

pub(crate) mod accept;
pub(crate) mod add;
pub(crate) mod adopt;
pub(crate) mod amend;
pub(crate) mod assign;
pub(crate) mod category;
mod change;
pub(crate) mod configure;
pub(crate) mod disable;
pub(crate) mod editable;
pub(crate) mod effects;
pub(crate) mod evidence;
pub(crate) mod follow;
pub(crate) mod guard;
mod hand_edits;
pub(crate) mod history;
pub(crate) mod impact;
pub(crate) mod merge;
mod minhash;
mod naming;
pub(crate) mod overlap;
pub(crate) mod overlay;
mod preview;
pub(crate) mod profile;
pub(crate) mod purge;
pub(crate) mod record;
pub(crate) mod reject;
pub(crate) mod remove;
pub(crate) mod roll_back;
pub(crate) mod route;
pub(crate) mod routing;
pub(crate) mod selection;
mod session;
pub(crate) mod set;
pub(crate) mod siblings;
pub(crate) mod sign;
pub(crate) mod signers;
pub(crate) mod source;
pub(crate) mod source_location;
pub(crate) mod suggest;
pub(crate) mod target;
pub(crate) mod trace;
pub(crate) mod travelled_sources;
pub(crate) mod update;
mod validate;
pub(crate) mod verdict;
mod withdraw;
pub(crate) mod wording;

pub(crate) use change::CatalogChanges;
pub use change::{
    KeyChange, RecordAction, RecordChange, SkillAction, SkillChange, SkillSummary, TrustAction,
    TrustChange,
};
pub(crate) use preview::preview;
pub(crate) use session::{Edit, Session};
