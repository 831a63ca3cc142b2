//! The first step of a corpus build: reads every source, and makes a candidate of each skill.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::source_list::Listed;
use super::state::{Build, Candidate, CorpusSource};
use crate::catalog::{Catalog, SourceName};
use crate::corpus::features::{Label, SkillFeatures, live_labels, prior_of};
use crate::corpus::funnel::{Dropped, Gate};
use crate::curate::add::{Add, IncomingSkill, OnConflict};
use crate::curate::source_location::source_at;
use crate::git::without_credentials;
use crate::home::overlap_check::check_places;
use crate::home::side_by_side::fetch_side_by_side;
use crate::home::{Home, HomeState};
use crate::intake::fetch::fetch_source;
use crate::intake::options::AddOptions;
use crate::intake::take::{Intake, take_in};
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::source::Readings;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

/// One source of a build.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SourceOutcome {
    pub(crate) source: String,
    pub(crate) skills: usize,
    /// Why it could not be read.
    pub(crate) problem: Option<String>,
}

/// A skill of the catalog, with the tree of its source that it has accepted.
#[derive(Clone)]
struct KnownSkill {
    id: SkillId,
    accepted: Option<TreeId>,
}

/// The catalog's skills, by the source and the path that they come from.
type KnownSkills = HashMap<(SourceName, TreePath), KnownSkill>;

/// Reads the sources. One that cannot be read is reported and passed over.
pub(super) fn fetch_sources(
    build: &mut Build<'_>,
    listed: Vec<Listed>,
) -> Result<Vec<SourceOutcome>> {
    let catalog = &build.current.catalog;
    let known = known_skills(catalog)?;
    let mut outcomes = Vec::new();
    let home = build.home;
    let current = build.current;
    let fetched = fetch_side_by_side(
        home,
        &listed,
        |entry| {
            Some(
                Readings::parse(&entry.source, &home.environment)
                    .ok()?
                    .likeliest
                    .location,
            )
        },
        |entry| take_source(home, current, entry),
    );
    for (entry, taken) in listed.iter().zip(fetched) {
        let source = without_credentials(&entry.source);
        match taken.and_then(|taken| add_source(build, entry, taken, &known)) {
            Ok(skills) => outcomes.push(SourceOutcome {
                source,
                skills,
                problem: None,
            }),
            Err(error) if error.is_disk_fault() => return Err(error),
            Err(error) => {
                let problem = error.with_next_step();
                let message = format!("`{source}` was passed over: {problem}");
                build
                    .notices
                    .needs
                    .push(Need::manual(Code::CouldNotCheck, message));
                outcomes.push(SourceOutcome {
                    source,
                    skills: 0,
                    problem: Some(problem),
                });
            }
        }
    }

    let mut accepted_candidates = HashSet::new();
    for candidate in &build.candidates {
        if candidate.features.label.is_accepted {
            accepted_candidates.extend(&candidate.known_as);
        }
    }
    let mut others = live_labels(catalog)?;
    others.retain(|label| label.is_accepted && !accepted_candidates.contains(&label.id));
    let others = SkillFeatures::read_all(catalog, others)?;
    build.other_accepted = others.into_iter().map(|boxed| *boxed).collect();
    Ok(outcomes)
}

fn known_skills(catalog: &Catalog<'_>) -> Result<KnownSkills> {
    let by_skill = catalog.map_all_skills(|skill| {
        let known = KnownSkill {
            id: skill.id.clone(),
            accepted: skill.without_overlay().accepted,
        };
        let mut entries = Vec::new();
        for (source, origin) in skill.latest_origins() {
            entries.push(((source.clone(), origin.path.clone()), known.clone()));
        }
        entries
    })?;
    Ok(by_skill.into_iter().flatten().collect())
}

/// A source whose skills have been read into the store.
struct TakenSource {
    intake: Intake,
    /// The edit that records the source, without any skill yet.
    add: Add,
}

fn take_source(home: &Home, current: &HomeState<'_>, listed: &Listed) -> Result<TakenSource> {
    let fetched = fetch_source(home, &listed.source)?;
    check_places(home, current, Some(&fetched.source.location), [].iter())?;
    let options = AddOptions {
        with_every_copy: true,
        ..AddOptions::default()
    };
    Ok(TakenSource {
        intake: take_in(home, current, &fetched, &options, &[])?,
        add: fetched.addition(AddOptions::default()),
    })
}

/// Adds one source and its skills to `build`, and returns how many skills it has.
fn add_source(
    build: &mut Build<'_>,
    listed: &Listed,
    taken: TakenSource,
    known: &KnownSkills,
) -> Result<usize> {
    let TakenSource { intake, add } = taken;
    let HomeState {
        catalog, settings, ..
    } = build.current;
    let (name, record) = source_at(catalog, settings, &build.home.environment, &add.location)?;
    let count = intake.skills.len() + intake.left_out.len();

    let known_as =
        |incoming: &IncomingSkill| known.get(&(name.clone(), incoming.found.path.clone()));
    let mut labels = Vec::new();
    for incoming in &intake.skills {
        let known = known_as(incoming);
        labels.push(Label {
            id: known.map_or(&incoming.found.id, |known| &known.id).clone(),
            tree: incoming.tree,
            source: Some(name.clone()),
            prior: listed.prior.unwrap_or(prior_of(Some(&record))),
            is_accepted: known.is_some_and(|known| known.accepted == Some(incoming.tree)),
        });
    }
    let all_features = SkillFeatures::read_all(catalog, labels)?;
    for (incoming, features) in intake.skills.into_iter().zip(all_features) {
        build.candidates.push(Candidate {
            known_as: known_as(&incoming).map(|known| known.id.clone()),
            source_index: build.sources.len(),
            features,
            incoming,
            is_judged: false,
        });
    }
    for (id, tree, reason) in intake.left_out {
        let gate = if tree.is_some() {
            Gate::Scan
        } else {
            Gate::Fetch
        };
        build.dropped.push(Dropped {
            id,
            tree,
            gate,
            reason,
        });
    }

    let add = Add {
        accept: true,
        updates: true,
        on_conflict: Some(OnConflict::Rename),
        ..add
    };
    build.sources.push(CorpusSource {
        name,
        prior: listed.prior,
        add,
    });
    Ok(count)
}
