//! Moves a skill's trees between offered, pending, accepted and rejected.

use std::collections::BTreeMap;
use std::mem::take;

use super::layout::CatalogDir;
use super::{Decision, Draft, Origin, Skill, SourceName, SourceRecord, UpstreamNotice};
use crate::object::TreeId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

impl Skill {
    /// Notes what a source has now. An observation that says nothing new keeps its old commit.
    pub(crate) fn observe(&mut self, source: &SourceName, mut seen: Origin) {
        let says_the_same = |known: &Origin| {
            (&known.path, known.tree, &known.license, known.flagged)
                == (&seen.path, seen.tree, &seen.license, seen.flagged)
                && known.source_context == seen.source_context
        };
        let news = match self
            .record
            .origins
            .get(source)
            .filter(|known| known.tree == seen.tree)
        {
            Some(known) if seen.flagged && !known.flagged => Some(UpstreamNotice::Flagged),
            Some(known) if seen.has_moved_from(known) => Some(UpstreamNotice::Moved),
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
        match news {
            Some(news) => self.record.news.insert(source.clone(), news),
            None => self.record.news.remove(source),
        };
        let origin = self.record.origins.get(source).map(Box::as_ref);
        let offer = self.record.offers.get(source).map(Box::as_ref);
        if origin.is_some_and(says_the_same) && !seen.replaces {
            self.record.offers.remove(source);
        } else if self.accepted == Some(seen.tree) {
            self.record.offers.remove(source);
            seen.replaces = false;
            self.record.origins.insert(source.clone(), Box::new(seen));
        } else if !offer.is_some_and(says_the_same) {
            seen.replaces |= offer.is_some_and(|earlier| earlier.replaces);
            self.record.offers.insert(source.clone(), Box::new(seen));
        }
    }

    /// Records that someone has seen what the skill's sources did, and keeps the skill.
    pub(crate) fn acknowledge_news(&mut self) {
        self.record
            .news
            .retain(|_, news| matches!(news, UpstreamNotice::Gone | UpstreamNotice::Kept));
        for news in self.record.news.values_mut() {
            *news = UpstreamNotice::Kept;
        }
    }

    /// Returns the need to release a held skill before it can change.
    pub(crate) fn held_need(&self) -> Need {
        Need::run(
            Code::Held,
            format!("`{}` is held at its accepted version", self.id),
            &["hold", self.id.as_str(), "--release"],
        )
    }

    /// Whether `tree` from `source` differs from what has been taken from there.
    pub(crate) fn is_changed_by(&self, source: &SourceName, tree: TreeId) -> bool {
        let taken = self
            .overlay()
            .map(|overlay| overlay.before)
            .or(self.accepted)
            .or(self.pending);
        taken != Some(tree)
            && self
                .record
                .origins
                .get(source)
                .is_none_or(|origin| origin.tree != tree)
    }

    pub(crate) fn is_offered(&self, tree: TreeId) -> bool {
        self.record.offers.values().any(|offer| offer.tree == tree)
    }

    /// Makes the pending tree the accepted one. If it was chosen over another source's skill of
    /// the same id, that source is no longer followed.
    pub(crate) fn accept(&mut self, draft: &mut Draft<'_>) -> Result<()> {
        let Some(tree) = self.pending.take() else {
            return Ok(());
        };
        let derived = self.record.derived_from.as_ref();
        self.base = match (self.overlay(), derived) {
            (Some(overlay), _) => self.upstream.take().or(Some(overlay.before)),
            // A source's own content ends any derivation, unless a rejected result is taken back.
            (None, Some(derived)) if derived.tree != tree && self.is_offered(tree) => None,
            (None, _) => self.base,
        };
        self.accepted = Some(tree);
        self.record.carried = None;
        let original = self.without_overlay().accepted;
        self.record.rejected.take_if(|rejected| *rejected == tree);
        if draft.base.decision(tree)?.investigating.is_some() {
            draft.edit(
                CatalogDir::Decisions.path(tree),
                |decision: &mut Decision| decision.investigating = None,
            )?;
        }
        let (winners, others): (BTreeMap<_, _>, _) = take(&mut self.record.offers)
            .into_iter()
            .partition(|(_, offer)| Some(offer.tree) == original);

        self.record.offers = others;
        if winners.values().any(|offer| offer.replaces) {
            let losers = take(&mut self.record.origins)
                .into_iter()
                .chain(take(&mut self.record.offers));
            for (source, loser) in losers.filter(|(source, loser)| {
                winners
                    .get(source)
                    .is_none_or(|winner| winner.path != loser.path)
            }) {
                draft.edit(
                    CatalogDir::Sources.path(&source),
                    |record: &mut SourceRecord| {
                        record.choices.entry(loser.path).or_default().skip = true;
                    },
                )?;
            }
        }
        for (source, mut offer) in winners {
            offer.replaces = false;
            self.record.origins.insert(source, offer);
        }
        Ok(())
    }

    /// Takes a rejected tree out. Routes stay, for the next version that is accepted.
    pub(crate) fn withdraw(&mut self, tree: TreeId) {
        self.pending.take_if(|pending| *pending == tree);
        if self
            .upstream
            .take_if(|upstream| *upstream == tree)
            .is_some()
        {
            self.pending = None;
        }
        if self
            .accepted
            .take_if(|accepted| *accepted == tree)
            .is_some()
        {
            for (source, origin) in take(&mut self.record.origins) {
                self.record.offers.entry(source).or_insert(origin);
            }
        }
        self.record.rejected = Some(tree);
    }
}
