//! The gates of a build, each of which drops some of the entrants.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::{Build, CorpusCandidate};
use crate::catalog::Skill;
use crate::corpus::duplicates;
use crate::corpus::duplicates::PairState;
use crate::corpus::features::{Label, SkillFeatures};
use crate::corpus::funnel::{Dropped, Fall, Gate};
use crate::corpus::judge::{Judge, Outcome, new_among};
use crate::corpus::plan_duplicates::cosine_similarities;
use crate::corpus::plan_judge::{JudgeOptions, skill_rubric, still_accepted};
use crate::object::Node;
use crate::skill::License;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Notices, pluralize};

impl Build<'_> {
    /// Drops each entrant that has a fall in `falls`, which is in their order.
    fn drop(&mut self, falls: impl IntoIterator<Item = Option<Fall>>) {
        let mut falls = falls.into_iter();
        self.entrants.retain(|entrant| {
            let Some((gate, reason)) = falls.next().flatten() else {
                return true;
            };
            let Label { id, tree, .. } = &entrant.specimen.label;
            self.fallen.push(Dropped {
                id: id.clone(),
                tree: Some(*tree),
                gate,
                reason,
            });
            false
        });
    }

    pub(crate) fn hold_to_the_rules(&mut self) -> Result<()> {
        let (catalog, allowed) = (&self.current.catalog, self.policy.licenses.for_a_corpus());
        let thresholds = &self.policy.corpus;
        let fall =
            |CorpusCandidate {
                 specimen,
                 arrival,
                 known,
                 ..
             }: &CorpusCandidate| {
                let (tree, decision) = (arrival.tree, catalog.decision(arrival.tree)?);
                let is_new = !specimen.label.is_accepted;
                let skill = known
                    .as_ref()
                    .filter(|_| is_new)
                    .map(|id| catalog.skill(id))
                    .transpose()?
                    .flatten();
                let waits = decision
                .investigating
                .filter(|_| is_new)
                .map(|_| "it is being investigated")
                .or(skill.as_ref().filter(|skill| skill.record.rejected.is_some()).map(
                    |_| "its last version was rejected, so `update` offers this one for review",
                ))
                .or(skill
                    .filter(|skill| skill.record.held)
                    .map(|_| "it is held at its accepted version"));
                if let Some(fall) = Gate::decisions(catalog, &arrival.found.id, tree)?
                    .or(waits.map(|why| (Gate::Decisions, why.into())))
                    .or(specimen
                        .shape
                        .shortfall(thresholds)
                        .map(|why| (Gate::Thresholds, why)))
                {
                    return Ok(Some(fall));
                }
                let license = License::of(catalog.store, tree, arrival.license.as_deref())?;
                let disallowed = catalog
                    .disallowed(&license, &allowed, tree)?
                    .map(|exclusion| (Gate::License, exclusion.message));
                Ok(disallowed.or(Gate::registry(arrival.flagged)))
            };
        let falls = catalog.store.map_in_stored_order(
            self.entrants.iter().collect(),
            |entrant| Some(Node::Folder(entrant.arrival.tree)),
            fall,
        );
        falls
            .into_iter()
            .collect::<Result<Vec<_>>>()
            .map(|falls| self.drop(falls))
    }

    /// The incumbents that would still be accepted if all entrants were.
    fn staying(&self) -> impl Iterator<Item = &SkillFeatures> {
        let replaced: HashSet<_> = self
            .entrants
            .iter()
            .filter_map(|entrant| entrant.known.as_ref())
            .collect();
        self.incumbents
            .iter()
            .filter(move |specimen| !replaced.contains(&specimen.label.id))
    }

    /// Where the one that stands for a body falls, the next takes its turn.
    pub(crate) fn judge_one_of_each_body(
        &mut self,
        mut panel: Option<&mut Judge<'_>>,
        options: &JudgeOptions,
    ) -> Result<()> {
        loop {
            let reserves = self.set_exact_duplicates_aside();
            let count = self.entrants.len();
            self.judge(panel.as_deref_mut(), options)?;
            if self.entrants.len() == count || reserves.is_empty() {
                self.fallen
                    .extend(reserves.into_iter().map(|(_, fallen)| fallen));
                return Ok(());
            }
            self.entrants
                .extend(reserves.into_iter().map(|(entrant, _)| entrant));
        }
    }

    /// Of one body, what is accepted stays; or else the best source's, and then the first listed. A copy
    /// of the very same tree falls at once, since it would fare no better.
    fn set_exact_duplicates_aside(&mut self) -> Vec<(CorpusCandidate, Dropped)> {
        let mut order: Vec<_> = self.entrants.iter().zip(0..).collect();
        order.sort_by_key(
            |(
                CorpusCandidate {
                    specimen,
                    is_judged,
                    ..
                },
                _,
            )| {
                std::cmp::Reverse((*is_judged, specimen.label.is_accepted, specimen.label.prior))
            },
        );
        let sound = self.staying().filter(|specimen| self.is_sound(specimen));
        let mut kept: HashMap<_, _> = sound
            .map(|specimen| (specimen.content, &specimen.label))
            .collect();
        let mut falls = vec![None; order.len()];
        for (entrant, at) in order {
            let SkillFeatures { content, label, .. } = &*entrant.specimen;
            match kept.get(content) {
                Some(first) => {
                    falls[at] = Some((
                        first.tree == label.tree,
                        format!("it has the body of {first}"),
                    ))
                }
                None => _ = kept.insert(*content, label),
            }
        }
        let mut reserves = Vec::new();
        for (entrant, fall) in std::mem::take(&mut self.entrants).into_iter().zip(falls) {
            let Some((is_same_tree, reason)) = fall else {
                self.entrants.push(entrant);
                continue;
            };
            let Label { id, tree, .. } = &entrant.specimen.label;
            let fallen = Dropped {
                id: id.clone(),
                tree: Some(*tree),
                gate: Gate::ExactDuplicates,
                reason,
            };
            if is_same_tree {
                self.fallen.push(fallen)
            } else {
                reserves.push((entrant, fallen))
            }
        }
        reserves
    }

    fn is_sound(&self, specimen: &SkillFeatures) -> bool {
        self.current
            .catalog
            .condemned_by(&self.policy, specimen.label.tree, &specimen.judgments)
            == Ok(None)
    }

    pub(crate) fn judge(
        &mut self,
        panel: Option<&mut Judge<'_>>,
        options: &JudgeOptions,
    ) -> Result<()> {
        let (catalog, rubric) = (
            &self.current.catalog,
            skill_rubric(self.home, self.current, options)?,
        );
        let trees = self
            .entrants
            .iter()
            .filter(|entrant| !entrant.is_judged)
            .map(|entrant| entrant.arrival.tree)
            .collect();
        let outcomes = panel
            .map(|panel| panel.settle(&rubric, trees))
            .transpose()?
            .unwrap_or_default();
        let (mut falls, mut failures) = (Vec::new(), Vec::new());
        for CorpusCandidate {
            specimen,
            is_judged,
            ..
        } in &mut self.entrants
        {
            *is_judged = true;
            let SkillFeatures {
                label, judgments, ..
            } = &mut **specimen;
            let outcome = outcomes.get(&label.tree);
            judgments.extend(if let Some(Outcome::New(verdict)) = outcome {
                Some(verdict.clone())
            } else {
                None
            });
            falls.push(
                match (
                    catalog.condemned_by(&self.policy, label.tree, judgments)?,
                    outcome,
                ) {
                    (Some(exclusion), _) => {
                        let skill: Option<Skill> = catalog
                            .skill(&label.id)?
                            .filter(|skill| skill.accepted == Some(label.tree));
                        self.notices
                            .needs
                            .extend(skill.map(|skill| still_accepted(&skill, &exclusion.message)));
                        Some((Gate::Safety, exclusion.message))
                    }
                    (None, Some(Outcome::Failed(error))) => {
                        failures.push((label.id.clone(), error.with_next_step()));
                        Some((Gate::Judgment, error.to_string()))
                    }
                    _ => None,
                },
            );
        }
        if outcomes
            .values()
            .any(|outcome| matches!(outcome, Outcome::NotAsked))
        {
            self.notices.warn_once(
                Code::NotAsked,
                "no model was asked, so this takes every skill without a verdict to pass".into(),
            );
        }
        self.notices
            .no_verdicts(&Vec::from_iter(failures.iter().map(|(id, why)| (id, why))));
        self.verdicts.skills.extend(new_among(&outcomes));
        self.drop(falls);
        Ok(())
    }

    /// What is accepted wins a tie, or else each build would overturn the last.
    pub(crate) fn drop_near_duplicates(&mut self, panel: Option<&mut Judge<'_>>) -> Result<()> {
        let (catalog, mut notices) = (&self.current.catalog, Notices::default());
        let entrants = self
            .entrants
            .iter()
            .enumerate()
            .map(|(at, entrant)| (&*entrant.specimen, Some(at)));
        let mut all: Vec<_> = entrants
            .chain(
                self.staying()
                    .filter(|specimen| self.is_sound(specimen))
                    .map(|specimen| (specimen, None)),
            )
            .collect();
        all.par_sort_by_key(|(specimen, _)| specimen.label.tree);
        let (specimens, entrant_at): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let cosines = cosine_similarities(self.home, self.current, &specimens, &mut notices);
        let (is_wanted, seniority) = (
            |at: usize| entrant_at[at].is_some(),
            |at: usize| specimens[at].label.is_accepted,
        );
        let found = duplicates::find(
            catalog,
            (&specimens, &cosines),
            is_wanted,
            seniority,
            panel,
            &mut notices,
        )?;
        let (mut falls, mut outdone) = (vec![None; self.entrants.len()], 0);
        for pair in found.losses() {
            let [winner, loser] = pair.places;
            match entrant_at[loser].filter(|_| !specimens[loser].label.is_accepted) {
                Some(at) => {
                    falls[at] = Some((
                        Gate::NearDuplicates,
                        format!("{} is better: {}", specimens[winner].label, pair.reason),
                    ))
                }
                None => outdone += 1,
            }
        }
        let open = found
            .pairs
            .iter()
            .filter(|pair| pair.state == PairState::Unjudged)
            .count();
        if open > 0 {
            notices.warn(Code::Alike, format!("no model has compared {} of like skills, so both of each pass; `skillstow duplicates` lists them", pluralize(open, "pair")));
        }
        if outdone > 0 {
            let message = format!(
                "{} with a better near-duplicate will stay accepted, until `skillstow duplicates --supersede`",
                pluralize(outdone, "skill")
            );
            notices.warn(Code::Outdone, message);
        }
        self.notices.append(notices);
        self.verdicts.pairs = found.new;
        self.drop(falls);
        Ok(())
    }
}
