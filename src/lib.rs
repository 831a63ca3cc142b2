//! Keeps AI-agent skills in a content-addressed store, records each change as a signed snapshot,
//! and deploys exact copies into the folders that agents read.
//!
//! The API covers the main job: taking skills in, deploying, updating, going back, searching
//! and serving. For the rest, run the program with `--json`. Only [`main`], which is that program,
//! prints or prompts. Types and traits of `serde`, `serde_json`, `schemars` and `jiff` are part of it.
//!
//! Open a [`Home`], ask it for a [`Plan`], show that to whoever decides, and apply it. What waits
//! for a decision, such as an edited copy, is no error but a [`Need`]:
//!
//! ```
//! use skillstow::{AddOptions, Consent, Environment, Home, Options};
//!
//! let scratch = tempfile::tempdir()?;
//! let environment = Environment::new(env!("CARGO_MANIFEST_DIR"), []);
//! let home = Home::open(scratch.path().join("home"), environment, Options::default())?;
//! home.recover()?;
//!
//! let source = home.fetch("./docs/examples")?;
//! let mut options = AddOptions::default();
//! options.targets.push(scratch.path().join("skills").display().to_string());
//! let outcome = home.plan_add(&source, options)?.plan.apply(Consent::ToCommand)?;
//! assert!(outcome.plan.needs().is_empty() && outcome.needs.is_empty());
//!
//! assert!(scratch.path().join("skills/commit-message/SKILL.md").exists());
//! assert!(home.status(&Default::default())?.is_clean());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs, unreachable_pub)]
#![cfg_attr(
    not(all(feature = "mcp", feature = "tui")),
    allow(dead_code, unused_imports, reason = "a part of `home` serves those two alone")
)]

mod agent;
mod authoring;
mod catalog;
mod cli;
mod curate;
mod deploy;
mod evidence;
mod exchange;
mod facade;
mod folder;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod home;
#[cfg(feature = "mcp")]
mod mcp;
mod net;
mod object;
mod platform;
mod project;
mod recipe;
mod render;
mod search;
mod skill;
mod source;
mod store;
#[cfg(test)]
mod testing;
mod trust;
#[cfg(feature = "tui")]
mod tui;
mod util;

pub use catalog::{Lifecycle, RoleName, SetName, SourceName, TargetName};
pub use cli::main;
pub use curate::add::OnConflict;
pub use curate::triage::Selection;
pub use curate::{
    KeyChange, RecordAction, RecordChange, SkillAction, SkillChange, SkillSummary, TrustAction,
    TrustChange,
};
pub use deploy::survey::State;
pub use deploy::{ContentId, CopyAction, CopyChange};
pub use folder::compare::{FileChange, FileChangeKind};
pub use home::{
    AcceptOptions, AddOptions, Addition, Audience, Change, Consent, CopyStatus, Damage,
    FetchedSource, Hit, Hits, Home, Integrity, LockOptions, LogOptions, OperationInfo, Options,
    OriginInfo, Outcome, PinChange, Plan, ProjectStatus, RejectOptions, RemoveOptions,
    RestoreOptions, SearchOptions, ServedSkill, SettingChange, Signed, SkillInfo, SnapshotInfo,
    SourceCheck, SourcePatterns, Status, StatusOptions, StoreAction, StoreChange, SyncOptions,
    TargetStatus, Turn, TurnOptions, UndoOptions, UpdateCheck, UpdateOptions, UpdateState,
};
pub use object::{BlobId, SnapshotId, TreeId, TreePath};
pub use skill::{Finding, Severity, SkillId};
pub use store::OperationId;
pub use trust::Fingerprint;
pub use util::environment::Environment;
pub use util::error::{Error, ErrorKind, Result};
pub use util::merge::Side;
pub use util::notice::{Need, Remedy, Warning};
pub use util::path::RealPath;
pub use util::progress::Progress;
