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

/// The chosen skills that could be read.
#[derive(Default)]
pub(crate) struct Intake {
    pub(crate) skills: Vec<IncomingSkill>,
    /// The others, each with its tree if it could be read, and the reason.
    pub(crate) left_out: Vec<(SkillId, Option<TreeId>, String)>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) notices: Notices,
}

pub(crate) fn take_in(
    home: &Home,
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
        chosen.extend(discovery.skills.iter().filter(|found| is_taken(found) && matches(found)));
        intake.findings.extend(
            discovery.findings.iter().filter(|finding| finding.rule != RuleId::Flagged).cloned(),
        );
        if chosen.is_empty() {
            return Err(Error::not_found(
                "the patterns leave none of the source's skills",
                "`--list` shows its ids and paths",
            ));
        }
    }
    chosen.sort_by_key(|found| (&found.id, found.standing != DiscoveryRank::Primary, &found.path));
    chosen.dedup_by_key(|found| &found.path);
    if options.as_id.is_some() && chosen.len() > 1 {
        return Err(Error::invalid(
            format!("`--as` names one skill, and {} are chosen", chosen.len()),
            "choose one with `--skill`",
        ));
    }

    let paths: Vec<_> = chosen.iter().map(|found| found.path.clone()).collect();
    let policy = current.catalog.policy()?;
    let taken = source.take(&paths, &policy.limits, &home.store, home.progress())?;
    // In a skill at the root, discovery and intake both meet the same links.
    if let Some((_, root)) = paths.iter().zip(&taken).find(|(path, _)| path.is_root()) {
        intake.findings.retain(|passed_over| {
            let is_same =
                |own: &Finding| (own.rule, &own.file) == (passed_over.rule, &passed_over.file);
            !root.findings.iter().any(is_same)
        });
    }
    intake.findings.extend(discovery.passed_over_for(&paths));
    for finding in intake.findings.iter().filter(|finding| finding.severity == Severity::Error) {
        intake
            .notices
            .needs
            .push(Need::manual(Code::Blocked, format!("a folder was not searched: {finding}")));
    }
    for (found, mut taken) in chosen.into_iter().zip(taken) {
        match check_policy(home, current, &policy, &found.id, &mut taken)? {
            Ok(tree) => {
                let found = Found { description: String::new(), ..found.clone() };
                let flagged = taken.findings.iter().any(|finding| finding.rule == RuleId::Flagged);
                intake.skills.push(IncomingSkill { found, tree, license: taken.license, flagged });
            }
            Err(needs) => {
                let reason = needs.first().map(|need| need.message.clone()).unwrap_or_default();
                intake.left_out.push((found.id.clone(), taken.tree.as_ref().ok().copied(), reason));
                intake.notices.needs.extend(needs);
            }
        }
        intake.findings.extend(taken.findings.into_iter().chain(taken.tree.err()));
    }
    Ok(intake)
}

/// The tree that was read, or else why it stays out. Findings that block become errors.
pub(crate) fn check_policy(
    home: &Home,
    current: &HomeState<'_>,
    policy: &Policy,
    id: &SkillId,
    taken: &mut ReadSkill,
) -> Result<Result<TreeId, Vec<Need>>> {
    let tree = match &taken.tree {
        Ok(tree) => *tree,
        Err(refusal) => {
            return Ok(Err(vec![Need::manual(
                Code::Blocked,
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
    home.reports.lock().insert(tree, std::mem::take(&mut taken.report).into());
    for finding in taken.findings.iter_mut().filter(|finding| policy.blocks(finding.rule)) {
        let is_waived = exclusions.iter().all(|exclusion| exclusion.rule != finding.rule);
        finding.severity = if is_waived { Severity::Note } else { Severity::Error };
    }
    let needs: Vec<_> =
        exclusions.iter().map(|exclusion| exclusion.need(id, tree, "was left out")).collect();
    Ok(if needs.is_empty() { Ok(tree) } else { Err(needs) })
}
