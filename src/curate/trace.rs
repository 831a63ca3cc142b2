//! Keeping the edits that a skill had before it was adopted.
//!
//! An adopted skill's origin names the adopted tree, which its source may never have had. Until its
//! base is known, taking a version from that source could delete edits, and so needs a decision.

use super::Session;
use crate::catalog::{Catalog, DerivationKind, Origin, Skill, SourceName};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::source::trace::without_rewrites;
use crate::store::Store;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices, some_skills};

/// The version of a source that an adopted skill was made from.
#[derive(Clone)]
pub(crate) struct Trace {
    /// The origin whose tree is the base.
    pub(crate) origin: Origin,
    /// Whether no recorded hash confirms the base, so that it is only the nearest version.
    pub(crate) is_guess: bool,
}

/// A search for the base of an adopted skill.
#[derive(Clone)]
pub(crate) struct Search {
    pub(crate) source: SourceName,
    /// The tree whose base was sought.
    pub(crate) adopted: TreeId,
    pub(crate) found: Option<Trace>,
}

impl Skill {
    /// Whether the skill was adopted, and may hold edits that cannot yet be told from its source's text.
    pub(crate) fn is_untraced(&self, catalog: &Catalog<'_>) -> Result<bool> {
        Ok(self.untraced_origin(catalog)?.is_some())
    }

    /// The source for which [`Self::is_untraced`] holds, with the skill's origin there.
    pub(crate) fn untraced_origin(
        &self,
        catalog: &Catalog<'_>,
    ) -> Result<Option<(&SourceName, &Origin)>> {
        let accepted = self
            .overlay()
            .map(|overlay| overlay.before)
            .or(self.accepted);
        for (source, origin) in &self.record.origins {
            let is_untraced = match &origin.adopted {
                Some(adopted) => !adopted.unedited,
                // Only adopting leaves a git origin without a commit. Older homes have no other sign.
                None => {
                    origin.commit.is_none()
                        && catalog
                            .source(source)?
                            .is_some_and(|record| record.kind == "git")
                }
            };
            if is_untraced && Some(origin.tree) == accepted {
                return Ok(Some((source, origin)));
            }
        }
        Ok(None)
    }

    /// Whether its base has been sought in vain, so that a person must decide.
    pub(super) fn has_no_base(&self, catalog: &Catalog<'_>) -> Result<bool> {
        let adopted = self
            .untraced_origin(catalog)?
            .and_then(|(_, origin)| origin.adopted.as_ref());
        Ok(adopted.is_some_and(|adopted| adopted.base_not_found))
    }

    /// Says why a new version is held back, if the skill may hold edits that taking it would delete.
    pub(super) fn untraced_need(&self, catalog: &Catalog<'_>) -> Result<Option<Need>> {
        Ok(if self.pending.is_none() || !self.is_untraced(catalog)? {
            None
        } else if self.has_no_base(catalog)? {
            Some(base_unknown(&self.id))
        } else {
            Some(base_not_sought(&self.id))
        })
    }

    /// Records what came of a search for the skill's base, unless the skill has changed meanwhile.
    pub(crate) fn record_search(
        &mut self,
        store: &Store,
        search: &Search,
        notices: &mut Notices,
    ) -> Result<()> {
        let origin = self.record.origins.get_mut(&search.source);
        let Some(origin) = origin.filter(|origin| origin.tree == search.adopted) else {
            return Ok(());
        };
        match &search.found {
            Some(trace) => self.trace(store, &search.source, trace, notices),
            None => {
                origin.adopted.get_or_insert_default().base_not_found = true;
                Ok(())
            }
        }
    }

    /// Makes the traced version the skill's origin at `source`, and whatever else is accepted an overlay.
    pub(crate) fn trace(
        &mut self,
        store: &Store,
        source: &SourceName,
        trace: &Trace,
        notices: &mut Notices,
    ) -> Result<()> {
        let base = trace.origin.tree;
        let offered = self
            .without_overlay()
            .pending
            .filter(|offered| *offered != base);
        let earlier = self
            .record
            .origins
            .insert(source.clone(), Box::new(trace.origin.clone()));
        if let Some(accepted) = self.accepted
            && let Some(adopted) = earlier.and_then(|origin| origin.adopted)
        {
            self.accepted = Some(without_rewrites(
                store,
                adopted.tool.as_deref(),
                base,
                accepted,
            )?);
        }
        self.record.offers.retain(|_, offer| offer.tree != base);
        self.record.carried = None;
        self.upstream = None;
        self.pending = offered;
        if self.accepted == Some(base) {
            self.base = None;
        } else {
            self.derive(DerivationKind::Overlay, self.id.clone(), base);
        }
        self.carry(store, notices)
    }

    /// Takes what its source offers as the base, so that all that differs from that is an edit. Returns
    /// false if the skill is not one whose base is unknown, or if nothing is offered.
    pub(super) fn keep_as_edits(&mut self, session: &mut Session<'_>) -> Result<bool> {
        let waiting = self.without_overlay().pending;
        let offer = self
            .record
            .offers
            .iter()
            .find(|(_, offer)| Some(offer.tree) == waiting);
        let Some((source, offer)) = offer else {
            return Ok(false);
        };
        if !self.is_untraced(&session.draft.base)? {
            return Ok(false);
        }
        if session.may_accept(&self.id, offer.tree)? {
            let source = source.clone();
            let trace = Trace {
                origin: Origin {
                    replaces: false,
                    ..Origin::clone(offer)
                },
                is_guess: false,
            };
            self.trace(
                session.draft.base.store,
                &source,
                &trace,
                &mut session.notices,
            )?;
        }
        Ok(true)
    }
}

/// The adopted skills in which tracing has found edits.
#[derive(Default)]
pub(super) struct FoundEdits {
    certain: Vec<SkillId>,
    guessed: Vec<SkillId>,
}

impl FoundEdits {
    /// Notes the skill `id`, whose tree `accepted` has been traced.
    pub(super) fn note(&mut self, id: &SkillId, accepted: Option<TreeId>, trace: &Trace) {
        if accepted != Some(trace.origin.tree) {
            let list = if trace.is_guess {
                &mut self.guessed
            } else {
                &mut self.certain
            };
            list.push(id.clone());
        }
    }

    pub(super) fn report(self, notices: &mut Notices) {
        let lists = [
            (self.certain, "the version that was installed"),
            (self.guessed, "the nearest version in the source's history"),
        ];
        for (ids, base) in lists {
            let diff = match &ids[..] {
                [] => continue,
                [id] => format!("diff {id} --upstream"),
                _ => "diff --upstream".into(),
            };
            let message = format!(
                "updates will keep your edits to {}, which are the differences from {base}; `skillstow {diff}` shows them",
                some_skills(&ids)
            );
            notices.warn(Code::EditsKept, message);
        }
    }
}

/// Asks for a decision on an adopted skill whose base has been sought in vain.
fn base_unknown(id: &SkillId) -> Need {
    let message = format!(
        "`{id}` stays as it is: the version that it was copied from cannot be found, so any edits of yours cannot be told from its source's changes; `skillstow accept {id} --keep-edits` keeps all differences as your edits, and `skillstow accept {id}` takes the source's version instead"
    );
    Need::run(Code::BaseUnknown, message, &["diff", id.as_str()])
}

/// Holds back a new version of an adopted skill whose base has not been sought yet.
fn base_not_sought(id: &SkillId) -> Need {
    let message = format!(
        "`{id}` stays as it is, since it was adopted and may hold edits of yours, which only an update can find and keep"
    );
    Need::run(
        Code::BaseUnknown,
        message,
        &["update", id.as_str(), "--accept", "--sync"],
    )
}
