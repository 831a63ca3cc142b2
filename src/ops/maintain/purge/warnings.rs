//! Warns of the places that a purge cannot reach, which its plan must name.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use super::content::Content;
use super::revisions::Revisions;
use crate::catalog::Catalog;
use crate::exchange::remote::Address;
use crate::home::known_dirs::KnownFolders;
use crate::home::remotes::remote_heads;
use crate::home::{Home, HomeState, partial_pushes};
use crate::object::{SnapshotId, TreeId};
use crate::platform::conventions::PathText as _;
use crate::project::{Project, Sides};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices, pluralize};

/// How many files a warning names.
const NAMED_FILES: usize = 5;

pub(crate) fn notices(
    home: &Home,
    current: &HomeState<'_>,
    revisions: &Revisions<'_>,
    content: &Content,
) -> Result<Notices> {
    let mut notices = Notices::default();
    notices.warn(
        Code::Irreversible,
        "a purge cannot be undone, and this content can never be added again",
    );
    notices.warn(
        Code::Rotate,
        "any key or password in it must be rotated: agents, models, bundles and other machines \
         may have it already",
    );
    let holding = revisions.holding(&content.trees)?;
    warn_of_remotes(home, current, revisions, content, &mut notices)?;
    warn_of_sources(home, &holding, content, &mut notices)?;
    if let Some(pool) = &current.settings.pool {
        let message = format!(
            "git keeps this content in any commit of the pool folder `{}` that has it",
            pool.with_slashes()
        );
        notices.warn(Code::StillInPool, message);
    }
    if let Some(backups) = &current.settings.backup {
        let message = format!(
            "the earlier backups in `{}` may hold this content; delete them once there is a newer \
             one",
            backups.with_slashes()
        );
        notices.warn(Code::StillInBackups, message);
    }
    warn_of_projects(home, content, &mut notices)?;
    report_other_versions(current, revisions, content, &mut notices)?;
    Ok(notices)
}

/// Warns of the remotes that have the content, going by what each was last seen to have. None is
/// contacted.
fn warn_of_remotes(
    home: &Home,
    current: &HomeState<'_>,
    revisions: &Revisions<'_>,
    content: &Content,
    notices: &mut Notices,
) -> Result<()> {
    let seen = remote_heads(home);
    let mut remotes = BTreeMap::new();
    for url in seen.keys() {
        remotes.insert(url.clone(), format!("the former remote {url}"));
    }
    for (name, setting) in &current.settings.remotes {
        let url = Address::parse(setting, &home.environment)?.to_string();
        remotes.insert(url.clone(), format!("the remote `{name}` ({url})"));
    }
    let pushes = partial_pushes::load(home.store.layout());
    let mut is_anywhere = false;
    for (url, remote) in &remotes {
        let Some(tips) = seen.get(url) else {
            let message =
                format!("{remote} may have this content: this home has no note of what it has");
            notices.warn(Code::StillOnRemote, message);
            is_anywhere = true;
            continue;
        };
        let there = revisions.history.ancestors(tips.iter().copied());
        for tree in &content.trees {
            let went_without = |revision: &SnapshotId| {
                pushes.iter().any(|push| {
                    push.remote == *url
                        && push.left_out.contains(tree)
                        && push.revisions.contains(revision)
                })
            };
            let holding = revisions.holding(&[*tree].into())?;
            let is_known = holding
                .iter()
                .any(|id| there.contains(id) && !went_without(id));
            if is_known {
                let message =
                    format!("{remote} already has this content, and a purge takes nothing off it");
                notices.warn_once(Code::StillOnRemote, message);
                is_anywhere = true;
            }
            // `gc` may have deleted the revisions that would tell.
            if !is_known && there.iter().any(|id| !revisions.is_stored(*id)) {
                let message = format!(
                    "{remote} may have this content: it has revisions that this home has given up"
                );
                notices.warn_once(Code::StillOnRemote, message);
                is_anywhere = true;
            }
        }
    }
    if !is_anywhere && !remotes.is_empty() {
        notices.warn(
            Code::OnNoRemote,
            "no remote had this content when it was last reached",
        );
    }
    Ok(())
}

/// Names the sources that the trees came from.
fn warn_of_sources(
    home: &Home,
    holding: &BTreeSet<SnapshotId>,
    content: &Content,
    notices: &mut Notices,
) -> Result<()> {
    for revision in holding {
        let catalog = Catalog::at(&home.store, Some(*revision))?;
        for skill in
            catalog.skills_among(content.names.iter().filter_map(|name| name.parse().ok()))?
        {
            for (source, origin) in skill.record.origins.iter().chain(&skill.record.offers) {
                let url = catalog
                    .source(source)
                    .ok()
                    .flatten()
                    .and_then(|record| record.url);
                if let Some(url) = url
                    && content.trees.contains(&origin.tree)
                {
                    let message =
                        format!("this content came from {url}, which a purge does not change");
                    notices.warn_once(Code::StillAtSource, message);
                }
            }
        }
    }
    Ok(())
}

fn warn_of_projects(home: &Home, content: &Content, notices: &mut Notices) -> Result<()> {
    for root in KnownFolders::load(home.store.layout())?.others {
        let Ok(project) = Project::load(&root, Sides::Refuse) else {
            continue;
        };
        for (id, pin) in &project.lock.pins {
            if content.trees.contains(&pin.tree)
                || content.trees.contains(&pin.without_overlay().tree)
            {
                let message = format!(
                    "the project `{root}` pins this content as `{id}`, and its files and git \
                     history may hold it; pin another version there, or remove the skill"
                );
                notices.warn(Code::StillInProject, message);
            }
        }
    }
    Ok(())
}

/// Names the files that stay, and asks for a decision on each version that has the same secret.
fn report_other_versions(
    current: &HomeState<'_>,
    revisions: &Revisions<'_>,
    content: &Content,
    notices: &mut Notices,
) -> Result<()> {
    if !content.shared_files.is_empty() {
        let named = content
            .shared_files
            .iter()
            .take(NAMED_FILES)
            .map(|path| format!("`{path}`"))
            .join(", ");
        let more = if content.shared_files.len() > NAMED_FILES {
            " and more"
        } else {
            ""
        };
        let message = format!(
            "other versions keep {} of this content: {}{more}",
            pluralize(content.shared_files.len(), "file"),
            named
        );
        notices.warn(Code::SharedFiles, message);
    }
    for tree in content.siblings.iter().copied() {
        let names = Vec::from_iter(revisions.names_of(tree)).join("`, `");
        let message = format!("tree {tree:.12} of `{names}` holds the same secret, and stays");
        let need = if is_in_head(current, revisions, tree)? {
            Need::manual(
                Code::SameSecret,
                format!("{message}; move the secret out of that skill, then purge that tree too"),
            )
        } else {
            Need::run(Code::SameSecret, message, &["purge", &tree.to_string()])
        };
        notices.needs.push(need);
    }
    Ok(())
}

fn is_in_head(current: &HomeState<'_>, revisions: &Revisions<'_>, tree: TreeId) -> Result<bool> {
    let holding = revisions.holding(&[tree].into())?;
    Ok(current.head.is_some_and(|head| holding.contains(&head)))
}
