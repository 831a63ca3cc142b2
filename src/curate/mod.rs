//! The curation writer: the one way in which a catalog changes.
//!
//! An [`Edit`] only says what to change in a draft. The preview is the difference between the two
//! catalogs, so it cannot disagree with what is then signed.

pub(crate) mod add;
pub(crate) mod adopt;
mod change;
pub(crate) mod history;
pub(crate) mod merge;
pub(crate) mod seal;
pub(crate) mod signers;
mod skill;
pub(crate) mod source;
pub(crate) mod triage;
pub(crate) mod update;
mod validate;
pub(crate) mod verdict;

use std::collections::BTreeSet;

pub(crate) use change::CatalogChanges;
pub use change::{
    RecordAction, RecordChange, SkillAction, SkillChange, SkillSummary, TrustAction, TrustChange,
};
use seal::Lineage;

use crate::agent::Environment;
use crate::base::error::Result;
use crate::base::notice::{Need, Notices};
use crate::catalog::{Catalog, Draft, Settings};
use crate::object::{SnapshotId, TreeId};
use crate::skill::SkillId;
use crate::trust::Fingerprint;

/// One command's change to the catalog. It may be applied again to a newer head.
pub(crate) trait Edit: Send + Sync {
    /// Returns the snapshot's message, which is shared and so must hold no local path.
    fn apply(&self, session: &mut Session<'_>) -> Result<String>;

    /// Whether it brings trees or records that have not been through intake here.
    fn is_foreign(&self) -> bool {
        false
    }
}

impl<F: Fn(&mut Session<'_>) -> Result<String> + Send + Sync> Edit for F {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        self(session)
    }
}

/// What an edit works on.
pub(crate) struct Session<'a> {
    pub(crate) draft: Draft<'a>,
    pub(crate) lineage: Lineage,
    pub(crate) settings: Settings,
    pub(crate) environment: &'a Environment,
    pub(crate) notices: Notices,
    /// The skills that the command is about, changed or not.
    pub(crate) focus: BTreeSet<SkillId>,
    /// Trees of incoming history that the store will do without.
    pub(crate) absent: BTreeSet<TreeId>,
    pub(crate) unknown_signers: BTreeSet<Fingerprint>,
}

pub(crate) struct Preview<'a> {
    pub(crate) after: Catalog<'a>,
    pub(crate) lineage: Lineage,
    pub(crate) settings: Settings,
    pub(crate) message: String,
    pub(crate) changes: CatalogChanges,
    pub(crate) notices: Notices,
    pub(crate) focus: BTreeSet<SkillId>,
    pub(crate) absent: BTreeSet<TreeId>,
    pub(crate) unknown_signers: BTreeSet<Fingerprint>,
}

pub(crate) fn preview<'a>(
    head: Option<SnapshotId>,
    before: &Catalog<'a>,
    settings: &Settings,
    environment: &'a Environment,
    edit: &dyn Edit,
) -> Result<Preview<'a>> {
    let unchanged = Lineage { parents: head.into_iter().collect(), rotates_key: false };
    let mut session = Session {
        draft: Draft::new(before.clone()),
        lineage: unchanged.clone(),
        settings: settings.clone(),
        environment,
        notices: Notices::default(),
        focus: BTreeSet::new(),
        absent: BTreeSet::new(),
        unknown_signers: BTreeSet::new(),
    };
    let message = edit.apply(&mut session)?;
    let Session { draft, mut notices, focus, absent, unknown_signers, .. } = session;
    let edited = draft.finish()?;
    if edit.is_foreign() && !notices.stops {
        validate::faults(before, &edited)?
            .into_iter()
            .for_each(|fault| notices.stop(Need::manual("invalid", fault)));
    }
    let (after, lineage, settings) = if notices.stops {
        (before.clone(), unchanged, settings.clone())
    } else {
        (validate::withdraw_refused(before, edited)?, session.lineage, session.settings)
    };
    let changes = CatalogChanges::between(before, &after)?;
    Ok(Preview {
        after,
        lineage,
        settings,
        message,
        changes,
        notices,
        focus,
        absent,
        unknown_signers,
    })
}
