//! Finding the catalog's near-duplicates, and planning that the better of each pair supersedes the other.

use std::time::Duration;

use super::duplicates;
use super::duplicates::{Cosines, DuplicatePair};
use super::features::{Label, SkillFeatures, dates};
use super::judge::{Approval, Estimate};
use super::plan_judge::{JudgeOptions, open_judge};
use crate::curate::evidence::{NewVerdicts, Supersede};
use crate::curate::{Edit as _, Session};
use crate::home::{Home, HomeState};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::search::neighbours::near_pairs;
use crate::serve::ranking::open_embedder;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Notices;

/// Pairs of skills that may be one, and the plan that records what was learnt or decided.
pub(crate) struct DuplicateReport<'a> {
    pub(crate) plan: Plan<'a>,
    /// Of the pairs that had no verdict, if a model is named.
    pub(crate) estimate: Option<Estimate>,
    /// Duplicates first.
    pub(crate) pairs: Vec<DuplicatePair>,
}

/// Among accepted and waiting skills, or only the pairs with one of `skills`. With `supersede`, the
/// plan also excludes the loser of each pair of duplicates.
pub(crate) fn plan_duplicates<'a>(
    home: &'a Home,
    skills: &[SkillId],
    (options, approval): (&JudgeOptions, Approval<'_>),
    supersede: bool,
    sync: Option<SyncOptions>,
) -> Result<DuplicateReport<'a>> {
    let current = home.current()?;
    let (catalog, mut notices) = (&current.catalog, Notices::default());
    skills
        .iter()
        .try_for_each(|id| catalog.known_skill(id).map(drop))?;
    let mut panel = open_judge(home, &current, options, approval)?;
    let mut specimens = SkillFeatures::all(catalog, labels_in_the_running(&current)?)
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    specimens.sort_by_key(|specimen| specimen.label.tree);
    let specimens: Vec<_> = specimens.iter().map(|specimen| &**specimen).collect();

    let (dates, policy) = (dates(&home.store, current.head)?, catalog.policy()?);
    let seniority = |at: usize| {
        let label = &specimens[at].label;
        (
            dates.get(&label.id).map(|[added, _]| *added),
            label.is_accepted,
        )
    };
    let is_wanted = |at: usize| skills.is_empty() || skills.contains(&specimens[at].label.id);
    let cosines = cosine_similarities(home, &current, &specimens, &mut notices);
    let mut found = duplicates::find(
        catalog,
        (&specimens, &cosines),
        is_wanted,
        seniority,
        panel.as_mut(),
        &mut notices,
    )?;

    let mut losers = Vec::new();
    for pair in found.losses().into_iter().filter(|_| supersede) {
        let ([winner, loser], [better, worse]) =
            (pair.skills.clone(), pair.places.map(|at| specimens[at]));
        let obstacle = match () {
            _ if better.label.tree == worse.label.tree => {
                format!("they are one tree; run `skillstow remove {loser}`")
            }
            _ if worse.label.is_accepted && !better.label.is_accepted => {
                format!("`{winner}` is not accepted yet")
            }
            _ if catalog
                .condemned_by(&policy, better.label.tree, &better.judgments)?
                .is_some() =>
            {
                format!("a verdict blocks `{winner}`")
            }
            _ => {
                losers.push(Supersede { loser, winner });
                continue;
            }
        };
        notices.warn(
            Code::NotSuperseded,
            format!("`{winner}` does not supersede `{loser}`: {obstacle}"),
        );
    }
    panel
        .iter()
        .for_each(|panel| notices.append(panel.notices()));
    let verdicts = NewVerdicts {
        pairs: found.new,
        ..NewVerdicts::default()
    };
    let edit = move |session: &mut Session<'_>| {
        let message = verdicts.apply(session)?;
        if losers.is_empty() {
            Ok(message)
        } else {
            losers.apply(session)
        }
    };
    found
        .pairs
        .sort_by_key(|pair| (pair.state, std::cmp::Reverse(pair.text)));
    Ok(DuplicateReport {
        plan: make_plan(
            home,
            Request {
                notices,
                ..Request::of(edit, sync)
            },
        )?,
        estimate: panel.map(|panel| panel.estimate),
        pairs: found.pairs,
    })
}

/// Every accepted or waiting skill that has not been superseded.
pub(crate) fn labels_in_the_running(current: &HomeState<'_>) -> Result<Vec<Label>> {
    let (catalog, sources) = (
        &current.catalog,
        current.catalog.sources()?.into_iter().collect(),
    );
    let label = |skill| {
        let label = Label::of(&skill, &sources)?;
        catalog
            .duplicated(label.tree)
            .map(|superseded| superseded.is_none().then_some(label))
            .transpose()
    };
    catalog
        .map_skills(catalog.skill_ids()?, label)?
        .into_iter()
        .flatten()
        .collect()
}

/// None without an embedder, or in a dry run, which sends no text anywhere.
pub(crate) fn cosine_similarities(
    home: &Home,
    current: &HomeState<'_>,
    specimens: &[&SkillFeatures],
    notices: &mut Notices,
) -> Cosines {
    let Some(embedder) =
        open_embedder(home, &current.settings, Some(Duration::from_secs(120))).transpose()
    else {
        return Cosines::new();
    };
    if home.options.dry_run {
        notices.warn(
            Code::NoEmbeddings,
            "only the real run compares embeddings, and it may find more duplicates",
        );
        return Cosines::new();
    }
    let trees: Vec<_> = specimens
        .iter()
        .map(|specimen| specimen.label.tree)
        .collect();
    embedder
        .and_then(|embedder| near_pairs(&embedder, &home.store, &trees, home.progress()))
        .unwrap_or_else(|error| {
            notices.could_not_check(format!(
                "embeddings were not compared: {error}; {}",
                error.hint()
            ));
            Cosines::new()
        })
}
