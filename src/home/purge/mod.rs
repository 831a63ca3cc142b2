//! `purge`: erasing trees from the catalog, from history and from all that was made of them.
//!
//! No snapshot is rewritten, so every signature stays valid. A revision keeps the id of a purged
//! tree, and the store is told to do without its content. The work has three parts:
//!
//! 1. `content` reads the trees, to know them again in other places.
//! 2. `survey` finds those places, which the plan names.
//! 3. `erase` notes them in a journal before the catalog changes, and erases them afterwards.

mod content;
mod erase;
mod revisions;
mod survey;
mod warnings;

use std::collections::BTreeSet;

use content::Content;
pub(super) use erase::{discard_mirrors, finish, finish_or_warn, holds_purged, is_unfinished};
use revisions::Revisions;

use super::export::secret_in_tree;
use super::plan::{Chore, Request};
use super::{Change, Home, Plan, StoreAction, SyncOptions};
use crate::catalog::Catalog;
use crate::curate::purge::MarkPurged;
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::store::HomeLock;
use crate::util::error::{Error, Result};

/// The part of a plan that erases content.
pub(super) struct Purge {
    content: Content,
}

/// Plans purging trees. Each of `typed` is a tree's id, a unique prefix of one, or a skill, which
/// stands for all its versions that hold a secret.
pub(crate) fn plan_purge<'a>(
    home: &'a Home,
    typed: &[String],
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let current = home.current()?;
    let revisions = Revisions::load(home)?;
    let mut trees = BTreeSet::new();
    for typed in typed {
        trees.extend(find_trees(home, &current.catalog, &revisions, typed)?);
    }
    let content = Content::read(&home.store, trees.clone(), &revisions)?;
    let purge = Purge { content };
    let mut request = Request::of(MarkPurged { trees }, sync);
    if !purge.changes(home)?.is_empty() {
        request.notices = warnings::notices(home, &current, &revisions, &purge.content)?;
    }
    request.chore = Some(Chore::Purge(Box::new(purge)));
    home.plan(request)
}

fn find_trees(
    home: &Home,
    catalog: &Catalog<'_>,
    revisions: &Revisions<'_>,
    typed: &str,
) -> Result<Vec<TreeId>> {
    let versions = revisions.trees_named(typed);
    if let Ok(id) = typed.parse::<SkillId>()
        && !versions.is_empty()
    {
        return versions_with_secrets(home, catalog, &id, &versions);
    }
    let tree = home.find_tree(typed)?;
    let is_known = home.store.lists_tree(tree)
        || !revisions.names_of(tree).is_empty()
        || catalog.refusal(tree)?.is_some();
    if !is_known {
        return Err(Error::not_found(
            format!("this home has never had tree {tree:.12}"),
            "`skillstow show SKILL` prints a skill's tree, and `skillstow revoke` keeps any tree out",
        ));
    }
    Ok(vec![tree])
}

/// A name never stands for the current version alone: by now that is usually the mended one.
fn versions_with_secrets(
    home: &Home,
    catalog: &Catalog<'_>,
    id: &SkillId,
    versions: &[TreeId],
) -> Result<Vec<TreeId>> {
    let mut chosen = Vec::new();
    for tree in versions.iter().copied() {
        if catalog.trust.is_purged(tree)
            || (home.store.lists_tree(tree) && secret_in_tree(home, catalog, id, tree)?.is_some())
        {
            chosen.push(tree);
        }
    }
    if chosen.is_empty() {
        let ids: Vec<_> = versions.iter().map(|tree| format!("{tree:.12}")).collect();
        return Err(Error::not_found(
            format!("no secret was found in any version of `{id}`"),
            format!("name the trees to erase; its versions are, newest first: {}", ids.join(", ")),
        ));
    }
    Ok(chosen)
}

impl Purge {
    /// Names all that would be given up.
    pub(super) fn changes(&self, home: &Home) -> Result<Vec<Change>> {
        let losses = survey::survey(home, &self.content)?.losses;
        Ok(losses.into_iter().map(|subject| Change::store(StoreAction::Drop, subject)).collect())
    }

    /// Writes the journal. Call it before the catalog changes, and [`finish`] afterwards.
    pub(super) fn begin(&self, home: &Home, lock: &HomeLock) -> Result<()> {
        survey::survey(home, &self.content)?.erasure.save(home, lock)
    }
}
