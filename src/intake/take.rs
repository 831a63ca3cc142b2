//! Reads the chosen skills of a source, and checks them against policy.

use super::fetch::FetchedSource;
use super::options::{AddOptions, SourcePatterns};
use crate::catalog::Policy;
use crate::curate::add::IncomingSkill;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Severity, SkillId};
use crate::source::{DiscoveryRank, Found, ReadSkill};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

/// The result of reading the chosen skills of a source.
#[derive(Default)]
pub(crate) struct Intake {
    /// The skills that could be read and that policy allows.
    pub(crate) skills: Vec<IncomingSkill>,
    /// The other skills, each with its tree if it could be read, and the reason.
    pub(crate) left_out: Vec<(SkillId, Option<TreeId>, String)>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) notices: Notices,
}

/// Reads the skills of `fetched` that `options` choose into the store.
pub(crate) fn take_in(
    home: &Home,
    current: &HomeState<'_>,
    fetched: &FetchedSource,
    options: &AddOptions,
) -> Result<Intake> {
    let FetchedSource {
        source,
        discovery,
        named_skill,
        ..
    } = fetched;
    let chosen = choose_skills(fetched, options)?;
    let paths: Vec<_> = chosen.iter().map(|found| found.path.clone()).collect();
    let policy = current.catalog.policy()?;
    tracing::debug!(skills = paths.len(), "reading skills into the store");
    let read_skills = source.take(&paths, &policy.limits, &home.store, home.progress())?;

    let mut intake = Intake::default();
    if options.skills.is_empty() && named_skill.is_none() {
        intake.findings.clone_from(&discovery.findings);
        intake
            .findings
            .retain(|finding| finding.rule != RuleId::Flagged);
    }
    // In a skill at the source's root, discovery and reading both meet the same links.
    if let Some((_, root)) = paths
        .iter()
        .zip(&read_skills)
        .find(|(path, _)| path.is_root())
    {
        intake.findings.retain(|finding| {
            !root
                .findings
                .iter()
                .any(|own| own.rule == finding.rule && own.file == finding.file)
        });
    }
    intake.findings.extend(discovery.passed_over_for(&paths));
    for finding in &intake.findings {
        if finding.severity == Severity::Error {
            let message = format!("a folder was not searched: {finding}");
            intake
                .notices
                .needs
                .push(Need::manual(Code::Blocked, message));
        }
    }

    for (found, mut read) in chosen.into_iter().zip(read_skills) {
        match check_policy(home, current, &policy, &found.id, &mut read)? {
            PolicyCheck::Allowed(tree) => {
                let found = Found {
                    description: String::new(),
                    ..found.clone()
                };
                let flagged = read
                    .findings
                    .iter()
                    .any(|finding| finding.rule == RuleId::Flagged);
                intake.skills.push(IncomingSkill {
                    found,
                    tree,
                    license: read.license,
                    flagged,
                });
            }
            PolicyCheck::Blocked(needs) => {
                let reason = needs
                    .first()
                    .map(|need| need.message.clone())
                    .unwrap_or_default();
                intake
                    .left_out
                    .push((found.id.clone(), read.tree.as_ref().ok().copied(), reason));
                intake.notices.needs.extend(needs);
            }
        }
        intake.findings.extend(read.findings);
        if let Err(finding) = read.tree {
            intake.findings.push(finding);
        }
    }
    Ok(intake)
}

/// Returns the skills that are named, or else those that the patterns match, in order of id.
fn choose_skills<'a>(fetched: &'a FetchedSource, options: &AddOptions) -> Result<Vec<&'a Found>> {
    let mut chosen = Vec::new();
    for typed in options.skills.iter().chain(&fetched.named_skill) {
        chosen.push(fetched.discovery.select(&fetched.source, typed)?);
    }
    if chosen.is_empty() {
        chosen = skills_matching_patterns(fetched, options)?;
    }
    chosen.sort_by_key(|found| (&found.id, found.rank != DiscoveryRank::Primary, &found.path));
    chosen.dedup_by_key(|found| &found.path);
    if options.as_id.is_some() && chosen.len() > 1 {
        return Err(Error::invalid(
            format!("`--as` names one skill, and {} are chosen", chosen.len()),
            "choose one with `--skill`",
        ));
    }
    Ok(chosen)
}

fn skills_matching_patterns<'a>(
    fetched: &'a FetchedSource,
    options: &AddOptions,
) -> Result<Vec<&'a Found>> {
    let mut record = fetched.record.clone();
    record.narrow(&options.patterns.clone().into());
    let matches = SourcePatterns::of(&record).matcher()?;
    let takes_duplicates =
        options.with_namesakes || (fetched.source.has_namesakes && !options.project);
    let is_wanted = |found: &Found| match found.rank {
        DiscoveryRank::Primary => true,
        DiscoveryRank::Duplicate(_) => takes_duplicates,
        _ => false,
    };
    let chosen: Vec<_> = fetched
        .skills()
        .iter()
        .filter(|found| is_wanted(found) && matches(found))
        .collect();
    if chosen.is_empty() {
        return Err(Error::not_found(
            "the patterns leave none of the source's skills",
            "`--list` shows its ids and paths",
        ));
    }
    Ok(chosen)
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
