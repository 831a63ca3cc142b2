//! The moves of a skill's trees between offered, pending, accepted and rejected.

use super::Session;
use super::triage::with_reason;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Decision, Draft, Origin, Skill, SourceName, SourceRecord, UpstreamNotice};
use crate::object::TreeId;
use crate::util::error::Result;
use crate::util::notice::Need;

impl Skill {
    /// Notes what a source has now. An observation that says nothing new keeps its old commit.
    pub(super) fn observe(&mut self, source: &SourceName, mut seen: Origin) {
        let says_the_same = |known: &Origin| {
            (&known.path, known.tree, &known.license, known.flagged)
                == (&seen.path, seen.tree, &seen.license, seen.flagged)
        };
        let news = match self.record.origins.get(source).filter(|known| known.tree == seen.tree) {
            Some(known) if seen.flagged && !known.flagged => Some(UpstreamNotice::Flagged),
            Some(known) if known.path != seen.path => Some(UpstreamNotice::Moved),
            Some(known) if known.license.is_some() && known.license != seen.license => {
                Some(UpstreamNotice::Relicensed)
            }
            _ => self.record.news.get(source).copied().filter(|news| {
                !matches!(
                    news,
                    UpstreamNotice::Gone | UpstreamNotice::Kept | UpstreamNotice::Blocked
                )
            }),
        };
        self.record.news.remove(source);
        self.record.news.extend(news.map(|news| (source.clone(), news)));
        if self.record.origins.get(source).is_some_and(says_the_same) && !seen.replaces {
            self.record.offers.remove(source);
        } else if self.accepted == Some(seen.tree) {
            self.record.offers.remove(source);
            self.record.origins.insert(source.clone(), Origin { replaces: false, ..seen });
        } else if !self.record.offers.get(source).is_some_and(says_the_same) {
            seen.replaces |= self.record.offers.get(source).is_some_and(|earlier| earlier.replaces);
            self.record.offers.insert(source.clone(), seen);
        }
    }

    /// Someone has seen what its sources did, and keeps the skill.
    pub(super) fn acknowledge_news(&mut self) {
        self.record
            .news
            .retain(|_, news| matches!(news, UpstreamNotice::Gone | UpstreamNotice::Kept));
        self.record.news.values_mut().for_each(|news| *news = UpstreamNotice::Kept);
    }

    pub(super) fn held_need(&self) -> Need {
        Need::run(
            "held",
            format!("`{}` is held at its accepted version", self.id),
            &["hold", self.id.as_str(), "--release"],
        )
    }

    pub(super) fn is_offered(&self, tree: TreeId) -> bool {
        self.record.offers.values().any(|offer| offer.tree == tree)
    }

    /// Makes the pending tree the accepted one. If it was chosen over another source's skill of
    /// the same id, that source is no longer followed.
    pub(super) fn accept(&mut self, draft: &mut Draft<'_>) -> Result<()> {
        let Some(tree) = self.pending.take() else { return Ok(()) };
        let derived = self.record.derived_from.as_ref();
        self.base = match (self.overlay(), derived) {
            (Some([base, _]), _) => self.upstream.take().or(Some(base)),
            // A source's own content ends any derivation, unless a rejected result is taken back.
            (None, Some(derived)) if derived.tree != tree && self.is_offered(tree) => None,
            (None, _) => self.base,
        };
        (self.accepted, self.record.carried) = (Some(tree), None);
        let original = self.without_overlay().accepted;
        self.record.rejected.take_if(|rejected| *rejected == tree);
        if draft.base.decision(tree)?.investigating.is_some() {
            draft.edit(CatalogDir::Decisions.path(tree), |decision: &mut Decision| {
                decision.investigating = None
            })?;
        }
        let (winners, others) = std::mem::take(&mut self.record.offers)
            .into_iter()
            .partition(|(_, offer)| Some(offer.tree) == original);
        let winners: std::collections::BTreeMap<_, _> = winners;
        self.record.offers = others;
        if winners.values().any(|offer| offer.replaces) {
            let losers = std::mem::take(&mut self.record.origins)
                .into_iter()
                .chain(std::mem::take(&mut self.record.offers));
            for (source, loser) in losers.filter(|(source, loser)| {
                winners.get(source).is_none_or(|winner| winner.path != loser.path)
            }) {
                draft.edit(CatalogDir::Sources.path(&source), |record: &mut SourceRecord| {
                    record.choices.entry(loser.path).or_default().skip = true;
                })?;
            }
        }
        self.record.origins.extend(
            winners
                .into_iter()
                .map(|(source, offer)| (source, Origin { replaces: false, ..offer })),
        );
        Ok(())
    }

    pub(super) fn accept_unless_condemned(&mut self, session: &mut Session<'_>) -> Result<()> {
        // Changing a line does not get an overlay past what was said of its upstream.
        for tree in self.pending.into_iter().chain(self.upstream) {
            if !session.may_accept(&self.id, tree)? {
                return Ok(());
            }
        }
        self.accept(&mut session.draft)
    }

    /// Only `accept` with the skill's name ends an investigation, or gives up what may be edits.
    pub(super) fn accept_unless_investigated(&mut self, session: &mut Session<'_>) -> Result<()> {
        if let Some(need) = self.untraced_need(&session.draft.base)? {
            session.notices.needs.push(need);
            return Ok(());
        }
        let decision = self.pending.map(|tree| session.draft.base.decision(tree)).transpose()?;
        let Some(note) = decision.and_then(|decision| decision.investigating) else {
            return self.accept_unless_condemned(session);
        };
        let message = with_reason(
            format!("`{}` still waits, since it is being investigated", self.id),
            Some(&note),
        );
        session.notices.needs.push(Need::run(
            "investigating",
            message,
            &["accept", self.id.as_str(), "--sync"],
        ));
        Ok(())
    }

    /// Takes a rejected tree out. Routes stay, for the next version that is accepted.
    pub(super) fn withdraw(&mut self, tree: TreeId) {
        self.pending.take_if(|pending| *pending == tree);
        if self.upstream.take_if(|upstream| *upstream == tree).is_some() {
            self.pending = None;
        }
        if self.accepted.take_if(|accepted| *accepted == tree).is_some() {
            for (source, origin) in std::mem::take(&mut self.record.origins) {
                self.record.offers.entry(source).or_insert(origin);
            }
        }
        self.record.rejected = Some(tree);
    }
}
