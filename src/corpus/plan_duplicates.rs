//! `duplicates`: finds the catalog's near-duplicates, and can plan that the better skill of each pair
//! supersedes the other.

use std::cmp::Reverse;

use super::dates::skill_dates;
use super::duplicates::{DuplicatePair, DuplicateSearch, cosine_similarities};
use super::features::{Label, SkillFeatures, live_labels};
use super::judge::{Approval, Estimate};
use super::plan_judge::{JudgeOptions, open_judge};
use crate::catalog::{Catalog, Policy};
use crate::curate::evidence::{NewVerdicts, Supersede};
use crate::curate::{Edit as _, Session};
use crate::home::Home;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Notices;

pub(crate) struct DuplicateOptions {
    /// Report only the pairs that have one of these skills. If it is empty, report all.
    pub(crate) skills: Vec<SkillId>,
    /// Exclude the worse skill of each pair of duplicates.
    pub(crate) supersede: bool,
    pub(crate) sync: Option<SyncOptions>,
}

/// Pairs of skills that may be one, and the plan that records what was learnt or decided.
pub(crate) struct DuplicateReport<'a> {
    pub(crate) plan: Plan<'a>,
    /// The cost of judging the pairs that had no verdict, if a model is named.
    pub(crate) estimate: Option<Estimate>,
    /// The pairs, with the duplicates first.
    pub(crate) pairs: Vec<DuplicatePair>,
}

/// Compares the accepted and waiting skills.
pub(crate) fn plan_duplicates<'a>(
    home: &'a Home,
    options: DuplicateOptions,
    judge_options: &JudgeOptions,
    approval: Approval<'_>,
) -> Result<DuplicateReport<'a>> {
    let current = home.current()?;
    let catalog = &current.catalog;
    for id in &options.skills {
        catalog.known_skill(id)?;
    }
    let mut judge = open_judge(home, &current, judge_options, approval)?;
    let features = SkillFeatures::read_all(catalog, live_labels(catalog)?)?;
    let mut skills: Vec<&SkillFeatures> = features.iter().map(Box::as_ref).collect();
    skills.sort_by_key(|skill| skill.label.tree);

    let mut notices = Notices::default();
    let dates = skill_dates(&home.store, current.head)?;
    let policy = catalog.policy()?;
    let cosines = cosine_similarities(home, &current, &skills, &mut notices);
    let is_wanted = |index: usize| {
        options.skills.is_empty() || options.skills.contains(&skills[index].label.id)
    };
    // Of two equally good skills, the one that was added later wins.
    let tie_breaker = |label: &Label| {
        (
            dates.get(&label.id).map(|dates| dates.added),
            label.is_accepted,
        )
    };
    let search = DuplicateSearch {
        catalog,
        skills: &skills,
        cosines,
    };
    let mut found = search.run(is_wanted, tie_breaker, judge.as_mut(), &mut notices)?;

    let mut superseded = Vec::new();
    if options.supersede {
        for pair in found.losses() {
            let winner = skills[pair.better].label.id.clone();
            let loser = skills[pair.worse].label.id.clone();
            match reason_not_to_supersede(
                catalog,
                &policy,
                skills[pair.better],
                skills[pair.worse],
            )? {
                Some(reason) => {
                    let message = format!("`{winner}` does not supersede `{loser}`: {reason}");
                    notices.warn(Code::NotSuperseded, message);
                }
                None => superseded.push(Supersede { loser, winner }),
            }
        }
    }
    if let Some(judge) = &judge {
        notices.append(judge.notices());
    }

    let verdicts = NewVerdicts {
        pairs: found.new_verdicts,
        ..NewVerdicts::default()
    };
    let edit = move |session: &mut Session<'_>| {
        let message = verdicts.apply(session)?;
        if superseded.is_empty() {
            Ok(message)
        } else {
            superseded.apply(session)
        }
    };
    found
        .pairs
        .sort_by_key(|pair| (pair.state, Reverse(pair.text)));
    Ok(DuplicateReport {
        plan: make_plan(
            home,
            Request {
                notices,
                ..Request::of(edit, options.sync)
            },
        )?,
        estimate: judge.map(|judge| judge.estimate),
        pairs: found.pairs,
    })
}

fn reason_not_to_supersede(
    catalog: &Catalog<'_>,
    policy: &Policy,
    better: &SkillFeatures,
    worse: &SkillFeatures,
) -> Result<Option<String>> {
    let winner = &better.label;
    let loser = &worse.label;
    Ok(if winner.tree == loser.tree {
        Some(format!(
            "they are one tree; run `skillstow remove {}`",
            loser.id
        ))
    } else if loser.is_accepted && !winner.is_accepted {
        Some(format!("`{}` is not accepted yet", winner.id))
    } else if catalog
        .condemned_by(policy, winner.tree, &better.judgments)?
        .is_some()
    {
        Some(format!("a verdict blocks `{}`", winner.id))
    } else {
        None
    })
}
