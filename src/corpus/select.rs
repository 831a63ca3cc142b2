//! Choosing the accepted skills that may go into a corpus, and writing it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::export;
use super::export::{Card, Member};
use super::features::{ContentHash, dates};
use super::funnel::{Dropped, Fall, Funnel, Gate};
use super::quality::{Shape, least_favourable, usual_prior};
use crate::catalog::{Catalog, Policy, Skill, SourceName, SourceRecord};
use crate::home::Home;
use crate::home::overlap_check::refuse_overlap;
use crate::object::{Node, TreeId};
use crate::skill::{License, Report, SkillId, Summary};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Notices, Warning, pluralize};
use crate::util::path::RealPath;

/// What an export holds, and what it leaves out.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct CorpusExport {
    pub(crate) path: RealPath,
    #[serde(flatten)]
    pub(crate) funnel: Funnel,
    pub(crate) warnings: Vec<Warning>,
}

struct Gates<'a> {
    catalog: &'a Catalog<'a>,
    policy: Policy,
    licenses: BTreeSet<String>,
    sources: BTreeMap<SourceName, SourceRecord>,
    dates: HashMap<SkillId, [i64; 2]>,
    needs_a_verdict: bool,
}

/// Writes the accepted skills that pass the gates into `folder`, in place of an earlier export.
/// With `judged_only`, one without a verdict does not pass. A dry run only counts.
pub(crate) fn export_corpus(home: &Home, folder: &Path, judged_only: bool) -> Result<CorpusExport> {
    let (current, path) = (home.current()?, home.environment.real_path(folder)?);
    if path.starts_with(home.store.layout().root()) {
        refuse_overlap(("export", &path), ("home", home.store.layout().root()))?;
    }
    export::check_place(&path)?;
    let (catalog, policy) = (&current.catalog, current.catalog.policy()?);
    let gates = Gates {
        catalog,
        licenses: policy.licenses.for_a_corpus(),
        policy,
        sources: catalog.sources()?.into_iter().collect(),
        dates: dates(&home.store, current.head)?,
        needs_a_verdict: judged_only,
    };
    let accepted = catalog.map_skills(catalog.skill_ids()?, |skill| {
        skill.accepted.map(|tree| (tree, Box::new(skill)))
    })?;
    let tried = home.store.map_in_stored_order(
        accepted.into_iter().flatten().collect(),
        |(tree, _)| Some(Node::Folder(*tree)),
        |(tree, skill)| {
            gates.admit(&skill, tree).map(|member| {
                member.map_err(|(gate, reason)| Dropped {
                    id: skill.id,
                    tree: Some(tree),
                    gate,
                    reason,
                })
            })
        },
    );
    let (mut members, mut fallen, mut trees) = (Vec::new(), Vec::new(), HashSet::new());
    for outcome in tried {
        match outcome? {
            Ok(member) if trees.insert(member.tree) => members.push(member),
            Ok(Member { id, tree, .. }) => fallen.push(Dropped {
                id,
                tree: Some(tree),
                gate: Gate::ExactDuplicates,
                reason: "another id has the very same tree".into(),
            }),
            Err(fall) => fallen.push(fall),
        }
    }
    members.sort_unstable_by(|a, b| a.key.cmp(&b.key));

    let unjudged = members
        .iter()
        .filter(|member| member.judgment.is_none())
        .count();
    // A person's acceptance stands for the gates of a build that only weigh quality.
    let funnel = Funnel::new(members.len(), unjudged, fallen, |gate| match gate {
        Gate::Fetch | Gate::Thresholds | Gate::NearDuplicates => false,
        Gate::Judgment => unjudged == 0 && !members.is_empty(),
        Gate::Safety => unjudged < members.len(),
        _ => true,
    });
    if !home.options.dry_run {
        export::write(
            &home.store,
            &path,
            &members,
            &Card::new(current.head, &members, &funnel, gates.licenses),
            home.progress(),
        )?;
    }
    let mut notices = Notices::default();
    if unjudged > 0 {
        let message = format!(
            "UNJUDGED: no model has read {unjudged} of the {} in this corpus for safety; run `skillstow judge`, or export with `--judged-only`",
            pluralize(members.len(), "skill")
        );
        notices.warn(Code::Unjudged, message);
    } else if members.is_empty() {
        notices.warn(
            Code::Empty,
            "the corpus is empty: it takes only accepted skills that pass the gates",
        );
    }
    Ok(CorpusExport {
        path,
        funnel,
        warnings: notices.warnings,
    })
}

impl Gates<'_> {
    fn admit(&self, skill: &Skill, tree: TreeId) -> Result<Result<Member, Fall>> {
        let (catalog, store, id) = (self.catalog, self.catalog.store, &skill.id);
        if let Some(fall) = Gate::decisions(catalog, id, tree)? {
            return Ok(Err(fall));
        }
        let license = License::of(store, tree, skill.repository_license(tree))?;
        if let Some(exclusion) = catalog.disallowed(&license, &self.licenses, tree)? {
            return Ok(Err((Gate::License, exclusion.message)));
        }
        let findings = Report::of_tree(store, tree, id.as_str())?.findings;
        let blocked = catalog
            .unsafe_by(&self.policy, tree, &findings)?
            .pop()
            .or(catalog.secrets_in(tree, &findings)?.pop())
            .map(|exclusion| (Gate::Scan, exclusion.message));
        if let Some(fall) = blocked.or(Gate::registry(skill.is_flagged(tree))) {
            return Ok(Err(fall));
        }
        let judgments = catalog.judgments(tree)?;
        if let Some(exclusion) = catalog.condemned_by(&self.policy, tree, &judgments)? {
            return Ok(Err((Gate::Safety, exclusion.message)));
        } else if self.needs_a_verdict && judgments.is_empty() {
            return Ok(Err((Gate::Judgment, "no model has judged it".into())));
        }
        let (summary, origin) = (Summary::of(store, tree)?, skill.main_origin());
        let (shape, content) = (
            Shape::of(&summary, &store.tree(tree)?),
            ContentHash::of(&summary.body),
        );
        let source = origin.map_or("local", |(name, _)| name.as_str());
        let (record, curation) = (
            origin.and_then(|(name, _)| self.sources.get(name)),
            &skill.record.curation,
        );
        let tags = curation
            .categories
            .iter()
            .map(ToString::to_string)
            .chain(curation.capabilities.iter().map(ToString::to_string));
        Ok(Ok(Member {
            key: format!("{source}__{id}__{content:.8}"),
            id: id.clone(),
            tree,
            source: source.into(),
            url: record.and_then(|record| record.url.clone()),
            path: origin.map(|(_, origin)| origin.path.clone()),
            license,
            tags: tags.collect(),
            quality: shape.quality(
                &judgments,
                record.map_or_else(usual_prior, SourceRecord::prior),
            ),
            judgment: least_favourable(&judgments).cloned().map(Box::new),
            flags: judgments
                .into_iter()
                .flat_map(|judgment| judgment.flags.into_keys())
                .collect(),
            content,
            has_scripts: shape.has_scripts,
            has_references: shape.has_references,
            dates: self.dates.get(id).copied().unwrap_or_default(),
        }))
    }
}
