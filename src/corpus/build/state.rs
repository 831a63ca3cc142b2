//! The state of a corpus build, which each gate narrows down.

use std::collections::HashSet;

use crate::catalog::{Policy, SourceName};
use crate::corpus::features::SkillFeatures;
use crate::corpus::funnel::{Dropped, Failure};
use crate::curate::add::{Add, IncomingSkill};
use crate::curate::evidence::NewVerdicts;
use crate::home::{Home, HomeState};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::Notices;
use crate::util::ratio::Ratio;

/// A source that has been read.
pub(super) struct CorpusSource {
    pub(super) name: SourceName,
    /// The prior that the list of sources gives it.
    pub(super) prior: Option<Ratio>,
    /// The edit that will take its skills in. It gets them once all gates have run.
    pub(super) add: Add,
}

/// A skill that a source has now, and that no gate has dropped yet.
pub(super) struct Candidate {
    pub(super) features: Box<SkillFeatures>,
    /// The index of its source in [`Build::sources`].
    pub(super) source_index: usize,
    pub(super) incoming: IncomingSkill,
    /// The catalog's skill from the same place.
    pub(super) known_as: Option<SkillId>,
    pub(super) is_judged: bool,
}

pub(super) struct Build<'a> {
    pub(super) home: &'a Home,
    pub(super) current: &'a HomeState<'a>,
    pub(super) policy: Policy,
    pub(super) sources: Vec<CorpusSource>,
    pub(super) candidates: Vec<Candidate>,
    /// The catalog's accepted skills that are not among the candidates.
    pub(super) other_accepted: Vec<SkillFeatures>,
    pub(super) dropped: Vec<Dropped>,
    pub(super) verdicts: NewVerdicts,
    pub(super) notices: Notices,
}

impl Candidate {
    pub(super) fn dropped_for(&self, failure: Failure) -> Dropped {
        let label = &self.features.label;
        Dropped::new(label.id.clone(), label.tree, failure)
    }
}

impl<'a> Build<'a> {
    pub(super) fn new(home: &'a Home, current: &'a HomeState<'a>) -> Result<Self> {
        Ok(Self {
            home,
            current,
            policy: current.catalog.policy()?,
            sources: Vec::new(),
            candidates: Vec::new(),
            other_accepted: Vec::new(),
            dropped: Vec::new(),
            verdicts: NewVerdicts::default(),
            notices: Notices::default(),
        })
    }

    /// Drops each candidate that has failed a gate. `failures` has one entry for each candidate.
    pub(super) fn drop_failed(&mut self, failures: Vec<Option<Failure>>) {
        for (candidate, failure) in std::mem::take(&mut self.candidates)
            .into_iter()
            .zip(failures)
        {
            match failure {
                Some(failure) => self.dropped.push(candidate.dropped_for(failure)),
                None => self.candidates.push(candidate),
            }
        }
    }

    /// Lists the accepted skills that a candidate may be a duplicate of: those that no candidate
    /// replaces and no verdict blocks.
    pub(super) fn rivals(&self) -> impl Iterator<Item = &SkillFeatures> {
        let replaced: HashSet<_> = self
            .candidates
            .iter()
            .filter_map(|candidate| candidate.known_as.as_ref())
            .collect();
        self.other_accepted.iter().filter(move |skill| {
            let catalog = &self.current.catalog;
            !replaced.contains(&skill.label.id)
                && catalog.condemned_by(&self.policy, skill.label.tree, &skill.judgments)
                    == Ok(None)
        })
    }
}
