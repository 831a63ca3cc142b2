//! Recording what sources have now. Changed content waits, and nothing is ever removed.

use std::collections::{BTreeMap, BTreeSet};

use super::trace::{FoundEdits, Search};
use super::{Edit, Session};
use crate::catalog::{Catalog, Origin, Skill, SourceName, UpstreamNotice};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices, some_skills};

pub(crate) struct Update {
    pub(crate) seen: BTreeMap<SkillId, Vec<(SourceName, Origin)>>,
    /// For the bases of adopted skills.
    pub(crate) searches: BTreeMap<SkillId, Search>,
    /// Where a source has no tree to offer.
    pub(crate) lacking: Vec<(SkillId, SourceName, UpstreamNotice)>,
    /// By the catalogs that are followed.
    pub(crate) revoked: BTreeSet<TreeId>,
    pub(crate) accept: bool,
}

/// A skill with what its sources have now, before anything is accepted.
struct Observed {
    /// Unset if it is the same, as nearly all are.
    before: Option<Box<Skill>>,
    skill: Skill,
    /// From carrying its overlay.
    notices: Notices,
    has_news: bool,
    sources_differ: bool,
}

impl Update {
    fn observe(&self, stored: Skill, catalog: &Catalog<'_>) -> Result<Box<Observed>> {
        let mut notices = Notices::default();
        let mut whole = stored.clone();
        if let Some(search) = self.searches.get(&whole.id) {
            whole.record_search(catalog.store, search, &mut notices)?;
        }
        let before = whole.without_overlay();
        let mut seen = self.seen.get(&before.id).cloned().unwrap_or_default();
        seen.retain(|(source, _)| before.latest_origins().contains_key(source));
        let mut skill = before.clone();
        for (_, source, news) in self.lacking.iter().filter(|(id, ..)| *id == before.id) {
            if (*news, skill.record.news.get(source))
                != (UpstreamNotice::Gone, Some(&UpstreamNotice::Kept))
            {
                skill.record.news.insert(source.clone(), *news);
            }
        }
        for (source, origin) in &seen {
            skill.observe(source, origin.clone());
        }
        if before
            .pending
            .is_none_or(|pending| before.is_offered(pending) && !skill.is_offered(pending))
        {
            choose_pending(&mut skill, catalog)?;
        }
        let is_news = |tree| {
            seen.iter()
                .any(|(source, origin)| origin.tree == tree && before.is_changed_by(source, tree))
        };
        let sources_differ = seen.iter().any(|(_, origin)| {
            is_news(origin.tree) && skill.pending.is_some_and(|pending| pending != origin.tree)
        });
        let has_news = skill.pending.is_some_and(is_news);
        let skill = whole.with_overlay(skill, catalog.store, &mut notices)?;
        let before = (stored != skill).then(|| stored.into());
        Ok(Box::new(Observed { before, skill, notices, has_news, sources_differ }))
    }
}

impl Edit for Update {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = session.draft.base.clone();
        let ids = self.seen.keys().chain(self.lacking.iter().map(|(id, ..)| id)).cloned().collect();
        let mut updated = Vec::new();
        let mut found_edits = FoundEdits::default();
        // In parallel, since each overlay is a merge.
        for observed in catalog.map_skills(ids, |skill| self.observe(skill, &catalog))? {
            let Observed { before, mut skill, notices, has_news, sources_differ } = *observed?;
            let before = before.map_or_else(|| skill.clone(), |before| *before);
            session.notices.append(notices);
            if let Some(Search { found: Some(trace), .. }) = self.searches.get(&skill.id) {
                found_edits.note(&skill.id, skill.accepted, trace);
            }
            if sources_differ {
                session.notices.warn(Code::SourcesDiffer, format!("the sources of `{}` now differ; decide on the pending version, then update again", skill.id));
            } else if has_news && let Some(need) = skill.untraced_need(&catalog)? {
                session.notices.needs.push(need);
            } else if self.accept && has_news {
                skill.accept_unless_investigated(session)?;
            }
            if let Some(tree) =
                skill.without_overlay().accepted.filter(|tree| self.revoked.contains(tree))
            {
                let message = format!(
                    "the catalog that `{}` came from has revoked the accepted version",
                    skill.id
                );
                session.notices.needs.push(Need::run(
                    Code::Revoked,
                    message,
                    &["revoke", &tree.to_string(), "--sync"],
                ));
            }
            for (source, news) in skill
                .record
                .news
                .iter()
                .filter(|(source, news)| before.record.news.get(source) != Some(news))
            {
                let what = match news {
                    UpstreamNotice::Relicensed => "has changed its licence",
                    UpstreamNotice::Flagged => "has flagged it as suspicious",
                    _ => continue,
                };
                session.notices.warn(
                    Code::ProvenanceChanged,
                    format!("`{}`: {source} {what}; see `skillstow review`", skill.id),
                );
            }
            if skill != before {
                session.draft.put_skill(&skill)?;
                updated.push(skill.id);
            }
        }
        found_edits.report(&mut session.notices);
        Ok(format!(
            "{} {}",
            if self.accept { "Update and accept" } else { "Update" },
            some_skills(updated)
        ))
    }
}

/// Lets the first offer that has not been rejected wait for a decision.
fn choose_pending(skill: &mut Skill, catalog: &Catalog<'_>) -> Result<()> {
    skill.pending = None;
    for offer in skill.record.offers.values() {
        if catalog.refusal(offer.tree)?.is_none() {
            skill.pending = Some(offer.tree);
            break;
        }
        skill.record.rejected = Some(offer.tree);
    }
    Ok(())
}
