//! Keeps AI-agent skills in a content-addressed store, records each change as a signed snapshot,
//! and deploys exact copies into the folders that agents read.
//!
//! The library never prints, prompts or reads the environment. Open a [`Home`], ask it for a
//! [`Plan`], show that to whoever decides, and apply it:
//!
//! ```
//! use skillstow::{AddOptions, Consent, Environment, Home, Options};
//!
//! let scratch = tempfile::tempdir()?;
//! let environment = Environment::new(env!("CARGO_MANIFEST_DIR"), []);
//! let home = Home::open(scratch.path().join("home"), environment, Options::default())?;
//!
//! let source = home.fetch("./docs/examples")?;
//! let mut options = AddOptions::default();
//! options.targets.push(scratch.path().join("skills").display().to_string());
//! home.plan_add(&source, options)?.plan.apply(Consent::ToCommand)?;
//!
//! assert!(scratch.path().join("skills/commit-message/SKILL.md").exists());
//! assert!(home.status(true)?.is_clean());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod author;
mod base;
mod catalog;
mod curate;
mod deploy;
mod evidence;
mod exchange;
mod folder;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod home;
mod net;
mod object;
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

pub use agent::Environment;
pub use agent::connection::ConnectMode;
pub use base::error::{Error, ErrorKind, Result};
#[cfg(feature = "failpoints")]
pub use base::failpoint::arm_failpoints;
pub use base::merge::Side;
pub use base::notice::{Need, Remedy, Warning, counted};
pub use base::path::RealPath;
pub use base::process::Cancellation;
pub use base::progress::Progress;
pub use base::ratio::Ratio;
pub use catalog::exclusion::Exclusion;
pub use catalog::judgment::{Judgment, Quote};
pub use catalog::{
    Capability, Category, Curation, Derivation, DerivationKind, Lifecycle, Membership, Mode,
    Permission, Predicate, ProfileName, Relations, RemoteName, RoleName, Set, SetName, SetState,
    SourceName, Subject, TargetName,
};
pub use catalog::{Comparison, EvaluationId, EvaluationSummary, Interval, SuiteName, Verification};
pub use curate::add::OnConflict;
pub use curate::amend::{Amendment, Direction};
pub use curate::effects::{Effect, Impact, MemberChange};
pub use curate::overlap::{Overlap, Overlaps};
pub use curate::overlay::merge::{Conflict, ConflictKind};
pub use curate::profile::TargetEdit;
pub use curate::record::RecordEdit;
pub use curate::suggest::{Suggestion, Suggestions};
pub use curate::triage::Selection;
pub use curate::{
    KeyChange, RecordAction, RecordChange, SkillAction, SkillChange, SkillSummary, TrustAction,
    TrustChange,
};
pub use deploy::survey::State;
pub use deploy::{ContentId, CopyAction, CopyChange};
pub use evidence::duplicates::{DuplicatePair, PairState};
pub use evidence::eval::comparison::Contrast;
pub use evidence::eval::page::EvaluationReport;
pub use evidence::eval::record::{Arm, CheckResult, Conditions, Evaluation, Run, RunState, Usage};
pub use evidence::eval::runner::Runner;
pub use evidence::funnel::{Fallen, Funnel, Gate, GateCount};
pub use evidence::panel::{Approval, Estimate};
pub use folder::compare::{FileChange, FileChangeKind};
pub use home::*;
pub use object::{BlobId, SnapshotId, TreeId, TreePath};
pub use recipe::directive::Purpose;
pub use recipe::gate::GateCheck;
pub use recipe::remove::{IntegrationPoint, PointState};
pub use recipe::session::{RecipeCommand, RecipeStep, RecipeTest, StepState};
pub use recipe::values::{Asker, Question};
pub use search::WordScore;
pub use skill::{
    Finding, License, LicenseClass, LicenseEvidence, Requests, Rule, Severity, SkillId, SkillRole,
};
pub use source::{Found, Standing, without_credentials};
pub use store::OperationId;
pub use trust::{Fingerprint, Signer};
