//! Taking many sources through the gates of a corpus, and planning to accept what passes.
//!
//! Nothing is remembered of who fell. Each build derives that again, from the sources, policy, and
//! the decisions and verdicts that belong to trees.

pub(crate) mod gates;
pub(crate) mod source_list;

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;
use source_list::Listed;

use super::features::{Label, SkillFeatures};
use super::funnel::{Dropped, Funnel, Gate};
use super::judge::{Approval, Estimate};
use super::plan_duplicates::labels_in_the_running;
use super::plan_judge::{JudgeOptions, open_judge};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Policy, SourceName, SourceRecord};
use crate::curate::add::{Add, IncomingSkill, OnConflict};
use crate::curate::evidence::NewVerdicts;
use crate::curate::source_location::source_at;
use crate::curate::{Edit as _, Session};
use crate::git::without_credentials;
use crate::home::overlap_check::check_places;
use crate::home::{Home, HomeState};
use crate::intake::fetch::fetch_source;
use crate::intake::options::AddOptions;
use crate::intake::take::take_in;
use crate::object::{TreeId, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Request;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices, pluralize};
use crate::util::ratio::Ratio;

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
struct CorpusSource {
    name: SourceName,
    prior: Option<Ratio>,
    add: Add,
}

/// A skill that a source has now.
pub(crate) struct CorpusCandidate {
    specimen: Box<SkillFeatures>,
    supplier: usize,
    arrival: IncomingSkill,
    /// The catalog's skill from the same place.
    known: Option<SkillId>,
    is_judged: bool,
}

pub(crate) struct Build<'a> {
    home: &'a Home,
    current: &'a HomeState<'a>,
    policy: Policy,
    suppliers: Vec<CorpusSource>,
    entrants: Vec<CorpusCandidate>,
    /// The accepted skills that no entrant is.
    incumbents: Vec<SkillFeatures>,
    fallen: Vec<Dropped>,
    verdicts: NewVerdicts,
    notices: Notices,
}

/// Each of `sources` is as `fetch_source` takes it, or is a text file with one on each line.
/// Without a model, the only verdicts are those that the catalog has.
pub(crate) fn plan_corpus_build<'a>(
    home: &'a Home,
    sources: &[String],
    options: &JudgeOptions,
    approval: Approval<'_>,
) -> Result<CorpusBuild<'a>> {
    let current = home.current()?;
    let mut panel = open_judge(home, &current, options, approval)?;
    let mut build = Build {
        home,
        current: &current,
        policy: current.catalog.policy()?,
        suppliers: Vec::new(),
        entrants: Vec::new(),
        incumbents: Vec::new(),
        fallen: Vec::new(),
        verdicts: NewVerdicts::default(),
        notices: Notices::default(),
    };
    let listed = sources
        .iter()
        .map(|typed| listed_in(home, typed))
        .collect::<Result<Vec<_>>>()?;
    let sources = build.fetch(listed.into_iter().flatten())?;
    build.hold_to_the_rules()?;
    build.judge_one_of_each_body(panel.as_mut(), options)?;
    build.drop_near_duplicates(panel.as_mut())?;

    let unjudged = build
        .entrants
        .iter()
        .filter(|entrant| entrant.specimen.judgments.is_empty())
        .count();
    let was_asked = panel.is_some() && unjudged == 0;
    let has_verdicts = was_asked || unjudged < build.entrants.len();
    let ran = |gate| match gate {
        Gate::Judgment => was_asked,
        Gate::Safety => has_verdicts,
        _ => true,
    };
    let funnel = Funnel::new(
        build.entrants.len(),
        unjudged,
        std::mem::take(&mut build.fallen),
        ran,
    );
    match &panel {
        Some(panel) => build.notices.append(panel.notices()),
        None if unjudged > 0 => build.notices.warn(
            Code::Unjudged,
            format!(
                "no model has judged {} of those that pass; `--model` names one",
                unjudged
            ),
        ),
        None => {}
    }
    Ok(CorpusBuild {
        plan: make_plan(home, build.into_request())?,
        sources,
        funnel,
        estimate: panel.map(|panel| panel.estimate),
    })
}

fn listed_in(home: &Home, typed: &str) -> Result<Vec<Listed>> {
    let is_list = |path: &std::path::PathBuf| {
        let ending = path
            .extension()
            .map(|ending| ending.to_string_lossy().to_lowercase());
        path.is_file() && ending.is_none_or(|ending| ["txt", "list"].contains(&&*ending))
    };
    match home.environment.absolute(typed.as_ref()).filter(is_list) {
        Some(path) => source_list::read(&path),
        None => source_list::parse(typed).map(|listed| vec![listed]),
    }
}

impl Build<'_> {
    fn fetch(&mut self, listed: impl Iterator<Item = Listed>) -> Result<Vec<SourceOutcome>> {
        let (catalog, mut outcomes) = (&self.current.catalog, Vec::new());
        let places = catalog.map_skills(catalog.skill_ids()?, |skill| {
            let known = (skill.id.clone(), skill.without_overlay().accepted);
            Vec::from_iter(
                skill
                    .latest_origins()
                    .into_iter()
                    .map(|(source, origin)| ((source.clone(), origin.path.clone()), known.clone())),
            )
        })?;
        let places = places.into_iter().flatten().collect();
        for Listed { source, prior } in listed {
            let (taken, source) = (
                self.take(&source, prior, &places),
                without_credentials(&source),
            );
            let problem = match &taken {
                Err(error) if error.is_disk_fault() => return Err(error.clone()),
                Err(error) => Some(error.with_next_step()),
                Ok(_) => None,
            };
            self.notices.needs.extend(problem.iter().map(|why| {
                Need::manual(
                    Code::CouldNotCheck,
                    format!("`{source}` was passed over: {why}"),
                )
            }));
            outcomes.push(SourceOutcome {
                source,
                skills: taken.unwrap_or(0),
                problem,
            });
        }
        let entered: HashSet<_> = self
            .entrants
            .iter()
            .filter(|entrant| entrant.specimen.label.is_accepted)
            .map(|entrant| &entrant.known)
            .collect();
        let mut others = labels_in_the_running(self.current)?;
        others.retain(|label| label.is_accepted && !entered.contains(&Some(label.id.clone())));
        self.incumbents = SkillFeatures::all(catalog, others)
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
        let (
            home,
            HomeState {
                catalog, settings, ..
            },
        ) = (self.home, self.current);
        let fetched = fetch_source(home, typed)?;
        check_places(
            home,
            self.current,
            Some(&fetched.source.location),
            [].iter(),
        )?;
        let (name, record) = source_at(
            catalog,
            settings,
            &home.environment,
            &fetched.source.location,
        )?;
        let intake = take_in(
            home,
            self.current,
            &fetched,
            &AddOptions {
                with_namesakes: true,
                ..AddOptions::default()
            },
        )?;
        let count = intake.skills.len() + intake.left_out.len();
        let known =
            |arrival: &IncomingSkill| places.get(&(name.clone(), arrival.found.path.clone()));
        let label = |arrival: &IncomingSkill| Label {
            id: known(arrival)
                .map_or(&arrival.found.id, |(id, _)| id)
                .clone(),
            tree: arrival.tree,
            source: Some(name.clone()),
            prior: prior.unwrap_or(record.prior()),
            is_accepted: known(arrival)
                .is_some_and(|(_, accepted)| *accepted == Some(arrival.tree)),
        };
        let specimens = SkillFeatures::all(catalog, intake.skills.iter().map(label).collect())
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        self.entrants
            .extend(
                intake
                    .skills
                    .into_iter()
                    .zip(specimens)
                    .map(|(arrival, specimen)| CorpusCandidate {
                        known: known(&arrival).map(|(id, _)| id.clone()),
                        supplier: self.suppliers.len(),
                        specimen,
                        arrival,
                        is_judged: false,
                    }),
            );
        self.fallen.extend(
            intake
                .left_out
                .into_iter()
                .map(|(id, tree, reason)| Dropped {
                    id,
                    tree,
                    gate: if tree.is_some() {
                        Gate::Scan
                    } else {
                        Gate::Fetch
                    },
                    reason,
                }),
        );
        let add = Add {
            accept: true,
            updates: true,
            on_conflict: Some(OnConflict::Rename),
            ..fetched.addition(AddOptions::default())
        };
        self.suppliers.push(CorpusSource { name, prior, add });
        Ok(count)
    }

    fn into_request(self) -> Request {
        let Self {
            mut suppliers,
            entrants,
            verdicts,
            notices,
            ..
        } = self;
        for entrant in entrants
            .into_iter()
            .filter(|entrant| !entrant.specimen.label.is_accepted)
        {
            suppliers[entrant.supplier].add.skills.push(entrant.arrival);
        }
        let edit = move |session: &mut Session<'_>| {
            verdicts.apply(session)?;
            for CorpusSource { name, prior, add } in &suppliers {
                if !add.skills.is_empty() {
                    add.apply(session)?;
                }
                if prior.is_some() && !session.draft.source(name)?.kind.is_empty() {
                    session.draft.edit(
                        CatalogDir::Sources.path(name),
                        |record: &mut SourceRecord| record.prior = *prior,
                    )?;
                }
            }
            Ok(format!(
                "Build the corpus from {}",
                pluralize(suppliers.len(), "source")
            ))
        };
        Request {
            notices,
            ..Request::of(edit, None)
        }
    }
}
