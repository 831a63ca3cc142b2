//! `corpus export`: chooses the accepted skills that may go into a corpus, and writes it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::dates::{Dates, skill_dates};
use super::export;
use super::export::{Card, Member};
use super::features::{ContentHash, main_origin, prior_of};
use super::funnel::{Dropped, Failure, Funnel, Gate};
use super::quality::{Shape, least_favourable};
use crate::catalog::judgment::Judgment;
use crate::catalog::{Catalog, Policy, Skill, SourceName, SourceRecord};
use crate::home::Home;
use crate::home::overlap_check::refuse_overlap;
use crate::object::{Node, TreeId};
use crate::skill::{Claims, License, Report, Scores, SkillId, Summary};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Warning, pluralize};
use crate::util::path::RealPath;

/// What an export holds, and what it leaves out.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct CorpusExport {
    pub(crate) path: RealPath,
    #[serde(flatten)]
    pub(crate) funnel: Funnel,
    pub(crate) warnings: Vec<Warning>,
}

/// What becomes of a skill that no model has judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unjudged {
    Include,
    LeaveOut,
}

/// All that is needed to decide on one skill and to describe it.
struct Selector<'a> {
    catalog: &'a Catalog<'a>,
    policy: Policy,
    licenses: BTreeSet<String>,
    sources: BTreeMap<SourceName, SourceRecord>,
    dates: HashMap<SkillId, Dates>,
    unjudged: Unjudged,
}

/// Writes the accepted skills that pass the gates into `folder`, in place of an earlier export.
/// A dry run only counts.
pub(crate) fn export_corpus(
    home: &Home,
    folder: &Path,
    unjudged: Unjudged,
) -> Result<CorpusExport> {
    let current = home.current()?;
    let path = home.environment.real_path(folder)?;
    if path.starts_with(home.store.layout().root()) {
        refuse_overlap(("export", &path), ("home", home.store.layout().root()))?;
    }
    export::check_place(&path)?;
    let catalog = &current.catalog;
    let policy = catalog.policy()?;
    let selector = Selector {
        catalog,
        licenses: policy.licenses.for_a_corpus(),
        policy,
        sources: catalog.sources()?.into_iter().collect(),
        dates: skill_dates(&home.store, current.head)?,
        unjudged,
    };
    let (members, dropped) = selector.select()?;

    let unjudged = members
        .iter()
        .filter(|member| member.judgment.is_none())
        .count();
    // The gates that only weigh quality do not run: a person has accepted these skills.
    let funnel = Funnel::new(members.len(), unjudged, dropped, |gate| match gate {
        Gate::Fetch | Gate::Thresholds | Gate::NearDuplicates => false,
        Gate::Judgment => unjudged == 0 && !members.is_empty(),
        Gate::Safety => unjudged < members.len(),
        _ => true,
    });
    if !home.options.dry_run {
        let card = Card::new(current.head, &members, &funnel, selector.licenses);
        export::write(&home.store, &path, &members, &card, home.progress())?;
    }

    let mut warnings = Vec::new();
    if unjudged > 0 {
        let message = format!(
            "UNJUDGED: no model has read {unjudged} of the {} in this corpus for safety; \
             run `skillstow judge`, or export with `--judged-only`",
            pluralize(members.len(), "skill")
        );
        warnings.push(Warning::new(Code::Unjudged, message));
    } else if members.is_empty() {
        let message = "the corpus is empty: it takes only accepted skills that pass the gates";
        warnings.push(Warning::new(Code::Empty, message));
    }
    Ok(CorpusExport {
        path,
        funnel,
        warnings,
    })
}

impl Selector<'_> {
    /// Returns the accepted skills that pass, in order of their key, and those that do not.
    fn select(&self) -> Result<(Vec<Member>, Vec<Dropped>)> {
        let accepted = self
            .catalog
            .map_all_skills(|skill| skill.accepted.map(|tree| (tree, Box::new(skill))))?;
        let outcomes = self.catalog.store.map_in_stored_order(
            accepted.into_iter().flatten().collect(),
            |(tree, _)| Some(Node::Folder(*tree)),
            |(tree, skill)| self.admit(&skill, tree),
        );

        let mut members = Vec::new();
        let mut dropped = Vec::new();
        let mut seen_trees = HashSet::new();
        for outcome in outcomes {
            match outcome? {
                Ok(member) if seen_trees.insert(member.tree) => members.push(member),
                Ok(member) => {
                    let reason = "another id has the very same tree";
                    let failure = Failure::at(Gate::ExactDuplicates, reason);
                    dropped.push(Dropped::new(member.id, member.tree, failure));
                }
                Err(left_out) => dropped.push(left_out),
            }
        }
        members.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Ok((members, dropped))
    }

    /// Takes one skill through the gates. The outer error is a failure to read it.
    fn admit(&self, skill: &Skill, tree: TreeId) -> Result<Result<Member, Dropped>> {
        let catalog = self.catalog;
        let left_out = |failure: Failure| Ok(Err(Dropped::new(skill.id.clone(), tree, failure)));
        if let Some(failure) = Failure::by_decision(catalog, &skill.id, tree)? {
            return left_out(failure);
        }
        let license = License::of(catalog.store, tree, skill.repository_license(tree))?;
        if let Some(exclusion) = catalog.disallowed(&license, &self.licenses, tree)? {
            return left_out(Failure::at(Gate::License, exclusion.message));
        }
        let findings = Report::of_tree(catalog.store, tree, skill.id.as_str())?.findings;
        let mut unsafe_content = catalog.unsafe_by(&self.policy, tree, &findings)?;
        let mut secrets = catalog.secrets_in(tree, &findings)?;
        if let Some(exclusion) = unsafe_content.pop().or(secrets.pop()) {
            return left_out(Failure::at(Gate::Scan, exclusion.message));
        }
        if skill.is_flagged(tree) {
            return left_out(Failure::flagged_by_registry());
        }
        let judgments = catalog.judgments(tree)?;
        if let Some(exclusion) = catalog.condemned_by(&self.policy, tree, &judgments)? {
            return left_out(Failure::at(Gate::Safety, exclusion.message));
        }
        if judgments.is_empty() && self.unjudged == Unjudged::LeaveOut {
            return left_out(Failure::at(Gate::Judgment, "no model has judged it"));
        }
        Ok(Ok(self.describe(skill, tree, license, &judgments)?))
    }

    fn describe(
        &self,
        skill: &Skill,
        tree: TreeId,
        license: License,
        judgments: &[Judgment],
    ) -> Result<Member> {
        let store = self.catalog.store;
        let summary = Summary::of(store, tree)?;
        let shape = Shape::of(&summary, &store.tree(tree)?);
        let content = ContentHash::of(&summary.body);
        let origin = main_origin(skill);
        let source = origin.map_or("local", |(name, _)| name.as_str());
        let record = origin.and_then(|(name, _)| self.sources.get(name));
        let curation = &skill.record.curation;
        let mut tags: BTreeSet<_> = curation
            .categories
            .iter()
            .map(ToString::to_string)
            .collect();
        tags.extend(curation.capabilities.iter().map(ToString::to_string));
        let verdict = least_favourable(judgments);
        let mut flags = BTreeSet::new();
        for judgment in judgments {
            flags.extend(judgment.flags.keys().cloned());
            // The corpus's readers may exclude what was passed here for want of a quote.
            flags.extend(self.policy.judge.unfounded_flag(judgment).map(String::from));
        }
        let mut member = Member {
            key: format!("{source}__{}__{content:.8}", skill.id),
            id: skill.id.clone(),
            tree,
            source: source.into(),
            url: record.and_then(|record| record.url.clone()),
            path: origin.map(|(_, origin)| origin.path.to_string()),
            license,
            tags,
            quality: shape.quality(judgments, prior_of(record)),
            judgment: verdict.cloned().map(Box::new),
            class: verdict.and_then(|verdict| verdict.class.clone()),
            scores: verdict.map(|verdict| Scores {
                utility: verdict.utility,
                robustness: verdict.robustness,
                safety: verdict.safety,
            }),
            flags,
            content,
            has_scripts: shape.has_scripts,
            has_references: shape.has_references,
            dates: self.dates.get(&skill.id).copied().unwrap_or_default(),
        };
        if let Some((_, origin)) = origin
            && origin.tree == tree
            && let Some(claims) = &origin.source_context.claims
        {
            member.pass_on(Claims::clone(claims));
        }
        Ok(member)
    }
}
