//! The curation writer: the one way in which a catalog changes.
//!
//! An [`Edit`] only says what to change in a draft. The preview is the difference between the two
//! catalogs, so it cannot disagree with what is then signed.

pub(crate) mod add;
mod change;
pub(crate) mod history;
mod skill;
pub(crate) mod source;
pub(crate) mod triage;
pub(crate) mod update;

use std::collections::BTreeSet;

use jiff::Timestamp;

pub(crate) use change::CatalogChanges;
pub use change::{RecordAction, RecordChange, SkillAction, SkillChange, SkillSummary};

use crate::agent::Environment;
use crate::base::error::Result;
use crate::base::notice::Notices;
use crate::catalog::layout::Shelf;
use crate::catalog::{Catalog, Difference, Draft, Settings};
use crate::object::{SnapshotBody, SnapshotId, TreeId};
use crate::skill::SkillId;
use crate::store::Store;
use crate::trust::{SignerList, SigningKey};

/// One command's change to the catalog. It may be applied again to a newer head.
pub(crate) trait Edit: Send + Sync {
    /// Returns the snapshot's message, which is shared and so must hold no local path.
    fn apply(&self, session: &mut Session<'_>) -> Result<String>;
}

/// What an edit works on.
pub(crate) struct Session<'a> {
    pub(crate) draft: Draft<'a>,
    pub(crate) settings: Settings,
    pub(crate) environment: &'a Environment,
    pub(crate) notices: Notices,
    /// The skills that the command is about, changed or not.
    pub(crate) focus: BTreeSet<SkillId>,
}

pub(crate) struct Preview<'a> {
    pub(crate) after: Catalog<'a>,
    pub(crate) settings: Settings,
    pub(crate) message: String,
    pub(crate) changes: CatalogChanges,
    pub(crate) notices: Notices,
    pub(crate) focus: BTreeSet<SkillId>,
}

pub(crate) fn preview<'a>(
    before: &Catalog<'a>,
    settings: &Settings,
    environment: &'a Environment,
    edit: &dyn Edit,
) -> Result<Preview<'a>> {
    let mut session = Session {
        draft: Draft::new(before.clone()),
        settings: settings.clone(),
        environment,
        notices: Notices::default(),
        focus: BTreeSet::new(),
    };
    let message = edit.apply(&mut session)?;
    let (after, settings) = if session.notices.stops {
        (before.clone(), settings.clone())
    } else {
        (withdraw_rejected(before, session.draft.finish()?)?, session.settings)
    };
    let changes = CatalogChanges::between(before, &after)?;
    Ok(Preview {
        after,
        settings,
        message,
        changes,
        notices: session.notices,
        focus: session.focus,
    })
}

/// Keeps the rule that no skill holds a rejected tree, whichever edit brought the two together.
fn withdraw_rejected<'a>(before: &Catalog<'a>, after: Catalog<'a>) -> Result<Catalog<'a>> {
    if after.node(&Shelf::Decisions.folder())?.is_none() {
        return Ok(after);
    }
    let differences = before.differences(&after)?;
    let suspects =
        if differences.iter().any(|difference| difference.shelf() == Some(Shelf::Decisions)) {
            after.skills()?
        } else {
            after.skills_among(differences.iter().filter_map(Difference::skill))?
        };
    let mut draft = Draft::new(after.clone());
    for mut skill in suspects {
        for tree in [skill.accepted, skill.pending].into_iter().flatten() {
            if after.decision(tree)?.rejected {
                skill.withdraw(tree);
                draft.put_skill(&skill)?;
            }
        }
    }
    draft.finish()
}

/// Signs `catalog` as the child of `parent`. The snapshot counts once a journal names it.
pub(crate) fn sign(
    store: &Store,
    parent: Option<SnapshotId>,
    catalog: TreeId,
    message: &str,
    time: Timestamp,
) -> Result<SnapshotId> {
    let key = SigningKey::open(store.layout())?;
    let signer = key.signer()?;
    let before = parent.map(|id| store.snapshot(id)).transpose()?.map(|snapshot| snapshot.body);
    let body = SnapshotBody {
        generation: before.as_ref().map_or(1, |before| before.generation.saturating_add(1)),
        catalog,
        signers: SignerList::including(store, before.map(|before| before.signers), &signer)?,
        parents: parent.into_iter().collect(),
        time: time.as_second(),
        message: message.into(),
        signer: signer.wire,
    };
    Ok(store.draft_snapshot(&key.sign(body)?))
}
