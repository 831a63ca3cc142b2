//! Finds what a source now has for skills that were once taken from it.

use std::collections::BTreeSet;

use crate::catalog::Policy;
use crate::home::overlap_check::refuse_overlap;
use crate::home::{Home, HomeState};
use crate::intake::open::open_source;
use crate::intake::take::{PolicyCheck, check_policy};
use crate::object::{TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, SkillId, manifest_bytes};
use crate::source::trace::share_kept;
use crate::source::{Found, Location, ReadSkill, Source};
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
    },
    /// The source no longer has the skill. `hint` points at a namesake, if there is one.
    Gone { hint: Option<String> },
    /// Policy keeps the source's version out.
    Blocked(Vec<Need>),
    /// The skill's folder could not be read.
    Unreadable(Finding),
}

/// A skill as it was last seen in a source.
pub(crate) struct Followed<'a> {
    pub(crate) id: &'a SkillId,
    pub(crate) path: &'a TreePath,
    pub(crate) tree: TreeId,
    /// Whether the skill was adopted and its base is still to be sought. Such a copy may have been
    /// edited, so a namesake at another path need only resemble it.
    pub(crate) is_untraced: bool,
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

    // The whole source is searched only if some skill has left its path.
    let presence: Vec<_> = followed
        .iter()
        .map(|skill| source.has_skill(skill.path))
        .collect();
    let mut discovered = Vec::new();
    if presence.contains(&Ok(false)) {
        discovered = source
            .discover(&TreePath::default(), &policy.limits)?
            .skills;
    }
    let mut paths = Vec::new();
    for (skill, is_present) in followed.iter().zip(&presence) {
        paths.push(if *is_present == Ok(true) {
            Some(skill.path.clone())
        } else {
            find_namesake(&discovered, skill)
        });
    }

    let found_paths: Vec<_> = paths.iter().flatten().cloned().collect();
    let mut read_skills = source
        .take(&found_paths, &policy.limits, &home.store, home.progress())?
        .into_iter();
    let mut upstreams = Vec::new();
    for (skill, is_present, path) in itertools::izip!(followed, presence, paths) {
        let read = if path.is_some() {
            read_skills.next()
        } else {
            None
        };
        upstreams.push(match (is_present, path, read) {
            (Err(finding), _, _) => Upstream::Unreadable(finding),
            (Ok(false), Some(path), Some(read))
                if !has_moved_to(home, skill, &source, &path, &read)? =>
            {
                let hint = format!(
                    "another version is at `{path}`, which \
                     `add --skill {path} --on-conflict replace` takes"
                );
                Upstream::Gone { hint: Some(hint) }
            }
            (Ok(_), Some(path), Some(read)) => {
                check_version(home, current, &policy, skill, path, read)?
            }
            (Ok(_), _, _) => Upstream::Gone { hint: None },
        });
    }
    Ok((source, upstreams))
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

/// Returns the path of the first discovered skill that has the id or the folder name of `skill`.
fn find_namesake(discovered: &[Found], skill: &Followed<'_>) -> Option<TreePath> {
    let folder_name = skill.path.as_ref().file_name();
    let namesake = discovered
        .iter()
        .find(|found| found.id == *skill.id || found.path.as_ref().file_name() == folder_name)?;
    Some(namesake.path.clone())
}

/// Returns whether the namesake `read` at `path` is `skill` after a move, and not another skill.
fn has_moved_to(
    home: &Home,
    skill: &Followed<'_>,
    source: &Source,
    path: &TreePath,
    read: &ReadSkill,
) -> Result<bool> {
    // A skill moves to or from the root when its source loses or gains other skills.
    if read.tree == Ok(skill.tree) || path.is_root() || skill.path.is_root() {
        return Ok(true);
    }
    resembles_adopted_copy(home, skill, source, path)
}

/// Checks the source's version of `skill` against policy, unless it is the version that we have.
fn check_version(
    home: &Home,
    current: &HomeState<'_>,
    policy: &Policy,
    skill: &Followed<'_>,
    path: TreePath,
    mut read: ReadSkill,
) -> Result<Upstream> {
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
        path,
        tree,
        warnings: read.findings,
        license: read.license,
    })
}

/// Returns whether `skill` is an adopted copy that shares most of its instructions with the skill
/// at `path` of `source`, and the other way round.
fn resembles_adopted_copy(
    home: &Home,
    skill: &Followed<'_>,
    source: &Source,
    path: &TreePath,
) -> Result<bool> {
    if !skill.is_untraced || !home.store.has_tree(skill.tree) {
        return Ok(false);
    }
    let Some((_, theirs)) = source.manifest_text(path) else {
        return Ok(false);
    };
    let ours = manifest_bytes(&home.store, skill.tree)?;
    Ok(share_kept(&ours, &theirs) > 0.5 && share_kept(&theirs, &ours) > 0.5)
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
        Some(Upstream::Gone { .. }) | None => "no longer has it",
        Some(Upstream::Blocked(_) | Upstream::Unreadable(_)) => {
            "has a version that cannot be taken"
        }
    };
    Err(Error::not_found(
        format!("`{location}` {why}"),
        "`skillstow update` tells more",
    ))
}
