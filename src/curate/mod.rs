//! The curation writer: the one way in which a catalog changes.
//!
//! An [`Edit`] only says what to change in a draft. The preview is the difference between the two
//! catalogs, so it cannot disagree with what is then signed.

pub(crate) mod add;
pub(crate) mod adopt;
pub(crate) mod amend;
pub(crate) mod assign;
pub(crate) mod category;
mod change;
pub(crate) mod effects;
pub(crate) mod evidence;
pub(crate) mod follow;
pub(crate) mod guard;
mod hand_edits;
pub(crate) mod history;
pub(crate) mod local;
pub(crate) mod merge;
mod minhash;
pub(crate) mod overlap;
pub(crate) mod overlay;
pub(crate) mod profile;
pub(crate) mod purge;
pub(crate) mod record;
pub(crate) mod routing;
pub(crate) mod set;
pub(crate) mod sign;
pub(crate) mod signers;
mod skill;
pub(crate) mod source;
pub(crate) mod suggest;
pub(crate) mod trace;
pub(crate) mod triage;
pub(crate) mod update;
mod validate;
pub(crate) mod verdict;
mod withdraw;
pub(crate) mod wording;

use std::collections::BTreeSet;

pub(crate) use change::CatalogChanges;
pub use change::{
    KeyChange, RecordAction, RecordChange, SkillAction, SkillChange, SkillSummary, TrustAction,
    TrustChange,
};
use effects::{Effects, ProjectTargets, Side};
use sign::Lineage;

use crate::catalog::{Catalog, Draft, Settings};
use crate::object::{ObjectId, SnapshotId};
use crate::skill::SkillId;
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::environment::Environment;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices};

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
    /// Trees and files of incoming history that the store will do without.
    pub(crate) absent: BTreeSet<ObjectId>,
    pub(crate) unknown_signers: BTreeSet<Fingerprint>,
}

pub(crate) struct Preview<'a> {
    pub(crate) after: Catalog<'a>,
    pub(crate) lineage: Lineage,
    pub(crate) settings: Settings,
    pub(crate) message: String,
    pub(crate) changes: CatalogChanges,
    pub(crate) effects: Effects,
    pub(crate) notices: Notices,
    pub(crate) focus: BTreeSet<SkillId>,
    pub(crate) absent: BTreeSet<ObjectId>,
    pub(crate) unknown_signers: BTreeSet<Fingerprint>,
}

pub(crate) fn preview<'a>(
    head: Option<SnapshotId>,
    before: &Catalog<'a>,
    settings: &Settings,
    environment: &'a Environment,
    edit: &dyn Edit,
    projects: &ProjectTargets,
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
    // It is an error only if some assignment has a writer.
    let signer = session.current_signer().map(|signer| signer.map(|signer| signer.fingerprint));
    let Session {
        draft,
        mut notices,
        focus,
        absent,
        unknown_signers,
        mut lineage,
        settings: mut chosen,
        ..
    } = session;
    let (mut after, mut effects) = (draft.finish()?, Effects::default());
    let invalid =
        |faults: Vec<String>| faults.into_iter().map(|fault| Need::manual(Code::Invalid, fault));
    if edit.is_foreign() && !notices.stops {
        invalid(validate::faults(before, &after)?).for_each(|need| notices.stop(need));
    }
    if !notices.stops {
        after = withdraw::withdraw_refused(before, after, &mut notices)?;
        after = overlay::settle(before, after, &mut notices)?;
        let faults = [
            validate::cycles(before, &after)?,
            guard::strange_revisions(&lineage.parents, before, &after)?,
        ];
        let trespasses = guard::trespasses(&lineage.parents, &after, || signer)?;
        let trespasses =
            trespasses.iter().map(|(subject, writer)| guard::not_the_writer(subject, writer));
        invalid(faults.concat()).chain(trespasses).for_each(|need| notices.stop(need));
    }
    if !notices.stops {
        let sides =
            [Side { catalog: before, settings }, Side { catalog: &after, settings: &chosen }];
        effects = Effects::between(sides, projects, &mut notices)?;
        if notices.stops && lineage.parents.len() > 1 {
            let message = "each history is sound, and their merge is not; take your own part of that back here, merge again, and then redo it";
            notices.stop(Need::run(Code::Invalid, message, &["log", "--operations"]));
        }
    }
    if notices.stops {
        (after, lineage, chosen, effects) =
            (before.clone(), unchanged, settings.clone(), Effects::default());
    }
    let changes = CatalogChanges::between(before, &after)?;
    Ok(Preview {
        after,
        lineage,
        settings: chosen,
        message,
        changes,
        effects,
        notices,
        focus,
        absent,
        unknown_signers,
    })
}
