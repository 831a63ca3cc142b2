//! Finds what a source now has for skills that were once taken from it.

use std::collections::BTreeSet;

use super::moves::{Followed, MoveFinder};
use crate::catalog::Policy;
use crate::folder::intake::{Limits, Verdict};
use crate::home::overlap_check::refuse_overlap;
use crate::home::{Home, HomeState};
use crate::intake::open::open_source;
use crate::intake::take::{PolicyCheck, check_policy};
use crate::object::{TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Surroundings, VariantFolders};
use crate::source::{Location, ReadSkill, SkillFolders, Source};
use crate::trust::Fingerprint;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

/// What a source has in place of a skill that was taken from it.
pub(crate) enum Upstream {
    /// The source has a version that policy allows, which may be the same as before.
    At {
        path: TreePath,
        tree: TreeId,
        warnings: Vec<Finding>,
        license: Option<String>,
        surroundings: Surroundings,
    },
    /// The source no longer has the skill.
    Gone,
    /// Policy keeps the source's version out.
    Blocked(Vec<Need>),
    /// The skill's folder could not be read.
    Unreadable(Finding),
}

/// Opens the source at `location`, and returns it with what it has for each of `followed`.
pub(super) fn follow_source(
    home: &Home,
    current: &HomeState<'_>,
    location: &Location,
    signers: &BTreeSet<Fingerprint>,
    followed: &[Followed<'_>],
) -> Result<(Source, Vec<Upstream>)> {
    check_reachable(home, location)?;
    let policy = current.catalog.policy()?;
    let source = open_source(home, location, signers, &policy.limits)?;

    let found = find_folders(current, &source, followed, &policy.limits)?;
    let folders: Vec<_> = found.iter().flatten().flatten().cloned().collect();
    let mut read_skills = source
        .take_with_variants(&folders, &policy.limits, &home.store, home.progress())?
        .into_iter();
    let mut upstreams = Vec::new();
    for (skill, found) in followed.iter().zip(found) {
        let upstream = match found {
            Err(finding) => Upstream::Unreadable(finding),
            Ok(None) => Upstream::Gone,
            Ok(Some(folders)) => {
                let Some(read) = read_skills.next() else {
                    break;
                };
                let via = skill
                    .via
                    .filter(|via| source.skill_behind(via).as_ref() == Some(&folders.path));
                check_version(home, current, &policy, skill, via, folders, read)?
            }
        };
        upstreams.push(upstream);
    }
    Ok((source, upstreams))
}

/// Returns where `source` has each of `followed` now, or `None` for a skill that it no longer has.
fn find_folders(
    current: &HomeState<'_>,
    source: &Source,
    followed: &[Followed<'_>],
    limits: &Limits,
) -> Result<Vec<Verdict<Option<SkillFolders>>>> {
    // The whole source is searched only if some skill has left its path.
    let mut discovery = None;
    let mut found = Vec::new();
    for skill in followed {
        if let Err(finding) = source.has_skill(skill.path) {
            found.push(Err(finding));
            continue;
        }
        let mut path = skill
            .via
            .and_then(|via| source.skill_behind(via))
            .or_else(|| source.skill_behind(skill.path));
        if path.is_none() {
            let discovered = match &discovery {
                Some(discovered) => discovered,
                None => discovery.insert(source.discover(&TreePath::default(), limits)?.skills),
            };
            let finder = MoveFinder {
                catalog: &current.catalog,
                source,
                discovered,
                followed,
            };
            path = finder.find(skill)?;
        }
        found.push(Ok(path.map(|path| {
            let mut variants = VariantFolders::new();
            if skill.with_variants {
                variants = source.variants_of(&path);
            }
            SkillFolders { path, variants }
        })));
    }
    Ok(found)
}

/// Fails if `location` cannot or must not be read from this machine.
fn check_reachable(home: &Home, location: &Location) -> Result<()> {
    match location {
        Location::Git { url, .. } if home.options.offline && !url.is_local() => {
            Err(Error::invalid(
                "it is on another machine",
                "run the command without `--offline`",
            ))
        }
        Location::Folder(path) | Location::File(path) if !path.exists() => Err(Error::not_found(
            "that path is not there",
            "bring it back; if it has moved, `skillstow source list` tells how to follow",
        )),
        Location::Folder(path) => {
            refuse_overlap(("source", path), ("home", home.store.layout().root()))
        }
        _ => Ok(()),
    }
}

/// Checks the source's version of `skill` against policy, unless it is the version that we have.
fn check_version(
    home: &Home,
    current: &HomeState<'_>,
    policy: &Policy,
    skill: &Followed<'_>,
    via: Option<&TreePath>,
    folders: SkillFolders,
    mut read: ReadSkill,
) -> Result<Upstream> {
    read.drop_warnings_of_working_links(|id, _| current.catalog.has_skill(id) == Ok(true));
    let tree = match &read.tree {
        Ok(tree) if *tree == skill.tree => *tree,
        Err(finding) if finding.rule == RuleId::Unreadable => {
            return Ok(Upstream::Unreadable(finding.clone()));
        }
        _ => match check_policy(home, current, policy, skill.id, &mut read)? {
            PolicyCheck::Allowed(tree) => tree,
            PolicyCheck::Blocked(needs) => return Ok(Upstream::Blocked(needs)),
        },
    };
    Ok(Upstream::At {
        path: folders.path,
        tree,
        warnings: read.findings,
        license: read.license,
        surroundings: Surroundings {
            via: via.cloned(),
            variants: folders.variants,
            siblings: read.siblings,
        },
    })
}

/// Returns the tree that the source at `location` now has for one skill. Fails if it has none that
/// can be taken.
pub(crate) fn tree_upstream(
    home: &Home,
    current: &HomeState<'_>,
    location: &Location,
    signers: &BTreeSet<Fingerprint>,
    followed: Followed<'_>,
) -> Result<TreeId> {
    let (_, mut upstreams) = follow_source(home, current, location, signers, &[followed])?;
    let why = match upstreams.pop() {
        Some(Upstream::At { tree, .. }) => return Ok(tree),
        Some(Upstream::Gone) | None => "no longer has it",
        Some(Upstream::Blocked(_) | Upstream::Unreadable(_)) => {
            "has a version that cannot be taken"
        }
    };
    Err(Error::not_found(
        format!("`{location}` {why}"),
        "`skillstow update` tells more",
    ))
}
