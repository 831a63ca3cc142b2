//! The library's front door: a home, and everything that spans the floors beneath.

mod add;
mod adopt;
mod adoptions;
mod agents;
mod assignments;
mod audience;
mod backup;
mod browse;
mod budget;
mod bundle;
mod capture;
mod conflicts;
mod connect;
mod copies;
mod destination;
mod diff;
mod doctor;
mod edits;
mod evidence;
mod export;
mod filter;
mod followed;
mod fsck;
mod gaps;
mod gc;
mod history;
mod known;
mod labels;
mod lint;
mod look;
mod new_secrets;
mod ordered_ids;
mod overlays;
mod partial_pushes;
mod places;
mod plan;
mod plugins;
mod pool;
mod present;
mod profiles;
mod project;
mod purge;
mod push;
mod ranking;
mod recipe;
mod repair;
mod review;
mod scaffold;
mod scans;
mod search;
mod sets;
mod share;
mod sources;
mod stale;
mod status;
#[cfg(test)]
mod tests;
mod trace;
mod trust;
mod turn;
mod update;
mod upstream_catalog;
mod why;
mod workbench;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use add::{AddOptions, Addition, FetchedSource};
pub(crate) use adopt::{AdoptOptions, AdoptedSkill};
pub(crate) use agents::AgentInfo;
pub(crate) use assignments::Registry;
pub(crate) use assignments::{AssignOptions, AssignmentInfo};
pub use audience::Audience;
pub(crate) use browse::{ChangeToken, SkillRow};
pub(crate) use budget::Budget;
pub(crate) use bundle::BundleInfo;
pub(crate) use bundle::BundleScope;
pub(crate) use capture::{Capture, CaptureOptions};
pub(crate) use conflicts::Unmerged;
pub(crate) use connect::FileEdit;
pub(crate) use connect::{ConnectOptions, Connection};
pub(crate) use diff::SkillDiff;
pub(crate) use doctor::{Diagnosis, Problem};
pub use edits::{AcceptOptions, RejectOptions, RemoveOptions, RestoreOptions, UndoOptions};
pub(crate) use evidence::*;
pub(crate) use filter::SkillFilter;
pub use fsck::{Damage, Integrity};
pub(crate) use gaps::Gaps;
pub(crate) use gaps::{Gap, GapOptions};
pub use history::{LogOptions, OperationInfo, Signed, SnapshotInfo};
pub(crate) use labels::CategoryInfo;
pub(crate) use lint::{LintFinding, LintOptions, LintReport};
pub(crate) use look::{FileInfo, SkillDetails};
pub use look::{OriginInfo, SkillInfo};
pub(crate) use overlays::{DerivedSkill, Divergence};
pub use plan::{
    Change, Consent, Outcome, PinChange, Plan, SettingChange, StoreAction, StoreChange, SyncOptions,
};
pub(crate) use plan::{ConsentDecision, ConsentFlags};
pub(crate) use pool::{PoolReview, PoolStatus};
pub(crate) use profiles::ProfileInfo;
pub use project::LockOptions;
pub(crate) use project::{Output, OutputState};
pub(crate) use purge::plan_purge;
pub(crate) use push::PushOptions;
pub(crate) use recipe::{AppliedState, RecipeOptions, RecipeOutcome, RecipePlan, RecipeStatus};
pub(crate) use recipe::{ProjectSnapshot, VerifiedSkill};
pub(crate) use review::{Waiting, WaitingKind};
pub(crate) use scaffold::ScaffoldOptions;
pub(crate) use search::Scoring;
pub use search::{Hit, Hits, SearchOptions};
pub(crate) use sets::SetInfo;
pub(crate) use share::{Incoming, MergeOptions, RemoteInfo};
pub use sources::SourcePatterns;
pub(crate) use sources::{FetchOptions, SourceInfo};
pub(crate) use stale::{EvidenceCheck, Freshness};
pub use status::{CopyStatus, ProjectStatus, Status, StatusOptions, TargetStatus};
pub(crate) use trust::Trust;
pub(crate) use turn::OfferedSkill;
pub(crate) use turn::ServedCount;
pub use turn::{ServedSkill, Turn, TurnOptions};
pub use update::{SourceCheck, UpdateCheck, UpdateOptions, UpdateState};
pub(crate) use why::Explanation;
pub(crate) use why::Reasoning;
pub(crate) use workbench::EditCheckout;

use crate::catalog::{Catalog, Settings};
use crate::deploy::survey::Caching;
use crate::object::{SnapshotId, TreeId};
use crate::skill::Report;
use crate::source::Fetcher;
use crate::store::{Layout, Store};
use crate::util::environment::Environment;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// How a home is opened.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Write nothing to the home or any target, not even a cache. Plans cannot be applied.
    pub dry_run: bool,
    /// Contact no other machine.
    pub offline: bool,
    /// Let git and ssh ask for credentials on the terminal.
    pub may_prompt: bool,
    /// Hears of long tasks and of waits. By default nobody does.
    pub progress: Arc<dyn Progress>,
}

impl Default for Options {
    fn default() -> Self {
        Self { dry_run: false, offline: false, may_prompt: false, progress: Arc::new(()) }
    }
}

/// One person's store, catalog, settings and key. It is created by the first change.
pub struct Home {
    store: Store,
    environment: Environment,
    options: Options,
    /// So that a tree is examined once, between intake and deployment.
    reports: Mutex<HashMap<TreeId, Arc<Report>>>,
    /// So that targets with the same skills and mode are rendered once.
    renderings: Mutex<HashMap<blake3::Hash, Arc<present::RenderedTarget>>>,
    /// The git mirrors that have been opened, and may have fetched purged content again.
    used_mirrors: Mutex<BTreeSet<PathBuf>>,
}

impl Drop for Home {
    fn drop(&mut self) {
        // Nobody is left to tell of a failure, and the next command that uses the mirror tries again.
        let _ = purge::discard_mirrors(self);
    }
}

/// The home as it stood at one moment.
#[derive(Clone)]
struct HomeState<'a> {
    head: Option<SnapshotId>,
    catalog: Catalog<'a>,
    settings: Settings,
}

impl Home {
    /// Opens the home at `path`, which need not exist. The program's own is `$SKILLSTOW_HOME`, or
    /// else `skillstow` in `$XDG_DATA_HOME`, which is `~/.local/share` by default.
    pub fn open(
        path: impl AsRef<Path>,
        environment: Environment,
        options: Options,
    ) -> Result<Self> {
        let layout = Layout::open(environment.real_path(path.as_ref())?, options.dry_run)?;
        Ok(Self {
            store: Store::new(layout),
            environment,
            options,
            reports: Mutex::default(),
            renderings: Mutex::default(),
            used_mirrors: Mutex::default(),
        })
    }

    fn caching(&self) -> Caching {
        Caching { trust: true, refresh: !self.options.dry_run }
    }

    fn current(&self) -> Result<HomeState<'_>> {
        let head = self.store.load_head()?;
        Ok(HomeState {
            head,
            catalog: Catalog::at(&self.store, head)?,
            settings: Settings::load(self.store.layout())?,
        })
    }

    /// Readers take no lock, so a writer's new copies can look like edits to one that has read the
    /// old head. A result that is not `settled` is therefore worked out again if head has moved.
    fn without_lock<T>(
        &self,
        read: impl Fn() -> Result<T>,
        is_settled: impl Fn(&T) -> bool,
    ) -> Result<T> {
        const REREADS: usize = 8;
        for _ in 0..REREADS {
            let head = self.store.load_head()?;
            let result = read()?;
            if is_settled(&result) || self.store.load_head()? == head {
                return Ok(result);
            }
        }
        read()
    }

    fn progress(&self) -> &dyn Progress {
        &*self.options.progress
    }

    fn fetcher(&self) -> Fetcher<'_> {
        Fetcher {
            layout: self.store.layout(),
            environment: &self.environment,
            offline: self.options.offline,
            may_prompt: self.options.may_prompt,
            progress: &self.options.progress,
            used_mirrors: &self.used_mirrors,
        }
    }
}
