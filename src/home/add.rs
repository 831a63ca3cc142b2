//! From a source as it was typed to a plan that adds its skills.

use std::collections::BTreeSet;

use super::destination::refuse_overlap;
use super::plan::{Deployment, Request};
use super::{Current, Home, Plan, SyncOptions};
use crate::base::error::{Error, Result};
use crate::base::notice::{Need, Notices};
use crate::base::path::RealPath;
use crate::catalog::resolve::NamedTarget;
use crate::curate::add::{Add, OnConflict};
use crate::object::TreeId;
use crate::skill::{Finding, Severity, SkillId};
use crate::source::{Discovery, Found, Location, Source, Spelling, Standing};

/// A source whose skills are known, and not yet read.
pub struct FetchedSource {
    pub(super) source: Source,
    discovery: Discovery,
    named_skill: Option<String>,
}

impl FetchedSource {
    /// Where it is, without credentials.
    pub fn location(&self) -> String {
        self.source.location.to_string()
    }

    /// The commit, for a git source.
    pub fn commit(&self) -> Option<&str> {
        self.source.commit.as_deref()
    }

    /// Every folder with a `SKILL.md`, by id, the best copy of each id first.
    pub fn skills(&self) -> &[Found] {
        &self.discovery.skills
    }

    /// What was not searched, and why.
    pub fn findings(&self) -> &[Finding] {
        &self.discovery.findings
    }

    /// The skill that `owner/repo@skill` named.
    pub fn named_skill(&self) -> Option<&str> {
        self.named_skill.as_deref()
    }
}

/// What to add from a source, and where to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AddOptions {
    /// Ids, or paths in the source. If empty, the best copy of every id.
    pub skills: Vec<String>,
    /// The id for a single skill.
    pub as_id: Option<SkillId>,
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
}

/// The plan for an addition, and what reading the skills brought to light.
#[non_exhaustive]
pub struct Addition<'a> {
    pub plan: Plan<'a>,
    pub findings: Vec<Finding>,
}

/// The chosen skills that could be read.
pub(super) struct Intake {
    pub(super) skills: Vec<(Found, TreeId)>,
    pub(super) findings: Vec<Finding>,
    pub(super) notices: Notices,
}

impl Home {
    /// Opens a folder or fetches a git remote, and finds its skills.
    pub fn fetch(&self, typed: &str) -> Result<FetchedSource> {
        let mut spelling = Spelling::parse(typed, &self.environment)?;
        if let Location::Folder(path) = &spelling.location {
            refuse_overlap(("source", path), ("home", self.store.layout().root()))?;
        }
        let limits = self.current()?.catalog.policy()?.limits;
        let source = self.fetcher().open_spelling(&mut spelling)?;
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
        Ok(FetchedSource { source, discovery, named_skill: spelling.skill })
    }

    /// Reads skills of `fetched`, and plans adding them.
    pub fn plan_add(&self, fetched: &FetchedSource, options: AddOptions) -> Result<Addition<'_>> {
        if options.project {
            return self.plan_project_add(fetched, options);
        }
        let current = self.current()?;
        let parse =
            |typed: &String| NamedTarget::parse(typed, &current.settings, &self.environment);
        let targets = options.targets.iter().map(parse).collect::<Result<Vec<_>>>()?;
        self.check_places(
            &current,
            &fetched.source.location,
            targets.iter().map(|target| &target.path),
        )?;
        let Intake { skills, findings, notices } = self.intake(&current, fetched, &options)?;

        let deployment = if targets.is_empty() || options.no_sync {
            Deployment::None
        } else {
            Deployment::SyncFocus(SyncOptions {
                targets: options.targets,
                force: options.force,
                ..SyncOptions::default()
            })
        };
        let (location, commit) = (fetched.source.location.clone(), fetched.source.commit.clone());
        let edit = Add {
            location,
            commit,
            skills,
            as_id: options.as_id,
            on_conflict: options.on_conflict,
            reconsider: options.reconsider,
            accept: !targets.is_empty(),
            targets,
        };
        Ok(Addition {
            plan: self.plan(Request {
                edit: Some(Box::new(edit)),
                deployment,
                notices,
                ..Request::default()
            })?,
            findings,
        })
    }

    pub(super) fn check_places<'a>(
        &self,
        current: &Current<'_>,
        source: &Location,
        targets: impl Iterator<Item = &'a RealPath> + Clone,
    ) -> Result<()> {
        let mut all: BTreeSet<_> = self.profile_folders(current)?.0.into_keys().collect();
        all.extend(targets.clone().cloned());
        if let Location::Folder(source) = source {
            all.iter()
                .try_for_each(|target| refuse_overlap(("source", source), ("target", target)))?;
        }
        targets.into_iter().try_for_each(|target| self.check_target(current, target, &all))
    }

    pub(super) fn intake(
        &self,
        current: &Current<'_>,
        fetched: &FetchedSource,
        options: &AddOptions,
    ) -> Result<Intake> {
        let FetchedSource { source, discovery, named_skill } = fetched;
        let mut intake =
            Intake { skills: Vec::new(), findings: Vec::new(), notices: Notices::default() };
        let mut chosen = options
            .skills
            .iter()
            .chain(named_skill)
            .map(|typed| discovery.select(source, typed))
            .collect::<Result<Vec<_>>>()?;
        if chosen.is_empty() {
            chosen.extend(
                discovery.skills.iter().filter(|found| found.standing == Standing::Primary),
            );
            intake.findings.clone_from(&discovery.findings);
        }
        chosen.sort_by_key(|found| (&found.id, &found.path));
        chosen.dedup_by_key(|found| &found.path);
        if options.as_id.is_some() && chosen.len() > 1 {
            return Err(Error::invalid(
                format!("`--as` names one skill, and {} are chosen", chosen.len()),
                "choose one with `--skill`",
            ));
        }

        let paths: Vec<_> = chosen.iter().map(|found| found.path.clone()).collect();
        let taken =
            source.take(&paths, &current.catalog.policy()?.limits, &self.store, self.progress())?;
        intake.findings.extend(discovery.passed_over_for(&paths));
        for finding in intake.findings.iter().filter(|finding| finding.severity == Severity::Error)
        {
            intake
                .notices
                .needs
                .push(Need::manual("blocked", format!("a folder was not searched: {finding}")));
        }
        for (found, taken) in chosen.into_iter().zip(taken) {
            intake.findings.extend(taken.warnings);
            match taken.tree {
                Ok(tree) => intake.skills.push((found.clone(), tree)),
                Err(refusal) => {
                    intake.notices.needs.push(Need::manual(
                        "blocked",
                        format!("`{}` was left out: {refusal}", found.id),
                    ));
                    intake.findings.push(refusal);
                }
            }
        }
        Ok(intake)
    }
}
