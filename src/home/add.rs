//! From a source as it was typed to a plan that adds its skills.

use super::plan::{Deployment, Request};
use super::{FetchOptions, Home, HomeState, Plan, SourcePatterns, SyncOptions};
use crate::catalog::{Policy, SetName, SourceRecord};
use crate::curate::Edit;
use crate::curate::add::{Add, IncomingSkill, OnConflict};
use crate::curate::follow::Follow;
use crate::object::TreeId;
use crate::skill::rules::FLAGGED;
use crate::skill::{Finding, Severity, SkillId};
use crate::source::{Discovery, DiscoveryRank, Found, Location, ReadSkill, Source};
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

/// A source whose skills are known, and not yet read.
pub struct FetchedSource {
    pub(super) source: Source,
    discovery: Discovery,
    named_skill: Option<String>,
    /// The catalog's record of it.
    record: SourceRecord,
}

impl FetchedSource {
    /// Where it is, without credentials.
    pub fn location(&self) -> String {
        self.source.location.to_string()
    }

    /// The commit, digest, version or snapshot, if the source has one.
    pub fn commit(&self) -> Option<&str> {
        self.source.commit.as_deref()
    }

    /// Every folder with a `SKILL.md`, by id, the best copy of each id first.
    pub(crate) fn skills(&self) -> &[Found] {
        &self.discovery.skills
    }

    /// What was not searched, and why.
    pub fn findings(&self) -> &[Finding] {
        &self.discovery.findings
    }

    /// An edit that takes no skill yet, and accepts and routes none.
    pub(super) fn addition(&self, options: AddOptions) -> Add {
        Add {
            signers: self.source.signers.clone(),
            location: self.source.location.clone(),
            commit: self.source.commit.clone(),
            patterns: [options.patterns.include, options.patterns.exclude],
            skills: Vec::new(),
            as_id: options.as_id,
            on_conflict: options.on_conflict,
            updates: false,
            numbers_namesakes: self.source.has_namesakes,
            reconsider: options.reconsider,
            accept: false,
            targets: Vec::new(),
        }
    }

    /// The best copy of each id.
    pub(crate) fn offered(&self) -> impl Iterator<Item = &Found> {
        self.skills().iter().filter(|found| found.standing == DiscoveryRank::Primary)
    }

    /// Whether the skills are chosen already. Those inside this program are few enough to take whole.
    pub(crate) fn is_narrowed_by(&self, options: &AddOptions) -> bool {
        self.source.location == Location::Builtin
            || self.named_skill.is_some()
            || options.patterns != SourcePatterns::default()
            || !(options.skills.is_empty() && options.sets.is_empty())
    }
}

/// What to add from a source, and where to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AddOptions {
    /// Ids, or paths in the source. If empty, the best copy of every id.
    pub skills: Vec<String>,
    /// Sets of a catalog. Their members are taken, they become sets here that `update` keeps up, and
    /// `targets` are assigned them.
    pub sets: Vec<SetName>,
    /// Which skills are taken if none is named. They are remembered for the source.
    pub patterns: SourcePatterns,
    /// The id for a single skill.
    pub as_id: Option<SkillId>,
    /// For an id that the catalog has with other content. Unset, that stops the plan.
    pub on_conflict: Option<OnConflict>,
    /// Agent ids, or paths if they have a `/`. With any, the skills are accepted and routed.
    pub targets: Vec<String>,
    /// Route the skills, and deploy nothing yet.
    pub no_sync: bool,
    /// Replace edited and foreign copies too, keeping them for `undo`.
    pub force: bool,
    /// Take back the rejection of these trees.
    pub reconsider: bool,
    /// Pin the skills in the nearest project, or a new one here. `targets` are then beneath it.
    pub project: bool,
    /// With `project`, write the matching rules into `.gitignore` and `.gitattributes`.
    pub git_rules: bool,
    /// Where none is named, take every copy of an id, and not only the best.
    pub(crate) with_namesakes: bool,
}

/// The plan for an addition, and what reading the skills brought to light.
#[non_exhaustive]
pub struct Addition<'a> {
    /// Skills that cannot be taken are among its needs.
    pub plan: Plan<'a>,
    /// What lint and the scan have found in the skills.
    pub findings: Vec<Finding>,
}

/// The chosen skills that could be read.
#[derive(Default)]
pub(super) struct Intake {
    pub(super) skills: Vec<IncomingSkill>,
    /// The others, each with its tree if it could be read, and the reason.
    pub(super) left_out: Vec<(SkillId, Option<TreeId>, String)>,
    pub(super) findings: Vec<Finding>,
    pub(super) notices: Notices,
}

impl Home {
    /// Opens or fetches a source, and finds its skills.
    pub fn fetch(&self, typed: &str) -> Result<FetchedSource> {
        self.fetch_with(typed, &FetchOptions::default())
    }

    /// Like [`Self::fetch`], for a catalog or one plugin of a marketplace.
    pub(crate) fn fetch_with(&self, typed: &str, options: &FetchOptions) -> Result<FetchedSource> {
        let current = self.current()?;
        let limits = current.catalog.policy()?.limits;
        let (spelling, source, record) = self.open_typed(&current, typed, options)?;
        let discovery = source.discover(&spelling.scope, &limits)?;
        if discovery.skills.is_empty() {
            let passed_over = discovery
                .findings
                .first()
                .map(|finding| format!(" ({finding})"))
                .unwrap_or_default();
            return Err(Error::not_found(
                format!("`{}` holds no skill{passed_over}", source.location),
                "a skill is a folder with a `SKILL.md`",
            ));
        }
        Ok(FetchedSource { source, discovery, named_skill: spelling.skill, record })
    }

    /// Reads skills of `fetched`, and plans adding them.
    pub fn plan_add(
        &self,
        fetched: &FetchedSource,
        mut options: AddOptions,
    ) -> Result<Addition<'_>> {
        let sets = fetched.members(&options.sets)?;
        if !sets.is_empty() && (options.project || !options.skills.is_empty()) {
            return Err(Error::invalid(
                "sets are added by themselves, and to the catalog",
                "add them first; `skillstow assign SET --project` then pins one",
            ));
        }
        if let Some((name, _)) = sets.iter().find(|(_, members)| members.is_empty()) {
            return Err(Error::not_found(
                format!("the set `{name}` has no member"),
                "`--list` shows the sets and skills",
            ));
        }
        options.skills.extend(sets.values().flatten().map(ToString::to_string));
        if options.project {
            return self.plan_project_add(fetched, options);
        }
        let current = self.current()?;
        let targets =
            self.name_targets(&current, Some(&fetched.source.location), &options.targets)?;
        let Intake { skills, findings, notices, .. } = self.intake(&current, fetched, &options)?;

        let deployment = if targets.is_empty() || options.no_sync {
            Deployment::None
        } else {
            Deployment::SyncFocus(SyncOptions {
                targets: options.targets.clone(),
                force: options.force,
                ..SyncOptions::default()
            })
        };
        let add = Add { skills, accept: !targets.is_empty(), ..fetched.addition(options) };
        let edit: Box<dyn Edit> = if sets.is_empty() {
            Box::new(Add { targets, ..add })
        } else {
            Box::new(Follow { add, sets, targets })
        };
        Ok(Addition {
            plan: self.plan(Request {
                edit: Some(edit),
                deployment,
                notices,
                ..Request::default()
            })?,
            findings,
        })
    }

    pub(super) fn intake(
        &self,
        current: &HomeState<'_>,
        fetched: &FetchedSource,
        options: &AddOptions,
    ) -> Result<Intake> {
        let FetchedSource { source, discovery, named_skill, record } = fetched;
        let mut intake = Intake::default();
        let mut chosen = options
            .skills
            .iter()
            .chain(named_skill)
            .map(|typed| discovery.select(source, typed))
            .collect::<Result<Vec<_>>>()?;
        if chosen.is_empty() {
            let mut record = record.clone();
            record.narrow(&[options.patterns.include.clone(), options.patterns.exclude.clone()]);
            let matches = SourcePatterns::of(&record).matcher()?;
            let is_taken = |found: &Found| match found.standing {
                DiscoveryRank::Duplicate(_) => {
                    options.with_namesakes || (source.has_namesakes && !options.project)
                }
                _ => found.standing == DiscoveryRank::Primary,
            };
            chosen
                .extend(discovery.skills.iter().filter(|found| is_taken(found) && matches(found)));
            intake.findings.extend(
                discovery.findings.iter().filter(|finding| finding.rule != FLAGGED).cloned(),
            );
            if chosen.is_empty() {
                return Err(Error::not_found(
                    "the patterns leave none of the source's skills",
                    "`--list` shows its ids and paths",
                ));
            }
        }
        chosen.sort_by_key(|found| {
            (&found.id, found.standing != DiscoveryRank::Primary, &found.path)
        });
        chosen.dedup_by_key(|found| &found.path);
        if options.as_id.is_some() && chosen.len() > 1 {
            return Err(Error::invalid(
                format!("`--as` names one skill, and {} are chosen", chosen.len()),
                "choose one with `--skill`",
            ));
        }

        let paths: Vec<_> = chosen.iter().map(|found| found.path.clone()).collect();
        let policy = current.catalog.policy()?;
        let taken = source.take(&paths, &policy.limits, &self.store, self.progress())?;
        // In a skill at the root, discovery and intake both meet the same links.
        if let Some((_, root)) = paths.iter().zip(&taken).find(|(path, _)| path.is_root()) {
            intake.findings.retain(|passed_over| {
                let is_same =
                    |own: &Finding| (own.rule, &own.file) == (passed_over.rule, &passed_over.file);
                !root.findings.iter().any(is_same)
            });
        }
        intake.findings.extend(discovery.passed_over_for(&paths));
        for finding in intake.findings.iter().filter(|finding| finding.severity == Severity::Error)
        {
            intake
                .notices
                .needs
                .push(Need::manual("blocked", format!("a folder was not searched: {finding}")));
        }
        for (found, mut taken) in chosen.into_iter().zip(taken) {
            match self.screen(current, &policy, &found.id, &mut taken)? {
                Ok(tree) => {
                    let found = Found { description: String::new(), ..found.clone() };
                    let flagged = taken.findings.iter().any(|finding| finding.rule == FLAGGED);
                    intake.skills.push(IncomingSkill {
                        found,
                        tree,
                        license: taken.license,
                        flagged,
                    });
                }
                Err(needs) => {
                    let reason = needs.first().map(|need| need.message.clone()).unwrap_or_default();
                    intake.left_out.push((
                        found.id.clone(),
                        taken.tree.as_ref().ok().copied(),
                        reason,
                    ));
                    intake.notices.needs.extend(needs);
                }
            }
            intake.findings.extend(taken.findings.into_iter().chain(taken.tree.err()));
        }
        Ok(intake)
    }

    /// The tree that was read, or else why it stays out. Findings that block become errors.
    pub(super) fn screen(
        &self,
        current: &HomeState<'_>,
        policy: &Policy,
        id: &SkillId,
        taken: &mut ReadSkill,
    ) -> Result<Result<TreeId, Vec<Need>>> {
        let tree = match &taken.tree {
            Ok(tree) => *tree,
            Err(refusal) => {
                return Ok(Err(vec![Need::manual(
                    "blocked",
                    format!("`{id}` was left out: {refusal}"),
                )]));
            }
        };
        let mut exclusions = current.catalog.unsafe_by(policy, tree, &taken.findings)?;
        if taken.is_guarded {
            for secret in current.catalog.secrets_in(tree, &taken.report.findings)? {
                if exclusions.iter().all(|exclusion| exclusion.rule != secret.rule) {
                    exclusions.push(secret);
                }
            }
        }
        self.reports.lock().insert(tree, std::mem::take(&mut taken.report).into());
        for finding in taken.findings.iter_mut().filter(|finding| policy.blocks(finding.rule)) {
            let is_waived = exclusions.iter().all(|exclusion| exclusion.rule != finding.rule);
            finding.severity = if is_waived { Severity::Note } else { Severity::Error };
        }
        let needs: Vec<_> =
            exclusions.iter().map(|exclusion| exclusion.need(id, tree, "was left out")).collect();
        Ok(if needs.is_empty() { Ok(tree) } else { Err(needs) })
    }
}
