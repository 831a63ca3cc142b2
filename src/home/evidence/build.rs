//! Taking many sources through the gates of a corpus, and planning to accept what passes.
//!
//! Nothing is remembered of who fell. Each build derives that again, from the sources, policy, and
//! the decisions and verdicts that belong to trees.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::JudgeOptions;
use super::judge::still_accepted;
use super::source_list::{self, Listed};
use crate::base::error::Result;
use crate::base::notice::{Need, Notices, counted};
use crate::base::ratio::Ratio;
use crate::catalog::layout::Shelf;
use crate::catalog::{Policy, Skill, SourceName, SourceRecord};
use crate::curate::add::{Add, Arrival, OnConflict};
use crate::curate::evidence::NewVerdicts;
use crate::curate::source::source_at;
use crate::curate::{Edit, Session};
use crate::evidence::duplicates::{self, PairState};
use crate::evidence::funnel::{Fallen, Funnel, Gate};
use crate::evidence::panel::{Approval, Estimate, Outcome, Panel, new_among};
use crate::evidence::specimen::{Label, Specimen};
use crate::home::plan::Request;
use crate::home::{AddOptions, Current, Home, Plan};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::{License, SkillId};
use crate::source::without_credentials;

/// The plan that accepts what has passed, and how the rest fared.
pub(crate) struct CorpusBuild<'a> {
    pub(crate) plan: Plan<'a>,
    pub(crate) sources: Vec<SourceOutcome>,
    pub(crate) funnel: Funnel,
    /// Of the skills and pairs that had no verdict, if a model is named.
    pub(crate) estimate: Option<Estimate>,
}

/// One source of a build.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SourceOutcome {
    pub(crate) source: String,
    pub(crate) skills: usize,
    /// Why it could not be read.
    pub(crate) problem: Option<String>,
}

/// A source that has been read.
struct Supplier {
    name: SourceName,
    prior: Option<Ratio>,
    add: Add,
}

/// A skill that a source has now.
struct Entrant {
    specimen: Box<Specimen>,
    supplier: usize,
    arrival: Arrival,
    /// The catalog's skill from the same place.
    known: Option<SkillId>,
    is_judged: bool,
}

struct Build<'a> {
    home: &'a Home,
    current: &'a Current<'a>,
    policy: Policy,
    suppliers: Vec<Supplier>,
    entrants: Vec<Entrant>,
    /// The accepted skills that no entrant is.
    incumbents: Vec<Specimen>,
    fallen: Vec<Fallen>,
    verdicts: NewVerdicts,
    notices: Notices,
}

impl Home {
    /// Each of `sources` is as [`Self::fetch`] takes it, or is a text file with one on each line.
    /// Without a model, the only verdicts are those that the catalog has.
    pub(crate) fn plan_corpus_build(
        &self,
        sources: &[String],
        options: &JudgeOptions,
        approval: Approval<'_>,
    ) -> Result<CorpusBuild<'_>> {
        let current = self.current()?;
        let mut panel = self.panel(&current, options, approval)?;
        let mut build = Build {
            home: self,
            current: &current,
            policy: current.catalog.policy()?,
            suppliers: Vec::new(),
            entrants: Vec::new(),
            incumbents: Vec::new(),
            fallen: Vec::new(),
            verdicts: NewVerdicts::default(),
            notices: Notices::default(),
        };
        let listed =
            sources.iter().map(|typed| self.listed_in(typed)).collect::<Result<Vec<_>>>()?;
        let sources = build.fetch(listed.into_iter().flatten())?;
        build.hold_to_the_rules()?;
        build.judge_one_of_each_body(panel.as_mut(), options)?;
        build.drop_near_duplicates(panel.as_mut())?;

        let unjudged =
            build.entrants.iter().filter(|entrant| entrant.specimen.judgments.is_empty()).count();
        let was_asked = panel.is_some() && unjudged == 0;
        let has_verdicts = was_asked || unjudged < build.entrants.len();
        let ran = |gate| match gate {
            Gate::Judgment => was_asked,
            Gate::Safety => has_verdicts,
            _ => true,
        };
        let funnel =
            Funnel::new(build.entrants.len(), unjudged, std::mem::take(&mut build.fallen), ran);
        match &panel {
            Some(panel) => build.notices.append(panel.notices()),
            None if unjudged > 0 => build.notices.warn(
                "unjudged",
                format!("no model has judged {} of those that pass; `--model` names one", unjudged),
            ),
            None => {}
        }
        Ok(CorpusBuild {
            plan: self.plan(build.into_request())?,
            sources,
            funnel,
            estimate: panel.map(|panel| panel.estimate),
        })
    }

    fn listed_in(&self, typed: &str) -> Result<Vec<Listed>> {
        let is_list = |path: &std::path::PathBuf| {
            let ending = path.extension().map(|ending| ending.to_string_lossy().to_lowercase());
            path.is_file() && ending.is_none_or(|ending| ["txt", "list"].contains(&&*ending))
        };
        match self.environment.absolute(typed.as_ref()).filter(is_list) {
            Some(path) => source_list::read(&path),
            None => source_list::parse(typed).map(|listed| vec![listed]),
        }
    }
}

impl Build<'_> {
    fn fetch(&mut self, listed: impl Iterator<Item = Listed>) -> Result<Vec<SourceOutcome>> {
        let (catalog, mut outcomes) = (&self.current.catalog, Vec::new());
        let places = catalog.map_skills(catalog.skill_ids()?, |skill| {
            let known = (skill.id.clone(), skill.beneath().accepted);
            Vec::from_iter(
                skill
                    .latest_origins()
                    .into_iter()
                    .map(|(source, origin)| ((source.clone(), origin.path.clone()), known.clone())),
            )
        })?;
        let places = places.into_iter().flatten().collect();
        for Listed { source, prior } in listed {
            let (taken, source) =
                (self.take(&source, prior, &places), without_credentials(&source));
            let problem = match &taken {
                Err(error) if error.is_disk_fault() => return Err(error.clone()),
                Err(error) => Some(error.with_next_step()),
                Ok(_) => None,
            };
            self.notices.needs.extend(problem.iter().map(|why| {
                Need::manual("could-not-check", format!("`{source}` was passed over: {why}"))
            }));
            outcomes.push(SourceOutcome { source, skills: taken.unwrap_or(0), problem });
        }
        let entered: HashSet<_> = self
            .entrants
            .iter()
            .filter(|entrant| entrant.specimen.label.is_accepted)
            .map(|entrant| &entrant.known)
            .collect();
        let mut others = self.home.labels_in_the_running(self.current)?;
        others.retain(|label| label.is_accepted && !entered.contains(&Some(label.id.clone())));
        self.incumbents = Specimen::all(catalog, others)
            .into_iter()
            .map(|read| read.map(|boxed| *boxed))
            .collect::<Result<_>>()?;
        Ok(outcomes)
    }

    /// Returns how many skills the source has.
    fn take(
        &mut self,
        typed: &str,
        prior: Option<Ratio>,
        places: &HashMap<(SourceName, TreePath), (SkillId, Option<TreeId>)>,
    ) -> Result<usize> {
        let (home, Current { catalog, settings, .. }) = (self.home, self.current);
        let fetched = home.fetch(typed)?;
        home.check_places(self.current, &fetched.source.location, [].iter())?;
        let (name, record) =
            source_at(catalog, settings, &home.environment, &fetched.source.location)?;
        let intake = home.intake(
            self.current,
            &fetched,
            &AddOptions { with_namesakes: true, ..AddOptions::default() },
        )?;
        let count = intake.skills.len() + intake.left_out.len();
        let known = |arrival: &Arrival| places.get(&(name.clone(), arrival.found.path.clone()));
        let label = |arrival: &Arrival| Label {
            id: known(arrival).map_or(&arrival.found.id, |(id, _)| id).clone(),
            tree: arrival.tree,
            source: Some(name.clone()),
            prior: prior.unwrap_or(record.prior()),
            is_accepted: known(arrival)
                .is_some_and(|(_, accepted)| *accepted == Some(arrival.tree)),
        };
        let specimens = Specimen::all(catalog, intake.skills.iter().map(label).collect())
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        self.entrants.extend(intake.skills.into_iter().zip(specimens).map(
            |(arrival, specimen)| Entrant {
                known: known(&arrival).map(|(id, _)| id.clone()),
                supplier: self.suppliers.len(),
                specimen,
                arrival,
                is_judged: false,
            },
        ));
        self.fallen.extend(intake.left_out.into_iter().map(|(id, tree, reason)| Fallen {
            id,
            tree,
            gate: if tree.is_some() { Gate::Scan } else { Gate::Fetch },
            reason,
        }));
        let add = Add {
            accept: true,
            updates: true,
            on_conflict: Some(OnConflict::Rename),
            ..fetched.addition(AddOptions::default())
        };
        self.suppliers.push(Supplier { name, prior, add });
        Ok(count)
    }

    /// Drops each entrant that has a fall in `falls`, which is in their order.
    fn drop(&mut self, falls: impl IntoIterator<Item = Option<(Gate, String)>>) {
        let mut falls = falls.into_iter();
        self.entrants.retain(|entrant| {
            let Some((gate, reason)) = falls.next().flatten() else { return true };
            let Label { id, tree, .. } = &entrant.specimen.label;
            self.fallen.push(Fallen { id: id.clone(), tree: Some(*tree), gate, reason });
            false
        });
    }

    fn hold_to_the_rules(&mut self) -> Result<()> {
        let (catalog, allowed) = (&self.current.catalog, self.policy.licenses.for_a_corpus());
        let thresholds = &self.policy.corpus;
        let fall = |Entrant { specimen, arrival, known, .. }: &Entrant| {
            let (tree, decision) = (arrival.tree, catalog.decision(arrival.tree)?);
            let is_new = !specimen.label.is_accepted;
            let skill = known
                .as_ref()
                .filter(|_| is_new)
                .map(|id| catalog.skill(id))
                .transpose()?
                .flatten();
            let decided = catalog
                .refused(&arrival.found.id, tree, &[])?
                .map(|need| need.message)
                .or(catalog.duplicated(tree)?.map(|exclusion| exclusion.message))
                .or(decision
                    .investigating
                    .filter(|_| is_new)
                    .map(|_| "it is being investigated".into()))
                .or(skill.as_ref().filter(|skill| skill.record.rejected.is_some()).map(|_| {
                    "its last version was rejected, so `update` offers this one for review".into()
                }))
                .or(skill
                    .filter(|skill| skill.record.held)
                    .map(|_| "it is held at its accepted version".into()));
            if let Some(fall) = decided
                .map(|why| (Gate::Decisions, why))
                .or(specimen.shape.shortfall(thresholds).map(|why| (Gate::Thresholds, why)))
            {
                return Ok(Some(fall));
            }
            let license = License::of(catalog.store, tree, arrival.license.as_deref())?;
            let disallowed = catalog
                .disallowed(&license, &allowed, tree)?
                .map(|exclusion| (Gate::License, exclusion.message));
            Ok(disallowed
                .or(arrival.flagged.then(|| (Gate::Scan, "a registry finds it suspicious".into()))))
        };
        let falls = catalog.store.map_in_stored_order(
            self.entrants.iter().collect(),
            |entrant| Some(Node::Folder(entrant.arrival.tree)),
            fall,
        );
        falls.into_iter().collect::<Result<Vec<_>>>().map(|falls| self.drop(falls))
    }

    /// The incumbents that would still be accepted if all entrants were.
    fn staying(&self) -> impl Iterator<Item = &Specimen> {
        let replaced: HashSet<_> =
            self.entrants.iter().filter_map(|entrant| entrant.known.as_ref()).collect();
        self.incumbents.iter().filter(move |specimen| !replaced.contains(&specimen.label.id))
    }

    /// Where the one that stands for a body falls, the next takes its turn.
    fn judge_one_of_each_body(
        &mut self,
        mut panel: Option<&mut Panel<'_>>,
        options: &JudgeOptions,
    ) -> Result<()> {
        loop {
            let reserves = self.set_exact_duplicates_aside();
            let count = self.entrants.len();
            self.judge(panel.as_deref_mut(), options)?;
            if self.entrants.len() == count || reserves.is_empty() {
                self.fallen.extend(reserves.into_iter().map(|(_, fallen)| fallen));
                return Ok(());
            }
            self.entrants.extend(reserves.into_iter().map(|(entrant, _)| entrant));
        }
    }

    /// Of one body, what is accepted stays; or else the best source's, and then the first listed. A copy
    /// of the very same tree falls at once, since it would fare no better.
    fn set_exact_duplicates_aside(&mut self) -> Vec<(Entrant, Fallen)> {
        let mut order: Vec<_> = self.entrants.iter().zip(0..).collect();
        order.sort_by_key(|(Entrant { specimen, is_judged, .. }, _)| {
            std::cmp::Reverse((*is_judged, specimen.label.is_accepted, specimen.label.prior))
        });
        let sound = self.staying().filter(|specimen| self.is_sound(specimen));
        let mut kept: HashMap<_, _> =
            sound.map(|specimen| (specimen.content, &specimen.label)).collect();
        let mut falls = vec![None; order.len()];
        for (entrant, at) in order {
            let Specimen { content, label, .. } = &*entrant.specimen;
            match kept.get(content) {
                Some(first) => {
                    falls[at] =
                        Some((first.tree == label.tree, format!("it has the body of {first}")))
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
            let fallen =
                Fallen { id: id.clone(), tree: Some(*tree), gate: Gate::ExactDuplicates, reason };
            if is_same_tree { self.fallen.push(fallen) } else { reserves.push((entrant, fallen)) }
        }
        reserves
    }

    fn is_sound(&self, specimen: &Specimen) -> bool {
        self.current.catalog.condemned_by(&self.policy, specimen.label.tree, &specimen.judgments)
            == Ok(None)
    }

    fn judge(&mut self, panel: Option<&mut Panel<'_>>, options: &JudgeOptions) -> Result<()> {
        let (catalog, rubric) =
            (&self.current.catalog, self.home.skill_rubric(self.current, options)?);
        let trees = self
            .entrants
            .iter()
            .filter(|entrant| !entrant.is_judged)
            .map(|entrant| entrant.arrival.tree)
            .collect();
        let outcomes =
            panel.map(|panel| panel.settle(&rubric, trees)).transpose()?.unwrap_or_default();
        let (mut falls, mut failures) = (Vec::new(), Vec::new());
        for Entrant { specimen, is_judged, .. } in &mut self.entrants {
            *is_judged = true;
            let Specimen { label, judgments, .. } = &mut **specimen;
            let outcome = outcomes.get(&label.tree);
            judgments.extend(if let Some(Outcome::New(verdict)) = outcome {
                Some(verdict.clone())
            } else {
                None
            });
            falls.push(
                match (catalog.condemned_by(&self.policy, label.tree, judgments)?, outcome) {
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
        if outcomes.values().any(|outcome| matches!(outcome, Outcome::NotAsked)) {
            self.notices.warn_once(
                "not-asked",
                "no model was asked, so this takes every skill without a verdict to pass".into(),
            );
        }
        self.notices.no_verdicts(&Vec::from_iter(failures.iter().map(|(id, why)| (id, why))));
        self.verdicts.skills.extend(new_among(&outcomes));
        self.drop(falls);
        Ok(())
    }

    /// What is accepted wins a tie, or else each build would overturn the last.
    fn drop_near_duplicates(&mut self, panel: Option<&mut Panel<'_>>) -> Result<()> {
        let (catalog, mut notices) = (&self.current.catalog, Notices::default());
        let entrants =
            self.entrants.iter().enumerate().map(|(at, entrant)| (&*entrant.specimen, Some(at)));
        let mut all: Vec<_> = entrants
            .chain(
                self.staying()
                    .filter(|specimen| self.is_sound(specimen))
                    .map(|specimen| (specimen, None)),
            )
            .collect();
        all.par_sort_by_key(|(specimen, _)| specimen.label.tree);
        let (specimens, entrant_at): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let cosines = self.home.cosines(self.current, &specimens, &mut notices);
        let (is_wanted, seniority) =
            (|at: usize| entrant_at[at].is_some(), |at: usize| specimens[at].label.is_accepted);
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
        let open = found.pairs.iter().filter(|pair| pair.state == PairState::Unjudged).count();
        if open > 0 {
            notices.warn("alike", format!("no model has compared {} of like skills, so both of each pass; `skillstow duplicates` lists them", counted(open, "pair")));
        }
        if outdone > 0 {
            let message = format!(
                "{} with a better near-duplicate will stay accepted, until `skillstow duplicates --supersede`",
                counted(outdone, "skill")
            );
            notices.warn("outdone", message);
        }
        self.notices.append(notices);
        self.verdicts.pairs = found.new;
        self.drop(falls);
        Ok(())
    }

    fn into_request(self) -> Request {
        let Self { mut suppliers, entrants, verdicts, notices, .. } = self;
        for entrant in entrants.into_iter().filter(|entrant| !entrant.specimen.label.is_accepted) {
            suppliers[entrant.supplier].add.skills.push(entrant.arrival);
        }
        let edit = move |session: &mut Session<'_>| {
            verdicts.apply(session)?;
            for Supplier { name, prior, add } in &suppliers {
                if !add.skills.is_empty() {
                    add.apply(session)?;
                }
                if prior.is_some() && !session.draft.source(name)?.kind.is_empty() {
                    session
                        .draft
                        .edit(Shelf::Sources.path(name), |record: &mut SourceRecord| {
                            record.prior = *prior
                        })?;
                }
            }
            Ok(format!("Build the corpus from {}", counted(suppliers.len(), "source")))
        };
        Request { notices, ..Request::of(edit, None) }
    }
}
