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
    allow(
        dead_code,
        unused_imports,
        reason = "some functions of the lower layers serve those two alone"
    )
)]

mod agent;
mod api;
mod authoring;
mod catalog;
mod cli;
mod corpus;
mod curate;
mod deploy;
mod eval;
mod exchange;
mod folder;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod git;
mod home;
mod intake;
#[cfg(feature = "mcp")]
mod mcp;
mod net;
mod object;
mod ops;
mod plan;
mod platform;
mod project;
mod publish;
mod recipe;
mod render;
mod search;
mod serve;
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
pub use curate::selection::Selection;
pub use curate::{
    KeyChange, RecordAction, RecordChange, SkillAction, SkillChange, SkillSummary, TrustAction,
    TrustChange,
};
pub use deploy::{ContentId, CopyAction, CopyChange, State};
pub use folder::compare::{FileChange, FileChangeKind};
pub use home::{Home, Options};
pub use intake::fetch::FetchedSource;
pub use intake::options::{AddOptions, SourcePatterns};
pub use object::{BlobId, SnapshotId, TreeId, TreePath};
pub use ops::inspect::history::{LogOptions, OperationInfo, Signed, SnapshotInfo};
pub use ops::inspect::list::{OriginInfo, SkillInfo};
pub use ops::inspect::search::{Hit, Hits, SearchOptions};
pub use ops::inspect::status::StatusOptions;
pub use ops::inspect::status::report::{CopyStatus, ProjectStatus, Status, TargetStatus};
pub use ops::maintain::fsck::{Damage, Integrity};
pub use ops::skills::accept::AcceptOptions;
pub use ops::skills::add::Addition;
pub use ops::skills::reject::RejectOptions;
pub use ops::skills::remove::RemoveOptions;
pub use ops::skills::restore::RestoreOptions;
pub use ops::skills::undo::UndoOptions;
pub use ops::skills::update::UpdateOptions;
pub use ops::skills::update::report::{SourceCheck, UpdateCheck, UpdateState};
pub use plan::Plan;
pub use plan::apply::Outcome;
pub use plan::change::{Change, PinChange, SettingChange, StoreAction, StoreChange};
pub use plan::consent::Consent;
pub use plan::project::edit::LockOptions;
pub use plan::request::SyncOptions;
pub use serve::audience::Audience;
pub use serve::turn::types::{ServedSkill, Turn, TurnOptions};
pub use skill::{Finding, Severity, SkillId};
pub use store::OperationId;
pub use trust::Fingerprint;
pub use util::code::Code;
pub use util::environment::Environment;
pub use util::error::{Error, ErrorKind, Result};
pub use util::merge3::Side;
pub use util::notice::{Need, Remedy, Warning};
pub use util::path::RealPath;
pub use util::progress::Progress;
