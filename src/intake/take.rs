//! Reads the chosen skills of a source, and checks them against policy.

use std::collections::BTreeSet;

use super::choose::Chosen;
use super::fetch::FetchedSource;
use super::options::AddOptions;
use crate::catalog::Policy;
use crate::curate::add::{IncomingSkill, Ties};
use crate::home::{Home, HomeState};
use crate::object::{TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Severity, SkillId};
use crate::source::{DiscoveryRank, Found, Location, ReadSkill, SiblingLink, SkillFolders, Source};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// The result of reading the chosen skills of a source.
#[derive(Default)]
pub(crate) struct Intake {
    /// The skills that could be read and that policy allows.
    pub(crate) skills: Vec<IncomingSkill>,
    /// The other skills, each with its tree if it could be read, and the reason.
    pub(crate) left_out: Vec<(SkillId, Option<TreeId>, String)>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) notices: Notices,
    /// The paths into skills that will not be there. Each has its warning among `findings`.
    pub(super) broken_links: Vec<SiblingLink>,
    /// Whether some skill links to a file of the source that is in no skill.
    leaves_shared_files: bool,
}

/// Reads the skills of `fetched` that `options` choose into the store. `targets` are the folders
/// that they will be deployed to.
pub(crate) fn take_in(
    home: &Home,
    current: &HomeState<'_>,
    fetched: &FetchedSource,
    options: &AddOptions,
    targets: &[RealPath],
) -> Result<Intake> {
    let FetchedSource {
        source,
        discovery,
        named_skill,
        ..
    } = fetched;
    let chosen = Chosen::from(fetched, options)?;
    let mut intake = Intake::default();
    if let Some(doubt) = &fetched.doubt {
        intake.notices.warn(Code::NotFound, doubt.clone());
    }
    if let Some(message) = chosen.describe_passed_over() {
        intake.notices.warn(Code::Skipped, message);
    }
    let chosen = chosen.skills;
    let policy = current.catalog.policy()?;
    let limits = &policy.limits;
    let read_skills = read_into_store(home, source, &chosen, &policy)?;

    if options.skills.is_empty() && named_skill.is_none() {
        intake.findings.clone_from(&discovery.findings);
        intake
            .findings
            .retain(|finding| finding.rule != RuleId::Flagged);
    }
    // In a skill at the source's root, discovery and reading both meet the same links.
    if let Some((_, root)) = chosen
        .iter()
        .zip(&read_skills)
        .find(|(found, _)| found.path.is_root())
    {
        intake.findings.retain(|finding| {
            !root
                .findings
                .iter()
                .any(|own| own.rule == finding.rule && own.file == finding.file)
        });
    }
    intake
        .findings
        .extend(discovery.differing_copies(source, &chosen, limits)?);
    for finding in &intake.findings {
        if finding.severity == Severity::Error {
            let message = format!("a folder was not searched: {finding}");
            intake
                .notices
                .needs
                .push(Need::manual(Code::Blocked, message));
        }
    }

    intake.admit(
        home,
        current,
        &policy,
        chosen.into_iter().zip(read_skills).collect(),
        targets,
    )?;
    advise_on_library(source, &mut intake);
    Ok(intake)
}

/// Suggests `--library` for a folder whose skills link to its other files.
fn advise_on_library(source: &Source, intake: &mut Intake) {
    if matches!(source.location, Location::Library(_)) {
        // Holding skills is what a library is for.
        intake
            .findings
            .retain(|finding| finding.rule != RuleId::NestedSkill);
    } else if matches!(source.location, Location::Folder(_)) && intake.leaves_shared_files {
        let message = "links lead from these skills to other files of this folder, and will be dead in \
                       copies; with `--library` in the same command, they work";
        intake.notices.warn(Code::DanglingLink, message);
    }
}

/// Reads exactly the skills `chosen` into the store, and checks them against policy.
pub(super) fn take_found(
    home: &Home,
    current: &HomeState<'_>,
    source: &Source,
    chosen: Vec<Found>,
    targets: &[RealPath],
) -> Result<Intake> {
    let policy = current.catalog.policy()?;
    let read_skills = read_into_store(home, source, &chosen, &policy)?;
    let mut intake = Intake::default();
    intake.admit(
        home,
        current,
        &policy,
        chosen.into_iter().zip(read_skills).collect(),
        targets,
    )?;
    Ok(intake)
}

fn read_into_store(
    home: &Home,
    source: &Source,
    chosen: &[Found],
    policy: &Policy,
) -> Result<Vec<ReadSkill>> {
    let mut folders = Vec::new();
    for found in chosen {
        folders.push(SkillFolders {
            path: found.path.clone(),
            variants: found.variants.clone(),
        });
    }
    tracing::debug!(skills = folders.len(), "reading skills into the store");
    source.take_with_variants(&folders, &policy.limits, &home.store, home.progress())
}

impl Intake {
    /// Starts from one skill that has been read already.
    pub(crate) fn of(skill: IncomingSkill) -> Self {
        Self {
            skills: vec![skill],
            ..Self::default()
        }
    }

    /// Sorts the skills that were read into those that policy allows and the others.
    fn admit(
        &mut self,
        home: &Home,
        current: &HomeState<'_>,
        policy: &Policy,
        skills: Vec<(Found, ReadSkill)>,
        targets: &[RealPath],
    ) -> Result<()> {
        let ids: BTreeSet<_> = skills.iter().map(|(found, _)| found.id.clone()).collect();
        let will_be_there = |id: &SkillId, file: &TreePath| {
            let has_it = |target: &RealPath| target.join(id.as_str()).join(file).exists();
            if ids.contains(id) {
                true
            } else if targets.is_empty() {
                current.catalog.has_skill(id) == Ok(true)
            } else {
                targets.iter().all(has_it)
            }
        };
        for (found, mut read) in skills {
            if is_copy_of_taken(&self.skills, &found, &read) {
                continue;
            }
            self.leaves_shared_files |= read.links_to_shared_files;
            self.broken_links
                .extend(read.drop_warnings_of_working_links(will_be_there));
            match check_policy(home, current, policy, &found.id, &mut read)? {
                PolicyCheck::Allowed(tree) => {
                    let found = Found {
                        description: String::new(),
                        ..found
                    };
                    let flagged = read
                        .findings
                        .iter()
                        .any(|finding| finding.rule == RuleId::Flagged);
                    self.skills.push(IncomingSkill {
                        found,
                        tree,
                        license: read.license,
                        flagged,
                        siblings: read.siblings,
                        ties: Ties::default(),
                    });
                }
                PolicyCheck::Blocked(needs) => {
                    let reason = needs
                        .first()
                        .map(|need| need.message.clone())
                        .unwrap_or_default();
                    self.left_out.push((
                        found.id.clone(),
                        read.tree.as_ref().ok().copied(),
                        reason,
                    ));
                    self.notices.needs.extend(needs);
                    // Its warnings would crowd out those of the skills that do come.
                    read.findings
                        .retain(|finding| finding.severity != Severity::Warning);
                }
            }
            self.findings.extend(read.findings);
            if let Err(finding) = read.tree {
                self.findings.push(finding);
            }
        }
        Ok(())
    }
}

/// Returns whether `found` is only another copy of a skill in `taken`, which is sorted by id.
fn is_copy_of_taken(taken: &[IncomingSkill], found: &Found, read: &ReadSkill) -> bool {
    let mut same_id = taken
        .iter()
        .rev()
        .take_while(|skill| skill.found.id == found.id);
    matches!(found.rank, DiscoveryRank::Namesake(_))
        && same_id.any(|skill| read.tree == Ok(skill.tree))
}

/// Whether a skill that was read may enter the catalog.
pub(crate) enum PolicyCheck {
    Allowed(TreeId),
    /// The skill stays out, for these reasons.
    Blocked(Vec<Need>),
}

/// Checks a skill that was read against `policy`. Of its findings, those that block it become
/// errors, and those that are waived become notes.
pub(crate) fn check_policy(
    home: &Home,
    current: &HomeState<'_>,
    policy: &Policy,
    id: &SkillId,
    read_skill: &mut ReadSkill,
) -> Result<PolicyCheck> {
    let tree = match &read_skill.tree {
        Ok(tree) => *tree,
        Err(refusal) => {
            let message = format!("`{id}` was left out: {refusal}");
            return Ok(PolicyCheck::Blocked(vec![Need::manual(
                Code::Blocked,
                message,
            )]));
        }
    };
    let mut exclusions = current
        .catalog
        .unsafe_by(policy, tree, &read_skill.findings)?;
    if read_skill.is_guarded {
        for secret in current
            .catalog
            .secrets_in(tree, &read_skill.report.findings)?
        {
            if exclusions
                .iter()
                .all(|exclusion| exclusion.rule != secret.rule)
            {
                exclusions.push(secret);
            }
        }
    }
    home.reports
        .lock()
        .insert(tree, std::mem::take(&mut read_skill.report).into());
    for finding in read_skill
        .findings
        .iter_mut()
        .filter(|finding| policy.blocks(finding.rule))
    {
        let is_waived = exclusions
            .iter()
            .all(|exclusion| exclusion.rule != finding.rule);
        finding.severity = if is_waived {
            Severity::Note
        } else {
            Severity::Error
        };
    }
    let needs: Vec<_> = exclusions
        .iter()
        .map(|exclusion| exclusion.need(id, tree, "was left out"))
        .collect();
    Ok(if needs.is_empty() {
        PolicyCheck::Allowed(tree)
    } else {
        PolicyCheck::Blocked(needs)
    })
}
